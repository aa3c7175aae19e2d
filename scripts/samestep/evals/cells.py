"""Columns of text. They are Arrow strings, and a blank cell is "", never a missing value."""

import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd

from samestep.model import Bools, Floats, Indices

if TYPE_CHECKING:
    Column: TypeAlias = pd.Series[Any]
else:
    Column = pd.Series

TEXT = pd.StringDtype("pyarrow")


def texts(values: Iterable[str]) -> Column:
    return pd.Series(list(values), dtype=TEXT)


def is_text(column: Column) -> bool:
    return column.dtype == TEXT


def same(first: Column, second: Column | str) -> Bools:
    return (first == second).to_numpy(dtype=np.bool_)


def filled(column: Column) -> Bools:
    return ~same(column, "") if is_text(column) else ~np.isnan(floats(column))


def floats(column: Column) -> Floats:
    return column.to_numpy(dtype=np.float64)


def encode(*columns: Column) -> tuple[list[Indices], Column]:
    """Number the distinct values in order of appearance: each column's numbers, and the values."""
    codes, values = pd.concat(columns, ignore_index=True).factorize()
    ends = np.cumsum([len(column) for column in columns])[:-1]
    return np.split(codes.astype(np.intp), ends), pd.Series(values, dtype=columns[0].dtype)


def repeated(codes: Indices) -> Bools:
    """Which of the numbers from `encode` have appeared before."""
    return np.asarray(np.diff(np.maximum.accumulate(codes), prepend=-1) == 0)


def joined(columns: Sequence[Column], separator: str) -> Column:
    result = columns[0]
    for column in columns[1:]:
        result = result + separator + column
    return result


def natural(text: str) -> list[tuple[int, float, str]]:
    """A sort key under which `2` comes before `10`."""
    parts = re.split(r"([0-9]{1,15}(?:\.[0-9]+)?)", text)
    return [(at % 2, float(part) if at % 2 else 0, part) for at, part in enumerate(parts)]
