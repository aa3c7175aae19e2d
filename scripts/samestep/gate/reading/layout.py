"""Markdown as a flat list of pieces: sentences, headings, table rows and lines of code."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

Kind = Literal["heading", "prose", "item", "row", "code"]

# Work inside a piece is quadratic, so this bound keeps the whole linear.
LONGEST = 700
LABEL_DEPTH = 7

_FENCE = re.compile(r"\s*(?:[-*] )?(`{3,}(?=[^`]*$)|~{3,})")
_HEADING = re.compile(r" {0,3}(#{1,6})\s+(.*)")
_LABEL = re.compile(r"(?:\*\*|__)([^*]{1,80})(?<![.!。])(?:\*\*|__)\s?(\([^()]{1,60}\))?[:：]?")
_ITEM = re.compile(r"(\s*)(?:[-*+•]\s+|\d{1,3}(?:[.)]\s+|、))(.*)")
_LABELLED = re.compile(r"\S{1,40}[:：]\s")
# An open box asserts nothing yet.
_TO_DO = re.compile(r"[-*+] \[ \] ")
_RULER = re.compile(r"[\s|:+-]*")
_CELL_EDGE = re.compile(r"(?<!\\)\|")
_QUOTATION = re.compile(r'"[^"\n]{12,300}"|“[^”\n]{6,300}”|«[^»\n]{12,300}»|「[^」\n]{6,300}」')
_SENTENCE_END = re.compile(
    r"(?<!\bvs)(?<!\be\.g)(?<!\bi\.e)(?<!\bal)(?<!\bapprox)(?<!\b[Ee]p)(?<!\bп)(?<!\bтыс)(?<!\bэп)(?<!\bт)"
    r"(?<!\bcf)(?<!\bFig)(?<!\bresp)[.!?][*_)]{0,3}\s+|[。！？]"
)
_WORTH_READING = re.compile(r"\w")
# A path such as `dpo/checkpoint-1200` is a run and a position.
_CHECKPOINT = re.compile(
    r"`([^`\s]{1,80})/((?:checkpoint|ckpt|epoch|step|iter)[-_=]\d+)[^`\s]{0,40}`"
)
_LINK = re.compile(r"https?://\S*[^\s.,)]")
_ESCAPE = re.compile(r"\\([^\w\s|]|_)")


@dataclass
class Piece:
    """`text` is what is read, and `quote` what was written. A row's cells are split by `|`."""

    kind: Kind
    text: str
    quote: str
    line: int
    block: int
    depth: int = 0


def pieces(markdown: str, is_axis: Callable[[str], bool]) -> Iterator[Piece]:
    """`is_axis` tells whether a table row's label names a training axis, as "Steps" does."""
    for block, (kind, lines) in enumerate(_blocks(markdown)):
        if kind == "row":
            yield from _rows(lines, block, is_axis)
            continue
        for number, depth, text in lines:
            parts = [text] if kind in ("heading", "code") else _sentences(text)
            for part in filter(_WORTH_READING.search, parts):
                for start in range(0, len(part), LONGEST):
                    quote = part[start : start + LONGEST].strip()
                    yield Piece(kind, _plain(quote).replace("|", ","), quote, number, block, depth)


def _plain(text: str) -> str:
    """Without links, escapes, emphasis and quotations, which are someone else's words."""
    text = _QUOTATION.sub(lambda found: " … " if _is_speech(found[0]) else found[0], text)
    return (
        _CHECKPOINT.sub(r"`\1` at \2", _ESCAPE.sub(r"\1", _LINK.sub("", text)))
        .replace("*", "")
        .replace("\\|", "/")
    )


def _is_speech(quotation: str) -> bool:
    return quotation.count(" ") >= 2 or not quotation[1:-1].isascii()


def _sentences(text: str) -> Iterator[str]:
    masked = _QUOTATION.sub(lambda found: "x" * len(found[0]), text)
    start = 0
    for end in _SENTENCE_END.finditer(masked):
        yield text[start : end.end()]
        start = end.end()
    yield text[start:]


def _lines(markdown: str) -> Iterator[tuple[Kind | None, int, str]]:
    """Each line's kind (None between blocks), depth and content."""
    fence = ""
    lines = markdown.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    in_table = False
    for line, following in zip(lines, [*lines[1:], ""]):
        opened = _FENCE.match(line)
        text = line.strip()
        in_table = "|" in text and (in_table or text[0] == "|" or _is_ruler(following))
        if opened and opened[1].startswith(fence):
            fence = "" if fence else opened[1]
            yield None, 0, ""
        elif fence or text.startswith(">"):
            yield "code", 0, text
        elif in_table:
            yield "row", 0, text
        elif heading := _HEADING.match(line):
            yield "heading", len(heading[1]), heading[2]
        elif _LABEL.fullmatch(text):
            yield "heading", LABEL_DEPTH, text
        elif _TO_DO.match(text):
            yield "code", 0, text
        elif item := _ITEM.match(line):
            yield "item", len(item[1]), item[2]
        elif not text:
            yield None, 0, ""
        else:
            yield "code" if line.startswith(("    ", "\t", "$ ")) else "prose", 0, text


def _is_ruler(line: str) -> bool:
    return "-" in line and "|" in line and bool(_RULER.fullmatch(line))


def _blocks(markdown: str) -> Iterator[tuple[Kind, list[tuple[int, int, str]]]]:
    """Runs of lines of one kind, as (line number, depth, text), with wrapped lines joined."""
    current: Kind | None = None
    lines: list[tuple[int, int, str]] = []
    gap = False
    for number, (kind, depth, text) in enumerate(_lines(markdown), 1):
        if kind is None:
            gap = True
            continue
        if (
            not gap
            and current in ("prose", "item")
            and kind == "prose"
            and _wraps(lines[-1][2], text)
        ):
            lines[-1] = (*lines[-1][:2], f"{lines[-1][2]} {text}")
            continue
        if kind != current or kind == "heading" or (gap and kind != "item"):
            if current:
                yield current, lines
            current, lines = kind, []
        lines.append((number, depth, text))
        gap = False
    if current:
        yield current, lines


def _wraps(line: str, following: str) -> bool:
    unfinished = line[-1:] not in ".:!?。：" and len(line) < 4 * LONGEST
    runs_on = len(line) >= 60 or following[0].islower()
    return unfinished and runs_on and not _LABELLED.match(following)


def _rows(
    lines: list[tuple[int, int, str]], block: int, is_axis: Callable[[str], bool]
) -> Iterator[Piece]:
    """Rows with each cell under its column's title, so that a row reads like a sentence."""
    rows = [
        (number, text, [_plain(cell.strip()[:200]) for cell in _CELL_EDGE.split(text.strip("|"))])
        for number, _, text in lines
        if not _is_ruler(text)
    ]
    if not rows:
        return
    titles = rows[0][2]
    # Where runs are columns, a row of steps belongs to the titles.
    steps = next((cells for _, _, cells in rows[1:] if is_axis(cells[0])), None)
    if steps:
        titles = [
            "",
            *(f"{title} ({steps[0]}: {cell})" for title, cell in zip(titles[1:], steps[1:])),
        ]
    for number, text, cells in rows[1:]:
        if cells is not steps:
            read = " | ".join(f"{title}: {cell}" for title, cell in zip(titles, cells))
            yield Piece("row", read[: 2 * LONGEST], text[:LONGEST], number, block)
