"""Whether a claim sets two runs against each other, and not one run against itself."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from samestep.gate.claims.claim import Claim
from samestep.gate.reading.marks import Mark, any_has, family
from samestep.gate.reading.numbers import Value
from samestep.gate.reading.passage import Passage, stems

WEIGHTS = {
    "a rival": 5,
    "two runs named": 1,
    "a run mentioned twice": 1,
    "a run beside each value": 1,
    "other words beside each value": 1,
    "an intervention": 2,
    "asked to compare": 2,
    "says which is better": 1,
    "against": 2,
    "a movement": -1,
    "a gap": 1,
    "a timeline": -3,
    "an opponent": 1,
    "over time": -2,
    "just the run": -1,
    "different positions": -1,
    "different metrics": -4,
    "slices": -5,
    "different splits": -3,
    "itself": -8,
    "a goal": -4,
}
ENOUGH = 1

_LABELS = ("word", "name", "number", "training", "setting", "new")


def has_two_runs(claim: Claim, asked: bool) -> bool:
    """False for one run's progress, its splits, its classes or its checkpoints."""
    return sum(WEIGHTS[sign] for sign in signs(claim, asked)) >= ENOUGH


def asks_to_compare(question: Sequence[Passage]) -> bool:
    tags = ("verdict", "lead", "versus", "compared", "or", "rival", "intervention", "choice")
    return any(passage.has(*tags) for passage in question) or len(_runs(question)) > 1


def signs(claim: Claim, asked: bool) -> list[str]:
    passage = claim.passage
    # "The baseline had 41, on its way to 80" is about the baseline alone.
    start = passage.levels[0].mark.index if claim.kind == "pair" and passage.has_pair else -1
    rivals = [mark for other in claim.passages for mark in other.find("rival")]
    sides = [[_beside(claim, value) for value in pair] for pair in (claim.apart or claim.pairs)[:1]]
    splits = {
        (mark.has("fit"), mark.has("test"))
        for other in claim.passages
        for mark in other.find("split")
    }
    metrics = [mark for mark in passage.find("metric") if family(mark)]
    opposed = {family(mark) for mark in metrics if mark.word_before.has("than", "versus")}
    nouns = sum(len(other.find("run", "trial")) for other in claim.passages)
    found = {
        "a run mentioned twice": nouns > 1,
        "a rival": any(mark.index > start or mark not in passage.marks for mark in rivals),
        "two runs named": len(_runs(claim.context)) > 1,
        "a run beside each value": any(
            _differ(*(set(_references(*side)) for side in pair)) for pair in sides
        ),
        "other words beside each value": any(
            _differ(*(stems(marks) for _, marks in pair)) for pair in sides
        ),
        "an intervention": passage.has("intervention"),
        "asked to compare": asked,
        "a gap": passage.has("gap") and passage.has_delta,
        "a timeline": len(claim.support) > 2 and all(map(_opens_with_position, claim.support)),
        "an opponent": claim.kind == "lead"
        and claim.cue.word_after.has(*_LABELS, "run")
        and not claim.cue.word_after.has("number"),
        "over time": passage.has("earlier") and nouns < 2 and not rivals,
        "says which is better": claim.is_firm or claim.kind == "size",
        "against": passage.has("versus")
        or (claim.kind == "change" and claim.cue.after.has("on", "over")),
        "a movement": claim.kind == "change" or claim.has("from"),
        "different positions": bool(claim.apart) and not claim.together,
        "different metrics": bool(opposed) and family(metrics[0]) not in opposed,
        "slices": (claim.has("slice") and nouns < 2) or _on_different_data(claim),
        "different splits": len(splits) > 1 and nouns < 2,
        "itself": claim.has("self") and not rivals and nouns < 2,
        "just the run": not rivals
        and [mark.before.text for mark in passage.find("run", "plural")] == ["the"],
        "a goal": passage.has("goal"),
    }
    return [sign for sign, holds in found.items() if holds]


def _opens_with_position(passage: Passage) -> bool:
    return not passage.has_pair and any(position.first.index == 0 for position in passage.positions)


def _on_different_data(claim: Claim) -> bool:
    """As in "94% on clean images and 71% on noisy ones"."""
    levels = claim.passage.levels
    return len(levels) == 2 and all(
        value.after.has("on") or (value.after.has("metric") and value.after.after.has("on"))
        for value in levels
    )


def _differ(one: set[str], other: set[str]) -> bool:
    return bool(one - other and other - one)


def _beside(claim: Claim, value: Value) -> tuple[Passage, list[Mark]]:
    """The words that may say whose a value is: those since the value before it, and its heading."""
    passage, clause = claim.holders[value], value.mark.clause
    earlier = [
        one.mark.clause for one, other in claim.pairs if other is value and one in passage.levels
    ]
    start = max(earlier, default=-1)
    marks = [mark for mark in passage.marks if start < mark.clause <= clause]
    if start == clause:
        marks = passage.marks[value.mark.index - 2 : value.mark.index + 4]
    return passage, marks + [mark for other in passage.above[:1] for mark in other.marks]


def _runs(passages: Iterable[Passage]) -> set[str]:
    """The different ways in which passages refer to runs."""
    found: set[str] = set()
    for passage in passages:
        found.update(_references(passage, passage.marks))
        if passage.has("both", "plural"):
            found |= {"one", "other"}
    return found


def _references(passage: Passage, marks: Sequence[Mark]) -> Iterator[str]:
    """Names, "the baseline", "the cosine run", "with mixup", "rank 64", "7B" and a row's label."""
    taken = {value.mark for value in passage.values} | {p.first for p in passage.positions}
    for mark in marks:
        after = mark.word_after
        label = mark.before.before if mark.before.has("scale") else mark.before
        if mark.has("rival", "new", "known") or (mark.has("name") and not mark.after.has("metric")):
            yield mark.text.lower()
        elif mark.has("run") and label.has(*_LABELS) and label not in taken:
            yield label.text.lower()
        elif mark.has("with") and after.has(*_LABELS) and after not in taken:
            yield after.text.lower()
        elif mark.has("setting", "run") and after.has("number") and after not in taken:
            yield after.text
        elif (
            mark.has("number")
            and mark.after.has("scale")
            and mark not in taken
            and not mark.word_before.has("axis")
            and not mark.after.after.has("axis")
        ) or {"run", "trained"} <= mark.tags:
            yield mark.text
    label_cell = [
        mark for mark in marks if passage.is_row and not mark.cell and mark in passage.marks
    ]
    if label_cell and not any_has(label_cell, "axis", "metric"):
        yield " ".join(mark.text for mark in label_cell)
