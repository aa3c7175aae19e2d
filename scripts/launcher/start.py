"""From the user's `python3` to the Python that runs samestep. Every command pays for this."""

from __future__ import annotations

import contextlib
import os
import sys
from pathlib import Path

from launcher import layout
from launcher.messages import SetupError, report, say
from samestep.errors import SamestepError


def start(arguments: list[str]) -> None:
    try:
        _become(_chosen_python() or str(layout.python_of(_environment())), arguments)
    except SamestepError as error:
        sys.exit(report(error, arguments))
    except KeyboardInterrupt:
        say("interrupted")
        sys.exit(130)


def _chosen_python() -> str:
    chosen = os.environ.get("SAMESTEP_PYTHON")
    return str(Path(chosen).expanduser()) if chosen and chosen.startswith("~/") else chosen or ""


def _environment() -> Path:
    key = layout.key()
    for root in layout.roots():
        if layout.is_ours(root) and layout.is_ready(root / key):
            with contextlib.suppress(OSError):
                os.utime(root / key)  # still in use, so not to be cleared away
            return root / key

    import signal

    from launcher import build

    # Stop the installer and clear up when a caller's timeout ends us, as on Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    return build.environment(key)


def _become(python: str, arguments: list[str]) -> None:
    # These describe the user's training environment. Notebooks set MPLBACKEND to a module of it.
    theirs = ("PYTHON", "__PYVENV_LAUNCHER__", "MPLBACKEND")
    variables = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(theirs) or name in ("PYTHONNOUSERSITE", "PYTHONUSERBASE")
    }
    # Variables, not flags, so that they hold for samestep's child processes too.
    variables["PYTHONPATH"] = str(layout.SCRIPTS)
    variables["PYTHONSAFEPATH"] = "1"
    variables["SAMESTEP_LAUNCHER"] = str(layout.SCRIPTS / "run.py")
    # By path: a Python too old to know PYTHONSAFEPATH would look for `-m` in the working folder.
    program = str(layout.SCRIPTS / "launcher" / "inside.py")
    try:
        os.execvpe(python, [python, program, *arguments], variables)
    except OSError as error:
        if _chosen_python():
            advice = "Set SAMESTEP_PYTHON to a Python interpreter, or unset it."
        else:
            advice = "Set XDG_CACHE_HOME to a folder from which programs may run."
        raise SetupError(f"cannot run {python}: {error.strerror}. {advice}") from error
