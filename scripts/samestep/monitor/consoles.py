"""Where a run's console output is, and its lines."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from samestep import configs
from samestep.curves.anomalies.deaths import NEW_PROCESS
from samestep.errors import SamestepError
from samestep.files.text import head, read_lines
from samestep.model import Run
from samestep.notices import Guess
from samestep.project import Project
from samestep.sources.base import RunRef
from samestep.wording import listing

_NAME = re.compile(r".*\.(?:log|out|err|[oe]\d+)|(?:std(?:out|err)|output|console|log)(?:\.txt)?")
_MOST_FILES = 20
_TAIL_BYTES = 1 << 19
# A log that ended this long before the run's last point is from an earlier process.
_STALE_SECONDS = 120.0


@dataclass(frozen=True)
class Console:
    """`files` in the order in which to read them. `ref` may keep console output of its own."""

    files: tuple[Path, ...]
    ref: RunRef | None = None
    guesses: tuple[Guess, ...] = ()

    @property
    def names(self) -> list[str]:
        kept = [self.ref.address] if self.ref and self.ref.console else []
        return [*kept, *map(str, self.files)]

    def lines(self, updated: float | None, whole: bool = True, kept: bool = True) -> Iterator[str]:
        """`updated` is the time of the run's last point. `kept` includes the tracker's own copy."""
        stale = [
            path for path in self.files if updated and modified(path) < updated - _STALE_SECONDS
        ]
        for path in stale:
            yield from read_lines(path) if whole else _tail(path)
            yield NEW_PROCESS
        if kept and self.ref and self.ref.console:
            yield from self.ref.console()
        for path in self.files:
            if path not in stale:
                yield from read_lines(path) if whole else _tail(path)


def console_of(ref: RunRef, run: Run, given: Sequence[Path], project: Project) -> Console:
    """The files that the user named, or else those that plainly belong to the run."""
    # A text log is its own console. Read as a file, its tail can be had without the rest.
    own = [Path(ref.address)] if ref.console and head(Path(ref.address), 2048) else []
    keeper = None if own else ref
    if given:
        return Console(tuple(dict.fromkeys([*own, *given])), keeper)
    files = _in_order({*own, *_beside(ref), *_of_slurm_job(run, project)})
    guessed = [path for path in files if path not in own]
    guess = Guess(f"Console output of {run.name}", listing(guessed, 4), "--log FILE")
    return Console(files, keeper, (guess,) if guessed else ())


def bare_console(path: Path, given: Sequence[Path]) -> Console:
    """The console output at a path that holds no metrics."""
    own = _logs_in(path) if path.is_dir() else [path]
    return Console((*_in_order(own), *given) if path.exists() else ())


def _in_order(found: Collection[Path]) -> tuple[Path, ...]:
    # An error stream follows its output stream, even if that was flushed later.
    times = {path: modified(path) for path in found}
    ends = {path.stem: times[path] for path in sorted(found, key=times.__getitem__)}
    ordered = sorted(found, key=lambda path: (ends[path.stem], "err" in path.name, path.name))
    return tuple(path for path in ordered[-_MOST_FILES:] if head(path, 2048))


def _logs_in(folder: Path) -> list[Path]:
    try:
        return [path for path in folder.iterdir() if _NAME.fullmatch(path.name) and path.is_file()]
    except OSError:
        return []


def _beside(ref: RunRef) -> list[Path]:
    near = ref.config_near
    if near is None or (ref.source == "wandb" and ref.console):
        return []
    folder = near if near.is_dir() else near.parent
    logs = _logs_in(folder)
    # A run is named after its folder when it has that to itself.
    if near == folder or ref.name == folder.absolute().name:
        return logs
    return [path for path in logs if path.stem == near.stem]


def _of_slurm_job(run: Run, project: Project) -> list[Path]:
    job = configs.setting(run.config, ("slurm_job_id", "slurm.job_id", "slurm_jobid"))
    names = [f"slurm-{job:.0f}.{stream}" for stream in ("out", "err")] if job else []
    return [path for name in names if (path := project.root / name).is_file()]


def modified(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except OSError:
        return 0.0


def _tail(path: Path) -> Iterator[str]:
    """The last lines. A log that has been rotated away has none."""
    try:
        if path.stat().st_size <= _TAIL_BYTES or path.suffix == ".gz":
            yield from read_lines(path)
            return
        with path.open("rb") as file:
            file.seek(-_TAIL_BYTES, 2)
            data = file.read().replace(b"\0", b"")
        yield from data.decode(errors="replace").splitlines()[1:]
    except (OSError, SamestepError):
        return
