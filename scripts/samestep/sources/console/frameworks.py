"""Frameworks whose console output spreads one record over several lines.

Each is fed every line, says whether the line was its own, and gives a log if it found records.
"""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from samestep.files.numbers import parse_number
from samestep.notices import Notice
from samestep.sources.axis_names import axis_candidates
from samestep.sources.base import RawLog
from samestep.sources.rows import RowCollector

Row = dict[str, float]


def _numbers(pairs: Iterable[tuple[str, str]]) -> Row:
    return {key: number for key, text in pairs if (number := parse_number(text)) is not None}


def _log(rows: list[Row]) -> RawLog:
    collector = RowCollector()
    for row in rows:
        collector.add(row)
    return RawLog(collector.points())


class Keras:
    """`Epoch 3/10`, then frames such as `6/6 ━━━ 0s 18ms/step - loss: 0.44 - val_loss: 0.39`."""

    _HEADING = re.compile(r"\bEpoch (\d{1,9})/(\d{1,9})\s*$")
    _FRAME = re.compile(
        r"(?:(?<![\d/])(\d{1,12})/(\d{1,12}|Unknown) +(?:\[[=>.]{1,99}\] - |[^\w\s-]{3,99} +|- )"
        r"|^ ?- )(?:ETA: |\d{1,9}s\b|\d{1,9}:\d\d)"
    )
    _PAIR = re.compile(r" - ([^\s:]{1,200}): +([^\s\x08]+)")

    def __init__(self) -> None:
        self.rows: list[Row] = []
        self._epoch = self._epochs = 0
        self._fresh = self._overwritten = False

    def feed(self, line: str) -> bool:
        if "Epoch " in line and (heading := self._HEADING.search(line)):
            self._epoch, self._epochs = int(heading[1]), int(heading[2])
            self._fresh = True
            return False
        frame = self._FRAME.search(line) if self._epoch and " - " in line else None
        if frame is None:
            return False
        row = _numbers(self._PAIR.findall(line))
        if row and frame[1] == frame[2] and "ETA: " not in line:
            row["epoch"] = self._epoch
            if self._fresh:
                self.rows.append(row)
            # Any other full bar after the epoch's own is a call of `evaluate`.
            elif self._overwritten or row.keys() > self.rows[-1].keys():
                self.rows[-1] = row
            else:
                return True
            self._fresh, self._overwritten = False, line.endswith("\x08")
        return True

    def result(self, path: Path) -> RawLog:
        log = _log(self.rows)
        log.axes, log.epoch_base = {"epoch": "epoch"}, 1
        log.config = {"epochs": self._epochs}
        return log


class Trainer:
    """Hugging Face's printed dicts. They hold no step, but the bar drawn after each one does."""

    _DICT = re.compile(r"\{'(?:loss|eval_|train_runtime).*\}")
    _NESTED = re.compile(r"(?<=: )(?:\{[^{}]*\}|\[[^\[\]]*\])")
    _PAIR = re.compile(r"'([^']{1,200})': '?((?:np\.\w{1,9}\()?[^\s,'}]+)")
    _BAR = re.compile(r"^ *\d{1,3}%\|[^|]*\| (\d{1,12})/(\d{1,12}) \[")

    def __init__(self) -> None:
        self.rows: list[Row] = []
        self._summary: Row | None = None
        self._total = 0
        # tqdm blanks its bar, prints the dict, and draws the bar again.
        self._blanked = self._awaits_bar = False

    def feed(self, line: str) -> bool:
        if not (self._blanked or self._awaits_bar or line.isspace() or "{'" in line):
            return False
        if line.isspace() or not line:
            self._blanked = self._blanked or len(line) > 10
            return False
        blanked, awaits_bar = self._blanked, self._awaits_bar
        self._blanked = self._awaits_bar = False
        if awaits_bar and (bar := self._BAR.match(line)):
            self.rows[-1]["step"], self._total = int(bar[1]), int(bar[2])
            return True
        start = line.find("{'")
        found = self._DICT.match(line, start) if start >= 0 else None
        row = _numbers(self._PAIR.findall(self._NESTED.sub("-", found[0]))) if found else {}
        own = "learning_rate" in row or any(key.endswith("_runtime") for key in row)
        if not own or "step" in row:
            return False
        if "train_runtime" in row:
            # Its `train_loss` is a mean over the last process only, not a point of the curve.
            self._summary = row
        elif "epoch" in row and ("loss" in row or self._summary is None):
            # An evaluation after the summary may be of the best checkpoint, so it is left out.
            self.rows.append(row)
            self._summary, self._awaits_bar = None, blanked
        return True

    def result(self, path: Path) -> RawLog:
        stepped = self._steps_fit()
        rows = [{k: v for k, v in row.items() if stepped or k != "step"} for row in self.rows]
        log = _log(rows)
        log.axes, log.epoch_base = {"epoch": "epoch"}, 1
        if "num_input_tokens_seen" in log.points:
            log.axes["tokens"] = "num_input_tokens_seen"
        if stepped:
            log.axes["step"], log.config["max_steps"] = "step", self._total
        else:
            message = (
                f"{path} gives no step for its printed dicts, only rounded epochs. The run's "
                "trainer_state.json has both exactly."
            )
            log.warnings.append(Notice("inferred-position", message))
        if self._summary is not None:
            log.status = "finished"
        return log

    def _steps_fit(self) -> bool:
        """Buffered output reaches the file long after its bar, so check steps against epochs."""
        rows = [row for row in self.rows if "step" in row or row["epoch"] > 0]
        if not rows or not all(row.get("step") for row in rows):
            return False
        steps, epochs = np.array([(row["step"], row["epoch"]) for row in rows]).T
        rounding = np.maximum(0.005, epochs * 5e-4)
        # Every line must allow one and the same number of epochs for a step.
        return bool(
            np.max((epochs - rounding) / (steps + 1)) <= np.min((epochs + rounding) / steps)
        )


class Boxes:
    """The boxes of Stable-Baselines3 and its kin, with `| rollout/ | |` above indented keys."""

    _ROW = re.compile(r"\| ( {0,3})(\S[^|]{0,200})\|([^|]{0,200})\|\s*$")

    def __init__(self) -> None:
        self.rows: list[Row] = []
        self._box: list[tuple[str, str]] = []
        self._section = ""

    def feed(self, line: str) -> bool:
        if line.count("|") == 3 and (found := self._ROW.search(line)):
            key, value = found[2].strip(), found[3].strip()
            if key.endswith("/") and not value:
                self._section = key
            elif parse_number(value) is not None:
                self._box.append(((self._section if found[1] else "") + key, value))
            else:
                return False
            return True
        if self._box and "----" in line:
            row = _numbers(self._box)
            if len(row) > 1 and axis_candidates(row, "step"):
                self.rows.append(row)
            self._box, self._section = [], ""
        return False

    def result(self, path: Path) -> RawLog:
        log = _log(self.rows)
        log.axes = {"step": axis_candidates(log.points, "step")[0]}
        if "time/time_elapsed" in log.points:
            log.axes["time"] = "time/time_elapsed"
        return log
