"""From what a tick sees and what the last one saved, to what is news. No I/O."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from samestep.curves import budget
from samestep.curves.anomalies import DEATHS, Finding, Place, stalls
from samestep.curves.anomalies.signals import Signals
from samestep.model import DIED
from samestep.monitor.machine import Process
from samestep.monitor.state import Event, State
from samestep.wording import count, duration, listing, number

# The other findings build up slowly. They are printed once, and wake nobody.
_ALERTS = ("spike", "divergence", "non-finite", "stalled", *DEATHS)
# A server that restarts is not worth a message. A watch that stays blind is.
_BLIND_SECONDS = 1800.0
_BUFFERED_SECONDS = 3600.0


@dataclass(frozen=True)
class Sight:
    """`process` is the one that is alive now; `lost` is one that was known and has exited."""

    signals: Signals
    findings: Sequence[Finding]
    now: float
    process: Process | None = None
    lost: int | None = None
    # When a console file last changed.
    printed: float | None = None
    until: float | None = None
    stall_after: float | None = None


def _extent(signals: Signals) -> tuple[int, float | None]:
    """How many points the run has logged, and how far it has come."""
    points = sum(map(len, signals.run.metrics.values()))
    return points, None if signals.end is None else signals.end.position


def has_advanced(state: State, signals: Signals) -> bool:
    return state.ticked is not None and _extent(signals) != (state.points, state.position)


def advance(state: State, sight: Sight) -> list[Event]:
    """Bring `state` up to date, and return what has happened since it was saved."""
    signals = sight.signals
    advanced = has_advanced(state, signals)
    state.name, state.unreadable_since = signals.run.name, None
    state.marks = [mark for mark in state.marks[-100:] if mark != "unreachable"]
    _note_rewind(state, signals)
    _note_activity(state, sight, advanced)
    events = [*_new_findings(state, sight), *_change_of_phase(state, sight, advanced)]
    state.ticked, state.advanced, state.process = sight.now, advanced, sight.process
    state.points, state.position = _extent(signals)
    return events


def unreadable(state: State, reason: str, now: float) -> list[Event]:
    """A tick that could not read the run learns nothing about it."""
    state.unreadable_since = state.unreadable_since or now
    blind = now - state.unreadable_since
    if blind < _BLIND_SECONDS or "unreachable" in state.marks or state.phase == "finished":
        return []
    state.marks.append("unreachable")
    message = f"It has not been readable for {duration(blind)}, and may well be training. {reason}"
    return [Event("unreachable", f"{state.name}: cannot be watched", message)]


def _note_rewind(state: State, signals: Signals) -> None:
    """What was told of abandoned steps must not hide what happens when they are run again."""
    run, main = signals.run, signals.main

    def origin(key: str) -> list[str]:
        series = run.metrics[key]
        return [key, repr(series.value[0]), "" if series.time is None else f"{series.time[0]:.0f}"]

    since = math.inf
    if state.origin and state.origin[0] in run.metrics and origin(state.origin[0]) != state.origin:
        since = -math.inf
    elif len(run.restarts) > state.restarts:
        since = min(restart.resumed for restart in run.restarts[state.restarts :])
    elif signals.end and state.position is not None and signals.end.position < state.position:
        since = signals.end.position
    if since == -math.inf:
        state.told, state.values = {}, {}
        state.phase = "running" if state.phase == "finished" else state.phase
    state.told = {
        code: min(to, math.nextafter(since, -math.inf)) for code, to in state.told.items()
    }
    state.restarts = len(run.restarts)
    state.origin = [] if main is None else origin(main.key)


def _note_activity(state: State, sight: Sight, advanced: bool) -> None:
    run, main = sight.signals.run, sight.signals.main
    updated = min(run.updated or sight.printed or 0, sight.now)
    before = state.active
    if advanced:
        # The log's clock may be behind this one, but new points came after the last tick.
        state.active = max(updated or sight.now, state.ticked or 0)
    else:
        state.active = max(updated, before or 0) or sight.now
    if advanced and before and state.ticked and main and state.position is not None:
        arrived = max(len(main) - main.index_at(state.position) - 1, 1)
        pause = max((state.active - before) / arrived, state.ticked - before)
        # A "stall" that ends with many points at once, from the same process, was a buffer.
        buffered = arrived >= 20 and sight.process == state.process and pause < _BUFFERED_SECONDS
        if state.phase == "running" or (state.phase == "stalled" and buffered):
            state.pause = max(state.pause or 0, pause)


def _new_findings(state: State, sight: Sight) -> list[Event]:
    fresh: dict[str, list[Finding]] = {}
    told = dict(state.told)
    for finding in sight.findings:
        if finding.code in DEATHS:
            if finding.recovered and _is_new_death(state, finding):
                fresh.setdefault(finding.code, []).append(finding)
            continue
        assert finding.place is not None and finding.until is not None
        # What looked like a divergence may turn out to have been a spike.
        codes = (finding.code, "divergence") if finding.code == "spike" else (finding.code,)
        if all(finding.place.position > told.get(code, -math.inf) for code in codes):
            fresh.setdefault(finding.code, []).append(finding)
        state.told[finding.code] = max(state.told.get(finding.code, -math.inf), finding.until)
    if "non-finite" in fresh:  # the rise that led to it is the same event
        fresh["non-finite"] += fresh.pop("divergence", [])
    return [_event(state, group) for group in fresh.values()]


def _is_new_death(state: State, death: Finding) -> bool:
    new = death.mark not in state.marks
    state.marks += [death.mark] * new
    return new


def _event(state: State, findings: Sequence[Finding]) -> Event:
    first, more = findings[0], findings[3:]
    lines = [line for item in findings[:3] for line in (item.evidence, *item.precursors())]
    if more:
        lines.append(f"And {count(len(more), 'other')}: {listing(item.place for item in more)}.")
    # A death that was survived before the watch began is history.
    alert = first.code in _ALERTS and not (first.mark and first.recovered and not state.ticked)
    return Event(first.code, f"{state.name}: {first.title}", "\n".join(lines), first.place, alert)


def _change_of_phase(state: State, sight: Sight, advanced: bool) -> list[Event]:
    was, end = state.phase, sight.signals.end
    deaths = _deaths(sight)
    news = [death for death in deaths if death.mark and _is_new_death(state, death)]
    # A resumed job may die in the very words of its last death.
    reprinted = was != "dead" and sight.printed and sight.printed > (state.ticked or math.inf)
    if reprinted and sight.process is None and not _logged_since_printing(sight):
        news = news or [death for death in deaths if death.mark]
    if news:
        state.phase = "dead"
        return [_event(state, news)]
    # The last points of a dying process can arrive after its error does.
    other_process = sight.process is not None and sight.process != state.process
    went_on = state.advanced or other_process or _logged_since_printing(sight)
    revived = advanced and (not deaths or went_on or _has_finished(sight))
    if was == "dead" and (not revived or sight.signals.run.status in DIED) and deaths:
        return []
    if _has_finished(sight):
        state.phase = "finished"
        return [] if was == "finished" else [_plain(state, "finished", end, _ending(sight))]
    if was == "dead" and not revived:
        return []
    if stopped := _stopped(state, sight, [death for death in deaths if not death.mark]):
        state.phase = "dead"
        return [stopped]
    return _going(state, sight, advanced)


def _logged_since_printing(sight: Sight) -> bool:
    updated = sight.signals.run.updated
    return bool(updated and sight.printed and updated > sight.printed + 5)


def _deaths(sight: Sight) -> list[Finding]:
    """A traceback is no death while the process lives on, or the run has logged since."""
    survives = sight.lost is None and (sight.process is not None or _logged_since_printing(sight))
    return [
        finding
        for finding in sight.findings
        if finding.code in DEATHS
        and not finding.recovered
        and not (survives and finding.code == "exception" and sight.signals.run.status not in DIED)
    ]


def _has_finished(sight: Sight) -> bool | None:
    run, end = sight.signals.run, sight.signals.end
    if sight.until is not None and run.status != "finished":
        return end is not None and end.position >= sight.until
    planned = budget.budget(run)
    reached = None if planned is None else budget.reach(run, planned.axis)
    if run.status == "unknown" and planned and reached and reached > 1.1 * planned.length:
        return None  # the config's number is not this run's budget
    return budget.finished(run)


def _ending(sight: Sight) -> str:
    signals = sight.signals
    why = "It reached its planned length."
    if signals.run.status == "finished":
        why = "Its tracker says that it finished."
    shown = [*signals.training_losses[:1], *([signals.score] if signals.score else [])]
    values = [f"{item.key} is {item.show(item.values[-1])} at {item.place(-1)}." for item in shown]
    lasting = [item.title for item in sight.findings if not item.recovered]
    return " ".join([why, *values, *([f"Findings: {listing(lasting)}."] if lasting else [])])


def _stopped(state: State, sight: Sight, by_status: Sequence[Finding]) -> Event | None:
    if by_status:
        return _event(state, by_status)
    if sight.lost is None or sight.process is not None:
        return None
    gone, end = f"Process {sight.lost} has exited", sight.signals.end
    if _has_finished(sight) is None and end is not None:
        message = f"{gone}. Nothing tells how long it was meant to train; --until N would."
        return _plain(state, "ended", end, message)
    planned = budget.budget(sight.signals.run)
    short = f" before {planned.axis} {number(planned.length, 12)}" if planned else ""
    message = f"{gone}{short}, and no error was found. It was killed, or stopped early."
    return _plain(state, "died", end, message)


def _going(state: State, sight: Sight, advanced: bool) -> list[Event]:
    was, signals = state.phase, sight.signals
    if advanced:
        state.phase = "running"
        resumed = _plain(state, "resumed", signals.end, "It is logging again.", alert=False)
        return [resumed] if was in ("dead", "stalled") else []
    patience, why = stalls.patience(signals, state.pause)
    if sight.stall_after is not None:
        patience, why = sight.stall_after, f"the limit is {duration(sight.stall_after)}"
    silence = sight.now - (state.active or sight.now)
    if silence <= patience or was == "stalled" or signals.run.status == "pending":
        return []
    state.phase = "stalled"
    if sight.process is not None:
        why += f". Process {sight.process.pid} is still there, so it may be hanging"
    elif _has_finished(sight) is None:
        why += ". It may have finished: nothing tells how long it was meant to train"
    errors = [finding for finding in sight.findings if finding.mark and not finding.recovered]
    return [_event(state, [stalls.stalled(signals, silence, why), *errors])]


def _plain(state: State, code: str, place: Place | None, message: str, alert: bool = True) -> Event:
    title = Finding(code, place, message).title
    return Event(code, f"{state.name}: {title}", message, place, alert)
