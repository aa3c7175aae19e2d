"""Run a command and its peer as whole processes, and check that they agree."""

import json
import os
import statistics
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
Command = Sequence[str | Path]

# A child starts out with its parent's peak memory, so a small process stands in between.
_STOPWATCH = """
import json, os, sys, time
begun = time.perf_counter()
_, status, used = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
megabytes = used.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
with open(sys.argv[1], "w") as file:
    json.dump([time.perf_counter() - begun, used.ru_utime + used.ru_stime, megabytes], file)
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass(frozen=True)
class Trial:
    """`goal` is the least ratio of the peer's time to ours, so "at most 1.5 times" is 1 / 1.5."""

    work: str
    ours: Command
    peer_name: str
    peer: Command
    goal: float | None
    # Given both outputs, raises AssertionError unless they say the same.
    check: Callable[[str, str], None]
    most_megabytes: float | None = None
    env: Mapping[str, str] = field(default_factory=dict)
    # Called before each timed process, to let a log grow or a server forget.
    before: Callable[[], None] = lambda: None


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float


def samestep(*arguments: str | Path) -> Command:
    return [sys.executable, "-m", "samestep", *arguments]


def call(function: Callable[..., Any], *arguments: str | Path) -> Command:
    """A process that calls a module-level function with strings and prints its result as JSON."""
    name = function.__name__
    code = f"import json, sys; from {function.__module__} import {name}; "
    return [sys.executable, "-c", f"{code}print(json.dumps({name}(*sys.argv[1:])))", *arguments]


def written(folder: Path, write: Callable[[Path], None]) -> Path:
    """`folder/input`, which `write` fills unless an earlier run has finished doing so."""
    target, unfinished = folder / "input", folder / f"unfinished-{os.getpid()}"
    if not target.exists():
        unfinished.mkdir()
        write(unfinished)
        unfinished.rename(target)
    return target


def measure(trial: Trial, folder: Path, repeats: int, peer: bool) -> tuple[Cost, Cost | None]:
    """The median costs of ours and of the peer, which take turns after one untimed run of ours."""
    _run(trial, trial.ours, folder)
    ours, theirs = [], []
    for _ in range(repeats):
        ours.append(_run(trial, trial.ours, folder))
        if peer:
            theirs.append(_run(trial, trial.peer, folder))
            trial.check(ours[-1][1], theirs[-1][1])
    return _median(ours), _median(theirs) if peer else None


def _median(runs: list[tuple[list[float], str]]) -> Cost:
    return Cost(*map(statistics.median, zip(*(figures for figures, _ in runs), strict=True)))


def _run(trial: Trial, command: Command, folder: Path) -> tuple[list[float], str]:
    env = {
        **os.environ,
        **{f"XDG_{name}_HOME": str(folder / name.lower()) for name in ("CACHE", "CONFIG", "STATE")},
        "PYTHONPATH": os.pathsep.join([str(ROOT / "scripts"), str(ROOT)]),
        **trial.env,
    }
    env.pop("PYTHONDONTWRITEBYTECODE", None)
    report = folder / "cost.json"
    trial.before()
    done = subprocess.run(
        [sys.executable, "-S", "-c", _STOPWATCH, report, *command],
        cwd=folder,
        env=env,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise RuntimeError(f"{list(map(str, command))[:6]} failed:\n{done.stderr[-2000:]}")
    return json.loads(report.read_text()), done.stdout
