"""Marks: the numbers, names and phrases of a passage, each with its tags and its neighbours."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

# Metrics with several spellings. Any other is its own family.
FAMILIES = ("accuracy", "loss", "perplexity", "reward")


class Mark:
    """A number has the worth of its last digit in `step`, and "+", "-" or "" in `sign`."""

    before: Mark
    after: Mark

    def __init__(self, text: str, tags: frozenset[str], number: float = 0, step: float = 1) -> None:
        self.text, self.tags = text, tags
        self.number, self.step, self.sign = number, step, ""
        self.index = self.clause = self.cell = 0

    def has(self, *tags: str) -> bool:
        return not self.tags.isdisjoint(tags)

    @property
    def word_before(self) -> Mark:
        """The mark before, passing over "about", "is", colons and the like."""
        mark = self.before
        while "filler" in mark.tags:
            mark = mark.before
        return mark

    @property
    def word_after(self) -> Mark:
        mark = self.after
        while "filler" in mark.tags:
            mark = mark.after
        return mark

    @property
    def worth(self) -> float:
        """What a word such as "million" stands for, from its tag `=1e6`."""
        return next((float(tag[1:]) for tag in self.tags if tag[0] == "="), 1.0)


# What lies beyond both ends of a passage.
EDGE = Mark("", frozenset({"break"}))
EDGE.before = EDGE.after = EDGE


def link(marks: Sequence[Mark]) -> None:
    """Tell each mark its neighbours, its clause and its table cell."""
    before, bracketed = EDGE, False
    for index, mark in enumerate(marks):
        bracketed = mark.text in "(（" or (bracketed and mark.text not in ")）|")
        # "A (88.1, epoch 190)" is one clause.
        opens = mark.has("break", "versus", "than", "contrast") and not (
            bracketed and mark.text in ",，"
        )
        mark.index, mark.before, mark.after = index, before, EDGE
        mark.clause, mark.cell = before.clause + opens, before.cell + (mark.text == "|")
        if index:
            before.after = mark
        before = mark


def family(metric: Mark | None) -> str:
    """What two spellings of one metric share, or "" if no metric is named."""
    if metric is None or metric.has("generic"):
        return ""
    return next((name for name in FAMILIES if name in metric.tags), metric.text.lower())


def nearest(marks: Iterable[Mark], to: Mark) -> Mark | None:
    """The closest mark, in the same clause if there is one."""
    return min(marks, key=lambda m: (m.clause != to.clause, abs(m.index - to.index)), default=None)


def any_has(marks: Iterable[Mark], *tags: str) -> bool:
    return any(mark.has(*tags) for mark in marks)
