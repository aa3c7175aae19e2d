"""The third rule: who is ahead, and who has won, must be as the receipts say."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from samestep.gate.audit import Audit, Misquote, sizes, states
from samestep.gate.claims import is_asserted, is_denied
from samestep.gate.ledger import Ledger
from samestep.gate.mentions import Mentions
from samestep.gate.reading.marks import Mark
from samestep.gate.reading.passages import Passage, family, nearest
from samestep.gate.reading.quantities import Value
from samestep.gate.receipts import Gap


class Standings:
    def __init__(
        self, passages: Sequence[Passage], ledger: Ledger, mentions: Mentions, audit: Audit
    ) -> None:
        self._ledger, self._mentions, self._audit = ledger, mentions, audit
        self._undecided = any(passage.has("undecided") for passage in passages)

    def misquotes(self, passage: Passage) -> Iterator[Misquote]:
        directed = False
        for cue in passage.find("up", "down", "winner"):
            if not is_asserted(passage, cue) or is_denied(passage, cue):
                continue
            if run := self._subject(passage, cue):
                directed = True
                found = self._unearned_win(passage, cue, run) or self._reversed(passage, cue, run)
                yield from filter(None, [found])
        for value in passage.values:
            if (
                value.is_delta
                and value.mark.sign
                and not directed
                and is_asserted(passage, value.mark)
            ):
                yield from filter(None, [self._flipped(passage, value)])

    def _subject(self, passage: Passage, cue: Mark) -> str | None:
        """The run of which a cue is said, where the word order leaves no doubt."""
        runs = self._mentions.of(passage)
        clause = passage.clause(cue.clause)
        after = [
            mark
            for mark in passage.marks[cue.index + 1 : cue.index + 6]
            if not mark.has("filler") and mark.text not in "—–"
        ]
        if cue.has("winner") and not cue.has("up") and after and after[0] in runs:
            return runs[after[0]]  # "winner: B", "go with B"
        if len(after) > 1 and after[0].has("by") and after[1] in runs:
            return None  # "outperformed by B"
        before = [mark for mark in clause if mark in runs and mark.index < cue.index]
        if clause[0].has("than", "versus") and not clause[0].has("meanwhile") and len(before) < 2:
            before = [
                mark for mark in passage.clause(cue.clause - 1) if mark in runs
            ]  # "A 比 B 高"
        if not before or (
            clause[0].has("and")
            and any(mark in runs for mark in passage.clause(cue.clause - 1)[-1:])
        ):
            return None
        between = passage.marks[before[-1].index + 1 : cue.index]
        return (
            None
            if any(mark.has("lead", "size", "verdict") for mark in between)
            or (len(before) > 1 and not clause[0].has("versus"))
            else runs[before[-1]]
        )

    def _unearned_win(self, passage: Passage, cue: Mark, run: str) -> Misquote | None:
        if not self._names_winner(passage, cue):
            return None
        rulings = [
            ruling
            for ruling in self._ledger.rulings
            if ruling.baseline is None or run in (ruling.run.name, ruling.baseline.name)
        ]
        if not rulings or any(ruling.winner and ruling.winner.name == run for ruling in rulings):
            return None
        gaps = [
            gap
            for gap in self._ledger.gaps
            if run in (gap.run.subject.name, gap.baseline.subject.name) and not gap.run.part
        ]
        return Misquote("unearned-winner", run, gaps, ruling=rulings[-1])

    def _names_winner(self, passage: Passage, cue: Mark) -> bool:
        """Saying who leads at a position, or on a slice, is not naming a winner."""
        if passage.says(cue.clause, "not", "undecided", "slice") or self._mentions.is_strange(
            passage
        ):
            return False
        placed_here = any(position.first.clause == cue.clause for position in passage.positions)
        qualified = passage.says(cue.clause, "same", "latest") or (
            passage.says(cue.clause, "metric") and bool(passage.frame)
        )
        if cue.has("winner"):
            fronted = bool(passage.positions) and cue.clause <= 1
            return not (cue.has("up") and (placed_here or qualified or fronted))
        dated = (
            bool(passage.positions) or qualified or (bool(passage.frame) and bool(passage.values))
        )
        return cue.has("judgement") and not dated and not self._undecided and not passage.has("on")

    def _reversed(self, passage: Passage, cue: Mark, run: str) -> Misquote | None:
        if not cue.has("up", "down") or (
            cue.has("loose") and not any(value.is_delta for value in passage.values)
        ):
            return None
        topic = (
            nearest(passage.find("metric", "cost", "setting", "statistic"), cue) or passage.metric
        )
        if (
            (topic and not topic.has("metric"))
            or (cue.has("size") and not family(topic) and not passage.values)
            or passage.has("self", "from")
        ):
            return None
        if (passage.has("final", "latest") and not passage.positions) or len(passage.positions) > 2:
            return None
        place = [p for p in passage.positions if p.first.clause == cue.clause] or passage.frame
        probe = Value(cue, "", True, topic, place)
        others = set(self._mentions.of(passage).values()) - {run}
        if cue.has("change") and not any(
            mark.clause == cue.clause and mark.index > cue.index
            for mark in self._mentions.of(passage)
        ):
            return None  # a run may improve on itself
        gaps = [
            gap
            for gap in self._gaps(passage, probe)
            if run in _names(gap) and (not others or others & _names(gap))
        ]
        deltas = [
            value for value in passage.values if value.is_delta and value.mark.clause == cue.clause
        ]
        gaps = [
            gap for gap in gaps if any(states(v, size) for v in deltas for size in sizes(gap))
        ] or gaps
        said = 1 if cue.has("up") else -1
        for gap in gaps:
            sign = 1 if gap.run.subject.name == run else -1
            if not cue.has("size", "amount"):
                if gap.higher_is_better is None:
                    return None
                sign *= 1 if gap.higher_is_better else -1
            if said * sign * gap.delta >= 0:
                return None
        return (
            Misquote(
                "wrong-sign",
                cue.text.replace(" ", "") if not cue.text.isascii() else cue.text,
                gaps,
            )
            if gaps
            else None
        )

    def _flipped(self, passage: Passage, value: Value) -> Misquote | None:
        """A signed difference is run minus baseline, unless the baseline is named first."""
        gaps = [gap for gap in self._gaps(passage, value) if states(value, gap.delta)]
        runs = self._mentions.of(passage)
        clause = [run for mark, run in runs.items() if mark.clause == value.mark.clause]
        opposed = passage.clause(value.mark.clause)[0].has("versus", "than")
        first = next(iter(runs.values() if opposed or not clause else clause), None)
        for gap in gaps:
            reported = gap in self._ledger.gaps
            if value.number * gap.delta >= 0 or first == gap.baseline.subject.name or not reported:
                return None
            if gap.higher_is_better is False and passage.has("change"):
                return None  # a fall in loss is a positive improvement
        return Misquote("wrong-sign", value.mark.sign + value.mark.text, gaps) if gaps else None

    def _gaps(self, passage: Passage, value: Value) -> list[Gap]:
        return list(
            self._ledger.gaps_between(self._audit.here(self._audit.readings(passage, value), value))
        )


def _names(gap: Gap) -> set[str]:
    return {gap.run.subject.name, gap.baseline.subject.name}
