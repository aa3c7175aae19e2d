"""The interface between readers and the rest of samestep.

A reader is a module with `find(path, scan) -> list[RunRef]`. It reports what was written, in the
order in which it was written. What that means (which key is the training step, where epochs
start, what a restart abandons) is decided once, for every reader, in `samestep.sources.history`.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from samestep.model import Axis, Floats, Status
from samestep.notices import Guess, Notice
from samestep.project import Project


@dataclass(frozen=True, eq=False)
class Points:
    """Every value written under one key, repeats and non-finite values included.

    `order` never falls and is comparable across the keys of a log: a row or record number, or a
    timestamp. `step` is the tracker's own step field, and `wall` is Unix seconds.
    """

    value: Floats
    order: Floats
    step: Floats | None = None
    wall: Floats | None = None


@dataclass
class RawLog:
    """A run as it was written. Axis keys such as `epoch` are in `points` like any other."""

    points: dict[str, Points]
    # True when points of equal `order` came from one row. Otherwise keys meet by `Points.step`.
    has_rows: bool = True
    # W&B and Trackio number their log calls unless the user passes a step.
    step_may_count_calls: bool = False
    # Keys that the format defines as axes; None lets `axis_names.find_axes` go by name.
    axes: dict[Axis, str] | None = None
    # A metric's own axis key, as W&B's `define_metric` sets it.
    axis_of: dict[str, str] = field(default_factory=dict)
    # The number that the format gives its first epoch; None has it guessed.
    epoch_base: Literal[0, 1] | None = None
    # True when `epoch` is N - 1 plus the part that is done of the epoch numbered N, so that it has
    # a base. Any other fraction of an epoch is already a count of what is done.
    epochs_in_parts: bool = False
    # The `order` at which each later process began to write: a new file, a repeated header.
    sessions: list[float] = field(default_factory=list)
    config: dict[str, Any] = field(default_factory=dict)
    status: Status = "unknown"
    started: float | None = None
    updated: float | None = None
    runtime: float | None = None
    gpus: int | None = None
    warnings: list[Notice] = field(default_factory=list)
    guesses: list[Guess] = field(default_factory=list)
    # JSON that lets a later read go on from here; None if this reader always starts again.
    cursor: dict[str, Any] | None = None
    # True when `points` holds only what follows the request's cursor.
    continued: bool = False

    def keep_wanted(self, request: "Request") -> None:
        """For readers that must parse every key anyway."""
        axes = (self.axes or {}).values()
        self.points = {k: v for k, v in self.points.items() if k in axes or request.wants(k)}


@dataclass(frozen=True)
class Request:
    """What to read.

    A reader may skip keys that `wanted` refuses, but never those in its `axes` or `axis_of`. Given
    a `cursor` it may return only newer points, with `order` running on, and set `continued`; when
    it cannot be sure that the log has only grown since, it reads everything.
    """

    wanted: Callable[[str], bool] | None = None
    cursor: Mapping[str, Any] | None = None

    def wants(self, key: str) -> bool:
        return self.wanted is None or self.wanted(key)


@dataclass(frozen=True)
class RunRef:
    """A run that has been found but not read. Listing must stay cheap."""

    name: str
    id: str
    source: str
    # A RUN argument that opens this run alone: a path, `STORE::ID`, `wandb:...` or `mlflow:...`.
    address: str
    read: Callable[[Request], RawLog]
    status: Status = "unknown"
    started: float | None = None
    group: str | None = None
    # Files and folders that belong to this run, which a search need not look at again.
    covers: tuple[Path, ...] = ()
    # The log file or run folder beside which a config file may lie.
    config_near: Path | None = None
    # The run's console output, line by line, where the source keeps it.
    console: Callable[[], Iterator[str]] | None = None


@dataclass(frozen=True)
class Scan:
    """The circumstances of a search.

    `named` is true for a path that the user gave. A reader that recognises such a path but cannot
    read it raises; one met on a walk is declined with `[]` or listed and left to fail when read.
    """

    project: Project
    named: bool = False
