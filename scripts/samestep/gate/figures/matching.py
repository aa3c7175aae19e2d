"""Whether what a reply writes is what a receipt holds."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from samestep.gate.reading.numbers import Place, Value
from samestep.gate.receipts import Gap, Reading, Ruling

# How far off "about 40%" may be.
_ROUGH = 0.12


@dataclass
class Misquote:
    """`truth` is what the receipts say instead, and `source` what the number really is."""

    code: str
    written: str
    truth: Sequence[Reading | Gap]
    source: Reading | None = None
    ruling: Ruling | None = None


def states(value: Value, true: float) -> bool:
    """Whether a written number is `true` rounded or cut short, as a fraction or in percent."""
    written, step = value.mark.number, value.mark.step
    # A difference may have been taken between rounded values.
    lowest = -1.001 * step * (1 if value.is_delta else 0.5)
    # Any small number is 0 on a small enough scale.
    for scale in (1, 100, 0.01) if written else (100 if value.unit else 1,):
        error = abs(true) * scale - written
        if lowest <= error < step or (value.is_rough and abs(error) <= _ROUGH * written):
            return True
    return False


def states_any(value: Value, numbers: Iterable[float]) -> bool:
    return any(states(value, number) for number in numbers)


def describes(value: Value, gaps: Iterable[Gap]) -> bool:
    """Whether a number is one of these gaps, an end of its interval, or its size in percent."""
    for gap in gaps:
        sides = (gap.run, gap.baseline) if value.unit == "percent" else ()
        relative = [gap.delta / side.value for side in sides if side.value]
        if states_any(value, (gap.delta, *(gap.interval or ()), *relative)):
            return True
    return False


def is_at(reading: Reading, place: Place) -> bool:
    """Whether a reading is at a place as it was written, which may be rounded."""
    return any(
        position.axis in (axis, "")
        and abs(amount - position.amount) <= position.slack + amount / 1e6
        for position in place
        for axis, amount in reading.at.items()
        if amount is not None
    )


def meant_by(value: Value, readings: Iterable[Reading]) -> list[Reading]:
    """The readings at a value's place. Those of an evaluation have none, and need none."""
    if value.at:
        return [reading for reading in readings if is_at(reading, value.at)]
    ends = bool(value.moment) and not value.is_delta
    return [reading for reading in readings if not reading.at or (ends and reading.kind != "point")]


def runs_of(gap: Gap) -> set[str]:
    return {gap.run.subject.name, gap.baseline.subject.name}
