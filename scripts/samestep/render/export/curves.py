"""Tables of training runs. A caption's first sentence says how values were taken."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from samestep.curves.result import Cell, Comparison, Mode
from samestep.curves.sweep.ablation import Ablation
from samestep.curves.sweep.field import Field
from samestep.curves.sweep.ranking import Ranking
from samestep.masking import mask_text
from samestep.model import Arm
from samestep.paper.provenance import Source
from samestep.render.export import captions
from samestep.render.export.model import Difference, Figure, Line, Order, Sheet
from samestep.wording import listing, position

_MOST_METRICS = 3
_WELCH = "Welch's 95% interval over seeds"
_BOOTSTRAP = "a 95% interval from a bootstrap of each task's seeds"


def comparison_sheet(result: Comparison, arms: Sequence[Arm], order: Order) -> Sheet:
    """The deciding metric, and the next few that were read at the same position."""
    lead = result.lead or next(iter(result.rows), None)
    rows = [] if lead is None else [lead]
    rows += [
        row
        for row in result.rows
        if lead and row is not lead and row.position == lead.position and row.delta is not None
        if row.role != "context" and not row.detail and not row.across_tasks
    ][: _MOST_METRICS - 1]
    verdict, suite, lines = result.verdict, bool(lead and lead.across_tasks), []
    for arm, cells in (
        (arms[1], [row.baseline for row in rows]),
        (arms[0], [row.run for row in rows]),
    ):
        # Over a suite, the spread is that between its tasks, which says nothing about noise.
        figures = [
            Figure(cell.value, None if suite else cell.sd, not at and verdict.winner == cell.name)
            for at, cell in enumerate(cells)
        ]
        lines.append(_line(arm, cells[0] if cells else None, figures, order))
    if lead and lead.delta is not None:
        interval = lead.interval if lead.covers == "seeds" else None
        difference = Difference(lead.delta, interval, unfair=verdict.is_unfair)
        lines[1] = replace(lines[1], difference=difference)
    cells = [lead.run, lead.baseline] if lead else []
    sentences = [
        _taken(result.mode, result.axis, lead.position if lead else None, result.window, cells),
        *captions.explained(lines, _BOOTSTRAP if suite else _WELCH, suite),
        captions.lost(result.run.crashed_seeds + result.baseline.crashed_seeds),
        captions.verdict(verdict),
    ]
    return order.sheet(sentences, {row.metric: row.higher_is_better for row in rows}, lines)


def ranking_sheet(ranking: Ranking, order: Order) -> Sheet:
    field, verdict = ranking.field, ranking.verdict
    lines = [
        _line(
            field.arms[one.index], one.cell, [_figure(one.cell, verdict.winner == one.name)], order
        )
        for one in ranking.entries
    ]
    return _field_sheet(field, lines, [captions.verdict(verdict)], order)


def ablation_sheet(result: Ablation, order: Order, only: Collection[int] | None = None) -> Sheet:
    """`only` keeps some of the effects, by their index in the field."""
    field = result.field
    effects = [effect for effect in result.effects if only is None or effect.index in only]
    lines = [_line(field.arms[0], result.baseline, [_figure(result.baseline)], order)]
    for effect in effects:
        measured = effect.estimate if effect.covers == "seeds" else None
        difference = Difference(
            effect.delta,
            measured.interval() if measured else None,
            bold=effect.verdict.evidence == "strong" and effect.helps,
            unfair=effect.verdict.is_unfair,
        )
        line = _line(field.arms[effect.index], effect.cell, [_figure(effect.cell)], order)
        if effect.change and re.search(r" and \d+ more$", line.label):
            line = replace(line, label=", ".join(f"{k}={v}" for k, v in effect.change.items()))
        lines.append(replace(line, difference=difference))
    verdicts = [effect.verdict for effect in effects if effect.helps]
    return _field_sheet(field, lines, [captions.gains(verdicts, len(result.effects))], order)


def _figure(cell: Cell, bold: bool = False) -> Figure:
    return Figure(cell.value, cell.sd, bold)


def _line(arm: Arm, cell: Cell | None, figures: Sequence[Figure], order: Order) -> Line:
    """Only the seeds that are in the mean."""
    used = {(seed.name, seed.id) for seed in cell.seeds} if cell else set()
    runs = [run for run in arm.runs if not used or (run.name, run.id) in used]
    sources = [Source(run.id, mask_text(run.address)) for run in runs]
    return Line(order.label(arm.name), sources, len(runs) if cell else None, figures)


def _field_sheet(field: Field, lines: list[Line], ending: list[str], order: Order) -> Sheet:
    main = field.main
    lost = sum(len(a.runs) - len(b.runs) for a, b in zip(field.given, field.arms, strict=True))
    apart = listing(f"{order.label(item.arm.name)} {item.reason}" for item in field.apart)
    sentences = [
        _taken(field.mode, field.axis, main.position, field.options.window, main.cells),
        *captions.explained(lines, _WELCH),
        captions.lost(lost),
        f"No value: {apart}." * bool(apart),
        *ending,
    ]
    absent = [_line(item.arm, None, [Figure(None)], order) for item in field.apart]
    metrics = {main.metric.name: main.metric.meaning.higher_is_better}
    return order.sheet(sentences, metrics, [*lines, *absent])


def _taken(
    mode: Mode, axis: str, at: float | None, window: int | None, cells: Sequence[Cell]
) -> str:
    averaged = f", as means of the last {window} points" if window else ""
    if mode == "aligned" and at is not None:
        inexact = {str(cell.method) for cell in cells if cell.value is not None} - {"exact"}
        note = f" Some are {listing(sorted(inexact))} values." if inexact else ""
        return f"Values at {position(axis, at)}{averaged}.{note}"
    places = [
        one.position for cell in cells for one in cell.seeds or [cell] if one.position is not None
    ]
    ends = list(dict.fromkeys(position(axis, end(places)) for end in (min, max) if places))
    where = f" They are from {' to '.join(ends)}." if ends else ""
    return f"Each run's own {'best' if mode == 'best' else 'last'} value{averaged}.{where}"
