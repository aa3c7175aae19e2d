"""Differences: in a column or a row of their own, or in brackets after a value.

A table seldom says what a difference is taken from. Every usual way is tried, and the one that
fits most of the differences beside it is held against them all.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from samestep.groups import grouped
from samestep.paper.checking.claims import Claim
from samestep.paper.checking.findings import Check, Outcome, Spot, Unchecked
from samestep.paper.reading.layout import Entry
from samestep.paper.reading.numbers import Number
from samestep.stats import welch

_BASELINE = re.compile(r"\b(?:base(?:line)?|vanilla|control|full)\b", re.IGNORECASE)
_RELATIVE = re.compile(r"%|\brel(?:ative(?:ly)?)?\b", re.IGNORECASE)
_DROP = re.compile(r"\bdrops?\b", re.IGNORECASE)

Way = tuple[object, ...]


@dataclass(frozen=True)
class Value:
    """A value that a difference can rest on. Without a `claim`, only its written form is known."""

    entry: Entry
    spot: Spot
    number: Number
    claim: Claim | None

    @property
    def exact(self) -> float:
        return self.claim.held.value * self.claim.scale if self.claim else self.number.value

    @property
    def rounded(self) -> float:
        return float(self.number.like(self.exact))


@dataclass(frozen=True)
class Delta:
    """`interval` is the one written with it, and where."""

    entry: Entry
    spot: Spot
    number: Number
    interval: tuple[Spot, tuple[Number, Number]] | None = None


def check_deltas(
    deltas: Sequence[Delta], values: Sequence[Value], exported: bool
) -> Iterator[Outcome]:
    inside = {value.entry for value in values}
    value_rows = {value.entry.row for value in values}

    def line(delta: Delta) -> object:
        if delta.entry in inside:
            return "inside"
        own_row = delta.entry.row not in value_rows
        return ("row", delta.entry.row) if own_row else ("column", delta.entry.column)

    for group in grouped(deltas, line):
        pairs = [dict(_pairs(delta, group, values)) for delta in group]
        pairs = [dict(list(found.items())[:1]) for found in pairs] if exported else pairs
        yield from _check_group(group, pairs, exported)


def _check_group(
    group: Sequence[Delta], pairs: Sequence[Mapping[Way, tuple[Value, Value]]], exported: bool
) -> Iterator[Outcome]:
    tried = [
        {
            (way, form): (check, pair)
            for way, pair in found.items()
            for form, check in _forms(delta, *pair, exported)
        }
        for delta, found in zip(group, pairs, strict=True)
    ]
    votes = Counter(way for ways in tried for way, (check, _) in ways.items() if check.agrees)
    for delta, ways in zip(group, tried, strict=True):
        way = max(ways, key=lambda way: votes[way], default=None)
        if way is None or votes[way] < max(votes.values(), default=0) / 2:
            yield _unchecked(delta, "the values that it rests on are not checked")
            continue
        check, (own, base) = ways[way]
        possible = sum(way in others for others in tried)
        plain = (
            len(group) < 3 and not votes and way[0][-1] in ("no delta above", "baseline", "pair")
        )
        if check.agrees or exported or plain or 2 * votes[way] >= possible:
            yield check
            yield from _interval(delta, own, base, check, exported)
        else:
            yield _unchecked(delta, "it is not clear what the difference is taken from")


def _unchecked(delta: Delta, reason: str) -> Unchecked:
    ends = f" [{', '.join(end.text for end in delta.interval[1])}]" if delta.interval else ""
    return Unchecked(delta.spot, delta.number.text + ends, reason)


def _pairs(
    delta: Delta, group: Sequence[Delta], values: Sequence[Value]
) -> Iterator[tuple[Way, tuple[Value, Value]]]:
    """Each way to choose the two values, the most usual first."""
    row, column = delta.entry.row, delta.entry.column
    in_row = [value for value in values if value.entry.row == row]
    in_column = [value for value in values if value.entry.column == column]
    itself = [value for value in in_row if value.entry is delta.entry]
    marked = {other.entry.row for other in group}, {other.entry.column for other in group}
    for own in itself or sorted(
        in_row, key=lambda v: (v.entry.column > column, abs(v.entry.column - column))
    ):
        if own.claim and not own.claim.match.across:
            above = [v for v in values if v.entry.column == own.entry.column]
            for name, base in _bases(own, above, marked[0], across=False):
                yield ("down", None if itself else own.entry.column, name), (own, base)
    for own in itself:
        for name, base in _bases(own, in_row, marked[1], across=True):
            yield ("across", name), (own, base)
    near = in_row or [value for value in in_column if value.entry.row < row]
    for first, own in enumerate(reversed(near if not itself else [])):
        for second, base in enumerate(reversed(near)):
            if own is not base and _comparable(own, base):
                yield ("two", first, second, "pair" if len(near) == 2 else ""), (own, base)
        if not in_row and (rival := _best_other(own, near)):
            yield ("two", first, "best other"), (own, rival)


def _comparable(own: Value, base: Value) -> bool:
    """The same measure, as far as is known, though perhaps on another split."""
    claims = filter(None, (own.claim, base.claim))
    return len({one.option.subject.meanings[one.option.key].measure for one in claims}) < 2


def _bases(
    own: Value, line: Sequence[Value], marked: set[int], across: bool
) -> Iterator[tuple[object, Value]]:
    def at(value: Value) -> int:
        return value.entry.column if across else value.entry.row

    others = [
        value for value in line if value is not own and (not across or _comparable(own, value))
    ]
    before = [value for value in others if at(value) < at(own)]
    bare = [value for value in others if at(value) not in marked]
    named = [v for v in bare if _BASELINE.search(v.spot.column if across else v.spot.row)]
    found = {
        "baseline": named if len(named) == 1 else [],
        "no delta above": [value for value in bare if at(value) < at(own)],
        "no delta below": [value for value in bare if at(value) > at(own)][:1],
        "previous": before,
        "best other": list(filter(None, [_best_other(own, others)])),
    }
    yield from ((name, bases[-1]) for name, bases in found.items() if bases)
    yield from ((at(value), value) for value in others)
    yield from ((("back", steps), value) for steps, value in enumerate(reversed(before)))


def _best_other(own: Value, line: Sequence[Value]) -> Value | None:
    higher = own.claim.history.higher_is_better if own.claim else None
    others = [value for value in line if value is not own]
    sign = 1 if higher else -1
    return None if higher is None else max(others, key=lambda v: sign * v.exact, default=None)


def _forms(delta: Delta, own: Value, base: Value, exported: bool) -> Iterator[tuple[str, Check]]:
    """The difference as it is, as an improvement or a drop, and relative to its base."""
    claim, number = own.claim, delta.number
    if claim is None:
        return
    paired = claim.option.subject.delta
    exact = own.exact - base.exact if paired is None else paired * claim.scale
    # Authors also subtract the rounded numbers, and a quoted number is itself rounded.
    gaps = [exact] if exported else [exact, own.rounded - base.rounded]
    slack = 0 if base.claim else base.number.step / 2
    down = -1 if number.sign == "↓" and number.value > 0 else 1
    labels = f"{delta.spot.row} {delta.spot.column}"
    forms: dict[str, float] = {"plain": down, "turned": -down}
    if base.exact:
        forms |= {f"relative {name}": 100 * sign / abs(base.exact) for name, sign in forms.items()}
    if number.percent or "%" in delta.spot.column:
        forms |= {"in points": 100 * down} if abs(own.exact) <= 1 else {}
    for name, factor in list(forms.items())[: 1 if exported else None]:
        if "relative" in name and not _RELATIVE.search(f"{number.text} {labels}"):
            continue
        # Where higher is better, a signed number cannot be an improvement the other way round.
        if (
            "turned" in name
            and number.sign
            and claim.history.higher_is_better
            and not _DROP.search(labels)
        ):
            continue
        against = base.claim.option.subject.name if base.claim else base.spot.row
        how = f"{claim.held.words}, against {against}"
        if base.claim and base.claim.held.words != claim.held.words:
            how += f" {base.claim.held.words}"
        how += ", in percent of it" * ("relative" in name)
        check = claim.check(delta.spot, "delta", number, exact * factor / claim.scale, how)
        agrees = any(number.is_rounded(gap * factor, slack * abs(factor)) for gap in gaps)
        yield name, replace(check, agrees=agrees)


def _interval(
    delta: Delta, own: Value, base: Value, check: Check, exported: bool
) -> Iterator[Outcome]:
    if delta.interval is None:
        return
    spot, written = delta.interval
    ends = own.claim.option.subject.interval if own.claim else None
    if ends is None and own.claim and base.claim:
        theirs = [value * base.claim.scale / own.claim.scale for value in base.claim.held.values]
        estimate = welch(own.claim.held.values, theirs)
        ends = estimate.interval() if estimate else None
    checks = [
        own.claim.check(
            spot, "interval", number, end, f"{check.how}, as an end of the 95% interval"
        )
        for number, end in zip(written, ends or (), strict=False)
        if own.claim
    ]
    if checks and (exported or all(one.agrees for one in checks)):
        yield from checks
    else:
        text = f"[{written[0].text}, {written[1].text}]"
        yield Unchecked(
            spot, text, "it is not Welch's interval over these seeds, and may be another kind"
        )
