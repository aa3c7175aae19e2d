"""Levels and spreads that one wild value cannot move. Inputs are finite and not empty."""

import math

import numpy as np

from samestep.model import Floats

_MAD_TO_SD = 1.4826


def median(values: Floats) -> float:
    """Several times quicker than NumPy's on the short windows used here."""
    ordered = values.copy()
    ordered.sort()
    return ordered.item((len(values) - 1) // 2) / 2 + ordered.item(len(values) // 2) / 2


def spread(values: Floats) -> float:
    """The SD that the median absolute deviation implies."""
    return _MAD_TO_SD * median(np.abs(values - median(values)))


def noise(values: Floats) -> float:
    """The SD from one point to the next, which a trend does not inflate."""
    return spread(values[1:] - values[:-1]) / math.sqrt(2) if len(values) > 2 else 0.0


def levels(values: Floats, most: int, least_size: int = 1) -> tuple[Floats, int]:
    """The medians of at most `most` equal blocks, and their size. Spare points are left out."""
    size = min(max(least_size, -(-len(values) // most)), len(values))
    blocks = values[: len(values) // size * size].reshape(-1, size)
    # A hundred points of a block give its level well enough. An odd stride meets both halves of
    # a log that alternates.
    blocks = blocks[:, :: size // 100 | 1].copy()
    blocks.sort()
    width = blocks.shape[1]
    return blocks[:, (width - 1) // 2] / 2 + blocks[:, width // 2] / 2, size


def last_true(flags: np.ndarray) -> int:
    """The index of the last true flag, or -1."""
    return len(flags) - 1 - int(flags[::-1].argmax()) if flags.any() else -1


def change_point(above: np.ndarray) -> int:
    """The index that best splits flags into false ones before it and true ones from it on."""
    return int(np.append(0, np.cumsum(np.where(above, 1, -1))).argmin())
