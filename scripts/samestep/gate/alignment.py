"""The first rule: a difference between runs needs a position that both of them share."""

from __future__ import annotations

from collections.abc import Sequence

from samestep.gate.claims import Claim, are_strangers, is_asserted, pairs, stems
from samestep.gate.reading.passages import Passage, is_owned, is_progress
from samestep.gate.reading.quantities import Position, Value

Place = Sequence[Position]


def coincide(one: Place, other: Place) -> bool:
    """Whether two places agree on an axis: equal tokens are enough, whatever the steps."""
    return any(first.meets(second) for first in one for second in other)


class Alignment:
    """Judges the claims of one reply, in order, as later ones may lean on earlier ones."""

    def __init__(self, passages: Sequence[Passage]) -> None:
        self._declared = [passage for passage in passages if _declares_common(passage)][:20]
        self._caveats = [passage for passage in passages if passage.has("caveat")]
        self._undecided = [passage for passage in passages if passage.has("undecided")]
        self._retracted = max((p.index for p in passages if p.has("retraction")), default=-1)
        self._paired = any(passage.has("paired") for passage in passages)
        self._anchor: Claim | None = None

    def fault(self, claim: Claim) -> tuple[str, list[Place]] | None:
        """ "no-step", or "mismatched-step" with the two places, or None if the claim may stand."""
        apart = _apart(claim)
        if not apart and _is_placed(claim):
            self._anchor = claim
            return None
        if self.is_withheld(claim) or _is_race(claim):
            return None
        if (
            self._anchor
            and not claim.opposes
            and not are_strangers(claim.passage, self._anchor.passage)
        ):
            return None  # each run's own course, told after the comparison
        if apart:
            listed = claim.kind in ("pair", "remark") or (
                claim.kind == "versus" and claim.cue.has("meanwhile")
            )
            return None if listed or self._equal_budgets(claim) else ("mismatched-step", apart)
        return None if self._paired or self._inherits(claim) else ("no-step", [])

    def is_withheld(self, claim: Claim) -> bool:
        """Whether the reply itself says that the comparison does not hold."""
        passage, cue = claim.passage, claim.cue
        firm = claim.kind in ("verdict", "lead")

        def follows(other: Passage, tag: str) -> bool:
            return (other.index, other.find(tag)[-1].index) > (passage.index, cue.index)

        if self._retracted >= (passage.index if passage.values else 0):
            return True
        if self._caveats:
            insists = any(mark.index < cue.index for mark in passage.find("contrast"))
            return follows(self._caveats[-1], "caveat") or not (
                (firm and insists) or claim.kind == "verdict"
            )
        if self._undecided:
            return claim.kind in ("pair", "versus", "remark") or (
                follows(self._undecided[-1], "undecided") and bool(_apart(claim))
            )
        return False

    def _equal_budgets(self, claim: Claim) -> bool:
        """Runs of one length may peak at different epochs."""
        finished = any(other.has("finished", "budget") for other in self._declared)
        return finished and any(passage.has("final") for passage in claim.context)

    def _inherits(self, claim: Claim) -> bool:
        """Whether the reply has set a common position that this claim stays at."""
        passage = claim.passage
        latest = any(value.moment == "latest" for value in claim.levels) or passage.has("latest")
        final = any(value.moment == "final" for value in claim.levels)
        for other in self._declared:
            finished = other.has("finished", "budget") or not other.has("at")
            if (
                not are_strangers(passage, other)
                and not passage.has("aside")
                and (finished or other in claim.context or not final)
            ):
                return True
        anchor = self._anchor
        if anchor is None or latest or final or passage.has("aside"):
            return False
        return not are_strangers(passage, anchor.passage)


def _declares_common(passage: Passage) -> bool:
    """ "Both finished 90 epochs", "all values are from step 6000", "on the same budget"."""
    for mark in passage.find("budget", "same"):
        if (
            is_asserted(passage, mark)
            and not passage.says(mark.clause, "not")
            and mark.has("budget", "aligned")
        ):
            return True
    for position in passage.positions:
        clause = position.first.clause
        alone = all(
            other.meets(position) or not other.shares_axis(position)
            for other in passage.positions
            if other.first.clause == clause
        )
        shared = passage.says(clause, "both", "compared", "same") or (
            len(passage.positions) == 1
            and passage.has("both", "compared")
            and not is_progress(passage, position)
        )
        caption = (
            len(passage.positions) == 1
            and passage.has("label", "metric")
            and not passage.values
            and not passage.has("name", "run", "rival", "it", "debug", "latest")
        )
        if (
            alone
            and (shared or caption)
            and is_asserted(passage, position.first)
            and not passage.has("planned")
        ):
            return True
    return False


def _apart(claim: Claim) -> list[Place]:
    """Two different places that the claim sets against each other, if it does."""
    placed = [value for value in claim.levels if value.at]
    couples = list(pairs(placed))
    if not couples:
        return _apart_in_words(claim.passage, claim)
    together = {id(v) for one, other in couples if coincide(one.at, other.at) for v in (one, other)}
    for one, other in couples:
        alone = [value for value in (one, other) if id(value) not in together]
        if alone and (not together or any(_is_meant(claim, value) for value in alone)):
            return [one.at, other.at]
    return []


def _is_meant(claim: Claim, value: Value) -> bool:
    """Whether a claim on a table of several runs speaks of this value's run."""
    holder = claim.holder(value)
    if holder is claim.passage:
        return holder.piece.kind == "row" and any(other.is_delta for other in holder.values)
    labels = holder.clause(value.mark.clause) + holder.clause(0)
    own = stems(labels)
    common = set().union(*(stems(other.marks) for other in claim.support if other is not holder))
    return bool((own - common) & stems(claim.passage.marks))


def _apart_in_words(passage: Passage, claim: Claim) -> list[Place]:
    """ "A at epoch 11 trails B at epoch 100", where no values stand beside the positions."""
    lone = claim.levels[0] if len(claim.levels) == 1 and not passage.levels else None
    if (
        lone
        and lone.at
        and len(passage.positions) == 1
        and not coincide(lone.at, passage.positions)
    ):
        return [lone.at, passage.positions]
    for one, other in zip(passage.positions, passage.positions[1:]):
        between = passage.marks[one.last.index + 1 : other.first.index]
        compared = any(mark.has("versus", "than") or mark is claim.cue for mark in between)
        owners = is_owned(passage, one) and any(
            mark.has("name", "run", "rival") for mark in between
        )
        conceded = any(
            other.last.index < mark.index < claim.cue.index for mark in passage.find("contrast")
        )
        if (
            (conceded or (compared and owners))
            and one.shares_axis(other)
            and not one.meets(other)
            and not passage.has("both", "same", "compared")
        ):
            return [[one], [other]]
    return []


def _is_placed(claim: Claim) -> bool:
    passage = claim.passage
    couples = list(pairs(claim.levels))
    if any(coincide(one.at, other.at) for one, other in couples):
        return True
    if any(bool(one.at) != bool(other.at) for one, other in couples) and claim.support == [passage]:
        return False
    if passage.positions:
        owned = all(is_owned(passage, position) for position in passage.positions)
        drifts = any(mark.has("latest", "final") and not mark.has("top") for mark in passage.marks)
        return not (owned and drifts) and not all(
            is_progress(passage, p) for p in passage.positions
        )
    return (
        bool(passage.frame)
        and not passage.has("latest")
        and not any(v.moment for v in passage.values)
        and not couples
    )


def _is_race(claim: Claim) -> bool:
    """Time to a target: one level, reached at different positions."""
    if claim.cue.has("race"):
        return True
    levels = {value.number for value in claim.levels}
    return (
        len(levels) < 2
        and any(passage.has("race") for passage in claim.context)
        and sum(len(p.positions) for p in claim.passages) > 1
    )
