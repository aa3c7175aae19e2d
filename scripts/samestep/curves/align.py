"""A metric along one axis, and its value at a position. Nothing here extrapolates."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from samestep.model import Axis, Floats, Series

Method = Literal["exact", "interpolated", "nearest"]

# Epochs that were worked out from steps differ in their last bits.
_SLACK = 1e-12


@dataclass(frozen=True)
class Point:
    """A value, how it was got, and the logged positions that it rests on."""

    value: float
    method: Method
    position: float
    logged: tuple[float, ...]


@dataclass(frozen=True, eq=False)
class Curve:
    """At least one point, at strictly rising positions."""

    positions: Floats
    values: Floats

    @classmethod
    def of(cls, series: Series | None, axis: Axis) -> "Curve | None":
        """`series` along `axis`. Several samples at one position become their mean."""
        positions = None if series is None else series.axis(axis)
        if series is None or positions is None:
            return None
        values = series.value
        if np.count_nonzero(placed := np.isfinite(positions)) < len(placed):
            positions, values = positions[placed], values[placed]
        if not len(values):
            return None
        if np.count_nonzero(positions[1:] <= positions[:-1]):
            order = np.argsort(positions, kind="stable")
            positions, values = positions[order], values[order]
            rises = positions[1:] > positions[:-1]
            starts = np.flatnonzero(np.append(True, rises))
            with np.errstate(invalid="ignore", over="ignore"):
                values = np.add.reduceat(values, starts) / np.diff(starts, append=len(values))
            positions = positions[starts]
        return cls(positions, values)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def first(self) -> float:
        return float(self.positions[0])

    @property
    def last(self) -> float:
        return float(self.positions[-1])

    def count_to(self, position: float) -> int:
        """How many points lie at or before `position`."""
        return int(self.positions.searchsorted(position + _SLACK * abs(position), side="right"))

    def until(self, position: float) -> "Curve | None":
        count = self.count_to(position)
        return Curve(self.positions[:count], self.values[:count]) if count else None

    def scaled(self, factor: float) -> "Curve":
        # 41 / 100 is 0.41, and 41 * 0.01 is not.
        values = self.values * factor if factor >= 1 else self.values / (1 / factor)
        return self if factor == 1 else Curve(self.positions, values)

    def point(self, index: int, method: Method = "exact") -> Point:
        position = float(self.positions[index])
        return Point(float(self.values[index]), method, position, (position,))

    def at(self, position: float) -> Point:
        """Exact or interpolated. Outside the curve, or beside a non-finite value, the nearest."""
        after = self.count_to(position)
        if after and math.isclose(self.positions[after - 1], position, rel_tol=2 * _SLACK):
            return self.point(after - 1)
        if not 0 < after < len(self):
            return self.point(max(after - 1, 0), "nearest")
        left, right = self.point(after - 1, "nearest"), self.point(after, "nearest")
        share = (position - left.position) / (right.position - left.position)
        if not (math.isfinite(left.value) and math.isfinite(right.value)):
            return left if share <= 0.5 else right
        value = left.value + share * (right.value - left.value)
        return Point(value, "interpolated", position, (left.position, right.position))

    def best(self, higher_is_better: bool) -> Point:
        """The first best finite point, or the last point if none is finite."""
        scores = np.where(np.isfinite(self.values), self.values, np.nan)
        if np.isnan(scores).all():
            return self.point(-1)
        return self.point(int(np.nanargmax(scores if higher_is_better else -scores)))

    def mean_over(self, start: float, end: float) -> float:
        """The mean of the points from `start` to `end`, both included."""
        first = int(np.searchsorted(self.positions, start - _SLACK * abs(start)))
        with np.errstate(invalid="ignore", over="ignore"):
            chosen = self.values[first : self.count_to(end)]
            return float(chosen.mean()) if len(chosen) else self.at(end).value


def meeting_point(curves: Sequence[Curve], limit: float) -> float | None:
    """The latest position up to `limit` that one curve logged and all the others span.

    Curves that do not overlap meet at the end of the one that stops first.
    """
    limit = min(limit, *(curve.last for curve in curves))
    logged = [curve.positions[count - 1] for curve in curves if (count := curve.count_to(limit))]
    return float(max(logged)) if logged else None


def window_start(curves: Sequence[Curve], end: float, points: int) -> float:
    """Where the stretch begins that holds the last `points` points of the sparsest curve."""
    starts = [curve.positions[max(curve.count_to(end) - points, 0)] for curve in curves]
    return float(max(min(starts), *(curve.first for curve in curves)))


def on_one_grid(curves: Sequence[Curve], end: float) -> tuple[Floats, list[Floats]]:
    """All curves at the positions of the sparsest, where they overlap up to `end`."""
    start, end = max(curve.first for curve in curves), min(end, *(curve.last for curve in curves))
    grids = [curve.positions[: curve.count_to(end)] for curve in curves]
    # Ties go by content, so that the order of the curves does not matter.
    grid = min((item[item >= start] for item in grids), key=lambda item: (len(item), item.sum()))
    return grid, [np.interp(grid, curve.positions, curve.values) for curve in curves]


def mean_curve(curves: Sequence[Curve]) -> Curve | None:
    """The mean of several seeds, as far as all of them go."""
    if len(curves) == 1:
        return curves[0]
    grid, values = on_one_grid(curves, math.inf)
    with np.errstate(invalid="ignore", over="ignore"):
        return Curve(grid, np.mean(values, axis=0)) if len(grid) else None
