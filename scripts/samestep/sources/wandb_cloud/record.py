"""What a W&B server says of a run, apart from its history."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from samestep.model import Status
from samestep.sources.rows import as_number, as_seconds

Row = dict[str, Any]

_STATUSES: dict[str, Status] = {
    "running": "running",
    "finished": "finished",
    "failed": "failed",
    "crashed": "crashed",
    "killed": "killed",
    "pending": "pending",
    "preempting": "running",
    "preempted": "killed",
}


@dataclass(frozen=True)
class Record:
    """A listing fills in only as far as `started`."""

    entity: str
    project: str
    id: str
    name: str
    status: Status
    group: str | None
    started: float | None
    updated: float | None
    runtime: float | None
    config: dict[str, Any]
    # What the client that logged the run noted in its config.
    private: dict[str, Any]
    rows: int
    last_step: int | None


def to_record(
    entity: str, project: str, node: Mapping[str, Any], last_chance: bool = False
) -> Record:
    """The summary can lag behind the history, so its step stands in only at the `last_chance`."""
    config = {
        key: entry["value"] if isinstance(entry, dict) and "value" in entry else entry
        for key, entry in as_object(node.get("config")).items()
        if key != "wandb_version"
    }
    private = config.pop("_wandb", None)
    summary = as_object(node.get("summaryMetrics"))
    guess = summary.get("_step") if last_chance else None
    last_step = as_object(node.get("historyKeys")).get("lastStep", guess)
    return Record(
        entity=entity,
        project=project,
        id=node["name"],
        name=node.get("displayName") or node["name"],
        status=_STATUSES.get(node.get("state", ""), "unknown"),
        group=node.get("group") or None,
        started=as_seconds(node.get("createdAt")),
        updated=as_seconds(node.get("heartbeatAt")) or as_number(summary.get("_timestamp")),
        runtime=as_number(summary.get("_runtime")),
        config=config,
        private=private if isinstance(private, dict) else {},
        rows=int(node.get("historyLineCount") or 0),
        last_step=None if last_step is None else int(last_step),
    )


def as_object(sent: Any) -> dict[str, Any]:
    """Objects mostly come as JSON inside a string, which may hold raw control characters."""
    found = json.loads(sent, strict=False) if sent and isinstance(sent, str | bytes) else sent
    return found if isinstance(found, dict) else {}


def step_of(row: Row) -> float:
    return as_number(row.get("_step")) or 0
