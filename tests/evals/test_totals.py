"""Results that hold no items."""

from pathlib import Path

import pytest
from pytest import approx
from scipy import stats
from sklearn.metrics import classification_report

from support.evaluations import by_name, clear_pair, codes, document, message, write


def coco(name, overall, small):
    line = " Average Precision  (AP) @[ IoU={:<9} | area={:>6} | maxDets=100 ] = {:.3f}\n"
    rows = [
        ("0.50:0.95", "all", overall),
        ("0.50", "all", 0.6),
        ("0.50:0.95", "small", small),
        ("0.50:0.95", "large", -1),
    ]
    Path(name).write_text(
        "Evaluate annotation type *bbox*\nDONE (t=3.1s).\n"
        + "".join(line.format(*row) for row in rows)
    )
    return name


def test_cocos_summary_shows_what_fell_and_names_no_winner(cli):
    found = cli.json("eval", coco("new.txt", 0.412, 0.19), coco("old.txt", 0.404, 0.23))
    assert (found["metric"], found["delta"]) == ("bbox/AP", approx(0.008))
    assert (found["n_common"], found["interval"], found["verdict"]["winner"]) == (None, None, None)
    assert list(by_name(found["totals"])) == ["bbox/AP", "bbox/AP50", "bbox/APs"]
    assert "bbox/APs (-0.04)" in message(found, "hidden-regression")


@pytest.mark.parametrize(
    "text",
    [
        "model,lr,AP50,mAP\nbaseline,0.1,60,40.5\nwider,0.1,61,42\n",
        "| Backbone | AP50 | mAP |\n|---|---|---|\n| baseline | 60% | 40.5% |\n| wider | 61% | "
        "42% |\n",
        "metric,baseline,wider\nAP50,60,61\nmAP,40.5,42\n",
        "run,metric,value\nbaseline,mAP,40.5\nwider,mAP,42\n",
        "model,class,mAP\nbaseline,all,40.5\nbaseline,cat,50\nwider,all,42\nwider,cat,51\n",
        "class,baseline,wider\ncat,41,44\ndog,40,40\n",
        '{"baseline": {"mAP": 40.5, "AP50": 60}, "wider": {"mAP": 42, "AP50": 61}}',
        '{"baseline": {"mAP": 40.5, "AP50": 60, "AR": 1},\n'
        ' "wider": {"mAP": 42, "AP50": 61, "AR": 2}}',
        '[{"name": "baseline", "mAP": 40.5}, {"name": "wider", "mAP": 42}]',
    ],
)
def test_tables_of_models_in_any_layout(cli, text):
    Path("results").write_text(text)
    found = cli.json("eval", "results")
    assert (found["candidate"]["name"], found["baseline"]["name"]) == ("wider", "baseline")
    assert (found["delta"], found["verdict"]["evidence"]) == (1.5, "inconclusive")


def test_nested_json_with_classes_that_have_no_value(cli):
    def result(name, overall):
        return document(name, {"bbox": {"AP": overall, "AP-cat": float("nan")}, "segm": {"AP": 30}})

    found = cli.json("eval", result("a.json", 41), result("b.json", 40))
    assert (found["metric"], found["delta"], len(found["totals"])) == ("bbox.AP", 1, 2)


def test_scikit_learns_report(cli):
    for name, rows in zip("ab", clear_pair(), strict=True):
        columns = ([row[key] for row in rows] for key in ("label", "prediction"))
        document(f"{name}.json", classification_report(*columns, output_dict=True))
    assert cli.json("eval", "a.json", "b.json")["delta"] == approx(0.15)


@pytest.mark.parametrize(
    ("first", "second", "code", "evidence"),
    [
        ({"micro_f1": 0.9}, {"macro_f1": 0.8}, "metric-mismatch", "artifact"),
        (
            {"f1": 0.9, "average": "micro"},
            {"f1": 0.8, "average": "macro"},
            "metric-mismatch",
            "artifact",
        ),
        ({"acc": 81.2}, {"accuracy": 0.8}, "metric-mismatch", "artifact"),
        ({"val_acc": 0.9}, {"test_acc": 0.8}, "split-mismatch", "artifact"),
        (
            {"acc": 0.9, "num_samples": 500},
            {"acc": 0.8, "num_samples": 5000},
            "item-mismatch",
            "artifact",
        ),
        (
            {"mAP": 0.5, "score_threshold": 0.01},
            {"mAP": 0.4, "score_threshold": 0.3},
            "threshold-mismatch",
            "confounded",
        ),
    ],
)
def test_totals_that_are_not_the_same_quantity(cli, first, second, code, evidence):
    found = cli.json("eval", document("a.json", first), document("b.json", second))
    assert (codes(found), found["verdict"]["evidence"]) == ({code}, evidence)


def test_totals_over_seeds_can_speak_for_a_recipe(cli):
    new, old = [0.82, 0.83, 0.825], [0.8, 0.805, 0.79]
    table = {"model": ["new"] * 3 + ["old"] * 3, "seed": [1, 2, 3] * 2, "accuracy": new + old}
    found = cli.json("eval", write("results.csv", table))
    assert found["p_value"] == approx(stats.ttest_ind(new, old, equal_var=False).pvalue)
    assert (found["verdict"]["winner"], found["verdict"]["covers"]) == ("new", "seeds")


def test_a_table_of_checkpoints_gives_best_and_last(cli):
    table = {"step": [100, 200, 300, 400], "accuracy": [0.7, 0.8, 0.74, 0.75]}
    run = cli.json("eval", write("evals.csv", table))["candidate"]["checkpoints"]
    assert (run["best_step"], run["last"], run["near_best"]) == (200, 0.75, approx(0.72))


def test_items_against_a_published_total(cli):
    found = cli.json(
        "eval", write("ours.csv", clear_pair()[0]), document("paper.json", {"acc": 0.85})
    )
    assert (found["delta"], found["verdict"]["evidence"]) == (approx(0.05), "inconclusive")


def test_a_trainers_folder_of_summaries_is_one_evaluation(cli):
    for folder, accuracy, seen in (("new", 0.9, 9000), ("old", 0.8, 3000)):
        evaluated = {"eval_accuracy": accuracy, "eval_samples": 500, "eval_runtime": accuracy}
        trained = {"train_loss": 0.3, "train_samples": seen}
        for name, values in (("eval", evaluated), ("train", trained), ("all", evaluated | trained)):
            document(f"{folder}/{name}_results.json", values)
    found = cli.json("eval", "new", "old")
    assert (found["metric"], found["delta"], found["warnings"]) == (
        "eval_accuracy",
        approx(0.1),
        [],
    )


def test_a_metric_that_moved_the_other_way_is_in_the_verdict(cli):
    path = write("a.csv", {"model": ["old", "new"], "acc": [90, 90.8], "macro_f1": [70, 66.2]})
    assert "macro_f1 (-3.8) moved the other way" in cli.json("eval", path)["verdict"]["reason"]
    assert "Choose from new and old" in cli.error("eval", path, "--baseline", "olden")


def test_against_a_total_repeated_rows_still_count_once(cli):
    rows = [{"id": at, "correct": at % 2} for at in range(40)]
    write("new.csv", rows + rows[1::2]), document("old.json", {"accuracy": 0.5, "n": 40})
    found = cli.json("eval", "new.csv", "old.json")
    assert (found["delta"], found["candidate"]["n_items"]) == (0, 40)


@pytest.mark.parametrize("long", [False, True])
def test_a_row_for_each_split_is_not_overwritten_by_the_next(cli, long):
    rows = ("base", "val", 80), ("base", "test", 70), ("ours", "test", 72), ("ours", "val", 79)
    table = [
        {"model": model, "split": split} | ({"metric": "acc", "value": v} if long else {"acc": v})
        for model, split, v in rows
    ]
    found = cli.json("eval", write("results.csv", table))
    assert (found["metric"], found["delta"]) == ("test/acc", 2)
    assert cli.json("eval", "results.csv", "--metric", "val/acc")["delta"] == -1


def test_a_seed_with_no_figure_is_named(cli):
    table = {
        "model": ["base"] * 2 + ["ours"] * 3,
        "seed": [0, 1, 0, 1, 2],
        "acc": [80, 81, 82, 83, ""],
    }
    assert "ours-seed2" in message(cli.json("eval", write("results.csv", table)), "missing-scores")


def test_a_training_metric_never_leads_or_wins(cli):
    for seed in range(3):
        document(
            f"new_seed{seed}.json", {"train_acc": 0.9 + seed / 100, "val_loss": 0.5 + seed / 100}
        )
        document(
            f"old_seed{seed}.json", {"train_acc": 0.7 + seed / 100, "val_loss": 0.3 + seed / 100}
        )
    assert cli.json("eval", "new_*", "old_*")["verdict"]["winner"] == "old"
    verdict = cli.json("eval", "new_*", "old_*", "--metric", "train_acc")["verdict"]
    assert verdict["winner"] is None and "training data" in verdict["reason"]


def test_a_metric_matched_under_another_name_is_shown(cli):
    files = document("new.json", {"accuracy": 0.9}), document("old.json", {"val_accuracy": 0.8})
    assert "Metric of old: val_accuracy" in cli.text("eval", *files)
