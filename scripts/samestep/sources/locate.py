"""From a RUN argument to the runs that it means."""

import difflib
import glob
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from samestep.errors import SamestepError
from samestep.notices import Notice
from samestep.project import Project
from samestep.sources import hosted
from samestep.sources.base import RawLog, Request, RunRef
from samestep.sources.detect import Survey, mlflow_server
from samestep.sources.names import LOG_SUFFIXES
from samestep.sources.sidecar import is_config
from samestep.sources.walk import runs_under
from samestep.wording import listing, moment


def locate(spec: str, project: Project, survey: Survey | None = None) -> list[RunRef]:
    """At least one run. A path that exists always wins over any other reading of `spec`."""
    survey = survey or Survey(project)
    if not spec.strip():
        raise SamestepError("A RUN argument is empty. Give a path or a run's name.")
    if os.path.lexists(path := Path(_at_home(spec))):
        return _at_path(path, project, survey)
    if refs := _declared(spec, project, survey):
        return refs
    if re.match(r"https?://", spec):
        spec = hosted.as_argument(spec)
    if refs := _joined(spec, project, survey):
        return refs
    store, separator, name = spec.rpartition("::")
    if separator:
        inside = locate(store, project, survey)
        return _named(name, inside) or _refuse(name, inside, f"in {store}")
    if spec.startswith("wandb:"):
        return hosted.wandb_runs(spec.removeprefix("wandb:"))
    if spec.startswith("mlflow:"):
        return _in_mlflow(spec.removeprefix("mlflow:"), survey)
    if re.match(r"(?:s3|gs)://", spec):
        return _in_bucket(spec, project, survey)
    return _by_glob(spec, project, survey) or _in_project(spec, survey)


def is_glob(spec: str) -> bool:
    return bool(re.search(r"[*?[]", spec)) and not os.path.lexists(spec)


def _at_home(spec: str) -> str:
    """A shell leaves `~` alone inside the quotes that a glob needs."""
    return f"{Path.home()}{spec[1:]}" if spec.startswith("~/") else spec


def _at_path(path: Path, project: Project, survey: Survey) -> list[RunRef]:
    if not path.exists():
        raise SamestepError(f"{path} is a link that leads nowhere.", "no-such-run")
    return runs_under(path, project, survey.unread)


def _declared(name: str, project: Project, survey: Survey) -> list[RunRef]:
    """A name from `runs:` in samestep.yaml. Its paths start at that file's folder."""
    entry = project.settings.get("runs", {}).get(name, {})
    settings: dict[str, Any] = entry if isinstance(entry, dict) else {"path": entry}
    specs = settings.get("join") or ([settings["path"]] if "path" in settings else [])
    # Without the names, an entry that leads back to itself cannot loop.
    bare = replace(project, settings={**project.settings, "runs": {}})
    found = [locate(from_project(spec, project), bare, survey) for spec in specs]
    if "join" in settings:
        return [join([ref for refs in found for ref in _by_start(refs)], name, name)]
    refs = found[0] if found else []
    return [replace(ref, name=name) if len(refs) == 1 else replace(ref, group=name) for ref in refs]


def from_project(spec: str, project: Project) -> str:
    """A RUN written in samestep.yaml, as it would be typed in the working folder."""
    first = spec.partition("::")[0]
    there = project.root / first
    if there.exists() or next(glob.iglob(first, root_dir=project.root), None):  # noqa: PTH207
        return os.path.relpath(there) + spec[len(first) :]
    return spec


def _by_start(refs: list[RunRef]) -> list[RunRef]:
    if all(ref.started for ref in refs):
        return sorted(refs, key=lambda ref: ref.started or 0)
    return sorted(refs, key=lambda ref: _natural(ref.address))


def _natural(text: str) -> list[str]:
    return [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", text)]


def _joined(spec: str, project: Project, survey: Survey) -> list[RunRef]:
    """`A+B`, unless there is a run with a plus in its name."""
    parts = spec.split("+")
    if len(parts) < 2 or not all(parts) or is_glob(spec):
        return []
    try:
        pieces = [one_of(part, locate(part, project, survey)) for part in parts]
    except SamestepError as error:
        if error.code == "no-such-run" or not any(map(os.path.lexists, parts)):
            return []
        raise
    whole = not any(map(os.path.lexists, parts)) and _named(spec, survey.runs)
    return whole or [join(pieces, "+".join(dict.fromkeys(ref.name for ref in pieces)), spec)]


def join(pieces: Sequence[RunRef], name: str, address: str) -> RunRef:
    """The pieces of a requeued job, in order, as one run."""

    def read(request: Request) -> RawLog:
        from samestep.sources.history.joining import join as join_logs
        from samestep.sources.reading import read_raw

        return join_logs([read_raw(ref, Request(request.wanted)) for ref in pieces])

    return replace(
        pieces[-1],
        name=name,
        id="+".join(ref.id for ref in pieces),
        address=address,
        read=read,
        started=pieces[0].started,
        config_near=None,
    )


def _in_mlflow(run_id: str, survey: Survey) -> list[RunRef]:
    if uri := mlflow_server():
        from samestep.sources.mlflow import remote

        found = remote.list_runs(uri, run_id) if run_id and not is_glob(run_id) else []
        known = found or remote.list_runs(uri)
    else:
        known = [ref for ref in survey.runs if ref.source == "mlflow"]
        if not known:
            raise SamestepError(
                f"mlflow:{run_id} needs a store. Set MLFLOW_TRACKING_URI, or pass "
                f"mlflow.db::{run_id}.",
                "no-such-run",
            )
    return (_named(run_id, known) if run_id else known) or _refuse(run_id, known, "in MLflow")


def _in_bucket(url: str, project: Project, survey: Survey) -> list[RunRef]:
    from samestep.sources.object_store import address_of, mirror

    refs = runs_under(mirror(url), project, survey.unread)
    return [replace(ref, address=address_of(ref.address, url)) for ref in refs]


def _by_glob(spec: str, project: Project, survey: Survey) -> list[RunRef]:
    paths = glob.glob(_at_home(spec), recursive=True) if is_glob(spec) else []  # noqa: PTH207
    found: dict[str, RunRef] = {}
    kinds_read, failures = set(), []
    for path in map(Path, sorted(paths, key=_natural)):
        kind = "folder" if path.is_dir() else path.suffix
        try:
            found |= {ref.address: ref for ref in runs_under(path, project, survey.unread)}
            kinds_read.add(kind)
        except SamestepError as error:
            if error.code != "unknown-format" and path.suffix in (".csv", ".jsonl", ""):
                raise
            failures.append((path, kind, error))
    # A glob also catches notes and checkpoints. What looks like the runs may be a crashed seed.
    for path, kind, failure in failures:
        if failure.code != "unknown-format":
            if kind in ("folder", *kinds_read) or failure.code == "unreadable":
                survey.unread.append(Notice("unreadable", str(failure)))
        elif kind in kinds_read and not _is_beside_a_run(path, found):
            message = f"{path} fits {spec} but holds no history, and is left out."
            survey.unread.append(Notice("unreadable", message))
    return list(found.values())


def _is_beside_a_run(path: Path, found: dict[str, RunRef]) -> bool:
    """Whether it is a run's own config or folder of plots, which a wide glob reaches too."""
    return is_config(path) or any(str(folder) in found for folder in path.parents)


def _in_project(name: str, survey: Survey) -> list[RunRef]:
    if found := _named(name, survey.runs):
        return found
    # A path that is not there is no reason to ask a server.
    on_disk = name.startswith(("/", ".", "~")) or name.endswith((*LOG_SUFFIXES, ".db"))
    remote = (
        [] if on_disk else hosted.runs_on_servers(survey, name) or hosted.runs_on_servers(survey)
    )
    if found := _named(name, remote):
        return found
    if not survey.runs and not remote and not on_disk:
        raise SamestepError(
            f"There is no file or run called {name}. {nothing_found(survey)}", "no-such-run"
        )
    return _refuse(name, [*survey.runs, *remote], "and no such file or folder")


def nothing_found(survey: Survey) -> str:
    """What to do when a project shows no runs."""
    trackers = [tracker.name for tracker in survey.trackers]
    if "neptune" in trackers:
        from samestep.sources.neptune import CLOSED_MESSAGE

        return CLOSED_MESSAGE
    advice = (
        f"No runs were found under {survey.root}. Say where the metrics live: give a run's folder "
        "or file"
    )
    if "wandb" in trackers:
        return (
            f"{advice}. For W&B, run `wandb login` and pass wandb:ENTITY/PROJECT/ID, or set "
            "WANDB_PROJECT."
        )
    return f"{advice}, wandb:ENTITY/PROJECT/ID, or set MLFLOW_TRACKING_URI."


def _named(name: str, refs: Sequence[RunRef]) -> list[RunRef]:
    """The runs that fit by the first of these readings that fits any."""
    readings: tuple[Callable[[RunRef], object], ...] = (
        lambda ref: name in (ref.name, ref.id),
        lambda ref: ref.group == name,
        lambda ref: f"/{ref.address}".endswith(f"/{name}"),
        lambda ref: is_glob(name) and fnmatchcase(ref.name, name),
        lambda ref: ref.name.casefold() == name.casefold(),
        lambda ref: (
            len(name) >= 6 and ref.id != ref.name and ref.id.startswith(name) and ref.id.isalnum()
        ),
    )
    return next((found for fits in readings if (found := list(filter(fits, refs)))), [])


def _refuse(name: str, refs: Sequence[RunRef], where: str) -> list[RunRef]:
    names = list(dict.fromkeys(ref.name for ref in refs))
    last = Path(name).name
    near = difflib.get_close_matches(last, names, 3) or [item for item in names if last in item]
    if near:
        hint = f"Did you mean {' or '.join(near[:3])}?"
    else:
        hint = f"The runs are {listing(names, 10)}." if names else "Check the path."
    raise SamestepError(f"There is no run called {name} {where}. {hint}", "no-such-run")


def one_of(spec: str, refs: Sequence[RunRef]) -> RunRef:
    if len(refs) > 1:
        raise ambiguous(spec, refs)
    return refs[0]


def ambiguous(spec: str, refs: Sequence[RunRef]) -> SamestepError:
    lines = [
        f"{spec} fits {len(refs)} runs. Pass one of these, a quoted glob if they are seeds, or A+B "
        "if they are pieces of one job:"
    ]
    for ref in refs[:20]:
        started = f", started {moment(ref.started)}" if ref.started else ""
        lines.append(f"{ref.address}  ({ref.name}, id {ref.id}{started})")
    if len(refs) > 20:
        lines.append(f"and {len(refs) - 20} more, which `samestep runs` lists.")
    return SamestepError("\n".join(lines), "ambiguous-run")
