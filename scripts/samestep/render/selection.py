"""A selection of ablations and its plan, as Markdown and as JSON."""

from collections.abc import Sequence
from typing import Any

from samestep.curves.rows import values_of
from samestep.curves.sweep.ablation import Ablation
from samestep.curves.sweep.findings import where
from samestep.notices import Notice
from samestep.paper.planning import Plan, Purchase
from samestep.paper.selection import Choice, Place
from samestep.render.ablation import ablation_json
from samestep.render.comparison import interval
from samestep.render.markdown import Section, guess_section, inert, page, warning_section
from samestep.render.ranking import apart_section, settings_text, value_text
from samestep.wording import count, listing, number, signed

_HEADINGS: dict[Place, str] = {
    "main": "Main table",
    "more-seeds": "More seeds first",
    "blocked": "Not ready, whatever the seeds",
    "appendix": "Appendix",
}


def selection_markdown(
    result: Ablation, choices: Sequence[Choice], plan: Plan, warnings: Sequence[Notice]
) -> str:
    field, base = result.field, result.baseline
    metric, at = inert(field.main.metric.name), where(field)
    opening = [
        f"## Which changes to {inert(base.name)} to show",
        f"The baseline has {metric} {value_text(base, field)} {at}.",
    ]
    places = [
        Section(heading, [_line(one, at) for one in choices if one.place == place], spare, keep=3)
        for spare, (place, heading) in enumerate(_HEADINGS.items(), 2)
    ]
    return page(
        [
            Section(None, opening),
            *places,
            apart_section(field),
            Section("Runs to add", _plan_lines(plan), spare=1, keep=6),
            warning_section(warnings),
            guess_section(field.guesses),
        ]
    )


def _line(choice: Choice, at: str) -> str:
    effect = choice.effect
    about = [settings_text(effect.change), count(len(values_of(effect.cell)), "seed")]
    about += ["claimed"] * choice.claimed
    ends = f", 95% interval {interval(effect.estimate)}" if effect.estimate else ""
    return (
        f"- {inert(effect.cell.name)} ({inert('; '.join(filter(None, about)))}): "
        f"{signed(effect.delta)} {at}{ends}. Finding: {choice.finding}. {inert(choice.reason)}"
    )


def _plan_lines(plan: Plan) -> list[str]:
    lines = [f"- {inert(_purchase(run))}" for run in plan.runs]
    if plan.runs and plan.gpu_hours is not None:
        within = "" if plan.budget is None else f" of {number(plan.budget)}"
        lines.append(f"- In all: {number(plan.gpu_hours, 3)}{within} GPU-hours.")
    if plan.short:
        lacking = listing(f"{name} {number(hours, 3)}" for name, hours in plan.short.items())
        lines.append(
            f"- Left open, with the GPU-hours that each would still take: {inert(lacking)}."
        )
    if plan.runs:
        lines.append("- Fix these counts now, and report every seed, whichever way it comes out.")
    lines = lines or ["- None: no open question would be settled by a few more runs."]
    if known := [f"{name} {number(hours, 3)}" for name, hours in plan.run_hours.items() if hours]:
        lines.append(f"- GPU-hours of one run: {inert(listing(known, 12))}.")
    return lines


def _purchase(run: Purchase) -> str:
    cost = "cost unknown" if run.gpu_hours is None else f"GPU-hours: {number(run.gpu_hours, 3)}"
    if run.name is None:
        seeds = count(run.seeds, "seed")
        return f"New, with {settings_text(run.change)}, to test an interaction: {seeds}; {cost}."
    return f"{run.name}: add {count(run.seeds, 'seed')}, making {run.have + run.seeds}; {cost}."


def selection_json(result: Ablation, choices: Sequence[Choice], plan: Plan) -> dict[str, Any]:
    selection = [
        {
            "name": choice.effect.cell.name,
            "change": choice.effect.change,
            "claimed": choice.claimed,
            "place": choice.place,
            "finding": choice.finding,
            "reason": choice.reason,
            "seeds_wanted": choice.seeds_wanted,
        }
        for choice in choices
    ]
    planned = {
        "runs": plan.runs,
        "gpu_hours": plan.gpu_hours,
        "budget": plan.budget,
        "short": plan.short,
        "run_hours": plan.run_hours,
    }
    return {**ablation_json(result), "selection": selection, "plan": planned}
