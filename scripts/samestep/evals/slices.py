"""Where a difference comes from: the metric in each class, task or other group of items."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Literal

import numpy as np

from samestep import wording
from samestep.errors import SamestepError
from samestep.evals.cells import Column, encode, filled, floats, is_text, natural, same
from samestep.evals.integrity.audit import Finding
from samestep.evals.measures import Measure
from samestep.evals.pairing import Pair, compare, item_scores
from samestep.evals.readers.context import MOST_SLICES
from samestep.evals.results import Action, Slice
from samestep.evals.stats import paired
from samestep.evals.stats.paired import Difference
from samestep.model import Floats, Indices
from samestep.stats import ALPHA, Estimate, benjamini_hochberg, holm
from samestep.wording import number, signed

_MOST_COLUMNS = 8
_MOST_VALUES = 5000
# A gain comes from one slice when the other items keep less than this share of it.
_LEFT_FOR_THE_REST = 0.25


@dataclass(frozen=True, eq=False)
class Grouping:
    column: str
    values: list[str]
    codes: Indices

    def __iter__(self) -> Iterator[tuple[str, Indices]]:
        order = np.argsort(self.codes.astype(np.int16), kind="stable")
        rows = np.split(order, np.cumsum(np.bincount(self.codes, minlength=len(self.values)))[:-1])
        groups = [group for group in zip(self.values, rows, strict=True) if len(group[1])]
        return iter(sorted(groups, key=lambda group: natural(group[0])))


def groupings(pair: Pair, declared: Sequence[str], has_classes: bool) -> list[Grouping]:
    """The columns that were asked for, or else those that describe the items, not the answers."""
    if declared:
        return [_grouping(name, _declared(pair, name)) for name in dict.fromkeys(declared)]
    names = dict.fromkeys(name for items in pair.everyone for name in items.names("field"))
    columns = {"label": "label"} if has_classes else {}
    for name in sorted(names, key=lambda name: name != "task"):
        first, *others = (i[f"field:{name}"] for i in pair.everyone if f"field:{name}" in i)
        # A column that only one file has may be something that its model produced.
        if len(others) == len(pair.everyone) - 1 and all(same(first, o).all() for o in others):
            columns.setdefault(name, f"field:{name}")
    found: list[Grouping] = []
    for name, column in columns.items():
        codes, values = pair.candidate[0].encoded(column)
        # A field that only some tasks have would set those against the rest.
        few = len(values) <= (_MOST_VALUES if name in ("label", "task") else MOST_SLICES)
        usable = few and len(values) > 1 and filled(values)[codes].mean() > 0.9
        if usable and not any(np.array_equal(codes, other.codes) for other in found):
            found.append(Grouping(name, _names(values), codes))
    return found[:_MOST_COLUMNS]


def _declared(pair: Pair, name: str) -> Column:
    for key in (f"field:{name}", name if name in ("label", "cluster", "status") else ""):
        if (column := pair.column(key)) is not None:
            return column
    known = {name for items in pair.everyone for name in items.names("field")}
    known |= {"label"} if pair.column("label") is not None else set()
    raise SamestepError(
        f"There is no column {name!r} to slice by. "
        + (f"Try {wording.listing(sorted(known), 15)}." if known else "The files have none."),
        "no-such-column",
    )


def _names(values: Column) -> list[str]:
    return [value or "(blank)" for value in values.tolist()]


def _grouping(name: str, column: Column) -> Grouping:
    if not is_text(column):
        values = floats(column)
        known = values[filled(column)]
        bounds = np.unique(np.quantile(known, [0, 0.25, 0.5, 0.75, 1])) if len(known) else known
        names = [f"{number(low, 4)} to {number(high, 4)}" for low, high in pairwise(bounds)]
        codes = np.where(np.isnan(values), len(names), np.searchsorted(bounds[1:-1], values))
        return Grouping(name, [*names, "(blank)"], codes)
    (codes,), distinct = encode(column)
    if len(distinct) > _MOST_VALUES:
        raise SamestepError(f"Column {name!r} has {len(distinct)} values, too many to slice by.")
    return Grouping(name, _names(distinct), codes)


def turns(pair: Pair, measure: Measure) -> Floats | None:
    """1 for each item that was fixed and -1 for each that broke, if all are right or wrong."""
    if not pair.baseline or (each := measure.per_item) is None:
        return None
    first, second = item_scores(pair.candidate, each), item_scores(pair.baseline, each)
    return (
        each.sign * (first - second)
        if paired.is_binary(first) and paired.is_binary(second)
        else None
    )


def counted(turned: Floats | None, rows: Indices | slice = slice(None)) -> dict[str, Any]:
    if turned is None:
        return {}
    own = turned[rows]
    return {"fixed": int((own > 0).sum()), "broken": int((own < 0).sum())}


def compare_slices(
    pair: Pair, measure: Measure, groups: Sequence[Grouping], declared: bool, turned: Floats | None
) -> tuple[list[Slice], Literal["Holm", "Benjamini-Hochberg"] | None]:
    """Declared slices and tasks are gates, so none may be flagged falsely; the rest is a search."""
    found = [
        replace(one, **counted(turned, rows))
        for grouping in groups
        for one, rows in _slices(pair, measure, grouping)
    ]
    tested = {at: one.p_value for at, one in enumerate(found) if one.p_value is not None}
    strict = declared or any(grouping.column == "task" for grouping in groups)
    adjusted = (holm if strict else benjamini_hochberg)(list(tested.values()))
    for at, p in zip(tested, adjusted.tolist(), strict=True):
        gain = measure.sign * found[at].delta if p < ALPHA else 0
        found[at] = replace(found[at], p_adjusted=p, regressed=gain < 0, improved=gain > 0)
    return found, None if not found else "Holm" if strict else "Benjamini-Hochberg"


def _slices(pair: Pair, measure: Measure, grouping: Grouping) -> Iterator[tuple[Slice, Indices]]:
    # F1 and AUROC mean nothing inside one class, and are slow over very many slices.
    whole = measure.kind != "mean" and grouping.column != "label" and bool(pair.baseline)
    whole &= len(grouping.values) <= MOST_SLICES
    if whole:
        for value, rows in grouping:
            if outcome := compare(pair.take(rows), measure):
                values = float(np.mean(outcome.candidate)), float(np.mean(outcome.baseline))
                yield _slice(grouping, value, measure, len(rows), *values, outcome.on_items), rows
    elif (each := measure.per_item) is not None:
        first = item_scores(pair.candidate, each)
        second = item_scores(pair.baseline, each) if pair.baseline else None
        for value, rows in grouping:
            clusters = None if pair.clusters is None else pair.clusters[rows]
            if second is None:
                difference, theirs = _against_rest(first, rows, pair.clusters), None
            else:
                difference = paired.of_means(first[rows], second[rows], clusters)
                theirs = float(second[rows].mean())
            ours = float(first[rows].mean())
            yield _slice(grouping, value, each, len(rows), ours, theirs, difference), rows


def _slice(
    grouping: Grouping,
    value: str,
    measure: Measure,
    n: int,
    candidate: float,
    baseline: float | None,
    found: Difference,
) -> Slice:
    figures = found.delta, found.interval, found.p_value
    return Slice(grouping.column, value, measure.name, n, candidate, baseline, *figures)


def _against_rest(values: Floats, rows: Indices, clusters: Indices | None) -> Difference:
    """A slice's mean minus that of the other items, under the spread of all of them."""
    n, inside = len(values), len(rows)
    if inside == n:
        return Difference(0.0, "")
    delta = float((values[rows].mean() - values.mean()) * n / (n - inside))
    whole = paired.mean_estimate(values, clusters)
    # The normal approximation needs a fair number of items on both sides.
    if whole is None or whole.se == 0 or min(inside, n - inside) < 20:
        return Difference(delta, "")
    estimate = Estimate(delta, whole.se * n / (inside * (n - inside)) ** 0.5, whole.df)
    return Difference(delta, "", estimate.interval(), estimate.p_value)


def hidden_regressions(found: Sequence[Slice], gain: float) -> Iterator[Finding]:
    """`gain` is the headline difference, positive when the candidate is better."""
    worse = sorted((one for one in found if one.regressed), key=lambda one: -abs(one.delta))
    if gain >= 0 and worse:
        named = wording.listing((f"{_named(s)} ({signed(s.delta)}, n = {s.n})" for s in worse), 4)
        yield Finding(
            "hidden-regression",
            f"The headline hides a regression in {named}.",
            Action(f"Read the items that broke in {_named(worse[0])}.", "no new runs"),
            because=f"{_named(worse[0])} got worse",
        )


def single_source(
    pair: Pair, measure: Measure, groups: Sequence[Grouping], found: Sequence[Slice]
) -> Iterator[Finding]:
    """A gain that is gone without one slice, where that slice does differ from the rest."""
    if (each := measure.per_item) is None:
        return
    gains = each.sign * (item_scores(pair.candidate, each) - item_scores(pair.baseline, each))
    if gains.mean() <= 0:
        return
    for grouping in groups:
        best = int(np.bincount(grouping.codes, gains).argmax())
        inside = grouping.codes == best
        if (
            inside.mean() > 0.5
            or (rest := gains[~inside].mean()) > _LEFT_FOR_THE_REST * gains.mean()
        ):
            continue
        p_value = _against_rest(gains, np.flatnonzero(inside), pair.clusters).p_value
        if p_value is not None and p_value * len(found) < ALPHA:
            name = f"{grouping.column} = {grouping.values[best]}"
            yield Finding(
                "one-slice",
                f"The gain comes from {name} ({inside.sum()} items): on the other "
                f"{(~inside).sum()}, {each.name} moves by {signed(each.sign * rest)}.",
                because=f"the gain comes from {name}",
            )
            return


def _named(one: Slice) -> str:
    return f"{one.column} = {one.value}"
