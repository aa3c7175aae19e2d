"""The ways in which text refers to a run."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from samestep.gate.reading.marks import Mark, any_has
from samestep.gate.reading.passage import Passage

# What may tell one run from another.
LABELS = ("word", "name", "number", "training", "setting", "new")


def runs_in(passages: Iterable[Passage]) -> set[str]:
    """One text for each run that these passages seem to refer to."""
    found: set[str] = set()
    for passage in passages:
        found.update(references(passage, passage.marks))
        if passage.has("both", "plural"):
            found |= {"one", "other"}
    return found


def references(passage: Passage, marks: Sequence[Mark]) -> Iterator[str]:
    """The labels of runs among `marks`, which are the passage's or its heading's."""
    taken = {value.mark for value in passage.values} | {p.first for p in passage.positions}
    labels = (_label(mark) for mark in marks)
    yield from (label.text.lower() for label in labels if label and label not in taken)
    first_cell = [mark for mark in marks if not mark.cell and mark in passage.marks]
    if passage.is_row and first_cell and not any_has(first_cell, "axis", "metric"):
        yield " ".join(mark.text for mark in first_cell)


def _label(mark: Mark) -> Mark | None:
    """The mark that says which run is meant, if `mark` begins or ends a reference to one."""
    before = mark.before.before if mark.before.has("scale") else mark.before
    after = mark.word_after
    if mark.has("rival", "new", "known") or (mark.has("name") and not mark.after.has("metric")):
        return mark
    if mark.has("run") and before.has(*LABELS):
        return before  # "the cosine run"
    if mark.has("with") and after.has(*LABELS):
        return after  # "with mixup"
    if mark.has("setting", "run") and after.has("number"):
        return after  # "rank 64"
    if mark.has("number") and mark.after.has("scale"):
        return None if any_has((mark.word_before, mark.after.after), "axis") else mark  # "the 7B"
    return mark if {"run", "trained"} <= mark.tags else None  # "the student"


def is_particular(passage: Passage, mark: Mark) -> bool:
    """Whether a mark refers to a run that exists: `sft-packed`, "the baseline", "the new model"."""
    if mark.has("known", "baseline", "control") or mark.text.lower() in passage.identifiers:
        return True
    after = mark.after.after if mark.after.text == "," else mark.after
    if mark.has("it") and after.has("with", "trained"):
        return True  # "the one with dropout"
    if mark.has("new", "rival", "name") and after.has("one"):
        return True
    labelled = any_has((mark, mark.before, after), "new", "rival", "trained", "with", "name")
    described = mark.before.has(*LABELS, "it", "numeral", "scale") or after.has("it")
    return (mark.has("run", "trial") and labelled) or (mark.has("trial") and described)
