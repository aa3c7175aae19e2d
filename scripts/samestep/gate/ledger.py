"""A session's receipts, arranged for looking up what a reply says."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from itertools import combinations

from samestep.gate.reading.marks import Mark, Reader
from samestep.gate.reading.passages import FAMILIES, Passage, family
from samestep.gate.reading.quantities import Position
from samestep.gate.receipts import Gap, Reading, Receipt, Subject

_RUN = frozenset({"name", "known"})
_WORDS = re.compile(r"[^\W_]+")
# Beyond this many runs at one position, almost any number is some pair's difference.
_MOST_PAIRED = 40


class Ledger:
    """Runs are identified by name, so that a live run's newer receipts add to its older ones."""

    def __init__(self, receipts: Sequence[Receipt]) -> None:
        self.gaps = [gap for receipt in receipts for gap in receipt.gaps]
        self.rulings = [ruling for receipt in receipts for ruling in receipt.rulings]
        self.figures = [figure for receipt in receipts for figure in receipt.figures]
        self.shown = "\n".join(dict.fromkeys(receipt.shown for receipt in receipts))
        self.shown_numbers = set(re.findall(r"\d+\.\d+", self.shown))
        self.readings: dict[str, list[Reading]] = {}
        self.subjects: dict[str, Subject] = {}
        for receipt in receipts:
            compared = [reading for gap in receipt.gaps for reading in (gap.run, gap.baseline)]
            for reading in (*compared, *receipt.readings):
                self.subjects[reading.subject.name] = reading.subject
                if math.isfinite(reading.value):
                    self.readings.setdefault(reading.subject.name, []).append(reading)
        self._names = _unique(
            (spelling, name)
            for name, subject in self.subjects.items()
            for spelling in _spellings(subject)
        )
        self._parts = _unique(
            (part, name)
            for name in self.subjects
            for part in _WORDS.findall(name.lower())
            if len(part) > 2
        )
        keys = {reading.metric for readings in self.readings.values() for reading in readings}
        reader = Reader(" ".join(keys))
        self._metrics = {key: reader.marks(" ".join(_WORDS.findall(key)).upper()) for key in keys}

    def vocabulary(self) -> dict[str, frozenset[str]]:
        """Names to read as runs and metrics. Plain words are left to mean what they usually do."""
        known = {}
        for key, marks in self._metrics.items():
            if not any(mark.has("cost", "setting", "axis") for mark in marks):
                tags = {tag for mark in marks for tag in mark.tags if tag in FAMILIES}
                known[key.lower()] = frozenset({"metric", "quality", *tags})
        known.update(dict.fromkeys(self._names, _RUN))
        return {
            text: tags
            for text, tags in known.items()
            if not text.isalpha() and re.search(r"[^\d.]", text)
        }

    def run_of(self, mark: Mark, among: Sequence[str] = ()) -> str | None:
        """The run that a word means: by its name, a telling part of it, or its role."""
        text = mark.text.lower().replace(" ", "")
        if mark.has("known") or (
            text in self._names
            and (mark.has("name") or len(text) > 2)
            and not mark.has("number", "metric")
        ):
            return self._names.get(mark.text.lower()) or self._names.get(text)
        if mark.has("baseline", "candidate"):
            for gap in reversed(self.gaps):
                names = gap.run.subject.name, gap.baseline.subject.name
                if not among or set(among) & set(names):
                    several = (
                        len(
                            {
                                g.run.subject.name
                                for g in self.gaps
                                if g.baseline.subject.name == names[1]
                            }
                        )
                        > 1
                    )
                    return names[1] if mark.has("baseline") else None if several else names[0]
        if mark.has("word", "name", "training") and not mark.has(
            "metric", "axis", "setting", "split"
        ):
            return self._parts.get(text) or self._parts.get(text.removesuffix("ed"))
        return None

    def measures(self, reading: Reading, passage: Passage, metric: Mark | None) -> bool:
        """Whether a reading is of the metric that a passage names. No name fits every metric."""
        if metric is None or not family(metric) or metric.text.lower() == reading.metric.lower():
            return True
        if metric.text.lower() in map(str.lower, self._metrics):
            return False
        words = self._metrics[reading.metric]
        if family(metric) not in {family(mark) for mark in words if mark.has("metric")}:
            return False
        owner = next((p for p in (passage, *passage.above) if metric in p.marks), None)
        said = owner.marks[max(metric.index - 1, 0) : metric.index + 1] if owner else [metric]
        return _qualifiers(said) <= _qualifiers(words) | (
            {"held-out", "test"}
            if not _qualifiers(words) & {"fit"} and not any(m.has("split") for m in words)
            else set()
        )

    def gaps_between(self, readings: Sequence[Reading]) -> Iterator[Gap]:
        """The reported gaps among `readings`, and those that follow from two at one position."""
        wanted = set(map(id, readings))
        yield from (
            gap for gap in self.gaps if id(gap.run) in wanted and id(gap.baseline) in wanted
        )
        higher = {gap.run.metric: gap.higher_is_better for gap in self.gaps}
        reported = {
            frozenset((gap.run.subject.name, gap.baseline.subject.name)) for gap in self.gaps
        }
        for one, other in combinations(readings[-_MOST_PAIRED:], 2):
            names = frozenset((one.subject.name, other.subject.name))
            alike = (one.metric, one.part) == (other.metric, other.part)
            if alike and len(names) == 2 and names not in reported:
                yield Gap(one, other, one.value - other.value, None, higher.get(one.metric))


def is_at(reading: Reading, place: Sequence[Position]) -> bool:
    """Whether a reading is at a place as it was written, which may be rounded."""
    for position in place:
        for axis, amount in reading.at.items():
            if (
                amount is not None
                and position.axis in (axis, "")
                and abs(amount - position.amount) <= position.slack + 1e-6 * amount
            ):
                return True
    return False


def _qualifiers(marks: Sequence[Mark]) -> set[str]:
    """What sets a metric apart from its family: its split, and the 5 of top-5."""
    found = {
        "fit" if mark.has("fit") else "test" if mark.has("test") else "held-out"
        for mark in marks
        if mark.has("split")
    }
    return found | {"5" for mark in marks if "5" in mark.text and mark.has("metric", "number")}


def _spellings(subject: Subject) -> Iterator[str]:
    for spelling in (subject.name, *subject.aliases):
        yield spelling.lower()
        yield re.split(r"::|/", spelling.lower().rstrip("/"))[-1]
    if len(subject.id) > 3:
        yield subject.id.lower()


def _unique(pairs: Iterator[tuple[str, str]]) -> dict[str, str]:
    """Each key that only one run has, with that run. A run's own full name always means it."""
    owners: dict[str, set[str]] = {}
    for key, name in pairs:
        owners.setdefault(key, set()).add(name)
    exact = {
        key: [name for name in names if name.lower() == key] or list(names)
        for key, names in owners.items()
    }
    return {key: names[0] for key, names in exact.items() if key and len(names) == 1}
