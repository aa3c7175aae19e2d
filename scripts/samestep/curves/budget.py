"""How far a run has come, how far it was meant to go, and how much it sees in a step."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from samestep import configs
from samestep.curves.metric_names import meaning
from samestep.model import DIED, Arm, Axis, Run, Series

_GLOBAL_BATCH = (
    "global_batch_size",
    "global_train_batch_size",
    "effective_batch_size",
    "total_batch_size",
    "total_train_batch_size",
    "ims_per_batch",
)
_BATCH = (
    "per_device_train_batch_size",
    "per_gpu_train_batch_size",
    "micro_batch_size",
    "local_batch_size",
    "train_batch_size",
    "per_device_batch_size",
    "device_batch_size",
    "device_train_batch_size",
    "train_micro_batch_size_per_gpu",
    "per_gpu_batch_size",
    "batch_size_per_device",
    "batch_size_per_gpu",
    "samples_per_gpu",
    "batch_size",
    "batchsize",
    "batch",
    "bs",
    "bsz",
)
_ACCUMULATION = (
    "gradient_accumulation_steps",
    "accumulate_grad_batches",
    "grad_accum_steps",
    "grad_accumulation_steps",
    "accumulation_steps",
    "gradient_accumulation",
    "grad_accumulation",
    "grad_accum",
    "accum_steps",
    "accum_iter",
    "accumulative_counts",
    "update_freq",
)
_WORKERS = (
    "world_size",
    "num_processes",
    "n_gpus",
    "n_gpu",
    "num_gpus",
    "nproc_per_node",
    "devices",
    "gpus",
)
_SEQUENCE = (
    "max_seq_length",
    "max_seq_len",
    "seq_length",
    "seq_len",
    "sequence_length",
    "block_size",
    "context_length",
)
# A scheduler has a patience too, which ends nothing.
_PATIENCE = (
    "early_stopping_patience",
    "early_stop_patience",
    "es_patience",
    "early_stopping.patience",
    "early_stop.patience",
    "^patience",
    "train.patience",
    "training.patience",
)


def reach(run: Run, axis: Axis) -> float | None:
    """The furthest position at which the run has logged anything."""
    ends = []
    for series in run.metrics.values():
        positions = series.axis(axis)
        if positions is not None and len(positions):
            last = positions.item(-1)
            ends.append(float(np.fmax.reduce(positions) if math.isnan(last) else last))
    return max((end for end in ends if not math.isnan(end)), default=None)


def translate(run: Run, position: float, source: Axis, wanted: Axis) -> float | None:
    """The same moment of training on another axis, where the run's own log tells it."""
    if source == wanted:
        return position
    sparsest_first = sorted(run.metrics.values(), key=len)
    found = (translate_in(series, position, source, wanted) for series in sparsest_first)
    return next((place for place in found if place is not None), None)


def translate_in(series: Series, position: float, source: Axis, wanted: Axis) -> float | None:
    """Like `translate`, by one metric alone."""
    here, there = series.axis(source), series.axis(wanted)
    if here is None or there is None or not here[0] <= position <= here[-1]:
        return None
    if wanted == "step" != source and series.step_counts == "epochs":
        return None
    after = int(here.searchsorted(position))
    near = slice(max(after - 1, 0), after + 1)
    found = float(np.interp(position, here[near], there[near]))
    return found if math.isfinite(found) else None


@dataclass(frozen=True)
class Budget:
    """The configured length of training."""

    axis: Axis
    length: float


def budget(run: Run) -> Budget | None:
    """Where steps and epochs are both set, frameworks stop at the steps."""
    epochs, steps = (
        configs.setting(run.config, names) for names in (configs.EPOCHS, configs.STEPS)
    )
    by_epoch = reach(run, "epoch")
    counted = any(
        series.step_counts == "steps" and series.step is not None for series in run.metrics.values()
    )
    if steps and counted:
        per_epoch = steps_per_epoch(run)
        whole = epochs and per_epoch and math.isclose(steps, epochs * per_epoch, rel_tol=1e-3)
        return Budget("epoch", epochs) if epochs and whole else Budget("step", steps)
    if epochs and (by_epoch is not None or not steps):
        return Budget("epoch", epochs)
    return Budget("step", steps) if steps else None


def finished(run: Run) -> bool | None:
    """By the tracker's status, else by its budget or early stopping. None if nothing tells."""
    if run.status != "unknown":
        return run.status == "finished"
    planned = budget(run)
    reached = None if planned is None else reach(run, planned.axis)
    if planned is None or reached is None:
        return None
    # The last step is often not one at which anything is logged, and may count from 0.
    gap, length = _logging_gap(run), planned.length
    by_steps = max(1.0, min(gap - 1, 0.05 * length), min(2 * gap, 0.01 * length))
    slack = 1e-6 if planned.axis == "epoch" else by_steps
    patience = configs.setting(run.config, _PATIENCE)
    return reached >= length - slack or bool(patience and _ran_out_of(run, patience))


def _logging_gap(run: Run) -> float:
    """The longest recent wait for the densest metric. Episodes end at irregular steps."""
    columns = (series.axis("step") for series in run.metrics.values())
    gaps = [np.diff(step[-20:]).max() for step in columns if step is not None and len(step) > 1]
    return float(min((gap for gap in gaps if gap > 0), default=0.0))


def _ran_out_of(run: Run, patience: float) -> bool:
    """Whether a held-out metric had its best just that long ago, so early stopping ended it."""
    for key, series in run.metrics.items():
        name = meaning(key)
        scored = name.split in ("val", "test") or name.role == "target"
        if scored and name.higher_is_better is not None and np.isfinite(series.value).all():
            best = series.value.argmax() if name.higher_is_better else series.value.argmin()
            if patience <= len(series) - 1 - best <= patience + 1:
                return True
    return False


def state(run: Run) -> str:
    """The run's status in words, also where only its config tells."""
    if run.status in DIED or run.status in ("running", "pending"):
        return run.status
    return {True: "finished", False: "unfinished", None: "status unknown"}[finished(run)]


def states(arm: Arm) -> str:
    return " or ".join(dict.fromkeys(map(state, arm.runs)))


def per_step(run: Run, axis: Axis) -> float | None:
    """How far a training step takes the run on another axis, by its densest metric."""
    for series in sorted(run.metrics.values(), key=len, reverse=True):
        step, other = series.axis("step"), series.axis(axis)
        if step is None or other is None or series.step_counts in ("calls", "epochs"):
            continue
        known = np.flatnonzero(np.isfinite(other))
        first, last = known[[0, -1]] if len(known) else (0, 0)
        if step[last] > step[first] and other[last] > other[first]:
            return float((other[last] - other[first]) / (step[last] - step[first]))
    return None


def steps_per_epoch(run: Run) -> float | None:
    pace = per_step(run, "epoch")
    return 1 / pace if pace else None


@dataclass(frozen=True)
class Batch:
    """What one optimiser step sees."""

    samples: float
    sequence: float | None

    @property
    def tokens(self) -> float | None:
        return None if self.sequence is None else self.samples * self.sequence


def batch(config: Mapping[str, Any]) -> Batch | None:
    """The effective batch: the batch on one device, times accumulation, times devices."""
    sequence = configs.setting(config, _SEQUENCE)
    if whole := configs.setting(config, _GLOBAL_BATCH):
        # nanoGPT and llm.c give their total in tokens.
        in_tokens = sequence and whole >= 2**17 and whole % sequence == 0
        return Batch(whole / sequence if sequence and in_tokens else whole, sequence)
    local = configs.setting(config, _BATCH)
    if local is None:
        return None
    workers = configs.setting(config, _WORKERS) or 1
    if not configs.setting(config, _WORKERS[:2]):
        workers *= configs.setting(config, ("num_nodes",)) or 1
    return Batch(local * workers * (configs.setting(config, _ACCUMULATION) or 1), sequence)
