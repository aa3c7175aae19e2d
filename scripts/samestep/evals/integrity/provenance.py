"""Whether outputs, reported totals, plots and weights all belong to one checkpoint."""

import contextlib
import math
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from samestep.evals import measures, metric_names
from samestep.evals.aspects import words_of
from samestep.evals.cells import encode, filled, floats, same
from samestep.evals.cleaning import Cleaned
from samestep.evals.grouping import STEP, step_in
from samestep.evals.integrity.audit import Audit, Finding
from samestep.evals.model import Evaluation, Items, Total
from samestep.evals.pairing import value_of
from samestep.evals.readers.sidecars import stem
from samestep.evals.results import Action
from samestep.evals.stats import f1
from samestep.model import Bools
from samestep.wording import listing, number

_WEIGHTS = (".pt", ".pth", ".ckpt", ".safetensors", ".bin", ".h5", ".keras", ".onnx", ".joblib")
_PICTURES = (".png", ".jpg", ".jpeg", ".svg", ".pdf")
# A copy or a checkout writes files in any order, within moments of one another.
_SLACK_SECONDS = 60
_NAMES_WEIGHTS = re.compile(r"checkpoint|ckpt|weights|pretrained|peft|model_path|^model$")


def check(audit: Audit, evaluation: Evaluation, name: str) -> None:
    audit.record("outputs newer than weights", _stale(evaluation, name))
    audit.record("plots and tables from one checkpoint", _mixed_checkpoints(evaluation, name))


def _beside(evaluation: Evaluation, endings: tuple[str, ...], below: tuple[str, ...]) -> list[Path]:
    """Files named after the outputs; or else, if the folder is theirs alone, all such files."""
    folder, own = evaluation.path.parent, words_of(stem(evaluation.path))
    files = [f for inner in ("", *below) for f in sorted((folder / inner).glob("*")) if f.is_file()]
    found = [file for file in files if file.suffix.lower() in endings]
    named = [file for file in found if f"_{own}_" in f"_{words_of(file.stem)}_"]
    rivals = [
        file
        for file in files
        if file.suffix == evaluation.path.suffix
        and file not in (evaluation.path, *evaluation.covers)
    ]
    return named or ([] if rivals else found)


def _weights(evaluation: Evaluation) -> list[Path]:
    for setting in evaluation.settings:
        if isinstance(setting.value, str) and _NAMES_WEIGHTS.search(setting.key):
            with contextlib.suppress(OSError, ValueError):
                for path in (evaluation.path.parent / setting.value, Path(setting.value)):
                    inside = list(path.glob("*")) if setting.value and path.is_dir() else [path]
                    if found := [one for one in inside if one.suffix in _WEIGHTS and one.is_file()]:
                        return found
    return _beside(evaluation, _WEIGHTS, ("weights", "checkpoints"))


def _stale(evaluation: Evaluation, name: str) -> list[Finding] | None:
    written = {path: path.stat().st_mtime for path in _weights(evaluation)}
    newer = [
        path for path in written if written[path] > evaluation.path.stat().st_mtime + _SLACK_SECONDS
    ]
    if len(newer) < len(written) or not written:
        return [] if written and not newer else None
    return [
        Finding(
            "stale-outputs",
            f"{evaluation.path} is older than its checkpoint {newer[0]}, so it may come from "
            "earlier weights (or the weights were copied here later).",
            Action(f"Evaluate {newer[0]} again.", "an evaluation"),
            "confounded",
            f"the outputs of {name} are older than its checkpoint",
        )
    ]


def _place(text: str) -> tuple[str, int] | None:
    """The step or the epoch that a file name or a setting names."""
    found = list(STEP.finditer(text))
    step = step_in(text)
    if step is None:
        return None
    return "epoch" if found[-1][0].lower().lstrip("-_=. ").startswith("ep") else "step", step


def _mixed_checkpoints(evaluation: Evaluation, name: str) -> list[Finding] | None:
    files = [evaluation.path, *_beside(evaluation, _PICTURES, ("plots", "figures"))]
    claims = [(path.name, _place(path.name)) for path in files]
    claims += [
        ((one.origin or evaluation.path).name, _place(f"{one.key} {one.value}"))
        for one in evaluation.settings
        if one.aspect == "checkpoint" and not re.search("best|resume|init|every|save", one.key)
    ]
    placed = {(source, *where) for source, where in claims if where}
    outcome: list[Finding] | None = None
    for unit in ("step", "epoch"):
        steps = {source: step for source, kind, step in sorted(placed) if kind == unit}
        tables = {step for source, step in steps.items() if not source.endswith(_PICTURES)}
        # Plots of earlier checkpoints may lie beside those of this one.
        plotted = {step for source, step in steps.items() if source.endswith(_PICTURES)}
        if len(tables) > 1 or (tables and plotted and not tables & plotted):
            sources = listing((f"{source} ({unit} {step})" for source, step in steps.items()), 4)
            message = f"The files of {name} come from different checkpoints: {sources}."
            action = Action(
                f"Make the tables and plots of {name} from one checkpoint.", "no new runs"
            )
            return [Finding("mixed-checkpoints", message, action)]
        outcome = [] if tables and len(steps) > 1 else outcome
    return outcome


def reproduce(side: Cleaned, name: str) -> tuple[list[Finding] | None, set[str]]:
    """Recompute the reported totals. Also gives, for a bare `f1`, the averages that it equals."""
    evaluation = side.evaluation
    tried: dict[tuple[str, str, bool], list[tuple[Total, dict[str, float], set[str]]]] = {}
    for total in evaluation.totals:
        if values := _recomputed(side, total):
            fits = {kind for kind, value in values.items() if _fits(total, value, side)}
            key = total.task, metric_names.stem(total.name), "best" in total.name.lower()
            tried.setdefault(key, []).append((total, values, fits))
    findings = []
    for (task, _, best), attempts in tried.items():
        # Of a validation and a test figure, only one can be of these outputs.
        if not any(fits for _, _, fits in attempts):
            total, values, _ = attempts[0]
            given = " or ".join(dict.fromkeys(number(value, 4) for value in values.values()))
            other = (
                "the best checkpoint is not the one"
                if best
                else "it may be of another checkpoint or split than the one"
            )
            findings.append(
                Finding(
                    "not-reproduced",
                    f"{total.origin.name} reports {f'{task} {total.name}'.strip()} "
                    f"{number(total.value)} for {name}, but the saved outputs give {given}: "
                    f"{other} that was saved.",
                    Action(
                        f"Find the outputs behind {total.origin}, or write it again.", "no new runs"
                    ),
                    "confounded",
                    f"the outputs of {name} do not reproduce its reported {total.name}",
                )
            )
    bare_f1 = tried.get(("", "f1", False), []) if evaluation.classes else []
    averages = {kind for _, _, fits in bare_f1 for kind in fits}
    return (findings if tried else None), averages


def _recomputed(side: Cleaned, total: Total) -> dict[str, float]:
    """What the outputs give for a total, under each way in which it may have been computed."""
    evaluation, items = side.evaluation, side.items
    if evaluation.tasks:
        if total.score is None or f"score:{total.score}" not in items:
            return {}
        scores = items.score(total.score)[_rows_of(total, items)]
        scores = scores[~np.isnan(scores)]
        return {"mean": float(scores.mean())} if len(scores) else {}
    wanted = metric_names.stem(total.name)
    if total.task or metric_names.is_of_training(total.name):
        return {}
    positive, values = evaluation.positive, {}
    for key, measure in measures.available(evaluation, items).items():
        # A loss and a bare `score` are computed in too many ways.
        is_accuracy = (
            wanted == "accuracy"
            and key == evaluation.metric
            and metric_names.is_right_or_wrong(key)
        )
        if is_accuracy or (metric_names.stem(key) == wanted and "loss" not in wanted):
            for kind, rows_used in (("items", items), ("rows", side.rows)):
                if (value := value_of(rows_used, measure, positive)) is not None:
                    values[f"{key} over {kind}"] = value
    if wanted.startswith("f1") and "f1_macro" in measures.available(evaluation, items):
        averages = dict(_f1_averages(items, positive))
        return {kind: v for kind, v in averages.items() if wanted in ("f1", f"f1_{kind}")}
    return values


def _rows_of(total: Total, items: Items) -> Bools:
    return same(items["field:task"], total.task) if total.task else np.ones(len(items), np.bool_)


def _f1_averages(items: Items, positive: str) -> Iterator[tuple[str, float]]:
    items = items.take(filled(items["score:accuracy"]))
    (labels, predictions), names = encode(items["label"], items["prediction"])
    each = f1.per_class(labels, predictions, len(names))
    yield "macro", float(each.mean())
    yield "micro", float(floats(items["score:accuracy"]).mean())
    yield "weighted", float(each[labels].mean())
    if positive:
        yield "binary", float(each[same(names, positive)].sum())


def _fits(total: Total, value: float, side: Cleaned) -> bool:
    """Equal to the digits that were reported, as a fraction or a percentage."""
    decimals = len(f"{total.value:.10f}".rstrip("0").partition(".")[2])
    # Items that are lost or unscored here may have counted there.
    items = side.items
    rows = _rows_of(total, items)
    scored = int((rows & filled(items[measures.MAIN])).sum())
    counted = max(total.n or 0, int(rows.sum()) + len(side.conflicting), 1)
    slack = 1 - scored / counted
    return any(
        math.isclose(
            total.value,
            value * scale,
            rel_tol=1e-5,
            abs_tol=min(10.0**-decimals, 0.01 * scale) + slack * scale,
        )
        for scale in (1, 100)
    )
