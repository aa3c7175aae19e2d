"""A table with a row an item, whatever its columns are called."""

import itertools
import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from samestep import wording
from samestep.errors import SamestepError
from samestep.evals import metric_names
from samestep.evals.cells import Column, encode, filled, joined, same, texts
from samestep.evals.model import Evaluation, Items
from samestep.evals.options import Options
from samestep.evals.readers import context
from samestep.evals.readers.answers import Answers, nothing_matches, read_answers
from samestep.evals.readers.labels import spelled
from samestep.evals.readers.roles import NAMES, ROW_INDEX, SUMMARY_ROW, Roles
from samestep.evals.readers.sheet import Sheet
from samestep.notices import Guess, Notice

_IMAGE = re.compile(r"\.(?:png|jpe?g|webp|gif|bmp|tiff?)$", re.IGNORECASE)
_ITEM_NOUNS = r"case|patient|scan|slide|utt|clip|video"
_ID_SCOPE = r"task|dataset|benchmark|subset|subject|split|language|lang"


def find_id(roles: Roles) -> str | None:
    """Of columns with equally likely names, the one with the most values."""
    sheet = roles.sheet

    def variety(name: str) -> float:
        return len(set(cells := sheet.sample(name))) / max(len(cells), 1)

    if roles.told("id") is not None or roles.matching("id"):
        return roles.one("id")
    # Repeated attempts can leave a well-named id with few values; a less likely name needs more.
    tiers = [(pattern, 0.04) for pattern in NAMES["id"]]
    tiers += [(rf"(?!label|class|pred)\w+_id|{_ITEM_NOUNS}", 0.9), (ROW_INDEX.pattern, 0.5)]
    for pattern, least in tiers:
        best = max(roles.matching(pattern), key=variety, default=None)
        if best is not None and variety(best) > least:
            return roles.assign("id", [best])[0]
    return None


def read_items(sheet: Sheet, name: str, options: Options) -> Evaluation:
    sheet = _without_summary(sheet, options)
    roles = Roles(sheet, options)
    id_column = find_id(roles)
    answers = _answers(roles)
    columns: dict[str, Any] = {"status": context.read_status(roles), **answers.columns}
    columns |= _descriptions(roles)
    cost = roles.one("cost", sheet.is_numeric)
    if cost:
        columns["cost"] = sheet.numbers(cost)[0]
    metric = _add_scores(roles, columns, answers)
    _mark_failures(columns, answers)
    ids, id_guess = _ids(roles, id_column, columns)
    columns |= context.read_fields(roles)
    guesses = [*roles.guesses(), *answers.guesses]
    if "repeat" not in options.columns and (turn := roles.chosen.get("repeat")):
        apart = f"--column system={turn[0]}, if they are checkpoints or models"
        guesses.append(Guess(f"Rows that differ in {turn[0]}", "attempts, averaged", apart))
    if id_guess:
        guesses.append(Guess("Ids", id_guess, "--column id=NAME"))
    return Evaluation(
        name,
        sheet.path,
        "table",
        metric,
        Items(pd.DataFrame({"id": ids, **columns}, copy=False)),
        settings=tuple(context.constant_settings(sheet, roles.unused)),
        classes=answers.classes,
        cost_unit=cost or "",
        ids_are_rows=id_guess == "row numbers",
        warnings=sheet.warnings,
        guesses=tuple(guesses),
    )


def _without_summary(sheet: Sheet, options: Options) -> Sheet:
    """Scripts and spreadsheets end a table with rows such as `mean` and `std`."""
    column = find_id(Roles(sheet, options))
    last = sheet.text(column)[-5:].tolist()[1:] if column else []
    names = list(itertools.takewhile(SUMMARY_ROW.fullmatch, reversed(last)))[::-1]
    if not names:
        return sheet
    message = f"{sheet.path} ends with {wording.listing(names)}, left out as a summary of the rest."
    items = sheet.take(np.arange(len(sheet)) < len(sheet) - len(names))
    return replace(items, warnings=(*sheet.warnings, Notice("summary-row", message)))


def _answers(roles: Roles) -> Answers:
    label, prediction = roles.one("label"), roles.one("prediction")
    if label and not prediction:
        prediction = roles.one("prediction", bool, "answer")
    # An `answer` is the reference only if the model's own is in another column.
    if not label and (prediction or roles.matching(*NAMES["output"], *NAMES["probability"])):
        label = roles.one("label", bool, "answers?", "class")
    scored = any(map(metric_names.is_metric, roles.unused)) or roles.told("score")
    if label and not prediction and not scored:
        prediction = roles.one("prediction", bool, *NAMES["output"], "hypothesis")
    if label:
        return read_answers(roles, label, prediction)
    return Answers({"prediction": spelled(roles.sheet, prediction)} if prediction else {})


def _descriptions(roles: Roles) -> dict[str, Column]:
    """What the model was given and what it wrote."""
    sheet, columns = roles.sheet, {}

    def varies(name: str) -> bool:
        return len(set(sheet.sample(name))) > 1

    inputs = roles.all("text", varies)
    if roles.matching("premise", used_too=True):
        inputs = roles.assign("text", inputs + roles.matching("hypothesis"))
    if inputs:
        columns["text"] = columns["content"] = joined(list(map(sheet.text, sorted(inputs))), "\n")
    if prompt := roles.one("prompt"):
        columns["prompt"] = sheet.text(prompt)
        columns.setdefault("text", columns["prompt"])
    if output := roles.one("output", bool, "answer"):
        columns["output"] = sheet.text(output)
    if image := roles.one("image", lambda name: any(map(_IMAGE.search, sheet.sample(name)[:5]))):
        columns["image"] = sheet.text(image)
    return columns


def _add_scores(roles: Roles, columns: dict[str, Any], answers: Answers) -> str:
    """Add the file's own score columns and raters, and return the main metric."""
    sheet = roles.sheet
    raters = roles.all("rater", lambda name: len(set(sheet.sample(name))) <= context.MOST_SLICES)
    columns |= {f"rater:{name}": spelled(sheet, name) for name in raters}
    names = roles.assign("score", _score_columns(roles, raters, answers.metric is not None))
    for name in names:
        values, is_text = sheet.numbers(name)
        columns[f"score:{name}"] = values
        if name == names[0] and is_text.any():
            columns["status"] = columns["status"].mask(is_text, "error")
    # A classifier is judged by its accuracy, whatever else was logged beside it.
    computed_leads = answers.classes or answers.metric == "mae"
    if names and (roles.told("score") or metric_names.is_right_or_wrong(names[0])):
        return names[0]
    if answers.metric and (computed_leads or not names):
        return answers.metric
    if names:
        if answers.metric == "accuracy":
            del columns["score:accuracy"]  # An exact match of free text is not this file's measure.
        return names[0]
    if "label" in columns and "prediction" in columns:
        raise nothing_matches(sheet, answers)
    raise SamestepError(
        f"{sheet.path} has no column that looks like a score, nor a label with a prediction. Its "
        f"columns are {wording.listing(sheet.names, 30)}. Name them with --column score=NAME, or "
        "--column label=NAME --column prediction=NAME; if labels are in another file, add "
        "--labels FILE.",
        "no-scores",
    )


def _score_columns(roles: Roles, raters: list[str], computed: bool) -> list[str]:
    sheet, wanted = roles.sheet, roles.options.metric
    if (told := roles.told("score")) is not None:
        for name in told:
            if not sheet.is_numeric(name):
                raise SamestepError(
                    f"Column {name!r} of {sheet.path} holds no numbers, so it cannot be the score.",
                    "no-scores",
                )
        return told
    numeric = [name for name in roles.unused if sheet.is_numeric(name)]
    plain = roles.matching("result|outcome|verdict|status|value")
    names = [name for name in numeric if metric_names.is_metric(name) or name in plain]
    names.sort(key=lambda name: (not metric_names.is_right_or_wrong(name), _is_cost_like(name)))
    if wanted and (asked := sheet.find(wanted)) and sheet.is_numeric(asked) and asked not in names:
        names.append(asked)
    if names or computed:
        return names
    judged = [name for name in raters if sheet.is_numeric(name)]
    return judged or (numeric if len(numeric) == 1 and not roles.chosen.get("prediction") else [])


def _is_cost_like(name: str) -> bool:
    return not metric_names.higher_is_better(name)


def _mark_failures(columns: dict[str, Any], answers: Answers) -> None:
    status = columns["status"]
    answer = columns.get("output", columns.get("prediction"))
    if answer is not None and (blank := ~filled(pd.Series(answer))).any():
        status = status.mask(~filled(status) & blank, "blank")
    if "output" in columns and "prediction" in columns:
        status = status.mask(
            ~filled(status) & ~filled(pd.Series(columns["prediction"])), "unparsed"
        )
    columns["status"] = status
    # What an errored call left in the prediction column is not an answer.
    if (errored := same(status, "error")).any():
        for name, values in answers.columns.items():
            if columns.get(name) is values and name.startswith("score:"):
                columns[name] = np.where(errored, np.nan, columns[name])


def _ids(roles: Roles, column: str | None, columns: dict[str, Any]) -> tuple[Column, str]:
    """Each row's id, and how it was made up if it was. Notes the column that counts repeats."""
    sheet = roles.sheet
    if column is None:
        text = columns.get("text")
        if text is not None and filled(text).all() and 2 * text.nunique() > len(text):
            return text, "the input text"
        return texts(map(str, range(1, len(sheet) + 1))), "row numbers"
    ids, how = sheet.text(column), ""
    scopes = roles.matching(_ID_SCOPE)
    if roles.told("repeat") or scopes or roles.matching(*NAMES["repeat"]):
        if repeat := roles.one("repeat", lambda name: tells_apart(ids, sheet.text(name))):
            columns["repeat"] = sheet.text(repeat)
        elif scope := next((name for name in scopes if tells_apart(ids, sheet.text(name))), None):
            ids, how = joined([sheet.text(scope), ids], "/"), f"{scope}/{column}"
    return ids, how


def tells_apart(ids: Column, other: Column) -> bool:
    """Whether ids come again and again, each time with another value of this column."""
    (codes,), distinct = encode(ids)
    if 4 * len(distinct) > 3 * len(ids):
        return False
    (others,), values = encode(other)
    few = len(values) < len(ids)
    return few and 2 * len(np.unique(codes * len(values) + others)) > 3 * len(distinct)


def with_labels(sheet: Sheet, labels: Sheet, options: Options) -> Sheet:
    """Add the columns of a file of references, joined by id."""
    named = replace(options, columns={k: v for k, v in options.columns.items() if k == "id"})
    own, theirs = find_id(Roles(sheet, named)), find_id(Roles(labels, named))
    if own is None or theirs is None:
        raise SamestepError(
            f"{labels.path if own else sheet.path} has no id column to join the labels by. "
            "Name it with --column id=NAME.",
            "no-such-column",
        )
    (known, wanted), _ = encode(labels.text(theirs), sheet.text(own))
    if len(set(known.tolist())) < len(known) or not (wanted < len(known)).any():
        problem = "repeats ids" if known.max() + 1 < len(known) else f"has no id of {sheet.path}"
        raise SamestepError(f"{labels.path} {problem}. Pass a file with one row an item.")
    rows = pa.array(wanted, mask=wanted >= len(known))
    extra = {name: array.take(rows) for name, array in labels.without([theirs]).arrays.items()}
    if Roles(labels, Options()).matching(*NAMES["label"], "answers?"):
        # New references replace the file's own, and whatever was scored against those.
        stale = Roles(sheet, Options()).matching(*NAMES["label"])
        sheet = sheet.without([*stale, *filter(metric_names.is_right_or_wrong, sheet.names)])
    warnings = sheet.warnings
    if unanswered := len(known) - len(np.unique(wanted[wanted < len(known)])):
        message = (
            f"{sheet.path}: no row for {unanswered} of the {len(known)} items in {labels.path}, so "
            "the score is not the whole set's."
        )
        warnings += (Notice("partial-file", message),)
    return replace(sheet, arrays={**sheet.arrays, **extra}, trimmed=False, warnings=warnings)
