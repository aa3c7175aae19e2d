"""Results as strict JSON."""

import dataclasses
import json
import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from samestep.notices import Notice, distinct

SCHEMA_VERSION = 1


def plain(value: Any) -> Any:
    """Dataclasses, arrays and non-finite numbers as values that JSON can hold."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        if math.isfinite(value):
            return float(value)
        return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    if dataclasses.is_dataclass(value):
        return {item.name: plain(getattr(value, item.name)) for item in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    if isinstance(value, list | tuple | set | frozenset):
        return [plain(item) for item in value]
    return str(value) if isinstance(value, Path) else repr(value)


def whole(position: float | None) -> int | float | None:
    """A position as it was meant: 1100 rather than 1100.0, and None where it is unknown."""
    if position is None or not math.isfinite(position):
        return None
    return int(position) if position == int(position) else position


def to_json(body: Mapping[str, Any], warnings: Iterable[Notice]) -> str:
    """The one object that a command prints with `--json`."""
    document = {"schema_version": SCHEMA_VERSION, **body, "warnings": distinct(warnings)}
    return json.dumps(plain(document), allow_nan=False)
