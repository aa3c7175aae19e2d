"""Two long event logs."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.curves import same_last_values
from benchmarks.event_logs import read_with_accumulator, write_run
from benchmarks.harness import Trial, call, samestep, written


@contextmanager
def trial(folder: Path, scale: float) -> Iterator[Trial]:
    steps = round(100_000 * scale)

    def write(target: Path) -> None:
        write_run(target / "a", steps, seed=1)
        write_run(target / "b", steps, seed=2)

    runs = [written(folder, write) / name for name in "ab"]
    yield Trial(
        work=f"`compare`, two event logs, {steps * 10:,} scalars",
        ours=samestep("compare", "--json", *runs),
        peer_name="EventAccumulator",
        peer=call(read_with_accumulator, *runs),
        goal=20,
        check=same_last_values,
    )
