"""Agreement between judges or raters, beyond what chance gives."""

import math

import numpy as np

from samestep.model import Floats
from samestep.stats import Estimate


def kappa(table: Floats) -> Estimate | None:
    """Cohen's kappa, with the standard error of Fleiss, Cohen and Everitt (1969).

    None when both raters only ever give one answer.
    """
    shares = table / table.sum()
    rows, columns = shares.sum(1), shares.sum(0)
    chance = float(rows @ columns)
    if chance > 1 - 1e-12:
        return None
    value = (float(np.trace(shares)) - chance) / (1 - chance)
    pull = np.eye(len(table)) - (columns[:, None] + rows[None, :]) * (1 - value)
    variance = (shares * pull**2).sum() - (value - chance * (1 - value)) ** 2
    return Estimate(value, math.sqrt(max(variance, 0) / table.sum()) / (1 - chance), math.inf)


def krippendorff(counts: Floats, values: Floats | None = None) -> float | None:
    """Krippendorff's alpha from how many raters gave each item (row) each answer (column).

    With the answers' `values` it is the interval form; without, answers are only same or different.
    """
    counts = counts[counts.sum(1) > 1]
    pairs = (counts / (counts.sum(1, keepdims=True) - 1)).T @ counts
    apart = 1 - np.eye(len(pairs)) if values is None else np.subtract.outer(values, values) ** 2
    totals = counts.sum(0)
    expected = float(totals @ apart @ totals)
    if expected == 0:
        return None
    return 1 - float((totals.sum() - 1) * (pairs * apart).sum()) / expected
