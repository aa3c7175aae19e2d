"""Runs on an MLflow server or a Databricks workspace, over REST."""

import functools
import os
import re
import threading
import time
from typing import Any

import numpy as np

from samestep.errors import SamestepError, UnavailableError
from samestep.progress import progress
from samestep.sources.base import Points, RawLog, Request, RunRef
from samestep.sources.mlflow import records
from samestep.sources.mlflow.access import access_to
from samestep.sources.mlflow.records import RunInfo
from samestep.sources.mlflow.rest import Rest
from samestep.threads import in_threads

POINTS_A_PAGE = 25_000
RUNS_A_PAGE = 1000

_EXPERIMENTS_A_SEARCH = 100
_KEYS_AT_ONCE = 4
_FRESH_SECONDS = 30.0
_RUN_ID = re.compile(r"[0-9a-f]{32}")
_SETTINGS = ("MLFLOW_", "DATABRICKS_")
_CONNECTING = threading.Lock()


def list_runs(uri: str, name: str | None = None) -> list[RunRef]:
    """The runs that are not deleted, oldest first; with `name`, those of that name or id."""
    server = _server(uri)
    if name and _RUN_ID.fullmatch(name):
        try:
            return [open_run(uri, name)]
        except SamestepError as error:
            if error.code != "not-found":
                raise
    search: dict[str, Any] = {"max_results": RUNS_A_PAGE, "run_view_type": "ACTIVE_ONLY"}
    # MLflow's filters have no dependable way to escape a quote.
    if name and name.isprintable() and not re.search(r"['\"\\]", name):
        search["filter"] = f"tags.`mlflow.runName` = '{name}'"
    refs: dict[str, RunRef] = {}
    with server.well_formed():
        pages = server.pages("POST", "experiments/search", {"max_results": 1000}, "experiments")
        experiments = [experiment["experiment_id"] for page in pages for experiment in page]
        for start in range(0, len(experiments), _EXPERIMENTS_A_SEARCH):
            search["experiment_ids"] = experiments[start : start + _EXPERIMENTS_A_SEARCH]
            for page in server.pages("POST", "runs/search", search, "runs"):
                # A run that starts meanwhile moves the pages, so one may come twice.
                refs |= {(ref := _ref(server, record)).id: ref for record in page}
    found = [ref for ref in refs.values() if name in (None, ref.name, ref.id)]
    return sorted(found, key=lambda ref: ref.started or 0)


def open_run(uri: str, run_id: str) -> RunRef:
    server = _server(uri)
    with server.well_formed():
        return _ref(server, _record(server, run_id))


def _server(uri: str) -> Rest:
    settings = [item for item in os.environ.items() if item[0].startswith(_SETTINGS)]
    with _CONNECTING:
        return _connect(uri.strip(), frozenset(settings))


@functools.lru_cache(maxsize=8)
def _connect(uri: str, settings: object) -> Rest:
    """One connection pool and one rate limit for a server, for as long as its settings last."""
    return Rest(access_to(uri))


def _record(server: Rest, run_id: str) -> dict[str, Any]:
    record: dict[str, Any] = server.call("GET", "runs/get", {"run_id": run_id})["run"]
    return record


def _pairs(record: dict[str, Any], kind: str) -> dict[str, str]:
    return {pair["key"]: pair.get("value", "") for pair in record.get("data", {}).get(kind, ())}


def _info(record: dict[str, Any]) -> RunInfo:
    info = record["info"]
    return RunInfo(
        id=info.get("run_id") or info["run_uuid"],
        name=info.get("run_name"),
        status=records.STATUSES.get(info.get("status"), "unknown"),
        start_ms=float(info.get("start_time") or 0),
        end_ms=float(info.get("end_time") or 0),
        tags=_pairs(record, "tags"),
        deleted=info.get("lifecycle_stage") == "deleted",
    )


def _ref(server: Rest, record: dict[str, Any]) -> RunRef:
    info, listed = _info(record), time.monotonic()
    unused = iter([record])

    def read(request: Request) -> RawLog:
        # What the listing brought saves the first read a request.
        known = next(unused, None) if time.monotonic() - listed < _FRESH_SECONDS else None
        with server.well_formed():
            return _read(server, known or _record(server, info.id), request)

    return info.ref(f"mlflow:{info.id}", read)


def _read(server: Rest, record: dict[str, Any], request: Request) -> RawLog:
    info = _info(record)
    latest = {point["key"]: point for point in record.get("data", {}).get("metrics", ())}
    keys = records.wanted_keys(sorted(latest), request)
    points = {}
    with progress("MLflow", len(keys), "metric") as advance:
        histories = in_threads(lambda key: _history(server, info, latest[key]), keys, _KEYS_AT_ONCE)
        for key, history in zip(keys, histories, strict=True):
            points[key] = history
            advance(1)
    return records.to_log(info, _pairs(record, "params"), latest, points)


def _history(server: Rest, info: RunInfo, latest: dict[str, Any]) -> Points:
    # Without max_results, servers from 3.4 to 3.13 send nothing. The bulk endpoints sample.
    fields = {"run_id": info.id, "metric_key": latest["key"], "max_results": POINTS_A_PAGE}
    pages = [
        np.array([_row(point) for point in page], dtype=np.float64).reshape(-1, 3)
        for page in server.pages("GET", "metrics/get-history", fields, "metrics")
    ]
    ms, value, step = np.concatenate(pages).T
    # The run's record names the point with the highest step, so a history without it is cut short.
    if not (step >= _row(latest)[2]).any():
        raise UnavailableError(
            f"{server.name} sent only part of {latest['key']} for the run {info.title}: "
            f"{len(step)} points, without the one at step {_row(latest)[2]:.0f}. Try again."
        )
    return records.to_points(ms, value, step)


def _row(point: dict[str, Any]) -> tuple[float, float, float]:
    # Protobuf's JSON may leave out a zero, and writes NaN and long integers as text.
    return (
        float(point.get("timestamp", 0)),
        float(point.get("value", 0)),
        float(point.get("step", 0)),
    )
