"""The words of a label and of a run's name, and which of them are the same."""

import functools
import re
import unicodedata

Words = tuple[str, ...]

_CITATION = re.compile(r"\[[\d, –-]+\]|\[[@^][^\]]*\]|\([^()]*(?:et al\.?|,) ?(?:19|20)\d\d\w?\)")
_WITHOUT = re.compile(r"\bw/o\b|\bwithout\b|(?:^|(?<=[\s(]))[-−–]+ ?(?=[^\W\d])")
_WORD = re.compile(r"\d+(?:\.\d+)?e-\d+|\d+(?:\.\d+)?|[^\W\d_]+")
_ENDING = re.compile(r"s|e?d|l?ing|l?ed|(?:l?at|mentat|(?:al)?i[sz]at)?ion|ment|er|line|out")
_MOST_JOINED = 4
_MOST_WORDS = 60


@functools.lru_cache(maxsize=4096)
def words(text: str) -> Words:
    """`ResNet-50 w/o Aug [3]` as `resnet`, `50` and `noaug`."""
    text = _CITATION.sub(" ", unicodedata.normalize("NFKC", text[:400])).casefold()
    text = _WITHOUT.sub(" no ", text).replace("w/", " ")
    text = re.sub(r"(?:(\d) ?[×x·⋅] ?)?10\^[-−](\d)", lambda m: f"{m[1] or 1}e-{m[2]}", text)
    text = re.sub(r"(?<=\w)\+\+|(?<=\w)\+(?! ?\w)", lambda m: " plus" * len(m[0]), text)
    text = re.sub("[α-ω]", lambda m: f" {_greek(m[0])} ", text)
    found: list[str] = []
    for word in _WORD.findall(text)[:_MOST_WORDS]:
        # A negation belongs to the word after it, so `no aug` is never `aug`.
        if found and found[-1] in ("no", "wo"):
            found[-1] = f"no{word}"
        else:
            found.append(word)
    return tuple(found)


def _greek(letter: str) -> str:
    return unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")


def squashed(text: str) -> str:
    """A label without its case, spacing, citations and punctuation."""
    return "".join(words(text))


@functools.lru_cache(maxsize=65536)
def shared(label: Words, name: Words) -> tuple[frozenset[str], frozenset[str]]:
    """The words of each that the other has too, whole, run together or as initials."""
    in_label: set[str] = set()
    in_name: set[str] = set()
    for ours, theirs, mine, yours in (
        (label, name, in_label, in_name),
        (name, label, in_name, in_label),
    ):
        for start in range(len(ours)):
            for end in range(start + 1, min(start + _MOST_JOINED, len(ours)) + 1):
                if hits := [word for word in theirs if _spells(ours[start:end], word)]:
                    mine.update(ours[start:end])
                    yours.update(hits)
    return frozenset(in_label), frozenset(in_name)


@functools.lru_cache(maxsize=65536)
def _spells(parts: Words, word: str) -> bool:
    joined = "".join(parts)
    if joined[0].isdigit() or word[0].isdigit():
        if len(parts) > 1:
            return len(parts) == 2 and word == ".".join(parts)
        return _is_number(joined) and _is_number(word) and _same_number(joined, word)
    if len(parts) > 1 and all(part.isalpha() for part in parts):
        negation = "no" * (parts[0].startswith("no") and word.startswith("no"))
        initials = "".join(part[:1] for part in (parts[0].removeprefix(negation), *parts[1:]))
        if word == negation + initials:
            return True
    short, long = sorted((joined, word), key=len)
    ending = long.removeprefix(short) if len(short) > 2 and long.startswith(short) else None
    return joined == word or (ending is not None and bool(_ENDING.fullmatch(ending)))


def _is_number(word: str) -> bool:
    return word.isascii() and word[0].isdigit()


def _same_number(first: str, second: str) -> bool:
    """In a folder's name, 0.01 is often `001`."""
    if any(re.match(r"0\d", number) for number in (first, second)):
        return first.replace(".", "") == second.replace(".", "")
    return float(first) == float(second)
