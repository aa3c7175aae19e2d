"""Runs uv or pip, with the user's index settings and none of their other ones."""

from __future__ import annotations

import errno
import os
import shutil
import subprocess
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from launcher.messages import SetupError, say

_HEARTBEAT_SECONDS = 15
# These would send packages to another place, or ask for the training environment's versions.
_NOT_FOR_US = (
    *("CONDA_PREFIX", "PYTHON", "VIRTUAL_ENV", "__PYVENV_LAUNCHER__"),
    *("PIP_PREFIX", "PIP_PYTHON", "PIP_REQUIRE", "PIP_ROOT", "PIP_TARGET", "PIP_USER"),
    *("UV_CONSTRAINT", "UV_EXCLUDE", "UV_OVERRIDE", "UV_PYTHON", "UV_REQUIRE_HASHES"),
    *("UV_LINK_MODE", "UV_SYSTEM_PYTHON"),
)


class _StepError(Exception):
    """A program failed. The message is the end of what it printed."""


def venv(python: str, folder: Path, scratch: Path) -> None:
    """An empty environment. Without pip, this works where `python3-venv` is not installed."""
    try:
        _run([python, "-I", "-m", "venv", "--without-pip", folder], scratch)
    except _StepError as error:
        raise SetupError(f"{python} could not make a virtual environment:\n{error}") from error


def packages(python: Path, pins: str, target: Path, scratch: Path) -> None:
    """Install exactly `pins` into the new folder `target`, and byte-compile them."""
    # The lock is complete, and wheels run no code as they install. A shared cache would link
    # our files to those of the user's other environments.
    options = ["--no-deps", "--only-binary", ":all:", "--no-cache-dir", "--quiet"]
    complaints = []
    for name, installer in _installers(python, scratch):
        say(f"installing pinned packages with {name}.")
        try:
            _run([*installer, *options, "--target", target, "-r", pins], scratch)
        except _StepError as error:
            complaints.append(f"{name}: {error}")
            shutil.rmtree(target, ignore_errors=True)
        else:
            _compile(python, target, scratch)
            return
    reasons = "\n".join(complaints) or f"{python.resolve()} has no pip, and uv is not on the path."
    raise SetupError(
        f"could not install the packages in {pins}.\n{reasons}\nCheck the network and run the "
        "command again. With no network, or no wheels for this system, set SAMESTEP_PYTHON to a "
        "Python that already has such packages."
    )


def _installers(python: Path, scratch: Path) -> Iterator[tuple[str, list[str | Path]]]:
    """uv is faster. pip comes next even so, because only it knows a mirror named in pip.conf."""
    if uv := shutil.which("uv"):
        yield "uv", [Path(uv).absolute(), "pip", "install", "--python", python]
    pip = ["-I", "-m", "pip", "install", "--no-compile", "--no-user", "--no-input"]
    base, with_pip = python.resolve(), scratch / "pip"
    if _succeeds([base, "-I", "-m", "pip", "--version"], scratch):
        yield "pip", [base, *pip]
    elif _succeeds([base, "-I", "-m", "venv", with_pip], scratch):
        yield "pip", [with_pip / "bin" / "python", *pip]


def _compile(python: Path, target: Path, scratch: Path) -> None:
    say("compiling them, so that commands start quickly.")
    # Half of the files are the libraries' own tests. A file that fails here compiles on import.
    workers = str(min(os.cpu_count() or 1, 8))
    skipped = f"{target.name}/[^/]+/(.*/)?tests/"
    options = ["-qq", "-j", workers, "-x", skipped]
    _succeeds([python, "-I", "-m", "compileall", *options, target], scratch)


def _succeeds(command: Sequence[str | Path], scratch: Path) -> bool:
    try:
        _run(command, scratch)
    except _StepError:
        return False
    return True


def _start(command: Sequence[str | Path], scratch: Path) -> subprocess.Popen[bytes]:
    variables = {k: v for k, v in os.environ.items() if not k.startswith(_NOT_FOR_US)}
    # An empty constraints file overrides one that pip.conf names.
    variables.update(PIP_CONSTRAINT=os.devnull, PIP_DISABLE_PIP_VERSION_CHECK="1")
    variables.update(TMPDIR=str(scratch), NO_COLOR="1")
    try:
        return subprocess.Popen(
            command,
            cwd=scratch,  # not the project, whose uv.toml might name another index
            env=variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
    except OSError as error:
        raise _StepError(f"cannot run {command[0]}: {error.strerror}") from error


def _run(command: Sequence[str | Path], scratch: Path) -> None:
    with _start(command, scratch) as process:
        try:
            output = _output_of(process)
        finally:
            process.kill()
    if process.returncode == 0:
        return
    for code in (errno.ENOSPC, errno.EDQUOT):
        if os.strerror(code) in " ".join(output.split()):
            raise OSError(code, os.strerror(code))
    lines = [line.strip()[:300] for line in output.splitlines() if line.strip()]
    raise _StepError("\n".join(lines[-4:]) or f"exit status {process.returncode}")


def _output_of(process: subprocess.Popen[bytes]) -> str:
    began = time.monotonic()
    while True:
        try:
            return process.communicate(timeout=_HEARTBEAT_SECONDS)[0].decode(errors="replace")
        except subprocess.TimeoutExpired:
            say(f"still working ({time.monotonic() - began:.0f} s).")
