"""`samestep report`."""

from pathlib import Path

import click

from samestep.cli.comparing import comparison_options
from samestep.cli.output import emit, json_option, save
from samestep.cli.sweeps import load_field, price_option, runs_argument
from samestep.curves.options import Options
from samestep.curves.sweep.findings import report
from samestep.render.markdown import code
from samestep.render.report import report_html, report_json, report_markdown, report_receipt


@click.command("report")
@runs_argument
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE.md|FILE.html",
    help="Also write the whole report here. HTML has the curves, and works offline.",
)
@comparison_options
@price_option
@json_option
def command(
    runs: tuple[str, ...], out: Path | None, options: Options, price: float | None, as_json: bool
) -> None:
    """Write an experiment report: results at one point of training, findings, recommendations."""
    if out is not None and out.suffix.lower() not in (".md", ".html"):
        raise click.BadParameter("the name must end in .md or .html.", param_hint="--out")
    result = report(load_field(runs, options), price)
    if out is not None:
        as_html = out.suffix.lower() == ".html"
        text = report_html(result) if as_html else f"{report_markdown(result, whole=True)}\n"
        save(out, text.encode("utf-8", "backslashreplace"), runs)
        click.echo(f"Wrote {code(out)}.", err=True)
    emit(
        as_json,
        lambda: report_json(result),
        lambda: report_markdown(result),
        result.ranking.field.warnings,
        lambda _: report_receipt(result),
    )
