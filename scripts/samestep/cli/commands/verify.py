"""`samestep verify`."""

from pathlib import Path

import click

from samestep.cli.output import emit, json_option
from samestep.paper.checking.subjects import open_library
from samestep.paper.checking.verify import verify
from samestep.paper.reading import read_paper
from samestep.project import load_project
from samestep.render.verification import (
    verification_json,
    verification_markdown,
    verification_receipt,
)


@click.command("verify")
@click.argument("paper", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("runs", nargs=-1, required=True, metavar="RUN...")
@click.option("--strict", is_flag=True, help="Also fail if anything is left unchecked.")
@json_option
def command(paper: Path, runs: tuple[str, ...], strict: bool, as_json: bool) -> int:
    """Check the tables of a LaTeX or Markdown PAPER against the logs.

    A folder, store or project means all its runs; evaluation outputs work too. Exits 1 if a number
    is wrong. The paper is never changed, and TeX is never run.
    """
    result = verify(read_paper(paper), open_library(runs, load_project()))
    emit(
        as_json,
        lambda: verification_json(result),
        lambda: verification_markdown(result, str(paper)),
        result.warnings,
        lambda text: verification_receipt(result, text),
    )
    unread = any(notice.code in ("missing-input", "unread-table") for notice in result.warnings)
    incomplete = result.unchecked or unread or not result.agreeing
    return 1 if result.mismatches or (strict and incomplete) else 0
