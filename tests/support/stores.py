"""Checks on a user's files."""

import hashlib
from pathlib import Path


def fingerprint(root):
    """Every name and every byte under `root`, to prove that reading changed nothing."""
    return {
        str(path): hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else None
        for path in [Path(root), *Path(root).rglob("*")]
    }
