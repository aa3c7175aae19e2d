"""Runs on a W&B server, read through the `wandb` client."""

import threading
import time
from typing import Any

from samestep.sources.base import RawLog, Request, RunRef
from samestep.sources.rows import as_seconds
from samestep.sources.wandb_cloud.client import Client, connect
from samestep.sources.wandb_cloud.credentials import has_credentials
from samestep.sources.wandb_cloud.run import read_run, status

__all__ = ["has_credentials", "list_runs", "open_run"]

_FRESH_SECONDS = 30.0


def list_runs(entity: str | None, project: str, name: str | None = None) -> list[RunRef]:
    """A project's runs, oldest first; with `name`, those of that name or id."""
    client = connect()
    refs = [_ref(client, run, whole=False) for run in client.runs(entity, project, name)]
    return [ref for ref in refs if name in (None, ref.name, ref.id)]


def open_run(entity: str | None, project: str, run_id: str) -> RunRef:
    client = connect()
    return _ref(client, client.run(entity, project, run_id), whole=True)


def _ref(client: Client, run: Any, whole: bool) -> RunRef:
    """`whole` says that the client has fetched the run's config too, which a listing does not."""
    path = f"{run.entity}/{run.project}/{run.id}"
    fresh_until = time.monotonic() + _FRESH_SECONDS if whole else 0.0
    in_use = threading.Lock()

    def read(request: Request) -> RawLog:
        nonlocal fresh_until
        with in_use, client.explaining(f"run {path}"):
            if time.monotonic() > fresh_until:
                run.load_full_data(force=True)
            fresh_until = 0.0
            return read_run(client, run, request)

    return RunRef(
        name=getattr(run, "display_name", None) or run.id,
        id=run.id,
        source="wandb",
        address=f"wandb:{path}",
        read=read,
        status=status(run),
        started=as_seconds(getattr(run, "created_at", None)),
        group=getattr(run, "group", None) or None,
    )
