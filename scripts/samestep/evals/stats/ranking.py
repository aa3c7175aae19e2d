"""How well a score separates positive items from negative ones, at every threshold."""

import math
from dataclasses import dataclass

import numpy as np

from samestep.evals.stats.paired import Difference
from samestep.model import Bools, Floats, Indices
from samestep.stats import Estimate

# With fewer items of a class, the spread of AUROC cannot be estimated.
_FEWEST_PER_CLASS = 5
_CURVE_POINTS = 200


@dataclass(frozen=True, eq=False)
class Levels:
    """The distinct scores in rising order, the items of each class at each, and each item's own."""

    scores: Floats
    positives: Indices
    negatives: Indices
    # Twice the position of the item's score, plus one if the item is positive.
    cell: Indices


def levels(positive: Bools, scores: Floats) -> Levels | None:
    """None without items of both classes."""
    if not 0 < positive.sum() < len(positive):
        return None
    distinct, cell = np.unique(scores, return_inverse=True)
    cell = 2 * cell + positive
    counts = np.bincount(cell, minlength=2 * len(distinct))
    return Levels(distinct, counts[1::2], counts[::2], cell)


def _placed(found: Levels) -> tuple[Floats, Floats]:
    """The placement of a negative item at each score, and that of a positive one."""
    positives, negatives = found.positives, found.negatives
    above = 1 - (np.cumsum(positives) - positives / 2) / positives.sum()
    return above, (np.cumsum(negatives) - negatives / 2) / negatives.sum()


def placements(found: Levels) -> Floats:
    """For each item, the share of the other class that it is ranked correctly against."""
    return np.column_stack(_placed(found)).ravel()[found.cell]


def contributions(found: Levels) -> Floats:
    """Each item's pull on AUROC, shifted so that the mean is AUROC itself."""
    above, below = _placed(found)
    share = found.positives.sum() / len(found.cell)
    area = below @ found.positives / found.positives.sum()
    pulls = np.column_stack([(above - area) / (1 - share), (below - area) / share])
    return np.asarray(area + pulls.ravel()[found.cell])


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


def sweep(found: Levels) -> Sweep:
    thresholds, hits = found.scores[::-1], np.cumsum(found.positives[::-1])
    called = hits + np.cumsum(found.negatives[::-1])
    n, positives = int(called[-1]), int(hits[-1])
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
