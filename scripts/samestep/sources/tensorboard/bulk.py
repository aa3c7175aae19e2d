"""Decode a window's records together. What is not understood here is left to `events`."""

import functools
import struct
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from samestep.model import Bools, Floats, Indices
from samestep.sources import wire
from samestep.sources.columns import Columns
from samestep.sources.tensorboard import events
from samestep.sources.tensorboard.records import Window

_NO_SCALAR = -2
# Numbers that stand in for a record's own while records are grouped by their other bytes.
_STAND_INS = {4: struct.pack("<f", 1.2345678e-31), 8: struct.pack("<d", 1.2345678901e-201)}
_STAND_IN_OF = {struct.unpack("<f" if n == 4 else "<d", b)[0]: b for n, b in _STAND_INS.items()}
_WALL_KEY = wire.key(events.WALL_TIME, wire.FIXED64)
_STEP_KEY = wire.key(events.STEP, wire.VARINT)
_SIMPLE_KEY = wire.key(events.SIMPLE_VALUE, wire.FIXED32)
_TENSOR_KEY, _DOUBLE = wire.key(events.TENSOR, wire.BYTES), 2
_LARGEST_SCALAR_TENSOR = 64


class Decoded(NamedTuple):
    points: Columns
    # The wall times of the first and last scalar, wanted or not.
    span: list[float]
    # The records that are still to be read.
    rest: Indices


def single_scalars(window: Window, number: Callable[[str], int]) -> Decoded:
    """Records that hold a wall time, a step and one scalar, which nearly all records do.

    Guess where each has its number and put a stand-in there. The summaries of one tag are then
    the same bytes, and the general parser needs to confirm the guess only once for them all.
    """
    _, buffer, start, end, offset = window
    has_step = buffer[9:].take(start) == _STEP_KEY
    step, after_step = wire.varints(buffer[10:], start)
    summary = np.where(has_step, after_step + 10, start + 9)
    # The summary, its value and the value's tag each begin with a key and a one-byte length.
    after_tag = summary + 6 + buffer[5:].take(summary)
    place = after_tag + 1
    kind = buffer.take(after_tag)
    tensor = kind == _TENSOR_KEY
    double = tensor & (buffer[3:].take(after_tag) == _DOUBLE)
    if np.count_nonzero(tensor):
        # A tensor ends with its number.
        place = np.where(tensor, place + buffer.take(place) - 3, place)
    length = buffer[3:].take(summary)
    fits = (buffer.take(start) == _WALL_KEY) & (tensor | (kind == _SIMPLE_KEY))
    fits &= (length < 126) & (summary + 4 + length == end) & (place + 4 <= end)
    usual = np.flatnonzero(fits)
    place, summary, double = place.take(usual), summary.take(usual), double.take(usual)

    value = _widened(_swap(buffer, place, 4, ~double))
    if np.count_nonzero(double):
        value[double] = _swap(buffer, place - 4, 8, double).view("<f8")[double]
    summaries, group = wire.distinct(buffer, summary, end.take(usual))
    tags = map(_confirmed_tag, summaries)
    key = np.array([_NO_SCALAR if tag is None else number(tag) for tag in tags], np.intp)[group]

    fits[usual] = key != _NO_SCALAR
    walls, read = wire.cells(buffer[1:], 8), start[fits]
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
    return Decoded(points, walls[_ends(read)].view("<f8").tolist(), np.flatnonzero(~fits))


def _ends(places: Indices) -> Indices:
    return places[:: max(len(places) - 1, 1)]


def _widened(singles: NDArray[np.void]) -> Floats:
    with np.errstate(invalid="ignore"):  # a signalling NaN is a NaN like any other
        return singles.view("<f4").astype(np.float64)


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
    alone = len(event) == len(values) == 1 and value in _STAND_IN_OF
    return tag if alone and summary.count(_STAND_IN_OF[value]) == 1 else None


def other_summaries(window: Window, which: Indices, number: Callable[[str], int]) -> Decoded:
    """Field by field: read merged summaries and long tags, and pass over images and histograms."""
    buffer, start = wire.padded(window.data), window.start.take(which)
    fields = wire.split(buffer, start, window.end.take(which))
    summaries = fields.only(events.SUMMARY)
    values = wire.split(buffer, summaries.value, summaries.end).only(events.VALUE)
    record = summaries.message.take(values.message)
    parts = wire.split(buffer, values.value, values.end)

    tags = parts.only(events.TAG)
    written, group = wire.distinct(buffer, tags.value, tags.end)
    names = [*(name.decode(errors="replace") for name in written), ""]
    name = tags.spread(group, len(record), default=len(written))
    tensors = parts.only(events.TENSOR)
    hard = np.bincount(summaries.message, minlength=len(which)) != 1
    hard[fields.only(events.SESSION_LOG).message] = True
    hard[record[np.array([tag in events.CONFIG_TAGS for tag in names])[name]]] = True
    hard[record[tensors.message[tensors.end - tensors.value <= _LARGEST_SCALAR_TENSOR]]] = True

    simple = parts.only(events.SIMPLE_VALUE, wire.FIXED32)
    place = simple.spread(simple.value, len(record), default=0)
    scalar = np.flatnonzero((place > 0) & ~hard[record])
    scalar = scalar[np.argsort(place[scalar])]
    record, name = record[scalar], name[scalar]
    met = np.bincount(name, minlength=len(names)).tolist()
    key = np.array([number(tag) if n else _NO_SCALAR for tag, n in zip(names, met, strict=True)])
    steps, walls = (
        fields.only(events.STEP, wire.VARINT),
        fields.only(events.WALL_TIME, wire.FIXED64),
    )
    wall = walls.spread(wire.cells(buffer, 8)[walls.value].view("<f8"), len(which), default=0)
    points = Columns(
        key=key[name],
        value=_widened(wire.cells(buffer, 4)[place[scalar]]),
        order=start[record].astype(np.float64) + window.offset,
        step=steps.spread(steps.value, len(which), default=0)[record].astype(np.float64),
        wall=wall[record],
    )
    return Decoded(points.take(points.key >= 0), wall[_ends(record)].tolist(), which[hard])
