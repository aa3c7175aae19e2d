"""How well a score separates positive items from negative ones, at every threshold."""

import math
from dataclasses import dataclass

import numpy as np

from samestep.evals.stats.paired import Difference
from samestep.model import Bools, Floats
from samestep.stats import Estimate

# With fewer items of a class, the spread of AUROC cannot be estimated.
_FEWEST_PER_CLASS = 5
_CURVE_POINTS = 200


def placements(positive: Bools, scores: Floats) -> Floats:
    """For each item, the share of the other class that it is ranked correctly against."""
    _, level = np.unique(scores, return_inverse=True)
    positives = np.bincount(level, positive)
    negatives = np.bincount(level) - positives
    below = (np.cumsum(negatives) - negatives / 2) / negatives.sum()
    above = 1 - (np.cumsum(positives) - positives / 2) / positives.sum()
    return np.asarray(np.where(positive, below[level], above[level]))


def contributions(positive: Bools, scores: Floats) -> Floats:
    """Each item's pull on AUROC, shifted so that the mean is AUROC itself."""
    placed = placements(positive, scores)
    area, share = placed[positive].mean(), positive.mean()
    return np.asarray(area + (placed - area) / np.where(positive, share, 1 - share))


def delong(positive: Bools, candidate: Floats, baseline: Floats) -> Difference:
    """The test of DeLong, DeLong and Clarke-Pearson (1988), from each side's `contributions`."""
    moved = candidate - baseline
    delta, method = float(moved.mean()), "DeLong test"
    parts = moved[positive], moved[~positive]
    if min(map(len, parts)) < _FEWEST_PER_CLASS:
        return Difference(delta, method)
    se = math.sqrt(sum(len(part) * part.var(ddof=1) for part in parts)) / len(moved)
    if se < 1e-12:
        return Difference(delta, method, p_value=1.0 if abs(delta) < 1e-12 else None)
    estimate = Estimate(delta, se, math.inf)
    return Difference(delta, method, estimate.interval(), estimate.p_value, se)


@dataclass(frozen=True)
class Sweep:
    """Calling an item positive from each threshold up. The lists are parallel and thinned.

    The best values are chosen on these very items, so they are optimistic.
    """

    auroc: float
    average_precision: float
    best_accuracy: float
    best_f1: float
    best_f1_threshold: float
    threshold: tuple[float, ...]
    recall: tuple[float, ...]
    precision: tuple[float, ...]
    false_positive_rate: tuple[float, ...]
    accuracy: tuple[float, ...]
    f1: tuple[float, ...]


def sweep(positive: Bools, scores: Floats) -> Sweep:
    """Needs items of both classes."""
    ordered, of_positives = np.sort(scores), np.sort(scores[positive])
    n, positives = len(scores), len(of_positives)
    thresholds, first = np.unique(ordered, return_index=True)
    hits = (positives - np.searchsorted(of_positives, thresholds))[::-1]
    called, thresholds = (n - first)[::-1], thresholds[::-1]
    recall, precision = hits / positives, hits / called
    false_rate = (called - hits) / (n - positives)
    accuracy, f1 = (n - positives - called + 2 * hits) / n, 2 * hits / (called + positives)
    kept = np.unique(np.linspace(0, len(hits) - 1, _CURVE_POINTS).round().astype(np.intp))
    return Sweep(
        float(np.trapezoid(np.r_[0, recall], np.r_[0, false_rate])),
        float(np.diff(recall, prepend=0) @ precision),
        max(float(accuracy.max()), 1 - positives / n),
        float(f1.max()),
        float(thresholds[f1.argmax()]),
        *(
            tuple(values[kept].tolist())
            for values in (thresholds, recall, precision, false_rate, accuracy, f1)
        ),
    )
