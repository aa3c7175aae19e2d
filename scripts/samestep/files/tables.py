"""Tables as programs, spreadsheets and people save them. Cells stay strings."""

import functools
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from samestep.errors import SamestepError
from samestep.files import columnar, limits
from samestep.files.delimited import Body, regular_columns
from samestep.files.layout import Layout, find_layout
from samestep.files.numbers import Mark, Numbers, decimal_marks, parse_numbers
from samestep.files.text import HEAD_BYTES, head, line_blocks, read_lines
from samestep.notices import Notice


@dataclass(eq=False)
class Table:
    """Columns of trimmed cells. A nameless column is called `column N`, a namesake `NAME (N)`."""

    path: Path
    delimiter: str
    columns: Mapping[str, Sequence[str]]
    # The rows before which a header was written again.
    repeats: list[int] = field(default_factory=list)
    warnings: list[Notice] = field(default_factory=list)

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    @property
    def names(self) -> list[str]:
        return list(self.columns)

    def numbers(self, name: str) -> Numbers:
        """Raises an error where the column can be read in two ways."""
        cells, where = self.columns[name], f"Column {name!r} of {self.path}"
        usual_mark = functools.partial(self.usual_mark, where)
        plain = cells.plain_numbers(usual_mark) if isinstance(cells, columnar.Cells) else None
        return plain or parse_numbers(list(cells), where, usual_mark)

    @functools.cached_property
    def _marks(self) -> dict[Mark, str]:
        return decimal_marks(cell for cells in self.columns.values() for cell in cells[:2000])

    def usual_mark(self, where: str) -> Mark | None:
        if len(self._marks) == 1:
            return next(iter(self._marks))
        if self._marks and self.delimiter == ";":
            raise SamestepError(
                f"{where} can be read as decimals or as thousands, since the file has both decimal "
                f"points ({self._marks['.']}) and decimal commas ({self._marks[',']}). Save it "
                "with one decimal mark.",
                "ambiguous-number",
            )
        return "." if self.delimiter == "," else None


def peek_table(path: Path) -> Layout | None:
    """A cheap look at a text file's header and first rows. None if it holds no text."""
    start = head(path)
    if len(start) > HEAD_BYTES // 4 and start.count("\n") < 3:
        start = head(path, limits.MIB)
    return find_layout(start)


def read_table(path: Path, growing: bool = False) -> Table:
    """Read delimited text or Parquet.

    With `growing`, a last row that looks cut short is left out with a warning.
    """
    if columnar.is_parquet(path):
        return Table(path, ",", columnar.read_parquet(path))
    layout = peek_table(path)
    if layout is None:
        # Reading says why a file gives no text, where peeking does not.
        next(read_lines(path), None)
        raise SamestepError(f"{path} holds no table. Check that it is the file you meant.")
    limits.check_table(path, len(layout.header))
    if columnar.is_large(path):
        if regular := columnar.read_delimited(path, layout, growing):
            return Table(path, layout.delimiter, regular[0], warnings=regular[1])
    elif columns := regular_columns("".join(line_blocks(path)), layout):
        return Table(path, layout.delimiter, columns)
    body = Body(path, layout, growing)
    body.read(itertools.islice(read_lines(path), layout.body_line, None))
    return Table(path, layout.delimiter, body.columns(), body.repeats, body.warnings)
