"""`samestep watch`."""

import math
import os
import re
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from samestep.cli.output import emit, json_option
from samestep.curves.options import Options
from samestep.gate import receipts
from samestep.model import AXES, Axis
from samestep.monitor import machine, notifiers, user_config, watch
from samestep.monitor.crontab import lasting_lines
from samestep.notices import Notice
from samestep.project import load_project
from samestep.render.markdown import Section, page, warning_section
from samestep.render.watch import gpu_text, status_text, tick_json, tick_markdown
from samestep.sources.locate import from_project, locate
from samestep.wording import listing

# How often a watch that is left running says that all is well.
_STATUS_SECONDS = 600.0
_TRACKER_LOGINS = (
    "WANDB_API_KEY",
    "MLFLOW_TRACKING_TOKEN",
    "MLFLOW_TRACKING_PASSWORD",
    "DATABRICKS_TOKEN",
)


def _seconds(context: click.Context, parameter: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    match = re.fullmatch(r"(\d{1,7}(?:\.\d+)?) ?(s?|m|min|h)", text)
    if match is None or not float(match[1]):
        raise click.BadParameter("give a time above zero, such as 90s, 10m or 2h.")
    return float(match[1]) * {"m": 60, "min": 60, "h": 3600}.get(match[2], 1)


@click.command("watch")
@click.argument("runs", nargs=-1, required=True, metavar="RUN...")
@click.option("--once", is_flag=True, help="One tick with saved state, for a scheduler.")
@click.option("--baseline", metavar="RUN", help="Show the aligned gap to this run.")
@click.option("--axis", type=click.Choice(AXES), help="The axis on which it is aligned.")
@click.option("--metric", metavar="KEY", help="The metric whose gap is shown.")
@click.option(
    "--log",
    "logs",
    multiple=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="Console or Slurm output, in which to see an OOM or another death. Repeatable.",
)
@click.option("--pid", type=click.IntRange(1), help="The training process, on this machine.")
@click.option(
    "--until",
    type=click.FloatRange(0),
    metavar="N",
    help="The last step (or epoch, if it logs no steps), where no tracker or config tells.",
)
@click.option(
    "--stall-after",
    callback=_seconds,
    metavar="TIME",
    help="Silence that counts as a stall. By default it follows the run's own rhythm.",
)
@click.option(
    "--every",
    callback=_seconds,
    default="60s",
    metavar="TIME",
    show_default=True,
    help="The time between ticks, without --once.",
)
@click.option("--heartbeat", is_flag=True, help="Also send the status, with GPU use.")
@click.option("--crontab", is_flag=True, help="Only print lines that keep this watch going.")
@json_option
def command(
    runs: tuple[str, ...],
    once: bool,
    baseline: str | None,
    axis: Axis | None,
    metric: str | None,
    every: float,
    heartbeat: bool,
    crontab: bool,
    as_json: bool,
    **about_the_run: Any,
) -> int:
    """Check on runs while they train, and notify once of each spike, NaN, death, stall and end.

    Without --once it goes on until every run has finished. Exits with 1 if a notification failed;
    the next tick sends it again.
    """
    project = load_project()
    options = Options(axis=axis, primary=metric).with_settings(project.settings)
    plan = watch.Plan(runs, project, options, baseline, **about_the_run)
    if crontab:
        return _print_lasting(plan, ["--heartbeat"] * heartbeat, axis, metric, as_json)
    if baseline is None and "baseline" in project.settings:
        plan = replace(plan, baseline=from_project(project.settings["baseline"], project))
    reported = -math.inf
    while True:
        due = time.monotonic() - reported >= _STATUS_SECONDS
        reported = time.monotonic() if due else reported
        reports, delivered = _tick(plan, due, heartbeat, as_json)
        over = all(r.phase == "finished" and not (r.advanced or r.pid or r.owes) for r in reports)
        if once or over:
            return 0 if delivered else 1
        time.sleep(every)


def _tick(
    plan: watch.Plan, status_due: bool, heartbeat: bool, as_json: bool
) -> tuple[list[watch.Report], bool]:
    settings, warnings = notifiers.load_settings()
    reports = watch.tick(plan, settings)
    deliveries = [delivery for report in reports for delivery in report.deliveries]
    if status_due or deliveries or any(report.events for report in reports):
        gpus = machine.gpus()
        warnings += [notice for report in reports for notice in report.warnings]
        if heartbeat and status_due:
            status = [*map(status_text, reports[:50]), gpu_text(gpus) or "no GPU was found"]
            title = ", ".join(f"{report.name}: {report.phase}" for report in reports[:3])
            beats = notifiers.send(notifiers.compose(title, "\n".join(status)), settings)
            deliveries += beats
            warnings += [] if beats else [notifiers.NO_TARGET]
        text = tick_markdown(reports, gpus, deliveries, warnings)
        if receipts.wanted():
            _leave_receipts(reports, plan, text)
        emit(as_json, lambda: tick_json(reports, gpus, deliveries), lambda: text, warnings)
        watch.acknowledge(reports)
    return reports, all(delivery.ok for delivery in deliveries)


def _leave_receipts(reports: Sequence[watch.Report], plan: watch.Plan, shown: str) -> None:
    from samestep.render.comparison_data import comparison_receipt

    for report in reports:
        if report.comparison is not None:
            typed = (report.address, plan.baseline or "")
            receipt = comparison_receipt(report.comparison, typed, shown)
            receipts.leave(replace(receipt, command="watch"))


def _print_lasting(
    plan: watch.Plan, flags: list[str], axis: str | None, metric: str | None, as_json: bool
) -> int:
    for spec in filter(None, (*plan.specs, plan.baseline)):
        locate(spec, plan.project)  # a typo would otherwise fail where nobody looks
    given = [("--baseline", plan.baseline), ("--axis", axis), ("--metric", metric)]
    given += [("--log", str(path)) for path in plan.logs]
    numbers = {"--pid": plan.pid, "--until": plan.until, "--stall-after": plan.stall_after}
    given += [(flag, f"{value:.15g}") for flag, value in numbers.items() if value is not None]
    flags += [f"{flag}={value}" for flag, value in given if value is not None]
    cron, background = lasting_lines([*flags, "--", *plan.specs])
    warnings = []
    if not notifiers.targets(user_config.stored()):
        message = (
            "cron does not see this shell's variables, and no notification target is saved. Run "
            "samestep setup with --save-env or --ask first."
        )
        warnings.append(Notice("no-target", message))
    if logins := [name for name in _TRACKER_LOGINS if os.environ.get(name)]:
        message = f"cron does not see {listing(logins)}. A hosted run needs a saved login there."
        warnings.append(Notice("login-not-saved", message))
    lines = ["Add this with `crontab -e`:", "", f"    {cron}", ""]
    lines += ["Or leave this running on the training host:", "", f"    {background}"]
    emit(
        as_json,
        lambda: {**tick_json([], machine.Gpus(), []), "crontab": cron, "background": background},
        lambda: page([Section(None, lines), warning_section(warnings)]),
        warnings,
    )
    return 0
