"""The `--table` option of every command whose result can go into a paper."""

import re
import shlex
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from samestep.cli.output import save
from samestep.masking import mask_text
from samestep.project import load_project
from samestep.render.markdown import one_line

if TYPE_CHECKING:
    from samestep.render.export.model import Order, Sheet

# The whole of a file that holds one exported table and nothing else.
_EXPORTED = re.compile(
    r"% Needs [^\n]*\n\\begin\{table\*?\}[^\n]*\n% samestep command"
    r"(?:(?!\\end\{table).)*\\end\{table\*?\}\s*"
    r"|<!--\nsamestep command.*?\n-->\s*Table: [^\n]*\s*(?:\|[^\n]*\s*)*"
    r"|run,metric,mean,sd,n,items,.*"
    r"|\s*",
    re.DOTALL,
)


def _usable(_: click.Context, __: click.Parameter, paths: tuple[Path, ...]) -> tuple[Path, ...]:
    for path in paths:
        if path.suffix.lower() not in (".tex", ".md", ".csv"):
            raise click.BadParameter("the name must end in .tex, .md or .csv.")
        if path.is_file() and not _EXPORTED.fullmatch(path.read_text("utf-8-sig", "replace")):
            raise click.BadParameter(
                f"{path} holds something other than an exported table, which would be lost. "
                "Choose another name."
            )
    return paths


table_option = click.option(
    "--table",
    "tables",
    multiple=True,
    type=click.Path(dir_okay=False, path_type=Path),
    callback=_usable,
    metavar="FILE",
    help="Also write a table for a paper, as FILE.tex, FILE.md or FILE.csv. Repeatable.",
)


def export(paths: Sequence[Path], build: Callable[["Order"], "Sheet"]) -> None:
    """Write the table that `build` makes to each path."""
    from samestep.render.export import latex, plain
    from samestep.render.export.model import Order

    command = mask_text(shlex.join(["samestep", *map(one_line, click.get_current_context().obj)]))
    paper = load_project().settings.get("paper", {})
    labels, titles = (
        {meant: str(label) for label, meant in reversed(paper.get(kind, {}).items())}
        for kind in ("runs", "metrics")
    )
    sheet = build(Order(command, labels, titles, paper.get("percent", False)))
    for path in paths:
        ending = path.suffix.lower()
        if ending == ".tex":
            text = latex.to_latex(sheet, path.stem)
        else:
            text = plain.to_markdown(sheet) if ending == ".md" else plain.to_csv(sheet)
        # Without the mark, a spreadsheet misreads names in other scripts.
        save(path, text.encode("utf-8-sig" if ending == ".csv" else "utf-8", "replace"))
        click.echo(f"Wrote {one_line(path)}.", err=True)
