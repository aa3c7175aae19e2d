"""Gradient norms that explode or vanish. A lone large one is ordinary, and only a precursor."""

from collections.abc import Iterator

import numpy as np

from samestep.curves.anomalies.finding import Finding
from samestep.curves.anomalies.robust import change_point, last_true, levels, median, noise
from samestep.curves.anomalies.signals import Signal, Signals

_GROWTH = 30.0
_SHRINKAGE = 1e-4
_NOTHING = 1e-6
# A loss scaler skips a few steps on purpose, with an infinite norm, as it finds its scale.
_SKIPPED_STEPS = 20


def find(signals: Signals) -> Iterator[Finding]:
    broken = any(not np.isfinite(loss.values[-1]) for loss in signals.training_losses)
    for norm in signals.of_kind("gradient"):
        usable = norm.finite
        found = _overflowed(norm) if not broken else None
        if len(usable) >= 6 and not signals.moving_target:
            found = _exploded(usable, broken) or found or _vanished(usable, signals)
        if found is not None:
            yield found


def _overflowed(norm: Signal) -> Finding | None:
    first = 0 if norm.finite is norm else last_true(np.isfinite(norm.values)) + 1
    if norm.finite is norm or len(norm) - first < (5 if first else _SKIPPED_STEPS):
        return None
    evidence = (
        f"{norm.key} is {norm.show(norm.values[first])} from {norm.place(first)} on while the loss "
        "is finite. A loss scaler would be skipping every step."
    )
    return Finding("exploding-gradients", norm.place(first), evidence, norm.key, norm.last, False)


def _exploded(norm: Signal, broken: bool) -> Finding | None:
    """Three points in ten, or the last before a NaN, far above the early level."""
    values = norm.values
    smooth, size = levels(values, 50, least_size=3)
    # Against the start as well: norms shrink as a model fits, and may come back up unharmed.
    usual = max(median(smooth[: max(len(smooth) // 4, 1)]), median(values[:3]))
    high = values > _GROWTH * usual
    if usual <= 0 or not high.any():
        return None
    highs = np.flatnonzero(high)
    bunched = highs[:-2][highs[2:] - highs[:-2] < 10]
    if broken and highs[-1] >= len(values) - 2:
        bunched = np.append(bunched, highs[-1])
    if not len(bunched):
        return None
    first = int(bunched[0])
    calm = values[max(first - 20 * size, 0) : max(first, 1)]
    level = median(calm[: max(len(calm) // 2, 1)])
    bar = max(3 * level, level + 6 * noise(calm))
    first = last_true(values[:first] <= bar) + 1
    peak, last = int(values.argmax()), int(highs[-1])
    recovered = not broken and not high[-5:].any() and median(values[-5:]) < 3 * usual
    evidence = (
        f"{norm.key} grows from about {norm.show(level)}, starting at {norm.place(first)}, to "
        f"{norm.show(values[peak])} at {norm.place(peak)}."
    )
    until = float(norm.positions[last]) if recovered else norm.last
    return Finding("exploding-gradients", norm.place(first), evidence, norm.key, until, recovered)


def _vanished(norm: Signal, signals: Signals) -> Finding | None:
    values = norm.values
    tail = min(max(len(values) // 10, 5), 500)
    usual, end = median(values[: min(tail, 10)]), median(values[-tail:])
    bar = max(_SHRINKAGE * usual, _NOTHING)
    # Always zero is a frozen layer, or a norm that nobody computes.
    if (
        not 0 <= end < bar
        or not values.any()
        or values[-tail:].max() > max(usual, bar)
        or not signals.losses
    ):
        return None
    loss = signals.losses[0]
    level = median(loss.values[-max(len(loss) // 10, 1) :])
    if level <= 0.2 * loss.start or loss.start <= 0:
        return None  # a model that has fitted its data has small gradients too
    first = min(change_point(values < bar), len(values) - 1)
    if _fell_to_a_floor(loss, level) and not _cliff(values, first):
        return None
    came = f"falls from about {norm.show(usual)} to" if usual > bar else "is only"
    evidence = (
        f"{norm.key} {came} about {norm.show(end)} from {norm.place(first)} on, while {loss.key} "
        f"is still {loss.show(level)}."
    )
    return Finding("vanishing-gradients", norm.place(first), evidence, norm.key, norm.last, False)


def _fell_to_a_floor(loss: Signal, level: float) -> bool:
    """Full-batch training that has converged ends at its best, with next to no gradient."""
    return level < 0.8 * loss.start and level <= 1.001 * float(loss.values.min())


def _cliff(values: np.ndarray, first: int) -> bool:
    return first > 0 and median(values[first : first + 3]) < 0.01 * values[max(first - 3, 0)]
