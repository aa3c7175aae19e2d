"""`rank`, `ablate` and `report`."""

import re
from pathlib import Path

import numpy as np
import pytest

from support.browser import browser
from support.logs import write
from support.runs import rising, write_run


def trial(name, final, config=None, points=20, pace=60, noise=0.0):
    jitter = np.random.default_rng(len(name) + int(final * 1e4)).normal(0, noise, points)
    columns = {
        "step": [100 * step for step in range(1, points + 1)],
        "time": [pace * step for step in range(1, points + 1)],
        "val/acc": (np.array(rising(final, 20)[:points]) + jitter).tolist(),
        "train/loss": [2 - value for value in rising(final, 20)[:points]],
    }
    return write_run(f"runs/{name}", columns, config and {"max_steps": 2000, **config})


def seeded(name, finals, config):
    for seed, final in enumerate(finals):
        trial(f"{name}-s{seed}", final, {**config, "seed": seed})


def names(runs):
    return [run["name"] for run in runs]


def codes(document):
    return {notice["code"] for notice in document["warnings"]}


def test_all_runs_are_ranked_where_the_shortest_is(cli):
    trial("long", 0.8), trial("short", 0.9, points=10), trial("low", 0.7)
    found = cli.json("rank", "runs", "--metric", "eval_accuracy")
    assert (found["position"], names(found["runs"])) == (1000, ["short", "long", "low"])
    assert [run["value"] for run in found["runs"]] == pytest.approx([0.75, 0.65, 0.55])
    assert names(cli.json("rank", "runs/*", "--metric", "train/loss")["runs"])[0] == "short"
    assert found["verdict"]["winner"] is None


def test_runs_that_died_are_listed_apart_and_drag_nothing_back(cli):
    for index in range(6):
        trial(f"ok{index}", 0.7 + index / 100)
    trial("early", 0.99, points=1), trial("crashed", 0.99, points=15)
    write_run("runs/nan", {"step": [100, 2000], "val/acc": [0.5, 0.1], "train/loss": [1, "nan"]})
    write_run("runs/silent", {"step": [100, 2000], "train/loss": [2, 1]})
    write("samestep.yaml", "runs: {crashed: {status: failed}}")
    found = cli.json("rank", "runs", "--metric", "val/acc")
    assert (found["position"], len(found["runs"])) == (2000, 6)
    assert sorted(names(found["apart"])) == ["crashed", "early", "nan", "silent"]
    assert "crashed failed at step 1500" in cli.text("rank", "runs")
    assert len(cli.json("rank", "runs", "--at", 100)["runs"]) == 8


def test_ties_within_noise_share_a_rank(cli):
    seeded("a", [0.90, 0.91, 0.92], {"lr": 1}), seeded("b", [0.89, 0.91, 0.92], {"lr": 2})
    seeded("c", [0.70, 0.71, 0.72], {"lr": 3})
    found = cli.json("rank", "runs")
    assert [(run["name"], run["rank"], run["n"]) for run in found["runs"]] == [
        ("a", 1, 3),
        ("b", 1, 3),
        ("c", 3, 3),
    ]
    assert found["verdict"]["winner"] is None
    assert cli.json("rank", "runs/a-*", "runs/c-*")["verdict"]["winner"] == "a-*"


def test_single_runs_tie_within_their_jitter(cli):
    trial("a", 0.800, noise=0.01), trial("bb", 0.801, noise=0.01), trial("ccc", 0.5, noise=0.01)
    assert [run["rank"] for run in cli.json("rank", "runs")["runs"]] == [1, 1, 3]


def test_efficiency_and_cost_come_only_from_recorded_gpus(cli):
    trial("big", 0.9, {"n_gpus": 8}, pace=180), trial("lean", 0.8, {"n_gpus": 1}, pace=180)
    trial("waste", 0.7, {"n_gpus": 4}, pace=180), trial("unknown", 0.85)
    found = cli.json("rank", "runs", "--price", 2)
    assert [(run["gpu_hours"], run["cost"]) for run in found["runs"]] == [
        (8, 16),
        (None, None),
        (1, 2),
        (4, 8),
    ]
    assert found["total"] == {"gpu_hours": 13, "cost": 26, "unknown": 1}
    assert (found["most_efficient"], found["pareto"]) == ("lean", ["lean", "big"])


def test_a_sweep_over_schedules_or_data_says_so(cli):
    trial("a", 0.8, {"dataset": "x"}), trial("b", 0.7, {"dataset": "y", "max_steps": 8000})
    assert {"schedule-mismatch", "data-mismatch"} <= codes(cli.json("rank", "runs"))


def test_a_metric_of_unknown_direction_is_not_ranked_on_a_guess(cli):
    for name in "ab":
        write_run(name, {"step": [1], "val/wobble": [ord(name)]})
    assert "--higher or --lower" in cli.error("rank", "a", "b", "--metric", "val/wobble")
    assert names(cli.json("rank", "a", "b", "--higher", "val/wobble")["runs"]) == ["b", "a"]


def two_by_two(*cells):
    """Montgomery's example (Design and Analysis of Experiments, chapter 6), in percent."""
    yields = {"base": (28, 25, 27), "a": (36, 32, 32), "b": (18, 19, 23), "ab": (31, 30, 29)}
    for name in cells or yields:
        seeded(
            name,
            [value / 100 + 0.3 for value in yields[name]],
            {"A": name[0] == "a", "B": name[-1] == "b"},
        )


@pytest.mark.parametrize(
    "baseline", [[], ["--baseline", "runs/base-s1"], ["--baseline", "runs/base-*"]]
)
def test_an_ablation_gives_effects_by_size_and_their_interaction(cli, baseline):
    two_by_two()
    found = cli.json("ablate", "runs", "--metric", "val/acc", *baseline)
    assert [effect["change"] for effect in found["effects"]][2] == {"A": True, "B": True}
    assert sorted(effect["delta"] for effect in found["effects"]) == pytest.approx(
        [-0.0667, 0.0333, 0.0667], abs=1e-4
    )
    assert all(effect["interval"] for effect in found["effects"])
    (interaction,) = found["interactions"]
    assert (interaction["keys"], interaction["value"]) == (
        ["A", "B"],
        pytest.approx(0.03333, abs=1e-5),
    )
    assert interaction["interval"][0] < 0 < interaction["interval"][1]


@pytest.mark.parametrize(
    ("cells", "missing"), [(("a", "b"), {"A": True, "B": True}), (("a", "ab"), {"B": True})]
)
def test_the_missing_cell_is_named(cli, cells, missing):
    two_by_two("base", *cells)
    found = cli.json("ablate", "runs")
    assert (found["interactions"], [cell["change"] for cell in found["missing"]]) == ([], [missing])


def test_the_baseline_is_the_run_from_which_the_others_differ_least(cli):
    (
        trial("p", 0.8, {"lr": 1, "wd": 1}),
        trial("q", 0.7, {"lr": 2, "wd": 1}),
        trial("r", 0.9, {"lr": 1, "wd": 2}),
    )
    found = cli.json("ablate", "runs")
    assert found["baseline"]["name"] == "p"
    assert {(effect["interval"], effect["verdict"]["winner"]) for effect in found["effects"]} == {
        (None, None)
    }
    assert "--baseline" in cli.error("ablate", "runs/p", "runs/q")


def test_the_report_has_its_four_parts_and_keeps_a_dead_runs_row(cli):
    for index, rate in enumerate((0.001, 0.01, 0.1)):
        trial(f"lr{index}", 0.7 + index / 10, {"lr": rate})
    trial("dead", 0.9, {"lr": 1}, points=1)
    shown = cli.text("report", "runs", "--out", "report.md")
    assert Path("report.md").read_text().strip() == shown.strip()
    assert "| Run | Step | Config Diff | Proxy | Downstream | GPU Hours | Status |" in shown
    assert "| lr2 | step 2000 | lr=0.1 | 1.1 | 0.9 | unknown | finished |" in shown
    assert "| dead | not ranked |" in shown
    found = cli.json("report", "runs")
    assert (
        found["run_count"] == 4
        and found["findings"][0]["evidence"]
        and found["recommendations"][0]["reason"]
    )
    assert ".md or .html" in cli.error("report", "runs", "--out", "report.txt")


def test_a_hundred_runs_fit_the_page(cli):
    for index in range(100):
        trial(f"trial-with-a-long-name-{index}", 0.5 + index / 300, {"lr": index, "wd": index % 3})
    assert "left out" in cli.text("rank", "runs") and "Recommendations" in cli.text(
        "report", "runs"
    )


def test_the_html_report_works_offline_and_keeps_a_hostile_name_as_text(cli, tmp_path):
    hostile = "<img src=x onerror=alert(1)>$\\bad{$"
    seeded("wide", [0.8, 0.82], {"lr": 1}), trial(hostile, 0.9, {"lr": "<script>alert(2)</script>"})
    cli.text("report", "runs", "--out", "report.html")
    with browser(tmp_path) as page:
        page.open(tmp_path / "report.html")
        assert page.texts("#results-table td:first-child") == [hostile, "wide"]
        assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [
            True,
            True,
        ]
        assert (
            not page.evaluate("document.scripts.length") and not page.problems and not page.requests
        )


@pytest.mark.parametrize(
    ("name", "start"), [("a.png", b"\x89PNG"), ("a.svg", b"<?xml"), ("a.pdf", b"%PDF")]
)
def test_compare_draws_a_picture_even_of_nan_and_restarts(cli, name, start):
    write_run("a", {"step": [1, 2, 3, 2, 3, 4], "loss": [3, 2, 1, 2, "inf", "nan"]})
    write_run("b", {"step": [1, 2, 3, 4, 5], "loss": [3, 2, 1e9, 1, 1]})
    cli.text("compare", "a", "b", "--plot", name)
    assert Path(name).read_bytes().startswith(start)


def test_seeds_are_grouped_where_only_the_name_tells_the_recipe(cli):
    for name, final in (("ppo", 0.7), ("sac", 0.8)):
        for seed in range(3):
            trial(f"{name}__{seed}__17000", final + seed / 1000, {"env_id": "A", "torchSeed": seed})
    found = cli.json("rank", "runs")
    assert (names(found["runs"]), found["verdict"]["winner"]) == (["sac", "ppo"], "sac")


def test_the_bend_of_an_early_curve_is_not_noise(cli):
    for name, top in (("a", 0.9), ("b", 0.8)):
        scores = [top * (1 - np.exp(-epoch / 3)) for epoch in range(1, 9)]
        write_run(f"runs/{name}", {"epoch": range(1, 9), "val_acc": scores})
    assert [run["rank"] for run in cli.json("rank", "runs")["runs"]] == [1, 2]


def test_a_run_s_own_change_is_shown_first_and_its_output_folder_never(cli):
    for name in "abc":
        trial(name, 0.7, {**dict.fromkeys("abc", 0), name: 1, "save": name, "to": f"runs/{name}"})
    for run in cli.json("rank", "runs")["runs"]:
        assert (next(iter(run["settings"])), len(run["settings"])) == (run["name"], 3)


def test_a_run_that_is_first_scored_after_the_common_position_keeps_its_row(cli):
    trial("a", 0.7), trial("b", 0.8)
    write_run("runs/late", {"step": [3000, 4000], "val/acc": [0.5, 0.9]})
    found = cli.json("rank", "runs")
    assert names(found["runs"]) == ["b", "a"]
    assert any("late (first logs val/acc at step 3000)" in w["message"] for w in found["warnings"])


def scored(name, scores, config=None):
    """A run to step 400 that has a score at each hundred, except where that is None."""
    columns = {"step": [100, 200, 300, 400], "val/acc": scores, "loss": [4, 3, 2, 1]}
    write_run(f"runs/{name}", columns, config)


@pytest.mark.parametrize("scores", [[0.1, "nan", 0.8, 0.9], [None, None, None, 0.9]])
def test_a_run_with_no_value_at_the_position_keeps_its_row_and_gets_no_rank(cli, scores):
    scored("a", [0.1, 0.2, None, None]), scored("b", [0.1, 0.3, 0.4, 0.5]), scored("odd", scores)
    found = cli.json("rank", "runs")
    assert names(found["runs"]) == ["b", "a"]
    assert [run["reason"] for run in found["apart"]] == ["has no finite val/acc at step 200"]


def test_a_run_whose_scores_stop_at_once_drags_nothing_back(cli):
    trial("a", 0.7), trial("b", 0.8)
    write_run("runs/mute", {"step": [100, 2000], "val/acc": [0.9, None], "train/loss": [2, 1]})
    found = cli.json("rank", "runs")
    assert (found["position"], names(found["apart"])) == (2000, ["mute"])


def test_an_effect_is_judged_where_it_is_shown(cli):
    for seed in range(3):
        for name, early, late in (("base", 0.5, 0.6), ("slow", 0.4, 0.9), ("cut", 0.5, None)):
            scores = [0.1, early + seed / 100, None, late and late + seed / 100]
            scored(f"{name}-s{seed}", scores, {"kind": name, "seed": seed})
    slow = cli.json("ablate", "runs")["effects"][0]
    assert (slow["name"], slow["position"], slow["verdict"]["winner"]) == ("slow", 200, None)


def test_ablate_and_select_ask_for_the_same_seeds(cli):
    seeded("base", [0.80, 0.81, 0.82], {"A": 0, "B": 0})
    seeded("a", [0.82, 0.83, 0.84], {"A": 1, "B": 0})
    seeded("b", [0.90, 0.91, 0.92], {"A": 0, "B": 1})
    wanted = [
        re.search(r"About (\d+) seeds", cli.text(name, "runs"))[1] for name in ("ablate", "select")
    ]
    assert wanted[0] == wanted[1]


def test_a_sweep_says_when_units_are_in_doubt(cli):
    scored("healthy", [20, 50, 65, 72]), scored("failed", [0.96, 1.0, 0.88, 0.98])
    found = cli.json("rank", "runs")
    assert names(found["runs"]) == ["healthy", "failed"] and "unit-mismatch" in codes(found)


def test_a_row_shows_only_the_settings_in_which_it_stands_out(cli):
    trial("a", 0.7, {"lr": 1, "wd": 0}), trial("b", 0.8, {"lr": 2, "wd": 0})
    trial("c", 0.9, {"lr": 1, "wd": 5})
    for command in ("rank", "report"):
        shown = cli.text(command, "runs")
        assert "| wd=5 |" in shown and "otherwise: lr=1, wd=0." in shown


def test_a_worse_run_that_is_a_hair_quicker_is_not_on_the_pareto_front(cli):
    trial("a", 0.7, {"n_gpus": 1}, pace=180), trial("b", 0.8, {"n_gpus": 1}, pace=181)
    assert cli.json("rank", "runs")["pareto"] == ["b"]


def test_an_interaction_says_when_one_of_its_cells_is_confounded(cli):
    for name, final in (("base", 0.6), ("a", 0.7), ("b", 0.65), ("ab", 0.9)):
        seeded(
            name, [final, final + 0.01, final + 0.02], {"A": name[0] == "a", "B": name[-1] == "b"}
        )
    assert "confounded" not in cli.text("ablate", "runs")
    write_run("runs/ab-s2", {"step": [100, 700, 2000], "val/acc": [0.1, "nan", "nan"]})
    shown = cli.text("ablate", "runs")
    assert "confounded, through ab." in shown and "ab-s2 (non-finite from step 700)" in shown
