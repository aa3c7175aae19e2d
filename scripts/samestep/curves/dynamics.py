"""How a curve behaves near its end: its jitter, whether it has levelled off, and its lag."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from samestep.curves.align import Curve, on_one_grid
from samestep.model import Floats

# Below this, neither jitter nor a trend can be told.
FEWEST_POINTS = 8
_JITTER_POINTS = 20
_TOLERANCE = 0.01


@dataclass(frozen=True)
class Jitter:
    """The gap over the last `points` evaluations. It says nothing about another seed."""

    mean: float
    sd: float
    points: int

    @property
    def exceeded(self) -> bool:
        return abs(self.mean) > 2 * self.sd


def jitter(run: Curve, baseline: Curve, end: float) -> Jitter | None:
    """The mean of the recent gap, and its standard deviation about a straight line."""
    grid, (first, second) = on_one_grid([run, baseline], end)
    points = min(_JITTER_POINTS, max(FEWEST_POINTS, len(grid) // 3))
    if len(grid) < FEWEST_POINTS or not np.isfinite([first[-points:], second[-points:]]).all():
        return None
    gap = (first - second)[-points:]
    _, residuals = _line(grid[-points:], gap)
    return Jitter(float(gap.mean()), math.sqrt(residuals @ residuals / (points - 2)), points)


def own_jitter(curve: Curve) -> float | None:
    """The standard deviation of one curve's last points about a parabola.

    A straight line would count the bend of an early curve as noise, and tie runs far apart.
    """
    points = min(_JITTER_POINTS, max(FEWEST_POINTS, len(curve) // 3))
    if len(curve) < FEWEST_POINTS or not np.abs(curve.values[-points:]).max() < 1e100:
        return None
    x = curve.positions[-points:]
    x = (x - x.mean()) / np.ptp(x)
    _, residuals = _line(x, curve.values[-points:])
    _, residuals = _line(_line(x, x**2)[1], residuals)
    spread = math.sqrt(residuals @ residuals / (points - 3))
    return spread if spread > 1e-12 * abs(curve.values[-1]) else 0.0


def _line(x: Floats, y: Floats) -> tuple[float, Floats]:
    """The slope of the least-squares line, and what it leaves."""
    x, y = x - x.mean(), y - y.mean()
    slope = float(x @ y / (x @ x))
    return slope, y - slope * x


@dataclass(frozen=True)
class Trend:
    """`drift` is the change that the recent trend would bring in a quarter more training."""

    state: Literal["plateau", "moving", "unknown"]
    drift: float | None = None
    margin: float | None = None
    tolerance: float | None = None


def trend(curve: Curve) -> Trend:
    """An equivalence test (Schuirmann 1987): a plateau must be shown, not just left unrefuted.

    Learning slows with time, so the tail is fitted against the logarithm of the position. The 90%
    interval for the drift must lie within 1% of the value.
    """
    found = Trend("unknown")
    for part in (3, 8, 16):
        recent = _trend_over(curve, max(FEWEST_POINTS, len(curve) // part))
        # A longer stretch is more precise, unless the end shows that it is out of date.
        outdated = found.drift is None or abs(found.drift - (recent.drift or 0)) > (
            recent.margin or 0
        )
        if outdated or recent.state == "plateau":
            found = recent
    return found


def _trend_over(curve: Curve, points: int) -> Trend:
    x, y = curve.positions[-points:], curve.values[-points:]
    if (
        len(curve) < FEWEST_POINTS
        or x[0] <= 0
        or not np.isfinite(y).all()
        or np.abs(y).max() > 1e100
    ):
        return Trend("unknown")
    horizons = np.log(x) / math.log(1.25)
    drift, residuals = _line(horizons, y)
    squares = float(residuals @ residuals)
    # Neighbouring checkpoints share their noise, so they count as fewer points.
    likeness = min(max(float(residuals[1:] @ residuals[:-1]) / squares, 0), 0.95) if squares else 0
    effective = max(points * (1 - likeness) / (1 + likeness), 4)
    error = math.sqrt(squares / (effective - 2) / (points * horizons.var()))
    margin = _t95(effective - 2) * error
    tolerance = _TOLERANCE * abs(float(y.mean()))
    if abs(drift) + margin <= tolerance:
        return Trend("plateau", drift, margin, tolerance)
    moving = abs(drift) > max(margin, tolerance)
    return Trend("moving" if moving else "unknown", drift, margin, tolerance)


def _t95(df: float) -> float:
    """Student's 95th percentile by the Cornish-Fisher series, which spares importing SciPy."""
    z = 1.6448536
    terms = (
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
    )
    # The series falls 1% short at two degrees of freedom, the fewest that are used.
    return 0.6 / df**4 + z + sum(term / df**power for power, term in enumerate(terms, 1))


def first_reached(curve: Curve, value: float, higher_is_better: bool) -> float | None:
    """The position at which `curve` first got to `value`, read between its points."""
    good = (curve.values >= value if higher_is_better else curve.values <= value) & np.isfinite(
        curve.values
    )
    if not good.any():
        return None
    index = int(good.argmax())
    if index == 0 or not math.isfinite(curve.values[index - 1]):
        return float(curve.positions[index])
    before, after = curve.point(index - 1), curve.point(index)
    share = (value - before.value) / (after.value - before.value)
    return before.position + share * (after.position - before.position)
