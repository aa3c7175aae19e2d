"""Find and check the records of a TFRecord file, a window at a time.

A record is: length (u64), checksum of the length, data, checksum of the data. Checksums are
CRC-32C, "masked" by a rotation and an addition.
"""

import os
import struct
from bisect import bisect_left
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import numpy as np
from google_crc32c import value as crc32c

from samestep.model import Indices
from samestep.sources import wire

HEADER, TRAILER = 12, 4
# Small enough for the processor's cache.
WINDOW = 1 << 20
# A longer record, which can only be a video or a graph, is passed over without being read.
LONGEST = 128 << 20
# Scalars are short records. A window of images has too few of them to be worth a search in bulk.
_SHORT = 256
_BYTES_A_SHORT_ONE = 40_000
_MASK = 0xA282EAD8
# Data followed by its plain checksum XOR this leaves the CRC register as it was at the start.
_RESET = 0x9BE09BAB
_unpack_header = struct.Struct("<QI").unpack_from


def checksum(data: bytes) -> int:
    plain: int = crc32c(data)
    return ((plain >> 15 | plain << 17) + _MASK) & 0xFFFFFFFF


_SHORT_HEADER_CHECK = np.array([checksum(struct.pack("<Q", n)) for n in range(_SHORT)], "<u4")


def length_at(data: bytes, at: int) -> int | None:
    """The length that a header at this offset gives, or None if there is no sound header."""
    if at + HEADER > len(data):
        return None
    length, check = _unpack_header(data, at)
    return int(length) if checksum(data[at : at + 8]) == check else None


class Window(NamedTuple):
    """Sound records: each is `data[start:end]`. `scratch` is a copy that may be written on."""

    data: bytes
    scratch: wire.Octets
    start: Indices
    end: Indices
    # Where `data` lies in the file.
    offset: int


class Records:
    """The records from `offset` on. Afterwards `offset` is the end of the last whole one."""

    def __init__(self, file: BinaryIO, offset: int = 0) -> None:
        self._file = file
        self._lost = False
        self.offset = offset
        self.damage: list[int] = []
        self.too_long = 0

    def __iter__(self) -> Iterator[Window]:
        size, wanted = self._file.seek(0, os.SEEK_END), WINDOW
        while self.offset + HEADER <= size:
            self._file.seek(self.offset)
            data = self._file.read(min(wanted, size - self.offset))
            scratch = wire.padded(data)
            heads, stop = self._walk(data, scratch)
            if len(heads):
                yield self._checked(data, scratch, heads)
            self.offset, wanted = self.offset + stop, WINDOW
            if (length := length_at(data, stop)) is None:
                if stop == 0:
                    return
            elif self.offset + HEADER + length + TRAILER > size:
                return  # the writer is still at it, or was killed
            elif length > LONGEST:
                self.offset += HEADER + length + TRAILER
                self.too_long += 1
            elif stop == 0 and len(data) < wanted:
                return  # the file was cut short while we read it
            else:
                wanted = max(WINDOW, HEADER + length + TRAILER)

    def _walk(self, data: bytes, buffer: wire.Octets) -> tuple[Indices, int]:
        """Follow the lengths from record to record: their offsets, and where the walk stopped."""
        found: list[Indices] = []
        hopped: list[int] = []
        chains: _Chains | None = None
        suspects: list[int] | None = None
        at = short_ones = 0
        worth_bulk = 4 + len(data) // _BYTES_A_SHORT_ONE
        while at + HEADER <= len(data):
            if (length := length_at(data, at)) is None:
                if not self._lost:
                    self.damage.append(self.offset + at)
                self._lost, suspects = True, _suspects(buffer) if suspects is None else suspects
                index = bisect_left(suspects, at + 1)
                at = min([*suspects[index : index + 1], len(data) - HEADER + 1])
                continue
            self._lost = False
            if at + HEADER + length + TRAILER > len(data):
                break
            if 0 < length < _SHORT and (short_ones := short_ones + 1) > worth_bulk:
                chains = chains or _Chains(buffer, len(data))
                chain, at = chains.starting_at(at)
                found += [np.array(hopped, np.intp), chain]
                hopped = []
            else:
                hopped.append(at)
                at += HEADER + length + TRAILER
        return np.concatenate([*found, np.array(hopped, np.intp)]), at

    def _checked(self, data: bytes, scratch: wire.Octets, heads: Indices) -> Window:
        words = wire.cells(scratch, 4)
        start = heads + HEADER
        end = start + words[heads].view("<u4")
        # One CRC over the whole window checks every record at the speed of the hardware: each
        # stored checksum is first turned into the word that resets the register if it is right.
        places = np.concatenate([heads + 8, end])
        rotated = words[places].view("<u4") - np.uint32(_MASK)
        words[places] = ((rotated << 15 | rotated >> 17) ^ np.uint32(_RESET)).view("V4")
        if crc32c(scratch[heads[0] : end[-1] + TRAILER]) != 0:
            sound = np.array(
                [
                    checksum(data[first:last]) == int.from_bytes(data[last : last + 4], "little")
                    for first, last in zip(start.tolist(), end.tolist(), strict=True)
                ]
            )
            self.damage += (self.offset + heads[~sound]).tolist()
            start, end = start[sound], end[sound]
        return Window(data, scratch, start, end, self.offset)


class _Chains:
    """Every short record of a window, in runs of which each begins where the last one ends."""

    def __init__(self, buffer: wire.Octets, size: int) -> None:
        zero = buffer[: size + 8] == 0
        two = zero[:-1] & zero[1:]
        four = two[:-2] & two[2:]
        # One byte of length and seven zeros, then the checksum that goes with that length.
        heads = np.flatnonzero((four[1 : size + 1] & four[4 : size + 4]) > zero[:size])
        length = buffer.take(heads)
        following = heads + length + (HEADER + TRAILER)
        check = wire.cells(buffer[8:], 4)[heads].view("<u4")
        sound = (check == _SHORT_HEADER_CHECK.take(length)) & (following <= size)
        self._heads, self._following = heads[sound], following[sound]
        breaks = np.flatnonzero(self._following[:-1] != self._heads[1:])
        self._lasts = [*breaks.tolist(), len(self._heads) - 1]

    def starting_at(self, at: int) -> tuple[Indices, int]:
        first = int(self._heads.searchsorted(at))
        last = self._lasts[bisect_left(self._lasts, first)]
        return self._heads[first : last + 1], int(self._following[last])


def _suspects(buffer: wire.Octets) -> list[int]:
    """Offsets at which a header may lie, for finding the way again after damage."""
    used = buffer != 0
    two = used[:-1] | used[1:]
    four = two[:-2] | two[2:]
    places: list[int] = np.flatnonzero(four[:-4] > four[4:]).tolist()
    return places
