"""Parquet, and the quick way through large regular files, by pyarrow.

The text readers here answer None for anything irregular, which the line-by-line readers then take.
"""

import functools
import io
import json
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, overload

import numpy as np

from samestep.errors import SamestepError
from samestep.files import limits
from samestep.files.delimited import judge_last_cell
from samestep.files.documents import torn_notice
from samestep.files.layout import Layout, column_names
from samestep.files.numbers import Mark, Numbers, could_be_thousands
from samestep.files.text import is_longer, line_blocks
from samestep.notices import Notice

# Below this, importing pyarrow takes longer than it saves.
LARGE_BYTES = 2 * limits.MIB
_SPACES = b" \t\r\v\f\x1c\x1d\x1e\x1f"
_JSON_KEY = re.compile(rb'"([^"]*)": ?')


class Cells(Sequence[str]):
    """An Arrow column, which turns into strings only when they are asked for."""

    def __init__(self, column: Any) -> None:
        self._column = column

    def __len__(self) -> int:
        return len(self._column)

    @overload
    def __getitem__(self, at: int) -> str: ...
    @overload
    def __getitem__(self, at: slice) -> list[str]: ...
    def __getitem__(self, at: int | slice) -> str | list[str]:
        if isinstance(at, slice):
            return list(Cells(self._column[at]))
        return _as_text(self._column[at].as_py())

    def __iter__(self) -> Iterator[str]:
        values = self._column.to_pylist()
        return iter(values) if self._is_text and None not in values else map(_as_text, values)

    def __arrow_array__(self, type: Any = None) -> Any:
        """Lets `pyarrow.array` take the column as it is."""
        return self._column if type is None else self._column.cast(type)

    @property
    def _is_text(self) -> bool:
        return str(self._column.type) in ("string", "large_string")

    def plain_numbers(self, usual_mark: Callable[[], Mark | None]) -> Numbers | None:
        """The column as numbers, if it needs no interpreting."""
        import pyarrow as pa
        import pyarrow.compute as pc

        column = self._column
        if self._is_text:
            if could_be_thousands(self[:2000] + self[-2000:]) and usual_mark() == ",":
                return None
            present = _filled(column)
            column = pc.filter(column, present)
        elif pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
            present = column.is_valid()
            column = column.drop_null()
        else:
            return None
        try:
            column = pc.cast(column, pa.float64(), safe=False)
        except pa.ArrowException:
            return None
        at = _as_numpy(pc.cast(present, pa.uint8()), np.uint8).astype(np.bool_)
        values = np.full(len(at), np.nan)
        values[at] = _as_numpy(column, np.float64)
        return Numbers(values, at)


def _filled(column: Any) -> Any:
    import pyarrow as pa
    import pyarrow.compute as pc

    return pc.and_kleene(column.is_valid(), pc.cast(pc.binary_length(column), pa.bool_()))


def _as_numpy(column: Any, dtype: type) -> Any:
    """Arrow's own conversions, to and from Python's values too, would import pandas."""
    parts: list[Any] = [
        np.frombuffer(chunk.buffers()[1], dtype, chunk.offset + len(chunk))[chunk.offset :]
        for chunk in column.chunks
        if len(chunk)
    ]
    return np.concatenate(parts) if parts else np.empty(0, dtype)


def _as_text(value: Any) -> str:
    if isinstance(value, list | dict):
        return json.dumps(value, default=str)
    return "" if value is None else str(value).strip()


def is_large(path: Path) -> bool:
    return is_longer(path, LARGE_BYTES)


def is_parquet(path: Path) -> bool:
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return file.read(4) == b"PAR1"
    except OSError:
        return False


def read_parquet(path: Path, rows: int | None = None) -> dict[str, Cells]:
    """The columns of a Parquet file, or of its first `rows`. Nested names are joined by dots."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with path.open("rb") as source, pq.ParquetFile(source) as file:
            if rows is not None:
                first = next(file.iter_batches(rows), None)
                return _flat(pa.Table.from_batches([first] if first else [], file.schema_arrow))
            about = file.metadata
            groups = (about.row_group(at) for at in range(about.num_row_groups))
            stored = sum(group.total_byte_size for group in groups)
            # A constant column takes no room in the file, but eight bytes a row in memory.
            if max(stored, 8 * about.num_rows * about.num_columns) > limits.MAX_UNPACKED_BYTES:
                raise limits.LimitError(
                    path, f"unpacks to more than {limits.MAX_UNPACKED_BYTES // limits.MIB:,} MiB"
                )
            return _flat(file.read())
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise SamestepError(
            f"{path} is not a whole Parquet file ({error}). It can be read only once its writer "
            "has closed it.",
            "corrupt",
        ) from error


def _flat(table: Any) -> dict[str, Cells]:
    import pyarrow as pa

    while any(pa.types.is_struct(column.type) for column in table.columns):
        table = table.flatten()
    return dict(zip(column_names(table.column_names), map(Cells, table.columns), strict=True))


def read_delimited(
    path: Path, layout: Layout, growing: bool
) -> tuple[dict[str, Cells], list[Notice]] | None:
    """The columns below the header, if every row is as wide as it and holds data."""
    import pyarrow as pa
    import pyarrow.compute as pc
    from pyarrow import csv

    data = _encoded(path)
    quoted = b'"' in data
    if layout.delimiter == " " or (quoted and (layout.delimiter == "\t" or data.count(b'"') % 2)):
        return None
    body = io.BytesIO(data)
    for _ in range(layout.body_line):
        body.readline()
    names = column_names(layout.header)
    try:
        table = csv.read_csv(
            pa.BufferReader(pa.py_buffer(data)[body.tell() :]),
            csv.ReadOptions(column_names=names, block_size=4 * limits.MIB),
            csv.ParseOptions(delimiter=layout.delimiter, newlines_in_values=quoted),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowException:
        return None
    # Arrow takes a quote after padding for part of the cell.
    if quoted and any(_any_match(column, r'^ +"') for column in table.columns):
        return None
    columns = table.columns
    if quoted or _may_be_padded(data, layout.delimiter):
        columns = [pc.utf8_trim_whitespace(column) for column in columns]
    if _has_odd_rows(columns, layout.header):
        return None
    warnings: list[Notice] = []
    if growing and not data.endswith((b"\n", b'"')):
        last = Cells(columns[-1])
        torn, warnings = judge_last_cell(last[-1], last[-21:-1], path)
        if torn:
            columns, warnings = [column[:-1] for column in columns], [torn_notice(path)]
    return dict(zip(names, map(Cells, columns), strict=True)), warnings


def _may_be_padded(data: bytes, delimiter: str) -> bool:
    spaces = _SPACES.replace(delimiter.encode(), b"")
    return not data.isascii() or any(space in data for space in spaces)


def _any_match(column: Any, pattern: str) -> bool:
    import pyarrow.compute as pc

    return bool(pc.any(pc.match_substring_regex(column, pattern)).as_py())


def _has_odd_rows(columns: list[Any], header: list[str]) -> bool:
    """Whether any row may be empty, a rule or a repeated header."""
    import pyarrow.compute as pc

    if not pc.all(functools.reduce(pc.or_, map(_filled, columns))).as_py():
        return True
    first = next((at for at, name in enumerate(header) if name), 0)
    names = "|".join(rf"\Q{name}\E" for name in header if name and "\\" not in name)
    # A pattern is slow, so it is tried only on cells with no other characters than it has.
    rest = pc.utf8_ltrim(columns[first], "".join(header) + ":-=")
    suspects = pc.filter(columns[first], pc.invert(_filled(rest)))
    return _any_match(suspects, rf"^({names or '---'}|:?[-=]{{3,}}:?)$")


def read_json_lines(path: Path) -> tuple[dict[str, Cells], list[Notice]] | None:
    """The columns of a JSON Lines file whose lines are all whole and keep to one type a key."""
    import pyarrow as pa
    from pyarrow import json as arrow_json

    data = _encoded(path)
    end, warnings = len(data), []
    if not data.endswith(b"\n") and not _is_json(last := data[data.rfind(b"\n") + 1 :]):
        end, warnings = end - len(last), [torn_notice(path)] if last.strip() else []
    if _most_brackets_in_a_line(data) > limits.MAX_NESTING or _keeps_adding_keys(data):
        return None
    try:
        return _flat(arrow_json.read_json(pa.BufferReader(pa.py_buffer(data)[:end]))), warnings
    except pa.ArrowException:
        return None


def _is_json(data: bytes) -> bool:
    try:
        json.loads(data)
    except (ValueError, RecursionError):
        return False
    return True


def _keeps_adding_keys(data: bytes) -> bool:
    """Arrow gives every key a full column, which is ruinous where each line has keys of its own."""
    stretches = (data[at : at + 4096] for at in range(0, len(data), len(data) // 64 + 1))
    return len({key for stretch in stretches for key in _JSON_KEY.findall(stretch)}) > 200


def _most_brackets_in_a_line(data: bytes) -> int:
    codes = np.frombuffer(data, np.uint8)
    # `[` and `{` differ in one bit.
    brackets = np.flatnonzero(codes | 0x20 == ord("{"))
    lines = np.searchsorted(np.flatnonzero(codes == ord("\n")), brackets)
    return int(np.bincount(lines).max(initial=0))


def _encoded(path: Path) -> bytes:
    data = io.BytesIO()
    for block in line_blocks(path):
        data.write(block.encode(errors="replace"))
    return data.getvalue()
