"""A reply as passages, in which each value knows its metric and its position."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from samestep.gate.reading.layout import Piece, pieces
from samestep.gate.reading.marks import Mark, Reader
from samestep.gate.reading.quantities import Position, Value, quantities

_TOPICS = ("metric", "cost", "setting", "statistic")
# Metrics with several spellings. Any other is its own family.
FAMILIES = ("accuracy", "loss", "perplexity", "reward")


@dataclass(eq=False)
class Passage:
    """A sentence, heading or table row.

    `above` is what introduces it, nearest first: a parent item, a lead-in, the headings.
    `frame` is the position that holds for all of it, whether it says so itself or not.
    """

    piece: Piece
    index: int
    marks: list[Mark]
    positions: list[Position]
    values: list[Value]
    above: list[Passage] = field(default_factory=list)
    metric: Mark | None = None
    frame: Sequence[Position] = ()

    def __post_init__(self) -> None:
        self.tags = frozenset(tag for mark in self.marks for tag in mark.tags)

    def has(self, *tags: str) -> bool:
        return not self.tags.isdisjoint(tags)

    def find(self, *tags: str) -> list[Mark]:
        return [mark for mark in self.marks if mark.has(*tags)] if self.has(*tags) else []

    def clause(self, number: int) -> list[Mark]:
        return [mark for mark in self.marks if mark.clause == number]

    def says(self, clause: int, *tags: str) -> bool:
        return any(mark.clause == clause for mark in self.find(*tags))

    @property
    def levels(self) -> list[Value]:
        return [value for value in self.values if not value.is_delta]


def family(metric: Mark | None) -> str:
    """What two spellings of one metric share, or "" for none."""
    if metric is None or metric.has("generic"):
        return ""
    return next((name for name in FAMILIES if name in metric.tags), metric.text)


def nearest(marks: Iterable[Mark], to: Mark) -> Mark | None:
    """The closest mark, in the same clause if there is one."""
    return min(
        marks, key=lambda mark: (mark.clause != to.clause, abs(mark.index - to.index)), default=None
    )


def read(text: str, known: Mapping[str, frozenset[str]] | None = None) -> list[Passage]:
    reader = Reader(text, known)

    def is_axis(label: str) -> bool:
        marks = reader.marks(label)
        others = ("number", "metric", "cost", "setting", "span", "race")
        return any(mark.has("axis") for mark in marks) and not any(
            mark.has(*others) for mark in marks
        )

    passages: list[Passage] = []
    for piece in pieces(text, is_axis):
        if marks := reader.marks(piece.text):
            passages.append(Passage(piece, len(passages), marks, *quantities(marks)))
    previous = None
    for passage in _introduced(passages):
        _bind_metrics(passage, previous)
        _bind_positions(passage, previous)
        _bind_lanes(passage)
        previous = passage
    return passages


def _introduced(passages: Sequence[Passage]) -> Iterator[Passage]:
    """Each passage, once its `above` is set."""
    headings: list[Passage] = []
    parents: list[Passage] = []
    lead_in: list[Passage] = []
    for passage in passages:
        piece = passage.piece
        last = passages[passage.index - 1] if passage.index else None
        if last and last.piece.block != piece.block:
            introduces = piece.kind in ("item", "row", "code") or last.piece.text.endswith(
                (":", "：")
            )
            lead_in = [last] if last.piece.kind == "prose" and introduces else []
            parents = []
        if piece.kind == "heading":
            headings = [above for above in headings if above.piece.depth < piece.depth]
        parents = [above for above in parents if above.piece.depth < piece.depth][:6]
        passage.above = [*parents, *lead_in, *headings]
        yield passage
        if piece.kind == "heading":
            headings.insert(0, passage)
        elif piece.kind == "item":
            parents.insert(0, passage)


def _bind_metrics(passage: Passage, previous: Passage | None) -> None:
    """Give each value its metric, and drop those that measure something else."""
    topics = passage.find(*_TOPICS)
    own = [mark for mark in topics if mark.has("metric", "cost")]
    context = [*([previous] if previous and _continues(passage, previous) else []), *passage.above]
    inherited = next((other.metric for other in context if other.metric), None)
    for value in passage.values:
        value.metric = _topic(passage, value, topics) or inherited
    races = [mark for mark in own if mark.has("race")]
    passage.metric = (races or own)[-1] if own else inherited
    passage.values = [
        value for value in passage.values if not value.metric or value.metric.has("metric")
    ]
    for value in passage.values:
        # A minus makes a difference, except on the metrics that go below zero.
        value.is_delta |= value.mark.sign == "-" and family(value.metric) != "reward"


def _bind_lanes(passage: Passage) -> None:
    """In a table whose rows are runs, a column is one metric. Elsewhere a row is."""
    if passage.piece.kind != "row":
        return
    label = [mark for mark in passage.marks if cell_of(passage, mark) == 0]
    across = (
        any(mark.has("metric") for mark in label)
        and len(passage.levels) > 1
        and len({id(v.metric) for v in passage.levels}) == 1
    )
    shared = len({family(value.metric) for value in passage.levels}) < len(passage.levels)
    across = across or (shared and any(mark.has("axis") for mark in label))
    for value in passage.values:
        value.lane = f"row {passage.index}" if across else f"column {cell_of(passage, value.mark)}"


def _continues(passage: Passage, previous: Passage) -> bool:
    return passage.piece.kind == "prose" and previous.piece.block == passage.piece.block


def _topic(passage: Passage, value: Value, topics: Sequence[Mark]) -> Mark | None:
    """What a number measures, as far as its own passage says."""
    number = value.mark
    for mark in topics:
        if not mark.has("metric") and _touches(passage, mark, value):
            return mark
    measures = [mark for mark in topics if mark.has("metric", "cost") and not mark.has("unit")]
    if passage.piece.kind == "row":
        cell = cell_of(passage, number)
        measures = [mark for mark in topics if cell_of(passage, mark) == cell]
        measures = measures or [
            mark for mark in topics if cell_of(passage, mark) == 0 and not mark.has("setting")
        ]
    named = (
        [mark for mark in measures if mark.has("race")]
        or [mark for mark in measures if not mark.has("generic")]
        or measures
    )
    earlier = [mark for mark in named if mark.index < number.index or mark.clause == number.clause]
    settings = [mark for mark in topics if mark.index < number.index and mark.has("setting")]
    if settings and not earlier and not value.unit and passage.piece.kind != "row":
        return settings[-1]
    unit = [mark for mark in named if mark.index == number.index + 1 + bool(value.unit)]
    if found := nearest(unit or earlier or named, number):
        return found
    return None if value.unit or passage.piece.kind == "row" else nearest(topics, number)


def cell_of(row: Passage, mark: Mark) -> int:
    return sum(other.text == "|" for other in row.marks[: mark.index])


def _touches(passage: Passage, topic: Mark, value: Value) -> bool:
    """Whether the number is this setting's or this unit's: "lr of 0.1", "4.0 GB", "95% CI"."""
    if topic.index > value.mark.index:
        return topic.index - value.mark.index == 1 + bool(value.unit)
    between = passage.marks[topic.index + 1 : value.mark.index]
    if topic.has("statistic"):
        return len(between) < 7 and not any(
            mark.has("metric", "name", "word") or mark.text in ")|" for mark in between
        )
    linked = len(between) < 4 and all(mark.has("filler", "of") for mark in between)
    return linked and not topic.has("unit") and not any(mark.text == ":" for mark in between)


def _bind_positions(passage: Passage, previous: Passage | None) -> None:
    """A value is at the position in its clause, or else at the one that frames it."""
    places = _places(passage)
    passage.frame = _frame(passage, previous, places)
    for value in passage.values:
        value.moment = _moment(passage, value)
    for value in passage.values:
        value.at = _own_place(passage, value, places)
    for value in passage.values:
        if not value.at and not _differs(passage, value, places):
            value.at = _borrowed_place(passage, value, places)


def _places(passage: Passage) -> list[list[Position]]:
    """Positions, with "epoch 11 (step 1100)" as one."""
    places: list[list[Position]] = []
    for position in passage.positions:
        last = places[-1][-1] if places else None
        between = passage.marks[last.last.index + 1 : position.first.index] if last else []
        apart = passage.piece.kind != "row" and any(
            mark.has("number", "name", "versus", "run") for mark in between
        )
        if last and not apart and not any(position.shares_axis(other) for other in places[-1]):
            places[-1].append(position)
        else:
            places.append([position])
    return places


def is_owned(passage: Passage, position: Position) -> bool:
    """Whether a position is one run's progress: "the new run, now at step 900"."""
    before = passage.marks[: position.first.index]
    if any(mark.has("both", "lead", "same", "compared") for mark in before):
        return False
    return any(mark.has("name", "run", "rival", "it", "latest") for mark in before)


def is_progress(passage: Passage, position: Position) -> bool:
    """Whether a position says how far one run has come: "has reached", "now at"."""
    before = [
        mark for mark in passage.clause(position.first.clause) if mark.index < position.first.index
    ]
    moved = any(mark.has("progress") for mark in before[-3:]) or any(
        mark.has("latest") for mark in before[-2:]
    )
    return moved and is_owned(passage, position) and not passage.has("same", "compared")


def _frame(
    passage: Passage, previous: Passage | None, places: list[list[Position]]
) -> Sequence[Position]:
    if places:
        return places[0] if len(places) == 1 else ()
    if previous and previous.piece.block == passage.piece.block and _sets_scene(previous):
        owned = any(is_owned(previous, position) for position in previous.positions)
        listed = passage.piece.kind != "prose"
        if (
            (not owned and not (listed and previous.positions and previous.values))
            or (not previous.values and not passage.has("name", "rival"))
            or passage.has("same")
        ):
            return previous.frame
    return next((other.frame for other in passage.above if _sets_scene(other)), ())


def _sets_scene(passage: Passage) -> bool:
    """Whether a passage's position may hold for what follows, unlike "the spike at step 800"."""
    if not passage.frame or not passage.positions:
        return bool(passage.frame)
    introduces = passage.piece.kind == "heading" or passage.piece.text.endswith((":", "："))
    return (
        introduces
        or bool(passage.values)
        or passage.has("both", "compared", "lead")
        or (len(passage.find("word")) < 2 and not passage.has("debug", "setting", "cost"))
    )


def _moment(passage: Passage, value: Value) -> str:
    words = [mark for mark in passage.find("latest", "final") if mark.clause == value.mark.clause]
    word = nearest(words, value.mark)
    return "" if word is None else "latest" if word.has("latest") else "final"


def _own_place(passage: Passage, value: Value, places: list[list[Position]]) -> Sequence[Position]:
    clause = value.mark.clause
    here = [place for place in places if place[0].first.clause == clause]
    fellows = [other for other in passage.levels if other.mark.clause == clause]
    if passage.has("respectively") and len(places) == len(passage.levels):
        here, fellows = places, passage.levels
    if len(here) > 1 and len(here) == len(fellows) and not value.is_delta:
        return here[[other is value for other in fellows].index(True)]
    return min(here, key=lambda place: abs(place[0].first.index - value.mark.index), default=())


def _differs(passage: Passage, value: Value, places: list[list[Position]]) -> bool:
    """Whether "final" or "latest" sets a value apart from the position around it."""
    if passage.piece.kind == "row":
        return False
    if len(places) == 1 and is_progress(passage, places[0][0]):
        return (
            any(other.at for other in passage.levels)
            or passage.says(value.mark.clause, "rival")
            or value is not passage.values[0]
        )
    if not value.moment:
        return False
    if not places:
        return not any(other.frame is passage.frame for other in passage.above) and not passage.has(
            "same"
        )
    shared = passage.has("same", "both") or not is_owned(passage, places[0][0])
    return not shared or value is not passage.values[0]


def _borrowed_place(
    passage: Passage, value: Value, places: list[list[Position]]
) -> Sequence[Position]:
    if len(places) < 2:
        return passage.frame
    earlier = [place for place in places if place[0].first.index < value.mark.index]
    taken = any(other.at for other in passage.values)
    levels = passage.levels
    last = places[-1][0]
    agreed = passage.says(last.first.clause, "both", "same", "compared") or any(
        last.meets(place[0]) for place in places[:-1]
    )
    if (
        not taken
        and not agreed
        and len(levels) == len(places)
        and len(earlier) in (0, len(places))
        and not value.is_delta
    ):
        return places[[other is value for other in levels].index(True)]  # "respectively"
    return earlier[-1] if earlier else places[0]
