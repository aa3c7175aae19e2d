"""Training logs that are tables or JSON: the frameworks' own, trackers' exports and plain ones.

A file is parsed into a `Sheet` (`parsing`, `shapes`, `positions`), recognised by its keys
(`formats`, `exports`, `scores`), cut into runs (`splitting`) and handed over (`contents`).
`listing` decides which files are logs at all, and `folders` which of them are one run, whose rows
`weaving` puts in order.
"""

import functools
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from samestep.sources import names
from samestep.sources.base import RawLog, Request, RunRef, Scan
from samestep.sources.logs import folders, listing
from samestep.sources.logs.contents import Entry, to_log
from samestep.sources.logs.sheet import Sheet


def find(path: Path, scan: Scan) -> list[RunRef]:
    if path.is_dir():
        runs = folders.runs_in(path, scan.named)
        return [_folder_ref(path, run, scan.named) for run in runs]
    file = listing.named_file(path) if scan.named else listing.met_file(path)
    return [] if file is None else [_file_ref(file, entry) for entry in file.entries]


def _file_ref(file: listing.LogFile, entry: Entry) -> RunRef:
    alone = len(file.entries) == 1
    name = entry.name or _name_of(file.path)
    address = str(file.path) if alone else f"{file.path}::{entry.id or name}"

    def read(request: Request) -> RawLog:
        now = file.read(None if alone else entry.id)
        return _log(now, now.sheet(), request, [file.path])

    return RunRef(
        name=name,
        id=entry.id or name,
        source=entry.format.source,
        address=address,
        read=read,
        status=entry.status,
        group=entry.group,
        covers=(file.path,),
        config_near=file.path,
    )


def _name_of(path: Path) -> str:
    """A `metrics.csv` is named after its folder, unless `results.csv` beside it would be too."""
    if not names.is_generic(path):
        return names.stem(path)
    alike = [other for other in path.parent.glob(f"*{path.suffix}") if names.is_generic(other)]
    is_standard = names.stem(path) in ("trainer_state", "scalars")
    folder = names.run_folder(path.parent).name
    return folder if folder and (is_standard or len(alike) <= 1) else names.stem(path)


def _folder_ref(folder: Path, run: folders.RunFiles, named: bool) -> RunRef:
    entry = run.main.entries[0]
    is_download = entry.format.source.startswith("tensorboard") and bool(entry.name)
    name = entry.name or names.run_folder(folder).name or names.stem(run.main.path)
    address = str(folder)
    if is_download or (run.crowded and len(run.files) > 1):
        address = f"{folder}::{name}"
    elif run.crowded:
        address = str(run.main.path)
    return RunRef(
        name=name,
        id=entry.id or name,
        source=entry.format.source,
        address=address,
        read=functools.partial(_read_folder, folder, run, named),
        status=entry.status,
        group=entry.group,
        covers=tuple(run.covers),
        config_near=run.main.path if run.main.path.parent == folder else folder,
    )


def _read_folder(folder: Path, run: folders.RunFiles, named: bool, request: Request) -> RawLog:
    # A run that is being watched gains checkpoints and loses old ones.
    if run.main.source == "hf-trainer" and folder.is_dir():
        run = next(iter(folders.runs_in(folder, named)), run)
    return _log(*run.read(), request, run.files)


def _log(entry: Entry, sheet: Sheet, request: Request, paths: Iterable[Path]) -> RawLog:
    updated = max(path.stat().st_mtime for path in paths)
    return replace(to_log(sheet, entry.format, request), status=entry.status, updated=updated)
