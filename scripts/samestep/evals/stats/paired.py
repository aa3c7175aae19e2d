"""Intervals and tests for two systems scored on the same items."""

import math
from dataclasses import dataclass

import numpy as np

from samestep.model import Floats, Indices
from samestep.stats import ALPHA, Estimate, t_quantile

POWER = 0.8
RESAMPLES = 1999
# Past this many nonzero differences the t distribution is as good as resampling.
_FLIP_UP_TO = 500

Interval = tuple[float, float]


@dataclass(frozen=True)
class Difference:
    """Candidate minus baseline. With too few items to see a spread, only `delta` is known."""

    delta: float
    method: str
    interval: Interval | None = None
    p_value: float | None = None
    se: float | None = None
    df: float = math.inf

    @property
    def significant(self) -> bool:
        """The test and the interval can disagree, and then the answer is no."""
        if self.interval is None or self.p_value is None:
            return False
        return self.p_value < ALPHA and not self.interval[0] <= 0 <= self.interval[1]


def generator() -> np.random.Generator:
    """The same files give the same answer every time."""
    return np.random.default_rng(0)


def is_binary(scores: Floats) -> bool:
    return bool(((scores == 0) | (scores == 1)).all())


def mcnemar_p(gained: int, lost: int) -> float:
    """The exact two-sided test on the items where the two sides disagree."""
    from scipy import special

    if gained == lost:
        return 1.0
    return min(1.0, 2 * float(special.bdtr(min(gained, lost), gained + lost, 0.5)))


def right_or_wrong(gained: int, lost: int, n: int) -> Difference:
    """Exact McNemar, with the interval of Bonett and Price (2012)."""
    up, down = (gained + 1) / (n + 2), (lost + 1) / (n + 2)
    se = math.sqrt((up + down - (up - down) ** 2) / (n + 2))
    low, high = Estimate(up - down, se, math.inf).interval()
    return Difference(
        (gained - lost) / n,
        "exact McNemar test, Bonett-Price interval",
        (max(low, -1.0), min(high, 1.0)),
        mcnemar_p(gained, lost),
        se,
    )


def mean_estimate(values: Floats, clusters: Indices | None = None) -> Estimate | None:
    """A mean with its standard error, clustered as in Miller (2024). None for a single unit."""
    centred = values - values.mean()
    sums = centred if clusters is None else _cluster_sums(centred, clusters)
    units = len(sums)
    if units < 2:
        return None
    se = math.sqrt(units / (units - 1) * float(sums @ sums)) / len(values)
    return Estimate(float(values.mean()), se, units - 1)


def _cluster_sums(values: Floats, clusters: Indices) -> Floats:
    return np.bincount(clusters, values)[np.bincount(clusters) > 0].astype(np.float64)


def sign_flip_p(differences: Floats) -> float:
    """How often swapping the two sides at random gives a sum as far from zero."""
    n = len(differences)
    exact = 2**n <= RESAMPLES
    flips = (
        np.arange(2**n)[:, None] >> np.arange(n) & 1
        if exact
        else generator().integers(2, size=(RESAMPLES, n), dtype=np.int8)
    )
    total = differences.sum()
    as_far = int((np.abs(total - 2 * (flips @ differences)) >= abs(total) * (1 - 1e-9)).sum())
    if exact:
        return float(as_far / 2**n)
    # Resampling cannot resolve a smaller p-value, so the other test speaks for it.
    return (as_far + 1) / (RESAMPLES + 1) if as_far else 0.0


def of_means(candidate: Floats, baseline: Floats, clusters: Indices | None = None) -> Difference:
    """The difference between two means over the same items."""
    if clusters is None and is_binary(candidate) and is_binary(baseline):
        gained, lost = int((candidate > baseline).sum()), int((candidate < baseline).sum())
        return right_or_wrong(gained, lost, len(candidate))
    differences = candidate - baseline
    # Rounding in the last digits can lean one way, and is no evidence of anything.
    differences[np.abs(differences) <= 1e-12 * np.abs(baseline)] = 0
    method = "paired t test" if clusters is None else "clustered t test"
    estimate = mean_estimate(differences, clusters)
    if estimate is None:
        return Difference(float(differences.mean()), method)
    if not differences.any():
        return Difference(0.0, method, p_value=1.0)
    p_value = estimate.p_value
    # The t test is too eager when a few items carry the whole difference.
    units = differences if clusters is None else _cluster_sums(differences, clusters)
    if p_value < ALPHA and len(moved := units[units != 0]) <= _FLIP_UP_TO:
        flipped = max(sign_flip_p(moved), 2.0 ** (1 - len(moved)))
        p_value, method = max(p_value, flipped), f"{method}, checked by sign flips"
    return Difference(
        estimate.value, method, estimate.interval(), p_value, estimate.se, estimate.df
    )


def wilson(right: float, n: int) -> Interval:
    z = t_quantile(1 - ALPHA / 2, math.inf)
    centre = (right + z * z / 2) / (n + z * z)
    half = z * math.sqrt(right * (n - right) / n + z * z / 4) / (n + z * z)
    return max(0.0, centre - half), min(1.0, centre + half)


def mean_interval(values: Floats, clusters: Indices | None = None) -> Interval | None:
    """The interval of one side's own mean."""
    if clusters is None and is_binary(values):
        return wilson(float(values.sum()), len(values))
    estimate = mean_estimate(values, clusters)
    return estimate.interval() if estimate and estimate.se > 0 else None


def detectable(se: float, df: float = math.inf) -> float:
    """The smallest true difference that is found four times in five at this standard error."""
    return (t_quantile(1 - ALPHA / 2, df) + t_quantile(POWER, df)) * se


def items_needed(variance: float, effect: float) -> int:
    """How many items it takes to detect `effect`, given the variance of one item's difference."""
    return math.ceil(variance * (detectable(1.0) / effect) ** 2)
