"""Slices, repeats, clusters, seeds, checkpoints, several candidates, and the verdict on them."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from sklearn.metrics import cohen_kappa_score
from statsmodels.stats.multitest import multipletests

from support.evaluations import answers, clear_pair, codes, message, scored, write


def pair(cli, new, old, *options, **columns):
    return cli.json(
        "eval", scored("new.csv", new, **columns), scored("old.csv", old, **columns), *options
    )


AT = np.arange(400)
SOURCE = np.array(["web", "books", "code", "forum"]).repeat(100)


def test_a_gain_that_hides_a_regression(cli):
    old = AT % 2
    new = np.where(SOURCE == "code", old * (AT % 100 > 30), old | (AT % 4 == 0))
    found = pair(cli, new, old, "--slice", "source", source=SOURCE)
    assert [(s["value"], s["n"], s["regressed"]) for s in found["slices"]] == [
        ("books", 100, False),
        ("code", 100, True),
        ("forum", 100, False),
        ("web", 100, False),
    ]
    assert [(s["fixed"], s["broken"]) for s in found["slices"][:2]] == [(25, 0), (0, 15)]
    raw, adjusted = ([one[key] for one in found["slices"]] for key in ("p_value", "p_adjusted"))
    assert adjusted == approx(multipletests(raw, method="holm")[1])
    assert "source = code (-0.15, n = 100)" in message(found, "hidden-regression")
    assert "source = code got worse" in found["verdict"]["reason"]
    assert pair(cli, new, old, source=SOURCE)["slice_correction"] == "Benjamini-Hochberg"


def test_a_small_slice_that_fell_by_chance_is_not_called_a_regression(cli):
    old = np.where(AT < 3, 1, AT % 2)
    found = pair(
        cli, np.where(AT < 3, 0, old | (AT % 4 == 0)), old, source=np.where(AT < 3, "rare", "usual")
    )
    assert (found["slices"][0]["delta"], found["slices"][0]["regressed"], found["warnings"]) == (
        -1,
        False,
        [],
    )


def test_a_gain_that_comes_from_one_slice(cli):
    found = pair(cli, (AT % 2) | (SOURCE == "web"), AT % 2, source=SOURCE)
    assert "source = web" in message(found, "one-slice")


def test_numbers_are_sliced_into_quartiles_and_an_unknown_column_is_refused(cli):
    found = pair(cli, AT % 2, AT % 3 > 0, "--slice", "length", length=AT, source=SOURCE)
    assert [one["n"] for one in found["slices"]] == [100] * 4
    assert "Try source" in cli.error("eval", "new.csv", "old.csv", "--slice", "sauce")


def test_a_moved_threshold_trades_one_error_for_the_other(cli):
    random = np.random.default_rng(0)
    labels = random.integers(2, size=600)
    chance = stats.norm.cdf(2 * labels - 1 + random.normal(size=600))
    files = [
        write(
            f"{name}.csv",
            {"id": range(600), "label": labels, "prob": chance, "pred": 1 * (chance > cut)},
        )
        for name, cut in (("new", 0.5), ("old", 0.9))
    ]
    found = cli.json("eval", *files)
    assert "from false negatives to false positives" in message(found, "error-shift")
    assert "about 0.5 against about 0.9" in message(found, "threshold-mismatch")
    assert "threshold-sensitive" in codes(found) and found["verdict"]["evidence"] == "confounded"
    assert cli.json("eval", *files, "--metric", "auroc")["delta"] == 0
    assert (
        cli.json("eval", *files, "--metric", "f1", "--vary", "threshold")["verdict"]["winner"]
        == "new"
    )


def test_repeats_are_averaged_before_the_test(cli):
    random = np.random.default_rng(1)
    new, old = (random.random((30, 5)) < chance for chance in (0.7, 0.5))
    columns = {"id": np.arange(30).repeat(5), "attempt": list(range(5)) * 30}
    files = [
        write(f"{n}.csv", columns | {"correct": s.ravel()}) for n, s in (("new", new), ("old", old))
    ]
    found = cli.json("eval", *files)
    assert (found["n_common"], found["candidate"]["repeats"], found["fixed"]) == (30, 5, None)
    assert found["interval"] == approx(
        stats.ttest_rel(new.mean(1), old.mean(1)).confidence_interval()
    )


def test_a_gain_in_two_clusters_is_not_a_gain_in_forty_items(cli):
    new, old = (AT % 2) | (AT < 80), AT % 2
    assert pair(cli, new, old)["verdict"]["evidence"] == "strong"
    found = pair(cli, new, old, patient_id=AT // 40)
    assert (found["clusters"], found["verdict"]["evidence"]) == (10, "inconclusive")


def seeds(name, rights):
    for seed, right in enumerate(rights):
        scored(f"runs/{name}_seed{seed}.csv", (AT * 7 + seed) % 400 < right)


def test_seeds_speak_for_the_recipe(cli):
    seeds("wide", [330, 335, 340]), seeds("baseline", [280, 290, 285])
    found = cli.json("eval", "runs/wide_*", "runs/baseline_*")
    assert (found["verdict"]["winner"], found["verdict"]["covers"]) == ("wide", "seeds")
    assert found["candidate"]["seeds"] == approx([0.825, 0.8375, 0.85])
    assert cli.json("eval", "runs")["interval"] == found["interval"]
    alone = cli.json("eval", "runs/wide_seed0.csv", "runs/baseline_*")
    assert alone["verdict"]["covers"] == "assumed-seed-spread"


def test_a_gap_that_is_clear_on_items_but_within_the_seeds(cli):
    seeds("wide", [370, 280, 320]), seeds("baseline", [250, 330, 290])
    found = cli.json("eval", "runs")
    assert "within the spread between seeds" in found["verdict"]["reason"]
    assert "more seeds" in found["next_actions"][-1]["text"]


def test_checkpoints_of_one_run_are_not_seeds_and_the_last_is_compared(cli):
    for step, right in ((500, 300), (1000, 360), (1500, 310), (2000, 320)):
        scored(f"run/checkpoint-{step}/predictions.csv", right > AT)
    for candidate in ("run", "run/*/predictions.csv"):
        found = cli.json("eval", candidate, scored("old.csv", AT < 290))
        run = found["candidate"]["checkpoints"]
        assert (found["candidate"]["value"], found["verdict"]["covers"]) == (0.8, "items")
        assert (run["best_step"], run["best"], run["near_best"]) == (1000, 0.9, approx(0.7625))
        assert "best-is-not-last" in codes(found)
    assert cli.json("eval", "run::checkpoint-1000", "old.csv")["candidate"]["value"] == 0.9


def test_many_candidates_are_corrected_for_their_number(cli):
    files = [scored(f"try{gain}.csv", 200 + gain > AT) for gain in (1, 2, 3, 6, 30)]
    baseline = scored("old.csv", AT < 200)
    assert cli.json("eval", files[3], baseline)["verdict"]["evidence"] == "strong"
    found = cli.json("eval", *files, "--baseline", baseline)
    ranked = found["candidates"]
    assert [one["verdict"]["winner"] for one in ranked] == ["try30", None, None, None, None]
    assert [one["p_adjusted"] for one in ranked] == approx(
        multipletests([one["p_value"] for one in ranked], method="holm")[1]
    )
    assert (
        "number of candidates" in ranked[1]["verdict"]["reason"]
        and "is beyond noise" in found["ranking"]
    )


def test_a_baseline_that_is_several_evaluations_is_refused(cli):
    scored("many/a.csv", AT % 2), scored("many/b.csv", AT % 3 > 0)
    assert "many::NAME" in cli.error("eval", "many/a.csv", "many")


@pytest.mark.parametrize(
    ("effect", "practical", "evidence"),
    [(0.05, "matters", "strong"), (0.12, "unknown", "strong"), (0.3, "negligible", "inconclusive")],
)
def test_the_smallest_effect_that_matters(cli, effect, practical, evidence):
    new, old = clear_pair()
    found = cli.json("eval", write("new.csv", new), write("old.csv", old), "--min-effect", effect)
    assert (found["practical"], found["verdict"]["evidence"]) == (practical, evidence)


def test_an_unclear_gap_says_how_many_items_would_settle_it(cli):
    found = cli.json(
        "eval", write("new.csv", answers(range(12))), write("old.csv", answers(range(6, 22)))
    )
    assert found["detectable"] > found["delta"] == approx(0.02)
    assert "about 1,700 items (now 200)" in found["verdict"]["to_settle"][0]


def test_cost_per_correct_item(cli):
    cost = pair(cli, AT % 4 == 0, AT % 2, cost_usd=[0.01] * 400)["candidate"]["cost"]
    assert cost == {"unit": "cost_usd", "per_item": approx(0.01), "per_correct": approx(0.04)}


def test_raters_that_agree_little(cli):
    random = np.random.default_rng(2)
    raters = {name: random.integers(2, size=400) for name in ("judge_a", "judge_b", "human")}
    found = cli.json("eval", write("a.csv", {"id": AT, **raters}))
    first = found["candidate"]["agreement"][0]
    assert first["kappa"] == approx(cohen_kappa_score(raters["judge_a"], raters["judge_b"]))
    assert abs(found["candidate"]["alpha"]) < 0.1 and "rater-disagreement" in codes(found)


def test_one_checkpoint_alone(cli):
    found = cli.json("eval", scored("a.csv", (SOURCE != "code") | (AT % 2), source=SOURCE))
    assert (found["baseline"], found["delta"], found["verdict"]["winner"]) == (None, None, None)
    assert {one["value"]: one["delta"] for one in found["slices"]}["code"] == approx(-0.5)


@pytest.mark.parametrize(
    ("column", "flags", "winner"),
    [
        ("hd95", [], "old"),
        ("edit_distance", [], "old"),
        ("faithfulness", [], "new"),
        ("groundedness", [], "new"),
        ("post_training_score", [], "new"),
        ("failure_detection_f1", [], "new"),
        ("drift", [], None),
        ("drift", ["--lower-is-better"], "old"),
    ],
)
def test_no_winner_is_named_on_a_guessed_direction(cli, column, flags, winner):
    write("new.csv", {"id": AT, column: 3 + AT % 7}), write("old.csv", {"id": AT, column: AT % 5})
    verdict = cli.json("eval", "new.csv", "old.csv", *flags)["verdict"]
    assert verdict["winner"] == winner
    assert winner or "--lower-is-better" in verdict["to_settle"][0]


def test_a_candidate_that_lost_is_not_just_called_strong(cli):
    files = [scored(f"try{right}.csv", right > AT) for right in (100, 150)]
    shown = cli.text("eval", *files, "--baseline", scored("old.csv", AT < 300))
    assert "| try150 | strong, worse |" in shown and "its gain" not in shown


def test_a_warning_about_one_of_several_candidates_names_it(cli):
    for name, right, split in (("a", 350, "test"), ("b", 300, "val"), ("old", 200, "test")):
        scored(f"runs/{name}.csv", right > AT, split=[split] * 400)
    assert message(cli.json("eval", "runs"), "split-mismatch").startswith("b: The split differs")
