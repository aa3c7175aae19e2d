"""Evaluation outputs as subjects, each with one value a metric and no history."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from samestep.errors import SamestepError
from samestep.evals import model as outputs
from samestep.evals.analysis import analyse
from samestep.evals.by_items import own_scores
from samestep.evals.discover import Sides, open_sides
from samestep.evals.options import Options
from samestep.evals.results import Comparison, Side
from samestep.model import Arm, Run, Series
from samestep.paper.checking.subjects import Subject, closest
from samestep.paper.provenance import Provenance, Source

# These change what a file's score is, and `verify` does not take them.
_REINTERPRETING = (" --column", " --labels", " --positive")


def evaluated(spec: str) -> list[Subject]:
    """Every checkpoint or group of seeds in `spec`, each scored on its own items."""
    return [
        Subject(Arm(arm.name, tuple(_run(one.name, _scores(one)) for one in arm.evaluations)))
        for arm in _arms(spec)
    ]


def _arms(spec: str) -> list[outputs.Arm]:
    try:
        sides = open_sides([spec], None, Options())
    except SamestepError:
        return []
    return [*sides.candidates, *filter(None, [sides.baseline])]


def _scores(one: outputs.Evaluation) -> dict[str, float]:
    scores = {f"{total.task}/{total.name}".lstrip("/"): total.value for total in one.totals}
    return scores | own_scores(one)


def _run(name: str, scores: Mapping[str, float]) -> Run:
    metrics = {key: Series(np.array([value])) for key, value in scores.items()}
    return Run(name, name, "evaluation", metrics)


def reanalysed(origin: Provenance, specs: Sequence[str]) -> dict[str, Subject]:
    """The rows of a table that `eval` exported, by label. Its first row is the baseline."""
    if any(flag in origin.command for flag in _REINTERPRETING):
        return {}
    every = [arm for spec in specs for arm in _arms(spec)]
    arms = {label: _gather(label, sources, every) for label, sources in origin.rows.items()}
    found = [arm for arm in arms.values() if arm is not None]
    if len(found) < len(arms):
        return {}
    sides = Sides(tuple(found[1:]), found[0]) if found[1:] else Sides((found[0],), None)
    key = next(iter(origin.columns.values()), "")
    for metric in (None, key.partition(" (mean of")[0]):
        with contextlib.suppress(SamestepError):
            report = analyse(sides, Options(metric=metric))
            if report.lead.metric == key:
                return _subjects(report.comparisons, key)
    return {}


def _gather(
    label: str, sources: Sequence[Source], every: Sequence[outputs.Arm]
) -> outputs.Arm | None:
    files = {(str(one.path.resolve()), one.name): one for arm in every for one in arm.evaluations}
    found = []
    for source in sources:
        path = closest(
            source.address, {path: path for path, _ in files if _same_file(path, source)}
        )
        there = {name: one for (own, name), one in files.items() if own == path}
        one = next(iter(there.values())) if len(there) == 1 else there.get(source.id)
        if one is None:
            return None
        found.append(one)
    return outputs.Arm(label, tuple(found)) if found else None


def _same_file(path: str, source: Source) -> bool:
    """By its name and its folder's, as the project may have moved."""
    parts = Path(source.address).parts[-2:]
    return Path(path).parts[-len(parts) :] == parts


def _subjects(comparisons: Sequence[Comparison], key: str) -> dict[str, Subject]:
    def subject(side: Side, items: int | None) -> Subject:
        runs = tuple(_run(side.name, {key: value}) for value in side.seeds or (side.value,))
        return Subject(Arm(side.name, runs), items=items)

    found = {}
    for one in reversed(comparisons):
        own = subject(one.candidate, one.n_common)
        found[one.candidate.name] = replace(own, delta=one.delta, interval=one.interval)
        if one.baseline is not None:
            found[one.baseline.name] = subject(one.baseline, one.n_common)
    return found
