"""Where in training a table's rows stand, when no plain column of steps or epochs says so."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from samestep.notices import Guess
from samestep.sources import names
from samestep.sources.axis_names import axis_named, plain
from samestep.sources.logs.sheet import Labels, Sheet, stack
from samestep.sources.logs.weaving import interleaved

_FURTHEST = 1e30
_COUNT = re.compile(
    r"(?:(?:epoch|step|iter\w*?)[-_ :]*)?"
    r"\[?([0-9]{1,12}(?:\.[0-9]+)?) ?([kmb]?)(?: ?/ ?[0-9]+)?\]?",
    re.IGNORECASE,
)
_TIMES = {"": 1, "k": 10**3, "m": 10**6, "b": 10**9}
_CHECKPOINT_KEY = re.compile(r"checkpoint|ckpt|weights|model|pretrained|(?:^|_)path$")


@np.errstate(invalid="ignore")  # infinite positions are still there
def by_turns(sheet: Sheet, path: Path) -> Sheet:
    """Episodes or rounds are the step of a log that has no other."""
    turn = names.first_named(sheet.numbers, *names.TURN_COLUMNS)
    if turn is None or sheet.is_per_item:
        return sheet
    moves = np.diff(sheet.numbers[turn].values)
    if (moves > 0).sum() <= (moves < 0).sum():
        return sheet
    renamed = {turn: "step"}
    for key in sheet.numbers:
        if axis_named(key) == "step" and _is_length(sheet, key, turn):
            renamed[key] = f"{key} in {turn}"
        elif axis_named(key) in ("step", "epoch") or _adds_up(sheet, key, turn):
            return sheet
    numbers = {renamed.get(key, key): column for key, column in sheet.numbers.items()}
    return replace(sheet, numbers=numbers).warn(
        "inferred-position", f"{path} has no training step, so its step is the {turn}'s number."
    )


def _is_length(sheet: Sheet, key: str, turn: str) -> bool:
    """Beside `episode`, `steps` is as often that episode's length as the total so far."""
    rows = sheet.numbers[turn].rows
    moves = np.diff(sheet.dense(key)[rows])[np.diff(sheet.numbers[turn].values) > 0]
    # A step that stands still through the episodes of each evaluation is still the step.
    return bool((moves < 0).sum() > 1 or np.ptp(sheet.numbers[key].values) == 0)


def _adds_up(sheet: Sheet, key: str, turn: str) -> bool:
    return axis_named(key) in ("tokens", "samples") and not _is_length(sheet, key, turn)


@np.errstate(invalid="ignore")  # infinite positions are still there
def side_by_side(sheet: Sheet) -> Sheet:
    """Tables pasted next to each other, as in `step, loss, step, val_loss`, one below the other."""
    if sheet.progress is None or sheet.kind != "csv":
        return sheet
    axis, main = sheet.progress
    columns = list(sheet.numbers)
    blocks: dict[str, list[str]] = {key: [] for key in columns if _is_axis(sheet, key, main)}
    if len(blocks) == 1 or axis == "time":
        return sheet
    own = main
    # A table's axis is on its left, unless the columns end with one.
    for key in columns[:: -1 if columns[-1] in blocks and columns[0] not in blocks else 1]:
        if key in blocks:
            own = key
        else:
            blocks[own].append(key)
    tables = []
    for own, keys in blocks.items():
        numbers = {main: sheet.numbers[own]} | {key: sheet.numbers[key] for key in keys}
        labels = sheet.labels | {"": Labels.of([own] * sheet.size)}
        rows = np.unique(np.concatenate([column.rows for column in numbers.values()]))
        tables.append(replace(sheet, numbers=numbers, labels=labels).take(rows))
    return interleaved(stack(tables), "").without("")


def _is_axis(sheet: Sheet, key: str, main: str) -> bool:
    own = sheet.numbers[key]
    # A namesake is called `step (3)` here, and `step.1` by pandas.
    is_namesake = re.fullmatch(rf"{re.escape(main)}(?: \(\d+\)|\.\d+)", key)
    split, _, rest = plain(key).partition("_")
    # `val_step` may count evaluations. Then it is on their rows, not in a shorter list at the top.
    is_list = 1 < len(own.rows) == own.rows[-1] + 1 < sheet.size
    is_own = is_list and names.SPLIT.fullmatch(split) and axis_named(rest) == axis_named(main)
    return key == main or bool(is_namesake or is_own)


def without_impossible(sheet: Sheet, path: Path) -> Sheet:
    """A position that is not finite is none. Nor is -1, which marks a row outside training."""
    outside, inside = np.zeros((2, sheet.size), dtype=np.bool_)
    for key in filter(axis_named, sheet.numbers):
        values = sheet.dense(key)
        possible = np.abs(values) < _FURTHEST
        if axis_named(key) in ("step", "epoch") and (values == -1).sum() < possible.sum():
            outside |= values == -1
            possible &= values != -1
            inside |= possible
        if possible.sum() < len(sheet.numbers[key].rows):
            sheet = sheet.with_dense(key, np.where(possible, values, np.nan))
    if not (unplaced := outside & ~inside).any():
        return sheet
    message = (
        f"{path} has rows at step or epoch -1, which is no place in training. They are left out."
    )
    return sheet.take(np.flatnonzero(~unplaced)).warn("unplaced-lines", message)


def from_text(sheet: Sheet) -> Sheet:
    """Positions written as `3/10`, `Epoch 3` or `2.5k`, or else in the names of checkpoints."""
    for key, labels in sheet.labels.items():
        values = list(map(_count, labels.names)) if axis_named(key) not in (None, "time") else []
        # Beside the epoch, `469/469` in every row is only an epoch's length.
        if len(values) > (sheet.progress is not None) and None not in values:
            sheet = sheet.without(key).with_dense(key, np.array(values, np.float64)[labels.codes])
    if sheet.progress is not None and sheet.progress[0] in ("step", "epoch"):
        return sheet
    for key, labels in sheet.labels.items():
        if _CHECKPOINT_KEY.search(plain(key)):
            found = [names.position_in(name) for name in labels.names]
            axes = {position[0] if position else None for position in found}
            one_run = len({re.sub(r"[\d.]+", "", name) for name in labels.names}) == 1
            if one_run and len(axes) == 1 and (axis := axes.pop()):
                places = np.array([position[1] for position in found if position])
                guess = Guess(
                    f"The {axis}", f"taken from the names in {key!r}", f"a column `{axis}`"
                )
                sheet = sheet.without(key).with_dense(axis, places[labels.codes])
                return replace(sheet, guesses=(*sheet.guesses, guess))
    return sheet


def _count(text: str) -> float | None:
    """NaN for a blank, and None for text that is no count."""
    if match := _COUNT.fullmatch(text):
        return round(float(match[1]) * _TIMES[match[2].lower()], 6)
    return None if text else np.nan
