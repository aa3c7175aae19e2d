"""Finds the values that a claim rests on, when they are not in its own sentence."""

from __future__ import annotations

from collections.abc import Sequence

from samestep.gate.reading.passage import Passage, are_strangers, pairs

# How many passages away they may be.
_REACH = 12


def support(passages: Sequence[Passage], claim: Passage) -> list[Passage]:
    """The claim's own passage if it has two values, or else the nearest that have two."""
    if claim.is_row:
        # A row's difference is from the first row, or from one near it.
        rows = with_siblings(passages, claim)
        return [row for row in rows if row is rows[0] or abs(row.index - claim.index) <= 3]
    if claim.has_pair:
        return [claim]

    def candidates(near: Sequence[Passage]) -> list[Passage]:
        return [other for other in near if other.levels and _same_subject(claim, other)]

    def adjoins(other: Passage) -> bool:
        return abs(other.index - claim.index) <= 2 and (
            claim.follows(other) or claim in other.above
        )

    before = candidates(passages[max(claim.index - _REACH, 0) : claim.index])[::-1]
    after = candidates(passages[claim.index + 1 : claim.index + 1 + _REACH])
    opens = any(map(adjoins, after)) and not any(map(claim.follows, before))
    for side in (after, before) if opens or claim.piece.kind == "heading" else (before, after):
        found = [claim] if claim.levels else []
        for other in side:
            found += [p for p in with_siblings(passages, other) if p not in found]
            if any(pairs([value for passage in found for value in passage.levels])):
                return sorted(found, key=lambda passage: passage.index)
    return [claim] if claim.levels else list(filter(adjoins, before + after))[:1]


def with_siblings(passages: Sequence[Passage], passage: Passage) -> list[Passage]:
    """A passage with the rest of its table, or of its list if each item has one run's values."""
    if passage.piece.kind == "prose" or (passage.piece.kind == "item" and passage.has_pair):
        return [passage]
    near = passages[max(passage.index - _REACH, 0) : passage.index + _REACH]
    return [other for other in near if other.levels and passage.follows(other)]


def _same_subject(claim: Passage, other: Passage) -> bool:
    """False for another run's values, and for numbers that belong to no metric and no run."""
    stray = not other.is_row and not any(value.metric for value in other.levels)
    if claim.has("metric") and stray and not other.has("name", "run", "rival"):
        return False
    return not are_strangers(claim, other)
