"""Frameworks whose keys do not mean what their names suggest."""

import re
import sys
from dataclasses import replace

import numpy as np

from samestep.model import Bools, Floats, Status
from samestep.sources.axis_names import SESSION_TOTALS
from samestep.sources.logs.sheet import Labels, Sheet

_ACCURACY = re.compile(r"(?<![a-z])acc")
_TRAINER_SETTINGS = ("max_steps", "num_train_epochs", "train_batch_size")


def trainer(sheet: Sheet) -> Sheet:
    """Hugging Face's `trainer_state.json`."""
    settings = {key: sheet.about.get(key) for key in _TRAINER_SETTINGS}
    # A data set of unknown length is given the largest number of epochs there is.
    config = {k: n for k, n in settings.items() if isinstance(n, int) and 0 < n < sys.maxsize}
    trial = sheet.about.get("trial_params")
    sheet = replace(
        sheet, config=sheet.config | config | (trial if isinstance(trial, dict) else {})
    )
    closing = _closing_rows(sheet)
    keep = ~closing
    if closing.any() and sheet.about.get("best_model_checkpoint"):
        # With `load_best_model_at_end`, evaluating afterwards logs an earlier checkpoint's scores.
        loss, step = sheet.dense("eval_loss"), sheet.dense("step")
        last = np.flatnonzero(closing)[-1]
        again = np.isin(loss, loss[:last]) & (step == step[last])
        keep &= ~again | (np.arange(sheet.size) < last)
    # A callback may log a `train_loss` of its own, which is a curve.
    totals = [key for key in SESSION_TOTALS if key != "train_loss"]
    sheet = sheet.take(np.flatnonzero(keep)).without(*totals)
    tokens = sheet.numbers.get("num_input_tokens_seen")
    return (
        sheet if tokens is None or tokens.values.any() else sheet.without("num_input_tokens_seen")
    )


def _closing_rows(sheet: Sheet) -> Bools:
    return _has(sheet, "total_flos") & _has(sheet, "train_runtime") & ~_has(sheet, "loss")


def trainer_status(sheet: Sheet) -> Status:
    """The state says nothing of a run that has not reached its end."""
    done, planned = sheet.about.get("global_step"), sheet.about.get("max_steps")
    reached = isinstance(done, int) and isinstance(planned, int) and 0 < planned <= done
    return "finished" if reached or _closing_rows(sheet).any() else "unknown"


def monitor(sheet: Sheet) -> Sheet:
    """Stable-Baselines3's `monitor.csv` has each episode's return, length and time, and no step."""
    if sheet.about.get("columns", [])[:3] != ["r", "l", "t"] or sheet.progress is not None:
        return sheet
    stepped = sheet.with_dense("time/total_timesteps", np.nancumsum(sheet.dense("l")))
    return stepped.with_dense("time/time_elapsed", sheet.dense("t")).without("t")


def mmengine(sheet: Sheet) -> Sheet:
    """`step` is the iteration in training rows and, mostly, the epoch in validation rows."""
    training = np.zeros(sheet.size, dtype=np.bool_)
    for key in sheet.numbers:
        if key in ("epoch", "iter", "lr", "memory") or key.endswith(("_lr", ".lr")):
            training |= _has(sheet, key)
    step, epoch = sheet.dense("step"), sheet.dense("epoch")
    reached = _carried(step, training)
    # Validation by iteration is never behind the training row before it, resumes apart.
    behind = ~(step >= reached)[~training]
    if 2 * behind.sum() > len(behind) and (
        "epoch" in sheet.numbers or training.any() or step.max() <= 1000
    ):
        length = _epoch_length(step[training], epoch[training])
        epoch[~training] = step[~training]
        step[~training] *= length
    sheet = sheet.without("iter").with_dense("step", step).with_dense("epoch", epoch)
    return _validation_apart(sheet, training)


def _epoch_length(step: Floats, epoch: Floats) -> float:
    """Iterations an epoch, or NaN. Every epoch logs its first row after the same number of them."""
    _, first = np.unique(epoch[~np.isnan(epoch)], return_index=True)
    step, epoch = step[~np.isnan(epoch)][first], epoch[~np.isnan(epoch)][first]
    lengths = np.diff(step) / np.diff(epoch)
    if not len(lengths) or (lengths != lengths[0]).any():
        return np.nan
    return float(lengths[0]) if 0 < step[0] - (epoch[0] - 1) * lengths[0] <= lengths[0] else np.nan


def mmcv(sheet: Sheet) -> Sheet:
    """`iter` starts again every epoch, unless the run goes by iterations.

    In validation rows it is the number of validation batches.
    """
    mode = sheet.labels.get("mode") or Labels.of(["train"] * sheet.size)
    training = np.array([name == "train" for name in mode.names], dtype=np.bool_)[mode.codes]
    count, epoch = sheet.dense("iter"), sheet.dense("epoch")
    new_epoch = np.diff(epoch[training]) > 0
    sheet = sheet.without("iter", "mode")
    if new_epoch.any() and 2 * (np.diff(count[training])[new_epoch] <= 0).sum() >= new_epoch.sum():
        return _validation_apart(sheet, training)
    if not new_epoch.any() and np.fmin.reduce(epoch, initial=np.inf) > 1:
        # Within one later epoch, nothing tells the two kinds of count apart.
        return _validation_apart(sheet, training)
    sheet = sheet.with_dense("step", _carried(count, training))
    # By iterations, validation comes in the middle of an epoch, which the log cannot place.
    by_iterations = new_epoch.any() or (training[1:] & ~training[:-1]).any()
    return _validation_apart(sheet.without("epoch") if by_iterations else sheet, training)


def _validation_apart(sheet: Sheet, training: Bools) -> Sheet:
    """Only the kind of row tells the splits apart, so it goes into the keys that need it.

    Those are validation's `loss` and `time`, and an accuracy of training batches, which would
    pass for a held-out score.
    """
    both = _keys_in(sheet, training, "step", "epoch") & _keys_in(sheet, ~training)
    of_batches = {
        key
        for key, column in sheet.numbers.items()
        if _ACCURACY.search(key) and training[column.rows].sum() > 0.9 * training.sum()
    }
    marked = {"val": both, "train": of_batches}
    sheet = sheet.renamed(
        Labels(training.astype(np.intp), list(marked)),
        lambda split, key: f"{split}/{key}" if key in marked[split] else key,
    )
    return sheet.without("val/lr")


def _has(sheet: Sheet, key: str) -> Bools:
    found = np.zeros(sheet.size, dtype=np.bool_)
    if key in sheet.numbers:
        found[sheet.numbers[key].rows] = True
    return found


def _keys_in(sheet: Sheet, rows: Bools, *apart_from: str) -> set[str]:
    used = (key for key, column in sheet.numbers.items() if rows[column.rows].any())
    return {key for key in used if key.lower() not in apart_from}


def _carried(values: Floats, rows: Bools) -> Floats:
    """In each row, the value of the latest of `rows`; NaN before the first."""
    latest = np.maximum.accumulate(np.where(rows, np.arange(len(rows)), -1))
    return np.where(latest >= 0, values[latest], np.nan)
