"""Gives each value its metric, and drops those that measure something else."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations

from samestep.gate.reading.marks import Mark, any_has, family, nearest
from samestep.gate.reading.numbers import Value
from samestep.gate.reading.passage import Passage


def bind_metrics(passage: Passage) -> None:
    previous = passage.previous
    topics = passage.find("metric", "cost", "setting", "statistic")
    continues = previous is not None and passage.piece.kind == "prose" and passage.follows(previous)
    context = [previous, *passage.above] if previous and continues else passage.above
    inherited = next((other.metric for other in context if other.metric), None)
    measures = passage.find("metric", "cost")
    races = [mark for mark in measures if mark.has("race")]
    passage.metric = (races or measures)[-1] if measures else inherited
    for value in passage.values:
        value.metric = (
            _attached(passage, value, topics) or _named(passage, value, topics) or inherited
        )
        value.family = family(value.metric)
        # A minus makes a difference, except on the metrics that go below zero.
        opposed = (
            passage.is_row
            or value.unit
            or passage.has("gap", "versus", "rival", "lead", "intervention")
        )
        value.is_delta |= value.mark.sign == "-" and value.family != "reward" and bool(opposed)
    passage.values = [value for value in passage.values if _may_be_a_result(passage, value)]
    for value in passage.values:
        arrow = passage.is_row and value.mark.before.text in ("↑", "↓", "▲", "▼")
        value.is_delta = value.is_delta or arrow or _follows_by_subtraction(passage, value)
    passage.levels = [value for value in passage.values if not value.is_delta]
    if passage.is_row:
        _bind_lanes(passage)


def _may_be_a_result(passage: Passage, value: Value) -> bool:
    if value.metric:
        return value.metric.has("metric")
    # A bare whole number could be anything.
    return (
        bool(value.unit)
        or value.mark.step < 1
        or value.is_delta
        or passage.is_row
        or bool(passage.positions)
    )


def _follows_by_subtraction(passage: Passage, value: Value) -> bool:
    """Whether a number is the difference of two larger ones just before it, whatever the words."""
    earlier = [other for other in passage.values if other.mark.index < value.mark.index]
    for other in (passage.previous, passage.previous and passage.previous.previous):
        earlier = [*other.levels, *earlier] if other and not passage.is_row else earlier
    size = value.mark.number
    larger = [
        other.number for other in earlier[-4:] if not other.is_delta and other.number > 2 * size
    ]
    return any(
        abs(one - other) > 0 and abs(abs(one - other) - size) < value.mark.step / 2
        for one, other in combinations(larger, 2)
    )


def _attached(passage: Passage, value: Value, topics: Sequence[Mark]) -> Mark | None:
    """The setting, unit or statistic that owns a number: "lr of 0.1", "4.0 GB", "95% CI"."""
    word = value.mark.word_before
    measured = value.after.has("unit") and any_has((word, word.word_before), "metric")
    if value.after.has("cost", "setting", "statistic") and not measured:  # "an error of 41 ms"
        return value.after
    if _is_dated(passage, value):
        topics = [topic for topic in topics if not topic.has("setting")]
    for topic in topics:
        between = passage.marks[topic.index + 1 : value.mark.index]
        if topic.has("metric", "unit") or topic.index > value.mark.index or len(between) > 6:
            continue
        if topic.has("statistic"):
            ended = any(mark.has("metric", "name", "word") or mark.text in ")|" for mark in between)
            if not ended and not value.after.has("metric"):
                return topic
        elif all(mark.has("filler", "of") and mark.text != ":" for mark in between):
            return topic
    return None


def _is_dated(passage: Passage, value: Value) -> bool:
    """As in "the other config's 11.9 at step 4k", among several positions: no setting has one."""
    follows = any(0 <= p.first.index - value.after.index <= 1 for p in passage.positions)
    assigned = value.mark.before.text == "="
    return follows and len(passage.positions) > 1 and value.mark.step < 1 and not assigned


def _named(passage: Passage, value: Value, topics: Sequence[Mark]) -> Mark | None:
    """What the passage says that a number measures."""
    number = value.mark
    if passage.is_row:
        cell = [mark for mark in topics if mark.cell == number.cell]
        # Under a run's name, a row called "dropout" holds settings. Elsewhere it is itself a run.
        under_a_run = any(mark.cell == number.cell for mark in passage.find("name", "run", "rival"))
        label = [
            mark for mark in topics if not mark.cell and (under_a_run or not mark.has("setting"))
        ]
        return nearest(_likeliest(cell or label), number)
    measures = [mark for mark in topics if mark.has("metric", "cost") and not mark.has("unit")]
    if value.after in measures:
        return value.after
    earlier = [
        mark for mark in measures if mark.index < number.index or mark.clause == number.clause
    ]
    if number.word_before.has("metric") or number.word_before.word_before.has("metric"):
        earlier = [mark for mark in earlier if mark.has("metric", "race")]
    if earlier:
        return nearest(_likeliest(earlier), number)
    settings = [mark for mark in topics if mark.index < number.index and mark.has("setting")]
    if settings and not value.unit and not passage.positions:
        return settings[-1]
    return nearest(passage.find("metric"), number)


def _likeliest(topics: Sequence[Mark]) -> Sequence[Mark]:
    """A race outranks its metric ("epochs to 90% accuracy"), which outranks vaguer words."""
    races = [mark for mark in topics if mark.has("race")]
    plain = [mark for mark in topics if not mark.has("generic", "setting")]
    return races or plain or topics


def _bind_lanes(row: Passage) -> None:
    """In a table whose rows are runs, a column is one metric. In any other, a row is."""
    label = [mark for mark in row.marks if not mark.cell]
    metrics = {value.metric for value in row.levels}
    of_a_metric = any_has(label, "metric") and len(metrics) == 1 < len(row.levels)
    of_a_step = any_has(label, "axis") and len({value.family for value in row.levels}) < len(
        row.levels
    )
    # Columns that are titled "ours (epoch 50)" are runs.
    titled = {mark.cell for mark in row.find("rival", "new", "run") if mark.cell}
    # So are those with any other label before a position.
    befores = (position.first.before for position in row.positions)
    titled |= {m.cell for m in befores if m.text in "(（@" and m.before.has("word", "name")}
    of_a_metric = of_a_metric or (len(titled) > 1 and len(metrics) == 1)
    for value in row.values:
        value.lane = f"row {row.index}" if of_a_metric or of_a_step else f"column {value.mark.cell}"
