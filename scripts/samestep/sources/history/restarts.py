"""Which points belong to the training that counts, when the axis falls back."""

import itertools

import numpy as np

from samestep.errors import SamestepError
from samestep.model import Axis, Bools, Floats, Indices, Restart
from samestep.sources.history.tracks import Remarks, Track, falls, main_key, parts_of, usual_gap
from samestep.wording import listing, number

# Past this many falls a log is interleaved rather than resumed, and none is looked at singly.
_MANY = 1000


def resolve(tracks: dict[str, Track], training: int | None, remarks: Remarks) -> dict[str, Track]:
    """Keep one training, and in it what no rewind abandoned. Empty tracks are dropped."""
    tracks = {key: _sorted_if_unordered(track, remarks) for key, track in tracks.items()}
    key = main_key(tracks)
    if key is None:
        return tracks
    main = tracks[key]
    # The main metric shows a rewind first. Sparser ones follow it, even before they fall too.
    followers = {name: track for name, track in tracks.items() if _overlap(track, main)}
    tracks = {**tracks, **_follow(followers, key, training, remarks)}
    settled: dict[str, Track] = {}
    for name, track in tracks.items():
        alone = Remarks(remarks.name)
        settled |= _follow({name: track}, name, None, alone) if len(track) else {}
        if alone.warnings and not any(notice.code == "restart" for notice in remarks.warnings):
            remarks.warnings += alone.warnings
    return settled


def _overlap(track: Track, main: Track) -> bool:
    return bool(track.order[-1] >= main.order[0] or len(track) == 1)


def _sorted_if_unordered(track: Track, remarks: Remarks) -> Track:
    """A rewind logs some position twice. A table that was sorted by another column does not."""
    axis = track.leading_axis
    positions = None if axis is None else track.along(axis)
    if positions is None or not len(fell := falls(positions)):
        return track
    order = np.argsort(positions, kind="stable")
    gaps = np.diff(positions[order])
    # One fall into the midst of what was logged is a restart, even if it lands between two points.
    rewound = len(fell) == 1 and positions[-1] > positions[0]
    shuffled = not rewound and (np.ptp(gaps) == 0 or len(fell) > max(1, len(gaps) // 4))
    if not gaps.all() or not (shuffled or _is_alphabetical(positions)):
        return track
    remarks.warn("unordered", f"its rows are not in training order, and are sorted by {axis}.")
    ordered = track.take(order)
    ordered.order.sort()
    return ordered


def _is_alphabetical(positions: Floats) -> bool:
    """1000, 1500, 500 is how a loop over `checkpoint-*` meets them."""
    return all(a < b for a, b in itertools.pairwise(f"{place:.0f}" for place in positions))


def _follow(
    tracks: dict[str, Track], key: str, training: int | None, remarks: Remarks
) -> dict[str, Track]:
    """Apply the restarts that the track `key` shows to all of `tracks`."""
    main = tracks[key]
    axis = main.leading_axis
    positions = None if axis is None else main.along(axis)
    starts = np.array([], dtype=np.intp) if positions is None else falls(positions)
    if axis is None or positions is None or not len(starts):
        _choose(1, training, remarks)
        return tracks
    stray = _strays(positions, starts)
    anew = np.flatnonzero((positions[starts] <= positions[0]) & ~stray) + 1
    # Parts are numbered from 0 by the falls before them; a training is a range of parts.
    bounds = [0, *anew, len(starts) + 1]
    chosen = _choose(len(anew) + 1, training, remarks)
    first, last = bounds[chosen], bounds[chosen + 1]
    _report(axis, positions, starts[first : last - 1], remarks)
    kept = {}
    for name, track in tracks.items():
        shared = _shared_axis(track, main, axis)
        part = parts_of(track, main, starts, shared or axis)
        keep = (part >= first) & (part < last)
        own, lead = (track.along(shared), main.along(shared)) if shared else (None, None)
        if own is not None and lead is not None:
            resumed = np.where(stray, np.inf, lead[starts])[: last - 1]
            # A point stands if it lies before every position from which a later part went on.
            limit = np.append(np.minimum.accumulate(resumed[::-1])[::-1], np.inf)
            keep &= own < limit[np.minimum(part, last - 1)]
        kept[name] = track.take(keep)
        if own is not None and stray.any():
            # The stray row lands beside the one that it repeats, which is then dropped as a repeat.
            kept[name] = _without_replaced(kept[name], own[keep])
    return kept


def _shared_axis(track: Track, main: Track, axis: Axis) -> Axis | None:
    """An axis on which the two can be held against each other."""
    if axis == "step" and track.step is not None and track.counts == main.counts:
        return "step"
    if axis == "step" and track.training_step is not None:
        return "step"
    return "epoch" if track.label is not None and main.label is not None else None


def _strays(positions: Floats, starts: Indices) -> Bools:
    """Falls after which the log goes straight on from its furthest point: 57, 58, 56, 59."""
    if len(starts) > _MANY:
        return np.zeros(len(starts), dtype=np.bool_)
    following = positions[np.minimum(starts + 1, len(positions) - 1)]
    return np.asarray(following == positions[starts - 1] + usual_gap(positions))


def _without_replaced(track: Track, positions: Floats) -> Track:
    if not len(falls(positions)):
        return track
    order = np.argsort(positions, kind="stable")
    late = np.zeros(len(positions), dtype=np.bool_)
    late[falls(positions)] = True
    replaced = np.append(late[order][1:] & (np.diff(positions[order]) == 0), False)
    ordered = track.take(order[~replaced])
    ordered.order.sort()
    return ordered


def _choose(trainings: int, wanted: int | None, remarks: Remarks) -> int:
    if wanted is not None and not 1 <= wanted <= trainings:
        raise SamestepError(
            f"{remarks.name} has no training number {wanted}: its log holds {trainings}.",
            "no-such-run",
        )
    if trainings > 1:
        which = "the last" if wanted is None else f"number {wanted}"
        remarks.warn(
            "restart",
            f"its log holds {trainings} trainings, each from the start, and {which} is used. "
            "Add #1, #2, ... to the run's argument to choose one.",
        )
    return (trainings if wanted is None else wanted) - 1


def _report(axis: Axis, positions: Floats, starts: Indices, remarks: Remarks) -> None:
    if not len(starts):
        return
    rewinds = [Restart(axis, float(positions[i - 1]), float(positions[i])) for i in starts[:_MANY]]
    remarks.restarts += rewinds
    moves = (f"{number(item.reached, 12)} to {number(item.resumed, 12)}" for item in rewinds)
    remarks.warn(
        "restart",
        f"the logged {axis} falls back ({listing(moves, 4)}). Later points replace abandoned ones.",
    )
