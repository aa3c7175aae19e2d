"""`samestep fetch`."""

from dataclasses import replace

import click

from samestep.cli.output import emit, json_option
from samestep.curves.options import fits
from samestep.errors import SamestepError
from samestep.render.listings import run_json, run_markdown
from samestep.sources.load import load_run
from samestep.wording import listing


@click.command("fetch")
@click.argument("run")
@click.option(
    "--metric",
    "keys",
    multiple=True,
    metavar="KEY",
    help="Only this metric. Repeatable; globs work.",
)
@json_option
def command(run: str, keys: tuple[str, ...], as_json: bool) -> None:
    """Show what RUN has logged. With --json, its whole history."""
    loaded = load_run(run)
    if keys:
        chosen = {
            key: series
            for key, series in loaded.metrics.items()
            if any(fits(key, pattern) for pattern in keys)
        }
        if not chosen:
            raise SamestepError(
                f"{loaded.name} logs no {listing(keys)}. It has {listing(loaded.metrics, 20)}.",
                "no-such-metric",
            )
        loaded = replace(loaded, metrics=chosen)
    emit(as_json, lambda: run_json(loaded), lambda: run_markdown(loaded), loaded.warnings)
