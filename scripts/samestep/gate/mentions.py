"""Which runs with a receipt a reply speaks of, and whose each value is."""

from __future__ import annotations

from collections.abc import Sequence

from samestep.gate.claims import identifiers
from samestep.gate.ledger import Ledger
from samestep.gate.reading.marks import Mark
from samestep.gate.reading.passages import Passage, cell_of
from samestep.gate.reading.quantities import Value


class Mentions:
    def __init__(self, passages: Sequence[Passage], ledger: Ledger) -> None:
        named = {run for p in passages for mark in p.find("known") if (run := ledger.run_of(mark))}
        among = sorted(named)
        self._runs = {
            passage: {mark: run for mark in passage.marks if (run := ledger.run_of(mark, among))}
            for passage in passages
        }
        self._strange = {
            passage
            for passage, runs in self._runs.items()
            if identifiers(passage) - {mark.text.lower() for mark in runs}
        }
        # Beside runs that have no receipt, "the baseline" may well be theirs.
        if not named and self._strange:
            self._runs = {passage: {} for passage in passages}
        self._ledger = ledger
        self.everyone = {run for runs in self._runs.values() for run in runs.values()}

    def of(self, passage: Passage) -> dict[Mark, str]:
        """The marks that mean a run, in order, without "baseline" repeating the name beside it."""
        found: dict[Mark, str] = {}
        last = None
        for mark, run in self._runs[passage].items():
            if not (
                last
                and found[last] == run
                and mark.index - last.index <= 3
                and mark.clause == last.clause
            ):
                found[mark], last = run, mark
        return found

    def scope(self, passage: Passage) -> set[str]:
        """The runs that a passage may be about, with those they were compared with."""
        if passage in self._strange:
            return {run for mark, run in self._runs[passage].items() if mark.has("known")}
        runs = set(self._runs[passage].values()) or self.everyone
        pairs = [{gap.run.subject.name, gap.baseline.subject.name} for gap in self._ledger.gaps]
        return runs.union(*(pair for pair in pairs if pair & runs))

    def is_strange(self, passage: Passage) -> bool:
        """Whether a passage names a run that has no receipt."""
        return passage in self._strange

    def owner(self, passage: Passage, value: Value) -> str | None:
        """Whose level this is, where the order of names and numbers leaves no doubt."""
        runs = self.of(passage)
        if passage.piece.kind == "row":
            cell = cell_of(passage, value.mark)
            own = {run for mark, run in runs.items() if cell_of(passage, mark) == cell}
            own = own or set(runs.values())
            return own.pop() if len(own) == 1 else None
        levels = passage.levels
        if (
            len(set(runs.values())) == 1
            and not passage.has("lead", "size", "versus", "rival", "than")
        ) or (len(runs) == 1 and len(levels) == 1 and not passage.has("lead", "size", "versus")):
            first = levels[0] is value
            return next(iter(runs.values())) if first else None
        by_clause = [
            {run for mark, run in runs.items() if mark.clause == level.mark.clause}
            for level in levels
        ]
        if (
            len(levels) > 1
            and all(len(own) == 1 for own in by_clause)
            and len(set().union(*by_clause)) == len(levels)
        ):
            return by_clause[levels.index(value)].pop()
        marks = sorted([*runs, *(level.mark for level in levels)], key=lambda mark: mark.index)
        for stretch in (marks[-2 * len(levels) :], marks[: 2 * len(levels)]):
            names = [mark for mark in stretch if mark in runs]
            alternates = all(
                (one in runs) != (other in runs) for one, other in zip(stretch, stretch[1:])
            )
            if (
                len(levels) > 1
                and alternates
                and len({runs[mark] for mark in names}) == len(levels)
            ):
                return runs[names[levels.index(value)]]
        return None
