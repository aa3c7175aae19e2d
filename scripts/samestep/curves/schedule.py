"""Whether runs are at the same point of their learning-rate schedules."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from samestep import configs
from samestep.curves import budget
from samestep.curves.align import Curve
from samestep.curves.metric_names import rate_keys
from samestep.model import Arm, Axis, Run
from samestep.notices import Notice
from samestep.wording import listing, number, position

SCHEDULER_NAMES = (
    "lr_scheduler_type",
    "lr_scheduler",
    "lr_schedule",
    "scheduler",
    "schedule",
    "sched",
)
_HORIZON_NAMES = ("lr_decay_iters", "lr_decay_steps", "t_max")
# A rate that has fallen this far below its peak has come to the end of its schedule.
_ANNEALED = 0.03


@dataclass(frozen=True)
class Phase:
    """Where a run stands in its schedule. `of_peak` is against its peak so far."""

    name: str
    rate: float | None
    of_peak: float | None
    length: budget.Budget | None
    fraction_done: float | None
    constant: bool
    ended: bool


def rate_curve(run: Run, axis: Axis) -> Curve | None:
    """The learning rate. Of several groups, not the one for biases, which warms up from above."""
    curves = [
        curve for key in rate_keys(run.metrics) if (curve := Curve.of(run.metrics[key], axis))
    ]
    usable = [
        curve for curve in curves if np.isfinite(curve.values).all() and curve.values.max() > 0
    ]
    return min(usable, key=lambda curve: curve.values[0] / curve.values.max(), default=None)


def phase(run: Run, name: str, axis: Axis, at: float) -> Phase:
    rates = rate_curve(run, axis)
    rate = of_peak = None
    length = budget.budget(run)
    named = [
        str(run.config[key]).lower() for key in configs.keys_named(run.config, SCHEDULER_NAMES)
    ]
    constant = bool(named) and named[0].startswith("constant")
    if rates is not None:
        rate = rates.at(at).value
        peak = max(rate, float(rates.values[: max(rates.count_to(at), 1)].max()))
        of_peak = rate / peak if peak else None
        top = int(rates.values.argmax())
        constant = bool(np.ptp(rates.values[top:]) == 0 and top < len(rates) - 2)
        if length is None and is_annealed(rates) and budget.finished(run) is not False:
            length = budget.Budget(axis, budget.reach(run, axis) or rates.last)
    there = None if length is None else budget.translate(run, at, axis, length.axis)
    done = None if length is None or there is None else min(there / length.length, 1.0)
    ended = bool(budget.finished(run)) and at >= 0.99 * (budget.reach(run, axis) or 0)
    return Phase(name, rate, of_peak, length, done, constant, ended)


def is_annealed(rates: Curve | None) -> bool:
    """A step schedule is also low for long before it ends, so the rate must have glided down."""
    if rates is None:
        return False
    falling = np.count_nonzero(np.diff(rates.values) < 0)
    return bool(rates.values[-1] < _ANNEALED * rates.values.max() and falling >= 5)


def check(
    arms: Sequence[Arm], axis: Axis, at: float | None
) -> tuple[Sequence[Phase | None], list[Notice]]:
    """Each arm's phase, and a warning if they differ. Another peak rate is just the experiment."""
    if at is None:
        return [None] * len(arms), []
    runs = [arm.runs[0] for arm in arms]
    phases = [phase(arm.runs[0], arm.name, axis, at) for arm in arms]
    alike = all(item.ended for item in phases) or all(item.constant for item in phases)
    if alike or not (_lengths_differ(runs, phases) or _rates_part(phases)):
        return phases, []
    # Of many arms, the two that are furthest apart.
    ordered = sorted(phases, key=lambda item: (item.fraction_done or 0, -(item.of_peak or 0)))
    described = "; ".join(
        _described(item) for item in phases if item is ordered[0] or item is ordered[-1]
    )
    further = _further_annealed(ordered[0], ordered[-1])
    who = f"{further} is further annealed, which" if further else "Annealing"
    bias = f"{who} brings a quick gain but ends learning sooner"
    message = (
        f"The schedules differ at {position(axis, at)}: {described}. {bias}, so this gap does not "
        "say which recipe is better."
    )
    return phases, [Notice("schedule-mismatch", message)]


def _further_annealed(first: Phase, second: Phase) -> str | None:
    """By the rates themselves where both are logged, and else by the share of the schedule."""
    if first.of_peak is not None and second.of_peak is not None:
        lead = second.of_peak - first.of_peak
    elif first.fraction_done is not None and second.fraction_done is not None:
        lead = first.fraction_done - second.fraction_done
    else:
        return None
    return None if abs(lead) < 0.01 else first.name if lead > 0 else second.name


def unknown(arms: Sequence[Arm], phases: Sequence[Phase | None], axis: Axis) -> list[Notice]:
    """Runs of different lengths, where nothing says whether the shorter was cut off or annealed."""
    ends = [budget.reach(arm.runs[0], axis) or 0 for arm in arms]
    silent = [item.name for item in phases if item and item.rate is None and item.length is None]
    if not silent or min(ends) > 0.9 * max(ends):
        return []
    message = (
        f"No learning-rate schedule is on record for {listing(silent)}. If the shorter run was "
        "planned to be shorter, its rate has annealed further, and that flatters it here."
    )
    return [Notice("schedule-unknown", message)]


def _lengths_differ(runs: Sequence[Run], phases: Sequence[Phase]) -> bool:
    horizons = {configs.setting(run.config, _HORIZON_NAMES) for run in runs} - {None}
    done = [item.fraction_done for item in phases]
    if None not in done:
        known = [fraction for fraction in done if fraction is not None]
        same_size = len({item.length for item in phases}) == 1
        return not math.isclose(min(known), max(known), rel_tol=0.02) or (
            same_size and len(horizons) > 1
        )
    lengths = [item.length for item in phases if item.length]
    return len(horizons) > 1 or len(set(lengths)) > len({length.axis for length in lengths})


def _rates_part(phases: Sequence[Phase]) -> bool:
    known = [
        (item.of_peak, item.rate)
        for item in phases
        if item.of_peak is not None and item.rate is not None
    ]
    if len(known) < 2:
        return False
    (low, low_rate), (high, high_rate) = min(known), max(known)
    # Different peaks that end on one floor are at different fractions of them, yet in one phase.
    if math.isclose(low_rate, high_rate, rel_tol=0.2) and high < 0.25:
        return False
    return high - low > 0.05 or (high > 5 * low and high > 0.005)


def _described(item: Phase) -> str:
    parts = []
    if item.length is not None:
        length = f"{number(item.length.length, 9)}-{item.length.axis} schedule"
        done = item.fraction_done
        parts.append(f"has a {length}" if done is None else f"has done {done:.0%} of its {length}")
    if item.rate is not None:
        peak = "" if item.of_peak is None else f" ({number(100 * item.of_peak, 2)}% of its peak)"
        parts.append(f"{'at' if parts else 'is at'} rate {number(item.rate, 3)}{peak}")
    return f"{item.name} {', '.join(parts) or 'records no schedule'}"
