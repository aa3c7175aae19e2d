"""NaN and infinity where they mean trouble: in a loss, not in the score of an absent class."""

from collections.abc import Iterator, Sequence

import numpy as np

from samestep.curves.anomalies.finding import Finding
from samestep.curves.anomalies.robust import last_true
from samestep.curves.anomalies.signals import Signal, Signals
from samestep.model import Bools
from samestep.wording import count


def find(signals: Signals) -> Iterator[Finding]:
    watched = [*signals.training_losses, *signals.held_out_losses]
    if not watched and signals.score is not None:
        score = signals.signal(signals.score.key)
        watched = [] if np.isfinite(score.values[-1]) else [score]
    broken = [(signal, bad) for signal in watched if (bad := _bad_points(signal)) is not None]
    if not broken:
        return
    broken.sort(
        key=lambda item: (item[0].axis != signals.axis, item[0].positions[item[1].argmax()])
    )
    signal, bad = broken[0]
    first, final = int(bad.argmax()), last_true(~bad) + 1
    if first < final:
        yield _passing(signal, bad[:final], _others(broken, signal) * (not bad[-1]))
    lasting = next(((signal, bad) for signal, bad in broken if bad[-1]), None)
    if lasting is not None:
        yield _lasting(lasting[0], last_true(~lasting[1]) + 1, _others(broken, lasting[0]))


def _others(broken: Sequence[tuple[Signal, Bools]], told: Signal) -> str:
    sentences = []
    for signal, bad in [item for item in broken if item[0] is not told][:3]:
        first = int(bad.argmax())
        value = signal.show(signal.values[first])
        sentences.append(
            f" {signal.key} is first {value} at {signal.place(first)}{_before(signal, first)}."
        )
    return "".join(sentences)


def _before(signal: Signal, first: int) -> str:
    """The last finite value, which tells a blow-up from a NaN out of nowhere."""
    last = last_true(np.isfinite(signal.values[:first]))
    if last < 0:
        return ", with no finite value before"
    return f", after {signal.show(signal.values[last])} at {signal.place(last)}"


def _bad_points(signal: Signal) -> Bools | None:
    """The non-finite points, without those that only stand for "not measured here"."""
    if signal.finite is signal:
        return None
    bad: Bools = ~np.isfinite(signal.values)
    good = np.flatnonzero(~bad)
    if len(good):
        # A script that evaluates every few rows, or not at first, may write NaN in the others.
        gaps = np.diff(good, prepend=-1) - 1
        usual = int(np.sort(gaps)[len(gaps) // 2])
        padded = usual > 0 and (gaps[1:-1] == usual).all()
        blank = np.isnan(signal.values)
        if padded:
            bad[: good[-1] + 1 + usual * (len(bad) - 1 - good[-1] <= usual)] = False
            bad |= np.isinf(signal.values)
        elif blank[: good[0]].all() or good[0] == 1:
            bad[: good[0]] = False
    return bad if bad.any() else None


def _passing(signal: Signal, bad: Bools, also: str) -> Finding:
    first, last = int(bad.argmax()), last_true(bad)
    more = int(bad.sum()) - 1
    later = f" and at {count(more, 'later point')}, up to {signal.place(last)}" if more else ""
    return Finding(
        "non-finite",
        signal.place(first),
        f"{signal.key} is {signal.show(signal.values[first])} at {signal.place(first)}{later}, "
        f"then finite again.{also}",
        signal.key,
        until=float(signal.positions[last]),
        recovered=True,
    )


def _lasting(signal: Signal, first: int, also: str) -> Finding:
    return Finding(
        "non-finite",
        signal.place(first),
        f"{signal.key} is {signal.show(signal.values[first])} from {signal.place(first)} on "
        f"({count(len(signal) - first, 'point')}){_before(signal, first)}.{also}",
        signal.key,
        until=signal.last,
        recovered=False,
    )
