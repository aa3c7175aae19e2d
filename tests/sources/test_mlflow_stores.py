"""Stores written by MLflow's own client, read as files, as SQLite and from a real server."""

import json
import math
import shutil
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import httpx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from samestep.errors import SamestepError
from samestep.sources.base import Request
from samestep.sources.mlflow import files, metric_files, remote, sqlite
from support.loopback import Reply, serving
from support.mlflow_stores import START, client_of, log_points, log_run, mlflow_server
from support.needs import sample
from support.stores import curve, fingerprint, found_by
from support.trainings import falling

ODD = [1.5, math.nan, math.inf, -math.inf, 0.0, 0.1 + 0.2, 5e-324]
PARAMS = {"lr": 1e-5, "epochs": 3, "amp": True, "betas": (0.9, 0.99), "opt/name": "it's ε"}
PARAMS |= {"build": "007", "cuda": "1.10", "commit": "1234e56", "nested": {"a": None}}
REWOUND = [1, 2, 3, 4, 3, 4, 5]
MACHINE = ["gpu_0_utilization_percentage", "gpu_0_memory_usage_megabytes"]
MACHINE += ["gpu_1_utilization_percentage", "cpu_utilization_percentage", "throughput"]


def fill(client):
    odd = [("val/odd", value, step, step) for step, value in enumerate(ODD)]
    machine = [(f"system/{key}", 50, 0, 0) for key in MACHINE]
    parent = log_run(client, "odd", odd + machine, PARAMS)
    rewound = [("loss", turn, step, 1000 * turn) for turn, step in enumerate(REWOUND)]
    log_run(client, "it's rewound", rewound, tags={"mlflow.parentRunId": parent}, status="KILLED")
    late_first = [("loss", step, step, step) for step in (4, 5, 6, 1, 2, 3)]
    log_run(client, "asynchronous", late_first, tags={"group": "wide"}, status="RUNNING")
    client.delete_run(log_run(client, "deleted", odd))
    gone = client.create_experiment("gone")
    log_run(client, "in a deleted experiment", odd, experiment=gone)
    client.delete_experiment(gone)
    log_run(client, "empty", [], status="FAILED", experiment=client.create_experiment("other"))


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mlflow")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        fill(client_of((folder / "mlruns").as_uri()))
        fill(client_of(f"sqlite:///{folder}/mlflow.db"))
    return folder


@pytest.fixture(scope="module")
def server(originals, tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    uri = f"sqlite:///{shutil.copy(originals / 'mlflow.db', folder)}"
    client = client_of(uri)
    long = [("loss", 1 / step, step, step // 7) for step in range(1, 30_001)]
    log_run(client, "long", long, experiment=client.create_experiment("long", str(folder)))
    with mlflow_server(uri, folder) as url:
        yield url


@pytest.fixture(params=["files", "sqlite", "server"])
def runs(request, originals):
    if request.param == "server":
        listed = remote.list_runs(request.getfixturevalue("server"))
        return {ref.name: ref for ref in listed if ref.name != "long"}
    if request.param == "files":
        return found_by(files, originals / "mlruns")
    return found_by(sqlite, originals / "mlflow.db")


@pytest.fixture
def mlruns(originals, tmp_path):
    return shutil.copytree(originals / "mlruns", tmp_path / "mlruns")


@pytest.fixture
def database(originals, tmp_path):
    return Path(shutil.copy(originals / "mlflow.db", tmp_path))


@pytest.fixture(params=["files", "sqlite"])
def live(request):
    """A running run, and a function that logs more losses to it."""
    if request.param == "files":
        store = request.getfixturevalue("mlruns")
        ref, client = found_by(files, store)["asynchronous"], client_of(store.as_uri())
    else:
        store = request.getfixturevalue("database")
        ref, client = found_by(sqlite, store)["asynchronous"], client_of(f"sqlite:///{store}")
    return ref, lambda *points: log_points(client, ref.id, points)


def test_deleted_runs_are_left_out_and_the_rest_have_status_and_group(runs):
    assert {name: (ref.status, ref.group) for name, ref in runs.items()} == {
        "odd": ("finished", None),
        "it's rewound": ("killed", runs["odd"].id),
        "asynchronous": ("running", "wide"),
        "empty": ("failed", None),
    }
    assert {(ref.source, ref.started) for ref in runs.values()} == {("mlflow", START / 1000)}
    assert runs["empty"].read(Request()).points == {}


def test_values_parameters_runtime_and_gpus(runs):
    log = runs["odd"].read(Request())
    np.testing.assert_array_equal(log.points["val/odd"].value, ODD)
    assert log.config == PARAMS | {"betas": [0.9, 0.99]}
    assert (log.runtime, log.gpus, log.warnings) == (60, 2, [])


def test_the_machines_measurements_are_read_only_when_asked_for(runs):
    assert set(runs["odd"].read(Request()).points) == {"val/odd", "system/throughput"}
    log = runs["odd"].read(Request(lambda key: "gpu_1" in key))
    assert (set(log.points), log.gpus) == ({"system/gpu_1_utilization_percentage"}, 2)


def test_a_rewind_is_kept_but_batches_stored_out_of_turn_are_not_one(runs):
    assert runs["it's rewound"].read(Request()).points["loss"].step.tolist() == REWOUND
    log = runs["asynchronous"].read(Request())
    assert curve(log, "loss") == [(step, step) for step in range(1, 7)]
    assert log.runtime == pytest.approx(0.006, abs=1e-6)


def test_a_real_server_gives_all_of_30000_points_to_eight_threads(server):
    (ref,) = remote.list_runs(server, "long")
    assert curve(ref.read(Request()), "loss") == [(step, 1 / step) for step in range(1, 30_001)]
    (short,) = remote.list_runs(server, "it's rewound")
    with ThreadPoolExecutor(8) as pool:
        logs = list(pool.map(short.read, [Request()] * 8))
    assert all(log.points["loss"].step.tolist() == REWOUND for log in logs)


def test_a_real_server_pages_its_runs_and_finds_one_by_id(server, monkeypatch):
    monkeypatch.setattr(remote, "RUNS_A_PAGE", 2)
    listed = remote.list_runs(server)
    assert len(listed) == 5
    assert [ref.address for ref in remote.list_runs(server, listed[0].id)] == [listed[0].address]
    assert remote.list_runs(server, "0" * 32) == remote.list_runs(server, "Lon") == []
    with pytest.raises(SamestepError, match="no such run"):
        remote.open_run(server, "0" * 32)


def test_reading_on_from_a_cursor_gives_only_the_new_points(live):
    ref, log_more = live
    cursor = json.loads(json.dumps(ref.read(Request()).cursor))
    quiet = ref.read(Request(cursor=cursor))
    assert (quiet.continued, quiet.points, quiet.updated) == (True, {}, (START + 6) / 1000)
    log_more(("loss", 7, 7, 7), ("acc", 0.5, 7, 7))
    log = ref.read(Request(cursor=quiet.cursor))
    assert (log.continued, curve(log, "loss"), curve(log, "acc")) == (True, [(7, 7)], [(7, 0.5)])


def test_a_point_that_arrives_late_has_everything_read_again(live):
    ref, log_more = live
    cursor = ref.read(Request()).cursor
    log_more(("loss", 0, 0, 0))
    log = ref.read(Request(cursor=cursor))
    assert (log.continued, log.points["loss"].step.tolist()) == (False, list(range(7)))


def test_a_cursor_is_not_trusted_once_rows_are_renumbered(database):
    ref = found_by(sqlite, database)["asynchronous"]
    cursor = ref.read(Request()).cursor
    with closing(sqlite3.connect(database, isolation_level=None)) as db:
        db.execute("UPDATE metrics SET rowid = rowid + 1000")
    log = ref.read(Request(cursor=cursor))
    assert (log.continued, len(log.points["loss"].value)) == (False, 6)


@pytest.mark.parametrize("index", ["index_metrics_run_uuid", "index_metrics_run_uuid_key_step"])
def test_sqlite_reads_alike_in_short_queries_and_without_newer_tables(database, monkeypatch, index):
    monkeypatch.setattr(sqlite, "_ROWS_A_QUERY", 2)
    with closing(sqlite3.connect(database, isolation_level=None)) as db:
        db.executescript(f"DROP TABLE latest_metrics; DROP INDEX {index}")
    renamed = database.rename("copy of it #1?.bak")
    before = fingerprint(".")
    log = found_by(sqlite, renamed)["odd"].read(Request())
    np.testing.assert_array_equal(log.points["val/odd"].value, ODD)
    assert fingerprint(".") == before


def test_an_experiment_or_a_run_folder_is_a_store_of_its_own(mlruns):
    assert len(found_by(files, mlruns / "0", named=False)) == 3
    address = found_by(files, mlruns)["odd"].address
    assert list(found_by(files, address, named=False)) == ["odd"]
    assert len(found_by(files, mlruns.rename("backup"))) == 4


def test_a_deleted_run_is_read_only_by_its_own_folder_and_says_so(mlruns):
    (tag,) = [tag for tag in mlruns.glob("0/*/tags/mlflow.runName") if tag.read_text() == "deleted"]
    assert found_by(files, tag.parents[1], named=False) == {}
    log = found_by(files, tag.parents[1])["deleted"].read(Request())
    assert [notice.code for notice in log.warnings] == ["deleted"]


@pytest.mark.parametrize("text", ["run_id: 7\nexperiment_id: 1\n", "- a list\n", "{unclosed", ""])
def test_another_programs_meta_yaml_is_declined(tmp_path, text):
    (tmp_path / "meta.yaml").write_text(text)
    assert found_by(files, tmp_path) == {}


@pytest.mark.parametrize(
    ("name", "written", "points", "codes"),
    [
        ("odd", b"1 0.5 10 train set abc1\n2 0.4 20\n", [(10, 0.5), (20, 0.4)], []),
        ("odd", b"1 0.5 10 train abc1\n2 0.4 20 train abc1\n", [(10, 0.5), (20, 0.4)], []),
        ("odd", b"1 0.5\n2 0.4\n", [(0, 0.5), (0, 0.4)], []),
        ("odd", b"\xef\xbb\xbf1 0.5 10\r\n\r\n2 0.4 20", [(10, 0.5), (20, 0.4)], []),
        ("odd", b"1 0.5 10\n2 0.4 2", [(10, 0.5)], ["torn-record"]),
        ("asynchronous", b"1 0.5 10\n2 0.4 20", [(10, 0.5)], ["torn-record"]),
        ("odd", b"1 0.5 10\n\0\0\0\n3 0.3 30\n", [(10, 0.5), (30, 0.3)], ["corrupt"]),
        ("odd", b"1 0.5 10\n2 0.4\n3 0.3 30\n", [(10, 0.5), (30, 0.3)], ["corrupt"]),
    ],
)
@pytest.mark.parametrize("large_from", [0, 1000])
def test_lines_of_a_metric_file(mlruns, monkeypatch, large_from, name, written, points, codes):
    monkeypatch.setattr(metric_files, "_LARGE_BYTES", large_from)
    ref = found_by(files, mlruns)[name]
    Path(ref.address, "metrics", "loss").write_bytes(written)
    log = ref.read(Request())
    assert (curve(log, "loss"), [notice.code for notice in log.warnings]) == (points, codes)


@given(st.lists(st.floats(-1e300, 1e300) | st.sampled_from(ODD), min_size=1), st.integers(1, 99))
def test_any_values_survive_either_parser_and_any_block_size(values, block_bytes):
    path = Path("loss")
    path.write_text("".join(f"{START} {value} {step}\n" for step, value in enumerate(values)))
    for large_from in (0, 1000):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(metric_files, "_LARGE_BYTES", large_from)
            patch.setattr(metric_files, "_BLOCK_BYTES", block_bytes)
            found = metric_files.read_metrics({"loss": path}, {}, ended=True)
        np.testing.assert_array_equal(found.points["loss"].value, values)


def test_a_line_finished_later_is_read_once_and_a_rewritten_file_afresh(mlruns):
    ref = found_by(files, mlruns)["asynchronous"]
    loss = Path(ref.address, "metrics", "loss")
    loss.write_text("1 0.5 10\n2 0.")
    cursor = ref.read(Request()).cursor
    loss.write_text("1 0.5 10\n2 0.4 20\n")
    assert curve(ref.read(Request(cursor=cursor)), "loss") == [(20, 0.4)]
    loss.write_text("1 0.9 10\n2 0.4 20\n")
    assert curve(ref.read(Request(cursor=cursor)), "loss") == [(10, 0.9), (20, 0.4)]


def test_a_run_whose_meta_yaml_is_being_rewritten_keeps_its_history(mlruns):
    Path(found_by(files, mlruns)["odd"].address, "meta.yaml").write_text("")
    log = found_by(files, mlruns)["odd"].read(Request())
    assert (log.status, len(log.points["val/odd"].value)) == ("unknown", len(ODD))


def test_a_run_that_vanishes_is_unavailable_rather_than_empty(mlruns):
    ref = found_by(files, mlruns)["odd"]
    shutil.rmtree(ref.address)
    with pytest.raises(SamestepError, match="still there"):
        ref.read(Request())


@pytest.mark.parametrize(
    ("reader", "store"), [(files, "mlflow-files/mlruns"), (sqlite, "mlflow-sqlite/mlflow.db")]
)
def test_the_sample_stores_read_right_and_stay_as_they_were(reader, store):
    path = sample(f"trackers/{store}")
    before = fingerprint(path.parent)
    logs = {name: ref.read(Request()) for name, ref in found_by(reader, path).items()}
    assert {name: round(dict(curve(log, "val/acc"))[1100], 5) for name, log in logs.items()} == {
        "resnet50-distill": 0.38113,
        "resnet50-baseline": 0.41576,
    }
    assert fingerprint(path.parent) == before


def test_the_public_keras_runs_read_as_expected():
    expected = json.loads(sample("public/expected.json").read_text(encoding="utf-8"))
    cases = [case for case in expected if case["format"] == "mlflow"]
    assert cases
    for case in cases:
        (ref,) = found_by(files, sample(f"public/{case['path']}")).values()
        points = curve(ref.read(Request()), case["metric"])
        assert (len(points), dict(points)[case["probe"][0]]) == (case["points"], case["probe"][1])


def test_a_run_on_a_real_server_is_watched_through_an_outage(server, cli, monkeypatch):
    client = client_of(server)
    points = [("loss", loss, step, 3000 * step) for step, loss in enumerate(falling(400))]
    points[300] = ("loss", 9, 300, 900_000)
    experiment = client.create_experiment("watched")
    run_id = log_run(client, "watched", points[:200], status="RUNNING", experiment=experiment)
    up = True

    def gateway(call):
        if not up:
            return Reply(b"Bad Gateway", 502)
        sent = {"params" if call.method == "GET" else "json": call.fields}
        reply = httpx.request(call.method, server + call.path, trust_env=False, **sent)
        return Reply(reply.content, reply.status_code)

    def tick():
        document = cli.json("watch", "--once", f"mlflow:{run_id}")
        return document["runs"][0]["state"], [event["code"] for event in document["events"]]

    now = START / 1000 + 600
    monkeypatch.setattr(time, "time", lambda: now)
    monkeypatch.setattr("samestep.sources.server.BACKOFF_SECONDS", (0.001,))
    with serving(gateway) as address, ExitStack() as stack:
        stack.callback(client.delete_experiment, experiment)
        monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
        assert tick() == ("running", [])
        # For longer than the silence that would be a stall.
        up, now = False, now + 600
        assert tick() == ("unreachable", [])
        log_points(client, run_id, points[200:])
        up = True
        assert [tick(), tick()] == [("running", ["spike"]), ("running", [])]
        client.set_terminated(run_id)
        assert tick() == ("finished", ["finished"])
