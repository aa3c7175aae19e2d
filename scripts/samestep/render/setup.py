"""What `setup` found and did."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from samestep.monitor import user_config
from samestep.monitor.crontab import samestep_words
from samestep.monitor.notifiers import Delivery
from samestep.monitor.setup import Overview
from samestep.render.deliveries import delivery_lines
from samestep.render.markdown import Section, code, inert, page, warning_section
from samestep.sources.base import RunRef
from samestep.wording import count, listing

_GATE = {
    "block": "sends such a reply back to be corrected (--gate block)",
    "strict": "sends such a reply back, by its strictest rules (--gate strict)",
    "warn": "only warns (--gate warn)",
    "off": "is off (--gate off)",
    "unknown": "has a mode that it does not know",
}
_RECORDED = ("baseline", "axis", "primary", "target", "proxy")


def _recorded(found: Overview) -> dict[str, Any]:
    return {key: found.project.settings[key] for key in _RECORDED if key in found.project.settings}


def _named(ref: RunRef) -> str:
    return ref.address if ref.name in ref.address else f"{ref.name} ({ref.address})"


def setup_markdown(found: Overview, written: Sequence[Path], deliveries: Sequence[Delivery]) -> str:
    detected = [f"- {item.name}: {inert('; '.join(item.evidence))}" for item in found.trackers]
    if found.runs:
        names = listing((_named(ref) for ref in found.runs), 8)
        detected.append(f"- {count(len(found.runs), 'run')}: {inert(names)}")
    detected += [
        f"- {role.capitalize()} metrics, guessed from the run {code(found.metrics_of)}: "
        f"{inert(listing(keys))}"
        for role, keys in found.metrics.items()
        if keys
    ]
    settings = [
        f"- {key}: {inert(', '.join(value) if isinstance(value, list) else value)}"
        for key, value in _recorded(found).items()
    ]
    targets = [
        f"- {target.name} ({'saved' if target.saved else 'not saved'}): {inert(target.detail)}"
        for target in found.targets
    ]
    ask = code(shlex.join([*samestep_words(), "setup", "--ask"]))
    targets = targets or [
        "- None, which is fine unless watch should reach you. To add one: --new-topic (ntfy), "
        "--set NOTIFICATION_EMAIL=ADDRESS, or --ask."
    ]
    targets += [
        f"- To enter a secret, run {ask} in a terminal of your own. It asks for an ntfy topic, a "
        f"Slack webhook and a mail login, hides what is typed, and saves it in "
        f"{code(user_config.path())}.",
        "- Alerts go out only while `samestep watch` runs, or cron runs it.",
    ]
    cards = listing(gpu.name for gpu in found.gpus.cards) or found.gpus.problem or "none found"
    machine = [
        f"- The helpers run on Python {inert(found.python)}; "
        f"extras installed: {listing(found.extras) or 'none'}",
        f"- GPUs: {inert(cards)}",
        f"- The Stop hook, which checks replies for unfair comparisons, {_GATE.get(found.gate)}",
    ]
    done = f"Wrote {inert(listing(written))}." if written else "Nothing was changed."
    return page(
        [
            Section(None, [f"## Setup of {inert(found.project.root)}", "", done]),
            Section("Detected", detected or ["Nothing."], spare=2, keep=3),
            Section("Recorded in samestep.yaml", settings, spare=3),
            Section("Notifications", targets),
            Section("Test message", delivery_lines(deliveries)),
            Section("Environment", machine),
            Section("Missing", [f"- {inert(notice.message)}" for notice in found.missing]),
            warning_section(found.warnings),
        ]
    )


def setup_json(
    found: Overview, written: Sequence[Path], deliveries: Sequence[Delivery]
) -> dict[str, Any]:
    return {
        "root": found.project.root,
        "written": written,
        "trackers": found.trackers,
        "runs": [{"name": ref.name, "address": ref.address} for ref in found.runs],
        "metrics": found.metrics,
        "settings": _recorded(found),
        "user_config": user_config.path(),
        "targets": found.targets,
        "deliveries": deliveries,
        "python": found.python,
        "extras": found.extras,
        "gpus": found.gpus.cards,
        "gate": found.gate,
        "missing": found.missing,
    }
