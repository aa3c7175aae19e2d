"""From the user's `python3` to the Python that runs samestep. Every command pays for this."""

from __future__ import annotations

import os
import sys

from launcher import layout
from launcher.messages import SetupError, report, say
from samestep.errors import SamestepError


def start(arguments: list[str]) -> None:
    try:
        _become(_chosen_python() or layout.python_of(_environment()), arguments)
    except SamestepError as error:
        sys.exit(report(error, arguments))
    except KeyboardInterrupt:
        say("interrupted")
        sys.exit(130)


def _chosen_python() -> str:
    return os.path.expanduser(os.environ.get("SAMESTEP_PYTHON", ""))


def _environment() -> str:
    key = layout.key()
    for root in layout.roots():
        home = os.path.join(root, key)
        if layout.is_ours(root) and layout.is_ready(home):
            try:  # noqa: SIM105 (contextlib is slow to import)
                os.utime(home)  # still in use, so not to be cleared away
            except OSError:
                pass
            return home

    import signal

    from launcher import build

    # Stop the installer and clear up when a caller's timeout ends us, as on Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    return str(build.environment(key))


def _become(python: str, arguments: list[str]) -> None:
    # These describe the user's training environment. Notebooks set MPLBACKEND to a module of it.
    theirs = ("PYTHON", "__PYVENV_LAUNCHER__", "MPLBACKEND")
    variables = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(theirs) or name in ("PYTHONNOUSERSITE", "PYTHONUSERBASE")
    }
    # Variables, not flags, so that they hold for samestep's child processes too.
    variables["PYTHONPATH"] = layout.SCRIPTS
    variables["PYTHONSAFEPATH"] = "1"
    variables["SAMESTEP_LAUNCHER"] = f"{layout.SCRIPTS}/run.py"
    # By path: a Python too old to know PYTHONSAFEPATH would look for `-m` in the working folder.
    program = f"{layout.SCRIPTS}/launcher/inside.py"
    try:
        os.execvpe(python, [python, program, *arguments], variables)
    except OSError as error:
        if _chosen_python():
            advice = "Set SAMESTEP_PYTHON to a Python interpreter, or unset it."
        else:
            advice = "Set XDG_CACHE_HOME to a folder from which programs may run."
        raise SetupError(f"cannot run {python}: {error.strerror}. {advice}") from error
