"""A claim: a passage that asserts a difference in quality, with the values that it rests on."""

from __future__ import annotations

from samestep.gate.reading.marks import Mark
from samestep.gate.reading.numbers import Value, coincide
from samestep.gate.reading.passage import Passage, pairs

# From the firmest to the weakest: "wins", "ahead", "higher", "improves", "a gap of", "against".
CUES = ("verdict", "lead", "size", "change", "gap", "versus")


class Claim:
    """`kind` is one of `CUES`, "pair" for two values side by side, "frame" for two runs in the
    grammar of a comparison, or "remark" for a sentence that singles out a row of a table or a list.
    It is "hint" where no form is recognised.
    `cue` is the word or number that makes the claim.

    `support` are the passages that hold its values, which may be the claim's own alone.
    """

    def __init__(self, passage: Passage, kind: str, cue: Mark, support: list[Passage]) -> None:
        self.passage, self.kind, self.cue, self.support = passage, kind, cue, support
        self.holders: dict[Value, Passage] = {v: other for other in support for v in other.levels}
        self.pairs = list(pairs(list(self.holders)))
        self.passages = list(dict.fromkeys([passage, *support]))
        # Its passages and what introduces them.
        self.context = list(dict.fromkeys(p for own in self.passages for p in (own, *own.above)))
        placed = [pair for pair in self.pairs if pair[0].at and pair[1].at and _are_alike(*pair)]
        self.together = [(one, other) for one, other in placed if coincide(one.at, other.at)]
        self.apart = [(one, other) for one, other in placed if not coincide(one.at, other.at)]

    def has(self, *tags: str) -> bool:
        return any(passage.has(*tags) for passage in self.passages)

    def find(self, *tags: str) -> list[Mark]:
        return [mark for passage in self.passages for mark in passage.find(*tags)]

    @property
    def is_firm(self) -> bool:
        """Whether it says that one is better."""
        return self.kind in ("verdict", "lead")

    @property
    def opposes(self) -> bool:
        """Whether it sets one against the other, and does not just tell of both."""
        against = self.kind == "versus" and not self.cue.has("meanwhile")
        return self.is_firm or self.kind == "size" or against or self.passage.has_delta


def _are_alike(one: Value, other: Value) -> bool:
    """False for "40% of the way, with a loss of 2.9", and true for "38 vs 42%"."""
    low, high = sorted((one.mark.number, other.mark.number))
    if one.at is other.at and one.mark.clause == other.mark.clause and high > 4 * low:
        return False  # a setting and its result: "0.1 gives 3.02"
    return one.unit == other.unit or high <= 1.5 * low or 50 * low < high < 200 * low
