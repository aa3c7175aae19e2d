"""The named values of history and system-statistics records, decoded in bulk."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from samestep.model import Bools, Floats, Indices
from samestep.sources import wire
from samestep.sources.columns import UNWANTED, Keys
from samestep.sources.rows import scalars

# Field numbers of HistoryItem. Items of statistics and of the config use the same ones.
_KEY, _NESTED_KEY, _INTEGER, _NUMBER, _JSON, VALUE_JSON = 1, 2, 5, 6, 8, 16
_LONGEST_NUMBER = 39
_BEGINS_NUMBER = np.isin(np.arange(256), list(b"-0123456789NI"))
# Objects hold numbers, and "NaN" may be written as a string.
_OBJECT, _STRING = b'{"'
_LONGEST_NON_FINITE = len('"-Infinity"')


class Items(NamedTuple):
    """Numbers by the record that holds them, in record order."""

    record: Indices
    key: Indices
    value: Floats


def path_of(item: wire.Message) -> tuple[str, ...]:
    return tuple(item.texts(_NESTED_KEY)) or (item.text(_KEY),)


def decode(buffer: wire.Octets, items: wire.Fields, keys: Keys, prefix: str = "") -> Items:
    """The wanted numbers among `items`, which are fields of their records."""
    parts = wire.split(buffer, items.value, items.end)
    names, group = _names(buffer, items, parts, prefix)
    key = np.array([keys.number(name) if name else UNWANTED for name in names], np.intp)[group]
    value, known = np.zeros(len(key)), np.zeros(len(key), np.bool_)

    integers, numbers = parts.only(_INTEGER, wire.VARINT), parts.only(_NUMBER, wire.FIXED64)
    zigzag = integers.value.view(np.uint64)
    value[integers.message] = (zigzag >> 1).astype(np.int64) ^ -(zigzag & 1).astype(np.int64)
    value[numbers.message] = wire.cells(buffer, 8)[numbers.value].view("<f8")
    known[integers.message] = known[numbers.message] = True

    inner: list[tuple[int, int, float]] = []
    for texts in (parts.only(VALUE_JSON), parts.only(_JSON)):
        first, size = buffer.take(texts.value), texts.end - texts.value
        unread = (key.take(texts.message) != UNWANTED) & ~known.take(texts.message)
        plain = unread & _BEGINS_NUMBER.take(first) & (size <= _LONGEST_NUMBER)
        try:
            value[texts.message[plain]] = _numbers(buffer, texts.value[plain], size[plain])
            known[texts.message[plain]] = True
        except ValueError:
            plain[:] = False
        short_text = (first == _STRING) & (size <= _LONGEST_NON_FINITE)
        odd = (first == _OBJECT) | unread & ~plain & (short_text | _BEGINS_NUMBER.take(first))
        parsed = _parsed(buffer, texts, odd, names, group)
        inner += [(at, keys.number(name), number) for at, name, number in parsed]

    item = np.flatnonzero(known & (key != UNWANTED))
    key, value = key.take(item), value.take(item)
    if inner := [entry for entry in inner if entry[1] != UNWANTED]:
        more = list(zip(*inner, strict=True))
        item, key, value = np.r_[item, more[0]], np.r_[key, more[1]], np.r_[value, more[2]]
    record = items.message.take(item)
    index = np.argsort(record.astype(np.min_scalar_type(record.max(initial=0))), kind="stable")
    return Items(record.take(index), key.take(index), value.take(index))


def _names(
    buffer: wire.Octets, items: wire.Fields, parts: wire.Fields, prefix: str
) -> tuple[list[str], Indices]:
    """The distinct names, and which of them each item has. Parts of media get no name."""
    naming = parts.key >> 3 <= _NESTED_KEY
    end = items.value.copy()
    np.maximum.at(end, parts.message[naming], parts.end[naming])
    written, group = wire.distinct(buffer, items.value, end)
    paths = [path_of(wire.Message(name)) for name in written]
    # An image or a histogram is a dict with a `_type`, and its sizes are no metrics.
    media = {path[:-1] for path in paths if path[-1] == "_type"} - {()}
    return [
        "" if any(path[:n] in media for n in range(len(path))) else prefix + ".".join(path)
        for path in paths
    ], group


def _numbers(buffer: wire.Octets, start: Indices, size: Indices) -> Floats:
    matrix = wire.rows(buffer, start, size)
    with np.errstate(over="ignore"):
        return matrix.view(f"S{matrix.shape[1] * 8}").ravel().astype(np.float64)


def _parsed(
    buffer: wire.Octets, texts: wire.Fields, which: Bools, names: list[str], group: Indices
) -> Iterator[tuple[int, str, float]]:
    """The numbers in values that need a JSON parser."""
    columns = (texts.message[which], texts.value[which], texts.end[which])
    for item, start, end in zip(*(column.tolist() for column in columns), strict=True):
        text, name = buffer[start:end].tobytes(), names[group[item]]
        if name and not text.startswith(b'{"_type"'):
            with suppress(ValueError, RecursionError):
                yield from ((item, *pair) for pair in scalars({name: json.loads(text)}))
