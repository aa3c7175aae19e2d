"""Choose the axis on which runs are compared."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from samestep.curves import budget
from samestep.curves.metric_names import meaning
from samestep.curves.options import Options
from samestep.errors import SamestepError
from samestep.model import AXES, Axis, Run, Series
from samestep.notices import Guess, Notice
from samestep.wording import listing, number


@dataclass(frozen=True)
class Choice:
    axis: Axis
    guesses: tuple[Guess, ...] = ()
    # Warnings that stand in the way of a winner, and those that do not.
    obstacles: tuple[Notice, ...] = ()
    warnings: tuple[Notice, ...] = ()


def with_derived_axes(run: Run) -> Run:
    """The run with samples and tokens worked out from its batch, where it logged none."""
    size = budget.batch(run.config)
    if size is None:
        return run
    logged = {axis for axis in ("samples", "tokens") if has_axis(run, axis)}

    def derived(series: Series) -> Series:
        step = series.axis("step")
        if step is None or series.step_counts in ("calls", "epochs"):
            return series
        per_step = {"samples": size.samples, "tokens": size.tokens}
        added: dict[str, Any] = {
            axis: step * amount
            for axis, amount in per_step.items()
            if amount and axis not in logged
        }
        return replace(series, **added)

    return replace(run, metrics={key: derived(series) for key, series in run.metrics.items()})


def has_axis(run: Run, axis: Any) -> bool:
    """Whether the metrics that matter, and not only a rate or a timer, have a place on `axis`."""
    placed = [key for key, series in run.metrics.items() if series.axis(axis) is not None]
    telling = [key for key in run.metrics if meaning(key).role != "context"]
    return bool(set(placed) & set(telling) if telling else placed)


def choose_axis(runs: Sequence[Run], options: Options) -> Choice:
    """The axis that means the same progress in all `runs`, which have their derived axes."""
    shared = [axis for axis in AXES if all(has_axis(run, axis) for run in runs)]
    if options.axis is not None and options.axis not in shared:
        lacking = listing(run.name for run in runs if not has_axis(run, options.axis))
        others = f"Try --axis {' or '.join(shared)}." if shared else "They have no axis in common."
        raise SamestepError(
            f"{lacking} logged no {options.axis}, and no config gives it. {others}",
            "no-common-axis",
        )
    unequal = _unequal_steps(runs)
    if options.axis is not None:
        return Choice(options.axis, (), _cautions(options.axis, runs, unequal))
    axis, why = _default(runs, shared, unequal)
    at = options.at if isinstance(options.at, float | int) else 0
    too_far = axis == "epoch" and at > max(budget.reach(run, axis) or 0 for run in runs)
    if too_far and "step" in shared and not unequal:
        axis, why = "step", f"no run has {number(at)} epochs"
    others = "|".join(other for other in shared if other != axis)
    guess = Guess("Axis", f"{axis}, as {why}" if why else axis, f"--axis {others}")
    moved = Notice(
        "unequal-steps",
        f"Equal steps would be unfair, as {unequal}, so the runs are aligned on {axis}.",
    )
    warnings = (moved,) if unequal and axis != "step" else _counted_differently(axis, runs)
    return Choice(axis, (guess,) if others else (), _cautions(axis, runs, unequal), warnings)


def _counted_differently(axis: Axis, runs: Sequence[Run]) -> tuple[Notice, ...]:
    """Scores at every step, from 0 in one run and from 1 in another, are probably epochs."""
    firsts = {}
    for run in runs if axis == "step" else ():
        for key, series in run.metrics.items():
            step = series.step if meaning(key).role == "target" else None
            if step is not None and len(step) > 2 and step[-1] - step[0] == len(step) - 1:
                firsts[float(step[0])] = run.name
    if not {0, 1} <= set(firsts):
        return ()
    message = (
        f"{firsts[0]} counts its steps from 0 and {firsts[1]} from 1, so they may be one apart. "
        "If they are epochs, say `step_is: epoch` under `runs:` in samestep.yaml."
    )
    return (Notice("step-offset", message),)


def _default(runs: Sequence[Run], shared: Sequence[Axis], unequal: str | None) -> tuple[Axis, str]:
    kinds = {_step_kind(run) for run in runs}
    by_epoch = "epoch" in shared and all(map(_evaluates_by_epoch, runs))
    if unequal:
        lengths = {size.sequence for run in runs if (size := budget.batch(run.config))}
        order: list[Axis] = ["tokens", "samples", "epoch"] if len(lengths) < 2 else ["tokens"]
        if by_epoch and len(lengths) < 2 and not _epochs_differ_in_size(runs):
            order.insert(0, "epoch")
        if fair := [axis for axis in order if axis in shared]:
            return fair[0], ""
    if "epoch" in shared and ("step" not in shared or kinds != {"steps"}):
        return "epoch", ""
    if by_epoch and not any(run.step_key for run in runs):
        return "epoch", "the runs evaluate at whole epochs"
    if "step" in shared and ("epochs" not in kinds or len(kinds) == 1):
        return "step", ""
    if counted := [axis for axis in shared if axis in ("tokens", "samples")]:
        return counted[0], ""
    raise _no_common_axis(runs, shared)


def _no_common_axis(runs: Sequence[Run], shared: Sequence[Axis]) -> SamestepError:
    def has(run: Run) -> str:
        if not run.metrics:
            return f"{run.name} has logged no metrics"
        axes = [
            axis
            for axis in AXES
            if has_axis(run, axis) and (axis != "step" or _step_kind(run) != "epochs")
        ]
        return f"{run.name} has {listing(axes) or 'scores but no step or epoch'}"

    way = f"pass --axis {' or '.join(shared)}, or " if shared else ""
    return SamestepError(
        f"The runs cannot be aligned: {listing(dict.fromkeys(map(has, runs)), 4)}. To go on, "
        f"{way}give "
        "logs that record the position. If a step is really an epoch, say `step_is: epoch` under "
        "`runs:` in samestep.yaml. For final scores alone, use `samestep eval`.",
        "no-common-axis",
    )


def _step_kind(run: Run) -> str:
    """What most of the run's steps count."""
    kinds = [series.step_counts for series in run.metrics.values() if series.step is not None]
    return max(sorted(set(kinds), reverse=True), key=kinds.count, default="none")


def _logs_every_step(run: Run) -> bool:
    """Steps that go up by one cannot be told from a count of log calls."""
    steps = (series.step for series in run.metrics.values())
    return any((step[1:] - step[:-1] == 1).any() for step in steps if step is not None)


def _evaluates_by_epoch(run: Run) -> bool:
    sparsest = min(
        (series for key, series in run.metrics.items() if meaning(key).role != "context"),
        key=lambda series: (len(series) == 1, len(series)),
        default=None,
    )
    return sparsest is not None and sparsest.epoch is not None and not (sparsest.epoch % 1).any()


def _epochs_differ_in_size(runs: Sequence[Run]) -> bool:
    sizes = [
        size.samples * steps
        for run in runs
        if (size := budget.batch(run.config)) and (steps := budget.steps_per_epoch(run))
    ]
    return _differ(sizes, 0.1)


def _unequal_steps(runs: Sequence[Run]) -> str | None:
    """Why a step is not the same amount of training in all runs, if it is not."""
    sizes = [size for run in runs if (size := budget.batch(run.config))]
    tokens = [size.tokens for size in sizes if size.tokens]
    amounts, unit = (
        (tokens, "tokens")
        if len(tokens) == len(sizes)
        else ([size.samples for size in sizes], "samples")
    )
    if _differ(amounts, 0):
        return f"a step is {_against(amounts)} {unit}"
    paces = [steps for run in runs if (steps := budget.steps_per_epoch(run))]
    if _differ(paces, 0.1):
        return f"an epoch is {_against(paces)} steps"
    counted: tuple[Axis, ...] = ("tokens", "samples")
    for axis in counted:
        paces = [pace for run in runs if (pace := budget.per_step(run, axis))]
        if _differ(paces, 0.1):
            return f"a step is {_against(paces)} {axis}"
    return None


def _differ(amounts: Sequence[float], tolerance: float) -> bool:
    return len(amounts) > 1 and not math.isclose(min(amounts), max(amounts), rel_tol=tolerance)


def _against(amounts: Sequence[float]) -> str:
    return " against ".join(list(dict.fromkeys(number(amount) for amount in amounts))[:4])


def _cautions(axis: Axis, runs: Sequence[Run], unequal: str | None) -> tuple[Notice, ...]:
    if axis == "epoch" and _epochs_differ_in_size(runs):
        message = "An epoch holds more samples in one run than in another. Try --axis samples."
        return (Notice("data-mismatch", message),)
    if axis == "time" and _differ(gpus := [run.gpus for run in runs if run.gpus], 0):
        message = f"Equal time is not equal compute here: the runs had {_against(gpus)} GPUs."
        return (Notice("hardware-mismatch", message),)
    if axis != "step":
        return ()
    if unequal:
        message = f"Equal steps are not equal amounts of training here: {unequal}."
        return (Notice("batch-mismatch", message),)
    kinds = {_step_kind(run) for run in runs} - {"other"}
    if kinds == {"calls", "steps"} and all(map(_logs_every_step, runs)):
        return ()
    if len(kinds) > 1:
        counted = listing(sorted({"calls": "log calls"}.get(kind, kind) for kind in kinds))
        return (Notice("axis-mismatch", f"The runs' steps count different things: {counted}."),)
    return ()
