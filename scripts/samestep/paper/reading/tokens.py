"""LaTeX source as one stream of tokens, with its files included and its simple macros expanded."""

import os
import re
from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from pylatexenc import latexwalker, macrospec

from samestep.errors import SamestepError
from samestep.files.text import read_text
from samestep.notices import Notice

Kind = Literal["macro", "char", "open", "close", "comment"]

_KINDS: dict[str, Kind] = {
    "macro": "macro",
    "brace_open": "open",
    "brace_close": "close",
    "comment": "comment",
}
_VERBATIM = re.compile(
    r"(?<!\\)%[^\n]*"
    r"|(?P<skipped>\\begin\{(verbatim|Verbatim|lstlisting|minted|comment)(\*?)\}.*?\\end\{\2\3\}"
    r"|\\verb\*?([^\w\s])[^\n]*?\4|\\url\{[^{}\n]*\})",
    re.DOTALL,
)
_NEW_COMMAND = ("newcommand", "renewcommand", "providecommand", "DeclareRobustCommand")
_DOCUMENT_COMMAND = ("NewDocumentCommand", "RenewDocumentCommand")
_INPUT = ("input", "include", "subfile", "expandableinput", "import", "subimport")
_MOST_DEPTH = 20
_MOST_TOKENS = 2_000_000


class Token(NamedTuple):
    """`depth` counts the macros and files through which it came."""

    kind: Kind
    text: str
    file: str
    line: int
    depth: int = 0

    def is_char(self, characters: str) -> bool:
        return self.kind == "char" and self.text in characters

    def is_macro(self, *names: str) -> bool:
        return self.kind == "macro" and self.text in names


class Stream:
    """Tokens, taken from the front as TeX takes arguments."""

    def __init__(self, tokens: Iterable[Token]) -> None:
        self._rest = list(tokens)[::-1]

    def __iter__(self) -> Iterator[Token]:
        while self._rest:
            yield self._rest.pop()

    def push(self, tokens: list[Token]) -> None:
        self._rest += tokens[::-1]

    def peek(self) -> Token | None:
        """The next token that is not a space or a comment."""
        return next((token for token in reversed(self._rest) if not _is_blank(token)), None)

    def skip(self, character: str) -> bool:
        """Take this character if it comes next."""
        token = self.peek()
        return bool(token and token.is_char(character) and self.argument())

    def argument(self) -> list[Token]:
        """A group without its braces, or one token."""
        first = next((token for token in self if not _is_blank(token)), None)
        if first is None or first.kind != "open":
            return [first] if first else []
        return self._until("close", "}")

    def optional(self, brackets: str = "[]") -> list[Token] | None:
        return self._until("char", brackets[1]) if self.skip(brackets[0]) else None

    def _until(self, kind: Kind, text: str) -> list[Token]:
        taken, depth = [], 0
        for token in self:
            if depth == 0 and (token.kind, token.text) == (kind, text):
                break
            depth += (token.kind == "open") - (token.kind == "close")
            taken.append(token)
        return taken


def _is_blank(token: Token) -> bool:
    return token.kind == "comment" or token.is_char(" ")


def spelled(tokens: Iterable[Token] | None) -> str:
    """The characters of a name, such as a file's or an environment's."""
    return "".join(token.text for token in tokens or () if token.kind == "char").strip()


def tokenize(source: str, file: str, depth: int = 0) -> list[Token]:
    source = _VERBATIM.sub(
        lambda found: "\n" * found[0].count("\n") if found["skipped"] else found[0], source
    )
    walker = latexwalker.LatexWalker(source, macrospec.LatexContextDb(), tolerant_parsing=True)
    state, breaks = walker.make_parsing_state(), [at.end() for at in re.finditer("\n", source)]
    tokens: list[Token] = []
    at = 0
    while True:
        try:
            found = walker.get_token(at, environments=False, parsing_state=state)
        except latexwalker.LatexWalkerEndOfStream:
            return tokens
        at, line = found.pos + found.len, bisect_right(breaks, found.pos) + 1
        if found.pre_space or (found.tok == "char" and found.arg.isspace()):
            tokens.append(Token("char", " ", file, line, depth))
        # Whether a number is set in math or in text does not change it.
        if not found.tok.startswith("mathmode") and (found.tok != "char" or found.arg.strip()):
            tokens.append(Token(_KINDS.get(found.tok, "char"), found.arg, file, line, depth))


class _Macro(NamedTuple):
    body: list[Token]
    arguments: int = 0
    default: list[Token] | None = None


class Expander:
    """Reads a paper from its main file. Macros in `built_in` keep their usual meaning."""

    def __init__(self, main: Path, built_in: Collection[str]) -> None:
        self.warnings: list[Notice] = []
        self._main, self._built_in = main, built_in
        self._macros: dict[str, _Macro] = {}
        self._packages: set[str] = set()
        self._added = 0

    def tokens(self) -> list[Token]:
        return list(self._expand(Stream(tokenize(read_text(self._main), str(self._main)))))

    def _expand(self, stream: Stream) -> Iterator[Token]:
        for token in stream:
            name = token.text if token.kind == "macro" else ""
            if name in (*_NEW_COMMAND, *_DOCUMENT_COMMAND, "def", "gdef", "let"):
                self._define(name, stream)
            elif name in _INPUT:
                self._push(stream, self._included(token, stream))
            elif name == "usepackage":
                self._use_packages(stream)
            elif name == "iffalse":
                _skip_branch(stream)
            elif name in self._macros and token.depth < _MOST_DEPTH:
                self._push(stream, _filled(self._macros[name], token, stream))
            else:
                yield token

    def _push(self, stream: Stream, tokens: list[Token]) -> None:
        self._added += len(tokens)
        if self._added > _MOST_TOKENS:
            raise SamestepError(
                f"The macros or files of {self._main} expand without end. Verify the files that "
                "hold its tables one by one.",
                "limit",
            )
        stream.push(tokens)

    def _define(self, how: str, stream: Stream) -> None:
        stream.skip("*")
        name = next((token.text for token in stream.argument() if token.kind == "macro"), "")
        macro = _definition(how, stream)
        if macro is None or name in self._built_in:
            return
        # A style file's inner workings would only turn into stray letters.
        inner = any(token.is_macro("@") for token in macro.body)
        if name.isalpha() and not inner and not (how == "providecommand" and name in self._macros):
            self._macros[name] = macro

    def _included(self, token: Token, stream: Stream) -> list[Token]:
        name = spelled(stream.argument()) if _group_follows(stream) else _bare_name(stream)
        if token.text.endswith("import"):
            name = f"{name.rstrip('/')}/{spelled(stream.argument())}"
        folders = (self._main.parent, Path(token.file).parent, Path())
        places = (folder / f"{name}{ending}" for folder in folders for ending in (".tex", ""))
        path = next(filter(os.path.isfile, places), None)
        if path is not None and token.depth < _MOST_DEPTH:
            return tokenize(read_text(path), os.path.normpath(path), token.depth + 1)
        why = "was not found" if path is None else "includes itself"
        message = f"{token.file}:{token.line}: {name} {why}, so any tables in it are not checked."
        self.warnings.append(Notice("missing-input", message))
        return []

    def _use_packages(self, stream: Stream) -> None:
        """Learn the macros of the style files that lie beside the paper."""
        stream.optional()
        for name in spelled(stream.argument()).split(","):
            path = self._main.parent / f"{name.strip()}.sty"
            if name not in self._packages and os.path.isfile(path):  # noqa: PTH113
                self._packages.add(name)
                inner = Stream(tokenize(read_text(path), str(path)))
                for token in inner:
                    if token.is_macro(*_NEW_COMMAND, *_DOCUMENT_COMMAND, "def"):
                        self._define(token.text, inner)


def _group_follows(stream: Stream) -> bool:
    token = stream.peek()
    return token is not None and token.kind == "open"


def _bare_name(stream: Stream) -> str:
    name = ""
    for token in stream:
        if token.kind != "char" or token.text == " ":
            stream.push([token])
            break
        name += token.text
    return name


def _definition(how: str, stream: Stream) -> _Macro | None:
    """None for a macro whose arguments are not plain ones."""
    if how == "let":
        stream.skip("=")
        return _Macro(stream.argument())
    if how in _NEW_COMMAND:
        count, default = spelled(stream.optional()), stream.optional()
        return _Macro(stream.argument(), int(count) if re.fullmatch(r"\d", count) else 0, default)
    if how in _DOCUMENT_COMMAND:
        kinds, body = spelled(stream.argument()).replace(" ", ""), stream.argument()
        return _Macro(body, len(kinds)) if re.fullmatch("m*", kinds) else None
    pattern = ""
    while stream.peek() and not _group_follows(stream):
        pattern += stream.argument()[0].text
    body = stream.argument()
    return _Macro(body, len(pattern) // 2) if re.fullmatch(r"(?:#\d)*", pattern) else None


def _filled(macro: _Macro, use: Token, stream: Stream) -> list[Token]:
    """The body with its arguments. It stands where it is used, unless it holds whole rows."""
    given = []
    if macro.default is not None:
        first = stream.optional()
        given.append(macro.default if first is None else first)
    given += [stream.argument() for _ in range(macro.arguments - len(given))]
    rows = any(token.is_macro("\\") for token in macro.body) and not given
    filled: list[Token] = []
    body = iter(macro.body)
    for token in body:
        if token.is_char("#"):
            index = "123456789".find(next(body, token).text)
            filled += given[index] if 0 <= index < len(given) else []
        else:
            place = token if rows else use
            filled.append(token._replace(file=place.file, line=place.line, depth=use.depth + 1))
    return filled


def _skip_branch(stream: Stream) -> None:
    depth = 0
    for token in stream:
        if depth == 0 and token.is_macro("fi", "else"):
            return
        opens = token.kind == "macro" and re.fullmatch(r"if(?!f$|thenelse)\w*", token.text)
        depth += bool(opens) - token.is_macro("fi")
