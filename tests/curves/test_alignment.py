"""Where runs are compared, and how each value there is got."""

import math
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from samestep.curves.compare import compare
from samestep.curves.options import Options
from samestep.errors import SamestepError
from support.logs import codes
from support.runs import run, series


def cells(row):
    return [(cell.value, cell.method) for cell in (row.run, row.baseline)]


@pytest.mark.parametrize("swap", [False, True])
def test_the_shorter_run_sets_the_position_whichever_it_is(swap):
    runs = [run("a", {"val/acc": [0.1, 0.2]}), run("b", {"val/acc": [0.3, 0.4, 0.9]})]
    result = compare(*(runs[::-1] if swap else runs))
    assert (result.position, abs(result.rows[0].delta)) == (200, pytest.approx(0.2))


def test_one_run_is_exact_and_the_other_interpolated():
    row = compare(
        run("a", {"loss": series([5, 4], [100, 250])}), run("b", {"loss": [4, 3, 1]})
    ).rows[0]
    assert (row.position, cells(row), row.baseline.logged_at) == (
        250,
        [(4, "exact"), (2, "interpolated")],
        (200, 300),
    )


def test_each_metric_has_its_own_latest_position():
    student = run("a", {"loss": [3, 2, 1], "val/acc": series([0.5], [200])})
    baseline = run("b", {"loss": [3, 2, 1, 0], "val/acc": series([0.4, 0.9], [200, 400])})
    result = compare(student, baseline)
    assert (result.position, result.row("loss").position, result.row("val/acc").position) == (
        300,
        300,
        200,
    )


def test_nothing_is_interpolated_across_a_non_finite_point():
    row = compare(
        run("a", {"loss": series([1], [140])}), run("b", {"loss": [4, math.nan, 1]})
    ).rows[0]
    assert (cells(row), row.delta) == ([(1, "exact"), (4, "nearest")], None)


@pytest.mark.parametrize(("step", "delta"), [(999, pytest.approx(0.1)), (500, None)])
def test_curves_that_do_not_overlap_are_subtracted_only_if_close(step, delta):
    first = run("a", {"loss": series([1], [1000]), "val/acc": series([0.6], [step])})
    second = run("b", {"loss": series([1], [1000]), "val/acc": series([0.5], [1000])})
    row = compare(first, second).row("val/acc")
    assert (row.baseline.method, row.delta) == ("nearest", delta)


def test_a_diverged_run_shows_its_nan():
    result = compare(run("a", {"loss": [2, math.nan]}), run("b", {"loss": [2, 1]}))
    assert math.isnan(result.rows[0].run.value) and "non-finite" in codes(result)


def test_at_reads_an_earlier_position_and_never_a_later_one():
    first, second = run("a", {"loss": [3, 2]}), run("b", {"loss": [6, 5, 4]})
    assert compare(first, second, Options(at=150)).rows[0].position == 100
    with pytest.raises(SamestepError, match="a has reached only step 200"):
        compare(first, second, Options(at=300))
    with pytest.raises(SamestepError, match="at or before step 50"):
        compare(first, second, Options(at=50))


def test_a_target_that_the_run_has_not_logged_is_not_yet():
    result = compare(
        run("a", {"loss": [2, 1]}), run("b", {"loss": [3, 2, 1], "val/acc": [0.1, 0.2, 0.9]})
    )
    assert cells(result.row("val/acc")) == [(None, "not yet"), (0.2, "exact")]
    assert "proxy-only" in codes(result) and result.verdict.winner is None


def test_last_and_best_can_disagree_and_both_are_labelled():
    first, second = run("a", {"val/acc": [0.45, 0.40]}), run("b", {"val/acc": [0.41, 0.42, 0.42]})
    final, best = (compare(first, second, Options(at=at)) for at in ("final", "best"))
    assert (final.lead.leader, best.lead.leader) == ("b", "a")
    assert (final.position, final.lead.run.position, final.lead.baseline.position) == (
        None,
        200,
        300,
    )
    assert "unequal-budgets" in codes(final) and "best-checkpoint" in codes(best)


def test_a_window_takes_trailing_means_over_one_stretch():
    sparse = run("a", {"eval/return": [0, 0, 10, 20]})
    dense = run("b", {"eval/return": series([0, 0, 0, 0, 0, 3, 6, 9, 99], range(50, 500, 50))})
    row = compare(sparse, dense, Options(window=2)).rows[0]
    assert (row.run.value, row.baseline.value) == (15, 6)


def test_samples_at_one_position_are_averaged():
    episodes = run("a", {"eval/return": series([1, 2, 4], [100, 200, 200])})
    assert compare(episodes, episodes).rows[0].run.value == 3


def test_different_batches_are_aligned_on_samples_or_warned_of():
    small = run("small", {"loss": [4, 3, 2, 1]}, config={"batch_size": 16})
    large = run(
        "large",
        {"loss": [3, 1, 0.5, 0.2]},
        config={"batch_size": 8, "grad_accum": 2, "world_size": 2},
    )
    result = compare(small, large)
    assert (result.axis, result.position, result.rows[0].delta) == ("samples", 6400, 0)
    assert "batch-mismatch" in codes(compare(small, large, Options(axis="step")))


def test_different_sequence_lengths_are_aligned_on_tokens():
    short, long = (
        run(str(n), {"loss": [2, 1]}, config={"batch_size": 4, "seq_len": n}) for n in (8, 16)
    )
    assert compare(short, long).axis == "tokens"


def test_logged_tokens_show_a_different_batch_without_a_config():
    first, second = (
        run(str(n), {"loss": series([3, 2, 1], tokens=[n, 2 * n, 3 * n])}) for n in (1000, 2000)
    )
    assert (compare(first, second).axis, compare(first, second).position) == ("tokens", 3000)


def test_equal_compute_is_compared_on_time():
    fast = run("fast", {"loss": series([3, 2, 1], time=[10, 20, 30])})
    slow = run("slow", {"loss": series([3, 2, 1], time=[30, 60, 90])})
    assert compare(fast, slow, Options(axis="time")).rows[0].delta == -2
    on_more = compare(replace(fast, gpus=8), replace(slow, gpus=1), Options(axis="time"))
    assert "hardware-mismatch" in codes(on_more)


def test_an_axis_that_a_run_lacks_is_refused_with_the_choices():
    with pytest.raises(SamestepError, match=r"a logged no epoch.*--axis step"):
        compare(
            run("a", {"loss": [1]}),
            run("b", {"loss": series([1], epoch=[1])}),
            Options(axis="epoch"),
        )


_CURVES = st.dictionaries(st.integers(0, 60), st.floats(-1e6, 1e6), min_size=1, max_size=25)


def from_points(name, points):
    return run(
        name, {"val/loss": series([points[step] for step in sorted(points)], sorted(points))}
    )


@given(_CURVES, _CURVES)
def test_swapping_the_runs_negates_the_delta(first, second):
    a, b = from_points("a", first), from_points("b", second)
    forth, back = compare(a, b).rows[0], compare(b, a).rows[0]
    assert forth.position == back.position
    assert forth.delta == (None if back.delta is None else -back.delta)


@given(_CURVES, _CURVES, _CURVES)
def test_later_baseline_points_change_no_aligned_value(student, baseline, later):
    baseline = {0: 0.0, **baseline, 61: 1.0}
    longer = baseline | {step + 62: value for step, value in later.items()}
    before, after = (
        compare(from_points("a", student), from_points("b", points)).rows[0]
        for points in (baseline, longer)
    )
    assert (before.position, cells(before), before.delta) == (
        after.position,
        cells(after),
        after.delta,
    )


@given(_CURVES)
def test_a_run_against_itself_gives_zero(points):
    itself = from_points("a", points)
    result = compare(itself, itself)
    assert (result.rows[0].delta, result.verdict.winner) == (0, None)
