"""What a reply says about its own comparisons: that they are aligned, unfair or withdrawn."""

from __future__ import annotations

from collections.abc import Sequence

from samestep.gate.claims.claim import Claim
from samestep.gate.claims.references import runs_in
from samestep.gate.reading.marks import Mark, any_has
from samestep.gate.reading.numbers import Position
from samestep.gate.reading.passage import Passage

_MOST_DECLARED = 20


class Stance:
    def __init__(self, passages: Sequence[Passage]) -> None:
        prose = [passage for passage in passages if passage.piece.kind != "code"]
        self.declared = [passage for passage in prose if _declares_common(passage)][:_MOST_DECLARED]
        self.is_paired = any(passage.has("paired") for passage in prose)
        self._hedged = max(
            (p.index for p in prose if p.has("not", "modal", "if", "contrast")), default=-1
        )
        self._caveat = max(((p.index, m.index) for p in prose for m in caveats(p)), default=None)
        self._undecided = max((p.index for p in prose if p.has("undecided")), default=None)
        self._retracted = max((p.index for p in prose if p.has("retraction")), default=None)

    def hedges(self, claim: Claim) -> bool:
        """Whether anything from the claim on could be a reservation that has no known form."""
        return self._hedged >= claim.support[0].index if claim.support else False

    def withholds(self, claim: Claim) -> bool:
        """Whether the reply itself says that the comparison does not hold."""
        passage = claim.passage
        if strikes_out(passage):
            return True
        if self._retracted is not None and (passage.index <= self._retracted or not passage.values):
            return True
        if self._caveat:
            # "They are at different steps, but A is clearly better" takes the caveat back.
            despite = claim.is_firm and any_has(passage.marks[: claim.cue.index], "contrast")
            last_word = self._caveat > (passage.index, claim.cue.index)
            insists = claim.kind == "verdict" and passage.index > self._caveat[0]
            return last_word or not (despite or insists)
        if self._undecided is not None:
            listed = claim.kind == "versus" or not claim.opposes
            return listed or (self._undecided >= passage.index and bool(claim.apart))
        return False


def caveats(passage: Passage) -> list[Mark]:
    """The words that say "not like for like": set phrases, and a denial of sameness."""
    found = passage.find("caveat")
    for word in passage.find("not", "unequal"):
        clause = passage.clause(word.clause)
        if word.has("not"):
            denied = [mark for mark in clause if -3 <= mark.index - word.index <= 5]
            if passage.has("statistic"):
                denied = [mark for mark in denied if not mark.has("overlap")]
            if any_has(denied, "comparable", "aligned", "budget", "conclude"):
                found.append(word)
        elif any(
            mark.has("axis", "length")
            and abs(mark.index - word.index) <= 3
            and not mark.before.has("number", "scale")
            and not mark.after.has("number")
            for mark in clause
        ):
            found.append(word)
    return found


def strikes_out(passage: Passage) -> bool:
    """As in "I removed the claim that A is better", which reports a claim and makes none."""
    return passage.has("statement") and passage.has("removal")


def _declares_common(passage: Passage) -> bool:
    """As in "both finished 90 epochs", "all values are from step 6000", "on the same budget"."""
    common = [
        m
        for m in passage.find("common")
        if passage.says(m.clause, "axis") and passage.has("number")
    ]
    for mark in passage.find("budget", "aligned") + common:
        if passage.asserts(mark) and not passage.says(mark.clause, "not"):
            return True
    if passage.has("planned") and not passage.has("finished", "stopped"):
        return False
    return (
        _shares_an_amount(passage)
        or _brings_together(passage)
        or any(_is_common(passage, position) for position in passage.positions)
    )


def _brings_together(passage: Passage) -> bool:
    """As in "I took A back to epoch 6, where B is now": two runs, and only one position."""
    positions = passage.positions
    if not positions or passage.values or passage.has("not", "debug", "setting", "duration"):
        return False
    agree = all(positions[0].meets(other) and passage.asserts(other.first) for other in positions)
    shared = len(positions) > 1 or passage.has("meeting")
    return agree and shared and len(runs_in([passage])) > 1


def _shares_an_amount(passage: Passage) -> bool:
    """Whether one amount of training stands with "both" or "same", however it is worded."""
    axes = [mark for mark in passage.find("axis") if passage.asserts(mark)]
    if not axes or not passage.has("both", "same") or not passage.has("number", "numeral"):
        return False
    if len({position.amount for position in passage.positions}) > 1 or passage.has("not"):
        return False
    # An interval, a setting or a cap is shared by runs at any stage.
    other = passage.has("span", "duration", "limit", "latest", "stretch", "progress", "setting")
    counted = bool(passage.positions) or any_has(axes, "epoch") or passage.has("scale")
    return passage.has("finished") or (counted and not other)


def _is_common(passage: Passage, position: Position) -> bool:
    clause = position.first.clause
    rivals = [p for p in passage.positions if p.shares_axis(position) and not p.meets(position)]
    if any(other.first.clause == clause for other in rivals) or not passage.asserts(position.first):
        return False
    # "Both are running: step 900 and step 400" has no position for both.
    dated = position.first.word_before.has("at", "compared")
    if any(other.first.word_before.word_before.has("name") for other in rivals):
        return False  # "I evaluated A at step 800 and B at step 2400"
    if not rivals:
        # Nor has "episodes are capped at 500 steps for both".
        dated = not passage.says(clause, "limit") or passage.says(
            clause, "finished", "race", "training"
        )
    if dated and passage.says(clause, "both", "compared", "aligned" if rivals else "same"):
        return True
    if rivals or passage.is_progress(position):
        return False
    anonymous = not passage.has("name", "run", "rival", "it", "debug", "latest")
    caption = anonymous and passage.has("label", "metric") and not passage.values
    reached = position.is_reached or passage.has("finished")
    shared = passage.has("both", "compared", "aligned") and not passage.has("limit")
    return reached and (caption or shared)
