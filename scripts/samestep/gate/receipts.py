"""What a command reported, kept so that the Stop hook can check a reply against it.

A command describes its result and calls `leave` once, whether it printed Markdown or JSON:

    student = Subject("resnet50-distill", id="k3x9", aliases=("mlflow.db::resnet50-distill",))
    teacher = Subject("resnet50-baseline", id="b7q2")
    here = {"step": 1100, "epoch": 11}
    leave(
        Receipt(
            command="compare",
            gaps=[
                Gap(
                    Reading(student, "val/acc", 0.38113, here),
                    Reading(teacher, "eval_accuracy", 0.41576, here),
                    delta=-0.03463,
                    higher_is_better=True,
                )
            ],
            readings=[
                Reading(teacher, "eval_accuracy", 0.8, {"step": 10000, "epoch": 100}, "last")
            ],
            rulings=[Ruling(student, teacher, "inconclusive")],
        )
    )

A number in a reply is wrong when it contradicts a reading or a gap. So list every value that the
output shows, and each run's last and best value even when it does not: those are the ones that get
passed off as aligned.
"""

from __future__ import annotations

import contextlib
import json
import math
import os
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from samestep.gate import glance
from samestep.userdirs import write_atomically

VERSION = 1
SESSION_VARIABLE = "CLAUDE_CODE_SESSION_ID"
KEEP_SECONDS = 14 * 24 * 3600
KEEP_PER_SESSION = 200


@dataclass(frozen=True)
class Subject:
    """A run, a group of seeds or a checkpoint. `aliases` are what the user typed for it."""

    name: str
    id: str = ""
    aliases: tuple[str, ...] = ()


@dataclass(frozen=True)
class Reading:
    """One true value. For a group of seeds it is the mean.

    `metric` is this run's own spelling, and `value` is in the units in which it is shown. `at`
    gives the position on every axis that is known (step, epoch, tokens, samples, time; None is
    dropped), and is empty for an evaluation. `part` names a slice, where it is not the whole set.
    """

    subject: Subject
    metric: str
    value: float
    at: Mapping[str, float | None] = field(default_factory=dict)
    kind: Literal["point", "last", "best"] = "point"
    part: str = ""


@dataclass(frozen=True)
class Gap:
    """A reported difference, run minus baseline. With `--at final` the two positions differ."""

    run: Reading
    baseline: Reading
    delta: float
    interval: tuple[float, float] | None = None
    higher_is_better: bool | None = None


@dataclass(frozen=True)
class Ruling:
    """A verdict on two subjects. With no `baseline`, it is on `run` against all the others."""

    run: Subject
    baseline: Subject | None
    evidence: str
    winner: Subject | None = None


@dataclass(frozen=True)
class Receipt:
    """One command's result.

    `readings` are the true values besides those in `gaps`: the last evaluations, each run's last
    and best, every row of a ranking. `figures` are other numbers that the output gives and a reply
    may repeat (spreads, projections, interactions, per-seed values). `shown` is the Markdown that
    was printed, if any: a reply may always quote its lines and its numbers. `higher_is_better`
    gives the direction of the metrics in `readings`, by their spelling there.
    """

    command: str
    gaps: Sequence[Gap] = ()
    readings: Sequence[Reading] = ()
    rulings: Sequence[Ruling] = ()
    figures: Sequence[float] = ()
    shown: str = ""
    higher_is_better: Mapping[str, bool] = field(default_factory=dict)


def wanted() -> bool:
    """Whether a receipt would be kept. Lets a command skip work that only the receipt needs."""
    return bool(os.environ.get(SESSION_VARIABLE))


def leave(receipt: Receipt) -> None:
    """Keep `receipt` for the current Claude Code session, if there is one. Never raises."""
    if not wanted():
        return
    # A result is worth more than its receipt: without one the hook only checks less.
    with contextlib.suppress(Exception):
        folder = open_session_folder(os.environ[SESSION_VARIABLE])
        name = f"{time.time_ns():020d}-{os.getpid()}.receipt"
        document = _encode(receipt)
        write_atomically(folder / name, json.dumps(document).encode(), private=True)
        glance.note_runs(os.environ[SESSION_VARIABLE], [row[0] for row in document["subjects"]])


def load(session: str) -> list[Receipt]:
    """A session's receipts, oldest first. Damaged ones and other versions are passed over."""
    found = []
    for path in sorted(session_folder(session).glob("*.receipt")) if session else ():
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError, RecursionError):
            document = json.loads(path.read_bytes())
            if document["version"] == VERSION:
                found.append(_decode(document))
    return found


def session_folder(session: str) -> Path:
    """Where a session's files are."""
    return Path(glance.session_path(session))


def open_session_folder(session: str) -> Path:
    """Make a session's folder, for this user alone, and clear away what has grown old."""
    folder = session_folder(session)
    folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.mkdir(mode=0o700, exist_ok=True)
    folder.touch()
    with contextlib.suppress(OSError):  # another session may be pruning too
        _prune(folder)
    return folder


def _prune(folder: Path) -> None:
    import shutil

    for path in sorted(folder.glob("*.receipt"))[:-KEEP_PER_SESSION]:
        path.unlink(missing_ok=True)
    for other in folder.parent.iterdir():
        if other.stat().st_mtime < time.time() - KEEP_SECONDS:
            shutil.rmtree(other, ignore_errors=True)


def _finite(numbers: Iterable[float | None]) -> list[float]:
    return [float(n) for n in numbers if n is not None and math.isfinite(n)]


def _encode(receipt: Receipt) -> dict[str, Any]:
    subjects: dict[Subject, int] = {}

    def subject(item: Subject | None) -> int | None:
        return None if item is None else subjects.setdefault(item, len(subjects))

    def reading(item: Reading) -> list[Any]:
        at = {axis: n for axis, place in item.at.items() for n in _finite([place])}
        return [subject(item.subject), item.metric, float(item.value), at, item.kind, item.part]

    def gap(item: Gap) -> list[Any]:
        interval = item.interval and [float(end) for end in item.interval]
        higher = None if item.higher_is_better is None else bool(item.higher_is_better)
        return [reading(item.run), reading(item.baseline), float(item.delta), interval, higher]

    document = {
        "version": VERSION,
        "command": receipt.command,
        "gaps": [gap(item) for item in receipt.gaps],
        "readings": [reading(item) for item in receipt.readings],
        "rulings": [
            [subject(item.run), subject(item.baseline), item.evidence, subject(item.winner)]
            for item in receipt.rulings
        ],
        "figures": _finite(receipt.figures),
        "shown": receipt.shown,
        "higher_is_better": {key: bool(up) for key, up in receipt.higher_is_better.items()},
    }
    return {**document, "subjects": [[item.name, item.id, item.aliases] for item in subjects]}


def _decode(document: dict[str, Any]) -> Receipt:
    subjects: dict[int | None, Any] = {None: None}
    for index, (name, run_id, aliases) in enumerate(document["subjects"]):
        subjects[index] = Subject(str(name), str(run_id), tuple(map(str, aliases)))

    def reading(row: list[Any]) -> Reading:
        subject, metric, value, at, kind, part = row
        return Reading(subjects[subject], str(metric), float(value), dict(at), kind, str(part))

    return Receipt(
        command=str(document["command"]),
        gaps=[
            Gap(reading(run), reading(baseline), float(delta), ends and tuple(ends), higher)
            for run, baseline, delta, ends, higher in document["gaps"]
        ],
        readings=[reading(row) for row in document["readings"]],
        rulings=[
            Ruling(subjects[run], subjects[baseline], str(evidence), subjects[winner])
            for run, baseline, evidence, winner in document["rulings"]
        ],
        figures=_finite(document["figures"]),
        shown=str(document["shown"]),
        higher_is_better=dict(document.get("higher_is_better", {})),
    )
