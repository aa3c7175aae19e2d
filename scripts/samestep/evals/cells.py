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
    ends, _ = _layout(column)
    return np.asarray(ends[1:] != ends[:-1])


def in_one_piece(array: Any) -> Any:
    """An Arrow array without chunks, copied only if it had several."""
    if not isinstance(array, pa.ChunkedArray):
        return array
    return array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()


def _layout(column: Column) -> tuple[NDArray[np.int64], NDArray[np.uint8]]:
    """Where in the column's bytes each text starts and the last one ends, and those bytes."""
    array = in_one_piece(pa.array(column.array).cast(pa.large_string()))
    if len(array) == 0:
        return np.zeros(1, np.int64), np.zeros(0, np.uint8)
    _, offsets, data = array.buffers()
    ends = np.frombuffer(offsets, np.int64, len(array) + 1, 8 * array.offset)
    return ends, np.frombuffer(data or b"", np.uint8)


def _bools(array: Any) -> Bools:
    return np.asarray(array.to_numpy(zero_copy_only=False))


def floats(column: Column) -> Floats:
    return column.to_numpy(dtype=np.float64)


def encode(*columns: Column) -> tuple[list[Indices], Column]:
    """Number the distinct values in order of appearance: each column's numbers, and the values."""
    whole = columns[0] if len(columns) == 1 else pd.concat(columns, ignore_index=True)
    codes, values = _of_letters(whole) or whole.factorize()
    ends = np.cumsum([len(column) for column in columns])[:-1]
    parts = np.split(codes.astype(np.intp, copy=False), ends)
    return parts, pd.Series(values, dtype=columns[0].dtype)


def _of_letters(column: Column) -> tuple[Indices, list[str]] | None:
    """Labels such as `0` or `B` are one byte each, and bytes are quicker to number than texts."""
    grid = _grid(column)
    if grid is None or grid.shape[1] != 1:
        return None
    codes, letters = pd.factorize(grid[:, 0], size_hint=256)
    return codes, list(map(chr, letters))


def _grid(column: Column) -> NDArray[np.uint8] | None:
    """A row of bytes for each text, if they are all as long, as ids and labels often are."""
    if not is_text(column) or column.empty:
        return None
    ends, data = _layout(column)
    width = ends[1] - ends[0]
    if ends[-1] - ends[0] != width * len(column) or (np.diff(ends) != width).any():
        return None
    return data[ends[0] : ends[-1]].reshape(len(column), width)


def shuffled(column: Column, rows: Indices) -> Column:
    """All of a column's cells, in the order of `rows`."""
    grid = _grid(column)
    if grid is None:
        return pd.Series(column.array.take(rows), copy=False)
    ends = _layout(column)[0]
    buffers = ends - ends[0] if ends[0] else ends, grid.take(rows, axis=0).ravel()
    array = pa.LargeStringArray.from_buffers(len(rows), *map(pa.py_buffer, buffers))
    return pd.Series(array, dtype=TEXT)


def merge(*encoded: tuple[Indices, Column]) -> tuple[list[Indices], Column]:
    """As `encode`, for columns that have each been encoded alone."""
    places, values = encode(*(own for _, own in encoded))
    return [
        codes if (place == np.arange(len(place))).all() else place[codes]
        for place, (codes, _) in zip(places, encoded, strict=True)
    ], values


def hashes(column: Column) -> NDArray[np.uint64]:
    """A number for each text, several times quicker than `encode`. Equal numbers prove nothing."""
    ends, data = _layout(column)
    padded = np.concatenate([data, np.zeros(_HASHED_BYTES + 8, np.uint8)])
    words: NDArray[np.uint64] = np.ndarray(len(padded) - 7, "<u8", padded, strides=(1,))
    # The ends of ids differ more than their beginnings.
    lengths = np.minimum(np.diff(ends), _HASHED_BYTES)
    starts, result = ends[1:] - lengths, lengths.astype(np.uint64)
    for at in range(0, int(lengths.max(initial=0)), 8):
        mixed = words[at:][starts]
        mixed &= _LOW_BYTES[(np.arange(_HASHED_BYTES + 1) - at).clip(0, 8)][lengths]
        mixed ^= result
        mixed *= _MIXER
        np.bitwise_xor(mixed, mixed >> np.uint64(29), out=result, where=lengths > at)
    return result


def rising(numbers: NDArray[np.uint64]) -> Indices:
    """As `argsort`, which is slower than sorting the numbers with their row in the low bits."""
    low = np.uint64(2 ** len(numbers).bit_length() - 1)
    keys = numbers & ~low
    keys |= np.arange(len(numbers), dtype=np.uint64)
    keys.sort()
    rows = (keys & low).astype(np.intp)
    keys &= ~low
    if (keys[1:] == keys[:-1]).any():
        return rows[np.argsort(numbers[rows], kind="stable")]
    return rows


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
