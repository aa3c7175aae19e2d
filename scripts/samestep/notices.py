"""What a result says besides its numbers: warnings, guesses and the verdict."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

Evidence = Literal["strong", "confounded", "inconclusive", "artifact"]


@dataclass(frozen=True)
class Notice:
    """A warning. Programs match on `code`; `message` is a whole sentence for people."""

    code: str
    message: str


@dataclass(frozen=True)
class Guess:
    """Something samestep chose without being told, and the flag or setting that overrides it."""

    what: str
    chosen: str
    override: str


@dataclass(frozen=True)
class Verdict:
    """How far the evidence goes. Only `strong` evidence names a winner."""

    evidence: Evidence
    reason: str
    winner: str | None = None
    covers: Literal["seeds", "assumed-seed-spread", "items"] | None = None
    to_settle: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if (self.winner is not None) != (self.evidence == "strong"):
            raise ValueError("a verdict names a winner exactly when its evidence is strong")

    @property
    def is_unfair(self) -> bool:
        """Whether something besides the intended change could explain the gap."""
        return self.evidence in ("confounded", "artifact")


def distinct(notices: Iterable[Notice]) -> tuple[Notice, ...]:
    """Drop repeats, keeping the order."""
    return tuple(dict.fromkeys(notices))
