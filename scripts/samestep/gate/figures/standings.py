"""The third rule: who is ahead, and who has won, must be as the receipts say."""

from __future__ import annotations

from collections.abc import Sequence

from samestep.gate.figures.matching import Misquote, describes, meant_by, runs_of, states
from samestep.gate.figures.mentions import Mentions
from samestep.gate.reading.marks import Mark, any_has, family, nearest
from samestep.gate.reading.numbers import Value
from samestep.gate.reading.passage import Passage
from samestep.gate.receipts import Gap


class Standings:
    def __init__(self, passages: Sequence[Passage], mentions: Mentions) -> None:
        self._mentions, self._ledger = mentions, mentions.ledger
        self._undecided = any(passage.has("undecided") for passage in passages)

    def misquote(self, passage: Passage) -> Misquote | None:
        if self._mentions.is_strange(passage):
            return None
        cues = [
            cue
            for cue in passage.find("up", "down", "winner")
            if passage.asserts(cue) and not passage.denies(cue)
        ]
        said = [(cue, run) for cue in cues if (run := self._subject(passage, cue))]
        for cue, run in said:
            if found := self._unearned_win(passage, cue, run) or self._reversed(passage, cue, run):
                return found
        # Where words give the direction, a sign may follow any convention.
        for value in () if said else passage.values:
            signed = value.is_delta and value.mark.sign and passage.asserts(value.mark)
            if signed and (found := self._flipped(passage, value)):
                return found
        return None

    def _subject(self, passage: Passage, cue: Mark) -> str | None:
        """The run of which a cue is said, where the word order leaves no doubt."""
        runs = self._mentions.of(passage)
        after = cue.word_after.word_after if cue.word_after.text in "—–" else cue.word_after
        if cue.has("winner") and not cue.has("up") and after in runs:
            return runs[after]  # "winner: B", "go with B"
        if after.has("by") and after.word_after in runs:
            return None  # "outperformed by B"
        opener = passage.clause(cue.clause)[0]
        clause = cue.clause
        if opener.has("than", "versus") and not opener.has("meanwhile"):
            clause -= 1  # "A 比 B 高", "A against B: behind"
        before = [
            mark for mark in passage.clause(clause) if mark in runs and mark.index < cue.index
        ]
        if len(before) != 1 or (opener.has("and") and opener.before in runs):
            return None
        between = passage.marks[before[0].index + 1 : cue.index]
        others = [mark for mark in between if mark in runs]
        return (
            None
            if any_has(between, "lead", "size", "verdict") or len(others) > 1
            else runs[before[0]]
        )

    def _unearned_win(self, passage: Passage, cue: Mark, run: str) -> Misquote | None:
        rulings = [
            ruling
            for ruling in self._ledger.rulings
            if run in (ruling.run.name, ruling.baseline.name if ruling.baseline else run)
        ]
        earned = any(ruling.winner and ruling.winner.name == run for ruling in rulings)
        if earned or not rulings or not self._names_winner(passage, cue):
            return None
        return Misquote("unearned-winner", run, self._mentions.gaps(passage), ruling=rulings[-1])

    def _names_winner(self, passage: Passage, cue: Mark) -> bool:
        """Saying who leads at a position, or on a slice, is not naming a winner."""
        if passage.says(cue.clause, "not", "undecided", "slice"):
            return False
        on_a_metric = passage.says(cue.clause, "metric") and bool(passage.frame)
        qualified = on_a_metric or passage.says(cue.clause, "same", "latest")
        if cue.has("winner"):
            # "At epoch 11, B wins" only says who leads. "So B wins" says more.
            dated = any(
                cue.clause - 1 <= p.first.clause <= cue.clause
                and (cue.clause <= 1 or p.first.clause == cue.clause)
                for p in passage.positions
            )
            return not (cue.has("up") and (dated or qualified))
        if cue.has("top") and passage.values:
            return False  # "its best accuracy is 80%"
        dated = bool(passage.positions or (passage.frame and passage.values))
        return cue.has("judgement") and not (
            dated or qualified or self._undecided or passage.has("on")
        )

    def _reversed(self, passage: Passage, cue: Mark, run: str) -> Misquote | None:
        """A run that is said to be ahead or higher when every gap that fits says it is not."""
        metric = (
            nearest(passage.find("metric", "cost", "setting", "statistic"), cue) or passage.metric
        )
        if not self._compares_runs(passage, cue, metric):
            return None
        place = [p for p in passage.positions if p.first.clause == cue.clause] or passage.frame
        others = set(self._mentions.of(passage).values()) - {run}
        gaps = self._gaps(passage, Value(cue, "", True, metric, at=place))
        gaps = [
            gap for gap in gaps if run in runs_of(gap) and (not others or others & runs_of(gap))
        ]
        deltas = [v for v in passage.values if v.is_delta and v.mark.clause == cue.clause]
        gaps = [gap for gap in gaps if any(describes(v, [gap]) for v in deltas)] or gaps
        if not gaps or any(_bears_out(gap, cue, run) for gap in gaps):
            return None
        return Misquote(
            "wrong-sign", cue.text if cue.text.isascii() else cue.text.replace(" ", ""), gaps
        )

    def _compares_runs(self, passage: Passage, cue: Mark, metric: Mark | None) -> bool:
        """Whether a cue gives a direction between two runs, on a metric and at a known place."""
        if not cue.has("up", "down") or (metric and not metric.has("metric")):
            return False
        if (cue.has("loose") and not passage.has_delta) or (
            cue.has("size") and not family(metric) and not passage.values
        ):
            return False
        opponents = [mark for mark in self._mentions.of(passage) if mark.index > cue.index]
        if passage.has("self", "from") or (
            cue.has("change") and not any(m.clause == cue.clause for m in opponents)
        ):
            return False  # a run may improve on itself
        return len(passage.positions) <= 2 and bool(
            passage.positions or not passage.has("final", "latest")
        )

    def _flipped(self, passage: Passage, value: Value) -> Misquote | None:
        """A signed difference is run minus baseline, unless the baseline is named first."""
        gaps = [gap for gap in self._gaps(passage, value) if states(value, gap.delta)]
        runs = self._mentions.of(passage)
        clause = passage.clause(value.mark.clause)
        own = [] if clause[0].has("versus", "than") else [runs[m] for m in clause if m in runs]
        first = next(iter(own or runs.values()), None)
        for gap in gaps:
            # A fall in loss is an improvement of plus something.
            improved = gap.higher_is_better is False and passage.has("change")
            reversed_order = first == gap.baseline.subject.name or gap not in self._ledger.gaps
            if value.number * gap.delta >= 0 or improved or reversed_order:
                return None
        return Misquote("wrong-sign", value.mark.sign + value.mark.text, gaps) if gaps else None

    def _gaps(self, passage: Passage, value: Value) -> list[Gap]:
        return self._ledger.gaps_between(
            meant_by(value, self._mentions.readings(passage, value.metric))
        )


def _bears_out(gap: Gap, cue: Mark, run: str) -> bool:
    """Whether a gap allows `cue` to be said of `run`."""
    margin = gap.delta if gap.run.subject.name == run else -gap.delta
    if not cue.has("size", "amount"):
        if gap.higher_is_better is None:
            return True
        margin = margin if gap.higher_is_better else -margin
    return margin >= 0 if cue.has("up") else margin <= 0
