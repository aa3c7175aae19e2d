"""Which runs with a receipt a reply speaks of, and whose each value is."""

from __future__ import annotations

from collections.abc import Sequence

from samestep.gate.figures.ledger import Ledger
from samestep.gate.figures.matching import runs_of
from samestep.gate.reading.marks import Mark
from samestep.gate.reading.numbers import Value
from samestep.gate.reading.passage import Passage
from samestep.gate.receipts import Gap, Reading


class Mentions:
    def __init__(self, passages: Sequence[Passage], ledger: Ledger) -> None:
        self.ledger = ledger
        passages = passages if ledger.readings else ()
        named = {
            ledger.run_named(mark)
            for p in passages
            for mark in p.find("known", "name", "word", "training")
        }
        named.discard(None)
        self._roles = _roles([gap for gap in ledger.gaps if runs_of(gap) & named] or ledger.gaps)
        self._runs = {passage: self._runs_in(passage) for passage in passages}
        self._strange = {
            passage
            for passage in passages
            if any(
                mark.text.lower() in passage.identifiers and not self._run_of(mark)
                for mark in passage.marks
            )
        }
        # Beside runs that have no receipt, "the baseline" may well be theirs.
        if self._strange and not named:
            self._runs = {}
        self.everyone = {run for runs in self._runs.values() for run in runs.values()}
        self._readings: dict[tuple[frozenset[str], str, str], list[Reading]] = {}

    def _run_of(self, mark: Mark) -> str | None:
        role = next((run for tag, run in self._roles.items() if mark.has(tag)), None)
        if mark.has("name") and not mark.has("known"):
            role = None  # `vit-baseline` is not "the baseline"
        return self.ledger.run_named(mark) or role or self.ledger.run_hinted(mark)

    def _runs_in(self, passage: Passage) -> dict[Mark, str]:
        """One mark for each mention: "the distilled student" is one."""
        found: dict[Mark, str] = {}
        for mark in passage.marks:
            run = self._run_of(mark)
            if run and not any(
                found.get(other) == run and other.clause == mark.clause
                for other in passage.marks[max(mark.index - 3, 0) : mark.index]
            ):
                found[mark] = run
        return found

    def of(self, passage: Passage) -> dict[Mark, str]:
        """The marks that mean a run, in order."""
        return self._runs.get(passage, {})

    def is_strange(self, passage: Passage) -> bool:
        """Whether a passage names a run that has no receipt."""
        return passage in self._strange

    def scope(self, passage: Passage) -> frozenset[str]:
        """The runs that a passage may be about, with those that they were compared with."""
        if passage in self._strange:
            return frozenset(run for mark, run in self.of(passage).items() if mark.has("known"))
        runs = frozenset(self.of(passage).values() or self.everyone)
        return runs.union(*(pair for pair in map(runs_of, self.ledger.gaps) if pair & runs))

    def gaps(self, passage: Passage) -> list[Gap]:
        runs = self.scope(passage)
        return [gap for gap in self.ledger.gaps if runs_of(gap) <= runs]

    def readings(self, passage: Passage, metric: Mark | None) -> list[Reading]:
        """All that is known of a metric, for the runs that the passage may be about."""
        key = (
            self.scope(passage),
            metric.before.text if metric else "",
            metric.text if metric else "",
        )
        if key not in self._readings:
            own = [
                reading for run in sorted(key[0]) for reading in self.ledger.readings.get(run, ())
            ]
            keys = {
                name
                for name in {reading.metric for reading in own}
                if self.ledger.measures(name, metric)
            }
            self._readings[key] = [reading for reading in own if reading.metric in keys]
        return self._readings[key]

    def owner(self, passage: Passage, value: Value) -> str | None:
        """Whose level this is, where the order of names and numbers leaves no doubt."""
        runs, levels = self.of(passage), passage.levels
        if passage.is_row:
            own = {run for mark, run in runs.items() if mark.cell == value.mark.cell} or set(
                runs.values()
            )
            return own.pop() if len(own) == 1 else None
        if len(set(runs.values())) == 1:
            alone = value is levels[0] and not passage.has("lead", "size", "versus")
            return next(iter(runs.values())) if alone else None
        owners = _by_clause(runs, levels) or _by_turns(runs, levels)
        return owners[levels.index(value)] if len(set(owners)) == len(levels) > 1 else None


def _roles(gaps: Sequence[Gap]) -> dict[str, str]:
    """Who "the baseline" and "the student" are: those of the newest comparison."""
    if not gaps:
        return {}
    baseline = gaps[-1].baseline.subject.name
    candidates = {gap.run.subject.name for gap in gaps if gap.baseline.subject.name == baseline}
    return {
        "baseline": baseline,
        **({"candidate": candidates.pop()} if len(candidates) == 1 else {}),
    }


def _by_clause(runs: dict[Mark, str], levels: Sequence[Value]) -> list[str]:
    """As in "A has 0.38, against 0.41 for B"."""
    owners = [
        {run for mark, run in runs.items() if mark.clause == level.mark.clause} for level in levels
    ]
    return [own.pop() for own in owners] if all(len(own) == 1 for own in owners) else []


def _by_turns(runs: dict[Mark, str], levels: Sequence[Value]) -> list[str]:
    """As in "A's 0.38 to B's 0.41", at the end or the start of a sentence."""
    marks = sorted([*runs, *(level.mark for level in levels)], key=lambda mark: mark.index)
    for stretch in (marks[-2 * len(levels) :], marks[: 2 * len(levels)]):
        if all((one in runs) != (other in runs) for one, other in zip(stretch, stretch[1:])):
            return [runs[mark] for mark in stretch if mark in runs]
    return []
