"""Ask one reader directly, and look at what it reports."""

import json
from pathlib import Path

from samestep.project import Project
from samestep.sources.base import Request, Scan


def found(reader, path, named=False):
    return reader.find(Path(path), Scan(Project(Path.cwd()), named))


def read(reader, path, wanted=None, cursor=None):
    """The one run at `path`. The cursor goes through JSON, as it does between two commands."""
    (ref,) = found(reader, path, named=True)
    return ref.read(Request(wanted, json.loads(json.dumps(cursor, allow_nan=False))))


def triples(log):
    """Each key's (step, wall time, value)."""
    return {
        key: list(zip(p.step.tolist(), p.wall.tolist(), p.value.tolist(), strict=True))
        for key, p in log.points.items()
    }


def values(log):
    return {key: points.value.tolist() for key, points in log.points.items()}


def codes(log):
    return [notice.code for notice in log.warnings]
