"""Groups of seeds: which of them count, and how sure their difference is."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from samestep import configs
from samestep.configs import diff
from samestep.curves import budget
from samestep.curves.align import Curve
from samestep.curves.metric_names import meaning
from samestep.model import DIED, Arm, Axis, Run, Series
from samestep.notices import Notice
from samestep.stats import ALPHA, Estimate, t_quantile, welch
from samestep.wording import count, listing, position

Covers = Literal["seeds", "assumed-seed-spread"]

TASK_NAMES = ("env_id", "env_name", "environment", "env", "game", "task_name", "task")
MOST_SEEDS = 100
_POWER = 0.8
# Shares of the furthest seed's training, below which one that gives no status is taken as lost.
_FAR_SHORT = 0.5
_FAR_SHORT_ALONE = 0.2


@dataclass(frozen=True)
class Roll:
    """An arm with only its usable seeds. `lost` crashed, diverged or stopped far short."""

    arm: Arm
    lost: tuple[Run, ...] = ()
    warnings: tuple[Notice, ...] = ()

    @property
    def share_lost(self) -> float:
        return len(self.lost) / (len(self.lost) + len(self.arm.runs))


def roll_call(arm: Arm, axis: Axis | None, aligned: bool = True) -> Roll:
    """Set lost seeds apart, so that one early death does not drag the others back with it.

    Where each is read at its own end or best, a short one drags nothing and may have stopped early.
    """
    if len(arm.runs) == 1:
        return Roll(arm)
    reached = [(axis and budget.reach(run, axis)) or float(bool(run.metrics)) for run in arm.runs]
    enough = max(reached) * (_FAR_SHORT if aligned else _FAR_SHORT_ALONE)
    fates = [
        _fate(run, own, max(reached), enough, axis)
        for run, own in zip(arm.runs, reached, strict=True)
    ]
    lost = {run: fate for run, fate in zip(arm.runs, fates, strict=True) if fate}
    if len(lost) in (0, len(arm.runs)):
        return Roll(arm)
    told = listing(f"{run.name} ({fate})" for run, fate in lost.items())
    message = (
        f"{len(lost)} of the {len(arm.runs)} seeds of {arm.name} did not last: {told}. Means are "
        "of the rest."
    )
    kept = tuple(run for run in arm.runs if run not in lost)
    return Roll(replace(arm, runs=kept), tuple(lost), (Notice("crashed-seeds", message),))


def _fate(
    run: Run, reached: float, furthest: float, enough: float, axis: Axis | None
) -> str | None:
    if not run.metrics:
        return "no metrics"
    where = f" at {position(axis, reached)}" if axis else ""
    if has_diverged(run):
        curves = (Curve.of(series, axis) for series in _broken(run)) if axis else ()
        starts = [_broken_from(curve) for curve in curves if curve]
        return f"non-finite from {position(axis, min(starts))}" if axis and starts else "non-finite"
    if run.status in DIED and reached < furthest:
        return f"{run.status}{where}"
    if reached < enough and run.status != "running" and not budget.finished(run):
        return f"stopped{where}"
    return None


def has_diverged(run: Run) -> bool:
    return bool(_broken(run))


def _broken(run: Run) -> list[Series]:
    """Its losses that do not end finite or, if that goes for every score, all of those."""
    scores = {key: item for key, item in run.metrics.items() if meaning(key).role != "context"}
    broken = [key for key, series in scores.items() if not math.isfinite(series.value[-1])]
    if len(broken) < len(scores):
        broken = [key for key in broken if meaning(key).measure in ("loss", "total loss")]
    return [scores[key] for key in broken]


def _broken_from(curve: Curve) -> float:
    finite = np.flatnonzero(np.isfinite(curve.values[:-1]))
    return curve.point(int(finite.max(initial=-1)) + 1).position


def task_of(run: Run) -> str | None:
    keys = configs.keys_named(run.config, TASK_NAMES)
    return str(run.config[keys[0]]) if keys else None


def doubts(arm: Arm) -> list[Notice]:
    """Reasons why the spread within a group is not the spread between seeds."""
    if len(arm.runs) == 1:
        return []
    tasks = configs.keys_named(arm.runs[0].config, TASK_NAMES)
    keys = diff.differing([run.config for run in arm.runs])
    found = []
    if mixed := [key for key in keys if not diff.is_seed(key) and key not in tasks]:
        message = f"The runs in {arm.name} differ in more than the seed: {listing(mixed)}."
        found.append(Notice("mixed-group", message))
    copies = Counter(_fingerprint(run) for run in arm.runs)
    if len(copies) < len(arm.runs):
        message = (
            f"{count(len(arm.runs) - len(copies), 'run')} in {arm.name} logged exactly what "
            "another did, so the seed had no effect or a log was copied."
        )
        found.append(Notice("duplicate-seeds", message))
    return found


def _fingerprint(run: Run) -> object:
    ends = {
        key: item.value[-50:] for key, item in run.metrics.items() if meaning(key).role != "context"
    }
    # Two seeds may well share one or two scores by chance.
    few = sum(map(len, ends.values())) < 3
    seeds = [str(value) for key, value in run.config.items() if few and diff.is_seed(key)]
    return *seeds, *((key, values.tobytes()) for key, values in ends.items())


def difference(
    run: Sequence[float], baseline: Sequence[float], seed_sd: float | None = None
) -> tuple[Estimate, Covers] | None:
    """Run minus baseline with its seed noise, or None where that is unknown."""
    if not np.abs([*run, *baseline]).max() < 1e100:  # NaN too, and what cannot be squared
        return None
    if min(len(run), len(baseline)) > 1 and (estimate := welch(run, baseline)):
        return estimate, "seeds"
    delta = float(np.mean(run) - np.mean(baseline))
    scale = math.sqrt(1 / len(run) + 1 / len(baseline))
    if seed_sd:
        return Estimate(delta, seed_sd * scale, math.inf), "assumed-seed-spread"
    replicates = max(run, baseline, key=len)
    if len(replicates) > 1 and np.ptp(replicates) > 0:
        spread = float(np.std(replicates, ddof=1))
        return Estimate(delta, spread * scale, len(replicates) - 1), "assumed-seed-spread"
    return None


def seeds_needed(estimate: Estimate, sizes: tuple[int, int], tests: int = 1) -> int | None:
    """Seeds an arm that would show a gap of the size seen, four times in five. None if over 100."""
    variance = 2 * estimate.se**2 / (1 / sizes[0] + 1 / sizes[1])
    for seeds in range(max(min(sizes) + 1, 3), MOST_SEEDS + 1):
        # Welch's test has fewer degrees of freedom than the pooled one.
        df = 1.6 * (seeds - 1)
        needed = t_quantile(1 - ALPHA / 2 / tests, df) + t_quantile(_POWER, df)
        if abs(estimate.value) >= needed * math.sqrt(variance / seeds):
            return seeds
    return None
