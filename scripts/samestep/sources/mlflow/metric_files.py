"""The `metrics/` folder of a run in MLflow's file store: one file a key, one line a point."""

import io
import math
import zlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from samestep import wording
from samestep.files.documents import torn_notice
from samestep.model import Floats
from samestep.notices import Notice
from samestep.progress import progress
from samestep.sources.base import Points
from samestep.sources.mlflow.records import to_points

_BLOCK_BYTES = 1 << 24
_WITNESS_BYTES = 256
# From this size on, pyarrow's faster parser repays the time that importing it takes.
_LARGE_BYTES = 2_000_000


@dataclass
class Metrics:
    points: dict[str, Points] = field(default_factory=dict)
    # For each key, how many bytes have been read and a checksum of the last of them.
    marks: dict[str, list[int]] = field(default_factory=dict)
    warnings: list[Notice] = field(default_factory=list)


def only_grown(files: Mapping[str, Path], marks: Mapping[str, list[int]]) -> bool:
    """Whether every file still holds what an earlier read ended on."""
    return all(key in files and _mark(files[key], mark[0]) == mark for key, mark in marks.items())


def read_metrics(files: Mapping[str, Path], marks: Mapping[str, list[int]], ended: bool) -> Metrics:
    """Read each file from its mark, or from the start if it has none."""
    found = Metrics()
    with progress("MLflow", len(files), "metric") as advance:
        for key, path in files.items():
            table, end = _read(path, marks[key][0] if key in marks else 0, ended, found.warnings)
            found.marks[key] = _mark(path, end)
            if len(table):
                found.points[key] = to_points(*table.T)
            advance(1)
    return found


def _mark(path: Path, end: int) -> list[int]:
    with path.open("rb") as file:
        start = file.seek(max(end - _WITNESS_BYTES, 0))
        return [end, zlib.crc32(file.read(end - start))]


def _read(path: Path, start: int, ended: bool, warnings: list[Notice]) -> tuple[Floats, int]:
    tables, damaged, tail = [np.empty((0, 3))], 0, b""
    with path.open("rb") as file:
        file.seek(start)
        while block := file.read(_BLOCK_BYTES):
            lines, _, tail = (tail + block).rpartition(b"\n")
            table, bad = _parse(lines)
            tables.append(table)
            damaged += bad
        end = file.tell() - len(tail)
    table = np.concatenate(tables)
    if tail.strip():
        # A line cut short lacks its step, or has one that is a tenth of what it should be.
        last, _ = _parse(tail)
        whole = len(tail.split()) > 2 and len(last) and (last[0, 2] >= table[-1:, 2]).all()
        if ended and whole:
            table, end = np.concatenate([table, last]), end + len(tail)
        else:
            warnings.append(torn_notice(path))
    if damaged:
        skipped = wording.count(damaged, "line")
        warnings.append(Notice("corrupt", f"{path}: skipped {skipped} holding no MLflow point."))
    return table, end


def _parse(lines: bytes) -> tuple[Floats, int]:
    """Rows of time, value and step, and the number of lines that hold none."""
    if lines and not lines.isspace():
        with suppress(ValueError):
            table = _parse_regular(lines)
            if table.shape[1] == 3 and np.isfinite(table[:, ::2]).all():
                return table, 0
    filled = [
        found
        for line in lines.decode("utf-8-sig", "replace").split("\n")
        if (found := line.split())
    ]
    # Before MLflow 1.0 no line had a step. Among lines that have one, such a line was cut short.
    if filled and all(len(fields) == 2 for fields in filled):
        filled = [[*fields, "0"] for fields in filled]
    rows = [row for fields in filled if (row := _row(fields))]
    return np.array(rows, dtype=np.float64).reshape(-1, 3), len(filled) - len(rows)


def _parse_regular(lines: bytes) -> Floats:
    """Raises ValueError unless every line has the same number of numbers."""
    if len(lines) < _LARGE_BYTES:
        return np.loadtxt(io.BytesIO(lines), comments=None, ndmin=2, encoding="latin-1")
    import pyarrow as pa
    from pyarrow import csv

    types = dict.fromkeys(("ms", "value", "step"), pa.float64())
    table = csv.read_csv(
        pa.BufferReader(lines),
        csv.ReadOptions(column_names=list(types)),
        csv.ParseOptions(delimiter=" ", quote_char=False),
        csv.ConvertOptions(column_types=types, null_values=[]),
    )
    # `to_numpy` would import pandas.
    return np.stack([np.from_dlpack(column.combine_chunks()) for column in table.columns]).T


def _row(fields: list[str]) -> tuple[float, float, float] | None:
    # Since MLflow 3.0 a dataset's name and digest may follow the step.
    if len(fields) != 3 and len(fields) < 5:
        return None
    try:
        ms, value, step = map(float, fields[:3])
    except ValueError:
        return None
    return (ms, value, step) if math.isfinite(ms + step) else None
