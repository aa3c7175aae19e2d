"""A comparison for programs: its JSON, and its receipt for the Stop hook."""

from collections.abc import Mapping
from typing import Any, Literal

from samestep.curves.result import Cell, Comparison, History, Mark, Row
from samestep.curves.rows import values_of
from samestep.gate.receipts import Gap, Reading, Receipt, Ruling, Subject
from samestep.model import Axis
from samestep.render.comparison import reading
from samestep.render.jsonout import plain, whole


def comparison_json(result: Comparison) -> dict[str, Any]:
    return {
        "axis": result.axis,
        "position": whole(result.position),
        "mode": result.mode,
        "window": result.window,
        "run": result.run,
        "baseline": result.baseline,
        "rows": [_row(row) for row in result.rows],
        "lead": result.lead.metric if result.lead else None,
        "histories": result.histories,
        "outlook": result.outlook,
        "suite": result.suite,
        "config_diff": result.config,
        "verdict": result.verdict,
        "reading": reading(result),
        "guesses": result.guesses,
    }


def _row(row: Row) -> dict[str, Any]:
    return {
        "metric": row.metric,
        "role": row.role,
        "higher_is_better": row.higher_is_better,
        "position": whole(row.position),
        "run": cell_json(row.run),
        "baseline": cell_json(row.baseline),
        "delta": row.delta,
        "interval": row.interval,
        "p_value": row.estimate.p_value if row.estimate else None,
        "statistic": "iqm" if row.across_tasks else "mean",
    }


def cell_json(cell: Cell) -> dict[str, Any]:
    return {**plain(cell), "position": whole(cell.position), "n": len(values_of(cell))}


def subjects_of(result: Comparison, typed: tuple[str, str]) -> list[Subject]:
    """`typed` are the two RUN arguments, by which a reply may also call the runs."""
    sides = zip((result.run, result.baseline), typed, strict=True)
    return [Subject(side.name, side.id, (alias,)) for side, alias in sides]


def comparison_receipt(result: Comparison, typed: tuple[str, str], shown: str) -> Receipt:
    run, baseline = subjects_of(result, typed)
    subjects = {run.name: run, baseline.name: baseline}
    gaps, readings, figures = [], [], []
    for row in result.rows:
        read = [
            Reading(subject, cell.key or row.metric, cell.value, places(cell.at))
            for subject, cell in ((run, row.run), (baseline, row.baseline))
            if cell.value is not None
        ]
        if row.delta is None:
            readings += read
        else:
            gaps.append(Gap(read[0], read[1], row.delta, row.interval, row.higher_is_better))
        for cell in (row.run, row.baseline):
            figures += [cell.sd or 0, *(seed.value for seed in cell.seeds)]
    for item in result.histories:
        readings += _readings(subjects[item.name], item)
    ruling = Ruling(
        run, baseline, result.verdict.evidence, subjects.get(result.verdict.winner or "")
    )
    return Receipt("compare", gaps, readings, [ruling], figures, shown)


def _readings(subject: Subject, history: History) -> list[Reading]:
    def read(mark: Mark, kind: Literal["point", "last", "best"]) -> Reading:
        return Reading(subject, history.metric, mark.value, places(mark.at), kind)

    points = [read(mark, "point") for mark in (*history.tail_at_position, *history.tail[:-1])]
    best = [read(history.best, "best")] if history.best else []
    return [*points, read(history.tail[-1], "last"), *best]


def places(at: Mapping[Axis, float]) -> dict[str, float]:
    return {str(axis): place for axis, place in at.items()}
