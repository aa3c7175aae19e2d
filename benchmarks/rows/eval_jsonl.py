"""`eval` on a million predictions a side, saved as JSON Lines."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.eval_items import trial_of
from benchmarks.harness import Trial


@contextmanager
def trial(folder: Path, scale: float) -> Iterator[Trial]:
    yield trial_of("jsonl", folder, scale)
