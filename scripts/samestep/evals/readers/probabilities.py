"""Class probabilities, whether saved as one column, a column a class, or a list."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from samestep.evals.aspects import words_of
from samestep.evals.cells import Column, filled, same
from samestep.evals.readers.roles import Roles
from samestep.model import Floats

_PER_CLASS = re.compile(
    r"(?:y_|pred_)?(?:p|prob|probs|proba|probability|probabilities|logits?|scores?)"
    r"(?:_class)?(?:_|(?=\d))(.+)"
)


@dataclass(frozen=True, eq=False)
class Chances:
    """At most one of the three is set. `reading` says how a doubtful column was taken."""

    by_class: dict[str, Floats] | None = None
    margin: Floats | None = None
    confidence: Floats | None = None
    reading: str = ""


def read_chances(roles: Roles, classes: Sequence[str], predictions: Column | None) -> Chances:
    sheet = roles.sheet
    told = roles.told("probability")
    named = _column_per_class(roles.unused if told is None else told, classes)
    if len(named) > 1:
        roles.assign("probability", list(named.values()))
        matrix = np.column_stack([sheet.numbers(name)[0] for name in named.values()])
        return _of_matrix(matrix, list(named), classes, predictions)

    def is_graded(name: str) -> bool:
        # A `score` of only zeros and ones says whether the answer was right.
        cells = {cell.lower().removesuffix(".0") for cell in sheet.sample(name)}
        graded = sheet.is_numeric(name) and not cells <= {"0", "1", "true", "false"}
        return graded or sheet.vectors(name) is not None

    # With many classes and no prediction, a `score` can only be the item's own.
    also = ["scores?"] * (len(classes) == 2 or predictions is not None)
    name = roles.one("probability", is_graded, *also) or roles.one("confidence", is_graded)
    if name is None:
        return Chances()
    if (vectors := sheet.vectors(name)) is not None and vectors.shape[1] > 1:
        return _of_matrix(vectors, None, classes, predictions)
    values = sheet.numbers(name)[0] if vectors is None else vectors[:, 0]
    if len(classes) > 2 or roles.told("confidence"):
        return _of_confidence(values, classes, predictions)
    return _of_one_column(values, classes, predictions, next(iter(named), None))


def _column_per_class(names: list[str], classes: Sequence[str]) -> dict[str, str]:
    """Each class, or position in a list of classes, with its column."""
    by_words = {words_of(name): name for name in classes}
    suffixes = {name: found[1] for name in names if (found := _PER_CLASS.fullmatch(words_of(name)))}
    of_class = {by_words[end]: name for name, end in suffixes.items() if end in by_words}
    numbered = {end: name for name, end in suffixes.items() if end.isdecimal()}
    if len(numbered) > len(of_class):
        return dict(sorted(numbered.items(), key=lambda pair: int(pair[0])))
    return of_class


def _of_matrix(
    matrix: Floats, names: list[str] | None, classes: Sequence[str], predictions: Column | None
) -> Chances:
    reading = ""
    if not _are_chances(matrix):
        with np.errstate(invalid="ignore"):
            matrix = np.exp(matrix - matrix.max(1, keepdims=True))
        matrix, reading = matrix / matrix.sum(1, keepdims=True), "logits, put through a softmax"
    names = names or [str(at) for at in range(matrix.shape[1])]
    if not set(classes) <= set(names):
        if len(names) != len(classes):
            return Chances(confidence=matrix.max(1), reading="the highest of each row")
        names = _order_from(matrix, predictions, classes) or sorted(classes, key=_as_sorted)
        reading = f"in the order {', '.join(names[:6])}"
    return Chances(dict(zip(names, matrix.T, strict=True)), reading=reading)


def _as_sorted(name: str) -> tuple[float, str]:
    """The order of scikit-learn's `classes_`."""
    return (float(name) if re.fullmatch("-?[0-9]+", name) else 0), name


def _order_from(matrix: Floats, predictions: Column | None, classes: Sequence[str]) -> list[str]:
    """The class of each column, told by what was predicted when that column was highest."""
    if predictions is None:
        return []
    highest = matrix.argmax(1)
    modes = [predictions[highest == at].mode().tolist() for at in range(matrix.shape[1])]
    never = iter(sorted(set(classes) - {mode[0] for mode in modes if mode}, key=_as_sorted))
    order = [mode[0] if mode else next(never, "") for mode in modes]
    return order if set(order) == set(classes) else []


def _are_chances(values: Floats) -> bool:
    return not ((values < 0) | (values > 1 + 1e-6)).any()


def _of_confidence(values: Floats, classes: Sequence[str], predictions: Column | None) -> Chances:
    if predictions is None or not _are_chances(values):
        return Chances()
    reading = "the confidence in the predicted class"
    if len(classes) > 2:
        return Chances(confidence=values, reading=reading)
    return _of_positive(
        np.where(same(predictions, classes[1]), values, 1 - values), classes, reading
    )


def _of_positive(values: Floats, classes: Sequence[str], reading: str) -> Chances:
    return Chances({classes[0]: 1 - values, classes[1]: values}, reading=reading)


def _of_one_column(
    values: Floats, classes: Sequence[str], predictions: Column | None, of_class: str | None
) -> Chances:
    """One number an item may be for either class, or for whichever one was predicted."""
    for_positive = of_class != classes[0]
    if predictions is not None and of_class is None:
        known, called = filled(predictions) & ~np.isnan(values), same(predictions, classes[1])
        yes, no = values[known & called], values[known & ~called]
        apart = len(yes) > 0 < len(no) and (yes.min() >= no.max() or no.min() >= yes.max())
        if not apart and known.any() and values[known].min() >= 0.5 and _are_chances(values):
            return _of_confidence(values, classes, predictions)
        for_positive = not (len(yes) > 0 < len(no) and yes.mean() < no.mean())
    reading = f"for class {classes[for_positive]}"
    if not _are_chances(values):
        return Chances(margin=values if for_positive else -values, reading=f"a score {reading}")
    return _of_positive(values if for_positive else 1 - values, classes, reading)
