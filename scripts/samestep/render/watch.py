"""A tick of `watch`: a line for each run, and its news below it."""

from collections.abc import Sequence
from typing import Any

from samestep.monitor.machine import Gpu, Gpus
from samestep.monitor.notifiers import Delivery
from samestep.monitor.watch import Movement, Report
from samestep.notices import Notice
from samestep.render.deliveries import delivery_text
from samestep.render.diagnosis import finding_json, gap_text, place_json
from samestep.render.jsonout import whole
from samestep.render.markdown import Section, inert, page, warning_section
from samestep.wording import duration, listing, number, position


def status_text(report: Report) -> str:
    """Plain text, since a heartbeat carries it too."""
    if report.phase == "unreachable":
        return f"{report.name}: cannot be read now, which says nothing about the training"
    where = "with no metrics yet" if report.end is None else f"at {report.end}"
    parts = [f"{report.name}: {report.phase} {where}"]
    if report.phase != "finished" and report.silence is not None:
        parts[0] += f", last active {duration(round(report.silence))} ago"
    parts[0] += f", process {report.pid} alive" if report.pid else ""
    parts += [_movement(item, report) for item in report.movements]
    comparison = report.comparison
    if comparison and comparison.lead and (gap := gap_text(comparison.lead, comparison)):
        parts.append(f"{gap}, {comparison.verdict.evidence}")
    if lasting := [finding.title for finding in report.findings if not finding.recovered]:
        parts.append(listing(lasting, 3))
    return "; ".join(parts)


def _movement(item: Movement, report: Report) -> str:
    text = f"{item.metric} {number(item.value)}"
    text += "" if item.place == report.end else f" at {item.place}"
    if item.before is not None:
        text += f" (was {number(item.before[1])} at {position(item.place.axis, item.before[0])})"
    return text


def gpu_text(gpus: Gpus) -> str:
    def card(gpu: Gpu) -> str:
        use = "use N/A" if gpu.utilization_percent is None else f"{gpu.utilization_percent:.0f}%"
        if gpu.memory_used_mib is None or gpu.memory_total_mib is None:
            return f"GPU {gpu.index} {use}"
        return f"GPU {gpu.index} {use} {gpu.memory_used_mib:.0f}/{gpu.memory_total_mib:.0f} MiB"

    parts = [*map(card, gpus.cards), *filter(None, [gpus.problem])]
    return f"this machine: {', '.join(parts)}" if parts else ""


def tick_markdown(
    reports: Sequence[Report],
    gpus: Gpus,
    deliveries: Sequence[Delivery],
    warnings: Sequence[Notice],
) -> str:
    """Runs with news come first, so that a long list loses only quiet ones."""
    lines: list[str] = []
    for report in sorted(reports, key=lambda report: not report.events):
        machine = [gpu_text(gpus)] if not lines and gpu_text(gpus) else []
        lines += [""] * bool(lines and lines[-1].startswith("- "))
        lines.append(inert("; ".join([status_text(report), *machine])))
        lines += [f"- **{inert(event.title)}.** {inert(event.message)}" for event in report.events]
    if deliveries:
        outcomes = dict.fromkeys(map(delivery_text, deliveries))
        lines.insert(
            len(lines) if len(lines) < 20 else 0, f"- Notifications: {'; '.join(outcomes)}"
        )
    return page([Section(None, lines, spare=2, keep=1), warning_section(warnings)])


def tick_json(
    reports: Sequence[Report], gpus: Gpus, deliveries: Sequence[Delivery]
) -> dict[str, Any]:
    return {
        "runs": [_run(report) for report in reports],
        "events": [
            {
                "run": report.name,
                "code": event.code,
                **place_json(event.place),
                "title": event.title,
                "message": event.message,
                "alert": event.alert,
            }
            for report in reports
            for event in report.events
        ],
        "deliveries": deliveries,
        "gpus": gpus.cards,
        "gpu_problem": gpus.problem,
    }


def _run(report: Report) -> dict[str, Any]:
    comparison = report.comparison
    row = comparison.lead if comparison else None
    return {
        "name": report.name,
        "address": report.address,
        "state": report.phase,
        **place_json(report.end),
        "silent_seconds": report.silence,
        "pid": report.pid,
        "metrics": [
            {
                "metric": item.metric,
                "position": whole(item.place.position),
                "value": item.value,
                "before": item.before
                and {"position": whole(item.before[0]), "value": item.before[1]},
            }
            for item in report.movements
        ],
        "gap": None
        if comparison is None or row is None
        else {
            "metric": row.metric,
            "axis": comparison.axis,
            "position": whole(row.position),
            "run": row.run.value,
            "baseline": row.baseline.value,
            "baseline_name": comparison.baseline.name,
            "delta": row.delta,
            "evidence": comparison.verdict.evidence,
        },
        "findings": [finding_json(finding) for finding in report.findings],
    }
