"""What the readers of binary logs share: points of all keys in flat columns, and safe cursors."""

import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from samestep.errors import SamestepError
from samestep.model import Bools, Floats, Indices
from samestep.notices import Notice
from samestep.sources.base import Points
from samestep.wording import count

UNWANTED = -1
# What a damaged cursor, or one from another version, raises. The log is then read from its start.
BAD_CURSOR = (LookupError, TypeError, ValueError, AttributeError)

# Each window of a log needs a few megabytes of scratch arrays. glibc gives such memory back to the
# system every time, at a third of the reading time in page faults, until it has seen one larger
# block freed (see M_MMAP_THRESHOLD in mallopt(3)). This block is never touched.
np.empty(30 << 20, np.uint8)


class Keys:
    """Numbers the keys that are wanted, as they are met."""

    def __init__(self, wants: Callable[[str], bool]) -> None:
        self._wants = wants
        self._numbers: dict[str, int] = {}
        self.names: list[str] = []

    def number(self, name: str) -> int:
        if name not in self._numbers:
            wanted = self._wants(name)
            self._numbers[name] = len(self.names) if wanted else UNWANTED
            self.names += [name] if wanted else []
        return self._numbers[name]


class Columns(NamedTuple):
    """Points of many keys. `key` holds numbers from `Keys`; the rest is as in `Points`."""

    key: Indices
    value: Floats
    order: Floats
    step: Floats
    wall: Floats

    @property
    def size(self) -> int:
        return len(self.key)

    def take(self, which: Bools | Indices) -> "Columns":
        return Columns._make(column[which] for column in self)

    @staticmethod
    def of(points: Sequence[tuple[int, float, float, float, float]]) -> "Columns":
        key, *rest = np.array(points, np.float64).reshape(-1, 5).T
        return Columns(key.astype(np.intp), *rest)

    @staticmethod
    def join(parts: Iterable["Columns"]) -> "Columns":
        filled = [part for part in parts if part.size] or [Columns.of([])]
        if len(filled) == 1:
            return filled[0]
        return Columns._make(map(np.concatenate, zip(*filled, strict=True)))

    def in_order(self) -> "Columns":
        return self.take(np.argsort(self.order, kind="stable"))

    def by_key(self, names: Sequence[str]) -> dict[str, Points]:
        """Each key's points, with the keys in the order in which they first appear."""
        # NumPy sorts 8- and 16-bit integers in linear time.
        index = np.argsort(self.key.astype(np.min_scalar_type(len(names))), kind="stable")
        ends = np.cumsum(np.bincount(self.key, minlength=len(names))).tolist()
        spans = zip(names, [0, *ends], ends, strict=False)
        places = [(name, index[start:end]) for name, start, end in spans if end > start]
        return {
            name: Points(*(column.take(at) for column in self[1:]))
            for name, at in sorted(places, key=lambda place: int(place[1][0]))
        }


def open_log(path: Path) -> BinaryIO:
    try:
        return path.open("rb")
    except OSError as error:
        raise SamestepError(
            f"Cannot read {path}: {error.strerror}. Check that it is there and may be read."
        ) from error


def bookmark(file: BinaryIO, offset: int) -> list[int]:
    """A place in a log, with a checksum of the log's start and of what precedes the place.

    Both stretches hold timestamps, so a log that was written anew does not give the same again.
    """
    check, size = 0, min(offset, 1024)
    for start in (0, offset - size):
        file.seek(start)
        check = zlib.crc32(file.read(size), check)
    return [offset, check]


def still_holds(path: Path, mark: Sequence[int]) -> bool:
    """Whether the log has at most grown since `bookmark` was taken."""
    with open_log(path) as file:
        return bookmark(file, mark[0]) == list(mark)


def damage_notices(damage: Mapping[Path, Sequence[int]]) -> list[Notice]:
    """A `corrupt` warning for each file with damaged places, which are byte offsets."""
    return [
        Notice(
            "corrupt",
            f"{path} is damaged in {count(len(places), 'place')}, first at byte {min(places)}. "
            "Points written there are missing; the rest of the file was read.",
        )
        for path, places in damage.items()
        if places
    ]
