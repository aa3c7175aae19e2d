"""The report as one self-contained page."""

from collections.abc import Sequence
from pathlib import Path

from samestep.evals.results import Example, Report
from samestep.render.evaluation import tables
from samestep.render.evaluation.pictures import thumbnail
from samestep.render.figures import Plot
from samestep.render.html import data_uri, render_page

_MOST_ROWS = 60


def to_html(report: Report, plots: Sequence[Plot]) -> str:
    found = report.lead
    kinds: dict[str, list[Example]] = {}
    for example in found.examples:
        kinds.setdefault(example.kind, []).append(example)
    few = len(found.slices) <= _MOST_ROWS
    return render_page(
        "evaluation.html",
        report=report,
        found=found,
        tables=tables,
        slices=tables.slices(found, found.slices if few else tables.most_telling(found.slices)),
        plots={plot.name: plot for plot in plots},
        kinds=kinds,
        most_rows=_MOST_ROWS,
        picture=_picture,
    )


def _picture(path: Path | None) -> str | None:
    png = thumbnail(path) if path else None
    return data_uri(png) if png else None
