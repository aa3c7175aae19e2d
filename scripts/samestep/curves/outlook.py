"""The leading metric over time: tails, jitter, lag and the chance of catching up."""

import math
from collections.abc import Sequence

import numpy as np

from samestep.curves import budget, dynamics, schedule
from samestep.curves.align import Curve, Point
from samestep.curves.metric_names import meaning
from samestep.curves.projection import Projection, level_at, project
from samestep.curves.result import History, Lag, Mark, Outlook, Row
from samestep.curves.strand import Strand
from samestep.model import Axis, Run

_TAIL = 5


def history(strand: Strand, curve: Curve, row: Row) -> History:
    best = None if row.higher_is_better is None else curve.best(row.higher_is_better)
    return History(
        name=strand.arm.name,
        metric=row.metric,
        tail=_tail(strand, curve),
        tail_at_position=_tail(
            strand, curve if row.position is None else curve.until(row.position)
        ),
        best=None if best is None else _mark(strand, best),
        tried=len(curve),
        trend=_trend(curve, row),
        annealed=schedule.is_annealed(schedule.rate_curve(strand.runs[0], strand.axis)),
    )


def _trend(curve: Curve, row: Row) -> dynamics.Trend:
    return dynamics.trend(curve, bool(row.higher_is_better) and meaning(row.metric).bounded)


def _mark(strand: Strand, point: Point) -> Mark:
    return Mark(point.position, point.value, strand.places(point.position))


def _tail(strand: Strand, curve: Curve | None) -> tuple[Mark, ...]:
    if curve is None:
        return ()
    return tuple(_mark(strand, curve.point(index)) for index in range(len(curve))[-_TAIL:])


def converged(strands: Sequence[Strand], row: Row) -> bool:
    """Whether both arms had levelled off by the row's position, stayed so, and lie well apart."""
    for strand, cell in zip(strands, (row.run, row.baseline), strict=True):
        curve = strand.mean
        so_far = None if curve is None or cell.position is None else curve.until(cell.position)
        if curve is None or so_far is None or _has_far_to_go(strand.runs[0]):
            return False
        level = _trend(so_far, row)
        if level.state != "plateau" or level.tolerance is None:
            return False
        # Three horizons are about as much training again, which must not be able to close the gap.
        could_move = 3 * (abs(level.drift or 0) + (level.margin or 0)) + level.tolerance
        has_moved = abs(curve.values[-3:].mean() - so_far.values[-3:].mean())
        if abs(row.delta or 0) <= could_move or not has_moved <= level.tolerance:
            return False
    return True


def _has_far_to_go(run: Run) -> bool:
    """A curve is also flat before its learning rate drops, after which the order may change."""
    plan = budget.budget(run)
    if plan is None or budget.finished(run):
        return False
    return (budget.reach(run, plan.axis) or math.inf) < plan.length / 2


def outlook(strands: tuple[Strand, Strand], row: Row, schedules_differ: bool) -> Outlook | None:
    run, baseline = (strand.mean for strand in strands)
    if run is None or baseline is None or row.position is None or row.delta is None:
        return None
    jitter = dynamics.jitter(run, baseline, row.position)
    higher, so_far = row.higher_is_better, run.until(row.position)
    if higher is None or so_far is None:
        return Outlook(row.metric, jitter)

    def towards(goal: Curve) -> Projection | None:
        if run.last >= baseline.last:
            return None
        if schedules_differ:
            return Projection(refusal="the schedules differ")
        return catch_up(strands[0].runs[0], strands[0].axis, so_far, goal, higher)

    behind = row.leader == row.baseline.name
    final = float(baseline.values[-1])
    to_come = math.isfinite(final) and dynamics.first_reached(so_far, final, higher) is None
    unaligned = float(run.values[-1] - final)
    # Within the jitter, a lag would only say when the noise first touched a value.
    noisy = jitter is not None and not jitter.exceeded
    return Outlook(
        metric=row.metric,
        jitter=jitter,
        lag=None if noisy else _lag(row, baseline if behind else run, behind),
        overtakes=towards(baseline) if behind else None,
        reaches_final=towards(level_at(final)) if to_come else None,
        unaligned_delta=unaligned if -math.inf < unaligned * row.delta < 0 else None,
    )


def catch_up(run: Run, axis: Axis, curve: Curve, goal: Curve, higher_is_better: bool) -> Projection:
    """Project one of `run`'s curves, unless something in the run rules that out."""
    if refusal := _interruption(run, axis, curve):
        return Projection(refusal=refusal)
    plan = budget.budget(run)
    limit = plan.length if plan and plan.axis == axis else math.inf
    return project(curve, goal, higher_is_better, _warmup(run, axis), limit)


def _lag(row: Row, ahead: Curve, run_is_behind: bool) -> Lag | None:
    front, back = (row.baseline, row.run) if run_is_behind else (row.run, row.baseline)
    if row.leader is None or back.value is None or row.position is None:
        return None
    place = dynamics.first_reached(ahead, back.value, bool(row.higher_is_better))
    if place is None or not ahead.first < place <= row.position:
        return None
    return Lag(front.name, back.name, back.value, place)


def _warmup(run: Run, axis: Axis) -> float:
    rates = schedule.rate_curve(run, axis)
    peak = 0 if rates is None else int(rates.values.argmax())
    return rates.point(peak).position if rates and peak else 0


def _interruption(run: Run, axis: Axis, curve: Curve) -> str | None:
    """An event in the second half of the curve that a smooth fit cannot be carried across."""
    for restart in run.restarts:
        where = budget.translate(run, restart.resumed, restart.axis, axis)
        if restart.resumed <= restart.reached and where is not None and where > curve.last / 2:
            return "the run was rewound in the second half of its curve"
    rates = schedule.rate_curve(run, axis)
    late = np.zeros(0) if rates is None else rates.values[rates.count_to(curve.last / 2) :]
    if (np.abs(np.diff(late)) > 0.4 * late.max(initial=0)).any():
        return "the learning rate changed phase in the second half of the curve"
    return None
