"""The shapes in which histories are saved as JSON."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from samestep.files.numbers import is_number
from samestep.notices import Guess
from samestep.sources.axis_names import axis_named, plain
from samestep.sources.logs.sheet import Labels, Sheet, from_records, stack
from samestep.sources.names import CONFIG_SECTION, SPLIT, may_place_rows
from samestep.sources.rows import DATE, as_number

_WRAPPERS = ("history", "metrics", "results", "scores", "logs", "log", "data")
# How deep below the top a list of records is looked for.
_DEPTH = 3
_POSITION = re.compile(r"(epoch|step|iter)[a-z]*[-_ =]?([0-9]{1,12})", re.IGNORECASE)

Records = list[dict[str, Any]]


def from_log_records(kind: str, records: Iterable[dict[str, Any]]) -> Sheet:
    """A log's records. One that holds the run's settings begins a session and is no row."""
    config: dict[str, Any] = {}
    sessions = []

    def rows() -> Iterator[dict[str, Any]]:
        count = 0
        for record in records:
            settings = _settings(record) if not count or "env_info" in record else None
            if settings is None:
                count += 1
                yield record
            else:
                config.update(settings)
                sessions.append(count)

    sheet = from_records(kind, rows())
    return replace(sheet, config=config, sessions=[row for row in sessions if row])


def _settings(record: dict[str, Any]) -> dict[str, Any] | None:
    if any(axis_named(key) in ("step", "epoch") and key[-1] != "s" for key in record):
        return None
    if "env_info" in record:
        # MMCV's first record has the environment and, in most toolboxes, the config file's text.
        from samestep.sources.python_config import assignments

        seed = {"seed": record["seed"]} if "seed" in record else {}
        return assignments(str(record.get("config", ""))) | seed
    names = set(map(plain, record))
    if any(map(CONFIG_SECTION.fullmatch, names)) or names & {"batch_size", "optimizer"}:
        config, rest = _config_apart(record)
        return None if any(map(_is_metric_key, rest)) else config or rest
    return None


def _is_metric_key(key: str) -> bool:
    return axis_named(key) is not None and key not in ("epochs", "steps", "iters", "time")


def from_document(document: Any) -> Sheet:
    """The rows in a JSON document. One that holds no history gives a single row."""
    if isinstance(document, list):
        if _is_triples(document):
            names = ("Wall time", "Step", "Value")
            return from_records("json", (dict(zip(names, row, strict=True)) for row in document))
        return from_log_records("json", (row for row in document if isinstance(row, dict)))
    if not isinstance(document, dict):
        return from_records("json", [])
    if isinstance(history := document.get("log_history"), list):
        records = (record for record in history if isinstance(record, dict))
        return replace(from_records("hf-trainer", records), about=document)
    config, rest = _config_apart(document)
    sheet = _sections(rest) or _keras_history(rest) or from_records("json", [_unwrapped(rest)])
    return replace(sheet, config=config, about=rest)


def _is_triples(rows: list[Any]) -> bool:
    """TensorBoard's download: a date, a step and a value."""
    triples = all(isinstance(row, list) and len(row) == 3 for row in rows)
    return bool(rows) and triples and (as_number(rows[0][0]) or 0) > DATE


def _config_apart(document: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    config, rest = {}, {}
    for key, value in document.items():
        if isinstance(value, dict) and CONFIG_SECTION.fullmatch(plain(key)):
            config.update(value)
        else:
            rest[key] = value
    return config, rest


def _unwrapped(document: dict[str, Any]) -> dict[str, Any]:
    """With the scores under `results` or `metrics` at the top level, beside their position."""
    inner = [document[key] for key in _WRAPPERS if isinstance(document.get(key), dict)]
    if not inner:
        return document
    beside = {
        key: value
        for key, value in document.items()
        if axis_named(key) or (isinstance(value, str) and not is_number(value))
    }
    return beside | {key: value for scores in inner for key, value in scores.items()}


def _sections(document: dict[str, Any]) -> Sheet | None:
    """Several histories side by side are the splits or metrics of one run, or else several runs."""
    found = dict(_histories(document, (), _DEPTH))
    if len(found) <= 1:
        return next((from_records("json", records) for records in found.values()), None)
    sheets = []
    for route, records in found.items():
        sheet = from_records("json", records)
        words = [word for word in route if word not in _WRAPPERS]
        role = "run"
        if words and "value" in sheet.numbers:
            role = "key"
        elif words and SPLIT.match(words[-1]):
            role = "split"
        last = {} if role == "run" else {role: words.pop()}
        labels = {"run": "/".join(words), **last}
        added = {key: Labels.of([text] * sheet.size) for key, text in labels.items()}
        sheets.append(replace(sheet, labels=sheet.labels | added))
    return stack(sheets)


def _histories(
    value: Any, route: tuple[str, ...], depth: int
) -> Iterator[tuple[tuple[str, ...], Records]]:
    records = _as_records(value)
    keys = records[0] | records[-1] if records else {}
    if records and any(may_place_rows(key) and axis_named(key) != "time" for key in keys):
        yield route, records
    elif isinstance(value, dict) and depth:
        for key, inner in value.items():
            yield from _histories(inner, (*route, key), depth - 1)


def _as_records(value: Any) -> Records | None:
    if isinstance(value, list):
        return value if all(isinstance(record, dict) for record in value) else None
    if isinstance(value, dict) and (records := _by_position(value)):
        return records
    columns = _columns(value) if isinstance(value, dict) else {}
    if len({len(column) for column in columns.values()}) != 1:
        return None
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _by_position(document: Mapping[str, Any]) -> Records:
    """Records under keys that say where they are, as in `{"epoch_1": {...}, "epoch_2": {...}}`."""
    records = [
        {found[1].lower(): int(found[2]), **record}
        for key, record in document.items()
        if isinstance(record, dict) and (found := _POSITION.fullmatch(key))
    ]
    return records if 2 * len(records) > len(document) else []


def _columns(document: Mapping[str, Any]) -> dict[str, list[Any]]:
    """The lists of plain values, including those that pandas saves as `{"0": x, "1": y}`."""
    columns = {}
    for key, value in document.items():
        if isinstance(value, dict) and list(value) == [str(row) for row in range(len(value))]:
            value = list(value.values())
        if isinstance(value, list) and value and not isinstance(value[0], dict | list):
            columns[key] = value
    return columns


def _keras_history(document: dict[str, Any]) -> Sheet | None:
    """Keras keeps one value an epoch under each key, and one of the keys is always `loss`."""
    history = document.get("history", document)
    records = _as_records(history) if isinstance(history, dict) else None
    if not records or "loss" not in records[0]:
        return None
    numbered = ({"epoch": epoch, **record} for epoch, record in enumerate(records, 1))
    sheet = from_records("keras-history", numbered)
    if "val_loss" in sheet.numbers:
        return sheet
    # A loop of one's own may have kept a `loss` for every batch.
    guess = Guess("A value's place in its list", "the epoch, as in Keras", "a list called `step`")
    return replace(sheet, guesses=(guess,))
