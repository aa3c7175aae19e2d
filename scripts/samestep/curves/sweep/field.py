"""Bring many arms to one position, setting apart those that would drag the rest back."""

import math
import statistics
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from samestep.configs import diff
from samestep.curves import changes, fairness, rows, schedule, seeds, units
from samestep.curves.axis import choose_axis, has_axis, with_derived_axes
from samestep.curves.compare import compare
from samestep.curves.options import Options
from samestep.curves.pairing import Metric, find_metric, pair_metrics
from samestep.curves.result import Cell, Comparison, Mode
from samestep.curves.strand import Strand
from samestep.errors import SamestepError
from samestep.model import DIED, Arm, Axis, Run
from samestep.notices import Guess, Notice
from samestep.wording import count, listing, position

# A run that has come less far than this share of the typical run is too early to rank.
_FAR_SHORT = 0.2


@dataclass(frozen=True)
class Apart:
    """An arm that keeps its row but has no value at the common position."""

    arm: Arm
    reason: str
    reached: float | None
    broken: bool = False


@dataclass(frozen=True)
class Column:
    """One metric of every arm, in the units of the first. `position` is None if they differ."""

    metric: Metric
    position: float | None
    strands: Sequence[Strand]
    cells: Sequence[Cell]
    warnings: Sequence[Notice] = ()


@dataclass(frozen=True)
class Field:
    """`arms` hold their usable seeds, and `given` are the same arms with all of them."""

    axis: Axis
    mode: Mode
    limit: float | None
    options: Options
    arms: Sequence[Arm]
    given: Sequence[Arm]
    apart: Sequence[Apart]
    metrics: Sequence[Metric]
    main: Column
    varied: Sequence[str]
    warnings: Sequence[Notice]
    guesses: Sequence[Guess]

    @property
    def runs(self) -> list[Run]:
        """Every run, whether or not it can be ranked."""
        return [
            run for arm in (*self.given, *(item.arm for item in self.apart)) for run in arm.runs
        ]

    def column(self, metric: Metric) -> Column:
        return _column(self.arms, metric, self.axis, self.limit, self.options)

    def settings_of(self, arm: Arm) -> dict[str, Any]:
        """An arm's value of each varied setting, first those that fewest others share."""
        config = arm.runs[0].config
        keys = sorted(self.varied, key=lambda key: self._uses[key, diff.normal(config.get(key))])
        return {key: config.get(key) for key in keys}

    @cached_property
    def _uses(self) -> Counter[tuple[str, Hashable]]:
        configs = (arm.runs[0].config for arm in self.given)
        return Counter(
            (key, diff.normal(config.get(key))) for config in configs for key in self.varied
        )

    def duel(self, first: int, second: int) -> Comparison:
        """Two of the arms compared in full, where the whole field is."""
        options = replace(
            self.options,
            axis=self.axis,
            at=self.options.at if self.limit is None else self.limit,
            primary=self.main.metric.keys[first],
            vary=changes.swept(self.varied, self.options.vary),
        )
        return compare(self.given[first], self.given[second], options)


def line_up(arms: Sequence[Arm], options: Options, anchor: Arm | None = None) -> Field:
    """An `anchor`, such as a baseline, is one of `arms` and comes first, which sets the units."""
    ordered = sorted(arms, key=lambda arm: arm is not anchor)
    given = [replace(arm, runs=tuple(map(with_derived_axes, arm.runs))) for arm in ordered]
    metric = _main_metric(pair_metrics(given, options), options)
    logging = [arm for arm, key in zip(given, metric.keys, strict=True) if key]
    placed = [
        run
        for arm in logging
        for run in arm.runs
        if has_axis(run, "step") or has_axis(run, "epoch")
    ]
    choice = choose_axis(placed or [run for arm in logging for run in arm.runs], options)
    axis = choice.axis
    rolls = [seeds.roll_call(arm, axis, not isinstance(options.at, str)) for arm in given]
    apart = _set_apart([roll.arm for roll in rolls], metric, axis, options)
    if anchor is not None and 0 in apart:
        raise SamestepError(
            f"The baseline {anchor.name} cannot be compared with: it {apart[0].reason}."
        )
    kept = [index for index in range(len(given)) if index not in apart]
    if not kept:
        reasons = listing((f"{item.arm.name} {item.reason}" for item in apart.values()), 4)
        raise SamestepError(f"No run can be compared on {metric.name}: {reasons}.", "not-reached")

    usable = [rolls[index].arm for index in kept]
    mode: Mode = options.at if isinstance(options.at, str) else "aligned"
    limit = None if mode != "aligned" else min(fairness.reach(arm, axis) for arm in usable)
    limit = float(options.at) if isinstance(options.at, int | float) else limit
    metrics = pair_metrics(usable, options)
    key = metric.keys[kept[0]]
    main = _column(
        usable, next(item for item in metrics if item.keys[0] == key), axis, limit, options
    )
    varied = [
        key
        for key in diff.differing([arm.runs[0].config for arm in given])
        if not diff.is_seed(key)
    ]

    warnings = [*choice.obstacles, *choice.warnings, *schedule.check(usable, axis, limit)[1]]
    warnings += [
        *fairness.ending(usable, axis, limit, mode).warnings,
        *_measurements(usable, varied, options),
    ]
    warnings += _cautions(main, list(apart.values()))
    warnings += [notice for roll in rolls for notice in (*roll.warnings, *seeds.doubts(roll.arm))]
    every = [run for arm in given for run in arm.runs]
    guesses = [*choice.guesses, *_metric_guesses(main.metric, options)]
    return Field(
        axis=axis,
        mode=mode,
        limit=limit,
        options=options,
        arms=usable,
        given=[given[index] for index in kept],
        apart=list(apart.values()),
        metrics=metrics,
        main=main,
        varied=varied,
        warnings=[*warnings, *(notice for run in every for notice in run.warnings)],
        guesses=[*guesses, *(guess for run in every for guess in run.guesses)],
    )


def _main_metric(metrics: Sequence[Metric], options: Options) -> Metric:
    if options.primary is not None:
        metric = find_metric(metrics, options.primary)
    else:
        scores = [item for item in metrics if item.meaning.higher_is_better is not None]
        if not scores:
            names = listing((item.name for item in metrics), 12)
            raise SamestepError(
                f"Name the metric with --metric. The runs log {names or 'nothing'}.",
                "no-such-metric",
            )
        # A score that only a few runs log cannot rank the rest.
        metric = next(
            (item for item in scores if 2 * item.keys.count(None) <= len(item.keys)), scores[0]
        )
    if metric.meaning.higher_is_better is None:
        raise SamestepError(
            f"It is not known which way {metric.name} is better. Pass --higher or --lower "
            f"{metric.name}."
        )
    return metric


def _set_apart(
    arms: Sequence[Arm], metric: Metric, axis: Axis, options: Options
) -> dict[int, Apart]:
    """By index. A crash counts against an arm only if it came before the others' position."""
    apart, ends, firsts = {}, {}, {}
    for index, (arm, key) in enumerate(zip(arms, metric.keys, strict=True)):
        curve = Strand.of(arm, key, axis).mean
        reached = fairness.reach(arm, axis) or None
        if curve is None:
            apart[index] = Apart(arm, f"has no {metric.name} by {axis}", reached)
        elif not math.isfinite(curve.values[-1]) or seeds.has_diverged(arm.runs[0]):
            apart[index] = Apart(arm, "diverged to a non-finite value", reached, broken=True)
        else:
            ends[index], firsts[index] = fairness.reach(arm, axis), curve.first
    alive = [end for index, end in ends.items() if arms[index].runs[0].status not in DIED]
    enough = _FAR_SHORT * statistics.median(ends.values()) if len(ends) > 2 else 0
    needed = min((end for end in alive if end >= enough), default=enough)
    needed = options.at if isinstance(options.at, int | float) else needed
    for index, end in ends.items():
        # With all at one position, a run that is first scored after it has no value to rank.
        scored_by_then = firsts[index] <= needed * (1 + 1e-12) or isinstance(options.at, str)
        if not scored_by_then:
            reason = f"first logs {metric.name} at {position(axis, firsts[index])}"
            apart[index] = Apart(arms[index], reason, end)
        elif end < needed * (1 - 1e-12):
            run = arms[index].runs[0]
            how = f"{run.status} at" if run.status in DIED else "has reached only"
            apart[index] = Apart(
                arms[index], f"{how} {position(axis, end)}", end, run.status in DIED
            )
    return dict(sorted(apart.items()))


def _column(
    arms: Sequence[Arm], metric: Metric, axis: Axis, limit: float | None, options: Options
) -> Column:
    read = [
        units.in_one_unit(metric, Strand.of(arm, key, axis), options.units)
        for arm, key in zip(arms, metric.keys, strict=True)
    ]
    strands = [strand for strand, _ in read]
    first = next((strand for strand in strands if strand.mean is not None), None)
    for index, strand in enumerate(strands):
        if first is not None and first.mean is not None and strand.mean is not None:
            scale = units.scale_to_first(
                metric, (first.arm, strand.arm), (first.mean, strand.mean), options.units
            )
            # In a sweep a run near zero has more likely collapsed than changed its units.
            strands[index] = strand if scale in (1, None) else strand.scaled(scale or 1)
    if limit is not None:
        place, cells = rows.aligned_cells(strands, limit, options.window)
    else:
        mode: Mode = "best" if options.at == "best" else "final"
        place, cells = rows.own_cells(
            strands, mode, metric.meaning.higher_is_better, options.window
        )
    return Column(metric, place, strands, cells, [notice for _, found in read for notice in found])


def _measurements(arms: Sequence[Arm], varied: Sequence[str], options: Options) -> list[Notice]:
    found = []
    for key in varied:
        values = {
            diff.normal(value): value
            for arm in arms
            if (value := arm.runs[0].config.get(key)) is not None
        }
        if len(values) > 1:
            first, second, *_ = values.values()
            found.append(
                changes.measurement(changes.Change(key, first, second, "intended"), options.vary)
            )
    if len(tasks := {seeds.task_of(arm.runs[0]) for arm in arms} - {None}) > 1:
        message = (
            f"The runs are on different tasks ({listing(sorted(map(str, tasks)), 4)}), whose "
            "scores do not compare."
        )
        found.append(Notice("task-mismatch", message))
    return [notice for notice in found if notice]


def _cautions(main: Column, apart: Sequence[Apart]) -> list[Notice]:
    found = list(main.warnings)
    if apart:
        names = listing((f"{item.arm.name} ({item.reason})" for item in apart), 4)
        found.append(
            Notice("listed-apart", f"{count(len(apart), 'run')} cannot be ranked here: {names}.")
        )
    if main.metric.role != "target":
        found.append(
            Notice(
                "proxy-only",
                f"{main.metric.name} is not a target metric, so it can order runs but name no "
                "winner.",
            )
        )
    if single := sum(len(strand.arm.runs) == 1 for strand in main.strands):
        found.append(
            Notice(
                "single-seed",
                f"Single seed for {single} of {len(main.strands)}: seed spread is not measured.",
            )
        )
    if scaled := [strand.arm.name for strand in main.strands if strand.scale != 1]:
        message = (
            f"{listing(scaled, 4)} logged {main.metric.name} in other units, a fraction against a "
            "percentage. The values are converted; --units same stops that."
        )
        found.append(Notice("unit-mismatch", message))
    return found


def _metric_guesses(metric: Metric, options: Options) -> list[Guess]:
    way = "higher" if metric.meaning.higher_is_better else "lower"
    override = "--higher|--lower KEY" if options.primary else "--metric|--higher|--lower KEY"
    guesses = [Guess("Metric", f"{metric.name}, {way} is better", override)]
    if len(spellings := list(dict.fromkeys(filter(None, metric.keys)))) > 1:
        guesses.append(Guess("Paired by meaning", " = ".join(spellings), "--pair KEY=KEY"))
    return guesses
