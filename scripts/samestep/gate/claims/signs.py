"""The signs for and against a claim: how it is built, and the words in it and around it.

No single sign decides, as "better than the baseline run" is also said of a cache. `tally` weighs
them. Nearly all are from close by, so that a long reply is judged as a short one is.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from itertools import combinations

from samestep.gate.claims.claim import Claim
from samestep.gate.claims.parties import signs_of_one, signs_of_two
from samestep.gate.claims.stance import Stance
from samestep.gate.claims.topic import tags_of
from samestep.gate.reading.lexicon import is_han
from samestep.gate.reading.marks import Mark
from samestep.gate.reading.passage import Passage

Signs = dict[str, Set[str]]
_Finder = Callable[[Passage], Iterable[str]]
# The group, and its only sign, that every claim has.
START = "start"
# The groups that are empty when the question is not known.
ASKED = ("asked tag", "asked word")

# Letters of a word that count, so that its ending does not.
_STEM = 6
_LONGEST_WORD = 40
# Passages to each side whose positions may be the claim's.
_WIDE = 6
# And those whose caveats may be.
_FAR = 12
_HEDGING = ("caveat", "undecided", "retraction", "unequal", "comparable", "budget")


class Surroundings:
    """Gives the signs of each claim in one reply."""

    def __init__(
        self, passages: Sequence[Passage], question: Sequence[Passage], stance: Stance
    ) -> None:
        self._passages, self._stance = passages, stance
        # Neighbouring claims look at the same passages.
        self._found = functools.cache(lambda find, passage: set(find(passage)))
        self._asked: Signs = {
            "asked tag": tags_of(question),
            "asked word": self._all(_own_words, question),
        }

    def signs(self, claim: Claim) -> Signs:
        passage = claim.passage
        near = {*claim.context, *self._around(passage, 1)}
        wide = self._around(passage, _WIDE)
        others = {*wide, *claim.context} - set(claim.passages)
        hedges = [other for other in self._around(passage, _FAR) if other.has(*_HEDGING)]
        tags, words = tags_of(near), self._all(_own_words, [passage])
        dating = _dating(claim.context)
        return {
            START: {START},
            "shape": {
                f"kind {claim.kind}",
                f"own {_dating([passage])}",
                f"near {dating}",
                f"wide {_dating(wide)}",
                *self._shape(claim),
            },
            "tag": passage.tags,
            "tag pair": set(_tag_pairs(passage)),
            "word": words,
            "word pair": set(_word_pairs(passage.marks)),
            "letters": self._all(_letters, claim.passages),
            "near tag": tags,
            "near word": self._all(_own_words, near),
            "wide tag": tags_of(wide),
            "dated tag": {f"{dating} {tag}" for tag in tags},
            "dated word": {f"{dating} {word}" for word in words},
            "by a position": self._all(_by_positions, claim.passages),
            "by another position": self._all(_by_positions, others),
            "by a value": self._all(_by_values, claim.passages),
            "caveat word": self._all(_own_words, hedges),
            **self._asked,
        }

    def _all(self, find: _Finder, passages: Iterable[Passage]) -> set[str]:
        return set().union(*(self._found(find, passage) for passage in passages))

    def _around(self, passage: Passage, reach: int) -> list[Passage]:
        near = self._passages[max(passage.index - reach, 0) : passage.index + reach + 1]
        return [other for other in near if other.piece.kind != "code"]

    def _shape(self, claim: Claim) -> Iterator[str]:
        passage = claim.passage
        facts = {
            "values apart": claim.apart,
            "values together": claim.together,
            "two values": claim.pairs,
            "one value": len(claim.holders) == 1,
            "own values": passage.values,
            "difference": passage.has_delta,
            "row": passage.is_row,
            "not asserted": not passage.asserts(claim.cue),
            "common position declared": self._stance.declared,
            "withheld": self._stance.withholds(claim),
        }
        yield from (name for name, holds in facts.items() if holds)
        yield from _placing(claim)
        yield from signs_of_two(claim)
        yield from signs_of_one(claim)


def _placing(claim: Claim) -> Iterator[str]:
    """Where the position of a claim's values is written, which tells if it holds for both."""
    passage = claim.passage
    values = [*claim.holders, *passage.values]
    for other in claim.passages:
        for position in other.positions:
            after = [value.mark.index < position.first.index for value in other.values]
            side = "last" if all(after) else "amid" if any(after) else "first"
            owned = "owned" if other.is_owned(position) else "free"
            reached = "reached" if position.is_reached else "a length"
            yield f"position {side if after else 'alone'}, {owned}, {reached}"
    own = [position for other in claim.passages for position in other.positions]
    if any(value.at and not any(value.at[0] is position for position in own) for value in values):
        above = any(other.frame is passage.frame for other in passage.above)
        yield "position from above" if above else "position from before"
    if any(value.at for value in values) and not all(value.at for value in values):
        yield "a value undated"


def _dating(passages: Sequence[Passage]) -> str:
    positions = [position for passage in passages for position in passage.positions]
    if not positions:
        return "an axis" if any(passage.has("axis") for passage in passages) else "undated"
    if len(positions) == 1:
        # Another amount may be a position in a form that was not read.
        amounts = sum(map(_count_amounts, passages))
        return "one position" if amounts < 2 else "one position and an amount"
    # The first few tell, and all pairs of a long table would be slow.
    differ = any(a.shares_axis(b) and not a.meets(b) for a, b in combinations(positions[:12], 2))
    return "positions differ" if differ else "positions agree"


def _count_amounts(passage: Passage) -> int:
    """How many whole numbers it has that are no values, in digits or in words."""
    values = {value.mark for value in passage.values if value.unit or value.mark.step < 1}
    return sum(
        not mark.before.has("number", "numeral", "scale")
        and (mark.step >= 1 or mark.after.has("scale", "axis"))
        for mark in passage.find("number", "numeral", "scale")
        if mark not in values and not mark.has("one", "both")
    )


def _stem(mark: Mark) -> str:
    if mark.has("number"):
        return "#"
    return mark.text.lower() if " " in mark.text else mark.text.lower()[:_STEM]


def _words(marks: Sequence[Mark]) -> Iterator[str]:
    for mark in marks:
        yield _stem(mark)
        # Chinese has no spaces, and most of its words have two characters.
        joint = mark.text[-1:] + mark.after.text[:1]
        if len(joint) == 2 and all(map(is_han, joint)):
            yield joint


def _own_words(passage: Passage) -> Iterator[str]:
    return _words(passage.marks)


def _letters(passage: Passage) -> Iterator[str]:
    """Every four letters of its words, so that a word never met counts by its root."""
    for mark in passage.marks:
        if 4 < len(mark.text) < _LONGEST_WORD and not mark.has("number"):
            yield from (mark.text.lower()[at : at + 4] for at in range(len(mark.text) - 3))


def _word_pairs(marks: Sequence[Mark]) -> Iterator[str]:
    return (f"{_stem(mark)} {_stem(mark.after)}" for mark in marks)


def _tag_pairs(passage: Passage) -> Iterator[str]:
    for mark in passage.marks:
        following = mark.word_after.tags
        yield from (
            f"{tag} {other}" for tag in mark.tags - {"word", "filler"} for other in following
        )


def _beside(first: Mark, last: Mark) -> Iterator[str]:
    for side, mark in (("before", first.word_before), ("after", last.word_after)):
        yield f"{side} {_stem(mark)}"
        yield from (f"{side} [{tag}]" for tag in mark.tags)


def _by_positions(passage: Passage) -> Iterator[str]:
    """What stands with each axis word, whether or not it was read as a position."""
    for position in passage.positions:
        yield from _beside(position.first, position.last)
    for axis in passage.find("axis"):
        yield from (f"clause {word}" for word in _words(passage.clause(axis.clause)))


def _by_values(passage: Passage) -> Iterator[str]:
    for value in passage.values:
        yield from _beside(value.mark, value.after.before)
        yield f"unit {value.unit} {value.is_delta}"
        yield from (f"metric [{tag}]" for tag in (value.metric.tags if value.metric else ["none"]))
