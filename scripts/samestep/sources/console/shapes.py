"""What each number on a line means. Lines that differ only in their numbers are parsed once."""

import functools
import re
from dataclasses import dataclass, field, replace

from samestep.sources.console import words
from samestep.sources.console.phrasing import AVERAGE, BAR, FIRST_NUMBER, RANK, N, fields, pattern
from samestep.sources.console.words import Counter, Split, is_score, split_in, words_of

_UNITS = r"(?:[mµun]?s|secs?|seconds|mins?|minutes|h|hours|[KMGT]i?B|dB|%|[a-z]{1,9} ?/ ?s(?:ec)?)"
_VALUE = pattern(
    rf"(?P<number><n>)(?:%? ?/ ?(?P<over><n>)(?: ?= ?<n>)?)?"
    rf"(?P<unit>%|[a-zµ/]{{1,20}}| {_UNITS}(?= *$))?(?:{AVERAGE}(?P<average><n>))?"
)
# `train/val loss: 0.7, 0.9`
_TWO_SPLITS = pattern(r"\b<split>/<split>(?!\w)")
_FACTORS = {"k": 1e3, "K": 1e3, "M": 1e6, "B": 1e9}
_SHARES = frozenset({"acc", "accuracy", "hella", "hellaswag"})
_NARROW = str.maketrans("：，｜＝", ":,|=")
_TELLING = {*words.SCORES, *words.SPLIT_OF, *words.COUNTER_OF, "global"}
_TELLING_SIGNS = re.compile(r"\0/\0|^\0|^s:|^\[\0")


@dataclass(frozen=True)
class Number:
    """Columns of a track: a number, the one after its `/`, and a running average in brackets."""

    column: int
    over: int | None = None
    average: int | None = None
    factor: float = 1.0
    unit: str = ""


@dataclass(frozen=True)
class Shape:
    """One form of line. `label` is the words before its metrics, such as `ema` or `averaged`."""

    metrics: tuple[tuple[str, Number], ...] = ()
    epoch: Number | None = None
    count: Number | None = None
    counter: Counter | None = None
    split: Split | None = None
    label: str = ""
    bar: bool = False
    # Lightning's bar, which counts epochs from 0.
    from_zero: bool = False

    @property
    def scored(self) -> bool:
        return any(is_score(name) for name, _ in self.metrics)

    @property
    def evaluates(self) -> bool:
        return self.split in ("val", "test")

    def within(self, split: Split) -> "Shape":
        """The same line under a heading such as `Validation:`."""
        metrics = tuple((_qualified(name, split, True), number) for name, number in self.metrics)
        return replace(self, metrics=metrics, split=split)


@dataclass(frozen=True)
class Parsed:
    """`slots` says which of a line's numbers fill the shape's columns."""

    shape: Shape
    slots: tuple[int, ...]
    rank: int | None = None
    rank_slot: int | None = None


@functools.lru_cache(maxsize=4096)
def parse(skeleton: str) -> Parsed | None:
    """Parse a line whose numbers have been replaced by NULs. None if it tells nothing."""
    spoken = words_of(skeleton)
    is_prose = len(spoken) > 12 + 20 * skeleton.count("\0")
    if is_prose or (_TELLING.isdisjoint(spoken) and not _TELLING_SIGNS.search(skeleton)):
        return None
    first, *rest = re.sub(N, "", skeleton).translate(_NARROW).split("\0")
    text = first + "".join(chr(FIRST_NUMBER + slot) + part for slot, part in enumerate(rest))
    # Two blanks may part two fields; more are padding.
    text = re.sub(rf" +(?={N})", " ", re.sub(r"   +|\x08+", "  ", text)).strip()
    rank = rank_slot = None
    if found := RANK.search(text):
        given = next(filter(None, found.groups()))
        rank, rank_slot = (int(given), None) if given.isdigit() else (None, _slot(given))
        text = f"{text[: found.start()]} {text[found.end() :]}".strip()
    text, bars = BAR.subn(r"| batch \g<count> |", text, count=1)
    line = _Line(bar=bool(bars), from_zero="v_num=" in text)
    for part in fields(text):
        line.read(part)
    shape = line.shape()
    return Parsed(shape, tuple(line.slots), rank, rank_slot) if shape else None


def _slot(character: str) -> int:
    return ord(character) - FIRST_NUMBER


def _qualified(name: str, split: Split | None, whole_line: bool) -> str:
    """In `val loss 0.6, acc 0.7, lr 0.1` the split goes on to `acc`, but not to `lr`.

    `train` goes on to nothing: in `Train loss 0.5, acc 0.7` the accuracy may be either.
    """
    if split in ("val", "test") and not split_in(name) and (whole_line or is_score(name)):
        return f"{split} {name}"
    return name


def _counter_named(name: str, first: bool) -> Counter | None:
    *before, last = name.lower().split() or [""]
    parts = [part for part in re.split(r"[_/.-]", last) if part not in (*words.SPLIT_OF, "trainer")]
    joined = "_".join([*before[-1:], *parts])
    if counter := words.COUNTER_OF.get(joined):
        return counter
    if before and (before[-1] in words.NOT_BEFORE_COUNTER or before[-1] in words.SCORES):
        return None
    if not first and not words.BEFORE_COUNTER.issuperset(before):
        return None
    return words.COUNTER_OF.get("_".join(parts))


@dataclass
class _Line:
    """Reads a line's fields from left to right."""

    bar: bool
    from_zero: bool
    slots: list[int] = field(default_factory=list)
    counters: dict[Counter, Number] = field(default_factory=dict)
    metrics: dict[str, Number] = field(default_factory=dict)
    label: list[str] = field(default_factory=list)
    opening_split: Split | None = None
    split: Split | None = None
    # The score that `val 0.6` is about, after `loss: train 0.5` or `loss train 0.5`.
    subject: str = ""
    # A heading within the line, as in `| EMA: loss 0.5 acc 0.7`.
    section: str = ""
    # A name came again, so what follows is about something else.
    repeated: bool = False
    elsewhere: bool = False

    def read(self, text: str) -> None:
        values = list(_VALUE.finditer(text))
        ends = [0, *(value.end() for value in values)]
        names = [text[end : value.start()] for end, value in zip(ends, values, strict=False)]
        after = text[ends[-1] :].strip()
        for index, (name, value) in enumerate(zip(names, values, strict=True)):
            following = values[index + 1] if index + 1 < len(values) else None
            if name.strip(" :"):
                # In `bucket 3: 0.8` and `loss 0.5 0.6`, the first number is no value by itself.
                alone = not following or bool(
                    names[index + 1].strip(" :=/") or following["unit"] or following["over"]
                )
                if not alone and names[index + 1].isspace() and _counter_named(name, True):
                    self.elsewhere = True  # `step 1 000`
                self._named(name, value, alone)
            elif not following:
                self._unnamed(value, after)
            elif after and not value["over"] and not value["unit"]:
                return  # `2.3 loss 0.8 acc`: no telling which name goes with which number
            else:
                self._unnamed(value, "")
        if not values or not self.metrics:
            self._note(after)

    def _note(self, text: str) -> None:
        """Words that belong to no number."""
        if words.ELSEWHERE.search(text) and not self.metrics:
            self.elsewhere = True
        tokens = [token.strip(":.()").lower() for token in text.split()]
        split = next((words.SPLIT_OF[token] for token in tokens if token in words.SPLIT_OF), None)
        if split:
            self.split, self.section, self.repeated = split, "", False
        if is_score(text) and not split:
            self.subject = text.strip(" :")
        if not self.metrics:
            self.opening_split = split or self.opening_split
            self.label += [token for token in tokens if token not in words.SPLIT_OF]

    def _unnamed(self, value: re.Match[str], after: str) -> None:
        if value["over"] and words.COUNTER_OF.get(after.lower(), "batch") != "epoch":
            self._count("batch", value)
        elif name := after or (value["unit"] or "").strip(" %"):
            if counter := words.COUNTER_OF.get(name.lower()):
                if value["over"]:
                    self._count(counter, value)
            elif (
                self.counters and len(name.split()) < 3 and (after[:1].isalpha() or "/" in name[1:])
            ):
                self._measure(name, value)

    def _named(self, text: str, value: re.Match[str], alone: bool) -> None:
        explicit = text.rstrip().endswith((":", "="))
        *before, name = re.split(r"[:=](?!0?\.95| ?\d)|  ", text.rstrip(" :=#"))
        name = re.sub(r"^\W+", "", name).rstrip(" .!-+~#")
        heading = " ".join(before).strip()
        self._note(heading)
        is_plain = heading.isalnum() and not (split_in(heading) or is_score(heading))
        if self.metrics and is_plain and f"{heading}:" in text:
            self.split, self.section, self.repeated = None, heading, False
        if not name:
            self._unnamed(value, "")
        elif counter := _counter_named(name, first=not self.counters and not self.metrics):
            *opening, last = name.split()
            self._note(" ".join([*opening, *words_of(last)[:-1]]))
            self._count(counter, value)
        elif words.ELSEWHERE.search(name.replace("_", " ")):
            self._note(name)
        elif alone:
            name = re.sub(r" (?:is|was|of)$", "", name)
            tokens = name.lower().split()
            if len(tokens) <= 8 if explicit else len(tokens) <= 4 and not words.PROSE & {*tokens}:
                self._measure(name, value)

    def _count(self, counter: Counter, value: re.Match[str]) -> None:
        if counter not in self.counters and (value["unit"] or "k") in _FACTORS:
            self.counters[counter] = self._number(value, counts=True)

    def _measure(self, name: str, value: re.Match[str]) -> None:
        if not words_of(name) or name == "v_num" or _TWO_SPLITS.search(name):
            return
        if value["over"] and ("/" in name or _SHARES.isdisjoint(words_of(name))):
            return
        first, *rest = name.split()
        if name.lower() in words.SPLIT_OF:
            name = f"{name} {self.subject}".strip()
        elif is_score(name):
            self.subject = first if rest and rest[-1].lower() in words.SPLIT_OF else ""
        if split := split_in(name):
            self.repeated = False
            if rest and first.rstrip(".").lower() in words.SPLIT_OF:
                self.split, self.section = split, ""
        elif self.section and is_score(name):
            name = f"{self.section} {name}"
        name = _qualified(name, self.split, self.split == self.opening_split)
        self.repeated = self.repeated or name in self.metrics
        if not self.repeated:
            counts = not {"tokens", "samples", "tok", "examples"}.isdisjoint(words_of(name))
            self.metrics[name] = self._number(value, counts)

    def _number(self, value: re.Match[str], counts: bool) -> Number:
        def column(group: str) -> int | None:
            if value[group] is None:
                return None
            self.slots.append(_slot(value[group]))
            return len(self.slots) - 1

        unit = (value["unit"] or "").strip()
        number = Number(column("number") or 0, column("over"), column("average"), unit=unit)
        if unit in _FACTORS and (counts or unit == "k"):
            return replace(number, factor=_FACTORS[unit], unit="")
        return number

    def shape(self) -> Shape | None:
        # Whether the values on a bar of epochs are of the epoch that it shows is anyone's guess.
        of_epochs = self.bar and not {"epoch", "epochs"}.isdisjoint(self.label)
        if self.elsewhere or (of_epochs and "epoch" not in self.counters):
            return None
        counter = next((c for c in (*words.STEP_COUNTERS, "batch") if c in self.counters), None)
        label = [word for word in self.label if re.match(r"\w", word)]
        shape = Shape(
            metrics=tuple(self.metrics.items()),
            epoch=self.counters.get("epoch"),
            count=self.counters[counter] if counter else None,
            counter=counter,
            split=self.opening_split,
            label=" ".join(word for word in label if word not in words.BEFORE_COUNTER - {"end"}),
            bar=self.bar,
            from_zero=self.from_zero,
        )
        return shape if self.counters or shape.scored or shape.split else None
