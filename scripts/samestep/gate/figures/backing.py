"""What receipts add to a claim: that it is like for like after all, or that it has a source."""

from __future__ import annotations

from collections.abc import Sequence

from samestep.gate.claims.claim import Claim
from samestep.gate.figures.audit import differences
from samestep.gate.figures.matching import describes, is_at, states_any
from samestep.gate.figures.mentions import Mentions
from samestep.gate.reading.numbers import Value
from samestep.gate.reading.passage import Passage

_MOST_POSITIONS = 50


class Backing:
    def __init__(self, passages: Sequence[Passage], mentions: Mentions) -> None:
        self._mentions, self._ledger = mentions, mentions.ledger
        self._positions = [p for passage in passages for p in passage.positions][:_MOST_POSITIONS]

    def vouches_for(self, claim: Claim) -> bool:
        """Whether a claim that names no position itself is like for like all the same."""
        readings = self._mentions.readings(claim.passage, None)
        if any(not reading.at for reading in readings):
            return True  # checkpoints that were scored on the same items
        values = [(passage, value) for passage in claim.passages for value in passage.values]
        if values:
            return bool(readings) and all(self._is_aligned(*item) for item in values)
        return any(is_at(gap.run, self._positions) for gap in self._mentions.gaps(claim.passage))

    def _is_aligned(self, passage: Passage, value: Value) -> bool:
        """Whether a value is from a gap at one position: one that the reply states, or the end."""
        readings = self._mentions.readings(passage, value.metric)
        dated = [reading for reading in readings if is_at(reading, self._positions)]
        gaps = [gap for gap in self._ledger.gaps_between(dated) if gap.run.at == gap.baseline.at]
        if any(other.has("final") for other in (passage, *passage.above)):
            ends = {r.subject.name: r.at for r in readings if r.kind == "last"}
            for gap in self._ledger.gaps_between(readings):
                if ends.get(gap.run.subject.name, ()) == ends.get(gap.baseline.subject.name):
                    gaps.append(gap)
        sides = (
            []
            if value.is_delta
            else [side.value for gap in gaps for side in (gap.run, gap.baseline)]
        )
        return describes(value, gaps) or states_any(
            value, [*sides, *(self._ledger.figures if dated else ())]
        )

    def covers(self, claim: Claim) -> bool:
        """Whether a command gave the claim's difference, or both of its values."""
        passage = claim.passage
        if passage.has_delta:
            return any(
                self._has_source(passage, value) for value in passage.values if value.is_delta
            )
        if claim.pairs:
            return any(
                all(self._has_source(claim.holders[v], v) for v in pair) for pair in claim.pairs
            )
        return bool(self._mentions.scope(passage))

    def _has_source(self, passage: Passage, value: Value) -> bool:
        readings = self._mentions.readings(passage, value.metric)
        here = [r for r in readings if not (value.at and r.at) or is_at(r, value.at)]
        if not here:
            return value.mark.text in self._ledger.shown_numbers
        numbers = (
            *(reading.value for reading in here),
            *(differences(readings) if value.is_delta else ()),
            *map(float, self._ledger.shown_numbers),
            *self._ledger.figures,
        )
        gaps = self._ledger.gaps_between(here)
        return value.is_indirect or describes(value, gaps) or states_any(value, numbers)
