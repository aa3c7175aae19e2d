"""Trains the ablation of this example, in under a minute on a CPU.

    .venv/bin/python examples/rebuttal/train.py [FOLDER]

The network, the data and the teacher are those of ../train.py.
"""

import csv
import runpy
import sys
from pathlib import Path

import yaml

HERE = Path(__file__).parent
SEEDS = 4
BASELINE = {"epochs": 30, "distill_weight": 0.0}
CHANGES = {
    "baseline": {},
    "distill": {"distill_weight": 0.5},
    "wide": {"hidden_size": 128},
    "wide-distill": {"hidden_size": 128, "distill_weight": 0.5},
    "no-momentum": {"momentum": 0.0},
}


def record(folder, config, history):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    rows = [{"step": step, **metrics} for step, metrics in history]
    with (folder / "metrics.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0], lineterminator="\n")
        writer.writeheader()
        writer.writerows({key: f"{value:.6g}" for key, value in row.items()} for row in rows)


if __name__ == "__main__":
    digits = runpy.run_path(str(HERE.parent / "train.py"))
    out = Path(sys.argv[1]) if sys.argv[1:] else HERE / "runs"
    soft_labels = digits["teachers_predictions"]()
    for name, change in CHANGES.items():
        for seed in range(SEEDS):
            config = digits["RECIPE"] | BASELINE | change | {"seed": seed}
            record(out / f"{name}-s{seed}", config, digits["train"](config, soft_labels))
