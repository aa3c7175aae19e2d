"""An ablation as Markdown, as JSON, and as a receipt."""

from typing import Any

from samestep.curves.seeds import Covers
from samestep.curves.sweep.ablation import Ablation, Effect
from samestep.curves.sweep.findings import where
from samestep.gate.receipts import Gap, Receipt, Ruling
from samestep.render.comparison import interval
from samestep.render.comparison_data import cell_json
from samestep.render.markdown import Section, guess_section, inert, page, table, warning_section
from samestep.render.ranking import (
    apart_section,
    cell_reading,
    column_readings,
    field_json,
    other_warnings,
    settings_text,
    subject,
    value_text,
)
from samestep.stats import Estimate
from samestep.wording import listing, signed

_MOST_MISSING = 3


def ablation_markdown(result: Ablation) -> str:
    field, base = result.field, result.baseline
    metric, at = inert(field.main.metric.name), where(field)
    way = "higher" if field.main.metric.meaning.higher_is_better else "lower"
    effects = table(
        ["Run", "Change", f"{metric} {at}", "Delta", "95% interval", "Evidence"],
        (
            [
                inert(effect.cell.name),
                inert(settings_text(effect.change)) or "unknown",
                value_text(effect.cell, field),
                signed(effect.delta),
                _interval(effect.estimate, effect.covers),
                _evidence(effect),
            ]
            for effect in result.effects
        ),
    )
    interactions = [
        f"- {inert(settings_text(item.change))} {at}: {signed(item.value)} (95% interval: "
        f"{_interval(item.estimate)})."
        + f" It is confounded, through {inert(listing(item.unfair))}."
        * bool(item.unfair)
        for item in result.interactions
    ]
    if interactions:
        interactions.append(
            f"- Each is AB - A - B + base on the scale of {metric}. A score near its ceiling "
            "interacts by that alone."
        )
    missing = [
        f"- A run with {inert(settings_text(cell.change))} would show whether "
        f"{inert(listing(cell.reveals))} interact."
        for cell in result.missing[:_MOST_MISSING]
    ]
    return page(
        [
            Section(
                None,
                [
                    f"## Changes to {inert(base.name)} {at}",
                    f"The baseline has {metric} {value_text(base, field)} {at}; {way} is better.",
                ],
            ),
            Section(None, effects, spare=4, keep=8),
            Section("Interactions", interactions, spare=2, keep=3),
            Section("Missing cells", missing, spare=5),
            apart_section(field),
            Section("What is open", _open_points(result), spare=3, keep=2),
            warning_section([*result.warnings, *other_warnings(field)]),
            guess_section(field.guesses),
        ]
    )


def _interval(estimate: Estimate | None, covers: Covers | None = None) -> str:
    return "needs seeds" if estimate is None else interval(estimate, covers)


def _evidence(effect: Effect) -> str:
    if effect.verdict.evidence != "strong":
        return effect.verdict.evidence
    return f"strong: it {'helps' if effect.helps else 'hurts'}"


def _open_points(result: Ablation) -> list[str]:
    shared: dict[str, list[str]] = {}
    for effect in result.effects:
        if effect.verdict.evidence != "strong" or effect.verdict.covers != "seeds":
            shared.setdefault(
                " ".join([effect.verdict.reason, *effect.verdict.to_settle]), []
            ).append(effect.cell.name)
    return [f"- {inert(listing(names))}: {inert(text)}" for text, names in shared.items()]


def _ends(estimate: Estimate | None) -> tuple[float, float] | None:
    return estimate.interval() if estimate else None


def ablation_json(result: Ablation) -> dict[str, Any]:
    effects = [
        {
            **cell_json(effect.cell),
            "change": effect.change,
            "delta": effect.delta,
            "interval": _ends(effect.estimate),
            "p_value": effect.p_value,
            "gpu_hours": effect.gpu_hours,
            "verdict": effect.verdict,
        }
        for effect in result.effects
    ]
    interactions = [
        {
            "keys": item.keys,
            "change": item.change,
            "value": item.value,
            "interval": _ends(item.estimate),
        }
        for item in result.interactions
    ]
    return {
        **field_json(result.field),
        "baseline": cell_json(result.baseline),
        "effects": effects,
        "interactions": interactions,
        "missing": result.missing,
    }


def ablation_receipt(result: Ablation, shown: str) -> Receipt:
    main, base = result.field.main, result.baseline

    gaps, rulings, higher = [], [], main.metric.meaning.higher_is_better
    for effect in result.effects:
        gaps.append(
            Gap(
                cell_reading(effect.cell),
                cell_reading(base),
                effect.delta,
                _ends(effect.estimate),
                higher,
            )
        )
        winner = subject(effect.cell if effect.helps else base) if effect.verdict.winner else None
        rulings.append(Ruling(subject(effect.cell), subject(base), effect.verdict.evidence, winner))
    figures = [item.value for item in result.interactions] + [cell.sd or 0 for cell in main.cells]
    return Receipt("ablate", gaps, column_readings(main), rulings, figures, shown)
