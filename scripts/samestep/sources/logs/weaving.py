"""Put rows that were saved one metric or one file after another in the order of training.

The order decides what a restart abandons: an evaluation must come after the training that it saw.
"""

import numpy as np

from samestep.model import Floats
from samestep.sources.axis_names import find_axes
from samestep.sources.history.tracks import falls, fill_forward, usual_gap
from samestep.sources.logs.sheet import Sheet, grouped

# How many restarts may lie between two rows of one group.
_REACH = 20


def interleaved(sheet: Sheet, column: str) -> Sheet:
    """The rows of each group in `column` among those of the largest group."""
    codes = sheet.labels[column].codes
    groups = grouped(codes)
    if len(groups) < 2 or sheet.progress is None or np.count_nonzero(np.diff(codes)) >= len(groups):
        return sheet
    axes = [sheet.dense(key) for key in find_axes(sheet.numbers).values()]
    lead = max(groups, key=len)
    turn = np.full(sheet.size, np.inf)
    turn[lead] = np.arange(len(lead))
    for rows in groups:
        shared = (a for a in axes if np.isfinite(a[rows]).any() and np.isfinite(a[lead]).any())
        if rows is not lead and (axis := next(shared, None)) is not None:
            turn[rows] = _rows_before(fill_forward(axis[rows]), fill_forward(axis[lead])) - 0.5
    return sheet.take(np.argsort(turn, kind="stable"))


def _rows_before(own: Floats, lead: Floats) -> Floats:
    """For each of `own` positions, how many of `lead` were written before it."""
    starts = [0, *falls(lead).tolist()]
    if len(starts) == 1:
        return np.searchsorted(lead, np.maximum.accumulate(own), side="right").astype(np.float64)
    stretches, gap = np.split(lead, starts[1:]), usual_gap(lead)

    def passes(stretch: Floats, place: float) -> bool:
        return bool((stretch[0] <= lead[0] or stretch[0] <= place) and place < stretch[-1] + gap)

    # From the end, each row goes to the latest stretch that passed it and has no such row yet.
    before = np.empty(len(own))
    at, later = len(stretches) - 1, np.inf
    rewinds = np.append(0, np.cumsum(np.diff(own) < 0))
    for row in reversed(range(len(own))):
        latest = max(at - int(own[row] >= later), 0)
        # Each rewind above this row needs a stretch of its own.
        candidates = range(latest, max(at - _REACH, rewinds[row] - 1), -1)
        at = next((index for index in candidates if passes(stretches[index], own[row])), latest)
        before[row] = starts[at] + np.searchsorted(stretches[at], own[row], side="right")
        later = own[row]
    return np.minimum.accumulate(before[::-1])[::-1]
