"""The logs of a requeued job as one log."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from samestep.model import Axis, Floats
from samestep.sources.axis_names import find_axes, with_axes_of
from samestep.sources.base import Points, RawLog


def join(logs: Sequence[RawLog]) -> RawLog:
    """Each log goes on where the one before it stopped. The last has the say on status."""
    if not all(log.has_rows for log in logs):
        logs = [_with_own_steps(log) if log.has_rows else log for log in logs]
    first = next((log for log in logs if log.points), logs[0])
    pieces: dict[str, list[Points]] = {}
    sessions: list[float] = []
    end = 0.0
    for log in logs:
        orders = [points.order for points in log.points.values() if len(points.order)]
        if not orders:
            continue
        shift = end - min(order[0] for order in orders)
        sessions += [end] * bool(end) + [session + shift for session in log.sessions]
        for key, points in with_axes_of(_axes(first), log.points, _axes(log)).items():
            pieces.setdefault(key, []).append(replace(points, order=points.order + shift))
        end = max(order[-1] for order in orders) + shift + 1
    runtimes = [log.runtime for log in logs if log.runtime is not None]
    return replace(
        first,
        points={key: _chained(parts) for key, parts in pieces.items()},
        axis_of={key: axis for log in logs for key, axis in log.axis_of.items()},
        epochs_in_parts=any(log.epochs_in_parts for log in logs),
        sessions=sessions,
        config={key: value for log in logs for key, value in log.config.items()},
        status=logs[-1].status,
        updated=logs[-1].updated,
        runtime=sum(runtimes) if len(runtimes) == len(logs) else None,
        warnings=[notice for log in logs for notice in log.warnings],
        guesses=[guess for log in logs for guess in log.guesses],
        cursor=None,
    )


def _axes(log: RawLog) -> dict[Axis, str]:
    return find_axes(log.points) if log.axes is None else log.axes


def _with_own_steps(log: RawLog) -> RawLog:
    """A table as TensorBoard and MLflow would hold it, with the step on every point."""
    key = _axes(log).get("step")
    steps = log.points.get(key or "")
    if steps is None:
        return log
    stepped = {}
    for name, points in log.points.items():
        latest = np.searchsorted(steps.order, points.order, side="right") - 1
        stepped[name] = replace(points, step=steps.value[latest.clip(min=0)])
    del stepped[key or ""]
    return replace(log, points=stepped, has_rows=False, step_may_count_calls=False, axis_of={})


def _chained(parts: Sequence[Points]) -> Points:
    def column(name: str) -> Floats | None:
        columns = [getattr(part, name) for part in parts]
        return None if any(item is None for item in columns) else np.concatenate(columns)

    value = np.concatenate([part.value for part in parts])
    order = np.concatenate([part.order for part in parts])
    return Points(value, order, column("step"), column("wall"))
