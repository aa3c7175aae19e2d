"""What went wrong in a run, from its curves and its console output.

Each module is one check. `find_anomalies` runs them all and tells the story once: the earliest
finding leads, and what only restates another is dropped.
"""

from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np

from samestep.curves import budget
from samestep.curves.anomalies import (
    deaths,
    divergence,
    gradients,
    learning,
    non_finite,
    rates,
    resources,
    spikes,
)
from samestep.curves.anomalies.finding import CODES, DEATHS, Finding, Move, Place
from samestep.curves.anomalies.precursors import with_precursors
from samestep.curves.anomalies.signals import Signals
from samestep.curves.options import Options
from samestep.model import DIED, Run

__all__ = ["DEATHS", "Finding", "Move", "Place", "examine", "find_anomalies"]

_CHECKS = (
    non_finite.find,
    divergence.find,
    spikes.find,
    gradients.find,
    rates.find,
    learning.not_learning,
    learning.overfit,
    resources.throughput,
    resources.memory,
)
_SUDDEN = ("non-finite", "divergence", "spike", "exploding-gradients", "vanishing-gradients")
_MOST_TRACED = 20


def find_anomalies(
    run: Run, console_lines: Iterable[str] = (), options: Options | None = None
) -> list[Finding]:
    """Everything that is wrong with `run`, earliest first. Empty for a healthy run."""
    return examine(Signals(run, options), console_lines)


def examine(signals: Signals, console_lines: Iterable[str] = ()) -> list[Finding]:
    """The same, for a caller that has more use for the signals."""
    run = signals.run
    # A diverging loss reaches 1e308, where its differences overflow.
    with np.errstate(all="ignore"):
        found = _told_once(list(chain.from_iterable(check(signals) for check in _CHECKS)))
        found.sort(key=lambda finding: _order(finding, run))
        found = [
            with_precursors(finding, signals)
            if finding.code in _SUDDEN and not _MOST_TRACED <= index < len(found) - _MOST_TRACED
            else finding
            for index, finding in enumerate(found)
        ]
    finished = run.status == "finished"
    ends = list(deaths.find(console_lines, signals.end, finished)) if console_lines else []
    if run.status in DIED and all(death.recovered for death in ends):
        evidence = f"The tracker says that the run {run.status}, and no console output says why."
        ends.append(Finding("died", signals.end, evidence, recovered=False))
    survived = [death for death in ends if death.recovered]
    found = sorted([*found, *survived], key=lambda finding: _order(finding, run))
    return [*found, *(death for death in ends if not death.recovered)]


def _order(finding: Finding, run: Run) -> tuple[float, int]:
    place = finding.place
    share = 0.0 if place is None else place.position / (budget.reach(run, place.axis) or 1)
    return share, CODES.index(finding.code)


def _told_once(findings: Sequence[Finding]) -> list[Finding]:
    """Drop what a graver finding covers, and what another metric has shown already."""
    kept: list[Finding] = []
    for finding in findings:
        if not any(_covers(other, finding) for other in kept):
            kept.append(finding)
    return kept


def _covers(first: Finding, second: Finding) -> bool:
    if first.code == "divergence" and second.code in ("not-learning", "overfit"):
        return True
    if first.code == second.code and first.code not in ("spike", "non-finite", "lr-jump"):
        return True
    if second.code != "spike" or first.code not in ("spike", "divergence"):
        return False
    assert first.place and second.place and first.until is not None and second.until is not None
    return first.place.position <= second.until and second.place.position <= first.until
