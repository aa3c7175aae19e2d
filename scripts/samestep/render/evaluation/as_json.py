"""The top level is the best candidate's comparison. With several, `candidates` has them all."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from samestep.evals.results import Report


def to_body(report: Report, written: Sequence[Path] = ()) -> dict[str, Any]:
    lead = {item.name: getattr(report.lead, item.name) for item in dataclasses.fields(report.lead)}
    return lead | {
        "candidates": report.comparisons if len(report.comparisons) > 1 else (),
        "ranking": report.ranking,
        "guesses": report.guesses,
        "written": written,
    }
