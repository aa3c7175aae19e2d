"""What is wrong with a claim, in words, with the right figures where a receipt has them."""

from __future__ import annotations

import re
from collections.abc import Sequence

from samestep.gate.figures.matching import Misquote
from samestep.gate.reading.numbers import Place
from samestep.gate.receipts import Gap, Reading

_MOST_FIGURES = 3
_INVISIBLE = re.compile(
    r"[\s\x00-\x1f\x7f-\x9f\u200b-\u200f\u202a-\u202e\u2066-\u2069\ud800-\udfff]+"
)


def inert(text: str, longest: int = 80) -> str:
    """Outside text as a short code span, which it can neither close nor dress up as a tag."""
    line = _INVISIBLE.sub(" ", text).strip().replace("`", "").replace("<", "‹").replace(">", "›")
    return f"`{line if len(line) <= longest else line[: longest - 1] + '…'}`"


def unaligned(places: Sequence[Place], gaps: Sequence[Gap]) -> str:
    if places:
        problem = f"It sets {places[0][0]} against {places[1][0]} as if they were like for like."
    else:
        problem = "It compares runs without a step or epoch that both of them share."
    return f"{problem} {_figures(gaps)}".strip()


def misquote(found: Misquote) -> str:
    if found.ruling:
        ruling = found.ruling
        named = f"names {inert(ruling.winner.name)}" if ruling.winner else "names no winner"
        problem = (
            f"It calls {inert(found.written)} the winner, but the verdict is "
            f"{inert(ruling.evidence)} and {named}. Saying who leads at a stated position is fine."
        )
    elif found.source:
        source = found.source
        kind = "" if source.kind == "point" else f"{source.kind} "
        whose = f"{inert(source.subject.name)}{_where(source)}"
        problem = f"{found.written} is the {kind}{inert(source.metric)} of {whose}."
    elif found.code == "wrong-sign":
        problem = f"{inert(found.written)} has the direction the wrong way round."
    else:
        problem = f"{found.written} is not what samestep reported."
    return f"{problem} {_figures(found.truth)}".strip()


def _figures(truth: Sequence[Reading | Gap]) -> str:
    """The newest figure for each metric and run."""
    lines = {}
    for item in truth:
        if isinstance(item, Reading):
            lines[item.metric, item.subject.name] = (
                f"{inert(item.metric)}{_where(item)}: {_value(item)}"
            )
        elif not item.run.part:
            elsewhere = _where(item.baseline) if item.baseline.at != item.run.at else ""
            lines[item.run.metric, item.run.subject.name] = (
                f"{inert(item.run.metric)}{_where(item.run)}: {_value(item.run)} against "
                f"{_value(item.baseline)}{elsewhere}, delta {item.delta:+.4g}"
            )
    return f"samestep reported {'; '.join(list(lines.values())[:_MOST_FIGURES])}." if lines else ""


def _value(reading: Reading) -> str:
    return f"{inert(reading.subject.name)} {reading.value:.5g}"


def _where(reading: Reading) -> str:
    axes = [axis for axis in ("epoch", "step") if axis in reading.at] or list(reading.at)[:1]
    return " at " * bool(axes) + ", ".join(f"{axis} {reading.at[axis]:.12g}" for axis in axes)
