"""Counts the blocks of one turn, so that a model that cannot comply is let go."""

from __future__ import annotations

import zlib
from collections.abc import Mapping
from typing import Any

from samestep.gate.receipts import open_session_folder

MOST_BLOCKS = 2


def take_block(event: Mapping[str, Any]) -> bool:
    """Use up one of this turn's blocks. False when there is none left."""
    blocked_before = bool(event.get("stop_hook_active"))
    turn = str(event.get("prompt_id", ""))
    agent = zlib.crc32(ascii(event.get("agent_id")).encode())
    try:
        path = open_session_folder(str(event.get("session_id", ""))) / f"{agent:08x}.blocks"
        turns = path.read_text("utf-8", "replace").splitlines() if path.exists() else []
        used = turns.count(ascii(turn)) if blocked_before else 0
        if used >= MOST_BLOCKS:
            return False
        path.write_text(f"{turn!a}\n" * (used + 1), "utf-8")
    except OSError:
        # With nowhere to count, the host's own flag still rules out a loop.
        return not blocked_before
    return True
