"""Loops that evaluate every few rows, and write NaN, -1 or 0 in the rows between."""

import re

import numpy as np

from samestep.model import Bools, Floats
from samestep.sources.history.tracks import HELD_OUT, Remarks, Track
from samestep.wording import listing

_SCORE = re.compile(r"acc|map|iou|dice|bleu|fid|psnr|auc|f1", re.IGNORECASE)
# For a return or a success rate, -1 and 0 are results.
_OUTCOME = re.compile(r"reward|return|success|win", re.IGNORECASE)


def without_placeholders(tracks: dict[str, Track], remarks: Remarks) -> dict[str, Track]:
    evaluated = {
        key: track.take(rows)
        for key, track in tracks.items()
        if HELD_OUT.search(key) or (_SCORE.search(key) and "train" not in key.lower())
        if (rows := _evaluations(key, track.value)) is not None
    }
    if evaluated:
        remarks.warn(
            "placeholders",
            f"{listing(evaluated, 3)} has NaN, -1 or 0 in every row between regular evaluations. "
            "Those are taken to mean no value.",
        )
    return tracks | evaluated


def _evaluations(key: str, values: Floats) -> Bools | None:
    """The rows with real values, if the others are filler. A NaN or 0 needs the most proof."""
    fillers = [(np.isnan(values), 3)]
    if not _OUTCOME.search(key):
        fillers += [(values == -1, 1), (values == 0, 3)]
    return next((~blank for blank, proof in fillers if _at_intervals(~blank, proof)), None)


def _at_intervals(real: Bools, proof: int) -> bool:
    """Whether the rows come at one interval, with none overdue, which is how divergence looks."""
    rows = np.flatnonzero(real)
    if not proof <= len(rows) < len(real):
        return False
    gaps = np.diff(rows)
    interval = gaps.max() if len(gaps) else rows[0] + 1
    # Loops also evaluate in their first and last rows, whatever the interval.
    inner = gaps[int(rows[0] == 0) : len(gaps) - int(rows[-1] == len(real) - 1)]
    on_time = rows[0] <= interval and len(real) - 1 - rows[-1] < interval
    # One gap among a few rows, as in 1, NaN, 3, is no pattern.
    sparse = len(real) - len(rows) >= max(2, len(rows) - 2)
    return bool(interval > 1 and sparse and on_time and (inner == interval).all())
