"""Find a table's delimiter and header in the first lines of a text."""

import csv
import functools
import io
import itertools
import re
from collections import Counter
from dataclasses import dataclass

from samestep.files import limits
from samestep.files.numbers import is_number

_DELIMITERS = ("\t", ";", ",", "|")
_SAMPLE_ROWS = 60
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\n', re.IGNORECASE)
_RULE = re.compile(r":?[-=]{3,}:?")

csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_LINE_LENGTH))


@dataclass(frozen=True)
class Layout:
    """`body_line` counts the lines before the first row. `rows` are the first few, trimmed."""

    delimiter: str
    header: list[str]
    body_line: int
    rows: list[list[str]]


@functools.lru_cache(maxsize=4)
def find_layout(start: str) -> Layout | None:
    """The layout of a table that begins with `start`. None for blank text."""
    # The last line may be cut short, but in a table of one row it is all there is to go by.
    if start.count("\n") > 1:
        start = start[: start.rindex("\n") + 1]
    declared = _SEPARATOR_LINE.match(start)
    delimiters = [declared[1]] if declared else [d for d in _DELIMITERS if d in start] or [","]
    if declared:
        start = start[declared.end() - 1 :]
    found = [fit for delimiter in delimiters if (fit := _fit(start, delimiter))]
    # Spaces separate words too, so they count only between a header and nothing but numbers.
    is_settled = declared or any(all(score[:2]) for score, _ in found)
    if not is_settled and (spaced := _fit(start, " ")) and _is_all_numbers(spaced[1]):
        found.append(spaced)
    return max(found, key=lambda fit: fit[0])[1] if found else None


def column_names(header: list[str]) -> list[str]:
    """A name of its own for every column."""
    names: dict[str, None] = {}
    for at, cell in enumerate(header, 1):
        name = cell or f"column {at}"
        while name in names:
            name = f"{name} ({at})"
        names[name] = None
    return list(names)


def _is_all_numbers(layout: Layout) -> bool:
    cells = [cell for row in layout.rows for cell in row if cell]
    has_other_delimiter = any(mark in name for mark in _DELIMITERS for name in layout.header)
    return bool(cells) and all(map(is_number, cells)) and not has_other_delimiter


def is_filler(cells: list[str]) -> bool:
    """Whether a row of trimmed cells is empty, or the rule under a Markdown table's header."""
    return all(not cell or _RULE.fullmatch(cell) for cell in cells)


def _fit(start: str, delimiter: str) -> tuple[tuple[float, ...], Layout] | None:
    """The layout under one delimiter, and how well that explains the text."""
    rows, ends = _sample(start, delimiter)
    if not rows:
        return None
    widths = Counter(len(row) for row in rows if row[0] != "#" or len(rows) == 1) or {1: 1}
    # Titles and notes have one cell, and can outnumber the rows of a short table.
    width = max(widths, key=lambda width: (widths[width] * (1 if width > 1 else 0.25), width))
    at = _header_row(rows, width)
    header, body = _uncommented(rows[at], width), rows[at + 1 :]
    named = not any(map(is_number, header))
    even = sum(len(row) == len(header) for row in body) / len(body) if body else 0.5
    score = (len(header) > 1, named and even >= 0.5, round(even, 1), -at, len(header))
    return score, Layout(delimiter, header, ends[at], body)


def _uncommented(header: list[str], width: int) -> list[str]:
    """NumPy's `savetxt` puts `# ` before the header, which between spaces looks like a column."""
    return header[1:] if header[0] == "#" and len(header) > width else header


def _sample(start: str, delimiter: str) -> tuple[list[list[str]], list[int]]:
    reader = csv.reader(io.StringIO(start), delimiter=delimiter, skipinitialspace=True)
    rows: list[list[str]] = []
    ends = []
    try:
        for row in itertools.islice(reader, 4 * _SAMPLE_ROWS):
            cells = [cell.strip() for cell in row]
            if not is_filler(cells):
                rows.append(cells)
                ends.append(reader.line_num)
            if len(rows) == _SAMPLE_ROWS:
                break
    except csv.Error:
        pass
    return rows, ends


def _header_row(rows: list[list[str]], width: int) -> int:
    """The first row that is not a title, a comment or a note."""

    def names(row: list[str]) -> int:
        return 0 if any(map(is_number, row)) else sum(map(bool, row))

    def is_title(row: list[str], below: list[list[str]]) -> bool:
        if row[0].startswith("#") and names(below[0]):
            return True
        if names(row) == len(row) == len(below[0]) > 1 and all(map(is_number, below[0])):
            return False
        filled = sum(map(bool, row))
        if len(row) < width:
            # A short header over rows of numbers is still the header, of a file that has grown.
            return filled == 1 or any(names(later) > filled for later in below)
        # Spreadsheets pad a title to the table's width. Only an index column goes unnamed.
        unnamed = not all(row[1:width]) or len(row) > width
        return unnamed and any(len(later) == width == names(later) != filled for later in below)

    at = 0
    while at + 1 < len(rows) and is_title(rows[at], rows[at + 1 : at + 12]):
        at += 1
    return at
