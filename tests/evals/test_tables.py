"""Per-item tables, whatever their columns are called and however they were saved."""

import gzip
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from sklearn import metrics

from samestep.errors import SamestepError
from samestep.evals.analysis import analyse
from samestep.evals.discover import open_sides
from samestep.evals.options import Options
from samestep.files import columnar
from support.evaluations import by_name, clear_pair, codes, document, message, write

RANDOM = np.random.default_rng(0)
LABELS = RANDOM.integers(2, size=120)
CHANCE = 1 / (1 + np.exp(-(2 * LABELS - 1 + RANDOM.normal(size=120))))
CALLED = (CHANCE >= 0.5).astype(int)
IDS = [f"{at:05d}" for at in range(120)]


def figures(found):
    others = {name: row["candidate"] for name, row in by_name(found["other_metrics"]).items()}
    return {found["metric"]: found["candidate"]["value"], **others}


@pytest.mark.parametrize(
    "columns",
    [
        {"label": LABELS, "prob": CHANCE},
        {"y_true": LABELS.astype(float), "y_pred": CHANCE},
        {"target": LABELS.astype(bool), "score": CHANCE},
        {"Gold Label": LABELS, "Predicted Label": CALLED, "P(0)": 1 - CHANCE},
        {"label": LABELS, "pred": CALLED, "probability": 1 - CHANCE},
        {
            "label": LABELS,
            "pred": [f"LABEL_{c}" for c in CALLED],
            "score": np.maximum(CHANCE, 1 - CHANCE),
        },
        {"label": LABELS, "prob_0": 1 - CHANCE, "prob_1": CHANCE},
        {"label": LABELS, "probs": np.c_[1 - CHANCE, CHANCE].tolist()},
        {"label": LABELS, "logits": np.c_[0 * CHANCE, np.log(CHANCE / (1 - CHANCE))].tolist()},
        {
            "label": np.where(LABELS, "spam", "ham"),
            "pred": np.where(CALLED, "Spam", "Ham"),
            "p_spam": CHANCE,
        },
    ],
    ids=lambda columns: "+".join(columns),
)
def test_two_classes_agree_with_scikit_learn(cli, columns):
    assert figures(cli.json("eval", write("a.csv", {"id": IDS, **columns}))) == approx(
        {
            "accuracy": metrics.accuracy_score(LABELS, CALLED),
            "f1": metrics.f1_score(LABELS, CALLED),
            "f1_macro": metrics.f1_score(LABELS, CALLED, average="macro"),
            "auroc": metrics.roc_auc_score(LABELS, CHANCE),
            "log_loss": metrics.log_loss(LABELS, CHANCE),
            "brier": metrics.brier_score_loss(LABELS, CHANCE),
        }
    )


def test_a_decision_score_gives_auroc_alone(cli):
    found = cli.json(
        "eval", write("a.csv", {"id": IDS, "label": LABELS, "y_score": 9 * CHANCE - 4})
    )
    assert figures(found) == approx({"auroc": metrics.roc_auc_score(LABELS, CHANCE)})


@pytest.mark.parametrize("form", ["list", "mapping"])
def test_many_classes_agree_with_scikit_learn(cli, form):
    random, names = np.random.default_rng(1), np.array(["pear", "apple", "fig"])
    truth, chances = random.integers(3, size=120), random.dirichlet([1, 1, 1], 120)
    labels, called = names[truth], names[chances.argmax(1)]
    rows = [
        row if form == "list" else dict(zip(names, row, strict=True)) for row in chances.tolist()
    ]
    found = cli.json(
        "eval", write("a.jsonl", {"id": IDS, "label": labels, "pred": called, "probs": rows})
    )
    assert figures(found)["log_loss"] == approx(metrics.log_loss(truth, chances))
    model = found["candidate"]["classifier"]
    assert model["matrix"] == metrics.confusion_matrix(labels, called).tolist()
    oracle = metrics.precision_recall_fscore_support(labels, called)
    for key, expected in zip(("precision", "recall", "f1", "n"), oracle, strict=True):
        assert [row[key] for row in model["classes"]] == approx(expected)


def test_regression_where_lower_is_better(cli):
    random = np.random.default_rng(2)
    truth = random.normal(50, 10, 120)
    close, far = truth + random.normal(size=120), truth + 3 * random.normal(size=120)
    files = [
        write(f"{n}.csv", {"id": IDS, "target": truth, "pred": p})
        for n, p in (("close", close), ("far", far))
    ]
    found = cli.json("eval", *files)
    assert figures(found) == approx(
        {
            "mae": metrics.mean_absolute_error(truth, close),
            "mse": metrics.mean_squared_error(truth, close),
            "rmse": metrics.root_mean_squared_error(truth, close),
        }
    )
    assert found["delta"] < 0 and (found["verdict"]["winner"], found["warnings"]) == ("close", [])
    assert cli.json("eval", *files, "--metric", "rmse")["verdict"]["winner"] == "close"


def test_free_text_answers_and_lists_of_references(cli):
    rows = [
        {"id": 1, "answers": ["Paris", "City of Light"], "prediction": "Paris"},
        {"id": 2, "answers": ["3.5"], "prediction": "3.5"},
        {"id": 3, "answers": ["e4"], "prediction": "E4"},
    ]
    assert cli.json("eval", write("a.jsonl", rows))["candidate"]["value"] == approx(2 / 3)


def test_words_and_stray_text_in_a_score_column(cli):
    cells = ["PASS", "pass", "fail", "timeout", "", "pass"]
    found = cli.json("eval", write("a.csv", {"task_id": range(6), "result": cells}))
    assert (found["candidate"]["value"], found["n_common"]) == (0.75, 4)
    assert found["candidate"]["failures"] == {"error": 1, "no score": 1}


def saved_as(form, rows):
    frame, path = pd.DataFrame(rows), Path("saved.data")
    if form == "parquet":
        frame.astype({"label": "category"}).to_parquet(path)
    elif form == "gzip":
        path.write_bytes(gzip.compress(frame.to_json(orient="records", lines=True).encode()))
    elif form == "spreadsheet":
        text = frame.rename(columns=str.title).to_csv(sep=";", index=False, lineterminator="\r\n")
        path.write_bytes(f"Results of Tuesday\r\n\r\n{text}".encode("utf-16"))
    elif form == "lists":
        document(path, {"model": "ours", **frame.to_dict("list")})
    elif form == "by id":
        document(path, frame.set_index("id").to_dict("index"))
    else:
        path.write_text(frame.to_json(orient=form))
    return path


@pytest.mark.parametrize(
    "form", ["parquet", "gzip", "spreadsheet", "lists", "by id", "records", "columns"]
)
def test_the_way_of_saving_changes_nothing(cli, form):
    new, old = clear_pair()
    found = cli.json("eval", saved_as(form, new), write("old.csv", old))
    assert (found["n_common"], found["fixed"], found["broken"], found["warnings"]) == (
        200,
        35,
        5,
        [],
    )


def test_decimal_commas(cli):
    Path("a.csv").write_text("id;dice\n1;0,5\n2;0,25\n3;0,75\n")
    assert cli.json("eval", "a.csv")["candidate"]["value"] == 0.5


@pytest.mark.parametrize("ending", ["csv", "jsonl"])
@pytest.mark.parametrize(
    "ids",
    [IDS, [f"{1900 + at}-01-01" for at in range(120)], [10**20 + at for at in range(120)]],
    ids=["zeros", "dates", "long"],
)
def test_the_fast_path_keeps_ids_as_they_are(cli, monkeypatch, ending, ids):
    path = write(f"a.{ending}", {"id": ids, "label": LABELS, "prob": CHANCE})
    slow = cli.json("eval", path)
    monkeypatch.setattr(columnar, "LARGE_BYTES", 0)
    assert cli.json("eval", path) == slow


def test_guesses_are_shown_and_can_be_overridden(cli):
    path = write("a.csv", {"nr": IDS, "label": LABELS, "pred": CALLED, "mine": LABELS})
    assert "prediction = pred" in cli.text("eval", path)
    found = cli.json("eval", path, "--column", "prediction=mine", "--column", "id=nr")
    assert found["candidate"]["value"] == 1 and "prediction =" not in str(found["guesses"])
    assert "Its columns are nr, label" in cli.error("eval", path, "--column", "score=absent")


def test_labels_from_another_file(cli):
    predictions = write("a.csv", {"id": IDS, "prediction": CALLED})
    assert "--labels FILE" in cli.error("eval", predictions)
    gold = write("gold.jsonl", {"id": IDS[:0:-1], "label": LABELS[:0:-1]})
    found = cli.json("eval", predictions, "--labels", gold)
    assert found["candidate"]["value"] == approx((LABELS == CALLED)[1:].mean())
    assert "00000" in message(found, "empty-reference")


def test_predictions_spelt_unlike_the_labels_are_refused_rather_than_scored_zero(cli):
    path = write("a.csv", {"id": IDS, "label": np.where(LABELS, "cat", "dog"), "pred": CALLED})
    assert "No prediction in a.csv equals any label" in cli.error("eval", path)


@pytest.mark.parametrize("layout", ["long", "wide", "wide scores"])
def test_two_models_in_one_file(cli, layout):
    new, old = clear_pair()
    pairs = list(zip(new, old, strict=True))
    rows = {
        "long": [r | {"model": "baseline"} for r in old] + [r | {"model": "new"} for r in new],
        "wide": [
            {
                "id": a["id"],
                "label": a["label"],
                "pred_new": a["prediction"],
                "pred_baseline": b["prediction"],
            }
            for a, b in pairs
        ],
        "wide scores": [
            {
                "id": a["id"],
                "new_correct": a["prediction"] == a["label"],
                "baseline_correct": b["prediction"] == b["label"],
            }
            for a, b in pairs
        ],
    }[layout]
    found = cli.json("eval", write("both.csv", rows))
    assert (found["fixed"], found["verdict"]["winner"], found["warnings"]) == (35, "new", [])
    assert cli.json("eval", "both.csv::baseline", "both.csv::new")["broken"] == 35


def test_ids_that_restart_in_each_task(cli):
    rows = [{"task": t, "id": at, "score": at % (2 + (t == "b"))} for t in "ab" for at in range(30)]
    found = cli.json("eval", write("a.csv", rows))
    assert found["n_common"] == 60 and "duplicate-ids" not in codes(found)


def test_shards_are_one_file_and_a_missing_one_is_noticed(cli):
    new, old = clear_pair()
    for shard in range(3):
        write(f"new/preds-0000{shard}-of-00004.jsonl", new[shard::4])
    found = cli.json("eval", "new", write("old.csv", old))
    assert found["n_common"] == 150 and "3 of the 4 shards" in message(found, "partial-file")


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"", "no table"),
        (b"id,score\n", "no rows"),
        (b"id,colour\n1,red\n2,blue\n", "no column that looks like a score"),
        (b"id,score\n1,\n2,\n", "score"),
        (b'[{"id": 1, "score": ', "not valid JSON"),
        (b"PAR1 and then nothing", "Parquet"),
        (b"PK\x03\x04 and then nothing", "damaged"),
        (bytes(range(256)) * 9, "not a text file"),
    ],
)
def test_bad_files_get_a_message_that_names_them(cli, content, said):
    Path("bad.file").write_bytes(content)
    error = cli.error("eval", "bad.file")
    assert said in error and "bad.file" in error


NAMES = st.sampled_from(
    [
        "id",
        "label",
        "pred",
        "prob",
        "score",
        "text",
        "model",
        "seed",
        "epoch",
        "error",
        "judge_a",
        "cost",
        "task",
        "metric",
        "cluster",
    ]
)
CELLS = st.sampled_from(
    [
        0,
        1,
        2,
        0.5,
        -1e308,
        float("nan"),
        float("inf"),
        None,
        "",
        "a",
        "[",
        True,
        [0.2, 0.8],
        [],
        {"a": 1},
        "\ud800",
    ]
)


@settings(max_examples=50)
@given(st.lists(NAMES, min_size=1, max_size=5, unique=True), st.data())
def test_any_table_gives_a_report_or_a_message(names, data):
    rows = st.lists(st.fixed_dictionaries(dict.fromkeys(names, CELLS)), min_size=1, max_size=6)
    for name in "ab":
        Path(name).write_text(json.dumps(data.draw(rows)))
    try:
        report = analyse(open_sides(["a", "b"], None, Options()), Options())
    except SamestepError as error:
        assert str(error)
    else:
        assert report.lead.verdict.reason


def test_samples_of_each_problem_that_are_not_numbered(cli):
    rows = [
        {"task_id": f"HumanEval/{at}", "completion": f"return {n}", "passed": n < at % 4}
        for at in range(40)
        for n in range(4)
    ]
    found = cli.json("eval", write("samples.jsonl", rows))
    assert (found["n_common"], found["candidate"]["value"]) == (40, 0.375)
    assert "4 times" in message(found, "duplicate-ids")


def test_an_answer_column_is_not_a_reference_when_it_is_all_that_the_model_said(cli):
    files = [
        write(f"{n}.csv", {"id": IDS, "answer": [f"{n}{i}" for i in IDS], "score": scores})
        for n, scores in (("a", LABELS), ("b", CALLED))
    ]
    assert cli.json("eval", *files)["warnings"] == []


def test_a_score_beside_a_class_is_the_items_own(cli):
    path = write("a.csv", {"id": IDS, "label": ["liver", "lung", "heart"] * 40, "score": CHANCE})
    found = cli.json("eval", path)
    assert (found["candidate"]["value"], len(found["slices"])) == (approx(CHANCE.mean()), 3)


def test_probabilities_of_the_wrong_class_are_noticed(cli):
    path = write("a.csv", {"id": IDS, "label": LABELS, "prob": 1 - CHANCE})
    assert "inverted-scores" in codes(cli.json("eval", path))


def test_closing_rows_of_mean_and_std_are_not_items(cli):
    Path("a.csv").write_text("id,dice\nc1,0.5\nc2,0.7\nc3,0.9\nMean,0.7\nStd,0.2\n")
    found = cli.json("eval", "a.csv")
    assert (found["n_common"], codes(found)) == (3, {"summary-row"})


def test_one_class_spelt_two_ways(cli):
    path = write(
        "a.csv", {"id": IDS, "label": ["cat", "dog", "Dog"] * 40, "pred": ["cat", "dog"] * 60}
    )
    assert "'Dog' and 'dog'" in message(cli.json("eval", path), "similar-labels")


def test_corrected_labels_replace_the_files_own_and_its_scores(cli):
    path = write("a.csv", {"id": IDS, "y_true": 1 - CALLED, "pred": CALLED, "correct": 0 * CALLED})
    gold = write("gold.csv", {"id": IDS, "label": CALLED})
    assert cli.json("eval", path, "--labels", gold)["candidate"]["value"] == 1
    report = document("swe.json", {"submitted_ids": IDS, "resolved_ids": []})
    assert "cannot rescore" in cli.error("eval", report, "--labels", gold)


def test_an_answer_that_is_no_label_is_not_one_more_class(cli):
    called = ["[invalid]", *map(str, CALLED[1:])]
    found = cli.json("eval", write("a.csv", {"id": IDS, "label": LABELS, "pred": called}))
    oracle = metrics.f1_score(LABELS.astype(str), called, labels=["0", "1"], average="macro")
    assert figures(found)["f1_macro"] == approx(oracle)
