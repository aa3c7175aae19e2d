"""Adds up a claim's signs for each way of reading it, with the weights in `weights.txt`.

`python -m benchmarks.hook.fit` writes that file from labelled replies. A line `[group]` is
followed by that group's signs, each with a tab and then its weight for each reading, in tenths.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from pathlib import Path

from samestep.gate.claims.signs import START, Signs

WEIGHTS = Path(__file__).with_name("weights.txt")
UNSOUND = ("no step", "two steps")
SOUND = ("aligned", "withheld", "one run", "not training", "not asserted")
READINGS = (*UNSOUND, *SOUND)

Weights = dict[str, dict[str, str]]


def share(group: str, count: int) -> float:
    """What each of a group's `count` signs counts for, so that more words are not more proof."""
    return 1.0 if group in (START, "shape") else 4 / math.sqrt(count + 3)


def tally(signs: Signs, weights: Weights) -> float:
    """Above zero where the unsound readings outweigh the sound ones."""
    totals = [0.0] * len(READINGS)
    for group, found in signs.items():
        known = weights.get(group, {})
        rows = [_numbers(known[sign]) for sign in found if sign in known]
        for index, column in enumerate(zip(*rows)):
            totals[index] += share(group, len(found)) * sum(column) / 10
    return _smooth_maximum(totals[: len(UNSOUND)]) - _smooth_maximum(totals[len(UNSOUND) :])


def _smooth_maximum(totals: Sequence[float]) -> float:
    top = max(totals)
    return top + math.log(sum(math.exp(total - top) for total in totals))


@functools.cache
def _numbers(row: str) -> list[int]:
    return list(map(int, row.split()))


@functools.cache
def load(path: Path = WEIGHTS) -> Weights:
    """Rows stay text until they are needed, as a reply has few of the signs."""
    groups = {}
    for section in path.read_text(encoding="utf-8").split("\n\n")[1:]:
        header, *cells = section.rstrip("\n").replace("\t", "\n").split("\n")
        groups[header[1:-1]] = dict(zip(cells[::2], cells[1::2]))
    return groups
