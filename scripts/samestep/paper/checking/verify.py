"""Check every number in a paper's tables against the logs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from samestep.notices import Guess, Notice
from samestep.paper.checking.captions import places_in, read_caption
from samestep.paper.checking.cautions import cautions, wrong_bold
from samestep.paper.checking.claims import Claim, claims_of
from samestep.paper.checking.deltas import Delta, Value, check_deltas
from samestep.paper.checking.findings import Check, Outcome, Spot, Unchecked, Verification
from samestep.paper.checking.matching import Matcher, Part, Pins
from samestep.paper.checking.run_labels import RunNames
from samestep.paper.checking.settling import settle
from samestep.paper.checking.spreads import check_spreads
from samestep.paper.checking.subjects import Library
from samestep.paper.checking.words import squashed
from samestep.paper.provenance import Provenance, read_provenance
from samestep.paper.reading.grid import Paper, Table
from samestep.paper.reading.layout import Entry, Line, lay_out

_Cells = Mapping[Entry, tuple[Part, Spot]]


def verify(paper: Paper, library: Library) -> Verification:
    names = RunNames(library.subjects)
    settings = library.project.settings.get("paper", {})
    outcomes: list[Outcome] = []
    for table in paper.tables:
        own = settings.get("tables", {}).get(table.label, {})
        if own is not None:
            outcomes += _check_table(table, library, names, [settings, own])
    if not any(isinstance(outcome, Check) for outcome in outcomes):
        why = "No number could be matched to these runs" if paper.tables else "It has no table"
        outcomes.append(Notice("nothing-checked", f"{why}, so nothing was checked."))
    return Verification(len(paper.tables), [*outcomes, *paper.warnings, *library.warnings])


def _check_table(
    table: Table, library: Library, names: RunNames, settings: Sequence[Mapping[str, Any]]
) -> Iterator[Outcome]:
    origin, lines = read_provenance(table.comments), lay_out(table)
    pins = _exported_pins(origin, library) if origin else _declared_pins(settings, library)
    exported, caption = origin is not None, read_caption(table.caption, origin is not None)
    if stated := places_in(str(settings[-1].get("at", ""))):
        caption = replace(caption, place=stated[0])
    matcher = Matcher(names, pins, caption)
    cells = {
        entry: (matcher.part(entry, line), _spot(entry, line))
        for line in lines
        for entry in line.entries
    }
    matched, reasons = [], {}
    for entry, (part, spot) in cells.items():
        if part == "value" and entry.written and entry.written.value:
            match = matcher.match(entry, lines[entry.row])
            matched.append((entry, spot, entry.written.value, match))
            reasons[entry] = match.reason
    claims = claims_of(matched, caption, exported)
    named = set(pins.runs.values())
    settle(claims, caption, exported, pinned=all(one.option.subject in named for one in claims))

    reasons |= {claim.entry: _excused(claim) for claim in claims if claim.excuse}
    sound = {claim.entry: claim for claim in claims if not claim.excuse}
    values = [Value(entry, spot, number, sound.get(entry)) for entry, spot, number, _ in matched]
    yield from _values(cells, sound, reasons)
    yield from _counts(cells, list(sound.values()), exported)
    yield from check_spreads(list(sound.values()), caption)
    yield from check_deltas(list(_deltas(cells, lines)), values, exported)
    yield from cautions(claims, f"{table.file}:{table.line}")
    yield from wrong_bold(values, lines)
    yield from () if exported else _guesses(list(sound.values()), pins)


def _spot(entry: Entry, line: Line) -> Spot:
    return Spot(entry.cell.file, entry.cell.line, line.label or line.first, " ".join(entry.heading))


def _declared_pins(settings: Sequence[Mapping[str, Any]], library: Library) -> Pins:
    runs = {str(label): run for one in settings for label, run in one.get("runs", {}).items()}
    return Pins(
        {label: library.named(run) if run else None for label, run in runs.items()},
        {str(label): key for one in settings for label, key in one.get("metrics", {}).items()},
    )


def _exported_pins(origin: Provenance, library: Library) -> Pins:
    if origin.of_evaluations:
        from samestep.paper.checking.evaluations import reanalysed

        return Pins(reanalysed(origin, library.specs), origin.columns, closed=True)
    found = {label: library.exported(label, sources) for label, sources in origin.rows.items()}
    return Pins({label: one for label, one in found.items() if one}, origin.columns, closed=True)


def _excused(claim: Claim) -> str:
    check = claim.check(claim.spot, "value", claim.number, claim.held.value)
    return f"{check.run} has {check.metric} {check.expected} {check.how}, but {claim.excuse}"


def _values(
    cells: _Cells, sound: Mapping[Entry, Claim], reasons: Mapping[Entry, str]
) -> Iterator[Outcome]:
    """The values, and every number that no other check will speak of."""
    for entry, (part, spot) in cells.items():
        written = entry.written
        if part == "setting":
            continue
        if written is None or (written.value is None and part != "interval"):
            yield Unchecked(spot, entry.cell.text, "it is not a plain number")
        elif claim := sound.get(entry):
            check = claim.check(spot, "value", claim.number, claim.held.value)
            seeds = len(claim.held.values)
            how = check.how + f", as the mean of {seeds} seeds" * (seeds > 1)
            yield replace(check, how=how, note=claim.note)
            for number in (*written.others, *(() if written.delta else written.interval or ())):
                yield Unchecked(spot, number.text, "it is not clear what this number is")
        elif part == "value":
            yield Unchecked(spot, entry.cell.text, reasons[entry] or "the run has no such values")
        elif part == "interval" and not _delta_before(entry, cells):
            yield Unchecked(spot, entry.cell.text, "only intervals of differences are checked")
        elif part == "delta":
            for number in filter(None, (written.spread, written.delta, *written.others)):
                yield Unchecked(spot, number.text, "it is not clear what this number is")


def _delta_before(entry: Entry, cells: _Cells) -> bool:
    before = [one for one in cells if one.row == entry.row and one.column < entry.column]
    return bool(before) and cells[before[-1]][0] == "delta"


def _deltas(cells: _Cells, lines: Sequence[Line]) -> Iterator[Delta]:
    for entry, (part, spot) in cells.items():
        written = entry.written
        number = written and (written.value if part == "delta" else written.delta)
        if written and number and part in ("value", "delta"):
            after = [one for one in lines[entry.row].entries if one.column > entry.column][:1]
            holders = [
                entry,
                *(one for one in after if part == "delta" and cells[one][0] == "interval"),
            ]
            intervals = (
                (cells[one][1], one.written.interval)
                for one in holders
                if one.written and one.written.interval
            )
            yield Delta(entry, spot, number, next(intervals, None))


def _counts(cells: _Cells, claims: Sequence[Claim], exported: bool) -> Iterator[Outcome]:
    for entry, (part, spot) in cells.items():
        if part not in ("seeds", "items") or not entry.written or not entry.written.value:
            continue
        claim = next((claim for claim in claims if claim.entry.row == entry.row), None)
        known = claim and (
            len(claim.held.values) if part == "seeds" else claim.option.subject.items
        )
        if claim and known:
            kind: Any = part
            check = claim.check(spot, kind, entry.written.value, known, f"the number of {part}")
            # In a typed table, a bare `n` can be anything.
            if check.agrees or exported or len(spot.column) > 1:
                yield check
                continue
        yield Unchecked(spot, entry.cell.text, "it is not a count that these runs settle")


def _guesses(claims: Sequence[Claim], pins: Pins) -> Iterator[Guess]:
    for claim in claims:
        run, metric = (
            (claim.spot.column, claim.spot.row)
            if claim.match.across
            else (claim.spot.row, claim.spot.column)
        )
        subject, key = claim.option.subject, claim.option.key
        if squashed(run) != squashed(subject.name) and subject not in pins.runs.values():
            yield Guess(
                run or f"Line {claim.spot.line}", subject.name, "paper.runs in samestep.yaml"
            )
        if squashed(metric) != squashed(key) and key not in pins.metrics.values():
            yield Guess(metric, key, "paper.metrics in samestep.yaml")
