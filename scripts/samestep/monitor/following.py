"""Read a growing log again without parsing what has been read already.

The points so far are kept in the cache, as an index and a file of float64 columns that only
grows. The result is the whole history, as a fresh read gives it. A cache that is damaged or cannot
be written only costs time.
"""

import contextlib
import json
import os
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from samestep import __version__
from samestep.masking import mask_value
from samestep.model import Floats
from samestep.notices import Guess, Notice, distinct
from samestep.sources.base import Points, RawLog, Request, RunRef
from samestep.userdirs import write_atomically

# A shorter log is read again as quickly as its cache.
LEAST_POINTS = 10_000
_MOST_PIECES = 200
_COLUMNS = ("value", "order", "step", "wall")
# These describe how the log ended when it was read, not its history.
_PASSING = ("torn-record", "no-exit")


@dataclass
class _Index:
    """For each key and column: the offset and length of its pieces, in values."""

    version: str = __version__
    about: dict[str, Any] = field(default_factory=dict)
    pieces: dict[str, dict[str, list[tuple[int, int]]]] = field(default_factory=dict)
    length: int = 0
    checksum: int = 0
    appends: int = 0


def followed(ref: RunRef, folder: Path) -> RunRef:
    """The same run, read through a cache in `folder`. One process at a time may use that."""
    return replace(ref, read=lambda request: _read(ref, folder))


def _read(ref: RunRef, folder: Path) -> RawLog:
    index = _load_index(folder)
    log = ref.read(Request(cursor=index.about.get("cursor")))
    added = log.points
    if log.continued:
        try:
            log = _joined(index, folder, log)
        except (OSError, ValueError, LookupError, TypeError):
            log = ref.read(Request())
    if not log.continued or index.appends >= _MOST_PIECES:
        index, added = _Index(), log.points
    with contextlib.suppress(OSError):
        if log.cursor is None or sum(len(p.value) for p in log.points.values()) < LEAST_POINTS:
            (folder / "index.json").unlink(missing_ok=True)
        elif added or log.cursor != index.about.get("cursor"):
            _append(index, folder, added, log)
    return replace(log, continued=False)


def _load_index(folder: Path) -> _Index:
    with contextlib.suppress(OSError, ValueError, TypeError):
        index = _Index(**json.loads((folder / "index.json").read_bytes()))
        if index.version == __version__ and isinstance(index.about, dict):
            return index
    return _Index()


def _joined(index: _Index, folder: Path, new: RawLog) -> RawLog:
    """What was kept, followed by `new`. Raises ValueError if the two do not fit together."""
    points, checksum = {}, 0
    with (folder / "points").open("rb", buffering=0) as file:
        for key, columns in index.pieces.items():
            more = new.points.get(key)
            if more and set(columns) != {c for c in _COLUMNS if getattr(more, c) is not None}:
                raise ValueError(f"{key} has gained or lost a column")
            read: dict[str, Any] = {}
            for name, pieces in columns.items():
                read[name], part = _column(file, pieces, getattr(more, name, np.empty(0)))
                checksum += part
            points[key] = Points(**read)
    if checksum % 2**64 != index.checksum:
        raise ValueError("the cache is damaged")
    old = index.about
    return replace(
        new,
        points=points | {key: item for key, item in new.points.items() if key not in points},
        axes=old["axes"] if new.axes is None else (old["axes"] or {}) | new.axes,
        axis_of=old["axis_of"] | new.axis_of,
        epoch_base=old["epoch_base"] if new.epoch_base is None else new.epoch_base,
        sessions=sorted({*old["sessions"], *new.sessions}),
        config=old["config"] | new.config,
        warnings=list(distinct([*(Notice(**item) for item in old["warnings"]), *new.warnings])),
        guesses=list(dict.fromkeys([*(Guess(**item) for item in old["guesses"]), *new.guesses])),
    )


def _column(file: BinaryIO, pieces: list[tuple[int, int]], more: Floats) -> tuple[Floats, int]:
    """The pieces and then `more`, read straight into one array, and the pieces' checksum."""
    column = np.empty(sum(length for _, length in pieces) + len(more))
    filled = 0
    for offset, length in pieces:
        target = column[filled : filled + length].data
        if os.preadv(file.fileno(), [target], offset * 8) != length * 8:
            raise ValueError("the cache is cut short")
        filled += length
    column[filled:] = more
    return column, _sum(column[:filled])


def _sum(column: Floats) -> int:
    return int(column.view(np.uint64).sum())


def _append(index: _Index, folder: Path, added: dict[str, Points], log: RawLog) -> None:
    """The index is replaced last, so a kill leaves either the old cache or a bad checksum."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (folder / "points").open("r+b" if index.length else "wb") as file:
        file.seek(index.length * 8)
        for key, points in added.items():
            for name in _COLUMNS:
                if (values := getattr(points, name)) is not None:
                    column = np.ascontiguousarray(values, dtype=np.float64)
                    file.write(column.data)
                    pieces = index.pieces.setdefault(key, {}).setdefault(name, [])
                    pieces.append((index.length, len(column)))
                    index.length += len(column)
                    index.checksum = (index.checksum + _sum(column)) % 2**64
    index.appends += 1
    index.about = {
        "cursor": log.cursor,
        "axes": log.axes,
        "axis_of": log.axis_of,
        "epoch_base": log.epoch_base,
        "sessions": [float(session) for session in log.sessions],
        "config": mask_value("", log.config),
        "warnings": [vars(notice) for notice in log.warnings if notice.code not in _PASSING],
        "guesses": [vars(guess) for guess in log.guesses],
    }
    document = {item.name: getattr(index, item.name) for item in fields(index)}
    data = json.dumps(document, default=str).encode()
    write_atomically(folder / "index.json", data, private=True)
