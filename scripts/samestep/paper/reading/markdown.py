"""The pipe tables of a Markdown file."""

import re
from collections.abc import Sequence
from pathlib import Path

from markdown_it import MarkdownIt
from markdown_it.token import Token

from samestep.files.text import read_text
from samestep.notices import Notice
from samestep.paper.reading.grid import Cell, Paper, Row, Table
from samestep.paper.reading.tokens import tokenize
from samestep.paper.reading.typeset import typeset

_MATH = re.compile(r"(?<!\\)\$([^$]+?)(?<!\\)\$")
_CAPTION = re.compile(r"(?:table|tab\.)(?: ?[A-Z]?[\d.]+[a-z]?)? ?[:.]|: ", re.IGNORECASE)
_TAGS = {"<sub>": "_", "<sup>": "^"}
_PARSER = MarkdownIt("commonmark").enable("table")


def read_markdown(path: Path) -> Paper:
    tokens = _PARSER.parse(read_text(path))
    starts = [at for at, token in enumerate(tokens) if token.level == 0 and token.nesting >= 0]
    blocks = [tokens[start:end] for start, end in zip(starts, [*starts[1:], None], strict=False)]
    tables, warnings = [], []
    for at, block in enumerate(blocks):
        for start in (index for index, token in enumerate(block) if token.type == "table_open"):
            before = [*blocks[:at], *([block[:start]] if start else [])]
            tables.append(_table(block[start:], str(path), before, blocks[at + 1 : at + 2]))
        other = re.search(r"<table|\\begin\{tabular", "".join(_prose(block)))
        if other:
            message = f"{path}:{_line(block[0])}: only pipe tables are read, so this one is not."
            warnings.append(Notice("unread-table", message))
    return Paper(tables, warnings)


def _prose(block: Sequence[Token]) -> list[str]:
    return [token.content for token in block if token.type in ("inline", "html_block")]


def _line(token: Token) -> int:
    return token.map[0] + 1 if token.map else 1


def _table(
    tokens: Sequence[Token],
    file: str,
    before: Sequence[Sequence[Token]],
    after: Sequence[Sequence[Token]],
) -> Table:
    rows: list[list[Cell]] = []
    line = 0
    for token in tokens:
        if token.type == "table_close":
            break
        if token.type == "tr_open":
            rows.append([])
            line = _line(token)
        elif token.type == "inline":
            rows[-1].append(_cell(token.content, file, line))
    comments = [
        text.strip()
        for block in before[-2:]
        if block[0].type == "html_block" and block[0].content.startswith("<!--")
        for text in block[0].content.splitlines()
    ]
    lead = next((block for block in reversed(before) if block[0].type != "html_block"), ())
    above, below = _text(lead, file), _text(after[0], file) if after else ""
    # A caption below belongs to the next table if one follows it and this one has its own.
    below = below if _CAPTION.match(below) and not _CAPTION.match(above) else ""
    return Table(
        file, _line(tokens[0]), [Row(row) for row in rows], below or above, "", comments, headers=1
    )


def _text(block: Sequence[Token], file: str) -> str:
    """The last paragraph or heading of a block that is not a table."""
    texts = [token.content for token in block if token.type == "inline"]
    return _cell(texts[-1], file, 0).text if texts and block[0].type != "table_open" else ""


def _cell(source: str, file: str, line: int) -> Cell:
    def math(found: re.Match[str]) -> str:
        # On OpenReview a backslash is doubled to get it past Markdown.
        tokens = tokenize(found[1].replace("\\\\", "\\").replace("\\_", "_"), file)
        cell = typeset(tokens, tokens[0]) if tokens else Cell("", file, line)
        text = re.sub(r"[^\w\s]|_", lambda mark: f"&#{ord(mark[0])};", cell.text)
        return f"<b>{text}</b>" if cell.bold else text

    pieces, bold = [], False
    for token in _PARSER.parseInline(_MATH.sub(math, source))[0].children or ():
        tag = token.content.lower() if token.type == "html_inline" else token.type
        if tag in ("strong_open", "strong_close", "<b>", "</b>", "<strong>", "</strong>"):
            bold = tag in ("strong_open", "<b>", "<strong>")
        elif tag in ("text", "text_special", "code_inline"):
            pieces.append((token.content, bold))
        elif tag in _TAGS or tag.startswith(("<br", "<small", "softbreak")):
            pieces.append((_TAGS.get(tag, " "), bold))
    text = " ".join("".join(text for text, _ in pieces).split())
    first = next((bold for text, bold in pieces if re.search(r"\d", text)), False)
    return Cell(text, file, line, first)
