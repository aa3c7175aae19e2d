"""Tell a file's format from its content, and read it."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from samestep.errors import SamestepError
from samestep.evals import metric_names
from samestep.evals.model import Evaluation
from samestep.evals.options import Options
from samestep.evals.readers import (
    content,
    inspect_log,
    lm_eval,
    openai_batch,
    sidecars,
    swebench,
    systems,
    totals,
)
from samestep.evals.readers.harness import sequence
from samestep.evals.readers.item_table import read_items, with_labels
from samestep.evals.readers.sheet import Sheet, from_json_lines, from_records, from_table
from samestep.files.documents import JsonLines, read_json, read_yaml
from samestep.files.tables import peek_table

# A mapping of more names than this to numbers is a score for each item, not a list of metrics.
_MOST_METRICS = 15


def read_file(path: Path, options: Options) -> list[Evaluation]:
    """The evaluations in a file: one, or one for each model. A name may be empty."""
    found = _read(path, options)
    if not found:
        raise SamestepError(
            f"{path} holds no evaluation results that samestep knows: a table with a row an item, "
            "metric totals, or the output of lm-evaluation-harness, Inspect, SWE-bench or an "
            "OpenAI batch. For a training log, use `samestep compare`.",
            "unknown-format",
        )
    self_described = (lm_eval.FORMAT, inspect_log.FORMAT)
    if options.labels and found[0].format in (*self_described, swebench.FORMAT):
        raise SamestepError(
            f"{path} was scored by its harness, so --labels cannot rescore it. Run the harness "
            "again, or save each item's id and prediction as a CSV and pass that with --labels."
        )
    return [one if one.format in self_described else sidecars.attach(one) for one in found]


def read_sheet(path: Path) -> Sheet:
    """Any file of rows, such as references or training items."""
    kind = content.kind_of(path)
    if kind == "json-lines":
        return from_json_lines(path)
    if kind != "json":
        return from_table(path)
    document = read_json(path)
    rows = (found := content.records_in(document)) and found[0]
    if isinstance(document, dict) and not rows:
        rows = content.keyed_records(document) or [
            {"id": k, "label": v} for k, v in document.items()
        ]
    return from_records(path, rows or [{"text": one} for one in sequence(document)])


def _read(path: Path, options: Options) -> list[Evaluation]:
    kind = content.kind_of(path)
    if kind == "zip":
        return [inspect_log.read_archive(path, options)]
    if kind == "json" or path.suffix in (".yaml", ".yml"):
        return _of_document(path, (read_json if kind == "json" else read_yaml)(path), options)
    if kind == "json-lines":
        first, lines = content.first_record(path), JsonLines(path)
        if lm_eval.is_sample(first):
            return [lm_eval.read_samples(path, options)]
        if openai_batch.is_result(first):
            batch = openai_batch.read_batch(path, lines, _labels(options), options)
            return [replace(batch, warnings=tuple(lines.warnings))]
    if kind == "text":
        layout = peek_table(path)
        printed = "(AP) @[" in (text := content.small_text(path))
        if printed or (layout and len(layout.header) == 1):
            if found := totals.from_text(path, text):
                return [found]
            if layout and not metric_names.is_metric(layout.header[0]):
                return []
    return _of_sheet(read_sheet(path), options)


def _of_document(path: Path, document: Any, options: Options) -> list[Evaluation]:
    records = document if isinstance(document, list) else [document]
    if any(map(lm_eval.is_sample, records[:1])):
        return [lm_eval.read_samples(path, options)]
    if any(map(openai_batch.is_result, records[:1])):
        return [openai_batch.read_batch(path, records, _labels(options), options)]
    if lm_eval.is_results(document):
        return [lm_eval.read_results(path, document, options)]
    if inspect_log.is_log(document):
        return [inspect_log.read_log(path, document, sequence(document.get("samples")), options)]
    if swebench.is_report(document):
        return [swebench.read_report(path, document, options)]
    return _of_plain_json(path, document, options)


def _of_plain_json(path: Path, document: Any, options: Options) -> list[Evaluation]:
    rows, rest = content.records_in(document) or (content.keyed_records(document), {})
    whole = totals.from_values(path, document) if isinstance(document, dict) else None
    if rows is None and whole is None and isinstance(document, dict):
        rows = [{"id": key, "score": value} for key, value in document.items()]
        rows = rows if len(rows) > _MOST_METRICS else None
    if not rows:
        return [whole] if whole else []
    sheet = from_records(path, rows)
    if whole and sheet.names[0] == "key" and _has_sections(document):
        return [whole]
    try:
        found = _of_sheet(sheet, options)
    except SamestepError as error:
        if whole is None or error.code != "no-scores":
            raise
        return [whole]
    reported, settings = totals.split_values(rest, path)
    return [
        replace(
            one,
            totals=(*reported * (len(found) == 1), *one.totals),
            settings=(*one.settings, *settings),
            metric=totals.lead([*reported, *one.totals]) if one.items is None else one.metric,
        )
        for one in found
    ]


def _has_sections(document: dict[str, Any]) -> bool:
    """Whether a mapping of mappings is one model's report, not a row for each item or model."""
    sections = {"bbox", "segm", "metrics", "results", "config", "test", "val", "eval", "overall"}
    return bool(sections & document.keys())


def _of_sheet(sheet: Sheet, options: Options) -> list[Evaluation]:
    if len(sheet) == 0:
        raise SamestepError(f"{sheet.path} has no rows. Check that the evaluation ran to its end.")
    if options.labels is None and totals.is_totals(sheet, options):
        return totals.from_sheet(sheet)
    if (labels := _labels(options)) is not None:
        sheet = with_labels(sheet, labels, options)
    return [read_items(part, name, options) for name, part in systems.split(sheet, options)]


def _labels(options: Options) -> Sheet | None:
    return read_sheet(options.labels) if options.labels else None
