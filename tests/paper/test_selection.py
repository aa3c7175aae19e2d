import pytest

from samestep.curves.options import Options
from samestep.curves.sweep.ablation import ablate
from samestep.curves.sweep.field import line_up
from samestep.paper.planning import plan
from samestep.paper.selection import choose
from support.evaluations import codes
from support.logs import write
from support.runs import group

OFF = dict.fromkeys("abcde", False)


def seeds(name, mean, n=4, key="val/acc", **facts):
    finals = [mean + offset for offset in (-0.003, 0.003, -0.001, 0.001)[:n]]
    return group(name, finals, OFF | {key: True for key in name if key in OFF}, key=key, **facts)


def ablation(*arms, key="val/acc"):
    base = seeds("o", 0.7, key=key)
    return ablate(line_up([base, *arms], Options(), anchor=base))


def places(choices):
    return {one.effect.cell.name: (one.place, one.finding) for one in choices}


@pytest.fixture
def mixed():
    arms = seeds("a", 0.75), seeds("b", 0.65), seeds("c", 0.7001), seeds("d", 0.705)
    return ablation(*arms, seeds("e", 0.8, n=1))


def test_claims_stay_in_the_main_table_whichever_way_they_come_out(mixed):
    assert places(choose(mixed, list("abcde"), None)) == {
        "a": ("main", "helps"),
        "b": ("main", "hurts"),
        "c": ("main", "not detected"),
        "d": ("more-seeds", "not detected"),
        "e": ("more-seeds", "unknown"),
    }


def test_what_no_claim_rests_on_keeps_a_place_in_the_appendix(mixed):
    found = places(choose(mixed, ["a"], 0.006))
    assert (found["b"], found["c"]) == (("appendix", "hurts"), ("appendix", "negligible"))
    assert found["d"] == ("appendix", "not detected")


def test_an_interaction_brings_its_parts_along():
    result = ablation(seeds("a", 0.7001), seeds("b", 0.7002), seeds("ab", 0.76), seeds("c", 0.7003))
    found = places(choose(result, ["ab"], None))
    assert [found[name][0] for name in ("a", "b", "ab", "c")] == ["main"] * 3 + ["appendix"]


@pytest.mark.parametrize("facts", [{"key": "train/acc"}, {"status": "running"}])
def test_no_seeds_are_bought_for_what_seeds_cannot_settle(facts):
    result = ablation(seeds("a", 0.705, **facts), key=facts.get("key", "val/acc"))
    choices = choose(result, ["a"], None)
    assert places(choices) == {"a": ("blocked", "unknown")}
    assert not plan(result, choices, [1, 1], 100).runs


@pytest.mark.parametrize("budget", [0.5, 2, 4, 7, 20, 1000])
def test_a_plan_keeps_to_its_budget_and_settles_what_it_can(mixed, budget):
    planned = plan(mixed, choose(mixed, ["d", "e"], None), [1, 1, 1, 1, 1, 2], budget)
    assert planned.gpu_hours <= budget
    assert ("e" in planned.short) == (budget < 4)
    assert {run.name for run in planned.runs} <= {"o", "d", "e", None}
    assert not planned.short if budget >= 20 else "d" in planned.short
    missing = [run.change for run in planned.runs if run.name is None]
    assert all(change.keys() == {"d", "e"} for change in missing)


def test_a_number_of_seeds_that_was_asked_for_is_planned(mixed):
    planned = plan(mixed, choose(mixed, ["a", "e"], None, seeds=5), [1] * 6, None, 5)
    assert {run.name: run.have + run.seeds for run in planned.runs if run.name} == dict.fromkeys(
        "oae", 5
    )


def test_no_interaction_is_planned_between_changes_that_are_not_ready():
    result = ablation(seeds("a", 0.75, status="running"), seeds("b", 0.65, status="running"))
    assert result.missing and not plan(result, choose(result, [], None), [1] * 3, None).runs


def test_select_prices_runs_from_their_logs_or_asks(cli, study):
    flags = "--claim", "distill", "--claim", "mixup", "--budget", "8"
    assert "--run-hours" in cli.error("select", study, *flags)
    assert "no ablation yet" in cli.error("select", study, "--claim", "dropout")
    for name, lift in (("base", 0), ("wide", 0.01)):
        rows = [
            {"step": at, "elapsed_time": 1800 * at, "val/acc": 0.2 * at + lift} for at in (0, 1, 2)
        ]
        write(f"timed/{name}/metrics.jsonl", rows)
        write(f"timed/{name}/config.json", {"n_gpus": 2, "wide": bool(lift)})
    result = cli.json("select", "timed", "--budget", "7")
    assert [(run["seeds"], run["gpu_hours"]) for run in result["plan"]["runs"]] == [(1, 2), (1, 2)]
    assert result["plan"]["short"] == {"wide": 4}
    for text in (cli.text("select", "timed", "--budget", "7"), cli.text("select", study)):
        assert cli("check", write("reply.md", text)).status == 0


def test_length_counts_as_a_form_does_and_fails_over_the_limit(cli):
    reply = write("reply.md", "# R1\r\nYes 🚀\r\n```\r\n# no\r\n```\r\n\r\n# R2\r\nNo.\r\n")
    (whole,) = cli.json("length", reply, "--chars", "34")["responses"]
    assert (whole["characters"], whole["words"]) == (34, 11)
    assert "1 too many" in cli("length", reply, "--chars", "33").out
    parts = cli.json("length", reply, "--by-heading", "--words", "3", status=1)["responses"]
    assert [(one["title"], one["line"], one["fits"]) for one in parts] == [
        ("R1", 1, False),
        ("R2", 7, True),
    ]


def test_length_points_out_what_should_not_be_submitted(cli, study):
    cli.text("rank", study, "--table", "table.md")
    result = cli.json("length", "table.md", write("reply.md", "We reach XX.X%."))
    assert codes(result) == {"identifying", "placeholder"}
