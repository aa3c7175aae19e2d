"""Gather a log's lines into tracks, one for each form of line and each rank that printed it."""

import functools
import math
import re
from array import array
from dataclasses import dataclass, field, replace

import numpy as np

from samestep.files.numbers import parse_number
from samestep.model import Floats
from samestep.sources.console import lines
from samestep.sources.console.shapes import Number, Parsed, Shape, parse
from samestep.sources.console.words import Split, split_in

# A log with more forms of line than this is prose or data, and its later forms are not followed.
MAX_TRACKS = 2000
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d*)?")


@dataclass(eq=False)
class Track:
    shape: Shape
    rank: int | None
    width: int
    # Each line is its number in the file, its time, then the shape's columns.
    cells: "array[float]" = field(default_factory=lambda: array("d"))
    # Cells with commas, which wait until the whole log has shown what a comma means.
    with_commas: dict[int, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.cells) // self.width

    @functools.cached_property
    def _table(self) -> Floats:
        return np.frombuffer(self.cells).reshape(-1, self.width)

    @property
    def order(self) -> Floats:
        return self._table[:, 0]

    @property
    def wall(self) -> Floats:
        return self._table[:, 1]

    def column(self, index: int | None) -> Floats:
        return np.full(len(self), np.nan) if index is None else self._table[:, 2 + index]

    def values(self, number: Number | None) -> Floats:
        return self.column(None) if number is None else self.column(number.column) * number.factor

    def totals(self, number: Number | None) -> Floats:
        return self.column(number.over if number else None)

    def with_positions(self) -> "Track":
        """The lines whose counters can be positions, unlike `epoch -1` and `step nan`."""
        counters = [
            self.values(number) for number in (self.shape.epoch, self.shape.count) if number
        ]
        fit = np.all([(values >= 0) & (values < 1e15) for values in counters], axis=0)
        if fit.all():
            return self
        return replace(self, cells=array("d", self._table[fit].tobytes()), with_commas={})


class Collector:
    """Feed it each line, call `settle_commas`, then take `tracks`."""

    def __init__(self) -> None:
        self._tracks: dict[tuple[Shape, int | None, int], Track] = {}
        self._cutter = lines.Cutter()
        self._parse = functools.lru_cache(maxsize=8192)(self._prepare)
        # The split of the last heading, and the names that its own line had.
        self._heading: tuple[Split, frozenset[str]] | None = None
        self.saw_points = False

    @functools.cached_property
    def tracks(self) -> list[Track]:
        usable = (track.with_positions() for track in self._tracks.values())
        return [track for track in usable if len(track)]

    def feed(self, order: float, line: str) -> None:
        skeleton, numbers = self._cutter.cut(line)
        form = self._parse(skeleton)
        if form is None:
            return
        split = None
        if form.loose and self._heading and self._heading[1].isdisjoint(form.names):
            split = self._heading[0]
        elif form.is_heading:
            self._heading = form.heading
        if not form.kept:
            return
        rank = form.parsed.rank
        if form.parsed.rank_slot is not None:
            given = numbers[form.parsed.rank_slot]
            rank = int(given) if given.isdigit() and len(given) < 7 else None
        track = form.tracks.get((rank, split))
        if track is None and (track := self._track(form, rank, split)) is None:
            return
        wall = lines.written_at(line) if lines.CLOCK_MARK in skeleton else math.nan
        track.cells.extend((order, wall))
        for slot in form.parsed.slots:
            cell = numbers[slot]
            if "," in cell:
                track.with_commas[len(track.cells)] = cell
                track.cells.append(math.nan)
            else:
                track.cells.append(float(cell))
                self.saw_points = self.saw_points or "." in cell

    def _prepare(self, skeleton: str) -> "_Form | None":
        parsed = parse(skeleton)
        return _Form(parsed) if parsed else None

    def _track(self, form: "_Form", rank: int | None, split: Split | None) -> Track | None:
        shape = form.parsed.shape.within(split) if split else form.parsed.shape
        # Lines of one shape differ in width if some have a counter that the shape does not use.
        key = shape, rank, 2 + len(form.parsed.slots)
        if key not in self._tracks:
            if len(self._tracks) >= MAX_TRACKS * (1 if rank in (None, 0) else 0.5):
                return None
            self._tracks[key] = Track(*key)
        form.tracks[rank, split] = self._tracks[key]
        return form.tracks[rank, split]

    def settle_commas(self) -> str | None:
        """Read `1,000` and `0,81`. Returns a cell that could be either, if nothing decides it."""
        tracks = self._tracks.values()
        cells = [cell for t in tracks if t.shape.scored for cell in t.with_commas.values()]
        decimal = bool(cells) and not self.saw_points and not any("." in cell for cell in cells)
        if decimal and all(map(_THOUSANDS.fullmatch, cells)):
            return cells[0]
        for key, track in list(self._tracks.items()):
            for index, cell in track.with_commas.items():
                if (number := parse_number(cell, "," if decimal else ".")) is not None:
                    track.cells[index] = number
                elif track.shape.scored and len(track) > 1:
                    return cell
                else:  # settings, such as `epochs=9 gpus=0,1`
                    del self._tracks[key]
                    break
        return None


class _Form:
    """A parsed line, with what the collector asks of it again and again."""

    def __init__(self, parsed: Parsed) -> None:
        shape = parsed.shape
        self.parsed = parsed
        self.tracks: dict[tuple[int | None, Split | None], Track] = {}
        self.names = frozenset(name.lower() for name, _ in shape.metrics)
        self.kept = bool(shape.epoch or shape.count or shape.scored)
        splits = {shape.split, *map(split_in, self.names)} - {None}
        # Scores that say neither where nor on what they were measured.
        self.loose = shape.scored and not (splits or shape.epoch or shape.count)
        self.heading: tuple[Split, frozenset[str]] | None = None
        # Any position or short heading ends the last heading's reach.
        self.is_heading = self.kept or len(shape.label.split()) < 3
        if len(splits) == 1 and self.is_heading:
            split = splits.pop()
            # After a pass over the batches comes its summary, with the same names.
            own = frozenset(() if shape.count else (name.split()[-1] for name in self.names))
            self.heading = (split, own) if split in ("val", "test") else None
