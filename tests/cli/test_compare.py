"""`samestep compare` and `fetch` as a user runs them."""

import subprocess
import sys
from pathlib import Path

import pytest

from support.logs import write
from support.needs import ROOT, sample
from support.runs import write_run
from support.stores import fingerprint

EXAMPLE = ROOT / "examples" / "runs"


def row(document, metric):
    return next(item for item in document["rows"] if item["metric"] == metric)


def codes(document):
    return {notice["code"] for notice in document["warnings"]}


@pytest.mark.parametrize(
    "store", ["wandb-offline", "mlflow-files", "mlflow-sqlite", "tensorboard", "trackio"]
)
def test_every_tracker_gives_the_same_answer_and_is_left_as_it_was(store, cli, monkeypatch):
    folder = sample(f"trackers/{store}")
    before = fingerprint(folder)
    monkeypatch.chdir(folder)
    found = cli.json("compare", "resnet50-distill", "resnet50-baseline")
    accuracy = row(found, "val/acc")
    assert (found["axis"], found["position"], found["verdict"]["winner"]) == ("epoch", 11, None)
    assert (accuracy["run"]["value"], accuracy["baseline"]["value"]) == pytest.approx(
        (0.38113, 0.41576), abs=1e-5
    )
    assert accuracy["run"]["at"]["step"] == 1100
    assert (
        cli.json("compare", "resnet50-distill", "resnet50-baseline", "--at", 500)["axis"] == "step"
    )
    assert fingerprint(folder) == before


def public(cli, first, second, *flags):
    return cli.json("compare", sample(f"public/{first}"), sample(f"public/{second}"), *flags)


def test_repvit_leads_at_epoch_300_only_by_its_schedule(cli):
    found = public(cli, *(f"deit-jsonl-repvit/repvit_m0_9_distill_{n}e.txt" for n in (300, 450)))
    assert (found["position"], row(found, "test_acc1")["delta"]) == (
        300,
        pytest.approx(3.96, abs=0.005),
    )
    assert found["outlook"]["unaligned_delta"] == pytest.approx(-0.39, abs=0.005)
    assert "schedule-mismatch" in codes(found) and found["verdict"]["winner"] is None


def test_two_batch_sizes_are_not_compared_at_equal_steps_in_silence(cli):
    runs = "hf-trainer-semeval/4 3e-5", "hf-trainer-semeval/8 3e-5"
    assert public(cli, *runs)["axis"] == "epoch"
    assert "batch-mismatch" in codes(public(cli, *runs, "--axis", "step"))


@pytest.mark.parametrize("at", [[], ["--at", 37]])
def test_one_training_read_from_its_table_and_its_events_gives_zero(cli, at):
    found = public(cli, "yolov5-cdnet/exp1", "tfevents-pytorch-cdnet/exp1", *at)
    assert {item["delta"] for item in found["rows"]} == {0}


def test_epochs_from_zero_and_from_one_compare_alike(cli):
    write_run("old", {"epoch": [0, 1, 2], "val/acc": [0.1, 0.2, 0.3]})
    write_run("new", {"epoch": [1, 2, 3], "val/acc": [0.1, 0.2, 0.3]})
    assert row(cli.json("compare", "old", "new"), "val/acc")["delta"] == 0
    assert "logged as N-1" in cli.text("compare", "old", "new")


def test_scores_with_no_position_cannot_be_aligned(cli):
    for name in "ab":
        write(f"{name}/results.json", {"accuracy": 0.5})
    assert "cannot be aligned" in cli.error("compare", "a", "b")


def test_the_settings_supply_the_baseline_and_the_roles(cli):
    for name in "ab":
        write_run(name, {"step": [1], "val/loss": [1], "val/acc": [0.5]})
    write("samestep.yaml", "version: 1\nbaseline: b\ntarget: val/loss\nproxy: [val/acc]\n")
    assert cli.json("compare", "a")["lead"] == "val/loss"
    assert cli.json("compare", "a", "--target", "val/acc")["lead"] == "val/acc"


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["a"], "Give a BASELINE"),
        (["a", "b", "--target", "val/ac"], "Did you mean val/acc?"),
        (["a", "b", "--at", "soon"], "final, or best"),
        (["a", "b", "--seed-sd", "0"], "above zero"),
        (["a", "*"], "on both sides"),
    ],
)
def test_bad_usage_says_what_to_do(cli, arguments, said):
    for name in "ab":
        write_run(name, {"step": [1], "val/acc": [0.5]})
    assert said in cli.error("compare", *arguments)
    assert cli.json("compare", *arguments, status=2)["error"]["message"]


def test_a_run_with_hundreds_of_metrics_fits_and_keeps_its_verdict(cli):
    columns = {"step": [1, 2]} | {
        f"val/{kind}_{index}": [0.1, 0.2] for kind in ("acc", "loss") for index in range(200)
    }
    for name in ("a" * 120, "b" * 120):
        write_run(name, columns, {f"key{index}": name for index in range(300)})
    assert "**Verdict" in cli.text("compare", "a" * 120, "b" * 120)
    assert len(cli.json("compare", "a" * 120, "b" * 120)["rows"]) == 400


def test_a_hostile_name_stays_text(cli):
    name = "x | [y](z) <b> `w`"
    write_run(name, {"step": [1], "val/acc": [0.5]})
    text = cli.text("compare", name, name)
    assert name not in text and r"x \| \[y\](z) \<b> \`w\`" in text


def test_fetch_gives_parallel_lists_with_nulls_and_named_non_finites(cli):
    write_run("a", {"step": [1, 2], "loss": [1.5, "nan"], "lr": [1, 1]}, {"api_key": "abc"})
    found = cli.json("fetch", "a", "--metric", "lo*")
    assert [found["metrics"]["loss"][key] for key in ("step", "epoch", "value")] == [
        [1, 2],
        None,
        [1.5, "NaN"],
    ]
    assert (list(found["metrics"]), found["config"]) == (["loss"], {"api_key": "***"})
    assert "NaN at step 2" in cli.text("fetch", "a")


def test_comparing_event_logs_imports_no_heavy_library():
    script = (
        "import sys; from samestep.cli.app import run; run(sys.argv[1:]);"
        "print([name for name in ('pandas', 'scipy', 'matplotlib', 'httpx') if name in "
        "sys.modules])"
    )
    command = [sys.executable, "-c", script, "compare", EXAMPLE / "distill", EXAMPLE / "baseline"]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "Verdict" in output and output.endswith("[]\n")


def test_the_table_of_a_suite_does_not_pass_off_the_spread_of_tasks_as_that_of_seeds(cli):
    for name, gain in (("new", 5), ("old", 0)):
        for index, score in enumerate((10, 11, 500, 502)):
            config = {"env_id": f"task{index // 2}", "seed": index % 2}
            write_run(f"{name}-{index}", {"step": [1], "eval/return": [score + gain]}, config)
    cli.text("compare", "new-*", "old-*", "--table", "table.md")
    table = Path("table.md").read_text("utf-8")
    assert "Interquartile mean" in table and "±" not in table and "Welch" not in table
