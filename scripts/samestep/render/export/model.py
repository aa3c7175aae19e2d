"""A table of results, apart from the language that it is written in."""

import math
import statistics
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import NamedTuple

from samestep.curves.metric_names import meaning
from samestep.paper.provenance import Provenance, Source, plain_name
from samestep.render.markdown import one_line

MISSING = "–"
_DIGITS = 4
_MOST_DECIMALS = 8


@dataclass(frozen=True)
class Figure:
    """A mean over seeds. It is `bold` only if the verdict names it as the winner."""

    value: float | None
    sd: float | None = None
    bold: bool = False


@dataclass(frozen=True)
class Difference:
    """From the baseline, on the first metric. `unfair` if something else could explain it."""

    value: float
    interval: tuple[float, float] | None
    bold: bool = False
    unfair: bool = False


@dataclass(frozen=True)
class Line:
    label: str
    sources: Sequence[Source]
    seeds: int | None
    figures: Sequence[Figure]
    difference: Difference | None = None
    items: int | None = None

    @property
    def interval(self) -> tuple[float, float] | None:
        return self.difference.interval if self.difference else None


@dataclass(frozen=True)
class Text:
    text: str
    bold: bool = False


@dataclass(frozen=True)
class Sheet:
    """`metrics` says for each key whether higher is better. A baseline is the first line."""

    caption: str
    metrics: Mapping[str, bool | None]
    lines: Sequence[Line]
    command: str
    # The paper's own heading for a key, and the keys to print as percentages.
    titles: Mapping[str, str] = field(default_factory=dict)
    in_percent: Collection[str] = ()

    @property
    def headings(self) -> list[str]:
        arrows = {True: " ↑", False: " ↓", None: ""}
        titles = {key: self.titles.get(key, key) for key in self.metrics}
        return [
            title
            + " (%)" * (key in self.in_percent and "%" not in title)
            + arrows[self.metrics[key]]
            for key, title in titles.items()
        ]

    @property
    def provenance(self) -> Provenance:
        rows = {line.label: line.sources for line in self.lines}
        return Provenance(self.command, rows, dict(zip(self.headings, self.metrics, strict=True)))

    def printed(self) -> list[list[Text]]:
        """The header and the rows, without the columns that would be empty."""
        columns = [
            ("Run", [Text(line.label) for line in self.lines]),
            ("n", [_count(line.seeds) for line in self.lines]),
            ("Items", [_count(line.items) for line in self.lines]),
        ]
        for at, (key, heading) in enumerate(zip(self.metrics, self.headings, strict=True)):
            scale = 100 if key in self.in_percent else 1
            style = _Style(self._decimals(at, scale), scale)
            columns.append((heading, [_figure(line.figures[at], style) for line in self.lines]))
            if at == 0:
                columns.append(("Δ", [_delta(line.difference, style) for line in self.lines]))
                columns.append(("95% CI", [_interval(line.interval, style) for line in self.lines]))
        kept = [
            [Text(heading), *cells]
            for heading, cells in columns
            if heading in self.headings or any(cell.text != MISSING for cell in cells)
        ]
        return [list(row) for row in zip(*kept, strict=True)]

    def _decimals(self, column: int, scale: int) -> int:
        """Down to the noise's first digit, or its second if the first is 1 or 2."""
        figures = [line.figures[column] for line in self.lines]
        noise = [one.sd for one in figures if one.sd and math.isfinite(one.sd)]
        if not noise and column == 0:
            ends = (line.interval for line in self.lines)
            noise = [
                (high - low) / 4 for low, high in filter(None, ends) if 0 < high - low < math.inf
            ]
        if noise:
            return max(0, -math.floor(math.log10(scale * statistics.median(noise) / 3)))
        sizes = [abs(one.value) for one in figures if one.value and math.isfinite(one.value)]
        return max(0, _DIGITS - 1 - math.floor(math.log10(scale * statistics.median(sizes or [1]))))


@dataclass(frozen=True)
class Order:
    """The command that makes the table, and the paper's own labels, headings and units."""

    command: str
    labels: Mapping[str, str]
    titles: Mapping[str, str]
    percent: bool

    def label(self, name: str) -> str:
        plain = plain_name(name)
        # samestep.yaml may name a run by its path, as `runs/wide-s*`.
        by_folder = {plain_name(PurePath(run).name): own for run, own in self.labels.items() if run}
        return self.labels.get(name) or self.labels.get(plain) or by_folder.get(plain) or plain

    def sheet(
        self, sentences: Sequence[str], metrics: Mapping[str, bool | None], lines: Sequence[Line]
    ) -> Sheet:
        """Labels become distinct, since each leads to its runs."""
        named: dict[str, Line] = {}
        for line in lines:
            label = (
                " ".join(unicodedata.normalize("NFC", one_line(line.label)).split()) or "unnamed"
            )
            label += f" ({len(named) + 1})" * (label in named)
            named[label] = replace(line, label=label)
        caption = " ".join(filter(None, sentences))
        fractions = [
            key
            for at, key in enumerate(metrics)
            if self.percent and meaning(key).bounded
            if not any((line.figures[at].value or 0) > 1 for line in lines)
        ]
        return Sheet(caption, metrics, list(named.values()), self.command, self.titles, fractions)


class _Style(NamedTuple):
    decimals: int
    scale: int


def _fixed(value: float, style: _Style, sign: str = "") -> str:
    value, decimals = value * style.scale, style.decimals
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else "∞" if value > 0 else "-∞"
    if abs(value) >= 1e9 or decimals > _MOST_DECIMALS:
        return f"{value:{sign}.{_DIGITS - 1}e}"
    return f"{value:{sign}z.{decimals}f}"


def _count(amount: int | None) -> Text:
    return Text(MISSING if amount is None else str(amount))


def _figure(figure: Figure, style: _Style) -> Text:
    if figure.value is None:
        return Text(MISSING)
    spread = figure.sd is not None and math.isfinite(figure.sd)
    after = f" ± {_fixed(figure.sd or 0, style)}" if spread else ""
    return Text(_fixed(figure.value, style) + after, figure.bold)


def _delta(difference: Difference | None, style: _Style) -> Text:
    if difference is None:
        return Text(MISSING)
    return Text(_fixed(difference.value, style, "+") + "†" * difference.unfair, difference.bold)


def _interval(ends: tuple[float, float] | None, style: _Style) -> Text:
    if ends is None:
        return Text(MISSING)
    return Text(f"[{_fixed(ends[0], style, '+')}, {_fixed(ends[1], style, '+')}]")
