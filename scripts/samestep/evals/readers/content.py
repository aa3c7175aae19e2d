"""What a file holds, told from its bytes rather than its name."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from samestep.files import limits
from samestep.files.documents import JsonLines, parse_json
from samestep.files.text import head, read_lines, read_text

Kind = Literal["zip", "parquet", "json-lines", "json", "text"]

_LINES_TO_TRY = 20
# Comments, or the fence of a block that was pasted from a chat.
_PREAMBLE = re.compile(r"\A(?:(?:#|//|```).*\n)+")


def kind_of(path: Path) -> Kind:
    if path.is_file():
        with path.open("rb") as file:
            magic = file.read(4)
        if magic in (b"PK\x03\x04", b"PAR1"):
            return "parquet" if magic == b"PAR1" else "zip"
    start = _PREAMBLE.sub("", head(path)).lstrip()
    if not start.startswith(("{", "[{", "[\n", "[ ", "[]")):
        return "text"
    lines = list(itertools.islice(filter(str.strip, read_lines(path)), _LINES_TO_TRY))
    records = [line for line in lines if line[0] == "{" and _record(line, path) is not None]
    return "json-lines" if start[0] == "{" and records and len(lines) > 1 else "json"


def _record(line: str, path: Path) -> dict[str, Any] | None:
    try:
        record = parse_json(line, path)
    except ValueError:
        return None
    return record if isinstance(record, dict) else None


def first_record(path: Path) -> dict[str, Any]:
    return next(iter(JsonLines(path)), {})


def records_in(document: Any) -> tuple[list[dict[str, Any]], dict[str, Any]] | None:
    """The rows of a JSON document, and what it says besides. None if it has no rows."""
    if _are_records(document):
        return document, {}
    if not isinstance(document, dict) or not document:
        return None
    lists = {key: value for key, value in document.items() if isinstance(value, list) and value}
    if lists:
        longest = max(lists, key=lambda key: (_are_records(lists[key]), len(lists[key])))
        if _are_records(lists[longest]):
            return lists[longest], {key: v for key, v in document.items() if key != longest}
        parallel = {key: v for key, v in lists.items() if len(v) == len(lists[longest]) > 1}
        if len(parallel) > 1:
            rest = {key: value for key, value in document.items() if key not in parallel}
            return list(_rows_of(parallel)), rest
    return None


def keyed_records(document: Any) -> list[dict[str, Any]] | None:
    """The rows of a mapping of mappings. The longer direction is taken for the rows."""
    if not isinstance(document, dict) or not _are_records(list(document.values())):
        return None
    inner = next(iter(document.values()))
    if len(inner) > len(document) and all(v.keys() == inner.keys() for v in document.values()):
        return [{"key": key} | {name: v[key] for name, v in document.items()} for key in inner]
    return [{"key": key} | value for key, value in document.items()]


def _are_records(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(v, dict) for v in value)


def _rows_of(columns: dict[str, list[Any]]) -> Iterator[dict[str, Any]]:
    for cells in zip(*columns.values(), strict=True):
        yield dict(zip(columns, cells, strict=True))


def small_text(path: Path) -> str:
    """The text of a file that is small enough to be a summary, or else nothing."""
    small = path.is_file() and path.stat().st_size <= limits.MAX_YAML_LENGTH and head(path)
    return read_text(path) if small else ""
