"""Whether a model that says 80% is right 80% of the time."""

from dataclasses import dataclass

import numpy as np

from samestep.evals.stats.paired import RESAMPLES, generator
from samestep.model import Bools, Floats

BINS = 15
_FEWEST_IN_A_BIN = 12


@dataclass(frozen=True)
class Calibration:
    """Expected calibration error over bins of equal mass.

    The estimate is biased up. A perfectly calibrated model with the same confidences scores `floor`
    on average, and stays under `ceiling` 19 times in 20.
    """

    ece: float
    floor: float
    ceiling: float
    confidence: tuple[float, ...]
    accuracy: tuple[float, ...]
    n: tuple[int, ...]


def calibration(confidence: Floats, right: Bools) -> Calibration:
    # Edges rather than ranks, so that the order of tied items has no say.
    count = min(BINS, max(1, len(confidence) // _FEWEST_IN_A_BIN))
    edges = np.sort(confidence)[np.arange(1, count) * len(confidence) // count]
    # With so few edges, counting those passed is quicker than a search.
    bins = sum((confidence >= edge for edge in edges), np.zeros(len(confidence), np.uint8))
    sizes = np.bincount(bins)
    filled = sizes > 0
    n = sizes[filled]
    said = np.bincount(bins, confidence)[filled] / n
    seen = np.bincount(bins, right)[filled] / n
    perfect = generator().binomial(n, said.clip(0, 1), (RESAMPLES, len(n))) / n
    errors = np.abs(perfect - said) @ n / n.sum()
    return Calibration(
        float(np.abs(seen - said) @ n / n.sum()),
        float(errors.mean()),
        float(np.quantile(errors, 0.95)),
        tuple(said.tolist()),
        tuple(seen.tolist()),
        tuple(n.tolist()),
    )
