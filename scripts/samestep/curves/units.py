"""Tell a fraction from a percentage, so that one is never subtracted from the other."""

import math
from dataclasses import replace
from typing import Literal

import numpy as np

from samestep.curves.align import Curve, on_one_grid
from samestep.curves.metric_names import meaning
from samestep.curves.pairing import Metric
from samestep.curves.strand import Strand
from samestep.model import Arm, Floats
from samestep.notices import Notice
from samestep.wording import listing

# Float32 makes 1.0000001 of a perfect score.
_ONE = 1.001


def scale_to_first(
    metric: Metric,
    arms: tuple[Arm, Arm],
    curves: tuple[Curve, Curve],
    told: Literal["same", "convert"] | None = None,
) -> float | None:
    """What brings the second curve to the first one's units: 1, 100 or 0.01. None if in doubt."""
    tops = [_top(curve.values) for curve in curves]
    if told == "same" or not min(tops) <= _ONE < max(tops) <= 100 * _ONE:
        return 1
    if not metric.meaning.bounded and metric.role != "target":
        return 1
    small = tops.index(min(tops))
    factor = 100 if small else 0.01
    if told == "convert":
        return factor
    if _logs_percentages(arms[small]):
        return 1
    grid, values = on_one_grid(curves, math.inf)
    low, high = (_top(values[i] if len(grid) else curves[i].values) for i in (small, 1 - small))
    ratio = high / low if low > 0 else math.inf
    if ratio < 10:
        # Both are close to zero percent, early in training.
        return 1
    if not metric.meaning.bounded:
        # A return of 0.5 beside one of 50 is just a worse return.
        return (
            None
            if metric.meaning.higher_is_better is None or "score" in metric.meaning.measure
            else 1
        )
    if not 30 <= ratio <= 300 or _is_stuck(curves[small], curves[1 - small]):
        return None
    return None if _loses_more(arms[small], arms[1 - small]) else factor


def _is_stuck(small: Curve, other: Curve) -> bool:
    """A run that stays near 1% looks like a fraction too, but it does not move like the other."""

    def change(curve: Curve) -> float:
        values = curve.values
        return abs(float(np.median(values[-max(len(values) // 3, 1) :]) - values[0])) / _top(values)

    # Over the same stretch, as only one of them may have been scored before training.
    shared = (other.positions >= small.first) & (other.positions <= small.last)
    so_far = Curve(other.positions[shared], other.values[shared])
    if len(small) < 3 or not _top(so_far.values):
        return False
    flat = np.ptp(small.values) < 0.01 * _top(small.values)
    return bool(flat or (change(so_far) > 0.25 and change(small) < change(so_far) / 4))


def _loses_more(small: Arm, other: Arm) -> bool:
    """Whether a loss that both log says that the run with the small score really is far worse."""
    ours, theirs = small.runs[0].metrics, other.runs[0].metrics
    for key in (key for key in ours if key in theirs and meaning(key).measure == "loss"):
        for axis in ("epoch", "step"):
            first, second = Curve.of(ours[key], axis), Curve.of(theirs[key], axis)
            if first and second:
                end = min(first.last, second.last)
                # Mixup or a second term also raises a loss, but does not keep it from falling.
                stays = first.at(end).value > first.values[0] / 2
                return bool(stays and first.at(end).value > 2 * second.at(end).value > 0)
    return False


def in_one_unit(
    metric: Metric, strand: Strand, told: Literal["same", "convert"] | None = None
) -> tuple[Strand, list[Notice]]:
    """A group's seeds in the units of its first. One whose units are in doubt is left as it is."""
    runs, curves = [Arm.of(run) for run in strand.runs], strand.curves
    # Scores on different tasks are far apart for that reason alone.
    if len(curves) < 2 or len(set(strand.tasks)) > 1:
        return strand, []
    scales = [
        scale_to_first(metric, (runs[0], run), (curves[0], curve), told) or 1
        for run, curve in zip(runs, curves, strict=True)
    ]
    if not (others := [run.name for run, scale in zip(runs, scales, strict=True) if scale != 1]):
        return strand, []
    message = (
        f"{listing(others)} logged {strand.key} in other units than {runs[0].name}, a fraction "
        "against a percentage. The values are converted; --units same stops that."
    )
    converted = tuple(curve.scaled(scale) for curve, scale in zip(curves, scales, strict=True))
    return replace(strand, curves=converted), [Notice("unit-mismatch", message)]


def _top(values: Floats) -> float:
    top = float(np.maximum.reduce(values, initial=0))
    return top if math.isfinite(top) else float(values[np.isfinite(values)].max(initial=0))


def _logs_percentages(arm: Arm) -> bool:
    """Whether another of the arm's accuracies, such as top-5, shows that they are in percent."""
    return any(
        _top(series.value) > _ONE
        for key, series in arm.runs[0].metrics.items()
        if meaning(key).bounded and meaning(key).measure in ("accuracy", "top5")
    )
