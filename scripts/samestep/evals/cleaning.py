"""From the rows of a file to one row an item: duplicates count once, and repeats are averaged."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from samestep.evals.cells import encode, filled, floats, is_text, repeated
from samestep.evals.measures import MAIN
from samestep.evals.model import Evaluation, Items
from samestep.model import Bools, Floats, Indices

# What belongs to one attempt at an item, and means nothing for an average of attempts.
_PER_ATTEMPT = ("prediction", "margin", "probability", "confidence", "fingerprint", "repeat")


@dataclass(frozen=True, eq=False)
class Cleaned:
    """`rows` are the file's own, and `items` have distinct ids."""

    evaluation: Evaluation
    rows: Items
    items: Items
    without_id: int = 0
    identical: tuple[str, ...] = ()
    conflicting: tuple[str, ...] = ()
    repeats: int = 1
    # Whether rows were taken for repeats only because every id has as many.
    unnumbered: bool = False
    # How many attempts failed in each way.
    failures: dict[str, int] = field(default_factory=dict)
    # The scores of the rows that were dropped as copies.
    copied: Floats = field(default_factory=lambda: np.zeros(0))


def clean(evaluation: Evaluation, rows: Items) -> Cleaned:
    items = rows.take(filled(rows["id"]))
    without_id = len(rows) - len(items)
    identical: tuple[str, ...] = ()
    conflicting: tuple[str, ...] = ()
    repeats, attempts, unnumbered, copied = 1, items, False, np.zeros(0)
    if not np.diff(np.sort(items.id_hashes)).all():
        keys = ids = items.encoded("id")[0]
        if "repeat" in items:
            (turns,), _ = encode(items["repeat"])
            (keys,), _ = encode(pd.Series(ids * len(items) + turns))
        kept, copies, clashes = _duplicates(items, keys)
        # Several samples for every problem, as HumanEval's tools write them, are not numbered.
        unnumbered = bool(clashes.any() and np.ptp(np.bincount(keys)) == 0)
        if unnumbered:
            kept[:], copies[:], clashes[:] = True, False, False
        identical, conflicting = items.ids(copies), items.ids(clashes)
        copied = floats(items[MAIN])[copies]
        items = attempts = items.take(kept)
        (ids,), distinct = encode(items["id"])
        if len(distinct) < len(items):
            items, repeats = _average(items, ids), int(np.bincount(ids).max())
    status = attempts["status"][filled(attempts["status"]) | ~filled(attempts[MAIN])]
    failures = {str(kind) or "no score": int(n) for kind, n in status.value_counts().items()}
    return Cleaned(
        evaluation,
        rows,
        items,
        without_id,
        identical,
        conflicting,
        repeats,
        unnumbered,
        failures,
        copied,
    )


def _duplicates(items: Items, keys: Indices) -> tuple[Bools, Bools, Bools]:
    """The rows to keep, the rows that are mere copies, and the rows that contradict another."""
    scored = filled(items[MAIN])
    # A failed attempt that was later retried contradicts nothing.
    live = scored | (np.bincount(keys, scored)[keys] == 0)
    shared = live & (np.bincount(keys, live)[keys] > 1)
    compared = [name for name in (MAIN, "label", "prediction", "content") if name in items]
    versions = items.frame.loc[shared, compared].assign(key=keys[shared]).drop_duplicates()
    clashes = np.isin(keys, versions["key"][versions["key"].duplicated()].to_numpy())
    kept = np.zeros(len(items), dtype=np.bool_)
    kept[np.flatnonzero(live)[np.unique(keys[live], return_index=True)[1]]] = True
    return kept & ~clashes, ~kept & ~clashes, clashes


def _average(items: Items, ids: Indices) -> Items:
    raters = [f"rater:{name}" for name in items.names("rater")]
    frame = items.take(~repeated(ids)).frame.drop(columns=[*_PER_ATTEMPT, *raters], errors="ignore")
    means = {}
    for name in frame.columns:
        if name.startswith(("score:", "cost", MAIN)) and not is_text(items[name]):
            values = floats(items[name])
            known = ~np.isnan(values)
            with np.errstate(invalid="ignore"):
                means[name] = np.bincount(ids, np.where(known, values, 0)) / np.bincount(ids, known)
    failed = np.flatnonzero(filled(items["status"]))
    shown = np.flatnonzero(~repeated(ids))
    shown[ids[failed]] = failed
    return Items(frame.assign(**means, status=items["status"].take(shown).reset_index(drop=True)))
