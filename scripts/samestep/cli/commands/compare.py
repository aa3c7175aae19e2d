"""`samestep compare`."""

from pathlib import Path

import click

from samestep.cli.comparing import comparison_options
from samestep.cli.exporting import export, table_option
from samestep.cli.output import emit, json_option, save
from samestep.curves.compare import compare
from samestep.curves.options import Options
from samestep.curves.pairing import check_named
from samestep.project import load_project
from samestep.render.comparison import comparison_markdown
from samestep.render.comparison_data import comparison_json, comparison_receipt
from samestep.sources.load import load_arms
from samestep.sources.locate import from_project


@click.command("compare")
@click.argument("run")
@click.argument("baseline", required=False)
@comparison_options
@click.option(
    "--plot",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Also draw the curves, as PNG, SVG or PDF.",
)
@table_option
@json_option
def command(
    run: str,
    baseline: str | None,
    options: Options,
    plot: Path | None,
    tables: tuple[Path, ...],
    as_json: bool,
) -> None:
    """Compare RUN with BASELINE at the same point of training.

    Each is a folder or file, STORE::NAME, a run's name, wandb:ENTITY/PROJECT/ID, mlflow:ID, A+B
    for a requeued job, or a quoted glob for a group of seeds. BASELINE may be left to
    samestep.yaml.
    """
    if plot is not None and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise click.BadParameter("the name must end in .png, .svg or .pdf.", param_hint="--plot")
    project = load_project()
    if baseline is None:
        if "baseline" not in project.settings:
            raise click.UsageError(
                "Give a BASELINE, or record one with `samestep setup --baseline`."
            )
        baseline = from_project(project.settings["baseline"], project)
    arms = load_arms([run, baseline], project)
    check_named(arms, options)
    result = compare(arms[0], arms[1], options.with_settings(project.settings))
    if plot is not None:
        from samestep.render.curve_plots import comparison_picture

        picture = comparison_picture(result, plot.suffix.lower()[1:])
        save(plot, picture, (one.address for arm in arms for one in arm.runs))
    if tables:
        from samestep.render.export.curves import comparison_sheet

        export(tables, lambda order: comparison_sheet(result, arms, order))
    emit(
        as_json,
        lambda: comparison_json(result),
        lambda: comparison_markdown(result),
        result.warnings,
        lambda text: comparison_receipt(result, (run, baseline), text),
    )
