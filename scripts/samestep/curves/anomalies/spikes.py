"""Sudden rises of a loss, judged against the points before them.

The score is a median and MAD one, so that a huge spike does not hide the next. A high score is not
enough, because mini-batch losses have long tails: the rise must also be far larger than the run's
ordinary ones, and large against what training has gained.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from samestep.curves.anomalies import rates
from samestep.curves.anomalies.finding import Finding
from samestep.curves.anomalies.robust import median, noise
from samestep.curves.anomalies.signals import Signal, Signals
from samestep.model import Bools, Floats, Indices
from samestep.wording import number

_SCORE = 7.0
_LEAST_HISTORY = 4
_HISTORY = 1000
_FOOT = 3
_BLOCK = 8
_MOST_CANDIDATES = 400


@dataclass(frozen=True)
class _Calm:
    """The loss just before a spike."""

    level: float
    sd: float


def find(signals: Signals) -> Iterator[Finding]:
    for loss in () if signals.moving_target else signals.losses:
        calm = np.ones(len(loss), dtype=np.bool_)
        free_from = 0
        for index in map(int, _candidates(loss)):
            if index < free_from or (before := _calm_before(loss, index, calm)) is None:
                continue
            first, free_from = _extent(loss, index, before)
            calm[first:free_from] = False
            mild = loss.values[first:free_from].max() < loss.start
            if not (mild and rates.cycles_at(signals, loss.place(first))):
                yield _finding(loss, first, free_from, before)


def _candidates(loss: Signal) -> Indices:
    """The few points worth a closer look, found without a loop over the rest."""
    values = loss.values
    if len(values) <= _LEAST_HISTORY:
        return np.array([], dtype=np.intp)
    # Strided rows are several times quicker to reduce than short blocks.
    whole = len(values) // _BLOCK * _BLOCK
    rows = [values[offset:whole:_BLOCK] for offset in range(_BLOCK)]
    low, high = rows[0].copy(), rows[0].copy()
    for row in rows[1:]:
        np.minimum(low, row, out=low)
        np.maximum(high, row, out=high)
    # A point has to clear the top of a recent block by a good part of that block's range.
    bar = high + np.maximum(0.5 * (high - low), 0.05 * np.abs(high))
    bar = np.concatenate([np.full(3, np.inf), bar])
    bar = np.minimum(np.minimum(bar[2:], bar[1:-1]), bar[:-2])
    # At first the loss falls too fast for blocks to say anything.
    lead = values[: 16 * _BLOCK]
    risen = lead[1:] > (lowest := np.minimum.accumulate(lead)[:-1]) + 0.1 * np.abs(lowest)
    risen[2:] &= lead[3:] > np.maximum(np.maximum(lead[2:-1], lead[1:-2]), lead[:-3])
    blocks = np.flatnonzero(np.append(high, np.inf) > bar)
    points = (blocks[:, None] * _BLOCK + np.arange(_BLOCK)).ravel()
    points = points[points < len(values)]
    points = points[values[points] > bar[points // _BLOCK]]
    if len(points) > _MOST_CANDIDATES:
        excess = values[points] - bar[points // _BLOCK]
        points = points[np.argpartition(excess, -_MOST_CANDIDATES)[-_MOST_CANDIDATES:]]
    points = np.sort(np.concatenate([np.flatnonzero(risen) + 1, points]))
    return points[points >= _LEAST_HISTORY]


def _calm_before(loss: Signal, index: int, calm: Bools) -> _Calm | None:
    """What the point at `index` is a spike against, if it is one."""
    window = slice(max(index - _HISTORY, 0), index)
    history, value = loss.values[window][calm[window]], float(loss.values[index])
    if len(history) < _LEAST_HISTORY:
        return None
    level = median(history[-min(max(len(history) // 5, 3), 31) :])
    rise = value - level
    if rise <= _worth_telling(loss, level, len(history)):
        return None
    recent = history[-60:]
    sd = noise(recent)
    bar = _SCORE * sd
    if len(history) < 100:
        # Early on the noise is still growing, and so few points may have been calm by chance.
        # Those that follow can only raise the bar.
        after = noise(loss.values[index + 1 : index + 31])
        bar = _SCORE * max(sd, after, 0.5 * float(np.diff(recent).std()))
        bar *= 1.6 if value < loss.start else 1
    if rise <= bar:
        return None
    untrained = loss.start > level and value > loss.start + 0.5 * (loss.start - level)
    if recent.min() > 0 and not untrained and np.log(value / level) < 4.5 * noise(np.log(recent)):
        return None
    # A spike that takes a few points to build must not be measured against its own foot.
    rises = _rises(history[:-_FOOT] if len(history) > 30 else history)
    # The fewer points there are, the less their largest rise says about the next.
    doubt = 1 + 8 / len(history)
    ordinary = min(2 * rises.max(), 5 * rises[-200:].max())
    return _Calm(level, sd) if rise > doubt * ordinary else None


def _worth_telling(loss: Signal, level: float, points: int) -> float:
    gained = loss.progress(level)
    if points < 10:
        return max(abs(level), 0.25 * gained)
    return max(0.2 * min(abs(level), max(gained, 0.75 * abs(level))), 0.08 * gained)


def _rises(values: Floats) -> Floats:
    """How far each point lies above the middle one of the three before it."""
    first, second, third = values[:-3], values[1:-2], values[2:-1]
    middle = np.maximum(np.minimum(first, second), np.minimum(np.maximum(first, second), third))
    return values[3:] - middle


def _extent(loss: Signal, index: int, before: _Calm) -> tuple[int, int]:
    """The spike's first point, and the first one at which the loss is back."""
    values = loss.values
    bar = before.level + max(3 * before.sd, 0.5 * _worth_telling(loss, before.level, index + 10))
    first = index
    while first > max(index - 30, 1) and values[first - 1] > bar:
        first -= 1
    for reach in (200, len(values)):
        back = values[index : index + reach] <= bar
        # One low batch amid high ones is not a recovery.
        back[:-1] &= back[1:]
        if back[: reach - 1].any():
            return first, index + int(back.argmax())
    return first, len(values)


def _finding(loss: Signal, first: int, end: int, before: _Calm) -> Finding:
    peak = first + int(loss.values[first:end].argmax())
    height = loss.values[peak] - before.level
    score = f" ({number(height / before.sd, 2)} robust SDs)" if height < 1e6 * before.sd else ""
    if end < len(loss):
        outcome = f"It is back by {loss.place(end)}."
    else:
        outcome = f"It is not back: {loss.show(loss.values[-1])} at {loss.place(-1)}."
    return Finding(
        "spike",
        loss.place(first),
        f"{loss.key} jumps from about {loss.show(before.level)} to {loss.show(loss.values[peak])} "
        f"at {loss.place(peak)}{score}. {outcome}",
        loss.key,
        until=float(loss.positions[end - 1]),
        recovered=end < len(loss),
    )
