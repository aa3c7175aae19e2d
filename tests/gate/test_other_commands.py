"""Replies built on what `eval`, `rank`, `ablate` and `report` really printed."""

import json
import random

import pytest

from samestep.gate import receipts
from samestep.gate.rules import check

SWEEP = ("runs/plain", "runs/mixup", "runs/smooth", "runs/both")
RANK = ("rank", *SWEEP, "--metric", "val/acc")
ABLATE = ("ablate", *SWEEP[1:], "--baseline", SWEEP[0], "--metric", "val/acc")
REPORT = ("report", *SWEEP)
# 0.6783 against 0.5617, strong. On algebra 0.7925 against 0.5925, on geometry 0.45 against 0.5.
EVAL = ("eval", "tuned-7b.jsonl", "base-7b.jsonl", "--slice", "topic")
CLOSE_EVAL = ("eval", "other-7b.jsonl", "base-7b.jsonl")


@pytest.fixture
def codes_after(cli, stop, tmp_path):
    """Runs a command, and gives its Markdown and a function from a reply to its violations."""
    chance = random.Random(0)
    skills = {"base-7b": (0.6, 0.5), "tuned-7b": (0.78, 0.42), "other-7b": (0.61, 0.5)}
    for name, skill in skills.items():
        with (tmp_path / f"{name}.jsonl").open("w") as file:
            for item in range(600):
                hard = item % 3 == 0
                row = {"id": item, "topic": "geometry" if hard else "algebra"}
                print(json.dumps({**row, "correct": chance.random() < skill[hard]}), file=file)
    # At epoch 15, where `both` has stopped, val/acc is 0.7564, 0.7683, 0.7614 and 0.7703.
    recipes = ((0, 0, 0, 20), (0.2, 0, 0.012, 20), (0, 0.1, 0.005, 20), (0.2, 0.1, 0.014, 15))
    for run, (mixup, smoothing, gain, epochs) in zip(SWEEP, recipes, strict=True):
        (tmp_path / run).mkdir(parents=True)
        config = f"mixup: {mixup}\nlabel_smoothing: {smoothing}\nepochs: 20\n"
        (tmp_path / run / "config.yaml").write_text(config)
        rows = [
            f"{epoch},{(0.76 + gain) * (1 - 0.7**epoch):.4f},{1 - 3 * gain + 2 * 0.7**epoch:.4f}\n"
            for epoch in range(1, epochs + 1)
        ]
        (tmp_path / run / "metrics.csv").write_text("epoch,val/acc,val/loss\n" + "".join(rows))

    def run(arguments):
        markdown = cli.text(*arguments)
        kept = receipts.load(stop.event("")["session_id"])
        return markdown, lambda reply: [found.code for found in check(reply, kept, strict=True)]

    return run


RIGHT = {
    EVAL: [
        "tuned-7b scores 67.8% against 56.2% for base-7b, up 11.7 points (95% CI 6.4 to 16.8).",
        "The candidate is the winner: its accuracy is 11.7 points higher on 600 items.",
        "tuned-7b is better overall. It fixed 166 items and broke 96, and p < 0.001.",
        "tuned-7b gains 20 points on algebra (79.3% vs 59.3%), but is 5 points lower on geometry.",
        "On geometry base-7b is ahead, 50% to 45%, though that is within noise.",
        "| Slice | tuned-7b | base-7b | Δ |\n|-|-|-|-|\n| all | 67.8% | 56.2% | +11.7 |\n"
        "| algebra | 79.2% | 59.2% | +20.0 |\n| geometry | 45.0% | 50.0% | −5.0 |",
        "tuned-7b has 67.8% accuracy (64.0% to 71.5%). The smallest detectable gap is 7.4 points.",
        "tuned-7b gets 45.0% on geometry.",
        "tuned-7b 的准确率是 67.8%，base-7b 是 56.2%，高 11.7 个点。",
    ],
    CLOSE_EVAL: ["other-7b and base-7b cannot be told apart on these 600 items: no winner."],
    RANK: [
        "At epoch 15, `both` leads with 77.0% accuracy, then `mixup` (76.8%), `smooth` (76.1%) "
        "and `plain` (75.6%). All four are tied within noise.",
        "Ranking at epoch 15:\n1. both: 0.7703\n2. mixup: 0.7683\n3. smooth: 0.7614\n"
        "4. plain: 0.7564\n\nThe top two are 0.2 points apart, so there is no winner yet.",
        "At epoch 15 `mixup` is 1.2 points ahead of `plain`, and both runs have finished.",
        "At epoch 15 the runs with mixup have 76.8% and 77.0% accuracy, against 75.6% for plain.",
    ],
    ABLATE: [
        "At epoch 15, mixup adds 1.2 points over the baseline's 75.6% and label smoothing adds "
        "0.5. Together they give +1.4, an interaction of -0.3 points. One seed each.",
        "All at epoch 15:\n\n| Change | Accuracy | Δ |\n|-|-|-|\n| plain | 75.64 | |\n"
        "| mixup | 76.83 | +1.19 |\n| smooth | 76.14 | +0.50 |\n| both | 77.03 | +1.39 |",
    ],
    REPORT: [
        "At epoch 15 the best accuracy is 77.0%, by `both`, whose val loss of 0.968 is also the "
        "lowest. Runs with mixup have a median of 76.9% against 75.9% without.",
    ],
}
WRONG = {
    EVAL: {
        "tuned-7b scores 76.8% against 56.2% for base-7b.": "wrong-number",
        "tuned-7b has 67.8% accuracy and base-7b has 65.2%.": "wrong-number",
        "tuned-7b beats base-7b by 17.1 points.": "wrong-number",
        "tuned-7b is 11.7 points behind base-7b.": "wrong-sign",
        "base-7b is the winner.": "unearned-winner",
    },
    CLOSE_EVAL: {"other-7b is better than base-7b.": "unearned-winner"},
    RANK: {
        "At epoch 15, `mixup` has 78.6% accuracy and `plain` has 75.6%.": "wrong-number",
        "At epoch 15 `plain` is ahead of `mixup`.": "wrong-sign",
        "At epoch 15 `both` has 77.0% accuracy. `both` is the winner.": "unearned-winner",
    },
    ABLATE: {"At epoch 15, `mixup` is 2.1 points above `plain`.": "wrong-number"},
    REPORT: {"At epoch 15, `smooth` has a val/acc of 0.7164.": "wrong-number"},
}


@pytest.mark.parametrize("arguments", RIGHT, ids=lambda arguments: " ".join(arguments[:2]))
def test_its_markdown_and_right_replies_pass_and_wrong_ones_do_not(codes_after, arguments):
    markdown, codes = codes_after(arguments)
    assert check(markdown) == []
    # Spaced differently, its lines are no longer taken on trust.
    right = [markdown, markdown.replace(" ", "  "), *RIGHT[arguments]]
    expected = {**dict.fromkeys(right), **WRONG[arguments]}
    assert {reply: next(iter(codes(reply)), None) for reply in expected} == expected


def test_a_ranking_records_which_way_is_better(codes_after, tmp_path):
    for run in SWEEP:
        log = tmp_path / run / "metrics.csv"
        log.write_text(log.read_text().replace("val/loss", "val/wer"))
    _, codes = codes_after(("rank", *SWEEP, "--metric", "val/wer"))
    assert codes("At epoch 15 `mixup` is 0.036 ahead of `plain` on WER.") == []
    assert codes("At epoch 15 `mixup` is 0.036 behind `plain` on WER.") == ["wrong-sign"]


def test_a_count_of_points_is_no_difference(codes_after):
    _, codes = codes_after(RANK)
    assert codes("The baseline run and the new run logged val loss at all 40 points.") == []
    assert codes("At epoch 15 the new run is 40 points ahead of the baseline run.") != []
