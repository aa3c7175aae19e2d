"""All the rules, applied to one text."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from samestep.gate import explain
from samestep.gate.claims.claim import Claim
from samestep.gate.claims.stance import caveats, strikes_out
from samestep.gate.claims.survey import Survey
from samestep.gate.figures.audit import Audit
from samestep.gate.figures.backing import Backing
from samestep.gate.figures.ledger import Ledger
from samestep.gate.figures.mentions import Mentions
from samestep.gate.figures.standings import Standings
from samestep.gate.reading.passage import Passage
from samestep.gate.reading.text import read
from samestep.gate.receipts import Receipt

MOST_VIOLATIONS = 100
_LONGEST_QUESTION = 2000
# Anything shorter may be in a command's output by chance.
_SHORTEST_QUOTE = 12


@dataclass(frozen=True)
class Violation:
    """`skill`, and samestep's `arguments`, are the way to an answer that would pass."""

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
        self.question = read(question[:_LONGEST_QUESTION], vocabulary)
        self.survey = Survey(self.passages, self.question)
        self.mentions = Mentions(self.passages, self.ledger)
        self.audit = Audit(self.passages, self.mentions)
        self.standings = Standings(self.passages, self.mentions)
        self.backing = Backing(self.passages, self.mentions)

    def violations(self) -> Iterator[Violation]:
        for passage in self.passages:
            claim = self.survey.claims.get(passage)
            problem = self._misquoted(passage) or (claim and self._unaligned(claim))
            quote = passage.piece.quote
            if problem and not (len(quote) > _SHORTEST_QUOTE and quote in self.ledger.shown):
                code, message = problem
                yield Violation(code, passage.piece.line, quote, message, *self._route(passage))

    def _misquoted(self, passage: Passage) -> tuple[str, str] | None:
        if not self.mentions.everyone or passage.piece.kind == "code":
            return None
        if (
            (passage.has("retraction") and not passage.has("apology"))
            or passage.has("cited")
            or caveats(passage)
            or strikes_out(passage)
        ):
            return None
        misquote = self.audit.misquote(passage) or self.standings.misquote(passage)
        return (misquote.code, explain.misquote(misquote)) if misquote else None

    def _unaligned(self, claim: Claim) -> tuple[str, str] | None:
        survey = self.survey
        if self.mentions.scope(claim.passage):
            # A right reply about a receipt must always pass, so the tally never blocks one alone.
            fault = survey.ruled_fault(claim)
            fault = fault if claim.has("known") else fault and survey.fault(claim)
        else:
            fault = survey.fault(claim)
        if fault and not self.backing.vouches_for(claim):
            return fault.code, explain.unaligned(fault.places, self.mentions.gaps(claim.passage))
        asserted = claim in survey.plain and not survey.stance.withholds(claim)
        if self.strict and asserted and not self.backing.covers(claim):
            return "no-receipt", "No samestep command gave these figures in this session."
        return None

    def _route(self, passage: Passage) -> tuple[str, tuple[str, ...]]:
        """The skill and the command for what the passage is about."""
        gaps = self.mentions.gaps(passage)
        if gaps:
            sides = (gaps[-1].run.subject, gaps[-1].baseline.subject)
            runs = [(*side.aliases, side.name)[0] for side in sides]
            evaluated = not gaps[-1].run.at
        else:
            near = (passage, *self.passages[:50])
            names = (
                m.text for p in near for m in p.find("name") if m.text.lower() in p.identifiers
            )
            runs = list(dict.fromkeys(names))[:2]
            evaluated = {"checkpoint", "scored"} <= self.survey.tags and not any(
                p.positions for p in near
            )
        if any(other.has("why") and other.has("debug") for other in self.question):
            return "debug", ("diagnose", *(runs[:1] or ["RUN"]))
        if evaluated:
            files = runs if gaps else ["CANDIDATE_ITEMS", "BASELINE_ITEMS"]
            return "post-training-eval-report", ("eval", *files)
        return "compare", ("compare", *(runs if len(runs) == 2 else ["RUN", "BASELINE"]))
