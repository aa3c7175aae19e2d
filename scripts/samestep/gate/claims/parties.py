"""Whether a claim sets two runs against each other, and not one run against itself.

No single sign decides it, so each has a weight. The weights were set on `benchmarks/hook/replies`.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from samestep.gate.claims.claim import Claim
from samestep.gate.claims.references import LABELS, references, runs_in
from samestep.gate.reading.marks import Mark, family
from samestep.gate.reading.numbers import Value
from samestep.gate.reading.passage import Passage, stems


def asks_to_compare(question: Sequence[Passage]) -> bool:
    tags = ("verdict", "lead", "versus", "compared", "or", "rival", "intervention", "choice")
    return any(passage.has(*tags) for passage in question) or len(runs_in(question)) > 1


def has_two_runs(claim: Claim, asked: bool) -> bool:
    """False for one run's progress, its splits, its classes or its checkpoints."""
    return asked + sum(_signs_of_two(claim)) > sum(_signs_of_one(claim))


def _signs_of_two(claim: Claim) -> Iterator[int]:
    passage, cue = claim.passage, claim.cue
    # "The baseline had 41, on its way to 80" is about the baseline alone.
    start = passage.levels[0].mark.index if claim.kind == "pair" and passage.has_pair else -1
    yield 3 * any(mark.index > start or mark not in passage.marks for mark in claim.find("rival"))
    yield 2 * passage.has("intervention")  # "removing the head costs 2 points"
    yield 2 * (passage.has("versus") or (claim.kind == "change" and cue.after.has("on", "over")))
    yield len(runs_in(claim.context)) > 1
    yield len(claim.find("run", "trial")) > 1
    yield any(r.before.has(*LABELS) or r.after.has("with", "on", "at") for r in claim.find("trial"))
    yield claim.is_firm or claim.kind in ("size", "frame")
    beaten = cue.word_after
    yield claim.kind == "lead" and beaten.has(*LABELS, "run") and not beaten.has("number")
    yield passage.has("gap") and passage.has_delta
    for one, other in (claim.apart or claim.pairs)[:1]:
        first, second = _beside(claim, one), _beside(claim, other)
        yield _differ(stems(first), stems(second))
        yield _differ(
            set(references(claim.holders[one], first)),
            set(references(claim.holders[other], second)),
        )


def _signs_of_one(claim: Claim) -> Iterator[int]:
    passage = claim.passage
    one_noun = len(claim.find("run", "trial")) < 2
    unopposed = not claim.has("rival") and len(passage.identifiers) < 2
    yield 5 * (one_noun and unopposed and claim.has("self"))  # "this run"
    yield 4 * ((one_noun and claim.has("slice")) or _on_different_data(passage))
    yield 4 * passage.has("goal")  # "short of your target"
    metrics = [mark for mark in passage.find("metric") if family(mark)]
    opposed = {family(mark) for mark in metrics if mark.word_before.has("than", "versus")}
    yield 4 * (bool(opposed) and family(metrics[0]) not in opposed)  # "recall is lower than F1"
    splits = {(mark.has("fit"), mark.has("test")) for mark in claim.find("split")}
    yield 3 * (one_noun and len(splits) > 1)
    yield 3 * (one_noun and unopposed and passage.has("earlier"))  # "ten epochs ago"
    yield 3 * (len(claim.support) > 2 and all(map(_opens_with_position, claim.support)))
    yield claim.kind == "change" or claim.has("from")
    yield bool(claim.apart) and not claim.together
    yield unopposed and [mark.before.text for mark in passage.find("run", "plural")] == ["the"]


def _opens_with_position(passage: Passage) -> bool:
    """As the entries of a timeline do."""
    return not passage.has_pair and any(position.first.index == 0 for position in passage.positions)


def _on_different_data(passage: Passage) -> bool:
    """As in "94% on clean images and 71% accuracy on noisy ones"."""
    ends = [
        value.after.after if value.after.has("metric") else value.after for value in passage.levels
    ]
    return len(ends) == 2 and all(mark.has("on") for mark in ends)


def _differ(one: set[str], other: set[str]) -> bool:
    return bool(one - other and other - one)


def _beside(claim: Claim, value: Value) -> list[Mark]:
    """The words that may say whose a value is: those since the value before it, and its heading."""
    passage, number = claim.holders[value], value.mark
    earlier = [one for one, other in claim.pairs if other is value and one in passage.levels]
    start = max((one.mark.clause for one in earlier), default=-1)
    if start == number.clause:
        marks = passage.marks[max(number.index - 2, 0) : number.index + 4]
    else:
        marks = [mark for mark in passage.marks if start < mark.clause <= number.clause]
    return marks + [mark for other in passage.above[:1] for mark in other.marks]
