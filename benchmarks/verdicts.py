"""How often `compare` names a winner, on real small trainings with three seeds an arm.

    python -m benchmarks.verdicts

Each recipe is trained 200 times. Half of the seeds give its true mean and spread, and the arms are
drawn from the other half. The runs are written to disk and read back as a user's would be.
"""

import tempfile
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from examples.train import RECIPE, TRAIN_Y, train

import samestep

RATES = (0.004, 0.005, 0.006, 0.008, 0.01, 0.013, 0.018, 0.03)
SEEDS, DRAWS = 100, 250
BANDS = ((0, 2), (2, 3.6), (3.6, 5), (3.6, np.inf))


def trained(rate: float, seed: int) -> tuple[dict, pd.DataFrame]:
    config = RECIPE | {"lr": rate, "seed": seed, "epochs": 12, "distill_weight": 0.0}
    history = train(config, np.zeros((len(TRAIN_Y), 10)))
    return config, pd.DataFrame([{"step": step, **metrics} for step, metrics in history])


def saved(folder: Path, config: dict, history: pd.DataFrame) -> samestep.Run:
    folder.mkdir()
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    history.to_csv(folder / "metrics.csv", index=False)
    return samestep.load_run(folder)


def main() -> None:
    random = np.random.default_rng(0)
    truth, pools = {}, {}
    with tempfile.TemporaryDirectory() as scratch:
        for index, rate in enumerate(RATES):
            first = 2 * SEEDS * index
            runs = [trained(rate, seed) for seed in range(first, first + 2 * SEEDS)]
            truth[rate] = np.array([history["val/acc"].iloc[-1] for _, history in runs[:SEEDS]])
            pools[rate] = [
                saved(Path(scratch, f"lr{rate}-s{run[0]['seed']}"), *run) for run in runs[SEEDS:]
            ]

    def lean(first: float, second: float) -> int:
        """1 if the first recipe is named the winner, -1 if the second is, and else 0."""
        drawn = random.permutation(SEEDS)
        result = samestep.compare(
            [pools[first][i] for i in drawn[:3]], [pools[second][i] for i in drawn[3:6]]
        )
        return 0 if result.verdict.evidence != "strong" else int(np.sign(result.rows[0].delta))

    same = [lean(rate, rate) for rate in RATES for _ in range(DRAWS)]
    print(f"Same recipe: strong in {np.mean(np.abs(same)):.1%} of {len(same)} pairs")
    outcomes = []
    for first, second in combinations(RATES, 2):
        spread = np.sqrt((truth[first].var(ddof=1) + truth[second].var(ddof=1)) / 2)
        gap = (truth[first].mean() - truth[second].mean()) / spread
        outcomes += [(abs(gap), lean(first, second) * np.sign(gap)) for _ in range(DRAWS // 2)]
    gaps, leans = np.array(outcomes).T
    for low, high in BANDS:
        band = leans[(low <= gaps) & (gaps < high)]
        print(
            f"True gap of {low} to {high} seed SDs: the right winner in {np.mean(band == 1):.1%} "
            f"and the wrong one in {np.mean(band == -1):.1%} of {len(band)} pairs"
        )


if __name__ == "__main__":
    main()
