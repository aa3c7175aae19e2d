"""A diagnosis as Markdown, as JSON and as a receipt."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from samestep.curves.anomalies import Finding, Place
from samestep.curves.anomalies.parting import Parting
from samestep.curves.result import Comparison, Row
from samestep.gate.receipts import Reading, Receipt
from samestep.monitor.diagnosis import Diagnosis
from samestep.render.comparison_data import comparison_receipt, subjects_of
from samestep.render.jsonout import whole
from samestep.render.markdown import Section, guess_section, inert, page, warning_section
from samestep.wording import count, listing, moment, number, position, signed

_SHOWN_OF_A_CODE = 3
_BEFORE = {
    "start": "they differ from their first common point on",
    "identical": "identical before",
    "close": "within jitter before",
}


def diagnosis_markdown(result: Diagnosis) -> str:
    run = result.run
    identity = "" if run.id in (run.name, run.address) else f" (id {inert(run.id)})"
    lines = [f"## {inert(run.name)}{identity}: {_headline(result)}", ""]
    lines.append(
        f"{result.state.capitalize()}, {_progress(result)}; {run.source}, {inert(run.address)}."
    )
    looked = [f"- Read: {inert(listing(result.checked, 12))}."] if result.checked else []
    if result.unchecked:
        looked.append(f"- Not checked: {inert('; '.join(result.unchecked))}.")
    return page(
        [
            Section(None, lines),
            Section("Findings, earliest first", _findings(result.findings), spare=1, keep=6),
            *(_against(result.comparison, result.partings) if result.comparison else ()),
            Section("Coverage", looked, spare=3),
            warning_section(result.warnings),
            guess_section(result.guesses),
        ]
    )


def _progress(result: Diagnosis) -> str:
    end, plan, written = result.end, result.budget, moment(result.run.updated)
    text = "no metrics logged" if end is None else f"logged to {end}"
    if plan is not None:
        done = end and {"epoch": end.epoch, "step": end.step}.get(plan.axis)
        length = number(plan.length, 9)
        if end and end.axis == plan.axis:
            text += f" of {length}"
        else:
            text += (
                f" ({position(plan.axis, done)} of {length})"
                if done
                else f" (budget {length} {plan.axis}s)"
            )
    return text + f", last written {written} UTC" * bool(written)


def _headline(result: Diagnosis) -> str:
    findings = result.findings
    if not findings:
        blind = any(item.startswith("spikes and trends") for item in result.unchecked)
        return "no findings" + ", but spikes and trends could not be checked" * blind
    lasting = [finding for finding in findings if not finding.recovered]
    if not lasting:
        return f"{count(len(findings), 'finding')}, recovered; first {findings[0].title}"
    told = lasting if len(lasting) <= 4 else [lasting[0], lasting[-1]]
    return ", then ".join(finding.title for finding in told)


def _findings(findings: Sequence[Finding]) -> list[str]:
    lines, passed_over = [], []
    for index, finding in enumerate(findings):
        earlier = sum(other.code == finding.code for other in findings[:index])
        if finding.recovered and earlier >= _SHOWN_OF_A_CODE:
            passed_over.append(finding.title)
            continue
        recovered = ", recovered" if finding.recovered else ""
        lines.append(f"- **{finding.title}**{recovered}. {inert(finding.evidence)}")
        lines += [f"  - {inert(text)}" for text in finding.precursors()]
    if passed_over:
        lines.append(f"- Also recovered, and in `--json`: {listing(passed_over, 5)}.")
    return lines


def gap_text(row: Row, comparison: Comparison) -> str | None:
    """One aligned gap as a plain sentence, which the Stop hook's rules accept."""
    if row.delta is None or row.position is None:
        return None
    return (
        f"at {position(comparison.axis, row.position)}, {row.metric} is {number(row.run.value)} "
        f"for {row.run.name} and {number(row.baseline.value)} for {row.baseline.name} "
        f"(delta {signed(row.delta)})"
    )


def _against(comparison: Comparison, parted: Sequence[Parting]) -> Iterable[Section]:
    run, baseline = comparison.run.name, comparison.baseline.name
    lines = [
        f"- {inert(item.metric)} parts at {position(item.axis, item.position)} "
        f"({_BEFORE[item.before]}): {number(item.run)} for {inert(run)} and "
        f"{number(item.baseline)} for {inert(baseline)}."
        for item in parted
    ] or ["- No curve ends apart from the baseline's by more than its jitter."]
    if gap := comparison.lead and gap_text(comparison.lead, comparison):
        lines.append(f"- Aligned {inert(gap)}. Evidence: {comparison.verdict.evidence}.")
    yield Section(f"Against {inert(baseline)}", lines, spare=2, keep=2)
    changed = [
        f"- {inert(item.key)}: {inert(str(item.run)[:80])} "
        f"(baseline: {inert(str(item.baseline)[:80])})"
        for item in comparison.config
    ]
    lacking = [side.name for side in (comparison.run, comparison.baseline) if not side.settings]
    same = f"No config was found for {inert(listing(lacking))}." if lacking else "None."
    yield Section("Config difference", changed or [same], spare=4, keep=5)


def place_json(place: Place | None) -> dict[str, Any]:
    if place is None:
        return dict.fromkeys(("step", "epoch", "axis", "position"))
    return {
        "step": whole(place.step),
        "epoch": whole(place.epoch),
        "axis": place.axis,
        "position": whole(place.position),
    }


def finding_json(finding: Finding) -> dict[str, Any]:
    return {
        "code": finding.code,
        **place_json(finding.place),
        "metric": finding.metric,
        "evidence": finding.evidence,
        "recovered": finding.recovered,
        "moved_first": [
            {"metric": move.metric, **place_json(move.place), "evidence": move.text}
            for move in finding.moved_first
        ],
    }


def diagnosis_json(result: Diagnosis) -> dict[str, Any]:
    comparison = result.comparison
    return {
        "name": result.run.name,
        "id": result.run.id,
        "source": result.run.source,
        "status": result.run.status,
        "reached": place_json(result.end),
        "findings": [finding_json(finding) for finding in result.findings],
        "checked": result.checked,
        "unchecked": result.unchecked,
        "baseline": comparison
        and {
            "name": comparison.baseline.name,
            "id": comparison.baseline.id,
            "axis": comparison.axis,
            "parts_at": whole(result.partings[0].position) if result.partings else None,
            "partings": result.partings,
            "config_diff": comparison.config,
        },
        "guesses": result.guesses,
    }


def diagnosis_receipt(result: Diagnosis, typed: tuple[str, str], shown: str) -> Receipt:
    if result.comparison is None:
        return Receipt("diagnose", shown=shown)
    receipt = comparison_receipt(result.comparison, typed, shown)
    run, baseline = subjects_of(result.comparison, typed)
    parted = [
        Reading(subject, key, value, {item.axis: item.position})
        for item in result.partings
        for subject, key, value in (
            (run, item.metric, item.run),
            (baseline, item.baseline_metric, item.baseline),
        )
    ]
    return replace(receipt, command="diagnose", readings=[*receipt.readings, *parted])
