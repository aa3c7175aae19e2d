"""Tables that hold several runs, or that name the metric or the split in a column."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from samestep.model import Indices
from samestep.sources import names
from samestep.sources.axis_names import axis_named, plain
from samestep.sources.history.tracks import fill_forward
from samestep.sources.logs.sheet import Labels, Sheet, grouped
from samestep.sources.logs.weaving import interleaved
from samestep.sources.names import first_named

# Numbers that tell the runs of a sweep apart.
SWEPT = re.compile(rf"{names.SETTING.pattern}|{names.SCHEDULED.pattern}")


@dataclass(frozen=True, eq=False)
class Part:
    """The rows of one run. `name` is empty when the file does not name it."""

    rows: Indices
    name: str = ""
    id: str = ""
    group: str | None = None


def long_columns(sheet: Sheet) -> tuple[str, str] | None:
    """The columns of a long table that hold each row's metric and its value."""
    key = first_named(sheet.labels, *names.KEY_COLUMNS)
    value = first_named(sheet.numbers, *names.VALUE_COLUMNS)
    if key is None or value is None or (plain(key), plain(value)) == ("name", "score"):
        return None
    return key, value


def without_nameless_values(sheet: Sheet) -> Sheet:
    """In a long table, a row that names no metric is a total or a note."""
    long = long_columns(sheet)
    if long is None or "" not in (metrics := sheet.labels[long[0]]).names or not metrics.used():
        return sheet
    return sheet.take(np.flatnonzero(metrics.codes != metrics.names.index("")))


def may_hold_several_runs(sheet: Sheet) -> bool:
    """Whether later rows than these could belong to another run."""
    swept = (column.values for key, column in sheet.numbers.items() if SWEPT.fullmatch(plain(key)))
    return bool(_free_labels(sheet)) or any((values == values[0]).all() for values in swept)


def _free_labels(sheet: Sheet) -> list[str]:
    key = (long_columns(sheet) or ("",))[0]
    taken = (key, *_part_columns(sheet), first_named(sheet.labels, *names.RANK_COLUMNS))
    return [name for name in sheet.labels if name not in taken]


def _part_columns(sheet: Sheet) -> list[str]:
    """Columns that name the split or data set that a row is about."""
    return [
        key
        for key, labels in sheet.labels.items()
        if plain(key) in names.PART_COLUMNS
        or (
            plain(key) not in (*names.RUN_COLUMNS, *names.KEY_COLUMNS)
            and any(map(names.SPLIT.fullmatch, labels.names[:10]))
        )
    ]


def split_runs(sheet: Sheet) -> tuple[list[Part], list[str]]:
    """The file's runs, and the columns that tell them apart."""
    columns: dict[str, Labels] = {}
    codes = np.zeros(sheet.size, dtype=np.intp)
    for key, labels in _candidates(sheet).items():
        finer = np.unique(codes * len(labels.names) + labels.codes, return_inverse=True)[1]
        if plain(key) in names.RUN_COLUMNS or _are_runs(sheet, key, codes, finer):
            columns[key], codes = labels, finer
    groups = sorted(grouped(codes), key=lambda rows: int(rows[0]))
    return [_part(rows, columns) for rows in groups], list(columns)


def _candidates(sheet: Sheet) -> dict[str, Labels]:
    order = (*names.RUN_COLUMNS, None, *names.REPLICA_COLUMNS)
    named = (*order, *names.NAMING_COLUMNS)
    found = {
        key: _filled_down(sheet.labels[key]) if plain(key) in named else sheet.labels[key]
        for key in _free_labels(sheet)
        if sheet.labels[key].used()
    }
    for key, column in sheet.numbers.items():
        if SWEPT.fullmatch(plain(key)) and len(column.rows) == sheet.size and _starts_again(sheet):
            values, codes = np.unique(column.values, return_inverse=True)
            if 1 < len(values) <= sheet.size // 2:
                found[key] = Labels(codes, [f"{key}={value:g}" for value in values])
    rank = {key: order.index(plain(key) if plain(key) in order else None) for key in found}
    return {key: found[key] for key in sorted(found, key=rank.__getitem__)}


def _starts_again(sheet: Sheet) -> bool:
    return bool((sheet.positions[1:] == sheet.positions[0]).any())


def _filled_down(labels: Labels) -> Labels:
    """Spreadsheets name a run only in its first row."""
    if "" not in labels.names:
        return labels
    codes = np.where(labels.codes == labels.names.index(""), np.nan, labels.codes)
    return Labels(fill_forward(codes).astype(np.intp), labels.names)


def _are_runs(sheet: Sheet, key: str, codes: Indices, finer: Indices) -> bool:
    """Whether a column cuts rows that repeat positions into runs, each of them from the start."""
    if finer.max(initial=0) == codes.max(initial=0):
        return False
    if sheet.progress is None:
        return key in sheet.labels
    if plain(key) in names.NAMING_COLUMNS:
        # Unless it names the checkpoint that each row is about.
        return not all(map(names.position_in, sheet.labels[key].used()))
    position = sheet.dense(sheet.progress[1])
    groups = grouped(finer)
    starts = np.array([np.fmin.reduce(position[rows]) for rows in groups])
    parents = np.array([codes[rows[0]] for rows in groups])
    together = all(np.ptp(starts[siblings]) == 0 for siblings in grouped(parents))
    if plain(key) in names.REPLICA_COLUMNS:
        return 2 * len(groups) <= sheet.size or together
    metrics = (column for name, column in sheet.numbers.items() if not axis_named(name))
    # Kinds of record, each with keys of its own, belong to one run.
    alike = together and any(len(set(finer[column.rows])) == len(groups) for column in metrics)
    return alike and (key in sheet.labels or all(len(rows) > 1 for rows in groups))


def _part(rows: Indices, columns: dict[str, Labels]) -> Part:
    words: list[str] = []
    replicas, ids = [], []
    for key, labels in columns.items():
        text = labels.names[labels.codes[rows[0]]]
        if plain(key) in names.REPLICA_COLUMNS:
            replicas.append(f"{plain(key).removesuffix('_id')}{text.removesuffix('.0')}")
        elif plain(key) in ("run_id", "run_uuid") and words:
            ids.append(text)
        elif plain(key) not in names.RUN_COLUMNS or not words:
            words.append(text)
        else:
            ids.append(text)
    name = "-".join(filter(None, [*words, *replicas]))
    group = "-".join(words) if words and replicas else None
    return Part(rows, name, "-".join([*ids, *replicas]) if ids else name, group)


def tidy(sheet: Sheet, path: Path) -> Sheet:
    """One run's rows, with every metric under a key of its own."""
    sheet = _first_rank(sheet, path)
    long = long_columns(sheet)
    if long is not None:
        key, value = long
        metrics = sheet.labels[key]
        sheet = sheet.renamed(metrics, lambda name, old: name or old if old == value else old)
        sheet = interleaved(sheet, key)
    for column in _part_columns(sheet):
        sheet = interleaved(apart(sheet, column), column)
    return sheet


def apart(sheet: Sheet, column: str) -> Sheet:
    """A key that several splits use becomes `train/loss` and `val/loss`."""
    parts = sheet.labels[column]
    shared = {
        key
        for key, values in sheet.numbers.items()
        if not axis_named(key) and plain(key) not in names.WALL_COLUMNS
        if np.ptp(parts.codes[values.rows])
    }
    return sheet.renamed(
        parts, lambda part, key: f"{part}/{key}" if part and key in shared else key
    )


def _first_rank(sheet: Sheet, path: Path) -> Sheet:
    key = first_named(sheet.labels, *names.RANK_COLUMNS)
    if key is None:
        return sheet
    ranks = sheet.labels[key]
    used = ranks.used()
    if len(used) < 2 or "0" not in used:
        return sheet
    first = np.isin(ranks.codes, [at for at, name in enumerate(ranks.names) if name in ("0", "")])
    return sheet.take(np.flatnonzero(first)).warn(
        "several-ranks", f"{path} has rows from {len(used)} ranks. Only those of rank 0 are read."
    )
