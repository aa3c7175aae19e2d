"""Training curves: seed bands, the alignment point, and what went wrong, on honest axes."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from samestep.curves import budget
from samestep.curves.align import Curve, on_one_grid
from samestep.curves.result import Comparison
from samestep.curves.strand import Strand
from samestep.render.figures import NEUTRAL, PALETTE, Plot, draw, label
from samestep.wording import position

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Colour alone must not tell two runs apart.
_DASHES = ("-", "--", "-.", ":", (0, (5, 1)), (0, (3, 1, 1, 1, 1, 1)))
_NAMED = len(_DASHES)
_AXIS_NAMES = {"epoch": "epochs completed", "time": "seconds of training"}
_MOST_POINTS = 2000


def curve_plot(
    metric: str, strands: Sequence[Strand], at: float | None, name: str = "curves"
) -> Plot:
    """The first few strands are named, and the rest are grey."""
    notes = ["The vertical line is where the runs are compared."] * (at is not None)
    if any(len(strand.curves) > 1 for strand in strands[:_NAMED]):
        notes.append("A band spans a group's seeds, lowest to highest.")
    if len(strands) > _NAMED:
        notes.append(
            f"The first {_NAMED} are named and the other {len(strands) - _NAMED} are grey."
        )
    png = draw(lambda figure: _panel(figure.subplots(), metric, strands, at), 8.5, 4.4)
    return Plot(name, " ".join(notes), png)


def comparison_picture(result: Comparison, kind: str) -> bytes:
    """The leading target above the leading proxy."""

    def paint(figure: "Figure") -> None:
        stack = figure.subplots(len(result.panels), squeeze=False, sharex=True)[:, 0]
        for axes, (row, strands) in zip(stack, result.panels, strict=True):
            _panel(axes, row.metric, strands, row.position)

    return draw(paint, 8.5, 0.8 + 3 * len(result.panels), kind)


def _panel(axes: "Axes", metric: str, strands: Sequence[Strand], at: float | None) -> None:
    axis = strands[0].axis
    for index, strand in reversed(list(enumerate(strands))):
        if strand.mean is None:
            continue
        if index >= _NAMED:
            axes.plot(*_thinned(strand.mean), color="#C3C8D0", linewidth=0.8, zorder=1)
        else:
            _named(axes, strand, strand.mean, index)
        _events(axes, strand, strand.mean, PALETTE[index] if index < _NAMED else NEUTRAL)
    if at is not None:
        axes.axvline(at, color=NEUTRAL, linewidth=1, label=f"compared at {position(axis, at)}")
    finite = np.concatenate(
        [[np.nan], *(strand.mean.values for strand in strands if strand.mean is not None)]
    )
    finite = finite[np.isfinite(finite)]
    # One spike would flatten everything else. The scale changes, and nothing is cut off.
    if len(finite) and finite.min() > 0 and finite.max() > 30 * np.median(finite):
        axes.set_yscale("log")
        axes.set_ylabel("logarithmic scale")
    axes.set_title(label(metric, 70))
    axes.set_xlabel(_AXIS_NAMES.get(axis, axis))
    axes.set_xlim(left=0)
    handles = dict(zip(*reversed(axes.get_legend_handles_labels()), strict=True))
    names = [label(strand.arm.name) for strand in strands]
    order = sorted(handles, key=lambda text: names.index(text) if text in names else len(names))
    axes.legend(
        [handles[text] for text in order],
        order,
        loc="upper left",
        bbox_to_anchor=(1, 1),
        fontsize=9,
    )


def _named(axes: "Axes", strand: Strand, curve: Curve, index: int) -> None:
    colour = PALETTE[index]
    marker = "o" if len(curve) < 25 else None
    axes.plot(
        *_thinned(curve),
        color=colour,
        linestyle=_DASHES[index],
        marker=marker,
        markersize=3,
        label=label(strand.arm.name),
    )
    if len(strand.curves) > 1:
        grid, values = on_one_grid(strand.curves, np.inf)
        every = -(-len(grid) // _MOST_POINTS)
        axes.fill_between(
            grid[::every],
            np.min(values, axis=0)[::every],
            np.max(values, axis=0)[::every],
            color=colour,
            alpha=0.25,
            linewidth=0,
        )


def _events(axes: "Axes", strand: Strand, curve: Curve, colour: str) -> None:
    """Marks along the top and bottom edges, as these events have no value."""
    edge = axes.get_xaxis_transform()
    broken = curve.positions[~np.isfinite(curve.values)]
    broken = broken[:: max(len(broken) // 40, 1)]
    if len(broken):
        axes.plot(
            broken,
            np.full(len(broken), 0.98),
            "x",
            color=colour,
            transform=edge,
            label="not finite",
        )
    resumes = [
        budget.translate(run, item.resumed, item.axis, strand.axis)
        for run in strand.runs
        for item in run.restarts[:40]
    ]
    if places := [place for place in resumes if place is not None]:
        axes.plot(places, [0.02] * len(places), "^", color=colour, transform=edge, label="restart")


def _thinned(curve: Curve) -> tuple[np.ndarray, np.ndarray]:
    """Each stretch's lowest and highest point, so that no spike is lost. Infinity is a gap."""
    values = np.where(np.abs(curve.values) < 1e150, curve.values, np.nan)
    size = len(curve) // _MOST_POINTS
    if size < 2:
        return curve.positions, values
    stretches = values[: len(curve) // size * size].reshape(-1, size)
    starts = np.arange(len(stretches)) * size
    keep = np.unique(
        [*(starts + stretches.argmin(axis=1)), *(starts + stretches.argmax(axis=1)), len(curve) - 1]
    )
    return curve.positions[keep], values[keep]
