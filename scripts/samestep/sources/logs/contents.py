"""The runs in one file."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from samestep.model import Floats, Status
from samestep.sources import names
from samestep.sources.axis_names import axis_named, find_axes, plain
from samestep.sources.base import Points, RawLog, Request
from samestep.sources.logs import exports, frameworks, positions, scores, splitting
from samestep.sources.logs.formats import Format, recognise
from samestep.sources.logs.sheet import Sheet
from samestep.sources.rows import DATE
from samestep.wording import number, position

SCORES = Format("scores", epoch_base=1)


@dataclass(frozen=True, eq=False)
class Entry:
    """One run. `sheet()` gives its rows with every metric under a key of its own."""

    format: Format
    sheet: Callable[[], Sheet]
    # Empty when the file does not name the run.
    name: str = ""
    id: str = ""
    group: str | None = None
    status: Status = "unknown"


def entries_in(sheet: Sheet, path: Path) -> list[Entry]:
    """Empty when the rows are neither placed in training nor a single set of scores."""
    sheet = frameworks.monitor(positions.without_impossible(sheet.without(""), path))
    if exports.is_wandb(sheet):
        return [
            Entry(Format("wandb-csv"), _given(own), run, run)
            for run, own in exports.wandb_runs(sheet, path).items()
            if own.progress is not None
        ]
    if exports.is_tensorboard(sheet):
        run, _ = exports.tensorboard_names(path) or ("", "")
        known = Format(f"tensorboard-{'csv' if sheet.kind == 'csv' else 'json'}")
        return [Entry(known, _given(exports.tensorboard(sheet, path)), run, run)]
    if not sheet.numbers or (sheet.is_per_item and not _moves(sheet)):
        return []
    known = recognise(sheet, path)
    if known.is_framework:
        status = frameworks.trainer_status(sheet) if sheet.kind == "hf-trainer" else "unknown"
        if sheet.kind != "csv" or not splitting.may_hold_several_runs(sheet):
            return [Entry(known, lambda: known.adapt(sheet), status=status)]
    sheet = positions.from_text(splitting.without_nameless_values(sheet))
    return _plain_entries(sheet, path, known)


def _moves(sheet: Sheet) -> bool:
    return bool((sheet.positions != sheet.positions[0]).any())


def _given(sheet: Sheet) -> Callable[[], Sheet]:
    return lambda: sheet


def _plain_entries(sheet: Sheet, path: Path, known: Format) -> list[Entry]:
    parts, columns = splitting.split_runs(sheet)

    def rows_of(part: splitting.Part) -> Sheet:
        own = _with_settings(sheet.take(part.rows) if len(parts) > 1 else sheet)
        own = exports.warn_if_sampled_history(own.without(*columns), path)
        return known.adapt(_warn_if_loss_ends(splitting.tidy(own, path), path))

    def scores_of(part: splitting.Part) -> Sheet:
        return scores.final_scores(rows_of(part), path)

    longest = rows_of(max(parts, key=lambda part: len(part.rows)))
    if all(map(axis_named, longest.numbers)):
        return []
    if _holds_scores(longest, path) or (len(parts) > 1 and longest.size == 1):
        kind, read = SCORES, scores_of
    elif _advances(longest):
        kind, read = known, rows_of
    else:
        return []
    return [
        Entry(kind, functools.partial(read, part), part.name, part.id, part.group) for part in parts
    ]


def _holds_scores(sheet: Sheet, path: Path) -> bool:
    """A log that has only its first row so far is still a history."""
    if not scores.is_single(sheet):
        return False
    if sheet.progress is None or sheet.progress[0] not in ("step", "epoch"):
        return True
    is_summary = sheet.kind == "json" and bool(sheet.about) and ".jsonl" not in path.suffixes
    is_summary |= sheet.kind == "csv" and names.stem(path).lower().startswith("eval")
    return is_summary and not _moves(sheet)


def _advances(sheet: Sheet) -> bool:
    """A `time` or `tokens` column may as well be the duration or length of each row."""
    if sheet.progress is None:
        return False
    axis, key = sheet.progress
    changes = np.diff(sheet.positions)
    if axis in ("step", "epoch"):
        # A search over settings has a row for each trial, with the `epochs` that it was given.
        tried = (name for name in sheet.numbers if splitting.SWEPT.fullmatch(plain(name)))
        return plain(key) != "epochs" or bool((changes > 0).all()) or not any(tried)
    rises, rewinds = int((changes > 0).sum()), int((changes < 0).sum())
    return rises > 0 and rewinds <= max(rises // 10, int(rises > 3))


def _with_settings(sheet: Sheet) -> Sheet:
    """Seeds and the like are often written into every row."""
    config: dict[str, Any] = {}
    for key, labels in sheet.labels.items():
        if plain(key) in names.REPLICA_COLUMNS and len(used := labels.used()) == 1:
            config[key] = int(used[0]) if used[0].isdecimal() and len(used[0]) < 20 else used[0]
    return replace(sheet, config=sheet.config | config)


def to_log(sheet: Sheet, known: Format, request: Request) -> RawLog:
    """The rows as every reader hands them over."""
    config = dict(sheet.config)
    for key, column in sheet.numbers.items():
        first = float(column.values[0])
        if names.SETTING.fullmatch(plain(key)) and (column.values == first).all():
            config[key] = int(first) if first.is_integer() else first
            sheet = sheet.without(key)
    sheet = _with_epochs_timed(sheet)
    wall_key, wall = _wall(sheet)
    is_download = known.source.startswith("tensorboard")
    step_key = names.first_named(sheet.numbers, "step") if is_download else "_step"
    step = sheet.dense(step_key) if step_key in sheet.numbers else None
    sheet = sheet.without(wall_key, step_key)
    axes = known.axis_keys(sheet.numbers)
    return RawLog(
        {
            key: Points(
                column.values.copy(),
                column.rows.astype(np.float64),
                None if step is None else step[column.rows],
                None if wall is None else wall[column.rows],
            )
            for key, column in sheet.numbers.items()
            if request.wants(key) or axis_named(key)
        },
        step_may_count_calls=step is not None and not is_download,
        axes=axes,
        epoch_base=known.base(sheet),
        sessions=[float(row) for row in sheet.sessions],
        config=config,
        started=None if wall is None else float(wall[0]),
        warnings=list(sheet.warnings),
        guesses=list(sheet.guesses),
    )


def _warn_if_loss_ends(sheet: Sheet, path: Path) -> Sheet:
    """pandas saves NaN as a blank and many JSON writers as null, which hides a divergence."""
    losses = [column for key, column in sheet.numbers.items() if "loss" in key.lower()]
    if not losses or sheet.progress is None:
        return sheet
    rows = max((column.rows for column in losses), key=len)
    last = max(column.rows[-1] for column in losses)
    if len(rows) < 2 or last >= sheet.size - 2:
        return sheet
    place = sheet.dense(sheet.progress[1])
    if not place[-1] - place[last] >= 2 * np.diff(place[rows]).max() > 0:
        return sheet
    return sheet.warn(
        "blank-loss",
        f"{path} has no loss after {position(sheet.progress[0], place[last])}, though rows go on "
        f"to {number(place[-1], 12)}. Some writers save NaN so: training may have diverged.",
    )


def _with_epochs_timed(sheet: Sheet) -> Sheet:
    """Each epoch's own seconds add up to the time so far, if no epoch is missing or repeated."""
    seconds = sheet.numbers.get(names.first_named(sheet.numbers, *names.EPOCH_SECONDS) or "")
    axes = find_axes(sheet.numbers)
    if seconds is None or "epoch" not in axes or "time" in axes:
        return sheet
    epochs = sheet.dense(axes["epoch"])[seconds.rows]
    if not (epochs[0] <= 1 and (np.diff(epochs) == 1).all()):
        return sheet
    elapsed = seconds._replace(values=seconds.values.cumsum())
    return replace(sheet, numbers=sheet.numbers | {"elapsed_seconds": elapsed})


def _written_dates(sheet: Sheet) -> Floats | None:
    """Unix seconds from a column such as `2025-01-31 10:00:00`. With no zone, that is local."""
    key = names.first_named(sheet.labels, *names.WALL_COLUMNS, "datetime", "time", "date")
    labels = sheet.labels.get(key or "")
    if labels is None or ":" not in labels.names[0]:
        return None
    try:
        moments = np.array([datetime.fromisoformat(name).timestamp() for name in labels.names])
    except (ValueError, OverflowError):
        return None
    return moments[labels.codes] if len(moments) > 1 else None


def _wall(sheet: Sheet) -> tuple[str | None, Floats | None]:
    """The key that dates the rows, and their Unix seconds if it dates them all."""
    key = names.first_named(sheet.numbers, *names.WALL_COLUMNS)
    wall = sheet.dense(key)
    if key is None:
        return None, _written_dates(sheet)
    if not (np.isfinite(wall) & (wall > DATE)).all():
        return key, None
    while wall[0] > 100 * DATE:
        wall /= 1000
    return key, wall
