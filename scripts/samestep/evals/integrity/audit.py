"""The record of what was checked and what was found."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from samestep import wording
from samestep.evals.results import Action, Check
from samestep.notices import Notice

Bar = Literal["confounded", "artifact"]


@dataclass(frozen=True)
class Finding:
    """`bars` is the verdict that this forces on a gap, and `because` goes into its reason."""

    code: str
    message: str
    action: Action | None = None
    bars: Bar | None = None
    because: str = ""

    @property
    def notice(self) -> Notice:
        return Notice(self.code, self.message)


@dataclass
class Audit:
    findings: list[Finding] = field(default_factory=list)
    _status: dict[str, list[str]] = field(default_factory=dict)

    def record(self, check: str, findings: Iterable[Finding] | None) -> None:
        """None means that the files do not say. A check may be recorded once for each file."""
        found = list(findings or ())
        self.findings += found
        status = "failed" if found else "unknown" if findings is None else "passed"
        self._status.setdefault(check, []).append(status)

    @property
    def checks(self) -> tuple[Check, ...]:
        return tuple(
            Check(
                name, "failed" if "failed" in seen else "unknown" if "unknown" in seen else "passed"
            )
            for name, seen in self._status.items()
        )


def some(ids: Sequence[str]) -> str:
    """The first few ids, for a message."""
    shown = [one if len(one) <= 40 else f"{one[:15]}…{one[-24:]}" for one in ids[:3]]
    return wording.listing(shown + [f"{len(ids) - 3} more"] * (len(ids) > 3))


def these(ids: Sequence[str]) -> str:
    return f"{'this item' if len(ids) == 1 else f'these {len(ids)} items'}: {some(ids)}"
