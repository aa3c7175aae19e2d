"""Checks on a user's files, and on what a reader makes of them."""

import hashlib
from pathlib import Path

from samestep.project import Project
from samestep.sources.base import Scan


def fingerprint(root):
    """Every name and every byte under `root`, to prove that reading changed nothing."""
    return {
        str(path): hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else None
        for path in [Path(root), *Path(root).rglob("*")]
    }


def found_by(reader, path, named=True):
    """The runs that a reader finds at `path`, by name."""
    return {ref.name: ref for ref in reader.find(Path(path), Scan(Project(Path.cwd()), named))}


def curve(log, key):
    """One key of a `RawLog` as pairs of step and value."""
    return list(zip(log.points[key].step.tolist(), log.points[key].value.tolist(), strict=True))
