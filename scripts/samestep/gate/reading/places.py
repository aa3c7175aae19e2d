"""Gives each value its place in training: the one in its clause, or the one that frames it."""

from __future__ import annotations

from collections.abc import Sequence

from samestep.gate.reading.marks import any_has, nearest
from samestep.gate.reading.numbers import Place, Position, Value
from samestep.gate.reading.passage import Passage


def bind_places(passage: Passage) -> None:
    places: Sequence[Place] = _places(passage)
    if places:
        passage.frame = places[0] if len(places) == 1 else ()
    else:
        passage.frame = _inherited_frame(passage)
    moments = passage.find("latest", "final")
    for value in passage.values:
        word = nearest([mark for mark in moments if mark.clause == value.mark.clause], value.mark)
        value.moment = "" if word is None else "latest" if word.has("latest") else "final"
        value.at = _own_place(passage, value, places)
    if _run_in_parallel(passage, places):
        for value, place in zip(passage.levels, places):
            value.at = place
    framed = len(places) > 2 or (len(places) == 2 and places[0][0].first.index < 3)
    for value in passage.values:
        if framed and value.at and not any(map(places[0][0].shares_axis, value.at)):
            value.at = [places[0][0], *value.at]  # "at 2B tokens, A (step 4k) … and B (step 1k) …"
        if not value.at and not _stands_apart(passage, value, places):
            earlier = [place for place in places if place[0].first.index < value.mark.index]
            value.at = earlier[-1] if earlier else places[0] if places else passage.frame


def _places(passage: Passage) -> list[list[Position]]:
    """The passage's positions, with "epoch 11 (step 1100)" as one place."""
    places: list[list[Position]] = []
    for position in passage.positions:
        last = places[-1] if places else []
        between = passage.marks[last[-1].last.index + 1 : position.first.index] if last else []
        joined = passage.is_row or not any_has(between, "number", "name", "versus", "run")
        if last and joined and not any(map(position.shares_axis, last)):
            last.append(position)
        else:
            places.append([position])
    return places


def _inherited_frame(passage: Passage) -> Place:
    previous = passage.previous
    if previous and passage.follows(previous) and _sets_scene(previous):
        owned = any(map(previous.is_owned, previous.positions))
        # Items and rows that each have a position and a value keep them to themselves.
        sibling = passage.piece.kind != "prose" and previous.positions and previous.values
        same_run = not previous.values and not passage.has("name", "rival")
        if not (owned or sibling) or same_run or passage.has("same"):
            return previous.frame
    return next((other.frame for other in passage.above if _sets_scene(other)), ())


def _sets_scene(passage: Passage) -> bool:
    """Whether a passage's place may hold for what follows, unlike "the spike at step 800"."""
    if not passage.frame or not passage.positions:
        return bool(passage.frame)
    introduces = passage.piece.kind == "heading" or passage.piece.text.endswith((":", "："))
    bare = len(passage.find("word")) < 2 and not passage.has("debug", "setting", "cost")
    bare = bare and (
        passage.positions[0].is_reached or passage.positions[0].first.word_before.has("break")
    )
    return introduces or bare or bool(passage.values) or passage.has("both", "compared", "lead")


def _own_place(passage: Passage, value: Value, places: Sequence[Place]) -> Place:
    clause = value.mark.clause
    here = [place for place in places if place[0].first.clause == clause]
    fellows = [other for other in passage.levels if other.mark.clause == clause]
    if len(here) == len(fellows) and not value.is_delta:
        return here[fellows.index(value)]
    return min(here, key=lambda place: abs(place[0].first.index - value.mark.index), default=())


def _run_in_parallel(passage: Passage, places: Sequence[Place]) -> bool:
    """Whether the places are listed on one side and the values on the other, in the same order."""
    if len(places) < 2 or len(places) != len(passage.levels):
        return False
    last = places[-1][0]
    agreed = passage.says(last.first.clause, "both", "same", "compared")
    repeated = any(last.meets(place[0]) for place in places[:-1])
    between = passage.marks[places[0][-1].last.index : last.first.index]
    ahead = last.first.index < passage.levels[0].mark.index and any_has(
        between, "name", "run", "rival", "versus", "and"
    )
    behind = places[0][0].first.index > passage.levels[-1].mark.index
    return passage.has("respectively") or ((ahead or behind) and not agreed and not repeated)


def _stands_apart(passage: Passage, value: Value, places: Sequence[Place]) -> bool:
    """Whether the place around a value is not its own, as for "the baseline's final 80%"."""
    first = value is passage.values[0]
    if len(places) == 1 and not passage.is_row and passage.is_progress(places[0][0]):
        return not first or passage.says(value.mark.clause, "rival")
    if not value.moment or passage.is_row:
        return False
    if not places:
        announced = any(other.frame is passage.frame for other in passage.above)
        return not announced and not passage.has("same")
    return not first or (passage.is_owned(places[0][0]) and not passage.has("same", "both"))
