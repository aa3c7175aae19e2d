"""The rows below a table's header, one at a time, with whatever has gone wrong among them."""

import csv
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from samestep import wording
from samestep.errors import SamestepError
from samestep.files import limits
from samestep.files.documents import torn_notice
from samestep.files.layout import Layout, column_names, is_filler
from samestep.files.numbers import is_number
from samestep.notices import Notice

# Decoded text has no NULs, so this line comes back as a row unless an open quote swallows it.
_END = "\0"
_EXPONENT = re.compile(r"[eE][-+]?[0-9]+$")


def regular_columns(text: str, layout: Layout) -> dict[str, list[str]] | None:
    """The columns of a whole text, split at once. None if any row needs a closer look."""
    *lines, rest = text.split("\n")[layout.body_line :] or [text]
    body, delimiter, width = "\n".join(lines), layout.delimiter, len(layout.header)
    if rest or delimiter == " " or any(mark in body for mark in ('"', "---", "===")):
        return None
    if {line.count(delimiter) for line in lines} != {width - 1}:
        return None
    cells = list(map(str.strip, body.replace("\n", delimiter).split(delimiter)))
    columns = [cells[at::width] for at in range(width)]
    has_empty_row = not any(map(all, columns)) and not all(map(any, zip(*columns, strict=True)))
    if has_empty_row or any(name in body for name in layout.header[:100] if name):
        return None
    return dict(zip(column_names(layout.header), columns, strict=True))


class Body:
    """`read` the lines below the header, then take `columns()`."""

    def __init__(self, path: Path, layout: Layout, growing: bool) -> None:
        self.path = path
        self.repeats: list[int] = []
        self.warnings: list[Notice] = []
        self._layout = layout
        self._growing = growing
        # A resumed job may write its header again with other columns: each has its own rows.
        self._parts: list[tuple[list[str], list[list[str]]]] = [(layout.header, [])]
        self._long: list[int] = []
        self._short: list[int] = []
        self._notes: list[int] = []
        self._last_line = "\n"
        self._count = 0

    def read(self, lines: Iterable[str]) -> None:
        header, rows = self._parts[-1]
        names = set(header) - {""}
        for line, cells in self._records(lines):
            if not names.isdisjoint(cells) and _is_header(cells, names):
                if self._last_line.endswith("\n"):
                    self.repeats.append(self._count)
                    header, rows = cells, []
                    self._parts.append((header, rows))
            elif not self._last_line.endswith("\n") and self._is_torn(cells, header, rows):
                self.warnings.append(torn_notice(self.path))
            elif len(cells) == len(header) or self._admits(line, cells, header):
                rows.append(cells)
                self._count += 1
        self._report()

    def columns(self) -> dict[str, list[str]]:
        parts = [(column_names(header), rows) for header, rows in self._parts]
        found: dict[str, list[str]] = {name: [] for names, _ in parts for name in names}
        limits.check_table(self.path, len(found), self._count)
        done = 0
        for names, rows in parts:
            # Cells that a row lacks are blank; any beyond the header were blank too.
            cells = itertools.zip_longest(*rows, fillvalue="")
            for name, column in zip(names, cells, strict=False):
                found[name] += [""] * (done - len(found[name]))
                found[name] += column
            done += len(rows)
        return {name: column + [""] * (done - len(column)) for name, column in found.items()}

    def _records(self, lines: Iterable[str]) -> Iterator[tuple[int, list[str]]]:
        """Each row that holds anything, with the number of its first line."""
        delimiter = self._layout.delimiter
        reader = csv.reader(self._watched(lines), delimiter=delimiter, skipinitialspace=True)
        before = 0
        try:
            for row in reader:
                line, spanned = self._layout.body_line + before + 1, reader.line_num - before
                before = reader.line_num
                if spanned > 1 and self._has_open_quote(row, line, spanned):
                    self.warnings.append(torn_notice(self.path))
                    continue
                cells = list(map(str.strip, row))
                if cells != [_END] and not is_filler(cells):
                    yield line, cells
        except csv.Error as error:
            raise limits.too_long(self.path) from error

    def _watched(self, lines: Iterable[str]) -> Iterator[str]:
        for line in lines:
            self._last_line = line
            yield line
        yield _END

    def _has_open_quote(self, row: list[str], line: int, spanned: int) -> bool:
        """Whether the file ends inside a quoted cell. One that swallows other rows is an error."""
        unclosed = row[-1].endswith(_END)
        # Tab-separated files are often written with no quoting, so a quotation can open a cell.
        swallows = self._layout.delimiter == "\t" and any(
            "\n" in cell and cell.count("\t") >= len(self._layout.header) - 1 for cell in row
        )
        if swallows or (unclosed and (spanned > 2 or self._last_line.endswith("\n"))):
            raise SamestepError(
                f"{self.path}: a quote that opens a cell on line {line} is not closed in that "
                "row. Close it, or remove the row if it was cut short.",
                "corrupt",
            )
        return unclosed

    def _is_torn(self, cells: list[str], header: list[str], rows: list[list[str]]) -> bool:
        if len(cells) < len(header):
            return not self._short and not _is_note(cells)
        if not self._growing or len(cells) > len(header) or self._last_line.endswith('"'):
            return False
        above = [row[len(header) - 1] for row in rows[-20:] if len(row) >= len(header)]
        torn, doubts = judge_last_cell(cells[-1], above, self.path)
        self.warnings += doubts
        return torn

    def _admits(self, line: int, cells: list[str], header: list[str]) -> bool:
        """Whether a row that is not as wide as the header can still be read."""
        if any(cells[len(header) :]):
            self._long.append(line)
            return False
        if len(header) > 1 and _is_note(cells):
            if not cells[0].startswith(("#", "```")):
                self._notes.append(line)
            return False
        if len(cells) < len(header) and (header[len(cells)] or header[-1]):
            self._short.append(line)
        return True

    def _report(self) -> None:
        if len(self._long) > max(1, self._count // 20) or (self._long and not self._count):
            raise SamestepError(
                f"{self.path} has more cells than column names on line "
                f"{wording.listing(self._long, 4)}. Either numbers such as 1,000 or 0,5 lack "
                "quotes, or columns were added on the way. Quote them, or put a new header line "
                "above those rows.",
                "corrupt",
            )
        for lines, what in (
            (self._long, "with more cells than the header, which was skipped"),
            (self._notes, "of text among the rows, which was skipped"),
            (self._short, "with fewer cells than the header, which was read from the left"),
        ):
            if lines:
                where = wording.listing(lines, 4)
                message = (
                    f"{self.path} has {wording.count(len(lines), 'line')} {what} (at {where})."
                )
                self.warnings.append(Notice("corrupt", message))


def _is_header(cells: list[str], names: set[str]) -> bool:
    filled = set(cells) - {""}
    if filled == names:
        return True
    shared = len(names & filled)
    return shared >= 2 and 2 * shared >= len(filled) and not any(map(is_number, cells))


def _is_note(cells: list[str]) -> bool:
    return cells[0].startswith("#") or (len(cells) == 1 and not is_number(cells[0]))


def judge_last_cell(cell: str, above: Sequence[str], path: Path) -> tuple[bool, list[Notice]]:
    """Whether a file's last cell, which no line break follows, was cut short.

    Editors save whole files that way too, so it is judged by the cells above it. One that is
    shorter than those is kept only if it can lack no more than decimals, and with a warning.
    """
    numbers = [text for text in above if is_number(text)]
    if not cell:
        return bool(above) and all(above), []
    if not numbers:
        return False, []
    if not is_number(cell) or _looks_cut(cell, numbers):
        return True, []
    if len(cell) >= len(numbers[-1]) or _EXPONENT.search(cell):
        return False, []
    doubt = (
        f"{path} ends in {cell} with no line break. That was read as it stands, but it may lack "
        "its last decimals if the file is still being written."
    )
    return False, [Notice("torn-record", doubt)]


def _looks_cut(cell: str, above: list[str]) -> bool:
    exponent, exponent_above = _EXPONENT.search(cell), _EXPONENT.search(above[-1])
    if exponent:
        # `e-1` may be the start of `e-10`.
        is_shorter = exponent_above is not None and len(exponent[0]) < len(exponent_above[0])
        return is_shorter or exponent[0].endswith(("-0", "+0"))
    # Python writes what is below 0.0001 with an exponent, which may be the part that is missing.
    if (exponent_above or above[-1].startswith("0.000")) and not cell.lstrip("-").startswith("0"):
        return True
    if cell.endswith((".", ",")):
        return True
    # Short of a digit before its decimal mark, a number is a tenth of what it was. 98 after 102
    # is not.
    digits, before = cell.lstrip("-"), re.split("[.,]", above[-1])[0].lstrip("-")
    if digits.isdecimal() and before.isdecimal() and len(digits) < len(before):
        return 3 * float(digits) < float(before)
    usual = sorted(map(len, above))[len(above) // 4]
    # Writers that drop trailing zeros make one number in ten a digit shorter.
    keeps_zeros = any(text.endswith("0") and not text.endswith(".0") for text in above)
    return len(cell) < usual - (0 if keeps_zeros else 1)
