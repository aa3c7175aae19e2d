"""A table that compiles with pdfLaTeX and booktabs alone, whatever the runs are called."""

import math
import re
import unicodedata

from anyascii import anyascii

from samestep.render.export.model import Sheet, Text
from samestep.render.markdown import one_line

_ESCAPES = {
    **{character: f"\\{character}" for character in "#$%&_{}"},
    # After `\\`, a bracket or a star would be taken as its argument.
    **{character: f"{{{character}}}" for character in "[]*`"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r'\texttt{"}',
    "±": r"$\pm$",
    "↑": r"$\uparrow$",
    "↓": r"$\downarrow$",
    "Δ": r"$\Delta$",
    "†": r"$^\dagger$",
    "∞": r"$\infty$",
}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030c\u0327", "`'^~\"vc", strict=True))
_FOREIGN = re.compile(f"([^ -~{''.join(c for c in _ESCAPES if not c.isascii())}]+)")
_WIDE = 36
# The type that fits 5.5 inches, for rows of up to so many characters.
_SIZES = {
    68: "",
    90: r"\footnotesize\setlength{\tabcolsep}{3pt}",
    math.inf: r"\scriptsize\setlength{\tabcolsep}{3pt}",
}
_FALLBACK = (
    r"% To print names in their own script, put \newcommand\samesteptext[2]{#1} in the preamble.",
    r"\providecommand\samesteptext[2]{#2}",
)


def to_latex(sheet: Sheet, label: str) -> str:
    header, *rows = sheet.printed()
    widths = [max(len(cell.text) for cell in column) for column in zip(header, *rows, strict=True)]
    wide = widths[0] > _WIDE
    first = r"p{0.28\linewidth}" if wide else "l"
    body = [_row(_name(row[0].text, wide), *map(_number, row[1:])) for row in rows]
    width = min(widths[0], _WIDE) + sum(widths[1:])
    table = [
        r"\centering" + next(size for most, size in _SIZES.items() if width <= most),
        rf"\caption{{{_text(one_line(sheet.caption), in_caption=True)}}}",
        rf"\label{{tab:{re.sub(r'[^A-Za-z0-9]+', '-', anyascii(label))}}}",
        r"\smallskip",
        rf"\begin{{tabular}}{{{first}{'r' * (len(header) - 1)}}}",
        r"\toprule",
        _row(*(_text(one_line(cell.text)) for cell in header)),
        r"\midrule",
        *body,
        r"\bottomrule",
        r"\end{tabular}",
    ]
    lines = [
        r"% Needs \usepackage{booktabs}.",
        r"\begin{table}[tb]",
        *(f"% {comment}" for comment in sheet.provenance.comments()),
        *(_FALLBACK if any(r"\samesteptext" in line for line in table) else ()),
        *table,
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _row(*cells: str) -> str:
    return " & ".join(cells) + r" \\"


def _name(text: str, wide: bool) -> str:
    if not wide:
        return _text(text)
    parts = re.findall(r"[^-_/]{1,16}[-_/]?|[-_/]", text)
    return r"\raggedright " + r"\allowbreak{}".join(map(_text, parts))


def _number(cell: Text) -> str:
    text = re.sub(r"(?<!e)-", "$-$", cell.text).replace("–", "--")
    text = re.sub("[±†∞]", lambda found: _ESCAPES[found[0]], text)
    return rf"\textbf{{{text}}}" if cell.bold else text


def _text(text: str, in_caption: bool = False) -> str:
    """A caption is also written to other files, where the macro for other scripts is unknown."""
    pieces = _FOREIGN.split(text)
    for at, piece in enumerate(pieces):
        if at % 2 == 0:
            pieces[at] = _escaped(piece)
        else:
            latin = "".join(map(_latin, piece))
            pieces[at] = latin if in_caption else rf"\samesteptext{{{piece}}}{{{latin}}}"
    return "".join(pieces)


def _escaped(text: str) -> str:
    return re.sub(
        "-(?=-)", "-{}", "".join(_ESCAPES.get(character, character) for character in text)
    )


def _latin(character: str) -> str:
    parts = unicodedata.normalize("NFD", character)
    base, marks = parts[0], parts[1:]
    if base.isascii() and base.isalpha() and marks in _ACCENTS:
        return rf"\{_ACCENTS[marks]}{{{base}}}"
    return _escaped(one_line(anyascii(character)) or "?" * character.isprintable())
