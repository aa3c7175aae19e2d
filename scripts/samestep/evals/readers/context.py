"""Columns that are not scores: how an item failed, what to slice by, and constant settings."""

import re
from typing import Any

import pandas as pd
import pyarrow as pa

from samestep.evals.aspects import aspect_of, words_of
from samestep.evals.cells import TEXT, Column, encode, filled, same, texts
from samestep.evals.model import Setting
from samestep.evals.readers.roles import Roles
from samestep.evals.readers.sheet import Sheet
from samestep.files.numbers import is_blank, is_number
from samestep.masking import mask_value

# A column with more values than this is sliced by only when asked for.
MOST_SLICES = 60
_LONGEST_VALUE = 80
_FAILURES = (
    ("truncated", r"length|max_(?:output_)?tokens|truncat\w+|incomplete"),
    ("refused", r"content_filter|refus\w+|blocked|safety"),
    ("error", r"(?:\w+_)?(?:error|errored|exception)(?:_\w+)?|time_?out|timed_out|crash\w*|oom"),
)


def failure_of(word: str) -> str:
    """The failure that a status or finish reason stands for, or "" for none."""
    words = words_of(word[:80])
    return next((kind for kind, pattern in _FAILURES if re.fullmatch(pattern, words)), "")


def read_status(roles: Roles) -> Column:
    sheet = roles.sheet

    def is_flag(name: str) -> bool:
        # A numeric `error` is a score, and a `status` of pass or fail is one too.
        cells = {cell.lower() for cell in sheet.sample(name)}
        if words_of(name) == "status":
            return not sheet.is_numeric(name)
        return cells <= {"0", "1"} or not any(map(is_number, cells))

    status = pd.Series(pa.repeat("", len(sheet)), dtype=TEXT)
    for name in roles.all("status", is_flag):
        (codes,), distinct = encode(sheet.text(name))
        flagged = failure_of(name.rpartition(".")[2])
        kinds = [
            (flagged if _is_set(cell) else "") if flagged else failure_of(cell)
            for cell in distinct.tolist()
        ]
        status = status.where(filled(status), texts(kinds).take(codes).reset_index(drop=True))
    return status


def _is_set(cell: str) -> bool:
    return not is_blank(cell) and cell.lower() not in ("0", "0.0", "false", "no", "nan", "{}", "[]")


def read_fields(roles: Roles) -> dict[str, Any]:
    """The cluster column, those asked for with `--slice`, and unused ones that have few values."""
    sheet = roles.sheet
    columns: dict[str, Any] = {}
    if cluster := roles.one("cluster", lambda name: sheet.text(name).duplicated().any().item()):
        columns["cluster"] = sheet.text(cluster)
    for name in roles.unused:
        values = set(sheet.sample(name))
        few = 1 < len(values) <= min(MOST_SLICES, max(2, len(sheet) // 4))
        if few and max(map(len, values)) <= _LONGEST_VALUE:
            columns[f"field:{name}"] = sheet.text(name)
    for wanted in roles.options.slices:
        if found := sheet.find(wanted):
            columns[f"field:{wanted}"] = _slice_values(sheet, found)
    return columns


def _slice_values(sheet: Sheet, name: str) -> Any:
    """Numbers with many values stay numbers, to be cut into ranges."""
    is_name = re.search(r"(?:^|_)(?:id|label|class)$", words_of(name))
    if not is_name and len(set(sheet.sample(name))) > MOST_SLICES and sheet.is_numeric(name):
        return sheet.numbers(name)[0]
    return sheet.text(name)


def constant_settings(sheet: Sheet, names: list[str]) -> list[Setting]:
    """Columns such as `split` or `temperature` that hold one value, and every `model` that ran."""
    found = []
    for name in names:
        aspect, values = aspect_of(name), sorted(set(sheet.sample(name)))
        if aspect in (None, "training") or not values:
            continue
        if aspect == "model" and 1 < len(values) <= MOST_SLICES:
            found.append(Setting("model", values, "model"))
        elif len(values) == 1 and same(sheet.text(name), values[0]).all():
            found.append(Setting(words_of(name), mask_value(name, values[0]), str(aspect)))
    return found
