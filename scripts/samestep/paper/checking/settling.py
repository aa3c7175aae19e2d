"""Decide how a table's values were taken, and which of those that disagree are really wrong.

A history holds so many numbers that a wrong one is often among them. So anything but a last value,
a best value or one at a stated position counts only if other cells were taken in the same way.
"""

import math
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from samestep.groups import grouped
from samestep.paper.checking.captions import Caption, Place, places_in
from samestep.paper.checking.claims import Claim
from samestep.paper.checking.readings import History, Reading
from samestep.wording import count, position

NOTHING_AGREES = "no value of this table is in these logs, so it may be about other runs"
_OF_OTHERS = re.compile(r"prior|previous|reported|published|literature|original", re.IGNORECASE)
_ENOUGH_TO_DOUBT = 3
# Of the hundred numbers nearest to a written one, a sparse history holds at most this many.
_SPARSE = 8


def settle(claims: Sequence[Claim], caption: Caption, exported: bool, pinned: bool) -> None:
    """Give every claim the reading that it is held against, and an excuse if it has one."""
    by_metric = grouped(claims, lambda claim: claim.match.metric_label)
    for line in by_metric:
        _add_windows(line, caption.window, exported)
    if not exported:
        _add_common_end(claims)
        for group in (claims, *by_metric, *grouped(claims, lambda claim: claim.match.run_label)):
            _add_unusual(group, alone=len(claims) == 1)
            _add_checkpoint(group)
        _hold_to_stated(claims)
        _add_doubts(claims)
    for claim in claims:
        claim.reading = _likeliest(claim, claims, caption)
    unrelated = len(claims) >= _ENOUGH_TO_DOUBT and not any(claim.agrees for claim in claims)
    for claim in claims:
        if not claim.agrees:
            claim.usual_scale = _usual_scale(claim, claims)
            claim.note = _where_else(claim)
            claim.excuse = _excuse(claim, claims, caption, exported)
            if unrelated and not pinned:
                claim.excuse = NOTHING_AGREES


def _add_windows(line: Sequence[Claim], window: int | None, exported: bool) -> None:
    histories = [claim.history for claim in line]
    for claim in line if window else ():
        means = [claim.history.trailing(one, window or 1, histories) for one in claim.readings]
        claim.readings = means if exported else [*means, *claim.readings]


def _add_common_end(claims: Sequence[Claim]) -> None:
    """Where the shortest run ends is where a careful author reads the others."""
    ends = [end for claim in claims if (end := claim.history.end)]
    if len({end.axis for end in ends}) == 1:
        first = min(ends, key=lambda end: end.position)
        for claim in claims:
            claim.readings += claim.history.at(first, "common")


def _add_unusual(group: Sequence[Claim], alone: bool) -> None:
    if all(claim.agreeing for claim in group):
        return
    offers = {claim: claim.history.unusual for claim in group}
    votes = Counter(one.rule for claim in group for one in offers[claim] if claim.fits(one))
    usual = Counter(rule for claim in group for rule in claim.rules)
    needed = max(1 if alone else 2, len(group) / 2, max(usual.values(), default=0) + 1)
    for rule, times in votes.most_common(1):
        for claim in group if times >= needed else ():
            claim.readings += [one for one in offers[claim] if one.rule == rule]


def _add_checkpoint(group: Sequence[Claim]) -> None:
    """One earlier position at which at least two cells, and half of all, are found."""
    lost = [claim for claim in group if not claim.agreeing and claim.history.axis]
    if len(lost) < 2:
        return
    places = {
        claim: {Place(axis, at) for at in claim.earlier()}
        if (axis := claim.history.axis)
        else set()
        for claim in group
    }
    votes = Counter(place for claim in lost for place in places[claim])
    best = max(votes, key=lambda place: (votes[place], place.position), default=None)
    if (
        best
        and votes[best] > 1
        and 2 * sum(best in found for found in places.values()) >= len(group)
    ):
        for claim in group:
            claim.readings += claim.history.at(best, f"checkpoint {best.position}")


def _hold_to_stated(claims: Sequence[Claim]) -> None:
    """If the table keeps to the position that it states, a value from elsewhere is wrong."""
    placed = [claim for claim in claims if any(one.rule == "stated" for one in claim.readings)]
    kept = sum("stated" in claim.rules for claim in placed)
    if not kept or 2 * kept < sum(bool(claim.agreeing) for claim in placed):
        return
    for claim in placed:
        stated = [one for one in claim.readings if one.rule == "stated"]
        at_end = any(one.values == claim.history.last().values for one in stated)
        if not at_end and "best" not in " ".join(claim.entry.heading).lower():
            claim.readings = stated


def _add_doubts(claims: Sequence[Claim]) -> None:
    """Of two labels that lead to one run, at most the closer one means it."""

    def sense(claim: Claim) -> object:
        return claim.option.subject, claim.option.key, claim.place, claim.match.metric_label

    doubles = grouped(claims, sense)
    parts_repeat = any(len({claim.match.part for claim in same}) > 1 for same in doubles)
    for same in doubles:
        for claim in same:
            match, end = claim.match, claim.history.end
            rivals = (one for one in same if one is not claim and one.match.part == match.part)
            if any(rival.option.rank <= claim.option.rank for rival in rivals):
                claim.doubts.add(f"line {claim.spot.line} is not the only one that fits that run")
            if parts_repeat or _OF_OTHERS.search(match.part):
                claim.doubts.add(f"the table's rows under '{match.part}' may be about other runs")
            # `450 epochs` in a row can be the length of a run that was not given.
            own = match.place if match.place not in places_in(claim.spot.column) else None
            if own and end and own.axis == end.axis and not _is_near(own, end):
                name = claim.option.subject.name
                claim.doubts.add(f"the row may be about a run of another length than {name}")


def _is_near(first: Place, second: Place) -> bool:
    return math.isclose(first.position, second.position, rel_tol=0.01)


def _likeliest(claim: Claim, claims: Sequence[Claim], caption: Caption) -> Reading | None:
    """Of the readings that fit, or else of all, the one most used in its row and column."""
    labels = claim.match.run_label, claim.match.metric_label
    beside = [
        other
        for other in claims
        if other.match.run_label == labels[0] or other.match.metric_label == labels[1]
    ]
    votes = Counter(rule for other in beside for rule in other.rules)
    heading = " ".join((*claim.entry.heading, claim.spot.row * claim.match.across)).lower()
    said = "best" if "best" in heading else caption.rule
    return max(
        claim.agreeing or claim.readings,
        key=lambda one: (votes[one.rule], one.rule == "stated", one.rule == said),
        default=None,
    )


def _usual_scale(claim: Claim, claims: Sequence[Claim]) -> float | None:
    """The units of a right cell that has the same metric, logged at about the same size."""
    size = abs(claim.held.value)
    alike = (
        other.scale
        for other in claims
        if other.match.metric_label == claim.match.metric_label
        and other.agrees
        and size / 10 < abs(other.held.value) < size * 10
    )
    return next(alike, None)


def _where_else(claim: Claim) -> str:
    for option in claim.match.options:
        other = History(option.subject, option.key, claim.history.axis)
        if option.key != claim.option.key and other.curves and claim.fits(other.last()):
            return f"{claim.number.text} is its last {option.key}"
    earlier, axis = claim.earlier(), claim.history.axis
    return (
        f"it logged {claim.number.text} at {position(axis, earlier[-1])}"
        if earlier and axis
        else ""
    )


def _excuse(claim: Claim, claims: Sequence[Claim], caption: Caption, exported: bool) -> str:
    for doubt in sorted(claim.doubts):
        sharing = [other for other in claims if doubt in other.doubts]
        if 2 * sum(other.agrees for other in sharing) < len(sharing) and not _is_swap(claim):
            return doubt
    if exported:
        return ""
    subject, given = claim.option.subject, len(claim.history.curves)
    own = [other for other in claims if other.match.run_label == claim.match.run_label]
    if any(other.agrees for other in own):
        return ""
    spread = claim.entry.written and claim.entry.written.spread
    if (caption.seeds or given) != given or (spread and given == 1) or subject.lost:
        return f"it seems to be a mean of other seeds than the {count(given, 'usable one')} given"
    place, end = claim.place, claim.history.end
    beyond = place and end and place.axis == end.axis and place.position > 1.01 * end.position
    if place and beyond and (claim.match.place or not any(other.agrees for other in claims)):
        return f"its logs do not reach {position(place.axis, place.position)}"
    lone = len(own) == 1 and claim.earlier() and not claim.place
    if lone and (_is_sparse(claim) or not any(other.agrees for other in claims)):
        return "the table does not say which checkpoint it reports"
    return ""


def _is_swap(claim: Claim) -> bool:
    """Whether a run's only label has its value with two digits swapped, as chance rarely would."""
    if len(claim.doubts) > 1 or claim.doubts != claim.option.doubts:
        return False
    shown = claim.number.like
    ours, theirs = (
        shown(value).replace(".", "")
        for value in (claim.number.value, claim.held.value * claim.scale)
    )
    swaps = (
        theirs[:at] + theirs[at + 1] + theirs[at] + theirs[at + 2 :]
        for at in range(len(theirs) - 1)
    )
    return len(ours.lstrip("0")) > 2 and ours in swaps


def _is_sparse(claim: Claim) -> bool:
    """Whether a wrong number would be unlikely to be in the history by chance."""
    assert claim.history.mean is not None
    steps = (claim.history.mean.values * claim.scale - claim.number.value) / claim.number.step
    return (
        len({round(step) for step in steps[np.abs(steps) <= 50] if math.isfinite(step)}) <= _SPARSE
    )
