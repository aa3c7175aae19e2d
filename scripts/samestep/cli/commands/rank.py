"""`samestep rank`."""

from pathlib import Path

import click

from samestep.cli.comparing import comparison_options
from samestep.cli.exporting import export, table_option
from samestep.cli.output import emit, json_option
from samestep.cli.sweeps import load_field, price_option, runs_argument
from samestep.curves.options import Options
from samestep.curves.sweep.ranking import rank
from samestep.render.ranking import ranking_json, ranking_markdown, ranking_receipt


@click.command("rank")
@runs_argument
@comparison_options
@price_option
@table_option
@json_option
def command(
    runs: tuple[str, ...],
    options: Options,
    price: float | None,
    tables: tuple[Path, ...],
    as_json: bool,
) -> None:
    """Rank runs at one common point of training.

    A folder, store or project means all its runs. Runs that differ only in seed are one entry.
    """
    ranking = rank(load_field(runs, options), price)
    if tables:
        from samestep.render.export.curves import ranking_sheet

        export(tables, lambda order: ranking_sheet(ranking, order))
    emit(
        as_json,
        lambda: ranking_json(ranking),
        lambda: ranking_markdown(ranking),
        ranking.field.warnings,
        lambda text: ranking_receipt("rank", ranking, text),
    )
