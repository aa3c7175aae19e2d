"""One run in several files, whose rows say nothing of the order in which they were written."""

from hypothesis import given
from hypothesis import strategies as st

from samestep.sources.load import load_run
from support.logs import codes, curve, write


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(2, 9)), min_size=1, max_size=4))
def test_two_files_give_the_history_that_one_would(sessions):
    """Each session goes on from an earlier evaluation, or from the start, and is then killed."""
    rows, reached = [], 0
    for back, length in sessions:
        start = max(0, reached // 3 - back) * 3
        for reached in range(start + 1, start + length + 1):
            rows.append({"step": reached, "loss": len(rows)})
            rows += [{"step": reached, "val_acc": len(rows)}] * (reached % 3 == 0)
    scores = [row for row in rows if "val_acc" in row]
    write("two/train.jsonl", [row for row in rows if "loss" in row])
    write("two/eval.jsonl", scores)
    one, two = load_run(write("one.jsonl", rows)), load_run("two" if scores else "two/train.jsonl")
    assert {key: curve(two, key) for key in two.metrics} == {
        key: curve(one, key) for key in one.metrics
    }


def test_scores_by_epoch_go_among_losses_by_step():
    write("a/train.csv", "epoch,step,loss\n1,5,4\n1,10,3\n2,15,2\n2,20,1\n")
    write("a/val.csv", "epoch,val_acc\n1,0.5\n2,0.75\n")
    run = load_run("a")
    assert (curve(run, "val_acc", "epoch"), codes(run)) == ([(1, 0.5), (2, 0.75)], set())


def test_the_files_of_a_run_may_spell_the_step_differently():
    write("a/train.csv", "iter,loss\n1,4\n2,3\n")
    write("a/val.csv", "step,val_acc\n2,0.5\n")
    write("b.csv", "global_step,loss\n3,2\n4,1\n")
    run = load_run("a+b.csv")
    assert {key: curve(run, key) for key in run.metrics} == {
        "loss": [(1, 4), (2, 3), (3, 2), (4, 1)],
        "val_acc": [(2, 0.5)],
    }
