"""Held-out scores that count their positions in another way than the training loss does."""

from dataclasses import replace

import numpy as np

from samestep.model import Floats
from samestep.sources.history.tracks import HELD_OUT, Remarks, Track, is_score, main_key, usual_gap
from samestep.wording import listing, number


def with_training_steps(tracks: dict[str, Track], remarks: Remarks) -> dict[str, Track]:
    """Place the scores whose step is a multiple of training's, as a count of samples is."""
    main = tracks.get(main_key(tracks) or "")
    if main is None or main.step is None or main.counts != "steps":
        return tracks
    placed, multiple = {}, 0.0
    for key, track in tracks.items():
        if not HELD_OUT.search(key) or track.step is None or track.counts != "steps":
            continue
        if not track.step[-1] > 1.9 * main.step[-1] or len(track) > len(main):
            continue
        reached = _last_before(track, main, main.step)
        ratios = track.step[reached > 0] / reached[reached > 0]
        if len(ratios) > 1 and 1.9 < ratios.max() < 1.5 * ratios.min():
            multiple = float(ratios[-1])
            placed[key] = replace(
                track, training_step=np.nan_to_num(reached), counts="other", label=None
            )
    if not placed:
        return tracks
    fact = f"the step of {listing(placed, 4)} is about {number(multiple, 3)} times training's"
    # A loss at 1, 2, 3 may count epochs or log calls, and then the scores have the true step.
    if usual_gap(main.step) == 1:
        remarks.warn(
            "mixed-axes", f"{fact}, so they count different things. Each is kept as logged."
        )
        return tracks
    remarks.warn(
        "mixed-axes",
        f"{fact}, so each value is placed at the step that training had reached by then.",
    )
    return tracks | placed


def with_training_epochs(
    tracks: dict[str, Track], epoch_key: str | None, remarks: Remarks
) -> dict[str, Track]:
    """Renumber the scores whose epoch is one off training's, as with `epoch` and `epoch + 1`."""
    lead = main_key({key: track for key, track in tracks.items() if key != epoch_key}) or ""
    if lead not in tracks or (main := tracks[lead]).label is None or is_score(lead):
        return tracks
    moved = {key: by for key in filter(is_score, tracks) if (by := _offset(tracks[key], main))}
    if not moved:
        return tracks
    remarks.warn(
        "mixed-axes",
        f"the epochs of {listing(moved, 4)} are numbered one off training's, and each value is "
        "placed at the epoch that it followed.",
    )
    by = next(iter(moved.values()))
    rows = np.setdiff1d(np.concatenate([tracks[key].order for key in moved]), main.order)

    def renumbered(key: str, track: Track) -> Track:
        """Whatever else is in the scores' rows goes with them. Training's rows tell the epochs."""
        own = np.isin(track.order, rows) | (key in moved)
        if key == epoch_key:
            return track.take(~own)
        return track if track.label is None else replace(track, label=track.label - by * own)

    return {key: renumbered(key, track) for key, track in tracks.items()}


def _offset(track: Track, main: Track) -> int:
    """By how much `track` numbers an epoch higher than `main` does, where that is plain."""
    own, lead = track.label, main.label
    if own is None or lead is None or len(track) < 2 or (own % 1).any() or (lead % 1).any():
        return 0
    if not (np.diff(own) > 0).all() or (np.diff(lead) < 0).any():
        return 0
    ahead = own - _last_before(track, main, lead)
    # The score of epoch 0 cannot be from before training if it was written after epoch 1.
    if own[0] == 0 and lead[0] == 1 and (ahead == -1).all():
        return -1
    # An epoch's one row of training may be written after its score, but its batches cannot.
    by_batch = (ahead == 1).all() and len(lead) > 2 * (lead[-1] - lead[0] + 1)
    beyond = own[-1] == lead[-1] + 1 and len(set(np.diff(own, prepend=0))) == 1
    return int(lead[0] == 0 < own[0] and (by_batch or beyond))


def _last_before(track: Track, main: Track, positions: Floats) -> Floats:
    """Where training stood when each point was written. NaN before it began."""
    index = np.searchsorted(main.order, track.order, side="right") - 1
    return np.where(index >= 0, positions[index], np.nan)
