"""Statistics that curves and evaluations share. Imports `scipy.special` only, for start-up time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from samestep.model import Floats

ALPHA = 0.05


@dataclass(frozen=True)
class Estimate:
    """A value with its standard error. `df` is infinite when the spread is taken as known."""

    value: float
    se: float
    df: float

    def interval(self, alpha: float = ALPHA) -> tuple[float, float]:
        half = t_quantile(1 - alpha / 2, self.df) * self.se
        return self.value - half, self.value + half

    @property
    def p_value(self) -> float:
        """Two-sided, against zero."""
        from scipy import special

        if self.se == 0:
            return 1.0 if self.value == 0 else 0.0
        tail = -abs(self.value) / self.se
        return 2 * float(
            special.ndtr(tail) if self.df == math.inf else special.stdtr(self.df, tail)
        )


def t_quantile(probability: float, df: float) -> float:
    from scipy import special

    if df == math.inf:
        return float(special.ndtri(probability))
    return float(special.stdtrit(df, probability))


def contrast(groups: Sequence[ArrayLike], weights: Sequence[float]) -> Estimate | None:
    """A weighted sum of group means, with Satterthwaite's degrees of freedom.

    None when a group has one value, or no group varies: the spread is then unknown, not zero.
    """
    samples = [np.asarray(group, dtype=np.float64) for group in groups]
    sizes = np.array([len(sample) for sample in samples])
    if sizes.min() < 2 or all(np.ptp(sample) == 0 for sample in samples):
        return None
    with np.errstate(over="ignore", invalid="ignore"):
        parts = np.square(weights) * np.array([sample.var(ddof=1) for sample in samples]) / sizes
    if not 0 < parts.sum() < math.inf:
        return None
    shares = parts / parts.sum()
    value = sum(weight * sample.mean() for weight, sample in zip(weights, samples, strict=True))
    return Estimate(
        float(value), math.sqrt(parts.sum()), float(1 / (shares**2 / (sizes - 1)).sum())
    )


def welch(first: ArrayLike, second: ArrayLike) -> Estimate | None:
    """The mean of `first` minus the mean of `second`, without assuming equal variances."""
    return contrast([first, second], [1, -1])


def holm(p_values: ArrayLike) -> Floats:
    """Adjusted p-values that bound the chance of any false positive."""
    p = np.asarray(p_values, dtype=np.float64)
    order = np.argsort(p)
    adjusted = np.empty_like(p)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1.0)


def benjamini_hochberg(p_values: ArrayLike) -> Floats:
    """Adjusted p-values that bound the expected share of false positives."""
    p = np.asarray(p_values, dtype=np.float64)
    order = np.argsort(p)[::-1]
    adjusted = np.empty_like(p)
    adjusted[order] = np.minimum.accumulate(p[order] * len(p) / np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1.0)
