"""MLflow's SQLite store, usually `mlflow.db`."""

import sqlite3
from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from samestep.errors import SamestepError
from samestep.sources.base import Points, RawLog, Request, RunRef, Scan
from samestep.sources.mlflow import records
from samestep.sources.mlflow.records import RunInfo
from samestep.sources.sqlite_store import columns, has_columns, read_store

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
_ROW = np.dtype([("key", "O"), ("ms", "f8"), ("value", "f8"), ("step", "f8")])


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
    def work(db: sqlite3.Connection) -> RawLog:
        # The status is read first, so a run that is called finished has all of its points.
        found = _runs(db, run_id)
        if not found:
            raise SamestepError(
                f"{path} no longer holds the run {run_id}. `samestep runs` lists those it has."
            )
        params = dict(db.execute("SELECT key, value FROM params WHERE run_uuid = ?", (run_id,)))
        (last,) = db.execute(
            "SELECT coalesce(max(rowid), 0) FROM metrics WHERE run_uuid = ?", (run_id,)
        ).fetchone()
        keys = _keys(db, run_id)
        wanted = records.wanted_keys(keys, request)

        cursor = request.cursor if _still_holds(db, request.cursor) else None
        earlier = cursor["latest"] if cursor else None
        points = _points(db, run_id, wanted, cursor["row"] if cursor else 0, last)
        if earlier and not records.follows(points, earlier):
            earlier, points = None, _points(db, run_id, wanted, 0, last)
        log = records.to_log(found[0], params, keys, points, earlier)
        latest = records.latest_times(points, earlier)
        log.cursor = {"row": last, "holds": _row_at(db, last), "latest": latest}
        return log

    return read_store(path, work)


def _keys(db: sqlite3.Connection, run_id: str) -> list[str]:
    table = "latest_metrics" if columns(db, "latest_metrics") else "metrics"
    query = f"SELECT DISTINCT key FROM {table} WHERE run_uuid = ? ORDER BY key"
    return [key for (key,) in db.execute(query, (run_id,))]


def _row_at(db: sqlite3.Connection, row: int) -> list[Any]:
    query = "SELECT run_uuid, key, timestamp, step, value FROM metrics WHERE rowid = ?"
    return list(db.execute(query, (row,)).fetchone() or ())


def _still_holds(db: sqlite3.Connection, cursor: Mapping[str, Any] | None) -> bool:
    """Rows get new numbers when a store is vacuumed or migrated."""
    if not cursor or not cursor.get("holds"):
        return False
    return bool(_row_at(db, cursor["row"]) == cursor["holds"])


def _points(
    db: sqlite3.Connection, run_id: str, keys: list[str], after: int, last: int
) -> dict[str, Points]:
    if not keys or after >= last:
        return {}
    number_of = {key: number for number, key in enumerate(keys)}
    query = f"""
        SELECT key, timestamp, CASE WHEN is_nan THEN NULL ELSE value END, step FROM metrics
        WHERE run_uuid = ? AND rowid > ? AND rowid <= ? AND +key IN ({", ".join("?" * len(keys))})
        ORDER BY rowid
    """
    numbers, parts = [], []
    for start in range(after, last, _ROWS_A_QUERY):
        end = min(start + _ROWS_A_QUERY, last)
        rows = np.fromiter(db.execute(query, (run_id, start, end, *keys)), _ROW)
        numbers.append(np.fromiter(map(number_of.__getitem__, rows["key"]), np.int32))
        parts.append(np.stack([rows["ms"], rows["value"], rows["step"]]))
    number = np.concatenate(numbers)
    table = np.concatenate(parts, axis=1)[:, np.argsort(number, kind="stable")]
    edges = np.cumsum(np.bincount(number, minlength=len(keys)))[:-1]
    return {
        key: records.to_points(*part)
        for key, part in zip(keys, np.split(table, edges, axis=1), strict=True)
        if part.size
    }
