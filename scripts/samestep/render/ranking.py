"""A ranking as Markdown, as JSON, and as a receipt."""

from collections.abc import Mapping, Sequence
from typing import Any

from samestep.curves import budget
from samestep.curves.result import Cell
from samestep.curves.sweep.column import Column
from samestep.curves.sweep.costs import Total
from samestep.curves.sweep.field import Field
from samestep.curves.sweep.findings import where
from samestep.curves.sweep.ranking import Entry, Ranking
from samestep.gate.receipts import Reading, Receipt, Ruling, Subject
from samestep.notices import Notice
from samestep.render.comparison import verdict_lines
from samestep.render.comparison_data import cell_json, places
from samestep.render.jsonout import whole
from samestep.render.markdown import Section, guess_section, inert, page, table, warning_section
from samestep.wording import count, listing, number, position

_MOST_SETTINGS = 4


def ranking_markdown(ranking: Ranking) -> str:
    field, entries = ranking.field, ranking.entries
    title = (
        f"## {count(len(entries), field.noun)} by {inert(field.main.metric.name)} {where(field)}"
    )
    key = "A rank with = is tied within noise with the first of that rank. "
    if field.noun == "run" and not field.options.seed_sd:
        key += "With one seed each, that noise is only checkpoint jitter. "
    key += f'"First had" is how soon a run got to the median value. {inert(usual_text(field))}'
    return page(
        [
            Section(None, [title, key.strip()]),
            Section(None, _table(ranking), spare=4, keep=7),
            Section("Highlights", _highlights(ranking), spare=1, keep=4),
            apart_section(field),
            warning_section(other_warnings(field)),
            guess_section(field.guesses),
            Section("Reading", verdict_lines(ranking.verdict)),
        ]
    )


def other_warnings(field: Field) -> list[Notice]:
    """For a page that has rows of its own for the runs that are set apart."""
    return [item for item in field.warnings if item.code != "listed-apart"]


def usual_text(field: Field) -> str:
    return f"Where a row does not say otherwise: {settings_text(field.usual, 8)}." * bool(
        field.usual
    )


def value_text(cell: Cell, field: Field) -> str:
    """A value with whatever a reader would not assume about it."""
    if cell.value is None:
        return cell.method
    text = number(cell.value) + ("" if cell.sd is None else f" ± {number(cell.sd, 2)}")
    notes = [f"{len(cell.seeds)} seeds"] * bool(cell.seeds) + [str(cell.method)] * (
        cell.method != "exact"
    )
    if cell.position is not None and (cell.method == "nearest" or field.mode != "aligned"):
        notes.append(f"at {position(field.axis, cell.position)}")
    if field.options.window:
        notes.append("trailing mean")
    return f"{text} ({', '.join(notes)})" if notes else text


def settings_text(settings: Mapping[str, Any], limit: int = _MOST_SETTINGS) -> str:
    shown = [
        f"{key}={'unset' if value is None else str(value)[-30:]}" for key, value in settings.items()
    ]
    return ", ".join(shown[:limit]) + f" and {len(shown) - limit} more" * (len(shown) > limit)


def status_text(entry: Entry) -> str:
    lost = [f"{count(entry.crashed_seeds, 'seed')} lost"] * bool(entry.crashed_seeds)
    return ", ".join([entry.state, *lost, *entry.anomalies])


def _table(ranking: Ranking) -> list[str]:
    field, entries = ranking.field, ranking.entries
    shared = [entry.rank for entry in entries]

    def pace(entry: Entry) -> str:
        reached = entry.reached_pace_at
        return "no" if reached is None else number(round(reached, 1 if reached < 100 else 0), 9)

    def optional(values: Sequence[float | None], digits: int) -> list[str]:
        return (
            [number(value, digits) for value in values]
            if any(value is not None for value in values)
            else []
        )

    settings = [inert(settings_text(field.unusual(field.arms[entry.index]))) for entry in entries]
    memory_key = next((entry.cost.memory_key for entry in entries if entry.cost.memory_key), None)
    columns = {
        "Rank": [f"{entry.rank}{'=' * (shared.count(entry.rank) > 1)}" for entry in entries],
        "Run": [inert(entry.name) for entry in entries],
        f"{inert(field.main.metric.name)} {where(field)}": [
            value_text(entry.cell, field) for entry in entries
        ],
        f"First had {number(ranking.pace, 4)} ({field.axis})": [pace(entry) for entry in entries],
        "Jitter": optional([entry.jitter for entry in entries], 2),
        "GPU-hours" + " a seed" * (field.noun != "run"): optional(
            [entry.cost.gpu_hours for entry in entries], 3
        ),
        "Cost": optional([entry.price for entry in entries], 4),
        f"Peak {inert(memory_key)}": optional([entry.cost.memory for entry in entries], 4),
        "Settings": settings if field.varied else [],
        "Status": [status_text(entry) for entry in entries],
    }
    filled = {name: cells for name, cells in columns.items() if cells}
    return table(list(filled), zip(*filled.values(), strict=True))


def _highlights(ranking: Ranking) -> list[str]:
    field, best = ranking.field, ranking.entries[0]
    tied = [entry.name for entry in ranking.tied_for_first[1:]]
    also = f", tied within noise with {inert(listing(tied, 4))}" * bool(tied)
    lines = [f"- First overall {where(field)}: {inert(best.name)}, {number(best.value)}{also}."]
    for leader in ranking.leaders:
        there = (
            where(field)
            if leader.position is None
            else f"at {position(field.axis, leader.position)}"
        )
        if leader.metric != field.main.metric.name:
            lines.append(
                f"- First on {inert(leader.metric)} ({leader.role}) {there}: "
                f"{inert(leader.cell.name)}, {number(leader.cell.value)}."
            )
    if ranking.most_efficient is None:
        return [*lines, "- Efficiency is unknown: no run records both its GPUs and its time."]
    front = (
        f"{entry.name} ({number(entry.cost.gpu_hours_at_position, 3)})" for entry in ranking.pareto
    )
    return [
        *lines,
        f"- All runs together used {total_text(ranking.total)}.",
        f"- Most gain for each GPU-hour {where(field)}: {inert(ranking.most_efficient.name)}.",
        f"- Pareto front, with GPU-hours so far: {inert(listing(front))}.",
    ]


def total_text(total: Total) -> str:
    cost = "" if total.price is None else f", costing {total.price:.2f}"
    unknown = f", without {count(total.unknown, 'run')} of unknown cost" * bool(total.unknown)
    return f"{number(total.gpu_hours, 4)} GPU-hours{cost}{unknown}"


def apart_section(field: Field) -> Section:
    lines = [f"- {inert(item.arm.name)} {inert(item.reason)}." for item in field.apart]
    return Section("Listed apart", lines, spare=2, keep=5)


def field_json(field: Field) -> dict[str, Any]:
    """What `rank`, `ablate` and `report` share."""
    apart = [
        {
            "name": item.arm.name,
            "id": item.arm.id,
            "status": budget.state(item.arm.runs[0]),
            "reached": whole(item.reached),
            "reason": item.reason,
        }
        for item in field.apart
    ]
    return {
        "axis": field.axis,
        "position": whole(field.main.position),
        "mode": field.mode,
        "metric": field.main.metric.name,
        "higher_is_better": field.main.metric.meaning.higher_is_better,
        "apart": apart,
        "guesses": tuple(dict.fromkeys(field.guesses)),
    }


def ranking_json(ranking: Ranking) -> dict[str, Any]:
    leaders = [
        {
            "metric": item.metric,
            "position": whole(item.position),
            "name": item.cell.name,
            "value": item.cell.value,
        }
        for item in ranking.leaders
    ]
    return {
        **field_json(ranking.field),
        "runs": [_entry_json(entry) for entry in ranking.entries],
        "pace": ranking.pace,
        "best_on": leaders,
        "most_efficient": ranking.most_efficient.name if ranking.most_efficient else None,
        "pareto": [entry.name for entry in ranking.pareto],
        "total": {
            "gpu_hours": ranking.total.gpu_hours,
            "cost": ranking.total.price,
            "unknown": ranking.total.unknown,
        },
        "verdict": ranking.verdict,
    }


def _entry_json(entry: Entry) -> dict[str, Any]:
    return {
        **cell_json(entry.cell),
        "rank": entry.rank,
        "status": entry.state,
        "crashed_seeds": entry.crashed_seeds,
        "settings": entry.settings,
        "reached_pace_at": entry.reached_pace_at,
        "jitter": entry.jitter,
        "gpu_hours": entry.cost.gpu_hours,
        "gpu_hours_at_position": entry.cost.gpu_hours_at_position,
        "cost": entry.price,
        "memory": entry.cost.memory,
        "memory_key": entry.cost.memory_key,
        "anomalies": entry.anomalies,
    }


def subject(cell: Cell) -> Subject:
    return Subject(cell.name, cell.id)


def cell_reading(cell: Cell) -> Reading:
    assert cell.key is not None and cell.value is not None
    return Reading(subject(cell), cell.key, cell.value, places(cell.at))


def column_readings(column: Column) -> list[Reading]:
    """Each arm's value in the column, and its last, which is what gets passed off as aligned."""
    found = []
    for strand, cell in zip(column.strands, column.cells, strict=True):
        if cell.value is not None and cell.key is not None and strand.mean is not None:
            last = strand.mean.point(-1)
            at = places(strand.places(last.position))
            found += [cell_reading(cell), Reading(subject(cell), cell.key, last.value, at, "last")]
    return found


def ranking_receipt(
    command: str, ranking: Ranking, shown: str, more: Sequence[Column | None] = ()
) -> Receipt:
    main, best = ranking.field.main, ranking.entries[0]
    columns = [main, *(column for column in more if column and column is not main)]
    readings = [item for column in columns for item in column_readings(column)]
    directions = {
        cell.key: higher
        for column in columns
        if (higher := column.metric.meaning.higher_is_better) is not None
        for cell in column.cells
        if cell.key is not None
    }
    readings += [
        Reading(subject(item.cell), item.metric, item.cell.value, places(item.cell.at))
        for item in ranking.leaders
        if item.cell.value is not None
    ]
    winner = subject(best.cell) if ranking.verdict.winner else None
    ruling = Ruling(subject(best.cell), None, ranking.verdict.evidence, winner)
    figures = [
        figure
        for entry in ranking.entries
        for figure in (entry.cell.sd or 0, *(seed.value for seed in entry.cell.seeds))
    ]
    return Receipt(command, (), readings, [ruling], figures, shown, directions)
