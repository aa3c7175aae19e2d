"""What each number in a passage is: a position in training, a value, or neither."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from samestep.gate.reading.marks import Mark

AXES = ("step", "epoch", "tokens", "samples", "time", "compute")
# Below these, "step 3" is an instruction, "512 tokens" a length and "500 samples" a test set.
_LEAST = {"step": 20.0, "tokens": 1e5, "samples": 1e6, "compute": 1e12}
# Evaluations this close together count as one position, as "nearest to step 40k" does.
_NEAR = 0.02
_NOTHING = Mark("", frozenset({"break"}))


@dataclass
class Position:
    """`axis` is "" where only the number is written. `slack` is what its rounding may hide."""

    axis: str
    amount: float
    slack: float
    first: Mark
    last: Mark
    is_rough: bool = False

    def meets(self, other: Position) -> bool:
        near = _NEAR * max(self.amount, other.amount) if self.axis != "epoch" else 0
        return self.shares_axis(other) and abs(self.amount - other.amount) <= near

    def shares_axis(self, other: Position) -> bool:
        return self.axis == other.axis or not (self.axis and other.axis)

    def __str__(self) -> str:
        amount = f"{self.amount:.12g}"
        if self.axis in ("step", "epoch"):
            return f"{self.axis} {amount}"
        return f"{amount} { {'time': 's', 'compute': 'FLOPs'}.get(self.axis, self.axis) }".strip()


@dataclass(eq=False)
class Value:
    """A metric's level or a difference. `unit` is "percent", "points" or "".

    `at` is where the text puts it, on one axis or several. `moment` is "latest" or "final" (which
    includes best) where the text says so. In a table, only values of one `lane` can be compared.
    A rough value is "about 40%". A loose one is a bound or a share: "within 5", "92% of".
    """

    mark: Mark
    unit: str
    is_delta: bool
    metric: Mark | None = None
    at: Sequence[Position] = ()
    is_rough: bool = False
    is_loose: bool = False
    moment: str = ""
    lane: str = ""

    @property
    def number(self) -> float:
        return -self.mark.number if self.mark.sign == "-" else self.mark.number


def quantities(marks: Sequence[Mark]) -> tuple[list[Position], list[Value]]:
    positions: list[Position] = []
    values: list[Value] = []
    done = -1
    for mark in marks:
        if not mark.has("number", "numeral") or mark.index <= done:
            continue
        around = _Around(marks, mark)
        done = around.last.index
        position = around.with_axis() or around.without_axis(positions)
        if position:
            if around.is_place(position):
                positions.append(position)
        elif value := around.value():
            values.append(value)
    return positions, values


def _worth(mark: Mark) -> float:
    """What a word stands for, from a tag such as `=1000`."""
    return next((float(tag[1:]) for tag in mark.tags if tag[0] == "="), 1.0)


def _axis(mark: Mark) -> str:
    return next((axis for axis in AXES if axis in mark.tags), "")


class _Around:
    """A number and its neighbours."""

    def __init__(self, marks: Sequence[Mark], number: Mark) -> None:
        self.marks = marks
        self.number = self.last = number
        self.amount = number.number if number.has("number") else _worth(number)
        self.scale = 1.0
        while number.has("numeral") and self.after().has("numeral"):  # "twenty five", "三十"
            self.last = self.after()
            digit = _worth(self.last)
            self.amount = self.amount * digit if digit > self.amount else self.amount + digit
        while self.after().has("scale", "ending"):
            self.last = self.after()
            self.scale *= _worth(self.last)

    def after(self, distance: int = 1, of: Mark | None = None) -> Mark:
        index = (of or self.last).index + distance
        return self.marks[index] if 0 <= index < len(self.marks) else _NOTHING

    def before(self, of: Mark | None = None) -> Mark:
        """The mark before, passing over "about", colons and the like."""
        mark = self.after(-1, of or self.number)
        while mark.has("filler"):
            mark = self.after(-1, mark)
        return mark

    def with_axis(self) -> Position | None:
        """ "step 12k", "12k steps" and "12k environment steps"."""
        if self.after().has("percent", "points"):
            return None
        word = self.before()
        if word.has("axis") and not self._is_counted(word) and not self.after().has("axis"):
            whole = self.amount * self.scale % 1 == 0 or word.has("epoch")
            if whole and (not word.has("time") or self.after(-1, self.number).text == ":"):
                return self._position(word, word, self.last)
        for distance in (1, 2, 3):
            word = self.after(distance)
            if word.has("axis"):
                follows = self.after(1, word).has("number") and self.amount * self.scale % 1
                return None if follows else self._position(word, self.number, word)
            if not word.has("word", "split", "training", "counted") or self.amount * self.scale % 1:
                break
        return None

    def _is_counted(self, axis: Mark) -> bool:
        """Whether `axis` has its number in front, as in "after 3 epochs: 41.2"."""
        return self.after(-1, axis).has("number", "numeral", "scale", "ending")

    def without_axis(self, earlier: Sequence[Position]) -> Position | None:
        """ "at 120k", and a plain "at 3,100" once the passage has named an axis."""
        if self.after().has("percent", "points", "metric", "cost", "setting", "run"):
            return None
        before = self.before()
        last = earlier[-1] if earlier else None
        scaled = self.scale > 1 and not self.after().has("word")
        alike = bool(
            last
            and self.number.step == 1
            and 0.05 < self.amount * self.scale / (last.amount or 1) < 20
        )
        listed = bool(
            last and alike and before.has("versus", "and") and self.after(-1, before) is last.last
        )
        ends = (
            before.has("after")
            and self.number.step == 1
            and not self.after().has("word", "training", "name")
        )
        if listed or ends or (before.has("at") and (scaled or (alike and self._repeats(before)))):
            amount = self.amount * self.scale
            axis = last.axis if last and alike else ""
            return Position(axis, amount, self._slack(), self.number, self.last)
        return None

    def _repeats(self, at: Mark) -> bool:
        """Whether a whole number after "at" is another position, and not "stuck at 290"."""
        ordinal = self.number.has("numeral") or self.last.has("ending")
        return (
            ordinal
            or self.amount >= 1000
            or at.has("after")
            or self.after(-1, at).has("number", "percent", "metric")
        )

    def is_place(self, position: Position) -> bool:
        """False for "every 500 steps", "of 100 epochs", "3,000 steps behind" and the like."""
        before, after = self.before(position.first), self.after(1, position.last)
        if before.has("span", "setting") or after.has("stretch") or self.number.sign:
            return False
        if self._is_planned(position) or (
            after.has("of") and self.after(2, position.last).has("word")
        ):
            return False
        if before.has("of") and not self.before(before).has("finished", "budget", "final"):
            return False
        if position.axis == "time":
            return before.has("at") or after.has("into", "training") or before.has("finished")
        small = 0 < position.amount < _LEAST.get(position.axis, 0)
        said_at = before.has("at") and position.axis == "step"
        return not small or said_at or position.last.has("seen") or position.first.has("seen")

    def _is_planned(self, position: Position) -> bool:
        """Whether the clause is about a setting or the future: "warmup to 2,000 steps"."""
        start = position.first.index
        earlier = [
            mark
            for mark in self.marks[max(start - 6, 0) : start]
            if mark.clause == position.first.clause
        ]
        counted = position.first is self.number and not self.before(position.first).has("after")
        return any(mark.has("modal") or (mark.has("duration") and counted) for mark in earlier)

    def _position(self, word: Mark, first: Mark, last: Mark) -> Position:
        worth = _worth(word)
        return Position(
            _axis(word),
            self.amount * self.scale * worth,
            self._slack() * worth,
            first,
            last,
            self.after(-1, first).has("approximate"),
        )

    def _slack(self) -> float:
        return self.number.step * self.scale / 2 if self.scale > 1 or self.number.step < 1 else 0

    def value(self) -> Value | None:
        after, before = self.after(), self.before()
        unit = next((tag for tag in ("points", "percent") if tag in after.tags), "")
        if self.number.has("numeral"):
            self.number.number = self.amount
            return Value(self.number, unit, True) if unit == "points" else None
        if self.last is not self.number or before.has("spread", "label") or after.has("times"):
            return None
        if unit:
            after = self.after(2)
        if after.has("goal") or before.has("goal") or "e-" in self.number.text:
            return None  # a target, or a learning rate
        if (after.has("race") and unit) or (after.has("size") and self.after(1, after).has("axis")):
            return None  # "40% fewer tokens"
        counts = after.has("word", "run", "training", "axis") or before.has(
            "run", "training", "name"
        )
        counts = counts or (before.has("of") and self.before(before).has("number"))
        if (
            not unit
            and self.number.step == 1
            and counts
            and not before.has("metric")
            and not self._is_cell()
        ):
            return None  # "8 layers", "seed 3"
        compared = (after.has("lead", "size") and not after.has("over")) or (
            after.has("metric", "word")
            and self.after(1, after).has("lead", "size", "gap", "points", "than")
        )
        is_delta = (
            self.number.sign == "+" or before.has("by", "gap") or after.has("gap") or compared
        )
        is_delta = (
            is_delta or unit == "points" or (before.has("of") and self.before(before).has("gap"))
        )
        is_delta = is_delta or before.has("direct")
        is_rough = self.after(-1, self.number).has("approximate", "loose")
        is_loose = (
            before.has("bound") or before.has("number") or (unit == "percent" and after.has("of"))
        )
        return Value(self.number, unit, is_delta, is_rough=is_rough, is_loose=is_loose)

    def _is_cell(self) -> bool:
        return self.after(-1, self.number).text == ":"
