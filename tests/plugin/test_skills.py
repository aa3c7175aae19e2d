"""What `claude plugin validate` does not check in a skill, and /compare from end to end."""

import re

import click
import pytest
import yaml

from samestep.cli.app import app
from support.claude import Claude, helper, tool
from support.needs import ROOT, python39

SKILLS = sorted(ROOT.glob("skills/*/SKILL.md"))
CALL = 'python3 "${CLAUDE_SKILL_DIR}/scripts/run.py"'
each_skill = pytest.mark.parametrize("path", SKILLS, ids=lambda path: path.parent.name)


def parts(path):
    _, head, body = path.read_text(encoding="utf-8").split("---\n", 2)
    return yaml.safe_load(head), body


@each_skill
def test_a_skill_keeps_to_the_agent_skills_standard(path):
    head, body = parts(path)
    assert set(head) <= {"name", "description", "allowed-tools", "license", "compatibility"}
    assert head["name"] == path.parent.name
    assert 0 < len(head["description"]) <= 1024
    # The first is not filled in for a skill installed alone; the second becomes an argument.
    assert not re.search(r"CLAUDE_PLUGIN_ROOT|\$\d", body)


@each_skill
def test_the_commands_and_options_that_a_skill_names_exist(path):
    body = parts(path)[1]
    calls = re.findall(rf"{re.escape(CALL)} (\w+)([^\n`]*)", body)
    assert calls
    for name, rest in calls:
        assert not rest.endswith("\\"), "a continued line asks for permission"
        command = app.get_command(click.Context(app), name)
        assert command, name
        options = {flag for each in command.params for flag in (*each.opts, *each.secondary_opts)}
        assert set(re.findall(r"--[a-z][\w-]*", rest)) <= options | {"--help"}, rest


@each_skill
def test_a_skill_runs_the_helper_and_reads_its_references_with_no_prompt(path, tmp_path):
    name, references = path.parent.name, set(re.findall(r"references/[\w/-]+\.\w+", parts(path)[1]))
    reads = [tool("Read", file_path=str(path.parent / reference)) for reference in references]
    assert all((path.parent / reference).is_file() for reference in references)
    turns = [[helper(name, "--version"), *reads], "Done."]
    session = Claude(tmp_path).ask(f"/samestep:{name}", turns, cwd=tmp_path)
    assert not session.denied
    assert "samestep, version" in "".join(session.tool_outputs)


def test_compare_loads_the_helper_runs_and_only_the_aligned_reply_passes(tmp_path):
    bad = "The student is 3.6 points behind the baseline."
    good = "At epoch 6, distill has val/acc 0.933 against 0.914 for baseline. No winner yet."
    turns = [helper("compare", "compare runs/distill runs/baseline"), bad, good]
    claude = Claude(tmp_path, python=python39())
    session = claude.ask("/compare distill baseline", turns, cwd=ROOT / "examples")

    assert f'python3 "{ROOT}/skills/compare/scripts/run.py" compare' in session.seen(0)
    assert not session.denied
    assert "0.9332" in session.tool_outputs[0] and "0.9137" in session.tool_outputs[0]
    (reason,) = session.blocks
    assert "3.6 points behind" in reason and "3.6 points behind" in session.seen()
    assert session.reply == good and not session.unused


def test_the_model_can_invoke_compare_once_the_user_allows_the_skill(tmp_path):
    turns = [tool("Skill", skill="samestep:compare"), helper("compare", "--version"), "Done."]
    allow = ("--allowedTools", "Skill(samestep:compare)")
    session = Claude(tmp_path).ask("Is the student behind?", turns, *allow, cwd=tmp_path)
    assert not session.denied
    assert "samestep, version" in session.tool_outputs[-1]
