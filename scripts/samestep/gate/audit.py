"""The second rule: a number given for a run that has a receipt must be the receipt's number.

A reply holds many numbers that no receipt knows. So one is only called wrong where it stands in
the place of a reading, and the true reading is not there beside it.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product

from samestep.gate.claims import is_asserted, is_denied
from samestep.gate.ledger import Ledger, is_at
from samestep.gate.mentions import Mentions
from samestep.gate.reading.passages import Passage, family
from samestep.gate.reading.quantities import Value
from samestep.gate.receipts import Gap, Reading, Ruling

# How far off "about 40%" may be.
_ROUGH = 0.12


@dataclass
class Misquote:
    """`truth` is what the receipts say instead, and `source` what the number really is."""

    code: str
    written: str
    truth: Sequence[Reading | Gap]
    source: Reading | None = None
    ruling: Ruling | None = None


def states(value: Value, true: float) -> bool:
    """Whether a written number is `true` rounded or cut short, as a fraction or in percent."""
    written, step = value.mark.number, value.mark.step
    for scaled in (abs(true), abs(true) * 100, abs(true) / 100):
        error = scaled - written
        # A difference may have been taken between rounded values.
        low = -step if value.is_delta else -step / 2
        if low * 1.001 <= error < step or (value.is_rough and abs(error) <= _ROUGH * scaled):
            return bool(written) or scaled == abs(true) * (100 if value.unit else 1)
    return False


def sizes(gap: Gap) -> Iterator[float]:
    """The numbers by which a gap may be described: itself, its interval, its relative size."""
    yield from (gap.delta, *(gap.interval or ()))
    yield from (gap.delta / side.value for side in (gap.run, gap.baseline) if side.value)


class Audit:
    def __init__(self, passages: Sequence[Passage], ledger: Ledger, mentions: Mentions) -> None:
        self._ledger, self._mentions = ledger, mentions
        self._written = [value for passage in passages for value in passage.values][:500]

    def misquotes(self, passage: Passage) -> Iterator[Misquote]:
        for value in passage.values:
            if (
                is_asserted(passage, value.mark)
                and not is_denied(passage, value.mark)
                and not value.is_loose
            ):
                check = self._delta if value.is_delta else self._level
                if found := check(passage, value):
                    yield found
        if found := self._misdated(passage):
            yield found

    def is_backed(self, passage: Passage, value: Value) -> bool:
        """Whether a receipt holds this number, at its position if it has one."""
        readings = self.readings(passage, value)
        here = [
            reading
            for reading in readings
            if not value.at or is_at(reading, value.at) or not reading.at
        ]
        gaps = [size for gap in self._ledger.gaps_between(here) for size in sizes(gap)]
        known = [*(reading.value for reading in here), *gaps]
        if any(states(value, true) for true in known):
            return True
        printed = any(states(value, float(number)) for number in self._ledger.shown_numbers)
        return bool(here) and (value.is_loose or printed or self._is_derived(value, readings))

    def holds_together(self, value: Value, readings: Sequence[Reading]) -> bool:
        """Whether a value belongs to a gap between readings at one position, or is a figure."""
        for gap in self._ledger.gaps_between(readings):
            numbers = (gap.run.value, gap.baseline.value, *sizes(gap))
            if gap.run.at == gap.baseline.at and any(states(value, true) for true in numbers):
                return True
        return any(states(value, figure) for figure in self._ledger.figures)

    def readings(self, passage: Passage, value: Value) -> list[Reading]:
        """All that is known of this value's metric, for the runs that the passage may mean."""
        return [
            reading
            for run in sorted(self._mentions.scope(passage))
            for reading in self._ledger.readings.get(run, ())
            if self._ledger.measures(reading, passage, value.metric)
        ]

    def here(self, readings: Sequence[Reading], value: Value) -> list[Reading]:
        """The readings at a value's position. An evaluation has none, and needs none."""
        if value.at:
            return [reading for reading in readings if is_at(reading, value.at)]
        if value.moment and not value.is_delta:
            return [reading for reading in readings if reading.kind != "point" or not reading.at]
        return [reading for reading in readings if not reading.at]

    def _level(self, passage: Passage, value: Value) -> Misquote | None:
        readings = self.readings(passage, value)
        here = self.here(readings, value)
        owner = self._mentions.owner(passage, value)
        own = [reading for reading in here if owner in (None, reading.subject.name)]
        if not own or any(states(value, reading.value) for reading in own):
            return None
        if not self._is_missing(
            passage, value, [reading for reading in own if not reading.part], owner
        ):
            return None
        source = next(
            (reading for reading in (*here, *readings[::-1]) if states(value, reading.value)), None
        )
        if (
            source
            and passage.has("race")
            and (len(passage.positions) > 1 or any(p.is_rough for p in value.at))
        ):
            return None  # when one run reached the other's level
        if source and (value.at or source in here):
            return Misquote("wrong-number", value.mark.text, self._truth(here, source), source)
        partnered = any(
            states(other, reading.value) for other in passage.levels for reading in here
        )
        if (
            source
            or self._is_derived(value, readings)
            or not (owner or partnered or family(value.metric))
        ):
            return None
        plausible = (
            value.unit or value.mark.step < 1 or any(abs(reading.value) > 10 for reading in own)
        )
        return (
            Misquote("wrong-number", value.mark.text, self._truth(here, own[0]))
            if plausible
            else None
        )

    def _is_missing(
        self, passage: Passage, value: Value, due: Sequence[Reading], owner: str | None
    ) -> bool:
        """Whether a reading that this value could stand for is stated nowhere near it."""
        pinned = passage.positions or passage.piece.kind == "row" or (owner and not value.at)
        others = [
            other for other in (passage.levels if pinned else self._written) if other is not value
        ]
        if owner:
            others = [
                other
                for other in others
                if other not in passage.values
                or self._mentions.owner(passage, other) in (None, owner)
            ]
        stated = {
            reading.subject.name
            for reading in due
            if any(states(other, reading.value) for other in others)
        }
        names = {reading.subject.name for reading in due}
        if owner is None and (
            self._mentions.is_strange(passage)
            or (not self._mentions.of(passage) and len(passage.levels) < 2)
        ):
            return False
        return bool(names - stated) and (owner is not None or len(stated) < 2)

    def _delta(self, passage: Passage, value: Value) -> Misquote | None:
        readings = self.readings(passage, value)
        gaps = list(self._ledger.gaps_between(self.here(readings, value)))
        pinned = passage.positions or passage.piece.kind == "row"
        between_runs = self._mentions.of(passage) or passage.has("gap", "lead")
        if (
            not gaps
            or not between_runs
            or self._mentions.is_strange(passage)
            or (passage.has("statistic", "self", "slice") and not pinned)
        ):
            return None
        others = passage.values if pinned or passage.has("lead") else self._written
        if any(
            states(other, size)
            for other in others
            if other.is_delta
            for gap in gaps
            for size in sizes(gap)
        ):
            return None
        if self._is_a_figure(value) or (
            self._is_progress(value, readings) and not passage.has("lead")
        ):
            return None
        drifts = passage.has("final", "latest", "caveat", "from") and self._is_derived(
            value, readings
        )
        return (
            None
            if drifts
            else Misquote(
                "wrong-number", value.mark.text, [gap for gap in gaps if not gap.run.part]
            )
        )

    def _misdated(self, passage: Passage) -> Misquote | None:
        """Both values of a reported gap, given for a position that the receipts do not have."""
        for one, other in product(passage.levels, repeat=2):
            precise = all(value.mark.number >= 100 * value.mark.step for value in (one, other))
            if one is other or not (
                precise and passage.positions and one.at and one.at is other.at
            ):
                continue
            readings = self.readings(passage, one)
            if self.here(readings, one):
                continue
            for gap in self._ledger.gaps:
                on_axis = any(position.axis in gap.run.at for position in one.at)
                if (
                    on_axis
                    and gap.run in readings
                    and states(one, gap.run.value)
                    and states(other, gap.baseline.value)
                ):
                    near = any(
                        abs((gap.run.at.get(p.axis) or 0) - p.amount) <= 0.02 * p.amount
                        for p in one.at
                    )
                    return None if near else Misquote("wrong-position", str(one.at[0]), [gap])
        return None

    def _truth(self, here: Sequence[Reading], like: Reading) -> Sequence[Reading | Gap]:
        gaps = [
            gap
            for gap in self._ledger.gaps_between(here)
            if like.metric in (gap.run.metric, gap.baseline.metric)
        ]
        return [gap for gap in gaps if not gap.run.part] or here

    def _is_a_figure(self, value: Value) -> bool:
        """Whether a command gave this number for something else, such as a spread."""
        printed = value.mark.step < 1 and value.mark.text in self._ledger.shown_numbers
        return printed or any(states(value, figure) for figure in self._ledger.figures)

    def _is_progress(self, value: Value, readings: Sequence[Reading]) -> bool:
        return _any_difference(value, readings, same_run=True)

    def _is_derived(self, value: Value, readings: Sequence[Reading]) -> bool:
        gaps = self._ledger.gaps_between(readings if not value.at else self.here(readings, value))
        if self._is_a_figure(value) or any(
            states(value, size) for gap in gaps for size in sizes(gap)
        ):
            return True
        return value.is_delta and _any_difference(value, readings, same_run=False)


def _any_difference(value: Value, readings: Iterable[Reading], same_run: bool) -> bool:
    recent = list(readings)[-60:]
    return any(
        states(value, one.value - other.value)
        for one, other in product(recent, repeat=2)
        if one.value > other.value
        and (not same_run or (one.subject, one.metric) == (other.subject, other.metric))
    )
