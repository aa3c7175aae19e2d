"""Numbers as people and spreadsheets write them: `1,000`, `0,5`, `81.2%`, `−3`, `tensor(0.5)`."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from samestep.errors import SamestepError
from samestep.model import Bools, Floats

Mark = Literal[".", ","]
MARKS: tuple[Mark, ...] = (".", ",")

# "No log" is in the table that Transformers shows in a notebook.
_BLANK = frozenset({"", "-", "--", "---", "na", "n/a", "#n/a", "<na>", "null", "none", "no log"})
_SIGNS = str.maketrans("−–—‐’", "----'")
_WRAPPED = re.compile(
    r"(?:tensor|[Aa]rray|tf\.Tensor|(?:np|numpy)\.\w+)\(\[?([^,()\[\]]+)\]?(?:, ?[a-z_]+=.*)?\)"
)
_PLAIN = re.compile(r"-?[0-9]+(?:\.[0-9]*)?(?:e[-+]?[0-9]+)?")
_NON_FINITE = re.compile(r"[-+]?(?:nan|inf|infinity)", re.IGNORECASE)
_GROUPING: dict[Mark, str] = {".": ",", ",": "."}
_SPELLING = {
    mark: re.compile(
        rf"[-+]?(?:(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{group} '][0-9]{{3}})+)(?:[{mark}][0-9]*)?"
        rf"|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?"
    )
    for mark, group in _GROUPING.items()
}
# 1.234 and 1,234 are each either a little over one or over a thousand.
_EITHER = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")


@dataclass(frozen=True, eq=False)
class Numbers:
    """A column as numbers. A written NaN is `present`; a blank cell, or one of text, is not."""

    values: Floats
    present: Bools
    # The positions of cells that hold text.
    unread: Sequence[int] = ()


def parse_number(text: str, mark: Mark = ".") -> float | None:
    """One number, given its decimal mark. None for anything else."""
    if mark == "." and _PLAIN.fullmatch(text):
        return float(text)
    text = _bare(text)
    if _SPELLING[mark].fullmatch(text):
        digits = re.sub("[, ']" if mark == "." else "[. ']", "", text)
        return float(digits.replace(",", "."))
    return float(text) if _NON_FINITE.fullmatch(text) else None


def is_number(text: str) -> bool:
    """Whether `text` is a number under either decimal mark."""
    return parse_number(text) is not None or parse_number(text, ",") is not None


def _bare(text: str) -> str:
    text = _in_ascii(text)
    if wrapped := _WRAPPED.fullmatch(text):
        return wrapped[1]
    if text.startswith("[") and text.endswith("]") and not {",", " "} & set(text):
        return text[1:-1]
    return text.removesuffix("%").rstrip().removeprefix("'").replace("∞", "inf")


def _in_ascii(text: str) -> str:
    """With plain digits, spaces and signs. A superscript is left, as 10² is not 102."""
    if not text.isascii() and not any(char.isdigit() != char.isdecimal() for char in text):
        text = unicodedata.normalize("NFKC", text).translate(_SIGNS)
    return text.strip()


def decimal_marks(cells: Iterable[str]) -> dict[Mark, str]:
    """For each decimal mark, the first cell that can be read with that mark only."""
    found: dict[Mark, str] = {}
    for cell in cells:
        if "." in cell or "," in cell:
            text = _bare(cell)
            fits = [mark for mark, spelling in _SPELLING.items() if spelling.fullmatch(text)]
            if len(fits) == 1:
                found.setdefault(fits[0], cell)
    return found


def parse_numbers(
    cells: Sequence[str], where: str, usual_mark: Callable[[], Mark | None] = lambda: "."
) -> Numbers:
    """Read a column. `where` names it in errors.

    `usual_mark` gives the decimal mark of the rest of the file. It is asked only when every cell
    could be read both ways.
    """
    plain = _plain_numbers(cells)
    if plain is not None and not (could_be_thousands(cells) and usual_mark() == ","):
        return plain
    mark = _column_mark(cells, where, usual_mark)
    read = {cell: parse_number(cell, mark) for cell in set(cells)}
    text = {cell for cell, number in read.items() if number is None and not is_blank(cell)}
    _refuse_mixed_scales(read, where)
    numbers = [read[cell] for cell in cells]
    return Numbers(
        values=np.array([math.nan if number is None else number for number in numbers]),
        present=np.array([number is not None for number in numbers], dtype=np.bool_),
        unread=[row for row, cell in enumerate(cells) if cell in text],
    )


def is_blank(cell: str) -> bool:
    """Whether a cell of a numeric column says that there is no value."""
    return _in_ascii(cell).lower() in _BLANK


def _plain_numbers(cells: Sequence[str]) -> Numbers | None:
    try:
        filled = np.fromiter(map(float, filter(None, cells)), np.float64)
    except ValueError:
        return None
    # `float` would take the timestamp 20240101_120000 for a number.
    if "_" in "".join(cells):
        return None
    present = np.fromiter(map(bool, cells), np.bool_, len(cells))
    values = np.full(len(cells), np.nan)
    values[present] = filled
    return Numbers(values, present)


def could_be_thousands(cells: Iterable[str]) -> bool:
    """Whether the column has points, each of which might separate thousands."""
    pointed = (cell for cell in cells if "." in cell)
    first = next(pointed, "")
    return bool(_EITHER.fullmatch(first)) and all(map(_EITHER.fullmatch, pointed))


def _column_mark(cells: Sequence[str], where: str, usual_mark: Callable[[], Mark | None]) -> Mark:
    distinct = dict.fromkeys(cells)
    marks = decimal_marks(distinct)
    if len(marks) > 1:
        raise SamestepError(
            f"{where} mixes decimal points ({marks['.']}) with decimal commas ({marks[',']}). "
            "Save it with one decimal mark.",
            "ambiguous-number",
        )
    if marks:
        return next(iter(marks))
    doubtful = [cell for cell in distinct if _EITHER.fullmatch(_bare(cell))]
    mark = usual_mark() if doubtful else "."
    if mark is None and (example := next((cell for cell in doubtful if "," in cell), None)):
        raise SamestepError(
            f"{where} has {example}, and nothing in the file tells whether that comma marks "
            "decimals or thousands. Save it with decimal points and no thousands separators.",
            "ambiguous-number",
        )
    return mark or "."


def _refuse_mixed_scales(read: dict[str, float | None], where: str) -> None:
    """`81.2%` is 81.2, so it cannot share a column with 0.812."""
    finite = {cell: n for cell, n in read.items() if n is not None and math.isfinite(n)}
    signed = [cell for cell in finite if "%" in cell]
    fractions = [cell for cell, n in finite.items() if "%" not in cell and 0 < abs(n) <= 1]
    if signed and fractions:
        raise SamestepError(
            f"{where} mixes percentages ({min(signed)}) with what may be fractions "
            f"({min(fractions)}). Write them all one way.",
            "ambiguous-number",
        )
