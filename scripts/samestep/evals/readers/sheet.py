"""Named columns from CSV, JSON or Parquet, readable as text or as numbers whatever they were."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from samestep.evals.aspects import flatten, words_of
from samestep.evals.cells import TEXT, Column, encode, in_one_piece
from samestep.files import columnar, limits
from samestep.files.documents import JsonLines
from samestep.files.numbers import Mark, could_be_thousands, is_blank, is_number, parse_numbers
from samestep.files.tables import read_table
from samestep.model import Bools, Floats
from samestep.notices import Notice

SAMPLE = 2000
# Infinity, and the huge values that stand in for it, are no score.
LARGEST = 1e30

_VERDICTS = {
    **dict.fromkeys(("true", "yes", "y", "t", "pass", "passed", "correct", "c", "right"), "1"),
    **dict.fromkeys(("false", "no", "n", "f", "fail", "failed", "incorrect", "i", "wrong"), "0"),
    **dict.fromkeys(("success", "resolved"), "1"),
    **dict.fromkeys(("failure", "unresolved"), "0"),
}


@dataclass(frozen=True, eq=False)
class Sheet:
    """`arrays` are Arrow arrays of one length. Nested keys are joined with dots."""

    path: Path
    arrays: Mapping[str, Any]
    warnings: tuple[Notice, ...] = ()
    # The decimal mark, for a column such as `1,234` that does not show it.
    usual_mark: Callable[[str], Mark | None] = lambda where: "."
    trimmed: bool = False
    _texts: dict[str, Column] = field(default_factory=dict, init=False)
    _samples: dict[str, list[str]] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(next(iter(self.arrays.values()), ()))

    @property
    def names(self) -> list[str]:
        return list(self.arrays)

    def find(self, wanted: str) -> str | None:
        """The column of that name, allowing for letter case and for a parent such as `doc.`."""
        if wanted in self.arrays:
            return wanted
        words = words_of(wanted)
        whole = (name for name in self.arrays if words_of(name) == words)
        last = (name for name in self.arrays if words_of(name.rpartition(".")[2]) == words)
        return next(whole, None) or next(last, None)

    def text(self, name: str) -> Column:
        if name not in self._texts:
            self._texts[name] = pd.Series(_strings(self.arrays[name], self.trimmed), dtype=TEXT)
        return self._texts[name]

    def sample(self, name: str) -> list[str]:
        """Cells that are not blank, spread over the file, since files are often sorted."""
        if name not in self._samples:
            rows = np.linspace(0, len(self) - 1, min(len(self), SAMPLE)).astype(np.int64)
            cells = _strings(self.arrays[name].take(rows)).to_pylist()
            self._samples[name] = list(filter(None, cells))
        return self._samples[name]

    def numbers(self, name: str) -> tuple[Floats, Bools]:
        """The values, NaN where there is none, and which cells hold other text. `yes` is 1."""
        array, no_text = self.arrays[name], np.zeros(len(self), dtype=np.bool_)
        if not _holds_text(array):
            return _usable(_floats(array)), no_text
        if not could_be_thousands(self.sample(name)):
            try:
                blank = pc.equal(array, "")
                cells = pc.if_else(blank, None, array) if pc.any(blank).as_py() else array
                return _usable(_floats(cells)), no_text
            except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
                pass
        (codes,), distinct = encode(self.text(name))
        spelled = [_VERDICTS.get(cell.lower(), cell) for cell in map(str, distinct)]
        where = f"Column {name!r} of {self.path}"
        read = parse_numbers(spelled, where, lambda: self.usual_mark(where))
        return _usable(read.values)[codes], np.isin(codes, read.unread)

    def is_numeric(self, name: str) -> bool:
        """Whether most cells that say anything are numbers, or words such as `pass`."""
        cells = Counter(self.sample(name)).most_common(100)
        said = [(cell, times) for cell, times in cells if not is_blank(cell)]
        numeric = sum(times for cell, times in said if cell.lower() in _VERDICTS or is_number(cell))
        return 2 * numeric > sum(times for _, times in said)

    def vectors(self, name: str) -> Floats | None:
        """A column of lists of numbers as a matrix, with NaN in the rows that have no list."""
        array = self.arrays[name]
        if not _is_list(array.type):
            if not any(cell.startswith("[") for cell in self.sample(name)[:1]):
                return None
            inside = pc.utf8_trim(pc.replace_substring(_strings(array), ",", " "), "[] \n")
            array = pc.utf8_split_whitespace(pc.if_else(pc.equal(inside, ""), None, inside))
        lengths = _floats(pc.list_value_length(array))
        listed = lengths > 0
        if len(set(lengths[listed].tolist())) != 1:
            return None
        try:
            values = _floats(pc.list_flatten(array)).reshape(int(listed.sum()), -1)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            return None
        matrix = np.full((len(self), values.shape[1]), np.nan)
        matrix[listed] = values
        return matrix

    def take(self, rows: Bools) -> "Sheet":
        return replace(self, arrays={name: a.filter(rows) for name, a in self.arrays.items()})

    def renamed(self, names: Mapping[str, str]) -> "Sheet":
        return replace(self, arrays={names.get(n, n): a for n, a in self.arrays.items()})

    def without(self, names: Iterable[str]) -> "Sheet":
        dropped = set(names)
        return replace(self, arrays={n: a for n, a in self.arrays.items() if n not in dropped})


def _is_list(kind: Any) -> bool:
    types = pa.types
    return bool(types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind))


def _holds_text(array: Any) -> bool:
    types, kind = pa.types, array.type
    return not (types.is_integer(kind) or types.is_floating(kind) or types.is_boolean(kind))


def _floats(array: Any) -> Floats:
    cast = pc.cast(array, pa.float64(), safe=False)
    return np.asarray(cast.to_numpy(zero_copy_only=False), dtype=np.float64)


def _usable(values: Floats) -> Floats:
    return np.where(np.abs(values) < LARGEST, values, np.nan)


def _strings(array: Any, trimmed: bool = False) -> Any:
    if pa.types.is_nested(array.type):
        array = pa.array(map(cell_text, array.to_pylist()), pa.large_string())
    cells = pc.cast(array, pa.large_string())
    cells = cells.fill_null("") if cells.null_count else cells
    cells = pc.utf8_trim_whitespace(cells) if _holds_text(array) and not trimmed else cells
    # Taking rows from several chunks would join them again each time.
    return in_one_piece(cells)


def cell_text(value: Any) -> str:
    """A JSON value as a cell. `1.0` is `1`, as it would be from a Parquet or CSV file."""
    if value is None or value != value:
        return ""
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    # JSON can hold half a surrogate pair, and Arrow cannot.
    return text if text.isascii() else text.encode("utf-8", "replace").decode()


def from_records(path: Path, records: Iterable[Mapping[str, Any]]) -> Sheet:
    columns: dict[str, list[str]] = {}
    rows = 0
    for record in records:
        for key, value in flatten(record):
            cells = columns.setdefault(key, [])
            # `a.b` can be written both as one key and as two.
            if len(cells) <= rows:
                cells += [""] * (rows - len(cells)) + [cell_text(value)]
        rows += 1
        if len(columns) > limits.MAX_COLUMNS:
            raise limits.LimitError(path, f"has more than {limits.MAX_COLUMNS:,} different keys")
    arrays = {
        cell_text(key): pa.array(cells + [""] * (rows - len(cells)), pa.large_string())
        for key, cells in columns.items()
    }
    return Sheet(path, arrays)


def from_columns(path: Path, columns: Mapping[str, Sequence[str]]) -> Sheet:
    arrays = {name: pa.array(cells) for name, cells in columns.items()}
    plain = {
        name: array.cast(array.type.value_type) if pa.types.is_dictionary(array.type) else array
        for name, array in arrays.items()
        if "binary" not in str(array.type)
    }
    return Sheet(path, plain)


def from_table(path: Path) -> Sheet:
    """Delimited text or Parquet."""
    table = read_table(path)
    sheet = replace(from_columns(path, table.columns), warnings=tuple(table.warnings))
    if columnar.is_parquet(path):
        return sheet
    # The outer bars of a Markdown table make columns of nothing.
    edges = (name for name in sheet.names if name.startswith("column ") and not sheet.sample(name))
    return replace(
        sheet.without(edges if len(sheet) else ()), usual_mark=table.usual_mark, trimmed=True
    )


def from_json_lines(path: Path) -> Sheet:
    if columnar.is_large(path) and (regular := columnar.read_json_lines(path)):
        sheet = replace(from_columns(path, regular[0]), warnings=tuple(regular[1]))
        if not any(map(_was_altered, sheet.arrays.values())):
            return sheet
    lines = JsonLines(path)
    return replace(from_records(path, lines), warnings=tuple(lines.warnings))


def _was_altered(array: Any) -> bool:
    """Arrow takes a string like a date for a timestamp, and rounds a very long whole number."""
    if pa.types.is_floating(array.type):
        return bool((pc.max(pc.abs(array)).as_py() or 0) > 2**53)
    return bool(pa.types.is_timestamp(array.type))
