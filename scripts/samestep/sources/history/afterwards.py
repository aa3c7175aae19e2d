"""Scores that were logged once training was over, and so at no position that it had."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from samestep.sources.axis_names import SESSION_TOTALS
from samestep.sources.history.tracks import HELD_OUT, Remarks, Track, falls, main_key
from samestep.wording import listing


def without_unstepped(
    tracks: dict[str, Track], sessions: Sequence[float], remarks: Remarks
) -> dict[str, Track]:
    """A closing `log_metric("val_acc", x)` is at step 0, but begins no new training."""
    main = main_key(tracks)
    closing = [
        key
        for key, track in tracks.items()
        if track.step is not None and len(track) > 2 and track.step[-1] == 0 < track.step[-2]
        if main is not None and track.order[-1] >= tracks[main].order[-1]
        if not any(track.order[-2] < session for session in sessions)
    ]
    if not closing or not all(map(HELD_OUT.search, closing)):
        return tracks
    remarks.warn(
        "repeated-point",
        f"the last value of {listing(closing, 3)} was logged with no step, and is left out.",
    )
    return tracks | {key: tracks[key].take(slice(-1)) for key in closing}


def at_last_epoch(tracks: dict[str, Track]) -> dict[str, Track]:
    """Where steps are epochs, a lone closing score at step 0 is not the first epoch's."""
    main = tracks.get(main_key(tracks) or "")
    if main is None or main.counts != "epochs" or main.label is None:
        return tracks
    return tracks | {
        key: replace(track, label=main.label[-1:].copy())
        for key, track in tracks.items()
        if len(track) == 1 and track.counts == "epochs" and track.order[0] > main.order[-1]
        if track.step is not None and track.step[0] == 0
    }


def tested_after_fit(
    tracks: dict[str, Track], epoch_key: str, axis_keys: Collection[str]
) -> dict[str, Track]:
    """Lightning's `trainer.test()` logs the next epoch and step, though nothing was trained."""
    epoch = tracks[epoch_key]
    last = epoch.value[-1]
    trained = epoch.take(epoch.value < last)
    if not len(trained) or trained.value[-1] != last - 1 or len(falls(epoch.value)):
        return tracks
    tests = {
        key: track
        for key, track in tracks.items()
        if key not in axis_keys and track.label is not None and track.label[-1] == last
    }
    only_then = all(
        key.lower().startswith("test") and np.all(track.label == last)
        for key, track in tests.items()
    )
    if not tests or not only_then:
        return tracks

    def moved_back(track: Track) -> Track:
        step = track.step
        if step is not None and trained.step is not None and track.counts == "steps":
            step = step - (step == trained.step[-1] + 1)
        return replace(track, step=step, label=np.full(len(track), last - 1))

    return tracks | {epoch_key: trained} | {key: moved_back(track) for key, track in tests.items()}


def without_session_totals(tracks: dict[str, Track]) -> dict[str, Track]:
    """Transformers ends each process with its mean loss and speed, which a resume makes wrong."""
    closing = next((key for key in tracks if key.rpartition("/")[2] == "total_flos"), None)
    if closing is None or len(tracks[closing]) >= max(2, *map(len, tracks.values())):
        return tracks
    prefix = closing.removesuffix("total_flos")
    totals = {prefix + name for name in SESSION_TOTALS}
    # A callback may log a `train_loss` of its own, which is a curve.
    return {
        key: track
        for key, track in tracks.items()
        if key not in totals or len(track) > len(tracks[closing])
    }
