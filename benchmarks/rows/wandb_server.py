"""A sweep on a W&B server."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.harness import Trial
from benchmarks.servers import DELAY_SECONDS, METRIC, from_tests, sweep, trial_of

_PROJECT = "team/demo"


def read_with_client() -> dict[str, float]:
    """Fetches what `rank` does: the config and every row."""
    import wandb

    last = {}
    for run in wandb.Api().runs(_PROJECT, lazy=False):
        last[run.name] = list(run.scan_history(use_cache=False))[-1][METRIC]
    return last


@contextmanager
def trial(folder: Path, scale: float) -> Iterator[Trial]:
    runs, hosted = sweep(scale), from_tests("wandb_service")
    service = hosted.Service(delay=DELAY_SECONDS)
    machine = {"e": {"writer": {"gpu_count": 1}}}
    for name, rows in runs.items():
        history = [row | {"_step": step} for step, row in rows]
        service.add(hosted.HostedRun(name, history, private=machine))
    with from_tests("loopback").serving(service) as url:
        env = {"WANDB_BASE_URL": url, "WANDB_API_KEY": hosted.KEY, "WANDB_DIR": str(folder)}
        yield trial_of(runs, f"wandb:{_PROJECT}", "W&B", read_with_client, env)
