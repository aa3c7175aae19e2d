"""The rows of a comparison: every paired metric at the position, and which of them decide."""

from collections.abc import Sequence
from dataclasses import dataclass

from samestep.curves import rows, suite, units
from samestep.curves.options import Options
from samestep.curves.pairing import Metric, pair_metrics
from samestep.curves.result import Row, Suite
from samestep.curves.strand import Strand
from samestep.curves.verdict import beyond_noise
from samestep.errors import SamestepError
from samestep.model import Arm, Axis
from samestep.notices import Notice
from samestep.wording import listing, number, position

_FEWEST_TASKS = 4
_TASK_SCORES = ("accuracy", "return", "reward", "score", "success")


@dataclass(frozen=True, eq=False)
class Line:
    """A row with what it was made from."""

    metric: Metric
    strands: tuple[Strand, Strand]
    row: Row


def read_lines(
    arms: tuple[Arm, Arm], axis: Axis, at: float | None, options: Options
) -> tuple[list[Line], list[Notice]]:
    """Every metric that has a place on `axis`: at `at`, or with None at each arm's own place."""
    lines: list[Line] = []
    warnings: list[Notice] = []
    off_axis = []
    for metric in pair_metrics(arms, options):
        (first, ours), (second, theirs) = (
            units.in_one_unit(metric, Strand.of(arm, key, axis), options.units)
            for arm, key in zip(arms, metric.keys, strict=True)
        )
        warnings += [*ours, *theirs]
        if any(strand.key and not strand.curves for strand in (first, second)):
            off_axis.append(metric.name)
            continue
        scale: float | None = 1
        if first.mean is not None and second.mean is not None:
            scale = units.scale_to_first(metric, arms, (first.mean, second.mean), options.units)
        warnings += [_unit_warning(metric, arms[1], scale)] if scale != 1 else []
        strands = first, second.scaled(scale or 1)
        place, cells = rows.read_cells(strands, at, options, metric.meaning.higher_is_better)
        # A spread that the user gives is in the units of one metric: the one that decides.
        if options.primary is None:
            leads = metric.role == "target" and all(line.row.delta is None for line in lines)
        else:
            leads = metric.is_named([options.primary])
        spread = options.seed_sd if leads else None
        if spread and scale not in (1, None):
            message = f"--seed-sd is taken to be in the units of {arms[0].name}, as the table is."
            warnings.append(Notice("unit-mismatch", message))
        row = rows.row(metric, strands, place, cells, comparable=scale is not None, seed_sd=spread)
        lines.append(Line(metric, strands, row))
    if off_axis:
        message = f"Left out, as a run logs no {axis} for them: {listing(off_axis)}."
        warnings.append(Notice("off-axis", message))
    if at is not None and all(line.row.position is None for line in lines):
        raise SamestepError(
            f"No metric was logged at or before {position(axis, at)}. Choose a later --at.",
            "not-reached",
        )
    return lines, warnings


def _unit_warning(metric: Metric, baseline: Arm, scale: float | None) -> Notice:
    units = "a fraction in one run and a percentage in the other"
    if scale is None:
        message = (
            f"{metric.name} may be {units}, so no delta is given. Pass --units convert if it is, "
            "or --units same."
        )
    else:
        message = (
            f"{metric.name} is {units}. The values of {baseline.name} are multiplied by "
            f"{number(scale)}; --units same stops that."
        )
    return Notice("unit-mismatch", message)


def deciding_lines(lines: Sequence[Line], options: Options) -> list[Line]:
    """The targets that have a say: those that the user named, or else all but per-class scores."""
    targets = [line for line in lines if line.row.role == "target"]
    if options.primary is not None:
        targets = [line for line in targets if line.metric.is_named([options.primary])]
    named = [line for line in targets if line.metric.is_named(options.target)]
    usable = [line for line in named or targets if line.row.delta is not None]
    usable = [line for line in usable if line.row.higher_is_better is not None] or usable
    usable = [line for line in usable if not line.row.detail] or usable
    # A winner is read off the first, so that is the first which could name the same one.
    agreeing = (
        row
        for row in beyond_noise([line.row for line in usable])
        if usable[0].row.leader in (None, row.leader)
    )
    first = next(agreeing, None)
    return sorted(usable, key=lambda line: line.row is not first)


def leading_line(lines: Sequence[Line], deciding: Sequence[Line], options: Options) -> Line | None:
    """What the reading speaks of: the deciding target, the metric that was named, or a proxy."""
    named = [line for line in lines if line.metric.is_named([options.primary or ""])]
    proxies = [line for line in lines if line.row.role == "proxy"]
    return next(
        (line for line in (*deciding, *named, *proxies) if line.row.delta is not None), None
    )


def suite_of(deciding: Sequence[Line]) -> Suite | None:
    """Scores of one kind on several tasks, such as `eval/arc/acc` and `eval/piqa/acc`."""
    together = [line for line in deciding if line.row.position == deciding[0].row.position]
    kinds = (
        [line.row for line in together if word in line.metric.meaning.measure.split()]
        for word in _TASK_SCORES
    )
    tasks = max(kinds, key=len)
    if len(tasks) < _FEWEST_TASKS:
        return None
    run = float(suite.interquartile_mean([row.run.value or 0 for row in tasks]))
    baseline = float(suite.interquartile_mean([row.baseline.value or 0 for row in tasks]))
    return Suite(
        tuple(row.metric for row in tasks), tasks[0].position, run, baseline, run - baseline
    )
