"""Logs that real trainings wrote, against what those trainings saw (tests/data/frameworks)."""

import json
from pathlib import Path

import numpy as np
import pytest

from samestep.sources.load import load_run

DATA = Path(__file__).parents[1] / "data" / "frameworks"
EXACT, PRINTED = 1e-5, 5e-3

TRAINER = [
    ("trainer", {"loss": "loss", "eval_loss": "eval_loss"}, 1e-3),
    ("trainer/runs", {"train/loss": "loss", "eval/loss": "eval_loss"}, 1e-3),
    ("console.log", {"loss": "loss", "eval_loss": "eval_loss"}, PRINTED),
]
KERAS = [
    ("training.csv", {"loss": "loss", "val_loss": "val_loss"}, EXACT),
    ("history.json", {"loss": "loss", "val_loss": "val_loss"}, EXACT),
    ("tensorboard", {"train/epoch_loss": "loss", "validation/epoch_loss": "val_loss"}, EXACT),
    ("console.log", {"loss": "loss", "val_loss": "val_loss"}, PRINTED),
]
CASES = [
    *(
        (name, "step", *case)
        for name in ("transformers", "transformers-resumed")
        for case in TRAINER
    ),
    *((name, "epoch", *case) for name in ("keras", "keras-quiet") for case in KERAS),
    ("sb3", "step", "logs", {"rollout/ep_rew_mean": "reward"}, EXACT),
    ("sb3", "step", "console.log", {"rollout/ep_rew_mean": "reward"}, PRINTED),
]


def load(name, log):
    """Each process of the Trainer writes its events to a folder of its own."""
    pieces = sorted((DATA / name / log).iterdir()) if log == "trainer/runs" else [DATA / name / log]
    return load_run("+".join(map(str, pieces)))


def truth(name, key, axis):
    """Positions and values. What a resumed training did again replaces what it did before."""
    rows = map(json.loads, (DATA / "truth" / f"{name}.jsonl").read_text().splitlines())
    return np.array(sorted({row[axis]: row[key] for row in rows if key in row}.items()))


@pytest.mark.parametrize(
    ("name", "axis", "log", "keys", "tolerance"), CASES, ids=[f"{c[0]}/{c[2]}" for c in CASES]
)
def test_every_point_is_what_the_training_saw(name, axis, log, keys, tolerance):
    run = load(name, log)
    for key, seen_as in keys.items():
        series, expected = run.metrics[key], truth(name, seen_as, axis)
        if (log, key) == ("trainer", "eval_loss"):
            expected = expected[:-1]  # the last checkpoint is saved before the last evaluation
        assert series.axis(axis).tolist() == expected[:, 0].tolist()
        np.testing.assert_allclose(series.value, expected[:, 1], rtol=tolerance)


@pytest.mark.parametrize(
    ("log", "every", "tolerance"),
    [("csv", 2, EXACT), ("tensorboard", 2, EXACT), ("console.log", 1, PRINTED)],
)
def test_lightning(log, every, tolerance):
    metrics = load_run(DATA / "lightning" / log).metrics
    train = truth("lightning", "train_loss", "step")[every - 1 :: every]
    np.testing.assert_allclose(metrics["train_loss"].epoch * 6, train[:, 0])
    np.testing.assert_allclose(metrics["train_loss"].value, train[:, 1], rtol=tolerance)
    validation = np.c_[metrics["val_loss"].epoch, metrics["val_loss"].value]
    np.testing.assert_allclose(validation, truth("lightning", "val_loss", "epoch"), rtol=tolerance)


@pytest.mark.parametrize("log", ["trainer/runs", "console.log"])
def test_the_kill_shows_as_a_restart(log):
    run = load("transformers-resumed", log)
    assert [(restart.reached, restart.resumed) for restart in run.restarts] == [(14, 11)]
    assert not load("transformers", log).restarts


def test_a_sessions_mean_loss_is_not_compared_after_a_resume(cli):
    pieces = sorted((DATA / "transformers-resumed/trainer/runs").iterdir())
    found = cli.json("compare", "+".join(map(str, pieces)), DATA / "transformers/trainer/runs")
    deltas = {row["metric"]: row["delta"] for row in found["rows"] if row["role"] == "proxy"}
    assert deltas == {"eval/loss": 0, "train/loss": 0}


@pytest.mark.parametrize("name", ["lightning", "keras", "sb3", "transformers"])
def test_a_folder_with_several_logs_of_one_training_is_one_run(name):
    assert load_run(DATA / name).source != "console"
