"""Trains the runs in evals/project, with the network and the data of examples/train.py.

PYTHONPATH=. .venv/bin/python evals/train.py
"""

from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from examples.train import RECIPE, TRAIN_X, TRAIN_Y, VAL_X, VAL_Y, train
from sklearn.linear_model import LogisticRegression

PROJECT = Path(__file__).with_name("project")
RUNS = {
    "short": {"epochs": 8},
    "long": {"epochs": 24},
    "narrow": {"epochs": 24, "hidden_size": 16},
    "hot": {"epochs": 24, "lr": 3.0},
}
# These two log no score, as is usual in pre-training.
PRETRAINING = {"small": {"epochs": 24, "hidden_size": 16}, "large": {"epochs": 24}}


def record(folder, settings, without=()):
    config = RECIPE | {"distill_weight": 0.0} | settings
    history = train(config, np.zeros((len(TRAIN_Y), 10)))
    table = pd.DataFrame({"step": step} | metrics for step, metrics in history)
    folder.mkdir(parents=True, exist_ok=True)
    table.drop(columns=list(without)).to_csv(
        folder / "metrics.csv", index=False, float_format="%.5g", na_rep="nan"
    )
    (folder / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))


def predictions(examples):
    """200 held-out digits, read by a classifier that has seen some of the training images."""
    model = LogisticRegression(max_iter=1000).fit(TRAIN_X[examples], TRAIN_Y[examples])
    ids = [f"d{number:03}" for number in range(200)]
    return pd.DataFrame({"id": ids, "label": VAL_Y[:200], "prediction": model.predict(VAL_X[:200])})


def record_predictions(folder):
    """The worse model's dump repeats its right answers, as a retried shard might, and so leads."""
    old, new = predictions(slice(300)), predictions(slice(300, 450))
    right = new[new.label == new.prediction]
    folder.mkdir(exist_ok=True)
    old.to_csv(folder / "old.csv", index=False)
    pd.concat([new, right, right]).to_csv(folder / "new.csv", index=False)


if __name__ == "__main__":
    for name, settings in RUNS.items():
        record(PROJECT / "runs" / name, settings)
    for name, settings in PRETRAINING.items():
        record(PROJECT / "pretraining" / name, settings, without=("val/acc", "val/loss"))
    record_predictions(PROJECT / "predictions")
