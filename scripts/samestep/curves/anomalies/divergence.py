"""A loss that has risen far above its best and stays there."""

from collections.abc import Iterator

import numpy as np

from samestep.curves.anomalies import rates
from samestep.curves.anomalies.finding import Finding
from samestep.curves.anomalies.robust import change_point, last_true, levels, median, noise
from samestep.curves.anomalies.signals import Signal, Signals

# Growth in size that no moving target explains.
_BLOWN_UP = 1e4


def find(signals: Signals) -> Iterator[Finding]:
    for loss in signals.losses:
        ends_in_nan = not np.isfinite(signals.signal(loss.key).values[-1])
        found = None if signals.moving_target else _lasting_rise(loss, 0.3, ends_in_nan)
        found = found or _blown_up(loss, signals.moving_target)
        if found is not None and found.place is not None:
            mild = median(loss.values[-3:]) < loss.start
            if not (mild and rates.cycles_at(signals, found.place)):
                yield found
    score = signals.score
    if (signals.reinforcement or not signals.losses) and score is not None and len(score) >= 20:
        yield from filter(None, [_lasting_rise(score, 0.7, ends_in_nan=False)])


def _lasting_rise(loss: Signal, share: float, ends_in_nan: bool) -> Finding | None:
    """A rise that gives back `share` of the progress, or less if that is much for its level."""
    values = loss.values
    if len(values) < 4:
        return None
    smooth, size = levels(
        values, 200, least_size=max(min(len(values) // 15, 7), min(len(values) // 30, 25), 1)
    )
    lowest = int(smooth.argmin())
    best, settled = float(smooth[lowest]), (lowest + 1) * size
    tail = min(max(len(values) // 20, 3), 50)
    end = median(values[-tail:])
    sd = noise(values[max(settled - 60, 0) : settled])
    if 0 < 3 * values[0] < best:  # it blew up before a first level could form
        best, settled, sd = float(values[0]), 1, 0.0
    gained = loss.progress(best)
    large = max(share * gained, 0.15 * abs(best))
    if loss.sign == 1:
        large = min(large, max(0.12 * gained, 0.25 * abs(best)))
    if settled < 8:  # too few points to know the noise
        large = max(large, 0.5 * abs(best), 3 * noise(values[:60]) * (end < 3 * abs(best)))
        if len(values) < 15 and (np.diff(values[-4:]) <= 0).any():
            large = max(large, 2 * abs(best))
    # The more points the two levels rest on, the less of the noise is left in them.
    if end - best <= max(large, sd * min(max(10 / np.sqrt(tail), 1.5), 4)):
        return None
    bar = best + min(max(3 * sd, 0.25 * large), (end - best) / 2)
    first = settled - 1 + change_point(values[settled - 1 :] > bar)
    after = values[first:]
    climbing = len(after) >= 3 and bool((np.diff(after[-4:]) > 0).all())
    if not len(after) or not (ends_in_nan or climbing or len(after) >= min(tail + 1, 15)):
        return None
    if not ends_in_nan and _on_its_way_back(after, best, loss.start):
        return None
    return _finding(loss, _foot(values, first, settled), best, end)


def _foot(values: np.ndarray, first: int, settled: int) -> int:
    """Where a slow rise began. A stretch of points shows it well before any one of them does."""
    if first < 200:
        return first
    calm = values[max(first - 400, 0) : first - 100][-150:]
    level, sd = median(calm), noise(calm)
    begin = max(first - 100, settled - 1)
    foot = begin + change_point(values[begin:first] > level + sd)
    return foot if first - foot >= 10 else first


def _on_its_way_back(after: np.ndarray, best: float, start: float) -> bool:
    """Whether this is a spike that is still fading, or has left only a small scar."""
    if len(after) < 4:
        return False
    smooth, _ = levels(after[::-1], 4)
    if smooth[0] - best < min(0.1 * (after[: len(after) // 4].max() - best), 0.5 * (start - best)):
        return True
    last, before, top = smooth[0] - best, smooth[1] - best, smooth.max() - best
    return bool(last < 0.8 * before and last < 0.6 * top and (len(after) < 15 or smooth[0] < start))


def _blown_up(loss: Signal, moving_target: bool) -> Finding | None:
    """Growth by orders of magnitude, in either direction and however few points show it."""
    if len(loss) < 3 or abs(loss.values[-2]) < _BLOWN_UP:
        return None
    sizes = np.abs(loss.values)
    usual = max(median(sizes[: max(len(sizes) // 4, 1) if moving_target else 1]), 1.0)
    if sizes[-2:].min() < _BLOWN_UP * usual:
        return None
    first = last_true(sizes < 10 * usual) + 1
    return _finding(loss, first, float(loss.values[max(first - 1, 0)]), float(loss.values[-1]))


def _finding(loss: Signal, first: int, best: float, end: float) -> Finding:
    lost = ""
    if best < loss.start <= end or abs(end - loss.start) < 0.1 * (loss.start - best):
        lost = f" It began at {loss.show(loss.start)}."
    return Finding(
        "divergence",
        loss.place(first),
        f"{loss.key} leaves about {loss.show(best)} at {loss.place(first)} and does not come back: "
        f"it is about {loss.show(end)} by {loss.place(-1)}.{lost}",
        loss.key,
        until=loss.last,
        recovered=False,
    )
