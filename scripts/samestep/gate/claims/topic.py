"""Whether a claim is about training at all, and not about prompts, papers or software."""

from __future__ import annotations

from collections.abc import Iterable

from samestep.gate.claims.claim import Claim
from samestep.gate.reading.passage import Passage

# What each sign counts for. A tag stands for a word with that tag near the claim, and "far" for
# one that is only elsewhere in the reply or in the question.
_WEIGHTS = {
    "known": 9,
    "positions": 4,
    "far positions": 1,
    "quality": 2,
    "far quality": 1,
    "training": 2,
    "far training": 2,
    "trained": 3,
    "far trained": 1,
    "trial": 1,
    "far trial": 1,
    "baseline": 1,
    "split": 1,
    "far split": 1,
    "identifiers": 2,
    "two trials": 1,
    "a method and a rival": 1,
    "only costs": -3,
    "no metric and no run": -1,
    "points behind a baseline": 2,
    "untrained": -3,
    "far untrained": -2,
    "frozen": -4,
    "far frozen": -4,
    "software": -3,
    "far software": -1,
    "asked software": -1,
    "asked untrained": -1,
}
_TOO_LITTLE = 2


def all_tags(reply: Iterable[Passage], question: Iterable[Passage]) -> frozenset[str]:
    """All the tags in a reply and its question. Those of the question are also "asked …"."""
    asked = tags_of(question)
    return tags_of(reply) | asked | {f"asked {tag}" for tag in asked}


def tags_of(passages: Iterable[Passage]) -> frozenset[str]:
    return frozenset().union(*(passage.tags for passage in passages))


def training_margin(claim: Claim, everywhere: frozenset[str]) -> int:
    """Above zero if the claim is about training. `everywhere` is from `all_tags`."""
    ours = claim.has("known") or (claim.has("ours") and not claim.passage.has("cited"))
    if "cited" in everywhere and not ours:
        return 0
    return sum(_WEIGHTS.get(sign, 0) for sign in _signs(claim, everywhere)) - _TOO_LITTLE


def _signs(claim: Claim, everywhere: frozenset[str]) -> set[str]:
    near = tags_of(claim.context)
    found = {*near, *(f"far {tag}" for tag in everywhere - near)} - {"positions"}
    if "training" not in everywhere:
        found |= everywhere & {"asked software", "asked untrained"}
    values = [value for passage in claim.passages for value in passage.values]
    if any(position.axis != "time" for value in values for position in value.at):
        found.add("positions")
    if len({name for passage in claim.passages for name in passage.identifiers}) > 1:
        found.add("identifiers")
    if len(claim.find("trial")) > 1:
        found.add("two trials")
    if (near & {"cost", "times"} and "quality" not in near and not claim.passage.has("metric")) or (
        "cost" in everywhere
        and not everywhere & {"metric", "split"}
        and claim.passage.has("percent")
    ):
        found.add("only costs")
    names = {mark.text.lower(): mark for mark in claim.find("name")}
    if len(names) > 1 and any(mark.has("training") for mark in names.values()):
        found.add("a method and a rival")
    if not everywhere & {"metric", "trial", "trained", "baseline", "split"} and not claim.pairs:
        found.add("no metric and no run")
    if claim.is_firm and "baseline" in near and any(value.unit == "points" for value in values):
        found.add("points behind a baseline")
    return found
