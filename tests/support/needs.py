"""Things that a test may need and a fresh machine may lack."""

import functools
import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"


def missing(reason):
    """Skip the test, or fail it where everything is meant to be installed."""
    if os.environ.get("SAMESTEP_TESTS_REQUIRE_ALL"):
        pytest.fail(reason)
    pytest.skip(reason)


def program(*names):
    """The path of the first of these programs that is installed."""
    for name in names:
        if found := shutil.which(name):
            return found
    return missing(f"{names[0]} is not installed")


def npm_program(name):
    """A program of the project's own npm install, never one of the user's."""
    path = ROOT / "tests" / "node" / "node_modules" / ".bin" / name
    return str(path) if path.exists() else missing(f"{name} needs `npm ci` in tests/node")


def python39():
    """A real Python 3.9, the oldest that the hook and the launcher run on."""
    return _python(9) or missing("Python 3.9 is not installed")


def python36():
    """The `python3` of many clusters, which only has to find a newer one."""
    return _python(6) or missing("Python 3.6 is not installed")


@functools.cache
def _python(minor):
    # pyenv puts a `python3.9` on the path that fails unless that version is selected.
    pyenv = Path.home().glob(f".pyenv/versions/3.{minor}.*/bin/python")
    ask = f"import sys; assert sys.version_info[:2] == (3, {minor}); print(sys.executable)"
    for candidate in filter(None, [shutil.which(f"python3.{minor}"), *pyenv]):
        answer = subprocess.run([candidate, "-I", "-c", ask], capture_output=True, text=True)
        if answer.returncode == 0:
            return os.path.realpath(answer.stdout.strip())
    return None


def sample(relative):
    """A file or folder of the sample data, which is not part of a public clone."""
    if not SHARED.is_dir():
        pytest.skip("the sample data in ../shared is absent")
    return SHARED / "data" / relative
