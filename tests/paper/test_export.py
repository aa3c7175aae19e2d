import csv
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from samestep.paper.checking.subjects import open_library
from samestep.paper.checking.verify import verify
from samestep.paper.reading import read_paper
from samestep.project import load_project
from support.evaluations import answers, clear_pair
from support.evaluations import write as write_items
from support.logs import write
from support.needs import program
from support.runs import write_run

HOSTILE = [
    r"a_b & 100% #1 $x$ {y} ~^",
    r"\input{secret} \end{tabular}",
    '[first] --> <b>|`c`** "q"',
    "=SUM(A1)",
    "базовая модель",
    "基线 🚀 naïve łąka",
    "very-long-" * 8 + "name",
]
SEEDS = "runs/resnet50-distill-s*", "runs/resnet50-baseline-s*"
BOTH = "--table", "t.tex", "--table", "t.md"


def assert_guarded(runs, stride=1):
    """Both files verify clean, and a last digit that is off by two is caught on its line."""
    library = open_library(runs, load_project())
    for path in (Path("t.tex"), Path("t.md")):
        clean, lines = verify(read_paper(path), library), path.read_text("utf-8").split("\n")
        assert not clean.mismatches and not clean.unchecked
        assert "wrong-bold" not in {notice.code for notice in clean.warnings}
        first = next(at for at, line in enumerate(lines) if line.startswith((r"\midrule", "| ---")))
        digits = [
            (at, found)
            for at, line in enumerate(lines)
            if at > first and (label := re.match(r".+? [&|] (?=\d+ [&|] |[-–])", line))
            for found in re.compile(r"\d(?![\d.])").finditer(line, label.end())
        ]
        assert len(digits) == len(clean.agreeing) > 0
        for at, found in digits[::stride]:
            line = lines[at]
            changed = line[: found.start()] + str((int(found[0]) + 2) % 10) + line[found.end() :]
            copy = write(f"copy{path.suffix}", "\n".join([*lines[:at], changed, *lines[at + 1 :]]))
            caught = verify(read_paper(copy), library).mismatches
            assert [check.spot.line for check in caught] == [at + 1], changed


def hostile_sweep():
    for at, name in enumerate(HOSTILE):
        columns = {"step": [1, 2], "val/acc_#1": [0.1, 0.5 + at / 50]}
        write_run(f"runs/{name}", columns, {"width": at})
    return "rank", "runs", "--metric", "val/acc_#1"


@settings(max_examples=12)
@given(
    command=st.sampled_from(["compare", "rank", "ablate"]),
    flags=st.sampled_from(["", "--at 250", "--at best", "--at final", "--window 3"]),
    key=st.sampled_from(["val/acc", "eval_loss", "test/reward"]),
    size=st.sampled_from([1e-3, 1, 100, 3e4]),
    seeds=st.lists(st.integers(1, 3), min_size=3, max_size=3),
    noise=st.integers(0, 1000),
)
def test_any_exported_table_verifies_and_guards_its_numbers(
    cli, command, flags, key, size, seeds, noise
):
    shutil.rmtree("runs", ignore_errors=True)
    rng = np.random.default_rng(noise)
    for width, (name, count) in enumerate(zip(("base", "wide", "deep"), seeds, strict=True)):
        steps = np.arange(1, rng.integers(5, 9)) * 100
        for seed in range(count):
            values = size * (0.5 + 0.05 * width + rng.normal(0, 0.02, len(steps)))
            columns = {"step": steps, key: values, "train/loss": rng.uniform(1, 2, len(steps))}
            write_run(f"runs/{name}/seed{seed}", columns, {"width": width, "seed": seed})
    runs = ["runs/wide/seed*", "runs/base/seed*"] if command == "compare" else ["runs"]
    baseline = ["--baseline", "runs/base/seed0"] * (command == "ablate")
    cli.text(command, *runs, *baseline, "--metric", key, *flags.split(), *BOTH)
    assert_guarded(["runs"], stride=2)


def test_an_exported_evaluation_verifies_on_the_shared_items(cli):
    new, old = clear_pair()
    files = [write_items("out/new.csv", new), write_items("out/old.csv", old[:190])]
    cli.text("eval", *files, *BOTH)
    assert "| new | 1 | 190 | **0.89" in Path("t.md").read_text("utf-8")
    assert_guarded(files, stride=2)
    third = write_items("out/other.csv", answers(range(20, 72)))
    cli.text("eval", files[0], third, "--baseline", files[1], *BOTH)
    assert Path("t.md").read_text("utf-8").count("**") == 2
    assert_guarded(["out"], stride=7)


def test_the_table_says_how_it_was_made_and_its_command_makes_it_again(cli, study):
    cli.text("compare", *SEEDS, *BOTH)
    text = Path("t.md").read_text("utf-8")
    assert "Values at epoch 40. Mean ± sample standard deviation over n seeds." in text
    assert "| resnet50-distill | 3 | **0.7412 ± 0.0021** | +0.0195 | [+0.0129, +0.0261] |" in text
    assert all(f'"resnet50-distill-s{seed}"' in text for seed in range(3))
    assert cli("check", "t.md").status == 0
    Path("t.md").unlink()
    cli.text(*shlex.split(re.search("samestep command: samestep (.*)", text)[1]))
    assert Path("t.md").read_text("utf-8") == text


def test_a_pasted_table_verifies_without_its_comment(cli, study):
    cli.text("ablate", study, "--table", "t.md")
    pasted = write("reply.md", Path("t.md").read_text("utf-8").partition("-->")[2])
    assert len(cli.json("verify", pasted, study, "--strict")["checked"]) == 21


def test_no_bold_without_a_winner_and_a_crashed_run_keeps_its_row(cli, study):
    cli.text("compare", *(glob.replace("*", "0") for glob in SEEDS), "--table", "t.tex")
    assert r"\textbf" not in Path("t.tex").read_text("utf-8")
    write_run("runs/broken", {"epoch": [1, 2], "val/acc1": [0.1, "nan"]})
    cli.text("rank", study, *BOTH)
    text = Path("t.md").read_text("utf-8")
    assert "| broken | – | – |" in text and "No value: broken diverged" in text
    assert_guarded([study], stride=5)


def test_a_changed_step_in_the_caption_is_caught(cli, study):
    cli.text("rank", study, "--table", "t.tex")
    write("t.tex", Path("t.tex").read_text("utf-8").replace("at epoch 40", "at epoch 30"))
    assert len(cli.json("verify", "t.tex", study, status=1)["mismatches"]) == 4


def test_rows_take_the_papers_own_labels_and_units(cli, study):
    paper = {"runs": {"Kite (ours)": SEEDS[0]}, "metrics": {"Top-1": "val/acc1"}, "percent": True}
    write("samestep.yaml", {"paper": paper})
    cli.text("compare", *SEEDS, *BOTH)
    text = Path("t.md").read_text("utf-8")
    assert "| Top-1 (%) ↑ |" in text and "| val/loss ↓ |" in text
    assert "| Kite (ours) | 3 | **74.12 ± 0.21** | +1.95 | [+1.29, +2.61] |" in text
    assert_guarded([study], stride=6)


def test_names_stay_text(cli):
    cli.text(*hostile_sweep(), *BOTH, "--table", "t.csv")
    assert_guarded(["runs"], stride=3)
    page = MarkdownIt("commonmark").enable("table").render(Path("t.md").read_text("utf-8"))
    assert page.count("-->") == 1 and not re.search("<(b|code|strong)>", page)
    with Path("t.csv").open(encoding="utf-8-sig", newline="") as file:
        means = {row["run"]: float(row["mean"]) for row in csv.DictReader(file)}
    assert means.keys() == {*HOSTILE, "'=SUM(A1)"} - {"=SUM(A1)"}
    assert means["базовая модель"] == 0.58


def test_the_latex_compiles_and_fits_the_page(cli, study):
    pdflatex = program("pdflatex")
    cli.text("compare", *SEEDS, "--table", "compare.tex")
    cli.text("ablate", study, "--table", "ablate.tex")
    shutil.rmtree("runs")
    cli.text(*hostile_sweep(), "--table", "rank.tex")
    inputs = r"\listoftables\input{compare}\input{ablate}\input{rank}"
    preamble = r"\documentclass{article}\usepackage{booktabs}\setlength\textwidth{5.5in}"
    write("paper.tex", rf"{preamble}\begin{{document}}{inputs}\end{{document}}")
    for _ in range(2):
        command = [pdflatex, "-no-shell-escape", "-interaction=nonstopmode", "paper.tex"]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        assert done.returncode == 0 and "Overfull" not in done.stdout, done.stdout


@pytest.mark.parametrize("name", ["paper.tex", "reply.md", "runs/resnet50-mixup-s0/metrics.csv"])
def test_only_an_exported_table_is_ever_replaced(cli, study, name):
    before = write(name, "Years of work.").read_bytes()
    assert "would be lost" in cli.error("rank", study, "--table", name)
    assert Path(name).read_bytes() == before
    assert ".tex, .md or .csv" in cli.error("rank", study, "--table", "t.xlsx")
