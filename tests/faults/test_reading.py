"""What cannot be read is named: it never just goes missing from a history or a ranking."""

from pathlib import Path

import pytest

from samestep.sources import server
from support.confinement import unprivileged
from support.event_files import START, curve, write_events
from support.logs import write
from support.loopback import Reply, serving
from support.mlflow_service import Service
from support.mlflow_stores import client_of, log_run

RANK = ("rank", "--metric", "val_acc")


def unread(document):
    return " ".join(
        warning["message"] for warning in document["warnings"] if warning["code"] == "unreadable"
    )


def names(document):
    return [run["name"] for run in document["runs"]]


@pytest.mark.parametrize("barred", ["runs/c", "runs/c/metrics.csv"])
def test_a_ranking_names_the_run_that_it_may_not_read(process, runs, barred):
    Path(barred).chmod(0)
    ranking = process.json(*RANK, "runs", under=unprivileged())
    assert names(ranking) == ["b", "a"]
    assert f"{barred}: Permission denied" in unread(ranking)
    assert f"{barred}: Permission denied" in process.error("fetch", barred, under=unprivileged())


def test_a_seed_that_may_not_be_read_is_named(process, runs):
    for seed, name in enumerate("bc"):
        Path(f"runs/{name}").rename(f"runs/lr0.1-s{seed}")
    Path("runs/lr0.1-s1").chmod(0)
    result = process.json("compare", "runs/lr0.1-s*", "runs/a", under=unprivileged())
    assert "runs/lr0.1-s1: Permission denied" in unread(result)


def test_half_of_a_keras_run_is_not_passed_off_as_whole(process):
    for split in ("train", "validation"):
        write_events(f"run/{split}", curve("loss", range(5)), "events.out.tfevents.1.host.v2")
    Path("run/validation").chmod(0)
    assert "run/validation" in unread(process.json("fetch", "run", under=unprivileged()))


def test_an_mlflow_run_with_a_barred_folder_or_a_dead_link(process, cli, tmp_path):
    client = client_of((tmp_path / "mlruns").as_uri())
    ids = [log_run(client, name, [("val_acc", 0.5, 1, 0), ("loss", 2, 1, 0)]) for name in "abc"]
    Path("mlruns/0", ids[2]).chmod(0)
    ranking = process.json(*RANK, "mlruns", under=unprivileged())
    assert sorted(names(ranking)) == ["a", "b"] and ids[2] in unread(ranking)
    loss = Path("mlruns/0", ids[0], "metrics/loss")
    loss.unlink()
    loss.symlink_to("gone")
    assert "metrics/loss" in cli.error("fetch", "mlruns::a")


@pytest.mark.parametrize("loop", [True, False])
def test_a_resumed_run_whose_later_file_is_a_dead_link(cli, loop):
    write_events("run", curve("loss", range(5)))
    later = write_events("run", curve("loss", range(5, 9), wall=START + 60))
    later.unlink()
    later.symlink_to(later.name if loop else "gone")
    assert later.name in cli.error("fetch", "run")


def test_loops_of_links_among_the_runs(cli, runs):
    for link, target in (("one", "two"), ("two", "one"), ("a/self.csv", "self.csv"), ("up", "..")):
        Path("runs", link).symlink_to(target)
    ranking = cli.json(*RANK, "runs")
    assert names(ranking) == ["c", "b", "a"] and "runs/one is a link" in unread(ranking)
    assert names(cli.json("runs")) == ["a", "b", "c"]
    for command in ("fetch", "diagnose", "eval", "check", "runs"):
        assert "runs/one" in cli.error(command, "runs/one")


def test_one_broken_history_fails_a_remote_ranking_without_trying_every_run(cli, monkeypatch):
    monkeypatch.setattr(server, "BACKOFF_SECONDS", (0.001,))
    service = Service({f"run{n}": {"val_acc": [(1, 0.5), (2, 0.6)]} for n in range(40)})
    history = "metrics/get-history"
    service.fault = lambda endpoint, call: endpoint == history and Reply({"metrics": []}, cut=5)
    with serving(service) as url:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", url)
        assert cli.json(*RANK, "mlflow:", status=2)["error"]["code"] == "unavailable"
    assert service.asked[history] < 40


@pytest.mark.parametrize(
    "content", [b"baseline: [runs/a", bytes(8), b"- a list", b"<<<<<<< HEAD\naxis: step\n"]
)
def test_damaged_settings_are_named_and_left_as_they_are(cli, runs, content):
    settings = write("samestep.yaml", "")
    settings.write_bytes(content)
    assert "samestep.yaml" in cli.error("compare", "runs/b", "runs/a")
    assert "samestep.yaml" in cli.error("setup", "--baseline", "runs/a")
    assert settings.read_bytes() == content
