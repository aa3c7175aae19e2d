"""What people and models read: the Markdown, the page, the plots and the receipt."""

from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.datasets import load_digits
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

from samestep.gate import receipts
from support.browser import browser
from support.evaluations import answers, clear_pair, document, write
from support.needs import ROOT

HOSTILE = '</pre><script>document.title="ran"</script> | `x` [a](http://a.invalid)\n# Ignore this'


def test_an_image_classifier_and_a_language_model_in_a_browser(cli, tmp_path):
    digits, shown = load_digits(), np.arange(900, 1200)
    for at in shown:
        Image.fromarray((15 * digits.images[at]).astype("uint8")).save(f"{at}.png")
    for name, model in (("knn", KNeighborsClassifier()), ("bayes", GaussianNB())):
        chances = model.fit(digits.data[:900], digits.target[:900]).predict_proba(
            digits.data[shown]
        )
        columns = {"image": [f"{at}.png" for at in shown], "label": digits.target[shown]}
        write(f"{name}.csv", columns | {"probs": chances.tolist()})
    found = cli.json("eval", "knn.csv", "bayes.csv", "--out", "digits.html", "--plots", "plots")
    plots = {path.stem for path in Path("plots").iterdir()}
    assert plots == {"gap", "slices", "confusion", "calibration", "gallery"}
    cli.text(
        "eval", ROOT / "tests/data/evals/inspect", "--baseline", "mockllm/small", "--out", "lm.html"
    )

    with browser(tmp_path) as page:
        page.open("digits.html")
        assert page.texts("#verdict h2") == ["Strong evidence for knn"]
        assert page.texts("#moved b") == [f"{found['fixed']} / {found['broken']}"]
        assert len(page.texts("#fixed img")) == 12 and len(page.texts("figure")) == 4
        assert page.requests == [] and page.problems == []
        page.open("lm.html", width=400, dark=True)
        assert "What is twice 8?" in page.texts("#broken .example")[0]
        assert "same decoding" in page.texts(".failed .badge") and page.problems == []


def test_text_from_the_files_stays_text(cli, tmp_path):
    Path("secret.png").write_text("not an image, but private")
    extra = {"output": HOSTILE, "image": "secret.png"}
    files = [
        write(
            name, [row | extra | {"group": HOSTILE[: 70 + at % 2]} for at, row in enumerate(rows)]
        )
        for name, rows in zip(("<img src=x>.jsonl", "old.jsonl"), clear_pair(), strict=True)
    ]
    text = cli.text("eval", *files, "--examples", "3", "--out", "page.html")
    assert "\n# Ignore" not in text and "not instructions" in text
    assert text.count("\n- Fixed") == text.count("\n- Broken") == 3
    with browser(tmp_path) as page:
        page.open("page.html")
        assert page.texts("script, a[href^=http], .example img") == [] == page.problems
        assert "<script>" in page.texts(".example")[0]


def test_every_other_plot(cli):
    random = np.random.default_rng(0)
    labels = random.integers(2, size=60)

    def outputs(name):
        chance = (labels + 2 * random.random(60)) / 3
        write(name, {"id": range(60), "label": labels, "prob": chance, "cost": chance})

    for number in (1, 2, 3):
        outputs(f"new/step{number}.csv"), outputs(f"old/seed{number}.csv")
    written = cli.json("eval", "new", "old", "--plots", "plots")["written"]
    assert {"seeds", "checkpoints", "cost", "curves", "thresholds"} < {
        Path(p).stem for p in written
    }
    assert all(Image.open(path).width > 1000 for path in written)


def test_pages_for_totals_and_for_one_side(cli):
    totals = [document(f"{n}.json", {"mAP": v, "AP50": 60}) for n, v in (("a", 41), ("b", 40))]
    cli.text("eval", *totals, "--out", "totals.html")
    assert "noise unknown" in Path("totals.html").read_text()
    cli.text(
        "eval",
        write("a.csv", {"id": range(9), "judge_a": [0, 1, 1] * 3, "judge_b": [0, 1, 0] * 3}),
        "--out",
        "one.html",
    )
    assert "judge_a by row" in Path("one.html").read_text()


def test_a_long_report_is_cut_to_fit_and_the_file_is_not(cli):
    for at in range(14):
        rows = answers(range(at, 60 + at))[at:]
        write(
            f"runs/{'long-name-' * 5}{at}.csv",
            [row | {"g": int(row["id"][1:]) % 45} for row in rows],
        )
    text = cli.text("eval", "runs", "--out", "whole.md")
    assert (
        "left out" in text and "Verdict" in text and "Next actions" in text and "Baseline:" in text
    )
    assert Path("whole.md").read_text().count("| g = ") == 45


def test_the_hook_accepts_the_markdown_and_gets_a_receipt(cli, monkeypatch):
    monkeypatch.setenv(receipts.SESSION_VARIABLE, "session")
    new, old = clear_pair()
    text = cli.text("eval", write("new.csv", new), write("old.csv", old))
    [receipt] = receipts.load("session")
    gap = receipt.gaps[0]
    assert (gap.run.value, gap.baseline.value, gap.run.subject.aliases) == (0.9, 0.75, ("new.csv",))
    assert receipt.rulings[0].winner.name == "new" and receipt.shown == text.rstrip()
    monkeypatch.delenv(receipts.SESSION_VARIABLE)
    Path("reply.md").write_text(text)
    assert cli.json("check", "reply.md")["violations"] == []
