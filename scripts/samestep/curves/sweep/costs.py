"""What a run cost. What was not recorded stays unknown."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from samestep import configs
from samestep.curves import budget
from samestep.model import Arm, Axis, Run

MEMORY = re.compile(r"(?<![a-z])(?:mem|vram)(?:ory)?(?![a-z])|memoryAllocatedBytes", re.IGNORECASE)
_GPU_NAMES = ("n_gpus", "n_gpu", "num_gpus", "gpus", "gpu_count")


@dataclass(frozen=True)
class Cost:
    """For a group, the mean of one seed. `memory` is a peak, in the units of `memory_key`."""

    gpu_hours: float | None
    gpu_hours_at_position: float | None
    memory: float | None
    memory_key: str | None


def gpu_hours(run: Run, seconds: float | None) -> float | None:
    gpus = run.gpus or configs.setting(run.config, _GPU_NAMES)
    return gpus * seconds / 3600 if gpus and seconds else None


def cost_of(arm: Arm, axis: Axis, position: float | None) -> Cost:
    def seconds_to_position(run: Run) -> float | None:
        if position is None or position >= (budget.reach(run, axis) or 0):
            return run.runtime
        return budget.translate(run, position, axis, "time")

    whole = _mean(gpu_hours(run, run.runtime) for run in arm.runs)
    so_far = _mean(gpu_hours(run, seconds_to_position(run)) for run in arm.runs) if whole else None
    key = next((key for key in arm.runs[0].metrics if is_memory(key)), None)
    peaks = (
        np.fmax.reduce(run.metrics[key].value) if key and key in run.metrics else None
        for run in arm.runs
    )
    return Cost(whole, so_far, _mean(peaks), key)


@dataclass(frozen=True)
class Total:
    """What a whole sweep used, crashed runs included. `unknown` runs are not in the sum."""

    gpu_hours: float | None
    price: float | None
    unknown: int


def total(runs: Iterable[Run], price: float | None) -> Total:
    hours = [gpu_hours(run, run.runtime) for run in runs]
    known = sum(filter(None, hours)) or None
    return Total(
        known, None if known is None or price is None else known * price, hours.count(None)
    )


def is_memory(key: str) -> bool:
    """Memory that the training holds, as opposed to the host's or a percentage."""
    if key.startswith("system/"):
        return bool(re.search(r"gpu[._]0[._]memory(?:AllocatedBytes|_usage_megabytes)$", key))
    return bool(MEMORY.search(key)) and "loss" not in key


def _mean(values: Iterable[float | None]) -> float | None:
    known = list(values)
    return None if None in known else float(np.mean(np.array(known)))
