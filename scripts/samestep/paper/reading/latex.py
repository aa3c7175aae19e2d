"""Find the tables of a LaTeX paper, and cut them into rows and cells."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from samestep.paper.reading.grid import Cell, Paper, Row, Table
from samestep.paper.reading.tokens import Expander, Stream, Token, spelled
from samestep.paper.reading.typeset import BUILT_IN, typeset

# The number of arguments of each, of which the last describes the columns.
_TABULARS = {
    **dict.fromkeys(("tabular", "longtable", "tblr", "NiceTabular", "supertabular", "tabu"), 1),
    **dict.fromkeys(("tabular*", "tabularx", "tabulary", "xltabular", "NiceTabular*"), 2),
}
_FLOAT = re.compile(r"(?:wrap|sideways|sub|SC)?(?:table|figure)\*?|minipage")
# The number of arguments of each rule. The first kind runs across the whole table.
_RULES = {
    **dict.fromkeys(("toprule", "midrule", "bottomrule", "hline", "hdashline", "shline"), 0),
    "Xhline": 1,
    "specialrule": 3,
}
_PART_RULES = {
    **dict.fromkeys(("cmidrule", "cline", "cdashline", "hhline", "noalign", "rowcolor"), 1),
    **dict.fromkeys(("addlinespace", "endhead", "endfirsthead", "endfoot", "endlastfoot"), 0),
    "morecmidrules": 0,
}
_MOST_COLUMNS = 200
_MOST_NESTING = 10


def read_latex(path: Path) -> Paper:
    expander = Expander(path, BUILT_IN | {*_RULES, *_PART_RULES})
    tables = _tables(expander.tokens(), nesting=0)
    return Paper(tables, expander.warnings)


def _tables(tokens: Sequence[Token], nesting: int) -> list[Table]:
    """Inside a float, each table gets the caption and label that go with it."""
    stream = Stream(tokens)
    tables: list[Table] = []
    captions, labels, notes = [], [], []
    comments: list[str] = []
    for token in stream:
        name = spelled(stream.argument()) if token.is_macro("begin") else ""
        if token.kind == "comment":
            comments.append(token.text.strip())
        elif name in _TABULARS:
            tables.append(_table(token, _TABULARS[name], _body(stream), comments))
            comments = []
        elif _FLOAT.fullmatch(name) and nesting < _MOST_NESTING:
            tables += _tables(_body(stream), nesting + 1)
        elif name == "tablenotes":
            notes.append(typeset(_body(stream), token).text)
        elif token.is_macro("caption", "captionof", "subcaption"):
            inside = _caption(token, stream)
            captions.append(typeset(inside, token).text)
            labels += _labels(inside)
        elif token.is_macro("label"):
            labels.append(spelled(stream.argument()))
    if not nesting:
        return tables
    return [
        replace(
            table,
            caption=" ".join([table.caption, *_own(captions, index, tables), *notes]).strip(),
            label=table.label or next(iter(_own(labels, index, tables)), ""),
        )
        for index, table in enumerate(tables)
    ]


def _own(items: list[str], index: int, tables: Sequence[Table]) -> list[str]:
    return [items[index]] if len(items) == len(tables) else items


def _caption(token: Token, stream: Stream) -> list[Token]:
    stream.skip("*")
    if token.text == "captionof":
        stream.argument()
    stream.optional()
    return stream.argument()


def _labels(tokens: Sequence[Token]) -> list[str]:
    stream = Stream(tokens)
    return [spelled(stream.argument()) for token in stream if token.is_macro("label")]


def _body(stream: Stream) -> list[Token]:
    """Everything up to the end of the environment that has just begun."""
    taken, depth = [], 0
    for token in stream:
        depth += token.is_macro("begin") - token.is_macro("end")
        if depth < 0:
            stream.argument()
            break
        taken.append(token)
    return taken


def _table(begin: Token, arguments: int, body: list[Token], comments: list[str]) -> Table:
    stream, columns = Stream(body), []
    for _ in range(arguments):
        stream.optional()
        columns = stream.argument()
    joints, rows, caption = _joints(columns), [], ""
    for block, parts in _split(stream):
        inner = Stream(parts[0][0])
        if (first := inner.peek()) and first.is_macro("caption"):
            inner.argument()
            caption = typeset(_caption(first, inner), first).text
        else:
            rows.append((block, [spanned for part in parts for spanned in _cells(*part)]))
    grid = [_joined(cells, joints) for cells in _filled([cells for _, cells in rows])]
    kept = [
        Row(cells, block)
        for (block, _), cells in zip(rows, grid, strict=True)
        if any(cell.text for cell in cells)
    ]
    label = next(iter(_labels(body)), "")
    return Table(begin.file, begin.line, kept, caption, label, comments)


def _split(stream: Stream) -> Iterator[tuple[int, list[tuple[list[Token], Token]]]]:
    """Each row's block, and each of its cells' tokens with the token that ends it."""
    row: list[tuple[list[Token], Token]] = []
    cell: list[Token] = []
    block = depth = 0
    for token in stream:
        depth += token.kind == "open" or token.is_macro("begin")
        depth -= token.kind == "close" or token.is_macro("end")
        ends_row = token.is_macro("\\", "tabularnewline", "cr")
        if depth == 0 and token.is_macro(*_RULES, *_PART_RULES):
            block += token.text in _RULES
            _skip_rule(token.text, stream)
        elif depth == 0 and (ends_row or token.is_char("&")):
            row.append((cell, token))
            cell = []
            if ends_row:
                _skip_row_space(stream)
                yield block, row
                row = []
        else:
            cell.append(token)
    if cell:
        yield block, [*row, (cell, cell[-1])]


def _skip_rule(name: str, stream: Stream) -> None:
    stream.optional()
    if name == "cmidrule":
        stream.optional("()")
    for _ in range((_RULES | _PART_RULES)[name]):
        stream.argument()


def _skip_row_space(stream: Stream) -> None:
    """`\\\\[2pt]`. A bracket after a space begins the next row's text."""
    following = next(iter(stream), None)
    if following is not None:
        stream.push([following])
        if following.is_char("*["):
            stream.skip("*")
            stream.optional()


def _cells(tokens: list[Token], end: Token) -> list[tuple[Cell, int]]:
    """The cell once for each column that it spans, with the number of rows that it spans."""
    across = min(max(_span(tokens, "multicolumn"), 1), _MOST_COLUMNS)
    return [(typeset(tokens, end), _span(tokens, "multirow", "multirowcell"))] * across


def _span(tokens: list[Token], *names: str) -> int:
    stream = Stream(tokens)
    if not any(token.is_macro(*names) for token in stream):
        return 1
    stream.optional()
    size = re.match(r"[-+]?\d{1,4}", spelled(stream.argument()))
    return int(size[0]) if size else 1


def _filled(rows: list[list[tuple[Cell, int]]]) -> list[list[Cell]]:
    """A cell that spans rows also stands in the empty places below it, or above it."""
    grid = [[cell for cell, _ in row] for row in rows]
    for at, row in enumerate(rows):
        for column, (cell, span) in enumerate(row):
            for other in grid[at + 1 : at + span] if span > 0 else grid[max(at + span + 1, 0) : at]:
                if column < len(other) and not other[column].text:
                    other[column] = cell
    return grid


def _joints(columns: list[Token]) -> dict[int, str]:
    """The columns that `r@{$\\pm$}l` or `r@{.}l` joins to the one before, and with what."""
    stream, joints, count = Stream(columns), {}, 0
    for token in stream:
        if token.is_char("*"):
            times = spelled(stream.argument())
            repeated = [one for one in stream.argument() if not one.is_char("*")]
            stream.push(repeated * (int(times) if re.fullmatch(r"\d\d?", times) else 1))
        elif token.is_char("@!"):
            if (text := typeset(stream.argument(), token).text) in ("±", "."):
                joints[count] = text
        elif token.kind == "open":
            stream.push([token])
            stream.argument()
        elif token.kind == "char" and token.text.isalpha():
            stream.optional()
            count += 1
    return joints


def _joined(cells: list[Cell], joints: dict[int, str]) -> list[Cell]:
    joined: list[Cell] = []
    for column, cell in enumerate(cells):
        if column not in joints or not joined:
            joined.append(cell)
        elif cell.text and cell is not joined[-1]:
            joined[-1] = replace(joined[-1], text=joined[-1].text + joints[column] + cell.text)
    return joined
