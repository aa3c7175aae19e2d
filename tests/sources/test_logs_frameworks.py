"""Each framework's log, laid out as its own writer does it."""

import json

import pytest

from samestep.errors import SamestepError
from samestep.sources.load import load_run
from support.logs import codes, curve, listed, write


def trainer_state(steps, *more, **state):
    history = []
    for step in range(10, steps + 1, 10):
        history.append({"epoch": step / 20, "loss": 10 / step, "step": step})
        history.append({"epoch": step / 20, "eval_loss": 20 / step, "step": step})
    return {"global_step": steps, "log_history": [*history, *more], "max_steps": 100, **state}


def test_trainer_folder_is_its_furthest_checkpoint():
    for steps in (20, 100, 90):
        write(f"bert/checkpoint-{steps}/trainer_state.json", trainer_state(steps))
    write("bert/checkpoint-100/config.json", {"hidden_size": 8})
    write("bert/runs/Jan01/events.out.tfevents.1.host", "")
    assert listed() == [("bert", "hf-trainer")]
    run = load_run("bert")
    assert curve(run, "eval_loss", "epoch")[-1] == (5, 0.2)
    assert (run.status, run.config) == ("finished", {"max_steps": 100, "hidden_size": 8})
    earlier = load_run("bert/checkpoint-20")
    assert (earlier.name, earlier.status, len(earlier.metrics["loss"])) == ("bert", "unknown", 2)


def test_a_checkpoint_that_is_being_saved_is_passed_over():
    write("bert/checkpoint-20/trainer_state.json", trainer_state(20))
    write("bert/checkpoint-90/trainer_state.json", json.dumps(trainer_state(90))[:110])
    run = load_run("bert")
    assert curve(run, "loss") == [(10, 1), (20, 0.5)]
    assert "corrupt" in codes(run)


def test_a_sessions_totals_are_no_curves():
    """A resume changes the mean loss and inflates throughput, though the model is the same."""
    totals = {"train_loss": 0.1, "train_runtime": 1.0, "train_samples_per_second": 1e6}
    row = {"step": 30, "epoch": 1.5, "loss": 0.3, "num_input_tokens_seen": 1_001_000}
    row |= {"train_runtime": 1.0, "train_tokens_per_second": 1_001_000.0}
    closing = {"step": 30, "epoch": 1.5, "total_flos": 9.0, **totals}
    write("bert/trainer_state.json", trainer_state(20, row, closing))
    write("bert/train_results.json", {"epoch": 1.5, "train_samples": 9, **totals})
    run = load_run("bert")
    assert set(run.metrics) == {"loss", "eval_loss"}
    assert run.metrics["loss"].tokens[-1] == 1_001_000
    assert (run.status, run.runtime, run.warnings) == ("finished", None, ())


def test_a_log_history_saved_by_itself():
    closing = {"step": 20, "epoch": 1, "total_flos": 9.0, "train_runtime": 1.0, "train_loss": 0.1}
    run = load_run(write("history.jsonl", trainer_state(20, closing)["log_history"]))
    assert set(run.metrics) == {"loss", "eval_loss"}


def test_the_reloaded_best_checkpoint_is_not_the_last_point():
    closing = {"step": 30, "epoch": 1.5, "total_flos": 9.0, "train_runtime": 1.0}
    again = {"step": 30, "epoch": 1.5, "eval_loss": 1.0}
    state = trainer_state(20, closing, again, best_model_checkpoint="checkpoint-20")
    assert curve(load_run(write("state.json", state)), "eval_loss") == [(10, 2), (20, 1)]


@pytest.mark.parametrize(
    ("source", "header", "first", "completed"),
    [
        ("ultralytics", "epoch,time,metrics/mAP50(B),lr/pg0", 1, 1),
        ("ultralytics", "epoch,train/box_loss,metrics/mAP50(B),lr/pg0", 0, 1),
        ("ultralytics", "epoch,train/box_loss,metrics/mAP50(B),lr/pg0", 1, 1),
        ("yolov5", "epoch,train/box_loss,metrics/mAP_0.5,x/lr0", 7, 8),
        ("timm", "epoch,train_loss,eval_top5,eval_top1", 7, 8),
        ("timm", "epoch,train_loss,eval_top5,eval_top1", 1, 1),
        ("keras-csv", "epoch,accuracy,loss,val_loss", 0, 1),
        ("keras-csv", "epoch,accuracy,loss,val_loss", 1, 1),
        ("lightning", "epoch,step,train_loss_epoch,val_loss", 7, 8),
    ],
)
def test_renamed_tables_are_known_by_their_columns(source, header, first, completed):
    rows = "".join(f"{first + n},{10 * (first + n) + 9},0.5,0.{n + 1}\n" for n in range(3))
    run = load_run(write("renamed.dat", f"{header}\n{rows}"))
    assert run.source == source
    assert curve(run, header.split(",")[-1], "epoch")[0] == (completed, 0.1)


def test_ultralytics_folder():
    write("detect/train2/results.csv", "epoch,time,val/box_loss,lr/pg0\n1,10,2,1\n2,21,1,1\n")
    write("detect/train2/args.yaml", "epochs: 100\n")
    run = load_run("detect/train2")
    assert (run.name, run.config) == ("train2", {"epochs": 100})
    assert curve(run, "val/box_loss", "time") == [(10, 2), (21, 1)]


def test_lightning_test_after_fit_belongs_to_the_last_epoch():
    rows = "0,9,0.9,\n1,19,0.8,\n2,29,0.7,\n3,30,,0.6\n"
    write("version_0/metrics.csv", "epoch,step,val_loss,test_acc\n" + rows)
    run = load_run("version_0")
    assert curve(run, "val_loss", "epoch") == [(1, 0.9), (2, 0.8), (3, 0.7)]
    assert curve(run, "test_acc", "epoch") == [(3, 0.6)]


@pytest.mark.parametrize(
    "history",
    [
        {"loss": [0.9, 0.5], "val_loss": [1, 0.7]},
        {"history": {"loss": [0.9, 0.5], "val_loss": [1, 0.7]}},
        {"loss": {"0": 0.9, "1": 0.5}, "val_loss": {"0": 1, "1": 0.7}},
    ],
)
def test_keras_history(history):
    write("cnn/history.json", history)
    assert listed() == [("cnn", "keras-history")]
    assert curve(load_run("cnn"), "val_loss", "epoch") == [(1, 1), (2, 0.7)]


def test_lists_of_unequal_length_are_not_epochs():
    with pytest.raises(SamestepError, match="loss and val_loss"):
        load_run(write("history.json", {"loss": [4, 3, 2, 1], "val_loss": [3, 1]}))


def test_deit_lines():
    rows = [{"train_lr": 1, "train_loss": 3 - n, "epoch": 5 + n, "n_parameters": 7} for n in (0, 1)]
    write("vit/log.txt", rows)
    run = load_run("vit")
    assert (run.source, run.config) == ("deit", {"n_parameters": 7})
    assert curve(run, "train_loss", "epoch") == [(6, 3), (7, 2)]


def mmengine_row(step, **more):
    return {"data_time": 0.01, "time": 0.2, "step": step, **more}


def test_mmengine_by_epoch():
    rows = []
    for epoch in (1, 2, 3):
        for step in (125 * epoch - 75, 125 * epoch - 25):
            rows.append(mmengine_row(step, lr=0.1, loss=1, epoch=epoch, iter=step))
        rows.append(mmengine_row(epoch, top1=10 * epoch, loss=2))
    for name in ("scalars.json", "20240101_120000.json"):
        write(f"work/20240101_120000/vis_data/{name}", rows)
    write("work/20240101_120000/vis_data/config.py", "train_cfg = dict(max_epochs=3)\n")
    assert listed() == [("20240101_120000", "mmengine")]
    run = load_run("work")
    assert curve(run, "top1", "epoch") == [(1, 10), (2, 20), (3, 30)]
    assert curve(run, "top1") == [(125, 10), (250, 20), (375, 30)]
    assert set(run.metrics["loss"].value) == {1} and set(run.metrics["val/loss"].value) == {2}
    assert run.metrics["loss"].time is None
    assert (run.config, run.warnings) == ({"train_cfg.max_epochs": 3}, ())


def test_mmengine_by_iteration():
    rows = [mmengine_row(50, lr=0.1, loss=2), mmengine_row(80, mIoU=30)]
    rows += [mmengine_row(150, lr=0.1, loss=1), mmengine_row(160, mIoU=40)]
    run = load_run(write("scalars.json", rows))
    assert curve(run, "mIoU") == [(80, 30), (160, 40)]
    assert run.metrics["mIoU"].epoch is None


def mmcv_log(*rows):
    first = {"env_info": "Python: 3.8", "seed": 3, "config": "runner = dict(max_epochs=2)"}
    records = [
        {"mode": mode, "epoch": epoch, "iter": count, "lr": 0.1}
        | (
            {"loss": value, "acc": 9, "data_time": 0.1, "time": 0.3}
            if mode == "train"
            else {"AP": value}
        )
        for mode, epoch, count, value in rows
    ]
    return load_run(write("work/20220101_120000.log.json", [first, *records]))


def test_mmcv_by_epoch_has_no_step():
    run = mmcv_log(
        *[("train", 1, 50, 4), ("train", 1, 100, 3), ("val", 1, 7, 0.1)],
        *[("train", 2, 50, 2), ("train", 2, 100, 1), ("val", 2, 7, 0.2)],
    )
    assert curve(run, "AP", "epoch") == [(1, 0.1), (2, 0.2)]
    assert run.metrics["loss"].step is None and len(run.metrics["loss"]) == 4
    assert (run.name, run.config) == ("work", {"runner.max_epochs": 2, "seed": 3})
    assert "restart" not in codes(run)
    assert "train/acc" in run.metrics


def test_mmcv_by_iteration():
    run = mmcv_log(
        ("train", 1, 50, 4), ("val", 1, 7, 0.1), ("train", 2, 100, 1), ("val", 2, 7, 0.2)
    )
    assert curve(run, "AP") == [(50, 0.1), (100, 0.2)]


def test_detectron2_time_is_per_iteration():
    rows = [
        {"iteration": 19 + 20 * n, "total_loss": 3, "time": 1 + n, "data_time": 0} for n in range(4)
    ]
    write("out/metrics.json", rows)
    run = load_run("out")
    assert (run.source, run.metrics["total_loss"].time) == ("detectron2", None)


def test_sb3_counts_environment_steps():
    header = "time/iterations,rollout/ep_rew_mean,time/total_timesteps,time/time_elapsed\n"
    run = load_run(write("ppo/progress.csv", header + "1,-5,2048,3\n2,7,4096,6\n"))
    assert curve(run, "rollout/ep_rew_mean") == [(2048, -5), (4096, 7)]
    assert (run.name, run.runtime) == ("ppo", 6)


def wandb_export(axis, columns, *rows):
    header = [axis, *(name + twin for name in columns for twin in ("", "__MIN", "__MAX"))]
    lines = [header, *([row[0], *(cell for cell in row[1:] for _ in range(3))] for row in rows)]
    return write("export.csv", "\n".join(",".join(f'"{c}"' for c in line) for line in lines))


def test_wandb_export_of_several_runs():
    columns = ["a - b - _step", "a - b - val/acc", "c - val/acc"]
    wandb_export("trainer/global_step", columns, (100, 3, 0.5, 0.4), (200, 7, 0.625, ""))
    assert listed() == [("a - b", "wandb-csv"), ("c", "wandb-csv")]
    run = load_run("export.csv::a - b")
    assert {key: curve(run, key) for key in run.metrics} == {"val/acc": [(100, 0.5), (200, 0.625)]}
    assert codes(run) == {"sampled"}


def test_wandb_step_may_count_calls():
    run = load_run(wandb_export("Step", ["c - loss"], (0, 2), (1, 1)))
    assert (run.name, run.metrics["loss"].step_counts) == ("c", "calls")


def test_wandb_group_means_are_named_as_such():
    content = "Step,Group: a - loss,Group: a - loss__MIN,Group: a - loss__MAX\n10,2,1,3\n"
    assert "averaged" in codes(load_run(write("export.csv", content)))


def test_a_saved_sample_of_a_wandb_history():
    rows = "".join(f"{n},{step},1,{1.7e9 + step}\n" for n, step in enumerate([0, 3, 4, 9, 16]))
    run = load_run(write("h.csv", ",_step,loss,_timestamp\n" + rows))
    assert list(run.metrics) == ["loss"] and "sampled" in codes(run)


def test_tensorboard_downloads_of_one_run_are_joined():
    write("run-base-tag-loss.csv", "Wall time,Step,Value\n1.7e9,10,2\n1700000005,20,1\n")
    write("run-base-tag-acc.json", json.dumps([[1700000005, 20, 0.5]]))
    write("run-wide-tag-loss.csv", "Wall time,Step,Value\n1.7e9,10,3\n")
    assert [name for name, _ in listed()] == ["base", "wide"]
    run = load_run("base")
    assert (curve(run, "loss"), curve(run, "acc")) == ([(10, 2), (20, 1)], [(20, 0.5)])
    assert codes(run) == {"sampled"}
    assert load_run(run.address).metrics.keys() == run.metrics.keys()
