"""The made-up training curves that the rows write, and the check of a comparison of them."""

import json
import math
from collections.abc import Iterator

METRICS = ("train/loss", "train/grad_norm", "lr", "val/loss", "val/acc")


def curve_rows(steps: int, seed: int) -> Iterator[tuple[int, dict[str, float]]]:
    """Every metric at each step from 1 to `steps`."""
    for step in range(1, steps + 1):
        loss = 0.5 + 2 * math.exp(-4 * step / steps) + 0.02 * math.sin(step * 12.9898 + seed)
        values = (
            loss,
            1 + loss / 3,
            1e-3 * (1 - step / steps),
            loss + 0.1,
            0.4 / loss + seed / 1e4,
        )
        yield step, dict(zip(METRICS, values, strict=True))


def same_last_values(ours: str, peer: str) -> None:
    """`ours` is `compare --json` of two equally long runs; `peer` is each run's last values."""
    rows = {row["metric"]: row for row in json.loads(ours)["rows"]}
    assert {"train/loss", "val/acc"} <= set(rows), list(rows)
    for side, last in zip(("run", "baseline"), json.loads(peer), strict=True):
        for metric in set(rows) & set(METRICS):
            assert rows[metric][side]["value"] == last[metric], (rows[metric], last)
