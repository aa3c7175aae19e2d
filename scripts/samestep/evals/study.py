"""A comparison before its verdict, which has to wait for the other candidates' p-values."""

from dataclasses import dataclass, field
from typing import Any

from samestep.evals.integrity.audit import Audit
from samestep.evals.measures import Measure
from samestep.evals.pairing import Outcome
from samestep.evals.results import Side
from samestep.notices import Guess


@dataclass(eq=False)
class Study:
    """`details` are fields of `Comparison` that the verdict does not touch."""

    measure: Measure
    candidate: Side
    baseline: Side | None
    outcome: Outcome | None
    audit: Audit
    has_items: bool = True
    judged: bool = True
    # False where neither the user, the format nor the metric's name says which way is better.
    knows_direction: bool = True
    details: dict[str, Any] = field(default_factory=dict)
    missing: list[str] = field(default_factory=list)
    guesses: list[Guess] = field(default_factory=list)
