"""A passage: one sentence, heading or table row, with what has been read from it."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations

from samestep.gate.reading.layout import Piece
from samestep.gate.reading.marks import Mark, any_has
from samestep.gate.reading.numbers import Place, Position, Value, numbers

# A file, a call or a flag.
_CODE = re.compile(r"\.[a-z]{1,5}$|[(]|^--|/$")


class Passage:
    """`above` is what introduces it, nearest first: a parent item, a lead-in, the headings.

    `frame` is the place that holds for all of it, and `metric` what it is about. Both may come
    from the passages before it.
    """

    def __init__(self, piece: Piece, marks: list[Mark], previous: Passage | None) -> None:
        self.piece, self.marks, self.previous = piece, marks, previous
        self.index: int = previous.index + 1 if previous else 0
        self.tags = frozenset().union(*(mark.tags for mark in marks))
        self.positions: list[Position]
        self.positions, self.values = numbers(
            marks, previous.positions if previous and not self.is_row else ()
        )
        if any(position.axis in ("step", "epoch") for position in self.positions):
            self.tags |= {"positions"}
        self.levels: list[Value] = []
        self.above: list[Passage] = []
        self.metric: Mark | None = None
        self.frame: Place = ()

    def has(self, *tags: str) -> bool:
        return not self.tags.isdisjoint(tags)

    def find(self, *tags: str) -> list[Mark]:
        if self.tags.isdisjoint(tags):
            return []
        return [mark for mark in self.marks if not mark.tags.isdisjoint(tags)]

    def clause(self, number: int) -> list[Mark]:
        return [mark for mark in self.marks if mark.clause == number]

    def says(self, clause: int, *tags: str) -> bool:
        return any(mark.clause == clause for mark in self.find(*tags))

    def follows(self, other: Passage | None) -> bool:
        """Whether `other` is in the same paragraph, list or table."""
        return other is not None and other.piece.block == self.piece.block

    @property
    def is_row(self) -> bool:
        return self.piece.kind == "row"

    @property
    def has_delta(self) -> bool:
        return len(self.levels) < len(self.values)

    @functools.cached_property
    def has_pair(self) -> bool:
        return any(pairs(self.levels))

    @functools.cached_property
    def identifiers(self) -> set[str]:
        """The names that look like those of runs, such as `sft-packed` and exp7."""

        def is_identifier(name: str) -> bool:
            compound = name.islower() and not name.replace("-", "", 1).isalpha()
            return (compound or f"`{name}`" in self.piece.text) and not _CODE.search(name)

        return {mark.text.lower() for mark in self.find("name") if is_identifier(mark.text)}

    def asserts(self, mark: Mark) -> bool:
        """False in a question, a condition, a forecast or a plan."""
        if self.piece.text.rstrip(" )").endswith(("?", "？")):
            return False
        if self.has("suppose") or (
            self.follows(self.previous) and self.previous and self.previous.has("suppose")
        ):
            return False
        if any(other.has("plan") and not other.values for other in self.above[:1]):
            return False
        for word in self.find("if", "modal"):
            between = self.marks[word.index + 1 : mark.index + 1]
            if word.has("if"):
                ended = any(other.has("contrast") or other.text in ":;" for other in between)
            else:
                ended = any_has(between, "break", "contrast")
            if (between and not ended) or (word.has("after") and word.clause == mark.clause):
                return False
        return True

    def denies(self, mark: Mark) -> bool:
        """As in "is not better", and in "it does not follow that A is better"."""
        embedded = self.clause(mark.clause)[0].after.has("that") if self.has("that") else False
        return any(
            (word.clause == mark.clause and word.index < mark.index) or embedded
            for word in self.find("not")
        )

    def is_owned(self, position: Position) -> bool:
        """Whether a position comes after one run's name, and so may be that run's alone."""
        before = self.marks[: position.first.index]
        shared = any_has(before, "both", "lead", "same", "compared")
        return not shared and any_has(before, "name", "run", "rival", "it", "we", "latest")

    def is_progress(self, position: Position) -> bool:
        """Whether a position says how far one run has come: "has reached", "now at", "we're at"."""
        word = position.first.word_before
        moved = word.has("progress") or any_has((word, word.word_before), "latest", "we")
        return moved and self.is_owned(position) and not self.has("same", "compared")


def pairs(values: Sequence[Value]) -> Iterator[tuple[Value, Value]]:
    """Every two values that could be the same metric of two runs."""
    for one, other in combinations(values, 2):
        same_lane = one.lane == other.lane or not (one.lane and other.lane)
        if same_lane and (one.family == other.family or not (one.family and other.family)):
            yield one, other


def stems(marks: Iterable[Mark]) -> set[str]:
    """The beginnings of the words that may label a run, so that endings do not hide a match."""
    texts = [mark.text.lower() for mark in marks if mark.has("word", "name", "new", "rival")]
    return {word[:5] if word.isalpha() else word for text in texts for word in text.split("-")}


def are_strangers(one: Passage, other: Passage) -> bool:
    """Whether two passages are about different runs, by their names or by a "separately"."""
    ours, theirs = one.identifiers, other.identifiers
    return one.has("aside") or (len(ours) > 1 and len(theirs) > 1 and not ours & theirs)
