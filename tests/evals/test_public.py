"""Other people's real outputs, against answers that were worked out separately."""

import json

import pytest
from pytest import approx

from support.evaluations import codes, message
from support.needs import SHARED, sample

EXPECTED = SHARED / "data/public/expected.json"
PAIRS = (
    [e for e in json.loads(EXPECTED.read_text("utf-8")) if "a" in e] if EXPECTED.exists() else []
)


@pytest.mark.parametrize("pair", PAIRS, ids=lambda pair: pair["format"])
def test_every_pair(cli, pair):
    found = cli.json("eval", sample(f"public/{pair['a']}"), sample(f"public/{pair['b']}"))
    assert (found["metric"], found["n_common"]) == (pair["metric"], pair["n_common"])
    assert (found["fixed"], found["broken"]) == (pair["a_only_right"], pair["b_only_right"])
    for side, key in (("candidate", "a"), ("baseline", "b")):
        assert found[side]["value"] == approx(pair[f"mean_{key}"])
        assert found[side]["n_items"] == pair[f"n_{key}"]
    assert "not-reproduced" not in codes(found)


def test_shifted_references_name_no_winner_even_once_the_prompt_is_declared(cli):
    before, after = sorted(sample("public/lm-eval-musr").glob("*/samples_*murder*"))
    found = cli.json("eval", after, before)
    assert found["p_value"] < 0.05 and found["verdict"]["evidence"] == "confounded"
    assert "prompts differ" in message(found, "prompt-mismatch")
    # The task's own code turns answer 0 into "(`)".
    assert "'(`)'" in message(found, "unreachable-reference")
    assert "'(`)'" in cli.json("eval", after)["verdict"]["reason"]
    declared = cli.json("eval", after, before, "--vary", "prompt", "--vary", "decoding")
    assert "prompt-mismatch" not in codes(declared) and "below-chance" in codes(declared)
    assert declared["verdict"]["evidence"] == "confounded"


def test_two_models_in_two_folders_keep_their_names(cli):
    found = cli.json("eval", sample("public/inspect-eval-popularity"))
    names = [one["candidate"]["name"] for one in found["candidates"]] + [found["baseline"]["name"]]
    assert len(set(names)) == 4 and not any("(2)" in name for name in names)


def test_an_lm_eval_folder_has_tasks_a_broken_record_and_a_task_without_samples(cli):
    found = cli.json("eval", sample("public/lm-eval-musr"))
    assert (found["n_common"], found["slice_correction"]) == (499, "Holm")
    assert {"corrupt", "missing-samples", "item-mismatch"} <= codes(found)
    assert len(found["totals"]) == 3
    cli.text("eval", sample("public/lm-eval-musr"))


def test_swe_bench_runs_on_other_instances_are_an_artifact(cli):
    runs = sorted(sample("public/swebench-report-agentless").iterdir())
    assert cli.json("eval", runs[0], runs[1])["verdict"]["evidence"] == "artifact"


def test_a_batch_without_scores_names_no_winner_however_clear_the_gap(cli):
    folder = sample("public/openai-batch-temporal")
    found = cli.json("eval", folder / "batch_output.jsonl", folder / "batch_output_gpt4.jsonl")
    assert found["p_value"] < 1e-9 and found["verdict"]["evidence"] == "inconclusive"
    assert "no scores" in found["verdict"]["reason"]


def test_a_cancelled_inspect_log_says_so(cli):
    found = cli.json("eval", sample("public/inspect-json-cancelled"))
    assert found["candidate"]["value"] == approx(2 / 3)
    assert {"unfinished", "partial-file"} <= codes(found)


def test_a_folder_of_three_classifiers_is_clean(cli):
    found = cli.json(
        "eval", sample("public/predictions-csv-danish-news"), "--baseline", "bow_predictions"
    )
    assert [one["verdict"]["evidence"] for one in found["candidates"]] == ["strong", "inconclusive"]
    assert found["warnings"] == []
