"""Made-up curves for the checks of `diagnose` and `watch`, and a small real training."""

import json
import sys
from pathlib import Path

import numpy as np

from samestep.model import Run, Series


def falling(points=1000, noise=0.03, seed=0, floor=0.4):
    """A healthy loss at steps 1 to `points`."""
    curve = floor + 2 * np.exp(-4 * np.arange(points) / points)
    return curve + np.random.default_rng(seed).normal(0, noise, points)


def run_of(metrics, **about):
    """Each metric is spread evenly over the steps of the longest."""
    steps = max(map(len, metrics.values()))
    series = {
        key: Series(np.array(values, float), np.arange(1.0, len(values) + 1) * steps / len(values))
        for key, values in metrics.items()
    }
    return Run("run", "run", "test", series, **about)


def append(folder, first_step=1, **columns):
    """Add rows to a run's metrics.jsonl, and return the folder."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    with Path(folder, "metrics.jsonl").open("a") as file:
        for step, row in enumerate(zip(*columns.values(), strict=True), first_step):
            print(json.dumps({"step": step, **dict(zip(columns, row, strict=True))}), file=file)
    return folder


def train(folder):
    """Logistic regression, to each step that stdin names, from the last checkpoint.

    The labels of steps 150 to 152 are flipped, which makes the loss spike.
    """
    checkpoint, steps = folder / "checkpoint.npy", 400
    (folder / "config.json").write_text(json.dumps({"max_steps": steps}))
    step, *weights = np.load(checkpoint) if checkpoint.exists() else np.zeros(9)
    step, weights = int(step), np.array(weights)
    with (folder / "metrics.jsonl").open("a", buffering=1) as log:
        for line in sys.stdin:
            while step < int(line):
                step += 1
                inputs = np.random.default_rng(step).normal(size=(256, 8))
                labels = np.sign(inputs.sum(axis=1)) * (-1 if 150 <= step <= 152 else 1)
                margins = labels * (inputs @ weights)
                weights += 0.2 * (labels / (1 + np.exp(margins))) @ inputs / 256
                row = {"step": step, "loss": np.logaddexp(0, -margins).mean()}
                print(json.dumps(row), file=log)
                if step % 100 == 0:
                    np.save(checkpoint, [step, *weights])
            print(step, flush=True)


if __name__ == "__main__":
    train(Path(sys.argv[1]))
