"""The first rule: a difference between runs needs a position that both of them share."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from samestep.gate.claims.claim import Claim
from samestep.gate.claims.stance import Stance
from samestep.gate.reading.marks import any_has
from samestep.gate.reading.numbers import Place, Value
from samestep.gate.reading.passage import are_strangers, stems


@dataclass
class Fault:
    """`places` are the two that a "mismatched-step" sets against each other."""

    code: str
    places: tuple[Place, ...] = ()


class Alignment:
    """Judges the claims of one reply, which may lean on one that does name a common position."""

    def __init__(self, claims: Sequence[Claim], stance: Stance, asked: bool) -> None:
        self._stance, self._asked = stance, asked
        self._places = {claim: different_places(claim) for claim in claims}
        aligned = [claim for claim in claims if not self._places[claim] and _is_placed(claim)]
        self._aligned = set(aligned)
        # Each claim's anchor is the last aligned one before it, or else the first of all.
        self._anchors: dict[Claim, Claim] = {}
        anchor = next(iter(aligned), None)
        for claim in claims:
            anchor = claim if claim in self._aligned else anchor
            if anchor and not are_strangers(claim.passage, anchor.passage):
                self._anchors[claim] = anchor

    def fault(self, claim: Claim) -> Fault | None:
        if claim in self._aligned or self._stance.withholds(claim) or _is_a_race(claim):
            return None
        anchor = self._anchors.get(claim)
        # Beside a sound comparison, a reply may tell each run's course, or explain a naive gap.
        if anchor and (not claim.opposes or _names_a_gap(claim)):
            return None
        if places := self._places[claim]:
            fair = self._only_lists(claim) or self._has_equal_budgets(claim)
            return None if fair else Fault("mismatched-step", places)
        moved = claim.passage.has("latest") or any(value.moment for value in claim.holders)
        stays = anchor and anchor.passage.index < claim.passage.index and not moved
        return (
            None
            if stays or self._stance.is_paired or self._is_declared(claim)
            else Fault("no-step")
        )

    def _only_lists(self, claim: Claim) -> bool:
        """Two runs' latest values are a status report, unless they answer "which is better?"."""
        lists = claim.kind in ("pair", "remark") or claim.cue.has("meanwhile")
        judges = self._asked or claim.kind == "remark"
        return lists and (self._stance.hedges(claim) or not judges)

    def _has_equal_budgets(self, claim: Claim) -> bool:
        """Runs of one length may peak at different epochs."""
        finished = any(other.has("finished", "budget") for other in self._stance.declared)
        return finished and any(passage.has("final") for passage in claim.context)

    def _is_declared(self, claim: Claim) -> bool:
        """Whether the reply sets a position for all its values, which this claim stays at."""
        final = any(value.moment == "final" for value in claim.holders)
        for other in self._stance.declared:
            midway = other.has("at") and not other.has("finished", "budget")
            leaves = final and midway and other not in claim.context
            if not leaves and not are_strangers(claim.passage, other):
                return True
        return False


def different_places(claim: Claim) -> tuple[Place, ...]:
    """Two places that the claim sets against each other, if it does."""
    passage = claim.passage
    if passage.has("common") and passage.has("compared", "speaker") and not claim.apart:
        return ()  # "A is at 55k, so I went back to the common point, 18k"
    dated = {cue.clause for cue in passage.find("lead")} & {
        p.first.clause for p in passage.positions
    }
    if len(dated) > 1 and not (
        claim.apart and len(claim.holders) == 2 and len(passage.identifiers) > 1
    ):
        return ()  # "behind at step 2k, and ahead at step 9k" is two claims
    opening = passage.positions[0] if passage.frame and passage.positions else None
    if (
        opening
        and opening.last.index < claim.cue.index
        and not passage.levels
        and not passage.is_owned(opening)
    ):
        return ()  # "at epoch 11, A is 3 points behind" needs no other passage
    matched = {value for pair in claim.together for value in pair}
    for pair in claim.apart:
        if any(value not in matched and (not matched or _is_meant(claim, value)) for value in pair):
            return pair[0].at, pair[1].at
    return () if matched else _different_places_in_words(claim)


def is_announced(claim: Claim) -> bool:
    """Whether it stands under "At step 500, A and B …", and nothing in it points elsewhere."""
    passage, frame = claim.passage, claim.passage.frame
    if not frame or claim.has("latest", "final"):
        return False
    opener = frame[0].first.word_before
    stated = (other for other in (passage, *passage.above) if frame[0] in other.positions)
    source = next(stated, None)
    if source is None or opener is not source.marks[0] or not opener.has("at"):
        return False
    positions = [position for other in claim.passages for position in other.positions]
    agreed = all(position in frame or frame[0].meets(position) for position in positions)
    # In "At step 500 A has 0.4. B has 0.3.", it may be A's alone.
    for_both = source is not passage or passage.has_pair or not passage.levels
    return agreed and for_both and all(value.at is frame for value in claim.holders)


def is_dated_last(claim: Claim) -> bool:
    """As in "A is 3 points behind B at epoch 11", where nothing else could be a position."""
    passage = claim.passage
    if len(passage.positions) != 1 or claim.holders or passage.has("latest", "final", "numeral"):
        return False
    position = passage.positions[0]
    closes = position.first.word_before.has("at") and position.last.after.text in (".", "")
    alone = len(passage.find("number")) == len(passage.values) + 1
    return closes and alone and position.first.clause - claim.cue.clause <= passage.has("than")


def _is_meant(claim: Claim, value: Value) -> bool:
    """Whether a claim on several runs, of which some are aligned, speaks of this value's run."""
    holder = claim.holders[value]
    if holder is claim.passage:
        return holder.is_row and holder.has_delta
    label = stems(holder.clause(value.mark.clause) + holder.clause(0))
    others = stems(mark for other in claim.support if other is not holder for mark in other.marks)
    return bool((label - others) & stems(claim.passage.marks))


def _different_places_in_words(claim: Claim) -> tuple[Place, ...]:
    """As in "A at epoch 11 trails B at epoch 100", where values do not stand beside both."""
    passage = claim.passage
    positions = [position for other in claim.passages for position in other.positions]
    deltas = len(passage.values) - len(passage.levels)
    if (
        len(positions) != 2
        or len({abs(value.number) for value in passage.values if value.is_delta}) > 1
        or (len(claim.holders) == 1 and passage.levels and not deltas)
    ):
        return ()
    one, other = positions
    if one.meets(other) or not one.shares_axis(other):
        return ()
    if len(passage.positions) < 2:
        return () if any(len(p.positions) == 2 for p in claim.support) else ([one], [other])
    between = passage.marks[one.last.index + 1 : other.first.index]
    agreed = any_has(passage.marks[one.last.index :], "both", "aligned", "compared")
    ranged = other.first.word_before.has("until", "through") and passage.has("from", "through")
    owned = any_has(between, "name", "run", "rival", "new", "versus")
    conceded = any_has(passage.marks[other.last.index : claim.cue.index], "contrast")
    return ([one], [other]) if (owned or conceded) and not (agreed or ranged) else ()


def _is_placed(claim: Claim) -> bool:
    """Whether both sides of a claim are at a position that it states or stands under."""
    passage = claim.passage
    if claim.together or _refers_back(claim):
        return True
    if passage.has_pair and any(bool(one.at) != bool(other.at) for one, other in claim.pairs):
        return False
    drifts = any(not mark.has("top") for mark in passage.find("latest", "final"))
    if not passage.positions:
        return bool(passage.frame) and not drifts and not claim.pairs
    one_sided = drifts and all(map(passage.is_owned, passage.positions))
    return not one_sided and not all(map(passage.is_progress, passage.positions))


def _is_a_race(claim: Claim) -> bool:
    """Time to a target: one level, reached at different positions."""
    if not any(passage.has("race") for passage in claim.context):
        return False
    scored = any(value.is_delta and value.after.has("metric") for value in claim.passage.values)
    if scored and claim.kind != "gap":
        return False
    levels = {value.number for value in claim.holders}
    repeated = len(levels) == 1 < len(claim.holders)
    positions = sum(len(passage.positions) for passage in claim.passages)
    # In "gets to 70% within 15 epochs, and B takes 60", the 60 is no level.
    timed = claim.has("axis") and len({value.unit for value in claim.holders}) > 1
    return claim.cue.has("race") or repeated or ((positions > 1 or timed) and not claim.apart)


def _refers_back(claim: Claim) -> bool:
    """Whether it says "there" after a position, or "at the same 2,000 …" of some other axis."""
    passage = claim.passage
    earlier = passage.previous is not None and bool(passage.previous.positions)
    for word in passage.find("same"):
        count = word.word_after
        measure = not word.has("there") and count.has("number") and count.after.has("word", "axis")
        points = (
            word.has("there") and earlier and word.after.text not in ("is", "are", "was", "were")
        )
        if (measure or points) and not passage.denies(word):
            return True
    return False


def _names_a_gap(claim: Claim) -> bool:
    """Whether a difference is the subject of the sentence, and not what the sentence asserts."""
    passage = claim.passage
    opens = any(value.is_delta and value.mark.index <= 2 for value in passage.values)
    return opens and passage.marks[0].has("definite") and not claim.is_firm
