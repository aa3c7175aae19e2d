"""Each fault, planted in a pair whose gap is otherwise clear."""

import os
from pathlib import Path

import pytest
from pytest import approx
from sklearn.metrics import f1_score

from support.evaluations import (
    answers,
    by_name,
    checks,
    clear_pair,
    codes,
    document,
    message,
    write,
)
from support.stores import fingerprint


@pytest.fixture
def new():
    return clear_pair()[0]


@pytest.fixture
def old():
    return clear_pair()[1]


@pytest.fixture
def run(cli):
    def run(candidate, baseline, *options):
        files = write("new/predictions.csv", candidate), write("old/predictions.csv", baseline)
        return cli.json("eval", *files, "--examples", "0", *options)

    return run


def evidence(found):
    return found["verdict"]["evidence"]


def test_a_clean_pair_raises_nothing_and_passes_only_what_it_can_check(
    run, cli, new, old, tmp_path
):
    found = run(new, old[::-1])
    assert found["warnings"] == []
    assert (found["n_common"], found["fixed"], found["broken"]) == (200, 35, 5)
    assert (found["delta"], found["verdict"]["winner"]) == (approx(0.15), "new")
    assert found["verdict"]["covers"] == "items"
    assert (checks(found)["same items"], checks(found)["same split"]) == ("passed", "unknown")
    before = fingerprint(tmp_path)
    assert cli.json("eval", "old", "new")["verdict"]["winner"] == "new"
    assert fingerprint(tmp_path) == before


def test_identical_duplicates_count_once(run, new, old):
    found = run(new + new[:30], old)
    assert (found["n_common"], found["candidate"]["value"]) == (200, 0.9)
    assert "The copies, 30 of its 230 rows, score 1 on average." in message(found, "duplicate-ids")
    assert "30 ids" in message(found, "duplicate-ids") and evidence(found) == "strong"


def test_a_gap_made_of_duplicates_is_an_artifact(run, old):
    padded = answers([*range(25, 74), 199])
    verdict = run(padded + padded[100:190] * 3, old)["verdict"]
    assert verdict["evidence"] == "artifact" and "left: The two are level" in verdict["reason"]


def test_conflicting_duplicates_are_named_and_left_out(run, new, old):
    found = run([*new, new[7] | {"prediction": "a"}], old)
    assert "q007" in message(found, "duplicate-ids") and found["n_common"] == 199
    assert "item-mismatch" not in codes(found)


def test_a_failed_attempt_that_was_retried_is_no_conflict(run, new, old):
    found = run([new[7] | {"prediction": ""}, *new], old)
    assert found["n_common"] == 200 and "conflicting" not in message(found, "duplicate-ids")


def test_copies_under_new_ids_cannot_make_a_gap_significant(run):
    def copied(rows):
        return rows + [row | {"id": f"{row['id']}-{n}"} for n in range(5) for row in rows[:3]]

    found = run(copied(answers([9])), copied(answers([0, 1, 2])))
    assert found["p_value"] < 0.001 and evidence(found) == "artifact"
    assert "15 items" in message(found, "duplicate-content")


def test_a_gap_that_vanishes_on_the_common_items_is_an_artifact(run, old):
    found = run(
        [row for row in answers([*range(25, 74), 199]) if not "q030" <= row["id"] < "q070"], old
    )
    assert (found["n_common"], found["delta"], evidence(found)) == (160, 0, "artifact")
    rerun = found["next_actions"][0]
    assert "Rerun new on these 40 items" in rerun["text"]
    assert rerun["ids"] == [f"q{at:03d}" for at in range(30, 70)]


def test_a_first_page_is_recognised(run, new, old):
    found = run(new[:100], old)
    assert "first 100 of 200" in message(found, "partial-file") and evidence(found) == "confounded"


def test_a_page_that_says_there_is_more(cli, new, old):
    page = document("page.json", {"data": new, "has_more": True})
    assert "first page" in message(cli.json("eval", page, write("old.csv", old)), "partial-file")


def test_ids_are_text(run, cli):
    padded = [{"id": f"{at:05d}", "score": at % 2} for at in range(1, 40)]
    bare = [row | {"id": int(row["id"])} for row in padded]
    assert "'00001' is not '1'" in cli.error("eval", write("a.csv", padded), write("b.jsonl", bare))
    found = run([*padded, {"id": "1", "score": 0}], [{"id": "1", "score": 1}, *padded])
    assert (found["n_common"], found["broken"], found["warnings"]) == (40, 1, [])


@pytest.mark.parametrize(
    ("fault", "kind"),
    [
        ({"prediction": ""}, "blank"),
        ({"prediction": "ERROR", "error": "rate limited"}, "error"),
        ({"prediction": "", "finish_reason": "content_filter"}, "refused"),
        ({"prediction": "", "finish_reason": "length"}, "truncated"),
    ],
)
def test_failures_are_apart_from_wrong_answers_under_both_readings(run, new, old, fault, kind):
    found = run([row | fault if at >= 170 else row for at, row in enumerate(new)], old)
    assert found["candidate"]["failures"] == {kind: 30} and "missing-scores" in codes(found)
    assert (found["n_common"], found["delta"]) == (170, approx(30 / 170))
    [counted] = found["readings"]
    assert (counted["n"], counted["delta"], evidence(found)) == (200, 0, "confounded")


def test_a_gap_that_is_only_the_baselines_truncations_is_confounded(run):
    new = [{"id": at, "correct": at % 5 > 0, "finish_reason": "stop"} for at in range(200)]
    old = [row | {"correct": False, "finish_reason": "length"} for row in new[:40]] + new[40:]
    found = run(new, old)
    assert (found["n_common"], found["fixed"], evidence(found)) == (200, 32, "confounded")
    assert found["readings"][0]["delta"] == 0


def test_empty_references_that_were_scored_correct(run):
    def rows(credit):
        return [
            {
                "id": at,
                "reference": "" if at < 30 else f"answer {at}",
                "correct": credit if at < 30 else at % 2,
            }
            for at in range(100)
        ]

    found = run(rows(1), rows(0))
    assert "30 of them scored above zero" in message(found, "empty-reference")
    assert evidence(found) == "artifact"


def test_a_blank_prediction_does_not_match_a_blank_label(run, new, old):
    new[0] |= {"label": "", "prediction": ""}
    found = run(new, old)
    assert found["n_common"] == 199 and "empty-reference" in codes(found)


@pytest.mark.parametrize("form", ["table", "chat", "lines"])
def test_overlap_with_training_data(run, new, old, form):
    leaked = [row["text"].upper() for row in new[25:60]]
    if form == "lines":
        Path(train := "train.txt").write_text("\n".join(leaked))
    else:
        chats = [{"messages": [{"role": "user", "content": f"Answer: {text}"}]} for text in leaked]
        train = write("train.jsonl", chats if form == "chat" else {"question": leaked})
    found = run(new, old, "--train", train)
    assert "35 evaluation items" in message(found, "train-overlap")
    assert evidence(found) == "confounded"


def test_no_overlap_passes_although_row_numbers_coincide(run, new, old):
    train = write(
        "train.csv", {"id": [row["id"] for row in new], "text": ["Another sentence"] * 200}
    )
    assert checks(run(new, old, "--train", train))["no training overlap"] == "passed"


def test_identical_predictions(run, new):
    assert "identical-outputs" in codes(run(new, new[::-1]))
    assert run(answers([]), answers([]))["warnings"] == []


def test_changed_references(run, new, old):
    assert evidence(run([new[0] | {"label": "b"}, *new[1:]], old)) == "confounded"
    shifted = [row | {"id": other["id"]} for row, other in zip(new, new[1:] + new[:1], strict=True)]
    found = run(shifted, old)
    assert evidence(found) == "artifact" and "reference-mismatch" in codes(found)


def test_a_score_that_contradicts_its_own_prediction(run, new, old):
    found = run(
        [row | {"correct": 1} for row in new],
        [row | {"correct": int(row["label"] == row["prediction"])} for row in old],
    )
    assert "20 items" in message(found, "score-mismatch") and evidence(found) == "confounded"


def test_outputs_older_than_their_checkpoint(run, cli, new, old):
    run(new, old)
    Path("new/model.safetensors").write_bytes(b"")
    assert "stale-outputs" not in codes(cli.json("eval", "new", "old"))
    os.utime("new/predictions.csv", (0, 0))
    found = cli.json("eval", "new", "old")
    assert (
        "model.safetensors" in message(found, "stale-outputs") and evidence(found) == "confounded"
    )


@pytest.mark.parametrize(
    ("reported", "fault"),
    [
        ({"eval_accuracy": 0.9}, False),
        ({"accuracy": 90.0, "val_accuracy": 0.5, "train_accuracy": 1.0}, False),
        ({"accuracy": 0.93}, True),
        ({"accuracy": 0.905}, True),
        ({"accuracy": 0.9, "best_accuracy": 0.94}, True),
    ],
)
def test_reported_totals_are_recomputed(run, new, old, reported, fault):
    document("new/metrics.json", reported)
    document("old/metrics.json", {"accuracy": 0.75})
    assert checks(run(new, old))["totals reproduce"] == ("failed" if fault else "passed")


def test_a_summary_table_is_checked_against_the_outputs_beside_it(cli, new, old):
    write("study/summary.csv", {"model": ["baseline", "wider"], "accuracy": [0.75, 0.95]})
    write("study/baseline.csv", old), write("study/wider.csv", new)
    assert "0.95 for wider" in message(cli.json("eval", "study"), "not-reproduced")


def test_a_bare_f1_is_found_to_be_macro_on_one_side_and_micro_on_the_other(run):
    sides = {"macro": answers(range(0, 160, 4)), "micro": answers(range(4, 164, 4))}
    for folder, (average, rows) in zip(("old", "new"), sides.items(), strict=True):
        labels, predictions = ([row[key] for row in rows] for key in ("label", "prediction"))
        document(f"{folder}/metrics.json", {"f1": f1_score(labels, predictions, average=average)})
    found = run(sides["micro"], sides["macro"])
    assert "micro-averaged for new" in message(found, "metric-mismatch")
    assert evidence(found) == "artifact"


def test_plots_and_tables_from_different_checkpoints(run, new, old):
    document("new/config.json", {"checkpoint": "runs/checkpoint-4000"})
    Path("new/confusion_step3000.png").write_bytes(b"")
    assert "step 3000" in message(run(new, old), "mixed-checkpoints")
    Path("new/confusion_step4000.png").write_bytes(b"")
    assert "mixed-checkpoints" not in codes(run(new, old))


@pytest.mark.parametrize(
    ("key", "values", "code", "verdict"),
    [
        ("split", ("val", "test"), "split-mismatch", "artifact"),
        ("dataset_version", ("v2", "v1"), "data-version-mismatch", "confounded"),
        ("threshold", (0.3, 0.5), "threshold-mismatch", "confounded"),
        ("temperature", (0.7, 0), "decoding-mismatch", "confounded"),
        ("prompt_template", ("Think first.", "Answer."), "prompt-mismatch", "confounded"),
        ("postprocess", ("strip", None), "postprocessing-mismatch", "confounded"),
        ("harness_version", ("0.4.9", "0.4.2"), "harness-mismatch", "confounded"),
        ("checkpoint_selection", ("best", "last"), "selection-mismatch", "confounded"),
        ("checkpoint", ("a/step-9000", "b/step-3000"), "checkpoint-mismatch", "confounded"),
        ("tta", (True, False), "tta-mismatch", "confounded"),
        ("ensemble_size", (5, 1), "ensembling-mismatch", "confounded"),
        ("train_data", ("v2.jsonl", "v1.jsonl"), "data-mismatch", "confounded"),
        ("data_filter", ("strict", "none"), "filtering-mismatch", "confounded"),
        ("batch_size", (64, 32), "batch-mismatch", "confounded"),
    ],
)
def test_a_second_change_beside_the_intended_one(run, new, old, key, values, code, verdict):
    for folder, rate, value in zip(("new", "old"), (0.01, 0.1), values, strict=True):
        document(f"{folder}/config.json", {"lr": rate, key: value, "output_dir": folder})
    found = run(new, old)
    assert (codes(found), evidence(found)) == ({code}, verdict)
    assert {c["key"]: c["role"] for c in found["changes"]} == {"lr": "intended", key: "hidden"}
    assert evidence(run(new, old, "--vary", "lr", "--vary", key)) == "strong"


def test_a_gap_with_nothing_but_the_seed_changed(run, new, old):
    document("new/config.json", {"lr": 0.1, "seed": 2})
    document("old/config.json", {"lr": 0.1, "seed": 1})
    assert "seed" in run(new, old)["verdict"]["reason"] and evidence(run(new, old)) == "confounded"


def test_settings_in_constant_columns_and_secrets_in_them(run, new, old):
    document("new/config.json", {"api_key": "hunter2hunter2"})
    document("old/config.json", {"api_key": "another"})
    found = run([r | {"temperature": 0.7} for r in new], [r | {"temperature": "0.0"} for r in old])
    assert codes(found) == {"decoding-mismatch"} and "hunter2" not in str(found)


def test_one_config_beside_both_files_proves_nothing(cli, new, old):
    document("config.json", {"split": "test"})
    found = cli.json("eval", write("a.csv", new), write("b.csv", old))
    assert checks(found)["same split"] == "unknown"


def test_a_model_that_changed_during_the_run(run, new, old):
    mixed = [row | {"model": f"chat-2025-0{1 + at // 150}"} for at, row in enumerate(new)]
    assert "2 models" in message(run(mixed, old), "snapshot-mismatch")


def test_best_against_last_is_a_difference_in_selection(cli, new, old):
    found = cli.json("eval", write("wide_best.csv", new), write("narrow_last.csv", old))
    assert codes(found) == {"selection-mismatch"}


def test_two_runs_at_different_steps_but_not_two_steps_of_one_run(cli, new, old):
    late = write("wide/step9000.csv", new)
    assert cli.json("eval", late, write("wide/step3000.csv", old))["warnings"] == []
    found = cli.json("eval", late, write("narrow/step3000.csv", old))
    assert "9000 against 3000" in message(found, "selection-mismatch")


def test_other_metrics_or_scales_are_an_artifact(run):
    scores = [at % 7 / 7 for at in range(50)]
    ids = list(range(50))
    assert (
        evidence(run({"id": ids, "rouge": scores}, {"id": ids, "bleu": scores[::-1]})) == "artifact"
    )
    percent = [100 * score for score in scores]
    assert evidence(run({"id": ids, "score": percent}, {"id": ids, "score": scores})) == "artifact"


def test_rows_without_ids_are_paired_only_as_far_as_references_vouch(run, cli, new, old):
    def bare(rows):
        return [{"y_true": row["label"], "y_pred": row["prediction"]} for row in rows]

    assert evidence(run(bare(new), bare(old))) == "strong"
    assert evidence(run({"correct": [1] * 40}, {"correct": [0, 1] * 20})) == "confounded"
    assert "differ in length" in cli.error("eval", write("short.csv", bare(new[1:])), "old")
    by_text = run(
        [{k: v for k, v in row.items() if k != "id"} for row in new[::-1]],
        [{k: v for k, v in row.items() if k != "id"} for row in old],
    )
    assert by_text["fixed"] == 35 and "f1_macro" in by_name(by_text["other_metrics"])


def test_a_score_well_below_chance_and_references_that_are_off_by_one(cli):
    def classifier(name, right, shift):
        truth = [at % 4 for at in range(200)]
        said = [own if at < right else (own - 2) % 4 for at, own in enumerate(truth)]
        return write(name, {"id": range(200), "label": [t + shift for t in truth], "pred": said})

    weak = cli.json("eval", classifier("new.csv", 120, 0), classifier("old.csv", 10, 0))
    assert message(weak, "below-chance").startswith("old is") and weak["verdict"]["winner"] == "new"
    # The worse model hits the shifted references more often.
    shifted = cli.json("eval", classifier("new.csv", 200, 2), classifier("old.csv", 170, 2))
    assert shifted["p_value"] < 0.001 and shifted["verdict"]["evidence"] == "confounded"


def test_references_that_no_row_answers_are_counted(cli, new):
    labels = write("labels.csv", [{"id": row["id"], "label": row.pop("label")} for row in new])
    found = cli.json("eval", write("new.csv", new[:150]), "--labels", labels)
    assert "no row for 50 of the 200" in message(found, "partial-file")


def test_another_flag_than_correctness_contradicts_no_prediction(cli, new):
    for at, row in enumerate(new):
        row |= {"correct": int(row["label"] == row["prediction"]), "toxicity": at % 2}
    assert cli.json("eval", write("new.csv", new), "--metric", "toxicity")["warnings"] == []


def test_a_few_infinite_errors_are_not_just_left_out(cli):
    old = [90.0] + [5.0 + at % 3 for at in range(199)]
    new = [error - 0.5 if at < 194 else "inf" for at, error in enumerate(old)]
    files = [
        write(f"{at}.csv", {"id": range(200), "hd95": own}) for at, own in enumerate((new, old))
    ]
    found = cli.json("eval", *files)
    assert found["delta"] == -0.5 and found["verdict"]["evidence"] == "confounded"
    assert "worst score seen" in found["verdict"]["reason"]
