"""Load what a RUN argument means: one run, one side of a comparison, or many runs."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from samestep.errors import SamestepError, UnavailableError
from samestep.model import Arm, Run
from samestep.notices import Notice
from samestep.processes import in_processes
from samestep.progress import progress
from samestep.project import Project, load_project
from samestep.sources.base import Request, RunRef
from samestep.sources.detect import Survey
from samestep.sources.kinship import are_seeds, fullest_of_one_training, recipes
from samestep.sources.locate import ambiguous, is_glob, locate
from samestep.sources.reading import read_run
from samestep.threads import in_threads

Spec = str | os.PathLike[str]
T = TypeVar("T")

_HASH_TAIL = re.compile(r"(?<=[0-9a-f]{8})[0-9a-f]{24}$")
# The folders that frameworks make for a run: `version_3`, `20230606_164304`, `Dec25_08-10-43_host`.
_SERIAL_NAME = re.compile(r"version_\d+|\d[\d_:.T-]{7,}|[A-Z][a-z]{2}\d\d_\d\d-\d\d-\d\d_.*")
_MOST_SEEDS = 50
_MOST_FORMATS = 5
_MOST_UNREAD = 5
_WORTH_A_PROCESS = 32 << 20
_MANY_PATHS = 80
_AT_ONCE = 8


def load_run(spec: Spec, project: Project | None = None, request: Request | None = None) -> Run:
    """One run. `RUN#2` is the second training in a log that holds several."""
    project = project or load_project()
    return _arm(os.fspath(spec), Survey(project), request, seeds=False).runs[0]


def load_arms(specs: Sequence[Spec], project: Project | None = None) -> list[Arm]:
    """For each argument a run, or a group of seeds. Different runs get different names."""
    project = project or load_project()
    survey = Survey(project)
    texts = [os.fspath(spec) for spec in specs]
    read = partial(_arm, survey=survey)
    arms = in_processes(read, texts, 1) if all(map(_in_large_file, texts)) else map(read, texts)
    return _distinct_arms(list(arms))


def _in_large_file(spec: str) -> bool:
    try:
        return Path(spec.partition("::")[0]).stat().st_size > _WORTH_A_PROCESS
    except (OSError, ValueError):
        return False


def _distinct_arms(arms: Sequence[Arm]) -> list[Arm]:
    names = _distinct_names([(arm.name, arm.address) for arm in arms])
    return [
        Arm.of(_called(arm.runs[0], name)) if len(arm.runs) == 1 else replace(arm, name=name)
        for arm, name in zip(arms, names, strict=True)
    ]


def _arm(spec: str, survey: Survey, request: Request | None = None, seeds: bool = True) -> Arm:
    arm = _read_arm(spec, survey, request, seeds)
    first, *others = arm.runs
    first = replace(first, warnings=(*first.warnings, *_first_few(_take_unread(survey))))
    return replace(arm, runs=(first, *others))


def _take_unread(survey: Survey) -> list[Notice]:
    """Any of it may have been a run, a seed or a piece of a history."""
    unread = list(survey.unread)
    survey.unread.clear()
    return unread


def _first_few(notices: Iterable[Notice]) -> list[Notice]:
    unread = list(dict.fromkeys(notices))
    if len(unread) > _MOST_UNREAD:
        more = f"{len(unread) - _MOST_UNREAD} more could not be read. `samestep runs` names them."
        unread[_MOST_UNREAD:] = [Notice("unreadable", more)]
    return unread


def _read_arm(spec: str, survey: Survey, request: Request | None, seeds: bool) -> Arm:
    text, training = training_in(spec)
    project, name = survey.project, text.rpartition("::")[2]
    refs = _closest(text, locate(text, project, survey))
    if len(refs) == 1:
        return Arm.of(_numbered(read_run(refs[0], project, request, training), training))
    asked_for = seeds and (is_glob(text) or all(ref.group == name for ref in refs))
    if not asked_for and len(refs) > (_MOST_SEEDS if seeds else _MOST_FORMATS):
        raise ambiguous(text, refs)
    read = _read_all(refs, project, request)
    if not asked_for and not all(isinstance(item, Run) for item in read):
        raise ambiguous(text, refs)
    runs = [_usable(item) for item in read]
    if asked_for or (seeds and are_seeds(runs)):
        return Arm(_group_name(name), tuple(_renamed(runs)), text)
    if Path(text).is_dir() and (fullest := fullest_of_one_training(runs)):
        return Arm.of(_called(fullest, Path(text).resolve().name))
    raise ambiguous(text, refs)


def _group_name(spec: str) -> str:
    """`wide-s*` for `runs/wide-s*/metrics.csv`, and `wide/seed*` for `runs/wide/seed*`."""
    parts = spec.rstrip("/").split("/")
    index = next((index for index, part in enumerate(parts) if is_glob(part)), len(parts) - 1)
    says_nothing = re.fullmatch(r"(?:seed|s|run|version|trial)?[\W\d_]*(?:\.\w+)?", parts[index])
    return "/".join(parts[max(index - bool(says_nothing), 0) : index + 1])


def _closest(spec: str, refs: list[RunRef]) -> list[RunRef]:
    """A folder that is a run means that run, whatever else lies below it."""
    itself = [ref for ref in refs if Path(ref.address) == Path(spec) and ref.source != "scores"]
    return itself or _named_after(spec, refs)


def _named_after(spec: str, refs: list[RunRef]) -> list[RunRef]:
    """A folder's only run takes the folder's name, if its own is a mere serial number."""
    if len(refs) == 1 and _SERIAL_NAME.fullmatch(refs[0].name) and Path(spec).is_dir():
        folder = Path(spec).resolve()
        holder = folder.parent if folder.name in ("runs", "logs", "lightning_logs") else folder
        return [replace(refs[0], name=holder.name)]
    return refs


@dataclass(frozen=True)
class Loaded:
    """Many runs, and the same runs with seeds of one recipe put together.

    A run that could not be read does not stop the rest, and is in `warnings`.
    """

    runs: list[Run]
    arms: list[Arm]
    warnings: list[Notice]


def load_runs(
    specs: Sequence[Spec], project: Project | None = None, request: Request | None = None
) -> Loaded:
    """Every run that the arguments mean, once each. A folder or a store means all its runs."""
    project = project or load_project()
    survey = Survey(project)
    texts = [os.fspath(spec) for spec in specs]
    runs = [load_run(text, project, request) for text in texts if training_in(text)[1] is not None]
    plain = [text for text in texts if training_in(text)[1] is None]
    # Of the many paths that a shell's glob gives, finding the runs is shared out with reading them.
    many = len(plain) >= _MANY_PATHS and all(map(os.path.exists, plain))
    lots = [[text] for text in plain] if many else [plain]
    # One glob is a whole sweep. Of several, each is a group.
    read = partial(_read_lot, survey=survey, request=request, grouped=len(specs) > 1)
    found: dict[str, _Found] = {}
    unread: list[Notice] = []
    for own, notices in _counted(in_processes(read, lots), len(lots)) if many else map(read, lots):
        found |= own
        unread += notices
    warnings = []
    for item in found.values():
        if isinstance(item.run, Run) or len(found) == 1:
            runs.append(_usable(item.run))
        else:
            warnings.append(Notice("unreadable", f"{item.name} is left out. {item.run}"))
    runs = _renamed(runs)
    globs = {item.address: item.glob for item in found.values() if item.glob is not None}
    return Loaded(runs, _distinct_arms(recipes(runs, globs)), warnings + _first_few(unread))


class _Found(NamedTuple):
    name: str
    address: str
    glob: str | None
    run: Run | SamestepError


def _read_lot(
    specs: Sequence[str], survey: Survey, request: Request | None, grouped: bool
) -> tuple[dict[str, _Found], list[Notice]]:
    """The runs by their real paths, and what lay among them but could not be read."""
    refs: dict[str, RunRef] = {}
    globs: dict[str, str] = {}
    for spec in specs:
        located = _named_after(spec, locate(spec, survey.project, survey))
        refs |= {os.path.realpath(ref.address): ref for ref in located}
        if grouped and is_glob(spec):
            globs |= {ref.address: _group_name(spec) for ref in located}
    runs = _read_all(list(refs.values()), survey.project, request)
    found = {
        path: _Found(ref.name, ref.address, globs.get(ref.address), run)
        for (path, ref), run in zip(refs.items(), runs, strict=True)
    }
    return found, _take_unread(survey)


def _read_all(
    refs: Sequence[RunRef], project: Project, request: Request | None
) -> list[Run | SamestepError]:
    def read(ref: RunRef) -> Run | SamestepError:
        try:
            return read_run(ref, project, request)
        except UnavailableError:
            raise  # it says nothing about this run, and the others would fare no better
        except SamestepError as error:
            return error

    # Threads pay only while waiting for a server.
    hosted = any(ref.address.startswith(("wandb:", "mlflow:")) for ref in refs)
    runs = in_threads(read, refs, _AT_ONCE) if hosted else in_processes(read, refs)
    return list(_counted(runs, len(refs)))


def _counted(runs: Iterable[T], total: int) -> Iterator[T]:
    with progress("Reading runs", total, "run") as advance:
        for run in runs:
            yield run
            advance(1)


def _usable(item: Run | SamestepError) -> Run:
    if isinstance(item, SamestepError):
        raise item
    return item


def training_in(spec: str) -> tuple[str, int | None]:
    match = re.fullmatch(r"(.*\S)#(\d{1,6})", spec)
    return (match[1], int(match[2])) if match and not os.path.lexists(spec) else (spec, None)


def _numbered(run: Run, training: int | None) -> Run:
    if training is None:
        return run
    return replace(run, name=f"{run.name}#{training}", address=f"{run.address}#{training}")


def _renamed(runs: Sequence[Run]) -> list[Run]:
    names = _distinct_names([(run.name, run.address) for run in runs])
    return [_called(run, name) for run, name in zip(runs, names, strict=True)]


def _called(run: Run, name: str) -> Run:
    if name == run.name:
        return run
    warnings = (
        Notice(item.code, item.message.replace(f"{run.name}: ", f"{name}: ", 1))
        for item in run.warnings
    )
    return replace(run, name=name, warnings=tuple(warnings))


def _distinct_names(named: Sequence[tuple[str, str]]) -> list[str]:
    """Namesakes get the parts of their addresses in which they differ: `adam/log`, `sgd/log`."""
    parts = {address: re.split(r"/|::", address) for _, address in named}
    namesakes = defaultdict(list)
    for name, address in set(named):
        namesakes[name].append(set(parts[address]))
    common = {name: set.intersection(*own) for name, own in namesakes.items() if len(own) > 1}

    def distinct(name: str, address: str) -> str:
        own = [part for part in parts[address] if part not in common[name]]
        if own[-1:] == parts[address][-1:]:
            return f"{name} ({_HASH_TAIL.sub('', '/'.join(own))})"
        return "/".join([*own, name])

    return [distinct(name, address) if name in common else name for name, address in named]
