"""Read one event file: its scalars in bulk, and the few other records one at a time."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from samestep.model import Indices
from samestep.sources import wire
from samestep.sources.columns import UNWANTED, Columns, bookmark, open_log
from samestep.sources.tensorboard import bulk, events
from samestep.sources.tensorboard.records import Records, Window

# Up to this many records are sooner read one by one than field by field.
_FEW = 16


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
            parts.append(_decode(window, number, found))
            advance(len(window.data))
        found.mark = bookmark(file, records.offset)
    found.points = Columns.join(parts)
    found.damage += records.damage
    found.too_long = records.too_long
    return found


def _decode(window: Window, number: Callable[[str], int], found: EventFile) -> Columns:
    passes = [bulk.single_scalars(window, number)]
    if len(passes[0].rest) > _FEW:
        with suppress(wire.WireError):  # reading one by one finds the record at fault
            passes.append(bulk.other_summaries(window, passes[0].rest, number))
    for wall in (wall for decoded in passes for wall in decoded.span):
        found.saw_scalar(wall)
    odd = _one_by_one(window, passes[-1].rest, number, found)
    parts = [decoded.points for decoded in passes] + ([Columns.of(odd)] if odd else [])
    points = Columns.join(parts)
    return points if any(points is part for part in parts) else points.in_order()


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
