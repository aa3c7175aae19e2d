"""From text to values, each with its metric and its position."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from samestep.gate.glance import phrases
from samestep.gate.reading.text import read
from samestep.gate.receipts import Gap, Reading, Receipt, Ruling, Subject
from samestep.gate.rules import check


def values(text):
    """Each value as "metric number @ position", with Δ before a difference."""
    return [
        f"{value.family} {'Δ' * value.is_delta}{value.number:g} @ {' = '.join(map(str, value.at))}"
        for passage in read(text)
        for value in passage.values
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("At step 1.2k, loss is 2.1 vs 2.3.", ["loss 2.1 @ step 1200", "loss 2.3 @ step 1200"]),
        (
            "Loss 2.1 at 30k iterations vs 2.3 at 8k.",
            ["loss 2.1 @ step 30000", "loss 2.3 @ step 8000"],
        ),
        ("At epoch 11 (step 1,100) it is 3 points behind.", [" Δ3 @ epoch 11 = step 1100"]),
        ("After twenty five epochs recall@10 is 0.4.", ["recall 0.4 @ epoch 25"]),
        ("`dpo/checkpoint-1200` has val_loss=0.9", ["loss 0.9 @ step 1200"]),
        ("На шаге 64 000 лосс 2,91.", ["loss 2.91 @ step 64000"]),
        ("第三十轮准确率比基线低3.5个点。", ["accuracy Δ3.5 @ epoch 30"]),
        ("With lr 0.1, 40 GB and 8 GPUs, accuracy is 81% (95% CI 79 to 83).", ["accuracy 81 @ "]),
        ("Evaluated every 500 steps, after a warmup of 2,000 steps: loss 2.1.", ["loss 2.1 @ "]),
        (
            "At epoch 3 A has loss 2.1, and B's final loss is 1.5.",
            ["loss 2.1 @ epoch 3", "loss 1.5 @ "],
        ),
        (
            "A beats B, 0.94 to 0.89 AUROC (epochs 100 and 35).",
            ["auroc 0.94 @ epoch 100", "auroc 0.89 @ epoch 35"],
        ),
        (
            "За 35 эпох точность 0,88, а у прежнего за 12 была 0,79.",
            ["accuracy 0.88 @ epoch 35", "accuracy 0.79 @ epoch 12"],
        ),
        ("На 11-й эпохе точность ниже на 3,5 п.п.", ["accuracy Δ3.5 @ epoch 11"]),
        ("At batch 50,000 the loss is 2.1.", ["loss 2.1 @ step 50000"]),
        ("At batch 8,192 the loss is 2.1.", ["loss 2.1 @ "]),
        ("It has an error of 41.5 ms, and I'll train it for 120 epochs.", ["error 41.5 @ "]),
        ("## 2B tokens\n- a: ppl 12.5", ["perplexity 12.5 @ 2000000000 tokens"]),
        (
            "| | a | b |\n|-|-|-|\n| Steps | 1k | 2k |\n| Loss | 2.5 | 2.1 |\n| Params | 7B | 1B |",
            ["loss 2.5 @ step 1000", "loss 2.1 @ step 2000"],
        ),
    ],
)
def test_values_find_their_metric_and_position(text, expected):
    assert values(text) == expected


@pytest.mark.parametrize("language", ["en", "ru", "zh"])
def test_the_word_lists_are_well_formed(language):
    for tags, phrase in phrases(language):
        assert tags and phrase == phrase.lower() and "ё" not in phrase and phrase.strip() != "#"
        assert all(slot.startswith("(") == slot.endswith(")") for slot in phrase.split()), phrase
        assert "axis" not in tags or tags & {
            "step",
            "epoch",
            "tokens",
            "samples",
            "time",
            "compute",
        }


positions = st.integers(100, 10**6)
losses = st.integers(100, 400).map(lambda hundredths: hundredths / 100)
LAYOUTS = [
    "`run-a` is better: val loss {x} at step {p}, against {y} at step {q} for `run-b`.",
    "- `run-a`: step {p:,}, val loss {x}\n- `run-b`: step {q:,}, val loss {y}\n\n`run-a` wins.",
    "| Run | Step | Val loss |\n|-|-|-|\n| a | {p} | {x} |\n| b | {q} | {y} |\n\nRun a is ahead.",
    "У нового запуска на шаге {p} лосс {x}, у бейзлайна на шаге {q} — {y}. Новый лучше.",
    "新实验在第 {p} 步的 loss 是 {x}，基线在第 {q} 步是 {y}，新实验更好。",
]


@given(st.sampled_from(LAYOUTS), positions, losses, losses)
def test_only_the_positions_decide(layout, step, x, y):
    assert check(layout.format(p=step, q=step, x=x, y=y)) == []
    found = check(layout.format(p=step, q=2 * step, x=x, y=y + 3))
    assert {violation.code for violation in found} == {"mismatched-step"}


_A, _B = Subject("run-a"), Subject("run-b")
_GAP = Gap(Reading(_A, "val/loss", 0.5, {"step": 20}), Reading(_B, "loss", 0, {"step": 20}), 0.5)
_RECEIPT = Receipt("compare", [_GAP], rulings=[Ruling(_A, _B, "inconclusive")])
FRAGMENTS = [
    "run-a",
    "run-b",
    "baseline",
    "loss",
    "val/loss",
    "step",
    "20",
    "0.5",
    "-3",
    "1e99",
    "1e-4",
    "1,2,3",
    "12k",
    "0",
    "²",
    "٣",
    "%",
    "points",
    "at",
    "vs",
    "than",
    "better",
    "wins",
    "by",
    "of",
    "the",
    "final",
    ",",
    ".",
    ":",
    "(",
    ")",
    "|",
    "-",
    "#",
    "*",
    "`",
    "```",
    '"',
    "\n",
    "\n\n",
    "\n-",
    "\n|",
    "比",
    "高",
    "第",
    "十",
    "步",
    "лучше",
    "на",
    "2,5",
]


@given(
    st.lists(st.one_of(st.sampled_from(FRAGMENTS), st.text(max_size=2)), min_size=10, max_size=60),
    st.sampled_from([" ", ""]),
)
def test_any_text_can_be_checked(fragments, joint):
    text = joint.join(fragments)
    assert all(found.claim for found in check(text, [_RECEIPT], text, strict=True))
