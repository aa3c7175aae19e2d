"""Bring many arms to one position, setting apart those that would drag the rest back."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from samestep.configs import diff
from samestep.curves import changes, fairness, rows, schedule, seeds
from samestep.curves.axis import choose_axis, has_axis, with_derived_axes
from samestep.curves.compare import compare
from samestep.curves.options import Options
from samestep.curves.pairing import Metric, find_metric, pair_metrics
from samestep.curves.result import Comparison, Mode, Row
from samestep.curves.sweep.apart import Apart, set_apart, still_in, without_value
from samestep.curves.sweep.column import Column, read_column
from samestep.errors import SamestepError
from samestep.model import Arm, Axis, Run
from samestep.notices import Guess, Notice
from samestep.wording import count, listing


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

    @property
    def noun(self) -> str:
        """What one arm is called."""
        return "recipe" if any(len(arm.runs) > 1 for arm in self.given) else "run"

    def column(self, metric: Metric) -> Column:
        return read_column(self.arms, metric, self.axis, self.limit, self.options)

    def settings_of(self, arm: Arm) -> dict[str, Any]:
        """An arm's value of each varied setting, first those that fewest others share."""
        config = arm.runs[0].config
        keys = sorted(self.varied, key=lambda key: self._uses[key, diff.normal(config.get(key))])
        return {key: config.get(key) for key in keys}

    @cached_property
    def usual(self) -> dict[str, Any]:
        """The varied settings on which most arms agree."""
        return {
            key: config.get(key)
            for config in (arm.runs[0].config for arm in self.given)
            for key in self.varied
            if self._uses[key, diff.normal(config.get(key))] > len(self.given) / 2
        }

    def unusual(self, arm: Arm) -> dict[str, Any]:
        """The arm's settings, without those that are as `usual`."""
        return {
            key: value
            for key, value in self.settings_of(arm).items()
            if key not in self.usual or diff.normal(value) != diff.normal(self.usual[key])
        }

    @cached_property
    def _uses(self) -> Counter[tuple[str, Hashable]]:
        configs = (arm.runs[0].config for arm in self.given)
        return Counter(
            (key, diff.normal(config.get(key))) for config in configs for key in self.varied
        )

    def row(self, index: int, baseline: int) -> Row:
        """The main metric of one arm against another's."""
        main, sd = self.main, self.options.seed_sd
        strands = main.strands[index], main.strands[baseline]
        cells = main.cells[index], main.cells[baseline]
        return rows.row(main.metric, strands, main.position, cells, comparable=True, seed_sd=sd)

    def duel(self, first: int, second: int, family: int = 1) -> Comparison:
        """Two of the arms compared in full, where the whole field is."""
        options = replace(
            self.options,
            axis=self.axis,
            at=self.options.at if self.limit is None else self.limit,
            primary=self.main.metric.keys[first],
            vary=changes.swept(self.varied, self.options.vary),
        )
        arms, place = (self.given[first], self.given[second]), self.main.position
        found = compare(*arms, options, family)
        # These two may have been scored for longer than the rest. Their verdict must still be
        # about the values that are shown.
        if self.limit is None or found.lead is None or found.lead.position == place:
            return found
        return compare(*arms, replace(options, at=place), family)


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
    seeded = [roll.arm for roll in rolls]
    apart = set_apart(seeded, metric, axis, options)
    mode: Mode = options.at if isinstance(options.at, str) else "aligned"
    # Only the common position shows who has no value there, and setting them apart may move it.
    while True:
        kept = still_in(seeded, apart, metric, anchor)
        usable = [seeded[index] for index in kept]
        limit = None if mode != "aligned" else min(fairness.reach(arm, axis) for arm in usable)
        limit = float(options.at) if isinstance(options.at, int | float) else limit
        metrics = pair_metrics(usable, options)
        own = next(item for item in metrics if item.keys[0] == metric.keys[kept[0]])
        main = read_column(usable, own, axis, limit, options)
        blank = {index: at for at, index in enumerate(kept) if not main.has_value(at)}
        if not blank:
            break
        apart |= {index: without_value(main, at, axis) for index, at in blank.items()}
    listed = [apart[index] for index in sorted(apart)]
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
    warnings += _cautions(main, listed)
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
        apart=listed,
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
