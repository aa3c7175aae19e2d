"""Files that hold one score for each metric, and no history."""

from dataclasses import replace
from pathlib import Path

from samestep import wording
from samestep.notices import Guess
from samestep.sources import names
from samestep.sources.axis_names import SESSION_TOTALS, axis_named, plain
from samestep.sources.logs.sheet import Sheet, from_records


def is_single(sheet: Sheet) -> bool:
    """Whether no metric has more than one value."""
    return all(
        len(column.rows) == 1 for key, column in sheet.numbers.items() if not axis_named(key)
    )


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
