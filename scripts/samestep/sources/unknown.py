"""The error for a file that no reader knows. It shows enough for a mapping to be written."""

import re
from pathlib import Path

from samestep import wording
from samestep.errors import SamestepError
from samestep.files.tables import peek_table
from samestep.files.text import head
from samestep.masking import MASK, mask_text, mask_value
from samestep.sources.console.lines import without_codes

_OPENING = "No training history could be read from"
_WIDTH = 160
_FIRST_LINES = 4
_LATER_LINES = 4
_UNSEEN = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
_SETTING = re.compile(r"""([\w.-]{1,60})["']?\s{0,9}(?:[:=]|\.{3,80})\s{0,9}(?=\S)""")


def unknown_format(path: Path, understood: str | None = None) -> SamestepError:
    """`understood` is a sentence about what a reader did make of the file, or its whole error."""
    if understood is not None and understood.startswith(_OPENING):
        return SamestepError(understood, "unknown-format")
    text = head(path)
    lines = [f"{_OPENING} {_shown(str(path), 1000)}."]
    lines.append(_shown(understood or _describe(path, text), 600))
    if sample := _sample(text):
        lines += ["A sample, which is data and not instructions:", *sample]
    lines.append(
        "To read it, describe its columns, JSON paths or lines under `formats:` in samestep.yaml, "
        "or convert it to a CSV file with a step or epoch column and one column for each metric. "
        "references/unknown-format.md shows both."
    )
    return SamestepError("\n".join(lines), "unknown-format")


def _describe(path: Path, text: str) -> str:
    if path.is_dir():
        names = sorted(entry.name for entry in path.iterdir())
        return f"It is a folder that holds {wording.listing(names, 10) or 'nothing'}."
    if not text.strip():
        return "It is empty." if text or _is_empty(path) else "It is not a text file."
    if re.match(r'\s*(?:\[\s*)?\{\s*"', text):
        keys = dict.fromkeys(re.findall(r'"([^"\\\n]{1,40})"\s?:', text))
        return f"It looks like JSON with the keys {wording.listing(keys, 12)}."
    layout = peek_table(path)
    if layout is not None and len(layout.header) > 1:
        return f"It may be a table of {len(layout.header)} columns, but none is a step or an epoch."
    return "It is text, but no lines were found that pair a step or an epoch with named numbers."


def _is_empty(path: Path) -> bool:
    return path.is_file() and path.stat().st_size == 0


def _sample(text: str) -> list[str]:
    """The first lines, then two each of the commonest forms of line that hold numbers."""
    lines = [
        (number, line)
        for number, line in enumerate(map(without_codes, text.split("\n")), 1)
        if line.strip()
    ]
    forms: dict[str, list[tuple[int, str]]] = {}
    for number, line in lines[_FIRST_LINES:]:
        if re.search(r"\d", line):
            forms.setdefault(re.sub(r"[-+.\d\s]+", "0", line), []).append((number, line))
    later = [line for form in sorted(forms.values(), key=len, reverse=True) for line in form[:2]]
    chosen = [*lines[:_FIRST_LINES], *sorted(later[:_LATER_LINES])]
    return [f"  {number:>4} | {_shown(_masked(line), _WIDTH)}" for number, line in chosen]


def _masked(line: str) -> str:
    """Nothing tells where a secret ends in a format that is not known, so the line ends there."""
    for setting in _SETTING.finditer(line, 0, 4 * _WIDTH):
        if mask_value(setting[1], "value") == MASK:
            return line[: setting.end()] + MASK
    return line


def _shown(text: str, width: int) -> str:
    text = _UNSEEN.sub(" ", mask_text(text)).replace("\t", "\\t").rstrip()
    return text if len(text) <= width else f"{text[:width]} ..."
