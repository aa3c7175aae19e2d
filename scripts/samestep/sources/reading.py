"""Read a run that has been found, with the config beside it and what the user has said of it."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from samestep import configs
from samestep.model import Run
from samestep.notices import Notice
from samestep.project import Project
from samestep.sources.base import RawLog, Request, RunRef
from samestep.sources.history import Hints, build_run
from samestep.sources.history.tracks import HELD_OUT
from samestep.sources.sidecar import config_beside


def read_raw(ref: RunRef, request: Request | None = None) -> RawLog:
    """The log as it was written. What it records itself outranks a config file beside it."""
    raw = ref.read(request or Request())
    if ref.config_near is not None:
        beside, warnings = config_beside(ref.config_near)
        raw.config = configs.flatten(beside) | configs.flatten(raw.config)
        raw.warnings += warnings
    return raw


def read_run(
    ref: RunRef, project: Project, request: Request | None = None, training: int | None = None
) -> Run:
    raw = read_raw(ref, request)
    if ref.source == "tensorboard" and not request and not any(map(HELD_OUT.search, raw.points)):
        raw.warnings += _scores_beside(ref)
    return interpret(ref, raw, project, training)


def _scores_beside(ref: RunRef) -> list[Notice]:
    """Event files with no held-out metric may have them in a table next to them."""
    folder = Path(ref.address)
    tables = sorted(path for suffix in ("csv", "jsonl") for path in folder.glob(f"*.{suffix}"))
    return [
        Notice(
            "scores-left-out",
            f"{table} is not read. If it is of the same training, pass {folder}+{table}.",
        )
        for table in tables
        if HELD_OUT.search(table.name)
    ][:1]


def interpret(ref: RunRef, raw: RawLog, project: Project, training: int | None = None) -> Run:
    """The run that `raw` describes, given the run's entry in samestep.yaml."""
    said = _entry(ref, project)
    hints = Hints(
        epoch_base=said.get("epoch_base"),
        step_is=said.get("step_is"),
        step_key=said.get("step_key"),
        training=said.get("training") if training is None else training,
    )
    config = configs.flatten(raw.config) | configs.flatten(said.get("config", {}))
    return build_run(ref, replace(raw, config=config, status=said.get("status", raw.status)), hints)


def _entry(ref: RunRef, project: Project) -> Mapping[str, Any]:
    entries = project.settings.get("runs", {})
    names = (
        (ref.name, ref.id, os.path.relpath(ref.address or ".", project.root), ref.group)
        if entries
        else ()
    )
    return next((entries[name] for name in names if isinstance(entries.get(name), dict)), {})
