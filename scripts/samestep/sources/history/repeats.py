"""Several values of one metric at one position: samples, or one point written again."""

import re

import numpy as np

from samestep.sources.history.tracks import Remarks, Track
from samestep.wording import listing, number

_EPISODIC = re.compile(r"^[rl]$|return|reward|episod|(?<![a-z])ep_|(?<![a-z])rew(?![a-z])", re.I)


def settle(tracks: dict[str, Track], remarks: Remarks) -> dict[str, Track]:
    """Keep samples, and of a point that was written again keep one."""
    settled = dict(tracks)
    found: dict[str, dict[str, str]] = {"samples": {}, "again": {}, "last": {}, "best": {}}
    for key, track in tracks.items():
        # A count of calls never repeats, and the epoch of a mid-epoch point is not its position.
        axis = "step" if track.step is not None else track.leading_axis
        positions = None if axis is None or track.training_step is not None else track.along(axis)
        if positions is None or not (tied := positions[1:] == positions[:-1]).any():
            continue
        where = f"{axis} {number(positions[tied.argmax()], 12)}"
        places = np.count_nonzero(tied & ~np.append(False, tied[:-1]))
        if _EPISODIC.search(key):
            continue
        # A restart writes a point twice. Three different values in a row are samples.
        thrice = (
            tied[1:]
            & tied[:-1]
            & (track.value[2:] != track.value[1:-1])
            & (track.value[1:-1] != track.value[:-2])
        )
        if thrice.any() or (places > 1 and places > 0.3 * (len(positions) - tied.sum())):
            found["samples"][key] = where
            continue
        keep, kind = np.append(~tied, True), "again" if tied[:-1].any() else "last"
        if tied[-1] and track.value[-1] != track.value[-2] and track.value[-1] in track.value[:-2]:
            keep[-2:], kind = (True, False), "best"
        found[kind][key] = where
        settled[key] = track.take(keep)
    for kind, keys in found.items():
        if keys:
            code, message = _MESSAGES[kind]
            remarks.warn(
                code, message.format(keys=listing(keys, 3), where=next(iter(keys.values())))
            )
    return settled


_MESSAGES = {
    "samples": (
        "several-values",
        "{where} is among the positions with several values of {keys}, as from ranks or batches. "
        "All are kept, and comparisons use their mean.",
    ),
    "again": ("restart", "{where} was logged again for {keys}. The later value is used."),
    "last": (
        "repeated-point",
        "the last point, {where}, is there twice for {keys}. The later is used.",
    ),
    "best": (
        "repeated-point",
        "at {where} an earlier value of {keys} comes again, as when the best checkpoint is "
        "reloaded. The first value there is used.",
    ),
}
