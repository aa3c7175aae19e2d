"""What every reader produces: one checkpoint's outputs, and what is known of their making."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from samestep.evals.cells import Column, encode, filled, floats, hashes, same
from samestep.evals.stats import ranking
from samestep.model import Bools, Floats, Indices
from samestep.notices import Guess, Notice

Group = Literal["score", "field", "rater"]


@dataclass(frozen=True, eq=False)
class Items:
    """One row an item. Only `id` is always there.

    Text columns: `text` (the input), `output`, `image`, `content` and `prompt` (anything that
    identifies them, such as a hash), `fingerprint` (the same for raw outputs), `cluster`,
    `repeat`, and `status`, which says how an item failed (blank, error, refused, truncated,
    unparsed). `label` and `prediction` are text too, except in regression.

    Numeric columns: `cost`, `confidence` (in the predicted class) and, for two classes,
    `probability` of the positive one and `margin` (any score that is higher for it).

    The rest come in groups, named `GROUP:NAME`: each `score` (NaN where the item has none), each
    `field` to slice by, and each `rater`.
    """

    frame: pd.DataFrame
    _encoded: dict[str, tuple[Indices, Column]] = field(default_factory=dict, init=False)
    _levels: dict[str, ranking.Levels | None] = field(default_factory=dict, init=False)
    _hashed: dict[str, NDArray[np.uint64]] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.frame)

    def __contains__(self, column: str) -> bool:
        return column in self.frame

    def __getitem__(self, column: str) -> Column:
        return self.frame[column]

    def names(self, group: Group) -> list[str]:
        prefix = f"{group}:"
        return [name.removeprefix(prefix) for name in self.frame.columns if name.startswith(prefix)]

    def score(self, name: str) -> Floats:
        return floats(self.frame[f"score:{name}"])

    def encoded(self, column: str) -> tuple[Indices, Column]:
        """A column's values by number, and the distinct values."""
        if column not in self._encoded:
            (codes,), values = encode(self[column])
            self._encoded[column] = codes, values
        return self._encoded[column]

    def equals(self, column: str, value: str) -> Bools:
        """For a column with few values, quicker than comparing its text again."""
        codes, values = self.encoded(column)
        return same(values, value)[codes]

    def levels(self, positive: str) -> ranking.Levels | None:
        """The items that have a label and a margin, ranked by the margin."""
        if positive not in self._levels:
            known = self.take(filled(self["margin"]) & filled(self["label"]))
            is_positive, margin = known.equals("label", positive), floats(known["margin"])
            self._levels[positive] = ranking.levels(is_positive, margin)
        return self._levels[positive]

    @property
    def id_hashes(self) -> NDArray[np.uint64]:
        # Before Python 3.12, a `cached_property` makes all threads wait for one another.
        if "id" not in self._hashed:
            self._hashed["id"] = hashes(self["id"])
        return self._hashed["id"]

    def take(self, rows: Bools | Indices) -> "Items":
        if rows.dtype == np.bool_ and rows.all():
            return self
        at = np.flatnonzero(rows) if rows.dtype == np.bool_ else rows
        if len(at) == len(self) and (np.diff(at) == 1).all():
            return self
        return Items(self.frame.take(at).reset_index(drop=True))

    def ids(self, rows: Bools) -> tuple[str, ...]:
        """The distinct ids of some rows."""
        return tuple(self["id"][rows].unique().tolist())


@dataclass(frozen=True)
class Setting:
    """One fact about how outputs were made. `aspect` is a key of `aspects.ASPECTS`.

    `origin` is the file that lists the settings, in which an absent key means "not set". It is None
    for a fact that was only noticed, such as a constant column.
    """

    key: str
    value: Any
    aspect: str
    origin: Path | None = None
    task: str = ""


@dataclass(frozen=True)
class Total:
    """A figure that a file reports. `score` names the per-item score that it claims to average."""

    name: str
    value: float
    origin: Path
    stderr: float | None = None
    n: int | None = None
    task: str = ""
    score: str | None = None


@dataclass(frozen=True, eq=False)
class Evaluation:
    """One checkpoint on one set of items. `items` is None where only totals were saved."""

    name: str
    path: Path
    format: str
    metric: str
    items: Items | None = None
    totals: tuple[Total, ...] = ()
    settings: tuple[Setting, ...] = ()
    # The metrics whose direction the format states.
    higher_is_better: Mapping[str, bool] = field(default_factory=dict)
    # The classes of a classifier. Of two, the second is the positive one.
    classes: tuple[str, ...] = ()
    # The harness's tasks. Of several, ids read `TASK/ID` and there is a field `task`.
    tasks: tuple[str, ...] = ()
    # How many items there should be, where the file says so.
    expected: int | None = None
    cost_unit: str = ""
    ids_are_rows: bool = False
    # False when `metric` describes the outputs (their length) without judging them.
    measures_quality: bool = True
    # Statuses that the benchmark defines as wrong answers.
    counted_failures: frozenset[str] = frozenset()
    # Other files that were read as part of this one.
    covers: tuple[Path, ...] = ()
    warnings: tuple[Notice, ...] = ()
    guesses: tuple[Guess, ...] = ()

    @property
    def positive(self) -> str:
        """The positive one of two classes, or else nothing."""
        return self.classes[1] if len(self.classes) == 2 else ""


@dataclass(frozen=True, eq=False)
class Arm:
    """One side of a comparison: a checkpoint, or the seeds of a recipe.

    Of a series of `checkpoints`, each with its step, the last is the one that is compared.
    """

    name: str
    evaluations: tuple[Evaluation, ...]
    argument: str = ""
    checkpoints: tuple[tuple[int, Evaluation], ...] = ()

    @property
    def first(self) -> Evaluation:
        return self.evaluations[0]
