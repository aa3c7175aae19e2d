"""Tables and JSON that no framework defines, final scores, and what a walk passes over."""

import json
import subprocess
import sys

import pytest

from samestep.errors import SamestepError
from samestep.sources.load import load_run, load_runs
from support.logs import codes, curve, listed, write

ROWS = [{"step": 10, "loss": 2.0, "val_acc": 0.25}, {"step": 20, "loss": 1.0, "val_acc": 0.5}]
CSV = "step,loss,val_acc\n10,2,0.25\n20,1,0.5\n"


@pytest.mark.parametrize(
    "content",
    [
        CSV,
        ROWS,
        json.dumps(ROWS),
        "[\n" + ",\n".join(map(json.dumps, ROWS)) + "\n]",
        "".join(json.dumps(row, indent=1) for row in ROWS),
        {"history": ROWS, "best": 0.5},
        {"step": [10, 20], "loss": [2, 1], "val_acc": [0.25, 0.5]},
        [{key: str(value) for key, value in row.items()} for row in ROWS],
        "step,key,value\n10,loss,2\n10,val_acc,0.25\n20,loss,1\n20,val_acc,0.5\n",
        "tag,step,value\nloss,10,2\nloss,20,1\nval_acc,10,0.25\nval_acc,20,0.5\n,60,3.75\n",
        {key: [{"step": r["step"], "value": r[key]} for r in ROWS] for key in ("loss", "val_acc")},
    ],
)
def test_one_history_in_any_shape(content):
    write("base.json" if content != CSV else "base.csv", content)
    run = load_run("base")
    assert {key: curve(run, key) for key in run.metrics} == {
        "loss": [(10, 2), (20, 1)],
        "val_acc": [(10, 0.25), (20, 0.5)],
    }
    assert not run.warnings


def test_parquet():
    import pyarrow as pa
    import pyarrow.parquet as pq

    pq.write_table(
        pa.Table.from_pylist([{"run": r, **row} for r in "ab" for row in ROWS]), "x.parquet"
    )
    assert listed() == [("a", "parquet"), ("b", "parquet")]
    assert curve(load_run("x.parquet::b"), "loss") == [(10, 2), (20, 1)]


def test_settings_in_the_file():
    run = load_run(write("a.jsonl", [{"config": {"lr": 0.1}}, *({**r, "seed": 3} for r in ROWS)]))
    assert (run.config, list(run.metrics)) == ({"lr": 0.1, "seed": 3}, ["loss", "val_acc"])


@pytest.mark.parametrize(
    "files",
    [
        {"log.csv": "epoch,phase,loss\n1,train,4\n1,val,5\n2,train,2\n2,val,3\n"},
        {"log.csv": "epoch,split,loss\n1,train,4\n2,train,2\n1,val,5\n2,val,3\n"},
        {"train.csv": "epoch,loss\n1,4\n2,2\n", "val.csv": "epoch,loss\n1,5\n2,3\n"},
        {
            "log.json": {
                "train": {"epoch": [1, 2], "loss": [4, 2]},
                "val": [{"epoch": 1, "loss": 5}, {"epoch": 2, "loss": 3}],
            }
        },
    ],
)
def test_splits_are_kept_apart(files):
    for name, content in files.items():
        write(f"base/{name}", content)
    run = load_run("base")
    assert curve(run, "train/loss", "epoch") == [(1, 4), (2, 2)]
    assert curve(run, "val/loss", "epoch") == [(1, 5), (2, 3)]
    assert (run.name, run.warnings) == ("base", ())


@pytest.mark.parametrize(
    ("column", "values", "names"),
    [
        ("run", ["007", "7"], ["007", "7"]),
        ("optimiser", ["adam", "sgd"], ["adam", "sgd"]),
        ("seed", [0, 1], ["seed0", "seed1"]),
        ("batch_size", [8, 16], ["batch_size=16", "batch_size=8"]),
    ],
)
def test_a_column_that_tells_runs_apart(column, values, names):
    # The second run begins beyond the rows that a walk looks at first.
    rows = [f"{value},{step},{n}\n" for n, value in enumerate(values) for step in range(100)]
    write("all.csv", f"{column},step,loss\n" + "".join(rows))
    assert [name for name, _ in listed()] == names
    assert {run.metrics["loss"].value.sum() for run in load_runs(["all.csv"]).runs} == {0, 100}


def test_seeds_of_a_run_are_a_group():
    rows = [f"{r},{seed},{step},loss,1\n" for r in "ab" for seed in (1, 2) for step in (5, 10)]
    write("all.csv", "run,seed,step,key,value\n" + "".join(rows))
    runs = load_runs(["all.csv::b"]).runs
    assert [(run.name, run.config) for run in runs] == [
        ("b-seed1", {"seed": 1}),
        ("b-seed2", {"seed": 2}),
    ]


@pytest.mark.parametrize("kinds", [("train", "eval"), ("progress", "report")])
def test_kinds_of_record_are_one_run(kinds):
    records = [{"type": kinds[0], "step": 0, "loss": 2, "model": "small"}]
    records += [{"type": kinds[1], "step": 0, "acc": 0.1}, {"type": kinds[0], "step": 5, "loss": 1}]
    run = load_run(write("a.jsonl", records))
    assert (curve(run, "loss"), curve(run, "acc")) == ([(0, 2), (5, 1)], [(0, 0.1)])


def test_an_epoch_out_of_so_many():
    run = load_run(write("a.csv", "Epoch,loss\n1/10,4\n2/10,2\n"))
    assert curve(run, "loss", "epoch") == [(1, 4), (2, 2)]


@pytest.mark.parametrize(
    ("rows", "epochs"), [("0,,3\n1,2,2\n2,1,1\n", [0, 1, 2]), ("5,2,2\n10,1,1\n", [5, 10])]
)
def test_keras_like_columns_do_not_shift_another_programs_epochs(rows, epochs):
    run = load_run(write("a.csv", "epoch,loss,val_loss\n" + rows))
    assert run.metrics["val_loss"].epoch.tolist() == epochs


def test_a_resume_on_another_host_is_one_run():
    run = load_run(write("a.csv", "host,step,loss\nx,1,4\nx,2,3\nx,3,9\ny,3,2\ny,4,1\n"))
    assert curve(run, "loss") == [(1, 4), (2, 3), (3, 2), (4, 1)]


def test_rows_of_several_ranks():
    run = load_run(write("a.csv", "rank,step,loss\n1,1,9\n0,1,4\n0,2,3\n1,2,9\n"))
    assert (curve(run, "loss"), codes(run)) == ([(1, 4), (2, 3)], {"several-ranks"})


def test_a_row_of_totals_is_no_point():
    run = load_run(write("a.csv", "epoch,loss\n1,4\n2,2\nmean,3\n"))
    assert (curve(run, "loss", "epoch"), codes(run)) == ([(1, 4), (2, 2)], {"not-a-number"})


def test_a_table_of_models_is_not_a_curve():
    write("results.csv", "model,epochs,accuracy\nsmall,10,0.7\nlarge,30,0.8\n")
    assert listed() == [("large", "scores"), ("small", "scores")]
    assert curve(load_run("results.csv::large"), "accuracy", "epoch") == [(30, 0.8)]


@pytest.mark.parametrize(
    ("path", "content", "axis", "position"),
    [
        ("base/eval_results.json", {"epoch": 3.0, "accuracy": 0.8}, "epoch", 3),
        ("base/meta.json", {"step": 500, "lr": 0.1, "metrics": {"accuracy": 0.8}}, "step", 500),
        ("base/checkpoint-500/results.json", {"accuracy": 0.8, "samples": 9}, "step", 500),
        ("base/results.json", {"checkpoint": "out/ckpt_500.pt", "accuracy": 0.8}, "step", 500),
        ("base/eval_step_5k.csv", "accuracy,f1\n0.8,0.7\n", "step", 5000),
        ("base/eval.csv", "epoch,accuracy\n3,0.8\n", "epoch", 3),
    ],
)
def test_final_scores_with_a_position(path, content, axis, position):
    write(path, content)
    assert listed() == [("base", "scores")]
    assert curve(load_run("base"), "accuracy", axis) == [(position, 0.8)]
    assert curve(load_run(path), "accuracy", axis) == [(position, 0.8)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("results.json", {"accuracy": 0.8, "best_epoch": 3, "time": 50}),
        ("eval.csv", "metric,value\naccuracy,0.8\nf1,0.7\n"),
    ],
)
def test_final_scores_with_no_position_get_none(name, content):
    series = load_run(write(f"base/{name}", content).parent).metrics["accuracy"]
    assert (series.value.tolist(), series.step, series.epoch, series.time) == ([0.8], *[None] * 3)


def test_scores_of_checkpoints_are_a_curve():
    for step in (1000, 200):
        write(f"base/checkpoint-{step}/eval_results.json", {"accuracy": step / 2000})
    assert curve(load_run("base"), "accuracy") == [(200, 0.1), (1000, 0.5)]
    table = write("eval.csv", "checkpoint,accuracy\ncheckpoint-200,0.1\ncheckpoint-1000,0.5\n")
    assert curve(load_run(table), "accuracy") == [(200, 0.1), (1000, 0.5)]


def test_a_history_and_its_final_scores_are_one_run():
    write("base/adam.csv", CSV)
    write("base/test_results.json", {"step": 20, "test_f1": 0.4})
    write("base/eval_results.json", {"bleu": 30})
    assert listed() == [("base", "csv")]
    run = load_run("base")
    assert curve(run, "test_f1") == [(20, 0.4)]
    assert "bleu" not in run.metrics and codes(run) == {"scores-left-out"}


def test_one_log_saved_twice_is_one_run():
    write("base/metrics.csv", CSV)
    write("base/metrics.jsonl", ROWS)
    assert listed() == [("base", "csv")]


def test_a_run_among_other_runs_has_an_address_of_its_own():
    write("base/metrics.csv", CSV)
    write("base/finetuned/metrics.csv", CSV)
    runs = load_runs(["base"]).runs
    assert [load_run(run.address).name for run in runs] == ["base", "finetuned"]


def test_a_walk_lists_only_logs():
    write("package.json", {"name": "x", "version": "1.0.0", "scripts": {"test": "jest"}})
    write("config.json", {"epochs": 10, "loss_weight": 0.5})
    write("metadata.json", {"rows": 100, "version": 2})
    write("data/payments.csv", "step,amount\n1,9.5\n2,3.5\n")
    write("data/weather.csv", "time,score\n1,9.5\n2,3.5\n")
    write("data/train.jsonl", [{"text": "a", "tokens": 3}, {"text": "b", "tokens": 9}])
    write("out/predictions.csv", "epoch,id,label,loss\n3,a,1,0.2\n3,b,0,0.9\n")
    write("out/bbox_results.json", json.dumps([{"image_id": n, "score": 0.5} for n in (1, 2)]))
    write("out/broken.json", '{"step": [1, 2')
    write("out/notes.txt", "step, by step\nwe, go\n")
    write("out/empty.csv", "")
    write("out/adam.csv", CSV)
    write("out/sgd.csv", CSV)
    assert listed() == [("adam", "csv"), ("sgd", "csv")]


@pytest.mark.parametrize(
    ("content", "understood"),
    [
        (
            "loss,acc\n2,0.1\n1,0.2\n",
            "2 rows with the columns loss and acc. None of them is a step",
        ),
        (",loss\n0,2\n1,1\n", "row's number is not taken"),
        ("time,loss\n3,2\n2,1\n3,1\n", "None of them is a step"),
        ("epoch,label,loss\n3,0,0.5\n3,1,0.2\n", "samestep eval"),
        ("id,label,pred\n1,0,0\n2,1,0\n", "samestep eval"),
        ("lr,epochs,acc\n0.1,10,0.5\n0.2,10,0.6\n0.3,20,0.7\n", "No metric among them follows"),
        ("step,loss\n", "no records yet"),
    ],
)
def test_a_named_table_that_is_no_log_says_what_was_understood(content, understood):
    with pytest.raises(SamestepError, match=understood) as refusal:
        load_run(write("a.csv", content))
    assert refusal.value.code == "unknown-format"


def test_an_ambiguous_log_is_listed_and_fails_when_read():
    write("base/log.csv", "step;loss\n1;1,234\n2;1,125\n")
    with pytest.raises(SamestepError, match="decimals or thousands"):
        load_run("base")


def test_small_logs_need_no_heavy_library():
    write("a/metrics.csv", CSV)
    write("b/metrics.jsonl", ROWS)
    code = (
        "import sys; from samestep.sources.load import load_runs; load_runs(['a', 'b']);"
        "print({'pandas', 'pyarrow', 'scipy', 'yaml'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("savetxt.txt", "# step loss\n1.0e+03 2.0e+00\n2.5e+03 1.0e+00\n"),
        ("short.csv", "step,loss\n1k,2\n2.5k,1\n"),
        ("worded.csv", "Step,loss\nStep 1000,2\nStep 2500,1\n"),
        ("lists.csv", "step,loss\n1000,[2.0]\n2500,[1.0]\n"),
        ("keyed.json", {"step_1000": {"loss": 2}, "step_2500": {"loss": 1}}),
    ],
)
def test_positions_and_values_as_scripts_write_them(name, content):
    run = load_run(str(write(name, content)))
    assert {key: curve(run, key) for key in run.metrics} == {"loss": [(1000, 2), (2500, 1)]}
    assert not run.warnings


def test_a_metric_that_is_all_text_does_not_go_missing_in_silence():
    run = load_run(str(write("a.csv", "step,loss,val_acc\n1,2,0.5 ± 0.1\n2,1,0.6 ± 0.1\n")))
    assert "val_acc" in next(item.message for item in run.warnings if item.code == "not-a-number")


def test_a_table_with_only_tokens_may_rewind_and_have_gaps():
    write("a.csv", "tokens,loss,val_loss\n10,9,\n20,8,7\n30,7,\n40,6,5\n30,3,\n40,2,1\n")
    run = load_run("a.csv")
    assert curve(run, "val_loss", "tokens") == [(20, 7), (40, 1)]
    assert run.metrics["loss"].step is None
    assert "count of tokens falls back (40 to 30)" in run.warnings[0].message


def test_a_monitor_file_is_placed_by_its_episodes_lengths():
    write("ppo/monitor.csv", '#{"t_start": 1.5, "env_id": "A-v1"}\nr,l,t\n5,10,0.5\n7,30,1.5\n')
    assert curve(load_run("ppo"), "r") == [(10, 5), (40, 7)]
    write("ppo/progress.csv", "time/total_timesteps,rollout/ep_rew_mean\n40,6\n")
    assert list(load_run("ppo").metrics) == ["rollout/ep_rew_mean"]


def test_tables_named_after_their_metrics_are_one_run():
    write("a/loss.csv", "step,loss\n1,2\n2,1\n"), write("a/accuracy.csv", "step,val_acc\n2,0.5\n")
    assert set(load_run("a").metrics) == {"loss", "val_acc"}


@pytest.mark.parametrize(
    ("column", "cells", "seconds"),
    [
        ("epoch_time", (60, 50), [60, 110]),
        ("timestamp", ("2025-01-31 10:00:00", "2025-01-31 10:01:30"), [0, 90]),
    ],
)
def test_time_comes_from_durations_or_written_dates(column, cells, seconds):
    write("a.csv", f"epoch,loss,{column}\n1,2,{cells[0]}\n2,1,{cells[1]}\n")
    assert load_run("a.csv").metrics["loss"].time.tolist() == seconds


def test_yolo_s_results_have_no_header():
    row = "  {}/1  3.2G  0.04  0.05  0.02  0.11  120  640  0.5  0.6  0.4  {}  0.05  0.04  1e-05\n"
    write("exp/results.txt", row.format(0, 0.2) + row.format(1, 0.3))
    run = load_run("exp")
    assert curve(run, "metrics/mAP_0.5:0.95", "epoch") == [(1, 0.2), (2, 0.3)]
    assert (run.source, run.config, listed()) == ("yolov5", {"epochs": 2}, [("exp", "yolov5")])
