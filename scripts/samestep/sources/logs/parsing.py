"""From a file to its rows, telling tables, JSON Lines and JSON documents apart by content."""

import contextlib
import functools
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from samestep import wording
from samestep.files import columnar, limits
from samestep.files.documents import JsonLines, parse_json, read_json_values
from samestep.files.layout import column_names
from samestep.files.numbers import MARKS, parse_number
from samestep.files.tables import Table, peek_table, read_table
from samestep.files.text import head
from samestep.notices import Notice
from samestep.sources.axis_names import axis_named, plain
from samestep.sources.logs import positions, shapes, yolo_text
from samestep.sources.logs.sheet import Column, Labels, Sheet, from_records
from samestep.sources.names import LABEL_COLUMNS, METRIC

Container = Literal["csv", "jsonl", "json", "parquet", "yolo-text"]

_SAMPLE_ROWS = 60
_DOCUMENT = re.compile(r'\s*(?:\{\s*["}]|\[\s*(?:\{\s*"|\[\s*[\d"]))')
_RECORD = re.compile(r'\s*\{\s*".*\},?\s*')
# What pandas writes for its own row numbers, and what is left of a delimiter at a line's end.
_NAMELESS = re.compile(r"column_\d+|unnamed_\d+|index|index_level_0")


def container(path: Path) -> Container | None:
    """Any text that is not JSON may be a table."""
    if columnar.is_parquet(path):
        return "parquet"
    if not head(path):
        return None
    if yolo_text.begins(head(path)):
        return "yolo-text"
    *lines, last = _first_lines(path)
    records = sum(bool(_RECORD.fullmatch(line)) for line in lines)
    others = len(lines) - records
    if _DOCUMENT.match(head(path)):
        is_lines = bool(lines and _RECORD.fullmatch(lines[0])) and (len(lines) > 1 or bool(last))
        return "jsonl" if is_lines else "json"
    return "jsonl" if records and others <= min(records, max(2, records // 5)) else "csv"


def _first_lines(path: Path) -> list[str]:
    """Whole lines that are not blank, then whatever follows the last of them."""
    start = head(path)
    if start.count("\n") < 3 and len(start) > 4096:
        start = head(path, limits.MIB)
    *lines, last = start.split("\n", 4 * _SAMPLE_ROWS)
    return [*(line for line in lines if line.strip()), last.partition("\n")[0].strip()]


def sample(path: Path, kind: Container) -> Sheet:
    """The first rows of a file, read forgivingly. A JSON document can only be read whole."""
    if kind in ("json", "yolo-text"):
        return parse(path, kind)
    return positions.by_turns(_first_rows(path, kind), path)


def _first_rows(path: Path, kind: Container) -> Sheet:
    if kind == "parquet":
        return _from_table(kind, Table(path, ",", columnar.read_parquet(path, _SAMPLE_ROWS)))
    if kind == "jsonl":
        return shapes.from_log_records(kind, _sample_records(path))
    layout = peek_table(path)
    names = column_names(layout.header) if layout else []
    records = [
        {name: _sample_cell(cell) for name, cell in zip(names, row, strict=False) if cell}
        for row in (layout.rows if layout and len(names) > 1 else [])
    ]
    sheet = from_records(kind, records)
    return replace(sheet, about={"columns": names}).without(*filter(_is_nameless, names))


def _sample_records(path: Path) -> Iterator[dict[str, Any]]:
    for line in _first_lines(path):
        with contextlib.suppress(ValueError):
            if isinstance(record := parse_json(line, path), dict):
                yield record


def _sample_cell(cell: str) -> float | str:
    for mark in MARKS if len(cell) < 80 else ():
        if (number := parse_number(cell, mark)) is not None:
            return number
    return cell


def _is_nameless(name: str) -> bool:
    return bool(_NAMELESS.fullmatch(plain(name)))


def parse(path: Path, kind: Container) -> Sheet:
    """All of a file. Its runs are read one by one, so the latest few files are remembered."""
    try:
        about = path.stat()
    except OSError:
        return _parse.__wrapped__(path, kind, ())
    return _parse(path, kind, (about.st_dev, about.st_ino, about.st_ctime_ns, about.st_size))


@functools.lru_cache(maxsize=4)
def _parse(path: Path, kind: Container, version: tuple[int, ...]) -> Sheet:
    if kind == "yolo-text":
        return yolo_text.parse(path)
    if kind == "json":
        values, warnings = read_json_values(path)
        sheet = shapes.from_document(values[0] if len(values) == 1 else values)
    elif kind == "jsonl":
        sheet, warnings = _from_lines(path)
    else:
        table = read_table(path, growing=True)
        sheet, warnings = _from_table(kind, table), table.warnings
    limits.check_table(path, len(sheet.numbers))
    sheet = replace(sheet, warnings=(*warnings, *sheet.warnings))
    return positions.by_turns(positions.side_by_side(sheet), path)


def _from_lines(path: Path) -> tuple[Sheet, list[Notice]]:
    if head(path) and columnar.is_large(path):
        first = sample(path, "jsonl")
        # Settings among the records and trackers' media need the record-by-record way.
        regular = None if first.config or first.sessions else columnar.read_json_lines(path)
        if regular and not any(name.endswith("._type") for name in regular[0]):
            return _from_table("jsonl", Table(path, ",", regular[0])), regular[1]
    lines = JsonLines(path)
    return shapes.from_log_records("jsonl", lines), lines.warnings


def _from_table(kind: str, table: Table) -> Sheet:
    numbers, labels, warnings = {}, {}, []
    placed = np.ones(len(table), dtype=np.bool_)
    for name in table.names:
        if _is_nameless(name):
            continue
        read = None if plain(name) in LABEL_COLUMNS else table.numbers(name)
        rows = np.flatnonzero(np.zeros(0) if read is None else read.present)
        # A metric may be `pending` in most rows, but a few numbers do not make names a metric.
        if read is None or (len(read.unread) > len(rows) and not (len(rows) and _is_metric(name))):
            labels[name] = Labels.of(table.columns[name])
            if read is not None and _holds_scores_as_text(name, labels[name]):
                warnings.append(_unread(table, name, read.unread, False))
        elif len(rows):
            numbers[name] = Column(rows, read.values[rows])
            # A row of totals, or of the best values, says so where its step would be.
            is_axis = axis_named(name) in ("step", "epoch")
            placed[list(read.unread) if is_axis else []] = False
            warnings += [_unread(table, name, read.unread, is_axis)] if read.unread else []
    sheet = Sheet(kind, len(table), numbers, labels, table.repeats, {"columns": table.names})
    sheet = replace(sheet, warnings=tuple(warnings))
    return sheet if placed.all() else sheet.take(np.flatnonzero(placed))


def _is_metric(name: str) -> bool:
    return bool(METRIC.search(plain(name))) and not axis_named(name)


def _holds_scores_as_text(name: str, labels: Labels) -> bool:
    """Such as `0.81 ± 0.02`: a column that would otherwise go missing in silence."""
    cells = filter(None, labels.names[:_SAMPLE_ROWS])
    return _is_metric(name) and all(re.match(r"[-\[( ]*\d*\.\d", cell) for cell in cells)


def _unread(table: Table, name: str, rows: Iterable[int], is_axis: bool) -> Notice:
    cells = (f"{table.columns[name][row][:30]!r} in row {row + 1}" for row in rows)
    return Notice(
        "not-a-number",
        f"{table.path}: column {name!r} has text ({wording.listing(cells, 3)}). "
        f"Such a {'row' if is_axis else 'cell'} is left out.",
    )
