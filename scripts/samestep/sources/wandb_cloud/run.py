"""One run's whole history from a W&B server, checked against the server's count of its rows."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from samestep.errors import SamestepError, UnavailableError
from samestep.notices import Notice
from samestep.progress import progress
from samestep.sources.base import RawLog, Request
from samestep.sources.rows import RowCollector, as_number
from samestep.sources.wandb_cloud.api import Api
from samestep.sources.wandb_cloud.history import NARROWEST_PAGE, all_rows, page_width, rows_from
from samestep.sources.wandb_cloud.record import Record, Row, step_of
from samestep.sources.wandb_files.facts import axis_of

_MOST_NARROW_PAGES = 1000


@dataclass
class _Scanned:
    rows: RowCollector
    inherited: int = 0
    # The step and the time of the last row.
    last: list[float | None] | None = None
    warnings: list[Notice] = field(default_factory=list)


def read_run(api: Api, run: Record, request: Request) -> RawLog:
    axes = _axes(run)
    keep = Request(lambda key: key in axes.values() or request.wants(key))
    going_on = _scan_on(api, run, keep, request.cursor or {})
    scanned = going_on or _scan_all(api, run, keep)
    points = scanned.rows.points()
    own_axes = {key: axis_of(axes, key) for key in points}
    return RawLog(
        points,
        step_may_count_calls=True,
        axis_of={key: axis for key, axis in own_axes.items() if axis not in ("", key, "_step")},
        config=run.config,
        status=run.status,
        started=run.started,
        updated=run.updated,
        runtime=run.runtime,
        gpus=_gpus(api, run),
        warnings=scanned.warnings,
        # A history with a gap is read again next time, in case the gap has been filled.
        cursor=None
        if scanned.warnings or scanned.last is None
        else {"last": scanned.last, "rows": scanned.rows.next_row, "inherited": scanned.inherited},
        continued=going_on is not None,
    )


def _scan_on(api: Api, run: Record, keep: Request, cursor: Mapping[str, Any]) -> _Scanned | None:
    """The rows after the cursor, unless the run has been rewound or has gained earlier ones."""
    if not cursor.get("last") or cursor["last"][0] is None:
        return None
    rows = rows_from(api, run, int(cursor["last"][0]), page_width(run))
    if _place(next(rows, {})) != cursor["last"]:
        return None
    scanned = _Scanned(RowCollector(keep, cursor["rows"]), cursor["inherited"], cursor["last"])
    _collect(rows, scanned, None)
    return None if _lacking(run, scanned) else scanned


def _scan_all(api: Api, run: Record, keep: Request) -> _Scanned:
    def attempt(width: int) -> _Scanned:
        scanned = _Scanned(RowCollector(keep))
        rows = all_rows(api, run, width)
        first = list(itertools.islice(rows, 1))
        _collect(_inherited(api, run, first, scanned, {run.id}), scanned, None)
        scanned.inherited = scanned.rows.next_row
        _collect(itertools.chain(first, rows), scanned, run.rows)
        return scanned

    width = page_width(run)
    scanned = attempt(width)
    affordable = (run.last_step or 0) < _MOST_NARROW_PAGES * NARROWEST_PAGE
    if _lacking(run, scanned) and width > NARROWEST_PAGE and affordable:
        scanned = attempt(NARROWEST_PAGE)
    if _lacking(run, scanned):
        own = scanned.rows.next_row - scanned.inherited
        problem = f"W&B counts {run.rows} rows for {run.name} but sent {own}"
        if not own:
            raise UnavailableError(
                f"{problem}. Try again in a minute, or read the run's local folder under wandb/."
            )
        scanned.warnings.append(
            Notice(
                "incomplete",
                f"{problem}, so points may be missing. Try again in a minute, or read the run's "
                "local folder under wandb/.",
            )
        )
    return scanned


def _collect(rows: Iterator[Row], scanned: _Scanned, total: int | None) -> None:
    with progress("W&B", total, "row") as advance:
        for row in rows:
            step, wall = scanned.last = _place(row)
            row.pop("_step", None)
            row.pop("_timestamp", None)
            scanned.rows.add(row, step, wall)
            advance(1)


def _inherited(
    api: Api, run: Record, first: list[Row], scanned: _Scanned, seen: set[str]
) -> Iterator[Row]:
    """The rows that a fork has from its parent, where the server leaves them out."""
    point = run.private.get("branch_point") or {}
    parent_id, step = point.get("run_id"), as_number(point.get("step"))
    # A rewound run names itself as its parent.
    if not parent_id or parent_id in seen or step is None:
        return
    if first and step_of(first[0]) <= step:
        return
    try:
        parent = api.run(run.entity, run.project, parent_id)
    except SamestepError as error:
        if error.code != "not-found":
            raise
        lost = "which is gone"
    else:
        own = all_rows(api, parent, page_width(parent))
        head = list(itertools.islice(own, 1))
        count = len(head)
        earlier = _inherited(api, parent, head, scanned, seen | {parent_id})
        yield from (row for row in itertools.chain(earlier, head) if step_of(row) <= step)
        for row in own:
            count += 1
            if step_of(row) <= step:
                yield row
        if count >= max(parent.rows, 1):
            return
        lost = "of which W&B sent only part"
    message = (
        f"{run.name} was forked at step {step:.0f} from the run {parent_id}, {lost}, so points up "
        "to that step are missing."
    )
    scanned.warnings.append(Notice("incomplete", message))


def _place(row: Row) -> list[float | None]:
    return [as_number(row.get("_step")), as_number(row.get("_timestamp"))]


def _lacking(run: Record, scanned: _Scanned) -> bool:
    # The count of a fork may or may not include what it inherited.
    rows = scanned.rows.next_row
    return rows - scanned.inherited < run.rows != rows


def _axes(run: Record) -> dict[str, str]:
    """`define_metric` gives a name (1) or a pattern (2), and an axis (4) or its place (5)."""
    entries = run.private.get("m") or []
    names = [str(entry.get("1") or entry.get("2") or "").replace("\\.", ".") for entry in entries]
    by_place = dict(enumerate(names, 1))
    axes = {
        name: entry.get("4") or by_place.get(entry.get("5"), "")
        for name, entry in zip(names, entries, strict=True)
    }
    return {name: axis for name, axis in axes.items() if axis}


def _gpus(api: Api, run: Record) -> int | None:
    # Newer clients describe each machine in the config; older ones cost two more requests.
    machines = list((run.private.get("e") or {}).values()) or [api.metadata(run)]
    # A resumed run has an entry for each session, so they are not added up.
    return max(int(machine.get("gpu_count") or 0) for machine in machines) or None
