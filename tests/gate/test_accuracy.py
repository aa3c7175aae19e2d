"""The goals, on replies that the rules were tuned on. This only catches a change for the worse."""

import subprocess
import sys

from support.needs import ROOT, sample


def meet_the_goals(*files):
    command = [sys.executable, "-m", "benchmarks.hook.accuracy", "--show", *files]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_tuning_replies():
    meet_the_goals(*(f"benchmarks/hook/replies/tuning-{name}.jsonl" for name in ("3", "4")))


def test_the_sample_replies():
    meet_the_goals(sample("replies.jsonl"))
