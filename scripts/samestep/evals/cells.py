"""Columns of text. They are Arrow strings, and a blank cell is "", never a missing value."""

import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from samestep.model import Bools, Floats, Indices

if TYPE_CHECKING:
    Column: TypeAlias = pd.Series[Any]
else:
    Column = pd.Series

_MIXER = np.uint64(0x9E3779B97F4A7C15)
_HASHED_BYTES = 64
_LOW_BYTES = np.array([256**n - 1 for n in range(9)], dtype=np.uint64)

TEXT = pd.StringDtype("pyarrow")


def texts(values: Iterable[str]) -> Column:
    return pd.Series(list(values), dtype=TEXT)


def is_text(column: Column) -> bool:
    return column.dtype == TEXT


def same(first: Column, second: Column | str) -> Bools:
    other = second if isinstance(second, str) else pa.array(second.array)
    return _bools(pc.equal(pa.array(first.array), other))


def filled(column: Column) -> Bools:
    if not is_text(column):
        return ~np.isnan(floats(column))
    return _bools(pc.cast(pc.binary_length(pa.array(column.array)), pa.bool_()))


def _bools(array: Any) -> Bools:
    return np.asarray(array.to_numpy(zero_copy_only=False))


def floats(column: Column) -> Floats:
    return column.to_numpy(dtype=np.float64)


def encode(*columns: Column) -> tuple[list[Indices], Column]:
    """Number the distinct values in order of appearance: each column's numbers, and the values."""
    codes, values = pd.concat(columns, ignore_index=True).factorize()
    ends = np.cumsum([len(column) for column in columns])[:-1]
    return np.split(codes.astype(np.intp), ends), pd.Series(values, dtype=columns[0].dtype)


def merge(*encoded: tuple[Indices, Column]) -> tuple[list[Indices], Column]:
    """As `encode`, for columns that have each been encoded alone."""
    places, values = encode(*(own for _, own in encoded))
    return [place[codes] for place, (codes, _) in zip(places, encoded, strict=True)], values


def hashes(column: Column) -> NDArray[np.uint64]:
    """A number for each text, several times quicker than `encode`. Equal numbers prove nothing."""
    array = pa.array(column.array).cast(pa.large_string())
    array = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
    _, offsets, data = array.buffers()
    ends = np.frombuffer(offsets, np.int64)[array.offset : array.offset + len(array) + 1]
    padded = b"".join([data or b"", bytes(_HASHED_BYTES + 8)])
    words: NDArray[np.uint64] = np.ndarray(len(padded) - 7, "<u8", padded, strides=(1,))
    # The ends of ids differ more than their beginnings.
    lengths = np.minimum(np.diff(ends), _HASHED_BYTES)
    starts, result = ends[1:] - lengths, lengths.astype(np.uint64)
    for at in range(0, int(lengths.max(initial=0)), 8):
        mixed = (result ^ (words[starts + at] & _LOW_BYTES[(lengths - at).clip(0, 8)])) * _MIXER
        result = np.where(lengths > at, mixed ^ (mixed >> np.uint64(29)), result)
    return result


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
