"""Where a run's curves leave its baseline's."""

import math
from dataclasses import dataclass

import numpy as np

from samestep.curves import units
from samestep.curves.align import Curve, on_one_grid
from samestep.curves.anomalies.robust import change_point, levels, median, noise
from samestep.curves.axis import with_derived_axes
from samestep.curves.options import Options
from samestep.curves.pairing import Metric, pair_metrics
from samestep.model import Arm, Axis, Floats, Run

_MOST_OF_A_ROLE = 3
_HUGE = 1e150


@dataclass(frozen=True)
class Parting:
    """`run` and `baseline` are the values at `position`, in the run's units."""

    metric: str
    baseline_metric: str
    axis: Axis
    position: float
    run: float
    baseline: float
    # "start": they never were together. "identical": they agreed to the last digit until here.
    before: str


def partings(run: Run, baseline: Run, axis: Axis, options: Options) -> list[Parting]:
    """For the chief metrics and the learning rate, earliest first."""
    arms = Arm.of(with_derived_axes(run)), Arm.of(with_derived_axes(baseline))
    shared = [metric for metric in pair_metrics(arms, options) if all(metric.keys)]
    chosen = [metric for metric in shared if metric.meaning.measure == "lr"][:1]
    for role in ("proxy", "target"):
        chosen += [item for item in shared if item.role == role and not item.detail][
            :_MOST_OF_A_ROLE
        ]
    with np.errstate(all="ignore"):
        found = [_parting(metric, arms, axis, options) for metric in chosen]
    return sorted(filter(None, found), key=lambda parting: parting.position)


def _parting(metric: Metric, arms: tuple[Arm, Arm], axis: Axis, options: Options) -> Parting | None:
    keys = [key or "" for key in metric.keys]
    ours, theirs = (
        Curve.of(arm.runs[0].metrics[key], axis) for arm, key in zip(arms, keys, strict=True)
    )
    scale = ours and theirs and units.scale_to_first(metric, arms, (ours, theirs), options.units)
    if ours is None or theirs is None or not scale:
        return None
    theirs = theirs.scaled(scale)
    grid, (first, second) = on_one_grid([ours, theirs], math.inf)
    gaps = np.nan_to_num(first - second, nan=_HUGE).clip(-_HUGE, _HUGE)
    sizes = np.abs(second[np.isfinite(second)])
    if len(grid) < 3 or not len(sizes) or (index := _parts_at(gaps, median(sizes))) is None:
        return None
    at = float(grid[index])
    before = "start" if index == 0 else "close" if index < 3 or gaps[:index].any() else "identical"
    return Parting(keys[0], keys[1], axis, at, ours.at(at).value, theirs.at(at).value, before)


def _parts_at(gaps: Floats, size: float) -> int | None:
    """Where the curves first come apart, if they end further apart than their gap jitters."""
    tail = min(max(len(gaps) // 8, 3), 500)
    end = median(gaps[-tail:])
    if not _is_apart(end, gaps[-max(tail, 10) :], tail, size):
        return None
    first = _onset(gaps, end, tail, size)
    if first:
        # They may have been apart before, the other way round, and only crossed here.
        smooth, width = levels(gaps[:first], 8)
        widest = int(np.abs(smooth).argmax())
        until = (widest + 1) * width
        if _is_apart(
            smooth[widest], gaps[max(until - max(width, 10), 0) : max(until, 10)], width, size
        ):
            first = min(first, _onset(gaps[:until], smooth[widest], width, size))
    return first


def _is_apart(level: float, nearby: Floats, points: int, size: float) -> bool:
    return bool(abs(level) > max(5 * noise(nearby) / math.sqrt(min(points, 9)), 0.02 * size))


def _onset(gaps: Floats, end: float, tail: int, size: float) -> int:
    """The first point of the gap that has become `end` by the last."""
    gaps = gaps * math.copysign(1, end)
    first = change_point(gaps > min(abs(end) / 2, size))
    # The calm stretch before it tells how small a gap already means something.
    for _ in range(3):
        bar = max(noise(gaps[:first]), 1e-6 * size)
        first = min(first, change_point(gaps[: first + tail] > bar))
    return min(first, len(gaps) - 1)
