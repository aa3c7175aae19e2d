"""Sentences that the captions of all tables share."""

from collections.abc import Sequence

from samestep.notices import Verdict
from samestep.render.export.model import Line


def explained(lines: Sequence[Line], interval: str, suite: bool = False) -> list[str]:
    differences = [line.difference for line in lines if line.difference]
    seeded = any((line.seeds or 0) > 1 for line in lines)
    values = "Mean ± sample standard deviation over n seeds." if seeded else "One seed each."
    with_interval = f", with {interval}" * any(one.interval for one in differences)
    return [
        "Interquartile mean of n runs over the tasks." if suite else values,
        f"Δ is the difference from the first row, taken before rounding{with_interval}."
        * bool(differences),
        "†: something besides the intended change could explain it."
        * any(d.unfair for d in differences),
    ]


def lost(seeds: int) -> str:
    return f"Seeds that crashed or diverged are left out: {seeds}." * bool(seeds)


def _covered(found: Verdict) -> str:
    return {
        "items": "the noise of the items, though not that of training again",
        "assumed-seed-spread": "an assumed spread between seeds",
    }.get(found.covers or "", "seed noise")


def verdict(found: Verdict) -> str:
    if found.winner is None:
        return "Nothing is in bold, as the evidence names no winner."
    return f"Bold marks a lead beyond {_covered(found)}."


def gains(verdicts: Sequence[Verdict], tests: int) -> str:
    covers = dict.fromkeys(_covered(one) for one in verdicts if one.winner)
    if not covers:
        return "Nothing is in bold, as no gain is established."
    corrected = f", after Holm's correction for {tests} comparisons" * (tests > 1)
    return f"Bold marks a gain beyond {' or '.join(covers)}{corrected}."
