"""Give every logged value its step and its epoch label."""

from dataclasses import replace

import numpy as np

from samestep.errors import SamestepError
from samestep.model import AXES, Axis, Floats, StepCounts
from samestep.sources.axis_names import axis_candidates, axis_named
from samestep.sources.base import Points, RawLog
from samestep.sources.history.tracks import Hints, Remarks, Track, falls, main_key, usual_gap
from samestep.wording import listing


def axis_keys(raw: RawLog, hints: Hints, remarks: Remarks) -> dict[Axis, str]:
    """The logged keys that hold training progress."""
    if raw.axes is not None:
        keys = {axis: key for axis, key in raw.axes.items() if key in raw.points}
    else:
        keys = _keys_by_name(raw, remarks)
    if hints.step_key is not None:
        if hints.step_key not in raw.points:
            raise SamestepError(
                f"{remarks.name} has no key {hints.step_key!r}, which samestep.yaml names as its "
                f"step_key. It has {listing(raw.points, 12)}.",
                "bad-config",
            )
        keys["step"] = hints.step_key
    return keys


def _keys_by_name(raw: RawLog, remarks: Remarks) -> dict[Axis, str]:
    keys: dict[Axis, str] = {}
    for axis in AXES:
        found = [
            key for key in axis_candidates(raw.points, axis) if _advances(raw.points[key], axis)
        ]
        found = [key for key in found if not _repeats_the_clock(key, raw)]
        if axis == "step":
            found = _step_candidates(raw, found)
        if found:
            keys[axis] = found[0]
        if axis == "step" and len(found) > 1:
            remarks.guess("Step key", found[0], f"step_key: {found[1]}")
    return keys


def _repeats_the_clock(key: str, raw: RawLog) -> bool:
    """W&B's `_runtime` says only what each point's own timestamp does."""
    return key == "_runtime" and raw.points[key].wall is not None


def _step_candidates(raw: RawLog, named: list[str]) -> list[str]:
    stepped = [points.step for points in raw.points.values() if points.step is not None]
    if not raw.step_may_count_calls and any(step[-1] != step[0] for step in stepped):
        # TensorBoard and MLflow have no counter of their own: the step was given on purpose.
        return []
    defined = [key for key in raw.axis_of.values() if key in raw.points]
    defined = [key for key in defined if axis_named(key) in (None, "step")]
    by_density = sorted(set(defined), key=lambda key: (-len(raw.points[key].value), key))
    return list(dict.fromkeys([*(key for key in named if key in defined), *by_density, *named]))


def _advances(points: Points, axis: Axis) -> bool:
    """Whether a key behaves like its name: `time` may be a batch's, `steps` an episode's."""
    values = points.value[np.isfinite(points.value)]
    if not len(values) or values.min() < 0:
        return False
    if axis in ("step", "epoch"):
        # A table may be sorted in any way, but in a tracker a counter mostly rises.
        return points.step is None or len(falls(values)) <= max(1, len(values) // 3)
    if len(values) == 1:
        return axis != "time"
    rising = np.count_nonzero(np.diff(values) > 0) >= 0.7 * np.count_nonzero(np.diff(values))
    return bool(rising and (values.max() > 1.5 * values[0] or values.max() > values[0] > 1e8))


def place(raw: RawLog, keys: dict[Axis, str], remarks: Remarks) -> dict[str, Track]:
    """A track for every key but the step's own."""
    counts_calls = raw.step_may_count_calls and _counts_calls(raw)
    epochs = raw.points[keys["epoch"]] if "epoch" in keys else None
    helpers = {keys.get("step"), *(key for key in raw.axis_of.values() if axis_named(key) is None)}
    helpers |= {key for key in raw.points if _repeats_the_clock(key, raw)}
    tracks = {}
    for key, points in raw.points.items():
        if key in helpers or not len(points.value):
            continue
        label = None if epochs is None else _meet(points, epochs, raw.has_rows)
        own = raw.axis_of.get(key)
        is_step = own is not None and own in raw.points and axis_named(own) in (None, "step")
        named = own if is_step else keys.get("step")
        counts: StepCounts = "steps"
        if named is not None:
            step = _meet(points, raw.points[named], raw.has_rows)
            if label is None or raw.step_may_count_calls:
                step = _carried(step, points, raw.points[named])
        elif counts_calls and points.step is not None:
            step, counts = points.step + _calls_before(raw, points), "calls"
        elif points.step is not None and _never_stepped(points, raw):
            step, counts = np.arange(len(points.value), dtype=np.float64), "calls"
        else:
            step = points.step
        if step is None and epochs is not None:
            label = _carried(label, points, epochs)
        elif counts == "calls" and label is None and epochs is not None:
            label = _epochs_closed(points, epochs, raw)
        tracks[key] = Track(points.value, points.order, step, label, points.wall, counts=counts)
    if counts_calls and "step" not in keys and raw.sessions:
        remarks.warn("restart", "it was resumed, and the count of log calls is carried on.")
    return tracks


def _meet(points: Points, axis: Points, has_rows: bool) -> Floats | None:
    """The axis key's value where it was logged together with each point, else NaN."""
    if len(points.order) == len(axis.order) and _together(points, axis, has_rows):
        found = axis.value
    elif has_rows or points.step is None or axis.step is None:
        found = _look_up(points.order, axis.order, axis.value)
    elif len(falls(axis.step)):
        # The same step comes round again, so take the neighbour in time that has it.
        after = np.minimum(np.searchsorted(axis.order, points.order), len(axis.order) - 1)
        near = np.where(axis.step[after] == points.step, after, np.maximum(after - 1, 0))
        found = np.where(axis.step[near] == points.step, axis.value[near], np.nan)
    elif axis.step[0] == axis.step[-1] and len(axis.step) > 1:
        return None
    else:
        found = _look_up(points.step, axis.step, axis.value)
    known = np.isfinite(found)
    if known.all():
        return found
    return np.where(known, found, np.nan) if known.any() else None


def _together(points: Points, axis: Points, has_rows: bool) -> bool:
    """Whether two keys of equal length pair off, in one row or in calls that take turns."""
    if not has_rows and points.step is not None and axis.step is not None:
        return np.array_equal(points.step, axis.step)
    first, second = sorted((points.order, axis.order), key=lambda order: order[0])
    return bool((first <= second).all() and (second[:-1] < first[1:]).all())


def _look_up(wanted: Floats, known: Floats, values: Floats) -> Floats:
    index = np.maximum(np.searchsorted(known, wanted, side="right") - 1, 0)
    return np.where(known[index] == wanted, values[index], np.nan)


def _carried(found: Floats | None, points: Points, axis: Points) -> Floats | None:
    """A value logged in a call or line of its own is at the position last logged before it."""
    if found is not None and not np.isnan(found).any():
        return found
    index = np.searchsorted(axis.order, points.order, side="right") - 1
    latest = np.where(index >= 0, axis.value[np.maximum(index, 0)], np.nan)
    carried = latest if found is None else np.where(np.isnan(found), latest, found)
    return carried if np.isfinite(carried).any() else None


def _epochs_closed(points: Points, epochs: Points, raw: RawLog) -> Floats | None:
    """`log({"epoch": e, "loss": x})`, then `log({"val_acc": y})`: that score ends epoch e.

    None unless every point is in the last call before another epoch is named.
    """
    index = np.searchsorted(epochs.order, points.order) - 1
    if index[0] < 0:
        return None
    label, following = epochs.value[index], np.append(epochs.value, np.inf)[index + 1]
    named = len(np.unique(epochs.value))
    # An epoch that is named only once it is over comes after its own scores.
    opens = all(
        epochs.order[0] <= p.order[0] for key, p in raw.points.items() if "loss" in key.lower()
    )
    # A lone score at the log's end may be from the midst of an epoch.
    sure = index[0] < len(epochs.value) - 1 or named == len(epochs.value)
    closes = (following != label).all() and np.diff(index).all()
    return label if sure and closes and (opens or len(label) == named) else None


def _counts_calls(raw: RawLog) -> bool:
    """Whether the tracker's step is 0, 1, 2, ... in every session, as when none was passed."""
    columns = [(p.order, p.step) for p in raw.points.values() if p.step is not None and len(p.step)]
    if not columns:
        return False
    if all(np.array_equal(order, step) for order, step in columns):
        return True
    rows, first = np.unique(np.concatenate([order for order, _ in columns]), return_index=True)
    steps = np.concatenate([step for _, step in columns])[first]
    begins = np.isin(np.arange(len(rows)), [0, *np.searchsorted(rows, raw.sessions)])
    follows = np.diff(steps, prepend=-1) == 1
    return bool((follows | (begins & (steps == 0))).all())


def _calls_before(raw: RawLog, points: Points) -> Floats | float:
    """For each point, the calls of earlier sessions, where the tracker began to count again."""
    offsets = [0.0]
    stepped = [(p.order, p.step) for p in raw.points.values() if p.step is not None]
    for session in raw.sessions:
        cuts = [(step, int(np.searchsorted(order, session))) for order, step in stepped]
        before = max((step[cut - 1] for step, cut in cuts if cut), default=-1.0)
        after = min((step[cut] for step, cut in cuts if cut < len(step)), default=np.inf)
        offsets.append(offsets[-1] + (before + 1 if after <= before else 0))
    if not offsets[-1]:
        return 0.0
    return np.array(offsets)[np.searchsorted(raw.sessions, points.order, side="right")]


def _never_stepped(points: Points, raw: RawLog) -> bool:
    """MLflow and TensorBoard write step 0 when they are given none."""
    assert points.step is not None
    return (
        not raw.has_rows and len(points.step) > 1 and not points.step[-1] and not points.step.any()
    )


def find_own_counters(tracks: dict[str, Track], remarks: Remarks) -> dict[str, Track]:
    """Place the metrics whose step is some slower count, such as validation logged by epoch."""
    main = tracks.get(main_key(tracks) or "")
    if main is None or main.step is None or main.counts != "steps":
        return tracks
    placed = {}
    for key, track in tracks.items():
        if track is main or track.step is None or track.counts == "epochs":
            continue
        index = np.searchsorted(main.order, track.order, side="left") - 1
        if index[-1] < 0 or 2 * (track.step[-1] + usual_gap(main.step)) > main.step[index[-1]]:
            continue
        reached = np.where(index >= 0, main.step[np.maximum(index, 0)], 0.0)
        # Metrics that a script wrote one after the other say nothing about each other.
        # The batches of an evaluation come in bursts.
        turns = np.diff(index) > 0
        interleaved = turns.mean() > 0.8 or turns.sum() > 1 if len(turns) else track.step[0] == 0
        if interleaved and np.median(2 * track.step - reached) < 0:
            placed[key] = replace(track, training_step=reached, counts="other", label=None)
    if placed:
        remarks.warn(
            "mixed-axes",
            f"{listing(placed, 4)} did not log the training step, and each value is placed at the "
            "step that training had reached when it was written.",
        )
    return {**tracks, **placed}
