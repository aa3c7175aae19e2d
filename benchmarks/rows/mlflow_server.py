"""A sweep on an MLflow server."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.curves import METRICS
from benchmarks.harness import Trial
from benchmarks.servers import DELAY_SECONDS, METRIC, from_tests, sweep, trial_of


def read_with_client() -> dict[str, float]:
    """Fetches what `rank` does: the config and every metric's history, one request a metric."""
    from mlflow import MlflowClient

    client, last = MlflowClient(), {}
    for run in client.search_runs(["0"]):
        histories = {key: client.get_metric_history(run.info.run_id, key) for key in METRICS}
        last[str(run.info.run_name)] = histories[METRIC][-1].value
    return last


@contextmanager
def trial(folder: Path, scale: float) -> Iterator[Trial]:
    runs = sweep(scale)
    by_key = {
        name: {key: [(step, row[key]) for step, row in rows] for key in METRICS}
        for name, rows in runs.items()
    }
    service = from_tests("mlflow_service").Service(by_key, DELAY_SECONDS)
    with from_tests("loopback").serving(service) as url:
        yield trial_of(runs, "mlflow:", "MLflow", read_with_client, {"MLFLOW_TRACKING_URI": url})
