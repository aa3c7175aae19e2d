"""How often `eval` finds a gap between two equal models. Exits 1 if that is clearly over 5%.

    python -m benchmarks.eval_verdicts [TRIALS]

It counts gaps that pass the test. A `strong` verdict needs that and more, so it is rarer still.
"""

import sys
from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import stats

from samestep.evals.cells import texts
from samestep.evals.measures import MAIN, Measure
from samestep.evals.model import Items
from samestep.evals.pairing import Pair, compare

SIZES = (20, 50, 500)
Random = np.random.Generator
# Given the number of items, draws them, and gives a function that draws one side's seeds.
Scenario = Callable[[Random, int], Callable[[], list[dict]]]


def right_or_wrong(random: Random, n: int):
    ease = random.beta(2, 1, n)
    return lambda: [{MAIN: 1.0 * (random.random(n) < ease)}]


def skewed_scores(random: Random, n: int):
    level = random.lognormal(size=n)
    return lambda: [{MAIN: level * random.lognormal(size=n)}]


def five_repeats(random: Random, n: int):
    ease = random.beta(0.5, 0.2, n)
    return lambda: [{MAIN: random.binomial(5, ease) / 5}]


def clusters_of_five(random: Random, n: int):
    cluster = texts(map(str, np.arange(n) // 5))
    return lambda: [
        {MAIN: 1.0 * (random.random(n) < random.beta(1, 1, n // 5).repeat(5)), "cluster": cluster}
    ]


def three_seeds(random: Random, n: int):
    return lambda: [{MAIN: 1.0 * (random.random(n) < p)} for p in random.normal(0.7, 0.08, 3)]


def classifier(random: Random, n: int):
    labels = np.arange(n) % 3 == 0
    label, hardness = texts(map(str, 1 * labels)), random.normal(size=n)

    def side() -> list[dict]:
        margin = 1.5 * labels + hardness + random.normal(size=n)
        return [
            {
                MAIN: margin,
                "margin": margin,
                "label": label,
                "prediction": texts(map(str, 1 * (margin > 1))),
            }
        ]

    return side


SCENARIOS: dict[str, tuple[Scenario, Measure]] = {
    "right or wrong": (right_or_wrong, Measure("accuracy")),
    "skewed scores": (skewed_scores, Measure("score")),
    "five repeats an item": (five_repeats, Measure("accuracy")),
    "clusters of five": (clusters_of_five, Measure("accuracy")),
    "three seeds a side": (three_seeds, Measure("accuracy")),
    "F1": (classifier, Measure("f1", kind="f1")),
    "AUROC": (classifier, Measure("auroc", kind="auroc")),
}


def false_gaps(name: str, n: int, trials: int) -> int:
    scenario, measure = SCENARIOS[name]
    random, found = np.random.default_rng(n), 0
    for _ in range(trials):
        draw = scenario(random, n)
        first, second = (tuple(Items(pd.DataFrame(seed)) for seed in draw()) for _ in range(2))
        outcome = compare(Pair(first, second, "1"), measure)
        found += outcome.difference.significant
    return found


def main(trials: int = 2000) -> int:
    print(f"| Equal models | {' | '.join(f'{n} items' for n in SIZES)} |\n{'| --- ' * 4}|")
    most = 0
    for name in SCENARIOS:
        counts = [false_gaps(name, n, trials) for n in SIZES]
        print(f"| {name} | {' | '.join(f'{c / trials:.1%}' for c in counts)} |", flush=True)
        most = max(most, *counts)
    return int(stats.binom.sf(most - 1, trials, 0.05) < 0.05 / len(SCENARIOS) / len(SIZES))


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
