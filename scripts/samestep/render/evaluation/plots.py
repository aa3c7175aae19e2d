"""The report's plots. Each answers one question, and shows its uncertainty and its support."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from samestep.evals.results import Comparison, Example, Report, Side
from samestep.evals.stats.paired import Interval
from samestep.render.evaluation import classifier_plots, tables
from samestep.render.evaluation.pictures import thumbnail
from samestep.render.figures import BASELINE, BETTER, NEUTRAL, RUN, WORSE, Plot, draw, label

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_MARKS = 25
_PICTURES_A_ROW = 8


@dataclass(frozen=True)
class _Mark:
    name: str
    value: float
    interval: Interval | None
    colour: str


def plots_of(report: Report) -> list[Plot]:
    found = report.lead
    sides = [one.candidate for one in report.comparisons] + tables.sides_of(found)[1:]
    return [
        *_gaps(report),
        *_slices(found),
        *_totals(found),
        *_seeds(found, sides),
        *_checkpoints(found),
        *_cost(found, sides),
        *classifier_plots.plots_of(found),
        *_gallery(found),
    ]


def _forest(marks: Sequence[_Mark], title: str, axis: str, line: float) -> bytes:
    def paint(figure: "Figure") -> None:
        axes = figure.subplots()
        for at, mark in enumerate(marks):
            if mark.interval:
                axes.plot(mark.interval, [at, at], color=mark.colour, solid_capstyle="butt")
            axes.plot(mark.value, at, "o", color=mark.colour)
        axes.axvline(line, color="black", linewidth=0.9, zorder=1)
        axes.set_yticks(range(len(marks)), [mark.name for mark in marks])
        axes.set(ylim=(len(marks) - 0.4, -0.6), xlabel=label(axis, 70), title=title)
        axes.grid(axis="y", visible=False)

    return draw(paint, height=1.2 + 0.29 * len(marks))


def _gaps(report: Report) -> Iterator[Plot]:
    found = report.lead
    if found.baseline is None:
        return
    several = len(report.comparisons) > 1
    marks = [
        _Mark(
            label(one.candidate.name if several or not one.readings else "common items"),
            one.delta or 0,
            one.interval,
            {"good": BETTER, "bad": WORSE, "": NEUTRAL}[tables.tone(one)],
        )
        for one in report.comparisons[:_MOST_MARKS]
    ]
    if not several:
        marks += [
            _Mark(label(r.name, 50), r.delta or 0, r.interval, NEUTRAL) for r in found.readings
        ]
    if any(mark.interval for mark in marks):
        axis = f"{found.metric}, minus the baseline's"
        caption = (
            "Dots are gaps and bars their 95% intervals. Only a gap with strong evidence has "
            "colour."
        )
        yield Plot("gap", caption, _forest(marks, "Is the gap more than noise?", axis, 0))


def _slices(found: Comparison) -> Iterator[Plot]:
    chosen = set(tables.most_telling(found.slices)[:_MOST_MARKS])
    marks = [
        _Mark(
            f"{label(f'{one.column} = {one.value}', 44)}  (n = {one.n})",
            one.delta,
            one.interval,
            WORSE if one.regressed else BETTER if one.improved else NEUTRAL,
        )
        for one in found.slices
        if one in chosen
    ]
    if marks:
        against = "the baseline's" if found.baseline else "that of the other items"
        title = "Where did it change?" if found.baseline else "Where is it weak?"
        shown = f"{len(marks)} of {len(found.slices)}" if len(marks) < len(found.slices) else "The"
        caption = (
            f"{shown} slices, with 95% intervals. Colour marks those that hold after correction "
            "for their number; a wide bar means too few items to tell."
        )
        yield Plot(
            "slices",
            caption,
            _forest(marks, title, f"{found.slices[0].metric}, minus {against}", 0),
        )


def _totals(found: Comparison) -> Iterator[Plot]:
    rows = [row for row in found.totals if row.delta is not None][:_MOST_MARKS]
    if found.n_common is None and len(rows) > 1:
        marks = [
            _Mark(label(f"{r.task} {r.name}"), r.delta or 0, r.interval, NEUTRAL) for r in rows
        ]
        caption = (
            "Reported totals, each in its own units. Where there is no bar, the noise is unknown."
        )
        yield Plot(
            "totals", caption, _forest(marks, "Which totals moved?", "candidate minus baseline", 0)
        )


def _colour(found: Comparison, side: Side) -> str:
    return BASELINE if side is found.baseline else RUN


def _seeds(found: Comparison, sides: Sequence[Side]) -> Iterator[Plot]:
    def paint(figure: "Figure") -> None:
        axes = figure.subplots()
        for at, side in enumerate(sides):
            values = side.seeds or (side.value,)
            axes.plot(values, [at] * len(values), "o", color=_colour(found, side), alpha=0.7)
            axes.plot(side.value, at, "|", color="black", markersize=18)
        axes.set_yticks(range(len(sides)), [label(side.name) for side in sides])
        axes.set(
            ylim=(len(sides) - 0.4, -0.6), xlabel=label(found.metric), title="Do the seeds overlap?"
        )

    if any(side.seeds for side in sides):
        caption = "One dot a seed, and a tick at their mean. The axis does not start at zero."
        yield Plot("seeds", caption, draw(paint, height=1.3 + 0.4 * len(sides)))


def _checkpoints(found: Comparison) -> Iterator[Plot]:
    def paint(figure: "Figure") -> None:
        axes = figure.subplots()
        for side in tables.sides_of(found):
            colour, name = _colour(found, side), label(side.name)
            if run := side.checkpoints:
                axes.plot(run.steps, run.values, "o-", color=colour, label=name)
                axes.plot(run.best_step, run.best, "*", color=colour, markersize=15)
            else:
                axes.axhline(side.value, color=colour, linestyle="--", label=name)
        axes.set(
            xlabel="checkpoint",
            ylabel=label(found.metric),
            title="Is the best checkpoint a lucky one?",
        )
        axes.legend()

    if any(side.checkpoints for side in tables.sides_of(found)):
        caption = "The star is the best. A peak that its neighbours do not share is mostly luck."
        yield Plot("checkpoints", caption, draw(paint, height=3.4))


def _cost(found: Comparison, sides: Sequence[Side]) -> Iterator[Plot]:
    priced = [(side, side.cost) for side in sides if side.cost]

    def paint(figure: "Figure") -> None:
        axes = figure.subplots()
        for side, cost in priced:
            colour = _colour(found, side)
            if side.interval:
                axes.plot([cost.per_item] * 2, side.interval, color=colour)
            axes.plot(cost.per_item, side.value, "o", color=colour)
            axes.annotate(
                label(side.name, 30),
                (cost.per_item, side.value),
                xytext=(7, 4),
                textcoords="offset points",
            )
        axes.set_xlim(0, 1.4 * max(cost.per_item for _, cost in priced) or 1)
        axes.set(
            xlabel=f"{label(priced[0][1].unit)} per item",
            ylabel=label(found.metric),
            title="What does the quality cost?",
        )

    if (
        len(priced) > 1
        and len({cost.unit for _, cost in priced}) == 1
        and found.higher_is_better is not None
    ):
        caption = (
            "Bars are each side's own 95% interval. They can overlap while the paired gap is clear."
        )
        yield Plot("cost", caption, draw(paint, height=3.4))


def _gallery(found: Comparison) -> Iterator[Plot]:
    rows: dict[str, list[tuple[Example, bytes]]] = {}
    for example in found.examples:
        if example.image and (png := thumbnail(example.image)):
            rows.setdefault(example.kind, []).append((example, png))

    def paint(figure: "Figure") -> None:
        from matplotlib.image import imread

        bands = figure.subfigures(len(rows), 1, squeeze=False)[:, 0]
        for band, (kind, shown) in zip(bands, rows.items(), strict=True):
            band.suptitle(kind.capitalize(), x=0.005, ha="left", fontweight="bold")
            cells = band.subplots(1, _PICTURES_A_ROW)
            for axes in cells:
                axes.set_axis_off()
            for axes, (example, png) in zip(cells, shown, strict=False):
                answers = filter(None, (example.baseline, example.candidate))
                said = " → ".join(label(answer.prediction, 8) for answer in answers)
                axes.imshow(imread(io.BytesIO(png)))
                axes.set_title(
                    f"label {label(example.label, 12)}\n{said}",
                    fontsize=8,
                    fontweight="normal",
                    loc="center",
                )

    if rows:
        caption = "Above each image: its label, then the baseline's and the candidate's prediction."
        yield Plot("gallery", caption, draw(paint, height=1.65 * len(rows)))
