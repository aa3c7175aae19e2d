"""Per-item scores worked out from a label and a prediction or probabilities."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from samestep import wording
from samestep.errors import SamestepError
from samestep.evals.cells import Column, encode, filled, texts
from samestep.evals.readers.labels import are_classes, classes_of, matches, spelled
from samestep.evals.readers.probabilities import Chances, read_chances
from samestep.evals.readers.roles import Roles
from samestep.evals.readers.sheet import Sheet
from samestep.files.numbers import is_number
from samestep.model import Floats, Indices
from samestep.notices import Guess

REGRESSION_METRICS = ("mae", "mse", "rmse")
_CLIP = 1e-15
_FRACTION = re.compile(r"-?\d*[.,]\d*[1-9]\d*(?:e-?\d+)?|-?\de-\d+", re.IGNORECASE)


@dataclass
class Answers:
    """`columns` are named as in `Items`. `metric` is None where nothing could be scored."""

    columns: dict[str, Any] = field(default_factory=dict)
    metric: str | None = None
    classes: tuple[str, ...] = ()
    guesses: list[Guess] = field(default_factory=list)


def read_answers(roles: Roles, label: str, prediction: str | None) -> Answers:
    sheet, options = roles.sheet, roles.options
    if prediction and _is_regression(sheet, label, prediction, options.metric):
        return _regression(sheet, label, prediction)
    labels = spelled(sheet, label)
    (codes,), values = encode(labels)
    distinct = values.tolist()
    classes = classes_of(distinct, len(labels), options.positive)
    if prediction and classes and _holds_chances(sheet, prediction, len(classes)):
        roles.reassign(prediction, "probability")
        prediction = None
    predictions = spelled(sheet, prediction, like=distinct) if prediction else None
    answers = Answers({"label": labels}, classes=classes)
    chances = read_chances(roles, classes, predictions) if classes else Chances()
    if chances.reading:
        override = "--column probability=NAME, or confidence=NAME"
        answers.guesses.append(Guess("Probabilities", chances.reading, override))
    _add_chances(answers, codes, distinct, chances)
    if predictions is None and chances.by_class:
        predictions = _likeliest(chances.by_class, classes)
        answers.guesses.append(
            Guess("Predictions", "the likeliest class", "--column prediction=NAME")
        )
    if predictions is not None:
        _add_predictions(answers, labels, predictions)
    elif chances.margin is not None:
        answers.metric = "auroc"
    return answers


def _add_predictions(answers: Answers, labels: Column, predictions: Column) -> None:
    answers.columns["prediction"] = predictions
    right, answered = matches(labels, predictions), filled(predictions)
    among_labels = right
    if 2 * right.sum() < answered.sum():
        among_labels = predictions.isin(labels.unique()).to_numpy(dtype=np.bool_) & answered
    if 2 * among_labels.sum() < answered.sum():
        answers.classes = ()
    if right.any() or among_labels.any() or not answered.any():
        answers.metric = "accuracy"
        answers.columns["score:accuracy"] = np.where(answered & filled(labels), right, np.nan)


def _add_chances(answers: Answers, codes: Indices, labels: list[str], chances: Chances) -> None:
    columns = answers.columns
    if chances.margin is not None:
        columns["margin"] = chances.margin
    if chances.confidence is not None:
        columns["confidence"] = chances.confidence
    if not chances.by_class:
        return
    names, matrix = list(chances.by_class), np.stack(list(chances.by_class.values()))
    columns["confidence"] = matrix.max(0)
    place = {name: at for at, name in enumerate(names)}
    truth = np.array([place.get(label, -1) for label in labels])[codes]
    given = matrix[truth, np.arange(len(truth))]
    given[truth < 0] = np.nan
    columns["score:log_loss"] = -np.log(given.clip(_CLIP, 1))
    squared = np.einsum("ij,ij->j", matrix, matrix) - 2 * given + 1
    # The two-class score is by custom half of the sum over classes.
    columns["score:brier"] = squared / 2 if len(names) == 2 else squared
    if len(answers.classes) == len(names) == 2:
        columns["margin"] = columns["probability"] = chances.by_class[answers.classes[1]]


def _likeliest(by_class: dict[str, Floats], classes: tuple[str, ...]) -> Column:
    # A tie goes to the first, which for two classes is made the positive one.
    names = list(classes[::-1] if len(by_class) == len(classes) == 2 else by_class)
    matrix = np.column_stack([by_class[name] for name in names])
    highest = np.where(np.isnan(matrix).any(1), len(names), matrix.argmax(1))
    return texts([*names, ""]).take(highest).reset_index(drop=True)


def _all_numbers(sheet: Sheet, name: str) -> bool:
    return sheet.is_numeric(name) and any(map(is_number, sheet.sample(name)[:50]))


def _fractional(values: Floats) -> bool:
    finite = values[np.isfinite(values)]
    return bool((finite != finite.round()).any())


def _holds_chances(sheet: Sheet, name: str, classes: int) -> bool:
    if sheet.vectors(name) is not None:
        return True
    fractions = any(map(_FRACTION.fullmatch, set(sheet.sample(name))))
    return classes == 2 and fractions and sheet.is_numeric(name)


def _is_regression(sheet: Sheet, label: str, prediction: str, metric: str | None) -> bool:
    if not (_all_numbers(sheet, label) and _all_numbers(sheet, prediction)):
        return False
    if metric is not None and metric.lower() in (*REGRESSION_METRICS, "accuracy"):
        return metric.lower() != "accuracy"
    distinct = len(set(sheet.sample(label)))
    if distinct <= 2:
        return False
    truth, predicted = sheet.numbers(label)[0], sheet.numbers(prediction)[0]
    exact = float((truth == predicted).mean())
    # Answers to sums are numbers too, but they are often exactly right.
    if _fractional(truth) or _fractional(predicted):
        return exact < 0.2
    return exact < 0.05 and not are_classes(len(np.unique(truth)), len(truth))


def _regression(sheet: Sheet, label: str, prediction: str) -> Answers:
    truth, predicted = sheet.numbers(label)[0], sheet.numbers(prediction)[0]
    errors = np.abs(predicted - truth)
    columns = {
        # As numbers, so that `1.50` in one file is `1.5` in the other.
        "label": truth,
        "prediction": predicted,
        "score:mae": errors,
        "score:mse": errors**2,
    }
    return Answers(columns, "mae", (), [Guess("Task", "regression", "--metric accuracy")])


def nothing_matches(sheet: Sheet, answers: Answers) -> SamestepError:
    """The error for predictions that are written unlike the labels, which would score zero."""

    def examples(role: str) -> str:
        cells = [cell for cell in answers.columns[role].unique()[:4].tolist() if cell]
        return wording.listing(repr(cell[:40]) for cell in cells[:3])

    return SamestepError(
        f"No prediction in {sheet.path} equals any label: predictions look like "
        f"{examples('prediction')}, labels like {examples('label')}. Write both the same way, add "
        "a column that scores each item, or name the right columns with --column ROLE=NAME.",
        "no-scores",
    )
