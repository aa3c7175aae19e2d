"""The values that an author could fairly take from a run's history of one metric."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from samestep.curves.align import Curve, Point, mean_curve, window_start
from samestep.model import Axis
from samestep.paper.checking.captions import Place
from samestep.paper.checking.subjects import Subject
from samestep.wording import position

_MOST_SELECTORS = 4
# A caption gives a position to six digits.
_PRINTED = 1e-5


@dataclass(frozen=True)
class Reading:
    """One value for each seed. Cells that were taken in the same way share a `rule`."""

    rule: str
    values: tuple[float, ...]
    words: str
    place: Place | None = None

    @cached_property
    def value(self) -> float:
        return float(np.mean(self.values))


@dataclass(frozen=True, eq=False)
class History:
    """One subject's curves of one metric. Without an `axis` they are in the order of writing."""

    subject: Subject
    key: str
    axis: Axis | None
    complement: bool = False

    @cached_property
    def curves(self) -> list[Curve]:
        return self._curves(self.key, self.axis)

    def _curves(self, key: str, axis: Axis | None) -> list[Curve]:
        every = [run.metrics[key] for run in self.subject.arm.runs if key in run.metrics]
        found = [
            Curve.of(one, axis) if axis else Curve(np.arange(1.0, len(one) + 1), one.value)
            for one in every
        ]
        curves = [curve for curve in found if curve is not None and len(curve)]
        if not (self.complement and key == self.key and curves):
            return curves
        whole = 100 if max(np.fmax.reduce(curve.values) for curve in curves) > 1 else 1
        return [Curve(curve.positions, whole - curve.values) for curve in curves]

    @cached_property
    def mean(self) -> Curve | None:
        return mean_curve(self.curves)

    @property
    def end(self) -> Place | None:
        return Place(self.axis, min(curve.last for curve in self.curves)) if self.axis else None

    @property
    def higher_is_better(self) -> bool | None:
        higher = self.subject.meanings[self.key].higher_is_better
        return None if higher is None else higher != self.complement

    def _reading(self, rule: str, points: Sequence[Point], what: str) -> Reading:
        positions = {point.position for point in points}
        place = Place(self.axis, positions.pop()) if self.axis and len(positions) == 1 else None
        where = f"at {position(place.axis, place.position)}" if place else ""
        words = ", ".join(filter(None, [where, what])) if where else f"as {what}"
        return Reading(rule, tuple(point.value for point in points), words, place)

    def last(self) -> Reading:
        what = "its last value" if self.axis or len(self.curves[0]) > 1 else "its only value"
        return self._reading("last", [curve.point(-1) for curve in self.curves], what)

    def best(self, higher: bool) -> Reading:
        return self._reading("best", [c.best(higher) for c in self.curves], "its best value")

    def at(self, place: Place, rule: str) -> list[Reading]:
        """Nothing if a seed did not get there. A 0-based epoch may be quoted as it was logged."""
        there = self if place.axis == self.axis else replace(self, axis=place.axis)
        if len(there.curves) < len(self.curves):
            return []
        series = self.subject.arm.runs[0].metrics.get(self.key)
        shifts = {0}
        if series and place.axis == "epoch" and rule == "stated":
            shifts.add(series.epoch_shift)
        found = []
        for wanted in (place.position + amount for amount in sorted(shifts)):
            points = [curve.at(_snapped(curve, wanted)) for curve in there.curves]
            if all(math.isclose(point.position, wanted, rel_tol=0.01) for point in points):
                found.append(there._reading(rule, points, ""))
        return found

    def trailing(self, reading: Reading, points: int, others: Sequence["History"]) -> Reading:
        """The mean of the last `points` points up to `reading`, as `--window` takes it."""
        axis = reading.place.axis if reading.place else self.axis
        own = self._curves(self.key, axis)
        beside = [curve for other in others for curve in other._curves(other.key, axis)]
        values = []
        for curve in own:
            end = reading.place.position if reading.place else curve.last
            if reading.rule == "best":
                end = curve.best(bool(self.higher_is_better)).position
            start = window_start(beside if reading.rule == "stated" else [curve], end, points)
            values.append(curve.mean_over(start, end))
        words = f"{reading.words}, as a mean of {points} points"
        return replace(reading, values=tuple(values), words=words)

    @cached_property
    def unusual(self) -> list[Reading]:
        """Fair ways that a typing error could also hit, so the rest of the table must agree."""
        return list(self._unusual())

    def _unusual(self) -> Iterator[Reading]:
        higher = self.higher_is_better
        selectors = [
            (key, sense.higher_is_better)
            for key, sense in self.subject.meanings.items()
            if sense.split in ("val", "test") and sense.higher_is_better is not None
        ]
        for key, up in selectors[:_MOST_SELECTORS] if self.axis else ():
            chosen = replace(self, complement=False)._curves(key, self.axis)
            if len(chosen) == len(self.curves):
                points = [
                    curve.at(other.best(up).position)
                    for curve, other in zip(self.curves, chosen, strict=True)
                ]
                yield self._reading(f"best {key}", points, f"where {key} is best")
        if len(self.curves) > 1 and higher is not None:
            if self.mean is not None:
                top = self.mean.best(higher).position
                yield self._reading("best mean", [c.at(top) for c in self.curves], "its best mean")
            for whole in (self.last(), self.best(higher)):
                yield from _of_seeds(whole, higher)


def _of_seeds(whole: Reading, higher: bool) -> Iterator[Reading]:
    picks = {
        "the median seed": float(np.median(whole.values)),
        "the best seed": (max if higher else min)(whole.values),
        **{f"seed number {at}": value for at, value in enumerate(whole.values, 1)},
    }
    for name, value in picks.items():
        yield Reading(f"{whole.rule}, {name}", (value,), f"{whole.words}, of {name}", whole.place)


def _snapped(curve: Curve, wanted: float) -> float:
    nearest = float(curve.positions[np.abs(curve.positions - wanted).argmin()])
    fractional = nearest != round(nearest) or wanted != round(wanted)
    return nearest if fractional and math.isclose(nearest, wanted, rel_tol=_PRINTED) else wanted
