"""Runs the command, in the environment that `start` chose, and supplies what it finds missing."""

from __future__ import annotations

import importlib
import os
import sys
from pathlib import Path

from launcher import layout
from launcher.messages import SetupError, report, say

_REPAIRED = "SAMESTEP_REPAIRED"


def main() -> None:
    if os.environ.get("SAMESTEP_PYTHON"):
        try:
            _run_in_the_users_python()
        except SetupError as error:
            sys.exit(report(error, sys.argv[1:]))
    else:
        _run_in_our_environment(Path(sys.executable).parents[1])


def _run_command() -> None:
    from samestep import extras
    from samestep.cli import app

    extras.provider = _refuse_extra if os.environ.get("SAMESTEP_PYTHON") else _add_extra
    app.main()


def _run_in_the_users_python() -> None:
    if sys.version_info < (3, 11):
        raise SetupError(
            f"SAMESTEP_PYTHON names Python {sys.version.split()[0]} ({sys.executable}), and "
            "samestep needs 3.11 or newer. Name a newer one, or unset it."
        )
    try:
        _run_command()
    except ModuleNotFoundError as error:
        raise _lacks(f"the module `{error.name}`", layout.CORE) from error


def _refuse_extra(extra: str) -> None:
    raise _lacks(f"the `{extra}` extra", extra)


def _lacks(what: str, layer: str) -> SetupError:
    import shlex

    command = [sys.executable, "-m", "pip", "install", "-r", layout.pins_of(layer)]
    return SetupError(
        f"the Python named in SAMESTEP_PYTHON lacks {what}, and samestep does not install into "
        f"it. Unset SAMESTEP_PYTHON, or run:\n{shlex.join(command)}"
    )


def _add_extra(extra: str) -> None:
    from launcher import build

    layer = build.extra(Path(sys.executable).parents[1], extra)
    if str(layer) not in sys.path:
        sys.path.append(str(layer))
    importlib.invalidate_caches()


def _run_in_our_environment(environment: Path) -> None:
    started_in = _identity(environment)
    try:
        _run_command()
    except Exception:
        # Clean-up jobs delete files from caches. Looking is too slow for every start.
        from launcher import build

        if os.environ.get(_REPAIRED):
            raise
        build.discard_if_damaged(environment)
        if _identity(environment) == started_in:
            raise
        say("the environment was damaged; starting again.")
        os.environ[_REPAIRED] = "1"
        launcher = os.environ["SAMESTEP_LAUNCHER"]
        python = getattr(sys, "_base_executable", sys.executable)
        os.execv(python, [python, "-I", launcher, *sys.argv[1:]])


def _identity(environment: Path) -> int | None:
    """Changes when this process, or another, discards the environment."""
    try:
        return (environment / "pyvenv.cfg").stat().st_mtime_ns
    except OSError:
        return None


if __name__ == "__main__":
    main()
