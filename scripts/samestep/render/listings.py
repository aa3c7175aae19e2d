"""The output of `runs` and `fetch`."""

from typing import Any

import numpy as np

from samestep.curves import budget
from samestep.curves.metric_names import meanings, prominence
from samestep.model import Floats, Run, Series, Status
from samestep.render.markdown import Section, guess_section, inert, page, table, warning_section
from samestep.sources.inventory import Inventory
from samestep.wording import count, duration, moment, number, position


def inventory_json(found: Inventory) -> dict[str, Any]:
    fields = ("name", "id", "source", "status", "address", "group", "started")
    runs = [{name: getattr(ref, name) for name in fields} for ref in found.runs]
    return {"trackers": found.trackers, "runs": runs}


def inventory_markdown(found: Inventory) -> str:
    trackers = [f"- {item.name}: {inert('; '.join(item.evidence))}" for item in found.trackers]
    newest_first = sorted(found.runs, key=lambda ref: -(ref.started or 0))
    rows = [
        [inert(ref.name), ref.source, _status(ref.status), moment(ref.started), inert(ref.address)]
        for ref in newest_first
    ]
    lines = table(["Name", "Source", "Tracker's status", "Started (UTC)", "RUN argument"], rows)
    return page(
        [
            Section("Trackers", trackers),
            Section(count(len(rows), "run"), lines if rows else [], spare=3, keep=5),
            warning_section(found.warnings),
        ]
    )


def _status(status: Status) -> str:
    """Commands that read the run may still tell from its budget whether it has finished."""
    return "not recorded" if status == "unknown" else status


def run_json(run: Run) -> dict[str, Any]:
    fields = "name id source status address group started runtime gpus config restarts guesses"
    metrics = {key: _series_json(series) for key, series in run.metrics.items()}
    return {**{name: getattr(run, name) for name in fields.split()}, "metrics": metrics}


def _series_json(series: Series) -> dict[str, Any]:
    optional = ("time", "tokens", "samples", "training_step")
    return {
        "step": _positions(series.step),
        "epoch": _positions(series.epoch),
        "value": series.value,
        **{
            name: _positions(column)
            for name in optional
            if (column := getattr(series, name)) is not None
        },
        "step_counts": series.step_counts,
        "epoch_shift": series.epoch_shift,
    }


def _positions(column: Floats | None) -> list[int | float | None] | None:
    """Whole numbers as integers, and null at a point that has no place on the axis."""
    if column is None:
        return None
    known = np.isfinite(column)
    if known.all() and not (column % 1).any() and np.abs(column).max(initial=0) < 2**53:
        return list(column.astype(np.int64).tolist())
    return [value if ok else None for value, ok in zip(column.tolist(), known, strict=True)]


def run_markdown(run: Run) -> str:
    facts = [budget.state(run), run.source, f"id {inert(run.id)}"]
    facts += [duration(run.runtime)] if run.runtime else []
    facts += [count(run.gpus, "GPU")] if run.gpus else []
    known = meanings(run.metrics)
    rows = [
        [inert(key), known[key].role, str(len(series)), _point(series, 0), _point(series, -1)]
        for key, series in sorted(run.metrics.items(), key=lambda item: prominence(known[item[0]]))
    ]
    metrics = (
        table(["Metric", "Role", "Points", "First", "Last"], rows)
        if rows
        else ["None is logged yet."]
    )
    config = [f"- {inert(key)}: {inert(str(value)[:100])}" for key, value in run.config.items()]
    return page(
        [
            Section(None, [f"## {inert(run.name)}", ", ".join(facts)]),
            Section("Metrics", metrics, spare=3, keep=8),
            Section("Config", config, spare=4, keep=12),
            warning_section(run.warnings),
            guess_section(run.guesses),
        ]
    )


def _point(series: Series, index: int) -> str:
    step = None if series.step_counts == "epochs" else series.axis("step")
    places = [
        position(axis, column[index])
        for axis, column in (("step", step), ("epoch", series.epoch))
        if column is not None and np.isfinite(column[index])
    ]
    return number(series.value[index]) + f" at {', '.join(places)}" * bool(places)
