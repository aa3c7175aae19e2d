"""Loops that evaluate every few rows, and write NaN, -1, 0 or the last score in those between."""

import re

import numpy as np

from samestep.model import Bools
from samestep.sources.history.tracks import Remarks, Track, is_score
from samestep.wording import listing

# For a return or a success rate, -1 and 0 are results.
_OUTCOME = re.compile(r"reward|return|success|win", re.IGNORECASE)
# On a small test set, a score stays the same a few times by chance.
_FEWEST_HELD = 5


def without_placeholders(tracks: dict[str, Track], remarks: Remarks) -> dict[str, Track]:
    evaluated = {
        key: track.take(rows)
        for key, track in tracks.items()
        if is_score(key) and (rows := _evaluations(key, track)) is not None
    }
    if evaluated:
        remarks.warn(
            "placeholders",
            f"{listing(evaluated, 3)} has NaN, -1, 0 or its last value in every row between "
            "regular evaluations. Those are taken to mean no value.",
        )
    return tracks | evaluated


def _evaluations(key: str, track: Track) -> Bools | None:
    """The rows with real values, if the others are filler. What may be chance needs more proof."""
    values = track.value
    fillers = [(np.isnan(values), 3)]
    if not _OUTCOME.search(key):
        fillers += [(values == -1, 1), (values == 0, 3)]
    held = np.append(False, values[1:] == values[:-1])
    # A record so far does hold between evaluations. Ranks repeat a value too, but at one position.
    if held.sum() >= _FEWEST_HELD and "best" not in key.lower() and _always_advances(track):
        unset = np.logical_and.accumulate(np.isin(values, (0, -1)) | ~np.isfinite(values))
        fillers.append((unset | held, 4))
    return next((~blank for blank, proof in fillers if _at_intervals(~blank, proof)), None)


def _always_advances(track: Track) -> bool:
    positions = None if track.leading_axis is None else track.along(track.leading_axis)
    return positions is not None and bool(np.diff(positions).all())


def _at_intervals(real: Bools, proof: int) -> bool:
    """Whether the rows come at one interval, with none overdue, which is how divergence looks."""
    if not proof <= np.count_nonzero(real) < len(real):
        return False
    rows = np.flatnonzero(real)
    gaps = np.diff(rows)
    interval = gaps.max() if len(gaps) else rows[0] + 1
    # Loops also evaluate in their first and last rows, whatever the interval.
    inner = gaps[int(rows[0] == 0) : len(gaps) - int(rows[-1] == len(real) - 1)]
    on_time = rows[0] <= interval and len(real) - 1 - rows[-1] < interval
    # One gap among a few rows, as in 1, NaN, 3, is no pattern.
    sparse = len(real) - len(rows) >= max(2, len(rows) - 2)
    return bool(interval > 1 and sparse and on_time and (inner == interval).all())
