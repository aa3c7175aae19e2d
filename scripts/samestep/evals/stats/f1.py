"""F1 from class numbers. `classes` marks the ones that are averaged: all, or the positive one."""

import numpy as np

from samestep.evals.stats.paired import RESAMPLES, Difference, generator
from samestep.model import Bools, Floats, Indices
from samestep.stats import ALPHA

# Classes times distinct (label, prediction, prediction) triples.
_RESAMPLE_UP_TO = 60_000


def per_class(labels: Indices, predictions: Indices, size: int) -> Floats:
    both = np.bincount(labels, minlength=size) + np.bincount(predictions, minlength=size)
    hits = np.bincount(labels, labels == predictions, size)
    return np.asarray(2 * hits / np.maximum(both, 1), dtype=np.float64)


def contributions(labels: Indices, predictions: Indices, classes: Bools) -> Floats:
    """Each item's pull on F1 by the delta method, shifted so that the mean is F1 itself."""
    size, hit = len(classes), labels == predictions
    both = np.bincount(labels, minlength=size) + np.bincount(predictions, minlength=size)
    counted = classes & (both > 0)
    if not counted.any():
        return np.zeros(len(labels))
    each = per_class(labels, predictions, size)
    weight = counted * len(labels) / np.maximum(both, 1) / counted.sum()
    pull = weight[labels] * (2 * hit - each[labels]) - (weight * each)[predictions]
    return np.asarray(each[counted].mean() + pull, dtype=np.float64)


def resampled(
    labels: Indices, candidate: Indices, baseline: Indices, classes: Bools
) -> Difference | None:
    """A paired bootstrap interval and a permutation test. None where that would be slow.

    Items with the same label and predictions are interchangeable, so their counts are resampled.
    """
    size = len(classes)
    cells, counts = np.unique((labels * size + candidate) * size + baseline, return_counts=True)
    if len(cells) * size > _RESAMPLE_UP_TO:
        return None
    truth, first, second = cells // size**2, cells // size % size, cells % size

    def tally(weights: Floats, predicted: Indices) -> Floats:
        one_hot = np.eye(size)
        hits = one_hot[truth] * (truth == predicted)[:, None]
        return np.stack([weights @ hits, weights @ (one_hot[truth] + one_hot[predicted])])

    def score(tallies: Floats) -> Floats:
        hits, both = tallies
        counted = classes & (both > 0)
        each = 2 * hits / np.maximum(both, 1) * counted
        return np.asarray(each.sum(-1) / np.maximum(counted.sum(-1), 1), dtype=np.float64)

    def gap(kept: Floats, swapped: Floats) -> Floats:
        return score(tally(kept, first) + tally(swapped, second)) - score(
            tally(kept, second) + tally(swapped, first)
        )

    random, n = generator(), len(labels)
    delta = float(gap(counts.astype(np.float64), np.zeros(len(cells))))
    drawn = random.multinomial(n, counts / n, RESAMPLES).astype(np.float64)
    gaps = score(tally(drawn, first)) - score(tally(drawn, second))
    swapped = random.binomial(counts, 0.5, (RESAMPLES, len(cells))).astype(np.float64)
    as_far = int((np.abs(gap(counts - swapped, swapped)) >= abs(delta) - 1e-12).sum())
    low, high = np.quantile(gaps, [ALPHA / 2, 1 - ALPHA / 2])
    varies = high > low
    return Difference(
        delta,
        "permutation test, paired bootstrap interval",
        (float(low), float(high)) if varies else None,
        (as_far + 1) / (RESAMPLES + 1),
        float(gaps.std(ddof=1)) if varies else None,
    )
