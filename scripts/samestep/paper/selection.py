"""Which ablations go in the main table, which in the appendix, and which need work first."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from samestep.configs import diff
from samestep.curves import fairness
from samestep.curves.rows import values_of
from samestep.curves.seeds import seeds_needed
from samestep.curves.sweep.ablation import Ablation, Effect
from samestep.errors import SamestepError
from samestep.paper.provenance import plain_name
from samestep.stats import ALPHA, holm
from samestep.wording import listing

Place = Literal["main", "more-seeds", "blocked", "appendix"]
Finding = Literal["helps", "hurts", "negligible", "not detected", "unknown"]

PLACES: tuple[Place, ...] = ("main", "more-seeds", "blocked", "appendix")
FEWEST_SEEDS = 3
# A gap that needs more seeds than this is reported as it is.
_AFFORDABLE = 20


@dataclass(frozen=True)
class Choice:
    """`claimed` if the paper rests on the change. `seeds_wanted` is for it and for the baseline."""

    effect: Effect
    claimed: bool
    place: Place
    finding: Finding
    reason: str
    seeds_wanted: int | None = None


def choose(
    ablation: Ablation, claims: Sequence[str], min_effect: float | None, seeds: int | None = None
) -> list[Choice]:
    """`claims` are config keys or run names. The sign of an effect never decides its place.

    `seeds` is how many each row of the main table must have, as when a reviewer names a number.
    """
    for claim in claims:
        if not any(_is_about(effect, claim) for effect in ablation.effects):
            known = dict.fromkeys(key for effect in ablation.effects for key in effect.change)
            names = listing([*known] or (effect.cell.name for effect in ablation.effects), 12)
            raise SamestepError(
                f"No run that can be compared changes {claim}, so that claim has no ablation yet. "
                f"What varies: {names}.",
                "no-such-claim",
            )
    joint = _interacting(ablation)
    choices = [
        _choose(effect, ablation, _is_claimed(effect, claims), bool(claims), joint, min_effect)
        for effect in ablation.effects
    ]
    if seeds is not None:
        choices = [_with_seeds(choice, ablation, seeds) for choice in choices]
    return sorted(choices, key=lambda choice: (PLACES.index(choice.place), not choice.claimed))


def _with_seeds(choice: Choice, ablation: Ablation, seeds: int) -> Choice:
    have = min(len(values_of(cell)) for cell in (choice.effect.cell, ablation.baseline))
    if choice.place in ("blocked", "appendix") or (choice.seeds_wanted or have) >= seeds:
        return choice
    reason = f"{choice.reason} {seeds} seeds an arm were asked for."
    return replace(choice, reason=reason, seeds_wanted=seeds)


def _is_about(effect: Effect, claim: str) -> bool:
    named = claim in (effect.cell.name, plain_name(effect.cell.name))
    return named or any(diff.matches(key, [claim]) for key in effect.change)


def _is_claimed(effect: Effect, claims: Sequence[str]) -> bool:
    """By name, or because it changes nothing but what is claimed."""
    named = {effect.cell.name, plain_name(effect.cell.name)} & set(claims)
    return bool(
        named or (effect.change and all(diff.matches(key, claims) for key in effect.change))
    )


def _interacting(ablation: Ablation) -> list[dict[str, object]]:
    tested = [(item, item.estimate.p_value) for item in ablation.interactions if item.estimate]
    adjusted = holm([p_value for _, p_value in tested])
    return [dict(item.change) for (item, _), p in zip(tested, adjusted, strict=True) if p < ALPHA]


def _choose(
    effect: Effect,
    ablation: Ablation,
    claimed: bool,
    any_claims: bool,
    joint: Sequence[dict[str, object]],
    min_effect: float | None,
) -> Choice:
    verdict, estimate = effect.verdict, effect.estimate
    sizes = len(values_of(effect.cell)), len(values_of(ablation.baseline))
    central = claimed or not any_claims
    interacts = any(
        effect.change and all(pair.get(key) == value for key, value in effect.change.items())
        for pair in joint
    )

    def placed(finding: Finding, reason: str, main: bool) -> Choice:
        if interacts and not main:
            reason += " It is part of an interaction, which cannot be read without it."
        return Choice(effect, claimed, "main" if main or interacts else "appendix", finding, reason)

    if verdict.is_unfair or _is_premature(effect, ablation):
        return Choice(
            effect, claimed, "blocked", "unknown", " ".join([verdict.reason, *verdict.to_settle])
        )
    if estimate is None or (min(sizes) < FEWEST_SEEDS and verdict.covers != "seeds"):
        reason = "There are too few seeds to measure its noise."
        return Choice(
            effect, claimed, "more-seeds", "unknown", reason, max(FEWEST_SEEDS, min(sizes) + 1)
        )
    if min_effect and max(map(abs, estimate.interval())) < min_effect:
        return placed(
            "negligible", "Its whole interval is below the smallest effect that matters.", claimed
        )
    if verdict.evidence == "strong":
        aside = "" if central else " No claim rests on it."
        return placed(
            "helps" if effect.helps else "hurts", f"It is beyond seed noise.{aside}", central
        )
    tests = len(ablation.effects)
    wanted = seeds_needed(estimate, sizes, tests)
    within = "It is within seed noise" + f" once all {tests} changes are allowed for" * (tests > 1)
    if central and wanted is not None and wanted <= _AFFORDABLE:
        reason = f"{within}. About {wanted} seeds an arm would show a gap of this size."
        return Choice(effect, claimed, "more-seeds", "not detected", reason, wanted)
    reason = f"{within}. Report the interval, which is not proof of no effect."
    return placed("not detected", reason + " The claim has no support here." * claimed, claimed)


def _is_premature(effect: Effect, ablation: Ablation) -> bool:
    """Whether more seeds would still name no winner: a proxy metric, or training that goes on."""
    field = ablation.field
    if effect.verdict.evidence == "strong":
        return False
    arms = field.arms[0], field.arms[effect.index]
    running = fairness.ending(arms, field.axis, field.limit, field.mode).unsettled is not None
    return field.main.metric.role != "target" or running
