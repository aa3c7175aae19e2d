"""Jobs that are shared out among processes."""

import subprocess
import sys

import pytest

SCRIPT = """
import os
from samestep import processes, progress
processes.allowed = True
os.sched_getaffinity = lambda _: range(3)
parent = os.getpid()

# A progress bar must leave no thread behind, which would rule out forking.
progress._QUIET_SECONDS = -1
with progress.progress("Reading", 1, "run") as advance:
    advance(1)

def work(item):
    {fault}
    return item * item, os.getpid()

results, workers = zip(*processes.in_processes(work, range(200)))
print(list(results) == [item * item for item in range(200)], len(set(workers)))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
@pytest.mark.parametrize(
    ("fault", "printed"),
    [
        ("pass", "True 3"),
        ("if item == 199 and os.getpid() != parent: os.kill(os.getpid(), 9)", "True 2"),
        ("if item == 199: raise ValueError('the last')", "ValueError: the last"),
    ],
    ids=["in order", "a killed child's share is redone", "an error is raised in the parent"],
)
def test_no_result_is_lost(fault, printed):
    command = [sys.executable, "-c", SCRIPT.format(fault=fault)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.stdout or done.stderr).splitlines()[-1] == printed
