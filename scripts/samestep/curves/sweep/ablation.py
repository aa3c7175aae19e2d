"""What each change to a baseline did, and whether changes interact."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from samestep.configs import diff
from samestep.curves.changes import changes
from samestep.curves.result import Cell, Row
from samestep.curves.rows import values_of
from samestep.curves.seeds import Covers
from samestep.curves.sweep.costs import cost_of
from samestep.curves.sweep.field import Field
from samestep.curves.verdict import more_seeds
from samestep.errors import SamestepError
from samestep.model import Arm
from samestep.notices import Guess, Notice, Verdict
from samestep.stats import ALPHA, Estimate, contrast, holm
from samestep.wording import listing

_BASELINE_NAME = re.compile(
    r"(?<![a-z])(?:base(?:line)?|control|default|vanilla|full)(?![a-z])", re.IGNORECASE
)
_MOST_MISSING = 5
_CHANGED = ("intended", "unintended")

Setting = Mapping[str, Any]


@dataclass(frozen=True)
class Effect:
    """One arm against the baseline. `p_value` allows for the number of effects.

    `index` is the arm's place in the field, and `helps` whether the delta points the good way.
    """

    index: int
    cell: Cell
    change: Setting
    delta: float
    helps: bool
    estimate: Estimate | None
    covers: Covers | None
    p_value: float | None
    verdict: Verdict
    gpu_hours: float | None


@dataclass(frozen=True)
class Interaction:
    """`value` is AB - A - B + base, on the metric's own scale. `unfair` arms are confounded."""

    change: Setting
    value: float
    estimate: Estimate | None
    unfair: tuple[str, ...]

    @property
    def keys(self) -> list[str]:
        return list(self.change)


@dataclass(frozen=True)
class MissingCell:
    """A run of the baseline with `change` would show whether the `reveals` keys interact."""

    change: Setting
    reveals: tuple[str, ...]


@dataclass(frozen=True)
class Ablation:
    """Effects are sorted by size. The baseline is the field's first arm."""

    field: Field
    effects: tuple[Effect, ...]
    interactions: tuple[Interaction, ...]
    missing: tuple[MissingCell, ...]
    warnings: tuple[Notice, ...]

    @property
    def baseline(self) -> Cell:
        return self.field.main.cells[0]


def find_baseline(arms: Sequence[Arm]) -> tuple[Arm, Guess]:
    """The arm that is called so, or from which the others differ least, or that has all off."""
    configs = [arm.runs[0].config for arm in arms]
    keys = [key for key in diff.differing(configs) if not diff.is_seed(key)]
    values = [[diff.normal(config.get(key)) for key in keys] for config in configs]
    distances = [
        sum(a != b for other in values for a, b in zip(own, other, strict=True)) for own in values
    ]
    central = [
        arm for arm, distance in zip(arms, distances, strict=True) if distance == min(distances)
    ]
    all_off = [arm for arm, own in zip(arms, values, strict=True) if keys and not any(own)]
    for found, why in (
        ([arm for arm in arms if _BASELINE_NAME.fullmatch(arm.name)], "by its name"),
        ([arm for arm in arms if _BASELINE_NAME.search(arm.name)], "by its name"),
        (central, "from which the others differ least"),
        (all_off, "which has every varied setting off"),
    ):
        if len(found) == 1:
            return found[0], Guess("Baseline", f"{found[0].name}, {why}", "--baseline RUN")
    names = listing((arm.name for arm in central), 8)
    raise SamestepError(
        f"The baseline could be any of {names}. Name it with --baseline.", "ambiguous-run"
    )


def ablate(field: Field) -> Ablation:
    """`field` was lined up with the baseline as its anchor."""
    family = len(field.arms) - 1
    # The baseline goes first, so that each duel is in its units, as --seed-sd is.
    duels = {index: field.duel(0, index, family) for index in range(1, len(field.arms))}
    rows, warnings = {}, []
    for index, duel in duels.items():
        row = field.row(index, 0)
        if row.delta is None or duel.row(row.metric).delta is None:
            message = f"{row.run.name}: its {row.metric} cannot be set against the baseline's."
            warnings.append(Notice("listed-apart", message))
        else:
            rows[index] = row
    adjusted = holm([row.estimate.p_value if row.estimate else 1 for row in rows.values()])
    effects = [
        _effect(field, index, row, p_value, duels[index].verdict)
        for (index, row), p_value in zip(rows.items(), adjusted.tolist(), strict=True)
    ]
    warnings += [
        Notice("unknown-change", f"{effect.cell.name}: no config shows what was changed.")
        for effect in effects
        if not effect.change
    ]
    effects.sort(key=lambda effect: -abs(effect.delta))
    interactions = _interactions(effects, field.main.cells[0])
    return Ablation(
        field, tuple(effects), tuple(interactions), tuple(_missing(effects)), tuple(warnings)
    )


def _effect(field: Field, index: int, row: Row, p_value: float, verdict: Verdict) -> Effect:
    if verdict.evidence == "strong" and p_value >= ALPHA:
        family = len(field.arms) - 1
        reason = f"The gap is within seed noise once all {family} changes are allowed for."
        verdict = Verdict("inconclusive", reason, to_settle=(more_seeds(row, family),))
    differences = changes(field.arms[index], field.arms[0], ()).items
    return Effect(
        index=index,
        cell=row.run,
        change={item.key: item.run for item in differences if item.kind in _CHANGED},
        delta=row.delta or 0.0,
        helps=row.leader == row.run.name,
        estimate=row.estimate,
        covers=row.covers,
        p_value=p_value if row.estimate else None,
        verdict=verdict,
        gpu_hours=cost_of(field.arms[index], field.axis, None).gpu_hours,
    )


def _cell_of(change: Setting) -> frozenset[tuple[str, object]]:
    return frozenset((key, diff.normal(value)) for key, value in change.items())


def _interactions(effects: Sequence[Effect], base: Cell) -> list[Interaction]:
    """For every two changes that were run apart and together."""
    by_cell = {_cell_of(effect.change): effect for effect in effects if effect.change}
    found = []
    for (one, first), (other, second) in combinations(by_cell.items(), 2):
        both = None if first.change.keys() & second.change.keys() else by_cell.get(one | other)
        # In a larger design, A with BC is a three-way question that the pairs answer better.
        if both is not None and not any(_splits(part, by_cell) for part in (one, other)):
            cells = (both.cell, first.cell, second.cell, base)
            estimate = contrast([values_of(cell) for cell in cells], [1, -1, -1, 1])
            value = both.delta - first.delta - second.delta
            unfair = (one.cell.name for one in (both, first, second) if one.verdict.is_unfair)
            found.append(Interaction(both.change, value, estimate, tuple(unfair)))
    return sorted(found, key=lambda item: -abs(item.value))


def _splits(
    cell: frozenset[tuple[str, object]], by_cell: Mapping[frozenset[tuple[str, object]], Effect]
) -> bool:
    """Whether a part of this change was also run alone."""
    return any(other < cell for other in by_cell)


def _missing(effects: Sequence[Effect]) -> list[MissingCell]:
    """The fourth corner of each square that has three, those with the largest effects first."""
    cells = {_cell_of(effect.change) for effect in effects}
    found: dict[object, tuple[float, MissingCell]] = {}
    for first, second in combinations([effect for effect in effects if effect.change], 2):
        small, large = sorted((first.change, second.change), key=len)
        if len(large) == 1 and not small.keys() & large.keys():
            change, reveals = {**small, **large}, (*small, *large)
        elif len(large) == 2 and _cell_of(small) < _cell_of(large):
            change, reveals = {key: large[key] for key in large if key not in small}, tuple(large)
        else:
            continue
        if _cell_of(change) not in cells:
            found[_cell_of(change)] = abs(first.delta * second.delta), MissingCell(change, reveals)
    ordered = sorted(found.values(), key=lambda item: -item[0])
    return [cell for _, cell in ordered[:_MOST_MISSING]]
