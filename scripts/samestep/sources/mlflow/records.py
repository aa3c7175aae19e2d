"""What MLflow's records mean, whichever kind of store they came from."""

import ast
import json
import re
import sys
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from samestep.model import Floats, Status
from samestep.notices import Notice
from samestep.sources.base import Points, RawLog, Request, RunRef

# In the order of the numbers that the file store gives them, from 1.
STATUSES: dict[str, Status] = {
    "RUNNING": "running",
    "SCHEDULED": "pending",
    "FINISHED": "finished",
    "FAILED": "failed",
    "KILLED": "killed",
}
_NAME_TAG = "mlflow.runName"
_GROUP_TAGS = ("group", "run_group", "mlflow.parentRunId")
TAGS = (_NAME_TAG, *_GROUP_TAGS)

# MLflow's own monitor; on a cluster a node's id comes before the name.
_SYSTEM = re.compile(r"system/(.+/)?(?:gpu_(\d+)|cpu|system_memory|disk|network)_")
_SMALL_NUMBER = re.compile(r"-?\d+(\.\d*)?[eE]-\d+")
_WORDS = {"True": True, "False": False, "None": None}


@dataclass(frozen=True)
class RunInfo:
    """A run's own record. Times are Unix milliseconds."""

    id: str
    name: str | None
    status: Status
    start_ms: float | None
    end_ms: float | None
    tags: Mapping[str, str]
    deleted: bool = False

    @property
    def title(self) -> str:
        return self.tags.get(_NAME_TAG) or self.name or self.id

    @property
    def started(self) -> float | None:
        return self.start_ms / 1000 if self.start_ms else None

    @property
    def ended(self) -> float | None:
        # A run that was taken up again keeps the end of its earlier session.
        return self.end_ms / 1000 if self.end_ms and self.status != "running" else None

    def ref(
        self, address: str, read: Callable[[Request], RawLog], covers: tuple[Path, ...] = ()
    ) -> RunRef:
        return RunRef(
            name=self.title,
            id=self.id,
            source="mlflow",
            address=address,
            read=read,
            status=self.status,
            started=self.started,
            group=next(filter(None, map(self.tags.get, _GROUP_TAGS)), None),
            covers=covers,
        )


def wanted_keys(keys: Collection[str], request: Request) -> list[str]:
    """The keys to read. The machine's own measurements are read only when they are asked for."""
    if request.wanted is None:
        return [key for key in keys if not _SYSTEM.match(key)]
    return [key for key in keys if request.wanted(key)]


def to_points(ms: Floats, value: Floats, step: Floats) -> Points:
    """One metric's points, given as the store holds them."""
    # Asynchronous logging stores batches out of turn, which would look like restarts.
    if (ms[1:] < ms[:-1]).any() and (step[1:] < step[:-1]).any():
        turn = np.lexsort((step, ms))
        ms, value, step = ms[turn], value[turn], step[turn]
    # SQL stores cannot hold an infinity, and keep the largest float in its place.
    value = np.where(np.abs(value) == sys.float_info.max, np.copysign(np.inf, value), value)
    return Points(value, np.maximum.accumulate(ms), np.ascontiguousarray(step), ms / 1000)


def to_log(
    info: RunInfo,
    params: Mapping[str, str],
    keys: Collection[str],
    points: dict[str, Points],
    earlier: Mapping[str, float] | None = None,
) -> RawLog:
    """The run. `earlier` is `latest_times` of a previous read, which `points` go on from."""
    latest = latest_times(points, earlier)
    updated = info.ended or (max(latest.values()) / 1000 if latest else None)
    runtime = updated - info.started if updated and info.started else -1
    gpus = {match.groups() for key in keys if (match := _SYSTEM.match(key)) and match[2]}
    log = RawLog(
        points,
        has_rows=False,
        config={key: _typed(text) for key, text in params.items()},
        status=info.status,
        started=info.started,
        updated=updated,
        runtime=runtime if runtime >= 0 else None,
        gpus=len(gpus) or None,
        continued=earlier is not None,
    )
    if info.deleted:
        log.warnings.append(Notice("deleted", f"{info.title} is marked as deleted in MLflow."))
    return log


def latest_times(
    points: Mapping[str, Points], earlier: Mapping[str, float] | None
) -> dict[str, float]:
    """When each key was last logged."""
    return {**(earlier or {}), **{key: float(found.order[-1]) for key, found in points.items()}}


def follows(points: Mapping[str, Points], earlier: Mapping[str, float]) -> bool:
    """Whether these points all come after those of a previous read."""
    return all(found.order[0] >= earlier.get(key, -np.inf) for key, found in points.items())


def _typed(text: str) -> Any:
    """Undo the `str()` that MLflow applies to a parameter. `007` and `1.10` stay as they are."""
    if text in _WORDS:
        return _WORDS[text]
    try:
        if text.startswith(("[", "{", "(")):
            return json.loads(json.dumps(ast.literal_eval(text)))
        number = int(text) if text.lstrip("-").isdigit() else float(text)
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return text
    return number if str(number) == text or _SMALL_NUMBER.fullmatch(text) else text
