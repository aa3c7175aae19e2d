"""An event file that is nearly all images: 0.5 GB, and 5 GB with `--scale 10`."""

import json
import random
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.curves import curve_rows
from benchmarks.event_logs import FILE_NAME, write_run
from benchmarks.harness import Trial, call, samestep, written

_IMAGE_BYTES = 250_000


def checksum(path: str) -> int:
    """The least that any checking reader must do. EventAccumulator takes minutes a gigabyte."""
    from google_crc32c import extend

    total = 0
    with Path(path).open("rb") as file:
        while chunk := file.read(1 << 20):
            total = extend(total, chunk)
    return total


@contextmanager
def trial(folder: Path, scale: float) -> Iterator[Trial]:
    steps = max(2, round(2_000 * scale))
    image = random.Random(0).randbytes(_IMAGE_BYTES)
    run = written(folder, lambda target: write_run(target / "run", steps, 1, image)) / "run"

    def check(ours: str, _: str) -> None:
        read = json.loads(ours)["metrics"]["val/acc"]["value"]
        pairs = zip(read, curve_rows(steps, 1), strict=True)
        assert all(abs(value - row["val/acc"]) < 1e-6 for value, (_, row) in pairs)

    yield Trial(
        work=f"`fetch`, {steps * _IMAGE_BYTES / 1e9:g} GB event file of mostly images",
        ours=samestep("fetch", "--json", run),
        peer_name="a bare checksum of the file",
        peer=call(checksum, run / FILE_NAME),
        goal=None,
        check=check,
        most_megabytes=500,
    )
