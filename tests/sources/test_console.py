import gzip
import json
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from samestep.errors import SamestepError
from samestep.project import Project
from samestep.sources import console
from samestep.sources.base import Request, Scan
from samestep.sources.load import load_run

STYLES = (Path(__file__).parents[1] / "data" / "console_styles.txt").read_text(encoding="utf-8")
STYLES = dict(block.split("\n", 1) for block in STYLES.split("\n@@ ")[1:])


def write(text, name="train.log"):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def steps(first, last, form="step {} | loss {:.4f} | lr 6e-4\n"):
    return "".join(form.format(step, 5 / (1 + step / 50)) for step in range(first, last + 1))


def found(path, named=False):
    return console.find(path, Scan(Project(Path.cwd()), named))


def raw(path, cursor=None):
    return found(path, named=True)[0].read(Request(cursor=cursor))


def codes(run):
    return {notice.code for notice in run.warnings}


def style(name):
    log, *expected = STYLES[name].rstrip("\n").split("\n=> ")
    return log.replace("\\t", "\t").replace("\\r", "\r").replace("\\x1b", "\x1b") + "\n", expected


@pytest.mark.parametrize("name", STYLES)
def test_a_style_is_read_right_or_refused(name):
    log, expected = style(name)
    if expected == ["refused"]:
        with pytest.raises(SamestepError) as refusal:
            load_run(write(log))
        assert refusal.value.code == "unknown-format"
        assert str(refusal.value).count("A sample") == 1
        return
    run = load_run(write(log))
    warns = expected.pop().split()[1:] if expected[-1].startswith("warns ") else []
    assert codes(run) == set(warns)
    for line in expected:
        key, axis, pairs = re.fullmatch(r"(.*) by (step|epoch): (.*)", line).groups()
        wanted = np.array([pair.split("=") for pair in pairs.split()], dtype=float)
        series = run.metrics[key]
        np.testing.assert_allclose(np.c_[series.axis(axis), series.value], wanted, rtol=1e-5)


@pytest.mark.parametrize(
    ("name", "config"),
    [
        ("epochs with a total", {"epochs": 10}),
        ("megatron", {"max_steps": 5000}),
        ("a step that starts again with each epoch", {"epochs": 2}),
        ("phases under an epoch heading", {"epochs": 2}),
        ("fields between bars", {}),
        ("a step in the first epoch", {"epochs": 10}),
    ],
)
def test_totals_are_the_budget(name, config):
    assert load_run(write(style(name)[0])).config == config


def test_a_count_of_batches_is_not_a_step():
    run = load_run(write(style("a step that starts again with each epoch")[0]))
    assert run.metrics["Loss"].step is None


def test_only_running_totals_become_axes():
    line = "step {0} loss {1} time {0}s tokens 4096 consumed samples: {0}0 elapsed {0}.5s\n"
    loss = load_run(write(steps(1, 4, line))).metrics["loss"]
    assert loss.tokens is None
    assert loss.samples.tolist() == [10, 20, 30, 40]
    assert loss.time.tolist() == [1.5, 2.5, 3.5, 4.5]


def test_dates_give_the_time():
    run = load_run(write(steps(1, 3, "2024-05-01T12:0{0}:00Z step {0} loss {1}\n")))
    assert run.started == 1714564860
    assert np.diff(run.metrics["loss"].time).tolist() == [60, 60]


def test_a_resume_replaces_abandoned_steps():
    run = load_run(write(steps(1, 30) + "Resuming from step 20, loss 9.9\n" + steps(21, 40)))
    assert run.metrics["loss"].step.tolist() == list(range(1, 41))
    assert "restart" in codes(run)


def test_a_seamless_resume_is_noticed():
    run = load_run(write(steps(1, 20) + "Resuming from ckpt.pt\n" + steps(21, 40)))
    assert len(run.restarts) == 1


@pytest.mark.parametrize(
    ("ending", "status"),
    [
        ("", "unknown"),
        ("Traceback (most recent call last):\nRuntimeError: CUDA out of memory\n", "failed"),
        ("slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2024-05-01T12:00:00 ***\n", "killed"),
        ("Traceback (most recent call last):\nstep 6/9 loss 1.0\n", "unknown"),
        ("step 9/9 loss 1.0\n", "finished"),
    ],
)
def test_how_a_log_ends_is_its_status(ending, status):
    path = write(steps(1, 5, "step {}/9 loss {}\n") + ending)
    assert load_run(path).status == status
    assert list(found(path)[0].console())[5:] == ending.splitlines()


@pytest.mark.parametrize(
    "save",
    [
        lambda text: gzip.compress(text.encode()),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.rstrip("\n"),
        lambda text: text.replace("loss", "\x1b[1;32mloss\x1b[0m"),
        lambda text: "x" * 100_000 + "\n" + text,
    ],
)
def test_however_it_was_saved(save):
    clean = load_run(write(steps(1, 9))).metrics["loss"]
    run = load_run(write(save(steps(1, 9))))
    assert run.metrics["loss"].value.tolist() == clean.value.tolist()
    assert not run.warnings


def test_a_live_log_never_gives_a_value_that_was_cut_short():
    text = steps(1, 4, "step {} | lr 6e-4 | loss {:.4f}\n")
    whole = raw(write(text)).points["loss"].value
    for end in range(text.index("step 4"), len(text)):
        values = raw(write(text[:end])).points["loss"].value
        assert values.tolist() == whole[: 4 if end == len(text) - 1 else 3].tolist()
    assert "torn-record" in codes(raw(write(text[:-3])))


def test_buffered_dicts_do_not_take_the_step_of_the_bar():
    def printed(epoch, step):
        row = {"loss": 1.0 + epoch, "learning_rate": 0.1, "epoch": epoch}
        return f"\r{' ' * 30}\r{row}\n\r 50%|##  | {step}/400 [00:01<00:01, 9.0it/s]"

    prompt = load_run(write(printed(0.5, 100) + printed(1.0, 200) + printed(1.5, 300) + "\n"))
    assert prompt.metrics["loss"].step.tolist() == [100, 200, 300]
    late = load_run(write(printed(0.5, 300) + printed(1.0, 300) + printed(1.5, 300) + "\n"))
    assert late.metrics["loss"].step is None


def lightning_log(epochs, validates):
    frames, shown = [], {}
    for epoch in epochs:
        for batch in range(4):
            postfix = "".join(f", {key}={value}" for key, value in shown.items())
            frames.append(
                f"Epoch {epoch}: 1%| | {batch}/3 [00:01<00:01, 1.0it/s, v_num=0{postfix}]"
            )
            shown["loss"] = epoch + batch / 10
        if validates(epoch):
            frames.append("Validation DataLoader 0: 100%| | 1/1 [00:01<00:00, 1.0it/s]")
            shown["val_acc"] = 0.5
            postfix = "".join(f", {key}={value}" for key, value in shown.items())
            frames.append(f"Epoch {epoch}: 100%| | 3/3 [00:01<00:00, 1.0it/s, v_num=0{postfix}]")
    return "\r".join(frames) + "\r"


def test_a_bar_gives_validation_only_where_it_was_measured():
    run = load_run(write(lightning_log(range(7), lambda epoch: epoch % 2)))
    assert run.metrics["val_acc"].epoch.tolist() == [2, 4, 6]


def test_a_resumed_lightning_log_still_counts_from_zero():
    run = load_run(write(lightning_log([5, 6], lambda epoch: True)))
    assert run.metrics["val_acc"].epoch.tolist() == [6, 7]


@pytest.mark.parametrize(
    ("name", "run_name"),
    [("a/train.log", "a"), ("a/logs/log.txt", "a"), ("slurm-7.out", "slurm-7"), ("j.o12", "j")],
)
def test_a_walk_finds_logs(name, run_name):
    assert [ref.name for ref in found(write(steps(1, 5), name))] == [run_name]


@pytest.mark.parametrize("name", ["README.md", "readme.txt", "train.py", "corpus.txt", "a.json"])
def test_a_walk_leaves_documents_source_and_data(name):
    assert found(write(steps(1, 5), name)) == []


def test_a_walk_leaves_other_logs():
    assert found(write("Step 1/9 : FROM python:3.11\nStep 2/9 : EXPOSE 80\n", "build.log")) == []


def test_a_walk_looks_past_a_long_dump_of_settings():
    settings = "".join(f"  loss_option .......... {n}\n" for n in range(2000))
    assert found(write(settings + steps(1, 5)))


def test_a_file_for_each_rank_is_one_run():
    for rank in range(3):
        write(steps(1, 5, f"step {{}} loss {rank + 1}.5\n"), f"job/log_rank{rank}.txt")
    run = load_run("job")
    assert run.metrics["loss"].value[0] == 1.5
    assert "several-ranks" in codes(run)


def test_a_cursor_gives_only_what_is_new():
    first = raw(write(steps(1, 2500)))
    cursor = json.loads(json.dumps(first.cursor))
    path = write(steps(1, 2503))
    later, whole = raw(path, cursor), raw(path)
    assert later.continued
    assert later.points["step"].value.tolist() == [2501, 2502, 2503]
    assert later.points["loss"].order.tolist() == whole.points["loss"].order[-3:].tolist()
    assert later.cursor == whole.cursor


@pytest.mark.parametrize(
    "text", [steps(2, 60), steps(1, 20), steps(1, 50) + "val loss 2.5\n" + steps(51, 60)]
)
def test_a_log_that_was_rewritten_or_has_new_kinds_of_line_is_read_whole(text):
    cursor = raw(write(steps(1, 50))).cursor
    assert not raw(write(text), cursor).continued


@given(
    prefix=st.sampled_from(
        ["", "2024-05-01 12:00:00,123 - train - INFO - ", "[rank0]: ", "[12:00:01] ", "INFO:root:"]
    ),
    counter=st.sampled_from(["step", "Step", "iter", "Iteration", "global_step", "epoch"]),
    joint=st.sampled_from([" ", ": ", "=", ":", " = ", ":    "]),
    separator=st.sampled_from([" | ", ", ", " - ", "  ", "\t", " ", "; "]),
    names=st.lists(
        st.sampled_from(["loss", "lr", "val_acc", "train/kl", "grad norm", "Acc@1", "f1", "top-5"]),
        min_size=1,
        max_size=4,
        unique=True,
    ),
    spelling=st.sampled_from(["{:.4f}", "{:.3e}", "{!r}", "{:9.3f}"]),
    values=st.lists(st.floats(-1e9, 1e9) | st.just(float("nan")), min_size=12, max_size=12),
)
def test_any_mix_of_the_usual_punctuation(
    prefix, counter, joint, separator, names, spelling, values
):
    cells = np.array([spelling.format(value) for value in values]).reshape(3, 4)
    lines = [
        separator.join(
            f"{key}{joint}{cell}" for key, cell in [(counter, at), *zip(names, row, strict=False)]
        )
        for at, row in enumerate(cells, 1)
    ]
    log = raw(write("".join(f"{prefix}{line}\n" for line in lines)))
    assert log.points.pop("epoch" if counter == "epoch" else "step").value.tolist() == [1, 2, 3]
    assert list(log.points) == names
    for name, column in zip(names, cells.T, strict=False):
        np.testing.assert_array_equal(log.points[name].value, column.astype(float))
