"""Turn placed lines into one curve for each name, keeping apart what only shares a name."""

import itertools
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from samestep.model import Bools, Floats, Indices
from samestep.sources.console.placing import Placed
from samestep.sources.console.shapes import Number, Shape
from samestep.sources.console.words import split_in, words_of

# More labels than this on one metric are names of files or hosts, not of different measurements.
_MAX_LABELS = 8
# Past this, lines that share a name and a position are a listing of examples or classes.
_MAX_NAMESAKES = 20
_SCALES = (
    {
        "ns": 1e-9,
        "us": 1e-6,
        "µs": 1e-6,
        "ms": 1e-3,
        "s": 1.0,
        "sec": 1.0,
        "min": 60.0,
        "h": 3600.0,
    },
    {"KB": 1e3, "MB": 1e6, "GB": 1e9, "KiB": 2.0**10, "MiB": 2.0**20, "GiB": 2.0**30},
)
SECONDS = _SCALES[0]


@dataclass(frozen=True, eq=False)
class Curve:
    """`rows` has a line number, time, step, epoch and value for each point."""

    name: str
    shape: Shape
    unit: str
    rows: Floats
    # Lower is closer to the training step: a counter, an epoch, a borrowed position, a bar.
    level: int
    sources: tuple[Placed, ...]

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def order(self) -> Floats:
        return self.rows[:, 0]

    @property
    def value(self) -> Floats:
        return self.rows[:, 4]

    @property
    def where(self) -> Floats:
        return np.where(np.isnan(self.rows[:, 2]), self.rows[:, 3], self.rows[:, 2])

    def take(self, which: Bools | Indices) -> "Curve":
        return replace(self, rows=self.rows[which])


def named_curves(placed: list[Placed], evaluations: Floats) -> dict[str, Curve]:
    """`evaluations` are the line numbers of evaluation bars."""
    by_name: dict[str, list[Curve]] = defaultdict(list)
    for entry in placed:
        for name, number in () if entry.refused else entry.track.shape.metrics:
            if len(curve := _curve(entry, name, number)):
                by_name[name].append(curve)
    named: dict[str, Curve] = {}
    for curves in by_name.values():
        kept: list[Curve] = []
        for curve in _joined(curves):
            curve = _from_bar(curve, evaluations) if curve.shape.bar else _without_echoes(curve)
            if len(curve) and not any(_repeats(curve, other) for other in kept):
                kept.append(curve)
        for curve in kept:
            first = _full_name(curve, kept)
            choices = itertools.chain([first], (f"{first} ({n})" for n in itertools.count(2)))
            named[next(choice for choice in choices if choice not in named)] = curve
    return named


def _curve(entry: Placed, name: str, number: Number) -> Curve:
    track, shape = entry.track, entry.track.shape
    value, keep = track.values(number), entry.keep
    if number.over is not None:
        # `9850/10000` is a share. `85.2/84.1` is two numbers of unknown meaning.
        over = track.totals(number)
        keep = keep & bool(np.all((value == np.round(value)) & (value <= over) & (over > 0)))
        value = value / np.maximum(over, 1)
    elif number.average is not None and (entry.evaluation_pass or "averaged" in shape.label):
        value = track.column(number.average)
    elif entry.evaluation_pass and not keep.all():
        keep = np.zeros_like(keep)
    if shape.bar:
        keep = keep & (track.values(shape.count) > 0)
    rows = np.column_stack([track.order, track.wall, entry.step, entry.position, value])
    keep = keep & (np.isfinite(rows[:, 2]) | np.isfinite(rows[:, 3]))
    level = 4 if shape.bar else 3 if entry.evaluation_pass else 0 if shape.count else 1
    return Curve(name, shape, number.unit, rows[keep], level, (entry,))


def _joined(curves: list[Curve]) -> list[Curve]:
    """Join the forms of line that go on with one measurement; the closest to the step is first."""
    few_labels = len({curve.shape.label for curve in curves}) <= _MAX_LABELS
    groups: list[list[Curve]] = []
    seen: list[set[float]] = []
    for curve in sorted(curves, key=lambda curve: (curve.level, bool(curve.shape.label))):
        places = set(curve.where.tolist()) if len(curves) > 1 else set()
        for group, taken in zip(groups, seen, strict=True):
            shared = len(places & taken) > len(places) / 2
            if _continues(curve, group[0], shared, few_labels):
                group.append(curve)
                taken |= places
                break
        else:
            if len(groups) < _MAX_NAMESAKES:
                groups.append([curve])
                seen.append(places)
    return [_concatenated(group) for group in groups]


def _continues(curve: Curve, first: Curve, shared: bool, few_labels: bool) -> bool:
    if curve.level != first.level or _conversion(curve.unit, first.unit) is None:
        return False
    if curve.shape.bar:
        return curve.shape.label == first.shape.label or not few_labels
    if curve.order[0] > first.order[-1] or curve.order[-1] < first.order[0]:
        # One takes over from the other, as after a restart, unless both speak of one position.
        return not (shared and len(curve) == 1 and curve.where[0] == first.where[-1])
    return not shared and (curve.shape.label == first.shape.label or not few_labels)


def _conversion(unit: str, wanted: str) -> float | None:
    for scale in _SCALES:
        if unit in scale and wanted in scale:
            return scale[unit] / scale[wanted]
    return 1.0 if unit == wanted else None


def _concatenated(group: list[Curve]) -> Curve:
    first = group[0]
    factors = [np.array([1, 1, 1, 1, _conversion(curve.unit, first.unit)]) for curve in group]
    rows = np.concatenate([curve.rows * by for curve, by in zip(group, factors, strict=True)])
    sources = tuple(source for curve in group for source in curve.sources)
    return replace(first, rows=rows[np.argsort(rows[:, 0], kind="stable")], sources=sources)


def _same(values: Floats) -> Bools:
    """For each value but the first, whether it is the one before."""
    same: Bools = (values[1:] == values[:-1]) | (np.isnan(values[1:]) & np.isnan(values[:-1]))
    return same


def _without_echoes(curve: Curve) -> Curve:
    """Drop a line that a second log handler, or a second rank, printed again."""
    same = _same(curve.value)
    # LitGPT and others print the last validation loss on every training line.
    held = curve.level == 0 and not curve.shape.evaluates and split_in(curve.name) == "val"
    if not (held and "loss" in words_of(curve.name) and np.sum(same) >= len(curve) / 2):
        same &= _same(curve.where)
    return curve.take(np.append(True, ~same))


def _from_bar(curve: Curve, evaluations: Floats) -> Curve:
    """A bar shows each value until the next is known, so most of its frames are no news."""
    if split_in(curve.name) in ("val", "test") or words_of(curve.name)[-1:] == ("epoch",):
        evaluated = np.diff(np.searchsorted(evaluations, curve.order)) > 0
        curve = curve.take(np.concatenate([[True], ~_same(curve.value) | evaluated]))
        part = curve.rows[:, 3] % 1
        # A value that first shows as an epoch begins was measured when the one before ended.
        if np.all(part > 0) and len(np.unique(np.floor(curve.rows[:, 3]))) == len(curve):
            starts = np.isin(curve.order, _first_frames(curve.sources))
            rows = curve.rows.copy()
            rows[starts, 3] = np.floor(rows[starts, 3])
            rows[starts, 0] -= 0.5
            curve = replace(curve, rows=rows)
    return curve.take(np.append(~_same(curve.where), True))


def _first_frames(sources: tuple[Placed, ...]) -> Floats:
    """The lines on which each epoch's bar first shows some progress."""
    found = []
    for source in sources:
        moving = source.part > 0
        _, first = np.unique(source.epoch[moving], return_index=True)
        found.append(source.track.order[moving][first])
    return np.concatenate(found)


def _repeats(curve: Curve, other: Curve) -> bool:
    """Whether a curve only says again, perhaps with other rounding, what another says."""
    theirs = dict(zip(other.where.tolist(), other.value.tolist(), strict=True))
    values = np.array([theirs.get(where, np.nan) for where in curve.where.tolist()])
    return bool(np.allclose(curve.value, values, rtol=1e-3, atol=0))


def _full_name(curve: Curve, namesakes: list[Curve]) -> str:
    """The name as printed, and what sets this curve apart if others have it too."""
    first, label = namesakes[0], curve.shape.label
    peers = {other.shape.label for other in namesakes if other.level == curve.level}
    if label and len(peers) > 1:
        return f"{curve.name} ({label[:40]})"
    if curve.level != first.level:
        own = label[:40] if label != first.shape.label else ""
        return f"{curve.name} ({'bar' if curve.shape.bar else own or 'summary'})"
    return f"{curve.name} ({curve.unit})" if curve.unit not in (first.unit, "") else curve.name
