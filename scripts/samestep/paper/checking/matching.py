"""Give each number of a table its part, and each value its run and its metric."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from samestep.paper.checking import captions
from samestep.paper.checking.captions import Caption, Place
from samestep.paper.checking.metric_labels import (
    MetricFit,
    about_metrics,
    metric_fits,
    names_a_quantity,
    plain_words,
)
from samestep.paper.checking.row_labels import RowReader
from samestep.paper.checking.run_labels import Fit, RunNames
from samestep.paper.checking.subjects import Subject
from samestep.paper.checking.words import Words, squashed
from samestep.paper.reading.layout import Entry, Line
from samestep.paper.reading.numbers import Written
from samestep.wording import listing

Part = Literal["value", "delta", "interval", "seeds", "items", "setting"]

_DELTA = re.compile(
    r"[Δ∆△]|\b(?:delta|gain|diff(?:erence)?|improv\w*|impr|change|drop|vs|gap)\b", re.IGNORECASE
)
_DELTA_ROW = re.compile(
    r"(?:(?:abs|rel)\w*\.? |our )?(?:[Δ∆△]|delta\b|gain\b|diff\b|difference|improv)", re.IGNORECASE
)
_CERTAIN = 1000
_SEEDS = re.compile(r"n|(?:# ?|num\.? )?(?:seeds|runs)", re.IGNORECASE)
_MARKED = re.compile(r"[†‡*∗§]")


@dataclass(frozen=True)
class Option:
    """One way to take a value. `doubts` are reasons why it could be about something else."""

    subject: Subject
    key: str
    complement: bool = False
    doubts: frozenset[str] = frozenset()
    rank: tuple[int, ...] = ()


@dataclass(frozen=True)
class Match:
    """`options` are likeliest first. Where there are none, `reason` says why.

    `run_label` and `metric_label` are the same for cells that share a run, and a metric.
    """

    options: Sequence[Option] = ()
    run_label: str = ""
    metric_label: str = ""
    place: Place | None = None
    reason: str = ""
    across: bool = False
    # The titled section, or the stretch between two rules.
    part: str = ""


@dataclass(frozen=True)
class Pins:
    """Labels whose meaning is given. None means that they are not to be checked."""

    runs: Mapping[str, Subject | None] = field(default_factory=dict)
    metrics: Mapping[str, str | None] = field(default_factory=dict)
    # Whether a label that is not here is unknown, rather than open to matching by name.
    closed: bool = False


def _pinned(labels: Sequence[str], pins: Mapping[str, object]) -> str | None:
    """The key of `pins` for the first of these labels that has one."""
    for label in filter(None, labels):
        alike = [key for key in pins if squashed(key) and squashed(key) == squashed(label)]
        if label in pins or len(alike) == 1:
            return label if label in pins else alike[0]
    return None


class Matcher:
    def __init__(self, names: RunNames, pins: Pins, caption: Caption) -> None:
        self._names, self._pins, self._caption = names, pins, caption
        self._rows = RowReader(names, caption.text)

    def part(self, entry: Entry, line: Line) -> Part:
        heading, written = "".join(entry.heading[-1:]), entry.written or Written()
        if written.interval and not written.value:
            return "interval"
        if not self._pins.closed and not line.parents and _DELTA_ROW.match(line.label):
            return "delta"
        if _pinned([" ".join(entry.heading), heading], self._pins.metrics) is not None:
            return "value"
        if _SEEDS.fullmatch(heading) or heading.lower() == "items":
            return "items" if heading.lower() == "items" else "seeds"
        if self._rows.describes_run(entry):
            return "setting"
        signed = written.value and written.value.sign in ("+", "↑", "↓")
        headed = any(map(_DELTA.search, entry.heading)) and not written.delta
        return "delta" if signed or headed else "value"

    def match(self, entry: Entry, line: Line) -> Match:
        pins, heading = self._pins, _heading(entry)
        of_column = [" ".join(heading), *heading[::-1]]
        of_row = [f"{line.section} {line.label}", line.label, *line.texts[::-1]]
        run_pin = _pinned([line.first * pins.closed, *of_row, *of_column], pins.runs)
        metric_pin = _pinned([*of_column, *of_row], pins.metrics)
        if pins.closed and None in (run_pin, metric_pin):
            return Match(reason="the runs that the table's comments name were not all given")
        subject, key = pins.runs.get(run_pin or ""), pins.metrics.get(metric_pin or "")
        if (run_pin and not subject) or (metric_pin and not key):
            return Match(reason="samestep.yaml leaves it out")

        among = [subject] if subject else self._names.subjects
        if key:
            across = _pinned(of_column, pins.metrics) is None
            metrics = {one: fits for one in among if (fits := _key_of(one, key, pins.closed))}
            texts = list(heading if across else line.texts)
        else:
            across, metrics = self._metric(heading, line, among)
            texts = [*line.texts, *heading]
        match = Match(
            run_label=of_column[0] if across else str(entry.row),
            metric_label=str(entry.row if across else entry.column),
            place=None if pins.closed else _place(heading, line),
            across=across,
            part=line.section or f"part {line.block}",
        )
        if not metrics:
            return replace(match, reason=f"no logged metric is called {key or of_column[0]}")
        lead = min((fits[0] for fits in metrics.values()), key=lambda fit: fit.rank)
        phrases = {text: plain_words(captions.without_places(text), lead) for text in texts}
        if subject is None:
            readings = self._rows.fits(phrases, line)
        else:
            # What the other side adds, such as a data set, may still be about another run.
            other = line.texts if _pinned(of_column, pins.runs) else heading
            rest = frozenset(word for text in other for word in phrases.get(text, ()))
            readings = [[Fit(subject, rest, unsaid=0, hits=_CERTAIN, partial=False)]]
        named = line.label if across else of_column[0]
        options = [
            Option(
                run.subject,
                fit.key,
                fit.complement,
                frozenset(self._doubts(run, fit, phrases, line, named)),
                run.rank,
            )
            for run, *rivals in filter(None, readings)
            if not rivals
            for fit in metrics.get(run.subject, ())
        ]
        return replace(match, options=options, reason="" if options else _why_none(readings[0]))

    def _metric(
        self, heading: Sequence[str], line: Line, among: Sequence[Subject]
    ) -> tuple[bool, dict[Subject, list[MetricFit]]]:
        """Whether metrics are rows, and the keys of each subject that the cell may mean."""
        caption, corner = self._caption.text, [heading for heading, _ in line.labels]
        sides = [(False, heading), (True, line.texts), (True, [line.section, *line.texts])]
        if any(map(names_a_quantity, (*heading, *line.texts[-1:]))):
            unnamed = []
        else:
            unnamed = [[line.section, *corner, *heading], [about_metrics(caption), *heading]]
            sides = sides[:2]
        loose: tuple[bool, dict[Subject, list[MetricFit]]] = False, {}
        for at, (across, texts) in enumerate([*sides, *((False, texts) for texts in unnamed)]):
            labels = tuple(map(captions.without_places, texts))
            found = {one: fits for one in among if (fits := metric_fits(labels, one, caption))}
            if any(fits[0].whole for fits in found.values()):
                return across, found
            if not loose[1] and at < len(sides):
                loose = across, found
        return loose if loose[1] else (False, {})

    def _doubts(
        self, run: Fit, metric: MetricFit, phrases: Mapping[str, Words], line: Line, named: str
    ) -> Iterator[str]:
        """Cells that share a doubt word it alike, so that those which agree can lift it."""
        left = [[word for word in said if word in run.unexplained] for said in phrases.values()]
        for phrase in list(filter(None, left)) or filter(None, [sorted(run.unexplained)]):
            yield f"'{' '.join(phrase)}' is not in its name or config"
        if run.partial:
            yield f"the label gives only part of the name {run.subject.name}"
        if run.hits != _CERTAIN and self._caption.quotes and _MARKED.search(line.label):
            yield f"the caption may say that {line.label} is from another paper"
        if metric.loose:
            yield f"{metric.key} may not be what '{named}' means"


def _heading(entry: Entry) -> tuple[str, ...]:
    """`Epoch` over `10` is one heading."""
    if len(entry.heading) > 1 and (axis := captions.axis_headed(entry.heading[-2])):
        return (*entry.heading[:-2], f"{entry.heading[-1]} {axis}")
    return entry.heading


def _place(heading: Sequence[str], line: Line) -> Place | None:
    beside = [("".join(one.heading[-1:]), one.cell.text) for one in line.entries]
    columns = [
        f"{text} {axis}"
        for head, text in (*line.labels, *beside)
        if (axis := captions.axis_headed(head))
    ]
    found = map(captions.places_in, [" ".join(heading), line.label, *columns, line.section])
    return next((places[0] for places in found if len(places) == 1), None)


def _why_none(fits: Sequence[Fit]) -> str:
    if len(fits) == 1:
        return f"{fits[0].subject.name} did not log this metric"
    if fits:
        return f"it could be any of {listing((fit.subject.name for fit in fits), 4)}"
    return "no run has this name"


def _key_of(subject: Subject, key: str, by_meaning: bool) -> list[MetricFit]:
    """An exported column has the first run's spelling of a key, and the others may differ."""
    if key in subject.meanings:
        return [MetricFit(key, frozenset(), False, False, (0, False, False, 0))]
    alike = metric_fits((key,), subject, "") if by_meaning else []
    return [replace(fit, loose=True) for fit in alike]
