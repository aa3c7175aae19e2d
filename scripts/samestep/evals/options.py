"""What the user can say about a comparison. Light to import, for `--help`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

ROLES = (
    "id",
    "score",
    "label",
    "prediction",
    "probability",
    "confidence",
    "text",
    "output",
    "image",
    "status",
    "cost",
    "cluster",
    "repeat",
    "rater",
    "system",
)


@dataclass(frozen=True)
class Options:
    metric: str | None = None
    higher_is_better: bool | None = None
    # For a role, the columns that may play it; each file uses those it has. Empty means none.
    columns: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    positive: str | None = None
    labels: Path | None = None
    slices: tuple[str, ...] = ()
    # The settings, or kinds of setting, that were changed on purpose.
    vary: tuple[str, ...] = ()
    min_effect: float | None = None
    train: tuple[Path, ...] = ()
    examples: int = 12
