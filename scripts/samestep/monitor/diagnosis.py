"""Gather what a run left behind, and say what is wrong with it."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from samestep.curves import budget
from samestep.curves.anomalies import DEATHS, Finding, Place, examine, find_anomalies, stalls
from samestep.curves.anomalies.parting import Parting, partings
from samestep.curves.anomalies.signals import Signals
from samestep.curves.compare import compare
from samestep.curves.options import Options
from samestep.curves.pairing import check_named
from samestep.curves.result import Comparison
from samestep.errors import SamestepError
from samestep.model import Arm, Run
from samestep.monitor import machine
from samestep.monitor.consoles import Console, bare_console, console_of
from samestep.notices import Guess, Notice
from samestep.project import Project
from samestep.sources.base import RunRef
from samestep.sources.load import load_run, training_in
from samestep.sources.locate import locate, one_of
from samestep.sources.reading import read_run
from samestep.wording import listing

# Of a comparison's warnings, these bear on who wins rather than on what went wrong.
_ABOUT_WINNERS = ("single-seed", "proxy-only", "schedule-unknown", "config-mismatch", "non-finite")


@dataclass(frozen=True)
class Diagnosis:
    """`checked` and `unchecked` say how much an empty `findings` is worth."""

    run: Run
    state: str
    end: Place | None
    budget: budget.Budget | None
    findings: tuple[Finding, ...]
    checked: tuple[str, ...]
    unchecked: tuple[str, ...]
    comparison: Comparison | None
    partings: tuple[Parting, ...]
    warnings: tuple[Notice, ...]
    guesses: tuple[Guess, ...]


def diagnose(
    spec: str, baseline: str | None, logs: Sequence[Path], project: Project, options: Options
) -> Diagnosis:
    ref, run, console = _open(spec, logs, project)
    check_named([Arm.of(run)], options)
    options = options.with_settings(project.settings)
    signals = Signals(run, options)
    findings = examine(signals, console.lines(run.updated))
    if ref is not None and not any(f.code in DEATHS and not f.recovered for f in findings):
        findings += _stall(ref, signals)
    checked, unchecked = _coverage(signals, console)
    comparison, parted, warnings = None, [], list(run.warnings)
    if baseline is not None:
        other = load_run(baseline, project)
        try:
            comparison = compare(run, other, options)
            parted = partings(run, other, comparison.axis, options)
            warnings += [item for item in comparison.warnings if item.code not in _ABOUT_WINNERS]
        except SamestepError as error:
            # A run that died at once has nothing to align, and its findings still stand.
            warnings.append(Notice(error.code, str(error)))
    return Diagnosis(
        run=run,
        state=budget.state(run),
        end=signals.end,
        budget=budget.budget(run),
        findings=tuple(findings),
        checked=tuple(checked),
        unchecked=tuple(unchecked),
        comparison=comparison,
        partings=tuple(parted),
        warnings=tuple(warnings),
        guesses=(*console.guesses, *run.guesses),
    )


def _open(spec: str, logs: Sequence[Path], project: Project) -> tuple[RunRef | None, Run, Console]:
    text, training = training_in(spec)
    try:
        ref = one_of(text, locate(text, project))
        run = read_run(ref, project, training=training)
    except SamestepError as error:
        # A job that died before its first step has left nothing but console output.
        path = Path(spec)
        run = Run(path.absolute().name, path.absolute().name, "console", {}, address=spec)
        console = bare_console(path, logs)
        if error.code == "ambiguous-run" or not find_anomalies(run, console.lines(None)):
            raise
        return None, run, console
    return ref, run, console_of(ref, run, logs, project)


def _stall(ref: RunRef, signals: Signals) -> list[Finding]:
    """Only a run that is meant to be going can be stalled. An old log is just old."""
    run = signals.run
    patience, why = stalls.patience(signals)
    silence = time.time() - (run.updated or time.time())
    if silence <= patience or budget.finished(run):
        return []
    if run.status == "running":
        why += ", and the tracker still says running"
    elif any(notice.code == "no-exit" for notice in run.warnings):
        why += ", and it never recorded an exit"
    elif writer := machine.writer_of(ref):
        why += f", and process {writer.pid} still has its log open"
    else:
        return []
    return [stalls.stalled(signals, silence, why)]


def _coverage(signals: Signals, console: Console) -> tuple[list[str], list[str]]:
    main = signals.main
    held_out = signals.held_out_losses or ([signals.score] if signals.score else [])
    pace = [item.key for item in (*signals.of_kind("speed"), *signals.of_kind("duration"))][:1]
    sources = {
        "a training loss (--loss KEY)": [loss.key for loss in signals.training_losses],
        "a held-out metric": [item.key for item in held_out],
        "a gradient norm": [norm.key for norm in signals.of_kind("gradient")],
        "the learning rate": [signals.rate.key] if signals.rate else [],
        "throughput": pace or ["timestamps"] * (main is not None and main.series.time is not None),
        "memory": [gauge.key for gauge in signals.of_kind("memory")],
        "console output (--log FILE)": console.names,
    }
    missing = [what for what, keys in sources.items() if not keys]
    unchecked = [f"{listing(missing, 9)}, as none was found"] if missing else []
    if empty := [path for path in console.files if path.is_file() and not path.stat().st_size]:
        unchecked.append(f"console output in {listing(empty, 4)}, as nothing is written there")
    if signals.moving_target:
        unchecked.append(
            "spikes and trends of the losses, which follow a moving target in reinforcement and "
            "adversarial training"
        )
    elif signals.losses and len(signals.losses[0]) < 10:
        unchecked.append("spikes and trends, as the loss has fewer than 10 finite points")
    return [key for keys in sources.values() for key in keys[:4]], unchecked
