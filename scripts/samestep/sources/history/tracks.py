"""A metric on its way from written order to training order."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal

import numpy as np

from samestep.model import Axis, Bools, Floats, Indices, Restart, StepCounts
from samestep.notices import Guess, Notice

HELD_OUT = re.compile(r"(?<![a-z])(?:val|valid|validation|eval|evaluation|test|dev)(?![a-z])", re.I)
_SCORE = re.compile(r"acc|map|iou|dice|bleu|fid|psnr|auc|f1", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Track:
    """Like `Series`, but axes may still fall and `label` is the epoch as it was logged."""

    value: Floats
    order: Floats
    step: Floats | None = None
    label: Floats | None = None
    wall: Floats | None = None
    training_step: Floats | None = None
    counts: StepCounts = "steps"

    def __len__(self) -> int:
        return len(self.value)

    def take(self, which: Bools | Indices | slice) -> "Track":
        columns: dict[str, Any] = {
            item.name: column[which]
            for item in fields(self)
            if isinstance(column := getattr(self, item.name), np.ndarray)
        }
        return replace(self, **columns)

    def along(self, axis: Axis) -> Floats | None:
        """Positions on the step or the epoch, with no gaps."""
        if axis == "epoch":
            return None if self.label is None else fill_forward(self.label)
        step = self.step if self.training_step is None else self.training_step
        return None if step is None else fill_forward(step)

    @property
    def leading_axis(self) -> Axis | None:
        """The axis that shows a restart. A count of log calls runs on through one."""
        if self.label is not None and (self.step is None or self.counts in ("calls", "epochs")):
            return "epoch"
        return None if self.step is None else "step"


@dataclass(frozen=True)
class Hints:
    """What the user has said about a run, under `runs:` in samestep.yaml or as `RUN#N`."""

    epoch_base: Literal[0, 1] | None = None
    step_is: Literal["step", "epoch"] | None = None
    step_key: str | None = None
    training: int | None = None


@dataclass
class Remarks:
    """What each stage has to tell about the run called `name`."""

    name: str
    warnings: list[Notice] = field(default_factory=list)
    guesses: list[Guess] = field(default_factory=list)
    restarts: list[Restart] = field(default_factory=list)

    def warn(self, code: str, message: str) -> None:
        self.warnings.append(Notice(code, f"{self.name}: {message}"))

    def guess(self, what: str, chosen: str, setting: str) -> None:
        override = f"runs: {{NAME: {{{setting}}}}} in samestep.yaml"
        self.guesses.append(Guess(f"{what} of {self.name}", chosen, override))


def is_score(key: str) -> bool:
    """Whether the name is that of an evaluation's result."""
    return bool(HELD_OUT.search(key) or (_SCORE.search(key) and "train" not in key.lower()))


def main_key(tracks: Mapping[str, Track]) -> str | None:
    """The metric that follows training most closely: the densest training loss, if there is one."""

    def closeness(key: str) -> tuple[bool, bool, int]:
        track = tracks[key]
        training_loss = "loss" in key.lower() and not HELD_OUT.search(key) and len(track) > 1
        return track.leading_axis is not None, training_loss, len(track)

    return max(tracks, key=closeness, default=None)


def fill_forward(values: Floats) -> Floats:
    """Each NaN replaced by the last number before it, or by the first number."""
    missing = np.isnan(values)
    if not np.count_nonzero(missing):
        return values
    source = np.maximum.accumulate(np.where(missing, missing.argmin(), np.arange(len(values))))
    filled: Floats = values[source]
    return filled


def falls(positions: Floats) -> Indices:
    """The indices of the points that lie before their predecessor."""
    return (positions[1:] < positions[:-1]).nonzero()[0] + 1


def usual_gap(positions: Floats) -> float:
    """The typical distance between neighbours, or 0 if they never advance."""
    head = positions[:2000]
    gaps = head[1:] - head[:-1]
    gaps = gaps[gaps > 0]
    gaps.sort()
    return float(gaps[(len(gaps) - 1) // 2]) if len(gaps) else 0.0


def parts_of(track: Track, main: Track, starts: Indices, axis: Axis) -> Indices:
    """For each point, how many of the `starts` (indices into `main`) came before it."""
    part = np.searchsorted(main.order[starts], track.order, side="right")
    own, lead = track.along(axis), main.along(axis)
    if own is None or lead is None:
        return part
    # A new process may write this metric just before the main one. It is then far back already.
    following = starts[np.minimum(part, len(starts) - 1)]
    early = (part < len(starts)) & (track.order > main.order[following - 1])
    part[early & (own <= lead[following]) & (own < lead[following - 1])] += 1
    return part
