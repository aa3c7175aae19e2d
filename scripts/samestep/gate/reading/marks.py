"""A piece of text as marks: numbers, names and phrases of the lexicon, each with its tags."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from samestep.gate.glance import languages
from samestep.gate.reading import lexicon
from samestep.gate.reading.lexicon import HAN, LETTER, NO_TAGS

_NAME = frozenset({"name"})
_NUMBER = frozenset({"number"})
_BREAK = frozenset({"break"})
_WORD = frozenset({"word"})
# What a name such as `lora-r8` still says about the topic.
_TOPIC = frozenset({"training", "untrained", "baseline", "quality"})
# A compound is read word by word only if it is a term, as `val_loss` and `160-epoch` are.
_TERM = frozenset({"metric", "axis", "scale", "points", "cost", "setting", "statistic"})

_ALNUM = rf"[^\W_{HAN}]"
_JOINT = rf"[-_@']|(?<=\d)[.,](?=\d)|(?<={LETTER})[./](?={LETTER})|(?<=\d)\.(?=[a-z])"
_THIN = r"(?<=\d)[\u00a0\u202f\u2009](?=\d{3}\b)"
_POSSESSIVE = re.compile(r"(?<=[\w`])'s\b")
_POINT_NUMBER = r"[1-9]\d{0,2}(?:[,\s]\d{3})+(?!\d)(?:\.\d+)?|0,\d+|\d+(?:\.\d+)?(?:e-?\d\d?\b)?"
_COMMA_NUMBER = r"\d+(?:\s\d{3})*(?:[.,]\d+)?(?:e-?\d\d?\b)?"


@dataclass(eq=False)
class Mark:
    """`step` is the last digit's worth in a number, and `sign` is "+", "-" or "" as written."""

    text: str
    tags: frozenset[str]
    number: float = 0.0
    step: float = 1.0
    sign: str = ""
    index: int = 0
    clause: int = 0

    def has(self, *tags: str) -> bool:
        return not self.tags.isdisjoint(tags)


class Reader:
    """Reads the pieces of one text. `known` gives tags to lower-case names of any shape."""

    def __init__(self, text: str, known: Mapping[str, frozenset[str]] | None = None) -> None:
        self._known = known or {}
        used = languages(text)
        self._lexicon = lexicon.load(used)
        self._comma = "ru" in used and len(re.findall("[а-я]", text)) > len(text) / 20
        lowered = text.lower().replace("\\", "")
        names = sorted((name for name in self._known if name in lowered), key=len, reverse=True)
        named = "|".join(map(re.escape, names)) or "(?!)"
        gap = r"(?<=\d) (?=\d{3}\b(?![.,]\d{3}))|" + _THIN if self._comma else _THIN
        self._chunks = re.compile(
            rf"`?(?<![a-z0-9_-])(?P<known>{named})(?![a-z0-9_]|[-.]{_ALNUM})`?"
            rf"|`(?P<code>[^`]{{1,200}})`"
            rf"|(?P<sign>(?<![\w%)])[-+−–](?=\.?\d)|(?<=[{HAN}])[-+−](?=\d))?"
            rf"(?P<word>(?:(?<!\w)\.(?=\d))?{_ALNUM}+(?:(?:{_JOINT}|{gap}){_ALNUM}+)*)|\S",
            re.IGNORECASE,
        )
        number = _COMMA_NUMBER if self._comma else _POINT_NUMBER
        self._atoms = re.compile(rf"{number}|\.\d+|{LETTER}+")
        self._foreign = len(used) > 1
        self._lettered = re.search(r"(?<![A-Za-z0-9])B(?![A-Za-z0-9])", text) is not None

    def marks(self, text: str) -> list[Mark]:
        """The marks of `text`, numbered, each with the number of its clause."""
        atoms = list(
            self._split(
                _POSSESSIVE.sub("", text.replace("+/-", "±").replace("’", "'").replace("‑", "-"))
            )
        )
        keys = [_key(atom) for atom in atoms]
        found: list[Mark] = []
        start = clause = 0
        while start < len(atoms):
            end, tags = self._lexicon.longest(keys, start)
            mark = Mark(" ".join(keys[start:end]), tags) if tags else atoms[start]
            if (
                "capitals" in tags
                and atoms[start].text.islower()
                and not (found and found[-1].has("split"))
            ):
                mark.tags = _WORD  # a map is not mAP
            if not mark.tags and mark.text.isalpha():
                opens = not found or found[-1].text in "|:"
                mark.tags = _NAME if self._stands_out(mark.text, opens) else _WORD
            clause += mark.has("break", "versus", "than", "contrast")
            mark.index, mark.clause = len(found), clause
            found.append(mark)
            start = end
        _mend(found)
        return found

    def _stands_out(self, word: str, opens: bool) -> bool:
        """Whether capitals, or Latin letters amid another script, make a name of a word."""
        if self._foreign and word.isascii():
            return True
        return word != word.lower() and not (opens and word.istitle())

    def _split(self, text: str) -> Iterator[Mark]:
        for chunk in self._chunks.finditer(text):
            if chunk["known"]:
                yield Mark(chunk["known"], self._known.get(chunk["known"].lower(), _NAME))
            elif chunk["code"]:
                yield from self._code(chunk["code"].strip())
            elif chunk["word"]:
                yield from self._word(chunk["word"], chunk["sign"] or "")
            else:
                yield Mark(chunk[0], _BREAK if chunk[0] in ",;|—–，；、" else NO_TAGS)

    def _code(self, code: str) -> list[Mark]:
        """A code span is a metric, a setting or a number if it reads as one, and else a name."""
        if code.count(" ") > 2:
            return [Mark("…", frozenset({"nothing"}))]
        marks = self.marks(code)
        if any(mark.has(*_TERM) for mark in marks) or (marks and marks[0].has("number")):
            return list(self._split(code))
        return [Mark(code, _NAME.union(*(mark.tags & _TOPIC for mark in marks)))]

    def _word(self, word: str, sign: str) -> list[Mark]:
        if word.replace("'", "").isalpha():
            return [Mark(word, _NAME if self._lettered and word in "ABCD" else NO_TAGS)]
        parts = list(self._parts(self._atoms.findall(word.lower()) if len(word) < 80 else []))
        if not _is_term([tags for _, tags in parts]):
            return [Mark(word, _NAME.union(*(tags & _TOPIC for _, tags in parts)))]
        marks: list[Mark] = []
        previous = NO_TAGS
        for atoms, tags in parts:
            if "number" not in tags:
                marks += [Mark(atom, NO_TAGS) for atom in atoms]
            elif "metric" not in previous:  # the 10 of "recall@10" is no value
                marks.append(self._number(atoms[0]))
            previous = tags
        if sign and marks[0].has("number"):
            marks[0].sign = "+" if sign == "+" else "-"
        return marks

    def _parts(self, atoms: list[str]) -> Iterator[tuple[list[str], frozenset[str]]]:
        start = 0
        while start < len(atoms):
            end, tags = self._lexicon.longest(atoms, start)
            yield atoms[start:end], tags or (_NUMBER if atoms[start][-1].isdigit() else NO_TAGS)
            start = end

    def _number(self, written: str) -> Mark:
        plain = "".join(written.split())
        plain = plain.replace(",", "." if self._comma or plain.startswith("0,") else "")
        digits, _, exponent = plain.partition("e")
        step = 10.0 ** (int(exponent or 0) - len(digits.partition(".")[2]))
        return Mark(written, _NUMBER, float(plain), step)


def _mend(marks: list[Mark]) -> None:
    """Take back the tags that a word's neighbours rule out."""
    for mark in marks:
        before = marks[mark.index - 1] if mark.index else mark
        after = marks[mark.index + 1 : mark.index + 3]
        names_run = bool(after and after[0].has("run")) or (
            before.has("with") and before.has("rival")
        )
        if mark.has("metric", "cost") and names_run:  # "the reward model", "without memory"
            mark.tags = _WORD | (mark.tags & {"quality", "training"})
        elif mark.has("unit") and not any(
            other.has("number", "percent", "scale") for other in (before, *after[:1])
        ):
            mark.tags = _WORD
        elif (
            mark.has("axis")
            and after
            and after[0].has("until")
            and not before.has("number", "numeral", "scale", "word", "counted")
        ):
            mark.tags = frozenset({"cost", "race"})  # "epochs to 90% accuracy"
        elif mark.has("baseline") and before.has("goal"):
            mark.tags = before.tags  # "the majority-class baseline" was never trained
        elif (
            mark.has("fit")
            and not mark.has("set")
            and not any(other.has("metric", "number", "break") for other in after)
        ):
            mark.tags = mark.tags - {"split", "fit"}  # "the training run"


def _key(atom: Mark) -> str:
    """What to look up. A name matches no phrase."""
    return atom.text.lower().replace("ё", "е") if atom.tags <= _NUMBER else "`"


def _is_term(kinds: list[frozenset[str]]) -> bool:
    """Whether a compound's parts are words to read, as opposed to the parts of a name."""
    if len(kinds) < 2:
        return any(kinds)
    if len(kinds) == 2 and "number" in kinds[0] and kinds[1] & {"number", "ending"}:
        return True  # a range, or "11th"
    tags = NO_TAGS.union(*kinds)
    if {"setting", "number"} <= tags or (
        "scale" in tags and "number" not in kinds[0] and "axis" not in tags
    ):
        return False  # `batch-256`, `ctx-4k`
    parts = _TERM | {"number", "numeral", "split", "ending", "final"}
    return bool(tags & _TERM) and all(kind & parts for kind in kinds)
