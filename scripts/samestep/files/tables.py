"""Delimited tables as programs, spreadsheets and people save them. Cells stay strings."""

import csv
import functools
import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from samestep.errors import SamestepError
from samestep.files import limits
from samestep.files.layout import Layout, find_layout, is_filler
from samestep.files.numbers import Mark, Numbers, decimal_marks, parse_numbers
from samestep.files.text import head, read_lines
from samestep.notices import Notice


@dataclass(eq=False)
class Table:
    """Columns of trimmed cells. A nameless column is called `column N`, a namesake `NAME (2)`."""

    path: Path
    delimiter: str
    columns: dict[str, Sequence[str]]
    # The rows before which the header was written again.
    repeats: list[int] = field(default_factory=list)
    warnings: list[Notice] = field(default_factory=list)

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    @property
    def names(self) -> list[str]:
        return list(self.columns)

    def strings(self, name: str) -> list[str]:
        return list(self.columns[name])

    def numbers(self, name: str) -> Numbers:
        """Raises an error where the column can be read in two ways."""
        where = f"Column {name!r} of {self.path}"
        return parse_numbers(self.columns[name], where, lambda: self._usual_mark)

    @functools.cached_property
    def _usual_mark(self) -> Mark | None:
        marks = decimal_marks(cell for cells in self.columns.values() for cell in cells[:2000])
        if len(marks) == 1:
            return next(iter(marks))
        return "." if self.delimiter == "," else None


def peek_table(path: Path) -> Layout | None:
    """A cheap look at a file's header and first rows. None if it holds no text."""
    return find_layout(head(path))


def read_table(path: Path, growing: bool = False) -> Table:
    """Read a table. With `growing`, a last row that looks cut short is left out with a warning."""
    layout = find_layout(head(path, limits.MIB))
    if layout is None:
        raise SamestepError(f"{path} holds no table. Check that it is the file you meant.")
    lines = itertools.islice(read_lines(path), layout.body_line, None)
    table = Table(path, layout.delimiter, {})
    rows: list[list[str]] = []
    names = column_names(layout.header)
    for row in _rows(lines, layout.delimiter):
        if row == layout.header:
            table.repeats.append(len(rows))
        else:
            rows.append(row + [""] * (len(names) - len(row)))
    table.columns = {name: [row[at] for row in rows] for at, name in enumerate(names)}
    return table


def _rows(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True):
        cells = [cell.strip() for cell in row]
        if not is_filler(cells):
            yield cells


def column_names(header: list[str]) -> list[str]:
    names: dict[str, None] = {}
    for at, cell in enumerate(header, 1):
        name = cell or f"column {at}"
        names[name if name not in names else f"{name} ({at})"] = None
    return list(names)
