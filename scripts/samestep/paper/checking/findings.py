"""What `verify` finds, as plain values."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from samestep.notices import Guess, Notice
from samestep.paper.checking.captions import Place
from samestep.paper.reading.numbers import Number

Kind = Literal["value", "spread", "delta", "interval", "seeds", "items"]


@dataclass(frozen=True)
class Spot:
    file: str
    line: int
    row: str
    column: str


@dataclass(frozen=True)
class Check:
    """One written number beside the logged one, which is `scale` times smaller than as printed."""

    spot: Spot
    kind: Kind
    written: Number
    logged: float
    agrees: bool
    run: str
    id: str
    metric: str
    how: str
    place: Place | None = None
    scale: float = 1
    note: str = ""

    @property
    def expected(self) -> str:
        """The logged number, in the table's units and precision."""
        return self.written.like(self.logged * self.scale, signed=self.kind == "delta")


@dataclass(frozen=True)
class Unchecked:
    spot: Spot
    text: str
    reason: str


Outcome = Check | Unchecked | Notice | Guess


@dataclass(frozen=True)
class Verification:
    tables: int
    outcomes: Sequence[Outcome]

    @property
    def mismatches(self) -> list[Check]:
        wrong = (item for item in self.outcomes if isinstance(item, Check) and not item.agrees)
        return sorted(wrong, key=lambda item: (item.spot.file, item.spot.line))

    @property
    def agreeing(self) -> list[Check]:
        return [item for item in self.outcomes if isinstance(item, Check) and item.agrees]

    @property
    def unchecked(self) -> list[Unchecked]:
        return [item for item in self.outcomes if isinstance(item, Unchecked)]

    @property
    def warnings(self) -> list[Notice]:
        return [item for item in self.outcomes if isinstance(item, Notice)]

    @property
    def guesses(self) -> list[Guess]:
        return list(dict.fromkeys(item for item in self.outcomes if isinstance(item, Guess)))
