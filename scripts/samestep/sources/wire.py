"""Protocol Buffers wire format without a schema: one message at a time, or many at once in NumPy.

https://protobuf.dev/programming-guides/encoding/
"""

import functools
import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from samestep.model import Indices

Octets = NDArray[np.uint8]
Integers = NDArray[np.int64]

VARINT, FIXED64, BYTES, FIXED32 = 0, 1, 2, 5
_FIXED_SIZE = {FIXED64: 8, FIXED32: 4}
# Bulk reads load whole words and look ahead without checking, so buffers end in spare zeros.
PADDING = 1024
_WIDEST_GROUPED = 255
# With fewer messages than this, NumPy's cost a call outweighs a plain loop.
_FEW = 24


class WireError(ValueError):
    """The bytes are not a well-formed message."""


def key(number: int, wire_type: int) -> int:
    """The varint that precedes a field's value."""
    return number << 3 | wire_type


def varint(data: bytes | memoryview, at: int) -> tuple[int, int]:
    """The signed 64-bit integer at `at`, and where it ends."""
    value = 0
    for index, byte in enumerate(data[at : at + 10]):
        value |= (byte & 127) << 7 * index
        if byte < 128:
            return (value + 2**63) % 2**64 - 2**63, at + index + 1
    raise WireError("a number does not end")


def _fields(data: bytes | memoryview, at: int, end: int) -> Iterator[tuple[int, int, int]]:
    """Each field's key, its value (a varint) or where that starts (all others), and its end."""
    while at < end:
        field, at = (data[at], at + 1) if data[at] < 128 else varint(data, at)
        if field & 7 == VARINT:
            value, at = varint(data, at)
        elif field & 7 == BYTES:
            size, value = varint(data, at)
            at = value + size if size >= 0 else end + 1
        elif field & 7 in _FIXED_SIZE:
            value, at = at, at + _FIXED_SIZE[field & 7]
        else:
            raise WireError("a field is of no known type")
        if at > end:
            raise WireError("a field runs past the end of its message")
        yield field, value, at


class Message:
    """One message, split into fields. Of a field that is given twice the last value counts."""

    __slots__ = ("_values",)

    def __init__(self, data: bytes | memoryview) -> None:
        view = memoryview(data)
        self._values: dict[int, list[Any]] = {}
        for field, value, end in _fields(view, 0, len(view)):
            self._values.setdefault(field, []).append(view[value:end] if field & 7 else value)

    def __len__(self) -> int:
        return sum(map(len, self._values.values()))

    def has(self, number: int, wire_type: int = BYTES) -> bool:
        return key(number, wire_type) in self._values

    def repeated(self, number: int, wire_type: int = BYTES) -> list[Any]:
        """Every value of a field: integers for varints, and otherwise views of the bytes."""
        return self._values.get(number << 3 | wire_type, [])

    def integer(self, number: int) -> int:
        return int((self.repeated(number, VARINT) or [0])[-1])

    def double(self, number: int) -> float:
        return float(struct.unpack("<d", (self.repeated(number, FIXED64) or [bytes(8)])[-1])[0])

    def text(self, number: int) -> str:
        return (self.texts(number) or [""])[-1]

    def texts(self, number: int) -> list[str]:
        return [str(value, "utf-8", "replace") for value in self.repeated(number)]

    def child(self, number: int) -> "Message":
        return Message((self.repeated(number) or [b""])[-1])

    def children(self, number: int) -> list["Message"]:
        return [Message(value) for value in self.repeated(number)]


def padded(data: bytes | memoryview) -> Octets:
    """A writable copy of `data` for the bulk functions below."""
    buffer = np.empty(len(data) + PADDING, np.uint8)
    buffer[: len(data)] = np.frombuffer(data, np.uint8)
    buffer[len(data) :] = 0
    return buffer


def cells(buffer: Octets, width: int) -> NDArray[np.void]:
    """A view whose element i is the `width` bytes from offset i, to load or store many at once."""
    return np.ndarray(len(buffer) - width + 1, (np.void, width), buffer, strides=(1,))


def varints(buffer: Octets, at: Indices) -> tuple[Integers, Indices]:
    """The signed 64-bit integer at each offset, and where each ends."""
    byte = buffer.take(at)
    value, end, more = (byte & 127).astype(np.int64), at + 1, byte > 127
    for index in range(1, 10):
        if not np.count_nonzero(more):
            break
        byte = buffer[index:].take(at) * more
        value |= (byte & 127).astype(np.int64) << 7 * index
        end += more
        more = byte > 127
    return value, end


class Fields(NamedTuple):
    """The fields of many messages. Those of one message keep their order."""

    message: Indices
    key: Integers
    # A varint's value; for any other field, the offset at which its bytes start.
    value: Integers
    end: Indices

    def only(self, number: int, wire_type: int = BYTES) -> "Fields":
        which = np.flatnonzero(self.key == key(number, wire_type))
        return Fields(*(column.take(which) for column in self))

    def spread(self, values: NDArray[Any], messages: int, default: float) -> NDArray[Any]:
        """From a value for each field to one for each message: its last, or the default."""
        found = np.full(messages, default, values.dtype)
        found[self.message] = values
        return found


def split(buffer: Octets, start: Indices, end: Indices) -> Fields:
    """Split messages into fields: all their first fields together, then all second ones, ..."""
    message, at, rounds = np.arange(len(start)), start, []
    while True:
        if np.count_nonzero(unfinished := at < end) < len(at):
            message, at, end = message[unfinished], at[unfinished], end[unfinished]
        if len(at) < _FEW:
            break
        field, body = varints(buffer, at)
        value, at = varints(buffer, body)
        wire_type = field & 7
        if np.count_nonzero(wire_type != VARINT):
            sized = wire_type == BYTES
            if np.count_nonzero(sized & ((value < 0) | (value > len(buffer)))):
                raise WireError("a field runs past the end of its message")
            value, at = np.where(sized, at, value), at + value * sized
            if np.count_nonzero(others := ~sized & (wire_type != VARINT)):
                # A field of no known type is made to run past the end.
                size = np.array([_FIXED_SIZE.get(kind, len(buffer)) for kind in range(8)])
                value = np.where(others, body, value)
                at = np.where(others, body + size.take(wire_type), at)
        if np.count_nonzero(at > end):
            raise WireError("a field runs past the end of its message")
        rounds.append((message, field, value, at))
    rest = [
        (index, *field)
        for index, first, last in zip(message.tolist(), at.tolist(), end.tolist(), strict=True)
        for field in _fields(buffer.data, first, last)
    ]
    last_round = np.array(rest, np.int64).reshape(-1, 4).T
    return Fields(*map(np.concatenate, zip(*rounds, last_round, strict=True)))


@functools.cache
def _weights(words: int, salt: int) -> NDArray[np.uint64]:
    return np.full(words, 0x9E3779B97F4A7C15 * salt % 2**64, np.uint64).cumprod(dtype=np.uint64)


@functools.cache
def _masks(words: int) -> NDArray[np.uint64]:
    """Row n keeps the first n bytes of `words` words."""
    kept = np.arange(words * 8) < np.arange(words * 8 + 1)[:, None]
    return (kept * np.uint8(255)).view(np.uint64)


def rows(buffer: Octets, start: Indices, size: Indices) -> NDArray[np.uint64]:
    """Short spans of the buffer as rows of words, filled up with zeros."""
    words = int(size.max(initial=0)) // 8 + 1
    matrix = cells(buffer, words * 8)[start].view(np.uint64).reshape(-1, words)
    matrix &= _masks(words).take(size, axis=0)
    return matrix


def distinct(buffer: Octets, start: Indices, end: Indices) -> tuple[list[bytes], Indices]:
    """The different byte strings among these spans, and which of them each span holds.

    A log repeats a few names a million times, and this lets each be decoded once. Very long spans
    are not compared, and may come up more than once.
    """
    own, size = np.arange(len(start)), end - start
    long = size > _WIDEST_GROUPED
    matrix = rows(buffer, start, np.where(long, 0, size))
    # A row's last byte is always spare. Its size goes there, to tell `a` from `a\0`.
    matrix.view(np.uint8)[:, -1] = size
    leader, left = own.copy(), own
    if np.count_nonzero(long):
        left, matrix = own[~long], matrix[~long]
    salt, bits = 1, min(len(own).bit_length() + 1, 16)
    while len(left):
        # One row in each hash bucket leads it. Rows that differ from their leader try again.
        weights = _weights(matrix.shape[1], salt)
        bucket = (((matrix ^ matrix >> 29) @ weights) >> 64 - bits).astype(np.intp)
        table = np.empty(1 << bits, np.intp)
        table[bucket] = own[: len(left)]
        found = table.take(bucket)
        leader[left] = left.take(found)
        differs = matrix != matrix.take(found, axis=0)
        if not np.count_nonzero(differs):
            break
        again = differs.any(axis=1)
        left, matrix, salt = left[again], matrix[again], salt + 2
    leaders = np.flatnonzero(leader == own)
    own[leaders] = np.arange(len(leaders))
    spans = zip(start.take(leaders).tolist(), end.take(leaders).tolist(), strict=True)
    return [buffer[first:last].tobytes() for first, last in spans], own.take(leader)
