"""What this machine can tell about a training: its process and the GPUs."""

import os
import shutil
import stat
import subprocess
from dataclasses import dataclass

from samestep.configs import number_in
from samestep.sources.base import RunRef

# The name comes last, since it may hold a comma.
_GPU_FIELDS = ("index", "utilization.gpu", "memory.used", "memory.total", "name")
_GPU_SECONDS = 10.0


@dataclass(frozen=True)
class Gpu:
    """A figure is None where the driver gives `[N/A]`, as for the use of a card split by MIG."""

    index: int
    utilization_percent: float | None
    memory_used_mib: float | None
    memory_total_mib: float | None
    name: str


@dataclass(frozen=True)
class Gpus:
    """Without `nvidia-smi` there are no cards and no problem."""

    cards: tuple[Gpu, ...] = ()
    problem: str | None = None


def gpus() -> Gpus:
    program = shutil.which("nvidia-smi")
    if program is None:
        return Gpus()
    words = [program, f"--query-gpu={','.join(_GPU_FIELDS)}", "--format=csv,noheader,nounits"]
    try:
        probe = subprocess.Popen(
            words, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
        printed = probe.communicate(timeout=_GPU_SECONDS)[0].decode(errors="replace")
    except OSError as error:
        return Gpus(problem=f"nvidia-smi did not start: {error.strerror}")
    except subprocess.TimeoutExpired:
        # On a wedged driver it cannot be killed either, so it is not waited for.
        probe.kill()
        return Gpus(problem=f"nvidia-smi did not answer within {_GPU_SECONDS:g} s")
    lines = [line for line in printed.splitlines() if line.strip()]
    cards = [_card(line) for line in lines]
    said = next((line for line, card in zip(lines, cards, strict=True) if card is None), "")
    problem = f"nvidia-smi exited with {probe.returncode}: {said[:200]}"
    return Gpus(tuple(filter(None, cards)), problem if probe.returncode else None)


def _card(line: str) -> Gpu | None:
    cells = [cell.strip() for cell in line.split(",", len(_GPU_FIELDS) - 1)]
    if len(cells) < len(_GPU_FIELDS) or not cells[0].isdecimal():
        return None
    use, used, total = map(number_in, cells[1:4])
    return Gpu(int(cells[0]), use, used, total, cells[4])


@dataclass(frozen=True)
class Process:
    """Ids are used again, so the host and the start (in seconds since boot) belong to one."""

    pid: int
    host: str
    started: float


def process(pid: int) -> Process | None:
    """The process with this id, unless there is none or it has exited."""
    import psutil

    try:
        found = psutil.Process(pid)
        if found.status() == psutil.STATUS_ZOMBIE:
            return None
        return Process(pid, os.uname().nodename, found.create_time() - psutil.boot_time())
    except (psutil.Error, OverflowError):
        return None


def is_alive(known: Process) -> bool | None:
    """None on another host, as when a home folder is shared."""
    if known.host != os.uname().nodename:
        return None
    now = process(known.pid)
    return now is not None and abs(now.started - known.started) < 2


def writer_of(ref: RunRef) -> Process | None:
    """The oldest process that has one of the run's files open for writing.

    Only Linux tells who writes. psutil's `open_files` would `stat` every open file of every
    process, which hangs on a dead network mount.
    """
    # The writer of a store with many runs may be a server, or another run.
    files = set() if "::" in ref.address else {os.path.realpath(path) for path in ref.covers}
    folders = tuple(f"{file}/" for file in files)
    writers = []
    for owner in _listed("/proc") if files else ():
        for handle in _listed(f"/proc/{owner}/fd") if owner.isdecimal() else ():
            link = f"/proc/{owner}/fd/{handle}"
            try:
                target = os.readlink(link)  # noqa: PTH115 (pathlib triples the time)
                ours = target in files or target.startswith(folders)
                if ours and os.lstat(link).st_mode & stat.S_IWUSR:
                    writers.append(process(int(owner)))
            except OSError:
                continue
    others = (writer for writer in writers if writer and writer.pid != os.getpid())
    return min(others, key=lambda writer: writer.started, default=None)


def _listed(folder: str) -> list[str]:
    try:
        return os.listdir(folder)  # noqa: PTH208
    except OSError:
        return []
