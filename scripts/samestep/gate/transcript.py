"""The end of a Claude Code transcript. Only a fixed stretch is read, however long the file is."""

from __future__ import annotations

import json
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

_TAIL = 256 * 1024


def last_exchange(path: str) -> tuple[str, list[str]]:
    """What the user last typed, and the text blocks that end the reply. Either may be empty."""
    blocks: list[str] = []
    ended = False
    for row in _rows_backwards(path):
        content = row["message"].get("content")
        parts = content if isinstance(content, list) else [{"type": "text", "text": content}]
        texts = [
            str(part.get("text") or "")
            for part in parts
            if isinstance(part, dict) and part.get("type") == "text"
        ]
        if row["type"] == "user" and texts and not row.get("isMeta"):
            return "\n".join(texts), blocks
        ended = ended or row["type"] == "user" or not texts
        if not ended:
            blocks[:0] = texts
    return "", blocks


def _rows_backwards(path: str) -> Iterator[dict[str, Any]]:
    try:
        # A pipe in its place would be waited on.
        if not os.path.isfile(path):
            return
        with open(path, "rb") as file:
            file.seek(max(os.path.getsize(path) - _TAIL, 0))
            lines = file.read(_TAIL).split(b"\n")
    except OSError:
        return
    for line in reversed(lines):
        try:
            row = json.loads(line)
        except (ValueError, RecursionError):
            continue  # cut by our seek, or still being written
        if (
            isinstance(row, dict)
            and row.get("type") in ("user", "assistant")
            and isinstance(row.get("message"), dict)
        ):
            yield row
