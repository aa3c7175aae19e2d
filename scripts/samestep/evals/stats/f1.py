"""F1 from class numbers. `classes` marks the ones that are averaged: all, or the positive one."""

import numpy as np

from samestep.evals.stats.paired import RESAMPLES, Difference, generator
from samestep.model import Bools, Floats, Indices
from samestep.stats import ALPHA

# Classes times distinct (label, prediction, prediction) triples.
_RESAMPLE_UP_TO = 60_000


def per_class(labels: Indices, predictions: Indices, size: int) -> Floats:
    return _scores(_outcomes(labels, predictions), predictions, size)[0]


def _outcomes(labels: Indices, predictions: Indices) -> Indices:
    """Twice each item's label, plus one if it was predicted."""
    outcomes = 2 * labels
    outcomes += labels == predictions
    return outcomes


def _scores(outcomes: Indices, predictions: Indices, size: int) -> tuple[Floats, Indices]:
    """Each class's F1, and how often it is a label or a prediction."""
    misses, hits = np.bincount(outcomes, minlength=2 * size).reshape(size, 2).T
    both = misses + hits + np.bincount(predictions, minlength=size)
    return 2 * hits / np.maximum(both, 1), both


def contributions(labels: Indices, predictions: Indices, classes: Bools) -> Floats:
    """Each item's pull on F1 by the delta method, shifted so that the mean is F1 itself."""
    outcomes = _outcomes(labels, predictions)
    each, both = _scores(outcomes, predictions, len(classes))
    counted = classes & (both > 0)
    if not counted.any():
        return np.zeros(len(labels))
    weight = counted * len(labels) / np.maximum(both, 1) / counted.sum()
    pull = np.column_stack([weight * -each, weight * (2 - each)]).ravel()[outcomes]
    pull -= (weight * each)[predictions]
    pull += each[counted].mean()
    return np.asarray(pull, dtype=np.float64)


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
