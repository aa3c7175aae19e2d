"""Numbers and lists as they appear in sentences and tables."""

import math
import time
from collections.abc import Iterable


def number(value: float | None, digits: int = 5) -> str:
    """A value to `digits` significant digits, without an exponent where one is not needed."""
    if value is None:
        return "unknown"
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    if 10**digits <= abs(round(value)) < 1e15:
        return f"{value:.0f}"
    return f"{value + 0.0:.{digits}g}"


def signed(value: float, digits: int = 3) -> str:
    """A difference, with its sign."""
    return ("+" if value > 0 else "") + number(value, digits)


def position(axis: str, value: float) -> str:
    """A place in training: `epoch 11`, `step 1100`, `2048000 tokens`, `660 s of training`."""
    shown = f"{value:.0f}" if value == round(value) else number(value, 6)
    if axis == "time":
        return f"{shown} s of training"
    return f"{shown} {axis}" if axis in ("tokens", "samples") else f"{axis} {shown}"


def moment(seconds: float | None) -> str:
    """Unix seconds as a date and time in UTC, or nothing where they are not a date."""
    known = seconds is not None and 0 < seconds < 1e11
    return time.strftime("%Y-%m-%d %H:%M", time.gmtime(seconds)) if known else ""


def count(amount: int, noun: str) -> str:
    """`1 seed`, `3 seeds`."""
    return f"{amount} {noun}{'' if amount == 1 else 's'}"


def listing(items: Iterable[object], limit: int = 6) -> str:
    """`a, b and c`, or `a, b and 7 more`."""
    words = [str(item) for item in items]
    if len(words) > limit:
        words = [*words[: limit - 1], f"{len(words) - limit + 1} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def duration(seconds: float) -> str:
    """`40 s`, `12 min`, `3.5 h`, `2 days`."""
    if seconds < 100:
        return f"{number(seconds, 2)} s"
    if seconds < 6000:
        return f"{seconds / 60:.0f} min"
    return f"{number(seconds / 3600, 2)} h" if seconds < 172_800 else f"{seconds / 86400:.0f} days"
