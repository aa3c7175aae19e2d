"""Warnings and guesses that qualify a comparison's rows without explaining its gap."""

import math
from collections.abc import Iterator, Sequence

from samestep.curves.lines import Line
from samestep.curves.result import Mode
from samestep.model import Arm
from samestep.notices import Guess, Notice
from samestep.stats import ALPHA
from samestep.wording import listing, number, position

_DIRECTIONS = {True: "higher is better", False: "lower is better", None: "direction unknown"}
# No two recipes are this far apart from their first loss to their last.
_OTHER_SCALE = 7


def cautions(
    arms: Sequence[Arm], lines: Sequence[Line], deciding: Sequence[Line], mode: Mode
) -> Iterator[Notice]:
    if not deciding:
        yield Notice(
            "proxy-only",
            "No target metric has a say here. A better proxy, such as a lower loss, does not "
            "mean a better model.",
        )
    if single := listing(dict.fromkeys(arm.name for arm in arms if len(arm.runs) == 1)):
        yield Notice("single-seed", f"Single seed for {single}: seed spread is not measured.")
    if mode == "best":
        yield Notice(
            "best-checkpoint",
            "Each value is the best of many checkpoints, chosen on the same data, so it flatters "
            "the run that was evaluated more often.",
        )
    for line in deciding[:1]:
        yield from _no_progress(line)
        yield from _unscored(line)
    for line in lines:
        if line.row.role != "context" and not line.row.detail:
            yield from _non_finite(line)
            yield from _loss_scale(line)
            yield from _dissent(line, deciding)


def _non_finite(line: Line) -> Iterator[Notice]:
    for strand in line.strands:
        if strand.mean is not None and not math.isfinite(strand.mean.values[-1]):
            yield Notice(
                "non-finite",
                f"The last {strand.key} of {strand.arm.name} is not finite. samestep diagnose "
                "finds where that began.",
            )


def _unscored(line: Line) -> Iterator[Notice]:
    for strand in line.strands:
        if silent := [run.name for run in strand.arm.runs if run not in strand.runs]:
            message = f"{listing(silent)} logged no {strand.key}. Its mean is of the other seeds."
            yield Notice("unscored-seeds", message)


def _no_progress(line: Line) -> Iterator[Notice]:
    """A run that is far behind and still where it began needs a diagnosis, not more seeds."""
    row = line.row
    behind = int(row.leader == row.run.name)
    cell, curve = (row.run, row.baseline)[behind], line.strands[behind].mean
    if row.leader is None or curve is None or cell.value is None or cell.position is None:
        return
    gap, size = abs(row.delta or 0), max(abs(row.run.value or 0), abs(row.baseline.value or 0))
    first = float(curve.values[0])
    gain = (cell.value - first) * (1 if row.higher_is_better else -1)
    if curve.count_to(cell.position) >= 5 and gap > size / 2 and gain < gap / 20:
        yield Notice(
            "no-progress",
            f"{cell.name} has made next to no progress on {row.metric}, which began at "
            f"{number(first, 3)}. Run samestep diagnose on it before spending more seeds.",
        )


def _loss_scale(line: Line) -> Iterator[Notice]:
    run, baseline = (strand.mean for strand in line.strands)
    if not line.metric.meaning.is_loss or run is None or baseline is None or line.row.delta is None:
        return
    start = max(run.first, baseline.first)
    pairs = (
        (run.at(start).value, baseline.at(start).value),
        (line.row.run.value or 0, line.row.baseline.value or 0),
    )
    if not all(0 < value < 1e12 for pair in pairs for value in pair):
        return
    ratios = [first / second for first, second in pairs]
    if min(ratios) > _OTHER_SCALE or max(ratios) < 1 / _OTHER_SCALE:
        yield Notice(
            "scale-mismatch",
            f"{line.row.metric} is {number(max(ratios[0], 1 / ratios[0]), 2)} times larger in one "
            "run from its first point on, as when one sums where the other averages. Check how "
            "each is computed before reading its delta.",
        )


def _dissent(line: Line, deciding: Sequence[Line]) -> Iterator[Notice]:
    """A target that was given no say, and that clearly favours the other arm."""
    row = line.row
    if not deciding or line in deciding or row.role != "target" or row.estimate is None:
        return
    if row.leader not in (None, deciding[0].row.leader) and row.estimate.p_value < ALPHA:
        yield Notice("targets-disagree", f"{row.metric} points the other way, beyond seed noise.")


def metric_guesses(lines: Sequence[Line], lead: Line | None) -> Iterator[Guess]:
    if lead is not None:
        row = lead.row
        chosen = f"{row.metric}, a {row.role}, {_DIRECTIONS[row.higher_is_better]}"
        yield Guess("Leading metric", chosen, "--metric|--target|--proxy|--higher|--lower KEY")
    respelled = [
        f"{line.row.run.key} = {line.row.baseline.key}"
        for line in lines
        if None not in line.metric.keys and len(set(line.metric.keys)) > 1
    ]
    if respelled:
        yield Guess("Paired by meaning", listing(respelled), "--pair KEY=KEY")


def why_no_target(lines: Sequence[Line], primary: str | None) -> str:
    if primary is None:
        line = next((line for line in lines if line.row.role == "target"), None)
    else:
        line = next((line for line in lines if line.metric.is_named([primary])), None)
    if line is None:
        return (
            f"{primary} has no place on this axis"
            if primary
            else "Neither run logs a target metric"
        )
    if line.row.role != "target":
        return f"{line.row.metric} is not a target metric"
    row = line.row
    for cell, strand in zip((row.run, row.baseline), line.strands, strict=True):
        if cell.value is None and strand.mean is not None:
            first = position(strand.axis, strand.mean.first)
            return (
                f"The runs cannot be aligned on {row.metric}, which {cell.name} first logs at "
                f"{first}"
            )
        if cell.value is None:
            return f"{cell.name} has no {row.metric} to compare" + " yet" * (
                cell.method == "not yet"
            )
        if not math.isfinite(cell.value):
            return f"{row.metric} of {cell.name} is not finite"
    return f"{row.metric} cannot be compared at one position and in one unit"
