"""The frameworks whose logs are known by their keys, and what each defines."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from samestep.model import Axis
from samestep.sources.axis_names import plain
from samestep.sources.logs import frameworks
from samestep.sources.logs.names import first_named
from samestep.sources.logs.sheet import Sheet


@dataclass(frozen=True)
class Format:
    """A log is of this format when each of `marks` matches one of its keys, in plain spelling."""

    source: str
    marks: tuple[str, ...] = ()
    # The kinds of sheet that it comes in.
    kinds: tuple[str, ...] = ("csv", "jsonl", "json", "parquet")
    # In plain spelling. With none, axes are found by name.
    axes: Mapping[Axis, str] = field(default_factory=dict)
    epoch_base: Literal[0, 1] | None = None
    # Other programs copy its keys and count from 1, so a log that starts at 1 leaves the base open.
    imitated: bool = False
    adapt: Callable[[Sheet], Sheet] = lambda sheet: sheet
    placed: Callable[[Path], bool] = lambda path: True

    def axis_keys(self, keys: Iterable[str]) -> dict[Axis, str] | None:
        keys = list(keys)
        found = {axis: first_named(keys, name) for axis, name in self.axes.items()}
        return {axis: key for axis, key in found.items() if key} if self.axes else None

    def base(self, first_epoch: float | None) -> Literal[0, 1] | None:
        if self.epoch_base is None and first_epoch == 0 and self.axes.get("epoch"):
            return 0
        return None if self.imitated and first_epoch == 1 else self.epoch_base


def _in_lightning_folder(path: Path) -> bool:
    folder = path.absolute().parent
    return bool(re.fullmatch(r"version_\d+", folder.name)) or (folder / "hparams.yaml").exists()


_BY_EPOCH: Mapping[Axis, str] = {"epoch": "epoch"}
_BY_BOTH: Mapping[Axis, str] = {"step": "step", "epoch": "epoch"}
_LIGHTNING = Format(
    "lightning", ("step", "epoch"), ("csv",), _BY_BOTH, 0, adapt=frameworks.lightning
)

FORMATS = (
    Format(
        "hf-trainer",
        kinds=("hf-trainer",),
        axes={**_BY_BOTH, "tokens": "num_input_tokens_seen"},
        epoch_base=1,
        adapt=frameworks.trainer,
    ),
    Format("keras-history", kinds=("keras-history",), axes=_BY_EPOCH, epoch_base=1),
    Format("yolov5", ("epoch", r"metrics_\w+", "x_lr0|lr_0"), axes=_BY_EPOCH, epoch_base=0),
    Format(
        "ultralytics",
        ("epoch", "time", "lr_pg0"),
        axes={"epoch": "epoch", "time": "time"},
        epoch_base=1,
    ),
    # Before the `time` column came, Ultralytics changed from 0 to 1 under the same header.
    Format("ultralytics", ("epoch", "lr_pg0"), axes=_BY_EPOCH),
    Format(
        "timm",
        ("epoch", "train_loss", "eval_top1", "eval_top5"),
        axes=_BY_EPOCH,
        epoch_base=0,
        imitated=True,
    ),
    Format(
        "sb3",
        ("time_total_timesteps",),
        axes={"step": "time_total_timesteps", "time": "time_time_elapsed"},
    ),
    Format(
        "detectron2",
        ("iteration", "eta_seconds|data_time", "total_loss"),
        axes={"step": "iteration"},
    ),
    Format(
        "mmcv",
        ("mode", "epoch", "iter", "data_time"),
        ("jsonl",),
        _BY_BOTH,
        1,
        adapt=frameworks.mmcv,
    ),
    Format(
        "mmengine",
        ("step", "data_time", "time"),
        ("jsonl",),
        _BY_BOTH,
        1,
        adapt=frameworks.mmengine,
    ),
    Format(
        "deit",
        ("epoch", "train_lr", "train_loss"),
        ("jsonl",),
        _BY_EPOCH,
        epoch_base=0,
        imitated=True,
    ),
    replace(_LIGHTNING, placed=_in_lightning_folder),
    replace(_LIGHTNING, marks=("step", "epoch", r"\w+_loss_(?:step|epoch)|lr_(?:adamw?|sgd)\w*")),
)

# CSVLogger's columns are `epoch` and then Keras's keys in alphabetical order.
KERAS_CSV = Format(
    "keras-csv", ("epoch", "loss", "val_loss"), ("csv",), epoch_base=0, imitated=True
)


def recognise(sheet: Sheet, path: Path) -> Format:
    """The framework's format, or else one named after the container that defines nothing."""
    columns = [plain(key) for key in sheet.about.get("columns", ())] if sheet.kind == "csv" else []
    keys = {*map(plain, sheet.keys), *columns}
    in_keras_order = columns[:1] == ["epoch"] and columns[1:] == sorted(columns[1:])
    for known in (*FORMATS, KERAS_CSV) if in_keras_order and "step" not in keys else FORMATS:
        if (
            sheet.kind in known.kinds
            and all(any(re.fullmatch(mark, key) for key in keys) for mark in known.marks)
            and known.placed(path)
        ):
            return known
    return Format(sheet.kind)
