"""The `results.txt` of YOLOv7 and early YOLOv5: fifteen columns and no header."""

import re
from dataclasses import replace
from pathlib import Path

from samestep.files.documents import torn_notice
from samestep.files.text import read_lines
from samestep.notices import Guess, Notice
from samestep.sources.logs.sheet import Sheet, from_records

# `3/299`, the memory in use, then numbers.
_ROW = re.compile(
    r" *(\d{1,9})/(\d{1,9}) +[\d.]+G((?: +(?:-?\d[\d.]*(?:e[-+]\d+)?|nan|inf)){13}) *\n"
)
# As these programs name them in TensorBoard. Unnamed: the summed loss, label count and image size.
_COLUMNS = (
    *("train/box_loss", "train/obj_loss", "train/cls_loss", "", "", ""),
    *("metrics/precision", "metrics/recall", "metrics/mAP_0.5", "metrics/mAP_0.5:0.95"),
    *("val/box_loss", "val/obj_loss", "val/cls_loss"),
)


def begins(start: str) -> bool:
    return bool(_ROW.match(start))


def parse(path: Path) -> Sheet:
    records, warnings, epochs = [], [], 0
    for number, line in enumerate(read_lines(path), 1):
        if row := _ROW.fullmatch(line):
            records.append({"epoch": row[1], **dict(zip(_COLUMNS, row[3].split(), strict=True))})
            epochs = int(row[2]) + 1
        elif not line.endswith("\n"):
            warnings.append(torn_notice(path))
        elif line.strip() and not warnings:
            message = f"{path} has lines that are no rows, first at {number}. They were skipped."
            warnings.append(Notice("corrupt", message))
    sheet = from_records("yolo-text", records).without("")
    columns = "YOLOv5's (YOLOv3 has F1 in the place of mAP_0.5:0.95)"
    guess = Guess(f"Columns of {path}", columns, "a mapping under `formats:` in samestep.yaml")
    return replace(sheet, config={"epochs": epochs}, warnings=tuple(warnings), guesses=(guess,))
