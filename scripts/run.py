#!/usr/bin/env python3
"""Runs samestep in a private environment, which it builds on first use.

    python3 run.py compare RUN BASELINE

This file is read by whatever `python3` is, so it keeps to the syntax of Python 3.6.
"""

import os
import sys


def main() -> None:
    # Training projects often set PYTHONPATH=., and may well hold a `random.py` or a `types.py`.
    theirs = {os.path.realpath(entry) for entry in os.environ.get("PYTHONPATH", "").split(":")}
    theirs.discard(os.path.realpath(os.path.dirname(os.__file__)))
    here = os.path.dirname(os.path.realpath(__file__))
    sys.path[:] = [here] + [entry for entry in sys.path if os.path.realpath(entry) not in theirs]

    if sys.version_info < (3, 9):  # noqa: UP036
        hand_over()

    from launcher.start import start

    start(sys.argv[1:])


def hand_over() -> None:
    """Run this file again with a Python that can read the launcher."""
    import contextlib
    import subprocess

    check = "import sys; sys.exit(sys.version_info < (3, 9))"
    names = [f"python3.{minor}" for minor in range(15, 8, -1)]
    chosen = os.path.expanduser(os.environ.get("SAMESTEP_PYTHON", ""))
    for python in [chosen, *names] if chosen else names:
        with contextlib.suppress(OSError):
            if subprocess.call([python, "-I", "-c", check], stderr=subprocess.DEVNULL) == 0:
                os.execlp(python, python, "-I", *sys.argv)
    print(
        "samestep: needs Python 3.11 or newer, and found none on the path. "
        "Load one, activate a conda environment that has one, or run `uv python install 3.13`.",
        file=sys.stderr,
    )
    sys.exit(2)


if __name__ == "__main__":
    main()
