"""A table as it would be printed, whichever language it was typed in."""

from collections.abc import Sequence
from dataclasses import dataclass

from samestep.notices import Notice


@dataclass(frozen=True, eq=False)
class Cell:
    """Plain text, with `_` before a subscript and `^` before a superscript.

    A cell that spans several places is the same object in each. `bold` is about its first digit.
    """

    text: str
    file: str
    line: int
    bold: bool = False


@dataclass(frozen=True)
class Row:
    """Rows with no rule between them share a `block`."""

    cells: Sequence[Cell]
    block: int = 0


@dataclass(frozen=True)
class Table:
    """`headers` is the number of header rows, where the language says so."""

    file: str
    line: int
    rows: Sequence[Row]
    caption: str = ""
    label: str = ""
    comments: Sequence[str] = ()
    headers: int | None = None


@dataclass(frozen=True)
class Paper:
    tables: Sequence[Table]
    warnings: Sequence[Notice] = ()
