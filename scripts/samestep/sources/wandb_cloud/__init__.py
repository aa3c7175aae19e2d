"""Runs on a W&B server, read with the queries that W&B's own client sends.

The client takes seconds to start and four requests a run, so it is used only to sign in with an
identity token.
"""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from samestep.errors import UnavailableError
from samestep.sources.base import RawLog, Request, RunRef
from samestep.sources.wandb_cloud.api import Api, connect
from samestep.sources.wandb_cloud.credentials import has_credentials
from samestep.sources.wandb_cloud.record import Record
from samestep.sources.wandb_cloud.run import read_run

__all__ = ["has_credentials", "list_runs", "open_run"]

RUNS_A_BATCH = 25

_FRESH_SECONDS = 30.0


def list_runs(entity: str | None, project: str, name: str | None = None) -> list[RunRef]:
    """A project's runs, oldest first; with `name`, those of that name or id."""
    api = connect()
    filters = {"$or": [{"display_name": name}, {"name": name}]} if name else {}
    with api.well_formed():
        listed = api.runs(entity or api.default_entity(), project, filters)
        listed = [record for record in listed if name in (None, record.name, record.id)]
        batches = (listed[at : at + RUNS_A_BATCH] for at in range(0, len(listed), RUNS_A_BATCH))
        return [ref for batch in batches for ref in _Batch(api, batch).refs()]


def open_run(entity: str | None, project: str, run_id: str) -> RunRef:
    api = connect()
    with api.well_formed():
        record = api.run(entity or api.default_entity(), project, run_id)
        return _Batch(api, [record], whole=True).refs()[0]


class _Batch:
    """Neighbours in a listing. W&B limits requests, so the first read fetches all their records."""

    def __init__(self, api: Api, listed: Sequence[Record], whole: bool = False) -> None:
        self._api, self._listed = api, listed
        self._lock = threading.Lock()
        self._unused = {record.id: record for record in listed} if whole else None
        self._fetched = time.monotonic()

    def refs(self) -> list[RunRef]:
        return [
            RunRef(
                name=record.name,
                id=record.id,
                source="wandb",
                address=f"wandb:{record.entity}/{record.project}/{record.id}",
                read=partial(self._read, record),
                status=record.status,
                started=record.started,
                group=record.group,
            )
            for record in self._listed
        ]

    def _read(self, listed: Record, request: Request) -> RawLog:
        with self._api.well_formed():
            record = self._take(listed) or self._api.run(listed.entity, listed.project, listed.id)
            return read_run(self._api, record, request)

    def _take(self, listed: Record) -> Record | None:
        """A run's whole record serves once, while it is fresh."""
        with self._lock:
            if self._unused is None:
                self._unused = {}
                filters = {"name": {"$in": [record.id for record in self._listed]}}
                # A server may give up on many large records at once, and still give each alone.
                with suppress(UnavailableError):
                    found = self._api.runs(listed.entity, listed.project, filters, whole=True)
                    self._unused = {record.id: record for record in found}
                self._fetched = time.monotonic()
            record = self._unused.pop(listed.id, None)
        fresh = time.monotonic() - self._fetched < _FRESH_SECONDS
        # A record that says nothing of the history is asked for again, on its own.
        return record if record and fresh and record.last_step is not None else None
