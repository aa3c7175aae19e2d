"""Join the event files of a run into one log, or read only what they gained since a cursor."""

from collections.abc import Mapping
from contextlib import suppress
from itertools import accumulate
from typing import Any

import numpy as np

from samestep.model import Floats
from samestep.notices import Notice
from samestep.progress import progress
from samestep.sources.base import RawLog, Request
from samestep.sources.columns import BAD_CURSOR, Columns, Keys, damage_notices, still_holds
from samestep.sources.tensorboard.event_file import EventFile, read_file
from samestep.sources.tensorboard.layout import Folder
from samestep.sources.tensorboard.records import LONGEST
from samestep.sources.tensorboard.writers import Session, arrange
from samestep.wording import count


def read_run(folders: list[Folder], request: Request) -> RawLog:
    with suppress(*BAD_CURSOR):
        if request.cursor and (log := _read_on(folders, request, request.cursor)):
            return log
    return _read_all(folders, request)


def _read_all(folders: list[Folder], request: Request) -> RawLog:
    keys = Keys(request.wants)
    groups = _read_files(folders, keys, {})
    files = [file for group in groups for file in group]
    _drop_placeholders(files, keys.names)
    arranged = [arrange(group, keys.names) for group in groups]
    streams = [writers.sessions for writers in arranged if writers.sessions]
    points, starts = _merge(streams, 0)
    # Only a folder's one latest writer can grow without changing how the files fit together.
    growing = [stream[-1][0].path for stream in streams if len(stream[-1]) == 1]
    log = RawLog(points.by_key(keys.names), has_rows=False, sessions=starts)
    for file in sorted(files, key=lambda file: file.opened):
        log.config |= file.config
    log.warnings = _losses(files) + [item for writers in arranged for item in writers.warnings]
    if timed := [file for file in files if file.has_scalars]:
        log.started = min(min(file.opened, file.first) for file in timed)
        log.updated = max(file.last for file in timed)
        log.runtime = _runtime(timed)
    log.cursor = _cursor(log, files, [str(path) for path in growing], points.size)
    return log


def _read_on(folders: list[Folder], request: Request, cursor: Mapping[str, Any]) -> RawLog | None:
    """What was appended since, or None if anything else has happened."""
    paths = [path for folder in folders for path in folder.files]
    marks = cursor.get("events", {})
    if set(marks) != set(map(str, paths)) or not all(still_holds(p, marks[str(p)]) for p in paths):
        return None
    keys = Keys(request.wants)
    files = [file for group in _read_files(folders, keys, marks) for file in group]
    grown = [file for file in files if file.has_scalars]
    if any(file.purges or file.config or file.damage or file.too_long for file in files):
        return None
    if not cursor["growing"] or any(str(file.path) not in cursor["growing"] for file in grown):
        return None
    _drop_placeholders(files, keys.names)
    points, _ = _merge([[[file]] for file in grown], cursor["points"])
    updated = max([cursor["updated"], *(file.last for file in grown)])
    log = RawLog(
        points.by_key(keys.names),
        has_rows=False,
        started=cursor["started"],
        updated=updated,
        runtime=cursor["runtime"] + updated - cursor["updated"],
        continued=True,
    )
    log.cursor = _cursor(log, files, cursor["growing"], cursor["points"] + points.size)
    return log


def _cursor(log: RawLog, files: list[EventFile], growing: list[str], points: int) -> dict[str, Any]:
    return {
        "events": {str(file.path): file.mark for file in files},
        "growing": growing,
        "points": points,
        "started": log.started,
        "updated": log.updated,
        "runtime": log.runtime,
    }


def _read_files(
    folders: list[Folder], keys: Keys, marks: Mapping[str, list[int]]
) -> list[list[EventFile]]:
    with progress("Reading event files", None, "B") as advance:

        def read(folder: Folder) -> list[EventFile]:
            def number(tag: str) -> int:
                return keys.number(folder.prefix + tag + folder.suffix)

            return [
                read_file(path, number, advance, marks.get(str(path), [0])[0])
                for path in folder.files
            ]

        return [read(folder) for folder in folders]


def _drop_placeholders(files: list[EventFile], names: list[str]) -> None:
    """Drop what is written only to fill TensorBoard's table of hyperparameters."""
    for file in files:
        if "hp_metric" in names:
            key, value = file.points[:2]
            file.points = file.points.take((key != names.index("hp_metric")) | (value != -1))
        # `add_hparams` opens a file of its own and repeats final scores there, at step 0.
        if file.config and len(files) > 1 and not file.points.step.any():
            curves = [other.points.key for other in files if other.points.step.any()]
            repeated = np.isin(file.points.key, np.concatenate([*curves, []]))
            file.points = file.points.take(~repeated)


def _merge(streams: list[list[Session]], first: int) -> tuple[Columns, list[float]]:
    """All points in written order, and where the first stream's later sessions begin."""
    files = [file for stream in streams for session in stream for file in session]
    points = Columns.join(file.points for file in files)
    main = streams[0] if streams else []
    sizes = (sum(file.points.size for file in session) for session in main)
    starts = list(accumulate(filter(None, sizes)))[:-1]
    if len(files) > len(main):
        # Files that were open together are interleaved by their clocks.
        clock = np.concatenate([times for stream in streams for times in _clocks(stream)])
        index = np.argsort(clock, kind="stable")
        points = points.take(index)
        starts = np.flatnonzero(np.isin(index, starts)).tolist()
    order = np.arange(first, first + points.size, dtype=np.float64)
    return points._replace(order=order), [float(first + start) for start in starts]


def _clocks(stream: list[Session]) -> list[Floats]:
    """Each file's wall times, held back from falling within it or from session to session."""
    clocks, floor = [], -np.inf
    for session in stream:
        clocks += [np.fmax.accumulate(np.fmax(file.points.wall, floor)) for file in session]
        floor = max(clock.max(initial=floor) for clock in clocks[-len(session) :])
    return clocks


def _runtime(files: list[EventFile]) -> float:
    """The time during which some file was being written, which leaves out waits in a queue."""
    total, reached = 0.0, -np.inf
    for first, last in sorted((file.first, file.last) for file in files):
        total += max(0.0, last - max(first, reached))
        reached = max(reached, last)
    return total


def _losses(files: list[EventFile]) -> list[Notice]:
    return damage_notices({file.path: file.damage for file in files}) + [
        Notice(
            "record-too-long",
            f"{file.path} has {count(file.too_long, 'record')} of over {LONGEST >> 20} MB, "
            "probably video or a graph, which went unread with any scalars in them.",
        )
        for file in files
        if file.too_long
    ]
