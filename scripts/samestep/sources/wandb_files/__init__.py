"""W&B's run files, `wandb/[offline-]run-DATE_TIME-ID/run-ID.wandb`, read without the client."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from samestep.errors import SamestepError
from samestep.sources.base import RawLog, Request, RunRef, Scan
from samestep.sources.wandb_files import layout
from samestep.sources.wandb_files.records import MAGIC

if TYPE_CHECKING:
    from samestep.sources.wandb_files.run_file import RunFile

SOURCE = "wandb"
# What the client keeps beside its run folders, and beside a run file. None of it is a run.
_BESIDE_FOLDERS = ("latest-run", "debug.log", "debug-internal.log")
_BESIDE_FILE = ("files", "logs", "tmp")


def find(path: Path, scan: Scan) -> list[RunRef]:
    """The runs of a `wandb/` folder, the run of a run folder, or what one run file holds."""
    if path.name == "latest-run" and path.is_symlink():
        path = path.resolve()
    if (path.suffix == ".wandb" or (scan.named and _has_magic(path))) and path.is_file():
        beside = _BESIDE_FILE if path.with_name("files").is_dir() else ()
        return [_run(path, [path], (path, *map(path.with_name, beside)), scan)]
    if layout.RUN_FOLDER.fullmatch(path.name):
        runs = [layout.sessions_of(file) for file in layout.run_files(path)]
    elif path.name == "wandb":
        runs = list(layout.files_by_id(path).values())
    else:
        return []
    return [_resumable(files, scan) for files in runs]


def _resumable(files: list[Path], scan: Scan) -> RunRef:
    folders = [file.parent for file in files]
    beside = [folders[0].with_name(name) for name in _BESIDE_FOLDERS]
    return _run(folders[0], files, (*folders, *beside), scan)


def _run(address: Path, files: list[Path], covers: tuple[Path, ...], scan: Scan) -> RunRef:
    # Every search asks this reader first, so its decoders are imported only once they are needed.
    from samestep.sources.wandb_files.run import read_run
    from samestep.sources.wandb_files.run_file import console_lines

    seen = [_glance(file, strict=scan.named and address == file) for file in files]
    last = seen[-1]
    run_id = last.facts.id or layout.id_of(last.path)

    def sessions() -> list[Path]:
        # A resume adds a folder, so they are listed again.
        return files if address == files[0] else layout.sessions_of(files[0])

    def read(request: Request) -> RawLog:
        return read_run(sessions(), request)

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
        group=next((file.facts.group for file in seen if file.facts.group), None),
        covers=covers,
        console=console,
    )


def _glance(path: Path, strict: bool) -> "RunFile":
    from samestep.sources.wandb_files.run_file import RunFile, glance

    try:
        return glance(path)
    except SamestepError:
        if strict:
            raise
        return RunFile(path)


def _has_magic(path: Path) -> bool:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(len(MAGIC)) == MAGIC
    return False
