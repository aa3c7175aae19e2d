"""Frameworks that put the epoch into a tracker's step field."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from samestep import configs
from samestep.sources.history.tracks import HELD_OUT, Hints, Remarks, Track, usual_gap


@dataclass(frozen=True)
class Convention:
    """Where a key matches `sign`, the keys that match `covers` are logged by epoch."""

    name: str
    sign: str
    covers: str = ""
    base: Literal[0, 1] | None = None
    # Keys that get one more point after the last epoch: the best checkpoint's score.
    encore: str | None = None


_CONVENTIONS = (
    Convention("YOLOv5", r"^metrics/mAP_0\.5$", base=0),
    Convention(
        "Ultralytics", r"^metrics/(?:mAP50[(_]?[BMP]|accuracy_top1$)", encore=r"^(?:metrics|val)/"
    ),
    Convention("Keras", r"(?:^|/)epoch_", covers=r"(?:^|/)epoch_"),
)


def read_steps_as_epochs(
    tracks: dict[str, Track], config: Mapping[str, Any], hints: Hints, remarks: Remarks
) -> tuple[dict[str, Track], Literal[0, 1] | None]:
    """The tracks, with an epoch label where the step is one, and the base if that is known."""
    stepped = {key: track for key, track in tracks.items() if track.step is not None}
    convention = _recognise(stepped, config, hints)
    if convention is None:
        return tracks, None
    covered = {
        key: replace(track, label=track.step, counts="epochs")
        for key, track in stepped.items()
        if re.search(convention.covers, key)
    }
    if hints.step_is is None:
        remarks.guess("Step field", f"counts epochs, as {convention.name} logs", "step_is: step")
    tracks = {**tracks, **covered}
    if convention.encore is not None:
        tracks |= _without_encore(covered, convention.encore, remarks)
    return tracks, convention.base


def _recognise(
    tracks: Mapping[str, Track], config: Mapping[str, Any], hints: Hints
) -> Convention | None:
    if hints.step_is is not None:
        return Convention("", "") if hints.step_is == "epoch" else None
    for convention in _CONVENTIONS:
        if any(_by_ones(track) for key, track in tracks.items() if re.search(convention.sign, key)):
            return convention
    validated = any(_by_ones(track) for key, track in tracks.items() if HELD_OUT.search(key))
    epochs = configs.setting(config, configs.EPOCHS) if validated else None
    if epochs and all(t.step is not None and t.step.max() <= epochs for t in tracks.values()):
        return Convention("a loop that validates once an epoch", "")
    return None


def _by_ones(track: Track) -> bool:
    assert track.step is not None
    return usual_gap(track.step) == 1 or (len(track) == 1 and track.step[0] <= 1)


def _without_encore(tracks: Mapping[str, Track], keys: str, remarks: Remarks) -> dict[str, Track]:
    trained = [
        t.step[-1] for key, t in tracks.items() if key.startswith("train/") and t.step is not None
    ]
    cut = {
        key: track.take(slice(-1))
        for key, track in tracks.items()
        if re.search(keys, key) and track.step is not None and len(track) > 1
        if track.step[-1] > max(trained, default=np.inf) or track.step[-1] == track.step[-2]
    }
    if cut:
        remarks.warn(
            "repeated-point",
            "the score logged after the last epoch is the best checkpoint's, and is left out.",
        )
    return cut


def mark_steps_that_are_epochs(tracks: dict[str, Track], epoch: Track) -> dict[str, Track]:
    """`log({"epoch": e, ...}, step=e)`: the step field only repeats the logged epoch."""
    if epoch.step is None or len(epoch) < 2 or epoch.counts == "calls":
        return tracks
    offsets = epoch.step - epoch.value
    if abs(offsets[0]) > 1 or (offsets != offsets[0]).any():
        return tracks
    last = epoch.step.max() + 1
    return {
        key: replace(track, counts="epochs", label=track.step - offsets[0])
        if track.step is not None and track.counts == "steps" and track.step.max() <= last
        else track
        for key, track in tracks.items()
    }
