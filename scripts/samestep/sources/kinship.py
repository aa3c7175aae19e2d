"""What the several runs under one name are to each other: seeds, or logs of one training."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import PurePath

import numpy as np

from samestep.configs.diff import differ_only_in_seed, is_seed, variables
from samestep.groups import grouped
from samestep.model import Arm, Run
from samestep.notices import Guess
from samestep.seed_names import SEED_IN_NAME, without_seeds
from samestep.wording import listing

# A console log keeps about three digits.
_PRINTED = 5e-3
# Two trainings can share a rate or a count, but not one of these.
_LEARNT = re.compile(r"loss|acc|error|reward|return|f1|score", re.IGNORECASE)


def are_seeds(runs: Sequence[Run]) -> bool:
    """Whether the runs differ only in seed: by their configs, or else by their names."""
    if any(run.config for run in runs):
        return differ_only_in_seed([run.config for run in runs])
    addresses = [run.address for run in runs]
    return all(map(SEED_IN_NAME.search, addresses)) and len(set(without_seeds(addresses))) == 1


def recipes(runs: Sequence[Run], globs: Mapping[str, str]) -> list[Arm]:
    """The runs, with those that differ only in seed as one arm. `globs` has groups by address."""
    alike: dict[object, list[Run]] = {}
    for run in runs:
        settings = variables(run.config)
        recipe = frozenset(
            item for item in settings.items() if not is_seed(item[0]) and item[1] is not None
        )
        # A config may leave out what was varied, so names that tell recipes apart count too.
        told = globs.get(run.address) or run.group or _stem(run)
        seeded = bool(recipe) and any(map(is_seed, settings))
        alike.setdefault((recipe, told or seeded or id(run)), []).append(run)
    arms = []
    for members in alike.values():
        first = members[0]
        if first.address in globs or first.group or _seeds_differ(members):
            arms.append(_arm(members, globs.get(first.address) or first.group))
            continue
        if _stem(first):
            stems = dict(zip(members, without_seeds(list(map(_place, members))), strict=True))
            arms += map(_by_names, grouped(members, stems.get))
            continue
        # One seed twice means several recipes that only their names tell apart, as in CleanRL.
        namesakes: dict[str, list[Run]] = {}
        for run in members:
            namesakes.setdefault(_unnumbered(run.name), []).append(run)
        for name, part in namesakes.items():
            arms += [_arm(part, name)] if _seeds_differ(part) else map(Arm.of, part)
    return arms


def _arm(seeds: Sequence[Run], name: str | None) -> Arm:
    if len(seeds) == 1:
        return Arm.of(seeds[0])
    return Arm(name or _shared_name(seeds), tuple(seeds), seeds[0].address)


def _by_names(seeds: Sequence[Run]) -> Arm:
    arm, first = _arm(seeds, None), seeds[0]
    # `mobileone-s1` is a model, and `wide-s1` a seed.
    if len(seeds) == 1 or "seed" in _place(first).lower():
        return arm
    chosen = f"{listing((run.name for run in seeds), 4)}, going by their names"
    guess = Guess(f"Seeds of {arm.name}", chosen, "a config.yaml beside each, with what differs")
    return replace(arm, runs=(replace(first, guesses=(*first.guesses, guess)), *seeds[1:]))


def _seeds_differ(runs: Sequence[Run]) -> bool:
    seeds = {
        tuple(
            value
            for key, value in run.config.items()
            if is_seed(key) and not isinstance(value, list | dict)
        )
        for run in runs
    }
    return len(seeds) == len(runs)


def _unnumbered(name: str) -> str:
    """`Hopper-v4__ppo__1__1700000000` as `Hopper-v4__ppo`."""
    return re.sub(r"(?:[-_ ]+\d+)+$", "", name)


def _place(run: Run) -> str:
    in_a_store = "::" in run.address or run.source in ("wandb", "mlflow")
    return run.name if in_a_store else run.address or run.name


def _stem(run: Run) -> str | None:
    """What is left of a run's path or name without its seed, if it has one there."""
    rest, found = SEED_IN_NAME.subn("", _place(run))
    return rest.strip("-_ .") or "seeds" if found else None


def _shared_name(seeds: Sequence[Run]) -> str:
    if stem := _stem(seeds[0]):
        name = without_seeds([run.name for run in seeds])[0].strip("-_ ./")
        return name or PurePath(stem.partition("/.")[0]).name or stem
    if len(stems := {run.name.rstrip("0123456789") for run in seeds}) == 1 and "" not in stems:
        return stems.pop() + "*" * (seeds[0].name != seeds[1].name)
    if len(stems := {_unnumbered(run.name) for run in seeds}) == 1 and "" not in stems:
        return stems.pop()
    return f"{seeds[0].name} and {len(seeds) - 1} more"


def fullest_of_one_training(runs: Sequence[Run]) -> Run | None:
    """If all are one training in different formats, the log that holds the most of it."""
    fullest = max(
        runs, key=lambda run: (run.source != "console", sum(map(len, run.metrics.values())))
    )
    in_different_formats = len({run.source for run in runs}) == len(runs)
    return (
        fullest
        if in_different_formats and all(_share_a_curve(run, fullest) for run in runs)
        else None
    )


def _share_a_curve(first: Run, second: Run) -> bool:
    ours, theirs = (
        [series.value for key, series in run.metrics.items() if _LEARNT.search(key)]
        for run in (first, second)
    )
    return any(
        np.allclose(one[:size], other[:size], rtol=_PRINTED, atol=0)
        for one in ours
        for other in theirs
        if (size := min(len(one), len(other))) > 2 and np.ptp(one[:size]) > 0.05 * abs(one[0])
    )
