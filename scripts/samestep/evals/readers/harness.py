"""What the readers of evaluation harnesses share: building items, and putting tasks together."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from samestep import wording
from samestep.evals.cells import TEXT, is_text, texts
from samestep.evals.model import Evaluation, Items
from samestep.evals.options import Options
from samestep.evals.readers.context import read_fields
from samestep.evals.readers.roles import Roles
from samestep.evals.readers.sheet import LARGEST, cell_text, from_records
from samestep.notices import Notice

MIXED_METRIC = "task_score"
_EXCERPT = 1200
_NUMERIC = ("score:", "cost")


def excerpt(value: Any) -> str:
    """Both ends of a long text, since the question or the final answer tends to come last."""
    text = cell_text(value).strip()
    return text if len(text) <= 2 * _EXCERPT else f"{text[:_EXCERPT]} […] {text[-_EXCERPT:]}"


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:24]


def mapping(value: Any, *keys: str) -> dict[str, Any]:
    """The mapping found by following `keys`, or an empty one where the file has something else."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def sequence(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def number(value: Any) -> float | None:
    return float(value) if isinstance(value, int | float) and abs(value) < LARGEST else None


def whole(value: Any) -> int | None:
    return value if type(value) is int and 0 <= value < 1e15 else None


def scalars(values: Mapping[str, Any]) -> dict[str, Any]:
    """The short values of an item's metadata, which are the ones worth slicing by."""
    short = (key for key, v in values.items() if not isinstance(v, list) and len(str(v)) <= 200)
    return {key: values[key] for key in short}


def items_of(
    path: Path, rows: Sequence[Mapping[str, Any]], about: Sequence[Any], options: Options
) -> Items:
    """Items from rows keyed as in `Items`, and from each item's metadata in `about`."""
    columns: dict[str, Any] = {
        name: np.array([number(row.get(name)) for row in rows], dtype=np.float64)
        if name.startswith(_NUMERIC)
        else texts(cell_text(row.get(name)) for row in rows)
        for name in dict.fromkeys(name for row in rows for name in row)
    }
    said = {
        name: column
        for name, column in columns.items()
        if name in ("id", "status", "label")
        or (not np.isnan(column).all() if name.startswith(_NUMERIC) else (column != "").any())
    }
    only_cluster = {role: names for role, names in options.columns.items() if role == "cluster"}
    sheet = from_records(path, about)
    if sheet.names or only_cluster:
        said |= read_fields(Roles(sheet, replace(options, columns=only_cluster)))
    return Items(pd.DataFrame(said))


def find_score(names: Sequence[str], wanted: str | None) -> str | None:
    """The score of that name. `exact_match` also finds `exact_match,strict-match`, and back."""
    if wanted is None or wanted in names:
        return wanted
    alike = (name for name in names if wanted.lower() in (name.lower(), name.split(",")[0].lower()))
    return next(alike, None) or next((n for n in names if n == wanted.split(",")[0]), None)


def combine(parts: Sequence[Evaluation], options: Options) -> Evaluation:
    """Single-task evaluations of one model as one. A task on another scale keeps only totals."""
    own = {
        part.tasks[0]: (items, find_score(items.names("score"), options.metric or part.metric))
        for part in parts
        if (items := part.items) is not None
    }
    scored = {task: (items, name) for task, (items, name) in own.items() if name}
    higher = {key: way for part in parts for key, way in part.higher_is_better.items()}
    if len({name for _, name in scored.values()}) > 1:
        shares = {t: s for t, s in scored.items() if _is_share(*s) and higher.get(s[1], True)}
        first = next(iter(scored.values()))[1]
        scored = shares or {task: score for task, score in scored.items() if score[1] == first}
    names = {name for _, name in scored.values()}
    metric = MIXED_METRIC if len(names) > 1 else next(iter(names), parts[0].metric)
    frames = []
    for task, (items, name) in scored.items():
        added: dict[str, Any] = {
            "id": f"{task}/" + items["id"],
            "field:task": texts([task] * len(items)),
        }
        # Tasks may be variants of one another, so the same input in two is no duplicate.
        added |= {"content": f"{task}/" + items["content"]} if "content" in items else {}
        frames.append(items.frame.assign(**added, **{f"score:{metric}": items.score(name)}))
    warnings = [notice for part in parts for notice in part.warnings]
    if scored and (apart := [task for task in own if task not in scored]):
        message = f"{metric} leaves out {wording.listing(apart)}, scored in another way."
        warnings.append(Notice("task-left-out", message))
    expected = [part.expected for part in parts if part.tasks[0] in scored]
    return replace(
        parts[0],
        metric=metric,
        items=stack(frames) if frames else None,
        tasks=tuple(part.tasks[0] for part in parts),
        totals=tuple(replace(t, task=part.tasks[0]) for part in parts for t in part.totals),
        settings=tuple(replace(s, task=part.tasks[0]) for part in parts for s in part.settings),
        higher_is_better=higher,
        expected=sum(filter(None, expected)) if all(expected) else None,
        covers=tuple(path for part in parts for path in (part.path, *part.covers)),
        warnings=tuple(warnings),
        guesses=tuple(guess for part in parts for guess in part.guesses),
    )


def _is_share(items: Items, name: str) -> bool:
    scores = items.score(name)
    return not ((scores < 0) | (scores > 1)).any()


def stack(frames: Sequence[pd.DataFrame]) -> Items:
    """The rows of several frames, with blanks in the columns that only some have."""
    frame = pd.concat(frames, ignore_index=True)
    text = {name for part in frames for name in part if is_text(part[name])}
    return Items(frame.assign(**{str(name): frame[name].astype(TEXT).fillna("") for name in text}))
