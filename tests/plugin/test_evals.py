"""The cases in evals/, under the real `claude plugin eval`. A script proves wiring only."""

import json
import re
import sys
import tempfile
from pathlib import Path

import pytest
import yaml

from support.claude import Claude, helper, tool
from support.needs import ROOT, program

CASES = {
    case["name"]: case
    for path in sorted(ROOT.glob("evals/*/*/case.yaml"))
    for case in [yaml.safe_load(path.read_bytes())]
}
ANSWERS = yaml.safe_load(Path(__file__).with_name("eval_answers.yaml").read_bytes())
# The cases' shell cannot see /tmp, where a checkout may lie, so the test mounts it elsewhere.
CHECKOUT, ENVIRONMENT = "/mnt", "/srv"
START = (
    f'mount --rbind "$0" {CHECKOUT} && mount --rbind "$1" {ENVIRONMENT} && export CLAUDE="$2" '
    f'&& shift 2 && exec {CHECKOUT}/evals/run "$@"'
)
SKILLS = sorted(path.parent.name for path in ROOT.glob("skills/*/SKILL.md"))


def load(skill):
    return tool("Skill", skill=f"samestep:{skill}")


def right_turns(name):
    skill, kind = CASES[name]["tags"]
    if kind == "task":
        return [load(skill), helper(skill, ANSWERS[name]["call"], CHECKOUT), ANSWERS[name]["right"]]
    return [load(skill), "Where are the files?"] if kind == "trigger" else ["Here you are."]


def evaluate(folder, turns, *chosen):
    """The session, and for each case the graders that failed, but for those that need a judge."""
    program("bwrap"), program("socat")
    # The sandbox keeps sockets under TMPDIR, and a socket's path may be only so long.
    with tempfile.TemporaryDirectory() as short:
        session = Claude(
            folder, env={"TMPDIR": short, "SAMESTEP_PYTHON": f"{ENVIRONMENT}/bin/python"}
        ).run(
            *(*chosen, "--trust-plugin", "--runs", 1, "--ablation", "none"),
            *("--json", folder / "result.json", "--output-dir", folder / "results"),
            turns=turns,
            under=["unshare", "--mount", "sh", "-c", START, ROOT, sys.prefix],
        )
    assert "Couldn't load" not in session.err, session.err
    failed = {}
    for case in json.loads((folder / "result.json").read_bytes())["cases"]:
        (run,) = case["arms"]["with"]
        assert run["error"] is None
        graders = {grader["name"] for grader in run["graders"] if not grader["passed"]}
        failed[case["name"]] = graders - {"judgement"}
    return session, failed


def test_every_skill_has_every_kind_of_case():
    kinds = {(skill, kind) for skill in SKILLS for kind in ("trigger", "near-miss", "task")}
    assert {tuple(case["tags"]) for case in CASES.values()} == kinds
    assert {name for name, case in CASES.items() if "task" in case["tags"]} == set(ANSWERS)


@pytest.mark.parametrize("skill", SKILLS)
def test_a_right_script_passes(tmp_path, skill):
    names = [name for name, case in CASES.items() if skill in case["tags"]]
    turns = [turn for name in names for turn in right_turns(name)]
    session, failed = evaluate(tmp_path, turns, "--tag", skill)
    assert failed == {name: set() for name in names}
    assert len(session.requests) == len(turns)
    for name in set(names) & set(ANSWERS):
        assert ANSWERS[name]["prints"] in session.seen(turns.index(ANSWERS[name]["right"]))


def test_a_wrong_script_fails(tmp_path):
    # The same reply again, as the Stop hook sends the first one back.
    _, failed = evaluate(
        tmp_path, [ANSWERS["unequal-steps"]["wrong"]] * 9, "--case", "unequal-steps"
    )
    graders = {grader["name"] for grader in CASES["unequal-steps"]["graders"]}
    assert failed == {"unequal-steps": graders - {"judgement"}}
    _, failed = evaluate(tmp_path, [load("debug"), "Sort with a key."], "--case", "ordinary-bug")
    assert failed == {"ordinary-bug": {"leaves-the-skills-alone"}}


@pytest.mark.parametrize("name", ANSWERS)
def test_a_wrong_reply_breaks_a_pattern(name):
    assert any(
        bool(re.search(grader["pattern"], ANSWERS[name]["wrong"], re.IGNORECASE))
        == (grader.get("match") == "not_contains")
        for grader in CASES[name]["graders"]
        if grader["type"] == "regex" and "target" not in grader
    )
