"""What a stretch of LaTeX would print, as plain text."""

import functools
import re
import unicodedata
from collections.abc import Iterator, Sequence

from pylatexenc.latex2text import LatexNodes2Text

from samestep.paper.reading.grid import Cell
from samestep.paper.reading.tokens import Stream, Token, spelled


def _each(names: str, value: str) -> dict[str, str]:
    return dict.fromkeys(names.split(), value)


# A macro's arguments: `[` is optional, `-` prints nothing, `+` is printed, and `b` is in bold.
_ARGUMENTS = {
    **_each("textbf mathbf bm boldsymbol pmb", "b"),
    **_each("cite citep citet citealp citeyear citeauthor parencite textcite autocite", "[[-"),
    **_each("ref cref Cref autoref eqref label footnote tablefootnote tnote footnotetext", "[-"),
    **_each("phantom hphantom vphantom hspace vspace noalign color cellcolor", "[-"),
    **_each("rowcolor arrayrulecolor includegraphics end SetCell SetRow", "[-"),
    **_each("fontsize setlength rule", "[--"),
    **_each("textcolor colorbox rotatebox href parbox foreignlanguage adjustbox", "[-+"),
    **_each("scalebox raisebox", "-[[+"),
    **_each("makecell thead shortstack makebox num tablenum", "[[+"),
    **_each("SI qty", "[++"),
    **_each("resizebox multicolumn", "--+"),
    **_each("samesteptext texorpdfstring", "+-"),
    "multirow": "[-[-[+",
    "multirowcell": "-[+",
    "footnotemark": "[",
    "begin": "-[-",
}
_SYMBOLS = {
    **_each("pm textpm", "±"),
    **_each("uparrow textuparrow nearrow blacktriangle", "↑"),
    **_each("downarrow textdownarrow searrow blacktriangledown", "↓"),
    **_each("checkmark cmark Checkmark CheckmarkBold faCheck surd", "✓"),
    **_each("xmark XSolidBrush XSolid faTimes", "✗"),
    **_each("dag dagger textdagger", "†"),
    **_each("ddag ddagger textdaggerdbl", "‡"),
    **_each("ast star", "*"),
    **_each("Delta triangle", "Δ"),
    **_each("tiny scriptsize footnotesize small smaller normalsize large", " "),
    **_each("quad qquad enspace newline linebreak thinspace hfill xspace \\ , ; :", " "),
    **_each("it em rm sf tt sc itshape rmfamily sffamily ttfamily scshape upshape normalfont", ""),
    **_each("centering raggedright raggedleft arraybackslash selectfont strut relax protect", ""),
    **_each("scriptstyle scriptscriptstyle displaystyle textstyle left right allowbreak ! - /", ""),
    **_each("text textrm textit textsc texttt textsf emph underline uline mbox ensuremath", ""),
    **_each("mathrm mathit mathcal mathsf mathtt mathbb textnormal fi", ""),
    **{character: character for character in "%&#${}_ "},
    "percent": "%",
    "textsubscript": "_",
    "textsuperscript": "^",
    "textbackslash": "\\",
    "textasciicircum": "^",
    "textasciitilde": "~",
    "textminus": "-",
    "textless": "<",
    "textgreater": ">",
    "textbar": "|",
}
_BOLD = ("bf", "bfseries", "boldmath")
_ACCENTS = dict(
    zip(
        "`'^~=u.\"rHvc",
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        strict=True,
    )
)
_MOST_DEPTH = 60

BUILT_IN = frozenset(
    [*_ARGUMENTS, *_SYMBOLS, *_BOLD, "caption", "toprule", "midrule", "bottomrule", "hline"]
)

_Piece = tuple[str, Token, bool]


def typeset(tokens: Sequence[Token], where: Token) -> Cell:
    """The cell that these tokens print. An empty one stands at `where`."""
    pieces = list(_pieces(Stream(tokens), bold=False, depth=0))
    telling = [piece for piece in pieces if piece[0].isdigit()] or [
        piece for piece in pieces if piece[0].strip()
    ]
    _, first, bold = telling[0] if telling else ("", where, False)
    text = "".join(piece[0] for piece in pieces)
    return Cell(unicodedata.normalize("NFC", " ".join(text.split())), first.file, first.line, bold)


def _pieces(stream: Stream, bold: bool, depth: int) -> Iterator[_Piece]:
    outer = []
    for token in stream:
        if token.kind == "char":
            yield " " if token.text == "~" else token.text, token, bold
        elif token.kind == "open":
            outer.append(bold)
        elif token.kind == "close":
            bold = outer.pop() if outer else bold
        elif token.is_macro(*_BOLD):
            bold = True
        elif token.is_macro("fontseries"):
            bold = spelled(stream.argument()).startswith("b")
        elif token.kind == "macro" and token.text in _ARGUMENTS and depth < _MOST_DEPTH:
            yield from _with_arguments(token, stream, bold, depth + 1)
        elif token.kind == "macro":
            yield _symbol(token.text, stream), token, bold


def _with_arguments(token: Token, stream: Stream, bold: bool, depth: int) -> Iterator[_Piece]:
    if token.text != "multirow":
        stream.skip("*")
    for kind in _ARGUMENTS[token.text]:
        argument = stream.optional() if kind == "[" else stream.argument()
        if kind in "+b":
            yield from _pieces(Stream(argument or ()), bold or kind == "b", depth)


def _symbol(name: str, stream: Stream) -> str:
    if name in _SYMBOLS:
        return _SYMBOLS[name]
    if name in _ACCENTS:
        return spelled(stream.argument()) + _ACCENTS[name]
    if name == "ding":
        return "✓" if spelled(stream.argument()) in ("51", "52") else "✗"
    following = stream.peek()
    # Of a macro that was never defined, the argument is the likely text, or else the name.
    wraps = following is not None and following.kind == "open"
    return _standard(name) or (" " if wraps else f" {name} ")


@functools.cache
def _standard(name: str) -> str:
    """A symbol such as a Greek letter."""
    try:
        text = str(LatexNodes2Text().latex_to_text(f"\\{name}"))
    except (AttributeError, IndexError, KeyError, TypeError, ValueError):
        return ""
    return text if re.fullmatch(r"\S{1,2}", text) else ""
