"""Plots for classifiers: confusions, ROC and PR curves, thresholds and calibration."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from samestep.evals.results import Classifier, Comparison
from samestep.render.evaluation import tables
from samestep.render.figures import BASELINE, NEUTRAL, RUN, Plot, draw, label
from samestep.wording import number

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# A side's name, its colour and its classifier.
Entry = tuple[str, str, Classifier]
_UNIT = (-0.02, 1.02)


def plots_of(found: Comparison) -> Iterator[Plot]:
    entries = [
        (label(side.name, 24) + " (baseline)" * (side is found.baseline), colour, side.classifier)
        for side, colour in zip(tables.sides_of(found), (RUN, BASELINE), strict=False)
        if side.classifier
    ]
    yield from _confusions([entry for entry in reversed(entries) if entry[2].matrix])
    yield from _curves(entries)
    yield from _calibration(entries)


def _confusions(entries: Sequence[Entry]) -> Iterator[Plot]:
    def paint(figure: "Figure") -> None:
        matrices = [np.array(model.matrix) for _, _, model in entries]
        errors = [matrix - np.diag(matrix.diagonal()) for matrix in matrices]
        most = max(1, *(int(wrong.max()) for wrong in errors))
        panels = figure.subplots(1, len(entries), squeeze=False)[0]
        for axes, (name, _, model), matrix, wrong in zip(
            panels, entries, matrices, errors, strict=True
        ):
            names = [label(row.name, 14) for row in model.classes]
            size = 10 if len(names) < 7 else 8 if len(names) < 15 else 5
            axes.imshow(wrong, cmap="Oranges", vmin=0, vmax=1.5 * most)
            for (row, column), n in np.ndenumerate(matrix):
                if n:
                    colour = NEUTRAL if row == column else "black"
                    axes.text(
                        column, row, str(n), ha="center", va="center", fontsize=size, color=colour
                    )
            upright = max(map(len, names)) * len(names) > 30
            axes.set_xticks(range(len(names)), names, rotation=90 * upright, fontsize=size)
            axes.set_yticks(range(len(names)), names, fontsize=size)
            axes.set(xlabel="prediction", ylabel="label", title=name)
            axes.grid(visible=False)

    if entries:
        caption = (
            "Counts of items. Only errors are shaded, on one scale, so that the diagonal does not "
            "drown them."
        )
        height = 2.8 if len(entries[0][2].classes) < 4 else 4.2
        yield Plot("confusion", caption, draw(paint, height=height))


def _curves(entries: Sequence[Entry]) -> Iterator[Plot]:
    swept = [(name, colour, model.sweep) for name, colour, model in entries if model.sweep]

    def paint_curves(figure: "Figure") -> None:
        roc, pr = figure.subplots(1, 2)
        for name, colour, sweep in swept:
            area, precision = number(sweep.auroc, 3), number(sweep.average_precision, 3)
            roc.plot(
                (0, *sweep.false_positive_rate),
                (0, *sweep.recall),
                color=colour,
                label=f"{name} ({area})",
            )
            pr.step(
                (0, *sweep.recall),
                (sweep.precision[0], *sweep.precision),
                color=colour,
                label=f"{name} ({precision})",
            )
        roc.plot((0, 1), (0, 1), ":", color=NEUTRAL)
        pr.axhline(swept[0][2].precision[-1], linestyle=":", color=NEUTRAL)
        roc.set(
            xlabel="false positive rate",
            ylabel="recall",
            title="ROC (area)",
            xlim=_UNIT,
            ylim=_UNIT,
        )
        pr.set(
            xlabel="recall",
            ylabel="precision",
            title="Precision and recall (average)",
            xlim=_UNIT,
            ylim=_UNIT,
        )
        roc.legend(loc="lower right")
        pr.legend(loc="lower left")

    def paint_thresholds(figure: "Figure") -> None:
        for axes, key in zip(figure.subplots(1, 2), ("accuracy", "f1"), strict=True):
            for name, colour, sweep in swept:
                axes.step(
                    sweep.threshold, getattr(sweep, key), where="post", color=colour, label=name
                )
            axes.set(xlabel="threshold", title=f"{key.capitalize()} at each threshold", ylim=_UNIT)
            axes.legend(loc="lower center")

    if swept:
        caption = (
            "Ranking at every threshold; dotted lines are chance. With few positives, trust the "
            "right panel."
        )
        yield Plot("curves", caption, draw(paint_curves, height=3.8))
        caption = "If the peaks are level, the gap is the threshold's and not the model's."
        yield Plot("thresholds", caption, draw(paint_thresholds, height=3.4))


def _calibration(entries: Sequence[Entry]) -> Iterator[Plot]:
    fits = [
        (name, colour, model.calibration) for name, colour, model in entries if model.calibration
    ]

    def paint(figure: "Figure") -> None:
        axes = figure.subplots()
        axes.plot((0, 1), (0, 1), ":", color=NEUTRAL)
        for name, colour, fit in fits:
            said = f"{name}: ECE {number(fit.ece, 2)}, floor {number(fit.floor, 2)}"
            axes.plot(fit.confidence, fit.accuracy, "o-", color=colour, label=said, markersize=4)
        axes.set(xlabel="stated probability", ylabel="how often it was so", xlim=_UNIT, ylim=_UNIT)
        axes.set_title("Do the probabilities mean what they say?")
        axes.legend(loc="best")

    if fits:
        each = round(float(np.mean(fits[0][2].n)))
        caption = (
            f"Each dot is about {each} items; below the dotted line, the probability is too high. "
            "The floor is the error that a perfectly calibrated model would show on this many."
        )
        yield Plot("calibration", caption, draw(paint, height=3.8))
