"""Which cells of a table are headings, and which numbers each of them heads."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from samestep.paper.reading.grid import Cell, Row, Table
from samestep.paper.reading.numbers import Written, read_numbers

_BLANK = re.compile(r"[-–—−_/. ]*|n/?a|oom|nan", re.IGNORECASE)
_ON = re.compile(r"[✓✔✅√☑•●]\ufe0f?|yes|on|true", re.IGNORECASE)
_OFF = re.compile(r"[✗✘✕×❌xX○]\ufe0f?|no|off|false|[-–—]*", re.IGNORECASE)
_STARTS_AS_NUMBER = re.compile(r"[-+−~≈<>(]? ?\d*\.\d")
_SPREAD = re.compile(r"(?:std\.?(?: ?dev\.?)?|sd|s\.d\.|sem?|stderr|±|σ)", re.IGNORECASE)
_ADDS = re.compile(r"[-+−–]+ ?\w|w/|with(?:out)? ", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Entry:
    """A cell of numbers. `written` is None where they cannot be made out."""

    cell: Cell
    written: Written | None
    row: int
    column: int
    heading: tuple[str, ...]


@dataclass(frozen=True)
class Line:
    """A row of the body.

    `labels` are its cells of text with their columns' headings, and `switches` its ticks and
    crosses. A row such as `+ dropout` builds on `parents`, the nearest of which comes last.
    """

    first: str
    labels: tuple[tuple[str, str], ...]
    switches: tuple[tuple[str, bool], ...]
    section: str
    parents: tuple[str, ...]
    block: int
    entries: tuple[Entry, ...]

    @property
    def texts(self) -> list[str]:
        return [text for _, text in self.labels]

    @property
    def label(self) -> str:
        ticked = (heading for heading, on in self.switches if on)
        return " ".join([*self.texts, *ticked])


def lay_out(table: Table) -> list[Line]:
    count = _header_count(table)
    body = table.rows[count:]
    width = max((len(row.cells) for row in table.rows), default=0)
    headings = [_heading(table.rows[:count], column) for column in range(width)]
    kinds = [_kind(body, column) for column in range(width)]
    lines: list[Line] = []
    section, above = "", dict[int, str]()
    for row in body:
        if _is_section(row):
            section, above = next(cell.text for cell in row.cells if cell.text), {}
            continue
        texts = {at: cell.text for at, cell in enumerate(row.cells) if kinds[at] == "label"}
        # A group's name is often written only in its first row.
        last = max((at for at, text in texts.items() if text), default=0)
        texts = above = {at: text or above.get(at, "") * (at < last) for at, text in texts.items()}
        labels = [(" ".join(headings[at]), text) for at, text in texts.items()]
        switches = [
            (headings[at][-1] if headings[at] else "", bool(_ON.fullmatch(cell.text)))
            for at, cell in enumerate(row.cells)
            if kinds[at] == "switch"
        ]
        line = Line(
            row.cells[0].text,
            tuple(
                {text: (head, text) for head, text in labels if not _BLANK.fullmatch(text)}.values()
            ),
            tuple(switches),
            section,
            (),
            row.block,
            tuple(_entries(row, len(lines), headings, kinds)),
        )
        if lines and any(_ADDS.match(text) for text in line.texts):
            line = replace(line, parents=(*lines[-1].parents, lines[-1].label))
        lines.append(line)
    return lines


def _header_count(table: Table) -> int:
    """The rows before the first with results. Above the first rule, whole numbers are headings."""
    first, *rest = table.rows or [Row(())]
    unruled = not table.headers and all(row.block == first.block for row in rest[:1])
    if unruled and any(_STARTS_AS_NUMBER.match(cell.text) for cell in first.cells[1:]):
        return 0
    for at, row in enumerate(table.rows):
        in_header = at == 0 or (not table.headers and row.block == table.rows[0].block)
        ruled = table.rows[-1].block != table.rows[0].block
        texts = [cell.text for cell in row.cells[1:] if _is_numeric(cell.text)]
        if at > 0 and texts and not (in_header and ruled and not any("." in t for t in texts)):
            while at > 1 and _leads_the_body(table.rows[at - 1]):
                at -= 1
            return at
    return len(table.rows)


def _leads_the_body(row: Row) -> bool:
    """A section's title, or a run that has no results."""
    return _is_section(row) or all(_BLANK.fullmatch(cell.text) for cell in row.cells[1:])


def _is_section(row: Row) -> bool:
    filled = {cell for cell in row.cells if cell.text}
    return len(filled) == 1 and not _is_numeric(next(iter(filled)).text)


def _is_numeric(text: str) -> bool:
    return bool(_STARTS_AS_NUMBER.match(text) or read_numbers(text.partition("/")[0]))


def _heading(rows: Sequence[Row], column: int) -> tuple[str, ...]:
    texts = (row.cells[column].text for row in rows if column < len(row.cells))
    return tuple(dict.fromkeys(filter(None, texts)))


def _kind(body: Sequence[Row], column: int) -> str:
    texts = [
        row.cells[column].text for row in body if column < len(row.cells) and not _is_section(row)
    ]
    if any(map(_ON.fullmatch, texts)) and all(_ON.fullmatch(t) or _OFF.fullmatch(t) for t in texts):
        return "switch"
    filled = [text for text in texts if not _BLANK.fullmatch(text)]
    numeric = sum(map(_is_numeric, filled))
    return "numbers" if column > 0 and 2 * numeric >= max(len(filled), 1) else "label"


def _entries(
    row: Row, index: int, headings: Sequence[tuple[str, ...]], kinds: Sequence[str]
) -> list[Entry]:
    entries: list[Entry] = []
    for column, cell in enumerate(row.cells):
        repeated = column > 0 and cell is row.cells[column - 1]
        stray = column > 0 and kinds[column] == "label" and _STARTS_AS_NUMBER.match(cell.text)
        if repeated or not (stray or kinds[column] == "numbers") or not re.search(r"\d", cell.text):
            continue
        for entry in _halves(
            Entry(cell, read_numbers(cell.text), index, 2 * column, headings[column])
        ):
            if entries and (merged := _with_spread(entries[-1], entry)):
                entries[-1] = merged
            else:
                entries.append(entry)
    return entries


def _halves(entry: Entry) -> Iterator[Entry]:
    """`74.1 / 92.0` under `Top-1 / Top-5` is two entries."""
    texts = entry.cell.text.split("/")
    names = entry.heading[-1].split("/") if entry.heading else []
    if entry.written or not len(texts) == len(names) == 2:
        yield entry
        return
    for half, (text, name) in enumerate(zip(texts, names, strict=True)):
        cell = replace(entry.cell, text=text.strip(), bold=entry.cell.bold and not half)
        heading = (*entry.heading[:-1], name.strip())
        yield Entry(cell, read_numbers(cell.text), entry.row, entry.column + half, heading)


def _with_spread(left: Entry, entry: Entry) -> Entry | None:
    """`left` with `entry` as its spread, where that has a column of its own."""
    if not left.written or not entry.written or left.written.spread:
        return None
    named = entry.heading and _SPREAD.fullmatch(entry.heading[-1])
    spread = entry.written.value if named and entry.written.value else entry.written.spread
    if spread is None or len(entry.written.numbers) > 1:
        return None
    return replace(left, written=replace(left.written, spread=spread))
