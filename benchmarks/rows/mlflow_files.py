"""Two long runs in MLflow's file store."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.harness import Trial
from benchmarks.mlflow_stores import append_lines, trial_of


@contextmanager
def trial(folder: Path, scale: float) -> Iterator[Trial]:
    yield trial_of(folder, scale, "mlruns", append_lines)
