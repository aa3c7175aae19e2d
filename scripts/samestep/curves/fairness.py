"""Whether two arms had the same chance, at the position where they are compared."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from samestep.curves import budget, seeds
from samestep.curves.result import Mode, Row
from samestep.model import DIED, Arm, Axis, Run
from samestep.notices import Guess, Notice
from samestep.wording import listing, position

# Two runs of one budget can end a batch or a logging interval apart.
_SAME_END = 0.01


@dataclass(frozen=True)
class Ending:
    """`unsettled` says why the runs are not read at the end of equal budgets, if they are not."""

    unsettled: str | None = None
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
        return Ending(listing(_not_done(arm) for arm in going), warnings)
    if not same_end and not one_plan:
        lengths = listing(f"{arm.name} to {position(axis, reach(arm, axis))}" for arm in arms)
        return Ending(f"the runs were not trained equally long ({lengths})", warnings)
    if at is not None and at < (1 - _SAME_END) * min(ends):
        return Ending(f"{position(axis, at)} is not the end of training")
    if all(states):
        return Ending()
    where = position(axis, min(ends))
    override = "runs: {NAME: {status: running}} in samestep.yaml"
    return Ending(guesses=(Guess("Status", f"finished, as all runs end at {where}", override),))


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
