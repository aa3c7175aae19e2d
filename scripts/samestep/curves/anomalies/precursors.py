"""What moved before a loss did. Coming first is no proof of cause, but narrows the search."""

from dataclasses import replace

import numpy as np

from samestep.curves.anomalies.finding import Finding, Move, Place
from samestep.curves.anomalies.robust import last_true, median, noise, spread
from samestep.curves.anomalies.signals import Signal, Signals, kind_of
from samestep.curves.metric_names import meaning
from samestep.wording import number

_MOST_METRICS = 60
_MOST_MOVES = 4


def with_precursors(finding: Finding, signals: Signals) -> Finding:
    place, main = finding.place, signals.main
    if place is None or main is None or place.axis != main.axis:
        return finding
    index = min(main.index_at(place.position), len(main) - 1)
    since = float(main.positions[max(index - min(max(len(main) // 10, 3), 200), 0)])
    moves = [
        Move(None, main.place(min(main.index_at(at), len(main) - 1)), "the run was resumed")
        for at in signals.resumes(place.axis)
        if since <= at <= place.position
    ][-1:]
    for signal in _gauges(signals, finding):
        if signal.axis == place.axis and (move := _move(signal, since, place)) is not None:
            moves.append(move)
    moves.sort(key=lambda move: move.place.position)
    return replace(finding, moved_first=tuple(moves[:_MOST_MOVES]))


def _gauges(signals: Signals, finding: Finding) -> list[Signal]:
    """Metrics that could be upstream of the finding. Scores only mirror the loss."""
    rate = [signals.rate] if signals.rate else []
    keys = [
        key
        for key in signals.keys
        if (meaning(key).role == "context" or meaning(key).is_loss)
        and kind_of(key) not in ("speed", "duration")
        and "lr" not in meaning(key).measure
    ]
    keys.sort(key=lambda key: kind_of(key) != "gradient")
    gauges = [*rate, *map(signals.signal, keys[:_MOST_METRICS])]
    return [gauge for gauge in gauges if gauge.key != finding.metric]


def _move(signal: Signal, since: float, place: Place) -> Move | None:
    """The start of a departure from its earlier range that is still under way at `place`."""
    end = int(np.searchsorted(signal.positions, place.position, side="right"))
    begin = min(signal.index_at(since), end - 1)
    calm = signal.series.value[max(begin - 50, 0) : max(begin, 0)]
    calm = calm[np.isfinite(calm)]
    if len(calm) < 4:
        return None
    level, recent = median(calm[-15:]), signal.series.value[begin:end]
    # What it did before, carried on, is not a move: a schedule glides and a counter counts.
    drift = abs(median(np.diff(calm))) * (len(recent) + 8)
    band = max(6 * max(noise(calm), spread(calm[-15:])), 0.5 * abs(level)) + drift
    away = ~(np.abs(recent - level) <= band)
    if meaning(signal.key).is_loss or kind_of(signal.key) == "gradient":
        away &= ~(recent < level)
    # A gradient shows in the loss one step later, by when it may be back to normal.
    last = last_true(away)
    if last < max(len(away) - 2, 0):
        return None
    first = last_true(~away[:last]) + 1
    moved = signal.place(begin + first)
    if meaning(signal.key).is_loss and moved.position >= place.position:
        return None
    was = median(signal.series.value[begin + first - 3 : begin + first])
    text = f"{signal.key} went from about {number(was, 4)} to {number(recent[first], 4)}"
    return Move(signal.key, moved, text)
