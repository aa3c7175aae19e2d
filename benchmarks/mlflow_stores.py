"""Long runs in MLflow's local stores, and its client reading them."""

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from benchmarks.curves import METRICS, curve_rows, same_last_values
from benchmarks.harness import Trial, call, samestep, written

Point = tuple[str, float, int, int]

_START_MS = 1_767_225_600_000


def _client(store: str | Path) -> Any:
    from mlflow import MlflowClient

    os.environ["MLFLOW_ALLOW_FILE_STORE"] = "true"
    return MlflowClient(f"sqlite:///{store}" if str(store).endswith(".db") else f"file://{store}")


def read_with_client(store: str) -> list[dict[str, float]]:
    client = _client(store)
    runs = sorted(client.search_runs(["0"]), key=lambda run: run.info.run_name)
    return [
        {key: client.get_metric_history(run.info.run_id, key)[-1].value for key in METRICS}
        for run in runs
    ]


def append_rows(store: Path, run_id: str, points: Iterator[Point]) -> None:
    with closing(sqlite3.connect(store)) as db, db:
        db.executemany(
            "INSERT INTO metrics (key, value, timestamp, step, run_uuid) VALUES (?, ?, ?, ?, ?)",
            ((*point, run_id) for point in points),
        )


def append_lines(store: Path, run_id: str, points: Iterator[Point]) -> None:
    folder = store / "0" / run_id / "metrics"
    with ExitStack() as stack:
        files = {key: stack.enter_context((folder / key).open("a")) for key in METRICS}
        for key, value, ms, step in points:
            files[key].write(f"{ms} {value} {step}\n")


def trial_of(
    folder: Path, scale: float, name: str, append: Callable[[Path, str, Iterator[Point]], None]
) -> Trial:
    """The client writes each run with its first and last step; the rest takes it minutes."""
    steps = round(100_000 * scale)

    def write(target: Path) -> None:
        from mlflow.entities import Metric

        client = _client(target / name)
        for seed, run_name in enumerate("ab"):
            run_id = client.create_run("0", _START_MS, run_name=run_name).info.run_id
            points = (
                (key, value, _START_MS + 100 * step, step)
                for step, row in curve_rows(steps, seed)
                for key, value in row.items()
            )
            client.log_batch(run_id, [Metric(*next(points)) for _ in METRICS])
            append(target / name, run_id, (next(points) for _ in range((steps - 2) * len(METRICS))))
            client.log_batch(run_id, [Metric(*point) for point in points])
            client.set_terminated(run_id)

    store = written(folder, write) / name
    return Trial(
        work=f"`compare`, two runs in `{name}`, {steps * 10:,} points",
        ours=samestep("compare", "--json", f"{store}::a", f"{store}::b"),
        peer_name="MlflowClient",
        peer=call(read_with_client, store),
        goal=20,
        check=same_last_values,
    )
