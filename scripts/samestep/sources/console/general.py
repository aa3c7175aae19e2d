"""The key-value reader's result: curves on their axes, with a warning for every judgement."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from samestep import wording
from samestep.model import Axis, Floats
from samestep.notices import Notice
from samestep.sources.axis_names import axis_candidates
from samestep.sources.base import Points, RawLog
from samestep.sources.console.curves import SECONDS, Curve, named_curves
from samestep.sources.console.placing import Placed, Placement, place
from samestep.sources.console.shapes import Shape
from samestep.sources.console.tracks import Collector, Track
from samestep.sources.console.words import is_score, split_in


class UnreadableError(Exception):
    """The lines report training, but cannot be read safely. The message is a sentence."""


@dataclass(frozen=True)
class Reading:
    log: RawLog
    # Every point has a step, which no later line can change.
    can_go_on: bool = False
    # The number of the last line with metrics that gave no point.
    last_unused: float = 0.0


@np.errstate(invalid="ignore", over="ignore")  # a diverged run logs infinities
def assemble(collector: Collector, path: Path) -> Reading | None:
    """None if no line reports training."""
    if doubtful := collector.settle_commas():
        raise UnreadableError(f"It is not clear what the comma in {doubtful} means.")
    tracks = _of_one_rank(collector.tracks)
    placement = place(tracks)
    _refuse_strays(placement.placed)
    bars = [track.order for track in tracks if track.shape.bar and track.shape.evaluates]
    curves = named_curves(placement.placed, np.sort(np.concatenate([[], *bars])))
    left_out = _left_out(placement.placed, curves)
    if not any(len(np.unique(c.where)) > 1 or is_score(c.name) for c in curves.values()):
        if left_out:
            raise UnreadableError(" ".join(left_out))
        return None
    log = _on_axes(curves)
    used = [entry for entry in placement.placed if not entry.refused and entry.keep.any()]
    log.config = _budget(used)
    told = [*_count_epochs(log, used), *(("unplaced-lines", text) for text in left_out)]
    told += [*_rank_notes(collector.tracks, curves), *_position_notes(placement, curves)]
    log.warnings += [Notice(code, f"{path}: {text}") for code, text in told]
    stepped = all(np.isfinite(c.rows[:, 2]).all() and not c.shape.bar for c in curves.values())
    unused = [e.track for e in placement.placed if e.refused or not e.keep.all()]
    return Reading(log, stepped, max((t.order[-1] for t in unused if t.shape.metrics), default=0))


def _of_one_rank(tracks: list[Track]) -> list[Track]:
    """Of each form of line, the lowest rank's. No metric is taken from two ranks."""
    by_shape: dict[Shape, list[Track]] = defaultdict(list)
    for track in tracks:
        if track.rank is not None:
            by_shape[track.shape].append(track)
    # Pipeline stages that compute no loss print 0 or -1 in its place.
    scores: dict[int | None, set[float]] = defaultdict(set)
    for track in tracks:
        for name, number in track.shape.metrics if track.rank is not None else ():
            scores[track.rank].update(track.values(number)[:20].tolist() if is_score(name) else ())
    idle = {rank for rank, values in scores.items() if values <= {0.0, -1.0}}
    chosen = {min(group, key=lambda t: (t.rank in idle, t.rank)) for group in by_shape.values()}
    names: dict[str, int] = {}
    for track in sorted(chosen, key=lambda t: (t.rank in idle, t.rank)):
        for name, _ in track.shape.metrics:
            names.setdefault(name, track.rank or 0)
    chosen = {t for t in chosen if all(names[name] == t.rank for name, _ in t.shape.metrics)}
    return [track for track in tracks if track.rank is None or track in chosen]


def _refuse_strays(placed: list[Placed]) -> None:
    """Settings, counts of things and closing remarks look like metrics but are no history."""
    scored = [entry for entry in placed if entry.track.shape.scored and not entry.refused]
    counters = {entry.track.shape.counter for entry in scored if not entry.borrowed}
    regular = [entry.track.order for entry in scored if len(entry.track) > 1 or not entry.borrowed]
    last = max((order[-1] for order in regular), default=0)
    long = any(len(order) > 1 for order in regular)
    seen = {name for entry in placed if len(entry.track) > 1 for name in _names(entry)}
    for entry in placed:
        track, shape = entry.track, entry.track.shape
        if entry.refused or not shape.metrics:
            continue
        if not shape.scored:
            places = np.where(np.isnan(entry.step), entry.position, entry.step)
            familiar = not counters or shape.counter in counters or not shape.count
            recurs = len(np.unique(places)) > 1 or seen.issuperset(_names(entry))
            if entry.borrowed or not familiar or not recurs:
                entry.keep[:] = False
        elif entry.borrowed and not entry.evaluation_pass:
            scores = np.array([track.values(n) for name, n in shape.metrics if is_score(name)])
            whole = np.all(scores == np.round(scores)) and np.all(scores == scores[:, :1])
            if whole and not any(number.over or number.unit for _, number in shape.metrics):
                entry.keep[:] = False
            elif len(track) == 1 and long and not _is_expected(entry, last, seen):
                entry.refused = "they come only once and name no step or epoch"


def _names(entry: Placed) -> list[str]:
    return [name for name, _ in entry.track.shape.metrics]


def _is_expected(entry: Placed, last_mark: float, recurring: set[str]) -> bool:
    """Whether a lone line is part of a history. A closing test may be of the best checkpoint."""
    splits = set(map(split_in, _names(entry)))
    if "val" in splits or ("train" in splits and recurring.issuperset(_names(entry))):
        return True
    return bool(splits - {None}) and entry.track.order[0] < last_mark


def _left_out(placed: list[Placed], curves: dict[str, Curve]) -> list[str]:
    by_reason: dict[str, dict[str, None]] = defaultdict(dict)
    for entry in placed:
        for name in _names(entry) if entry.refused else ():
            if is_score(name) and (name not in curves or not entry.evaluation_pass):
                by_reason[entry.refused or ""][name] = None
    return [
        f"Lines with {wording.listing(names)} were left out: {reason}."
        for reason, names in by_reason.items()
    ]


def _on_axes(curves: dict[str, Curve]) -> RawLog:
    def known(values: Floats) -> Floats | None:
        return values if np.isfinite(values).any() else None

    points = {
        name: Points(curve.value, curve.order, wall=known(curve.rows[:, 1]))
        for name, curve in curves.items()
    }
    rows = np.concatenate([curve.rows[:, :4] for curve in curves.values()])
    rows = rows[np.unique(rows[:, 0], return_index=True)[1]]
    axes: dict[Axis, str] = {}
    counters: tuple[tuple[Axis, int], ...] = (("step", 2), ("epoch", 3))
    for axis, column in counters:
        if len(there := rows[np.isfinite(rows[:, column])]):
            axes[axis] = axis
            points[axis] = Points(there[:, column], there[:, 0], wall=known(there[:, 1]))
    amounts: tuple[Axis, ...] = ("tokens", "samples", "time")
    for axis in amounts:
        for name in axis_candidates(curves, axis):
            if axis not in axes and _adds_up(curves[name], axis):
                axes[axis] = name
    log = RawLog(points, axes=axes)
    if (walls := known(rows[:, 1])) is not None:
        log.started, log.updated = float(np.nanmin(walls)), float(np.nanmax(walls))
    return log


def _adds_up(curve: Curve, axis: Axis) -> bool:
    """`tokens` and `time` are as often the amount of one step as the total so far."""
    if axis == "time" and (curve.name.lower() == "time" or SECONDS.get(curve.unit or "s") != 1):
        return False
    onward = np.diff(curve.where) > 0
    rises = np.diff(curve.value)[onward] > 0
    return len(rises) > 1 and bool(np.mean(rises) > 0.9)


def _budget(placed: list[Placed]) -> dict[str, int]:
    """The last totals given, as in `Epoch 3/10` and `iteration 200/5000`."""
    budget: dict[str, int] = {}
    epochs = np.unique(np.concatenate([entry.epoch[np.isfinite(entry.epoch)] for entry in placed]))
    for entry in sorted(placed, key=lambda entry: entry.track.order[-1]):
        track, shape = entry.track, entry.track.shape
        totals = {"epochs": track.totals(shape.epoch)[-1]}
        # Until a second epoch shows, `step 100/600` may give the length of one.
        unsure = len(epochs) == 1 and totals["epochs"] != 1 and shape.counter != "global"
        if np.isfinite(entry.step).any() and shape.scored and not (shape.evaluates or unsure):
            totals["max_steps"] = track.totals(shape.count)[-1]
        budget |= {name: int(total) for name, total in totals.items() if 0 < total < np.inf}
    return budget


def _count_epochs(log: RawLog, placed: list[Placed]) -> list[tuple[str, str]]:
    """Say how the log numbers its epochs, where its lines tell."""
    points = log.points.get("epoch")
    if points is None:
        return []
    training = [
        np.nanmin(entry.epoch, initial=np.inf)
        for entry in placed
        if not entry.track.shape.evaluates
        if entry.track.shape.count or any(split_in(name) == "train" for name in _names(entry))
    ]
    first = min(training, default=np.inf)
    if any(np.any(entry.epoch % 1 > 0) for entry in placed):
        log.epoch_base = 1
        return _doubts_about_fractions(points.value)
    if first == 0 or any(entry.track.shape.from_zero for entry in placed):
        log.epoch_base = 0
    elif first == 1:
        log.epoch_base = 1
    # `Epoch 0/24` to `Epoch 24/24` is 25 epochs.
    if log.epoch_base == 0 and np.ceil(points.value.max()) == log.config.get("epochs"):
        log.config["epochs"] += 1
    log.epochs_in_parts = any(np.isfinite(entry.part).any() for entry in placed)
    return []


def _doubts_about_fractions(epochs: Floats) -> list[tuple[str, str]]:
    """`Epoch 1.100` may be batch 100 of epoch 1. A true fraction crosses whole numbers evenly."""
    parted = epochs[epochs % 1 > 0]
    moves, turns = np.diff(parted), np.diff(np.floor(parted))
    within, across = moves[turns == 0], moves[turns == 1]
    leaps = len(within) > 1 and len(across) and across.min() > 2.5 * np.abs(within).max() > 0
    # Batch 100 follows batch 50, in every epoch. A resumed job falls back less far, and anywhere.
    gains_a_digit = (turns == 0) & (moves < -0.3) & (parted[1:] % 1 < 0.2)
    if leaps or gains_a_digit.sum() > max(1, len(across) / 2):
        raise UnreadableError(
            "Its epochs have fractions that do not rise evenly, as if they were EPOCH.BATCH."
        )
    if epochs[0] < 1 or not len(parted):
        return []
    text = (
        f"Its epochs start at {wording.number(epochs[0])} and are read as epochs completed. If "
        "they are EPOCH.BATCH, describe the lines in samestep.yaml."
    )
    return [("inferred-position", text)]


def _rank_notes(tracks: list[Track], curves: dict[str, Curve]) -> list[tuple[str, str]]:
    notes = []
    ranks = {track.rank for track in tracks if track.shape.scored} - {None}
    if len(ranks) > 1:
        sources = (entry.track for curve in curves.values() for entry in curve.sources)
        used = wording.listing(sorted({track.rank for track in sources if track.rank is not None}))
        notes.append(
            f"It holds lines from {len(ranks)} ranks. Each metric is read from one rank ({used}) "
            "and is not averaged over the others."
        )
    several = [
        name
        for name, curve in curves.items()
        if is_score(name) and np.sum(np.diff(curve.where) == 0) >= max(2, len(curve) / 3)
    ]
    if several:
        notes.append(
            f"Several lines give {wording.listing(several)} at one position, and nothing tells "
            "them apart. They are kept as samples, which is right for ranks or episodes; if they "
            "are different measurements, describe the lines in samestep.yaml."
        )
    return [("several-ranks", note) for note in notes]


def _position_notes(placement: Placement, curves: dict[str, Curve]) -> list[tuple[str, str]]:
    def names(wanted: list[bool]) -> str:
        return wording.listing(
            n for n, it in zip(curves, wanted, strict=True) if it and is_score(n)
        )

    def is_loose(entry: Placed) -> bool:
        counted = np.isfinite(entry.step).any() or np.isfinite(entry.part).any()
        return entry.borrowed and bool(counted)

    notes = []
    if loose := names([any(map(is_loose, curve.sources)) for curve in curves.values()]):
        text = f"Lines with {loose} name no step, so each is placed at the last step above it."
        notes.append(("inferred-position", text))
    if placement.estimated_length is not None:
        text = (
            "Its counter starts again with each epoch, whose length is not given. From its "
            f"highest count, it is taken to be {placement.estimated_length:.0f}."
        )
        notes.append(("inferred-position", text))
    if any(curve.shape.counter == "episode" for curve in curves.values()):
        notes.append(("inferred-position", "Its step is the number of the episode or round."))
    if any(c.shape.counter == "batch" and np.isfinite(c.rows[:, 2]).any() for c in curves.values()):
        text = "Its counter is not called a step or an epoch, and is taken to be the step."
        notes.append(("inferred-position", text))
    if shown := names([curve.shape.bar for curve in curves.values()]):
        text = (
            f"{shown} came from a progress bar, which rounds values, skips steps and may lag by "
            "one. Prefer the run's CSV or event file if there is one."
        )
        notes.append(("progress-bar", text))
    return notes
