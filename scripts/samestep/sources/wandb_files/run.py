"""Join the files of a run into one log: resumes, rewinds, and the parent of a fork."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from samestep.progress import progress
from samestep.sources.base import Points, RawLog, Request
from samestep.sources.columns import BAD_CURSOR, Columns, Keys, damage_notices, still_holds
from samestep.sources.wandb_files import lineage
from samestep.sources.wandb_files.facts import axis_of
from samestep.sources.wandb_files.run_file import STEP_KEY, WALL_KEY, RunFile, read_file


def read_run(paths: list[Path], request: Request) -> RawLog:
    with progress("Reading W&B run files", None, "B") as advance:
        with suppress(*BAD_CURSOR):
            if request.cursor and (log := _Reader(request, advance).read_on(paths, request.cursor)):
                return log
        return _Reader(request, advance).read_all(paths)


class _Reader:
    def __init__(self, request: Request, advance: Callable[[int], None]) -> None:
        self._request, self._advance = request, advance
        self._axis_keys = {STEP_KEY, WALL_KEY}
        self._keys = Keys(self._wants)

    def _wants(self, key: str) -> bool:
        return key in self._axis_keys or self._request.wants(key)

    def _read(self, path: Path, **where: int) -> RunFile:
        return read_file(path, self._keys, self._advance, self._request.wanted is not None, **where)

    def read_all(self, paths: list[Path]) -> RawLog:
        own, ranks = lineage.one_rank([self._read(path) for path in paths])
        files = lineage.with_ancestors(own, self._read)
        branches = lineage.cut_at_branches(files)
        axes = {name: axis for file in files for name, axis in file.facts.axes.items()}
        if not all(map(self._wants, filter(None, axes.values()))):
            # The request would have had an axis skipped, which only the file could tell us.
            self._axis_keys |= set(axes.values())
            self._keys = Keys(self._wants)
            return self.read_all(paths)
        firsts = np.cumsum([0, *(file.records for file in files)]).tolist()
        log = self._log(files, firsts, axes)
        filled = [at for at, file in zip(firsts, files, strict=False) if file.points.size]
        log.sessions = [float(first) for first in filled[1:]]
        for file in own:
            log.config |= file.facts.config
        last = own[-1]
        log.status, log.updated = last.facts.status(last.modified), last.facts.updated
        log.started = own[0].facts.started
        log.runtime = _runtime(own)
        log.gpus = last.facts.gpus or _gpus_in_metadata(last.path)
        log.warnings = damage_notices({file.path: file.damage for file in files})
        stopped = own[:-1] if log.status == "running" else own
        log.warnings += ranks + branches + [n for file in stopped for n in lineage.no_exit(file)]
        log.cursor = {
            "runs": {str(file.path): file.mark for file in own},
            "records": firsts[-1],
            "axes": axes,
            "ending": last.facts.ending,
            **{name: getattr(log, name) for name in ("started", "updated", "runtime", "gpus")},
        }
        return log

    def read_on(self, paths: list[Path], cursor: Mapping[str, Any]) -> RawLog | None:
        """The rows that a live run has added, or None if anything else has happened."""
        marks = cursor.get("runs", {})
        if list(marks) != list(map(str, paths)):
            return None
        if not all(still_holds(path, marks[str(path)]) for path in paths):
            return None
        self._axis_keys |= set(cursor["axes"].values())
        *earlier, last = [self._read(path, offset=marks[str(path)][0]) for path in paths]
        if any(file.records for file in earlier) or last.has_settings or last.damage:
            return None
        if last.records and (last.facts.ending or cursor["ending"]):
            return None
        last.facts.ending = cursor["ending"]
        last.facts.saw_time(cursor["updated"] or 0.0)
        log = self._log([last], [cursor["records"]], cursor["axes"])
        log.continued, log.status = True, last.facts.status(last.modified)
        log.started, log.updated, log.gpus = cursor["started"], last.facts.updated, cursor["gpus"]
        if log.updated and cursor["updated"]:
            log.runtime = (cursor["runtime"] or 0.0) + log.updated - cursor["updated"]
        log.warnings = lineage.no_exit(last) if log.status == "unknown" else []
        log.cursor = dict(cursor) | {
            "runs": marks | {str(last.path): last.mark},
            "records": cursor["records"] + last.records,
            "updated": log.updated,
            "runtime": log.runtime,
        }
        return log

    def _log(self, files: list[RunFile], firsts: list[int], axes: dict[str, str]) -> RawLog:
        joined = Columns.join(
            file.points._replace(order=file.points.order + first)
            for file, first in zip(files, firsts, strict=False)
        )
        points = {
            key: _without_unknown_axes(found)
            for key, found in joined.by_key(self._keys.names).items()
        }
        own_axes = {key: axis_of(axes, key) for key in points}
        return RawLog(
            points,
            step_may_count_calls=True,
            axis_of={k: axis for k, axis in own_axes.items() if axis in points and axis != k},
        )


def _without_unknown_axes(points: Points) -> Points:
    step, wall = (
        None if axis is None or np.isnan(axis).all() else axis
        for axis in (points.step, points.wall)
    )
    return Points(points.value, points.order, step, wall)


def _runtime(files: list[RunFile]) -> float | None:
    """An exit record of an online resume counts earlier sessions too, so those are not added."""
    if len(files) == 1 and files[0].facts.runtime:
        return files[0].facts.runtime
    spans = [(file.facts.started, file.facts.updated) for file in files]
    return sum(updated - started for started, updated in spans if started and updated) or None


def _gpus_in_metadata(path: Path) -> int | None:
    """Older clients keep the machine's description beside the run file."""
    with suppress(OSError, ValueError, RecursionError, TypeError, KeyError, OverflowError):
        machine = json.loads((path.parent / "files" / "wandb-metadata.json").read_bytes())
        return int(machine["gpu_count"])
    return None
