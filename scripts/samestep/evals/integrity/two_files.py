"""Faults that show when two files are laid side by side."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from samestep.errors import SamestepError
from samestep.evals.cells import filled, floats, is_text, same
from samestep.evals.cleaning import Cleaned
from samestep.evals.integrity.audit import Finding, some, these
from samestep.evals.measures import MAIN
from samestep.evals.model import Items
from samestep.evals.pairing import Pair
from samestep.evals.results import Action
from samestep.model import Bools
from samestep.wording import count

_PAGE_SIZES = (10, 20, 25, 50, 100, 200, 250, 500, 1000, 2000, 5000, 10_000)
# With this share of the references changed, equal ids no longer mean equal items.
_OTHER_ITEMS = 0.2


def item_mismatch(
    sides: Sequence[Cleaned], names: Sequence[str], common: Sequence[Bools]
) -> Iterator[Finding]:
    """`common` marks, in each file, the items that all the files have."""
    n = int(common[0].sum())
    extra = [side.items.ids(~shared) for side, shared in zip(sides, common, strict=True)]
    every = dict.fromkeys(itertools.chain(*extra))
    for side, name, own in zip(sides, names, extra, strict=True):
        held = {*own, *side.conflicting}
        if lacking := tuple(one for one in every if one not in held):
            yield Finding(
                "item-mismatch",
                f"{name} lacks {count(len(lacking), 'item')} that another file has "
                f"({some(lacking)}).{_respelt(lacking, own)} The delta is on the {n} in common.",
                Action(f"Rerun {name} on {these(lacking)}.", "part of an evaluation", lacking),
            )
            first = any(len(shared) > n and shared[:n].all() for shared in common)
            if not own and (first or n in _PAGE_SIZES) and 10 * len(lacking) > n:
                how = "the first" if first else "exactly"
                yield Finding(
                    "partial-file",
                    f"{name} holds {how} {n} of {n + len(lacking)} items, like one page "
                    "of an export, or a run that was limited or cut short.",
                )


def _respelt(lacking: Sequence[str], own: Sequence[str]) -> str:
    def loose(one: str) -> str:
        return one.lower().removesuffix(".0").lstrip("0")

    theirs = {loose(one): one for one in own[:10_000]}
    twin = next((one for one in lacking[:10_000] if loose(one) in theirs), None)
    return f" Ids are text, so {twin!r} is not {theirs[loose(twin)]!r}." if twin else ""


def nothing_in_common(sides: Sequence[Cleaned]) -> SamestepError:
    first, last = (tuple(side.items["id"][:10_000].tolist()) for side in (sides[0], sides[-1]))
    return SamestepError(
        f"{sides[0].evaluation.path} (ids {some(first) or 'none'}) and {sides[-1].evaluation.path} "
        f"(ids {some(last) or 'none'}) have no item in common, so their scores cannot be compared."
        f"{_respelt(first, last)} Evaluate both on the same items, or name the column that "
        "identifies an item with --column id=NAME.",
        "no-common-items",
    )


def joined_by_row(sides: Sequence[Cleaned], pair: Pair) -> Iterator[Finding]:
    """Without ids, rows are paired in order, which only matching references can vouch for."""
    if not any(side.evaluation.ids_are_rows for side in sides):
        return
    if len({len(side.rows) for side in sides}) > 1:
        raise SamestepError(
            f"{sides[0].evaluation.path} and {sides[-1].evaluation.path} differ in length and have "
            "no ids, so their rows cannot be paired. Name the id column with --column id=NAME.",
            "no-common-items",
        )
    if pair.baseline and differing(pair, "label") is None:
        because = "rows were paired by their order, which nothing in the files confirms"
        action = Action("Save an id with each row, or name one: --column id=NAME.", "no new runs")
        yield Finding("missing-ids", f"With no ids, {because}.", action, "confounded", because)


def differing(pair: Pair, column: str) -> Bools | None:
    """The items on which the files disagree in a column. None unless both sides have it."""
    if not all(any(column in items for items in side) for side in (pair.candidate, pair.baseline)):
        return None
    first, *others = (items[column] for items in pair.everyone if column in items)
    differs = np.zeros(len(pair), dtype=np.bool_)
    for other in (other for other in others if is_text(other) == is_text(first)):
        equal = same(first, other) if is_text(first) else np.isclose(first, other, 1e-4, 1e-9)
        differs |= ~equal & filled(first) & filled(other)
    return differs


def changed_references(pair: Pair, intended: bool) -> list[Finding] | None:
    labels, inputs = differing(pair, "label"), differing(pair, "content")
    if labels is None and inputs is None:
        return None
    findings = []
    for what, differs in (("reference", labels), ("input", inputs)):
        if differs is None or not differs.any():
            continue
        ids = pair.candidate[0].ids(differs)
        because = f"the {what} differs for {len(ids)} of {len(pair)} ids"
        other_items = what == "reference" and len(ids) >= _OTHER_ITEMS * len(pair)
        hint = " Equal ids may not be equal items: see --column id=NAME." * other_items
        if what == "input" and differs.mean() > 0.5:
            hint = " If that column is what the model wrote, say --column output=NAME."
        findings.append(
            Finding(
                "reference-mismatch",
                f"Between the sides, {because} ({some(ids)}).{hint}",
                Action(
                    f"Use one version of the data for {these(ids)}.", "part of an evaluation", ids
                ),
                None if intended else "artifact" if other_items else "confounded",
                because,
            )
        )
    return findings


def identical_outputs(files: Sequence[Items], names: Sequence[str]) -> Iterator[Finding]:
    for (first, one), (second, other) in itertools.combinations(zip(files, names, strict=True), 2):
        if _identical(first, second):
            yield Finding(
                "identical-outputs",
                f"{one} and {other} have identical outputs on all {len(first)} items: one file may "
                "be a copy, or the same weights were loaded twice.",
                Action(f"Check which weights {one} and {other} really loaded.", "no new runs"),
                "confounded",
                f"{one} and {other} are the same outputs",
            )


def _identical(first: Items, second: Items) -> bool:
    outputs = (MAIN, "prediction", "output", "fingerprint", "confidence", "margin")
    shared = [name for name in outputs if name in first and name in second]
    if not all(first[name].equals(second[name]) for name in shared):
        return False
    # Two models that get everything right agree for a better reason.
    scores = floats(first[MAIN])
    return bool({"fingerprint", "confidence", "margin"} & set(shared)) or not (scores == 1).all()


def other_scale(first: float, second: float) -> bool:
    """Whether one figure looks like a percentage and the other like a fraction."""
    low, high = sorted((first, second))
    return 0 < low <= 1 < high <= 100 and high > 20 * low
