"""What a run file says about its run, apart from the history: name, config, axes, how it ended."""

import json
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from samestep.model import Status
from samestep.sources.wandb_files.items import VALUE_JSON, path_of
from samestep.sources.wire import Message

# The fields of `Record` in wandb_internal.proto, of which a record has one.
HISTORY, OUTPUT, CONFIG, STATS, TENSORBOARD, METRIC, OUTPUT_RAW = 2, 4, 5, 7, 9, 12, 13
RUN, EXIT, PREEMPTING, ENVIRONMENT, OUTPUT_LOGGER = 17, 18, 23, 26, 27
SETTINGS = (CONFIG, TENSORBOARD, METRIC, RUN, ENVIRONMENT)
ENDINGS = (EXIT, PREEMPTING)
# System statistics alone fill a block, and so reach the disk, every few minutes.
FRESH_SECONDS = 30 * 60
_INTERRUPTED = 255


@dataclass
class Facts:
    id: str = ""
    name: str = ""
    project: str = ""
    group: str = ""
    started: float | None = None
    # The latest time that any record gives.
    updated: float | None = None
    config: dict[str, Any] = field(default_factory=dict)
    # `define_metric`: the axis key of each metric name, and of each name that ends in `*`.
    axes: dict[str, str] = field(default_factory=dict)
    # A fork or rewind: the run that it continues, and the last step that it takes from it.
    branch: tuple[str, float] | None = None
    resume: bool = False
    gpus: int | None = None
    ending: Status | None = None
    runtime: float | None = None

    def learn(self, record: Message) -> None:
        if record.has(RUN):
            self._learn_run(record.child(RUN))
        elif record.has(CONFIG):
            self._learn_config(record.child(CONFIG))
        elif record.has(METRIC):
            metric = record.child(METRIC)
            name = metric.text(1) or metric.text(2)
            # A later call that only sets a summary keeps the axis, unless it overwrites.
            if metric.text(4) or metric.child(9).integer(1):
                self.axes[name] = metric.text(4)
        elif record.has(TENSORBOARD):
            # `sync_tensorboard` copies each scalar into a row of its own, with its step beside it.
            self.axes.setdefault("*", "global_step")
        elif record.has(ENVIRONMENT):
            self.gpus = record.child(ENVIRONMENT).integer(19) or self.gpus
        elif record.has(STATS):
            self.saw_time(seconds(record.child(STATS).child(2)))
        elif record.has(PREEMPTING):
            self.ending = "killed"
        elif record.has(EXIT):
            self._learn_exit(record.child(EXIT))

    def saw_time(self, wall: float) -> None:
        if 0 < wall < float("inf"):
            self.updated = max(self.updated or 0.0, wall)

    def status(self, modified: float) -> Status:
        """A copy has a fresh date of its own, so the records have to be fresh as well."""
        written = min(modified, self.updated or 0.0)
        return self.ending or ("running" if time.time() - written < FRESH_SECONDS else "unknown")

    def _learn_run(self, run: Message) -> None:
        self.id, self.project = run.text(1) or self.id, run.text(3) or self.project
        self.name, self.group = run.text(8) or self.name, run.text(6) or self.group
        self.started = self.started or seconds(run.child(17)) or None
        self.saw_time(self.started or 0.0)
        self._learn_config(run.child(4))
        self.resume |= bool(run.integer(18) or run.integer(24))
        if (point := run.child(23)).text(1):
            self.branch = point.text(1), point.double(2)

    def _learn_exit(self, ended: Message) -> None:
        code = ended.integer(1)
        self.runtime = ended.integer(4) / 1000 or ended.integer(2) or None
        if code:
            self.ending = self.ending or ("killed" if code == _INTERRUPTED else "failed")
        else:
            # `not_complete` marks a process that left while others go on with the run.
            self.ending = "unknown" if ended.integer(3) else "finished"

    def _learn_config(self, changes: Message) -> None:
        for item in changes.children(1):
            *parents, name = path_of(item)
            with suppress(ValueError, RecursionError):
                self._section(parents)[name] = json.loads(item.text(VALUE_JSON))
        for item in changes.children(2):
            *parents, name = path_of(item)
            self._section(parents).pop(name, None)
        self.config.pop("_wandb", None)

    def _section(self, names: list[str]) -> dict[str, Any]:
        section = self.config
        for name in names:
            if not isinstance(section.get(name), dict):
                section[name] = {}
            section = section[name]
        return section


def seconds(timestamp: Message) -> float:
    return timestamp.integer(1) + timestamp.integer(2) / 1e9


def axis_of(axes: dict[str, str], key: str) -> str:
    """A key's own axis, or else that of the longest pattern that fits it; empty if it has none."""
    if key in axes:
        return axes[key]
    # Patterns do not apply to W&B's own keys.
    if key.startswith("_"):
        return ""
    fitting = [name for name in axes if name.endswith("*") and key.startswith(name[:-1])]
    return axes[max(fitting, key=len)] if fitting else ""
