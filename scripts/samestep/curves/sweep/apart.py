"""Arms of a sweep that keep their row, but cannot be ranked with the rest."""

import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from samestep.curves import fairness, seeds
from samestep.curves.options import Options
from samestep.curves.pairing import Metric
from samestep.curves.strand import Strand
from samestep.curves.sweep.column import Column
from samestep.errors import SamestepError
from samestep.model import DIED, Arm, Axis
from samestep.wording import listing, position

# A run that has come less far than this share of the typical run is too early to rank.
_FAR_SHORT = 0.2


@dataclass(frozen=True)
class Apart:
    """An arm that keeps its row but has no value at the common position."""

    arm: Arm
    reason: str
    reached: float | None
    broken: bool = False


def set_apart(
    arms: Sequence[Arm], metric: Metric, axis: Axis, options: Options
) -> dict[int, Apart]:
    """By index. A crash counts against an arm only if it came before the others' position."""
    apart, ends, curves = {}, {}, {}
    for index, (arm, key) in enumerate(zip(arms, metric.keys, strict=True)):
        curve = Strand.of(arm, key, axis).mean
        reached = fairness.reach(arm, axis) or None
        if curve is None:
            apart[index] = Apart(arm, f"has no {metric.name} by {axis}", reached)
        elif not math.isfinite(curve.values[-1]) or seeds.has_diverged(arm.runs[0]):
            apart[index] = Apart(arm, "diverged to a non-finite value", reached, broken=True)
        else:
            ends[index], curves[index] = fairness.reach(arm, axis), curve
    alive = [end for index, end in ends.items() if arms[index].runs[0].status not in DIED]
    enough = _FAR_SHORT * statistics.median(ends.values()) if len(ends) > 2 else 0
    needed = min((end for end in alive if end >= enough), default=enough)
    needed = options.at if isinstance(options.at, int | float) else needed
    lasts = [curve.last for curve in curves.values()]
    scored_enough = min(_FAR_SHORT * statistics.median(lasts), needed) if len(lasts) > 2 else 0
    for index, end in ends.items():
        arm, curve, status = arms[index], curves[index], arms[index].runs[0].status
        # With all at one position, a run that is first scored after it has no value to rank.
        if curve.first > needed * (1 + 1e-12) and not isinstance(options.at, str):
            apart[index] = Apart(
                arm, f"first logs {metric.name} at {position(axis, curve.first)}", end
            )
        elif end < needed * (1 - 1e-12):
            how = f"{status} at" if status in DIED else "has reached only"
            apart[index] = Apart(arm, f"{how} {position(axis, end)}", end, status in DIED)
        elif curve.last < scored_enough:
            apart[index] = Apart(
                arm, f"last logs {metric.name} at {position(axis, curve.last)}", end
            )
    return apart


def still_in(
    arms: Sequence[Arm], apart: Mapping[int, Apart], metric: Metric, anchor: Arm | None
) -> list[int]:
    """The indices of the others, which must include the first if it is an `anchor`."""
    if anchor is not None and 0 in apart:
        raise SamestepError(
            f"The baseline {anchor.name} cannot be compared with: it {apart[0].reason}."
        )
    if len(apart) == len(arms):
        reasons = listing((f"{item.arm.name} {item.reason}" for item in apart.values()), 4)
        raise SamestepError(f"No run can be compared on {metric.name}: {reasons}.", "not-reached")
    return [index for index in range(len(arms)) if index not in apart]


def without_value(column: Column, index: int, axis: Axis) -> Apart:
    arm, place = column.strands[index].arm, column.position
    where = "" if place is None else f" at {position(axis, place)}"
    return Apart(arm, f"has no finite {column.metric.name}{where}", fairness.reach(arm, axis))
