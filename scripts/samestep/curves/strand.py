"""One arm's curves of one metric."""

from dataclasses import dataclass, replace
from functools import cached_property

from samestep.curves import budget, seeds
from samestep.curves.align import Curve, mean_curve
from samestep.model import AXES, Arm, Axis, Run


@dataclass(frozen=True, eq=False)
class Strand:
    """There is a curve for each seed that logged the metric. They were multiplied by `scale`."""

    arm: Arm
    key: str | None
    axis: Axis
    runs: tuple[Run, ...]
    curves: tuple[Curve, ...]
    scale: float = 1

    @classmethod
    def of(cls, arm: Arm, key: str | None, axis: Axis) -> "Strand":
        found = [(run, Curve.of(run.metrics.get(key or ""), axis)) for run in arm.runs]
        logged = [(run, curve) for run, curve in found if curve is not None]
        return cls(
            arm, key, axis, tuple(run for run, _ in logged), tuple(curve for _, curve in logged)
        )

    def scaled(self, factor: float) -> "Strand":
        return replace(
            self, curves=tuple(curve.scaled(factor) for curve in self.curves), scale=factor
        )

    def places(self, position: float) -> dict[Axis, float]:
        """A position on every axis that the metric has."""
        series = self.runs[0].metrics[self.key or ""]
        found = {axis: budget.translate_in(series, position, self.axis, axis) for axis in AXES}
        return {axis: place for axis, place in found.items() if place is not None}

    @cached_property
    def mean(self) -> Curve | None:
        return mean_curve(self.curves) if self.curves else None

    @cached_property
    def tasks(self) -> list[str | None]:
        return [seeds.task_of(run) for run in self.runs] if len(self.runs) > 1 else [None]
