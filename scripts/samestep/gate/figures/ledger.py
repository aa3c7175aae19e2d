"""A session's receipts, arranged for looking up what a reply says."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations

from samestep.gate.figures.matching import runs_of, states_any
from samestep.gate.reading.marks import FAMILIES, Mark, any_has, family
from samestep.gate.reading.numbers import Value
from samestep.gate.reading.tagger import Tagger
from samestep.gate.receipts import Gap, Reading, Receipt, Subject

_RUN = frozenset({"name", "known"})
_HIGHER = {"accuracy": True, "reward": True, "loss": False, "perplexity": False}
_WORDS = re.compile(r"[^\W_]+")
# Among more readings than this, almost any number is some pair's difference.
MOST_PAIRED = 60


class Ledger:
    """Runs are told apart by name, so that a live run's newer receipts add to its older ones."""

    def __init__(self, receipts: Sequence[Receipt]) -> None:
        self.gaps = [gap for receipt in receipts for gap in receipt.gaps]
        self.rulings = [ruling for receipt in receipts for ruling in receipt.rulings]
        self.figures = {figure for receipt in receipts for figure in receipt.figures}
        self.shown = "\n".join(dict.fromkeys(receipt.shown for receipt in receipts))
        self.shown_numbers = set(re.findall(r"(?<!\d)\d+\.\d+", self.shown))
        self.readings: dict[str, list[Reading]] = {}
        subjects = set()
        for receipt in receipts:
            compared = [reading for gap in receipt.gaps for reading in (gap.run, gap.baseline)]
            for reading in (*compared, *receipt.readings):
                subjects.add(reading.subject)
                if math.isfinite(reading.value):
                    self.readings.setdefault(reading.subject.name, []).append(reading)
        self._names = _unique(
            (text, subject.name) for subject in subjects for text in _spellings(subject)
        )
        self._parts = _unique(
            (part, name) for name in self.readings for part in _WORDS.findall(name.lower())
        )
        self._reported = {frozenset(runs_of(gap)) for gap in self.gaps}
        keys = {reading.metric.lower() for own in self.readings.values() for reading in own}
        tagger = Tagger(" ".join(keys))
        self._metrics = {key: tagger.marks(" ".join(_WORDS.findall(key)).upper()) for key in keys}
        # A metric's name gives its direction only where no receipt does.
        self._higher = {
            key: _HIGHER.get(family(words[-1])) for key, words in self._metrics.items() if words
        }
        for receipt in receipts:
            self._higher.update((key.lower(), up) for key, up in receipt.higher_is_better.items())
        self._higher.update((gap.run.metric.lower(), gap.higher_is_better) for gap in self.gaps)

    def vocabulary(self) -> dict[str, frozenset[str]]:
        """Names to read as runs and metrics. Plain words and numbers keep their usual meaning."""
        known = {
            key: frozenset(
                {"metric", "quality", *(name for name in FAMILIES if any_has(words, name))}
            )
            for key, words in self._metrics.items()
            if not any_has(words, "cost", "setting", "axis")
        }
        known.update(dict.fromkeys(self._names, _RUN))
        return {
            text: tags
            for text, tags in known.items()
            if not re.fullmatch(r"[^\W\d_]+|[\d.]+", text)
        }

    def run_named(self, mark: Mark) -> str | None:
        """The run whose name or id a mark is."""
        plain = len(mark.text) > 2 and not mark.has("number", "metric")
        return self._names.get(mark.text.lower()) if plain or mark.has("name") else None

    def run_hinted(self, mark: Mark) -> str | None:
        """The run that has this word in its name, as no other does."""
        if (
            len(mark.text) < 3
            or not mark.has("word", "name", "training")
            or mark.has("metric", "axis", "setting", "split")
        ):
            return None
        text = mark.text.lower()
        return self._parts.get(text) or self._parts.get(text.removesuffix("ed"))

    def measures(self, key: str, metric: Mark | None) -> bool:
        """Whether a receipt's key is the metric that a reply names. No name fits every key."""
        if metric is None or not family(metric):
            return True
        if metric.text.lower() in self._metrics and not metric.text.isalpha():
            return metric.text.lower() == key.lower()
        words = self._metrics[key.lower()]
        families = {
            "accuracy" if mark.has("outcome") else family(mark)
            for mark in words
            if mark.has("metric", "outcome")
        }
        if family(metric) not in families:
            return False
        said, logged = _splits([metric.before, metric]), _splits(words)
        return said <= (logged or {"held-out", "test"})

    def gaps_between(self, readings: Sequence[Reading]) -> list[Gap]:
        """The reported gaps among `readings`, and those between runs that were only ranked."""
        wanted = set(map(id, readings))
        gaps = [gap for gap in self.gaps if id(gap.run) in wanted and id(gap.baseline) in wanted]
        for one, other in combinations(readings[-MOST_PAIRED:], 2):
            if (one.metric, one.part) == (other.metric, other.part):
                runs = frozenset((one.subject.name, other.subject.name))
                if len(runs) == 2 and runs not in self._reported:
                    gaps.append(
                        Gap(
                            one,
                            other,
                            one.value - other.value,
                            None,
                            self._higher.get(one.metric.lower()),
                        )
                    )
        return gaps

    def has_figure(self, value: Value) -> bool:
        """Whether a command gave this number for something else, such as a spread."""
        return value.mark.text in self.shown_numbers or states_any(value, self.figures)


def _splits(marks: Iterable[Mark]) -> set[str]:
    splits = [mark for mark in marks if mark.has("split")]
    return {
        "fit" if mark.has("fit") else "test" if mark.has("test") else "held-out" for mark in splits
    }


def _spellings(subject: Subject) -> Iterator[str]:
    for spelling in (subject.name, *subject.aliases):
        yield spelling.lower()
        yield re.split(r"::|/", spelling.lower().rstrip("/"))[-1]
    if len(subject.id) > 3:
        yield subject.id.lower()


def _unique(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Each key that only one run has, with that run. A run's own full name always means it."""
    owners: dict[str, set[str]] = {}
    for key, name in pairs:
        owners.setdefault(key, set()).add(name)
    for key, names in owners.items():
        owners[key] = {name for name in names if name.lower() == key} or names
    return {key: names.pop() for key, names in owners.items() if key and len(names) == 1}
