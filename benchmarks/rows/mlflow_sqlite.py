"""Two long runs in MLflow's SQLite store."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.harness import Trial
from benchmarks.mlflow_stores import append_rows, trial_of


@contextmanager
def trial(folder: Path, scale: float) -> Iterator[Trial]:
    yield trial_of(folder, scale, "mlflow.db", append_rows)
