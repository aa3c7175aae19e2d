"""Held-out scores that count steps or epochs in another way than training."""

import pytest

from samestep.sources.load import load_run
from support.logs import codes, curve, write

SCORES = [(1, 0.5), (2, 0.6), (3, 0.7)]


def by_steps(train, validation):
    rows = []
    for epoch, score in SCORES:
        rows += [{"step": train * (2 * epoch - half), "loss": 1 / epoch} for half in (1, 0)]
        rows.append({"step": validation * 2 * epoch, "val_acc": score})
    return load_run(write("a.jsonl", rows))


def test_scores_logged_by_samples_are_placed_at_the_training_step():
    run = by_steps(train=10, validation=640)
    assert (curve(run, "val_acc"), codes(run)) == (
        [(20, 0.5), (40, 0.6), (60, 0.7)],
        {"mixed-axes"},
    )


def test_scores_keep_their_step_where_the_loss_may_count_its_log_calls():
    run = by_steps(train=1, validation=100)
    assert (curve(run, "val_acc")[-1], codes(run)) == ((600, 0.7), {"mixed-axes"})


@pytest.mark.parametrize("batches", [1, 3])
@pytest.mark.parametrize(("train", "validation"), [(0, 1), (1, 0), (0, 0), (1, 1)])
def test_a_score_ends_the_epoch_that_it_followed_however_it_is_numbered(train, validation, batches):
    rows = []
    for epoch, score in SCORES:
        rows += [{"epoch": epoch - 1 + train, "loss": 1 / epoch - n / 99} for n in range(batches)]
        rows.append({"epoch": epoch - 1 + validation, "val_acc": score, "seconds": 9})
    run = load_run(write("a.jsonl", rows))
    assert curve(run, "val_acc", "epoch") == SCORES
    assert run.metrics["loss"].epoch[-1] == run.metrics["seconds"].epoch[-1] == 3
    assert ("mixed-axes" in codes(run)) == (train != validation)
    assert "restart" not in codes(run)


def test_two_files_may_number_their_epochs_differently():
    write("a/train.csv", "epoch,loss\n0,3\n1,2\n2,1\n")
    write("a/val.csv", "epoch,acc\n1,0.5\n2,0.6\n3,0.7\n")
    run = load_run("a")
    assert (curve(run, "acc", "epoch"), codes(run)) == (SCORES, {"mixed-axes"})


def test_a_score_before_each_epoch_is_not_renumbered():
    rows = []
    for epoch, score in SCORES:
        rows += [{"epoch": epoch - 1, "val_acc": score}, {"epoch": epoch, "loss": 1 / epoch}]
    run = load_run(write("a.jsonl", rows))
    assert (curve(run, "val_acc", "epoch"), codes(run)) == ([(0, 0.5), (1, 0.6), (2, 0.7)], set())
