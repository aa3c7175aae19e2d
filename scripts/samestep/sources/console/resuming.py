"""Go on reading a log that has grown, without parsing all of it again.

What a line means can depend on any other line. So the last stretch that was read is parsed again
with the new lines, and they are trusted only if that stretch comes out as it did in the whole.
"""

import itertools
import zlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from samestep.sources.base import Points, RawLog
from samestep.sources.console.general import Reading, UnreadableError
from samestep.sources.console.reading import read_log

_PARSED_AGAIN = 2000
# Of those, the first have lost the lines above them, and only the last are compared.
_COMPARED = 1000


class _Counted:
    """Lines, with how many there were and a checksum of them, at the end and at `mark`."""

    def __init__(self, lines: Iterable[str], mark: int = 0) -> None:
        self.count = self.checksum = 0
        self.at_mark: int | None = None
        self.lines = self._pass_on(lines, mark)

    def _pass_on(self, lines: Iterable[str], mark: int) -> Iterator[str]:
        for line in lines:
            self.count += 1
            self.checksum = zlib.crc32(line.encode(errors="replace"), self.checksum)
            if self.count == mark:
                self.at_mark = self.checksum
            yield line


def read_from(lines: Iterable[str], path: Path, cursor: Mapping[str, Any] | None) -> RawLog | None:
    """What follows `cursor` if that is safe, else everything. `lines` may be gone through twice."""
    if cursor and "lines" in cursor and (log := _continued(lines, path, cursor)):
        return log
    counted = _Counted(lines)
    reading = read_log(counted.lines, path)
    return _with_cursor(reading, counted, list(reading.log.points)) if reading else None


def _with_cursor(reading: Reading, counted: _Counted, keys: list[str]) -> RawLog:
    log = reading.log
    if reading.can_go_on:
        log.cursor = {
            "lines": counted.count,
            "text": counted.checksum,
            "points": _checksum(log, counted.count),
            "keys": keys,
            "axes": log.axes,
            "started": log.started,
        }
    return log


def _checksum(log: RawLog, end: int) -> int:
    checksum = 0
    for key, points in sorted(log.points.items()):
        inside = (points.order > end - _COMPARED) & (points.order < end + 1)
        if inside.any():
            data = key.encode() + points.order[inside].tobytes() + points.value[inside].tobytes()
            checksum = zlib.crc32(data, checksum)
    return checksum


def _continued(lines: Iterable[str], path: Path, cursor: Mapping[str, Any]) -> RawLog | None:
    end = cursor["lines"]
    start = max(0, end - _PARSED_AGAIN)
    counted = _Counted(lines, end)
    try:
        reading = read_log(itertools.islice(counted.lines, start, None), path, start)
    except UnreadableError:
        return None
    if reading is None or not reading.can_go_on or reading.last_unused >= end + 1:
        return None
    now = (counted.at_mark, _checksum(reading.log, end), reading.log.axes)
    is_known = reading.log.points.keys() <= set(cursor["keys"])
    if not is_known or now != (cursor["text"], cursor["points"], cursor["axes"]):
        return None
    reading.log.started = cursor["started"]
    log = _with_cursor(reading, counted, cursor["keys"])
    newer = {key: _after(points, end) for key, points in log.points.items()}
    return replace(
        log,
        points={key: points for key, points in newer.items() if len(points.value)},
        sessions=[line for line in log.sessions if line > end],
        continued=True,
    )


def _after(points: Points, line: int) -> Points:
    new = points.order >= line + 1
    wall = None if points.wall is None else points.wall[new]
    return Points(points.value[new], points.order[new], wall=wall)
