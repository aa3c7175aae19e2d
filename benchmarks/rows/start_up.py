"""The bundled example, which is small enough that starting up is nearly all of the work."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.harness import ROOT, Trial, samestep


def _names_both_runs(ours: str, _: str) -> None:
    assert "distill" in ours and "baseline" in ours, ours


@contextmanager
def trial(folder: Path, scale: float) -> Iterator[Trial]:
    runs = ROOT / "examples" / "runs"
    yield Trial(
        work="`compare` on the bundled example",
        ours=samestep("compare", runs / "distill", runs / "baseline"),
        peer_name="`import pandas`",
        peer=[sys.executable, "-c", "import pandas"],
        goal=1 / 1.5,
        check=_names_both_runs,
    )
