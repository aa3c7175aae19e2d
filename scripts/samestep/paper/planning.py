"""Spend a budget on the runs that leave the least doubt.

A few seeds for every open effect would settle none. So effects get all the seeds they want, the
cheapest first, with a claimed one counting thrice. Seeds of the baseline serve them all.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from samestep.curves.rows import values_of
from samestep.curves.sweep.ablation import Ablation
from samestep.curves.sweep.costs import cost_of
from samestep.paper.selection import FEWEST_SEEDS, Choice

_CLAIMED = 3


@dataclass(frozen=True)
class Purchase:
    """More seeds of an arm that has `have`. A missing cell has none, and no name."""

    name: str | None
    change: Mapping[str, Any]
    have: int
    seeds: int
    gpu_hours: float | None


@dataclass(frozen=True)
class Plan:
    """`short` has the GPU-hours that each effect still lacks, and `run_hours` those of one run."""

    runs: Sequence[Purchase]
    budget: float | None
    short: Mapping[str, float]
    run_hours: Mapping[str, float | None]

    @property
    def gpu_hours(self) -> float | None:
        known = [run.gpu_hours for run in self.runs if run.gpu_hours is not None]
        return sum(known) if len(known) == len(self.runs) else None


def run_costs(ablation: Ablation, run_hours: float | None) -> list[float | None]:
    """The GPU-hours of one more run of each arm."""
    field = ablation.field
    return [run_hours or cost_of(arm, field.axis, None).gpu_hours for arm in field.arms]


def plan(
    ablation: Ablation,
    choices: Sequence[Choice],
    costs: Sequence[float | None],
    budget: float | None,
    new_seeds: int = FEWEST_SEEDS,
) -> Plan:
    """With no `budget`, everything that is wanted. With one, no cost may be unknown.

    A cell that has not been run yet gets `new_seeds`.
    """
    cells = ablation.field.main.cells
    open_ = {choice.effect.index: choice for choice in choices if choice.seeds_wanted}
    have = {index: len(values_of(cells[index])) for index in (0, *open_)}
    seeds, left = dict(have), math.inf if budget is None else budget * (1 + 1e-9)

    def price(index: int, wanted: int) -> float:
        return sum(max(wanted - seeds[arm], 0) * (costs[arm] or 0) for arm in (0, index))

    def to_settle(index: int) -> float:
        return price(index, open_[index].seeds_wanted or 0)

    def priority(index: int) -> float:
        return to_settle(index) / (_CLAIMED if open_[index].claimed else 1)

    def buy(index: int, wanted: int) -> None:
        nonlocal left
        left -= price(index, wanted)
        seeds.update({arm: max(seeds[arm], wanted) for arm in (0, index)})

    waiting = list(open_)
    while within := [index for index in waiting if to_settle(index) <= left]:
        index = min(within, key=priority)
        buy(index, open_[index].seeds_wanted or 0)
        waiting.remove(index)
    if waiting and seeds == have:
        # Nothing can be settled, so narrow the one interval that is nearest to it.
        index = min(waiting, key=priority)
        buy(index, max(n for n in range(open_[index].seeds_wanted or 1) if price(index, n) <= left))
    runs = [
        Purchase(
            cells[index].name,
            open_[index].effect.change if index else {},
            have[index],
            more,
            _times(costs[index], more),
        )
        for index in seeds
        if (more := seeds[index] - have[index])
    ]
    claimed = {key for choice in choices if choice.claimed for key in choice.effect.change}
    # An interaction is no clearer than the effects that it is made of.
    ready = {key for choice in choices if choice.place != "blocked" for key in choice.effect.change}
    for cell in ablation.missing:
        cost = _times(costs[0], new_seeds)
        if (cost or 0) <= left and ready & (claimed or ready) >= set(cell.reveals):
            runs.append(Purchase(None, cell.change, 0, new_seeds, cost))
            left -= cost or 0
    short = {cells[index].name: to_settle(index) for index in waiting}
    each = {cell.name: cost for cell, cost in zip(cells, costs, strict=True)}
    return Plan(runs, budget, short, each)


def _times(cost: float | None, runs: int) -> float | None:
    return None if cost is None else cost * runs
