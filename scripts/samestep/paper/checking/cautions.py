"""What is wrong with a table although its numbers are in the logs."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from samestep.groups import grouped
from samestep.notices import Notice
from samestep.paper.checking.claims import Claim
from samestep.paper.checking.deltas import Value
from samestep.paper.checking.settling import NOTHING_AGREES
from samestep.paper.reading.layout import Line
from samestep.wording import listing, position

_NOT_A_RIVAL = re.compile(r"teacher|oracle|upper.bound|human|skyline|ceiling", re.IGNORECASE)


def cautions(claims: Sequence[Claim], where: str) -> Iterator[Notice]:
    """`where` is the table's file and line."""
    found: dict[str, str] = {}
    for line in grouped(claims, lambda claim: claim.match.metric_label):
        for code, message in _of_line(line):
            found.setdefault(code, message)
    if any(claim.excuse == NOTHING_AGREES for claim in claims):
        found["no-agreement"] = (
            "No value of this table is in these logs. If it is about these runs, name them under "
            "paper in samestep.yaml, and each will count as a mismatch."
        )
    yield from (Notice(code, f"{where}: {message}") for code, message in found.items())


def _of_line(line: Sequence[Claim]) -> Iterator[tuple[str, str]]:
    right = [claim for claim in line if claim.agrees]
    best = [claim for claim in right if all(rule.startswith("best") for rule in claim.rules)]
    rest = [claim for claim in right if not any(rule.startswith("best") for rule in claim.rules)]
    key = line[0].option.key
    if best and rest:
        yield (
            "mixed-best-last",
            f"The table mixes best with last values of {key}. Best: {_names(best)}. Not best: "
            f"{_names(rest)}. Take all in one way.",
        )
    elif uneven := _uneven(line, bool(best)):
        yield "different-steps", f"The values of {key} come from different steps: {uneven}."
    if any(map(_is_chosen_on_test, best)):
        yield (
            "selected-on-test",
            f"The table gives the best {key} of each run, so the test set chose the checkpoint. "
            "Choose it on validation data.",
        )
    if single := [claim for claim in right if re.search("best seed|seed number", claim.held.rule)]:
        yield "one-seed", f"The table gives one seed of {_names(single)}, not the mean of them all."
    stray = [claim for claim in right if claim.place and not _is_as_stated(claim)]
    if stray and stray[0].place:
        said = position(stray[0].place.axis, stray[0].place.position)
        yield "stated-position", f"The table says {said}, but {_placed(stray)}."


def _is_chosen_on_test(claim: Claim) -> bool:
    """Its best test value, which no validation metric would have picked."""
    senses = claim.option.subject.meanings
    on_validation = {f"best {key}" for key, sense in senses.items() if sense.split == "val"}
    fair = any(one.rule in on_validation and claim.fits(one) for one in claim.history.unusual)
    return senses[claim.option.key].split == "test" and not fair


def _is_as_stated(claim: Claim) -> bool:
    """A best value may come before the stated end of training."""
    assert claim.place is not None
    reached = claim.history.at(claim.place, "stated")
    at_end = any(one.values == claim.history.last().values for one in reached)
    other_axis = not replace(claim.history, axis=claim.place.axis).curves
    return "stated" in claim.rules or at_end or other_axis


def _uneven(line: Sequence[Claim], of_best: bool) -> str:
    """Which runs stand where, if that differs and the table does not say so."""
    right = [claim for claim in line if claim.agrees and not claim.match.place]
    early = [claim for claim in line if claim.excuse and claim.note.startswith("it logged")]
    shared = set.intersection(*(claim.rules for claim in right)) if right else set()
    if early and right and not early[0].doubts:
        return f"{_placed(right[:3])}, and for {early[0].option.subject.name} {early[0].note}"
    if any(rule in ("stated", "common") or rule.startswith("checkpoint") for rule in shared):
        return ""
    places = [
        claim.history.end if of_best else claim.held.place or claim.history.end for claim in right
    ]
    ends = [place.position for place in places if place]
    if not ends or math.isclose(min(ends), max(ends), rel_tol=0.01):
        return ""
    return listing(
        f"{claim.option.subject.name} {'has the best up to' if of_best else 'is at'} "
        f"{position(place.axis, place.position)}"
        for claim, place in zip(right, places, strict=True)
        if place
    )


def _names(claims: Sequence[Claim]) -> str:
    return listing((f"{claim.option.subject.name} (line {claim.spot.line})" for claim in claims), 4)


def _placed(claims: Sequence[Claim]) -> str:
    def one(claim: Claim) -> str:
        place = claim.held.place or claim.history.end
        where = f"at {position(place.axis, place.position)}" if place else "at its end"
        return f"{claim.option.subject.name} is {where}"

    return listing(map(one, claims), 4)


def wrong_bold(values: Sequence[Value], lines: Sequence[Line]) -> Iterator[Notice]:
    """Bold is right for the best of a whole line, or for the best of each of its parts."""
    claims = [value.claim for value in values if value.claim]
    across = 2 * sum(claim.match.across for claim in claims) > len(claims)

    def line_of(value: Value) -> object:
        return (value.entry.row, value.entry.heading[:-1]) if across else value.entry.column

    def part_of(value: Value) -> object:
        own = lines[value.entry.row]
        return () if across else (own.block, own.section, own.labels[:-1])

    for line in grouped(values, line_of):
        claim = next((value.claim for value in line if value.claim), None)
        label = line[0].spot.row if across else line[0].spot.column
        bold = [value for value in line if value.entry.cell.bold]
        if claim is None or (higher := claim.higher_is_better(label)) is None:
            continue
        sign = 1 if higher else -1
        for value in bold:
            rivals = [
                other
                for other in line
                if other not in bold
                and sign * other.rounded > sign * value.rounded
                and not _NOT_A_RIVAL.search(f"{other.spot.row} {other.spot.column}")
                and (len({part_of(one) for one in bold}) == 1 or part_of(other) == part_of(value))
            ]
            if rivals:
                best = max(rivals, key=lambda other: sign * other.rounded)
                name = best.spot.column if across else best.spot.row
                yield Notice(
                    "wrong-bold",
                    f"{value.spot.file}:{value.spot.line}: {value.number.text} is in bold, but it "
                    f"is not the best {claim.option.key}. That is the cell of {name} on line "
                    f"{best.spot.line}.",
                )
