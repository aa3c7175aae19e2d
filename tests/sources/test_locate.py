"""RUN arguments, and finding the runs of a project."""

from pathlib import Path

import pytest

from samestep.errors import SamestepError
from samestep.files import limits
from samestep.sources import load
from samestep.sources.load import load_arms, load_run, load_runs
from support.event_files import curve as events
from support.event_files import write_events
from support.logs import curve, write
from support.runs import write_run


def a_run(folder, steps=(1, 2, 3), config=None):
    return write_run(folder, {"step": steps, "loss": [1 / step for step in steps]}, config)


def refusal(spec):
    with pytest.raises(SamestepError) as caught:
        load_run(spec)
    return str(caught.value)


@pytest.mark.parametrize(
    "spec", ["out/wide", "out/wide/", "out/wide/metrics.csv", "wide", "WIDE", "out::wide"]
)
def test_a_run_is_found_by_path_or_name(spec):
    a_run("out/wide"), a_run("out/deep")
    assert load_run(spec).name == "wide"


@pytest.mark.parametrize(
    "name", ["a+b", "lr=[1]", "a::b", "run#2", "-x y", "обучение 実験", "wandb:x"]
)
def test_a_path_that_exists_wins_over_any_other_reading(name):
    assert load_run(a_run(name)).name == name


def test_a_misspelt_name_suggests_the_nearest():
    a_run("resnet50-distill"), a_run("vit")
    assert "Did you mean resnet50-distill?" in refusal("resnet50-distil")


def test_a_name_that_fits_several_runs_lists_them_with_dates():
    write_events("a/final", events("loss", [1, 2])), write_events("b/final", events("loss", [1, 3]))
    message = refusal("final")
    assert "a/final" in message and "b/final" in message and "2026-01-01" in message
    assert [arm.name for arm in load_arms(["a/final", "b/final"])] == ["a/final", "b/final"]


def test_an_empty_project_asks_where_the_metrics_live():
    assert "where the metrics live" in refusal("baseline")


@pytest.mark.parametrize("sign", ["token", "config"])
def test_neptune_alone_is_said_to_have_closed(sign, monkeypatch, cli):
    if sign == "token":
        monkeypatch.setenv("NEPTUNE_API_TOKEN", "made-up")
    else:
        write("configs/train.yaml", "neptune:\n  project: a/b\n")
    assert "closed" in refusal("baseline")
    assert "neptune-exporter" in cli.text("runs")


def test_every_tracker_is_reported_in_order_and_a_stray_key_hides_no_run(monkeypatch, cli):
    monkeypatch.setenv("WANDB_API_KEY", "x" * 40)
    write("train.py", "import wandb\n")
    Path("mlruns").mkdir()
    write_events("runs/a", events("loss", [1, 2])), a_run("b")
    found = cli.json("runs")
    assert [tracker["name"] for tracker in found["trackers"]] == [
        "wandb",
        "mlflow",
        "tensorboard",
        "local",
    ]
    assert found["trackers"][0]["evidence"] == ["WANDB_API_KEY is set", "train.py imports wandb"]
    assert [run["name"] for run in found["runs"]] == ["a", "b"]
    assert "x" * 40 not in cli.text("runs")


def test_a_link_is_not_a_second_run_and_a_loop_ends(cli):
    a_run("out/wide")
    Path("out/latest").symlink_to("wide"), Path("out/wide/up").symlink_to("..")
    assert [run["name"] for run in cli.json("runs")["runs"]] == ["wide"]


def test_what_lies_beside_a_history_is_not_another_run(cli):
    write_events("wide/tb", events("loss", [1, 2]))
    write("wide/train.log", "".join(f"step {step} | loss 0.{step}\n" for step in range(1, 9)))
    assert [run["source"] for run in cli.json("runs")["runs"]] == ["tensorboard"]


def test_a_search_stops_at_its_limit(monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILES_SCANNED", 5)
    for index in range(9):
        write(f"data/{index}.jpg", "")
    assert "more than 5 files" in refusal("data")


def test_a_requeued_job_is_joined_on_the_command_line_or_in_the_settings():
    a_run("job-9", (1, 2, 3, 4)), a_run("job-10", (3, 4, 5))
    write("samestep.yaml", "runs:\n  whole:\n    join: ['job-*']\n")
    for spec in ("job-9+job-10", "whole"):
        assert [step for step, _ in curve(load_run(spec), "loss")] == [1, 2, 3, 4, 5]


def test_settings_name_a_run_from_any_folder_and_say_what_its_log_does_not(monkeypatch):
    write_run("out/17", {"epoch": [0, 1], "loss": [2, 1]})
    write(
        "samestep.yaml",
        "runs:\n  base: {path: out/17, epoch_base: 1, status: finished, config: {lr: 1}}\n",
    )
    monkeypatch.chdir("out")
    run = load_run("base")
    assert (run.name, run.status, run.config) == ("base", "finished", {"lr": 1})
    assert run.metrics["loss"].epoch.tolist() == [0, 1]


def test_a_name_in_the_settings_that_leads_to_itself_is_an_error():
    write("samestep.yaml", "runs:\n  a: b\n  b: a\n")
    assert "no file or run called b" in refusal("a")


def test_a_number_sign_chooses_a_training():
    a_run("twice", (1, 2, 3, 1, 2))
    assert (len(load_run("twice#1").metrics["loss"]), len(load_run("twice").metrics["loss"])) == (
        3,
        2,
    )


@pytest.mark.parametrize("spec", ["out/wide/seed*", "out/wide"])
@pytest.mark.parametrize("configured", [True, False])
def test_seeds_form_a_group(spec, configured):
    for seed in range(3):
        a_run(f"out/wide/seed{seed}", config={"seed": seed} if configured else None)
    (arm,) = load_arms([spec])
    assert len(arm.runs) == 3 and "wide" in arm.name


def test_a_folder_of_different_recipes_is_no_group():
    a_run("out/a", config={"lr": 1}), a_run("out/b", config={"lr": 2})
    with pytest.raises(SamestepError, match="fits 2 runs"):
        load_arms(["out"])
    assert [run.name for run in load_runs(["out", "out/a"]).runs] == ["a", "b"]


def test_many_paths_are_loaded_as_a_few_are(monkeypatch):
    a_run("out/a", config={"lr": 1}), a_run("out/b", config={"lr": 2})
    Path("out/gone").symlink_to("nowhere")
    few = load_runs(["out/b", "out", "out/a"])
    monkeypatch.setattr(load, "_MANY_PATHS", 3)
    many = load_runs(["out/b", "out", "out/a"])
    assert [run.name for run in many.runs] == [run.name for run in few.runs] == ["b", "a"]
    assert many.warnings == few.warnings != []


def test_a_web_address_never_chooses_the_server(monkeypatch):
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    assert "set MLFLOW_TRACKING_URI" in refusal("http://127.0.0.1:9/#/experiments/1/runs/abc")
    assert "WANDB_BASE_URL" in refusal("http://127.0.0.1:9/team/project/runs/abc")


def test_a_table_of_scores_beside_event_files_is_pointed_out_and_can_be_joined():
    write_events("a", events("loss", [3, 2, 1]))
    write("a/eval.csv", "step,val_acc\n1,0.5\n2,0.75\n")
    assert "a+a/eval.csv" in load_run("a").warnings[0].message
    for spec in ("a+a/eval.csv", "a/eval.csv+a"):
        assert curve(load_run(spec), "val_acc") == [(1, 0.5), (2, 0.75)]
        assert curve(load_run(spec), "loss") == curve(load_run("a"), "loss")


def test_a_folder_called_runs_suggests_tensorboard_only_until_it_holds_other_logs(cli):
    Path("runs").mkdir()
    assert "tensorboard" in str(cli.json("runs")["trackers"])
    write("runs/a/metrics.csv", "step,loss\n1,2\n2,1\n")
    assert "tensorboard" not in str(cli.json("runs")["trackers"])
