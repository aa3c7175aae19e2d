"""Training that has slowed to a fraction of its pace, and memory that only grows."""

from collections.abc import Iterator

import numpy as np

from samestep.curves.anomalies.finding import Finding
from samestep.curves.anomalies.robust import change_point, levels, median
from samestep.curves.anomalies.signals import Signal, Signals
from samestep.model import Floats
from samestep.wording import number

_SLOWDOWN = 2.5
# A smaller one counts once it has lasted for a fifth of the run.
_LASTING_SLOWDOWN = 2.0
_LEAST_POINTS = 12
# Timestamps of a script that logs in a tight loop differ by scheduling noise alone.
_LEAST_SECONDS_LOST = 30.0


def throughput(signals: Signals) -> Iterator[Finding]:
    gauges = [(item.finite, True) for item in signals.of_kind("speed")]
    gauges += [(item.finite, False) for item in signals.of_kind("duration")]
    gauges = [(gauge, speed) for gauge, speed in gauges if len(gauge) >= _LEAST_POINTS]
    for gauge, is_speed in gauges[:1]:
        costs = 1 / np.maximum(gauge.series.value, 1e-30) if is_speed else gauge.series.value
        if (first := _slows_at(costs)) is not None:
            before, after = (
                number(median(part), 4) for part in np.split(gauge.series.value, [first])
            )
            yield _slowed(gauge, first, f"{gauge.key} goes from about {before} to {after}")
    main = signals.main
    if gauges or main is None or main.series.time is None or main.axis == "time":
        return
    # Each point's cost is the time since the one before, for each step or epoch in between.
    stride = max(len(main) // 4000, 1)
    advances, pauses = np.diff(main.positions[::stride]), np.diff(main.series.time[::stride])
    usable = np.flatnonzero((advances > 0) & (pauses > 0))
    costs = pauses[usable] / advances[usable]
    if len(costs) >= _LEAST_POINTS and (first := _slows_at(costs)) is not None:
        usual, slow = median(costs[:first]), median(costs[first:])
        if (slow - usual) * advances[usable][first:].sum() > _LEAST_SECONDS_LOST:
            change = f"The time per {main.axis.removesuffix('s')} goes from about "
            change += f"{number(usual, 3)} s to {number(slow, 3)} s"
            yield _slowed(main, int(usable[first] + 1) * stride, change)


def _slows_at(costs: Floats) -> int | None:
    """Where the cost of a step leaves a level that it had held, for one several times as high."""
    smooth, size = levels(costs, 40, least_size=3)
    tail = min(max(len(costs) // 10, 5), 500)
    usual = median(smooth[: max(len(smooth) // 3, 2)])
    # The quicker quarter of the last points, so that evaluations and checkpoints do not count.
    end = float(np.sort(costs[-tail:])[tail // 4])
    if not 0 < 1.5 * usual < end:
        return None
    first = change_point(costs > np.sqrt(usual * end))
    if not size < first <= len(costs) - 4:
        return None
    # On a shared machine the pace wanders, so the whole of each side says more than its end.
    before, after = median(costs[:first]), median(costs[first:])
    lasting = first < 0.8 * len(costs) and after > _LASTING_SLOWDOWN * before
    return first if lasting or end > _SLOWDOWN * usual else None


def _slowed(signal: Signal, first: int, change: str) -> Finding:
    evidence = f"{change} at {signal.place(first)}, and stays there."
    return Finding("throughput-collapse", signal.place(first), evidence, None, signal.last, False)


def memory(signals: Signals) -> Iterator[Finding]:
    for gauge in (item.finite for item in signals.of_kind("memory")):
        if len(gauge) < _LEAST_POINTS:
            continue
        values = gauge.series.value
        smooth, size = levels(values, 24)
        # Caches and allocators fill early and then level off. A leak is still rising at the end.
        late = np.diff(smooth[-6:])
        base, growth = smooth[1], smooth[-1] - smooth[1]
        steady = (late > 0).all() and late.max() < 0.6 * late.sum()
        if not (steady and growth > 0.1 * base > 0 and late.sum() > 0.12 * growth):
            continue
        # The line through the late rise, followed back to the early level.
        first = int(max(len(smooth) - 0.5 - (smooth[-1] - smooth[0]) / late.mean(), 0) * size)
        first = 0 if first < 1.5 * size else min(first, len(gauge) - 1)
        yield Finding(
            "memory-growth",
            gauge.place(first),
            f"{gauge.key} grows steadily from {number(values[first], 4)} at {gauge.place(first)} "
            f"to {number(values[-1], 4)} at {gauge.place(-1)}, and has not levelled off.",
            gauge.key,
            until=gauge.last,
            recovered=False,
        )
