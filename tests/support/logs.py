"""Small log files, and what is read from them."""

import json
from pathlib import Path

from samestep.project import Project
from samestep.sources.walk import runs_under


def write(path, content):
    """Text as it is, a list as JSON Lines, and a dict as a JSON document."""
    if isinstance(content, list):
        content = "".join(json.dumps(record) + "\n" for record in content)
    elif isinstance(content, dict):
        content = json.dumps(content, indent=2)
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content, encoding="utf-8")
    return path


def listed(path="."):
    """The name and source of each run at or below `path`."""
    return sorted((ref.name, ref.source) for ref in runs_under(Path(path), Project(Path.cwd())))


def curve(run, metric, axis="step"):
    series = run.metrics[metric]
    return list(zip(series.axis(axis).tolist(), series.value.tolist(), strict=True))


def codes(run):
    return {notice.code for notice in run.warnings}
