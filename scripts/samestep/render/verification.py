"""What `verify` found, as Markdown, as JSON, and as a receipt."""

from dataclasses import asdict
from typing import Any

from samestep.gate.receipts import Receipt
from samestep.groups import grouped
from samestep.paper.checking.findings import Check, Spot, Unchecked, Verification
from samestep.render.jsonout import whole
from samestep.render.markdown import Section, guess_section, inert, page, warning_section
from samestep.wording import count, listing, number

_MAPPING = (
    "To say what a label means, map it under `paper.runs` or `paper.metrics` in samestep.yaml."
)


def verification_markdown(result: Verification, paper: str) -> str:
    wrong, unchecked = result.mismatches, result.unchecked
    summary = (
        f"{count(result.tables, 'table')}. Numbers that agree with the logs: "
        f"{len(result.agreeing)}. Mismatches: {len(wrong)}. Unchecked: {len(unchecked)}."
    )
    groups = grouped(unchecked, lambda item: (item.spot.file, item.reason))
    return page(
        [
            Section(None, [f"## {inert(paper)} and the logs", summary]),
            Section("Mismatches", [_mismatch(check) for check in wrong], spare=1, keep=12),
            warning_section(result.warnings),
            Section("Unchecked", [*map(_unchecked, groups)], spare=3, keep=5),
            Section(None, [_MAPPING] * bool(groups)),
            guess_section(result.guesses),
        ]
    )


def _cell(spot: Spot) -> str:
    return ", ".join(filter(None, [spot.row[:80], spot.column[:80]]))


def _mismatch(check: Check) -> str:
    logged = f" (logged as {number(check.logged)})" if check.scale != 1 else ""
    source = check.run if check.kind in ("seeds", "items") else f"{check.metric} of {check.run}"
    note = f" Note: {check.note}." if check.note else ""
    return "- " + inert(
        f"{check.spot.file}:{check.spot.line} ({_cell(check.spot)}): written {check.written.text}, "
        f"but the logs give {check.expected}{logged} for {source} {check.how}.{note}"
    )


def _unchecked(group: list[Unchecked]) -> str:
    first = group[0]
    cells = listing((f"line {item.spot.line} ({_cell(item.spot)})" for item in group), 4)
    return "- " + inert(f"{first.spot.file}, {cells}: {first.reason}.")


def _check_json(check: Check) -> dict[str, Any]:
    return {
        **asdict(check.spot),
        "kind": check.kind,
        "written": check.written.value,
        "text": check.written.text,
        "logged": check.logged,
        "expected": check.expected,
        "name": check.run,
        "id": check.id,
        "metric": check.metric,
        "axis": check.place.axis if check.place else None,
        "position": whole(check.place.position) if check.place else None,
        "how": check.how,
        "note": check.note or None,
    }


def verification_json(result: Verification) -> dict[str, Any]:
    return {
        "tables": result.tables,
        "mismatches": [_check_json(check) for check in result.mismatches],
        "checked": [_check_json(check) for check in result.agreeing],
        "unchecked": [
            {**asdict(item.spot), "text": item.text, "reason": item.reason}
            for item in result.unchecked
        ],
        "guesses": result.guesses,
    }


def verification_receipt(result: Verification, shown: str) -> Receipt:
    checks = [*result.mismatches, *result.agreeing]
    return Receipt("verify", figures=[check.logged * check.scale for check in checks], shown=shown)
