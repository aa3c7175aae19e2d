"""Whether a claim sets two runs against each other, and not one run against itself."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from samestep.gate.claims import Claim, pairs
from samestep.gate.reading.marks import Mark
from samestep.gate.reading.passages import Passage, family
from samestep.gate.reading.quantities import Value

_LABELS = ("word", "name", "number", "training", "setting", "new")


def has_two_runs(claim: Claim, question: Sequence[Passage]) -> bool:
    """False for one run's progress, its splits, its classes or its checkpoints."""
    if _stays_within_one_run(claim):
        return False
    spread = [couple for couple in pairs(claim.levels) if _are_apart(*couple)]
    if spread:
        opposed = (
            claim.kind in ("verdict", "lead", "size")
            and max(len(parties(claim.passages)), len(parties(question))) > 1
        )
        return opposed or any(_have_own_runs(claim, *couple) for couple in spread)
    if len(parties(claim.context)) > 1:
        return True
    # "The baseline had 41, on its way to 80" is about the baseline alone.
    start = (
        claim.levels[0].mark.index
        if claim.kind == "pair" and claim.support == [claim.passage]
        else -1
    )
    if any(mark.index > start for other in claim.passages for mark in other.find("rival")):
        return True
    if claim.passage.has("intervention") or (claim.passage.has("versus") and claim.kind != "pair"):
        return True
    if (
        claim.kind == "pair"
        and any(parties([other]) for other in claim.passages)
        and any(other.has("intervention") for other in question)
    ):
        return True
    asked = len(parties(question)) > 1 or any(
        other.has("rival", "intervention", "verdict", "lead", "or") for other in question
    )
    moves = claim.kind == "change" or any(other.has("from") for other in claim.passages)
    return not moves and (asked or claim.kind in ("verdict", "lead", "size"))


def parties(passages: Iterable[Passage]) -> set[str]:
    """The different ways in which passages refer to runs."""
    found: set[str] = set()
    for passage in passages:
        found |= _references(passage, passage.marks)
        if passage.has("both"):
            found |= {"one", "other"}
    return found


def _references(passage: Passage, marks: Sequence[Mark]) -> set[str]:
    """Names, "the baseline", "the cosine run", "with mixup", "rank 64" and a row's label."""
    found = set()
    measured = {value.mark.index for value in passage.values}
    for mark in marks:
        before = passage.marks[max(mark.index - 3, 0) : mark.index][::-1]
        after = [
            other
            for other in passage.marks[mark.index + 1 : mark.index + 4]
            if not other.has("filler")
        ]
        following = after[0] if after else mark
        if mark.has("rival", "new") or (
            mark.has("name")
            and not (
                following.has("metric")
                and following.index == mark.index + 1
                and not passage.has("known")
            )
        ):
            found.add(mark.text.lower())
        elif mark.has("with") and following.has(*_LABELS) and following.index not in measured:
            found.add(following.text.lower())
        elif (
            mark.has("setting", "run")
            and following.has("number")
            and following.index not in measured
            and following is not mark
        ) or (
            mark.has("for")
            and following.has("number")
            and following.index not in measured
            and following is not mark
        ):
            found.add(following.text)
        elif mark.has("run") and mark.has("trained"):
            found.add(mark.text)
        if (
            mark.has("run")
            and (label := next((other for other in before[:2] if not other.has("scale")), None))
            and label.has(*_LABELS)
        ):
            found |= {
                label.text.lower(),
                *(["it"] if passage.marks[0].has("it") and mark.clause else []),
            }
    if (
        passage.piece.kind == "row"
        and marks
        and marks[0].index == 0
        and not passage.says(0, "axis", "metric")
    ):
        found.add(" ".join(mark.text for mark in passage.clause(0)))
    return found


def _are_apart(one: Value, other: Value) -> bool:
    return bool(one.at and other.at) and not any(a.meets(b) for a in one.at for b in other.at)


def _have_own_runs(claim: Claim, one: Value, other: Value) -> bool:
    """Values at two positions are one run's progress unless each has a run beside it."""
    first, second = _owners(claim, one), _owners(claim, other)
    rival = any(passage.has("rival") for passage in claim.support) and first != second
    return rival or bool(first - second and second - first)


def _owners(claim: Claim, value: Value) -> set[str]:
    passage = claim.holder(value)
    earlier = [
        other.mark.clause
        for other in passage.levels
        if other.mark.clause < value.mark.clause and any(pairs([other, value]))
    ]
    start = max(earlier, default=-1)
    marks = [mark for mark in passage.marks if start < mark.clause <= value.mark.clause]
    found = _references(passage, marks) | parties(passage.above[:1])
    if (
        passage.piece.kind != "row"
        and not earlier
        and (colon := next((m.index for m in passage.marks if m.text in ":："), 0))
    ):
        label = passage.marks[:colon]
        if not any(mark.has("self") for mark in label):
            found |= {
                mark.text.lower()
                for mark in label
                if mark.has("word", "name", "training") and not mark.has("axis", "metric")
            }
    return found


def _stays_within_one_run(claim: Claim) -> bool:
    passage = claim.passage
    if passage.has("goal") and not passage.has("rival", "known"):
        return True
    if any(other.has("rival") and not other.has("self") for other in claim.passages):
        return False
    runs = {mark.text.lower() for other in claim.passages for mark in other.find("run", "known")}
    several = len(parties(claim.passages)) > 1
    if (
        passage.has("self", "slice")
        and sum(len(other.find("run", "known")) for other in claim.passages) < 2
    ):
        return True
    if any(other.has("self") for other in claim.passages) and not several:
        return True
    splits = {"fit" in mark.tags for other in claim.passages for mark in other.find("split")}
    if len(splits) > 1 and not (several and runs):
        return True
    metrics = {family(mark) for mark in passage.find("metric")} - {""}
    return (
        len(metrics) > 1
        and not any(pairs(claim.levels))
        and not several
        and not passage.has("intervention")
    )
