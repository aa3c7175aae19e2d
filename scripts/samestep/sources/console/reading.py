"""Read a console log in one pass, offering each line to the frameworks and the general reader."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from samestep.model import Status
from samestep.sources.base import RawLog
from samestep.sources.console.frameworks import Boxes, Keras, Trainer
from samestep.sources.console.general import Reading, assemble
from samestep.sources.console.lines import MAX_LENGTH
from samestep.sources.console.tracks import Collector

# tqdm leaves its line open, so the next print lands behind the bar.
_BAR_END = re.compile(r"\[\d\d:[\d:]{2,9}[<,][^\[\]]{0,2000}\](?=\s*\S)")
_ENDINGS: dict[str, Status] = {
    "Traceback (most recent call last)": "failed",
    "KeyboardInterrupt": "killed",
    "*** JOB ": "killed",
    "`Trainer.fit` stopped": "finished",
}
_RESUMPTIONS = ("Resuming ", "Resumed ", "resuming ", "successfully loaded checkpoint")
_EVENT = re.compile("|".join(map(re.escape, [*_ENDINGS, *_RESUMPTIONS])))


def read_log(lines: Iterable[str], path: Path, lines_before: int = 0) -> Reading | None:
    """None if no line reports training. Raises `UnreadableError`."""
    keras, trainer, boxes = Keras(), Trainer(), Boxes()
    frameworks: list[Keras | Trainer | Boxes] = [keras, trainer, boxes]
    collector = Collector()
    events: list[tuple[float, str]] = []
    last_record = 0.0
    for order, line in _numbered(lines, lines_before):
        if trainer.feed(line) or keras.feed(line) or boxes.feed(line):
            last_record = order
        elif found := _EVENT.search(line):
            events.append((order, found[0]))
        elif line:
            collector.feed(order, line)
    framework = max(frameworks, key=lambda framework: len(framework.rows))
    reading = assemble(collector, path) if len(framework.rows) < 2 else None
    if reading is not None:
        orders = [points.order for points in reading.log.points.values()]
        first, last_record = min(order[0] for order in orders), max(order[-1] for order in orders)
        resumed = (order for order, event in events if event in _RESUMPTIONS)
        reading.log.sessions = [order for order in resumed if order > first]
    elif framework.rows:
        reading = Reading(framework.result(path))
    else:
        return None
    if reading.log.status == "unknown":
        reading.log.status = _status(reading.log, events, last_record)
    return reading


def _numbered(lines: Iterable[str], before: int) -> Iterator[tuple[float, str]]:
    for number, line in enumerate(lines, before + 1):
        if len(line) > MAX_LENGTH:
            continue
        if "]" in line and (bar := _BAR_END.search(line)):
            yield number, line[: bar.end()]
            yield number + 0.25, line[bar.end() :]
        else:
            yield number, line


def _status(log: RawLog, events: list[tuple[float, str]], last_record: float) -> Status:
    if _reached_budget(log):
        return "finished"
    order, event = events[-1] if events else (0.0, "")
    status = _ENDINGS.get(event, "unknown")
    # Lightning draws its bar once more after it has stopped.
    return status if order + 2 * (status == "finished") > last_record else "unknown"


def _reached_budget(log: RawLog) -> bool:
    for axis, setting in (("step", "max_steps"), ("epoch", "epochs")):
        if axis in log.points and setting in log.config:
            values = log.points[axis].value
            # With a step beside it, an epoch's number is shown from the epoch's start.
            if axis == "step" or "step" not in log.points:
                base = int(np.min(values) > 0) if log.epoch_base is None else log.epoch_base
                from_zero = axis == "epoch" and base == 0
                return bool(values[-1] + from_zero >= log.config[setting])
    return False
