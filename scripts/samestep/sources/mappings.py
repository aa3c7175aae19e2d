"""Logs in a format of the user's own, as `formats:` in samestep.yaml describes them."""

import csv
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import numpy as np

from samestep import wording
from samestep.errors import SamestepError
from samestep.files.documents import JsonLines, read_json, torn_notice
from samestep.files.layout import column_names
from samestep.files.numbers import is_blank, is_number, parse_number
from samestep.files.tables import Table, peek_table, read_table
from samestep.notices import Notice
from samestep.sources.axis_names import find_axes
from samestep.sources.base import Points, RawLog, Request, RunRef, Scan
from samestep.sources.console import run_name
from samestep.sources.console.lines import MAX_LENGTH, WholeLines, console_lines
from samestep.sources.rows import RowCollector, as_number

Entry = Mapping[str, Any]


class _MisfitError(Exception):
    """A mapping does not describe its file. The message continues a sentence about the mapping."""


def find(path: Path, scan: Scan) -> list[RunRef]:
    entries = scan.project.settings.get("formats", ())
    entry = next((e for e in entries if _matches(e["files"], path, scan.project.root)), None)
    if entry is None or not path.is_file():
        return []

    def read(request: Request) -> RawLog:
        try:
            return _read(path, entry, request)
        except _MisfitError as error:
            raise SamestepError(
                f"The mapping for {entry['files']!r} in {scan.project.file} {error}. Correct it "
                f"for {path}; references/unknown-format.md has examples.",
                "bad-mapping",
            ) from None

    return [
        RunRef(
            name=run_name(path),
            id=str(path),
            source="mapping",
            address=str(path),
            read=read,
            covers=(path,),
            config_near=path,
            console=(lambda: console_lines(path)) if "lines" in entry else None,
        )
    ]


def _matches(glob: str, path: Path, root: Path) -> bool:
    if "/" not in glob:
        return _matches_part(path.name, glob)
    whole = os.path.abspath(path) if glob.startswith("/") else os.path.relpath(path, root)  # noqa: PTH100
    parts = Path(whole).parts
    # How many of the path's parts the glob so far can account for.
    reached = {0}
    for piece in Path(glob).parts:
        if piece == "**":
            reached = set(range(min(reached, default=len(parts) + 1), len(parts) + 1))
        else:
            reached = {
                at + 1 for at in reached if at < len(parts) and _matches_part(parts[at], piece)
            }
    return len(parts) in reached


def _matches_part(name: str, glob: str) -> bool:
    return fnmatchcase(name, glob) or fnmatchcase(name.removesuffix(".gz"), glob)


def _read(path: Path, entry: Entry, request: Request) -> RawLog:
    readers = {"columns": _read_columns, "json": _read_json, "lines": _read_text}
    kinds = [kind for kind in readers if kind in entry]
    if len(kinds) != 1:
        raise _MisfitError("needs exactly one of columns, json and lines")
    log, expected = readers[kinds[0]](path, entry)
    if missing := [name for name in entry.get("axes", {}).values() if name not in log.points]:
        raise _MisfitError(f"finds no number for the axis {wording.listing(missing)}")
    log.axes = find_axes(name for name in log.points if name not in entry.get("axes", {}).values())
    if log.axes.get("time") == "time":
        del log.axes["time"]  # as often the length of one step as the time so far
    log.axes |= entry.get("axes", {})
    if not log.points.keys() - log.axes.values():
        raise _MisfitError("finds no metric")
    if not log.axes.keys() & {"step", "epoch"}:
        raise _MisfitError(
            f"finds {wording.listing(log.points)} but no step or epoch. Use one of those names, "
            "or say under axes which name holds it"
        )
    if missing := [name for name in expected if name not in log.points]:
        message = f"{path}: its mapping finds no number for {wording.listing(missing)}."
        log.warnings.append(Notice("unmapped", message))
    log.keep_wanted(request)
    log.epoch_base, log.updated = entry.get("epoch_base"), path.stat().st_mtime
    return log


def _not_numbers(path: Path, examples: Mapping[str, object]) -> list[Notice]:
    return [
        Notice("unmapped", f"{path}: values of {name} such as {text!r:.40} were left out.")
        for name, text in examples.items()
    ]


def _read_columns(path: Path, entry: Entry) -> tuple[RawLog, Iterable[str]]:
    wanted: dict[str, str | int] = entry["columns"]
    headers = {column for column in wanted.values() if isinstance(column, str)}
    by_hand = "delimiter" in entry or not headers
    table = _split_rows(path, entry, headers) if by_hand else read_table(path, growing=True)
    log = RawLog({}, sessions=list(map(float, table.repeats)), warnings=table.warnings)
    for name, column in wanted.items():
        by_number = dict(enumerate(table.names, 1))
        header = by_number.get(column) if isinstance(column, int) else column
        if header not in table.names:
            raise _MisfitError(
                f"names column {column!r}, but the columns are {wording.listing(table.names, 20)}"
            )
        numbers = table.numbers(header)
        if numbers.unread:
            log.warnings += _not_numbers(path, {name: table.columns[header][numbers.unread[0]]})
        if len(rows := np.flatnonzero(numbers.present)):
            log.points[name] = Points(numbers.values[rows], rows.astype(np.float64))
    return log, wanted


def _split_rows(path: Path, entry: Entry, headers: set[str]) -> Table:
    """A table whose delimiter is given, or which has no header, perhaps among other text."""
    lines = WholeLines(path)
    delimiter = entry.get("delimiter") or _usual_delimiter(path)
    try:
        split = (
            map(str.split, lines) if delimiter == " " else csv.reader(lines, delimiter=delimiter)
        )
        rows = [[cell.strip() for cell in row] for row in split]
    except (csv.Error, ValueError) as error:
        raise _MisfitError(f"cannot split the rows ({error})") from None
    start = next((at for at, row in enumerate(rows) if headers <= set(row)), None)
    if start is None:
        raise _MisfitError(f"finds no row with the headers {wording.listing(sorted(headers))}")
    numeric = [row for row in rows[start + bool(headers) :] if any(map(is_number, row))]
    widths = Counter(map(len, numeric)).most_common(1) or [(0, 0)]
    names = rows[start] if headers else [""] * widths[0][0]
    whole = [row for row in numeric if len(row) == len(names)]
    columns = {name: [row[at] for row in whole] for at, name in enumerate(column_names(names))}
    table = Table(path, delimiter, columns, warnings=[torn_notice(path)] if lines.torn else [])
    if others := len(numeric) - len(whole):
        message = f"{path}: left out {wording.count(others, 'row')} without {len(names)} cells."
        table.warnings.append(Notice("unmapped", message))
    return table


def _usual_delimiter(path: Path) -> str:
    layout = peek_table(path)
    return layout.delimiter if layout and len(layout.header) > 1 else " "


def _read_json(path: Path, entry: Entry) -> tuple[RawLog, Iterable[str]]:
    lines = JsonLines(path)
    try:
        documents: Iterable[Any] = [read_json(path)]
    except SamestepError as error:
        if error.code != "corrupt" or not any(True for _ in lines):
            raise
        documents = lines
    rows, unread = RowCollector(), {}
    for found in (row for document in documents for row in _rows(document, entry)):
        numbers = {name: _number(value) for name, value in found.items()}
        for name, value in found.items():
            if numbers[name] is None and value is not None and not is_blank(str(value)[:9]):
                unread[name] = value
        rows.add(numbers)
    warnings = _not_numbers(path, unread) + (lines.warnings if documents is lines else [])
    return RawLog(rows.points(), warnings=warnings), entry["json"]


def _rows(document: Any, entry: Entry) -> Iterator[dict[str, Any]]:
    records = _at(document, entry["records"]) if "records" in entry else document
    for record in records if isinstance(records, list) else [records]:
        found = {name: _at(record, where) for name, where in entry["json"].items()}
        if not all(isinstance(value, list) for value in found.values()):
            yield found
        elif len({len(value) for value in found.values()}) > 1:
            raise _MisfitError("leads to lists of different lengths, which cannot be paired")
        else:
            yield from (
                dict(zip(found, row, strict=True)) for row in zip(*found.values(), strict=True)
            )


def _at(value: Any, where: str) -> Any:
    """Follow a dotted path, whose keys may hold dots themselves. None where it leads nowhere."""
    parts = where.split(".")
    while parts:
        if isinstance(value, list) and parts[0].isdecimal() and int(parts[0]) < len(value):
            value, parts = value[int(parts[0])], parts[1:]
        elif isinstance(value, dict):
            lengths = range(len(parts), 0, -1)
            length = next((n for n in lengths if ".".join(parts[:n]) in value), 1)
            value, parts = value.get(".".join(parts[:length])), parts[length:]
        else:
            return None
    return value


def _number(value: Any) -> float | None:
    return parse_number(value) if isinstance(value, str) else as_number(value)


def _read_text(path: Path, entry: Entry) -> tuple[RawLog, Iterable[str]]:
    patterns = [_compiled(text) for text in entry["lines"]]
    names = [name for pattern in patterns for name in pattern.groupindex]
    names = [name for name in dict.fromkeys(names) if name not in ("key", "value")]
    axes = find_axes(names) | entry.get("axes", {})
    counters = [axes[axis] for axis in ("epoch", "step") if axis in axes]
    rows, lines = RowCollector(), WholeLines(path)
    latest: dict[str, float] = {}
    unread = {}
    for line in lines:
        row = {}
        for name, text in _captures(patterns, line) if len(line) <= MAX_LENGTH else ():
            if (number := parse_number(text)) is not None:
                row[name] = number
            elif not is_blank(text):
                unread[name] = text
        own = {name: row[name] for name in counters if name in row}
        # A new epoch's line ends what the last step said; a step's line stays in its epoch.
        latest = own if counters[:1] and counters[0] in own else latest | own
        if row.keys() - own.keys():
            rows.add(latest | row)
    warnings = _not_numbers(path, unread)
    if any(pattern.search(lines.torn) for pattern in patterns):
        warnings.append(torn_notice(path))
    return RawLog(rows.points(), warnings=warnings), names


def _compiled(text: str) -> re.Pattern[str]:
    try:
        pattern = re.compile(text)
    except (re.error, OverflowError, RecursionError) as error:
        raise _MisfitError(f"has a pattern that is not valid ({error})") from None
    if not pattern.groupindex or ("key" in pattern.groupindex) != ("value" in pattern.groupindex):
        raise _MisfitError(
            "needs named groups such as (?P<step>\\d+) in each pattern, and key together with value"
        )
    return pattern


def _captures(patterns: list[re.Pattern[str]], line: str) -> Iterator[tuple[str, str]]:
    for pattern in patterns:
        for found in pattern.finditer(line):
            groups = {name: text for name, text in found.groupdict().items() if text is not None}
            key, value = groups.pop("key", None), groups.pop("value", None)
            yield from groups.items()
            if key is not None and value is not None:
                yield key.strip(), value
