"""Databases and inboxes written by Trackio's own client."""

import json
import math
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest

from samestep.project import Project
from samestep.sources import trackio
from samestep.sources.base import Request, Scan
from support.needs import sample
from support.stores import curve, fingerprint, found_by

TRAINING = """
import os, trackio

def start(project, name, **options):
    trackio.init(project, name, embed=False, auto_log_gpu=False, auto_log_cpu=False, **options)

start("demo", "odd", group="wide", config={"lr": 0.1, "model": {"depth": 2}})
for value in (1.5, float("nan"), float("inf"), float("-inf")):
    trackio.log({"loss": value, "val": {"acc": 0.5}, "note": "text", "step": 7})
trackio.log({"weights": trackio.Histogram([1, 2, 3])})
trackio.log_system({"gpu/0/utilization": 90, "gpu/1/utilization": 80, "gpu/total_power": 1})
trackio.finish()
for steps in (range(4000), (10, 20, 10)):
    start("demo", "twin")
    for step in steps:
        trackio.log({"loss": step / 2}, step=step)
    trackio.finish()
start("demo", "resumed")
trackio.log({"loss": 3})
trackio.finish()

os.environ["TRACKIO_STORAGE_MODE"] = "jsonl"
start("demo", "resumed", resume="must")
trackio.log({"loss": 2}, step=1)
trackio.finish()
start("on.nfs", "waiting", config={"lr": 0.2})
trackio.log({"loss": 1}, step=5)
trackio.finish()
"""


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trackio")
    env = os.environ | {"TRACKIO_DIR": str(folder / "store"), "HF_HOME": str(folder / "hf")}
    subprocess.run([sys.executable, "-c", TRAINING], cwd=folder, env=env, check=True)
    return folder / "store"


@pytest.fixture
def store(original, tmp_path):
    return shutil.copytree(original, tmp_path / "trackio")


def opened(store):
    return closing(sqlite3.connect(store / "demo.db", isolation_level=None))


def add_row(db, ref, step, metrics, timestamp="2100-01-01T00:00:00+00:00", log_id=None):
    db.execute(
        "INSERT INTO metrics (run_id, run_name, timestamp, step, metrics, log_id) "
        "VALUES (?, ?, ?, ?, ?, ?)",
        (ref.id, ref.name, timestamp, step, metrics, log_id),
    )


def test_values_config_group_and_gpus_and_the_store_is_unchanged(store):
    before = fingerprint(store)
    ref = found_by(trackio, store / "demo.db", named=False)["odd"]
    log = ref.read(Request())
    assert set(log.points) == {"loss", "val.acc", "step"}
    np.testing.assert_array_equal(log.points["loss"].value, [1.5, math.nan, math.inf, -math.inf])
    assert log.config == {"lr": 0.1, "model": {"depth": 2}}
    assert (ref.group, log.gpus, log.status, log.step_may_count_calls) == (
        "wide",
        2,
        "unknown",
        True,
    )
    assert log.runtime == log.updated - ref.started > 0
    assert set(ref.read(Request(lambda key: key == "loss")).points) == {"loss"}
    assert fingerprint(store) == before


def test_namesakes_stay_apart_and_no_row_is_sampled_away(store):
    refs = trackio.find(store / "demo.db", Scan(Project(store)))
    long, rewound = (curve(ref.read(Request()), "loss") for ref in refs if ref.name == "twin")
    assert long == [(step, step / 2) for step in range(4000)]
    assert rewound == [(10, 5), (20, 10), (10, 5)]


def test_rows_in_the_inbox_count_once_even_if_half_imported(store):
    ref = found_by(trackio, store / "demo.db")["resumed"]
    assert curve(ref.read(Request()), "loss") == [(0, 3), (1, 2)]
    lines = [line for file in store.glob("inbox/*/*") for line in file.read_text().splitlines()]
    (record,) = [record for record in map(json.loads, lines) if record["run"] == "resumed"]
    with opened(store) as db:
        add_row(db, ref, 1, '{"loss": 2}', record["timestamp"], record["log_id"])
    assert curve(ref.read(Request()), "loss") == [(0, 3), (1, 2)]


def test_a_project_that_has_only_an_inbox(store):
    for database in store.glob("onnfs.db*"):
        database.unlink()
    runs = found_by(trackio, store, named=False)
    assert set(runs) == {"odd", "twin", "resumed", "waiting"}
    log = runs["waiting"].read(Request())
    assert (curve(log, "loss"), log.config) == ([(5, 1)], {"lr": 0.2})


def test_a_live_run_is_followed_through_its_write_ahead_log(store):
    ref = found_by(trackio, store / "demo.db")["odd"]
    first = ref.read(Request())
    with opened(store) as db:
        add_row(db, ref, 5, b'{"loss": 0.5}')
        before = fingerprint(store)
        log = ref.read(Request(cursor=json.loads(json.dumps(first.cursor))))
        assert (log.continued, curve(log, "loss"), log.started) == (True, [(5, 0.5)], first.started)
        assert log.points["loss"].order[0] > first.points["loss"].order[-1]
        assert ref.read(Request(cursor=log.cursor)).points == {}
        assert fingerprint(store) == before

        add_row(db, ref, 4, b'{"loss": 0.7}', timestamp="2099-01-01T00:00:00+00:00")
        late = ref.read(Request(cursor=log.cursor))
        assert (late.continued, curve(late, "loss")[-2:]) == (False, [(4, 0.7), (5, 0.5)])


def test_a_damaged_row_is_skipped_with_a_warning(store):
    ref = found_by(trackio, store / "demo.db")["odd"]
    with opened(store) as db:
        add_row(db, ref, 5, b'{"loss": 0.')
    log = ref.read(Request())
    assert (len(curve(log, "loss")), [notice.code for notice in log.warnings]) == (4, ["corrupt"])


def test_a_database_from_before_run_ids(store):
    with opened(store) as db:
        db.executescript(
            """
            CREATE TABLE old AS SELECT id, timestamp, run_name, step, CAST(metrics AS TEXT) metrics
                FROM metrics;
            DROP TABLE metrics; DROP TABLE configs; DROP TABLE system_metrics;
            ALTER TABLE old RENAME TO metrics;
            """
        )
    ref = found_by(trackio, store / "demo.db")["odd"]
    log = ref.read(Request())
    assert (ref.id, curve(log, "loss")[0], log.config, log.gpus) == ("odd", (0, 1.5), {}, None)


def test_the_sample_store_reads_right_and_stays_as_it_was():
    path = sample("trackers/trackio/demo.db")
    before = fingerprint(path.parent)
    logs = {name: ref.read(Request()) for name, ref in found_by(trackio, path).items()}
    assert {name: round(dict(curve(log, "val/acc"))[1100], 5) for name, log in logs.items()} == {
        "resnet50-distill": 0.38113,
        "resnet50-baseline": 0.41576,
    }
    assert fingerprint(path.parent) == before
