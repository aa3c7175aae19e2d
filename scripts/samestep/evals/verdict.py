"""How far the evidence goes, and the cheapest ways to take it further."""

import math
from collections.abc import Iterator
from typing import Any

from samestep.evals.metric_names import is_of_training
from samestep.evals.options import Options
from samestep.evals.results import COSTS, Action, Comparison
from samestep.evals.stats import paired
from samestep.evals.stats.paired import Difference
from samestep.evals.study import Study
from samestep.notices import Evidence, Verdict, distinct
from samestep.stats import ALPHA
from samestep.wording import count, listing, number, signed

# Worth saying whatever the verdict is.
_DOUBTS = ("unreachable-reference", "below-chance", "metrics-disagree")
_COVERS = {
    "items": "That is beyond the noise of items, so it speaks for these checkpoints; the spread "
    "between training seeds is unmeasured.",
    "seeds": "That is beyond the spread between seeds, so it speaks for the recipe.",
    "assumed-seed-spread": "That is beyond the spread between seeds, if the side with one seed "
    "varies no more than the other.",
}


def conclude(found: Study, p_adjusted: float | None, options: Options) -> Comparison:
    """`p_adjusted` allows for the number of candidates."""
    difference = found.outcome.difference if found.outcome else None
    clear = bool(difference and difference.significant and (p_adjusted or 0) < ALPHA)
    evidence, reason = _judge(found, clear, p_adjusted, options.min_effect)
    doubts = [f.because for f in found.audit.findings if f.code in _DOUBTS]
    doubts = [doubt for doubt in doubts if doubt not in reason]
    reason += f" Note that {listing(doubts, 3)}." * bool(doubts)
    # What bears on the verdict comes first, since a long page is cut from the end.
    findings = sorted(found.audit.findings, key=lambda finding: not finding.because)
    wanted = [finding.action for finding in findings if finding.action]
    wanted += _further(found, evidence, clear, options.min_effect)
    actions = sorted(dict.fromkeys(wanted), key=lambda action: COSTS.index(action.cost))
    winner, tested = None, {}
    if found.outcome and found.baseline and difference:
        better = found.measure.sign * difference.delta > 0
        if evidence == "strong":
            winner = (found.candidate if better else found.baseline).name
        tested = {
            "delta": difference.delta,
            "interval": difference.interval,
            "p_value": difference.p_value,
            "p_adjusted": p_adjusted,
            "method": difference.method,
            "detectable": _detectable(difference),
            "practical": _practical(difference, options.min_effect),
        }
    covers = (
        found.outcome.covers
        if found.outcome and difference and difference.p_value is not None
        else None
    )
    to_settle = () if evidence == "strong" else tuple(action.text for action in actions[:4])
    details: dict[str, Any] = tested | found.details
    return Comparison(
        found.measure.name,
        found.measure.higher_is_better if found.judged else None,
        found.candidate,
        found.baseline,
        Verdict(evidence, reason, winner, covers, to_settle),
        checks=found.audit.checks,
        missing=(*_missing(found), *found.missing),
        next_actions=tuple(actions),
        warnings=distinct(finding.notice for finding in findings),
        **details,
    )


def _judge(
    found: Study, clear: bool, p_adjusted: float | None, min_effect: float | None
) -> tuple[Evidence, str]:
    if not found.judged:
        return "inconclusive", (
            "The files hold no scores and no references, so neither side can be called better. "
            "Lengths, token use and failed requests can be compared."
        )
    if found.outcome is None or found.baseline is None:
        return "inconclusive", "There is no baseline, so nothing can be called an improvement."
    difference = found.outcome.difference
    artifacts, confounders = (
        list(dict.fromkeys(f.because for f in found.audit.findings if f.bars == kind))
        for kind in ("artifact", "confounded")
    )
    gap = _gap(found, difference)
    if artifacts:
        reason = f"The gap comes from the measurement: {listing(artifacts, 3)}."
        if _only_totals_mislead(found):
            reason += f" What is left: {_unclear(found, difference, gap, p_adjusted, min_effect)}"
        return "artifact", reason
    untested = difference.p_value is None and difference.delta != 0 and not found.has_items
    if confounders and (clear or untested):
        return "confounded", f"{gap}, but {listing(confounders, 4)}."
    if not clear:
        besides = f" Besides, {listing(confounders, 3)}." * bool(confounders)
        return "inconclusive", _unclear(found, difference, gap, p_adjusted, min_effect) + besides
    if min_effect is not None and abs(difference.delta) < min_effect:
        return (
            "inconclusive",
            f"{gap}. That is beyond noise, but under the {number(min_effect)} that matters.",
        )
    if is_of_training(found.measure.name):
        return "inconclusive", f"{gap}. That is beyond noise, but only on the training data."
    if not found.knows_direction:
        return "inconclusive", (
            f"{gap}. That is beyond noise, but nothing says whether higher or lower is better."
        )
    notes = [
        f.because
        for f in found.audit.findings
        if f.because and f.code in ("hidden-regression", "one-slice", "lone-checkpoint")
    ]
    if _practical(difference, min_effect) == "unknown":
        notes.append(f"the true gap may be under the {number(min_effect)} that matters")
    but = f" But {listing(notes)}." if notes else ""
    return "strong", f"{gap}. {_COVERS[found.outcome.covers]}{but}"


def _only_totals_mislead(found: Study) -> bool:
    """Whether the gap on the common items is sound, although the one between the totals is not."""
    return {f.code for f in found.audit.findings if f.bars == "artifact"} == {"totals-mislead"}


def _gap(found: Study, difference: Difference) -> str:
    assert found.baseline is not None and found.outcome is not None
    where = f" on {count(found.outcome.n or 0, 'common item')}" * found.has_items
    if difference.delta == 0:
        return f"The two are level in {found.measure.name}{where}"
    sides = ("behind", "ahead of") if found.knows_direction else ("below", "above")
    side = sides[found.measure.sign * difference.delta > 0]
    return (
        f"{found.candidate.name} is {side} {found.baseline.name} ({found.measure.name} "
        f"{signed(difference.delta)}){where}"
    )


def _unclear(
    found: Study,
    difference: Difference,
    gap: str,
    p_adjusted: float | None,
    min_effect: float | None,
) -> str:
    assert found.outcome is not None
    if difference.p_value is None:
        why = "Too few items" if found.has_items else "Totals"
        return f"{gap}. {why} cannot show whether that is more than noise."
    if difference.significant:
        return (
            f"{gap}. Allowing for the number of candidates, that could be luck (p = "
            f"{number(p_adjusted, 2)})."
        )
    noise = "the spread between seeds" if found.outcome.on_items.significant else "noise"
    said = f"{gap}." if difference.delta == 0 else f"{gap}, which is within {noise}."
    if _practical(difference, min_effect) == "negligible":
        return f"{said} Any true gap is under the {number(min_effect)} that matters."
    if smallest := _detectable(difference):
        return (
            f"{said} This does not show that they are equal: a gap under {number(smallest, 2)} "
            "would often be missed."
        )
    return said


def _detectable(difference: Difference) -> float | None:
    return paired.detectable(difference.se, difference.df) if difference.se else None


def _practical(difference: Difference, min_effect: float | None) -> str | None:
    if min_effect is None:
        return None
    low, high = difference.interval or (-math.inf, math.inf)
    if low >= min_effect or high <= -min_effect:
        return "matters"
    return "negligible" if -min_effect < low and high < min_effect else "unknown"


def _further(
    found: Study, evidence: str, clear: bool, min_effect: float | None
) -> Iterator[Action]:
    outcome = found.outcome
    if not found.judged:
        yield Action(
            "Score the answers by id, or pass exact references with --labels FILE.", "no new runs"
        )
        return
    if not found.has_items:
        yield Action(
            "Save a result for each item (for lm-eval: --log_samples), and compare those.",
            "an evaluation",
        )
    if outcome is None:
        yield Action("Evaluate a baseline on the same items.", "an evaluation")
        return
    if is_of_training(found.measure.name):
        yield Action("Evaluate both on held-out data.", "an evaluation")
    if not found.knows_direction:
        yield Action("Say --higher-is-better or --lower-is-better.", "no new runs")
    if evidence == "strong" and outcome.covers != "seeds":
        yield Action(
            "To credit the recipe, train three seeds of each side and pass them as quoted globs.",
            "training",
        )
    open_question = evidence == "inconclusive" or _only_totals_mislead(found)
    if not open_question or clear or _practical(outcome.difference, min_effect) == "negligible":
        return
    on_items, effect = outcome.on_items, min_effect or abs(outcome.difference.delta)
    if outcome.covers != "items" and (on_items.significant or not found.has_items):
        yield Action(
            "Train more seeds of each side: their spread, not the items, is the limit.", "training"
        )
    elif on_items.se and outcome.n and effect > 0:
        needed = max(paired.items_needed(on_items.se**2 * outcome.n, effect), outcome.n + 1)
        size = (
            f"about {float(f'{needed:.2g}'):,.0f} items"
            if needed < 1e7
            else "over ten million items"
        )
        yield Action(
            f"To detect a gap of {number(effect, 2)}, evaluate both on {size} (now {outcome.n}).",
            "new data",
        )


def _missing(found: Study) -> Iterator[str]:
    if found.outcome and found.judged and found.outcome.covers != "seeds":
        yield "Seeds on both sides, to tell a better recipe from a lucky run."
