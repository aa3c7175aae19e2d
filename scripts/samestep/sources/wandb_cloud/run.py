"""One run's whole history from a W&B server, checked against the server's count of its rows."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from samestep.errors import SamestepError, UnavailableError
from samestep.model import Status
from samestep.notices import Notice
from samestep.progress import progress
from samestep.sources.base import RawLog, Request
from samestep.sources.rows import RowCollector, as_number, as_seconds
from samestep.sources.wandb_cloud.client import Client
from samestep.sources.wandb_files.facts import axis_of

Row = dict[str, Any]

_STATUSES: dict[str, Status] = {
    "running": "running",
    "finished": "finished",
    "failed": "failed",
    "crashed": "crashed",
    "killed": "killed",
    "pending": "pending",
    "preempting": "running",
    "preempted": "killed",
}
# A page is a range of steps, however few rows it holds. The server never samples the narrowest.
_NARROWEST_PAGE, _WIDEST_PAGE = 1000, 10_000_000
_MOST_NARROW_PAGES = 1000


@dataclass
class _Scanned:
    rows: RowCollector
    inherited: int = 0
    # The step and the time of the last row.
    last: list[float | None] | None = None
    warnings: list[Notice] = field(default_factory=list)


def status(run: Any) -> Status:
    return _STATUSES.get(run.state, "unknown")


def read_run(client: Client, run: Any, request: Request) -> RawLog:
    axes = _axes(run)
    keep = Request(lambda key: key in axes.values() or request.wants(key))
    going_on = _scan_on(client, run, keep, request.cursor or {})
    scanned = going_on or _scan_all(client, run, keep)
    points = scanned.rows.points()
    own_axes = {key: axis_of(axes, key) for key in points}
    summary = run.summary_metrics or {}
    return RawLog(
        points,
        step_may_count_calls=True,
        axis_of={key: axis for key, axis in own_axes.items() if axis not in ("", key, "_step")},
        config=dict(run.config),
        status=status(run),
        started=as_seconds(getattr(run, "created_at", None)),
        updated=as_seconds(getattr(run, "heartbeat_at", None))
        or as_number(summary.get("_timestamp")),
        runtime=as_number(summary.get("_runtime")),
        gpus=_gpus(run),
        warnings=scanned.warnings,
        # A history with a gap is read again next time, in case the gap has been filled.
        cursor=None
        if scanned.warnings or scanned.last is None
        else {"last": scanned.last, "rows": scanned.rows.next_row, "inherited": scanned.inherited},
        continued=going_on is not None,
    )


def _scan_on(client: Client, run: Any, keep: Request, cursor: Mapping[str, Any]) -> _Scanned | None:
    """The rows after the cursor, unless the run has been rewound or has gained earlier ones."""
    if not cursor.get("last") or cursor["last"][0] is None:
        return None
    rows = client.scan(run, min_step=int(cursor["last"][0]), page_size=_page_width(run))
    if _place(next(rows, {})) != cursor["last"]:
        return None
    scanned = _Scanned(RowCollector(keep, cursor["rows"]), cursor["inherited"], cursor["last"])
    _collect(rows, scanned, None)
    return None if _lacking(run, scanned) else scanned


def _scan_all(client: Client, run: Any, keep: Request) -> _Scanned:
    def attempt(width: int) -> _Scanned:
        scanned = _Scanned(RowCollector(keep))
        rows = client.scan(run, page_size=width)
        first = list(itertools.islice(rows, 1))
        _collect(_inherited(client, run, first, scanned, {run.id}), scanned, None)
        scanned.inherited = scanned.rows.next_row
        _collect(itertools.chain(first, rows), scanned, _count(run))
        return scanned

    width = _page_width(run)
    scanned = attempt(width)
    affordable = _last_step(run) < _MOST_NARROW_PAGES * _NARROWEST_PAGE
    if _lacking(run, scanned) and width > _NARROWEST_PAGE and affordable:
        scanned = attempt(_NARROWEST_PAGE)
    if _lacking(run, scanned):
        own = scanned.rows.next_row - scanned.inherited
        problem = f"W&B counts {_count(run)} rows for {run.name} but sent {own}"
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
    client: Client, run: Any, first: list[Row], scanned: _Scanned, seen: set[str]
) -> Iterator[Row]:
    """The rows that a fork has from its parent, where the server leaves them out."""
    point = _private(run).get("branch_point") or {}
    parent_id, step = point.get("run_id"), as_number(point.get("step"))
    # A rewound run names itself as its parent.
    if not parent_id or parent_id in seen or step is None:
        return
    if first and (_place(first[0])[0] or 0) <= step:
        return
    try:
        parent = client.run(run.entity, run.project, parent_id)
    except SamestepError as error:
        if error.code != "not-found":
            raise
        lost = "which is gone"
    else:
        own = client.scan(parent, page_size=_page_width(parent))
        head = list(itertools.islice(own, 1))
        count = len(head)
        earlier = _inherited(client, parent, head, scanned, seen | {parent_id})
        yield from (row for row in itertools.chain(earlier, head) if _is_by(row, step))
        for row in own:
            count += 1
            if _is_by(row, step):
                yield row
        if count >= max(_count(parent), 1):
            return
        lost = "of which W&B sent only part"
    message = (
        f"{run.name} was forked at step {step:.0f} from the run {parent_id}, {lost}, so points up "
        "to that step are missing."
    )
    scanned.warnings.append(Notice("incomplete", message))


def _place(row: Row) -> list[float | None]:
    return [as_number(row.get("_step")), as_number(row.get("_timestamp"))]


def _is_by(row: Row, step: float) -> bool:
    return (_place(row)[0] or 0) <= step


def _count(run: Any) -> int:
    return int(getattr(run, "history_line_count", None) or 0)


def _lacking(run: Any, scanned: _Scanned) -> bool:
    # The count of a fork may or may not include what it inherited.
    rows = scanned.rows.next_row
    return rows - scanned.inherited < _count(run) != rows


def _last_step(run: Any) -> int:
    return int((getattr(run, "history_keys", None) or {}).get("lastStep") or 0)


def _page_width(run: Any) -> int:
    """Wide enough for a thousand rows, or a run that steps by tokens would take days to read."""
    steps_a_row = (_last_step(run) + 1) // max(_count(run), 1)
    return min(_NARROWEST_PAGE * max(steps_a_row, 1), _WIDEST_PAGE)


def _private(run: Any) -> dict[str, Any]:
    """What the client that logged the run noted in its config."""
    private = run.rawconfig.get("_wandb")
    return private if isinstance(private, dict) else {}


def _axes(run: Any) -> dict[str, str]:
    """`define_metric` gives a name (1) or a pattern (2), and an axis (4) or its place (5)."""
    entries = _private(run).get("m") or []
    names = [str(entry.get("1") or entry.get("2") or "").replace("\\.", ".") for entry in entries]
    by_place = dict(enumerate(names, 1))
    axes = {
        name: entry.get("4") or by_place.get(entry.get("5"), "")
        for name, entry in zip(names, entries, strict=True)
    }
    return {name: axis for name, axis in axes.items() if axis}


def _gpus(run: Any) -> int | None:
    # Newer clients describe each machine in the config; older ones cost two more requests.
    machines = list((_private(run).get("e") or {}).values()) or [run.metadata or {}]
    # A resumed run has an entry for each session, so they are not added up.
    return max(int(machine.get("gpu_count") or 0) for machine in machines) or None
