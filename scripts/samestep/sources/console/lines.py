"""A log's lines without terminal codes, and the numbers, clocks and dates in them."""

import functools
import math
import re
from collections import deque
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from samestep.files.text import line_blocks, read_lines

# A longer line is a dump of data, not a report of progress.
MAX_LENGTH = 20_000

_CODES = re.compile(r"(?:\x1b|#033|\\x1b|\\033)\[[0-9;?]{0,40}[A-Za-z]|\x1b\([0-9A-Z]")
# In `top 5 acc` and `task=2 loss`, the number is part of what is measured.
_INDEXED = "".join(
    f"(?<!{word}[ =])(?<!{word}: )"
    for word in ("top", "class", "layer", "head", "task", "domain", "client", "agent", "loader")
)
NUMBER = re.compile(
    # So are the digits of `f1`, `Acc@1`, `top-5`, `loss/0` and `mAP@0.5:0.95`.
    r"(?=[-+.0-9nNiI])(?<![\w.@])(?<!\w-)(?<![^\W\d]/)(?!(?<=\.5:)0?\.95\b)"
    rf"(?:(?![0-9]{{1,3}}(?![0-9.,]))|(?i:{_INDEXED}))"
    r"([-+]?(?:(?:[0-9]++(?:,[0-9]++)*+(?:\.[0-9]++|\.(?![\w.]))?+|\.[0-9]++)"
    r"(?:[eE][-+]?[0-9]++)?+(?![_0-9]|\.\w)|(?<!of )(?i:nan|inf(?:inity)?)(?![\w-])))"
)
_DATE = r"(?<!\d)(\d{4})[-/](\d\d)[-/](\d\d)[ T_,-]{1,2}(\d\d):(\d\d):(\d\d)"
_STAMP = re.compile(rf"{_DATE}([.,]\d{{1,9}})?(Z|[-+]\d\d:?\d\d)?")
CLOCK = re.compile(
    r"(?=\d)(?<![\w.])(?:(?:\d{2,4}[-/]\d\d[-/]\d{2,4}[ T_,-]{1,2}|\d\d[-/]\d\d |\d+ days?, )?"
    r"\d{1,3}:\d\d:\d\d(?:[.,]\d{1,9})?(?:Z|[-+]\d\d:?\d\d)?|\d\d?:\d\d(?![\d./%])"
    r"|\d{4}-\d\d-\d\d|(?:\d{1,3}h ?)?\d{1,3}m(?:in)? ?[\d.]{1,9}s\b|\d{1,3}h ?\d\d?m\b)"
)


def without_codes(text: str) -> str:
    return _CODES.sub("", text)


def console_lines(path: Path) -> Iterator[str]:
    """Every line, a torn last one included, for those who look for error messages."""
    return (without_codes(line).rstrip("\n") for line in read_lines(path))


class WholeLines:
    """Iterate for a file's lines. Each frame of a progress bar is one.

    A last line without a line break counts only if it ends as an earlier line of its form did,
    since `loss 3.4` may be the start of `loss 3.41`. Otherwise it is kept in `torn`.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.torn = ""

    def __iter__(self) -> Iterator[str]:
        recent: deque[str] = deque(maxlen=2000)
        for block in line_blocks(self.path):
            *lines, last = without_codes(block).replace("\u2212", "-").split("\n")
            yield from lines
            recent.extend(lines)
            if last.strip() and len(last) <= MAX_LENGTH:
                if _form(last) in (_form(line) for line in recent if len(line) <= MAX_LENGTH):
                    yield last
                else:
                    self.torn = last


def _form(line: str) -> tuple[list[str], str]:
    parts = NUMBER.split(CLOCK.sub("", line))
    ending = parts[-2] if len(parts) > 1 and not parts[-1] else ""
    texts = [text.replace(" ", "") for text in parts[::2]]
    return texts, re.sub(r"\d", "0", re.sub(r"^[-+]?\d*(?=\.)", "", ending))


def written_at(line: str) -> float:
    """The Unix time of a date near the start of a line, or NaN. Without a zone it is local time."""
    stamp = _STAMP.search(line, 0, 100)
    if stamp is None:
        return math.nan
    fraction = float(f"0.{stamp[7][1:]}") if stamp[7] else 0.0
    return _minute(*stamp.group(1, 2, 3, 4, 5, 8)) + int(stamp[6]) + fraction


@functools.lru_cache(maxsize=64)
def _minute(year: str, month: str, day: str, hour: str, minute: str, zone: str | None) -> float:
    try:
        return datetime.fromisoformat(
            f"{year}-{month}-{day}T{hour}:{minute}{zone or ''}"
        ).timestamp()
    except (ValueError, OverflowError, OSError):
        return math.nan
