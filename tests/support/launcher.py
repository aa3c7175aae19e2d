"""A copy of scripts/ with tiny pins, so that a whole install takes a second and no network.

The launcher, uv and pip are the real ones. The copy has one more command, `probe`.
"""

import json
import os
import shutil
import subprocess
import sys
import venv
import zipfile
from importlib import metadata
from pathlib import Path

from uv import find_uv_bin

from support.needs import ROOT

PYTHON = os.path.realpath(sys.executable)
PROBE = """
import json, os, sys
import click
from samestep import extras

@click.command("probe")
@click.option("--need", nargs=2)
@click.option("--crash", is_flag=True)
@click.option("--status", default=0)
@click.argument("words", nargs=-1)
def command(need, crash, status, words):
    facts = {"stdin": sys.stdin.read(), "words": words, "pid": os.getpid(), "path": sys.path}
    facts |= {"prefix": sys.prefix, "click": click.__file__, "base": sys.base_prefix}
    if need:
        facts["needed"] = extras.require(*need, "The probe").__file__
    if crash:
        raise RuntimeError("a bug")
    print(json.dumps(facts))
    sys.exit(status)
"""


def copy_scripts(destination):
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "scripts", destination, ignore=ignore)
    (destination / "samestep/cli/commands/probe.py").write_text(PROBE)


def _repack(name, folder):
    """Make a wheel of an installed pure-Python package, and return its pin."""
    package = metadata.distribution(name)
    with zipfile.ZipFile(folder / f"{name}-{package.version}-py3-none-any.whl", "w") as wheel:
        for file in package.files:
            if file.suffix != ".pyc":
                wheel.write(file.locate(), str(file))
    return f"{name}=={package.version}\n"


def miniature(folder):
    """Fill `folder` with scripts/ and the wheels/ that its pins name."""
    copy_scripts(folder / "scripts")
    pins, wheels = folder / "scripts/launcher/pins", folder / "wheels"
    shutil.rmtree(pins)
    pins.mkdir()
    wheels.mkdir()
    (pins / "core.txt").write_text(_repack("click", wheels))
    (pins / "demo.txt").write_text(_repack("six", wheels))
    return folder


class User:
    """Someone with a home, a project and nothing on the path but `python3` and `uv`."""

    def __init__(self, folder, plugin):
        self.home, self.project, self.bin, self.tmp = (
            folder / name for name in ("my home", "project", "bin", "tmp")
        )
        for path in (self.home, self.project, self.bin, self.tmp):
            path.mkdir()
        self.launcher = plugin / "scripts" / "run.py"
        self.cache = self.home / ".cache/samestep/environments"
        self.put("python3", PYTHON)
        self.put("uv", find_uv_bin())
        wheels = str(plugin / "wheels")
        self.env = {"HOME": str(self.home), "PATH": str(self.bin), "TMPDIR": str(self.tmp)}
        self.env |= {"SAMESTEP_TRACEBACK": "1"}
        self.env |= {"UV_OFFLINE": "1", "UV_FIND_LINKS": wheels}
        self.env |= {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": wheels}

    def put(self, name, program):
        """Link a program onto the path, or take it off with None."""
        (self.bin / name).unlink(missing_ok=True)
        if program:
            (self.bin / name).symlink_to(program)

    def put_script(self, name, text):
        self.put(name, None)
        (self.bin / name).write_text(f"#!/bin/sh\n{text}\n")
        (self.bin / name).chmod(0o755)

    def start(self, *arguments, under=(), stdin=subprocess.DEVNULL, **variables):
        return subprocess.Popen(
            [*under, self.bin / "python3", self.launcher, *arguments],
            cwd=self.project,
            env=self.env | {name: str(value) for name, value in variables.items()},
            text=True,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )

    def run(self, *arguments, stdin="", **options):
        process = self.start(*arguments, stdin=subprocess.PIPE, **options)
        out, err = process.communicate(stdin, timeout=180)
        return subprocess.CompletedProcess(arguments, process.returncode, out, err)

    def probe(self, *arguments, **options):
        """What the command saw, with the launcher's messages under `err`."""
        done = self.run("probe", *arguments, **options)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout) | {"err": done.stderr}

    def error(self, *arguments, **options):
        done = self.run("probe", *arguments, **options)
        assert (done.returncode, done.stdout) == (2, ""), done.stderr
        assert "Traceback" not in done.stderr
        return done.stderr

    def cached(self):
        """The folders in the cache: environments, and drafts of them."""
        return sorted(path for path in self.cache.iterdir() if path.is_dir())


def bare_python(folder):
    """The interpreter of a new virtual environment that has no packages."""
    venv.create(folder, symlinks=True)
    return folder / "bin" / "python"


def snapshot(folder):
    return {path: path.lstat().st_mtime_ns for path in Path(folder).rglob("*")}
