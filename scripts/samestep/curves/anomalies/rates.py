"""A learning-rate schedule that is stuck, or that a resume has lost its place in."""

import re
from collections.abc import Iterator

import numpy as np

from samestep import configs
from samestep.curves import budget
from samestep.curves.anomalies.finding import Finding, Place
from samestep.curves.anomalies.robust import last_true, median, noise
from samestep.curves.anomalies.signals import Signal, Signals
from samestep.curves.schedule import SCHEDULER_NAMES

_GLIDING = re.compile(r"cos|linear|poly|exponential|one_?cycle|inverse_?sqrt")
_NOT_ONE_GLIDE = re.compile(
    r"restart|cyclic|constant|plateau|step|stable|wsd|warm_?up$(?<!with_warmup)"
)
_FLOORS = ("min_lr", "lr_min", "eta_min", "end_lr", "final_lr", "lr_end", "min_learning_rate")
_LEAST_POINTS = 8


def find(signals: Signals) -> Iterator[Finding]:
    rate = signals.rate
    if rate is None or len(rate) < _LEAST_POINTS:
        return
    yield from _jumps(signals, rate)
    frozen = last_true(rate.values != rate.values[-1]) + 1
    for_long = len(rate) - frozen >= max(_LEAST_POINTS, len(rate) // 10)
    if for_long and (evidence := _why_stuck(signals, rate, frozen)):
        yield Finding("lr-stuck", rate.place(frozen), evidence, rate.key, rate.last, False)


def cycles_at(signals: Signals, place: Place) -> bool:
    """Whether the schedule itself is taking the rate back up here, as warm restarts do."""
    rate = signals.rate
    if rate is None or rate.axis != place.axis:
        return False
    index = min(rate.index_at(place.position), len(rate) - 1)
    begin = max(index - max(len(rate) // 10, 2), 0)
    low = begin + int(rate.values[begin : index + 1].argmin())
    now, peak = rate.values[index : index + 2].max(), rate.values[: low + 1].max()
    resumed = any(rate.positions[low] <= at <= place.position for at in signals.resumes(rate.axis))
    return bool(2 * rate.values[low] < now <= 1.1 * peak) and not resumed


def _glide(signals: Signals) -> str | None:
    """The config's scheduler, if it names one that only ever falls, and smoothly."""
    config = signals.run.config
    for key in configs.keys_named(config, SCHEDULER_NAMES)[:1]:
        name = str(config[key]).lower()
        cycles = configs.setting(config, ("num_cycles", "lr_cycle_limit", "t_0")) or 1
        if _GLIDING.search(name) and not _NOT_ONE_GLIDE.search(name) and cycles <= 1:
            return f"{key}: {config[key]}"
    return None


def _jumps(signals: Signals, rate: Signal) -> Iterator[Finding]:
    values = rate.values
    resumes = {rate.index_at(at) for at in signals.resumes(rate.axis)}
    suspects = {index: "just after a resume" for index in resumes if 2 <= index < len(rate)}
    if glide := _glide(signals):
        # A resume may leave no other trace in the log.
        peak = np.maximum.accumulate(values)
        rises = np.flatnonzero((np.diff(values) > 0.02 * peak[1:]) & (values < 0.9 * peak)[:-1]) + 1
        if len(rises) > 0 and rises[-1] - rises[0] < len(rate) // 4:
            first = int(rises[0]) - int(values[rises[0] - 1] < 0.5 * values[rises[0] - 2])
            suspects.setdefault(max(first, 2), f"though the config says {glide}")
    told = -2
    for suspect, why in sorted(suspects.items()):
        # A warm-up that starts again may pass through the old rate just as it is logged.
        index = next((at for at in (suspect, suspect + 1) if _breaks_off(values, at)), None)
        if index is not None and index > told + 2:
            told = index
            yield Finding(
                "lr-jump",
                rate.place(suspect if suspect in resumes else index),
                f"{rate.key} goes from {rate.show(values[index - 1])} to "
                f"{rate.show(values[index])} by {rate.place(index)}, {why}. The schedule began at "
                f"{rate.show(values[0])} and had peaked at {rate.show(values[:index].max())}.",
                rate.key,
                until=float(rate.positions[index]),
            )


def _breaks_off(values: np.ndarray, index: int) -> bool:
    before, after = values[index - 1], values[min(index, len(values) - 1)]
    moves = np.abs(np.diff(values[max(index - 4, 0) : index]))
    peak = values[:index].max()
    if abs(after - before) <= max(4 * median(moves), 0.1 * before, 0.01 * peak):
        return False
    if after > before:
        # Warm-up in stairs, or a cycle that has turned like this before, is the schedule's own.
        again = (
            np.diff(values[int(values[:index].argmax()) : index]) > 0.5 * (after - before)
        ).any()
        return bool((before < peak or after > 3 * peak) and not again)
    # A drop may be a milestone that fell on the resume. Warming up again is not.
    return bool(values[index : index + 10].max() > 1.2 * after or (moves > 0).all())


def _why_stuck(signals: Signals, rate: Signal, frozen: int) -> str | None:
    value, before = rate.values[-1], rate.values[:frozen]
    stays = f"{rate.key} stays at {rate.show(value)} from {rate.place(frozen)} to {rate.place(-1)}"
    if value == 0:
        return None if _rounded_away(signals, rate, frozen) else f"{stays}, so nothing is learnt."
    floor = configs.setting(signals.run.config, _FLOORS) or 0
    if value <= 1.01 * floor or (frozen and value <= 0.11 * before.max()):
        return None
    # A rate that is set once an epoch is flat for an epoch at a time.
    began, ended = rate.place(frozen).epoch, rate.place(-1).epoch
    if began is not None and ended is not None and ended - began < 2 and not _is_over(signals):
        return None
    gliding = frozen >= 4 and bool((np.diff(rate.values[frozen - 4 : frozen]) < 0).all())
    if gliding and any(abs(rate.index_at(at) - frozen) <= 1 for at in signals.resumes(rate.axis)):
        return f"{stays}. It was falling until the resume there."
    glide = _glide(signals)
    if glide and (_is_over(signals) or _share_of_budget(signals, rate, frozen) > 0.15):
        return f"{stays}, though the config says {glide}."
    return None


def _is_over(signals: Signals) -> bool:
    return bool(budget.finished(signals.run))


def _share_of_budget(signals: Signals, rate: Signal, frozen: int) -> float:
    """How much of the planned training the rate has been flat for."""
    planned = budget.budget(signals.run)
    along = None if planned is None else rate.series.axis(planned.axis)
    if planned is None or along is None:
        return float(len(rate) - frozen >= 50)
    return float((along[-1] - along[frozen]) / planned.length)


def _rounded_away(signals: Signals, rate: Signal, frozen: int) -> bool:
    """A log that prints five decimals shows a small rate as 0, and the loss still falls."""
    positive = rate.values[rate.values > 0]
    if len(positive):
        unit = 10.0 ** np.floor(np.log10(positive.min()) + 1e-9)
        if unit >= 1e-6 and np.allclose(positive / unit, np.round(positive / unit), 0, 1e-4):
            return True
    for loss in signals.losses[:1]:
        values = loss.values[loss.index_at(rate.positions[frozen]) :]
        part = len(values) // 4
        if loss.axis == rate.axis and part > 1:
            fall = median(values[:part]) - median(values[-part:])
            error = noise(values[-2000:]) / np.sqrt(part)
            return bool(fall > max(8 * error, 0.02 * abs(values[-1])))
    return False
