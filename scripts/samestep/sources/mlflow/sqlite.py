"""MLflow's SQLite store, usually `mlflow.db`."""

import sqlite3
import struct
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np

from samestep.errors import SamestepError
from samestep.progress import progress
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
_ROWS_A_QUERY = 50_000
# A slot's state is 1 + is_nan once a row is in it.
_EMPTY, _NAN = 0, 2
_KEY_INDEX = "index_metrics_run_uuid_key_step"
_KEYS_BY_INDEX = """
    WITH RECURSIVE found(name) AS (
        SELECT min(key) FROM metrics WHERE run_uuid = :run
        UNION ALL
        SELECT (SELECT min(key) FROM metrics WHERE run_uuid = :run AND key > name)
        FROM found WHERE name NOTNULL
    ) SELECT name FROM found WHERE name NOTNULL
"""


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
    if cursor is not None:
        query = "SELECT DISTINCT +key FROM metrics WHERE run_uuid = ? AND rowid > ?"
        rows = db.execute(query, (run_id, cursor["row"]))
    elif db.execute("SELECT 1 FROM sqlite_master WHERE name = ?", (_KEY_INDEX,)).fetchone():
        # Newer stores let a query leap from key to key.
        rows = db.execute(_KEYS_BY_INDEX, {"run": run_id})
    else:
        rows = db.execute("SELECT DISTINCT key FROM metrics WHERE run_uuid = ?", (run_id,))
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
    tables, numbers = [np.empty((0, 3))], [np.empty(0, np.min_scalar_type(len(names)))]
    for slots in _windows(db, run_id, rows, [] if wanted == keys else wanted, names.itemsize):
        table = slots["point"].copy()
        table[slots["state"] == _NAN, 1] = np.nan
        tables.append(table)
        numbers.append(np.searchsorted(names, slots["key"]).astype(numbers[0].dtype))
    table, number = np.concatenate(tables), np.concatenate(numbers)
    del tables
    turns = np.split(np.argsort(number, kind="stable"), np.cumsum(np.bincount(number)))
    return {
        key: records.to_points(*table.take(turn, axis=0).T)
        for key, turn in zip(wanted, turns, strict=False)
        if len(turn)
    }


def _windows(
    db: sqlite3.Connection, run_id: str, rows: range, only: list[str], key_bytes: int
) -> Iterator[np.ndarray[Any, Any]]:
    """The run's rows in the order of writing, a window at a time, valid until the next.

    Fetching rows one by one would take most of a command's time. Instead SQLite writes each into
    its own slot of an array, through a function that runs no Python and returns nothing.
    """
    slot = struct.Struct(f"=dddB{key_bytes}s")
    buffer = bytearray(slot.size * min(len(rows), _ROWS_A_QUERY))
    slots = np.frombuffer(buffer, [("point", "f8", 3), ("state", "u1"), ("key", f"S{key_bytes}")])
    db.create_function("put", 6, partial(slot.pack_into, buffer))
    query = f"""
        SELECT count(put(
            (rowid - ?) * {slot.size}, timestamp, value, step, 1 + is_nan, CAST(key AS BLOB)
        )) FROM metrics WHERE run_uuid = ? AND rowid >= ? AND rowid < ?
    """ + (f"AND +key IN ({', '.join('?' * len(only))})" if only else "")
    with progress("MLflow", len(rows), "row") as advance:
        for start in rows[::_ROWS_A_QUERY]:
            end = min(start + _ROWS_A_QUERY, rows.stop)
            db.execute(query, (start, run_id, start, end, *only)).fetchone()
            filled = slots["state"] != _EMPTY
            yield slots if filled.all() else slots[filled]
            slots["state"] = _EMPTY
            advance(end - start)
