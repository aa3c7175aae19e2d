"""Trackio's databases, one a project, and the rows that still wait in the inbox beside them."""

import json
import re
import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from samestep import wording
from samestep.errors import SamestepError
from samestep.files.documents import JsonLines
from samestep.notices import Notice
from samestep.sources.base import RawLog, Request, RunRef, Scan
from samestep.sources.rows import RowCollector, as_seconds
from samestep.sources.sqlite_store import columns, has_columns, read_store

_SCHEMA = {"metrics": {"id", "timestamp", "run_name", "step", "metrics"}}
_GPU = re.compile(r"gpu/(\d+)/")
_ROWS_A_QUERY = 50_000


class _Row(NamedTuple):
    timestamp: str
    step: int | None
    metrics: Any
    log_id: str | None


@dataclass
class _Stored:
    """What the database holds of one run."""

    config: Any = None
    system: list[Any] = field(default_factory=list)
    rows: list[_Row] = field(default_factory=list)
    last_id: int = 0
    continued: bool = False


def find(path: Path, scan: Scan) -> list[RunRef]:
    if has_columns(path, _SCHEMA, scan.named):
        return _project_runs(path, _inbox(path.parent))
    # On a network file system a project may have no database yet.
    inbox = _inbox(path)
    if not inbox:
        return []
    projects = {_database(path, record) for record in inbox}
    return [ref for database in sorted(projects) for ref in _project_runs(database, inbox)]


def _project_runs(database: Path, inbox: list[dict[str, Any]]) -> list[RunRef]:
    runs = read_store(database, _runs) if database.exists() else {}
    for record in inbox:
        if _database(database.parent, record) == database:
            first = (str(record["run"]), record.get("timestamp"), record.get("config"))
            runs.setdefault(_run_id(record), first)
    store = database if database.exists() else database.parent
    refs = [
        RunRef(
            name=name,
            id=run_id,
            source="trackio",
            address=f"{store}::{run_id}",
            read=partial(_read, database.absolute(), run_id),
            started=as_seconds(_object(config).get("_Created") or timestamp),
            group=_object(config).get("_Group") or None,
            covers=(database, database.parent / "inbox") if inbox else (database,),
        )
        for run_id, (name, timestamp, config) in runs.items()
    ]
    return sorted(refs, key=lambda ref: ref.started or 0)


def _runs(db: sqlite3.Connection) -> dict[str, tuple[str, Any, Any]]:
    """Each run's name, first time and config, by its id."""
    run = _run_column(db, "metrics")
    # Hopping from run to run along the index costs the same however long the runs are.
    query = (
        f"SELECT {run}, run_name, timestamp FROM metrics "
        f"WHERE {run} > ? ORDER BY {run}, step LIMIT 1"
    )
    runs, run_id = {}, ""
    while row := db.execute(query, (run_id,)).fetchone():
        run_id, name, timestamp = row
        runs[run_id] = (name, timestamp, _first(db, "configs", "config", run_id))
    return runs


def _run_column(db: sqlite3.Connection, table: str) -> str:
    """Before Trackio 0.24 a run had only a name."""
    return "run_id" if "run_id" in columns(db, table) else "run_name"


def _first(db: sqlite3.Connection, table: str, column: str, run_id: str) -> Any:
    if column not in columns(db, table):
        return None
    query = f"SELECT {column} FROM {table} WHERE {_run_column(db, table)} = ? LIMIT 1"
    return next((value for (value,) in db.execute(query, (run_id,))), None)


def _read(database: Path, run_id: str, request: Request) -> RawLog:
    # The inbox comes first: a row leaves it only after it has reached the database.
    waiting = [
        record
        for record in _inbox(database.parent)
        if _run_id(record) == run_id and _database(database.parent, record) == database
    ]
    cursor = dict(request.cursor) if request.cursor and not waiting else {}
    stored = (
        read_store(database, partial(_load, run_id, cursor)) if database.exists() else _Stored()
    )
    _add_waiting(stored, waiting)
    if not stored.rows and not stored.continued:
        raise SamestepError(
            f"{database} holds no metrics of the run {run_id}. `samestep runs` lists its runs."
        )
    before = cursor if stored.continued else {}
    # Rows that came through the inbox may have been stored after later ones.
    rows = sorted(stored.rows, key=lambda row: row.timestamp)
    collector = RowCollector(request, before.get("rows", 0))
    damaged = _collect(rows, collector)

    config = _object(stored.config)
    first = before["first"] if before else rows[0].timestamp
    latest = rows[-1].timestamp if rows else before["latest"]
    started, updated = as_seconds(config.get("_Created") or first), as_seconds(latest)
    gpus = {match[1] for row in stored.system for key in _object(row) if (match := _GPU.match(key))}
    log = RawLog(
        collector.points(),
        step_may_count_calls=True,
        config={key: value for key, value in config.items() if not key.startswith("_")},
        started=started,
        updated=updated,
        runtime=updated - started if started and updated and updated >= started else None,
        gpus=len(gpus) or None,
        continued=stored.continued,
    )
    if not waiting:
        log.cursor = {
            "id": stored.last_id,
            "rows": collector.next_row,
            "first": first,
            "latest": latest,
        }
    if damaged:
        skipped = wording.count(damaged, "row")
        log.warnings.append(Notice("corrupt", f"{database}: skipped {skipped} holding no JSON."))
    return log


def _load(run_id: str, cursor: dict[str, Any], db: sqlite3.Connection) -> _Stored:
    run = _run_column(db, "metrics")
    stored = _Stored(
        config=_first(db, "configs", "config", run_id),
        system=[_first(db, "system_metrics", "metrics", run_id)],
    )
    seen = f"SELECT 1 FROM metrics WHERE id = ? AND {run} = ? AND timestamp = ?"
    if db.execute(seen, (cursor.get("id"), run_id, cursor.get("latest"))).fetchone():
        stored.continued, stored.last_id = True, cursor["id"]
    log_id = "log_id" if "log_id" in columns(db, "metrics") else "NULL"
    # Going by id, not by the run's index, makes a read that goes on from a cursor cheap.
    query = (
        f"SELECT id, timestamp, step, metrics, {log_id} FROM metrics "
        f"WHERE +{run} = ? AND id > ? AND id <= ? ORDER BY id"
    )
    first, last = db.execute(
        f"SELECT min(id) - 1, max(id) FROM metrics WHERE {run} = ?"
        if not stored.continued
        else "SELECT ?, max(id) FROM metrics",
        (stored.last_id if stored.continued else run_id,),
    ).fetchone()
    for start in range(first or 0, last or 0, _ROWS_A_QUERY):
        for row_id, *row in db.execute(query, (run_id, start, min(start + _ROWS_A_QUERY, last))):
            stored.rows.append(_Row(*row))
            stored.last_id = row_id
    if stored.continued and any(row.timestamp < cursor["latest"] for row in stored.rows):
        return _load(run_id, {}, db)
    return stored


def _add_waiting(stored: _Stored, waiting: Iterable[dict[str, Any]]) -> None:
    known = {row.log_id for row in stored.rows}
    for record in waiting:
        log_id = record.get("log_id")
        if record["kind"] == "system_metric":
            stored.system.append(record.get("metrics"))
        elif log_id is None or log_id not in known:
            known.add(log_id)
            timestamp = record.get("timestamp") or ""
            stored.rows.append(_Row(timestamp, record.get("step"), record.get("metrics"), log_id))
            stored.config = record.get("config") or stored.config


def _collect(rows: Iterable[_Row], collector: RowCollector) -> int:
    """Returns the number of rows that could not be read."""
    damaged = 0
    for row in rows:
        metrics = _parsed(row.metrics)
        if metrics is None:
            damaged += 1
            continue
        # Trackio puts `__` before the names that it keeps for itself, such as `step`.
        logged = {key.removeprefix("__"): value for key, value in metrics.items()}
        collector.add(logged, row.step, as_seconds(row.timestamp))
    return damaged


def _inbox(folder: Path) -> list[dict[str, Any]]:
    try:
        return list(_waiting_records(folder / "inbox")) if (folder / "inbox").is_dir() else []
    except PermissionError:
        return []


def _waiting_records(inbox: Path) -> Iterator[dict[str, Any]]:
    for fragment in sorted(inbox.glob("*/" + "[0-9]" * 8 + ".jsonl")):
        try:
            records = list(JsonLines(fragment))
        except (OSError, SamestepError):
            if fragment.exists():
                raise
            continue  # Trackio has just moved it into the database
        for record in records:
            if record.get("kind") in ("metric", "system_metric") and record.get("run"):
                yield record


def _database(folder: Path, record: dict[str, Any]) -> Path:
    name = re.sub(r"[^\w-]", "", str(record.get("project")))
    return folder / f"{name or 'default'}.db"


def _run_id(record: dict[str, Any]) -> str:
    return str(record.get("run_id") or record["run"])


def _parsed(value: Any) -> dict[str, Any] | None:
    if isinstance(value, str | bytes):
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            return None
    return value if isinstance(value, dict) else None


def _object(value: Any) -> dict[str, Any]:
    return _parsed(value) or {}
