"""lm-evaluation-harness: `results_DATE.json`, and a `samples_TASK_DATE.jsonl` for each task."""

import contextlib
import json
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from samestep import wording
from samestep.errors import SamestepError
from samestep.evals import metric_names
from samestep.evals.aspects import settings_of
from samestep.evals.model import Evaluation, Items, Setting, Total
from samestep.evals.options import Options
from samestep.evals.readers import harness
from samestep.evals.readers.content import kind_of
from samestep.evals.readers.harness import mapping, number, sequence
from samestep.files.documents import JsonLines, read_json
from samestep.notices import Notice

FORMAT = "lm-eval"

_DATE = r"\d{4}-\d\d-\d\dT\d\d[-:]\d\d[-:]\d\d(?:\.\d+)?"
_SAMPLES = re.compile(rf"samples_(.+?)(?:_({_DATE}))?\.jsonl?(?:\.gz)?")
_NOT_SCORES = {"doc_id", "target", "doc", "perplexity", "bypass"}
_TASK_SETTINGS = {
    "split": ("test_split",),
    "data-version": ("dataset_path", "dataset_name", "dataset_kwargs", "process_docs"),
    "prompt": (
        "doc_to_text",
        "doc_to_choice",
        "description",
        "num_fewshot",
        "fewshot_split",
        "gen_prefix",
        "target_delimiter",
    ),
    "decoding": ("generation_kwargs", "repeats"),
    "postprocessing": ("filter_list",),
    "metric": ("metric_list", "process_results", "doc_to_target", "output_type"),
}
_RUN_SETTINGS = {
    "prompt": ("system_instruction", "fewshot_as_multiturn"),
    "harness": ("git_hash", "lm_eval_version"),
    "runtime": ("transformers_version",),
}


def is_sample(record: Any) -> bool:
    return isinstance(record, dict) and "doc_id" in record and "filtered_resps" in record


def is_results(document: Any) -> bool:
    return bool(mapping(document, "results")) and bool({"versions", "configs"} & document.keys())


def read_samples(path: Path, options: Options) -> Evaluation:
    """One task's samples, with its settings and totals if the results file is beside it."""
    named = _SAMPLES.fullmatch(path.name)
    task = named[1] if named else ""
    for other in sorted(path.parent.glob(f"*{named[2] or ''}.json")) if named else ():
        with contextlib.suppress(SamestepError):
            results = read_json(other)
            if is_results(results) and _samples_of(other, task) == path:
                return _task(other, results, task, path, options)
    return _task(path, {}, task, path, options)


def read_results(path: Path, results: dict[str, Any], options: Options) -> Evaluation:
    groups = {name for name, members in mapping(results, "group_subtasks").items() if members}
    groups |= mapping(results, "groups").keys()
    tasks = [t for t in results["results"] if t not in groups and _totals(path, results, t)]
    if not tasks:
        raise SamestepError(f"{path} holds no results. Check that the harness ran to its end.")
    parts = [_task(path, results, task, _samples_of(path, task), options) for task in tasks]
    whole = parts[0] if len(parts) == 1 else harness.combine(parts, options)
    grouped = [
        replace(total, task=group, score=None)
        for group in sorted(groups)
        for total in _totals(path, results, group)
    ]
    lacking = [part.tasks[0] for part in parts if part.items is None]
    warnings = whole.warnings
    if lacking and whole.items is not None:
        message = (
            f"{path}: no samples for {wording.listing(lacking)}, so only its totals are shown."
        )
        warnings += (Notice("missing-samples", message),)
    return replace(
        whole,
        path=path,
        totals=(*grouped, *whole.totals),
        covers=(whole.path, *whole.covers),
        warnings=warnings,
    )


def _samples_of(results: Path, task: str) -> Path | None:
    date = re.search(_DATE, results.name)
    name = f"samples_{task}_{date[0]}" if date else f"samples_{task}"
    endings = (".jsonl", ".jsonl.gz", ".json")
    return next((p for end in endings if (p := results.parent / f"{name}{end}").is_file()), None)


def _task(
    path: Path, results: dict[str, Any], task: str, samples: Path | None, options: Options
) -> Evaluation:
    config = mapping(results, "configs", task)
    totals = _totals(path, results, task)
    items, warnings = _items(samples, config, options) if samples else (None, [])
    names = items.names("score") if items else [total.name for total in totals]
    if not names:
        raise SamestepError(
            f"{samples} has no score for each item: the task's metric is computed over the whole "
            "set, or the harness ran with --predict_only. Pass the results file alone.",
            "no-scores",
        )
    listed = [mapping(entry).get("metric") for entry in sequence(config.get("metric_list"))]
    first = next(filter(None, (harness.find_score(names, str(name)) for name in listed)), None)
    directions = mapping(results, "higher_is_better", task)
    return Evaluation(
        str(results.get("model_name") or ""),
        samples or path,
        FORMAT,
        first or metric_names.headline(names),
        items,
        tuple(totals),
        tuple(_settings(path, results, task)) if results else (),
        {n: up for n in names if isinstance(up := directions.get(n.split(",")[0]), bool)},
        tasks=(task,),
        expected=harness.whole(mapping(results, "n-samples", task).get("original")),
        covers=(path,),
        warnings=tuple(warnings),
    )


def _totals(path: Path, results: dict[str, Any], task: str) -> list[Total]:
    reported = mapping(results, "results", task)
    keys = [
        key.partition(",")
        for key, value in reported.items()
        if number(value) is not None
        and "_stderr" not in key
        and key not in ("sample_len", "samples")
    ]
    several = len({method for _, _, method in keys}) > 1
    averaged = {
        mapping(entry).get("metric"): mapping(entry).get("aggregation", "mean") == "mean"
        for entry in map(mapping, sequence(mapping(results, "configs", task).get("metric_list")))
        if isinstance(entry.get("metric"), str)
    }
    n = harness.whole(mapping(results, "n-samples", task).get("effective"))
    totals = []
    for metric, comma, method in keys:
        name = f"{metric},{method}" if several else metric
        stderr = number(reported.get(f"{metric}_stderr{comma}{method}"))
        score = name if averaged.get(metric, True) else None
        totals.append(Total(name, reported[metric + comma + method], path, stderr, n, score=score))
    return totals


def _settings(path: Path, results: dict[str, Any], task: str) -> Iterable[Setting]:
    config, run = mapping(results, "configs", task), mapping(results, "config")
    for source, wanted in ((config, _TASK_SETTINGS), (results, _RUN_SETTINGS)):
        for aspect, keys in wanted.items():
            yield from settings_of({key: source.get(key) for key in keys}, path, aspect)
    yield Setting("task version", mapping(results, "versions").get(task), "data-version", path)
    # Each model has its own template, so only using one or not is a difference.
    yield Setting("chat template used", bool(results.get("chat_template")), "prompt", path)
    yield Setting("seed", run.get("random_seed"), "runtime", path)
    yield Setting("batch_size", run.get("batch_size"), "runtime", path)
    arguments = run.get("model_args")
    if isinstance(arguments, str):
        arguments = dict(pair.strip().partition("=")[::2] for pair in arguments.split(",") if pair)
    model = {"backend": run.get("model"), **mapping(arguments), "snapshot": run.get("model_sha")}
    yield from settings_of(model, path, "model")


def _items(path: Path, config: dict[str, Any], options: Options) -> tuple[Items, list[Notice]]:
    """A task with several filters writes each item once for each; they become one row."""
    lines = JsonLines(path)
    records = lines if kind_of(path) == "json-lines" else read_json(path)
    methods = [str(mapping(entry).get("name")) for entry in sequence(config.get("filter_list"))]
    wanted = (options.metric or "").partition(",")[2]
    rows: dict[tuple[str, int], dict[str, Any]] = {}
    about, scores = [], []
    seen: Counter[tuple[str, str]] = Counter()
    for record in filter(is_sample, [records] if isinstance(records, dict) else records):
        item, method = str(record["doc_id"]), str(record.get("filter", ""))
        turn = seen[item, method]
        seen[item, method] += 1
        if not method and len(methods) > 1:
            # Older versions do not name the filter, but write them in order.
            turn, method = turn // len(methods), methods[turn % len(methods)]
        if (item, turn) not in rows:
            rows[item, turn] = _row(record)
            about.append(harness.scalars(mapping(record, "doc")))
        elif method == wanted:
            rows[item, turn] |= _row(record)
        scores.append((rows[item, turn], method, _scores(record)))
    several = len({method for _, method, _ in scores}) > 1
    for row, method, values in scores:
        row |= {f"score:{name}{f',{method}' * several}": value for name, value in values.items()}
    if not rows:
        raise SamestepError(f"{path} holds no samples. Run the harness with --log_samples.")
    return harness.items_of(path, list(rows.values()), about, options), lines.warnings


def _scores(record: dict[str, Any]) -> dict[str, Any]:
    return {
        name: value
        for name, value in record.items()
        if name not in _NOT_SCORES and number(value) is not None
    }


def _row(record: dict[str, Any]) -> dict[str, Any]:
    arguments = record.get("arguments")
    requests = [list(mapping(request).values()) for request in mapping(arguments).values()]
    requests = requests or [sequence(request) for request in sequence(arguments)]
    prompt = _innermost(requests)
    row = {
        "id": record["doc_id"],
        "label": harness.excerpt(record.get("target")),
        "text": harness.excerpt(_readable(prompt)),
        # The file's own hash changes with the harness's version of JSON.
        "content": harness.digest(record["doc"]) if "doc" in record else record.get("doc_hash"),
        "prompt": record.get("prompt_hash") or harness.digest(prompt),
        "status": "",
    }
    answers = sequence(record["filtered_resps"])
    if likelihoods := _likelihoods(answers):
        choice = likelihoods.index(max(likelihoods))
        chosen = requests[choice][-1] if choice < len(requests) and requests[choice] else ""
        return row | {"output": harness.excerpt(chosen), "fingerprint": harness.digest(likelihoods)}
    output, answer = harness.excerpt(_innermost(record.get("resps"))), _innermost(answers)
    status = "blank" if not output else "unparsed" if answer == "[invalid]" else ""
    return row | {"output": output, "prediction": harness.excerpt(answer), "status": status}


def _readable(prompt: Any) -> Any:
    """For a chat API, the harness saves the messages as JSON inside a string."""
    if isinstance(prompt, str) and prompt.startswith('[{"role"'):
        with contextlib.suppress(ValueError, RecursionError):
            return "\n\n".join(str(mapping(one).get("content")) for one in json.loads(prompt))
    return prompt


def _likelihoods(answers: list[Any]) -> list[float]:
    """The log-likelihood of each choice, which newer versions write as text. Else empty."""
    try:
        pairs = [answer for answer in answers if isinstance(answer, list)]
        return [float(chance) for chance, greedy in pairs if str(greedy) in ("True", "False")]
    except (TypeError, ValueError):
        return []


def _innermost(value: Any) -> Any:
    while isinstance(value, list):
        value = value[0] if value else ""
    return value
