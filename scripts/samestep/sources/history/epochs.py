"""From epochs as they were logged to epochs completed."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from samestep.model import Floats
from samestep.sources.base import RawLog
from samestep.sources.history.tracks import HELD_OUT, Hints, Remarks, Track, falls, usual_gap
from samestep.wording import listing, number


@dataclass(frozen=True)
class Calendar:
    """A run's epochs. `last_step` has the furthest step seen under each of `labels`."""

    shift: int
    labels: Floats
    last_step: Floats | None = None
    at_step: Callable[[Floats], Floats] | None = None

    def completed(self, track: Track) -> Floats | None:
        """The completed epochs at each point of `track`."""
        step = None if track.counts == "epochs" else track.along("step")
        label = track.label
        if label is not None and not np.isnan(label).any():
            if step is None or self.last_step is None:
                return _last_epoch_in_part(label + self.shift)
            ends = self.last_step[
                np.searchsorted(self.labels, label).clip(max=len(self.labels) - 1)
            ]
            # Once an epoch, at its end. Log calls at an epoch's end are not quite its last one.
            at_end = track.counts == "calls" or (step == ends).all()
            if at_end and (np.diff(label) > 0).all() and (len(self.labels) > 1 or self.at_step):
                return label + self.shift
        if step is not None and self.at_step is not None:
            return self.at_step(step)
        return label + self.shift if label is not None and step is None else None


def _last_epoch_in_part(epochs: Floats) -> Floats:
    """With a fixed number of rows an epoch, fewer in the last mean that it is not complete."""
    _, rows = np.unique(epochs, return_counts=True)
    if len(rows) < 3 or rows[-1] >= rows[:-1].min():
        return epochs
    return np.where(epochs == epochs[-1], epochs - 1 + rows[-1] / rows[-2], epochs)


def with_parts_counted(raw: RawLog, hints: Hints, remarks: Remarks) -> tuple[RawLog, Hints]:
    """A place in a numbered epoch, such as half way through epoch 0, as epochs completed."""
    if not raw.epochs_in_parts:
        return raw, hints
    epoch = raw.points["epoch"]
    base = raw.epoch_base if hints.epoch_base is None else hints.epoch_base
    if base is None:
        remarks.warn(
            "inferred-position",
            f"it starts at epoch {np.ceil(epoch.value[0]):.0f}, and its epochs are taken to be "
            "counted from 1. If they are not, set `epoch_base: 0` for it in samestep.yaml.",
        )
    points = raw.points | {"epoch": replace(epoch, value=epoch.value + (base == 0))}
    return replace(raw, points=points, epoch_base=1), replace(hints, epoch_base=None)


def calendar(
    source: Track, tracks: Mapping[str, Track], base: Literal[0, 1] | None, remarks: Remarks
) -> Calendar | None:
    """Work out the epochs from `source`, the track with the most epoch labels."""
    assert source.label is not None
    source = source.take(np.isfinite(source.label))
    label, step = source.label, None if source.counts == "epochs" else source.along("step")
    if label is None or not len(label):
        return None
    if len(falls(label)):
        remarks.warn(
            "restart", "the epoch falls back while the step runs on, so epochs are not used."
        )
        return None
    last = np.append(label[1:] != label[:-1], True)
    labels = label[last]
    if (labels % 1).any():
        # A fraction of an epoch is already a count of what is done.
        return Calendar(0, labels, None, None if step is None else _through(step[last], labels))
    if base is None:
        base = _guess_base(source, tracks, remarks)
    _note_missing(labels, remarks)
    done = labels + (1 - base)
    if step is None:
        return Calendar(1 - base, labels)
    ends = step[last]
    if last.all():
        return Calendar(1 - base, labels, ends, _through(ends, done))
    starts = step[np.append(True, last[:-1])]
    return Calendar(1 - base, labels, ends, _within(starts, ends, done) if len(done) > 1 else None)


def _guess_base(source: Track, tracks: Mapping[str, Track], remarks: Remarks) -> Literal[0, 1]:
    assert source.label is not None
    label, step = source.label, source.step if source.counts == "steps" else None
    if label[0] != 0:
        if label[0] > 1 and (usual_gap(label) == 1 or label[0] % (usual_gap(label) or 1)):
            return _guess_without_a_start(label, remarks)
        return 1
    if step is not None and len(step) > 1:
        untrained = step[0] == 0 and label[1] > 0 and step[1] > label[1]
    else:
        firsts = [
            (bool(HELD_OUT.search(key)), track.label[0] == 0 and not np.isnan(track.value[0]))
            for key, track in tracks.items()
            if track.label is not None and (HELD_OUT.search(key) or "loss" in key.lower())
        ]
        untrained = (
            (True, True) in firsts and (False, False) in firsts and (False, True) not in firsts
        )
    if untrained:
        remarks.guess("Epoch 0", "an evaluation before training", "epoch_base: 0")
        return 1
    remarks.guess("Epochs", "counted from 0, so 1 is added", "epoch_base: 1")
    return 0


def _guess_without_a_start(label: Floats, remarks: Remarks) -> Literal[0, 1]:
    gap = usual_gap(label)
    # 4, 9, 14 is every fifth epoch of a count from 0.
    if gap > 1 and (label[0] + 1) % gap == 0:
        remarks.guess("Epochs", "counted from 0, so 1 is added", "epoch_base: 1")
        return 0
    remarks.guess(
        "Epochs", f"counted from 1 (the log starts at {number(label[0])})", "epoch_base: 0"
    )
    return 1


def _note_missing(labels: Floats, remarks: Remarks) -> None:
    gaps = np.diff(labels)
    skips = np.flatnonzero(gaps > 1)
    if len(skips) and len(skips) <= np.count_nonzero(gaps == 1) / 2:
        spans = (
            f"{labels[i] + 1:.0f}" + (f" to {labels[i + 1] - 1:.0f}" if gaps[i] > 2 else "")
            for i in skips
        )
        remarks.warn("missing-epoch", f"nothing is logged for epoch {listing(spans, 4)}.")


def _through(steps: Floats, epochs: Floats) -> Callable[[Floats], Floats]:
    """The line through known pairs, carried on at both ends at the pace seen there."""
    if steps[0] > 0 and epochs[0] > 0 and (len(steps) == 1 or epochs[0] <= epochs[1] - epochs[0]):
        steps, epochs = np.append(0.0, steps), np.append(0.0, epochs)
    span = steps[-1] - steps[0]
    pace = (epochs[-1] - epochs[0]) / span if span else np.nan

    def at_step(step: Floats) -> Floats:
        beyond = step - step.clip(steps[0], steps[-1])
        found = np.interp(step, steps, epochs) + np.where(beyond == 0, 0, beyond * pace)
        return np.maximum(found, 0)

    return at_step


def _within(starts: Floats, ends: Floats, done: Floats) -> Callable[[Floats], Floats]:
    """Epochs for a log with several rows an epoch. The last epoch may not be complete."""
    for edges, whole in ((ends[:-1], done[:-1]), (starts[1:], done[1:] - 1)):
        for offset in (0, 1):  # Lightning counts steps from 0.
            length = (edges[-1] + offset) / max(whole[-1], 1)
            exact = length % 1 == 0 and (edges + offset == length * whole).all()
            if exact and length and (len(edges) > 1 or ends[-1] + offset <= length * done[-1]):
                return _at_pace(length, offset, done[-1])
    line = _through(ends[:-1], done[:-1])
    return lambda step: np.minimum(line(step), done[-1])


def _at_pace(length: float, offset: int, most: float) -> Callable[[Floats], Floats]:
    return lambda step: np.minimum((step + offset) / length, most)
