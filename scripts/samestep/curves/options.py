"""What the user has said about a comparison, on the command line or in samestep.yaml."""

import contextlib
import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import Any, Literal

from samestep.errors import SamestepError
from samestep.model import Axis

At = float | Literal["final", "best"] | None


@dataclass(frozen=True)
class Options:
    """Metric and config keys may be globs. Everything left out is guessed, and the guess shown."""

    axis: Axis | None = None
    at: At = None
    # Compare the mean of the last `window` points rather than the last point.
    window: int | None = None
    # The one metric that decides the verdict.
    primary: str | None = None
    target: tuple[str, ...] = ()
    proxy: tuple[str, ...] = ()
    context: tuple[str, ...] = ()
    higher: tuple[str, ...] = ()
    lower: tuple[str, ...] = ()
    # Keys that are one metric, such as {"top1": "val/acc"}.
    pairs: Mapping[str, str] = field(default_factory=dict)
    # Whether scores that look like a fraction and a percentage are, when nothing else decides it.
    units: Literal["same", "convert"] | None = None
    # The config keys that the experiment changes on purpose.
    vary: tuple[str, ...] = ()
    # The spread between seeds of the deciding metric, in its units.
    seed_sd: float | None = None

    def __hash__(self) -> int:
        # The mapping cannot be hashed, and equal options agree on any few fields.
        return hash((self.axis, self.primary))

    def with_settings(self, settings: Mapping[str, Any]) -> "Options":
        """These options, with a project's settings wherever they say nothing."""
        lists: dict[str, Any] = {}
        for names in (("target", "proxy", "context"), ("higher", "lower")):
            said = [pattern for name in names for pattern in getattr(self, name)]
            for name in names:
                inherited = (
                    key
                    for key in _listed(settings.get(name))
                    if not any(fits(key, pattern) for pattern in said)
                )
                lists[name] = (*getattr(self, name), *inherited)
        return replace(
            self,
            axis=self.axis or settings.get("axis"),
            primary=self.primary or settings.get("primary"),
            pairs={**settings.get("pairs", {}), **self.pairs},
            vary=self.vary or _listed(settings.get("vary")),
            **lists,
        )


def fits(key: str, pattern: str) -> bool:
    """Whether `pattern` is the key itself, or a glob that matches it."""
    return key == pattern or fnmatchcase(key, pattern)


def read_at(given: object) -> At:
    """`final`, `best`, or a position such as 1200 or `50k`."""
    text = str(given).strip().lower()
    if given is None or text in ("final", "best"):
        return None if given is None else "final" if text == "final" else "best"
    # As an exponent, since 1.1 * 1000 is not 1100.
    exponent = {"k": "e3", "m": "e6", "b": "e9"}.get(text[-1:])
    with contextlib.suppress(ValueError):
        if 0 <= (value := float(text[:-1] + exponent if exponent else text)) < math.inf:
            return value
    raise SamestepError(f"{given} is no position. Give one such as 1200 or 50k, or final, or best.")


def _listed(value: str | list[str] | None) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else tuple(value or ())
