"""Best against last, over the checkpoints of one run."""

from collections.abc import Iterator, Sequence

import numpy as np

from samestep.evals.integrity.audit import Finding
from samestep.evals.results import Action, Checkpoints
from samestep.evals.stats.paired import Interval
from samestep.wording import number


def best_of(values: Sequence[float], sign: int) -> int:
    """The position of the best value; of equal ones, the latest."""
    return len(values) - 1 - int(np.argmax(sign * np.array(values[::-1])))


def summary(
    steps: Sequence[int], values: Sequence[float], sign: int, interval: Interval | None = None
) -> Checkpoints:
    best = best_of(values, sign)
    neighbours = [values[at] for at in (best - 1, best + 1) if 0 <= at < len(values)]
    return Checkpoints(
        tuple(steps),
        tuple(values),
        steps[best],
        values[best],
        values[-1],
        float(np.mean(neighbours)),
        values[best] - values[-1],
        interval,
    )


def findings(found: Checkpoints | None, name: str, baseline: float | None) -> Iterator[Finding]:
    """`baseline` is the value that the last checkpoint significantly differs from, if it does."""
    if found is None:
        return
    if found.best_step != found.steps[-1]:
        yield Finding(
            "best-is-not-last",
            f"{name} is the last of {len(found.steps)} checkpoints ({number(found.last, 4)}). The "
            f"best is {found.best_step} ({number(found.best, 4)}, its neighbours "
            f"{number(found.near_best, 4)}); chosen on these items, that value is optimistic.",
            Action("Choose the checkpoint on other items than the ones reported.", "an evaluation"),
        )
    earlier = found.values[-3:-1]
    if baseline is not None and all((v - baseline) * (found.last - baseline) <= 0 for v in earlier):
        message = f"The gap appears only at the last checkpoint of {name}, not just before it."
        yield Finding(
            "lone-checkpoint", message, because="the checkpoints before the last do not show it"
        )
