"""Regenerate the pinned requirements from pyproject.toml.

    .venv/bin/python tests/lock.py [--upgrade | --upgrade-package NAME]

Everything is resolved once, for every platform, into tests/requirements.txt. The launcher's pins
are subsets of that, so users get the versions that were tested. Pins move only when they must.
"""

import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
EVERYTHING = ROOT / "tests" / "requirements.txt"
PINS = ROOT / "scripts" / "launcher" / "pins"
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))


def wanted():
    """What pyproject.toml asks of each lock file."""
    core, extras = PROJECT["project"]["dependencies"], PROJECT["project"]["optional-dependencies"]
    layers = {PINS / f"{name}.txt": asked for name, asked in {"core": core, **extras}.items()}
    shipped = [requirement for asked in layers.values() for requirement in asked]
    return {EVERYTHING: shipped + PROJECT["dependency-groups"]["dev"], **layers}


def resolve(requirements, *options):
    oldest = PROJECT["project"]["requires-python"].removeprefix(">=")
    command = [sys.executable, "-m", "uv", "pip", "compile", "-", "--universal"]
    command += ["--python-version", oldest, "--no-header", "--no-annotate", *options]
    asked = "\n".join(requirements)
    done = subprocess.run(command, input=asked, stdout=subprocess.PIPE, text=True, check=True)
    return done.stdout.splitlines()


def main(options):
    core = []
    for path, requirements in wanted().items():
        if path == EVERYTHING:
            pins = resolve(requirements, "--output-file", path, *options)
        else:
            # An extra is installed on top of the core, so it lists only what the core lacks.
            pins = resolve(requirements, "--constraints", EVERYTHING)
            pins = [pin for pin in pins if pin not in core]
            core = core or pins
        path.write_text("\n".join(["# Written by tests/lock.py.", *pins, ""]), encoding="utf-8")


if __name__ == "__main__":
    main(sys.argv[1:])
