"""Replies built on what `samestep compare` really printed, rightly and wrongly."""

import re
from pathlib import Path

import pytest
import yaml

from samestep.gate import receipts
from samestep.gate.rules import check
from support.needs import ROOT, sample

WRONG = yaml.safe_load(Path(__file__).with_name("comparison_replies.yaml").read_text("utf-8"))
RIGHT = WRONG.pop("right")
PASSED_OFF = "At epoch 11, resnet50-distill has 38.1% and resnet50-baseline has 79.8%."


@pytest.fixture
def kept(cli, stop, two_runs):
    cli.text("compare", *two_runs)
    return receipts.load(stop.event("")["session_id"])


def codes(reply, kept, **options):
    return [violation.code for violation in check(reply, kept, **options)]


def test_right_replies_pass_even_in_strict_mode(kept):
    blocked = {reply: found for reply in RIGHT if (found := check(reply, kept, strict=True))}
    assert not blocked


def test_each_wrong_reply_is_found_for_what_it_is(kept):
    expected = {reply: [code] for code, replies in WRONG.items() for reply in replies}
    assert {reply: codes(reply, kept)[:1] for reply in expected} == expected


def test_the_reason_has_the_right_figures_and_the_command_as_it_was_typed(kept, stop):
    reason = stop(PASSED_OFF)["reason"]
    assert PASSED_OFF in reason
    assert re.search(r"79\.8 is the last `val/acc` of `resnet50-baseline` at epoch 100", reason)
    assert (
        "epoch 11, step 1100: `resnet50-distill` 0.38113 against `resnet50-baseline` 0.41576"
        in reason
    )
    assert (
        f'python3 "{ROOT}/scripts/run.py" compare resnet50-distill.csv resnet50-baseline.csv'
        in reason
    )


def test_a_name_alone_brings_the_receipts_out(cli, stop, two_runs):
    cli.text("compare", *two_runs)
    assert stop("resnet50-distill wins.")["decision"] == "block"


def test_another_sessions_receipts_do_not_count(kept, stop):
    assert stop(PASSED_OFF, session_id="another") == {}


def test_other_runs_are_not_held_to_these_receipts(kept):
    reply = "At epoch 11, `vit-mix` has 52.0% accuracy against 49.9% for its baseline `vit-plain`."
    assert codes(reply, kept) == []
    assert codes(reply, kept, strict=True) == ["no-receipt"]


def test_a_newer_receipt_leaves_an_older_dated_figure_right(cli, stop, two_runs, tmp_path):
    cli.text("compare", *two_runs)
    with (tmp_path / two_runs[0]).open("a") as log:
        log.writelines(f"{epoch},{epoch}00,{0.3 + epoch / 50},2.0\n" for epoch in range(12, 21))
    cli.text("compare", *two_runs)
    then = "At epoch 11 resnet50-distill was 3.5 points behind resnet50-baseline (0.381 vs 0.416)."
    assert stop(then) == {}
    assert stop(f"{then} At epoch 20 resnet50-distill is ahead, with 70.0% accuracy.") == {}
    assert stop("At epoch 20 resnet50-distill has 38.1% accuracy.")["decision"] == "block"


@pytest.mark.parametrize("options", [(), ("--at", "final"), ("--at", "best"), ("--axis", "step")])
def test_the_commands_own_markdown_passes(cli, stop, monkeypatch, options):
    runs = ROOT / "examples" / "runs"
    markdown = cli.text("compare", runs / "distill", runs / "baseline", *options)
    assert check(markdown) == []
    monkeypatch.setenv("SAMESTEP_GATE", "strict")
    assert stop(markdown) == {}
    # Reworded a little, its lines are no longer taken on trust.
    assert stop(markdown.replace(" | ", "  | ").replace(" at ", "  at ")) == {}


def test_the_sample_stores_markdown_passes(cli, stop):
    store = sample("trackers/mlflow-sqlite/mlflow.db")
    markdown = cli.text("compare", f"{store}::resnet50-distill", f"{store}::resnet50-baseline")
    assert stop(markdown) == {}
    assert stop(markdown.replace("0.41576", "0.79898"))["decision"] == "block"
