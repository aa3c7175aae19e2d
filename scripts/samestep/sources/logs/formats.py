"""The frameworks whose logs are known by their keys, and what each defines."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from samestep.model import Axis
from samestep.sources.axis_names import plain
from samestep.sources.logs import frameworks
from samestep.sources.logs.sheet import Sheet
from samestep.sources.names import first_named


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
    # Other programs copy its keys. Only a log that also behaves as its own does is counted from 0.
    imitated: bool = False
    adapt: Callable[[Sheet], Sheet] = lambda sheet: sheet
    placed: Callable[[Path], bool] = lambda path: True

    @property
    def is_framework(self) -> bool:
        return bool(self.marks or self.axes)

    def axis_keys(self, keys: Iterable[str]) -> dict[Axis, str] | None:
        keys = list(keys)
        found = {axis: first_named(keys, name) for axis, name in self.axes.items()}
        return {axis: key for axis, key in found.items() if key} if self.axes else None

    def base(self, sheet: Sheet) -> Literal[0, 1] | None:
        """The number of the first epoch, if the format settles it for this log."""
        column = sheet.numbers.get(first_named(sheet.numbers, "epoch") or "")
        if column is None or not (self.imitated or self.axes.get("epoch")):
            return self.epoch_base
        epochs = column.values
        if self.imitated:
            losses = (loss for key, loss in sheet.numbers.items() if "loss" in key.lower())
            trained = all(loss.rows[0] == column.rows[0] for loss in losses)
            skips = len(epochs) > 1 and epochs[1] - epochs[0] > 1
            return None if epochs[0] == 1 or skips or not (trained or epochs[0]) else 0
        return 0 if self.epoch_base is None and epochs[0] == 0 else self.epoch_base


def _in_version_folder(path: Path) -> bool:
    return bool(re.fullmatch(r"version_\d+", path.absolute().parent.name))


def _has_hparams(path: Path) -> bool:
    return path.with_name("hparams.yaml").exists()


_BY_EPOCH: Mapping[Axis, str] = {"epoch": "epoch"}
_BY_BOTH: Mapping[Axis, str] = {"step": "step", "epoch": "epoch"}
_LIGHTNING = Format(
    "lightning",
    ("step", "epoch"),
    ("csv",),
    _BY_BOTH,
    0,
    adapt=lambda sheet: sheet.without("hp_metric"),
)
_TRAINER = Format(
    "hf-trainer",
    axes={**_BY_BOTH, "tokens": "num_input_tokens_seen"},
    epoch_base=1,
    adapt=frameworks.trainer,
)

FORMATS = (
    replace(_TRAINER, kinds=("hf-trainer",)),
    # Its `log_history`, saved by itself.
    replace(_TRAINER, marks=("step", "epoch", "total_flos", "train_runtime")),
    Format("keras-history", kinds=("keras-history",), axes=_BY_EPOCH, epoch_base=1),
    Format("yolov5", ("epoch", r"metrics_\w+", "x_lr0|lr_0"), axes=_BY_EPOCH, epoch_base=0),
    Format("yolov5", kinds=("yolo-text",), axes=_BY_EPOCH, epoch_base=0),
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
    replace(_LIGHTNING, placed=_in_version_folder),
    replace(_LIGHTNING, marks=("step", "epoch", r"\w+_loss_(?:step|epoch)|lr_(?:adamw?|sgd)\w*")),
    replace(_LIGHTNING, placed=_has_hparams, imitated=True),
)

# CSVLogger's columns are `epoch` and then Keras's keys in alphabetical order.
KERAS_CSV = Format(
    "keras-csv", ("epoch", "loss", "val_loss"), ("csv",), epoch_base=0, imitated=True
)
# Beside event files, these have more than those: all digits, epochs and the config. A format that
# others imitate may as well be a script's own summary of them.
FULLER_THAN_EVENTS = frozenset(
    known.source for known in FORMATS if known.marks and not known.imitated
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
