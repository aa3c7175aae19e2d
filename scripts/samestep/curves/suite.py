"""The interquartile mean across a suite of tasks (Agarwal et al. 2021, arXiv 2108.13264)."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from samestep.model import Floats
from samestep.stats import Estimate

_RESAMPLES = 2000


def interquartile_mean(scores: ArrayLike) -> Floats:
    """The mean of the middle half, along the last axis."""
    ordered = np.sort(np.asarray(scores, dtype=np.float64))
    cut = ordered.shape[-1] // 4
    middle: Floats = ordered[..., cut : ordered.shape[-1] - cut].mean(axis=-1)
    # Sorting puts NaN last, where it would be trimmed away unseen.
    return np.where(np.isnan(ordered[..., -1]), np.nan, middle)


def by_task(values: Sequence[float], tasks: Sequence[str | None]) -> list[Floats]:
    return [np.array(values)[[task == name for task in tasks]] for name in dict.fromkeys(tasks)]


def difference(run: Sequence[Floats], baseline: Sequence[Floats]) -> Estimate | None:
    """The difference of two IQMs, given each task's seeds. None unless every task has two.

    The paper's percentile bootstrap covers too little with few seeds, so we take only its
    standard error, undo its shrinkage, and use a t distribution.
    """
    if (
        min(map(len, [*run, *baseline])) < 2
        or not np.isfinite(np.concatenate([*run, *baseline])).all()
    ):
        return None
    error = math.hypot(_standard_error(run), _standard_error(baseline))
    value = interquartile_mean(np.concatenate(run)) - interquartile_mean(np.concatenate(baseline))
    # Only the middle half of the tasks has a say, and unequal spreads cost more.
    df = max(2.0, sum(len(seeds) - 1 for seeds in [*run, *baseline]) / 4)
    return Estimate(float(value), error, df) if error else None


def _standard_error(tasks: Sequence[Floats]) -> float:
    random = np.random.default_rng(0)
    drawn = [
        seeds.mean()
        + random.choice(seeds - seeds.mean(), (_RESAMPLES, len(seeds)))
        * math.sqrt(len(seeds) / (len(seeds) - 1))
        for seeds in tasks
    ]
    return float(interquartile_mean(np.concatenate(drawn, axis=1)).std())
