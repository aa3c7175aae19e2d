"""When a run that is behind might catch up: a range that passed a backtest, or a refusal."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from samestep.curves.align import Curve
from samestep.model import Floats

FEWEST_POINTS = 10
# No fit is trusted beyond this multiple of the training seen so far.
HORIZON = 2.0
_MOST_POINTS = 400
# The range allows for this many times the error that the fits made in the backtest.
_ALLOWANCE = 2.0

Shape = Callable[[Floats, float], Floats]
# Saturating families (Domhan et al. 2015), each `level + size * shape(t, k)` with t = 1 at the end.
_FAMILIES: tuple[tuple[Shape, Floats], ...] = (
    (lambda t, k: t**-k, np.geomspace(0.02, 3, 40)),
    (lambda t, k: np.exp(-k * t), np.geomspace(0.1, 30, 40)),
    (lambda t, k: 1 / (1 + k * t), np.geomspace(0.1, 300, 40)),
)


@dataclass(frozen=True)
class Projection:
    """`between` holds the earliest and the latest crossing. Otherwise `refusal` says why not."""

    between: tuple[float, float] | None = None
    refusal: str | None = None
    # How far ahead the fits were followed: the budget, or twice the training so far.
    horizon: float | None = None


def level_at(value: float) -> Curve:
    """A fixed value as a goal."""
    return Curve(np.array([0, 1e300]), np.array([value, value]))


def project(
    curve: Curve, goal: Curve, higher_is_better: bool, warmup: float = 0, limit: float = math.inf
) -> Projection:
    """Where `curve` would cross `goal`, before `limit`."""
    sign = 1 if higher_is_better else -1
    usable = curve.positions > max(warmup, 0.1 * curve.last, 0)
    x, y = _thinned(curve.positions[usable]), _thinned(sign * curve.values[usable])
    if len(x) < FEWEST_POINTS:
        return Projection(refusal=f"there are under {FEWEST_POINTS} points after warm-up")
    if not np.isfinite(y).all() or np.abs(y).max() > 1e100:
        return Projection(refusal="the curve has non-finite values")
    t, cut = x / x[-1], len(x) * 3 // 4
    if _has_jump(y):
        return Projection(refusal="the curve has a spike or a jump, which no smooth fit describes")
    errors = [_rms(_fit(family, t[:cut], y[:cut])(t[cut:]) - y[cut:]) for family in _FAMILIES]
    standing_still = _rms(y[cut:] - y[cut - 1])
    passed = [
        (family, error)
        for family, error in zip(_FAMILIES, errors, strict=True)
        if error < standing_still
    ]
    if len(passed) < 2:
        return Projection(
            refusal="on the last quarter of the curve, fits do no better than assuming no change"
        )
    passed = [(family, error) for family, error in passed if error <= 3 * min(errors)]
    end = min(HORIZON * curve.last, limit, goal.last)
    if end <= curve.last:
        return Projection(refusal="the baseline's log or the run's budget ends here")
    ahead = np.linspace(curve.last, end, 400)
    target = sign * np.interp(ahead, goal.positions, goal.values)
    crossings = [
        _crossing(ahead, _fit(family, t, y)(ahead / x[-1]) + side * _ALLOWANCE * error >= target)
        for family, error in passed
        for side in (1, -1)
    ]
    found = [crossing for crossing in crossings if crossing is not None]
    if not found:
        return Projection(refusal="no fit gets there", horizon=end)
    if len(found) < len(crossings):
        return Projection(refusal="the fits disagree on whether it gets there", horizon=end)
    if min(found) <= curve.last:
        return Projection(refusal="what is left of the gap is within the fits' error")
    # Saturating fits run late on real curves, which gain again as the learning rate falls.
    return Projection(((curve.last + min(found)) / 2, max(found)), horizon=end)


def _thinned(values: Floats) -> Floats:
    size = -(-len(values) // _MOST_POINTS)
    return values if size < 2 else values[len(values) % size :].reshape(-1, size).mean(axis=1)


def _rms(errors: Floats) -> float:
    return math.sqrt(float(np.mean(errors**2)))


def _has_jump(y: Floats) -> bool:
    """Early points move fast by nature, so only the second half is looked at."""
    moves = np.abs(np.diff(y[len(y) // 2 :]))
    return bool(moves.max() > 8 * np.median(moves) > 0)


def _fit(family: tuple[Shape, Floats], t: Floats, y: Floats) -> Callable[[Floats], Floats]:
    """Least squares. Given `k` the model is linear, so a grid over `k` needs no optimiser."""
    shape, grid = family
    columns = np.array([shape(t, k) for k in grid])
    centred = columns - columns.mean(axis=1, keepdims=True)
    sizes = centred @ y / (centred**2).sum(axis=1)
    best = int((((y - y.mean()) - sizes[:, None] * centred) ** 2).sum(axis=1).argmin())
    level = y.mean() - sizes[best] * columns[best].mean()
    return lambda later: level + sizes[best] * shape(later, grid[best])


def _crossing(positions: Floats, there: np.ndarray) -> float | None:
    return float(positions[there.argmax()]) if there.any() else None
