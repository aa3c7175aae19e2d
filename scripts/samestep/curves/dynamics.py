"""How a curve behaves near its end: its jitter, whether it has levelled off, and its lag."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from samestep.curves.align import Curve, on_one_grid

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
    with np.errstate(invalid="ignore", over="ignore"):
        gap = _recent(Curve(grid, first - second))
    return None if gap is None else Jitter(float(gap.values.mean()), _spread(gap, 1), len(gap))


def own_jitter(curve: Curve) -> float | None:
    """The standard deviation of one curve's last points about a parabola.

    A straight line would count the bend of an early curve as noise, and tie runs far apart.
    """
    recent = _recent(curve)
    return None if recent is None else _spread(recent, 2)


def _recent(curve: Curve) -> Curve | None:
    """The last third of the curve, within limits. None if it is too short or not finite."""
    points = min(_JITTER_POINTS, max(FEWEST_POINTS, len(curve) // 3))
    recent = Curve(curve.positions[-points:], curve.values[-points:])
    return recent if _is_usable(recent) else None


def _is_usable(curve: Curve) -> bool:
    """NaN fails the comparison, as does a value whose square would overflow."""
    return len(curve) >= FEWEST_POINTS and bool(np.abs(curve.values).max() < 1e100)


def _spread(curve: Curve, degree: int) -> float:
    """The standard deviation about the least-squares polynomial. Rounding error is none."""
    powers = np.vander((curve.positions - curve.last) / (curve.last - curve.first), degree + 1)
    residuals = curve.values - powers @ np.linalg.lstsq(powers, curve.values)[0]
    spread = math.sqrt(residuals @ residuals / (len(curve) - degree - 1))
    return spread if spread > 1e-12 * abs(curve.values[-1]) else 0.0


@dataclass(frozen=True)
class Trend:
    """`drift` is the change that the recent trend would bring in a quarter more training."""

    state: Literal["plateau", "moving", "unknown"]
    drift: float | None = None
    margin: float | None = None
    tolerance: float | None = None


def trend(curve: Curve, is_share: bool = False) -> Trend:
    """An equivalence test (Schuirmann 1987): a plateau must be shown, not just left unrefuted.

    Learning slows with time, so the tail is fitted against the logarithm of the position. The 90%
    interval for the drift must lie within 1% of the value. For a share such as an accuracy, that
    is too lax near the ceiling, where it must lie within a tenth of what is left to gain.
    """
    found = Trend("unknown")
    for part in (3, 8, 16):
        recent = _trend_over(curve, max(FEWEST_POINTS, len(curve) // part), is_share)
        # A longer stretch is more precise, unless the end shows that it is out of date.
        outdated = found.drift is None or abs(found.drift - (recent.drift or 0)) > (
            recent.margin or 0
        )
        if outdated or recent.state == "plateau":
            found = recent
    return found


def _trend_over(curve: Curve, points: int, is_share: bool) -> Trend:
    x, y = curve.positions[-points:], curve.values[-points:]
    if not _is_usable(Curve(x, y)) or x[0] <= 0:
        return Trend("unknown")
    horizons = np.log(x) / math.log(1.25)
    horizons -= horizons.mean()
    level = float(y.mean())
    drift = float(horizons @ (y - level) / (horizons @ horizons))
    residuals = y - level - drift * horizons
    squares = float(residuals @ residuals)
    # Neighbouring checkpoints share their noise, so they count as fewer points.
    likeness = min(max(float(residuals[1:] @ residuals[:-1]) / squares, 0), 0.95) if squares else 0
    effective = max(points * (1 - likeness) / (1 + likeness), 4)
    error = math.sqrt(squares / (effective - 2) / (points * horizons.var()))
    margin = _t95(effective - 2) * error
    left = (1 if level <= 1 else 100) - level if is_share else math.inf
    tolerance = min(_TOLERANCE * abs(level), max(left / 10, _TOLERANCE / 5 * abs(level)))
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
