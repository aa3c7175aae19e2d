"""The experiment report as Markdown, HTML and JSON."""

from collections.abc import Sequence
from typing import Any

from samestep.curves.strand import Strand
from samestep.curves.sweep.column import Column
from samestep.curves.sweep.costs import cost_of
from samestep.curves.sweep.findings import Report, Statement, where
from samestep.gate.receipts import Receipt
from samestep.notices import distinct
from samestep.render.markdown import (
    BUDGET,
    Section,
    guess_section,
    inert,
    page,
    table,
    warning_section,
)
from samestep.render.ranking import (
    other_warnings,
    ranking_json,
    ranking_receipt,
    settings_text,
    status_text,
    total_text,
    usual_text,
    value_text,
)
from samestep.wording import count, moment, number, position

HEADER = ("Run", "Step", "Config Diff", "Proxy", "Downstream", "GPU Hours", "Status")


def _dates(report: Report) -> str:
    days = dict.fromkeys(moment(time)[:10] for time in report.started or ())
    return " to ".join(days) or "unknown"


def _overview(report: Report) -> list[tuple[str, str]]:
    field, best = report.ranking.field, report.ranking.entries[0]
    arms = len(field.arms) + len(field.apart)
    recipes = f", in {count(arms, 'recipe')}" * (arms < report.runs)
    return [
        (
            "Runs",
            f"{report.runs}{recipes}" + f", {len(field.apart)} not ranked" * bool(field.apart),
        ),
        ("Started", _dates(report)),
        ("Compute", total_text(total) if (total := report.ranking.total).gpu_hours else "unknown"),
        (
            f"Best result {where(field)}",
            f"{field.main.metric.name} {value_text(best.cell, field)}, by {best.name}",
        ),
    ]


def _key(report: Report) -> str:
    field = report.ranking.field

    def named(title: str, column: Column | None) -> str:
        if column is None:
            return f"No {title.lower()} metric is logged."
        elsewhere = column.position not in (None, field.main.position)
        there = f", at {position(field.axis, column.position or 0)}" * elsewhere
        return f"{title} is {column.metric.name}{there}."

    sentences = [
        named("Proxy", report.proxy),
        named("Downstream", report.downstream),
        "GPU Hours are for one seed."
        * (field.noun != "run" and bool(report.ranking.total.gpu_hours)),
        usual_text(field),
    ]
    return " ".join(filter(None, sentences))


def _rows(report: Report, settings: int) -> list[list[str]]:
    """Plain text. A run that could not be ranked keeps its row, at the end."""
    field = report.ranking.field
    rows = []
    for entry in report.ranking.entries:
        values = [
            value_text(column.cells[entry.index], field) if column else "none"
            for column in (report.proxy, report.downstream)
        ]
        at = "varies" if entry.cell.position is None else position(field.axis, entry.cell.position)
        rows.append(
            [
                entry.name,
                at,
                settings_text(field.unusual(field.arms[entry.index]), settings),
                *values,
                number(entry.cost.gpu_hours, 3),
                status_text(entry),
            ]
        )
    for item in field.apart:
        changed = settings_text(field.unusual(item.arm), settings)
        hours = number(cost_of(item.arm, field.axis, None).gpu_hours, 3)
        rows.append([item.arm.name, "not ranked", changed, "", "", hours, item.reason])
    return rows


def report_markdown(report: Report, whole: bool = False) -> str:
    def listed(statements: Sequence[Statement], word: str) -> list[str]:
        return [
            f"{index}. {inert(item.claim)} {word}: {inert(item.because)}"
            for index, item in enumerate(statements, 1)
        ]

    rows = ([inert(cell) for cell in row] for row in _rows(report, 12 if whole else 4))
    sections = [
        Section(None, ["## Experiment report"]),
        Section("Overview", [f"- {name}: {inert(text)}" for name, text in _overview(report)]),
        Section("Results", [inert(_key(report)), "", *table(HEADER, rows)], spare=4, keep=9),
        Section("Key Findings", listed(report.findings, "Evidence"), spare=1, keep=2),
        Section("Recommendations", listed(report.recommendations, "Reason"), spare=1, keep=2),
        warning_section(other_warnings(report.ranking.field)),
        guess_section(report.ranking.field.guesses),
    ]
    return page(sections, None if whole else BUDGET, more="--out report.md")


def report_html(report: Report) -> str:
    from samestep.render.curve_plots import curve_plot
    from samestep.render.html import render_page

    field, entries = report.ranking.field, report.ranking.entries
    plots = []
    for name, column in (("downstream", report.downstream), ("proxy", report.proxy)):
        if column is not None:
            ranked = [column.strands[entry.index] for entry in entries]
            key = column.metric.name
            apart = [Strand.of(item.arm, key, field.axis) for item in field.apart]
            plots.append(curve_plot(key, [*ranked, *apart], column.position, name))
    return render_page(
        "report.html",
        report=report,
        where=where(field),
        overview=[(name, text) for name, text in _overview(report) if text != "unknown"],
        key=_key(report),
        header=HEADER,
        rows=_rows(report, 12),
        ranks=[entry.rank for entry in entries],
        plots=plots,
        warnings=distinct(field.warnings),
        guesses=tuple(dict.fromkeys(field.guesses)),
    )


def report_receipt(report: Report) -> Receipt:
    """For the whole report, as a reply may quote the file."""
    shown = report_markdown(report, whole=True)
    return ranking_receipt("report", report.ranking, shown, (report.proxy, report.downstream))


def report_json(report: Report) -> dict[str, Any]:
    document = ranking_json(report.ranking)
    for run, entry in zip(document["runs"], report.ranking.entries, strict=True):
        for name, column in (("proxy", report.proxy), ("downstream", report.downstream)):
            run[name] = column.cells[entry.index].value if column else None
    return {
        **document,
        "run_count": report.runs,
        "started": report.started,
        "proxy_metric": report.proxy.metric.name if report.proxy else None,
        "downstream_metric": report.downstream.metric.name if report.downstream else None,
        "findings": [{"finding": item.claim, "evidence": item.because} for item in report.findings],
        "recommendations": [
            {"action": item.claim, "reason": item.because} for item in report.recommendations
        ],
    }
