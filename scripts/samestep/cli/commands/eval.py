"""`samestep eval`: compare evaluation outputs, item by item where they allow it."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from samestep.cli.exporting import export, table_option
from samestep.cli.output import emit, json_option, save
from samestep.evals.options import ROLES, Options
from samestep.project import load_project

if TYPE_CHECKING:
    from samestep.evals.results import Report

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def _columns(_: Any, __: Any, given: tuple[str, ...]) -> dict[str, tuple[str, ...]]:
    columns: dict[str, tuple[str, ...]] = {}
    for role, equals, names in (pair.partition("=") for pair in given):
        if role not in ROLES or not equals:
            raise click.BadParameter(f"write ROLE=NAME, where ROLE is one of {', '.join(ROLES)}.")
        columns[role] = (*columns.get(role, ()), *filter(None, names.split(",")))
    return columns


@click.command("eval")
@click.argument("outputs", nargs=-1, required=True, metavar="CANDIDATE... [BASELINE]")
@click.option("--baseline", help="What several candidates are each compared with.")
@click.option("--metric", help="accuracy, f1, f1_macro, auroc, mae, rmse, or a score's name.")
@click.option(
    "--higher-is-better/--lower-is-better", default=None, help="Which way the metric improves."
)
@click.option("--slice", "slices", multiple=True, metavar="COLUMN", help="Break down by a column.")
@click.option(
    "--column",
    "columns",
    multiple=True,
    metavar="ROLE=NAME",
    callback=_columns,
    help=f"Say which column is which; ROLE= means none. Roles: {', '.join(ROLES)}.",
)
@click.option("--positive", metavar="LABEL", help="The positive one of two classes.")
@click.option("--labels", type=_FILE, help="References or other columns, joined by id.")
@click.option(
    "--vary", multiple=True, metavar="NAME", help="A setting that differs on purpose, as `prompt`."
)
@click.option(
    "--min-effect",
    type=click.FloatRange(min=0, min_open=True),
    help="The smallest gap that matters, in the metric's units.",
)
@click.option("--train", multiple=True, type=_FILE, help="Training or few-shot data to check.")
@click.option(
    "--examples",
    type=click.IntRange(0, 200),
    help="Show this many fixed, broken and still wrong items, instead of the tables.",
)
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also write the whole report, as FILE.html or FILE.md.",
)
@click.option(
    "--plots", type=click.Path(file_okay=False, path_type=Path), help="Write PNG plots here."
)
@table_option
@json_option
def command(
    outputs: tuple[str, ...],
    baseline: str | None,
    examples: int | None,
    out: Path | None,
    plots: Path | None,
    tables: tuple[Path, ...],
    as_json: bool,
    **chosen: Any,
) -> None:
    """Compare evaluation outputs: check that they are comparable, then test the gap.

    Each argument is a file of per-item results or totals, a folder of them, FILE::NAME, or a quoted
    glob for the seeds of one recipe. Of two arguments, the second is the baseline.
    """
    from samestep.evals.analysis import analyse
    from samestep.evals.discover import open_sides
    from samestep.evals.receipt import receipt_of
    from samestep.render.evaluation import to_body, to_markdown

    if out is not None and out.suffix.lower() not in (".html", ".md"):
        raise click.BadParameter("its name must end in .html or .md.", param_hint="--out")
    chosen["vary"] = chosen["vary"] or tuple(load_project().settings.get("vary", ()))
    options = Options(**chosen) if examples is None else Options(**chosen, examples=examples)
    sides = open_sides(outputs, baseline, options)
    report = analyse(sides, options)
    arms = [*sides.candidates, *filter(None, [sides.baseline])]
    read = [path for arm in arms for one in arm.evaluations for path in (one.path, *one.covers)]
    written = _write(report, out, plots, [*read, *options.train, *filter(None, [options.labels])])
    if tables:
        from samestep.render.export.evaluations import evaluation_sheet

        export(tables, lambda order: evaluation_sheet(report, sides, order))
    emit(
        as_json,
        lambda: to_body(report, written),
        lambda: to_markdown(report, written, only_examples=bool(examples)),
        report.warnings,
        lambda text: receipt_of(report, arms, text),
    )


def _write(report: "Report", out: Path | None, folder: Path | None, read: list[Path]) -> list[Path]:
    from samestep.render.evaluation import to_html, to_markdown
    from samestep.render.evaluation.plots import plots_of
    from samestep.render.figures import is_our_png

    as_html = out is not None and out.suffix.lower() == ".html"
    plots = plots_of(report) if as_html or folder is not None else []
    files: dict[Path, bytes] = {}
    if out is not None:
        text = to_html(report, plots) if as_html else to_markdown(report, budget=None) + "\n"
        files[out] = text.encode("utf-8", "replace")
    if folder is not None:
        files |= {folder / f"{plot.name}.png": plot.png for plot in plots}
    # These names are ours, not the user's, whose own confusion.png may well lie there.
    for path in files:
        if path.suffix == ".png" and path.is_file() and not is_our_png(path.read_bytes()):
            raise click.BadParameter(
                f"{path} was not drawn by samestep. Choose another folder.", param_hint="--plots"
            )
    for path, data in files.items():
        save(path, data, read)
    return list(files)
