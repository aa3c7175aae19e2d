"""Whether two arms had the same chance, at the position where they are compared."""

import math
import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from samestep.curves import budget, dynamics, seeds
from samestep.curves.result import Mode, Row
from samestep.curves.strand import Strand
from samestep.model import DIED, Arm, Axis, Run
from samestep.notices import Guess, Notice
from samestep.wording import listing, number, position

# Two runs of one budget can end a batch or a logging interval apart.
_SAME_END = 0.01
# A score from before this share of a training does not tell how it ended.
_LATE = 0.8
_WAIT = "Compare again when both have finished the same budget."


class Doubt(NamedTuple):
    """What is missing for a winner, and what would supply it."""

    reason: str
    cure: str


@dataclass(frozen=True)
class Ending:
    """`unsettled` says why the runs are not read at the end of equal budgets, if they are not."""

    unsettled: Doubt | None = None
    warnings: tuple[Notice, ...] = ()
    guesses: tuple[Guess, ...] = ()


def reach(arm: Arm, axis: Axis) -> float:
    """As far as all the arm's seeds have come."""
    return min(budget.reach(run, axis) or 0 for run in arm.runs)


def ending(arms: Sequence[Arm], axis: Axis, at: float | None, mode: Mode) -> Ending:
    runs = [run for arm in arms for run in arm.runs]
    ends = [budget.reach(run, axis) or 0 for run in runs]
    same_end = math.isclose(min(ends), max(ends), rel_tol=_SAME_END)
    states = [budget.finished(run) for run in runs]
    # Early stopping ends runs of one budget at different places.
    plans = {budget.budget(run) for run in runs}
    one_plan = mode != "aligned" and all(states) and len(plans) == 1 and None not in plans
    warnings = () if mode == "aligned" or same_end or one_plan else (_unequal(arms, axis),)
    if going := [arm for arm in arms if any(budget.finished(run) is False for run in arm.runs)]:
        return Ending(Doubt(listing(map(_not_done, going)), _WAIT), warnings)
    if not same_end and not one_plan:
        lengths = listing(f"{arm.name} to {position(axis, reach(arm, axis))}" for arm in arms)
        return Ending(Doubt(f"the runs were not trained equally long ({lengths})", _WAIT), warnings)
    if at is not None and at < (1 - _SAME_END) * min(ends):
        cure = f"Compare at {position(axis, min(ends))}, where both end."
        return Ending(Doubt(f"{position(axis, at)} is not the end of training", cure))
    if all(states):
        return Ending()
    where = position(axis, min(ends))
    override = "runs: {NAME: {status: running}} in samestep.yaml"
    return Ending(guesses=(Guess("Status", f"finished, as all runs end at {where}", override),))


def scored_early(strands: Sequence[Strand], mode: Mode) -> Doubt | None:
    """Training may have gone on long after the deciding metric was last logged."""
    shares = [
        (curve.last / end if (end := budget.reach(run, strand.axis)) else 1, run, curve, strand)
        for strand in strands
        for run, curve in zip(strand.runs, strand.curves, strict=True)
    ]
    least, run, curve, strand = min(shares, key=lambda item: item[0])
    # Aligned values are from one position, whatever each run's last is.
    uneven = mode == "final" and max(share for share, *_ in shares) - least > _SAME_END
    if least >= _LATE and not uneven:
        return None
    return Doubt(
        f"{run.name} last logged {strand.key} at {position(strand.axis, curve.last)}, before its "
        "training ended",
        "Evaluate the last checkpoint of each run.",
    )


def unequal_tries(strands: Sequence[Strand], row: Row) -> list[Notice]:
    """The best of more evaluations is higher by luck alone, by up to about twice their jitter."""
    if row.leader is None or row.delta is None:
        return []
    ahead, behind = strands if row.leader == row.run.name else reversed(strands)
    often, seldom = (
        statistics.mean(len(curve) / (curve.last or 1) for curve in strand.curves)
        for strand in (ahead, behind)
    )
    jitters = [dynamics.own_jitter(curve) for curve in ahead.curves]
    luck = 2 * max(math.inf if jitter is None else jitter for jitter in jitters)
    if often < 1.8 * seldom or abs(row.delta) > luck:
        return []
    message = (
        f"{ahead.arm.name} was evaluated {number(often / seldom, 2)} times as often as "
        f"{behind.arm.name}, so its best {row.metric} had more chances to be lucky."
    )
    return [Notice("unequal-evaluations", message)]


def _not_done(arm: Arm) -> str:
    run = next(run for run in arm.runs if budget.finished(run) is False)
    if run.status in DIED:
        return f"{run.name} ended early ({run.status})"
    return f"{arm.name} {'is still training' if run.status == 'running' else 'has not finished'}"


def _unequal(arms: Sequence[Arm], axis: Axis) -> Notice:
    lengths = listing(f"{arm.name} trained to {position(axis, reach(arm, axis))}" for arm in arms)
    return Notice("unequal-budgets", f"These values come from unequal budgets: {lengths}.")


def task_mismatch(run: Arm, baseline: Arm) -> list[Notice]:
    """Suites compare only if each task has the same weight in both."""

    def weights(runs: Sequence[Run]) -> dict[str | None, float]:
        return {
            task: times / len(runs) for task, times in Counter(map(seeds.task_of, runs)).items()
        }

    first, second = weights(run.runs), weights(baseline.runs)
    if first == second or None in first or None in second:
        return []
    sides = (
        f"{arm.name} has {listing(map(str, tasks), 4)}"
        for arm, tasks in ((run, first), (baseline, second))
    )
    return [
        Notice("task-mismatch", f"The tasks or their numbers of seeds differ: {'; '.join(sides)}.")
    ]


def survivor_bias(rolls: Sequence[seeds.Roll], lead: Row | None) -> list[Notice]:
    worst = max(rolls, key=lambda roll: roll.share_lost)
    if (
        lead is None
        or lead.leader != worst.arm.name
        or len({roll.share_lost for roll in rolls}) == 1
    ):
        return []
    message = (
        f"{worst.arm.name} leads on the seeds that lasted, but lost {worst.share_lost:.0%} of its "
        "seeds."
    )
    return [Notice("survivor-bias", message)]
