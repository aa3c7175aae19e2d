"""Tables whose place in training is not one plain column, and values that would go missing."""

import os

import pytest

from samestep.errors import SamestepError
from samestep.sources.load import load_arms, load_run
from support.logs import codes, curve, listed, write

EPISODES = [{"episode": n, "reward": 10.0 * n} for n in (1, 2, 3)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "episode,reward\n1,10\n2,20\n3,30\n"),
        ("a.csv", "Round,reward\n1,10\n2,20\n3,30\n"),
        ("a.csv", "episode,steps,reward\n1,90,10\n2,50,20\n3,20,30\n"),
        ("a.csv", "episode,step,reward\n1,200,10\n2,200,20\n3,200,30\n"),
        ("a.jsonl", EPISODES),
        ("a.json", {"history": EPISODES}),
    ],
)
def test_episodes_or_rounds_are_the_step_of_a_log_with_no_other(name, content):
    write(name, content)
    run = load_run("a")
    assert curve(run, "reward") == [(1, 10), (2, 20), (3, 30)]
    assert codes(run) == {"inferred-position"}


def test_a_running_step_outranks_the_episode():
    run = load_run(write("a.csv", "episode,steps,reward\n1,90,10\n2,140,20\n3,160,30\n"))
    assert (curve(run, "reward")[-1], codes(run)) == ((160, 30), set())


@pytest.mark.parametrize("axis", ["step", "samples"])
def test_the_episodes_of_each_evaluation_are_no_step(axis):
    rows = "".join(f"{at},{episode},{at + episode}\n" for at in (10, 20) for episode in range(3))
    run = load_run(write("a.csv", f"{axis},episode,reward\n{rows}"))
    assert curve(run, "reward", axis)[2:4] == [(10, 12), (20, 20)]


@pytest.mark.parametrize("second", ["step", "step.1", "val_step"])
def test_tables_side_by_side_keep_their_own_steps(second):
    rows = "10,2,20,1.9\n20,1.8,40,1.5\n30,1.6,,\n40,1.4,,\n"
    run = load_run(write("a.csv", f"step,loss,{second},val_loss\n{rows}"))
    assert {key: curve(run, key) for key in run.metrics} == {
        "loss": [(10, 2), (20, 1.8), (30, 1.6), (40, 1.4)],
        "val_loss": [(20, 1.9), (40, 1.5)],
    }
    assert not run.warnings


def test_a_table_s_steps_may_be_on_its_right():
    run = load_run(write("a.csv", "val_loss,step,loss,step\n1.9,20,2,10\n,,1.8,20\n"))
    assert (curve(run, "val_loss"), curve(run, "loss")) == ([(20, 1.9)], [(10, 2), (20, 1.8)])


def test_a_count_of_evaluations_is_no_step():
    rows = "10,2,,\n20,1.8,1,1.9\n30,1.6,,\n40,1.4,2,1.5\n"
    run = load_run(write("a.csv", f"step,loss,val_step,val_loss\n{rows}"))
    assert curve(run, "val_loss") == [(20, 1.9), (40, 1.5)]


@pytest.mark.parametrize("steps", [("1/2", "2/2") * 2, (1, 2, 3, 4)])
def test_every_counter_written_as_text_is_read(steps):
    rows = (f"{n // 2 + 1}/2,{step},{4 - n}\n" for n, step in enumerate(steps))
    run = load_run(write("a.csv", "epoch,step,loss\n" + "".join(rows)))
    assert curve(run, "loss") == [(1, 4), (2, 3), (3, 2), (4, 1)]
    assert curve(run, "loss", "epoch")[-1] == (2, 1)


def test_an_epoch_s_length_written_as_text_is_no_step():
    run = load_run(write("a.csv", "epoch,step,loss\n1,469/469,2\n2,469/469,1\n"))
    assert (run.metrics["loss"].step, codes(run)) == (None, set())


def test_a_score_that_repeats_twice_by_chance_is_kept():
    rows = (f"{n},{score}\n" for n, score in enumerate([0.5, 0.8, 0.8, 0.9, 0.9, 0.95], 1))
    run = load_run(write("a.csv", "epoch,val_acc\n" + "".join(rows)))
    assert (len(run.metrics["val_acc"]), codes(run)) == (6, set())


def test_a_row_at_minus_one_costs_only_itself():
    run = load_run(write("a.csv", "epoch,val_acc\n1,0.5\n2,0.75\n-1,0.99\n"))
    assert curve(run, "val_acc", "epoch") == [(1, 0.5), (2, 0.75)]
    assert codes(run) == {"unplaced-lines"}
    rows = "1,10,2,\n1,-1,,0.5\n2,20,1,\n2,-1,,0.75\n"
    run = load_run(write("b.csv", f"epoch,step,loss,val_acc\n{rows}"))
    assert curve(run, "val_acc", "epoch") == [(1, 0.5), (2, 0.75)]
    assert (curve(run, "loss"), codes(run)) == ([(10, 2), (20, 1)], set())


@pytest.mark.parametrize("steps", [(500, 1000, 1500, 1720), range(1, 13)])
def test_checkpoints_scored_in_alphabetical_order_are_no_restart(steps):
    run = load_run(write("a.jsonl", [{"step": n, "acc": n} for n in sorted(steps, key=str)]))
    assert (curve(run, "acc"), codes(run)) == ([(n, n) for n in steps], {"unordered"})


@pytest.mark.parametrize(("blank", "warned"), [("No log", set()), ("pending", {"not-a-number"})])
def test_a_metric_that_is_mostly_words_keeps_its_numbers(blank, warned):
    rows = f"1,{blank},0.5\n2,{blank},0.6\n3,0.81,0.7\n"
    run = load_run(write("a.csv", f"Step,Training Loss,Accuracy\n{rows}"))
    assert (curve(run, "Training Loss"), codes(run)) == ([(3, 0.81)], warned)


def test_a_loss_that_turns_blank_is_pointed_out():
    def log(every, until):
        rows = ({"step": n, "lr": n} for n in range(1, 12))
        return [
            r | {"loss": 1 if r["step"] % every == 0 and r["step"] <= until else None} for r in rows
        ]

    assert codes(load_run(write("a.jsonl", log(every=1, until=6)))) == {"blank-loss"}
    assert codes(load_run(write("b.jsonl", log(every=4, until=11)))) == set()


def test_the_shorter_run_of_a_chart_export_has_no_blank_loss():
    write("chart.csv", "Step,a - loss,b - loss\n0,4,4\n1,3,3\n2,,2\n3,,1\n4,,1\n")
    assert "blank-loss" not in codes(load_run("chart.csv::a"))


def test_a_bare_list_of_losses_shows_that_its_epochs_are_a_guess():
    (guess,) = load_run(write("a.json", {"loss": [3, 2, 1]})).guesses
    assert "epoch" in guess.chosen


@pytest.mark.parametrize("before", ["0", "inf", "nan"])
def test_a_score_carried_on_between_evaluations_is_no_value_there(before):
    scores = [before, before, 0.1, 0.1, 0.1, 0.4, 0.4, 0.4, 0.5, 0.5, 0.5, 0.7, 0.7]
    rows = (f"{n},{score},{score}\n" for n, score in enumerate(scores, 1))
    run = load_run(write("a.csv", "step,val_loss,best_val_loss\n" + "".join(rows)))
    assert curve(run, "val_loss") == [(3, 0.1), (6, 0.4), (9, 0.5), (12, 0.7)]
    assert (len(run.metrics["best_val_loss"]), codes(run)) == (13, {"placeholders"})


@pytest.mark.parametrize(
    ("pattern", "broken", "content"),
    [
        ("s{}/metrics.csv", "s*", "step,loss\n"),
        ("s{}.csv", "s*.csv", "step,loss\n"),
        ("s{}.csv", "s*.csv", ""),
    ],
)
def test_a_glob_names_the_seed_that_left_no_history(pattern, broken, content):
    for seed in (1, 2):
        write(pattern.format(seed), "step,loss\n1,2\n2,1\n")
    write(pattern.format(3), content)
    write("summary.txt", "Three seeds.\n")
    (arm,) = load_arms([broken])
    (notice,) = arm.runs[0].warnings
    assert (len(arm.runs), notice.code) == (2, "unreadable")
    assert notice.message.startswith("s3")


def checkpoint(step, scale, written):
    history = [{"step": n, "epoch": n / 4, "loss": scale / n} for n in range(1, step + 1)]
    state = {"global_step": step, "log_history": history, "max_steps": 8}
    os.utime(write(f"out/checkpoint-{step}/trainer_state.json", state), (written, written))


def test_checkpoints_left_by_an_earlier_training_are_not_this_one():
    checkpoint(4, scale=1, written=1e9)
    checkpoint(2, scale=1, written=2e9)
    copied = load_run("out")
    assert (curve(copied, "loss")[-1], codes(copied)) == ((4, 0.25), set())
    checkpoint(2, scale=3, written=2e9)
    again = load_run("out")
    assert (curve(again, "loss"), codes(again)) == ([(1, 3), (2, 1.5)], {"restart"})
    assert listed() == [("out", "hf-trainer")]


def batches(epochs):
    lines = (f"Epoch: [{e}] [{b}/4] loss: {9 - e - b / 8}\n" for e in epochs for b in (2, 4))
    return "".join(lines)


def test_a_resumed_console_log_counts_epochs_as_its_first_piece_does():
    write("a.log", batches([0, 1]))
    write("b.log", batches([2, 3]))
    whole = curve(load_run(write("whole.log", batches(range(4)))), "loss", "epoch")
    assert whole[-1] == (4, 5.5)
    assert curve(load_run("a.log+b.log"), "loss", "epoch") == whole
    assert codes(load_run("b.log")) == {"inferred-position"}
    write("samestep.yaml", "runs: {b: {epoch_base: 0}}")
    assert (curve(load_run("b.log"), "loss", "epoch"), codes(load_run("b.log"))) == (
        whole[4:],
        set(),
    )


def test_a_pasted_line_with_no_break_spaces_is_a_line_like_the_rest():
    pasted = batches([1]).replace(" ", "\xa0") + batches([2])
    assert len(load_run(write("a.log", pasted)).metrics["loss"]) == 4


def fractions(epochs):
    return write("a.log", "".join(f"Epoch {epoch} loss 0.5{n}\n" for n, epoch in enumerate(epochs)))


@pytest.mark.parametrize("counts", [(50, 100, 150), (100, 200, 300)])
def test_epoch_dot_batch_is_not_read_as_a_fraction(counts):
    with pytest.raises(SamestepError, match=r"EPOCH\.BATCH"):
        load_run(fractions(f"{epoch}.{batch}" for epoch in (1, 2) for batch in counts))


def test_fractions_that_could_be_epoch_dot_batch_say_so():
    assert codes(load_run(fractions(["1.100", "1.200"]))) == {"inferred-position"}
    assert codes(load_run(fractions([0.33, 0.67, "1.00", 1.33, 1.67, "2.00", 2.33]))) == set()


def test_a_job_resumed_twice_in_an_epoch_has_true_fractions():
    run = load_run(fractions([0.1, 0.2, 0.3, 0.2, 0.3, 0.4, 0.5, 0.6, 0.5, 0.6, 0.7]))
    assert (len(run.metrics["loss"]), codes(run)) == (7, {"restart"})
