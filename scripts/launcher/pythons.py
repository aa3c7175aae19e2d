"""Finds a Python that is new enough. Its packages are neither used nor changed."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from launcher.messages import SetupError

_OLDEST, _NEWEST_WITH_WHEELS = 11, 15
_NAMES = [f"python3.{minor}" for minor in range(_NEWEST_WITH_WHEELS, _OLDEST - 1, -1)]
# Where Pythons are installed without being put on the path.
_ELSEWHERE = [
    "$UV_PYTHON_INSTALL_DIR/*/bin",
    "$HOME/.local/share/uv/python/*/bin",
    "$PYENV_ROOT/versions/*/bin",
    "$HOME/.pyenv/versions/*/bin",
    "$HOME/.local/share/mise/installs/python/*/bin",
    "$HOME/.asdf/installs/python/*/bin",
    "$HOME/*conda*/bin",
    "$HOME/*forge*/bin",
    "$HOME/*conda*/envs/*/bin",
    "$HOME/*forge*/envs/*/bin",
    "$HOME/.conda/envs/*/bin",
    "$HOME/micromamba/envs/*/bin",
]
# Many of the pinned packages have no wheels for PyPy or for free-threaded builds.
_QUESTION = """
import sys
assert sys.version_info[0] == 3 and sys.implementation.name == "cpython"
assert "t" not in sys.abiflags
import os, ssl, sqlite3, venv
print(sys.version_info[1], os.path.realpath(sys._base_executable))
"""


def find() -> str:
    """The path of the first suitable interpreter, outside any virtual environment."""
    too_new = []
    for candidate in _candidates():
        minor, path = _ask(candidate)
        if minor > _NEWEST_WITH_WHEELS:
            too_new.append(path)
        elif minor >= _OLDEST:
            return path
    if too_new:
        return too_new[0]
    raise SetupError(
        f"needs Python 3.{_OLDEST} or newer, with its ssl and sqlite3 modules, and found none "
        f"(`python3` is {sys.version.split()[0]}). Install one beside your own, which stays as it "
        "is: `uv python install 3.13`, `conda create -n py313 python=3.13` or `brew install "
        "python`. On a cluster, `module load` one."
    )


def _candidates() -> Iterator[str]:
    yield sys.executable
    folders = os.get_exec_path()
    for pattern in _ELSEWHERE:
        variable, _, rest = pattern[1:].partition("/")
        if base := os.environ.get(variable):
            folders += sorted(map(str, Path(base).glob(rest)), reverse=True)
    # A relative entry of PATH would find programs in the user's working folder.
    for folder in filter(os.path.isabs, dict.fromkeys(folders)):
        paths = (f"{folder}/{name}" for name in [*_NAMES, "python3"])
        yield from (path for path in paths if os.access(path, os.X_OK))


def _ask(python: str) -> tuple[int, str]:
    """Its minor version and real path. Names prove nothing: a version manager's shim may fail."""
    try:
        answer = subprocess.check_output(
            [python, "-I", "-c", _QUESTION],
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=30,
        )
        minor, path = os.fsdecode(answer).strip().split(" ", 1)
        return int(minor), path
    except (OSError, ValueError, subprocess.SubprocessError):
        return 0, python
