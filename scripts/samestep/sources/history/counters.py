"""A step counter that starts again while the epochs run on."""

from dataclasses import replace

import numpy as np

from samestep.model import Floats, Indices
from samestep.sources.history.tracks import Remarks, Track, falls, fill_forward, main_key, parts_of
from samestep.wording import count, number


def carry_counter_on(tracks: dict[str, Track], remarks: Remarks) -> dict[str, Track]:
    """Add up the steps across each reset, so that no point is taken for an abandoned one."""
    main = tracks.get(main_key(tracks) or "")
    if main is None or main.step is None or main.label is None or main.leading_axis != "step":
        return tracks
    step = fill_forward(main.step)
    if not len(falls(step)):
        return tracks
    # An epoch that is logged only at its end also names the points before it.
    label = fill_forward(main.label[::-1])[::-1]
    if len(falls(label)) > len(label) // 4:
        return tracks
    starts = np.union1d(falls(step), falls(label))
    offsets = _offsets(step, label, starts)
    if not offsets.any():
        return tracks
    resets = starts[np.diff(offsets) > 0]
    remarks.warn(
        "restart",
        f"the step starts again while the epoch runs on ({count(len(resets), 'time')}, first after "
        f"step {number(step[resets[0] - 1])}). Every point is kept and the steps are added up.",
    )
    return {
        key: track
        if track.step is None or track.counts != "steps"
        else replace(
            track, step=track.step + offsets[parts_of(track, main, starts, "step")], counts="other"
        )
        for key, track in tracks.items()
    }


def _offsets(step: Floats, label: Floats, starts: Indices) -> Floats:
    """What to add to the step before the first of `starts`, and from each of them on."""
    rises = label[starts] > label[starts - 1]
    every_epoch = 2 * rises.sum() > max(1, np.count_nonzero(np.diff(label) > 0))
    total, offsets = step.copy(), [0.0]
    for start, end, rose in zip(starts, [*starts[1:], len(step)], rises, strict=True):
        offset = offsets[-1]
        if rose:
            offset = total[start - 1] + (step[start] == 0)
        elif label[start] <= label[0]:
            offset = 0.0
        elif every_epoch or step[start] <= step[0] == step.min():
            earlier = total[:start][label[:start] < label[start]]
            offset = earlier[-1] + (step[start] == 0)
        total[start:end] += offset
        offsets.append(offset)
    return np.array(offsets)
