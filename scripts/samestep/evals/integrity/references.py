"""Scores so low that the references, or the parsing of answers, are the likelier fault."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from samestep.evals.cells import filled, floats, is_text, same
from samestep.evals.integrity.audit import Finding
from samestep.evals.measures import MAIN, Measure
from samestep.evals.metric_names import is_right_or_wrong
from samestep.evals.model import Items
from samestep.evals.pairing import Pair
from samestep.evals.results import Action
from samestep.wording import listing, number

_FEWEST_FOR_A_PATTERN = 20
# With more distinct references than letters, the items are not a choice among them.
_MOST_CHOICES = 26
# Well below chance is under this share of it, and by this many standard errors.
_SHARE_OF_CHANCE, _ERRORS = 0.75, 3


def findings(pair: Pair, measure: Measure, names: Sequence[str]) -> list[Finding]:
    """Either sign alone can be a hard set. With both, the higher score need not be the better."""
    labelled = next((items for items in pair.everyone if "label" in items), None)
    if labelled is None or not is_text(labelled["label"]):
        return []
    unreachable = list(_unreachable(pair, labelled))
    choices = int(filled(labelled.encoded("label")[1]).sum())
    each = measure.per_item
    if not (each and is_right_or_wrong(each.name) and 1 < choices <= _MOST_CHOICES):
        return unreachable
    files = zip(pair.everyone, names, strict=True)
    low = [name for items, name in files if _is_below(items, 1 / choices)]
    if not low:
        return unreachable
    because = f"{listing(low, 3)} {'is' if len(low) == 1 else 'are'} well below chance"
    below = Finding(
        "below-chance",
        f"{because}: a guess among the {choices} references would get {number(1 / choices, 2)}. "
        "The references may be shifted or swapped, or the answers misparsed.",
        Action("Read a few wrong answers beside their references: --examples 5.", "no new runs"),
        because=because,
    )
    if len(low) == len(names):
        unreachable = [replace(finding, bars="confounded") for finding in unreachable]
    return [*unreachable, below]


def _is_below(items: Items, chance: float) -> bool:
    scores = floats(items[MAIN])[filled(items[MAIN])]
    margin = _ERRORS * (chance * (1 - chance) / max(len(scores), 1)) ** 0.5
    return len(scores) > 0 and scores.mean() < min(_SHARE_OF_CHANCE * chance, chance - margin)


def _unreachable(pair: Pair, labelled: Items) -> Iterator[Finding]:
    """A common reference that no answer ever equals is more often misspelt than hard."""
    if not all("prediction" in items for items in pair.everyone):
        return
    codes, values = labelled.encoded("label")
    sizes = np.bincount(codes)
    credit = np.bincount(codes, sum(floats(items[MAIN]) != 0 for items in pair.everyone))
    for at in np.flatnonzero((sizes >= max(_FEWEST_FOR_A_PATTERN, len(pair) / 50)) & (credit == 0)):
        value = values.iloc[at]
        if value and not any(same(items["prediction"], value).any() for items in pair.everyone):
            # Labels of -1 against predictions of 0 are one class, written in two ways.
            usual = [items["prediction"][codes == at].mode().iloc[0] for items in pair.everyone]
            respelt = len(set(usual)) == 1 and usual[0] and not same(values, usual[0]).any()
            why = (
                f"They are mostly answered {usual[0][:40]!r}, which is no reference."
                if respelt
                else "It may be a fault in the references or the parsing."
            )
            yield Finding(
                "unreachable-reference",
                f"No answer ever equals the reference {value[:40]!r}, so all its {sizes[at]} items "
                f"are wrong for every model. {why}",
                Action(f"Read a few items whose reference is {value[:40]!r}.", "no new runs"),
                "confounded" if respelt else None,
                f"the references may be wrong, as no answer ever equals {value[:40]!r}",
            )
