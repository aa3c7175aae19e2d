"""Tokens, samples and seconds of training at each point."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from samestep.model import Axis, Floats, Run
from samestep.sources.base import RawLog
from samestep.sources.history.tracks import Track, falls, fill_forward, usual_gap
from samestep.sources.rows import DATE


def elapsed(track: Track) -> Track:
    """A logged time as seconds since the start, added up where a resume set it back to zero."""
    seconds = fill_forward(np.where(np.isfinite(track.value), track.value, np.nan))
    if seconds[0] > DATE:
        seconds = (seconds - seconds[0]) / (1000 if seconds[0] > 100 * DATE else 1)
    resets = falls(seconds)
    carried = np.zeros(len(seconds))
    carried[resets] = seconds[resets - 1]
    return replace(track, value=seconds + carried.cumsum())


def measure_at(track: Track, measure: Track) -> Floats | None:
    """A rising count at each point of `track`, read between the points where it was logged."""
    values = np.fmax.accumulate(measure.value)
    if len(track) == len(measure) and np.array_equal(track.order, measure.order):
        return values
    for axis in ("step", "epoch"):
        here, there = track.along(axis), measure.along(axis)
        if here is not None and there is not None:
            found = np.interp(here, there, values, left=np.nan, right=np.nan)
            return found if np.isfinite(found).any() else None
    return None


def stand_in(raw: RawLog, keys: Mapping[Axis, str]) -> Axis | None:
    """The count that does a step's work, in a log that has neither steps nor epochs."""
    if {"step", "epoch"} & set(keys) or any(item.step is not None for item in raw.points.values()):
        return None
    counts: tuple[Axis, ...] = ("tokens", "samples")
    return next((axis for axis in counts if axis in keys), None)


def steps_as(run: Run, axis: Axis) -> Run:
    """The run with its stand-in under its own name again."""
    metrics = {}
    for key, series in run.metrics.items():
        moved: dict[str, Any] = {"step": None, axis: series.step}
        metrics[key] = replace(series, **moved)
    warnings = (
        replace(item, message=re.sub(r"\bstep(?= falls| \d)", f"count of {axis}", item.message))
        for item in run.warnings
    )
    restarts = tuple(replace(item, axis=axis) for item in run.restarts)
    return replace(run, metrics=metrics, restarts=restarts, warnings=tuple(warnings), step_key=None)


class Stopwatch:
    """Turns wall-clock times into seconds of training, leaving out waits between sessions."""

    def __init__(self, main: Track, sessions: Sequence[float], start: float) -> None:
        self._start = start
        self._waits: list[tuple[float, float]] = []
        if main.wall is not None:
            for cut in np.searchsorted(main.order, sessions):
                if 0 < cut < len(main):
                    stopped = main.wall[cut - 1] + usual_gap(main.wall)
                    self._waits.append((stopped, max(stopped, main.wall[cut])))

    def read(self, wall: Floats) -> Floats:
        seconds = wall - self._start
        for stopped, resumed in self._waits:
            seconds -= wall.clip(stopped, resumed) - stopped
        return np.fmax.accumulate(seconds) if len(falls(seconds)) else seconds
