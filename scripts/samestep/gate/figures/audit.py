"""The second rule: a number given for a run that has a receipt must be the receipt's number.

A reply holds many numbers that no receipt knows. So one is only called wrong where it stands in
the place of a reading, and the true reading is not there beside it.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import combinations

from samestep.gate.figures.ledger import MOST_PAIRED
from samestep.gate.figures.matching import Misquote, describes, meant_by, states, states_any
from samestep.gate.figures.mentions import Mentions
from samestep.gate.reading.numbers import Position, Value
from samestep.gate.reading.passage import Passage
from samestep.gate.receipts import Gap, Reading

# How many of a reply's values are searched for a true reading that excuses another number.
_MOST_SEARCHED = 200


class Audit:
    def __init__(self, passages: Sequence[Passage], mentions: Mentions) -> None:
        self._mentions, self._ledger = mentions, mentions.ledger
        self._written = [value for passage in passages for value in passage.values][:_MOST_SEARCHED]

    def misquote(self, passage: Passage) -> Misquote | None:
        for value in passage.values:
            if (
                passage.asserts(value.mark)
                and not passage.denies(value.mark)
                and not value.is_indirect
            ):
                # A metric that only an earlier sentence names is a guess.
                metric = value.metric if value.metric in passage.marks else None
                check = self._wrong_delta if value.is_delta else self._wrong_level
                if found := check(passage, value, self._mentions.readings(passage, metric)):
                    return found
        return self._wrong_position(passage)

    def _wrong_level(
        self, passage: Passage, value: Value, readings: Sequence[Reading]
    ) -> Misquote | None:
        here = meant_by(value, readings)
        owner = self._mentions.owner(passage, value)
        due = [reading for reading in here if owner in (None, reading.subject.name)]
        if states_any(value, _values(due)) or not self._displaces(passage, value, due, owner):
            return None
        gaps = self._ledger.gaps_between(here)
        ends = [reading for reading in readings if reading.kind == "last"]
        source = next((r for r in (*here, *ends, *readings) if states(value, r.value)), None)
        if source:
            wrong = bool(value.at or source in here) and not self._tells_history(
                passage, source, here
            )
        else:
            partnered = any(states_any(other, _values(here)) for other in passage.levels)
            plausible = value.unit or value.mark.step < 1 or max(map(abs, _values(due))) > 10
            printed = not owner and states_any(value, map(float, self._ledger.shown_numbers))
            derived = printed or self._ledger.has_figure(value) or describes(value, gaps)
            wrong = bool((owner or partnered or value.family) and plausible and not derived)
        metric = (source or due[0]).metric
        truth = [gap for gap in gaps if metric in (gap.run.metric, gap.baseline.metric)]
        return Misquote("wrong-number", value.mark.text, truth or here, source) if wrong else None

    def _tells_history(self, passage: Passage, source: Reading, here: Sequence[Reading]) -> bool:
        """Whether a true value from elsewhere is part of a run's course, and is not passed off."""
        rough = any(position.first.before.has("approximate") for position in passage.positions)
        if passage.has("race") and (rough or len(passage.positions) > 1):
            return True  # when one run reached the other's level
        own = [reading.value for reading in here if reading.subject == source.subject]
        series = len(passage.levels) > 2 or passage.has("from")
        alone = len(set(self._mentions.of(passage).values())) < 2
        return series and alone and any(states_any(other, own) for other in passage.levels)

    def _displaces(
        self, passage: Passage, value: Value, due: Sequence[Reading], owner: str | None
    ) -> bool:
        """Whether a reading that this value could stand for is stated nowhere near it."""
        mentions = self._mentions
        if owner is None and (
            mentions.is_strange(passage) or not (mentions.of(passage) or passage.has_pair)
        ):
            return False
        if passage.positions or passage.is_row or (owner and not value.at):
            others = [
                v
                for v in passage.levels
                if not owner or mentions.owner(passage, v) in (None, owner)
            ]
        else:
            others = self._written
        whole = [reading for reading in due if not reading.part]
        stated = {r.subject.name for r in whole if any(states(other, r.value) for other in others)}
        return len(stated) < min(len({reading.subject.name for reading in whole}), 2)

    def _wrong_delta(
        self, passage: Passage, value: Value, readings: Sequence[Reading]
    ) -> Misquote | None:
        gaps = self._ledger.gaps_between(meant_by(value, readings))
        pinned = bool(passage.positions) or passage.is_row
        between_runs = self._mentions.of(passage) or passage.has("gap", "lead")
        aside = passage.has("statistic", "self", "slice") and not pinned
        if not gaps or not between_runs or aside or self._mentions.is_strange(passage):
            return None
        others = passage.values if pinned or passage.has("lead") else self._written
        if any(
            other.is_delta and describes(other, gaps) for other in others
        ) or self._ledger.has_figure(value):
            return None
        if not passage.has("lead") and states_any(value, differences(readings, within_runs=True)):
            return None
        elsewhere = passage.has("final", "latest", "from") or (not passage.frame and pinned)
        if elsewhere and states_any(value, differences(readings)):
            return None
        return Misquote("wrong-number", value.mark.text, gaps)

    def _wrong_position(self, passage: Passage) -> Misquote | None:
        """Both values of a reported gap, given for a position that the receipts do not have."""
        # On a plateau, two digits may be the same anywhere.
        precise = [v for v in passage.levels if v.at and v.mark.number >= 100 * v.mark.step]
        if len(precise) != 2 or precise[0].at is not precise[1].at or not passage.positions:
            return None
        if meant_by(precise[0], self._mentions.readings(passage, precise[0].metric)):
            return None
        for gap in self._mentions.gaps(passage):
            sides = (gap.run.value, gap.baseline.value)
            quoted = any(all(map(states, precise, order)) for order in (sides, sides[::-1]))
            if quoted and all(_is_far(gap, position) for position in precise[0].at):
                return Misquote("wrong-position", str(precise[0].at[0]), [gap])
        return None


def differences(readings: Sequence[Reading], within_runs: bool = False) -> Iterator[float]:
    """Between any two readings, wherever they are."""
    for one, other in combinations(readings[-MOST_PAIRED:], 2):
        if not within_runs or (one.subject, one.metric) == (other.subject, other.metric):
            yield one.value - other.value


def _values(readings: Sequence[Reading]) -> list[float]:
    return [reading.value for reading in readings]


def _is_far(gap: Gap, position: Position) -> bool:
    amount = gap.run.at.get(position.axis)
    return amount is not None and abs(amount - position.amount) > 0.02 * position.amount
