"""A run's metrics, sorted by what they can tell about its health."""

import functools
import math
import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from samestep.curves import budget
from samestep.curves.anomalies.finding import Place
from samestep.curves.anomalies.robust import levels, median
from samestep.curves.metric_names import meaning, rate_keys
from samestep.curves.options import Options
from samestep.curves.pairing import pair_metrics
from samestep.model import AXES, Arm, Axis, Floats, Run, Series
from samestep.wording import number

_KINDS = {
    "gradient": r"(?:grad(?:ient)?s?\b.*\b|\bgrad|\bg)(?:l?2 ?)?norm|\bnorm grad|^norm$",
    "duration": r"\b(?:step|iter|iteration|batch|update) (?:time|duration|ms|seconds)\b"
    r"|\b(?:time|sec|secs|seconds|ms|s) (?:per )?(?:step|it|iter|iteration|batch)\b|^dt$|^time$",
    "speed": r"\b(?:fps|sps|tps|wps|ips|mfu|throughput)\b|\w (?:per )?(?:s|sec|second)$",
    "memory": r"\b(?:mem|memory|vram|rss|ram)\b|\bmemory[a-z]",
}
_NOT_A_GAUGE = re.compile(
    r"\b(?:val|eval|test|data|total (?:tokens|samples|time)|free|avail\w*|clock|replay|buffer"
    r"|clip\w*|loss|bank|size)\b"
)
# These losses chase a moving target, so their level says nothing about progress.
_REINFORCEMENT = re.compile(
    r"\b(?:(?:policy|value|actor|critic|pg|vf|td|q|qf\d?)(?: gradient)? loss|ep rew|approx kl"
    r"|episod\w+ (?:return|reward)|mean reward|reward std|clip ?frac\w*)\b|^(?:train )?reward$"
)
_ADVERSARIAL = re.compile(r"\b(?:(?:d|disc|discriminator) loss|loss (?:d|disc|discriminator))\b")
_WHOLE_LOSS = re.compile(
    r"(?:(?:total|avg|average|mean|step|batch|iter|lm|running) )*loss(?:es)?"
    r"(?: (?:total|avg|mean|step|batch|iter|loss|vs iterations))*"
)
_ERROR = re.compile(r"\b(?:r?mse|mae|cost)\b")
# Terms that may rise, or be undefined, in a healthy run.
_SIDE_LOSS = re.compile(
    r"\b(?:kl|kld|reg\w*|aux\w*|entropy(?<!cross entropy)|z|balanc\w+|commit\w*|best|min|max|weight"
    r"|class \w+|per class)\b"
)


@functools.lru_cache(maxsize=4096)
def words(key: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", key.lower()))


@functools.lru_cache(maxsize=4096)
def kind_of(key: str) -> str | None:
    name = words(key)
    kind = next((kind for kind, pattern in _KINDS.items() if re.search(pattern, name)), None)
    return None if _NOT_A_GAUGE.search(name) else kind


def leading_axis(series: Series) -> Axis:
    known = (axis for axis in AXES if series.axis(axis) is not None)
    return next((a for a in known if a != "step" or series.step_counts != "epochs"), "step")


@dataclass(frozen=True, eq=False)
class Signal:
    """One metric along one axis. Where lower is not better, `sign` is -1 and flips `values`."""

    key: str
    series: Series
    axis: Axis
    sign: int = 1

    def __len__(self) -> int:
        return len(self.series)

    @cached_property
    def values(self) -> Floats:
        return self.series.value if self.sign == 1 else -self.series.value

    @cached_property
    def positions(self) -> Floats:
        known = self.series.axis(self.axis)
        if known is None:
            return np.arange(len(self), dtype=np.float64)
        return np.nan_to_num(np.fmax.accumulate(known)) if np.isnan(known).any() else known

    @cached_property
    def finite(self) -> "Signal":
        usable = np.isfinite(self.series.value)
        if usable.all():
            return self
        return Signal(self.key, self.series.take(usable), self.axis, self.sign)

    def place(self, index: int) -> Place:
        def on(axis: Axis) -> float | None:
            known = self.series.axis(axis)
            return None if known is None or math.isnan(known[index]) else float(known[index])

        return Place(self.axis, float(self.positions[index]), on("step"), on("epoch"))

    def index_at(self, position: float) -> int:
        """The first point at or after `position`, or the length if there is none."""
        return int(np.searchsorted(self.positions, position))

    def show(self, value: float) -> str:
        """One of `values`, as it was logged."""
        return number(self.sign * float(value), 4)

    @property
    def last(self) -> float:
        return float(self.positions[-1])

    @cached_property
    def start(self) -> float:
        """The level before training had done anything."""
        return median(self.values[:3]) if len(self) > 30 else float(self.values[0])

    @cached_property
    def early(self) -> float:
        """The level just after the first steep fall."""
        smooth, _ = levels(self.values[: max(len(self) // 10, 2)], 2)
        return float(smooth[-1])

    def progress(self, level: float) -> float:
        """How far the metric had come at `level`. A wild first value does not count in full."""
        return max(0.0, min(self.start - level, 20 * max(self.early - level, 0) + 5 * abs(level)))


class Signals:
    """Each list holds only metrics with points, the most telling first."""

    def __init__(self, run: Run, options: Options | None = None) -> None:
        self.run = run
        options = options or Options()
        metrics = [m for m in pair_metrics([Arm.of(run)], options) if len(run.metrics[m.name])]
        self._meanings = {metric.name: metric.meaning for metric in metrics}
        self._keys = list(self._meanings)
        # A loss under a name of the user's own is a proxy of which lower is better.
        self._declared = [
            metric.name
            for metric in metrics
            if metric.is_named(options.proxy) and metric.is_named(options.lower)
        ]
        if not self._declared and not any(item.is_loss for item in self._meanings.values()):
            self._declared = [key for key in self._keys if _ERROR.search(words(key))]
        names = [words(key) for key in self._keys]
        self.reinforcement = any(map(_REINFORCEMENT.search, names))
        self.moving_target = self.reinforcement or any(map(_ADVERSARIAL.search, names))
        self._made: dict[str, Signal] = {}
        training = self._loss_keys(held_out=False) or self._keys
        self._main_key = max(training, key=lambda key: len(run.metrics[key]), default=None)
        self.axis = leading_axis(run.metrics[self._main_key]) if self._main_key else "step"

    def signal(self, key: str) -> Signal:
        if key not in self._made:
            series = self.run.metrics[key]
            shares = series.axis(self.axis) is not None
            shares &= self.axis != "step" or series.step_counts != "epochs"
            axis = self.axis if shares else leading_axis(series)
            sign = -1 if self._meanings[key].higher_is_better else 1
            self._made[key] = Signal(key, series, axis, sign)
        return self._made[key]

    def _loss_keys(self, held_out: bool) -> list[str]:
        """The total loss if there is one, and its terms if there is not."""
        keys = [
            key
            for key in self._keys
            if (item := self._meanings[key]).is_loss
            and (item.split != "train") == held_out
            and not _SIDE_LOSS.search(item.measure)
        ]
        declared = [
            key for key in self._declared if (meaning(key).split in ("val", "test")) == held_out
        ]
        whole = declared or [
            key for key in keys if _WHOLE_LOSS.fullmatch(self._meanings[key].measure)
        ]
        if whole and not self.moving_target:
            return [max(whole, key=lambda key: len(self.run.metrics[key]))]
        return [key for key in keys if "perplexity" not in self._meanings[key].measure] or keys

    @cached_property
    def training_losses(self) -> list[Signal]:
        return [self.signal(key) for key in self._loss_keys(held_out=False)]

    @cached_property
    def held_out_losses(self) -> list[Signal]:
        return [self.signal(key) for key in self._loss_keys(held_out=True)]

    @cached_property
    def losses(self) -> list[Signal]:
        """The finite points of the losses that follow training most closely."""
        chosen = self.training_losses or self.held_out_losses
        return [loss.finite for loss in chosen if len(loss.finite)]

    @cached_property
    def score(self) -> Signal | None:
        """The headline metric that is not a loss."""
        for key in self._keys:
            item = self._meanings[key]
            scores = item.higher_is_better is not None and not item.is_loss
            if scores and key not in self._declared and len(found := self.signal(key).finite) > 1:
                return found
        return None

    def is_held_out(self, signal: Signal) -> bool:
        return self._meanings[signal.key].split != "train"

    @cached_property
    def rate(self) -> Signal | None:
        """The learning rate. Of several groups, not the biases', which warms up from above."""
        rates = [self.signal(key).finite for key in rate_keys(self._keys)]
        return min(
            (rate for rate in rates if len(rate)),
            key=lambda rate: rate.values[0] / top if (top := rate.values.max()) > 0 else 2,
            default=None,
        )

    def of_kind(self, kind: str) -> list[Signal]:
        keys = sorted((key for key in self._keys if kind_of(key) == kind), key=len)
        return [self.signal(key) for key in keys]

    @property
    def main(self) -> Signal | None:
        """The metric that is logged most often, a training loss if there is one."""
        return self.signal(self._main_key) if self._main_key else None

    @property
    def keys(self) -> list[str]:
        return self._keys

    @cached_property
    def end(self) -> Place | None:
        """The furthest that the run has come."""
        if self.main is None:
            return None
        along = [item for item in map(self.signal, self._keys) if item.axis == self.axis]
        return max([self.main, *along], key=lambda item: item.last).place(-1)

    def resumes(self, axis: Axis) -> list[float]:
        """The positions from which a new process went on."""
        places = (
            budget.translate(self.run, restart.resumed, restart.axis, axis)
            for restart in self.run.restarts[:100]
        )
        return sorted({place for place in places if place is not None})
