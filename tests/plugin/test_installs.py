"""Each way of installing, from outside the checkout, with the real pins and a package index."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

import lock
from support import needs
from support.claude import Claude, bash
from support.launcher import PROBE, PYTHON

UV = find_uv_bin()
SKILLS = sorted(path.parent.name for path in needs.ROOT.glob("skills/*/SKILL.md"))
MAIN_JOB = ["compare", "runs/distill", "runs/baseline", "--json"]
# Taken before each test gets folders of its own, so that uv need not download anything twice.
USERS_OWN = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}


def run(*command, cwd=None, **variables):
    env = USERS_OWN | {name: str(value) for name, value in variables.items()}
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def assert_main_job(output):
    result = json.loads(output)
    (row,) = [row for row in result["rows"] if row["metric"] == "val/acc"]
    assert row["run"]["value"] == pytest.approx(0.933, abs=5e-4)
    assert row["baseline"]["value"] == pytest.approx(0.914, abs=5e-4)
    assert result["verdict"]["winner"] is None


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """The working tree without its tests and ignored files, as a repository of its own."""
    path = tmp_path_factory.mktemp("installs") / "samestep"
    ignored = (needs.ROOT / ".gitignore").read_text().replace("/", "").split()
    ignore = shutil.ignore_patterns(".git", "tests", *ignored)
    shutil.copytree(needs.ROOT, path, symlinks=True, ignore=ignore)
    git = [needs.program("git"), "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "A copy"]):
        run(*git, *command, cwd=path, GIT_CONFIG_GLOBAL=os.devnull)
    return path


@pytest.fixture(scope="module")
def index():
    command = [UV, "pip", "compile", "--no-cache", "-"]
    if subprocess.run(command, input=b"six", env=USERS_OWN, capture_output=True).returncode:
        needs.missing("no package index is in reach")


@pytest.fixture(scope="module")
def launch(clone, index):
    """Runs a launcher with a cache that has had its first run. Claude Code gets no network."""
    cache = clone.with_name("cache")
    variables = {"XDG_CACHE_HOME": cache, "PATH": f"{Path(UV).parent}:{os.environ['PATH']}"}

    def launch(scripts, *arguments):
        return run(PYTHON, scripts / "run.py", *arguments, cwd=clone / "examples", **variables)

    launch(clone / "scripts", "--version")
    launch.variables = {"XDG_CACHE_HOME": cache, "SAMESTEP_PYTHON": None}
    return launch


@pytest.fixture
def project(tmp_path):
    shutil.copytree(needs.ROOT / "examples/runs", tmp_path / "project/runs")
    return tmp_path / "project"


def launcher_named(session):
    """Where the skill's text tells the model that the launcher is."""
    return session.seen(0).split('python3 "')[1].split('"')[0]


def main_job_in_claude(claude, prompt, launcher, project):
    turns = [bash(f'python3 "{launcher}" {" ".join(MAIN_JOB)}'), "Done."]
    session = claude.ask(prompt, turns, plugin=None, cwd=project)
    assert launcher_named(session) == str(launcher)
    assert not session.denied
    assert_main_job(session.tool_outputs[0])
    return session


def test_a_clone(clone, launch):
    assert_main_job(launch(clone / "scripts", *MAIN_JOB))
    # This imports every command.
    assert "compare" in launch(clone / "scripts", "--help")


def test_the_wandb_extra(clone, launch, tmp_path):
    shutil.copytree(clone / "scripts", tmp_path / "scripts")
    (tmp_path / "scripts/samestep/cli/commands/probe.py").write_text(PROBE)
    seen = json.loads(launch(tmp_path / "scripts", "probe", "--need", "wandb", "wandb"))
    assert seen["needed"].endswith("/layers/wandb/wandb/__init__.py")


def test_the_marketplace(clone, launch, project, tmp_path):
    claude = Claude(tmp_path, python=needs.python39(), env=launch.variables)

    def plugin(*command):
        done = claude.run("plugin", *command)
        assert done.status == 0, done.out + done.err

    plugin("marketplace", "add", clone)
    plugin("install", "samestep@samestep")
    launcher = launcher_named(claude.ask("/compare", ["Which runs?"], plugin=None, cwd=project))
    session = main_job_in_claude(claude, "/compare distill baseline", launcher, project)
    assert {f"samestep:{skill}" for skill in SKILLS} <= set(session.loaded["skills"])
    assert [(hook["hook_event"], hook["exit_code"]) for hook in session.hooks] == [("Stop", 0)]
    plugin("uninstall", "samestep@samestep")
    plugin("marketplace", "remove", "samestep")


@pytest.mark.parametrize("skill", SKILLS)
def test_a_skill_alone(clone, launch, project, tmp_path, skill):
    claude = Claude(tmp_path, env=launch.variables)
    add = [needs.npm_program("skills"), "add", clone, "--skill", skill, "-a", "claude-code", "-y"]
    env = {"HOME": str(claude.home), "PATH": str(Path(needs.program("node")).parent)}
    env |= {"DISABLE_TELEMETRY": "1", "DO_NOT_TRACK": "1"}
    subprocess.run(add, cwd=project, env=env, stdin=subprocess.DEVNULL, check=True)
    assert [path.name for path in (project / ".claude/skills").iterdir()] == [skill]
    launcher = project / ".claude/skills" / skill / "scripts/run.py"
    assert not main_job_in_claude(claude, f"/{skill}", launcher, project).hooks


def test_a_wheel_built_from_the_source_archive(clone, index, project, tmp_path):
    run(UV, "build", "--no-build-isolation", "--python", sys.executable, "-o", tmp_path, clone)
    (wheel,) = tmp_path.glob("*.whl")
    run(UV, "venv", "--python", PYTHON, tmp_path / "venv")
    run(UV, "pip", "install", "-p", tmp_path / "venv", "-c", lock.PINS / "core.txt", wheel)
    assert_main_job(run(tmp_path / "venv/bin/samestep", *MAIN_JOB, cwd=project))

    def files(package):
        found = (path for path in package.rglob("*") if "__pycache__" not in path.parts)
        return {path.relative_to(package) for path in found if path.is_file()}

    (installed,) = tmp_path.glob("venv/lib/*/site-packages/samestep")
    assert files(installed) == files(clone / "scripts/samestep")


def test_a_git_url_with_uvx(clone, index, project):
    uvx = [UV, "tool", "run", "--python", PYTHON, "-c", lock.PINS / "core.txt"]
    source = ["--from", f"git+{clone.as_uri()}", "samestep"]
    assert_main_job(run(*uvx, *source, *MAIN_JOB, cwd=project))
