"""Files that hold one score for each metric, and no history."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from samestep import wording
from samestep.notices import Guess
from samestep.sources.axis_names import SESSION_TOTALS, axis_named, plain
from samestep.sources.logs import names
from samestep.sources.logs.sheet import Sheet, from_records

_COUNT = re.compile(
    r"(?:(?:epoch|step|iter\w*?)[-_ :]*)?"
    r"\[?([0-9]{1,12}(?:\.[0-9]+)?) ?([kmb]?)(?: ?/ ?[0-9]+)?\]?",
    re.IGNORECASE,
)
_TIMES = {"": 1, "k": 10**3, "m": 10**6, "b": 10**9}
_CHECKPOINT_KEY = re.compile(r"checkpoint|ckpt|weights|model|pretrained|(?:^|_)path$")


def is_single(sheet: Sheet) -> bool:
    """Whether no metric has more than one value."""
    return all(
        len(column.rows) == 1 for key, column in sheet.numbers.items() if not axis_named(key)
    )


def positions_from_names(sheet: Sheet) -> Sheet:
    """Positions written as text: `3/10`, `Epoch 3`, `2.5k`, or in checkpoints' names."""
    if sheet.progress is not None and sheet.progress[0] in ("step", "epoch"):
        return sheet
    for key, labels in sheet.labels.items():
        counted = [_COUNT.fullmatch(name) for name in labels.names] if _counts(key) else [None]
        if all(counted):
            values = np.array(
                [round(float(match[1]) * _TIMES[match[2].lower()], 6) for match in counted if match]
            )
            return sheet.without(key).with_dense(key, values[labels.codes])
        if _CHECKPOINT_KEY.search(plain(key)):
            found = [names.position_in(name) for name in labels.names]
            axes = {position[0] if position else None for position in found}
            one_run = len({re.sub(r"[\d.]+", "", name) for name in labels.names}) == 1
            if one_run and len(axes) == 1 and (axis := axes.pop()):
                values = np.array([position[1] for position in found if position])
                guess = Guess(
                    f"The {axis}", f"taken from the names in {key!r}", f"a column `{axis}`"
                )
                sheet = sheet.without(key).with_dense(axis, values[labels.codes])
                return replace(sheet, guesses=(*sheet.guesses, guess))
    return sheet


def _counts(key: str) -> bool:
    return axis_named(key) not in (None, "time")


def final_scores(sheet: Sheet, path: Path) -> Sheet:
    """One row: the scores, at the step or epoch that the file or its place names, if any."""
    row, config = {}, dict(sheet.config)
    # Beside final scores, `samples`, `tokens` and `time` are the evaluation's own.
    for key, column in sheet.numbers.items():
        value = float(column.values[-1])
        name = plain(key)
        if names.SETTING.fullmatch(name) or names.SCHEDULED.fullmatch(name):
            config[key] = int(value) if value.is_integer() else value
        elif axis_named(key) in (None, "step", "epoch") and name not in names.WALL_COLUMNS:
            row[key] = value
    if "train_runtime" in row:
        row = {key: value for key, value in row.items() if key not in SESSION_TOTALS}
    guesses = sheet.guesses
    if not any(map(axis_named, row)):
        for name in (names.stem(path), path.absolute().parent.name):
            if position := names.position_in(name):
                row[position[0]] = position[1]
                chosen = f"{wording.position(*position)}, from the name {name}"
                guesses += (Guess(f"Position of {path}", chosen, "a `step` key in the file"),)
                break
    single = from_records(sheet.kind, [row])
    return replace(single, config=config, warnings=sheet.warnings, guesses=guesses)
