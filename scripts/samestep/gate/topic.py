"""Whether a claim is about training at all, and not about prompts, papers or software."""

from __future__ import annotations

from collections.abc import Iterable

from samestep.gate.claims import Claim, identifiers
from samestep.gate.reading.passages import Passage

# What a kind of word counts for near a claim, and elsewhere in the reply or the question.
_WEIGHTS = {
    "known": (9, 0),
    "training": (2, 1),
    "trained": (1, 1),
    "quality": (2, 1),
    "trial": (1, 1),
    "baseline": (1, 0),
    "split": (1, 0),
    "untrained": (-3, -2),
    "frozen": (-4, -4),
    "software": (-2, -1),
}
_ENOUGH = 3


def tags_of(passages: Iterable[Passage]) -> frozenset[str]:
    return frozenset(tag for passage in passages for tag in passage.tags)


def is_about_training(claim: Claim, elsewhere: frozenset[str]) -> bool:
    """`elsewhere` are all the tags in the reply and in what the user asked."""
    near = tags_of(claim.context)
    ours = "known" in near or ("ours" in tags_of(claim.passages) and not claim.passage.has("cited"))
    if "cited" in elsewhere and not ours:
        return False
    score = sum(
        close if tag in near else far if tag in elsewhere else 0
        for tag, (close, far) in _WEIGHTS.items()
    )
    values = [value for passage in claim.passages for value in passage.values]
    named = set().union(*map(identifiers, claim.passages))
    score += 3 * any(place.axis != "time" for value in values for place in value.at)
    score += len(named) > 1
    # Only scores are counted in points behind a baseline.
    score += 2 * (
        claim.kind == "lead" and "baseline" in near and any(v.unit == "points" for v in values)
    )
    return score >= _ENOUGH
