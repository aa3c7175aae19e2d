"""Published worked examples, and scikit-learn and statsmodels as oracles."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy import stats as scipy_stats
from sklearn import metrics
from statsmodels.regression.linear_model import OLS
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.inter_rater import cohens_kappa
from statsmodels.stats.proportion import proportion_confint

from samestep.evals.cells import hashes, texts
from samestep.evals.stats import agreement, f1, paired, ranking
from samestep.evals.stats.calibration import calibration
from samestep.stats import benjamini_hochberg, holm

few = settings(max_examples=15)
seeds = st.integers(0, 2**32)


@few
@given(st.lists(st.text(max_size=80)), st.lists(st.text(max_size=80)))
def test_a_texts_hash_does_not_depend_on_its_neighbours(first, second):
    together = hashes(pd.concat([texts(["x", *first])[1:], texts(second)])).tolist()
    assert together == [hashes(texts([one]))[0] for one in first + second]


def test_mcnemar_on_cavo_2012_where_test_and_interval_disagree():
    found = paired.right_or_wrong(gained=6, lost=16, n=161)
    assert found.p_value == approx(0.052479, abs=1e-6)
    assert found.delta == approx(-0.0621, abs=1e-4)
    assert found.interval == approx((-0.1195, -0.0032), abs=1e-4)
    assert not found.significant


@few
@given(st.integers(0, 400), st.integers(0, 400))
def test_mcnemar_agrees_with_statsmodels(gained, lost):
    assert paired.mcnemar_p(gained, lost) == approx(mcnemar([[1, gained], [lost, 1]]).pvalue)


def test_paired_t_on_the_sleep_data():
    first = np.array([0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0, 2])
    second = np.array([1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4])
    assert paired.mean_estimate(first - second).p_value == approx(0.002833, abs=1e-6)
    found = paired.of_means(first, second)
    assert found.delta / found.se == approx(-4.0621, abs=1e-4)
    assert found.interval == approx(scipy_stats.ttest_rel(first, second).confidence_interval())
    # Nine differences, all of one sign.
    assert found.p_value == 2 / 2**9


def test_a_few_moved_items_do_not_pass_although_the_t_test_lets_them():
    baseline = np.full(20, 0.25)
    candidate = baseline + np.r_[np.full(4, 0.5), np.zeros(16)]
    assert scipy_stats.ttest_rel(candidate, baseline).pvalue < 0.05
    assert paired.of_means(candidate, baseline).p_value == 0.125


@pytest.mark.parametrize("repeats", [1, 5])
def test_equal_models_seldom_differ_on_twenty_items(repeats):
    random = np.random.default_rng(repeats)
    sides = random.binomial(repeats, random.beta(1, 1, (1000, 1, 20)), (1000, 2, 20)) / repeats
    assert 0 < np.mean([paired.of_means(*both).significant for both in sides]) <= 0.05


def test_no_spread_is_unknown_rather_than_zero():
    assert paired.of_means(np.array([0.5]), np.array([0.2])).interval is None
    values = np.linspace(0.1, 0.9, 50)
    rounded = paired.of_means(values * (1 + 1e-15), values)
    assert (rounded.delta, rounded.interval, rounded.p_value) == (0, None, 1)
    assert paired.of_means(values, values / 2, np.zeros(50, dtype=int)).interval is None


def test_power_on_millers_examples():
    assert paired.items_needed(1 / 9, 0.03) == 969
    for repeats, printed in [(1, 0.132), (10, 0.075)]:
        se = math.sqrt((1 / 9 + 2 / (6 * repeats)) / 198)
        assert paired.detectable(se) == approx(printed, abs=0.001)


def test_false_discovery_rate_on_benjamini_and_hochberg_1995():
    p = [0.0001, 0.0004, 0.0019, 0.0095, 0.0201, 0.0278, 0.0298, 0.0344, 0.0459, 0.324]
    p += [0.4262, 0.5719, 0.6528, 0.759, 1]
    assert ((benjamini_hochberg(p) < 0.05).sum(), (holm(p) < 0.05).sum()) == (4, 3)


@few
@given(seeds)
def test_clustered_error_agrees_with_statsmodels(seed):
    random = np.random.default_rng(seed)
    clusters = random.integers(12, size=90) * 2
    values = random.normal(size=24)[clusters] + random.normal(size=90)
    fit = OLS(values, np.ones(90)).fit(cov_type="cluster", cov_kwds={"groups": clusters})
    assert paired.mean_estimate(values, clusters).se == approx(fit.bse[0])


@pytest.mark.parametrize("right", [0, 7, 20])
def test_wilson_agrees_with_statsmodels(right):
    assert paired.wilson(right, 20) == approx(proportion_confint(right, 20, method="wilson"))


def noisy(random, labels, share, classes):
    wrong = random.random(len(labels)) < share
    return np.where(wrong, random.integers(classes, size=len(labels)), labels)


@few
@given(seeds, st.integers(2, 6))
def test_f1_agrees_with_scikit_learn(seed, classes):
    random = np.random.default_rng(seed)
    labels = random.integers(classes - 1, size=30)
    predictions = noisy(random, labels, 0.4, classes)
    macro = f1.contributions(labels, predictions, np.ones(classes, dtype=bool)).mean()
    assert macro == approx(metrics.f1_score(labels, predictions, average="macro"))
    one = f1.contributions(labels, predictions, np.arange(classes) == 0).mean()
    assert one == approx(metrics.f1_score(labels == 0, predictions == 0))


def test_f1s_bootstrap_and_delta_method_agree_on_a_large_set():
    random, every = np.random.default_rng(1), np.ones(4, dtype=bool)
    labels = random.choice(4, size=4000, p=[0.6, 0.2, 0.15, 0.05])
    first, second = noisy(random, labels, 0.3, 4), noisy(random, labels, 0.32, 4)
    resampled = f1.resampled(labels, first, second, every)
    linear = paired.of_means(*(f1.contributions(labels, side, every) for side in (first, second)))
    assert resampled.delta == approx(linear.delta)
    assert resampled.interval == approx(linear.interval, abs=0.002)
    assert resampled.p_value == approx(linear.p_value, abs=0.03)


@few
@given(seeds)
def test_curves_agree_with_scikit_learn_when_scores_tie(seed):
    random = np.random.default_rng(seed)
    positive = np.r_[True, False, random.random(60) < 0.3]
    scores = (positive + random.normal(size=62)).round(1)
    found = ranking.sweep(levels := ranking.levels(positive, scores))
    assert found.auroc == approx(metrics.roc_auc_score(positive, scores))
    assert found.auroc == approx(ranking.contributions(levels).mean())
    assert found.average_precision == approx(metrics.average_precision_score(positive, scores))
    assert found.best_f1 == approx(metrics.f1_score(positive, scores >= found.best_f1_threshold))


def test_delong_agrees_with_its_definition():
    random = np.random.default_rng(2)
    positive = np.arange(70) < 25
    first, second = (positive * gain + random.normal(size=70).round(1) for gain in (1.5, 0.5))
    wins = [np.sign(s[positive][:, None] - s[~positive]) / 2 + 0.5 for s in (first, second)]
    moved = wins[0] - wins[1]
    variance = moved.mean(1).var(ddof=1) / 25 + moved.mean(0).var(ddof=1) / 45
    found = ranking.delong(
        positive, *(ranking.contributions(ranking.levels(positive, s)) for s in (first, second))
    )
    assert (found.delta, found.se) == approx((moved.mean(), math.sqrt(variance)))


@pytest.mark.parametrize(("n", "floor"), [(200, 0.086), (1000, 0.038)])
def test_a_calibrated_model_scores_about_the_floor(n, floor):
    random = np.random.default_rng(3)
    confidence = random.uniform(0.5, 1, n)
    honest = calibration(confidence, random.random(n) < confidence)
    assert honest.floor == approx(floor, abs=0.004)
    assert honest.ece < honest.ceiling < calibration(confidence, random.random(n) < 0.5).ece


def test_kappa_on_the_fifty_proposals():
    found = agreement.kappa(np.array([[20.0, 5], [10, 15]]))
    assert (found.value, found.se) == approx((0.4, 0.127), abs=1e-4)
    assert agreement.kappa(np.array([[9.0, 0], [0, 0]])) is None


@few
@given(seeds)
def test_kappa_agrees_with_statsmodels(seed):
    table = np.random.default_rng(seed).integers(1, 30, (4, 4)).astype(float)
    found, oracle = agreement.kappa(table), cohens_kappa(table)
    assert (found.value, found.se) == approx((oracle.kappa, oracle.std_kappa))


def test_alpha_on_krippendorffs_four_observers_with_gaps():
    observers = ["123321412...", "1233224125.3", ".3332342251.", "12332441251."]
    counts = np.array([[unit.count(v) for v in "12345"] for unit in zip(*observers, strict=True)])
    assert agreement.krippendorff(counts) == approx(0.743, abs=5e-4)
    assert agreement.krippendorff(counts, np.arange(1.0, 6)) == approx(0.849, abs=5e-4)
