"""Noise, and when a winner is named."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from samestep.curves import suite
from samestep.curves.compare import compare
from samestep.curves.options import Options
from samestep.model import Arm
from samestep.render.comparison import comparison_markdown
from support.logs import codes
from support.runs import group, rising, run, series

HIGH, LOW = [0.90, 0.91, 0.92], [0.80, 0.82, 0.81]


def test_seeds_give_a_welch_interval_and_a_winner():
    result = compare(group("a", HIGH), group("b", LOW))
    expected = stats.ttest_ind(HIGH, LOW, equal_var=False).confidence_interval()
    assert result.rows[0].interval == pytest.approx(tuple(expected))
    assert (result.verdict.winner, result.verdict.covers) == ("a", "seeds")
    assert compare(group("b", LOW), group("a", HIGH)).verdict.winner == "a"


def test_lower_wins_where_lower_is_better():
    assert (
        compare(group("a", HIGH, key="val/wer"), group("b", LOW, key="val/wer")).verdict.winner
        == "b"
    )


def test_a_gap_within_noise_says_how_many_seeds_would_settle_it():
    result = compare(group("a", [0.80, 0.81, 0.82]), group("b", [0.79, 0.80, 0.81]))
    # An effect of one standard deviation needs 17 a side for 80% power (Cohen's tables).
    assert result.verdict.evidence == "inconclusive"
    assert (
        "About 17 seeds" in result.verdict.to_settle[0]
        or "About 18 seeds" in result.verdict.to_settle[0]
    )


def test_one_seed_each_gives_no_interval_and_no_winner_however_wide_the_gap():
    result = compare(group("a", [0.99]), group("b", [0.5]))
    assert (result.rows[0].interval, result.verdict.winner) == (None, None)
    assert "single-seed" in codes(result) and result.outlook.jitter.exceeded


def test_a_given_spread_allows_a_winner_and_is_stated():
    result = compare(group("a", [0.9]), group("b", [0.8]), Options(seed_sd=0.01))
    half = 1.959964 * 0.01 * math.sqrt(2)
    assert result.rows[0].interval == pytest.approx((0.1 - half, 0.1 + half))
    assert result.verdict.covers == "assumed-seed-spread" and "0.01" in result.verdict.reason
    assert (
        compare(group("a", [0.9]), group("b", [0.8]), Options(seed_sd=0.05)).verdict.winner is None
    )


def test_baseline_replicates_supply_the_spread():
    result = compare(group("a", [0.95]), group("b", LOW))
    assert result.rows[0].estimate.se == pytest.approx(0.01 * math.sqrt(1 + 1 / 3))
    assert (result.verdict.winner, result.verdict.covers) == ("a", "assumed-seed-spread")
    assert "(spread assumed) |" in comparison_markdown(result)


@pytest.mark.parametrize(
    ("first", "options", "reason"),
    [
        (group("a", HIGH, status="running"), Options(), "still training"),
        (group("a", HIGH, points=10), Options(), "not trained equally long"),
        (group("a", HIGH), Options(at=1000), "not the end of training"),
        (group("a", HIGH), Options(proxy=("val/acc",)), "proxy metrics alone"),
    ],
)
def test_a_clear_gap_is_not_enough(first, options, reason):
    verdict = compare(first, group("b", LOW), options).verdict
    assert verdict.winner is None and reason in verdict.reason


def test_runs_that_have_levelled_off_need_not_have_finished():
    def level(name, finals):
        seeds = (
            run(f"{name}{value}", {"val/acc": [0.1, *[value] * 30]}, status="running")
            for value in finals
        )
        return Arm(name, tuple(seeds))

    assert compare(level("a", HIGH), level("b", LOW)).verdict.winner == "a"


def test_an_unknown_direction_names_no_winner_until_it_is_given():
    arms = group("a", HIGH, key="val/wobble"), group("b", LOW, key="val/wobble")
    assert compare(*arms).verdict.winner is None
    assert compare(*arms, Options(lower=("val/wobble",))).verdict.winner == "b"


def with_second_target(arm, finals):
    seeds = zip(arm.runs, finals, strict=True)
    return replace(
        arm,
        runs=tuple(
            replace(seed, metrics={**seed.metrics, "val/f1": series(rising(final))})
            for seed, final in seeds
        ),
    )


def test_targets_that_disagree_give_no_winner_unless_one_is_primary():
    arms = with_second_target(group("a", HIGH), LOW), with_second_target(group("b", LOW), HIGH)
    assert "disagree" in compare(*arms).verdict.reason
    chosen = compare(*arms, Options(primary="eval_f1"))
    assert chosen.verdict.winner == "b" and "targets-disagree" in codes(chosen)


def test_several_targets_are_corrected_for():
    near = [0.875, 0.885, 0.895]
    arms = with_second_target(group("a", HIGH), LOW), with_second_target(group("b", near), LOW)
    assert 0.025 < compare(*arms).rows[0].estimate.p_value < 0.05
    assert compare(*arms).verdict.winner is None
    assert compare(*arms, Options(primary="val/acc")).verdict.winner == "a"


def with_seed(arm, extra):
    return replace(arm, runs=(*arm.runs, extra))


@pytest.mark.parametrize(
    "lost",
    [
        run("dead", {"val/acc": [0.1] * 15}, status="crashed"),
        run("short", {"val/acc": [0.1]}),
        run("nan", {"val/acc": [0.1] * 20, "loss": [math.nan] * 20}),
        run("empty", {}),
    ],
    ids=lambda lost: lost.name,
)
def test_a_lost_seed_is_counted_and_drags_nothing_back(lost):
    result = compare(group("a", HIGH), with_seed(group("b", LOW), lost))
    assert (result.position, result.baseline.seeds, result.baseline.crashed_seeds) == (2000, 3, 1)
    assert "crashed-seeds" in codes(result) and result.verdict.winner == "a"
    assert (
        compare(with_seed(group("a", HIGH), lost), group("b", LOW)).verdict.evidence == "confounded"
    )


@pytest.mark.parametrize(
    ("extra", "code"),
    [
        (group("x", [0.93], {"lr": 9}).runs[0], "mixed-group"),
        (group("x", [0.9]).runs[0], "duplicate-seeds"),
    ],
)
def test_a_group_that_is_not_one_of_seeds_names_no_winner(extra, code):
    result = compare(with_seed(group("a", HIGH), extra), group("b", LOW))
    assert code in codes(result) and result.verdict.winner is None


def on_tasks(name, scores):
    parts = (
        group(f"{name}-{task}", finals, {"env_id": task}, key="eval/return")
        for task, finals in scores.items()
    )
    return Arm(name, tuple(seed for part in parts for seed in part.runs))


def test_a_suite_of_environments_is_summed_up_by_its_interquartile_mean():
    ours = {
        task: [base + 5, base + 5.1, base + 5.3]
        for task, base in zip("pqrs", (0, 10, 20, 900), strict=True)
    }
    theirs = {task: [value - 5 for value in values] for task, values in ours.items()}
    result = compare(on_tasks("a", ours), on_tasks("b", theirs))
    assert result.rows[0].run.value == pytest.approx(
        stats.trim_mean(list(ours.values()), 0.25, axis=None)
    )
    assert result.verdict.winner == "a"
    del theirs["p"]
    assert "task-mismatch" in codes(compare(on_tasks("a", ours), on_tasks("b", theirs)))


def test_the_interval_of_a_suite_covers_with_three_seeds():
    random = np.random.default_rng(0)
    levels = random.normal(0, 3, (5, 1))
    draws = (
        suite.difference(*(list(levels + random.normal(size=(5, 3))) for _ in "ab"))
        for _ in range(300)
    )
    assert np.mean([estimate.p_value < 0.05 for estimate in draws]) <= 0.06


def test_tasks_logged_by_one_run_get_an_interquartile_mean():
    scores = {"arc": 0.1, "piqa": 0.5, "mmlu": 0.6, "boolq": 0.99}
    first, second = (
        run(name, {f"eval/{task}/acc": [value - gap] for task, value in scores.items()})
        for name, gap in (("a", 0), ("b", 0.05))
    )
    found = compare(first, second).suite
    assert (found.run, found.delta) == (pytest.approx(0.55), pytest.approx(0.05))


def stopped_early(name, top, config):
    """Each seed is at its best three evaluations before its end."""
    runs = (
        run(
            f"{name}{seed}",
            {"val/acc": [*rising(top + seed / 1000, length), 0.6, 0.6, 0.6]},
            config={"max_steps": 10_000, "seed": seed, **config},
        )
        for seed, length in enumerate((10, 15, 40))
    )
    return Arm(name, tuple(runs))


@pytest.mark.parametrize(("config", "winner"), [({"patience": 3}, "a"), ({}, None)])
def test_seeds_that_stopped_early_count_at_their_best(config, winner):
    arms = stopped_early("a", 0.9, config), stopped_early("b", 0.8, config)
    result = compare(*arms, Options(at="best"))
    assert (result.run.seeds, result.verdict.winner) == (3, winner)


def test_a_loop_from_zero_has_finished_one_interval_before_its_budget():
    logged = {"val/acc": series([0.5] * 200, range(0, 20_000, 100))}
    done = run("a", logged, config={"total_timesteps": 20_000})
    assert compare(done, done).run.state == "finished"


def test_scores_counted_from_zero_and_from_one_are_flagged():
    zero, one = (run(f"r{n}", {"val/acc": series(rising(0.8), range(n, 20 + n))}) for n in (0, 1))
    assert "step-offset" in codes(compare(zero, one))
    assert "step-offset" not in codes(compare(one, one))


def test_a_seed_whose_only_score_is_not_finite_is_lost():
    result = compare(group("a", HIGH), group("b", [*LOW, math.nan]))
    assert (result.baseline.crashed_seeds, result.verdict.winner) == (1, "a")


def trained_on(arm, to):
    """The same seeds, whose loss goes on to step `to` after their last score."""
    loss = {"loss": series([2, 1], [100, to])}
    return replace(arm, runs=tuple(replace(s, metrics={**s.metrics, **loss}) for s in arm.runs))


@pytest.mark.parametrize(("end", "winner"), [(2200, "a"), (8000, None)])
def test_a_score_from_long_before_the_end_names_no_winner(end, winner):
    verdict = compare(trained_on(group("a", HIGH), end), trained_on(group("b", LOW), end)).verdict
    assert verdict.winner == winner
    assert winner or "last logged val/acc at step 2000" in verdict.reason


def test_final_scores_from_different_steps_name_no_winner():
    arms = trained_on(group("a", HIGH), 2000), trained_on(group("b", LOW, points=17), 2000)
    assert "step 1700" in compare(*arms, Options(at="final")).verdict.reason


def test_a_plateau_early_in_a_long_budget_is_not_convergence():
    def level(name, finals, budget):
        facts = {"status": "running", "config": {"max_steps": budget}}
        seeds = (run(name, {"val/acc": [0.1, *[value] * 30]}, **facts) for value in finals)
        return Arm(name, tuple(seeds))

    assert compare(level("a", HIGH, 4000), level("b", LOW, 4000)).verdict.winner == "a"
    assert compare(level("a", HIGH, 9000), level("b", LOW, 9000)).verdict.winner is None


def test_evaluating_more_often_does_not_win_by_the_best_checkpoint():
    random = np.random.default_rng(0)

    def noisy(name, level, points):
        steps = np.linspace(0, 2000, points + 1)[1:]
        scores = (series(random.normal(level, 0.01, points), steps) for _ in range(8))
        return Arm(name, tuple(run(name, {"val/acc": one}, status="finished") for one in scores))

    lucky = compare(noisy("a", 0.8, 200), noisy("b", 0.8, 10), Options(at="best"))
    assert lucky.rows[0].interval[0] > 0
    assert lucky.verdict.evidence == "confounded" and "unequal-evaluations" in codes(lucky)
    better = compare(noisy("a", 0.9, 200), noisy("b", 0.8, 10), Options(at="best"))
    assert better.verdict.winner == "a"


def test_the_reading_is_of_the_target_that_names_the_winner():
    arms = with_second_target(group("a", HIGH), HIGH), group("b", [0.89, 0.905, 0.92])
    result = compare(arms[0], with_second_target(arms[1], LOW))
    assert (result.verdict.winner, result.lead.metric) == ("a", "val/f1")


def test_a_lesser_target_does_not_name_a_winner_that_trails_on_the_leading_one():
    arms = with_second_target(group("a", HIGH), HIGH), group("b", [0.90, 0.915, 0.93])
    verdict = compare(arms[0], with_second_target(arms[1], LOW)).verdict
    assert verdict.winner is None and "disagree" in verdict.reason


def test_a_proxy_that_is_named_to_decide_gets_the_spread_and_is_called_no_target():
    first, second = (run(name, {"val/acc": [0.5], "loss": [x]}) for name, x in (("a", 1), ("b", 2)))
    result = compare(first, second, Options(primary="loss", seed_sd=0.1))
    assert result.row("val/acc").interval is None and result.row("loss").interval
    assert result.verdict.reason.startswith("loss is not a target metric")


def test_the_advice_fits_what_is_missing():
    timed = (replace(group(n, [v]).runs[0], runtime=7200) for n, v in (("a", 0.9), ("b", 0.8)))
    assert compare(*timed, Options(at=1000)).verdict.to_settle == (
        "Compare at step 2000, where both end.",
        "Run 3 seeds of each (4 new runs, about 8 h in all), or give the spread between seeds "
        "with --seed-sd.",
    )


def test_a_run_that_never_left_chance_is_sent_to_diagnose():
    healthy = run("b", {"val/acc": rising(0.9)})
    stuck = compare(run("a", {"val/acc": [0.1, 0.11] * 10}), healthy)
    assert "no-progress" in codes(stuck) and "diagnose" in stuck.verdict.to_settle[0]
    assert "no-progress" not in codes(compare(run("a", {"val/acc": rising(0.4)}), healthy))


def test_two_seeds_may_share_their_only_score():
    arms = group("a", [0.9, 0.9, 0.91], points=1), group("b", LOW, points=1)
    assert compare(*arms).verdict.winner == "a"


def test_a_seed_without_the_deciding_score_is_named():
    silent = run("silent", {"loss": rising(1)}, status="finished")
    assert "unscored-seeds" in codes(compare(with_seed(group("a", HIGH), silent), group("b", LOW)))
