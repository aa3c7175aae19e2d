"""Neptune runs, as `neptune-exporter` writes them: a few Parquet parts for each run."""

import glob
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from samestep import wording
from samestep.errors import SamestepError
from samestep.model import Floats, Status
from samestep.notices import Notice
from samestep.sources.base import Points, RawLog, Request, RunRef, Scan

CLOSED_MESSAGE = (
    "This project is set up for Neptune, whose hosted service closed on 5 March 2026. samestep "
    "reads Neptune's exports. If you run a self-hosted server, export with neptune-exporter "
    "(https://github.com/neptune-ai/neptune-exporter): `neptune-exporter export -p "
    "WORKSPACE/PROJECT --exporter neptune3` (`neptune2` for a 2.x server). Then give samestep the "
    "folder, as in `samestep runs exports/data`."
)

_PART = re.compile(r"(.+)_part_(\d+)\.parquet")
_COLUMNS = {"run_id", "attribute_path", "attribute_type", "step", "timestamp", "float_value"}
_VALUES = ("float", "int", "string", "bool", "datetime", "string_set")
# What Neptune logs about the run and its machine, unasked.
_OWN = ("sys/", "monitoring/", "runtime/", "source_code/")
_GPU = re.compile(r"(?:monitoring|runtime)/(?:.+/)?gpu(?:[_/](\d+))?(?:$|/)")


@dataclass(frozen=True)
class _Export:
    """One run's parts, by their number."""

    parts: Mapping[int, Path]

    def table(self, columns: list[str], filters: list[tuple[str, str, Any]]) -> Any:
        import pyarrow as pa
        import pyarrow.parquet as pq

        tables = []
        for _, path in sorted(self.parts.items()):
            try:
                tables.append(
                    pq.read_table(path, columns=columns, filters=filters, partitioning=None)
                )
            except (OSError, pa.ArrowException) as error:
                raise SamestepError(
                    f"{path} cannot be read as part of a Neptune export ({str(error)[:200]}). "
                    "Copy or export the run again.",
                    "corrupt",
                ) from error
        return pa.concat_tables(tables)


def find(path: Path, scan: Scan) -> list[RunRef]:
    if path.suffix != ".parquet" or not (scan.named or _PART.fullmatch(path.name)):
        return []
    export = _Export(_parts(path))
    first = export.parts[min(export.parts)]
    if not (scan.named or path == first) or not _is_export(first):
        return []
    run_ids = export.table(["run_id"], [("run_id", "!=", "")])["run_id"].unique().to_pylist()
    return [_ref(export, first, run_id) for run_id in run_ids]


def _parts(path: Path) -> dict[int, Path]:
    own = _PART.fullmatch(path.name)
    if own is None:
        return {0: path}
    siblings = path.parent.glob(f"{glob.escape(own[1])}_part_*.parquet")
    matches = ((_PART.fullmatch(part.name), part) for part in siblings)
    return {int(own[2]): path} | {int(m[2]): part for m, part in matches if m and m[1] == own[1]}


def _is_export(path: Path) -> bool:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        return set(pq.read_schema(path).names) >= _COLUMNS
    except (OSError, pa.ArrowException):
        return False


def _ref(export: _Export, first: Path, run_id: str) -> RunRef:
    values = _values(export, run_id)
    name = values.get("sys/name")
    return RunRef(
        name=str(name) if name and name != "Untitled" else run_id,
        id=run_id,
        source="neptune",
        address=f"{first}::{run_id}",
        read=partial(_read, export, run_id),
        status=_status(values),
        started=_seconds(values.get("sys/creation_time")),
        group=", ".join(sorted(values.get("sys/group_tags") or ())) or None,
        covers=tuple(export.parts.values()),
    )


def _values(export: _Export, run_id: str) -> dict[str, Any]:
    """The run's single values, by their path."""
    table = export.table(
        ["attribute_path", "attribute_type", *(f"{kind}_value" for kind in _VALUES)],
        [("run_id", "==", run_id), ("attribute_type", "in", _VALUES)],
    )
    return {
        row["attribute_path"]: row[f"{row['attribute_type']}_value"] for row in table.to_pylist()
    }


def _status(values: Mapping[str, Any]) -> Status:
    # Neptune calls a run inactive whether it came to its end or was killed.
    return "failed" if values.get("sys/failed") else "unknown"


def _seconds(moment: Any) -> float | None:
    return moment.timestamp() if hasattr(moment, "timestamp") else None


def _read(export: _Export, run_id: str, request: Request) -> RawLog:
    values = _values(export, run_id)
    table = export.table(
        ["attribute_path", "step", "timestamp", "float_value"],
        [("run_id", "==", run_id), ("attribute_type", "==", "float_series")],
    )
    paths = table["attribute_path"].combine_chunks().dictionary_encode()
    keys, key_of = paths.dictionary.to_pylist(), paths.indices.to_numpy()
    # Straight from decimal, 0.1 would not become the float that was logged.
    step = _floats(table["step"].cast("string"))
    wall = _floats(table["timestamp"].cast("int64")) / _per_second(table["timestamp"].type.unit)
    value = _floats(table["float_value"])
    # Neptune refuses a step that does not rise, so this is the order of writing.
    turn = np.lexsort((step, key_of))
    points = {}
    for key, at in zip(keys, np.split(turn, np.cumsum(np.bincount(key_of))), strict=False):
        if request.wanted(key) if request.wanted else not key.startswith(_OWN):
            order = np.maximum.accumulate(np.nan_to_num(wall[at]))
            points[key] = Points(value[at], order, step[at], wall[at])

    started = _seconds(values.get("sys/creation_time"))
    updated = float(np.nanmax(wall)) if np.isfinite(wall).any() else None
    elapsed = updated - started if started and updated and updated >= started else None
    gpus = {match[1] or "0" for key in keys if (match := _GPU.match(key))}
    return RawLog(
        points,
        has_rows=False,
        config={
            key: value.isoformat() if hasattr(value, "isoformat") else value
            for key, value in values.items()
            if not key.startswith(_OWN)
        },
        status=_status(values),
        started=started,
        updated=updated,
        runtime=values.get("sys/running_time") or elapsed,
        # Each process that takes up a run reports the same GPUs under a name of its own.
        gpus=len(gpus) or None,
        warnings=_gaps(export, run_id, values),
    )


def _floats(column: Any) -> Floats:
    return np.asarray(column.cast("float64", safe=False).to_numpy(), dtype=np.float64)


def _per_second(unit: str) -> float:
    return {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}[unit]


def _gaps(export: _Export, run_id: str, values: Mapping[str, Any]) -> list[Notice]:
    found = []
    if absent := [number for number in range(max(export.parts)) if number not in export.parts]:
        found.append(
            Notice(
                "incomplete",
                f"The export of {run_id} lacks part {wording.listing(absent)}, so some of its "
                "history is missing. Export the run again.",
            )
        )
    if parent := values.get("sys/forking/parent"):
        found.append(
            Notice(
                "incomplete",
                f"{run_id} was forked from {parent}. An export holds only the points logged after "
                "the fork; the earlier ones are in that run.",
            )
        )
    return found
