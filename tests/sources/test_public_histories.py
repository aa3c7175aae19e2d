"""Other people's logs, read with no flags, against answers that other tools worked out."""

import functools
import json

import numpy as np
import pytest

from samestep.sources.load import load_run
from support.needs import SHARED, sample

EXPECTED = SHARED / "data" / "public" / "expected.json"
CASES = json.loads(EXPECTED.read_text(encoding="utf-8")) if EXPECTED.exists() else []
HISTORIES = [case for case in CASES if "path" in case]

load = functools.cache(load_run)


def series_of(case):
    path, metric = sample("public") / case["path"], case["metric"]
    if case["format"] == "wandb-csv":
        run, _, metric = metric.rpartition(" - ")
        path = f"{path}::{run}"
    if case["format"] == "tensorboard-csv":
        metric = path.stem.partition("-tag-")[2]
    return load(path).metrics[metric]


@pytest.mark.parametrize("case", HISTORIES, ids=lambda case: f"{case['path']}:{case['metric']}")
def test_history_reads_right(case):
    series = series_of(case)
    assert len(series) == case.get("distinct_axis_values", case["points"])

    logged = series.step if case["axis"] == "step" else series.epoch - series.epoch_shift
    position, value = case["probe"]
    assert series.value[logged == position] == pytest.approx([value], rel=1e-6)

    broken = ~np.isfinite(series.value)
    assert broken.sum() == case.get("non_finite", 0)
    if "first_non_finite_at" in case:
        assert logged[broken][0] == case["first_non_finite_at"]


@pytest.mark.parametrize(
    ("path", "metric", "epochs"),
    [
        ("hf-trainer-semeval/4 3e-5", "eval_loss", (1, 20)),
        ("ultralytics-padded-spots/train6", "val/box_loss", (1, 100)),
        ("ultralytics-padded-spots/train9", "val/box_loss", (1, 100)),
        ("yolov5-cdnet/exp1", "val/box_loss", (1, 100)),
        ("lightning-amyloid/version_14", "train_loss", (1, 18)),
        ("timm-adan-vit/summary_vit-s_300.csv", "eval_top1", (1, 310)),
        ("keras-csv-dubai", "val_loss", (1, 46)),
        ("deit-jsonl-repvit/repvit_m0_9_distill_450e.txt", "test_acc1", (1, 450)),
        ("mmcv-logjson-vitpose/vitpose-b.log.json", "AP", (10, 210)),
    ],
)
def test_epochs_count_those_completed(path, metric, epochs):
    series = load(sample("public") / path).metrics[metric]
    assert (series.epoch[0], series.epoch[-1]) == epochs
