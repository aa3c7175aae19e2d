"""Trend, lag and projection."""

import numpy as np
import pytest
from scipy import stats

from samestep.curves import dynamics
from samestep.curves.align import Curve
from samestep.curves.compare import compare
from samestep.curves.options import Options
from samestep.curves.projection import level_at, project
from samestep.render.comparison import comparison_markdown
from support.runs import run, series

STEPS = np.arange(100.0, 10001, 100)
NOISE = np.random.default_rng(0).normal(size=len(STEPS))


@pytest.mark.parametrize(
    ("values", "state"),
    [
        (0.8 + 0.001 * NOISE, "plateau"),
        (0.8 * (1 - np.exp(-STEPS / 1500)), "plateau"),
        # Its tail varies by only 0.2%, yet it falls another 4% by step 20,000.
        (2 + 8 * STEPS**-0.3, "moving"),
        (0.8 + 0.2 * NOISE, "unknown"),
        (np.full(5, 0.8), "unknown"),
    ],
)
def test_a_plateau_has_to_be_shown(values, state):
    assert dynamics.trend(Curve(STEPS[: len(values)], values)).state == state


@pytest.mark.parametrize("df", [2, 5, 30])
def test_the_short_form_of_students_quantile_is_close(df):
    assert dynamics._t95(df) == pytest.approx(stats.t.ppf(0.95, df), rel=0.005)


def test_jitter_needs_eight_evaluations_and_ignores_a_steady_drift():
    flat, drifting = Curve(STEPS, np.zeros(100)), Curve(STEPS, STEPS + NOISE)
    assert dynamics.jitter(drifting, flat, 700) is None
    assert dynamics.jitter(drifting, flat, 10000).sd == pytest.approx(1, abs=0.35)


def saturating(steps, pace):
    return 0.8 * (1 - np.exp(-steps / pace))


def test_the_lag_is_where_the_baseline_had_the_runs_value():
    student, baseline = (
        run("a", {"val/acc": saturating(STEPS[:11], 1700)}),
        run("b", {"val/acc": saturating(STEPS, 1500)}),
    )
    lag = compare(student, baseline).outlook.lag
    assert (lag.ahead, lag.position) == ("b", pytest.approx(970.6, abs=1))


def test_a_projection_holds_the_true_crossing_where_a_tangent_would_not():
    curve = Curve(STEPS[:50], 2 + 8 * STEPS[:50] ** -0.3 + 0.001 * NOISE[:50])
    low, high = project(curve, level_at(2 + 8 * 6000**-0.3), higher_is_better=False).between
    assert 5000 < low <= 6000 <= high


@pytest.mark.parametrize(
    ("values", "goal", "reason"),
    [
        (saturating(STEPS[:8], 1500), 0.7, "under 10 points"),
        (saturating(STEPS[:40], 1500), 0.9, "gets there"),
        (np.append(saturating(STEPS[:39], 1500), 0.1), 0.76, "spike"),
    ],
)
def test_a_projection_is_refused_with_its_reason(values, goal, reason):
    found = project(Curve(STEPS[: len(values)], values), level_at(goal), higher_is_better=True)
    assert found.between is None and reason in found.refusal


def test_nothing_is_projected_across_a_drop_in_the_learning_rate():
    rates = [0.1] * 30 + [0.01] * 70
    student, baseline = (
        run(name, {"val/acc": saturating(STEPS[:length], pace), "lr": series(rates[:length])})
        for name, length, pace in (("a", 40, 1700), ("b", 100, 1500))
    )
    assert "learning rate changed" in compare(student, baseline).outlook.overtakes.refusal


def test_an_accuracy_that_still_climbs_near_its_ceiling_is_no_plateau():
    climbing = run("a", {"val/acc": 0.96 + 0.02 * np.log(STEPS / 10000)})
    assert compare(climbing, climbing).histories[0].trend.state == "moving"


def test_a_gap_that_turns_round_by_a_common_end_is_not_blamed_on_budgets():
    arms = run("a", {"val/acc": [0.5, 0.6]}), run("b", {"val/acc": [0.4, 0.7]})
    text = comparison_markdown(compare(*arms, Options(at=100)))
    assert "At step 200, the last point of both, the gap has the other sign: -0.1." in text
    assert "a gap of 10 percentage points" in text and "unequal budgets" not in text
