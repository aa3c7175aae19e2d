"""The bundled runs, as TensorBoard's own reader sees them."""

import runpy
import sys

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from support.needs import ROOT

RUNS = ROOT / "examples" / "runs"


def curve(run, metric):
    events = EventAccumulator(str(run)).Reload().Scalars(metric)
    return {event.step: event.value for event in events}


def test_aligning_the_runs_flips_the_sign():
    student, baseline = (curve(RUNS / name, "val/acc") for name in ("distill", "baseline"))
    assert baseline[max(student)] < student[max(student)] < baseline[max(baseline)]


def test_the_runs_are_what_their_script_writes(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["train.py", str(tmp_path)])
    runpy.run_path(str(ROOT / "examples" / "train.py"), run_name="__main__")
    for name in ("baseline", "distill"):
        shipped, fresh = RUNS / name, tmp_path / name
        assert (fresh / "config.yaml").read_text() == (shipped / "config.yaml").read_text()
        # Another processor rounds differently, and the teacher's training magnifies that.
        assert curve(fresh, "val/loss") == pytest.approx(curve(shipped, "val/loss"), rel=0.03)
