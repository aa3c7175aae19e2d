"""W&B's run files, `wandb/[offline-]run-DATE_TIME-ID/run-ID.wandb`, read without the client."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from samestep.errors import SamestepError
from samestep.sources.base import RawLog, Request, RunRef, Scan
from samestep.sources.wandb_files.records import MAGIC
from samestep.sources.wandb_files.run import read_run
from samestep.sources.wandb_files.run_file import RunFile, console_lines, glance

SOURCE = "wandb"
_RUN_FOLDER = re.compile(r"(?:offline-)?run-(?P<time>\d{8}_\d{6})-(?P<id>.+)")
_HOUSEKEEPING = ("latest-run", "debug.log", "debug-internal.log")


def find(path: Path, scan: Scan) -> list[RunRef]:
    """The runs of a `wandb/` folder, the run of a run folder, or what one run file holds."""
    if path.name == "latest-run" and scan.named:
        path = path.resolve()
    if path.suffix == ".wandb" or (scan.named and _begins_like_run_file(path)):
        if path.is_file():
            return [_run(path, [path], (path,), scan)]
    elif match := _RUN_FOLDER.fullmatch(path.name):
        files = _files_by_id(path.parent, match["id"]).get(match["id"], [])
        if any(file.parent == path for file in files):
            return [_resumable(files, (), scan)]
    if path.name != "wandb" and not scan.named:
        return []
    extras = tuple(path / name for name in _HOUSEKEEPING)
    if runs := [_resumable(files, extras, scan) for files in _files_by_id(path).values()]:
        return runs
    files = _run_files(path)
    return [_run(path, files, (path,), scan)] if len(files) == 1 else []


def _resumable(files: list[Path], extras: tuple[Path, ...], scan: Scan) -> RunRef:
    folders = tuple(file.parent for file in files)
    return _run(folders[0], files, folders + extras, scan)


def _run(address: Path, files: list[Path], covers: tuple[Path, ...], scan: Scan) -> RunRef:
    seen = [_glance(file, strict=scan.named and address in (file, file.parent)) for file in files]
    last = seen[-1]
    run_id = last.facts.id or last.path.stem.removeprefix("run-")
    store = Path(os.path.normpath(files[0].absolute())).parent.parent

    def sessions() -> list[Path]:
        # A resume adds a folder, so they are listed again.
        match = _RUN_FOLDER.fullmatch(address.name)
        return (match and _files_by_id(address.parent, match["id"]).get(match["id"])) or files

    def read(request: Request) -> RawLog:
        return read_run(sessions(), lambda id: _files_by_id(store, id).get(id, []), request)

    def console() -> Iterator[str]:
        for file in sessions():
            yield from console_lines(file)

    return RunRef(
        name=next((file.facts.name for file in reversed(seen) if file.facts.name), run_id),
        id=run_id,
        source=SOURCE,
        address=str(address),
        read=read,
        status=last.facts.status(last.modified),
        started=seen[0].facts.started,
        group=last.facts.group or None,
        covers=covers,
        console=console,
    )


def _glance(path: Path, strict: bool) -> RunFile:
    try:
        return glance(path)
    except SamestepError:
        if strict:
            raise
        return RunFile(path)


def _names(folder: Path) -> list[str]:
    with suppress(OSError):
        return sorted(os.listdir(folder))  # noqa: PTH208 (a Path for each name is much slower)
    return []


def _run_files(folder: Path) -> list[Path]:
    names = [name for name in _names(folder) if name.endswith(".wandb") and name[0] != "."]
    return [folder / name for name in names if (folder / name).is_file()]


def _files_by_id(store: Path, only: str | None = None) -> dict[str, list[Path]]:
    """The run files in a `wandb/` folder. An id has one for each time it was resumed."""
    found = defaultdict(list)
    matches = filter(None, map(_RUN_FOLDER.fullmatch, _names(store)))
    for match in sorted(matches, key=lambda match: match["time"]):
        if only in (None, match["id"]):
            for file in _run_files(store / match[0]):
                found[match["id"]].append(file)
    return found


def _begins_like_run_file(path: Path) -> bool:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(len(MAGIC)) == MAGIC
    return False
