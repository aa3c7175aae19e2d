"""What the user has said about a comparison, on the command line or in samestep.yaml."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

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
        said = {*self.target, *self.proxy, *self.context}, {*self.higher, *self.lower}
        lists: dict[str, Any] = {}
        for names, taken in zip(
            (("target", "proxy", "context"), ("higher", "lower")), said, strict=True
        ):
            for name in names:
                inherited = [key for key in _listed(settings.get(name)) if key not in taken]
                lists[name] = (*getattr(self, name), *inherited)
        return replace(
            self,
            axis=self.axis or settings.get("axis"),
            primary=self.primary or settings.get("primary"),
            pairs={**settings.get("pairs", {}), **self.pairs},
            vary=self.vary or _listed(settings.get("vary")),
            **lists,
        )


def _listed(value: str | list[str] | None) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else tuple(value or ())
