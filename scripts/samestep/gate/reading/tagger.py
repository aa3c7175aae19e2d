"""Splits text into marks and tags them from the lexicon."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence

from samestep.gate.glance import languages
from samestep.gate.reading import lexicon
from samestep.gate.reading.lexicon import HAN, LETTER, NO_TAGS
from samestep.gate.reading.marks import Mark, any_has, link

_NAME = frozenset({"name"})
_NUMBER = frozenset({"number"})
_PUNCTUATION = {**dict.fromkeys(",;|—–，；、", frozenset({"break"})), "#": frozenset({"filler"})}
_WORD = frozenset({"word"})
# What a name such as `lora-r8` still says about the topic.
_TOPIC = frozenset({"training", "untrained", "baseline", "quality", "trial"})
# A compound is read word by word only if it is a term, as `val_loss` and `160-epoch` are.
_TERM = frozenset({"metric", "axis", "scale", "points", "cost", "setting", "statistic"})
_TERM_PARTS = _TERM | {"number", "numeral", "split", "ending", "final"}
_LONGEST_WORD = 80
_LEAST_BATCH_COUNT = 5000

_ALNUM = rf"[^\W_{HAN}]"
_JOINT = rf"[-_@']|(?<=\d)[.,–](?=\d)|(?<={LETTER})[./](?={LETTER})|(?<=\d)\.(?=[a-z])"
_THIN_SPACE = r"(?<=\d)[\u00a0\u202f\u2009](?=\d{3}\b)"
_SIGN = rf"(?<![\w%)])[-+−–](?=\.?\d)|(?<=[{HAN}])[-+−](?=\d)"
_EXPONENT = r"(?:e-?\d\d?\b)?"
# 12,000.5 in English and Chinese, and 12 000,5 in Russian.
_WITH_POINT = rf"[1-9]\d{{0,2}}(?:[,\s]\d{{3}})+(?!\d)(?:\.\d+)?|0,\d+|\d+(?:\.\d+)?{_EXPONENT}"
_WITH_COMMA = rf"\d+(?:\s\d{{3}})*(?:[.,]\d+)?{_EXPONENT}"
_POSSESSIVE = re.compile(r"(?<=[\w`])'s\b")
_LOOK_ALIKES = str.maketrans("’‑％＋｜", "'-%+,")


class Tagger:
    """For the pieces of one text. `known` gives tags to lower-case names of any shape."""

    def __init__(self, text: str, known: Mapping[str, frozenset[str]] | None = None) -> None:
        used = languages(text)
        self._lexicon = lexicon.load(used)
        self._known = known or {}
        self._foreign = len(used) > 1
        self._comma = "ru" in used and len(re.findall("[а-я]", text)) > len(text) / 20
        # Where there is a run B, "A" is a run too.
        self._lettered = re.search(r"(?<![A-Za-z0-9])B(?![A-Za-z0-9])", text) is not None
        lowered = text.lower().replace("\\", "")
        names = sorted((name for name in self._known if name in lowered), key=len, reverse=True)
        named = "|".join(map(re.escape, names)) or "(?!)"
        space = (
            rf"{_THIN_SPACE}|(?<=\d) (?=\d{{3}}\b(?![.,]\d{{3}}))" if self._comma else _THIN_SPACE
        )
        self._chunks = re.compile(
            rf"`?(?<![a-z0-9_-])(?P<known>{named})(?![a-z0-9_]|[-.]{_ALNUM})`?"
            rf"|`(?P<code>[^`]{{1,200}})`"
            rf"|(?P<sign>{_SIGN})?"
            rf"(?P<word>(?:(?<!\w)\.(?=\d))?{_ALNUM}+(?:(?:{_JOINT}|{space}){_ALNUM}+)*)|\S",
            re.IGNORECASE,
        )
        self._atoms = re.compile(rf"{_WITH_COMMA if self._comma else _WITH_POINT}|\.\d+|{LETTER}+")

    def marks(self, text: str) -> list[Mark]:
        text = _POSSESSIVE.sub(
            "", text.replace("+/-", "±").replace(" > ", " ≻ ").translate(_LOOK_ALIKES)
        )
        atoms = list(self._split(text))
        # A name matches no phrase.
        keys = [a.text.lower().replace("ё", "е") if a.tags <= _NUMBER else "`" for a in atoms]
        found: list[Mark] = []
        start = 0
        while start < len(atoms):
            end, tags = self._lexicon.longest(keys, start)
            mark = atoms[start]
            if "capitals" in tags and mark.text.islower() and not any_has(found[-1:], "split"):
                mark.tags = _WORD  # a map is not mAP
            elif tags:
                mark = Mark(" ".join(keys[start:end]), tags)
            elif not mark.tags and mark.text.isalpha():
                opens = not found or found[-1].text in "|:"
                mark.tags = _NAME if self._stands_out(mark.text, opens) else _WORD
            found.append(mark)
            start = end
        link(found)
        for mark in found:
            mark.tags = _tags_in_context(mark)
        return found

    def _stands_out(self, word: str, opens: bool) -> bool:
        """Whether capitals, or Latin letters amid another script, make a name of a word."""
        if self._foreign and word.isascii():
            return True
        return word != word.lower() and not (opens and word.istitle())

    def _split(self, text: str) -> Iterator[Mark]:
        for chunk in self._chunks.finditer(text):
            if word := chunk["word"]:
                yield from self._word(word, chunk["sign"])
            elif name := chunk["known"]:
                yield Mark(name, self._known.get(name.lower(), _NAME))
            elif code := chunk["code"]:
                yield from self._code(code.strip())
            else:
                yield Mark(chunk[0], _PUNCTUATION.get(chunk[0], NO_TAGS))

    def _code(self, code: str) -> list[Mark]:
        """A code span is a metric, a setting or a number if it reads as one, and else a name."""
        if code.count(" ") > 2:
            return [Mark("…", frozenset({"nothing"}))]
        marks = self.marks(code)
        if any_has(marks, *_TERM) or any_has(marks[:1], "number", "known"):
            return list(self._split(code))
        return [Mark(code, _NAME.union(*(mark.tags & _TOPIC for mark in marks)))]

    def _word(self, word: str, sign: str | None) -> list[Mark]:
        if word.replace("'", "").isalpha():
            return [Mark(word, _NAME if self._lettered and word in "ABCD" else NO_TAGS)]
        atoms = self._atoms.findall(word.lower()) if len(word) < _LONGEST_WORD else []
        parts = list(self._parts(atoms))
        version = len(parts) == 2 and parts[1][0][0][0] == "."
        if version or not _is_term([tags for _, tags in parts]):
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
            yield atoms[start:end], tags or (_NUMBER if atoms[start][-1].isdecimal() else NO_TAGS)
            start = end

    def _number(self, written: str) -> Mark:
        plain = "".join(written.split())
        plain = plain.replace(",", "." if self._comma or plain.startswith("0,") else "")
        digits, _, exponent = plain.partition("e")
        step = 10.0 ** (int(exponent or 0) - len(digits.partition(".")[2]))
        return Mark(written, _NUMBER, float(plain), step)


def _is_term(parts: Sequence[frozenset[str]]) -> bool:
    """Whether a compound's parts are words to read, as opposed to the parts of a name."""
    if len(parts) < 2:
        return any(parts)
    if len(parts) == 2 and "number" in parts[0] and parts[1] & {"number", "ending"}:
        return True  # a range, or "11th"
    tags = NO_TAGS.union(*parts)
    if "number" not in parts[0] and "number" in tags and not tags & {"axis", "metric"}:
        return False  # `batch-256`, `ctx-4k`
    if "number" in parts[0] and "metric" in tags:
        return False  # "1F1B"
    return bool(tags & _TERM) and all(part & _TERM_PARTS for part in parts)


def _tags_in_context(mark: Mark) -> frozenset[str]:
    """A mark's tags, as its neighbours change them."""
    before, after = mark.before, mark.after
    if mark.has("metric", "cost") and _names_a_recipe(mark):
        return _WORD | (mark.tags & _TOPIC)
    if mark.has("metric", "slice") and after.has("factor"):
        return after.tags  # "the loss weight"
    if mark.has("cost") and _is_an_amount_of_quality(mark.word_after):
        return frozenset({"change", "by"})  # "costs 3 points"
    if mark.has("batch") and before.has("at") and _counts_batches(after.number):
        return frozenset({"axis", "step"})
    if mark.has("unit") and mark.has("size") and _follows_a_metric(mark):
        return mark.tags - {"cost", "unit"}
    if mark.has("unit") and not any_has((before, after), "number", "percent", "scale"):
        return _WORD
    counted = before.has("number", "numeral", "scale", "word", "counted")
    if mark.has("axis") and after.has("until") and not counted:
        return frozenset({"cost", "race"})  # "epochs to 90% accuracy"
    if mark.has("baseline") and before.has("goal"):
        return before.tags  # "the majority-class baseline" was never trained
    if (
        mark.has("same")
        and after.has("word", "trained")
        and any_has((after.after, after.after.after), "run")
    ):
        return mark.tags | {"self"}  # "the same distilled model"
    if mark.has("from") and not mark.word_after.has("number", "axis"):
        return mark.tags - {"from"}
    measured = mark.has("set") or any_has((after, after.after), "metric", "number", "break")
    # "The training run" is no split.
    return mark.tags - {"split", "fit"} if mark.has("fit") and not measured else mark.tags


def _counts_batches(number: float) -> bool:
    """As in "at batch 50,000", whereas 8,192 is a size."""
    return number >= _LEAST_BATCH_COUNT and number % 512 != 0


def _is_an_amount_of_quality(mark: Mark) -> bool:
    return mark.has("number", "numeral") and mark.after.has("metric", "points")


def _follows_a_metric(mark: Mark) -> bool:
    """As "smaller" does in "its error is far smaller", where it is no size of a model."""
    while not mark.has("break", "metric"):
        mark = mark.before
    return mark.has("metric")


def _names_a_recipe(mark: Mark) -> bool:
    """As in "the reward model", "without memory", "with time warping", "with the focal loss"."""
    before, after = mark.before, mark.after
    modifies = after.has("run", "device") and not before.has("on", "number")
    if modifies or {"with", "rival"} <= before.tags:
        return True
    if mark.has("cost"):
        return before.has("with") and after.has("word")
    chosen = before.has("word", "name") and before.word_before.has("with")
    return mark.has("loss", "reward") and chosen and not mark.word_after.has("number", "of")
