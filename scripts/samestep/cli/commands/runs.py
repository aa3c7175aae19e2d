"""`samestep runs`."""

import click

from samestep.cli.output import emit, json_option
from samestep.project import load_project
from samestep.render.listings import inventory_json, inventory_markdown
from samestep.sources.inventory import take_inventory


@click.command("runs")
@click.argument("path", required=False)
@json_option
def command(path: str | None, as_json: bool) -> None:
    """List the trackers and runs of this project, or those in PATH (a folder, store or server)."""
    found = take_inventory(path, load_project())
    emit(as_json, lambda: inventory_json(found), lambda: inventory_markdown(found), found.warnings)
