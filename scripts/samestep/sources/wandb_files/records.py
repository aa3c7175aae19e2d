"""The records of a `.wandb` file, which is a LevelDB log behind a seven-byte header.

The file is a series of 32 KiB blocks. A record is one chunk, or several if it crosses blocks, and
a chunk is: CRC-32 of its kind and data (u32), length (u16), kind (u8), data.
"""

import os
import struct
import zlib
from collections.abc import Iterator
from typing import BinaryIO

MAGIC = b":W&B\xe1\xbe"
VERSIONS = (0, 1)
START = len(MAGIC) + 1
BLOCK = 1 << 15
WINDOW = 32 * BLOCK
# A longer record, which can only be a table or a manifest, is dropped as it is read.
LONGEST = 128 << 20
_HEADER = 7
_WHOLE, _FIRST, _MIDDLE, _LAST = 1, 2, 3, 4
_unpack_header = struct.Struct("<IHB").unpack_from


class Records:
    """The records from `offset` on, in batches. Afterwards `offset` ends the last whole one.

    `offset` must be where a record or a block begins.
    """

    def __init__(self, file: BinaryIO, offset: int = START, window: int = WINDOW) -> None:
        self._file, self._window = file, window
        self._pieces: list[bytes] | None = None
        self._lost = False
        self.offset = offset
        self.damage: list[int] = []

    def __iter__(self) -> Iterator[list[bytes]]:
        size, base = self._file.seek(0, os.SEEK_END), self.offset
        while base < size:
            self._file.seek(base)
            data = self._file.read(min(self._window - base % BLOCK, size - base))
            if not data:
                return
            batch: list[bytes] = []
            for block in range(-(base % BLOCK), len(data), BLOCK):
                self._read_block(data, max(block, 0), block + BLOCK, base, batch)
            base += len(data)
            yield batch

    def _read_block(self, data: bytes, at: int, limit: int, base: int, batch: list[bytes]) -> None:
        stop, crc32, done = min(limit, len(data)), zlib.crc32, None
        while at + _HEADER <= stop:
            check, length, kind = _unpack_header(data, at)
            end = at + _HEADER + length
            if crc32(data[at + 6 : end]) != check or end > stop:
                following = _next_chunk(data, at + 1, stop)
                if following is None and len(data) < end <= limit and not _is_whole(data, at):
                    break  # the writer is still at it, or was killed
                self._lose(base + at)
                at = limit if following is None else following
                continue
            if kind == _WHOLE and self._pieces is None:
                batch.append(data[at + _HEADER : end])
                done, self._lost = end, False
            elif (record := self._assemble(kind, data[at + _HEADER : end], base + at)) is not None:
                batch.append(record)
                done, self._lost = end, False
            at = end
        if done is not None:
            self.offset = base + done

    def _assemble(self, kind: int, piece: bytes, place: int) -> bytes | None:
        if kind in (_WHOLE, _FIRST):
            if self._pieces is not None:
                self._lose(place)
            self._pieces = []
        if (
            self._pieces is None
            or not _WHOLE <= kind <= _LAST
            or len(self._pieces) * BLOCK > LONGEST
        ):
            self._lose(place)
            return None
        self._pieces.append(piece)
        if kind in (_FIRST, _MIDDLE):
            return None
        record, self._pieces = b"".join(self._pieces), None
        return record

    def _lose(self, place: int) -> None:
        if not self._lost:
            self.damage.append(place)
        self._pieces, self._lost = None, True


def _is_whole(data: bytes, at: int) -> bool:
    """Whether the file's last chunk is all there, and only its length is wrong."""
    return bool(zlib.crc32(data[at + 6 :]) == _unpack_header(data, at)[0])


def _next_chunk(data: bytes, at: int, limit: int) -> int | None:
    """The next sound chunk of this block that begins a record."""
    found = []
    for kind in (_WHOLE, _FIRST):
        place = at + 5
        while (place := data.find(kind, place + 1, limit)) >= 0:
            check, length, _ = _unpack_header(data, place - 6)
            if place + length < limit and zlib.crc32(data[place : place + 1 + length]) == check:
                found.append(place - 6)
                break
    return min(found, default=None)
