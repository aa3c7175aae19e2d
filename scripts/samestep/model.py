"""The typed model that every reader produces and every analysis consumes."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from samestep.notices import Guess, Notice

Floats = NDArray[np.float64]
Bools = NDArray[np.bool_]
Indices = NDArray[np.intp]

Axis = Literal["step", "epoch", "tokens", "samples", "time"]
AXES: tuple[Axis, ...] = ("step", "epoch", "tokens", "samples", "time")

Status = Literal["running", "finished", "failed", "crashed", "killed", "pending", "unknown"]
DIED: frozenset[Status] = frozenset({"failed", "crashed", "killed"})

# What a series' `step` holds. Only "steps" is the run's training step.
StepCounts = Literal["steps", "calls", "epochs", "other"]


@dataclass(frozen=True, eq=False)
class Series:
    """One metric's whole history, in training order.

    All arrays are parallel. An axis is None when it is unknown, and NaN at a point that has no
    place on it. Axes never fall; several points at one position are samples. `epoch` counts
    completed epochs, of which `epoch_shift` was added to what the log says. `time` is seconds of
    training. A metric that was logged against a counter of its own keeps that in `step`, and has
    `training_step` if the order of writing tells where training stood. Analysis goes by `axis()`.
    """

    value: Floats
    step: Floats | None = None
    epoch: Floats | None = None
    tokens: Floats | None = None
    samples: Floats | None = None
    time: Floats | None = None
    step_counts: StepCounts = "steps"
    epoch_shift: int = 0
    training_step: Floats | None = None

    def __len__(self) -> int:
        return len(self.value)

    def axis(self, name: Axis) -> Floats | None:
        if name == "step" and self.training_step is not None:
            return self.training_step
        positions: Floats | None = getattr(self, name)
        return positions

    def take(self, which: Bools | Indices | slice) -> "Series":
        """The same series with only some of its points."""
        kept: dict[str, Any] = {
            name: column[which]
            for name in ("value", "training_step", *AXES)
            if (column := getattr(self, name)) is not None
        }
        return replace(self, **kept)


@dataclass(frozen=True)
class Restart:
    """Training had reached `reached`, stopped, and went on from `resumed`."""

    axis: Axis
    reached: float
    resumed: float


@dataclass(frozen=True, eq=False)
class Run:
    """One training run.

    `address` is a RUN argument that opens it again. `config` is flat (nested keys are joined with
    dots) and its secrets are masked. `started` and `updated` are Unix seconds; `runtime` is seconds
    of training. What the tracker does not record is None, never zero.
    """

    name: str
    id: str
    source: str
    metrics: Mapping[str, Series]
    status: Status = "unknown"
    config: Mapping[str, Any] = field(default_factory=dict)
    address: str = ""
    group: str | None = None
    started: float | None = None
    updated: float | None = None
    runtime: float | None = None
    gpus: int | None = None
    restarts: tuple[Restart, ...] = ()
    warnings: tuple[Notice, ...] = ()
    guesses: tuple[Guess, ...] = ()
    # The logged key that holds the step; None when it is the tracker's own field.
    step_key: str | None = None


@dataclass(frozen=True, eq=False)
class Arm:
    """One side of a comparison: a run, or several seeds of one recipe."""

    name: str
    runs: tuple[Run, ...]
    address: str = ""

    @classmethod
    def of(cls, run: Run) -> "Arm":
        return cls(run.name, (run,), run.address)

    @property
    def id(self) -> str:
        return ",".join(run.id for run in self.runs)
