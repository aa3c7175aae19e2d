"""W&B run files as the real client wrote them, here and in public runs."""

import json
import math
import shutil

import numpy as np
import pytest

from samestep.project import Project
from samestep.sources import wandb_files
from samestep.sources.walk import runs_under
from support.needs import sample
from support.raw_logs import codes, found, read, values
from support.stores import fingerprint


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """A `wandb/` folder that the real client wrote offline."""
    import wandb

    root = tmp_path_factory.mktemp("client")

    def start(settings=None, **options):
        settings = {"x_disable_stats": True, "x_disable_meta": True, "disable_git": True} | (
            settings or {}
        )
        return wandb.init(dir=root, mode="offline", settings=settings, **options)

    def log_all(run, losses):
        with run:
            for loss in losses:
                run.log({"loss": loss})

    with pytest.MonkeyPatch.context() as patch:
        for name in ("CACHE", "CONFIG", "DATA"):
            patch.setenv(f"WANDB_{name}_DIR", str(root / ".home"))
        typed = {"x_history_value_encoding_typed": True, "x_history_value_encoding_json": False}
        for name, settings in (("json", {}), ("typed", typed)):
            with start(
                settings, id=name, name="first", group="g", config={"net": {"depth": 2}}
            ) as run:
                run.define_metric("val/*", step_metric="epoch")
                run.define_metric("val/top", step_metric="tokens")
                run.define_metric("val/top", summary="max")
                for step in range(600):
                    run.log({"loss": step / 7, "tokens": -step})
                run.log(
                    {"epoch": 1, "flag": True, "note": "x", "list": [1], "deep": {"a": {"b": 2}}}
                )
                run.log({"val/acc": math.nan, "val/top": -math.inf, "h": wandb.Histogram([1, 2])})
                run.log({"image": wandb.Image(np.zeros((4, 4), np.uint8))})
                run.config.update({"lr": 0.1})
                run.name = f"renamed-{name}"
        log_all(start(id="parent"), range(11))
        log_all(start(id="fork", fork_from="parent?_step=5"), [60, 70])
        log_all(start(id="rewound"), range(5))
        log_all(start(resume_from="rewound?_step=2"), [30])
        log_all(start(id="resumed", name="long"), [1, 2])
        log_all(start(id="resumed", resume="allow"), [3])
        start(id="failed").finish(exit_code=1)
        wandb.teardown()
    return root / "wandb"


def folder_of(store, run_id):
    return min(store.glob(f"offline-*/run-{run_id}.wandb")).parent


def test_a_store_lists_each_run_once_and_is_unchanged_by_reading(store):
    before = fingerprint(store)
    refs = runs_under(store.parent, Project(store.parent))
    assert sorted((ref.id, ref.name, ref.status, ref.group) for ref in refs) == [
        ("failed", "failed", "failed", None),
        ("fork", "fork", "finished", None),
        ("json", "renamed-json", "finished", "g"),
        ("parent", "parent", "finished", None),
        ("resumed", "long", "finished", None),
        ("rewound", "rewound", "finished", None),
        ("typed", "renamed-typed", "finished", "g"),
    ]
    assert [read(wandb_files, ref.address).status for ref in refs] == [ref.status for ref in refs]
    assert [ref.id for ref in found(wandb_files, store / "latest-run")] == ["failed"]
    assert fingerprint(store) == before


@pytest.mark.parametrize("encoding", ["json", "typed"])
def test_every_number_the_client_logged_is_read_and_nothing_else(store, encoding):
    log = read(wandb_files, folder_of(store, encoding))
    got = values(log)
    assert len(got.pop("_runtime")) == 603
    assert math.isnan(*got.pop("val/acc"))
    assert got == {
        "loss": [step / 7 for step in range(600)],
        "tokens": [-step for step in range(600)] + [-599],
        "epoch": [1, 1],
        "deep.a.b": [2],
        "val/top": [-math.inf],
    }
    loss = log.points["loss"]
    assert loss.step.tolist() == list(range(600))
    assert log.started <= loss.wall[0] <= loss.wall[-1] <= log.updated
    assert log.points["val/acc"].order[0] == log.points["epoch"].order[1]
    assert log.config == {"net": {"depth": 2}, "lr": 0.1}
    assert log.axis_of == {"val/acc": "epoch", "val/top": "tokens"}
    assert log.step_may_count_calls and not log.warnings


def test_a_wanted_metric_brings_its_axis(store):
    log = read(wandb_files, folder_of(store, "json"), wanted=lambda key: key == "val/acc")
    assert {"val/acc", "epoch"} <= set(log.points) and "loss" not in log.points


def test_a_resumed_run_is_whole_from_either_folder_but_a_file_is_itself(store):
    files = sorted(store.glob("offline-*/run-resumed.wandb"), key=lambda file: file.parent.name)
    for file in files:
        log = read(wandb_files, file.parent)
        assert values(log)["loss"] == [1, 2, 3]
        assert np.searchsorted(log.points["loss"].order, log.sessions).tolist() == [2]
    assert values(read(wandb_files, files[1]))["loss"] == [3]


def test_a_fork_inherits_its_parents_rows_or_says_that_they_are_missing(store, tmp_path):
    log = read(wandb_files, folder_of(store, "fork"))
    assert (values(log)["loss"], codes(log)) == ([0, 1, 2, 3, 4, 5, 60, 70], [])
    assert log.points["loss"].step.tolist() == list(range(8))
    alone = shutil.copytree(folder_of(store, "fork"), tmp_path / "copy", symlinks=True)
    (ref,) = runs_under(alone, Project(tmp_path))
    log = read(wandb_files, ref.address)
    assert (values(log)["loss"], codes(log)) == ([60, 70], ["incomplete"])


def test_a_rewind_abandons_the_later_rows(store):
    log = read(wandb_files, folder_of(store, "rewound"))
    assert (values(log)["loss"], codes(log)) == ([0, 1, 2, 30], ["restart"])


def test_public_runs_read_as_expected():
    expected = json.loads(sample("public/expected.json").read_text())
    endings = {}
    for case in (case for case in expected if case.get("format") == "wandb-run"):
        (ref,) = found(wandb_files, sample("public") / case["path"])
        points = read(wandb_files, ref.address).points[case["metric"]]
        assert len(points.value) == case["points"]
        assert points.value[points.step == case["probe"][0]].tolist() == [case["probe"][1]]
        endings[ref.id] = ref.status, any("CUDA out of memory" in line for line in ref.console())
    assert endings == {
        "x199n1yz": ("finished", False),
        "clnzftry": ("killed", False),
        "ts6cnbxo": ("failed", True),
        "4hjc4zce": ("failed", True),
    }
