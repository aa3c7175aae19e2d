"""All that may be a claim in one reply, and whether each is sound."""

from __future__ import annotations

from collections.abc import Sequence

from samestep.gate.claims.alignment import (
    Alignment,
    Fault,
    different_places,
    is_announced,
    is_dated_last,
)
from samestep.gate.claims.claim import Claim
from samestep.gate.claims.finding import claims, hints
from samestep.gate.claims.parties import asks_to_compare, two_runs_margin
from samestep.gate.claims.signs import Surroundings
from samestep.gate.claims.stance import Stance
from samestep.gate.claims.tally import load, tally
from samestep.gate.claims.topic import all_tags, training_margin
from samestep.gate.reading.passage import Passage

# What a fault that the rules find adds to the tally, for each point of their margin. This is not
# fitted: the rules were written on some of the same replies, so a fit would trust them too much.
_PER_POINT = 0.3
_MOST_POINTS = 6


class Survey:
    """`plain` are the claims that the rules alone take to be between two training runs."""

    def __init__(self, passages: Sequence[Passage], question: Sequence[Passage]) -> None:
        asked = asks_to_compare(question)
        self.tags = all_tags(passages, question)
        self.stance = Stance(passages)
        found = {claim.passage: claim for claim in claims(passages, asked)}
        self._margins = {
            claim: min(training_margin(claim, self.tags), two_runs_margin(claim, asked))
            for claim in found.values()
        }
        self.plain = {claim for claim, margin in self._margins.items() if margin > 0}
        self.claims = {**found, **{claim.passage: claim for claim in hints(passages, found)}}
        self.surroundings = Surroundings(passages, question, self.stance)
        self._alignment = Alignment(list(found.values()), self.stance, asked)

    def ruled_fault(self, claim: Claim) -> Fault | None:
        """What the rules alone find wrong."""
        return self._alignment.fault(claim) if claim in self.plain else None

    def is_safe(self, claim: Claim) -> bool:
        """No tally outweighs "nothing was trained", a paired test, or a plain common position."""
        if "frozen" in self.tags and training_margin(claim, self.tags) < 0:
            return True
        if claim.apart or different_places(claim):
            return False
        each_dated = any(one.at[0] is not other.at[0] for one, other in claim.together)
        return each_dated or self.stance.is_paired or is_announced(claim) or is_dated_last(claim)

    def head_start(self, claim: Claim) -> float:
        """What the rules add to a claim's tally."""
        points = min(self._margins[claim], _MOST_POINTS) if self.ruled_fault(claim) else 0
        return _PER_POINT * points

    def fault(self, claim: Claim) -> Fault | None:
        if self.is_safe(claim):
            return None
        if self.head_start(claim) + tally(self.surroundings.signs(claim), load()) <= 0:
            return None
        places = different_places(claim)
        return self.ruled_fault(claim) or Fault("mismatched-step" if places else "no-step", places)
