"""What a notebook needs: load a run, build one from a table, compare."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from samestep.curves import compare as comparing
from samestep.curves.options import Options, read_at
from samestep.curves.pairing import check_named
from samestep.curves.result import Comparison
from samestep.errors import SamestepError
from samestep.model import AXES, Arm, Run, Status
from samestep.project import load_project
from samestep.sources.axis_names import find_axes
from samestep.sources.base import Points, RawLog, RunRef
from samestep.sources.history import Hints, build_run
from samestep.sources.load import load_arms, load_run
from samestep.wording import listing

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["compare", "from_dataframe", "load_run", "to_dataframe", "to_markdown"]

Side = str | os.PathLike[str] | Run | Arm | Sequence[Run]
_KEY_LISTS = ("target", "proxy", "context", "higher", "lower", "vary")
_CHECKS: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "axis": (f"one of {', '.join(AXES)}", lambda value: value in AXES),
    "units": ("same or convert", lambda value: value in ("same", "convert")),
    "window": (
        "a count from 1",
        lambda value: isinstance(value, Integral) and int(value) > 0,
    ),
    "seed_sd": ("above zero", lambda value: isinstance(value, Real) and 0 < float(value) < np.inf),
    "pairs": ("a dict of keys", lambda value: isinstance(value, Mapping)),
}


def compare(run: Side, baseline: Side, *, metric: str | None = None, **options: Any) -> Comparison:
    """Compare two sides, each a RUN argument, a `Run`, or a list of `Run`s that are seeds.

    The keywords are the flags of `samestep compare`: `axis`, `at`, `window`, `metric`, `target`,
    `proxy`, `context`, `higher`, `lower`, `pairs`, `units`, `vary` and `seed_sd`.
    """
    project = load_project()
    specs = [side for side in (run, baseline) if isinstance(side, str | os.PathLike)]
    loaded = iter(load_arms(specs, project))
    arms = [
        next(loaded) if isinstance(side, str | os.PathLike) else _arm(side)
        for side in (run, baseline)
    ]
    if arms[0].name == arms[1].name:
        arms[1] = replace(arms[1], name=f"{arms[1].name} (baseline)")
    chosen = _options(metric, options)
    check_named(arms, chosen)
    return comparing.compare(arms[0], arms[1], chosen.with_settings(project.settings))


def _options(metric: str | None, given: Mapping[str, Any]) -> Options:
    """The keywords, checked as the command line checks its flags."""
    said = {name: value for name, value in given.items() if value is not None}
    for name in said.keys() & _KEY_LISTS:
        said[name] = (said[name],) if isinstance(said[name], str) else tuple(said[name])
    for name, (wanted, is_valid) in _CHECKS.items():
        if name in said and not is_valid(said[name]):
            raise SamestepError(f"{name} must be {wanted}, not {said[name]!r}.")
    return Options(primary=metric, **{**said, "at": read_at(said.get("at"))})


def _arm(side: Run | Arm | Sequence[Run]) -> Arm:
    if isinstance(side, Run | Arm):
        return side if isinstance(side, Arm) else Arm.of(side)
    if not side:
        raise SamestepError("A group of seeds is empty.")
    if len(side) == 1:
        return Arm.of(side[0])
    names = [run.name for run in side]
    shared = os.path.commonprefix(names)  # noqa: RUF071 (these are names, not paths)
    return Arm(shared + "*" * (len(set(names)) > 1) if shared else listing(names, 3), tuple(side))


def from_dataframe(
    frame: "pd.DataFrame",
    name: str,
    *,
    config: Mapping[str, Any] | None = None,
    status: Status = "unknown",
    epoch_base: Literal[0, 1] | None = None,
) -> Run:
    """A run from a table with a column, or a named index, such as `step` or `epoch`.

    Every other numeric column is a metric. NaN is "not logged here", except in a column that was
    logged in every row until it turned NaN for good: that is a run that diverged.
    """
    if any(frame.index.names):
        frame = frame.reset_index(drop=set(frame.index.names) <= set(frame.columns))
    numeric = frame.infer_objects().select_dtypes("number")
    if not numeric.columns.is_unique:
        raise SamestepError(f"The table for {name} has two columns of one name. Rename one.")
    columns = {
        str(key): numeric[key].to_numpy(np.float64, na_value=np.nan) for key in numeric.columns
    }
    axes = find_axes(columns)
    if not axes:
        raise SamestepError(
            f"The table for {name} has no numeric column called step, epoch, tokens, samples or "
            f"time. It has {listing(frame.columns, 12) or 'no columns'}."
        )
    points = {}
    for key, values in columns.items():
        logged = ~np.isnan(values)
        diverged = (
            key not in axes.values()
            and logged[:2].all()
            and (np.diff(logged.astype(int)) <= 0).all()
        )
        rows = np.arange(len(values)) if diverged else np.flatnonzero(logged)
        points[key] = Points(values[rows], rows.astype(np.float64))
    raw = RawLog(
        {key: item for key, item in points.items() if len(item.value)},
        config=dict(config or {}),
        status=status,
    )
    return build_run(RunRef(name, name, "dataframe", "", lambda _: raw), raw, Hints(epoch_base))


def to_dataframe(run: Run) -> "pd.DataFrame":
    """A run's history as a long table: metric, step, epoch, value."""
    import pandas as pd

    parts = [
        pd.DataFrame(
            {
                "metric": key,
                "step": series.axis("step"),
                "epoch": series.epoch,
                "value": series.value,
            }
        )
        for key, series in run.metrics.items()
    ]
    return (
        pd.concat(parts, ignore_index=True)
        if parts
        else pd.DataFrame(columns=["metric", "step", "epoch", "value"])
    )


def to_markdown(result: Comparison) -> str:
    """A comparison as `samestep compare` prints it, with nothing left out."""
    from samestep.render.comparison import comparison_markdown

    return comparison_markdown(result, budget=None)
