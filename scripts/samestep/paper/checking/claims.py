"""A written value, with the run and metric that it is taken to be about."""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field

import numpy as np

from samestep.curves.axis import has_axis
from samestep.model import Axis
from samestep.paper.checking.captions import Caption, Place
from samestep.paper.checking.findings import Check, Kind, Spot
from samestep.paper.checking.matching import Match, Option
from samestep.paper.checking.readings import History, Reading
from samestep.paper.reading.layout import Entry
from samestep.paper.reading.numbers import Number

_SCALES = (1, 100, 0.01)
_AXES: tuple[Axis, ...] = ("epoch", "step", "tokens", "samples")


@dataclass(eq=False)
class Claim:
    """`readings` are those that the table allows. `reading` is the one it is held against.

    A claim with an `excuse` disagrees, but may be about something that was not logged.
    """

    entry: Entry
    spot: Spot
    number: Number
    match: Match
    option: Option
    history: History
    place: Place | None
    readings: list[Reading] = field(default_factory=list)
    reading: Reading | None = None
    doubts: set[str] = field(default_factory=set)
    excuse: str = ""
    note: str = ""
    usual_scale: float | None = None

    @property
    def scales(self) -> Sequence[float]:
        is_loss = self.option.subject.meanings[self.option.key].is_loss
        return _SCALES[:1] if is_loss or not self.number.value else _SCALES

    def fits(self, reading: Reading) -> bool:
        return any(self.number.is_rounded(reading.value * scale) for scale in self.scales)

    @property
    def agreeing(self) -> list[Reading]:
        return [reading for reading in self.readings if self.fits(reading)]

    @property
    def rules(self) -> set[str]:
        return {reading.rule for reading in self.agreeing}

    @property
    def held(self) -> Reading:
        return self.reading or self.history.last()

    @property
    def agrees(self) -> bool:
        return self.fits(self.held)

    @property
    def scale(self) -> float:
        """What brings the logged value to the table's units."""
        logged = self.held.value
        if self.usual_scale or not (logged and math.isfinite(logged) and self.number.value):
            return self.usual_scale or 1
        return min(
            self.scales,
            key=lambda scale: (
                not self.number.is_rounded(logged * scale),
                abs(math.log(abs(logged * scale / self.number.value))),
            ),
        )

    def higher_is_better(self, label: str) -> bool | None:
        """An arrow in the metric's label outranks what its name suggests."""
        return "↑" in label if "↑" in label or "↓" in label else self.history.higher_is_better

    def earlier(self) -> list[float]:
        """Every position at which the history has the written value."""
        curve = self.history.mean
        if curve is None or self.history.axis is None:
            return []
        near = np.zeros(len(curve), dtype=bool)
        for scale in self.scales:
            near |= np.abs(curve.values * scale - self.number.value) <= self.number.step * 0.500001
        return [float(at) for at in curve.positions[near]]

    def check(self, spot: Spot, kind: Kind, number: Number, logged: float, how: str = "") -> Check:
        """One of the numbers that go with this value, against what the logs give for it."""
        scale = 1 if kind in ("seeds", "items") else self.scale
        subject, key = self.option.subject, self.option.key
        return Check(
            spot=spot,
            kind=kind,
            written=number,
            logged=logged,
            agrees=number.is_rounded(logged * scale),
            run=subject.name,
            id=subject.arm.id,
            metric=f"the complement of {key}" if self.option.complement else key,
            how=how or self.held.words,
            place=self.held.place,
            scale=scale,
        )


def claims_of(
    matched: Sequence[tuple[Entry, Spot, Number, Match]], caption: Caption, exported: bool
) -> list[Claim]:
    """Where a label leaves a choice of runs or keys, take that which most of its cells bear out."""
    runs = [run for *_, match in matched for o in match.options for run in o.subject.arm.runs]
    timed = [run for run in dict.fromkeys(runs) if any(has_axis(run, axis) for axis in _AXES)]
    axis = next((axis for axis in _AXES if all(has_axis(run, axis) for run in timed)), None)
    choices = []
    for entry, spot, number, match in matched:
        place = match.place or caption.place
        every = [
            Claim(entry, spot, number, match, option, history, place, doubts=set(option.doubts))
            for option in match.options
            if (history := _history(option, axis)).curves
        ]
        choices += [every] if every else []
    for claim in (claim for every in choices for claim in every):
        claim.readings = _usual(claim, caption, exported)
    for label, chosen in (
        (lambda claim: claim.match.run_label, lambda claim: claim.option.subject),
        (lambda claim: claim.match.metric_label, lambda claim: claim.option.key),
    ):
        choices = _narrowed(choices, label, chosen)
    return [every[0] for every in choices]


def _history(option: Option, axis: Axis | None) -> History:
    tried = (
        History(option.subject, option.key, one, option.complement) for one in (axis, *_AXES) if one
    )
    unplaced = History(option.subject, option.key, None, option.complement)
    return next((history for history in tried if history.curves), unplaced)


def _usual(claim: Claim, caption: Caption, exported: bool) -> list[Reading]:
    """An exported table allows only what its caption says."""
    history, heading = claim.history, " ".join(claim.entry.heading)
    stated = history.at(claim.place, "stated") if claim.place else []
    higher = claim.higher_is_better(heading)
    best = [history.best(way) for way in (True, False) if higher in (way, None)]
    if exported:
        return stated[:1] if claim.place else best if caption.rule == "best" else [history.last()]
    return [*stated, history.last(), *best]


def _narrowed(
    choices: list[list[Claim]],
    label: Callable[[Claim], Hashable],
    chosen: Callable[[Claim], Hashable],
) -> list[list[Claim]]:
    votes: Counter[Hashable] = Counter()
    for every in choices:
        if len(every) > 1:
            borne_out = (c for c in every if c.agreeing or any(map(c.fits, c.history.unusual)))
            votes.update({(label(claim), chosen(claim)) for claim in borne_out})
    narrowed = []
    for every in choices:
        winner = chosen(max(every, key=lambda claim: votes[label(claim), chosen(claim)]))
        narrowed.append([claim for claim in every if chosen(claim) == winner])
    return narrowed
