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
_NUMBER = re.compile(
    # So are the digits of `f1`, `Acc@1`, `top-5`, `loss/0` and `mAP@0.5:0.95`.
    r"(?=[-+.0-9nNiI])(?<![\w.@])(?<!\w-)(?<![^\W\d]/)(?!(?<=\.5:)0?\.95\b)"
    rf"(?:(?![0-9]{{1,3}}(?![0-9.,]))|(?i:{_INDEXED}))"
    r"([-+]?(?:(?:[0-9]++(?:,[0-9]++)*+(?:\.[0-9]++|\.(?![\w.]))?+|\.[0-9]++)"
    r"(?:[eE][-+]?[0-9]++)?+(?![_0-9]|\.\w)|(?<!of )(?i:nan|inf(?:inity)?)(?![\w-])))"
)
_MINUTE = r"\d{4}[-/]\d\d[-/]\d\d[ T_,-]{1,2}\d\d:\d\d"
_STAMP = re.compile(rf"({_MINUTE}):(\d\d(?:[.,]\d{{1,9}})?)(Z|[-+]\d\d:?\d\d)?")
_CLOCK = re.compile(
    r"(?=\d)(?<![\w.])(?:(?:\d{2,4}[-/]\d\d[-/]\d{2,4}[ T_,-]{1,2}|\d\d[-/]\d\d |\d+ days?, )?"
    r"\d{1,3}:\d\d:\d\d(?:[.,]\d{1,9})?(?:Z|[-+]\d\d:?\d\d)?|\d\d?:\d\d(?![\d./%])"
    r"|\d{4}-\d\d-\d\d|(?:\d{1,3}h ?)?\d{1,3}m(?:in)? ?[\d.]{1,9}s\b|\d{1,3}h ?\d\d?m\b)"
)


# What stands for a number, and for a clock or a date, in a line's skeleton.
NUMBER_MARK, CLOCK_MARK = "\0", "\x01"
_ZEROS = bytes.maketrans(b"123456789", b"000000000")
_MAX_LAYOUTS = 4096


class Cutter:
    """Cuts lines into a skeleton and numbers. Where only digits differ, the cuts are reused."""

    def __init__(self) -> None:
        self._layouts: dict[bytes, tuple[list[slice], list[slice]]] = {}

    def cut(self, line: str) -> tuple[str, list[str]]:
        key = line.encode(errors="replace").translate(_ZEROS)
        layout = self._layouts.get(key)
        if layout is None:
            if len(self._layouts) >= _MAX_LAYOUTS:
                self._layouts.clear()
            layout = self._layouts[key] = _layout(line)
        marked = line + NUMBER_MARK + CLOCK_MARK
        return "".join([marked[part] for part in layout[0]]), [line[part] for part in layout[1]]


def _layout(line: str) -> tuple[list[slice], list[slice]]:
    clocks = [clock.span() for clock in _CLOCK.finditer(line)]
    blanked = _CLOCK.sub(lambda clock: " " * len(clock[0]), line) if clocks else line
    numbers = [number.span() for number in _NUMBER.finditer(blanked)]
    marks = dict.fromkeys(numbers, slice(-2, -1)) | dict.fromkeys(clocks, slice(-1, None))
    skeleton, done = [], 0
    for (start, end), mark in sorted(marks.items()):
        skeleton += [slice(done, start), mark]
        done = end
    return [*skeleton, slice(done, -2)], [slice(*span) for span in numbers]


def without_codes(text: str) -> str:
    return _CODES.sub("", text) if "\x1b" in text or "033" in text or "x1b" in text else text


def console_lines(path: Path) -> Iterator[str]:
    """Every line, a torn last one included, for those who look for error messages."""
    return (without_codes(line).rstrip("\n") for line in read_lines(path))


class WholeLines:
    """Iterate for a file's lines. Each frame of a progress bar is one.

    A last line without a line break counts only if it ends as the last line of its form did,
    since `loss 3.4` may be the start of `loss 3.41`. Otherwise it is kept in `torn`.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.torn = ""

    def __iter__(self) -> Iterator[str]:
        recent: deque[str] = deque(maxlen=2000)
        for block in line_blocks(self.path):
            text = without_codes(block).replace("\u2212", "-").replace("\xa0", " ")
            *lines, last = text.split("\n")
            yield from lines
            recent.extend(lines)
            if last.strip() and len(last) <= MAX_LENGTH:
                texts, ending = _form(last)
                earlier = (_form(line) for line in reversed(recent) if len(line) <= MAX_LENGTH)
                if ending == next((form[1] for form in earlier if form[0] == texts), None):
                    yield last
                else:
                    self.torn = last


def _form(line: str) -> tuple[list[str], str]:
    parts = _NUMBER.split(_CLOCK.sub("", line))
    ending = parts[-2] if len(parts) > 1 and not parts[-1] else ""
    texts = [text.replace(" ", "") for text in parts[::2]]
    return texts, re.sub(r"\d", "0", re.sub(r"^[-+]?\d*(?=\.)", "", ending))


def written_at(line: str) -> float:
    """The Unix time of a date near the start of a line, or NaN. Without a zone it is local time."""
    stamp = _STAMP.search(line, 0, 100)
    if stamp is None:
        return math.nan
    return _minute(stamp[1], stamp[3] or "") + float(stamp[2].replace(",", "."))


@functools.lru_cache(maxsize=64)
def _minute(text: str, zone: str) -> float:
    try:
        return datetime.fromisoformat(
            f"{text[:10].replace('/', '-')}T{text[-5:]}{zone}"
        ).timestamp()
    except (ValueError, OverflowError, OSError):
        return math.nan
