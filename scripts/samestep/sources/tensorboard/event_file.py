"""Read one event file: its scalars in bulk, and the few other records one at a time."""

import functools
import math
import struct
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from samestep.model import Bools, Indices
from samestep.sources import wire
from samestep.sources.columns import UNWANTED, Columns, bookmark, open_log
from samestep.sources.tensorboard import events
from samestep.sources.tensorboard.records import Records, Window

_NO_SCALAR = -2
# Numbers that stand in for a record's own while records are grouped by their other bytes.
_STAND_INS = {4: struct.pack("<f", 1.2345678e-31), 8: struct.pack("<d", 1.2345678901e-201)}
_STAND_IN_OF = {
    struct.unpack("<f" if n == 4 else "<d", raw)[0]: raw for n, raw in _STAND_INS.items()
}
_WALL_KEY = wire.key(events.WALL_TIME, wire.FIXED64)
_STEP_KEY = wire.key(events.STEP, wire.VARINT)
_TENSOR_KEY, _DOUBLE = wire.key(8, wire.BYTES), 2


class Purge(NamedTuple):
    """A resumed writer's request to drop what was logged before, from `step` on."""

    step: int
    order: int
    wall: float


@dataclass
class EventFile:
    """What a file holds. The `order` of its points and purges is their byte offset."""

    path: Path
    points: Columns = field(init=False)
    mark: list[int] = field(init=False)
    # The wall time of the first record, and of the first and last scalar, wanted or not.
    opened: float = math.inf
    first: float = math.inf
    last: float = -math.inf
    purges: list[Purge] = field(default_factory=list)
    config: dict[str, Any] = field(default_factory=dict)
    damage: list[int] = field(default_factory=list)
    too_long: int = 0

    @property
    def has_scalars(self) -> bool:
        return self.first <= self.last

    def saw_scalar(self, wall: float) -> None:
        wall = wall if math.isfinite(wall) else 0.0
        self.first, self.last = min(self.first, wall), max(self.last, wall)


def read_file(
    path: Path, number: Callable[[str], int], advance: Callable[[int], None], offset: int = 0
) -> EventFile:
    """Read from `offset` on. `number` gives each tag's key number, or UNWANTED."""
    found, parts = EventFile(path), []
    with open_log(path) as file:
        records = Records(file, offset)
        for window in records:
            points, others = _in_bulk(window, number, found)
            odd = _one_by_one(window, others, number, found)
            parts.append(Columns.join([points, Columns.of(odd)]).in_order() if odd else points)
            advance(len(window.data))
        found.mark = bookmark(file, records.offset)
    found.points = Columns.join(parts)
    found.damage += records.damage
    found.too_long = records.too_long
    return found


def _in_bulk(
    window: Window, number: Callable[[str], int], found: EventFile
) -> tuple[Columns, Indices]:
    """The points of records that hold one scalar in the usual layout, and the other records.

    Guess where each record has its number and put a stand-in there. The summaries of one tag are
    then the same bytes, and the general parser needs to confirm the guess only once for them all.
    """
    _, buffer, start, end, offset = window
    has_step = buffer[9:].take(start) == _STEP_KEY
    step, after_step = wire.varints(buffer[10:], start)
    summary = np.where(has_step, after_step + 10, start + 9)
    after_tag = summary + 6 + buffer[5:].take(summary)
    place = after_tag + 1
    tensor = buffer.take(after_tag) == _TENSOR_KEY
    double = tensor & (buffer[3:].take(after_tag) == _DOUBLE)
    if np.count_nonzero(tensor):
        # A tensor ends with its number.
        place = np.where(tensor, place + buffer.take(place) - 3, place)
    fits = (place + 4 <= end) & (end - summary < 130) & (buffer.take(start) == _WALL_KEY)
    usual = np.flatnonzero(fits)
    place, summary, double = place.take(usual), summary.take(usual), double.take(usual)

    with np.errstate(invalid="ignore"):  # a signalling NaN is a NaN like any other
        value = _swap(buffer, place, 4, ~double).view("<f4").astype(np.float64)
    if np.count_nonzero(double):
        value[double] = _swap(buffer, place - 4, 8, double).view("<f8")[double]
    size = end.take(usual) - summary
    leaders, group = wire.alike(buffer, summary, size)
    spans = zip(summary.take(leaders).tolist(), size.take(leaders).tolist(), strict=True)
    tags = [_confirmed_tag(buffer[at : at + length].tobytes()) for at, length in spans]
    key = np.array([_NO_SCALAR if tag is None else number(tag) for tag in tags], np.intp)[group]

    fits[usual] = key != _NO_SCALAR
    walls = wire.cells(buffer[1:], 8)
    for wall in walls[start[fits][[0, -1]]].view("<f8").tolist() if fits.any() else ():
        found.saw_scalar(wall)
    wanted = np.flatnonzero(key >= 0)
    record = usual.take(wanted)
    at = start.take(record)
    points = Columns(
        key=key.take(wanted),
        value=value.take(wanted),
        order=at.astype(np.float64) + offset,
        step=(step * has_step).take(record).astype(np.float64),
        wall=walls[at].view("<f8"),
    )
    return points, np.flatnonzero(~fits)


def _swap(buffer: wire.Octets, place: Indices, width: int, which: Bools) -> NDArray[np.void]:
    """The bytes at each place. At `which` of them, a stand-in is left behind."""
    view = wire.cells(buffer, width)
    held = view[place]
    view[place[which]] = np.void(_STAND_INS[width])
    return held


@functools.lru_cache(maxsize=1 << 16)
def _confirmed_tag(summary: bytes) -> str | None:
    """The tag, if these bytes are a summary of one scalar whose number is the stand-in."""
    try:
        event = wire.Message(summary)
        values = events.values(event)
        ((tag, value),) = events.scalars(values)
    except ValueError:
        return None
    alone = len(event) == len(values) == 1
    return tag if alone and summary.count(_STAND_IN_OF.get(value, b"")) == 1 else None


def _one_by_one(
    window: Window, which: Indices, number: Callable[[str], int], found: EventFile
) -> list[tuple[int, float, float, float, float]]:
    points: list[tuple[int, float, float, float, float]] = []
    data = memoryview(window.data)
    for start, end in zip(window.start[which].tolist(), window.end[which].tolist(), strict=True):
        order = window.offset + start
        try:
            event = wire.Message(data[start:end])
            wall, step = event.double(events.WALL_TIME), event.integer(events.STEP)
            values = events.values(event)
            scalars = list(events.scalars(values))
            found.config |= events.config(values)
            found.purges += [Purge(step, order, wall)] if events.is_start(event) else []
        except wire.WireError:
            found.damage.append(order)
            continue
        if found.opened == math.inf and not values and math.isfinite(wall):
            found.opened = wall
        for tag, value in scalars:
            found.saw_scalar(wall)
            if (key := number(tag)) != UNWANTED:
                points.append((key, value, order, step, wall))
    return points
