"""All the rules, applied to one text."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from samestep.gate import explain
from samestep.gate.alignment import Alignment
from samestep.gate.audit import Audit
from samestep.gate.claims import Claim, claims, identifiers, pairs
from samestep.gate.ledger import Ledger, is_at
from samestep.gate.mentions import Mentions
from samestep.gate.parties import has_two_runs
from samestep.gate.reading.passages import Passage, read
from samestep.gate.receipts import Receipt
from samestep.gate.standings import Standings
from samestep.gate.topic import is_about_training, tags_of

MOST_VIOLATIONS = 100


@dataclass(frozen=True)
class Violation:
    """`skill` and `arguments` are the way to an answer that would pass."""

    code: str
    line: int
    claim: str
    message: str
    skill: str
    arguments: tuple[str, ...]


def check(
    text: str, receipts: Sequence[Receipt] = (), question: str = "", strict: bool = False
) -> list[Violation]:
    """What is wrong with `text`, in order. `question` is what it answers, if that is known."""
    return list(islice(_Reply(text, receipts, question, strict).violations(), MOST_VIOLATIONS))


class _Reply:
    def __init__(self, text: str, receipts: Sequence[Receipt], question: str, strict: bool) -> None:
        self.strict = strict
        self.ledger = Ledger(receipts)
        vocabulary = self.ledger.vocabulary()
        self.passages = read(text, vocabulary)
        self.question = read(question[:2000], vocabulary)
        self.tags = tags_of([*self.passages, *self.question])
        self.alignment = Alignment(self.passages)
        self.mentions = Mentions(self.passages, self.ledger)
        self.audit = Audit(self.passages, self.ledger, self.mentions)
        self.standings = Standings(self.passages, self.ledger, self.mentions, self.audit)
        self.positions = [position for p in self.passages for position in p.positions][:200]

    def violations(self) -> Iterator[Violation]:
        asked = any(p.has("verdict", "lead", "versus", "compared", "or") for p in self.question)
        found = {claim.passage: claim for claim in claims(self.passages, asked)}
        for passage in self.passages:
            misquoted = self._misquoted(passage)
            unaligned = self._unaligned(found[passage]) if passage in found else None
            problem = misquoted or unaligned
            quoted = (
                len(passage.piece.quote) > 12
                and problem
                and passage.piece.quote in self.ledger.shown
            )
            if problem and not quoted:
                piece = passage.piece
                yield Violation(
                    problem[0], piece.line, piece.quote, problem[1], *self._route(passage)
                )

    def _misquoted(self, passage: Passage) -> tuple[str, str] | None:
        if (
            not self.mentions.everyone
            or passage.piece.kind == "code"
            or passage.has("retraction", "cited", "caveat")
        ):
            return None
        for misquote in (*self.audit.misquotes(passage), *self.standings.misquotes(passage)):
            return misquote.code, explain.misquote(misquote)
        return None

    def _unaligned(self, claim: Claim) -> tuple[str, str] | None:
        fault = self.alignment.fault(claim)
        if not (is_about_training(claim, self.tags) and has_two_runs(claim, self.question)):
            return None
        if fault and not self._is_vouched_for(claim):
            runs = self.mentions.scope(claim.passage)
            gaps = [gap for gap in self.ledger.gaps if gap.run.subject.name in runs]
            return fault[0], explain.unaligned(fault[1], gaps)
        if self.strict and not self.alignment.is_withheld(claim) and self._lacks_receipt(claim):
            return "no-receipt", "No samestep command gave these figures in this session."
        return None

    def _is_vouched_for(self, claim: Claim) -> bool:
        """Whether receipts show that a claim without a position is like for like all the same."""
        passage = claim.passage
        runs = self.mentions.scope(passage)
        gaps = [gap for gap in self.ledger.gaps if gap.run.subject.name in runs]
        if any(not gap.run.at for gap in gaps) or any(
            not r.at for run in runs for r in self.ledger.readings.get(run, ())
        ):
            return True  # checkpoints that were scored on the same items
        values = [(other, value) for other in claim.passages for value in other.values]
        dated = any(is_at(gap.run, self.positions) for gap in gaps)
        for other, value in values:
            readings = [
                r
                for r in self.audit.readings(other, value)
                if is_at(r, self.positions) or value.moment == "final"
            ]
            if not self.audit.holds_together(value, readings):
                return False
        return dated or (bool(values) and bool(gaps))

    def _lacks_receipt(self, claim: Claim) -> bool:
        passage = claim.passage
        if not (any(value.is_delta for value in passage.values) or any(pairs(claim.levels))):
            return not self.mentions.scope(passage)
        deltas = [value for value in passage.values if value.is_delta]
        if deltas:
            return not any(self.audit.is_backed(passage, value) for value in deltas)
        backed = [
            value for value in claim.levels if self.audit.is_backed(claim.holder(value), value)
        ]
        return not any(pairs(backed))

    def _route(self, passage: Passage) -> tuple[str, tuple[str, ...]]:
        """The skill and the command for what the passage is about."""
        known = self.mentions.scope(passage)
        gap = next(
            (gap for gap in reversed(self.ledger.gaps) if gap.run.subject.name in known), None
        )
        if gap:
            runs = [
                (*side.subject.aliases, side.subject.name)[0] for side in (gap.run, gap.baseline)
            ]
            evaluated = not gap.run.at
        else:
            names = [
                mark.text
                for p in (passage, *self.passages[:50])
                for mark in p.find("name")
                if mark.text.lower() in identifiers(p)
            ]
            runs = list(dict.fromkeys(names))[:2]
            evaluated = {"checkpoint", "scored"} <= self.tags and not self.positions
        if any(p.has("why") and p.has("debug") for p in self.question):
            return "debug", ("diagnose", *(runs[:1] or ["RUN"]))
        if evaluated:
            return "post-training-eval-report", (
                "eval",
                *(runs if gap else ["CANDIDATE_ITEMS", "BASELINE_ITEMS"]),
            )
        return "compare", ("compare", *(runs if len(runs) == 2 else ["RUN", "BASELINE"]))
