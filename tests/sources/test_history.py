"""What a history means, whichever reader it came from."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from samestep.errors import SamestepError
from samestep.sources.base import Points, RawLog, RunRef
from samestep.sources.history import Hints, build_run
from samestep.sources.rows import RowCollector
from support.logs import codes, curve


def built(raw, hints=None, source="test"):
    return build_run(RunRef("run", "run", source, "run", lambda _: raw), raw, hints)


def from_rows(rows, hints=None, **facts):
    collector = RowCollector()
    for row in rows:
        collector.add(row)
    return built(RawLog(collector.points(), **facts), hints)


def from_calls(rows, steps=None, **facts):
    """As W&B and Trackio keep them: each log call has a step, by default its number."""
    collector = RowCollector()
    for row, step in zip(rows, steps or range(len(rows)), strict=True):
        collector.add(row, step)
    return built(RawLog(collector.points(), step_may_count_calls=True, **facts))


def from_events(events, hints=None, **facts):
    """As TensorBoard and MLflow keep them: (key, step, value), in the order of writing."""
    points = {}
    for key in dict.fromkeys(key for key, _, _ in events):
        own = [
            (value, order, step) for order, (name, step, value) in enumerate(events) if name == key
        ]
        points[key] = Points(*np.array(own, dtype=float).T.copy())
    return built(RawLog(points, has_rows=False, **facts), hints)


def losses(positions, axis="step"):
    """One row for each position, whose loss is the row's number."""
    return [{axis: position, "loss": row} for row, position in enumerate(positions)]


@pytest.mark.parametrize(
    ("steps", "kept", "warning"),
    [
        ([1, 2, 3], {1: 0, 2: 1, 3: 2}, None),
        ([1, 2, 3, 4, 3, 4, 5], {1: 0, 2: 1, 3: 4, 4: 5, 5: 6}, "restart"),
        ([1, 2, 3, 4, 5, 3], {1: 0, 2: 1, 3: 5}, "restart"),
        ([1, 2, 3, 4, 1, 2], {1: 4, 2: 5}, "restart"),
        ([1, 2, 3, 4, 2, 5], {1: 0, 2: 4, 3: 2, 4: 3, 5: 5}, "restart"),
        ([1, 2, 3, 3, 4, 5], {1: 0, 2: 1, 3: 3, 4: 4, 5: 5}, "restart"),
        ([1, 2, 3, 3], {1: 0, 2: 1, 3: 3}, "repeated-point"),
        ([2, 4, 6, 1, 3, 5], {1: 3, 3: 4, 5: 5}, "restart"),
        ([3, 2, 1], {1: 2, 2: 1, 3: 0}, "unordered"),
    ],
    ids=[
        "clean",
        "rewind",
        "live rewind",
        "anew",
        "stray",
        "redone",
        "last twice",
        "anew off the grid",
        "newest first",
    ],
)
def test_each_shape_of_log_has_one_outcome(steps, kept, warning):
    run = from_rows(losses(steps))
    assert curve(run, "loss") == list(kept.items())
    assert codes(run) == ({warning} if warning else set())


def test_a_rewind_also_abandons_evaluations_that_were_not_made_again():
    rows = [{"step": step, "loss": 1} for step in (100, 200, 300, 400)]
    rows[1]["val_acc"], rows[3]["val_acc"] = 0.2, 0.4
    run = from_rows([*rows, {"step": 300, "loss": 2}])
    assert curve(run, "val_acc") == [(200, 0.2)]
    assert [(item.reached, item.resumed) for item in run.restarts] == [(400, 300)]


def test_an_earlier_training_can_be_chosen():
    rows = losses([1, 2, 3, 1, 2])
    assert curve(from_rows(rows, Hints(training=1)), "loss") == [(1, 0), (2, 1), (3, 2)]
    with pytest.raises(SamestepError, match="holds 2"):
        from_rows(rows, Hints(training=3))


def test_an_evaluation_before_the_second_training_belongs_to_it():
    once = [("val_loss", 0, 9), ("loss", 10, 3), ("loss", 20, 2), ("val_loss", 20, 5)]
    again = [("val_loss", 0, 8), ("loss", 10, 1)]
    assert curve(from_events(once + again), "val_loss") == [(0, 8)]


@pytest.mark.parametrize("first_step", [0, 1])
def test_a_step_that_restarts_every_epoch_loses_no_point(first_step):
    rows = [
        {"epoch": epoch, "step": first_step + batch, "loss": 1}
        for epoch in (1, 2, 3)
        for batch in range(4)
    ]
    run = from_rows(rows)
    assert run.metrics["loss"].step.tolist() == list(range(first_step, first_step + 12))
    assert run.metrics["loss"].epoch.tolist() == [index / 4 for index in range(1, 13)]
    assert "restart" in codes(run)


def test_a_step_that_restarts_at_a_resume_loses_no_point():
    steps = [100, 200, 300, 100, 200]
    run = from_rows(
        [{"epoch": row + 1, "step": step, "loss": row} for row, step in enumerate(steps)]
    )
    assert curve(run, "loss", "epoch") == [(1, 0), (2, 1), (3, 2), (4, 3), (5, 4)]
    assert "restart" in codes(run)


def test_episodes_at_one_step_are_samples():
    run = from_rows([{"step": step, "episodic_return": 1} for step in (10, 20, 20, 30, 40, 50)])
    assert len(run.metrics["episodic_return"]) == 6
    assert not run.warnings


def test_several_ranks_are_kept_and_reported():
    run = from_rows(losses([1, 1, 2, 2, 3, 3]))
    assert len(run.metrics["loss"]) == 6
    assert codes(run) == {"several-values"}


def test_a_reloaded_best_checkpoint_is_not_the_last_value():
    rows = [{"step": step, "eval_f1": f1} for step, f1 in [(1, 0.5), (2, 0.9), (3, 0.7), (3, 0.9)]]
    assert curve(from_rows(rows), "eval_f1")[-1] == (3, 0.7)


def test_two_nans_between_two_values_are_not_hidden():
    values = [1, float("nan"), float("nan"), 1]
    run = from_rows([{"step": step, "val_loss": value} for step, value in enumerate(values)])
    assert np.isnan(run.metrics["val_loss"].value).sum() == 2


def test_a_missing_epoch_leaves_a_gap():
    run = from_rows(losses([1, 2, 4, 5], "epoch"))
    assert run.metrics["loss"].epoch.tolist() == [1, 2, 4, 5]
    assert codes(run) == {"missing-epoch"}


def test_a_clean_resume_is_reported_and_changes_nothing():
    run = from_rows(losses([1, 2, 3, 4]), sessions=[2])
    assert (len(run.metrics["loss"]), codes(run)) == (4, {"resumed"})


@pytest.mark.parametrize(
    ("logged", "facts", "completed"),
    [
        ([0, 1, 2], {}, [1, 2, 3]),
        ([1, 2, 3], {}, [1, 2, 3]),
        ([4, 9, 14], {}, [5, 10, 15]),
        ([5, 10, 15], {}, [5, 10, 15]),
        ([7, 8, 9], {"epoch_base": 0}, [8, 9, 10]),
        ([0, 0.5, 1], {}, [0, 0.5, 1]),
    ],
)
def test_epochs_count_what_is_completed(logged, facts, completed):
    assert from_rows(losses(logged, "epoch"), **facts).metrics["loss"].epoch.tolist() == completed


def test_a_guessed_base_is_shown_and_can_be_overridden():
    rows = losses([0, 1, 2], "epoch")
    assert "epoch_base: 1" in from_rows(rows).guesses[0].override
    assert from_rows(rows, Hints(epoch_base=1)).metrics["loss"].epoch.tolist() == [0, 1, 2]


@pytest.mark.parametrize("steps", [{}, {"step": 100}])
def test_an_evaluation_before_training_is_not_a_count_from_zero(steps):
    rows = [
        {"epoch": epoch, "val_acc": 0.1, **{key: epoch * size for key, size in steps.items()}}
        for epoch in range(4)
    ]
    for row in rows[1:]:
        row["train_loss"] = 1
    assert from_rows(rows).metrics["val_acc"].epoch.tolist() == [0, 1, 2, 3]


def test_points_between_evaluations_get_a_fraction_of_an_epoch():
    events = [
        ("loss", 50, 1),
        ("loss", 100, 1),
        ("epoch", 100, 1),
        ("loss", 200, 1),
        ("epoch", 200, 2),
        ("loss", 250, 1),
    ]
    assert from_events(events).metrics["loss"].epoch.tolist() == [0.5, 1, 2, 2.5]


def test_a_named_step_outranks_the_count_of_log_calls():
    rows = [
        {"trainer/global_step": 9, "loss": 1},
        {"trainer/global_step": 9, "val_acc": 0.5},
        {"lr": 0.1},
    ]
    run = from_calls(rows)
    assert [run.metrics[key].step.tolist() for key in ("loss", "val_acc", "lr")] == [[9]] * 3
    assert not run.warnings


def test_a_defined_axis_is_the_step():
    rows = [{"n": 50, "loss": 2}, {"n": 100, "loss": 1}]
    assert curve(from_calls(rows, axis_of={"loss": "n"}), "loss") == [(50, 2), (100, 1)]


def test_only_a_count_of_calls_is_warned_of():
    rows = [{"loss": 2}, {"loss": 1}]
    assert codes(from_calls(rows)) == {"step-counts-calls"}
    assert not from_calls(rows, [20, 40]).warnings


def test_a_count_of_calls_goes_on_after_an_offline_resume():
    run = from_calls([{"loss": value} for value in range(5)], [0, 1, 2, 0, 1], sessions=[3])
    assert curve(run, "loss") == [(index, index) for index in range(5)]


def test_a_rewind_shows_in_the_epoch_when_the_step_only_counts_calls():
    run = from_calls(losses([1, 2, 3, 2, 3, 4], "epoch"))
    assert curve(run, "loss", "epoch") == [(1, 0), (2, 3), (3, 4), (4, 5)]


def test_values_logged_without_a_step_are_counted_not_averaged():
    run = from_events([("loss", 0, value) for value in (3, 2, 1)])
    assert (curve(run, "loss"), codes(run)) == ([(0, 3), (1, 2), (2, 1)], {"step-counts-calls"})


def test_validation_logged_by_epoch_is_placed_at_its_training_step():
    events = []
    for epoch in range(3):
        events += [("loss", epoch * 100 + step, 1) for step in (25, 50, 75, 100)]
        events.append(("val_acc", epoch, 0.5))
    run = from_events([*events, ("test_acc", 0, 0.4)])
    assert run.metrics["val_acc"].step.tolist() == [0, 1, 2]
    assert run.metrics["val_acc"].axis("step").tolist() == [100, 200, 300]
    assert curve(run, "test_acc") == [(300, 0.4)]


def test_metrics_written_one_after_the_other_keep_their_steps():
    events = [("loss", step, 1) for step in range(100)] + [("val_acc", step, 1) for step in (5, 10)]
    run = from_events(events)
    assert (run.metrics["val_acc"].axis("step").tolist(), run.warnings) == ([5, 10], ())


@pytest.mark.parametrize("first", [0, 1])
def test_ultralytics_in_a_tracker_counts_epochs_and_scores_the_best_checkpoint_last(first):
    events = [
        (key, first + epoch, epoch)
        for epoch in range(3)
        for key in ("train/box_loss", "metrics/mAP50B")
    ]
    run = from_events([*events, ("metrics/mAP50B", first + 3, 9)])
    assert curve(run, "metrics/mAP50B", "epoch") == [(1, 0), (2, 1), (3, 2)]


def test_time_runs_on_across_a_resume_and_a_time_per_batch_is_no_axis():
    rows = [
        {"epoch": row + 1, "time": time, "loss": 1}
        for row, time in enumerate([10, 20, 30, 10, 20, 30])
    ]
    assert from_rows(rows).metrics["loss"].time.tolist() == [10, 20, 30, 40, 50, 60]
    rows = [
        {"epoch": row + 1, "time": time, "loss": 1} for row, time in enumerate([10, 11, 10, 11])
    ]
    assert from_rows(rows).metrics["loss"].time is None


def test_the_wait_in_a_queue_is_not_training_time():
    steps, wall = np.arange(4.0), np.array([1000.0, 1010, 9000, 9010])
    run = built(RawLog({"loss": Points(steps, steps, steps, wall)}, has_rows=False, sessions=[2]))
    assert run.metrics["loss"].time.tolist() == [0, 10, 20, 30]


def test_secrets_in_the_config_are_masked():
    run = from_rows(losses([1]), config={"hub": {"token": "abc"}, "max_tokens": 5})
    assert run.config == {"hub.token": "***", "max_tokens": 5}


@given(st.lists(st.tuples(st.integers(2, 30), st.integers(2, 30)), min_size=1, max_size=6))
def test_any_series_of_rewinds_gives_what_the_last_checkpoint_saw(sessions):
    rows, lineage = [], []
    for back, length in sessions:
        del lineage[max(len(lineage) - back, 1) :]
        for _ in range(length):
            lineage.append(len(rows))
            rows.append({"step": 10 * len(lineage), "loss": len(rows)})
    # Going back by one point repeats it rather than rewinds, which the cases above cover.
    if all(first["step"] != second["step"] for first, second in pairwise(rows)):
        assert from_rows(rows).metrics["loss"].value.tolist() == lineage


_CELL = st.one_of(st.none(), st.integers(0, 6), st.sampled_from([0.5, float("nan"), float("inf")]))


@given(
    st.lists(
        st.fixed_dictionaries(dict.fromkeys(("step", "epoch", "time", "loss", "val_acc"), _CELL)),
        max_size=12,
    )
)
def test_whatever_was_logged_the_result_is_in_order_and_invents_no_value(rows):
    for key, series in from_rows(rows).metrics.items():
        assert set(series.value[np.isfinite(series.value)]) <= {row[key] for row in rows}
        leading = series.axis("step") if series.step is not None else series.epoch
        assert leading is None or not (np.diff(leading[np.isfinite(leading)]) < 0).any()


def test_closing_scores_with_no_step_neither_shift_nor_precede_the_epochs():
    events = [("val_acc", epoch, epoch / 10) for epoch in (1, 2, 3)]
    run = from_events([*events, ("val_acc", 0, 0.9), ("test_acc", 0, 0.8)], config={"epochs": 3})
    assert curve(run, "val_acc", "epoch") == [(1, 0.1), (2, 0.2), (3, 0.3)]
    assert curve(run, "test_acc", "epoch") == [(3, 0.8)]
    assert codes(run) == {"repeated-point"}


def test_lightning_s_test_in_a_tracker_is_at_the_last_epoch():
    logged = [("val_acc", 9, 0), ("val_acc", 19, 1), ("test_acc", 20, 2)]
    run = from_events(
        [e for key, step, n in logged for e in ((key, step, 0.5), ("epoch", step, n))]
    )
    assert curve(run, "test_acc", "epoch") == [(2, 0.5)]
    assert curve(run, "test_acc") == [(19, 0.5)]


@pytest.mark.parametrize("batches", [1, 3])
@pytest.mark.parametrize("every", [1, 2])
def test_a_score_in_a_call_of_its_own_ends_the_epoch_named_before_it(batches, every):
    rows = []
    for epoch in range(1, 5):
        rows += [{"epoch": epoch, "loss": 1}] * batches + [{"val_acc": epoch}] * (
            epoch % every == 0
        )
    assert curve(from_calls(rows), "val_acc", "epoch") == [(n, n) for n in range(every, 5, every)]


def test_a_score_in_the_midst_of_an_epoch_does_not_end_it():
    half = [[{"epoch": epoch, "loss": 1}] * 10 for epoch in (1, 2, 3)]
    rows = [row for part in half for row in (*part, {"val_acc": 1}, *part)]
    places = from_calls(rows).metrics["val_acc"].epoch
    assert places == pytest.approx([0.5, 1.5, 2.5], abs=0.05)


def test_validation_batches_with_a_counter_of_their_own_are_where_training_stood():
    events = []
    for epoch in range(3):
        events += [("loss", 100 * epoch + n, 1) for n in (50, 100)]
        events += [("val_loss", 2 * epoch + n, epoch) for n in (0, 1)]
    run = from_events(events)
    assert curve(run, "val_loss") == [(100 * n + 100, n) for n in (0, 0, 1, 1, 2, 2)]
    assert codes(run) == {"mixed-axes"}


def test_wandb_s_keras_callback_logs_epochs():
    rows = [{"epoch/epoch": epoch, "epoch/loss": 1.0} for epoch in range(2)]
    run = from_calls(rows, axis_of={"epoch/loss": "epoch/epoch"})
    assert curve(run, "epoch/loss", "epoch") == [(1, 1), (2, 1)]


@pytest.mark.parametrize("filler", [np.nan, -1, 0])
def test_filler_between_regular_evaluations_is_no_value(filler):
    run = from_rows({"epoch": n, "val_acc": filler if n % 3 else n / 10} for n in range(1, 12))
    assert curve(run, "val_acc", "epoch") == [(3, 0.3), (6, 0.6), (9, 0.9)]
    assert codes(run) == {"placeholders"}


@pytest.mark.parametrize(
    "values",
    [
        [1, np.nan, 3],
        [1, np.nan, np.nan, np.nan],
        [np.nan, 1, np.nan, 2, np.nan, np.nan, np.nan],
        [0, 0, 0, 1, 2, 3],
        [0, 1, 0, 0, 0, 2, 0, 3, 0],
    ],
)
def test_real_zeros_and_divergence_are_not_filler(values):
    run = from_rows({"epoch": n, "val_acc": value} for n, value in enumerate(values, 1))
    assert len(run.metrics["val_acc"]) == len(values)
