"""Each language's words, from `words/*.txt`, and the longest phrase at a place in a text.

A line `[metric accuracy]` gives its tags to the phrases under it, which commas separate. In a
phrase, `a|b` is either word, `(a|b)` may be left out, `stem*` takes any ending and `#` is any
number. Hyphens and case do not matter. The longest phrase wins, which is how `[nothing]` keeps
"data loss" from being read as a loss.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence

from samestep.gate.glance import phrases

NO_TAGS: frozenset[str] = frozenset()
HAN = "\u3400-\u9fff"
LETTER = rf"[^\W\d_{HAN}]"
_ATOM = re.compile(rf"{LETTER}+(?:'{LETTER}+)?\*?|\d+|[^-_\s]")


class Lexicon:
    """A tree of phrases, one word (or one Chinese character) to a branch."""

    __slots__ = ("stems", "tags", "words")

    def __init__(self) -> None:
        self.tags = NO_TAGS
        self.words: dict[str, Lexicon] = {}
        self.stems: dict[str, Lexicon] = {}

    def add(self, phrase: str, tags: frozenset[str]) -> None:
        ends = [self]
        for slot in phrase.split():
            choices = [_atoms(choice) for choice in slot.strip("()").split("|")]
            grown = [end._grow(atoms) for end in ends for atoms in choices]
            ends = grown + ends if slot[0] == "(" else grown
        for end in ends:
            end.tags = end.tags | tags if end.tags else tags

    def longest(self, atoms: Sequence[str], start: int) -> tuple[int, frozenset[str]]:
        """The end and the tags of the longest phrase at `start`; one untagged atom if none."""
        found = start + 1, NO_TAGS
        nodes = [self]
        for index in range(start, len(atoms)):
            nodes = [child for node in nodes for child in node._follow(atoms[index])]
            if not nodes:
                break
            if tags := NO_TAGS.union(*(node.tags for node in nodes)):
                found = index + 1, tags
        return found

    def _grow(self, atoms: Sequence[str]) -> Lexicon:
        node = self
        for atom in atoms:
            branches = node.stems if atom[-1] == "*" else node.words
            key = atom.rstrip("*")
            node = branches.get(key) or branches.setdefault(key, Lexicon())
        return node

    def _follow(self, atom: str) -> list[Lexicon]:
        fits = [self.words.get(atom)]
        if atom[0].isdigit():
            fits.append(self.words.get("#"))
        elif self.stems:
            fits += [self.stems.get(atom[:size]) for size in range(min(len(atom), 16), 2, -1)]
        return [node for node in fits if node]


def is_han(character: str) -> bool:
    return HAN[0] <= character <= HAN[-1]


def _atoms(choice: str) -> list[str]:
    return [choice] if choice.isascii() and choice.isalpha() else _ATOM.findall(choice)


@functools.cache
def load(languages: tuple[str, ...]) -> Lexicon:
    lexicon = Lexicon()
    for language in languages:
        for tags, phrase in phrases(language):
            lexicon.add(phrase, tags)
    return lexicon
