"""`samestep select`."""

import math
from pathlib import Path

import click

from samestep.cli.comparing import comparison_options
from samestep.cli.exporting import export, table_option
from samestep.cli.output import emit, json_option
from samestep.cli.sweeps import load_ablation_field, runs_argument
from samestep.curves.options import Options
from samestep.curves.sweep.ablation import ablate
from samestep.errors import SamestepError
from samestep.paper.planning import plan, run_costs
from samestep.paper.selection import FEWEST_SEEDS, choose
from samestep.render.ablation import ablation_receipt
from samestep.render.export.curves import ablation_sheet
from samestep.render.selection import selection_json, selection_markdown


def _amount(_: click.Context, __: click.Parameter, value: float | None) -> float | None:
    if value is not None and not 0 < value < math.inf:
        raise click.BadParameter("give a number above zero.")
    return value


@click.command("select")
@runs_argument
@click.option(
    "--baseline", metavar="RUN", help="The run that the others change. By default it is found."
)
@click.option(
    "--claim",
    "claims",
    multiple=True,
    metavar="KEY|NAME",
    help="A config key or a run on which a claim of the paper rests. Repeatable.",
)
@click.option(
    "--min-effect",
    type=float,
    callback=_amount,
    help="The smallest gap that matters, in the metric's units.",
)
@click.option(
    "--seeds",
    type=click.IntRange(2, 100),
    metavar="N",
    help="Plan at least this many seeds for each row of the main table.",
)
@click.option("--budget", type=float, callback=_amount, help="GPU-hours that are left to spend.")
@click.option(
    "--run-hours", type=float, callback=_amount, help="GPU-hours of one run, if the logs lack them."
)
@comparison_options
@table_option
@json_option
def command(
    runs: tuple[str, ...],
    baseline: str | None,
    claims: tuple[str, ...],
    min_effect: float | None,
    seeds: int | None,
    budget: float | None,
    run_hours: float | None,
    options: Options,
    tables: tuple[Path, ...],
    as_json: bool,
) -> None:
    """Sort ablations into the main table and the appendix, and plan the runs to add.

    Takes what `ablate` takes. --table writes the main table; `ablate --table` writes every row.
    """
    result = ablate(load_ablation_field(runs, baseline, options))
    choices, costs = choose(result, claims, min_effect, seeds), run_costs(result, run_hours)
    if budget is not None and None in costs:
        raise SamestepError(
            f"The logs of {result.field.arms[costs.index(None)].name} do not give both its GPUs "
            "and its time, so a budget cannot be spent. Give the GPU-hours of one run with "
            "--run-hours.",
            "unknown-cost",
        )
    planned = plan(result, choices, costs, budget, max(seeds or 0, FEWEST_SEEDS))
    if tables:
        # A claim keeps its row while it waits for seeds, or the table would show only what worked.
        main = [
            choice.effect.index for choice in choices if choice.place == "main" or choice.claimed
        ]
        export(tables, lambda order: ablation_sheet(result, order, main))
    warnings = [*result.warnings, *result.field.warnings]
    emit(
        as_json,
        lambda: selection_json(result, choices, planned),
        lambda: selection_markdown(result, choices, planned, warnings),
        warnings,
        lambda text: ablation_receipt(result, text),
    )
