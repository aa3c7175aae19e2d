"""Pairing metrics across spellings, their roles and their units."""

import pytest

from samestep.curves.compare import compare
from samestep.curves.metric_names import meanings
from samestep.curves.options import Options
from samestep.model import Arm
from samestep.sources.load import load_run
from support.logs import codes, write
from support.runs import run


@pytest.mark.parametrize(
    ("keys", "role", "higher"),
    [
        (
            "val/acc eval_accuracy test_acc1 metrics/mAP50-95(B) sem_seg/mIoU eval/mean_reward AP",
            "target",
            True,
        ),
        (
            "eval_f1-score.Power hella val/rougeL eval/hellaswag/acc_norm val_dice_coef",
            "target",
            True,
        ),
        ("eval_wer val/top1_error test/rmse fid val_mae", "target", False),
        (
            "loss train/loss val_loss eval/perplexity trl tel rank_loss loss_size val/bpb",
            "proxy",
            False,
        ),
        ("train/acc val/knn_top1 rollout/ep_rew_mean", "proxy", True),
        (
            "lr train/learning_rate lr/pg0 grad_norm eval_runtime tokens_per_sec loss_scale",
            "context",
            None,
        ),
        (
            "eval/mean_ep_length val/acc_stderr eval_samples_per_second n_parameters",
            "context",
            None,
        ),
        ("valAcc pesq si_sdr NDS AverageEpRet", "target", True),
        ("FID50k_full val_mpjpe minFDE hd95 abs_rel fpr95 mean_rank", "target", False),
        ("val/wobble", "target", None),
    ],
)
def test_a_name_gives_a_role_and_a_direction(keys, role, higher):
    for key in keys.split():
        found = meanings([key])[key]
        assert (key, found.role, found.higher_is_better) == (key, role, higher)


def test_a_bare_accuracy_beside_a_validated_one_is_on_training_data():
    assert meanings(["accuracy", "val_accuracy"])["accuracy"].role == "proxy"


def compared(first, second, options=None):
    return compare(run("a", first), run("b", second), options)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("val/acc", "eval_accuracy"),
        ("eval_top1", "validation/epoch_accuracy"),
        ("loss", "train/loss"),
        ("val_ppl", "eval/perplexity"),
        ("metrics/mAP_0.5:0.95", "metrics/mAP50-95(B)"),
        ("lr", "train/learning_rate"),
    ],
)
def test_spellings_of_one_metric_pair(ours, theirs):
    (row,) = compared({ours: [0.5]}, {theirs: [0.25]}).rows
    assert (row.metric, row.baseline.key, row.delta) == (ours, theirs, 0.25)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("val/acc", "test/acc"),
        ("val/acc", "train/acc"),
        ("val/top1", "val/top5"),
        ("val/macro_f1", "val/micro_f1"),
        ("metrics/mAP50(B)", "metrics/mAP50-95(B)"),
        ("metrics/mAP50(B)", "metrics/mAP50(M)"),
        ("val/loss", "val/perplexity"),
    ],
)
def test_different_metrics_stay_apart_until_the_user_pairs_them(ours, theirs):
    assert [row.delta for row in compared({ours: [0.5]}, {theirs: [0.25]}).rows] == [None, None]
    assert (
        compared({ours: [0.5]}, {theirs: [0.25]}, Options(pairs={ours: theirs})).rows[0].delta
        == 0.25
    )


def test_two_candidates_for_one_metric_are_not_guessed_between():
    result = compared({"val/acc": [0.5]}, {"eval_accuracy": [0.4], "valid/top1": [0.3]})
    assert [row.delta for row in result.rows] == [None] * 3


def test_roles_and_directions_can_be_overridden():
    metrics = {"val/loss": [1], "val/acc": [0.5], "wobble": [3]}
    options = Options(target=("val/loss",), proxy=("val/a*",)).with_settings(
        {"lower": "wobble", "proxy": "val/loss"}
    )
    result = compared(metrics, metrics, options)
    assert [result.row(key).role for key in metrics] == ["target", "proxy", "context"]
    assert result.row("wobble").higher_is_better is False


@pytest.mark.parametrize(
    ("ours", "theirs", "delta"),
    [([0.4, 0.75], [41, 76], -0.01), ([41, 76], [0.4, 0.75], 1)],
)
def test_a_percentage_is_brought_to_the_first_runs_units(ours, theirs, delta):
    result = compared({"val/acc": ours}, {"eval_top1": theirs})
    assert result.rows[0].delta == pytest.approx(delta) and "unit-mismatch" in codes(result)


def test_seeds_in_different_units_are_not_averaged_as_they_are():
    seeds = Arm("a", (run("a0", {"val/acc": [0.4, 0.8]}), run("a1", {"val/acc": [41, 82]})))
    result = compare(seeds, run("b", {"val/acc": [0.4, 0.7]}))
    assert result.rows[0].run.value == pytest.approx(0.81) and "unit-mismatch" in codes(result)


def test_a_run_that_is_still_under_one_percent_is_not_converted():
    result = compared({"val/acc": [0.2, 0.8]}, {"val/acc": [0.3, 1.5, 40, 76]})
    assert result.rows[0].delta == pytest.approx(-0.7) and "unit-mismatch" not in codes(result)


def test_a_run_stuck_at_chance_gets_no_delta_until_its_units_are_known():
    stuck, healthy = {"val/acc": [0.5] * 4}, {"val/acc": [30, 40, 50, 60]}
    assert compared(stuck, healthy).rows[0].delta is None
    assert compared(stuck, healthy, Options(units="same")).rows[0].delta == -59.5
    assert compared({**stuck, "val/top5": [2.5] * 4}, healthy).rows[0].delta == -59.5


def test_a_loss_is_never_taken_for_a_percentage_but_another_scale_is_named():
    result = compared({"loss": [0.9, 0.5]}, {"loss": [57.6, 32]})
    assert result.rows[0].delta == -31.5 and "scale-mismatch" in codes(result)


def test_a_correlation_in_percent_is_converted():
    result = compared({"eval_spearman": [70, 80, 85]}, {"eval_spearman": [0.7, 0.8, 0.84]})
    assert result.rows[0].delta == pytest.approx(1)


@pytest.mark.parametrize(
    ("key", "higher"),
    [
        ("test_neg_mean_squared_error", True),
        ("mean_test_neg_log_loss", True),
        ("val/neg_loss", False),
        ("val/diff_loss", False),
        ("val/acc_drop", None),
        ("eval/drop_f1", True),
        ("val/delta_1_acc", True),
        ("val/si_snr_improvement", True),
        ("val/wer_improvement", None),
        ("eval_rewards/rejected", None),
    ],
)
def test_a_name_that_turns_a_score_round_does_not_keep_its_direction(key, higher):
    assert meanings([key])[key].higher_is_better is higher


@pytest.mark.parametrize("key", ["val_mean_absolute_error", "val/reprojection_error"])
def test_a_distance_is_never_taken_for_a_percentage(key):
    assert compared({key: [0.9, 0.6, 0.4]}, {key: [80, 50, 30]}).rows[0].delta == -29.6


def test_an_error_rate_in_percent_is_converted():
    result = compared({"val/top1_err": [0.9, 0.6, 0.4]}, {"val/top1_err": [80, 50, 30]})
    assert result.rows[0].delta == pytest.approx(0.1)


@pytest.mark.parametrize(
    "failed",
    [
        {"val/acc": [0.96, 1.0, 0.88, 0.98]},
        {"val/acc": [0.1, 0.4, 0.7, 0.9], "loss": [6.9, 6.6, 6.4, 6.2]},
    ],
)
def test_a_run_that_failed_at_one_percent_is_not_made_the_leader(failed):
    healthy = {"val/acc": [20, 50, 65, 72], "loss": [4, 2.5, 2, 1.5]}
    assert compared(failed, healthy).row("val/acc").delta is None
    assert compared(healthy, failed).row("val/acc").delta is None


def test_a_fraction_is_converted_though_the_other_run_began_lower_or_has_a_lower_loss():
    fraction = {"val/acc": [0.85, 0.9, 0.92, 0.93], "loss": [3.6, 2, 1.5, 1.2]}
    percent = {"val/acc": [83, 88, 90, 91], "loss": [1.2, 0.6, 0.4, 0.3]}
    assert compared(fraction, percent).row("val/acc").delta == pytest.approx(0.02)
    early = load_run(write("early.csv", "step,val_acc\n0,10\n1,83\n2,88\n3,90\n4,91\n"))
    late = load_run(write("late.csv", "step,val_acc\n1,0.85\n2,0.9\n3,0.92\n4,0.93\n"))
    assert compare(late, early).row("val_acc").delta == pytest.approx(0.02)


def test_an_accuracy_that_one_run_shows_to_be_on_training_data_is_no_target():
    plain, validated = {"accuracy": [0.9]}, {"accuracy": [0.8], "val_accuracy": [0.7]}
    assert compared(plain, validated).row("accuracy").role == "proxy"
    assert compared(validated, plain).row("accuracy").role == "proxy"


def test_a_flag_outranks_the_settings_and_a_key_outranks_a_glob():
    metrics = {"val/a": [1], "val/b": [1], "test/c": [1]}
    settings = {"higher": "val/*", "target": ["val/*", "test/c"]}
    options = Options(lower=("val/a",), proxy=("val/b", "test/*")).with_settings(settings)
    rows = map(compared(metrics, metrics, options).row, metrics)
    assert [(row.role, row.higher_is_better) for row in rows] == [
        ("target", False),
        ("proxy", True),
        ("proxy", None),
    ]


def test_a_given_spread_says_whose_units_it_is_in_where_they_differ():
    result = compared({"val/acc": [41, 76]}, {"val/acc": [0.4, 0.75]}, Options(seed_sd=0.5))
    assert any("in the units of a," in notice.message for notice in result.warnings)
