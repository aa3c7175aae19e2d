"""Output of OpenAI's Batch API. Lines come in any order, and nothing in them is a score."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from samestep.evals.model import Evaluation, Setting
from samestep.evals.options import Options
from samestep.evals.readers import harness
from samestep.evals.readers.context import failure_of
from samestep.evals.readers.harness import mapping, sequence
from samestep.evals.readers.item_table import read_items, with_labels
from samestep.evals.readers.sheet import Sheet, from_records

FORMAT = "openai-batch"


def is_result(record: Any) -> bool:
    if not isinstance(record, dict) or "custom_id" not in record:
        return False
    return "status_code" in mapping(record, "response") or {"response", "error"} <= record.keys()


def read_batch(
    path: Path, records: Iterable[Any], labels: Sheet | None, options: Options
) -> Evaluation:
    """Compares lengths. With `labels`, the text of each answer is scored as a prediction."""
    rows, models = [], set()
    for record in filter(is_result, records):
        rows.append(_row(record))
        models.add(str(mapping(record, "response", "body").get("model") or ""))
    ran = sorted(filter(None, models))
    settings = (Setting("model", ran[0] if len(ran) == 1 else ran, "model"),) * bool(ran)
    if labels is not None:
        answers = (
            {"id": row["id"], "prediction": row["output"], "status": row["status"]}
            | {"tokens": row["cost"]}
            for row in rows
        )
        scored = read_items(with_labels(from_records(path, answers), labels, options), "", options)
        return replace(scored, format=FORMAT, settings=settings)
    items = harness.items_of(path, rows, [], options)
    metric = next(iter(items.names("score")), "")
    return Evaluation(
        "", path, FORMAT, metric, items, (), settings, cost_unit="tokens", measures_quality=False
    )


def _row(record: dict[str, Any]) -> dict[str, Any]:
    body = mapping(record, "response", "body")
    usage = mapping(body, "usage")
    output, refused, reason = _answer(body)
    status = "refused" if refused else failure_of(str(reason)) or ("" if output else "blank")
    if record.get("error") or mapping(record, "response").get("status_code", 200) != 200:
        status = "error"
    length = "output_tokens" if "output_tokens" in usage else "completion_tokens"
    return {
        "id": record["custom_id"],
        "output": harness.excerpt(output),
        "status": "" if status == "blank" and reason == "tool_calls" else status,
        f"score:response.body.usage.{length}": usage.get(length),
        "cost": usage.get("total_tokens"),
    }


def _answer(body: dict[str, Any]) -> tuple[str, bool, Any]:
    """The text, whether it is a refusal, and why it ended: for chat, completions or responses."""
    if choices := sequence(body.get("choices")):
        choice = mapping(choices[0])
        message = mapping(choice, "message")
        text = message.get("content") or choice.get("text") or ""
        return str(text), bool(message.get("refusal")), choice.get("finish_reason")
    parts = [
        mapping(part)
        for entry in map(mapping, sequence(body.get("output")))
        if entry.get("type") == "message"
        for part in sequence(entry.get("content"))
    ]
    text = "".join(str(part.get("text") or "") for part in parts)
    refused = any(part.get("type") == "refusal" for part in parts)
    return text, refused, mapping(body, "incomplete_details").get("reason")
