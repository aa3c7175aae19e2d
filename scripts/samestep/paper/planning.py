"""Spend a budget on the runs that leave the least doubt.

The doubt about an effect is the variance of its difference, 1/n + 1/m for arms of n and m seeds
with equal spread. Seeds are bought one at a time, each where it removes the most doubt for its
cost. A seed of the baseline serves every open effect at once, and a claimed effect counts thrice.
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
    """`short` names the effects that the budget leaves with fewer seeds than they want."""

    runs: Sequence[Purchase]
    budget: float | None
    short: Sequence[str]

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
) -> Plan:
    """With no `budget`, everything that is wanted. With one, no cost may be unknown."""
    cells = ablation.field.main.cells
    open_ = {choice.effect.index: choice for choice in choices if choice.seeds_wanted}
    have = {index: len(values_of(cells[index])) for index in (0, *open_)}
    wanted = {index: choice.seeds_wanted or 0 for index, choice in open_.items()}
    wanted[0] = max(wanted.values(), default=0)
    weights = {index: _CLAIMED if choice.claimed else 1 for index, choice in open_.items()}
    weights[0] = sum(weights.values())
    seeds, bought = dict(have), dict[int, int]()
    left = math.inf if budget is None else budget * (1 + 1e-9)

    def worth(index: int) -> float:
        return weights[index] / (seeds[index] * (seeds[index] + 1)) / (costs[index] or 1)

    while within := [i for i in seeds if seeds[i] < wanted[i] and (costs[i] or 0) <= left]:
        index = max(within, key=worth)
        seeds[index] += 1
        bought[index] = bought.get(index, 0) + 1
        left -= costs[index] or 0
    runs = [
        Purchase(
            cells[index].name,
            open_[index].effect.change if index else {},
            have[index],
            more,
            _times(costs[index], more),
        )
        for index, more in bought.items()
    ]
    claimed = {key for choice in choices if choice.claimed for key in choice.effect.change}
    for cell in ablation.missing:
        price = _times(costs[0], FEWEST_SEEDS)
        if (price or 0) <= left and (not claimed or claimed >= set(cell.reveals)):
            runs.append(Purchase(None, cell.change, 0, FEWEST_SEEDS, price))
            left -= price or 0
    short = [cells[i].name for i in open_ if min(seeds[i], seeds[0]) < wanted[i]]
    return Plan(runs, budget, short)


def _times(cost: float | None, runs: int) -> float | None:
    return None if cost is None else cost * runs
