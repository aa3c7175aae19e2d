"""What a check found."""

from dataclasses import dataclass

from samestep import wording
from samestep.model import Axis

# Among findings at one position, what causes the others comes first.
DEATHS = (
    "oom",
    "disk-full",
    "preempted",
    "time-limit",
    "nccl-timeout",
    "exception",
    "interrupted",
    "killed",
    "died",
)
CODES = (
    "lr-jump",
    "lr-stuck",
    "exploding-gradients",
    "vanishing-gradients",
    "divergence",
    "spike",
    "non-finite",
    "not-learning",
    "overfit",
    "memory-growth",
    "throughput-collapse",
    *DEATHS,
    "stalled",
)


@dataclass(frozen=True)
class Place:
    """A moment of training: on the axis that the run goes by, and as a step and an epoch."""

    axis: Axis
    position: float
    step: float | None = None
    epoch: float | None = None

    def __str__(self) -> str:
        return wording.position(self.axis, self.position)


@dataclass(frozen=True)
class Move:
    """Something that changed before a finding did, or with it. A resume has no `metric`."""

    metric: str | None
    place: Place
    text: str


@dataclass(frozen=True)
class Finding:
    """`place` is where it begins and `until` the last position that it touches.

    `recovered` is None where the question does not arise. `mark` tells one death from another.
    """

    code: str
    place: Place | None
    evidence: str
    metric: str | None = None
    until: float | None = None
    recovered: bool | None = None
    moved_first: tuple[Move, ...] = ()
    mark: str = ""

    @property
    def step(self) -> float | None:
        return None if self.place is None else self.place.step

    @property
    def title(self) -> str:
        """`spike at step 300`. A death comes some time after the last point that was logged."""
        name = {"non-finite": "non-finite (NaN or Inf)", "oom": "out of memory (OOM)"}
        word = "after" if self.code in (*DEATHS, "stalled") else "at"
        where = "" if self.place is None else f" {word} {self.place}"
        return name.get(self.code, self.code) + where

    def precursors(self) -> list[str]:
        """`moved_first`, as sentences."""
        at = self.place.position if self.place else 0
        return [
            f"{'Before' if move.place.position < at else 'With'} it, at {move.place}: {move.text}."
            for move in self.moved_first
        ]
