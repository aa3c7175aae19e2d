"""Whether a claim sets two runs against each other, and not one run against itself."""

from __future__ import annotations

from collections.abc import Sequence

from samestep.gate.claims.claim import Claim
from samestep.gate.claims.references import LABELS, references, runs_in
from samestep.gate.reading.marks import Mark, family
from samestep.gate.reading.numbers import Value
from samestep.gate.reading.passage import Passage, stems


def asks_to_compare(question: Sequence[Passage]) -> bool:
    tags = ("verdict", "lead", "versus", "compared", "or", "rival", "intervention", "choice")
    return any(passage.has(*tags) for passage in question) or len(runs_in(question)) > 1


def two_runs_margin(claim: Claim, asked: bool) -> int:
    """Above zero for two runs, and not for one run's progress, splits, classes or checkpoints."""
    return asked + sum(signs_of_two(claim).values()) - sum(signs_of_one(claim).values())


def signs_of_two(claim: Claim) -> dict[str, int]:
    """The signs of two runs that a claim shows, each with its strength."""
    passage, cue = claim.passage, claim.cue
    # "The baseline had 41, on its way to 80" is about the baseline alone.
    start = passage.levels[0].mark.index if claim.kind == "pair" and passage.has_pair else -1
    rivals = [m for m in claim.find("rival") if m.index > start or m not in passage.marks]
    improves_on = claim.kind == "change" and cue.after.has("on", "over")
    labelled = (
        r.before.has(*LABELS) or r.after.has("with", "on", "at") for r in claim.find("trial")
    )
    beaten = cue.word_after
    signs = {
        "a rival": 3 * bool(rivals),
        "a change of recipe": 2 * passage.has("intervention"),  # "removing the head costs 2 points"
        "one against another": 2 * (passage.has("versus") or improves_on),
        "two references": len(runs_in(claim.context)) > 1,
        "two run words": len(claim.find("run", "trial")) > 1,
        "a labelled run": any(labelled),
        "a ranking": claim.is_firm or claim.kind in ("size", "frame"),
        "one beaten": claim.kind == "lead"
        and beaten.has(*LABELS, "run")
        and not beaten.has("number"),
        "a gap": passage.has("gap") and passage.has_delta,
    }
    for one, other in (claim.apart or claim.pairs)[:1]:
        holders = claim.holders[one], claim.holders[other]
        beside = _beside(claim, one), _beside(claim, other)
        signs["other words"] = _differ(*map(stems, beside))
        signs["other references"] = _differ(*map(set, map(references, holders, beside)))
        signs["other titles"] = 2 * (_differ(*map(_title, holders)) and not claim.has("slice"))
    return {name: strength for name, strength in signs.items() if strength}


def signs_of_one(claim: Claim) -> dict[str, int]:
    passage = claim.passage
    one_noun = len(claim.find("run", "trial")) < 2
    unopposed = not claim.has("rival") and len(passage.identifiers) < 2
    metrics = [mark for mark in passage.find("metric") if family(mark)]
    opposed = {family(mark) for mark in metrics if mark.word_before.has("than", "versus")}
    splits = {(mark.has("fit"), mark.has("test")) for mark in claim.find("split")}
    articles = [mark.before.text for mark in passage.find("run", "plural")]
    signs = {
        "itself": 5 * (one_noun and unopposed and claim.has("self")),  # "this run"
        "other data": 4 * ((one_noun and claim.has("slice")) or _on_different_data(passage)),
        "a goal": 4 * passage.has("goal"),  # "short of your target"
        "another metric": 4 * (bool(opposed) and family(metrics[0]) not in opposed),
        "two splits": 3 * (one_noun and len(splits) > 1),
        "its past": 3 * (one_noun and unopposed and passage.has("earlier")),  # "ten epochs ago"
        "a timeline": 3
        * (len(claim.support) > 2 and all(map(_opens_with_position, claim.support))),
        "a movement": claim.kind == "change" or claim.has("from"),
        "two times": bool(claim.apart) and not claim.together,
        "the run": unopposed and articles == ["the"],
    }
    return {name: strength for name, strength in signs.items() if strength}


def _opens_with_position(passage: Passage) -> bool:
    """As the entries of a timeline do."""
    return not passage.has_pair and any(position.first.index == 0 for position in passage.positions)


def _on_different_data(passage: Passage) -> bool:
    """As in "94% on clean images and 71% accuracy on noisy ones"."""
    ends = [
        value.after.after if value.after.has("metric") else value.after for value in passage.levels
    ]
    dated = any(position.first.index > ends[0].index for position in passage.positions if ends)
    return len(ends) == 2 and all(mark.has("on") for mark in ends) and not dated


def _title(passage: Passage) -> set[str]:
    """The label of a table row, or of the heading right above a value."""
    if passage.is_row:
        return stems(mark for mark in passage.marks if not mark.cell)
    headed = passage.previous and passage.previous.piece.kind == "heading"
    return stems(passage.above[0].marks) if headed and passage.above else set()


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
