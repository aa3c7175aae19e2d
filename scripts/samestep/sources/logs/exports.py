"""Charts downloaded from the web pages of W&B and TensorBoard."""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from samestep.sources.axis_names import plain
from samestep.sources.logs.sheet import Column, Sheet
from samestep.sources.names import first_named, stem

_RUN_AND_TAG = re.compile(r"run[-_](.*?)[-_,]tag[-_](.+?)(?: ?\(\d+\))?")
_SPREAD = ("__MIN", "__MAX")
_TIME_AXES = {
    "relative_time_process": "_runtime",
    "relative_time_wall": "_runtime",
    "wall_time": "_timestamp",
    "step": "_step",
}


def is_tensorboard(sheet: Sheet) -> bool:
    return sorted(map(plain, sheet.numbers)) == ["step", "value", "wall_time"] and not sheet.labels


def tensorboard_names(path: Path) -> tuple[str, str] | None:
    """The run and the tag, which a download has only in its file's name."""
    match = _RUN_AND_TAG.fullmatch(stem(path))
    return (match[1].strip("."), match[2]) if match else None


def tensorboard(sheet: Sheet, path: Path) -> Sheet:
    value = first_named(sheet.numbers, "value")
    _, tag = tensorboard_names(path) or ("", value)
    numbers = {tag or key if key == value else key: column for key, column in sheet.numbers.items()}
    return replace(sheet, numbers=numbers).warn(
        "sampled",
        f"{path} is a TensorBoard download, which keeps up to 1,000 points, so peaks and the best "
        "value may be missing. The event files hold the whole history.",
    )


def is_wandb(sheet: Sheet) -> bool:
    """An export has the x axis, then `RUN - METRIC` columns with `__MIN` and `__MAX` twins."""
    columns = sheet.about.get("columns", []) if sheet.kind == "csv" else []
    named = [column for column in columns if " - " in column]
    if any(column.upper().endswith(_SPREAD) for column in named):
        return True
    return bool(named) and len(named) == len(columns) - 1 and plain(columns[0]) in _TIME_AXES


def wandb_runs(sheet: Sheet, path: Path) -> dict[str, Sheet]:
    axes = {
        _TIME_AXES.get(plain(key), key): column
        for key, column in sheet.numbers.items()
        if " - " not in key
    }
    runs: dict[str, dict[str, Column]] = defaultdict(dict)
    averaged = set()
    for key, column in sheet.numbers.items():
        run, joint, metric = key.rpartition(" - ")
        if key.upper().endswith(_SPREAD):
            middle = sheet.numbers.get(key[: -len("__MIN")])
            if middle and not np.array_equal(middle.values, column.values, equal_nan=True):
                averaged.add(run)
        elif joint:
            runs[run][metric] = column
    sheet = sheet.warn(
        "sampled",
        f"{path} is a W&B chart export, which may be sampled, so peaks and the best value may be "
        "missing. Its Step counts log calls unless a step was passed. The run itself, as "
        "wandb:ENTITY/PROJECT/ID, has the whole history.",
    )
    found = {}
    for run, metrics in runs.items():
        metrics.pop("_step", None)
        if metrics:
            rows = np.unique(np.concatenate([column.rows for column in metrics.values()]))
            own = replace(sheet, numbers=axes | metrics, labels={})
            # Only with every row can a Step that counts calls be seen to have no gaps.
            own = own if "_step" in axes else own.take(rows)
            message = f"{run} in {path} is a mean over several runs or points, not a logged value."
            found[run] = own.warn("averaged", message) if run in averaged else own
    return found


def warn_if_sampled_history(sheet: Sheet, path: Path) -> Sheet:
    """What W&B's `run.history()` returns is a sample of 500 rows, unless told otherwise."""
    steps = sheet.numbers.get("_step")
    if steps is None or len(np.unique(np.diff(steps.values))) < 4:
        return sheet
    return sheet.warn(
        "sampled",
        f"{path} has uneven gaps in _step, as a sample from W&B's history() has. Save "
        "scan_history() instead, or pass the run itself.",
    )
