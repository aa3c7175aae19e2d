"""A sweep of small event logs."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.event_logs import write_run
from benchmarks.harness import Trial, call, samestep, written

_STEPS, _METRIC = 400, "val/acc"


def read_with_tbparse(folder: str) -> dict[str, float]:
    from tbparse import SummaryReader

    table = SummaryReader(folder, extra_columns={"dir_name"}).scalars
    last = table[(table["tag"] == _METRIC) & (table["step"] == _STEPS)]
    return dict(zip(last["dir_name"], last["value"], strict=True))


def _same_values(ours: str, peer: str) -> None:
    assert {run["name"]: run["value"] for run in json.loads(ours)["runs"]} == json.loads(peer)


@contextmanager
def trial(folder: Path, scale: float) -> Iterator[Trial]:
    runs = max(2, round(500 * scale))

    def write(target: Path) -> None:
        for seed in range(runs):
            write_run(target / f"trial{seed}", _STEPS, seed)

    sweep = written(folder, write)
    yield Trial(
        work=f"`rank`, {runs:,} event logs of {_STEPS * 5:,} scalars",
        ours=samestep("rank", "--json", "--metric", _METRIC, *sorted(sweep.iterdir())),
        peer_name="tbparse",
        peer=call(read_with_tbparse, sweep),
        goal=20,
        check=_same_values,
    )
