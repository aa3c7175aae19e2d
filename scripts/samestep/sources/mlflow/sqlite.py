"""MLflow's SQLite store, usually `mlflow.db`."""

import sqlite3
import struct
from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np

from samestep.errors import SamestepError
from samestep.model import Floats
from samestep.sources.base import Points, RawLog, Request, RunRef, Scan
from samestep.sources.mlflow import records
from samestep.sources.mlflow.records import RunInfo
from samestep.sources.sqlite_store import has_columns, read_store

_SCHEMA = {
    "runs": {"run_uuid", "name", "status", "start_time", "end_time", "lifecycle_stage"},
    "metrics": {"run_uuid", "key", "value", "timestamp", "step", "is_nan"},
}
_RUNS = """
    SELECT run_uuid, runs.name, status, start_time, end_time,
           'deleted' IN (runs.lifecycle_stage, experiments.lifecycle_stage)
    FROM runs LEFT JOIN experiments USING (experiment_id)
"""
# A query holds a lock that keeps a training run from logging, so each one is kept short.
_ROWS_A_QUERY = 200_000


def find(path: Path, scan: Scan) -> list[RunRef]:
    if not has_columns(path, _SCHEMA, scan.named or path.name == "mlflow.db"):
        return []
    return [
        info.ref(f"{path}::{info.id}", partial(_read, path.absolute(), info.id), (path,))
        for info in read_store(path, _runs)
        if not info.deleted
    ]


def _runs(db: sqlite3.Connection, run_id: str | None = None) -> list[RunInfo]:
    which, arguments = ("run_uuid = ?", [run_id]) if run_id else ("1", [])
    tags: dict[str, dict[str, str]] = defaultdict(dict)
    for run, key, value in db.execute(
        f"SELECT run_uuid, key, value FROM tags WHERE key IN {records.TAGS} AND {which}", arguments
    ):
        tags[run][key] = value
    rows = db.execute(f"{_RUNS} WHERE {which} ORDER BY start_time, run_uuid", arguments)
    return [
        RunInfo(run, name, records.STATUSES.get(status, "unknown"), start, end, tags[run], deleted)
        for run, name, status, start, end, deleted in rows
    ]


def _read(path: Path, run_id: str, request: Request) -> RawLog:
    log = read_store(path, partial(_log, run_id, request))
    if log is None:
        raise SamestepError(
            f"{path} no longer holds the run {run_id}. `samestep runs` lists those it has."
        )
    return log


def _log(run_id: str, request: Request, db: sqlite3.Connection) -> RawLog | None:
    # The status is read first, so a run that is called finished has all of its points.
    found = _runs(db, run_id)
    if not found:
        return None
    params = dict(db.execute("SELECT key, value FROM params WHERE run_uuid = ?", (run_id,)))
    cursor = request.cursor if _still_holds(db, request.cursor) else None
    # Rows that are written from here on are left for the next read.
    first = cursor["row"] + 1 if cursor else _end_row(db, run_id, "min")
    last = _end_row(db, run_id, "max")
    keys = _keys(db, run_id, cursor)
    points = _points(db, run_id, keys, records.wanted_keys(keys, request), range(first, last + 1))
    earlier = cursor["latest"] if cursor else None
    if earlier and not records.follows(points, earlier):
        return _log(run_id, Request(request.wanted), db)
    log = records.to_log(found[0], params, keys, points, earlier)
    latest = records.latest_times(points, earlier)
    log.cursor = {"row": last, "holds": _row_at(db, last), "keys": keys, "latest": latest}
    return log


def _end_row(db: sqlite3.Connection, run_id: str, end: Literal["min", "max"]) -> int:
    (row,) = db.execute(
        f"SELECT {end}(rowid) FROM metrics WHERE run_uuid = ?", (run_id,)
    ).fetchone()
    return int(row or 0)


def _keys(db: sqlite3.Connection, run_id: str, cursor: Mapping[str, Any] | None) -> list[str]:
    """Sorted. `latest_metrics` would be quicker to ask, but a bulk import may skip it."""
    if cursor is None:
        rows = db.execute("SELECT DISTINCT key FROM metrics WHERE run_uuid = ?", (run_id,))
    else:
        query = "SELECT DISTINCT +key FROM metrics WHERE run_uuid = ? AND rowid > ?"
        rows = db.execute(query, (run_id, cursor["row"]))
    return sorted({key for (key,) in rows}.union(cursor["keys"] if cursor else ()))


def _row_at(db: sqlite3.Connection, row: int) -> list[Any]:
    query = "SELECT run_uuid, key, timestamp, step, value FROM metrics WHERE rowid = ?"
    return list(db.execute(query, (row,)).fetchone() or ())


def _still_holds(db: sqlite3.Connection, cursor: Mapping[str, Any] | None) -> bool:
    """Rows get new numbers when a store is vacuumed or migrated."""
    if not cursor or not cursor.get("holds"):
        return False
    return bool(_row_at(db, cursor["row"]) == cursor["holds"])


def _points(
    db: sqlite3.Connection, run_id: str, keys: list[str], wanted: list[str], rows: range
) -> dict[str, Points]:
    """The wanted points among these rows."""
    if not wanted:
        return {}
    names = np.array([key.encode() for key in wanted])
    # Having SQLite join the rows into one blob takes half the time of fetching them one by one.
    db.create_function("pack", 5, struct.Struct(f"dddq{names.itemsize}s").pack)
    layout = [("ms", "f8"), ("value", "f8"), ("step", "f8"), ("mark", "i8"), ("key", names.dtype)]
    only = [] if wanted == keys else wanted
    query = """
        SELECT CAST(group_concat(
            pack(timestamp, value, step, 2 * rowid + is_nan, CAST(key AS BLOB)), ''
        ) AS BLOB) FROM metrics WHERE run_uuid = ? AND rowid >= ? AND rowid < ?
    """ + (f"AND +key IN ({', '.join('?' * len(only))})" if only else "")
    pieces: dict[str, list[Floats]] = defaultdict(list)
    for start in rows[::_ROWS_A_QUERY]:
        end = min(start + _ROWS_A_QUERY, rows.stop)
        (blob,) = db.execute(query, (run_id, start, end, *only)).fetchone()
        packed = np.frombuffer(blob or b"", layout)
        number = np.searchsorted(names, packed["key"]).astype(np.min_scalar_type(len(names)))
        value = np.where(packed["mark"] & 1, np.nan, packed["value"])
        table = np.stack([packed["ms"], value, packed["step"]])
        table = table.take(np.lexsort((packed["mark"], number)), axis=1)
        edges = np.cumsum(np.bincount(number, minlength=len(names)))
        for key, piece in zip(wanted, np.split(table, edges, axis=1), strict=False):
            if piece.size:
                pieces[key].append(piece)
    return {key: records.to_points(*np.hstack(pieces.pop(key))) for key in sorted(pieces)}
