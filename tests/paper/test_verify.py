from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from samestep.paper.checking.subjects import open_library
from samestep.paper.checking.verify import verify
from samestep.paper.reading import read_paper
from samestep.project import load_project
from samestep.render.verification import verification_markdown
from support.evaluations import clear_pair, codes, message
from support.evaluations import write as write_items
from support.logs import write
from support.needs import sample
from support.runs import write_run


def table(*rows, header="Method | Top-1", caption="Results."):
    """A Markdown paper whose first row is on line 5."""
    rule = "|".join("---" for _ in header.split("|"))
    lines = [f"| {row} |" for row in (header, rule, *rows)]
    return write("paper.md", "\n".join([caption, "", *lines, ""]))


def tabular(*rows):
    body = "".join(f"{row} \\\\\n" for row in ("Method & Top-1", *rows))
    return f"\\begin{{tabular}}{{lc}}\n{body}\\end{{tabular}}\n"


def wrong(result):
    return [(one["line"], one["written"], one["expected"]) for one in result["mismatches"]]


def test_swapped_digits_are_wrong_although_the_run_once_had_that_value(cli, study):
    paper = table("Baseline | 72.2", "Distill | 71.5")
    (found,) = cli.json("verify", paper, study, status=1)["mismatches"]
    assert (found["line"], found["written"], found["expected"]) == (6, 71.5, "74.1")
    assert found["logged"] == pytest.approx(0.7412)
    assert (found["name"], found["metric"]) == ("resnet50-distill", "val/acc1")
    assert found["note"] == "it logged 71.5 at epoch 30"


def test_the_report_passes_the_gate_and_the_paper_is_untouched(cli, study):
    paper = table(
        "Baseline | **72.8** | –",
        "Distill | 71.4 | +2.9",
        "Mixup | 73.1 | +0.1",
        "Mixup (CIFAR-10) | 95.0 | +22.2",
        "ViT | 80.0 | +7.2",
        header="Method | Top-1 | Δ",
    )
    before, outcome = paper.read_bytes(), cli("verify", paper, study)
    assert outcome.status == 1 and "written 71.4, but the logs give" in outcome.out
    assert cli("check", write("reply.md", outcome.out)).status == 0
    assert paper.read_bytes() == before


@pytest.mark.parametrize(
    "row",
    [
        "ViT-B/16 | 81.8",
        "Ours | 74.1",
        "Distill w/o mixup, 300 epochs, 384px | 79.9",
        "Baseline + EMA | 72.9",
        "Baseline (reported) | 76.1",
        "Mixup | ~73.0",
        "w/o distill | 70.0",
    ],
)
def test_a_row_that_may_be_something_else_is_unchecked(cli, study, row):
    paper = table("Baseline | 72.2", "Distill | 74.1", row)
    result = cli.json("verify", paper, study)
    assert [one["line"] for one in result["unchecked"]] == [7]
    assert [one["line"] for one in result["checked"]] == [5, 6]
    assert cli("verify", paper, study, "--strict").status == 1


def test_columns_of_other_data_and_of_unlogged_things_are_unchecked(cli, study):
    header = "Method | Params | ImageNet Top-1 | CIFAR-100 Top-1 | mIoU"
    rows = "Baseline | 25.6M | 72.2 | 80.1 | 40.2", "Distill | 25.6M | 74.4 | 82.3 | 41.0"
    result = cli.json("verify", table(*rows, header=header), study, status=1)
    assert wrong(result) == [(6, 74.4, "74.1")]
    assert len(result["unchecked"]) == 6


def test_a_table_about_other_runs_is_not_accused_until_it_is_mapped(cli, study):
    paper = table("Baseline | 91.0", "Distill | 92.0", "Mixup | 93.0")
    assert {"no-agreement", "nothing-checked"} <= codes(cli.json("verify", paper, study))
    runs = {name: f"resnet50-{name.lower()}" for name in ("Baseline", "Distill", "Mixup")}
    write("samestep.yaml", {"paper": {"runs": runs}})
    assert len(cli.json("verify", paper, study, status=1)["mismatches"]) == 3


def test_the_mapping_settles_names_for_the_paper_and_for_one_table(cli, study):
    def floated(label, *rows):
        return f"\\begin{{table}}\\label{{{label}}}{tabular(*rows)}\\end{{table}}\n".replace(
            "Top-1", "Quality"
        )

    write(
        "paper.tex",
        floated("a", "\\textsc{Kite} & 74.1", "Baseline & 50.0")
        + floated("b", "Kite & 63.9")
        + floated("c", "Kite & 1.0"),
    )
    own = {"runs": {"Kite": "runs/resnet50-distill-mixup-s*"}, "at": "epoch 10"}
    paper = {
        "runs": {"Kite": "resnet50-distill", "Baseline": None},
        "metrics": {"Quality": "val/acc1"},
        "tables": {"b": own, "c": None},
    }
    write("samestep.yaml", {"paper": paper})
    result = cli.json("verify", "paper.tex", study, status=1)
    assert wrong(result) == [(9, 63.9, "64.7")]
    assert [len(result[name]) for name in ("checked", "unchecked")] == [1, 1]

    write("samestep.yaml", {"paper": {"runs": {"Kite": "typo"}}})
    assert "samestep.yaml, under paper" in cli.error("verify", "paper.tex", study)


def test_best_beside_last_is_a_warning(cli, study):
    result = cli.json("verify", table("Baseline | 72.2", "Distill | 74.7"), study)
    assert "Best: resnet50-distill (line 6)" in message(result, "mixed-best-last")


def test_runs_of_unequal_length(cli):
    write_run("runs/long", {"step": [10, 20, 30, 40], "val/acc": [0.3, 0.5, 0.6, 0.7]})
    write_run("runs/short", {"step": [10, 20], "val/acc": [0.35, 0.55]})
    ends = cli.json("verify", table("Long | 70.0", "Short | 55.0"), "runs")
    assert "long is at step 40 and short is at step 20" in message(ends, "different-steps")
    assert not cli.json("verify", table("Long | 50.0", "Short | 55.0"), "runs")["warnings"]
    stated = table("Long | 70.0", "Short | 55.0", caption="At step 20.")
    assert wrong(cli.json("verify", stated, "runs", status=1)) == [(5, 70.0, "50.0")]
    earlier = cli.json("verify", table("Long | 60.0", "Short | 55.0"), "runs")
    assert "different-steps" in codes(earlier) and len(earlier["unchecked"]) == 1


def test_a_checkpoint_that_the_other_cells_bear_out_is_accepted(cli, study):
    paper = table("Baseline | 65.6", "Distill | 67.5", "Mixup | 66.9")
    assert wrong(cli.json("verify", paper, study, status=1)) == [(7, 66.9, "66.5")]


def test_a_position_in_the_caption_that_is_about_something_else(cli, study):
    paper = table("Baseline | 72.2", "Distill | 74.1", caption="The rate decays at epoch 30.")
    assert len(cli.json("verify", paper, study)["checked"]) == 2


def test_the_test_score_where_validation_was_best_and_selection_on_test(cli):
    for name, lift in (("a", 0), ("b", 0.05)):
        val, test = [0.5, 0.8, 0.7, 0.6], [0.41 + lift, 0.62 + lift, 0.73 + lift, 0.54 + lift]
        write_run(f"runs/{name}", {"epoch": [1, 2, 3, 4], "val_acc": val, "test_acc": test})
    fair = cli.json("verify", table("A | 62.0", "B | 67.0", header="Run | Test acc."), "runs")
    assert len(fair["checked"]) == 2 and not fair["warnings"]
    peeked = table("A | 73.0", "B | 78.0", header="Run | Test acc.")
    assert codes(cli.json("verify", peeked, "runs")) == {"selected-on-test"}


def test_the_best_seed_is_not_the_mean(cli, study):
    result = cli.json("verify", table("Baseline | 72.51", "Distill | 74.32"), study)
    assert "one-seed" in codes(result)
    flattered = table("Distill | 74.12", "Mixup | 73.08", "Baseline | 72.51")
    assert wrong(cli.json("verify", flattered, study, status=1)) == [(7, 72.51, "72.17")]


def test_a_mean_of_seeds_that_were_not_given_is_unchecked(cli, study):
    paper = table("Baseline | 72.2 ± 0.3", "Distill | 74.1 ± 0.2")
    result = cli.json("verify", paper, "runs/resnet50-baseline-s1", "runs/resnet50-distill-s1")
    assert len(result["unchecked"]) == 2


def test_a_standard_error_passed_off_as_a_deviation(cli, study):
    paper = table("Baseline | 72.17 ± 0.19", "Distill | 74.12 ± 0.12", caption="Mean ± std.")
    found = cli.json("verify", paper, study, status=1)["mismatches"]
    assert [one["note"] for one in found] == [
        "0.19 is the standard error",
        "0.12 is the standard error",
    ]


@pytest.mark.parametrize(("delta", "status"), [("+1.9", 0), ("+2.0", 0), ("+2.9", 1), ("-1.9", 1)])
def test_a_delta_may_come_from_the_exact_or_the_rounded_values(cli, study, delta, status):
    paper = table("Baseline | 72.2 | –", f"Distill | 74.1 | {delta}", header="Run | Top-1 | Δ")
    found = cli.json("verify", paper, study, status=status)["mismatches"]
    assert [(one["kind"], one["expected"]) for one in found] == [("delta", "+2.0")] * status


def test_deltas_from_the_row_above(cli, study):
    rows = "Baseline | 72.17", "+ mixup | 73.08 (+0.91)", "+ distill | 75.31 (+2.23)"
    assert len(cli.json("verify", table(*rows), study)["checked"]) == 5


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("Run | Top-1", ("Baseline | **72.2**", "Distill | 74.1")),
        ("Run | Val loss", ("Baseline | **1.11**", "Distill | 1.04")),
        ("Metric | Baseline | Distill", ("Top-1 | **72.2** | 74.1",)),
    ],
)
def test_bold_on_the_wrong_cell(cli, study, header, rows):
    result = cli.json("verify", table(*rows, header=header), study)
    assert message(result, "wrong-bold").startswith("paper.md:5: ")


def test_runs_with_made_up_names_are_found_by_their_configs(cli):
    for name, lr, last in (("misty-sun-1", 1e-3, 0.61), ("calm-sea-2", 3e-4, 0.67)):
        write_run(f"runs/{name}", {"step": [1, 2], "eval/f1": [0.1, last]}, {"lr": lr})
    for header, first, second in (("LR", "$10^{-3}$", "3e-4"), ("Run", "lr = 0.001", "lr=0.0003")):
        paper = table(f"{first} | 61.0", f"{second} | 76.0", header=f"{header} | F1")
        assert wrong(cli.json("verify", paper, "runs", status=1)) == [(6, 76.0, "67.0")]


def test_methods_down_and_data_sets_across(cli):
    lasts = {"sgd-cifar10": 0.93, "sgd-cifar100": 0.71, "adam-cifar10": 0.92, "adam-cifar100": 0.69}
    for name, last in lasts.items():
        write_run(f"runs/{name}", {"epoch": [1, 2], "test_accuracy": [0.1, last]})
    rows = "SGD | 93.0 | 71.0", "Adam | 92.0 | 96.0", "AdamW | 94.0 | 72.0"
    paper = table(*rows, header="Optimizer | CIFAR-10 | CIFAR-100", caption="Test accuracy.")
    result = cli.json("verify", paper, "runs", status=1)
    assert wrong(result) == [(6, 96.0, "69.0")]
    assert {one["line"] for one in result["unchecked"]} == {7}


def test_evaluation_outputs_stand_in_for_runs(cli):
    files = [
        write_items(f"{name}.csv", rows)
        for name, rows in zip(("new", "old"), clear_pair(), strict=True)
    ]
    paper = table("Old | 75.0", "New | 91.0", header="Model | Accuracy")
    assert wrong(cli.json("verify", paper, *files, status=1)) == [(6, 91.0, "90.0")]


def test_included_files_and_style_files_keep_their_own_lines(cli, study):
    write("paper/macros.sty", "\\newcommand*{\\ouracc}{71.4}\\def\\small{\\@setfontsize 9}")
    write("paper/tables/main.tex", "\n" + tabular("Baseline & \\small 72.2", "\\input{tables/row}"))
    write("paper/tables/row.tex", "% One row.\nDistill &\n  \\ouracc")
    hidden = tabular("Baseline & 1.0")
    write(
        "paper/main.tex",
        "\\usepackage{macros}\\input tables/main \\input{gone}\n"
        f"\\iffalse {hidden}\\fi \\begin{{verbatim}}{hidden}\\end{{verbatim}}",
    )
    result = cli.json("verify", "paper/main.tex", study, status=1)
    (found,) = result["mismatches"]
    assert (found["file"], found["line"], result["tables"]) == ("paper/tables/row.tex", 3, 1)
    assert "gone was not found" in message(result, "missing-input")


@pytest.mark.parametrize(
    "source",
    [
        "\\def\\a{\\a}\\a\\input{paper}",
        "\\begin{tabular}{l",
        "\\begin{tabular}{*{9}{*{9}{l}}} a & \\multicolumn{9999}{c}{ \\\\ } } & 1.0 $",
        "\\begin{table}" * 50 + tabular("Baseline & " + "\\textbf{" * 500),
        tabular("Baseline & 1e999", "Distill & " + "9" * 500, "& & & 1,2,3 \\\\ \\\\"),
        "",
    ],
)
def test_broken_latex_checks_nothing_and_says_so(cli, study, source):
    assert "nothing-checked" in codes(cli.json("verify", write("paper.tex", source), study))


def test_what_cannot_be_read_is_refused_with_the_reason(cli, study):
    assert "neither LaTeX nor Markdown" in cli.error("verify", write("paper.pdf", "%PDF"), study)
    assert "nowhere" in cli.error("verify", table("Baseline | 72.2"), "nowhere")
    Path("paper.md").write_text("<table><tr><td>72.2</td></tr></table>")
    assert "unread-table" in codes(cli.json("verify", "paper.md", study))


def test_a_test_column_is_not_held_against_validation_logs(cli, study):
    rows = "Baseline | 72.2 | 71.8", "Distill | 74.1 | 73.6"
    result = cli.json("verify", table(*rows, header="Run | Val top-1 | Test top-1"), study)
    assert [one["column"] for one in result["unchecked"]] == ["Test top-1"] * 2


@pytest.mark.parametrize("epochs", [20, 90])
def test_a_row_for_a_run_of_another_length_is_unchecked(cli, study, epochs):
    rows = "Baseline | 40 | 72.2", "Distill | 40 | 74.1", f"Mixup | {epochs} | 70.7"
    result = cli.json("verify", table(*rows, header="Run | Epochs | Top-1"), study)
    assert [one["line"] for one in result["unchecked"]] == [7]


def test_of_two_sections_with_the_same_rows_only_the_logged_one_is_held(cli, study):
    rows = "*ImageNet* |", "Baseline | 72.2", "Distill | 74.4", "*Places* |", "Baseline | 55.0"
    result = cli.json("verify", table(*rows, "Mixup | 56.0"), study, status=1)
    assert wrong(result) == [(7, 74.4, "74.1")]
    assert [one["line"] for one in result["unchecked"]] == [9, 10]


def test_a_table_with_no_header_loses_no_row(cli, study):
    rows = r"Baseline & 72.2 \\ Distill & 74.1"
    paper = write("paper.tex", rf"\begin{{tabular}}{{lc}}{rows}\end{{tabular}}")
    assert len(cli.json("verify", paper, study)["unchecked"]) == 2


def test_real_logs_against_a_table_in_their_papers_style(cli):
    rows = (
        "MobileViG-Ti | CNN-GNN | 5.2 | 300 | 75.7",
        "RepViT-M0.9 | CONV | 5.1 | 300 | 78.7",
        "RepViT-M0.9 | CONV | 5.1 | 450 | 79.1",
        "RepViT-M1.0 | CONV | 6.8 | 300 | 80.8",
        "RepViT-M1.0 | CONV | 6.8 | 450 | 80.3",
    )
    paper = table(*rows, header="Model | Type | Params (M) | Epochs | Top-1 (%)")
    result = cli.json("verify", paper, sample("public/deit-jsonl-repvit"), status=1)
    assert wrong(result) == [(8, 80.8, "80.0")]


def test_swapped_digits_are_caught_under_a_label_that_says_more_than_the_name(cli, study):
    paper = table("Baseline | 72.2", "Knowledge distillation | 71.4")
    assert wrong(cli.json("verify", paper, study, status=1)) == [(6, 71.4, "74.1")]


LABELS = ["Baseline", "Distill", "+ mixup", "", "Δ", "Top-1", "loss", "\\checkmark", "Epoch", "n"]
NUMBERS = [
    "72.2",
    "\\bf 74.1",
    "0",
    "+1.9",
    "0.7 \\pm 0",
    "1 (-2) [1, 2]",
    "9e99",
    "20",
    "1/2",
    "--",
]
CELL = st.sampled_from([*LABELS, *NUMBERS, "\\multicolumn{2}{c}{5.0}", "\\multirow{-3}{*}{x}"])


def test_any_arrangement_of_cells_is_accounted_for(cli, study):
    write_run("runs/mixup-broken", {"epoch": [1, 2], "val/acc1": [0.1, "nan"]})
    library = open_library([study], load_project())

    @settings(max_examples=80)
    @given(st.lists(st.lists(CELL, min_size=1, max_size=5).map(" & ".join), max_size=5))
    def check(rows):
        source = tabular(*rows).replace("Top-1", "Top-1 & Loss & Δ & n", 1)
        result = verify(read_paper(write("paper.tex", source)), library)
        verification_markdown(result, "paper.tex")
        spoken = {
            one.spot.line for one in (*result.agreeing, *result.mismatches, *result.unchecked)
        }
        # Under the heading `Epoch`, a number is a position.
        valued = {at for at, row in enumerate(rows, 3) if " & 72.2" in row}
        assert spoken >= valued or "Epoch" in source

    check()


def test_a_word_that_holds_rel_does_not_make_a_gain_relative(cli, study):
    rows = "Baseline | 72.2 | –", "Distill | 74.1 | +2.7"
    Path("release").mkdir()
    paper = table(*rows, header="Method | Top-1 | Δ").rename("release/paper.md")
    assert wrong(cli.json("verify", paper, study, status=1)) == [(6, 2.7, "+2.0")]
    cli.json("verify", table(*rows, header="Method | Top-1 | Rel. gain"), study)


def test_duplicate_items_count_once_as_in_eval(cli):
    new, _ = clear_pair()
    outputs = write_items("new.csv", new + new[100:] * 2)
    paper = table("New | 95.0", header="Method | Accuracy")
    assert wrong(cli.json("verify", paper, outputs, status=1)) == [(5, 95, "90.0")]


def test_ticks_under_a_setting_and_under_a_name(cli):
    runs = {"baseline": 0.71, "slow": 0.66, "wide": 0.72, "mixup": 0.73, "wide-mixup": 0.74}
    for name, value in runs.items():
        config = {"mixup": "mixup" in name, "dim": 64 + 64 * ("wide" in name), "lr": len(name) // 4}
        write_run(f"runs/{name}", {"epoch": [1, 2], "val/acc": [0.1, value]}, config)
    rows = " | | 71.0", "✓ | | 72.0", " | ✓ | 75.0", "✓ | ✓ | 74.0"
    result = cli.json("verify", table(*rows, header="Wide | Mixup | Acc."), "runs", status=1)
    assert (wrong(result), result["unchecked"]) == ([(7, 75, "73.0")], [])
