"""What a comparison found. Renderers show these and compute nothing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from samestep.curves.align import Method
from samestep.curves.budget import Budget
from samestep.curves.changes import Change
from samestep.curves.dynamics import Jitter, Trend
from samestep.curves.metric_names import Role
from samestep.curves.projection import Projection
from samestep.curves.schedule import Phase
from samestep.curves.seeds import Covers
from samestep.curves.strand import Strand
from samestep.model import Axis
from samestep.notices import Guess, Notice, Verdict
from samestep.stats import Estimate

Mode = Literal["aligned", "final", "best"]


@dataclass(frozen=True)
class Seed:
    """One run's part in a group's value."""

    name: str
    id: str
    value: float
    position: float
    method: Method


@dataclass(frozen=True)
class Cell:
    """One arm's value of one metric, and where it comes from.

    `key` is the arm's own spelling. `logged_at` has the logged positions that the value rests on,
    and `at` its position on every axis that is known. The value was multiplied by `scale`, and
    `epoch_shift` was added to the logged epoch. For a group it is the mean of `seeds`.
    """

    name: str
    id: str
    value: float | None
    method: Method | Literal["not yet", "not logged"]
    key: str | None = None
    position: float | None = None
    logged_at: tuple[float, ...] = ()
    at: Mapping[Axis, float] = field(default_factory=dict)
    epoch_shift: int = 0
    scale: float = 1
    seeds: tuple[Seed, ...] = ()
    sd: float | None = None


@dataclass(frozen=True)
class Row:
    """One metric. `delta` is run minus baseline, and None where the two cannot be subtracted."""

    metric: str
    role: Role
    higher_is_better: bool | None
    position: float | None
    run: Cell
    baseline: Cell
    delta: float | None = None
    estimate: Estimate | None = None
    covers: Covers | None = None
    # One of a large family, such as a score for each class.
    detail: bool = False
    # The values are interquartile means over the tasks of a suite.
    across_tasks: bool = False

    @property
    def interval(self) -> tuple[float, float] | None:
        return None if self.estimate is None else self.estimate.interval()

    @property
    def leader(self) -> str | None:
        """The arm that is ahead on this row. That does not make it the winner."""
        if not self.delta or self.higher_is_better is None:
            return None
        return self.run.name if (self.delta > 0) == self.higher_is_better else self.baseline.name


@dataclass(frozen=True)
class Standing:
    """An arm as a whole. `reached` is as far as all its seeds have come."""

    name: str
    id: str
    source: str
    address: str
    state: str
    reached: float
    budget: Budget | None
    seeds: int
    crashed_seeds: int
    phase: Phase | None
    # How many settings its config has.
    settings: int


@dataclass(frozen=True)
class Mark:
    position: float
    value: float
    at: Mapping[Axis, float]


@dataclass(frozen=True)
class History:
    """One arm's curve of one metric, in the units of its row.

    `tail` has its last five points, and `tail_at_position` those up to the comparison's position.
    `tried` is the number of points among which `best` is the best. A curve that is `annealed`
    is flat because its learning rate is near zero, and a longer schedule might go further.
    """

    name: str
    metric: str
    tail: tuple[Mark, ...]
    tail_at_position: tuple[Mark, ...]
    best: Mark | None
    tried: int
    trend: Trend
    annealed: bool


@dataclass(frozen=True)
class Lag:
    """`ahead` had the value that `behind` has now at `position`."""

    ahead: str
    behind: str
    value: float
    position: float


@dataclass(frozen=True)
class Outlook:
    """The leading metric over time. A projection is None where there is nothing to catch."""

    metric: str
    jitter: Jitter | None = None
    lag: Lag | None = None
    overtakes: Projection | None = None
    reaches_final: Projection | None = None
    # The gap between the last values, where it has the other sign than the aligned one.
    unaligned_delta: float | None = None


@dataclass(frozen=True)
class Suite:
    """The interquartile mean of the scores that one run logs for several tasks."""

    metrics: tuple[str, ...]
    position: float | None
    run: float
    baseline: float
    delta: float


@dataclass(frozen=True)
class Comparison:
    """`position` is None where each arm is read at a place of its own, as with `--at final`."""

    axis: Axis
    position: float | None
    mode: Mode
    window: int | None
    run: Standing
    baseline: Standing
    rows: tuple[Row, ...]
    # The row that the reading speaks of: the deciding target, or else the first proxy.
    lead: Row | None
    histories: tuple[History, ...]
    outlook: Outlook | None
    suite: Suite | None
    config: tuple[Change, ...]
    verdict: Verdict
    # The curves of the leading target and the leading proxy, for a plot.
    panels: tuple[tuple[Row, Sequence[Strand]], ...] = field(repr=False)
    warnings: tuple[Notice, ...]
    guesses: tuple[Guess, ...]

    def row(self, metric: str) -> Row:
        """The row of a metric, in either arm's spelling."""
        for row in self.rows:
            if metric in (row.run.key, row.baseline.key):
                return row
        raise KeyError(metric)
