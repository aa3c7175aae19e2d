"""The numbers after ±."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from samestep.paper.checking.captions import Caption, Spread
from samestep.paper.checking.claims import Claim
from samestep.paper.checking.findings import Outcome, Unchecked
from samestep.stats import t_quantile


def _spreads(values: Sequence[float]) -> list[tuple[Spread, float]]:
    size, sd = len(values), float(np.std(values, ddof=1))
    population, error = float(np.std(values)), sd / math.sqrt(size)
    return [
        ("sample sd", sd),
        ("population sd", population),
        ("standard error", error),
        ("standard error", population / math.sqrt(size)),
        ("95% interval", t_quantile(0.975, size - 1) * error),
        ("95% interval", 1.96 * error),
        ("95% interval", 1.96 * population / math.sqrt(size)),
        ("half range", float(np.ptp(values)) / 2),
    ]


def check_spreads(claims: Sequence[Claim], caption: Caption) -> Iterator[Outcome]:
    """A table has one kind of spread: the caption's, or else the one that fits most cells."""
    tried = []
    for claim in claims:
        written = claim.entry.written
        if written is None or written.spread is None:
            continue
        if len(claim.held.values) < 2 or not np.isfinite(claim.held.values).all():
            yield Unchecked(
                claim.spot, f"± {written.spread.text}", "a spread needs every seed's run"
            )
            continue
        checks = [
            (kind, claim.check(claim.spot, "spread", written.spread, value, _how(kind, claim)))
            for kind, value in _spreads(claim.held.values)
        ]
        tried.append((claim, written.bare_spread, checks))
    if not tried:
        return
    kinds = [kind for kind, _ in tried[0][2]]
    votes = Counter(at for *_, checks in tried for at, (_, one) in enumerate(checks) if one.agrees)
    allowed = [at for at, kind in enumerate(kinds) if kind in (caption.spreads or kinds)]
    chosen = max(allowed, key=lambda at: votes[at])
    for _, bare, checks in tried:
        check = checks[chosen][1]
        is_known = (
            caption.spreads or 2 * votes[chosen] >= len(tried) or (len(tried) == 1 and not bare)
        )
        if check.agrees or is_known:
            other = next((kind for kind, one in checks if one.agrees), None)
            note = f"{check.written.text} is the {other}" if other and not check.agrees else ""
            yield replace(check, note=note)
        else:
            reason = "the caption does not say what the spread is, and no usual kind fits the table"
            yield Unchecked(check.spot, f"± {check.written.text}", reason)


def _how(kind: Spread, claim: Claim) -> str:
    return f"{claim.held.words}, as the {kind} of {len(claim.held.values)} seeds"
