"""MLflow's file store: `mlruns/`, one experiment's folder, or one run's."""

import os
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from samestep.errors import SamestepError, UnavailableError
from samestep.files.documents import read_yaml
from samestep.sources.base import RawLog, Request, RunRef, Scan
from samestep.sources.mlflow import records
from samestep.sources.mlflow.metric_files import only_grown, read_metrics
from samestep.sources.mlflow.records import RunInfo

_META = "meta.yaml"
_STATUSES = {
    **records.STATUSES,
    **{str(number): status for number, status in enumerate(records.STATUSES.values(), 1)},
}


def find(path: Path, scan: Scan) -> list[RunRef]:
    if _is_run(path):
        info = _listed(path)
        # A deleted run is read only by someone who points at its very folder.
        return [_ref(path, info, path)] if scan.named or not info.deleted else []
    if "experiment_id" in _meta(path):
        experiments = [path]
    elif path.name == "mlruns" or (scan.named and path.is_dir()):
        experiments = [folder for folder in _folders(path) if "experiment_id" in _meta(folder)]
    else:
        return []
    runs = [
        (folder, _listed(folder))
        for experiment in experiments
        if not _is_run(experiment) and _meta(experiment).get("lifecycle_stage") != "deleted"
        for folder in _folders(experiment)
        if _is_run(folder)
    ]
    runs.sort(key=lambda run: run[1].start_ms or 0)
    # A folder of another name may hold more than the store.
    whole = path.name == "mlruns"
    return [
        _ref(folder, info, path if whole else folder.parent)
        for folder, info in runs
        if not info.deleted
    ]


def _ref(folder: Path, info: RunInfo, covers: Path) -> RunRef:
    return info.ref(str(folder), partial(_read, folder.absolute()), (covers,))


def _folders(path: Path) -> list[Path]:
    try:
        with os.scandir(path) as entries:
            inside = [
                path / entry.name
                for entry in entries
                if entry.name != ".trash" and not entry.is_file(follow_symlinks=False)
            ]
        return sorted(filter(os.path.isdir, inside))
    except OSError:
        return []


def _meta(folder: Path) -> dict[str, Any]:
    """What the folder's meta.yaml says; nothing if it has none that can be read."""
    try:
        meta = read_yaml(folder / _META) if (folder / _META).is_file() else None
    except (OSError, SamestepError):
        return {}
    return meta if isinstance(meta, dict) else {}


def _is_run(folder: Path) -> bool:
    try:
        if not (folder / _META).is_file():
            return False
        # This much is enough even while meta.yaml is being rewritten.
        if (folder / "metrics").is_dir() and (folder / "tags" / "mlflow.runName").is_file():
            return True
    except OSError:  # listed all the same, so that reading it says what is wrong
        return bool(re.fullmatch("[0-9a-f]{32}", folder.name))
    # People keep a meta.yaml with a run id of their own, too.
    meta = _meta(folder)
    return ("run_id" in meta or "run_uuid" in meta) and "lifecycle_stage" in meta


def _listed(folder: Path) -> RunInfo:
    meta = _meta(folder)
    try:
        tags = {
            key: _text(file) for key in records.TAGS if (file := folder / "tags" / key).is_file()
        }
    except OSError:
        tags = {}
    start, end = (meta.get(key) for key in ("start_time", "end_time"))
    return RunInfo(
        id=str(meta.get("run_id") or meta.get("run_uuid") or folder.absolute().name),
        name=str(meta.get("run_name") or meta.get("name") or ""),
        status=_STATUSES.get(str(meta.get("status")), "unknown"),
        start_ms=start if isinstance(start, int | float) else None,
        end_ms=end if isinstance(end, int | float) else None,
        tags=tags,
        deleted=meta.get("lifecycle_stage") == "deleted",
    )


def _read(folder: Path, request: Request) -> RawLog:
    try:
        return _read_run(folder, request)
    except PermissionError as error:
        raise SamestepError(
            f"{error.filename}: Permission denied. Ask its owner for access.", "unreadable"
        ) from error
    except OSError as error:
        raise UnavailableError(
            f"{error.filename or folder} cannot be read: {error.strerror}. "
            "Check that the run's folder is still there and that you may read it."
        ) from error


def _read_run(folder: Path, request: Request) -> RawLog:
    folder.stat()
    # The status is read first, so a run that is called finished has all of its points.
    info = _listed(folder)
    ended = info.ended is not None
    params = {key: _text(file) for key, file in _files(folder / "params")}
    everything = dict(_files(folder / "metrics"))
    files = {key: everything[key] for key in records.wanted_keys(everything, request)}

    cursor = request.cursor
    if not (cursor and "marks" in cursor and only_grown(files, cursor["marks"])):
        cursor = None
    earlier = cursor["latest"] if cursor else None
    found = read_metrics(files, cursor["marks"] if cursor else {}, ended)
    if earlier and not records.follows(found.points, earlier):
        earlier, found = None, read_metrics(files, {}, ended)
    log = records.to_log(info, params, everything, found.points, earlier)
    log.warnings += found.warnings
    log.cursor = {"marks": found.marks, "latest": records.latest_times(found.points, earlier)}
    return log


def _files(folder: Path, prefix: str = "") -> Iterator[tuple[str, Path]]:
    """Each key below `folder`, and its file. A slash in a key makes a folder."""
    if not (folder.is_dir() or folder.is_symlink()):
        return
    for path in sorted(folder.iterdir()):
        if path.name.startswith(("._", ".DS_Store")):
            continue
        if path.is_symlink():
            path.stat()  # one that leads nowhere must not pass for a key that was never logged
        if path.is_file():
            yield prefix + path.name, path
        elif not path.is_symlink():
            yield from _files(path, f"{prefix}{path.name}/")


def _text(file: Path) -> str:
    return file.read_text(encoding="utf-8-sig", errors="replace").removesuffix("\n")
