"""Faults that one file shows by itself."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

import numpy as np

from samestep.evals.aspects import words_of
from samestep.evals.cells import Column, encode, filled, floats, is_text, joined, repeated, same
from samestep.evals.cleaning import Cleaned
from samestep.evals.integrity.audit import Audit, Finding, some, these
from samestep.evals.measures import MAIN
from samestep.evals.metric_names import is_right_or_wrong
from samestep.evals.model import Items
from samestep.evals.results import Action
from samestep.evals.stats.paired import is_binary
from samestep.model import Bools
from samestep.wording import count, listing, number

_MORE_PAGES = re.compile(r"(?:\w+_)?(?:has_more|has_next|next_page\w*|next_cursor|next_token)")
# Past this share of contradicting ids, what is left is a selection.
_MANY_CONFLICTS = 0.05


def check(audit: Audit, side: Cleaned, name: str) -> None:
    audit.record("unique ids", None if side.evaluation.ids_are_rows else _duplicate_ids(side, name))
    audit.record("unique content", _duplicate_content(side.items, name))
    audit.record("whole file", _partial(side, name))
    audit.record("every item answered", _failures(side, name))
    audit.record("references present", _empty_references(side.items, name))
    audit.findings += _contradicted_scores(side, name)
    audit.findings += _minus_ones(side, name)
    audit.findings += _similar_labels(side.evaluation.classes, name)


def _duplicate_ids(side: Cleaned, name: str) -> Iterator[Finding]:
    if side.without_id:
        yield Finding(
            "missing-ids", f"{name} has {count(side.without_id, 'row')} with no id, left out."
        )
    if side.unnumbered:
        yield Finding(
            "duplicate-ids",
            f"Every id of {name} is there {side.repeats} times, with conflicting results. They "
            "are averaged as attempts; if they are different models, say --column system=NAME.",
        )
    if side.identical:
        scores = side.copied[~np.isnan(side.copied)]
        worth = f"score {number(scores.mean(), 4)} on average" if len(scores) else "have no score"
        yield Finding(
            "duplicate-ids",
            f"{name} repeats {count(len(side.identical), 'id')} ({some(side.identical)}); each "
            f"counts once. The copies, {len(side.copied)} of its {len(side.rows)} rows, {worth}.",
        )
    if ids := side.conflicting:
        yield Finding(
            "duplicate-ids",
            f"{name} has conflicting results for {count(len(ids), 'id')} ({some(ids)}), which are "
            "left out. If they are repeated attempts, name the column that numbers them: "
            "--column repeat=NAME.",
            Action(f"Decide which row of {name} is right for {these(ids)}.", "no new runs", ids),
            "confounded" if len(ids) > _MANY_CONFLICTS * len(side.items) else None,
            f"{name} has conflicting results for {count(len(ids), 'id')}",
        )


def content_of(items: Items) -> Column | None:
    parts = [items[name] for name in ("content", "image") if name in items]
    return joined(parts, "\n") if parts else items.frame.get("prompt")


def copies(items: Items) -> Bools | None:
    """The items whose input an earlier item has too. None where no column identifies the input."""
    content = content_of(items)
    if content is None:
        return None
    (codes,), distinct = encode(content)
    # A question that most items share is only a part of the input.
    return repeated(codes) & filled(content) if 5 * len(distinct) >= len(items) else None


def _duplicate_content(items: Items, name: str) -> list[Finding] | None:
    again = copies(items)
    if again is None or not again.any():
        return None if again is None else []
    ids = items.ids(again)
    message = f"{name} has {count(len(ids), 'item')} repeating another's input under a new id"
    action = Action(f"Remove from the set {these(ids)}.", "no new runs", ids)
    return [Finding("duplicate-content", f"{message} ({some(ids)}).", action)]


def _partial(side: Cleaned, name: str) -> list[Finding] | None:
    evaluation, n = side.evaluation, len(side.items) + len(side.conflicting)
    for setting in evaluation.settings:
        if setting.value and _MORE_PAGES.fullmatch(words_of(setting.key)):
            message = f"{name} is only the first page: its {setting.key} is set."
            action = Action(f"Fetch the remaining pages of {name}.", "no new runs")
            return [Finding("partial-file", message, action, "confounded", f"{name} is one page")]
    if evaluation.expected is None:
        return None
    message = f"{name} holds {n} of the set's {evaluation.expected} items, so its score is not the"
    return [Finding("partial-file", f"{message} whole set's.")] * (n < evaluation.expected)


def failed(side: Cleaned, items: Items) -> Bools:
    """The items that got no usable answer, apart from those that the benchmark calls wrong."""
    if not side.failures:
        return np.zeros(len(items), dtype=np.bool_)
    status = items["status"]
    counted = status.isin(side.evaluation.counted_failures).to_numpy(dtype=np.bool_)
    return (filled(status) & ~counted) | ~filled(items[MAIN])


def _failures(side: Cleaned, name: str) -> Iterator[Finding]:
    if not side.failures:
        return
    items, unscored = side.items, int((~filled(side.items[MAIN])).sum())
    kinds = listing(f"{n} {kind}" for kind, n in side.failures.items())
    total = sum(side.failures.values())
    treated = (
        f"{count(unscored, 'item')} without a score left out"
        if unscored
        else "each keeps the score that the file gives it"
    )
    ids = items.ids(failed(side, items))
    if side.failures.keys() <= {"unparsed", "refused"}:
        action = Action(f"Read what {name} wrote for {these(ids)}.", "no new runs", ids)
    else:
        longer = ", with a higher limit" * ("truncated" in side.failures)
        action = Action(f"Rerun {name}{longer} on {these(ids)}.", "part of an evaluation", ids)
    yield Finding(
        "missing-scores",
        f"{name} has {count(total, 'failed answer')} ({kinds}); {treated}.",
        action if ids else None,
    )


def without_reference(items: Items) -> Bools | None:
    """None where there are no references at all, as when tests or a judge score the answer."""
    if "label" not in items:
        return None
    if is_text(items["label"]):
        codes, values = items.encoded("label")
        empty = values.isin(["", "[]", '[""]', "['']"]).to_numpy(dtype=np.bool_)[codes]
    else:
        empty = ~filled(items["label"])
    return None if empty.all() else empty


def _empty_references(items: Items, name: str) -> list[Finding] | None:
    empty = without_reference(items)
    if empty is None or not empty.any():
        return None if empty is None else []
    ids, credited = items.ids(empty), int((floats(items[MAIN])[empty] > 0).sum())
    return [
        Finding(
            "empty-reference",
            f"{name} has {count(len(ids), 'item')} with an empty reference ({some(ids)}); "
            f"{credited or 'none'} of them scored above zero.",
            Action(f"Fill in or drop the reference of {these(ids)}.", "no new runs", ids),
        )
    ]


def _minus_ones(side: Cleaned, name: str) -> Iterator[Finding]:
    """Scripts write -1 for "not graded", which would be averaged as worse than wrong."""
    scores, metric = floats(side.rows[MAIN]), side.evaluation.metric
    if not (marked := scores == -1).any() or not is_right_or_wrong(metric):
        return
    if is_binary(scores[~marked & ~np.isnan(scores)]):
        ids, because = side.rows.ids(marked), f"{name} has scores of -1"
        yield Finding(
            "score-mismatch",
            f"{because} ({some(ids)}), which are neither right nor wrong but count in the mean.",
            Action(f"Write 0, or nothing if it failed, for {these(ids)}.", "no new runs", ids),
            "confounded",
            because,
        )


def _similar_labels(classes: Sequence[str], name: str) -> Iterator[Finding]:
    spellings: dict[str, str] = {}
    # Single letters may differ by case on purpose, as in handwriting.
    for label in (label for label in classes if len(label) > 1):
        plain = unicodedata.normalize("NFKC", label).casefold().rstrip(".")
        if (other := spellings.setdefault(plain, label)) != label:
            message = (
                f"{name} has both the labels {other!r} and {label!r}, which count as different."
            )
            yield Finding("similar-labels", message)
            return


def _contradicted_scores(side: Cleaned, name: str) -> Iterator[Finding]:
    items, metric = side.items, side.evaluation.metric
    if metric == "accuracy" or not (side.evaluation.classes and is_right_or_wrong(metric)):
        return
    if "score:accuracy" not in items or "prediction" not in items:
        return
    if not items[MAIN].equals(items[f"score:{metric}"]):
        return  # Another metric was asked for.
    known = filled(items[MAIN]) & filled(items["score:accuracy"])
    given = floats(items[MAIN])
    differs = known & (given != same(items["label"], items["prediction"]))
    if is_binary(given[known]) and (ids := items.ids(differs)):
        yield Finding(
            "score-mismatch",
            f"In {name}, the score of {count(len(ids), 'item')} ({some(ids)}) contradicts the "
            "label and the prediction.",
            Action("Score from the predictions instead: --metric accuracy.", "no new runs", ids),
            "confounded",
            f"the scores of {name} contradict its predictions",
        )
