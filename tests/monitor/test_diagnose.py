import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from samestep.curves.anomalies import find_anomalies
from samestep.project import Project
from samestep.sources.load import load_runs
from support import needs
from support.stores import fingerprint
from support.trainings import append, falling

OOM = (
    'Traceback (most recent call last):\n  File "t.py", line 1\nRuntimeError: CUDA out of memory.\n'
)


def codes(cli, *arguments):
    return [finding["code"] for finding in cli.json("diagnose", *arguments)["findings"]]


def test_a_healthy_run_says_what_was_not_checked(cli):
    before = fingerprint(append("run", loss=falling()))
    text = cli.text("diagnose", "run")
    assert "no findings" in text and "a gradient norm" in text and "--log FILE" in text
    assert fingerprint("run") == before


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("wandb-run-oom-rlhf/run-20230421_071132-ts6cnbxo", ["oom"]),
        ("wandb-run-oom-rlhf/run-20230421_071625-4hjc4zce", ["oom"]),
        ("wandb-run-oom-rlhf/run-20230420_073822-clnzftry", ["interrupted"]),
        ("wandb-run-oom-rlhf/offline-run-20230413_033614-x199n1yz", []),
        ("lightning-nan-genrisk/version_0", ["non-finite"]),
        ("lightning-nan-genrisk/version_5", ["non-finite"]),
        ("lightning-nan-genrisk/version_10", []),
        ("lightning-nan-genrisk/version_11", []),
        ("hf-trainer-semeval/8 3e-5", ["overfit"]),
        ("hf-trainer-semeval/8 1e-3", []),
    ],
)
def test_public_runs(cli, path, expected):
    assert codes(cli, needs.sample(f"public/{path}")) == expected


def test_healthy_public_runs_get_no_finding(tmp_path):
    kinds = "deit det keras lightning-am llmc mm nanogpt sb3 tensorboard tfev timm ultra yolo"
    folders = [path for kind in kinds.split() for path in needs.sample("public").glob(f"{kind}*")]
    runs = load_runs(folders, Project(tmp_path)).runs
    assert len(runs) > 35
    assert {run.address: found for run in runs if (found := find_anomalies(run))} == {}


def test_console_output_is_found_in_the_runs_own_folder_or_named(cli):
    append("runs/a", loss=falling())
    append("runs/b", loss=falling())
    Path("runs/a/slurm-7.out").write_text(OOM)
    assert codes(cli, "runs/a") == ["oom"]
    assert "--log FILE" in cli.text("diagnose", "runs/a").partition("Guesses")[2]
    assert codes(cli, "runs/b") == []
    Path("out.txt").write_text(OOM.replace("\n", "\r\n"), encoding="utf-16")
    assert codes(cli, "runs/b", "--log", "out.txt") == ["oom"]
    assert "nowhere.log" in cli.error("diagnose", "runs/b", "--log", "nowhere.log")


def test_an_empty_log_is_not_passed_off_as_a_clean_one(cli):
    append("run", loss=falling())
    Path("job.out").touch()
    assert "job.out, as nothing is written there" in cli.text("diagnose", "run", "--log", "job.out")


def test_the_log_of_an_earlier_job_is_not_this_ones_death(cli):
    append("run", loss=falling())
    Path("run/slurm-7.out").write_text(OOM)
    os.utime("run/slurm-7.out", (0, time.time() - 3600))
    (finding,) = cli.json("diagnose", "run")["findings"]
    assert (finding["code"], finding["recovered"]) == ("oom", True)


def test_a_job_that_logged_nothing_is_diagnosed_from_its_output(cli):
    Path("slurm-7.out").write_text("loading\n" + OOM)
    assert codes(cli, "slurm-7.out") == ["oom"]
    Path("notes.out").write_text("loading\n")
    assert "notes.out" in cli.error("diagnose", "notes.out")


def test_console_text_is_inert_and_holds_no_secret(cli):
    append("run", loss=falling())
    Path("run/train.err").write_text(
        "OSError: <img src=x> https://me:hunter2@example.org/ [a](b)\n"
    )
    text = cli.text("diagnose", "run")
    assert r"\<img" in text and r"\[a\]" in text and "hunter2" not in text


def test_a_loss_under_another_name(cli):
    append("run", objective=[*falling(), 50, 0.4, 0.4])
    assert codes(cli, "run") == []
    assert codes(cli, "run", "--loss", "objective") == ["spike"]
    assert "objective" in cli.error("diagnose", "run", "--loss", "objectiv")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells who writes a file")
def test_an_old_log_is_a_stall_only_while_its_writer_lives(cli):
    log = Path(append("run", loss=falling()), "metrics.jsonl")
    os.utime(log, (0, time.time() - 7200))
    with log.open("a") as file, subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=file):
        assert codes(cli, "run") == ["stalled"]
    assert codes(cli, "run") == []


@pytest.mark.parametrize(("seed", "within"), [(0, 0), (1, 40)])
def test_against_a_baseline_it_finds_where_the_curves_part(cli, monkeypatch, seed, within):
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "test")
    append("base", loss=falling())
    append("wide", loss=(falling(seed=seed) + np.maximum(np.arange(1000) - 398, 0) / 700)[:800])
    for name, decay in (("base", 0.01), ("wide", 1.0)):
        Path(name, "config.json").write_text(json.dumps({"weight_decay": decay, "lr": 0.1}))
    baseline = cli.json("diagnose", "wide", "--baseline", "base")["baseline"]
    assert baseline["parts_at"] == pytest.approx(400, abs=within)
    assert [change["key"] for change in baseline["config_diff"]] == ["weight_decay"]
    Path("reply.md").write_text(cli.text("diagnose", "wide", "--baseline", "base"))
    assert cli.json("check", "reply.md")["violations"] == []


def test_two_seeds_of_one_recipe_do_not_part(cli):
    append("a", loss=falling(seed=1))
    append("b", loss=falling(seed=2))
    assert cli.json("diagnose", "a", "--baseline", "b")["baseline"]["parts_at"] is None


def test_many_spikes_fit_the_page_and_do_not_bury_the_death(cli):
    loss = falling(20_000)
    loss[300::100] = 9
    append("run", loss=loss)
    Path("run/train.err").write_text(OOM)
    assert "CUDA out of memory" in cli.text("diagnose", "run")
    assert codes(cli, "run") == ["spike"] * 197 + ["oom"]


def test_curves_that_cross_were_apart_before_they_crossed(cli):
    append("base", loss=falling())
    append("crossing", loss=falling(seed=1) + np.linspace(-0.4, 0.6, 1000))
    append("blown", loss=[-1e25, *[np.nan] * 40])
    for name in ("crossing", "blown"):
        (parting,) = cli.json("diagnose", name, "--baseline", "base")["baseline"]["partings"]
        assert (parting["position"], parting["before"]) == (1, "start")
    assert "after -1e+25 at step 1" in cli.text("diagnose", "blown")
