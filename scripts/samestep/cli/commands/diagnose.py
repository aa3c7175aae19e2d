"""`samestep diagnose`."""

from pathlib import Path

import click

from samestep.cli.output import emit, json_option
from samestep.curves.options import Options
from samestep.model import AXES, Axis
from samestep.monitor.diagnosis import diagnose
from samestep.project import load_project
from samestep.render.diagnosis import diagnosis_json, diagnosis_markdown, diagnosis_receipt


@click.command("diagnose")
@click.argument("run")
@click.option(
    "--baseline", metavar="RUN", help="A healthy run: where the two part, and why they may."
)
@click.option(
    "--log",
    "logs",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Console or Slurm output, oldest first. Repeatable.",
)
@click.option("--loss", multiple=True, metavar="KEY", help="A loss whose name does not say so.")
@click.option("--axis", type=click.Choice(AXES), help="The axis on which the baseline is aligned.")
@json_option
def command(
    run: str,
    baseline: str | None,
    logs: tuple[Path, ...],
    loss: tuple[str, ...],
    axis: Axis | None,
    as_json: bool,
) -> None:
    """Say what went wrong in RUN, from its whole history and its console output.

    RUN may also be just the console output of a job that logged nothing.
    """
    project = load_project()
    options = Options(axis=axis, proxy=loss, lower=loss)
    result = diagnose(run, baseline, logs, project, options)
    emit(
        as_json,
        lambda: diagnosis_json(result),
        lambda: diagnosis_markdown(result),
        result.warnings,
        lambda text: diagnosis_receipt(result, (run, baseline or ""), text),
    )
