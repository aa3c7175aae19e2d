"""Made-up runs for tests of the analysis."""

import math

import numpy as np

from samestep.model import Arm, Run, Series
from support.logs import write


def series(values, steps=None, **axes):
    values = np.array(values, dtype=float)
    steps = np.arange(1, len(values) + 1) * 100 if steps is None else steps
    columns = {axis: np.array(column, dtype=float) for axis, column in axes.items()}
    return Series(values, np.array(steps, dtype=float), **columns)


def run(name, metrics, **facts):
    """`metrics` maps a key to a `Series`, or to values that are 100 steps apart."""
    metrics = {
        key: item if isinstance(item, Series) else series(item) for key, item in metrics.items()
    }
    return Run(name, name, "test", metrics, step_key="step", **facts)


def rising(final, points=20):
    """A curve that is still climbing when it ends at `final`."""
    return [final - 0.3 * (1 - (index + 1) / points) for index in range(points)]


def group(name, finals, config=None, status="finished", key="val/acc", points=20):
    """One run for each final value, differing only in seed."""
    seeds = (
        run(
            f"{name}-s{seed}",
            {key: rising(final, points)},
            config={**(config or {}), "seed": seed},
            status=status,
        )
        for seed, final in enumerate(finals)
    )
    return Arm(name, tuple(seeds))


def cosine(peak, length, done):
    return [peak * (1 + math.cos(math.pi * index / length)) / 2 for index in range(1, done + 1)]


def write_run(folder, columns, config=None):
    """A run folder with `metrics.csv`, in which None is an empty cell, and `config.json`."""
    rows = [columns, *zip(*columns.values(), strict=True)]
    text = "".join(
        ",".join("" if cell is None else str(cell) for cell in row) + "\n" for row in rows
    )
    if config is not None:
        write(f"{folder}/config.json", config)
    return write(f"{folder}/metrics.csv", text).parent
