"""The launcher on machines set up in different ways."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from samestep.project import validator
from support import needs
from support.launcher import PYTHON, bare_python, snapshot


def test_the_first_run_shows_progress_and_later_runs_are_silent(user):
    first = user.probe("a b", "*", stdin="piped")
    assert (first["words"], first["stdin"]) == (["a b", "*"], "piped")
    assert "first run" in first["err"] and "with uv" in first["err"]
    (environment,) = user.cached()
    assert first["prefix"] == str(environment)
    assert list(environment.glob("layers/core/click/__pycache__/testing.*.pyc"))

    user.put("uv", None)
    assert user.probe()["err"] == ""
    assert [path.name for path in user.home.iterdir()] == [".cache"]
    assert not snapshot(user.project) and not snapshot(user.tmp)


def test_the_command_replaces_the_launcher_so_signals_and_status_are_its_own(user):
    process = user.start("probe", "--status", "1")
    assert json.loads(process.communicate()[0])["pid"] == process.pid
    assert process.returncode == 1


@pytest.mark.parametrize("installer", ["uv", "pip"])
def test_python_39_on_the_path_and_a_newer_one_elsewhere(user, installer):
    user.put("python3", needs.python39())
    user.put_script("python3.13", "echo 'pyenv: python3.13: command not found' >&2; exit 127")
    if installer == "pip":
        user.put("uv", None)
    elsewhere = user.home / "miniforge3/envs/other/bin"
    elsewhere.mkdir(parents=True)
    (elsewhere / "python3").symlink_to(PYTHON)
    seen = user.probe("--need", "six", "demo")
    assert seen["base"] == sys.base_prefix
    assert seen["err"].count(f"with {installer}") == 2


def test_with_no_new_python_it_says_how_to_get_one(user):
    user.put("python3", needs.python39())
    message = user.error()
    assert "3.11 or newer" in message and "is 3.9." in message and "uv python install" in message


def test_python_36_hands_over_to_a_newer_one_or_says_how_to_get_one(user, environment):
    user.put("python3", needs.python36())
    assert "3.11 or newer" in user.error()
    (user.home / "env").symlink_to(sys.prefix)
    assert user.probe(SAMESTEP_PYTHON="~/env/bin/python")["prefix"] == str(user.home / "env")
    user.put("python3.9", needs.python39())
    seen = user.probe("a b", stdin="piped")
    assert (seen["prefix"], seen["words"], seen["stdin"]) == (str(environment), ["a b"], "piped")


def test_the_training_environment_is_neither_used_nor_changed(user, tmp_path):
    training = tmp_path / "training"
    user.put_script("python3", f'exec "{bare_python(training)}" "$@"')
    (packages,) = training.glob("lib/*/site-packages")
    (packages / "click.py").write_text("raise SystemExit('theirs')")
    (tmp_path / "constraints.txt").write_text("click==1.0\n")
    before = snapshot(training)
    theirs = dict.fromkeys(("VIRTUAL_ENV", "PIP_PREFIX", "PIP_TARGET", "UV_PYTHON"), training)
    theirs |= dict.fromkeys(("PIP_CONSTRAINT", "UV_CONSTRAINT"), tmp_path / "constraints.txt")
    theirs |= {"PIP_USER": 1, "PIP_REQUIRE_VIRTUALENV": 1, "UV_SYSTEM_PYTHON": 1}

    with_uv = user.probe(**theirs)
    assert "with pip" not in with_uv["err"]
    user.put("uv", None)
    with_pip = user.probe("--need", "six", "demo", **theirs)
    assert with_pip["needed"].startswith(str(user.cache))
    assert not [entry for entry in with_pip["path"] if str(training) in entry]
    assert snapshot(training) == before


@pytest.mark.parametrize("variables", [{}, {"SAMESTEP_PYTHON": sys.executable}])
def test_nothing_is_imported_from_the_working_folder(user, tmp_path, variables):
    # Bare, since the start-up files of installed packages import things before any script runs.
    user.put_script("python3", f'exec "{bare_python(tmp_path / "bare")}" "$@"')
    for name in ("click", "json", "launcher", "pathlib", "random", "samestep", "signal", "venv"):
        (user.project / f"{name}.py").write_text(f"raise SystemExit('imported their {name}')")
    (user.project / "uv.toml").write_text("not = [toml")
    seen = user.probe(PYTHONPATH=f".:{user.project}:", **variables)
    assert not {"", ".", str(user.project)} & set(seen["path"])
    assert "with pip" not in seen["err"]


def test_linked_and_copied_skills_share_one_environment(user, environment, tmp_path):
    scripts = user.launcher.parent
    (tmp_path / "linked").symlink_to(scripts)
    shutil.copytree(scripts, tmp_path / "a copy")
    user.launcher = tmp_path / "linked/run.py"
    seen = user.probe()
    assert seen["prefix"] == str(environment) and str(scripts) in seen["path"]
    user.launcher = tmp_path / "a copy/run.py"
    seen = user.probe()
    assert seen["err"] == "" and str(tmp_path / "a copy") in seen["path"]


def test_new_pins_get_a_new_environment_and_long_unused_ones_go(user, environment, tmp_path):
    stale, recent = user.cache / "stale", user.cache / "recent"
    for folder in (stale, recent):
        (folder / "layers").mkdir(parents=True)
    os.utime(stale, (0, 0))
    shutil.copytree(user.launcher.parent, tmp_path / "next")
    with (tmp_path / "next/launcher/pins/core.txt").open("a") as pins:
        pins.write("six\n")
    user.launcher = tmp_path / "next/run.py"
    second = Path(user.probe()["prefix"])
    assert user.cached() == sorted([environment, second, recent])


def test_an_extra_is_added_when_first_needed_and_the_command_goes_on(user):
    environment = Path(user.probe()["prefix"])
    assert not list(environment.rglob("six.py"))
    first = user.probe("--need", "six", "demo", stdin="read before the install")
    assert "adding the `demo` extra" in first["err"]
    assert first["stdin"] == "read before the install"
    again = user.probe("--need", "six", "demo")
    assert (again["err"], again["needed"]) == ("", first["needed"])


def test_samestep_python_needs_no_installer_network_or_cache(user):
    user.put("python3", needs.python39())
    user.put("uv", None)
    seen = user.probe(SAMESTEP_PYTHON=sys.executable)
    assert (seen["prefix"], seen["err"]) == (sys.prefix, "")
    assert not snapshot(user.home)


def test_samestep_python_that_is_absent_old_or_incomplete(user, tmp_path):
    assert "SAMESTEP_PYTHON" in user.error(SAMESTEP_PYTHON=tmp_path / "absent")
    assert "names Python 3.9" in user.error(SAMESTEP_PYTHON=needs.python39())

    message = user.error(SAMESTEP_PYTHON=bare_python(tmp_path / "bare"))
    assert "`click`" in message and "pip install -r" in message and "core.txt" in message
    message = user.error("--need", "absent", "demo", SAMESTEP_PYTHON=sys.executable)
    assert "`demo` extra" in message and "demo.txt" in message


def test_its_errors_keep_the_json_contract(user):
    done = user.run("probe", "--json", SAMESTEP_PYTHON="absent")
    assert done.returncode == 2
    validator("error").validate(json.loads(done.stdout))
