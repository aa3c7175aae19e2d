"""Backtest the catch-up projection on finished runs, cut short.

    python -m benchmarks.projections FOLDER...

Each run's leading score and leading loss is cut at 20% to 60% of its length. The goal is the value
that the run really had 25%, 50% and 75% further on, and the truth is where it first got there. Both
are read from a running median of five points, so that one lucky checkpoint is not a crossing.
"""

import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np
from scipy.ndimage import median_filter

from samestep.curves.align import Curve
from samestep.curves.axis import has_axis
from samestep.curves.dynamics import first_reached
from samestep.curves.metric_names import meanings, prominence
from samestep.curves.outlook import catch_up
from samestep.curves.projection import Projection, level_at
from samestep.model import Run
from samestep.sources.load import load_runs

CUTS, FURTHER = (0.2, 0.3, 0.4, 0.5, 0.6), (1.25, 1.5, 1.75)


def questions(run: Run) -> Iterator[tuple[Projection, float, float]]:
    """Each projection, with the true crossing and the position at which it was made."""
    axis = "step" if has_axis(run, "step") else "epoch"
    known = sorted(meanings(run.metrics).items(), key=lambda item: prominence(item[1]))
    for role in ("target", "proxy"):
        key, sense = next((item for item in known if item[1].role == role), (None, None))
        curve = Curve.of(run.metrics.get(key), axis)
        if curve is None or sense.higher_is_better is None or len(curve) < 40:
            continue
        smooth = Curve(curve.positions, median_filter(curve.values, 5, mode="nearest"))
        for share, further in product(CUTS, FURTHER):
            cut = share * curve.last
            goal = smooth.at(further * cut).value
            truth = first_reached(smooth, goal, sense.higher_is_better)
            if further * cut <= curve.last and truth is not None and truth > cut:
                early = {
                    name: series.take(series.axis(axis) <= cut)
                    for name, series in run.metrics.items()
                    if series.axis(axis) is not None
                }
                so_far = replace(
                    run, metrics={name: series for name, series in early.items() if len(series)}
                )
                yield (
                    catch_up(
                        so_far, axis, curve.until(cut), level_at(goal), sense.higher_is_better
                    ),
                    truth,
                    cut,
                )


def main(folders: list[str]) -> None:
    runs = [run for folder in folders for run in load_runs([folder]).runs]
    by_run = [found for run in runs if (found := list(questions(run)))]
    asked = [question for found in by_run for question in found]
    answered = [(*item.between, truth, cut) for item, truth, cut in asked if item.between]
    low, high, truth, cut = np.array(answered).reshape(-1, 4).T
    print(
        f"{len(asked)} questions on {len(by_run)} runs; answered {len(answered)} "
        f"({len(answered) / len(asked):.0%})"
    )
    print(
        f"The range held in {np.mean((low <= truth) & (truth <= high)):.0%}; the run was sooner "
        f"in {np.mean(truth < low):.0%} and later in {np.mean(truth > high):.0%}"
    )
    print(f"Median width of a range: {np.median((high - low) / cut):.0%} of the training so far")
    for reason, times in Counter(
        item.refusal for item, _, _ in asked if item.refusal
    ).most_common():
        print(f"  refused {times}: {reason}")


if __name__ == "__main__":
    main(sys.argv[1:])
