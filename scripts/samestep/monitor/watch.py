"""One tick of `watch`: look at each run, save what is news, and send it."""

import contextlib
import copy
import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from samestep.curves.anomalies import Finding, Place, examine
from samestep.curves.anomalies.signals import Signals
from samestep.curves.options import Options
from samestep.curves.result import Comparison
from samestep.errors import SamestepError, UnavailableError
from samestep.masking import mask_text
from samestep.model import DIED, Arm, Run
from samestep.monitor import events, machine, notifiers
from samestep.monitor.consoles import Console, bare_console, console_of, modified
from samestep.monitor.following import followed
from samestep.monitor.notifiers import Delivery, Settings
from samestep.monitor.state import BusyError, Event, State, Store, key_of, members, remember_members
from samestep.notices import Notice
from samestep.project import Project
from samestep.sources.base import RunRef
from samestep.sources.locate import locate
from samestep.sources.reading import read_run
from samestep.userdirs import cache_dir

# In a folder of runs, those that had been silent this long when the watch began wake nobody.
_BYGONE_SECONDS = 24 * 3600.0


@dataclass(frozen=True)
class Plan:
    """What to watch, and what the user has said about it."""

    specs: tuple[str, ...]
    project: Project
    options: Options
    baseline: str | None = None
    logs: tuple[Path, ...] = ()
    pid: int | None = None
    until: float | None = None
    stall_after: float | None = None


@dataclass(frozen=True)
class Movement:
    """A metric's last value, and the one that an earlier tick saw."""

    metric: str
    place: Place
    value: float
    before: tuple[float, float] | None


@dataclass
class Report:
    """One run at one tick. `phase` is `unreachable` if it could not be read."""

    name: str
    address: str
    phase: str = "unreachable"
    end: Place | None = None
    silence: float | None = None
    pid: int | None = None
    advanced: bool = False
    movements: list[Movement] = field(default_factory=list)
    findings: Sequence[Finding] = ()
    comparison: Comparison | None = None
    events: list[Event] = field(default_factory=list)
    deliveries: list[Delivery] = field(default_factory=list)
    owes: bool = False
    warnings: list[Notice] = field(default_factory=list)


@dataclass(frozen=True)
class _Target:
    """A run to look at. Without a `ref`, `error` says why."""

    address: str
    ref: RunRef | None = None
    error: SamestepError | None = None
    one_of_many: bool = False


def tick(plan: Plan, settings: Settings) -> list[Report]:
    """Call `acknowledge` once the reports are printed."""
    targets = {key_of(item.address): item for spec in plan.specs for item in _targets(spec, plan)}
    if len(targets) > 1 and (plan.logs or plan.pid):
        raise SamestepError("--log and --pid belong to one run. Watch each run by itself.")
    reports = []
    for target in targets.values():
        try:
            reports.append(_tick_one(target, plan, settings))
        except BusyError as error:
            warnings = [Notice(error.code, str(error))]
            reports.append(Report(target.address, target.address, warnings=warnings))
    return reports


def acknowledge(reports: Sequence[Report]) -> None:
    """Until this is called, a later tick prints the same events, should this process die."""
    for report in reports:
        if report.events:
            store = Store(key_of(report.address))
            with contextlib.suppress(BusyError), store.locked() as state:
                for event in state.outbox:
                    event.shown |= event.claim is not None and event.claim.pid == os.getpid()
                store.save(state)


def _targets(spec: str, plan: Plan) -> Iterator[_Target]:
    try:
        refs = locate(spec, plan.project)
    except SamestepError as error:
        known = members(spec)
        if not (known or isinstance(error, UnavailableError) or _may_be_starting(Path(spec))):
            raise
        yield from (_Target(address, error=error) for address in known or [spec])
        return
    remember_members(spec, [ref.address for ref in refs])
    yield from (_Target(ref.address, ref, one_of_many=len(refs) > 1) for ref in refs)


def _may_be_starting(path: Path) -> bool:
    """A folder, an empty file or console output, in which no metric has appeared yet."""
    return path.is_dir() or (
        path.is_file() and (path.suffix in (".log", ".out", ".err") or path.stat().st_size < 1000)
    )


def _tick_one(target: _Target, plan: Plan, settings: Settings) -> Report:
    store = Store(key_of(target.address))
    with store.locked() as state:
        state.name = state.name or (target.ref.name if target.ref else target.address)
        report, first = Report(state.name, target.address), state.ticked is None
        try:
            draft = copy.deepcopy(state)
            news, state = _look(target, plan, draft, report), draft
        except Exception as error:  # whatever it is, the other runs are still watched
            report.warnings.append(Notice("unavailable", f"{state.name}: {_reason(error)}"))
            news = events.unreadable(state, _reason(error), time.time())
        bygone = first and target.one_of_many and (report.silence or 0) > _BYGONE_SECONDS
        state.outbox += [replace(event, alert=False) if bygone else event for event in news]
        report.events = _claim(state)
        store.save(state)
        _deliver(state, store, settings, report)
    report.warnings += store.warnings
    return report


def _reason(error: Exception) -> str:
    worded = isinstance(error, SamestepError | OSError)
    return mask_text(str(error) if worded else repr(error))[:1000]


def _look(target: _Target, plan: Plan, state: State, report: Report) -> list[Event]:
    # The process first: if it has exited, the read that follows has all that it wrote.
    process, lost = _process(target, plan, state)
    run, console = _read(target, plan, state, report)
    signals = Signals(run, plan.options)
    # A tracker's own copy of the console is read from its start, so only when it may matter.
    kept = run.status in DIED or lost is not None or not events.has_advanced(state, signals)
    findings = examine(signals, console.lines(run.updated, whole=False, kept=kept))
    printed = max(map(modified, console.files), default=None)
    sight = events.Sight(
        signals, findings, time.time(), process, lost, printed, plan.until, plan.stall_after
    )
    news = events.advance(state, sight)
    state.given_pid = plan.pid
    report.name, report.phase, report.end = state.name, state.phase, signals.end
    report.silence = sight.now - (state.active or sight.now)
    report.pid, report.advanced = process.pid if process else None, state.advanced
    report.findings, report.movements = findings, _movements(signals, state)
    if plan.baseline is not None and run.metrics:
        try:
            report.comparison = _compare(run, plan.baseline, plan)
        except Exception as error:  # no trouble with the baseline may hold an alert back
            report.warnings.append(Notice("no-gap", f"No gap to the baseline: {_reason(error)}"))
    return news


def _process(
    target: _Target, plan: Plan, state: State
) -> tuple[machine.Process | None, int | None]:
    """The run's process if one is alive, and the id of one that was known and has exited."""
    known, lost = state.process, None
    if plan.pid is not None and plan.pid != state.given_pid:
        known = machine.process(plan.pid)
        lost = plan.pid if known is None else None
    elif known is not None and not (alive := machine.is_alive(known)):
        lost = None if alive is None else known.pid
        known = None
    if known is None and target.ref is not None:
        known = machine.writer_of(target.ref)
    return known, lost


def _read(target: _Target, plan: Plan, state: State, report: Report) -> tuple[Run, Console]:
    try:
        if target.ref is None:
            assert target.error is not None
            raise target.error
        run = read_run(_followed(target.ref, target.address), plan.project)
    except SamestepError as error:
        path = Path(target.address)
        if state.points or isinstance(error, UnavailableError) or not _may_be_starting(path):
            raise
        # A job can die before it logs anything, so its console is watched from the start.
        report.warnings.append(Notice("no-metrics", _reason(error).partition("\n")[0]))
        name = path.absolute().name
        return Run(name, name, "console", {}, address=target.address), bare_console(path, plan.logs)
    return run, console_of(target.ref, run, plan.logs, plan.project)


def _followed(ref: RunRef, watched: str) -> RunRef:
    """The cache lies under the watched run's key, so that its lock covers the baseline's too."""
    return followed(ref, cache_dir() / "watch" / key_of(watched) / key_of(ref.address))


def _movements(signals: Signals, state: State) -> list[Movement]:
    held_out = signals.score or next(iter(signals.held_out_losses), None)
    found = []
    for signal in [*signals.training_losses[:1], *([held_out] if held_out else [])]:
        place, value = signal.place(-1), float(signal.series.value[-1])
        saved = state.values.get(signal.key)
        before = (saved[0], saved[1]) if saved and saved[0] < place.position else None
        found.append(Movement(signal.key, place, value, before))
        state.values[signal.key] = [place.position, value]
    return found


def _compare(run: Run, spec: str, plan: Plan) -> Comparison | None:
    from samestep.curves.compare import compare
    from samestep.sources.load import load_arms

    refs = locate(spec, plan.project)
    if len(refs) > 1:
        return compare(run, load_arms([spec], plan.project)[0], plan.options)
    if key_of(refs[0].address) == key_of(run.address):
        return None
    baseline = read_run(_followed(refs[0], run.address), plan.project)
    if baseline.name == run.name:
        baseline = replace(baseline, name=baseline.address)
    return compare(run, Arm.of(baseline), plan.options)


def _claim(state: State) -> list[Event]:
    """The events for this tick to print: new ones, and those whose tick died before it did."""
    free = [
        event
        for event in state.outbox
        if not event.shown and not (event.claim and machine.is_alive(event.claim))
    ]
    for event in free:
        event.claim = machine.process(os.getpid())
    return free


def _deliver(state: State, store: Store, settings: Settings, report: Report) -> None:
    available = notifiers.targets(settings)
    for event in [event for event in state.outbox if event.unsent]:
        # A target that has just failed is not waited for again in this tick.
        failed = {delivery.target for delivery in report.deliveries if not delivery.ok}
        owed = available if event.owed is None else event.owed
        if due := [target for target in owed if target in available and target not in failed]:
            done = notifiers.send(notifiers.compose(event.title, event.message), settings, due)
            report.deliveries += done
            event.owed = [name for name in owed if name not in {d.target for d in done if d.ok}]
            store.save(state)
    report.owes = any(not delivery.ok for delivery in report.deliveries)
    if not available and any(event.alert for event in report.events):
        report.warnings.append(notifiers.NO_TARGET)
