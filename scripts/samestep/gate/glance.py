"""A first look at a reply, so that the many that are not about training cost almost nothing.

It imports neither pathlib nor typing: each would take longer than the look itself.
"""

from __future__ import annotations

import os
import re
import zlib

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

_RUNS = "runs.txt"
# Sections of the word lists.
_TELLING = frozenset({"quality", "training", "baseline", "telling"})
_HINTING = frozenset({"trial", "step", "tokens"})
_COMPARING = frozenset({"lead", "points", "than"})


def languages(text: str) -> tuple[str, ...]:
    """English, whose terms all ML prose borrows, and the others whose script is in `text`."""
    if text.isascii():
        return ("en",)
    letters = set(text.lower())
    scripts = {"ru": ("а", "я"), "zh": ("\u3400", "\u9fff")}
    found = [
        name for name, (low, high) in scripts.items() if any(low <= c <= high for c in letters)
    ]
    return ("en", *found)


def phrases(
    language: str, only: frozenset[str] | None = None
) -> Iterator[tuple[frozenset[str], str]]:
    """A language's phrases with their tags. `reading.lexicon` describes the format."""
    path = os.path.join(os.path.dirname(__file__), "words", f"{language}.txt")
    with open(path, encoding="utf-8") as file:
        sections = file.read().split("\n[")[1:]
    for section in sections:
        header, _, body = section.partition("\n")
        tags = frozenset(header.partition("]")[0].split())
        if only is None or tags & only:
            for phrase in body.replace("\n", ",").split(","):
                if phrase.strip():
                    yield tags, phrase


def may_be_about_training(reply: str, question: str) -> bool:
    """Whether either has a telling word, or one such as "run" and the reply seems to compare."""
    scores = len(re.findall(r"[0-9](?:[.,][0-9]+(?![.0-9][0-9])| ?%)", reply))
    if scores > 1:
        sections = _TELLING | _HINTING | {"run"}
    else:
        sections = _TELLING | _HINTING if _has_a_phrase(reply, _COMPARING) else _TELLING
    return _has_a_phrase(f"{reply} {question[:2000]}", sections)


def _has_a_phrase(text: str, sections: frozenset[str]) -> bool:
    """Whether `text` holds all the words of a phrase from these sections, in any order."""
    capitalised = {word.lower() for word in re.findall("[a-z]?[A-Z][A-Za-z]+", text)}
    text = text.lower().replace("ё", "е")
    words = {*re.findall("[a-z]+", text), *re.findall("[a-z0-9]+", text)}
    spaced = " ".join(["", *words, ""])

    def holds(choice: str) -> bool:
        if not choice.isascii():
            return choice.rstrip("*") in text
        return choice == "#" or all(
            (f" {word[:-1]}" if word[-1] == "*" else f" {word} ") in spaced
            for word in choice.split("-")
        )

    return any(
        all(slot[0] == "(" or any(map(holds, slot.split("|"))) for slot in phrase.split())
        for language in languages(text)
        for tags, phrase in phrases(language, sections)
        if "capitals" not in tags or phrase.strip() in capitalised
    )


def mentions_a_run(text: str, session: str) -> bool:
    """Whether `text` may name a run for which this session has a receipt."""
    try:
        with open(
            os.path.join(session_path(session), _RUNS), encoding="utf-8", errors="replace"
        ) as file:
            noted = set(file.read().split())
    except OSError:
        return False
    return not noted.isdisjoint(_name_parts(text))


def note_runs(session: str, names: Iterable[str]) -> None:
    """Keep the words of these names where `mentions_a_run` finds them without reading receipts."""
    handle = os.open(
        os.path.join(session_path(session), _RUNS), os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600
    )
    with open(handle, "w", encoding="utf-8", errors="replace") as file:
        file.write(" ".join(_name_parts(" ".join([*names, "candidate"]))) + "\n")


def session_path(session: str) -> str:
    """A session's folder in `userdirs.state_dir()`. Its id comes from outside, so is tamed."""
    root = os.environ.get("XDG_STATE_HOME", "")
    state = root if root.startswith("/") else os.path.expanduser("~/.local/state")
    plain = "".join(c for c in session[:64] if c.isascii() and (c.isalnum() or c == "-"))
    checksum = zlib.crc32(session.encode("utf-8", "replace"))
    return os.path.join(state, "samestep", "sessions", f"{plain}-{checksum:08x}")


def _name_parts(text: str) -> set[str]:
    return set(re.findall("[a-z][a-z0-9]+|[^\\x00-\\x7f]", text.lower()))
