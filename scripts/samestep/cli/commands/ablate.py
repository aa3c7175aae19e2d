"""`samestep ablate`."""

from pathlib import Path

import click

from samestep.cli.comparing import comparison_options
from samestep.cli.exporting import export, table_option
from samestep.cli.output import emit, json_option
from samestep.cli.sweeps import load_ablation_field, runs_argument
from samestep.curves.options import Options
from samestep.curves.sweep.ablation import ablate
from samestep.render.ablation import ablation_json, ablation_markdown, ablation_receipt


@click.command("ablate")
@runs_argument
@click.option(
    "--baseline", metavar="RUN", help="The run that the others change. By default it is found."
)
@comparison_options
@table_option
@json_option
def command(
    runs: tuple[str, ...],
    baseline: str | None,
    options: Options,
    tables: tuple[Path, ...],
    as_json: bool,
) -> None:
    """Show what each change to a baseline did, and whether changes interact.

    Each run's change is read from its config. Runs that differ only in seed are one arm.
    """
    result = ablate(load_ablation_field(runs, baseline, options))
    if tables:
        from samestep.render.export.curves import ablation_sheet

        export(tables, lambda order: ablation_sheet(result, order))
    emit(
        as_json,
        lambda: ablation_json(result),
        lambda: ablation_markdown(result),
        [*result.warnings, *result.field.warnings],
        lambda text: ablation_receipt(result, text),
    )
