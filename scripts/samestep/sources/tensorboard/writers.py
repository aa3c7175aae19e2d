"""Put the files of one folder in order: later sessions, purges, and writers that ran at once."""

import re
from dataclasses import dataclass, field

import numpy as np

from samestep.notices import Notice
from samestep.sources.tensorboard.event_file import EventFile, Purge
from samestep.wording import count, listing

Session = list[EventFile]


@dataclass
class Writers:
    """A folder's files that hold scalars. Those of one session were written at the same time."""

    sessions: list[Session] = field(default_factory=list)
    warnings: list[Notice] = field(default_factory=list)


def arrange(files: list[EventFile], names: list[str]) -> Writers:
    """Sort `files` into sessions, and take from their points what does not count."""
    writers = Writers()
    for file in files:
        writers.warnings += [_purged(file, p.step) for p in file.purges if _purge(p, file, files)]
    filled = [file for file in files if file.has_scalars]
    for file in sorted(filled, key=lambda file: (file.first, file.opened)):
        if writers.sessions and any(_overlap(file, other) for other in writers.sessions[-1]):
            writers.sessions[-1].append(file)
        else:
            writers.sessions.append([file])
    for session in writers.sessions:
        writers.warnings += _keep_one_rank(session, names) if len(session) > 1 else []
    return writers


def _overlap(*files: EventFile) -> bool:
    """Whether two ran at once. A slight overlap is a resume on a machine with another clock."""
    short, long = sorted(files, key=lambda file: file.last - file.first)
    return long.first < (short.first + short.last) / 2 < long.last


def _purge(purge: Purge, file: EventFile, files: list[EventFile]) -> bool:
    """Carry out a purge, and say whether it dropped anything. Other ranks' files are spared."""
    dropped = False
    for target in files:
        if target is file or target.last <= purge.wall:
            abandoned = target.points.step >= purge.step
            if target is file:
                abandoned &= file.points.order < purge.order
            dropped |= bool(abandoned.any())
            target.points = target.points.take(~abandoned)
    return dropped


def _purged(file: EventFile, step: int) -> Notice:
    return Notice(
        "restart",
        f"The run in {file.path.parent} was resumed at step {step}. As its writer asked, the "
        "points logged from that step on before the resume are left out.",
    )


def _keep_one_rank(session: Session, names: list[str]) -> list[Notice]:
    """Where several files have a tag at the same steps, keep it from one of them."""
    files = sorted(session, key=_host_and_process)
    counts = np.array([np.bincount(file.points.key, minlength=len(names)) for file in files])
    dropped: dict[int, list[int]] = {}
    used = set()
    for key in np.flatnonzero(np.count_nonzero(counts, axis=0) > 1).tolist():
        steps = [file.points.step[file.points.key == key] for file in files]
        # The first is likeliest to be rank 0, but is no use if it stopped early.
        kept = int(np.argmax(counts[:, key] * 2 > counts[:, key].max()))
        for index, own in enumerate(steps):
            if index != kept and np.isin(own, steps[kept]).sum() * 2 > len(own):
                dropped.setdefault(index, []).append(key)
                used.add(files[kept].path.name)
    for index, keys in dropped.items():
        files[index].points = files[index].points.take(~np.isin(files[index].points.key, keys))
    message = (
        f"{count(len(files), 'event file')} in {files[0].path.parent} were written at the same "
        "time with the same tags and steps, as by several ranks or by runs that share a folder. "
        f"Those tags were read from {listing(sorted(used), 3)} only; name another file to read it."
    )
    return [Notice("several-writers", message)] if dropped else []


def _host_and_process(file: EventFile) -> str:
    """`events.out.tfevents.TIME.HOST.PID`, without the time and with numbers in numeric order."""
    name = re.sub(r"tfevents\.\d+", "", file.path.name)
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), name)
