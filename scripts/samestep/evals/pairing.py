"""The same items on both sides, in the same order, and the difference between the sides."""

import functools
import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from samestep.curves import seeds
from samestep.evals.cells import Column, encode, filled, floats, merge, rising, same, shuffled
from samestep.evals.measures import Measure
from samestep.evals.model import Items
from samestep.evals.results import Row
from samestep.evals.stats import f1, paired, ranking
from samestep.evals.stats.paired import Difference
from samestep.model import Bools, Floats, Indices

Covers = Literal["seeds", "assumed-seed-spread", "items"]


@dataclass(frozen=True, eq=False)
class Pair:
    """Each side's seeds, row for row. Without a baseline, that side is empty."""

    candidate: tuple[Items, ...]
    baseline: tuple[Items, ...]
    # The positive one of two classes.
    positive: str = ""

    @classmethod
    def of(cls, files: Sequence[Items], candidates: int, positive: str = "") -> "Pair":
        """The first `candidates` files against the rest."""
        return cls(tuple(files[:candidates]), tuple(files[candidates:]), positive)

    def __len__(self) -> int:
        return len(self.candidate[0])

    @property
    def everyone(self) -> tuple[Items, ...]:
        return *self.candidate, *self.baseline

    def take(self, rows: Bools | Indices) -> "Pair":
        candidate, baseline = (
            tuple(items.take(rows) for items in side) for side in (self.candidate, self.baseline)
        )
        return Pair(candidate, baseline, self.positive)

    def column(self, name: str) -> Column | None:
        """Something known of the items themselves, from whichever file has it."""
        return next((items[name] for items in self.everyone if name in items), None)

    def scored(self, measure: Measure) -> Bools:
        masks = [filled(items[measure.column]) for items in self.everyone]
        if measure.kind == "auroc":
            masks += [filled(items["label"]) for items in self.everyone]
        return np.asarray(np.logical_and.reduce(masks))

    @functools.cached_property
    def clusters(self) -> Indices | None:
        column = self.column("cluster")
        if column is None:
            return None
        (codes,), distinct = encode(column)
        # An item with no cluster stands alone.
        return np.asarray(np.where(filled(column), codes, len(distinct) + np.arange(len(codes))))


def join(files: Sequence[Items]) -> tuple[list[Items], list[Bools]]:
    """The items that all the files have, in the first one's order, and which rows those were."""
    if (reordered := _in_one_order(files)) is not None:
        return reordered, [np.ones(len(items), dtype=np.bool_) for items in files]
    codes, distinct = encode(*(items["id"] for items in files))
    everywhere = np.bincount(np.concatenate(codes)) == len(files)
    joined = []
    for items, own in zip(files, codes, strict=True):
        row = np.zeros(len(distinct), dtype=np.intp)
        row[own] = np.arange(len(own))
        joined.append(items.take(row[everywhere]))
    return joined, [everywhere[own] for own in codes]


def _in_one_order(files: Sequence[Items]) -> list[Items] | None:
    """The quick way, for the usual case that the files hold the same ids. Otherwise None."""
    first, *others = files
    result = [first]
    for items in others:
        if len(items) != len(first):
            return None
        if not np.array_equal(items.id_hashes, first.id_hashes):
            items = _ordered_like(items, first)
        if not same(items["id"], first["id"]).all():
            return None
        result.append(items)
    return result


def _ordered_like(items: Items, first: Items) -> Items:
    rows, names = np.empty(len(first), dtype=np.intp), list(items.frame.columns)
    with ThreadPoolExecutor(2) as pool:
        theirs, own = pool.map(rising, (first.id_hashes, items.id_hashes))
        rows[theirs] = own
        columns = pool.map(lambda column: shuffled(column, rows), [items[n] for n in names])
        return Items(pd.DataFrame(dict(zip(names, columns, strict=True)), copy=False))


def contributions(items: Items, measure: Measure, positive: str = "") -> Floats | None:
    """A number for each item whose mean is the metric, and whose spread is its uncertainty.

    None where the metric is undefined, as AUROC is on items of one class.
    """
    if measure.kind == "auroc":
        levels = items.levels(positive)
        return ranking.contributions(levels) if levels else None
    if measure.kind in ("f1", "f1_macro"):
        (labels, predictions), names = merge(items.encoded("label"), items.encoded("prediction"))
        return f1.contributions(labels, predictions, _averaged(names, labels, measure, positive))
    values = floats(items[measure.column])
    if measure.kind == "rmse" and (root := math.sqrt(values.mean())) > 0:
        return root / 2 + values / (2 * root)
    return values


def _averaged(names: Column, labels: Indices, measure: Measure, positive: str) -> Bools:
    """An answer that is no label, such as `[invalid]`, is wrong but is not one more class."""
    if measure.kind == "f1":
        return same(names, positive)
    return np.asarray(np.bincount(labels, minlength=len(names)) > 0)


def value_of(items: Items, measure: Measure, positive: str = "") -> float | None:
    """The metric over whichever of these rows were scored."""
    scored = Pair((items,), ()).scored(measure)
    if not scored.any():
        return None
    if measure.kind == "mean":
        return float(floats(items[measure.column])[scored].mean())
    parts = contributions(items.take(scored), measure, positive)
    return None if parts is None else float(parts.mean())


def item_scores(side: Sequence[Items], measure: Measure) -> Floats:
    """Each item's score, averaged over the seeds."""
    return _mean([floats(items[measure.column]) for items in side])


def _mean(arrays: Sequence[Floats]) -> Floats:
    return arrays[0] if len(arrays) == 1 else np.mean(arrays, axis=0)


@dataclass(frozen=True)
class Outcome:
    """Each seed's value, and the difference. `on_items` leaves out the spread between seeds."""

    candidate: tuple[float, ...]
    baseline: tuple[float, ...]
    difference: Difference
    on_items: Difference
    n: int | None
    covers: Covers = "items"

    def row(self, name: str, higher_is_better: bool, task: str = "") -> Row:
        values = (float(np.mean(side)) for side in (self.candidate, self.baseline))
        found = self.difference
        figures = found.delta, found.interval, found.p_value, self.n
        return Row(name, next(values), next(values), *figures, higher_is_better, task)


def compare(pair: Pair, measure: Measure) -> Outcome | None:
    """On the items that every file scored. None where that leaves the metric undefined."""
    pair = pair.take(pair.scored(measure))
    if len(pair) == 0:
        return None
    found = (contributions(items, measure, pair.positive) for items in pair.everyone)
    parts = [part for part in found if part is not None]
    if len(parts) < len(pair.everyone):
        return None
    first, second = parts[: len(pair.candidate)], parts[len(pair.candidate) :]
    on_items = _exact(pair, measure, parts) or paired.of_means(
        _mean(first), _mean(second), pair.clusters
    )
    candidate, baseline = (tuple(float(part.mean()) for part in side) for side in (first, second))
    across, covers = across_seeds(candidate, baseline)
    difference = on_items if across is None else _more_cautious(on_items, across)
    return Outcome(candidate, baseline, difference, on_items, len(pair), covers)


def row_of(pair: Pair, measure: Measure, name: str) -> Row | None:
    """The comparison as a row; with no baseline, the candidate's value alone."""
    if pair.baseline:
        outcome = compare(pair, measure)
        return outcome.row(name, measure.higher_is_better) if outcome else None
    pair = pair.take(pair.scored(measure))
    values = [value_of(items, measure, pair.positive) for items in pair.candidate]
    if not (known := [value for value in values if value is not None]):
        return None
    return Row(name, float(np.mean(known)), n=len(pair), higher_is_better=measure.higher_is_better)


def _exact(pair: Pair, measure: Measure, parts: list[Floats]) -> Difference | None:
    """The methods made for a metric, which need independent items and one seed a side."""
    if len(parts) > 2 or pair.clusters is not None or measure.kind in ("mean", "rmse"):
        return None
    candidate, baseline = pair.everyone
    (labels, theirs), _ = merge(candidate.encoded("label"), baseline.encoded("label"))
    if (labels != theirs).any():
        return None
    if measure.kind == "auroc":
        return ranking.delong(candidate.equals("label", pair.positive), *parts)
    codes, names = merge(
        candidate.encoded("label"), candidate.encoded("prediction"), baseline.encoded("prediction")
    )
    return f1.resampled(
        codes[0], codes[1], codes[2], _averaged(names, codes[0], measure, pair.positive)
    )


def across_seeds(
    candidate: Sequence[float], baseline: Sequence[float]
) -> tuple[Difference | None, Covers]:
    """Welch's test. A side with one seed is taken to vary as much as the other."""
    if (found := seeds.difference(candidate, baseline)) is None:
        return None, "items"
    estimate, covers = found
    figures = estimate.interval(), estimate.p_value, estimate.se, estimate.df
    return Difference(estimate.value, "t test over seeds", *figures), covers


def _more_cautious(on_items: Difference, across: Difference) -> Difference:
    """A recipe has to beat both kinds of noise."""
    if on_items.interval is None or on_items.p_value is None:
        return on_items
    assert across.interval is not None and across.p_value is not None
    wider = max(on_items, across, key=lambda one: np.ptp(one.interval or 0))
    return replace(
        wider,
        method=f"the more cautious of a {across.method} and a test over items",
        p_value=max(on_items.p_value, across.p_value),
    )
