"""Rank many runs at one position, and say which of the order to believe."""

import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from samestep.curves import budget, dynamics, seeds
from samestep.curves.anomalies import find_anomalies
from samestep.curves.metric_names import Role
from samestep.curves.result import Cell
from samestep.curves.rows import values_of
from samestep.curves.sweep.column import Column
from samestep.curves.sweep.costs import Cost, Total, cost_of, total
from samestep.curves.sweep.field import Field
from samestep.notices import Verdict
from samestep.processes import in_processes
from samestep.stats import ALPHA

_MOST_METRICS = 8
# Two timings of one job differ by about this much.
_CHEAPER = 0.98


@dataclass(frozen=True)
class Entry:
    """One ranked arm. Those that share a `rank` are tied within noise.

    `index` is its place in the field. `reached_pace_at` is where it first had the field's median
    value, and `jitter` the spread of its last points about their trend.
    """

    index: int
    cell: Cell
    rank: int
    state: str
    crashed_seeds: int
    settings: Mapping[str, Any]
    reached_pace_at: float | None
    jitter: float | None
    cost: Cost
    price: float | None
    anomalies: tuple[str, ...]

    @property
    def name(self) -> str:
        return self.cell.name

    @property
    def value(self) -> float:
        assert self.cell.value is not None
        return self.cell.value


@dataclass(frozen=True)
class Leader:
    """Who is first on one metric."""

    metric: str
    role: Role
    position: float | None
    cell: Cell


@dataclass(frozen=True)
class Ranking:
    """`pace` is the value whose first reaching measures speed. `pareto` is cheapest first."""

    field: Field
    entries: tuple[Entry, ...]
    verdict: Verdict
    pace: float
    leaders: tuple[Leader, ...]
    most_efficient: Entry | None
    pareto: tuple[Entry, ...]
    total: Total

    @property
    def tied_for_first(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.rank == 1]


def rank(field: Field, price: float | None = None) -> Ranking:
    """`price` is that of a GPU-hour."""
    main = field.main
    higher = bool(main.metric.meaning.higher_is_better)
    order = best_first(main)
    pace = statistics.median(main.cells[index].value or 0 for index in order)
    entries = _with_ranks(
        list(in_processes(lambda index: _entry(field, index, pace, price), order)),
        field.options.seed_sd,
    )
    scored = [
        item
        for item in field.metrics
        if item.meaning.higher_is_better is not None and not item.detail
    ]
    columns = (
        main if item is main.metric else field.column(item) for item in scored[:_MOST_METRICS]
    )
    leaders = [
        Leader(column.metric.name, column.metric.role, column.position, column.cells[ranked[0]])
        for column in columns
        if len(ranked := best_first(column)) > 1
        if column is main or column.cells[ranked[0]].value != column.cells[ranked[1]].value
    ]
    costed = [entry for entry in entries if entry.cost.gpu_hours_at_position]
    return Ranking(
        field=field,
        entries=tuple(entries),
        verdict=_verdict(field, entries),
        pace=pace,
        leaders=tuple(leaders),
        most_efficient=_most_efficient(costed, main, higher),
        pareto=_pareto(costed, higher),
        total=total(field.runs, price),
    )


def best_first(column: Column) -> list[int]:
    """The arms that have a finite value at the column's position."""
    sign = -1 if column.metric.meaning.higher_is_better else 1
    known = filter(column.has_value, range(len(column.cells)))
    return sorted(known, key=lambda index: sign * (column.cells[index].value or 0))


def _entry(field: Field, index: int, pace: float, price: float | None) -> Entry:
    arm, cell, curve = field.arms[index], field.main.cells[index], field.main.strands[index].mean
    so_far = curve.until(cell.position) if curve and cell.position is not None else curve
    higher = bool(field.main.metric.meaning.higher_is_better)
    cost = cost_of(arm, field.axis, cell.position if field.mode == "aligned" else None)
    findings = (item for run in arm.runs for item in find_anomalies(run, (), field.options))
    return Entry(
        index=index,
        cell=cell,
        rank=0,
        state=budget.states(arm),
        crashed_seeds=len(field.given[index].runs) - len(arm.runs),
        settings=field.settings_of(arm),
        reached_pace_at=dynamics.first_reached(so_far, pace, higher) if so_far else None,
        jitter=dynamics.own_jitter(so_far) if so_far else None,
        cost=cost,
        price=None if price is None or cost.gpu_hours is None else price * cost.gpu_hours,
        anomalies=tuple(dict.fromkeys(finding.code for finding in findings)),
    )


def _with_ranks(entries: Sequence[Entry], seed_sd: float | None) -> list[Entry]:
    """Each entry shares the rank of the first of its tier, unless it is clearly below that one."""
    ranked: list[Entry] = []
    for place, entry in enumerate(entries, 1):
        head = ranked[ranked[-1].rank - 1] if ranked else None
        ranked.append(
            replace(entry, rank=head.rank if head and _tied(head, entry, seed_sd) else place)
        )
    return ranked


def _tied(first: Entry, second: Entry, seed_sd: float | None) -> bool:
    if noise := seeds.difference(values_of(first.cell), values_of(second.cell), seed_sd):
        return noise[0].p_value >= ALPHA
    return abs(first.value - second.value) <= 2 * math.hypot(first.jitter or 0, second.jitter or 0)


def _verdict(field: Field, entries: Sequence[Entry]) -> Verdict:
    """The first is the winner only if it beats every other arm."""
    if len(entries) < 2:
        return Verdict("inconclusive", "Only one run can be ranked.")
    best, *others = entries
    verdicts = []
    for other in others:
        verdict = field.duel(best.index, other.index).verdict
        if verdict.winner != best.name:
            return replace(verdict, reason=f"{best.name} against {other.name}. {verdict.reason}")
        verdicts.append(verdict)
    every = f" That is against {others[0].name}, and it holds against the rest." * (len(others) > 1)
    return replace(verdicts[0], reason=verdicts[0].reason + every)


def _most_efficient(entries: Sequence[Entry], main: Column, higher: bool) -> Entry | None:
    """Gain for each GPU-hour: from zero for a score, and else from the worst value at the start."""
    firsts = [float(strand.mean.values[0]) for strand in main.strands if strand.mean is not None]
    values = [*filter(math.isfinite, firsts), *(entry.value for entry in entries)]
    start = min(0, *values) if higher else max(values)
    return max(
        entries,
        key=lambda entry: abs(entry.value - start) / _hours(entry),
        default=None,
    )


def _hours(entry: Entry) -> float:
    return entry.cost.gpu_hours_at_position or math.inf


def _pareto(entries: Sequence[Entry], higher: bool) -> tuple[Entry, ...]:
    """Those that no other beats on both value and GPU-hours."""
    front: list[Entry] = []
    sign = 1 if higher else -1
    for entry in sorted(entries, key=_hours):
        if not front or sign * entry.value > sign * front[-1].value:
            front = [*(one for one in front if _hours(one) < _hours(entry) * _CHEAPER), entry]
    return tuple(front)
