"""What a history means, decided once for every reader.

Values are placed on their axes (`placing`, `conventions`, `validation`), one training is picked out
of what was written (`afterwards`, `counters`, `restarts`, `placeholders`, `repeats`), and positions
are brought to common units (`epochs`, `measures`).
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from samestep import configs
from samestep.masking import mask_value
from samestep.model import Axis, Floats, Restart, Run, Series
from samestep.notices import distinct
from samestep.sources.base import RawLog, RunRef
from samestep.sources.history import (
    afterwards,
    conventions,
    counters,
    epochs,
    measures,
    placeholders,
    placing,
    repeats,
    restarts,
    validation,
)
from samestep.sources.history.tracks import Hints, Remarks, Track, falls, main_key
from samestep.wording import listing, position

__all__ = ["Hints", "build_run"]

_MEASURES: tuple[Axis, ...] = ("tokens", "samples", "time")


def build_run(ref: RunRef, raw: RawLog, hints: Hints | None = None) -> Run:
    """The run that `raw` describes."""
    remarks = Remarks(ref.name, list(raw.warnings), list(raw.guesses))
    raw, hints = epochs.with_parts_counted(raw, hints or Hints(), remarks)
    config = {key: mask_value(key, value) for key, value in configs.flatten(raw.config).items()}
    keys = placing.axis_keys(raw, hints, remarks)
    stand_in = measures.stand_in(raw, keys)
    if stand_in is not None:
        keys["step"] = keys.pop(stand_in)
    tracks = afterwards.without_session_totals(placing.place(raw, keys, remarks))
    if not raw.has_rows:
        tracks = afterwards.without_unstepped(tracks, raw.sessions, remarks)
    if keys.get("epoch") in tracks:
        tracks = afterwards.tested_after_fit(tracks, keys["epoch"], keys.values())
    base = raw.epoch_base
    if "step" not in keys and "epoch" in keys and hints.step_is != "step":
        tracks = conventions.mark_steps_that_are_epochs(tracks, tracks[keys["epoch"]])
    elif "epoch" not in keys and (
        "step" not in keys or ref.source.startswith("tensorboard") or hints.step_is
    ):
        tracks, known = conventions.read_steps_as_epochs(tracks, config, hints, remarks)
        base = base if known is None else known
    if not raw.has_rows or raw.axis_of:
        tracks = afterwards.at_last_epoch(tracks)
        tracks = placing.find_own_counters(tracks, remarks)
    tracks = validation.with_training_steps(tracks, remarks)
    tracks = validation.with_training_epochs(tracks, keys.get("epoch"), remarks)
    sessions = list(raw.sessions)
    if "time" in keys:
        clock = tracks[keys["time"]]
        sessions += list(clock.order[falls(clock.value)])
        tracks[keys["time"]] = measures.elapsed(clock)
    stopwatch = _stopwatch(tracks, raw)
    tracks = restarts.resolve(counters.carry_counter_on(tracks, remarks), hints.training, remarks)

    axes = {axis: tracks.pop(key) for axis, key in keys.items() if key in tracks}
    tracks = repeats.settle(placeholders.without_placeholders(tracks, remarks), remarks)
    _note_resumes(tracks, sessions, remarks)
    base = base if hints.epoch_base is None else hints.epoch_base
    labelled = [track for track in tracks.values() if track.label is not None]
    source = axes.get("epoch") or max(labelled, key=len, default=None)
    calendar = None if source is None else epochs.calendar(source, tracks, base, remarks)
    metrics = {key: _series(track, axes, calendar, stopwatch) for key, track in tracks.items()}
    _note_steps(metrics, remarks)
    shift = calendar.shift if calendar else 0
    run = Run(
        name=ref.name,
        id=ref.id,
        source=ref.source,
        metrics=metrics,
        status=ref.status if raw.status == "unknown" else raw.status,
        config=config,
        address=ref.address,
        group=ref.group,
        started=raw.started or ref.started,
        updated=raw.updated,
        runtime=raw.runtime if raw.runtime is not None else _longest_time(metrics),
        gpus=raw.gpus,
        restarts=tuple(_shifted(restart, shift) for restart in remarks.restarts),
        warnings=distinct(remarks.warnings),
        guesses=tuple(dict.fromkeys(remarks.guesses)),
        step_key=keys.get("step"),
    )
    return run if stand_in is None else measures.steps_as(run, stand_in)


def _stopwatch(tracks: Mapping[str, Track], raw: RawLog) -> measures.Stopwatch | None:
    firsts = [float(track.wall[0]) for track in tracks.values() if track.wall is not None]
    firsts = [first for first in firsts if first > 0]
    key = main_key(tracks)
    if key is None or not firsts:
        return None
    return measures.Stopwatch(tracks[key], raw.sessions, min(*firsts, raw.started or np.inf))


def _series(
    track: Track,
    axes: Mapping[Axis, Track],
    calendar: epochs.Calendar | None,
    stopwatch: measures.Stopwatch | None,
) -> Series:
    known: dict[str, Any] = {
        axis: measures.measure_at(track, axes[axis]) for axis in _MEASURES if axis in axes
    }
    if known.get("time") is None and track.wall is not None and stopwatch is not None:
        known["time"] = stopwatch.read(track.wall)
    epoch: Floats | None = calendar.completed(track) if calendar else None
    return Series(
        track.value,
        track.step,
        epoch,
        step_counts=track.counts,
        epoch_shift=calendar.shift if calendar and epoch is not None else 0,
        training_step=track.training_step,
        **known,
    )


def _note_resumes(tracks: Mapping[str, Track], sessions: Sequence[float], remarks: Remarks) -> None:
    """Later sessions that went on exactly where training had stopped."""
    main = tracks.get(main_key(tracks) or "") if sessions else None
    axis = None if main is None else main.leading_axis
    if main is None or axis is None or any(item.code == "restart" for item in remarks.warnings):
        return
    positions = main.along(axis)
    cuts = [cut for cut in np.unique(np.searchsorted(main.order, sessions)) if 0 < cut < len(main)]
    if positions is not None and cuts:
        remarks.restarts += [Restart(axis, positions[cut - 1], positions[cut]) for cut in cuts]
        places = listing((position(axis, positions[cut]) for cut in cuts), 4)
        remarks.warn("resumed", f"logging began again at {places}. No point is affected.")


def _note_steps(metrics: Mapping[str, Series], remarks: Remarks) -> None:
    counts = {series.step_counts for series in metrics.values() if series.step is not None}
    if "calls" in counts:
        remarks.warn(
            "step-counts-calls",
            "no training step was logged, so the step may be only a count of log calls. "
            "It compares with another run's only if both log equally often.",
        )


def _longest_time(metrics: Mapping[str, Series]) -> float | None:
    ends = [float(series.time[-1]) for series in metrics.values() if series.time is not None]
    return max((end for end in ends if end > 0), default=None)


def _shifted(restart: Restart, shift: int) -> Restart:
    if restart.axis != "epoch":
        return restart
    return replace(restart, reached=restart.reached + shift, resumed=restart.resumed + shift)
