"""Labels and predictions, spelt so that equal answers are equal text."""

import contextlib
import json
import re
from collections.abc import Sequence
from decimal import Decimal

import numpy as np

from samestep import wording
from samestep.errors import SamestepError
from samestep.evals.cells import Column, encode, filled, natural, same, texts
from samestep.evals.readers.sheet import Sheet, cell_text
from samestep.files.numbers import is_blank
from samestep.model import Bools

_WHOLE = re.compile(r"(?:tensor\(|LABEL_)?\+?(-?[0-9]+)(?:[.,]0{1,2})?\)?")
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*|[1-9][0-9]{0,2}(?:,[0-9]{3})+)(?:\.[0-9]+)?")
_POSITIVE = ("1", "yes", "y", "positive", "pos", "spam", "fraud", "toxic", "malignant", "abnormal")
_FEW_CLASSES = 20
_MOST_CLASSES = 50_000


def spelled(sheet: Sheet, name: str, like: Sequence[str] | None = None) -> Column:
    """A column with `1.0`, `True` and `LABEL_1` as `1`.

    For predictions, `like` are the distinct labels. `NaN` or `None` is blank unless it is a label
    too. A class's name takes the letter case of its label, and a number its label's digits.
    """
    column = sheet.text(name)
    (codes,), distinct = encode(column)
    if len(distinct) > _MOST_CLASSES:
        return column
    cells = [_plain(cell) for cell in distinct.tolist()]
    if like is None:
        cells = ["" if cell.lower() in ("nan", "null", "<na>") else cell for cell in cells]
    else:
        known = set(like)
        folded = {label.casefold(): label for label in known}
        if len(folded) < len(known) or not are_classes(len(known), len(column)):
            folded = {}
        numbers = _by_value(known) if not known.issuperset(cells) else {}
        cells = [
            cell if cell in known else numbers.get(_value(cell)) or _unknown(cell, folded)
            for cell in cells
        ]
    if cells == distinct.tolist():
        return column
    return texts(cells).take(codes).reset_index(drop=True)


def _plain(cell: str) -> str:
    if whole := _WHOLE.fullmatch(cell):
        return whole[1]
    if cell.startswith("["):
        with contextlib.suppress(ValueError, RecursionError):
            return cell_text(json.loads(cell))
    return {"true": "1", "false": "0"}.get(cell.lower(), cell)


def _value(cell: str) -> Decimal | None:
    return Decimal(cell.replace(",", "")) if _NUMBER.fullmatch(cell) else None


def _by_value(labels: set[str]) -> dict[Decimal | None, str]:
    """Empty if two labels are one number, as `3.1` and `3.10` are: those are codes."""
    values = [(value, label) for label in labels if (value := _value(label)) is not None]
    found: dict[Decimal | None, str] = dict(values)
    return found if len(found) == len(values) else {}


def _unknown(cell: str, folded: dict[str, str]) -> str:
    blank = is_blank(cell) or cell.lower() == "nan"
    return folded.get(cell.casefold(), "" if blank else cell)


def are_classes(distinct: int, items: int) -> bool:
    return 2 <= distinct <= min(_MOST_CLASSES, max(min(_FEW_CLASSES, items - 1), items // 3))


def classes_of(labels: Sequence[str], items: int, positive: str | None) -> tuple[str, ...]:
    """The classes in order, the positive one of two last. Empty where labels are free text."""
    distinct = list(filter(None, labels))
    if not are_classes(len(distinct), items) or distinct[0].startswith("["):
        return ()
    classes = sorted(distinct, key=natural)
    if len(classes) > 2:
        return tuple(classes)
    if positive is not None and _plain(positive) not in classes:
        raise SamestepError(
            f"--positive {positive} is not a label. The labels are {wording.listing(classes)}."
        )
    wanted = _POSITIVE if positive is None else (_plain(positive).lower(),)
    return tuple(sorted(classes, key=lambda name: name.lower() in wanted))


def matches(labels: Column, predictions: Column) -> Bools:
    """A label that is a list is matched by the same list, or by any one of its answers."""
    right = same(labels, predictions).copy()
    for row in np.flatnonzero(labels.str.startswith("[").to_numpy(dtype=np.bool_) & ~right):
        with contextlib.suppress(ValueError, RecursionError):
            answers = json.loads(labels.iloc[row])
            right[row] = predictions.iloc[row] in (_plain(cell_text(one)) for one in answers)
    return right & filled(labels)
