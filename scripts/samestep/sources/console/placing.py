"""Decide where in training each line stands, which takes the whole log.

A counter is the step only if it runs on from one epoch to the next. A line without a counter
stands where the line before it stood. What cannot be placed is left out, and said to be.
"""

from dataclasses import dataclass, field

import numpy as np

from samestep.model import Bools, Floats
from samestep.sources.console import words
from samestep.sources.console.tracks import Track


@dataclass(eq=False)
class Placed:
    """A track's positions. `epoch` is as logged; `part` is how much of that epoch is done."""

    track: Track
    step: Floats
    epoch: Floats
    part: Floats
    keep: Bools
    # Its position is that of another line.
    borrowed: bool = False
    # Its lines are the batches of an evaluation, of which only the last speaks for the whole.
    evaluation_pass: bool = False
    refused: str | None = None

    @property
    def position(self) -> Floats:
        """The epoch with its fraction, so that the end of epoch 3 is 3."""
        return self.epoch - 1 + np.where(np.isnan(self.part), 1.0, self.part)


@dataclass
class Placement:
    placed: list[Placed] = field(default_factory=list)
    # No line says how long an epoch is, so the highest count was taken for its length.
    estimated_length: float | None = None


@dataclass(frozen=True, eq=False)
class _Main:
    """The counter of the training lines, against which the others are checked."""

    kind: tuple[object, ...]
    stepped: bool
    order: Floats
    counts: Floats
    totals: Floats

    @staticmethod
    def of(group: list[Placed]) -> "_Main":
        counts, totals = zip(*map(_counts, group), strict=True)
        stepped = bool(np.isfinite(group[0].step).any())
        return _Main(_kind(group[0]), stepped, *_merged(group, list(counts), list(totals)))


def place(tracks: list[Track]) -> Placement:
    placed = [_unplaced(track) for track in tracks]
    result = Placement(placed)
    _inherit_epochs(placed)
    counted = [entry for entry in placed if entry.track.shape.count and not entry.refused]
    training = [entry for entry in counted if not entry.track.shape.evaluates]
    for kind in dict.fromkeys(map(_kind, training)):
        _read_counter([entry for entry in training if _kind(entry) == kind], result)
    leaders = [entry for entry in training if not entry.refused and entry.track.shape.metrics]
    leader = max(leaders, key=_weight, default=None)
    main = _Main.of([e for e in leaders if _kind(e) == _kind(leader)]) if leader else None
    for entry in counted:
        if entry.track.shape.evaluates:
            _read_evaluation(entry, main, result)
        elif main and not entry.refused and _is_rival(entry, main):
            entry.refused = "they count differently from the training lines"
    _inherit_positions(placed)
    return result


def _unplaced(track: Track) -> Placed:
    nothing = track.column(None)
    epoch = track.values(track.shape.epoch)
    return Placed(track, nothing, epoch, nothing, np.ones(len(track), dtype=np.bool_))


def _kind(entry: Placed) -> tuple[object, ...]:
    return entry.track.shape.counter, entry.track.shape.bar, entry.track.shape.scored


def _weight(entry: Placed) -> tuple[bool, bool, int]:
    return entry.track.shape.scored, not entry.track.shape.bar, len(entry.track)


def _merged(entries: list[Placed], *columns: list[Floats]) -> list[Floats]:
    """The line numbers of several tracks, and columns of theirs, in the order of the file."""
    order = np.concatenate([entry.track.order for entry in entries])
    by_line = np.argsort(order, kind="stable")
    return [order[by_line], *(np.concatenate(column)[by_line] for column in columns)]


def _before(marks: Floats, values: Floats, order: Floats) -> Floats:
    """For each line, the value at the last mark above it."""
    return np.concatenate([[np.nan], values])[np.searchsorted(marks, order)]


def _is_mark(entry: Placed) -> bool:
    """Whether other lines may take their position from this one. Settings lend none."""
    shape = entry.track.shape
    moves = len(np.unique(entry.track.values(shape.count or shape.epoch))) > 1
    return not entry.refused and (shape.scored or len(shape.metrics) < 2 or moves)


def _comes_first(order: Floats, marks: Floats, values: Floats) -> bool:
    """Whether there is a line before each new position, the first included, and none after."""
    starts = marks[np.concatenate([[True], np.diff(values) != 0])]
    gaps = np.unique(np.searchsorted(starts, order))
    return len(gaps) == len(starts) and order[-1] < starts[-1]


_BEFORE_OR_AFTER = "it is not clear whether they belong to the position above or below them"


def _inherit_epochs(placed: list[Placed]) -> None:
    givers = [entry for entry in placed if entry.track.shape.epoch and _is_mark(entry)]
    if not givers:
        return
    marks, epochs = _merged(givers, [entry.epoch for entry in givers])
    first = min(givers, key=lambda entry: entry.track.order[0]).track.shape
    closes = not first.count and (first.scored or bool(words.CLOSING & {*first.label.split()}))
    early = [entry for entry in placed if _trains(entry) and entry.track.order[0] < marks[0]]
    if closes and early:
        # The number follows its epoch's training, whose lines then speak for the rest.
        (lines,) = _merged(early)
        theirs = np.append(epochs, epochs[-1] + 1)[np.searchsorted(marks, lines)]
        marks, epochs = lines - 0.5, theirs
    for entry in placed:
        shape, order = entry.track.shape, entry.track.order
        if shape.epoch:
            continue
        if not _comes_first(order, marks, epochs):
            entry.epoch = _before(marks, epochs, order)
        elif not shape.count:
            entry.refused = _BEFORE_OR_AFTER


def _trains(entry: Placed) -> bool:
    """Whether these are lines of training that name no epoch."""
    shape = entry.track.shape
    named = any(words.split_in(name) == "train" for name, _ in shape.metrics)
    return shape.scored and not (shape.epoch or shape.evaluates) and bool(shape.count or named)


def _counts(entry: Placed) -> tuple[Floats, Floats]:
    return entry.track.values(entry.track.shape.count), entry.track.totals(entry.track.shape.count)


def _read_counter(group: list[Placed], result: Placement) -> None:
    """Tell the step from a count of batches that starts again with every epoch."""
    shape = group[0].track.shape
    _, counts, totals, epochs = _merged(
        group,
        [_counts(entry)[0] for entry in group],
        [_counts(entry)[1] for entry in group],
        [entry.epoch for entry in group],
    )
    if shape.bar:
        # A bar shows the new epoch's number before its count is set back.
        counts, totals, epochs = counts[counts > 0], totals[counts > 0], epochs[counts > 0]
    moves, new_epoch = np.diff(counts), np.diff(epochs) > 0
    known = epochs[np.isfinite(epochs)]
    if new_epoch.any():
        per_epoch = bool(np.mean(moves[new_epoch] <= 0) >= 0.5)
    else:
        # In the first epoch, a step is the step whichever way it goes on.
        later = known.max(initial=0) > 1 and shape.counter != "global" and np.isfinite(totals).any()
        per_epoch = bool(len(known) and (shape.counter == "batch" or later))
    refused = _fault(counts, totals, epochs if per_epoch else None, shape.counter == "batch")
    if refused or not per_epoch or not len(counts):
        for entry in group:
            entry.step, entry.refused = _counts(entry)[0], refused
        return
    # Batch 0 is the first that is done.
    first = float(counts.min() == 0)
    given = totals[np.isfinite(totals)]
    usual = given[-1] if len(given) else counts.max() + first * max(_stride(counts), 1)
    if not len(given):
        result.estimated_length = usual
    for entry in group:
        count, total = _counts(entry)
        total = np.where(np.isnan(total), usual, total)
        ends_on_total = first and np.any(counts == totals)
        entry.part = np.clip((count + first) / np.maximum(total + ends_on_total, 1), 0, 1)


def _stride(counts: Floats) -> float:
    """How far a counter usually moves from line to line; 0 if it never does."""
    moves = np.diff(counts)
    return float(np.median(moves[moves > 0])) if np.any(moves > 0) else 0.0


def _fault(counts: Floats, totals: Floats, epochs: Floats | None, is_batch: bool) -> str | None:
    """Why a counter is no position. It may fall now and then, as at a restart, but not often."""
    if not np.all(np.isfinite(counts) & (counts >= 0) & (counts == np.round(counts))):
        return "their counter is not a whole number"
    moves = np.diff(counts)
    falls = moves < 0
    if epochs is not None:
        falls &= np.diff(epochs) == 0
        other_loop = np.sum(falls & (np.abs(np.diff(totals)) > 0))
        often = falls.sum() + 2 * other_loop >= max(3, len(np.unique(epochs)) / 2)
    else:
        # A second loop hands back to training in one leap, which a restart never does.
        furthest = np.maximum.accumulate(counts)[:-1]
        leaps = (counts[:-1] < furthest) & (counts[1:] > furthest) & (moves > 3 * _stride(counts))
        often = leaps.sum() > 1 or falls.sum() > (0 if is_batch else max(2, len(moves) / 5))
    return (
        "their counter keeps starting again, and no word tells the loops apart" if often else None
    )


def _is_near(entry: Placed, main: _Main) -> bool:
    """Whether a track's counts lie between those that training printed around them."""
    count, at = _counts(entry)[0], np.searchsorted(main.order, entry.track.order)
    stride = _stride(main.counts) or np.inf
    low, high = np.append(-np.inf, main.counts)[at], np.append(main.counts, np.inf)[at]
    near = (count >= low - stride) & ((count <= high + stride) | (high < low))
    restarted = (high < low) & (count <= high + stride)
    return bool(np.mean(near | restarted) >= 0.8)


def _is_rival(entry: Placed, main: _Main) -> bool:
    """Two counters, such as micro-batches and optimiser steps, cannot share one axis."""
    both_step = main.stepped and bool(np.isfinite(entry.step).any())
    return both_step and _kind(entry) != main.kind and not _is_near(entry, main)


def _read_evaluation(entry: Placed, main: _Main | None, result: Placement) -> None:
    """`Eval step 10` is either the training step or the tenth batch of the evaluation."""
    shape = entry.track.shape
    count, total = _counts(entry)
    if main is not None and shape.counter != "batch" and _is_near(entry, main):
        between = np.diff(np.searchsorted(main.order, entry.track.order))
        in_a_row = (between == 0) & (np.diff(count) > 0)
        same_total = np.isnan(total).all() or np.isin(total, main.totals).all()
        if same_total and np.sum(in_a_row) <= len(count) / 4:
            if main.stepped:
                entry.step = count
            else:
                length = result.estimated_length or np.nanmax(main.totals, initial=1)
                entry.part = np.clip(count / length, 0, 1)
            return
    if main is None and shape.counter != "batch" and np.all(np.diff(count) > 0):
        entry.step = count
        return
    entry.evaluation_pass = True
    from_zero = np.any(count == 0) and not np.any(count == total)
    entry.keep = count == total - from_zero
    averaged = any(number.average is not None for _, number in shape.metrics)
    if not entry.keep.any() or not (averaged or entry.keep.all()):
        entry.refused = "they are single batches of an evaluation, or are out of step with training"


def _inherit_positions(placed: list[Placed]) -> None:
    def is_loose(entry: Placed) -> bool:
        shape = entry.track.shape
        return not shape.epoch and (not shape.count or entry.evaluation_pass)

    def counted(entry: Placed) -> bool:
        # A bar with nothing on it may count anything: files, samples, epochs.
        is_bare = entry.track.shape.counter == "batch" and not entry.track.shape.metrics
        return bool(
            (np.isfinite(entry.step).any() and not is_bare) or np.isfinite(entry.part).any()
        )

    givers = [entry for entry in placed if counted(entry) and _is_mark(entry)]
    loose = [entry for entry in placed if is_loose(entry) and not entry.refused]
    for entry in loose:
        entry.borrowed = True
        if not givers and np.isnan(entry.epoch).all():
            entry.refused = "no step or epoch was found for them"
    if not givers:
        return
    marks, steps, parts = _merged(
        givers, [entry.step for entry in givers], [entry.part for entry in givers]
    )
    stepped = np.isfinite(steps)
    for entry in loose:
        order, epochs = entry.track.order, entry.epoch[entry.keep]
        several_an_epoch = len(epochs) > 1.5 * len(np.unique(epochs)) + 1
        if several_an_epoch and not stepped.any():
            entry.part = _before(marks, parts, order)
        elif stepped.any():
            step = _before(marks[stepped], steps[stepped], order)
            if np.isnan(epochs).all() and _comes_first(order, marks[stepped], steps[stepped]):
                entry.refused = _BEFORE_OR_AFTER
            # Steps that are printed less often than epochs say less than the epoch does.
            elif len(np.unique(step)) >= len(np.unique(epochs)):
                entry.step = step
