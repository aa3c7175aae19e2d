"""What each number in a passage is: a position in training, a value, or neither."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from samestep.gate.reading.marks import Mark, any_has

_AXES = ("step", "epoch", "tokens", "samples", "time", "compute")
# Below these, "step 3" is an instruction, "512 tokens" a length and "500 samples" a test set.
_LEAST = {"step": 20.0, "tokens": 1e5, "samples": 1e6, "compute": 1e12}
# Evaluations this close together count as one position, as "nearest to step 40k" does.
_NEAR = 0.02
# A passage with more numbers than this is a dump of data, and asserts nothing.
_MOST_NUMBERS = 40


@dataclass
class Position:
    """Written from `first` to `last`. `axis` is "" where only the number is given.

    `slack` is what its rounding may hide: "1.2k" has 50.
    """

    axis: str
    amount: float
    slack: float
    first: Mark
    last: Mark

    def meets(self, other: Position) -> bool:
        near = _NEAR * max(self.amount, other.amount) if self.axis != "epoch" else 0
        return self.shares_axis(other) and abs(self.amount - other.amount) <= near

    def shares_axis(self, other: Position) -> bool:
        return self.axis == other.axis or not (self.axis and other.axis)

    @property
    def is_reached(self) -> bool:
        """Whether it is worded as a point that a run has come to, and not as a mere length."""
        before = self.first.word_before.has("at", "finished", "trained", "until")
        return before or self.first.has("axis") or self.last.after.has("then", "into")

    def __str__(self) -> str:
        if self.axis in ("step", "epoch"):
            return f"{self.axis} {self.amount:.12g}"
        unit = {"time": "s", "compute": "FLOPs"}.get(self.axis, self.axis)
        return f"{self.amount:.12g} {unit}".strip()


# One point of training, on one axis or several: "epoch 11 (step 1100)".
Place = Sequence[Position]


def coincide(one: Place, other: Place) -> bool:
    """Whether two places agree on an axis: equal tokens are enough, whatever the steps."""
    return any(first.meets(second) for first in one for second in other)


@dataclass(eq=False)
class Value:
    """A metric's level, or a difference. `unit` is "percent", "points" or "".

    `moment` is "latest" or "final" (which includes best) where the text says so. In a table, only
    values of one `lane` can be compared.
    """

    mark: Mark
    unit: str
    is_delta: bool
    metric: Mark | None = None
    family: str = ""
    at: Place = ()
    moment: str = ""
    lane: str = ""

    @property
    def number(self) -> float:
        return -self.mark.number if self.mark.sign == "-" else self.mark.number

    @property
    def after(self) -> Mark:
        """What follows the number and its unit."""
        return self.mark.after.after if self.unit else self.mark.after

    @property
    def is_rough(self) -> bool:
        """As in "about 40%"."""
        return self.mark.before.has("approximate", "loose")

    @property
    def is_indirect(self) -> bool:
        """A bound, an end of a range or a share: "within 5", "3-4", "92% of the baseline"."""
        share = self.unit == "percent" and self.after.has("of")
        ranged = self.mark.after.has("number") or self.mark.word_before.has("number")
        return share or ranged or self.mark.word_before.has("bound")


def numbers(
    marks: Sequence[Mark], recent: Sequence[Position]
) -> tuple[list[Position], list[Value]]:
    """`recent` are the positions of the passage before, whose axis this one may leave unsaid."""
    positions: list[Position] = []
    values: list[Value] = []
    found = [
        m for m in marks if m.has("number") or (m.has("numeral") and not m.before.has("numeral"))
    ]
    for mark in found if len(found) <= _MOST_NUMBERS else ():
        amount = _amount(mark)
        named = _with_axis(amount)
        position = named or _without_axis(amount, positions or recent)
        if position is None:
            values += filter(None, [_value(amount)])
        elif _is_a_point(position) and (not named or _is_of_training(named)):
            positions.append(position)
    return positions, values


def _amount(first: Mark) -> Position:
    """A number with all its words ("twenty five", "三十", "1.5 million"), on no axis yet."""
    last = first
    if first.has("numeral"):
        first.number = first.worth
        while last.after.has("numeral"):
            last = last.after
            first.number = (
                first.number * last.worth
                if last.worth > first.number
                else first.number + last.worth
            )
    scale = 1.0
    while last.after.has("scale", "ending"):
        last = last.after
        scale *= last.worth
    slack = first.step * scale / 2 if scale > 1 or first.step < 1 else 0
    return Position("", round(first.number * scale, 6), slack, first, last)


def _with_axis(amount: Position) -> Position | None:
    """As in "step 12k", "12k steps" and "12k environment steps"."""
    number, whole = amount.first, amount.amount % 1 == 0
    before, after = number.word_before, amount.last.after
    if after.has("percent", "points"):
        return None
    if before.text in (",", "number") or (
        before.has("word") and before.before.has("axis") and number.before.text == ":"
    ):
        before = before.before  # "the current step, 4,200", "steps taken: 8M"
    # In "after 3 epochs: 41.2" the axis already has its number.
    free = before.has("axis") and not before.before.has(
        "number", "numeral", "scale", "ending", "counted"
    )
    fits = (whole or before.has("epoch")) and (not before.has("time") or number.before.text == ":")
    if free and fits and (not after.has("axis") or after.has("checkpoint")):
        return _on_axis(amount, before, before, amount.last)
    if after.has("of") and after.after.has("number") and after.after.after.has("axis"):
        return _on_axis(amount, after.after.after, number, after.after.after)  # "11 of 100 epochs"
    for _ in range(2):
        if (
            whole
            and after.has("word", "name", "split", "training", "counted")
            and not after.has("axis", "duration")
        ):
            after = after.after
    if after.has("axis") and (whole or not after.after.has("number")):
        return _on_axis(amount, after, number, after)
    return None


def _on_axis(amount: Position, word: Mark, first: Mark, last: Mark) -> Position:
    axis = next(axis for axis in _AXES if axis in word.tags)
    return Position(axis, amount.amount * word.worth, amount.slack * word.worth, first, last)


def _without_axis(amount: Position, earlier: Sequence[Position]) -> Position | None:
    """As in "at 120k" and "after 20", and in "at 3,100" once an axis has been named."""
    number, before, after = amount.first, amount.first.word_before, amount.last.after
    # "After 200 self-play matches, …" is a position, on an axis that has no name here.
    fronted = (
        before.has("at") and before.index <= 1 and not before.clause and after.has("word", "name")
    )
    if fronted and amount.amount % 1 == 0 and amount.amount > 1:
        return amount
    marked = earlier and (amount.last is not number or number.has("numeral")) and before.has("at")
    if earlier and _is_parallel(amount, earlier[-1]):
        return replace(amount, axis=earlier[-1].axis)
    counts = after.has("word", "training", "name") and not marked
    if counts or after.has("percent", "points", "metric", "cost", "setting", "run"):
        return None
    if earlier and _echoes(amount, earlier[-1]):
        return replace(amount, axis=earlier[-1].axis)
    large = amount.last.has("scale") and before.has("at")
    return amount if large or (number.step == 1 and before.has("after")) else None


def _is_parallel(amount: Position, last: Position) -> bool:
    """Whether a count follows the same word as the last position: "over 8 epochs … over 40"."""
    word, after = amount.first.word_before, amount.last.after
    alike = word.text == last.first.word_before.text and not word.has("break", "number")
    ordinal = amount.last.has("ending") and last.first.after.has("ending")
    whole = amount.amount % 1 == 0 and 0.02 < amount.amount / (last.amount or 1) < 50
    # "Is at 62" gives a score, and "0.4 at 62" a position.
    scored = word.text != "at" or word.before.has("number", "percent", "metric")
    english_noun = after.has("word", "name") and after.text.isascii()
    measure = english_noun or after.has("percent", "points", "metric", "setting", "run", "axis")
    same_passage = _in_one_passage(last.first, amount.first)
    return (alike or ordinal) and whole and scored and same_passage and not measure


def _in_one_passage(earlier: Mark, later: Mark) -> bool:
    while later.index > earlier.index:
        later = later.before
    return later is earlier


def _echoes(amount: Position, last: Position) -> bool:
    """Whether a bare number is another position on the axis of the last one."""
    number, before = amount.first, amount.first.word_before
    scaled = amount.last.has("scale")
    if (number.step != 1 and not scaled) or not 0.02 < amount.amount / (last.amount or 1) < 200:
        return False
    listed = before.has("versus", "and") and before.before is last.last
    if before.has("after") or (listed and not amount.last.after.has("at")):
        return True
    if amount.last.has("ordinal", "ending"):
        return before.has("at", "it", "into", "progress", "run", "name", "rival")
    # "With 30B" and "the 7B" may be models.
    a_size = number.before.text == "the" or before.has("for", "with")
    a_size = a_size and before.text != last.first.word_before.text
    if scaled and last.slack and (not a_size or amount.last.after.has("finished")):
        return True
    # Not "stuck at 290".
    after_a_value = before.before.has("number", "percent", "metric")
    parallel = before.text == last.first.word_before.text and before.before.has("name", "run")
    return before.has("at") and (
        number.has("numeral") or amount.amount >= 1000 or after_a_value or parallel
    )


def _is_a_point(position: Position) -> bool:
    """False for "every 500 steps", "of 100 epochs", "3,000 steps behind" and planned lengths."""
    first, after = position.first, position.last.after
    before = first.word_before
    if (
        (before.has("span") and not first.has("axis"))
        or before.has("setting")
        or after.has("stretch")
        or {"duration", "setting"} <= after.tags
        or first.sign
    ):
        return False
    if before.has("of") and not before.word_before.has("finished", "budget", "final"):
        return False
    led_up_to = first.has("axis") or before.before.has("number", "scale", "axis", "word", "trained")
    if before.has("until") and not led_up_to:
        return False  # "extend it to 100 epochs"
    if before.has("bound") and before.before.has("of"):
        return False  # "rollouts of up to 400 steps"
    if after.has("of") and after.after.has("word") and not before.has("at", "on"):
        return False  # "2B tokens of forum text"
    dates_a_value = before.has("at") and before.before.has("number", "percent", "metric")
    counted = not (first.has("axis") or before.has("after", "progress") or dates_a_value)
    if before.has("for") and _after_a_promise(first):
        return False  # "I'll train those for 120 epochs"
    mark = first.before
    while mark.clause == first.clause and first.index - mark.index <= 6 and mark.text:
        if (mark.has("modal") and not before.has("at")) or (counted and mark.has("duration")):
            return False  # "I'd extend it to 100k steps", "warmup to 2,000 steps"
        mark = mark.before
    return True


def _after_a_promise(mark: Mark) -> bool:
    while mark.text and not mark.has("modal", "contrast") and mark.text not in ",;":
        mark = mark.before
    return mark.has("modal")


def _is_of_training(position: Position) -> bool:
    """False for hours, tokens and steps that count something else."""
    before = position.first.word_before
    if position.axis == "time":
        after = position.last.after
        return (
            after.has("into", "training", "mark")
            or position.first.before.has("trained")
            or (before.has("at", "finished", "same") and not after.has("word", "gap"))
        )
    if before.has("at") or position.last.after.has("then"):
        return True
    small = 0 < position.amount < _LEAST.get(position.axis, 0)
    return not small or any_has((position.first, position.last), "seen")


def _value(amount: Position) -> Value | None:
    number = amount.first
    unit = next((tag for tag in ("points", "percent") if tag in number.after.tags), "")
    value = Value(number, unit, False)
    before, after = number.word_before, value.after
    if amount.last is not number or (number.has("numeral") and unit != "points"):
        return None
    if before.has("spread", "label", "goal") or after.has("times", "goal"):
        return None
    if (
        number.before.text == "="
        and before.has("name", "word")
        and not before.has("quality", "known")
    ):
        return None  # "Kp=1.8"
    if number.before.text == "#" or "e-" in number.text:
        return None  # an issue, or a learning rate
    if unit and (after.has("race") or (after.has("size") and after.after.has("axis"))):
        return None  # "40% fewer tokens"
    if not unit and after.has("trial") and number.before.has("definite"):
        return None  # "the 0.95 run"
    if unit == "percent" and (after.has("run") or (after.has("word") and after.after.has("run"))):
        return None  # "the 80% masking run"
    if unit == "percent" and after.has("of") and any_has((after.after, after.after.after), "axis"):
        return value if before.has("winner") else None  # "3% of its steps"
    if not unit and number.step == 1 and _counts_something(number):
        return None
    value.is_delta = _is_a_difference(value)
    return value


def _counts_something(number: Mark) -> bool:
    """As the whole numbers do in "8 layers", "seed 3" and "3 of 5"."""
    before = number.word_before
    if before.has("metric") or number.before.text == ":":
        return False
    part = before.has("of") and before.word_before.has("number")
    dated = number.after.has("at", "from") and number.after.word_after.has("axis", "numeral")
    labels = not dated and (
        number.before.has("run", "on", "over")
        or (number.before.has("training", "name") and number.number < 100)
    )
    more = number.after.has("quantity") and not number.after.after.has(
        "than", "metric", "points", "rival", "name", "on", "break", "filler"
    )
    return (
        part
        or labels
        or more
        or number.after.has("word", "run", "training", "axis", "scored", "slice", "plural")
    )


def _is_a_difference(value: Value) -> bool:
    """As in "+0.3", "by 0.3", "a gap of 0.3", "0.3 lower" and "0.3 BLEU lower"."""
    before, after = value.mark.word_before, value.after
    if value.mark.after.has("marks") and not before.has("lead", "size"):
        return before.has("by", "gap", "direct") or value.mark.sign == "+"  # "得 58 分" is a level
    if value.unit == "points" or value.mark.sign == "+" or before.has("by", "gap", "direct"):
        return True
    if before.has("of") and before.word_before.has("gap"):
        return True
    if after.has("metric") and after.after.has("over", "on") and before.has("amount", "change"):
        return after.after.has("over") or before.has("amount")  # "up 3.3 mIoU on B"
    if after.has("direct") and after.word_after.has("number"):
        return False  # in "比 31.8 高 1.1" the difference is the second
    if after.has("metric", "word", "name"):
        return after.after.has("lead", "size", "gap", "points", "than") and not after.after.has(
            "over"
        )
    return after.has("lead", "size", "gap", "more") and not after.has("over")
