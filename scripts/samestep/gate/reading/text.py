"""Reads a whole text."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from samestep.gate.reading.layout import pieces
from samestep.gate.reading.marks import any_has
from samestep.gate.reading.metrics import bind_metrics
from samestep.gate.reading.passage import Passage
from samestep.gate.reading.places import bind_places
from samestep.gate.reading.tagger import Tagger

_DEEPEST_LIST = 6


def read(text: str, known: Mapping[str, frozenset[str]] | None = None) -> list[Passage]:
    """The passages of `text`. `known` gives tags to names that the lexicon cannot have."""
    tagger = Tagger(text, known)

    def is_axis(label: str) -> bool:
        marks = tagger.marks(label)
        return (
            any_has(marks, "axis")
            and sum(mark.has("word") for mark in marks) < 2
            and not any_has(marks, "number", "metric", "cost", "setting", "span")
        )

    passages: list[Passage] = []
    for piece in pieces(text, is_axis):
        if marks := tagger.marks(piece.text):
            passages.append(Passage(piece, marks, passages[-1] if passages else None))
    _introduce(passages)
    for passage in passages:
        bind_metrics(passage)
        bind_places(passage)
    return passages


def _introduce(passages: Sequence[Passage]) -> None:
    """Set each passage's `above`."""
    headings: list[Passage] = []
    parents: list[Passage] = []
    lead_in: list[Passage] = []
    for passage in passages:
        piece, previous = passage.piece, passage.previous
        if previous and not passage.follows(previous):
            listed = piece.kind in ("item", "row", "code")
            introduced = listed or previous.piece.text.endswith((":", "："))
            lead_in = [previous] if introduced and previous.piece.kind == "prose" else []
            parents = []
        if piece.kind == "heading":
            headings = [other for other in headings if other.piece.depth < piece.depth]
        parents = [other for other in parents if other.piece.depth < piece.depth][:_DEEPEST_LIST]
        passage.above = [*parents, *lead_in, *headings]
        if piece.kind in ("heading", "item"):
            (headings if piece.kind == "heading" else parents).insert(0, passage)
