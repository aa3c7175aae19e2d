"""lm-evaluation-harness, Inspect, SWE-bench and OpenAI batches, across their versions."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest
from pytest import approx

from support.evaluations import by_name, checks, codes, document, message, write
from support.needs import ROOT

DATA = ROOT / "tests/data/evals"


def test_lm_eval_tasks_with_different_metrics_and_several_filters(cli):
    found = cli.json("eval", DATA / "lm-eval/first", DATA / "lm-eval/second")
    assert (found["metric"], found["n_common"], found["delta"]) == ("task_score", 16, 0.125)
    assert checks(found)["totals reproduce"] == checks(found)["same prompt"] == "passed"
    assert codes(found) == {"missing-scores"} and found["candidate"]["failures"] == {"unparsed": 8}
    only = cli.json("eval", DATA / "lm-eval/first", DATA / "lm-eval/second", "--metric", "acc_norm")
    assert (only["n_common"], only["candidate"]["value"], codes(only)) == (
        8,
        0.5,
        {"task-left-out"},
    )
    assert "leaves out doubling" in message(only, "task-left-out")


def test_lm_eval_filter_is_chosen_by_name(cli):
    [samples] = DATA.glob("lm-eval/first/samples_doubling*")
    assert cli.json("eval", samples)["metric"] == "exact_match,strict-match"
    assert cli.json("eval", samples, "--metric", "exact_match,flexible")["warnings"] == []


def test_lm_eval_one_task_against_a_whole_run(cli):
    [samples] = DATA.glob("lm-eval/first/samples_choosing*")
    assert cli.json("eval", samples, DATA / "lm-eval/second")["n_common"] == 8


def test_lm_eval_before_filters_were_named_and_when_samples_were_one_array(cli):
    shutil.copytree(DATA / "lm-eval/first", "old")
    [path] = Path("old").glob("samples_doubling*")
    rows = [json.loads(line) for line in path.read_text().splitlines()]
    for row in rows:
        row["exact_match"] = float(row.pop("filter") == "flexible")
        row["arguments"] = [list(request.values()) for request in row["arguments"].values()]
        del row["metrics"], row["doc_hash"], row["prompt_hash"]
    document(path, rows)
    found = cli.json("eval", path, "--metric", "exact_match,flexible")
    assert (found["n_common"], found["candidate"]["value"]) == (8, 1)
    assert "not-reproduced" in codes(found) and "duplicate-ids" not in codes(found)


def test_lm_eval_results_alone_never_name_a_winner(cli):
    def results(name, value, shots):
        task = {"acc": value, "acc_stderr": 0.001}
        content = {
            "results": {"arc": task},
            "versions": {"arc": 0},
            "config": {"model_args": f"pretrained={name}"},
        }
        return document(f"{name}.json", content | {"configs": {"arc": {"num_fewshot": shots}}})

    found = cli.json("eval", results("a", 0.7, 0), results("b", 0.6, 0))
    assert found["interval"] == approx([0.0972, 0.1028], abs=1e-4)
    assert found["verdict"]["evidence"] == "inconclusive"
    found = cli.json("eval", results("a", 0.7, 5), "b.json")
    assert "num_fewshot is 5 against 0" in message(found, "prompt-mismatch")


def test_inspect_archives_packed_with_zstandard(cli):
    found = cli.json("eval", DATA / "inspect", "--baseline", "mockllm/small", "--slice", "parity")
    assert (found["metric"], found["fixed"], found["broken"]) == ("match", 2, 1)
    assert found["candidate"]["failures"] == {"truncated": 1}
    assert "temperature is 0.7 against not set" in message(found, "decoding-mismatch")
    assert [(one["value"], one["n"]) for one in found["slices"]] == [("even", 4), ("odd", 4)]
    assert by_name(found["other_metrics"])["short"]["candidate"] == 0.5
    assert checks(found)["totals reproduce"] == "passed"


def test_a_damaged_member_of_an_archive(cli):
    path = Path(shutil.copy(min(DATA.glob("inspect/*")), "log.eval"))
    data = bytearray(path.read_bytes())
    data[zipfile.ZipFile(path).getinfo("samples/3_epoch_1.json").header_offset + 300] ^= 0xFF
    path.write_bytes(data)
    assert "damaged" in cli.error("eval", path)


def inspect_log(values, task="sums", model="a/b", snapshot="b-1"):
    samples = [
        {
            "id": at,
            "epoch": 1,
            "input": f"{task} {at}",
            "target": "x",
            "output": {"model": snapshot},
        }
        | (
            {"error": {"message": "429"}}
            if value is None
            else {"scores": {"graded": {"value": value}}}
        )
        for at, value in enumerate(values)
    ]
    return {"status": "success", "eval": {"task": task, "model": model}, "samples": samples}


def test_inspect_values_errors_and_unscored_samples(cli):
    log = inspect_log(["C", "I", "P", "N", True, "no", "0.25", None, float("nan")])
    found = cli.json("eval", document("log.json", log))
    assert (found["n_common"], found["candidate"]["value"]) == (7, approx(2.75 / 7))
    assert found["candidate"]["failures"] == {"error": 1, "no score": 1}


def test_an_inspect_log_that_is_still_being_written(cli):
    log = inspect_log("CCI")
    with zipfile.ZipFile("log.eval", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("_journal/start.json", json.dumps({"eval": log["eval"]}))
        for sample in log["samples"]:
            archive.writestr(f"samples/{sample['id']}_epoch_1.json", json.dumps(sample))
    assert "unfinished" in codes(cli.json("eval", "log.eval"))


def test_an_inspect_eval_set_is_grouped_by_model(cli):
    for model, values in (("baseline", "CI" * 10), ("tuned", "C" * 19 + "I")):
        for task in ("sums", "words"):
            document(f"logs/{task}-{model}.json", inspect_log(values, task, model, model))
    found = cli.json("eval", "logs")
    assert (found["n_common"], found["verdict"]["winner"], len(found["slices"])) == (40, "tuned", 2)


def test_one_model_name_with_two_snapshots(cli):
    first = document("a.json", inspect_log("C" * 19 + "I", snapshot="b-2025"))
    found = cli.json("eval", first, document("b.json", inspect_log("CI" * 10, snapshot="b-2024")))
    assert codes(found) == {"snapshot-mismatch"} and found["verdict"]["evidence"] == "confounded"


A, B, C, D = (f"org__repo-{at}" for at in range(4))


@pytest.mark.parametrize(
    "report",
    [
        {
            "submitted_ids": [A, B, C, D],
            "resolved_ids": [A],
            "empty_patch_ids": [C],
            "error_ids": [D],
        },
        {"resolved_ids": [A], "unresolved_ids": [B], "empty_patch_ids": [C], "error_ids": [D]},
        {"generated": [A, B, D], "no_generation": [C], "install_fail": [D], "resolved": [A]},
        {
            name: {
                "patch_successfully_applied": True,
                "patch_exists": name != C,
                "resolved": name == A,
                "infra_failure": name == D,
            }
            for name in (A, B, C, D)
        },
    ],
    ids=["current", "no submitted ids", "early", "instances"],
)
def test_in_swe_bench_every_submitted_id_counts(cli, report):
    found = cli.json("eval", document("report.json", report))
    assert (found["n_common"], found["candidate"]["value"]) == (4, 0.25)
    assert found["candidate"]["failures"] == {"blank": 1, "error": 1}


def test_a_swe_bench_list_of_successes_has_no_denominator(cli):
    path = document("results.json", {"no_generation": [], "no_logs": [B], "resolved": [A]})
    assert "not the ones that were tried" in cli.error("eval", path)


def batch_line(name, text, tokens=5, **choice):
    body = {
        "model": "m-1",
        "choices": [{"message": {"content": text}, "finish_reason": "stop"} | choice],
    }
    body["usage"] = {"completion_tokens": tokens, "total_tokens": tokens + 10}
    return {
        "id": f"batch_{text}",
        "custom_id": name,
        "response": {"status_code": 200, "body": body},
    }


def test_batches_are_joined_by_id_and_can_be_given_references(cli):
    first = [batch_line(f"r{at}", str(at), tokens=at) for at in range(8)]
    second = [batch_line(f"r{at}", str(at % 4), tokens=at + 1) for at in range(7, -1, -1)]
    files = write("a.jsonl", first), write("b.jsonl", second)
    found = cli.json("eval", *files)
    assert found["interval"] == [-1, -1] and found["verdict"]["winner"] is None
    gold = write("gold.csv", {"custom_id": [f"r{at}" for at in range(8)], "answer": range(8)})
    assert cli.json("eval", *files, "--labels", gold)["fixed"] == 4


def test_failures_in_a_batch(cli):
    lines = [
        batch_line("fine", "yes"),
        batch_line("long", "and so", finish_reason="length"),
        batch_line("no", None, message={"content": None, "refusal": "I cannot."}),
        {"custom_id": "late", "response": None, "error": {"code": "batch_expired"}},
        {"custom_id": "bad", "response": {"status_code": 400, "body": {}}, "error": None},
    ]
    failures = cli.json("eval", write("a.jsonl", lines))["candidate"]["failures"]
    assert failures == {"error": 2, "truncated": 1, "refused": 1}


def test_a_batch_of_the_responses_api(cli):
    said = {"type": "message", "content": [{"type": "output_text", "text": "Four"}]}
    body = {"output": [{"type": "reasoning"}, said], "usage": {"output_tokens": 9}}
    line = {"custom_id": "r", "response": {"status_code": 200, "body": body}}
    found = cli.json("eval", write("a.jsonl", [line]))
    assert (found["candidate"]["value"], found["warnings"]) == (9, [])
