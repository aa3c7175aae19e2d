"""What the hook answers to one Stop or SubagentStop event."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from samestep.gate import modes, turns

_METRIC = re.compile(r"\b(?:loss|acc|accuracy|perplexity|baseline)\b", re.IGNORECASE)
_DELTA = re.compile(r"\d (?:points? )?(?:ahead|behind|better|worse|higher|lower)\b", re.IGNORECASE)
_POSITION = re.compile(r"\b(?:step|epoch) \d|\d (?:steps|epochs|tokens)\b", re.IGNORECASE)


def respond(event: dict[str, Any], root: str) -> dict[str, str] | None:
    """The JSON to print, or None to let the reply through in silence."""
    sentences = re.split(r"(?<=[.!?])\s|\n", event.get("last_assistant_message") or "")
    claims = [s for s in sentences if _METRIC.search(s) and _DELTA.search(s)]
    claims = [s for s in claims if not _POSITION.search(s)]
    mode = modes.choose(Path(event.get("cwd") or ".").absolute())
    if not claims or mode == "off":
        return None
    problem = f"samestep: {claims[0][:200]!r} names no step or epoch that both runs share."
    if mode == "warn" or not turns.take_block(event):
        return {"systemMessage": problem}
    command = f'python3 "{root}/scripts/run.py" compare RUN BASELINE'
    return {"decision": "block", "reason": f"{problem} Run `{command}` (skill samestep:compare)."}
