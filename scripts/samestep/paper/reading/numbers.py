"""The numbers in a cell: `74.1 ± 0.2 (+1.3)`, each with the precision at which it is written."""

import re
from dataclasses import dataclass, replace
from decimal import Decimal

_DIGITS = r"(?:[1-9]\d{0,2}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+|,\d+)?|\.\d+)"
_NUMBER = re.compile(
    rf"(?P<sign>[-+↑↓])? ?(?P<digits>{_DIGITS})"
    r"(?:(?:[eE]| ?[×x·⋅] ?10\^)(?P<power>[-+]?\d{1,2})(?!\d))?"
    r"(?: ?(?P<unit>%|[kKMB](?![A-Za-z])|pp\b|pts?\b))?"
)
_FACTORS = {"k": 3, "K": 3, "M": 6, "B": 9}
_PLAIN = str.maketrans("−–‐▲▼△▽⬆⬇（）％", "---↑↓↑↓↑↓()%")
_MARKS = re.compile(r"\^?[†‡*∗§¶⋆★♦◇]+|\^[a-z](?![a-z])|\^\d(?![\d.])(?<!10\^\d)")
_BETWEEN = re.compile(r"[\s_^()\[\],;±↑↓%]*(?:to\s*)?")
_LONGEST = 120


@dataclass(frozen=True)
class Number:
    """`step` is the worth of its last digit. `sign` is what was written: +, -, ↑, ↓ or nothing."""

    text: str
    value: float
    step: float
    sign: str = ""
    percent: bool = False

    def is_rounded(self, value: float, slack: float = 0) -> bool:
        """Whether `value` may be written so. Ties go either way, also after storage as float32."""
        margin = min(2e-7 * abs(value), self.step / 100) + 1e-9 * self.step
        return abs(self.value - value) <= self.step / 2 + margin + slack

    def like(self, value: float, signed: bool = False) -> str:
        """`value`, at this precision."""
        decimals = max(0, -Decimal(f"{self.step:.0e}").adjusted())
        return f"{value:{'+' * signed}.{decimals}f}"


@dataclass(frozen=True)
class Written:
    """`others` are numbers whose part in the cell is not clear."""

    value: Number | None = None
    spread: Number | None = None
    delta: Number | None = None
    interval: tuple[Number, Number] | None = None
    others: tuple[Number, ...] = ()
    # Whether only its place says that `spread` is one, as in `74.1 (0.2)`.
    bare_spread: bool = False

    @property
    def numbers(self) -> list[Number]:
        parts = (self.value, self.spread, self.delta, *(self.interval or ()), *self.others)
        return [part for part in parts if part is not None]


def read_numbers(text: str) -> Written | None:
    """None unless the cell holds numbers and nothing but the marks that go with them."""
    if len(text) > _LONGEST:
        return None
    text = re.sub(r"\+/-|\+-|\\pm", "±", _MARKS.sub("", text.translate(_PLAIN)))
    text = re.sub(r"--(?=\d)", "-", text).strip()
    found = list(_NUMBER.finditer(text))
    gaps = _NUMBER.sub("\0", text).split("\0")
    if not found or not all(_BETWEEN.fullmatch(gap) for gap in gaps):
        return None
    numbers = [_number(match, gap) for match, gap in zip(found, gaps[1:], strict=True)]
    return _parts(numbers, gaps)


def _number(match: re.Match[str], after: str) -> Number:
    digits, unit = match["digits"], match["unit"] or ""
    thousands = re.fullmatch(r"[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?", digits)
    exact = Decimal(digits.replace(",", "" if thousands else "."))
    exact = exact.scaleb(int(match["power"] or 0) + _FACTORS.get(unit, 0))
    sign = match["sign"] or (after.strip()[:1] if after.strip()[:1] in ("↑", "↓") else "")
    value = float(-exact if match["sign"] == "-" else exact)
    step = 10.0 ** int(exact.as_tuple().exponent)
    return Number(match[0].strip(), value, step, sign, unit == "%")


def _parts(numbers: list[Number], gaps: list[str]) -> Written:
    written, at = Written(), 0
    while at < len(numbers):
        number, before, after = numbers[at], gaps[at], gaps[at + 1]
        paired = at + 1 < len(numbers) and re.search(r",|;|to", after)
        if paired and written.interval is None and re.search(r"[\[(]", before):
            written = replace(written, interval=(number, numbers[at + 1]))
            at += 1
        elif "±" in before and written.spread is None:
            written = replace(written, spread=number)
        elif at == 0:
            written = replace(written, value=number)
        elif number.sign and written.delta is None:
            written = replace(written, delta=number)
        elif at == 1 and not number.sign and written.spread is None:
            written = replace(written, spread=number, bare_spread=True)
        else:
            written = replace(written, others=(*written.others, number))
        at += 1
    if written.delta and any(number.sign for number in written.others):
        # `74.1^{+0.3}_{-0.2}` is a range.
        return replace(written, delta=None, others=(written.delta, *written.others))
    return written
