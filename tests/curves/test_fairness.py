"""Schedules and configs."""

import pytest

from samestep.configs.diff import differing
from samestep.curves import budget
from samestep.curves.compare import compare
from samestep.curves.options import Options
from support.logs import codes
from support.runs import cosine, group, rising, run, series


def scheduled(name, rates, **facts):
    return run(name, {"val/acc": rising(0.8, len(rates)), "lr": rates}, **facts)


def stepped(drop, length=40):
    return [0.1 if index < drop else 0.01 for index in range(length)]


@pytest.mark.parametrize(
    ("first", "second", "unfair"),
    [
        (cosine(0.1, 40, 40), cosine(0.1, 80, 80), True),
        (cosine(0.1, 40, 25), cosine(0.1, 80, 25), True),
        (stepped(10), stepped(50, 60), True),
        (cosine(0.1, 40, 25), cosine(0.5, 40, 40), False),
        (stepped(10), [5 * rate for rate in stepped(10)], False),
        ([0.1] * 20, [0.3] * 60, False),
    ],
    ids=["lengths", "both unfinished", "one dropped", "peak", "peak of steps", "constant"],
)
def test_the_logged_rate_shows_whether_schedules_differ(first, second, unfair):
    assert (
        "schedule-mismatch" in codes(compare(scheduled("a", first), scheduled("b", second)))
    ) == unfair


def test_the_config_shows_it_too_with_the_share_done():
    short, long = (
        run(str(n), {"val/acc": rising(0.8)}, config={"max_steps": n}) for n in (2000, 8000)
    )
    message = next(
        item.message for item in compare(short, long).warnings if item.code == "schedule-mismatch"
    )
    assert "100% of its 2000-step" in message and "25% of its 8000-step" in message


def test_two_shapes_of_schedule_are_fair_once_both_have_ended():
    first, second = (
        scheduled("a", cosine(0.1, 40, 40), status="finished"),
        scheduled("b", [0.1] * 40, status="finished"),
    )
    assert "schedule-mismatch" not in codes(compare(first, second))
    assert "schedule-mismatch" in codes(compare(first, second, Options(at=2000)))


def test_runs_of_different_lengths_with_no_schedule_on_record_say_so():
    assert "schedule-unknown" in codes(
        compare(run("a", {"loss": [2, 1]}), run("b", {"loss": [3, 2, 1, 1]}))
    )


@pytest.mark.parametrize(
    ("facts", "done"),
    [
        ({"status": "finished"}, True),
        ({"status": "running", "config": {"epochs": 2}}, False),
        ({"config": {"epochs": 2}}, True),
        ({"config": {"trainer.max_epochs": 3}}, False),
        ({"config": {"max_steps": 201}}, True),
        ({"config": {"max_steps": -1, "num_train_epochs": "3"}}, False),
        ({"config": {"warmup.epochs": 1}}, None),
    ],
)
def test_finished_comes_from_the_status_or_else_the_budget(facts, done):
    assert budget.finished(run("a", {"loss": series([2, 1], epoch=[1, 2])}, **facts)) is done


@pytest.mark.parametrize(
    ("key", "first", "second", "differs"),
    [
        ("lr", 1e-3, "0.001", False),
        ("amp", True, "true", False),
        ("betas", [0.9, 0.999], (0.9, "0.999"), False),
        ("lr", 0.1, 0.10000000149, False),
        ("output_dir", "a", "b", False),
        ("run_name", "a", "b", False),
        ("stamp", "2026-01-01T10:00", "2026-01-02T11:00", False),
        ("data_dir", "/mnt/a/imagenet", "/scratch/imagenet/", False),
        ("model", "runs/a/weights/last.pt", "yolov8n.pt", False),
        ("data_dir", "/mnt/imagenet", "/mnt/cifar", True),
        ("optimizer.name", "adam", "sgd", True),
        ("model_name_or_path", "org/small", "org/large", True),
        ("lr", 1e-3, 1e-4, True),
        ("dropout", 0, None, True),
    ],
)
def test_configs_differ_only_in_what_can_change_a_result(key, first, second, differs):
    assert differing([{key: first}, {key: second}]) == [key] * differs


def verdict_with(ours, theirs, **options):
    return compare(
        group("a", [0.90, 0.91, 0.92], ours),
        group("b", [0.70, 0.71, 0.72], theirs),
        Options(**options),
    )


def test_a_sole_difference_is_the_intended_one_and_a_second_confounds():
    assert verdict_with({"lr": 1}, {"lr": 2}).verdict.winner == "a"
    two = {"lr": 1, "wd": 1}, {"lr": 2, "wd": 2}
    assert verdict_with(*two).verdict.evidence == "confounded"
    result = verdict_with(*two, vary=("lr",))
    assert [(item.key, item.kind) for item in result.config] == [
        ("lr", "intended"),
        ("wd", "unintended"),
    ]
    assert result.verdict.evidence == "confounded"
    assert verdict_with(*two, vary=("lr", "wd")).verdict.winner == "a"


@pytest.mark.parametrize(
    ("key", "code", "evidence"),
    [
        ("dataset", "data-mismatch", "confounded"),
        ("eval_split", "split-mismatch", "artifact"),
        ("f1_average", "metric-mismatch", "artifact"),
        ("loss_reduction", "metric-mismatch", "artifact"),
        ("max_eval_samples", "eval-size-mismatch", "confounded"),
        ("tokenizer", "tokenizer-mismatch", "strong"),
    ],
)
def test_another_measurement_is_named_even_as_the_sole_difference(key, code, evidence):
    result = verdict_with({key: "x"}, {key: "y"})
    assert code in codes(result) and result.verdict.evidence == evidence


def test_another_tokenizer_confounds_a_loss():
    arms = (
        group(name, finals, {"tokenizer": name}, key="val/loss")
        for name, finals in (("a", [2, 2.01, 2.02]), ("b", [3, 3.01, 3.02]))
    )
    assert compare(*arms, Options(target=("val/loss",))).verdict.evidence == "confounded"
