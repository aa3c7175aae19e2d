import json
import subprocess
import sys

import pytest

from support.logs import write

PATIENCE_SECONDS = 120


class Process:
    """Runs `samestep` in a process of its own, after the Python in `prelude`."""

    def start(self, *arguments, under=(), prelude="", **streams):
        program = f"{prelude}\nfrom samestep.cli.app import main\nmain()"
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
        command = [*under, sys.executable, "-c", program, *map(str, arguments)]
        return subprocess.Popen(command, stdin=subprocess.DEVNULL, text=True, **streams)

    def finish(self, started):
        try:
            out, err = started.communicate(timeout=PATIENCE_SECONDS)
        finally:
            started.kill()
        return subprocess.CompletedProcess(started.args, started.returncode, out, err)

    def __call__(self, *arguments, **options):
        return self.finish(self.start(*arguments, **options))

    def json(self, *arguments, status=0, **options):
        done = self(*arguments, "--json", **options)
        assert done.returncode == status and "Traceback" not in done.stderr, done.stderr
        return json.loads(done.stdout)

    def error(self, *arguments, **options):
        return self.json(*arguments, status=2, **options)["error"]["message"]


@pytest.fixture
def process():
    return Process()


@pytest.fixture
def runs():
    """Three runs in `runs/`. At their last step, `b` is 0.25 above `a`."""
    for name, start in (("a", 0), ("b", 0.25), ("c", 0.5)):
        rows = "".join(f"{step},{start + step / 64}\n" for step in range(1, 17))
        write(f"runs/{name}/metrics.csv", f"step,val_acc\n{rows}")
