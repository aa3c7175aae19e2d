"""Collect rows of named values, as JSON logs and tracker clients give them, into `Points`."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Any

import numpy as np

from samestep.model import Floats
from samestep.sources.base import Points, Request

# No training lasts 30 years, so more seconds than this are a date. In milliseconds, a date is more
# than a hundred times as much.
DATE = 1e9
_NON_FINITE = {
    "nan": math.nan,
    "inf": math.inf,
    "infinity": math.inf,
    "-inf": -math.inf,
    "-infinity": -math.inf,
}


def as_number(value: Any) -> float | None:
    """A logged scalar as a float. None for anything else, since missing is not zero."""
    if isinstance(value, bool):
        return None
    if isinstance(value, int | float):
        try:
            return float(value)
        except OverflowError:
            return math.inf if value > 0 else -math.inf
    return _NON_FINITE.get(value.lower()) if isinstance(value, str) else None


def as_seconds(moment: Any) -> float | None:
    """A tracker's ISO time as Unix seconds. Trackers keep UTC, though some do not say so."""
    try:
        parsed = datetime.fromisoformat(moment)
    except (TypeError, ValueError):
        return None
    return (parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)).timestamp()


def scalars(row: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, float]]:
    """The numbers in a row, with nested keys joined by dots."""
    for key, value in row.items():
        if isinstance(value, dict):
            # Trackers mark images, tables and histograms with `_type`; their sizes are no metrics.
            if "_type" not in value:
                yield from scalars(value, f"{prefix}{key}.")
        elif (number := as_number(value)) is not None:
            yield f"{prefix}{key}", number


class RowCollector:
    """Add rows in the order in which they were written, then take `points()`."""

    def __init__(self, request: Request | None = None, first_row: int = 0) -> None:
        self._request = request or Request()
        self._first_row = first_row
        self._columns: dict[str, tuple[list[int], list[float]]] = defaultdict(lambda: ([], []))
        self._steps: list[float] = []
        self._walls: list[float] = []

    @property
    def next_row(self) -> int:
        """The `order` that the next row will have."""
        return self._first_row + len(self._steps)

    def add(
        self, row: Mapping[str, Any], step: float | None = None, wall: float | None = None
    ) -> None:
        index = len(self._steps)
        self._steps.append(math.nan if step is None else step)
        self._walls.append(math.nan if wall is None else wall)
        for key, number in scalars(row):
            rows, values = self._columns[key]
            rows.append(index)
            values.append(number)

    def points(self) -> dict[str, Points]:
        steps, walls = _known(self._steps), _known(self._walls)
        found = {}
        for key, (rows, values) in self._columns.items():
            if self._request.wants(key):
                at = np.array(rows)
                found[key] = Points(
                    value=np.array(values),
                    order=at + float(self._first_row),
                    step=None if steps is None else steps[at],
                    wall=None if walls is None else walls[at],
                )
        return found


def _known(values: list[float]) -> Floats | None:
    array = np.array(values, dtype=np.float64)
    return None if np.isnan(array).all() else array
