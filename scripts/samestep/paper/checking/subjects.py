"""What a table's rows can be about: runs, groups of seeds, and evaluations."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import takewhile
from operator import eq
from typing import Any

from samestep.curves import seeds
from samestep.curves.axis import has_axis, with_derived_axes
from samestep.curves.metric_names import Meaning, meanings
from samestep.curves.pairing import keys_of
from samestep.errors import SamestepError
from samestep.model import AXES, Arm, Run
from samestep.notices import Notice
from samestep.paper.provenance import Source, plain_name
from samestep.project import Project
from samestep.sources.load import load_arms, load_runs
from samestep.sources.locate import from_project


@dataclass(frozen=True, eq=False)
class Subject:
    """`arm` has the seeds that lasted, and `lost` counts the rest.

    An evaluation knows its `items`, and its paired `delta` and `interval` against its baseline.
    """

    arm: Arm
    lost: int = 0
    items: int | None = None
    delta: float | None = None
    interval: tuple[float, float] | None = None

    @classmethod
    def of(cls, arm: Arm) -> "Subject":
        runs = tuple(map(with_derived_axes, arm.runs))
        axis = next((axis for axis in AXES if all(has_axis(run, axis) for run in runs)), None)
        roll = seeds.roll_call(Arm(arm.name, runs, arm.address), axis)
        return cls(roll.arm, len(roll.lost))

    @property
    def name(self) -> str:
        return plain_name(self.arm.name)

    @property
    def config(self) -> Mapping[str, Any]:
        return self.arm.runs[0].config

    @cached_property
    def meanings(self) -> dict[str, Meaning]:
        return meanings(keys_of(self.arm))


@dataclass
class Library:
    """Everything that the RUN arguments hold. `named` adds what samestep.yaml points to."""

    project: Project
    specs: Sequence[str]
    subjects: list[Subject] = field(default_factory=list)
    runs: list[Run] = field(default_factory=list)
    warnings: list[Notice] = field(default_factory=list)
    _named: dict[str, Subject] = field(default_factory=dict)

    def named(self, spec: str) -> Subject:
        if spec not in self._named:
            self._named[spec] = self._find(spec)
        return self._named[spec]

    def _find(self, spec: str) -> Subject:
        if len(whole := [one for one in self.subjects if spec in (one.name, one.arm.name)]) == 1:
            return whole[0]
        runs = [run for run in self.runs if spec == run.id or fnmatchcase(run.name, spec)]
        if runs and (len(runs) == 1 or spec != runs[0].id):
            return Subject.of(Arm(spec, tuple(runs)))
        try:
            return Subject.of(load_arms([from_project(spec, self.project)], self.project)[0])
        except SamestepError as error:
            raise SamestepError(f"{self.project.file}, under paper: {error}", error.code) from error

    def exported(self, label: str, sources: Sequence[Source]) -> Subject | None:
        """The very runs that an exported row names, if all of them are here."""
        found = [
            closest(source.address, {run: run.address for run in self.runs if run.id == source.id})
            for source in sources
        ]
        runs = tuple(run for run in found if run is not None)
        whole = runs and len(set(runs)) == len(sources)
        return Subject(Arm(label, tuple(map(with_derived_axes, runs)))) if whole else None


def closest(address: str, candidates: Mapping[Any, str]) -> Any:
    """The one candidate whose address ends most like `address`, or None."""

    def likeness(other: str) -> int:
        ours, theirs = (
            re.split(r"/|::", os.path.normpath(path))[::-1] for path in (address, other)
        )
        return sum(takewhile(bool, map(eq, ours, theirs)))

    scores = {candidate: likeness(other) for candidate, other in candidates.items()}
    best = [candidate for candidate, score in scores.items() if score == max(scores.values())]
    return best[0] if len(best) == 1 else None


def open_library(specs: Sequence[str], project: Project) -> Library:
    """An argument that holds no training runs may hold evaluation outputs."""
    library = Library(project, specs)
    try:
        _add_runs(library, specs)
    except SamestepError:
        from samestep.paper.checking.evaluations import evaluated

        of_runs = []
        for spec in specs:
            found = [] if _holds_runs(spec, project) else evaluated(spec)
            library.subjects += found
            of_runs += [] if found else [spec]
        _add_runs(library, of_runs)
    return library


def _holds_runs(spec: str, project: Project) -> bool:
    try:
        return bool(load_runs([spec], project).runs)
    except SamestepError:
        return False


def _add_runs(library: Library, specs: Sequence[str]) -> None:
    loaded = load_runs(specs, library.project)
    library.runs += loaded.runs
    library.subjects += [Subject.of(arm) for arm in loaded.arms]
    library.warnings += [*loaded.warnings, *(note for run in loaded.runs for note in run.warnings)]
