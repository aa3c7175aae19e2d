"""The same comparison on other choices of items. A gap should not depend on that choice."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from samestep.evals.cells import encode, filled, floats, is_text, merge
from samestep.evals.cleaning import Cleaned
from samestep.evals.integrity import one_file
from samestep.evals.integrity.audit import Bar, Finding
from samestep.evals.measures import MAIN, Measure
from samestep.evals.metric_names import is_right_or_wrong
from samestep.evals.model import Items
from samestep.evals.pairing import Outcome, Pair, compare
from samestep.evals.results import Row
from samestep.model import Bools
from samestep.wording import signed

# A reading explains a gap when less than this much is left: at all, or without significance.
_MOSTLY_GONE, _WEAKENED = 0.5, 0.8
# Where missing items cannot be counted as wrong, this share of them is too many to ignore.
_MANY_MISSING = 0.05
_WRAPPING = " \"'`*()[]"


@dataclass(frozen=True, eq=False)
class Reading:
    """`cause` is the kind of verdict that a gap gets if it is gone under this reading."""

    name: str
    pair: Pair
    cause: Bar | None
    needs_significance: bool = False


def choices(
    sides: Sequence[Cleaned], pair: Pair, measure: Measure, seen_in_training: Bools | None
) -> Iterator[Reading]:
    """`pair` has the items that every file holds, scored or not."""
    scored = pair.scored(measure)
    if (everything := _all_counted(sides, pair, measure)) and len(everything) > scored.sum():
        yield Reading("missing and unscored items counted as wrong", everything, "confounded")
    elif everything is None and (worst := _at_worst(pair, measure)):
        yield Reading("unscored items given the worst score seen", worst, "confounded")
    if lenient := _lenient(pair, measure):
        yield Reading("case and punctuation ignored", lenient, "confounded")
    failed = np.logical_or.reduce([filled(items["status"]) for items in pair.everyone])
    by_benchmark = not any(map(np.any, map(one_file.failed, sides, pair.everyone)))
    empty = [
        rows for items in pair.everyone if (rows := one_file.without_reference(items)) is not None
    ]
    copies = next(
        (rows for items in pair.everyone if (rows := one_file.copies(items)) is not None), None
    )
    suspects: tuple[tuple[str, Bools | None, Bar | None], ...] = (
        ("items with a failed answer left out", failed, None if by_benchmark else "confounded"),
        ("empty references left out", np.logical_or.reduce(empty) if empty else None, "artifact"),
        ("repeated inputs counted once", copies, "artifact"),
        ("items seen in training left out", seen_in_training, "confounded"),
    )
    for name, dropped, cause in suspects:
        if dropped is not None and (dropped & scored).any():
            yield Reading(name, pair.take(~dropped), cause, dropped is copies)


def _all_counted(sides: Sequence[Cleaned], pair: Pair, measure: Measure) -> Pair | None:
    """Every id of any file, with zero where a file has no score. Only a share has such a floor."""
    scores = [floats(side.items[MAIN]) for side in sides]
    if measure.kind != "mean" or not measure.higher_is_better:
        return None
    if any(((values < 0) | (values > 1)).any() for values in scores):
        return None
    if all(len(values) == len(pair) for values in scores):
        frames = [
            items.frame.filter([MAIN, "cluster"]).fillna({MAIN: 0}) for items in pair.everyone
        ]
    else:
        codes, distinct = encode(*(side.items["id"] for side in sides))
        frames = [
            pd.DataFrame({MAIN: np.bincount(own, np.nan_to_num(values), len(distinct))})
            for own, values in zip(codes, scores, strict=True)
        ]
    return Pair.of(list(map(Items, frames)), len(pair.candidate))


def _at_worst(pair: Pair, measure: Measure) -> Pair | None:
    """A score with no floor is often missing where it would be worst, as an infinite error is."""
    scored = pair.scored(measure)
    if measure.kind == "auroc" or scored.all():
        return None
    scores = np.array([floats(items[MAIN]) for items in pair.everyone])
    worst = measure.sign * np.nanmin(measure.sign * scores)
    files = [Items(items.frame.fillna({MAIN: worst})) for items in pair.everyone]
    # What no file could score, such as an item with no reference, is no model's failure.
    rows = ~np.isnan(scores).all(0)
    whole = Pair.of(files, len(pair.candidate), pair.positive).take(rows)
    return whole if len(whole) > scored.sum() else None


def _lenient(pair: Pair, measure: Measure) -> Pair | None:
    """`Paris.` and `(b)` counted as right for `Paris` and `B`. None where that changes nothing."""
    if measure.kind != "mean" or not is_right_or_wrong(measure.name):
        return None
    near = [_near_misses(items) for items in pair.everyone]
    if not any(map(np.any, near)):
        return None
    files = [
        Items(items.frame.filter([MAIN, "cluster"]).assign(**{MAIN: items[MAIN] + rows}))
        for items, rows in zip(pair.everyone, near, strict=True)
    ]
    return Pair.of(files, len(pair.candidate))


def _near_misses(items: Items) -> Bools:
    none = np.zeros(len(items), dtype=np.bool_)
    if not all(name in items and is_text(items[name]) for name in ("label", "prediction")):
        return none
    (labels, answers), values = merge(items.encoded("label"), items.encoded("prediction"))
    (plain,), distinct = encode(
        values.str.lower().str.rstrip(f"{_WRAPPING}.!").str.lstrip(_WRAPPING)
    )
    if len(distinct) == len(values):
        return none
    # Labels such as `a` and `A` differ on purpose.
    is_label = np.bincount(labels, minlength=len(values)) > 0
    alike = (plain[labels] == plain[answers]) & ~is_label[answers] & filled(distinct)[plain[labels]]
    return np.asarray(alike & (floats(items[MAIN]) == 0))


def against(
    readings: Iterator[Reading], measure: Measure, main: Outcome
) -> tuple[list[Row], list[Finding]]:
    rows, findings = [], []
    for reading in readings:
        outcome = compare(reading.pair, measure)
        if outcome is not None:
            rows.append(outcome.row(reading.name, measure.higher_is_better))
        if reading.cause is None or not main.difference.significant:
            continue
        left = outcome.difference.delta / main.difference.delta if outcome else 0
        holds = outcome is not None and outcome.difference.significant
        if left < _MOSTLY_GONE or (not holds and (left < _WEAKENED or reading.needs_significance)):
            becomes = (
                f"the gap is {signed(outcome.difference.delta)}" if outcome else "nothing is left"
            )
            because = (
                f"with {reading.name}, {becomes}{', within noise' * (bool(outcome) and not holds)}"
            )
            message = f"The result depends on which items count: {because}."
            findings.append(Finding("fragile-gap", message, None, reading.cause, because))
    return rows, findings


def unbounded_loss(sides: Sequence[Cleaned], n: int, rows: list[Row]) -> Iterator[Finding]:
    """Many items are missing, and no reading could say what they might have done to the gap."""
    most = max(len(side.items) for side in sides)
    if n < (1 - _MANY_MISSING) * most and not any("counted as wrong" in row.name for row in rows):
        because = f"only {n} of {most} items were scored on both sides"
        yield Finding(
            "fragile-gap",
            f"The gap may depend on what is missing: {because}.",
            None,
            "confounded",
            because,
        )
