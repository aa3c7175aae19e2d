"""Inspect's logs: the `.eval` archive and the older single JSON document."""

import contextlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from samestep.errors import SamestepError
from samestep.evals.aspects import settings_of
from samestep.evals.model import Evaluation, Setting, Total
from samestep.evals.options import Options
from samestep.evals.readers import harness
from samestep.evals.readers.archive import json_members
from samestep.evals.readers.context import failure_of
from samestep.evals.readers.harness import mapping, number, sequence
from samestep.notices import Notice

FORMAT = "inspect"

_HEADERS = ("header.json", "_journal/start.json")
# Inspect's own reading of a score, in `value_to_float`.
_VALUES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0, "yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
_LIMITS = (
    "token_limit",
    "message_limit",
    "time_limit",
    "working_limit",
    "turn_limit",
    "cost_limit",
)
_TRANSPORT = {"max_connections", "max_retries", "timeout", "attempt_timeout", "batch", "cache"}


def is_log(document: Any) -> bool:
    return "task" in mapping(document, "eval") and "model" in document["eval"]


def read_archive(path: Path, options: Options) -> Evaluation:
    # A log that is still being written has only the journal's header.
    headers = dict(json_members(path, _HEADERS.__contains__))
    header = next((headers[name] for name in _HEADERS if name in headers), None)
    if header is None or not is_log(header):
        raise SamestepError(
            f"{path} is a zip file but not an Inspect log. If it is a spreadsheet, save it as CSV; "
            "if it holds results, unpack it.",
            "unknown-format",
        )
    members = json_members(
        path, lambda name: name.startswith("samples/") and name.endswith(".json")
    )
    return read_log(path, header, (sample for _, sample in members), options)


def read_log(
    path: Path, header: dict[str, Any], samples: Iterable[Any], options: Options
) -> Evaluation:
    spec, status = header["eval"], header.get("status", "started")
    rows, about, snapshots = [], [], set()
    for sample in map(mapping, samples):
        rows.append(_row(sample))
        about.append(harness.scalars(mapping(sample, "metadata")))
        snapshots.add(str(mapping(sample, "output").get("model") or ""))
    items = harness.items_of(path, rows, about, options) if rows else None
    totals = list(_totals(path, header))
    names = items.names("score") if items else [total.name for total in totals]
    if not names:
        raise SamestepError(
            f"{path} holds no scores (its status is {status}). Run `inspect score` on it, or "
            "`inspect eval-retry` if it did not finish.",
            "no-scores",
        )
    lead = mapping(header, "results", "headline").get("score")
    unfinished = Notice("unfinished", f"{path} has the status {status}, not success.")
    return Evaluation(
        str(spec["model"]),
        path,
        FORMAT,
        lead if lead in names else names[0],
        items,
        tuple(totals),
        tuple(_settings(path, header, sorted(filter(None, snapshots)))),
        tasks=(str(spec["task"]),),
        expected=harness.whole(mapping(spec, "dataset").get("samples")),
        cost_unit="tokens",
        warnings=() if status == "success" else (unfinished,),
    )


def _row(sample: dict[str, Any]) -> dict[str, Any]:
    choice = mapping(next(iter(sequence(mapping(sample, "output").get("choices"))), None))
    output = _text(mapping(choice, "message").get("content"), sample)
    messages = [mapping(message) for message in sequence(sample.get("messages"))]
    asked = next((at for at, m in enumerate(messages) if m.get("role") == "assistant"), None)
    question, scores = _text(sample.get("input"), sample), mapping(sample, "scores")
    usage = [mapping(used) for used in mapping(sample, "model_usage").values()]
    status = failure_of(str(choice.get("stop_reason")).replace("model_length", "length"))
    if sample.get("error") or sample.get("limit"):
        status = "error" if sample.get("error") else "truncated"
    elif choice and not output and not mapping(choice, "message").get("tool_calls"):
        status = status or "blank"
    row = {
        "id": sample.get("id"),
        "repeat": sample.get("epoch"),
        "label": harness.excerpt(sample.get("target")),
        "prediction": harness.excerpt(mapping(next(iter(scores.values()), None)).get("answer")),
        "text": harness.excerpt(question),
        "output": harness.excerpt(output),
        "content": harness.digest([question, sample.get("choices"), sample.get("files")]),
        "status": status,
        "cost": sum(number(used.get("total_tokens")) or 0 for used in usage) if usage else None,
    }
    if asked:
        row["prompt"] = harness.digest([_text(m.get("content"), sample) for m in messages[:asked]])
    for scorer, score in scores.items():
        value = mapping(score).get("value")
        for name, part in value.items() if isinstance(value, dict) else [(scorer, value)]:
            row[f"score:{name}"] = _value(part)
        if len(scores) > 1 and not isinstance(value, dict | list):
            row[f"rater:{scorer}"] = _value(value)
    return row


def _text(content: Any, sample: dict[str, Any]) -> str:
    """The words of a message or of several. Long ones may be stored once, as attachments."""
    if isinstance(content, list):
        return "\n".join(filter(None, (_text(part, sample) for part in content)))
    if isinstance(content, dict):
        if content.get("type") == "image":
            return f"[image {harness.digest(_text(content.get('image'), sample))[:8]}]"
        return _text(content.get("content") or content.get("text"), sample)
    text = content if isinstance(content, str) else ""
    if text.startswith("attachment://"):
        return str(mapping(sample, "attachments").get(text.partition("//")[2], text))
    return text


def _value(value: Any) -> float | None:
    if isinstance(value, str):
        with contextlib.suppress(ValueError):
            return number(float(value))
        return _VALUES.get(value, _VALUES.get(value.lower()))
    return number(value)


def _totals(path: Path, header: dict[str, Any]) -> Iterable[Total]:
    for entry in map(mapping, sequence(mapping(header, "results").get("scores"))):
        values = {
            key: number(mapping(v).get("value")) for key, v in mapping(entry, "metrics").items()
        }
        name, reducer = str(entry.get("name")), entry.get("reducer") or "mean"
        n = harness.whole(entry.get("scored_samples"))
        for metric, value in values.items():
            if value is None or "std" in metric or metric == "var":
                continue
            if metric in ("accuracy", "mean") and reducer == "mean":
                yield Total(name, value, path, values.get("stderr"), n, score=name)
            else:
                yield Total(f"{name}/{metric}{f' ({reducer})' * (reducer != 'mean')}", value, path)


def _settings(path: Path, header: dict[str, Any], snapshots: list[str]) -> Iterable[Setting]:
    spec, plan = header["eval"], mapping(header, "plan")
    config = mapping(spec, "config")
    generation = mapping(spec, "model_generate_config") | mapping(plan, "config")
    scorers = [
        {"name": scorer.get("name"), **mapping(scorer, "options")}
        for scorer in map(mapping, sequence(spec.get("scorers")))
    ]
    steps = [
        {"solver": step.get("solver"), **mapping(step, "params")}
        for step in map(mapping, sequence(plan.get("steps")))
    ]
    groups: dict[str, dict[str, Any]] = {
        "model": {"model": spec["model"], "model_args": spec.get("model_args")},
        "data-version": {
            "dataset": mapping(spec, "dataset").get("name"),
            "task_version": spec.get("task_version"),
        },
        "prompt": {"solver": steps, "task_args": spec.get("task_args")},
        "decoding": {key: value for key, value in generation.items() if key not in _TRANSPORT}
        | {key: config.get(key) for key in _LIMITS},
        "metric": {"scorers": scorers, "model_roles": spec.get("model_roles")},
        "harness": mapping(spec, "packages"),
        "runtime": {
            "commit": mapping(spec, "revision").get("commit"),
            "epochs": config.get("epochs"),
        },
    }
    for aspect, values in groups.items():
        yield from settings_of(values, path, aspect)
    if snapshots:
        yield Setting("snapshot", snapshots[0] if len(snapshots) == 1 else snapshots, "model")
