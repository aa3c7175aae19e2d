"""What `eval` finds, as plain values. Renderers only display these."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from samestep.evals.stats.calibration import Calibration
from samestep.evals.stats.paired import Interval
from samestep.evals.stats.ranking import Sweep
from samestep.notices import Guess, Notice, Verdict

Cost = Literal["no new runs", "part of an evaluation", "an evaluation", "new data", "training"]
COSTS: tuple[Cost, ...] = (
    "no new runs",
    "part of an evaluation",
    "an evaluation",
    "new data",
    "training",
)


@dataclass(frozen=True)
class Action:
    """Something to do next. `ids` are all the items that it is about."""

    text: str
    cost: Cost
    ids: tuple[str, ...] = ()


@dataclass(frozen=True)
class Check:
    name: str
    status: Literal["passed", "failed", "unknown"]


@dataclass(frozen=True)
class Change:
    """A setting that differs. A `hidden` one could explain a gap; a `minor` one is only noted."""

    aspect: str
    key: str
    candidate: Any
    baseline: Any
    role: Literal["intended", "hidden", "minor"]


@dataclass(frozen=True)
class Row:
    """One more figure for both sides: another metric, another choice of items, or a saved total."""

    name: str
    candidate: float | None
    baseline: float | None = None
    delta: float | None = None
    interval: Interval | None = None
    p_value: float | None = None
    n: int | None = None
    higher_is_better: bool = True
    task: str = ""


@dataclass(frozen=True)
class Slice:
    """The items with one value in one column. With no baseline, `delta` is against all the rest."""

    column: str
    value: str
    metric: str
    n: int
    candidate: float
    baseline: float | None
    delta: float
    interval: Interval | None
    p_value: float | None
    p_adjusted: float | None = None
    regressed: bool = False
    improved: bool = False
    fixed: int | None = None
    broken: int | None = None


@dataclass(frozen=True)
class ClassRow:
    name: str
    n: int
    precision: float | None
    recall: float
    f1: float


@dataclass(frozen=True)
class Confusion:
    label: str
    prediction: str
    n: int


@dataclass(frozen=True)
class Classifier:
    """`matrix` has a row for each label and a column for each prediction, if classes are few."""

    classes: tuple[ClassRow, ...]
    majority_share: float
    confusions: tuple[Confusion, ...] = ()
    matrix: tuple[tuple[int, ...], ...] | None = None
    positive: str | None = None
    false_negatives: int | None = None
    false_positives: int | None = None
    sweep: Sweep | None = None
    calibration: Calibration | None = None


@dataclass(frozen=True)
class Spending:
    unit: str
    per_item: float
    per_correct: float | None


@dataclass(frozen=True)
class Agreement:
    """Two raters. `table` counts their answers, the first rater's by row."""

    first: str
    second: str
    n: int
    raw: float
    kappa: float | None
    interval: Interval | None
    answers: tuple[str, ...]
    table: tuple[tuple[int, ...], ...]


@dataclass(frozen=True)
class Checkpoints:
    """One run's checkpoints on the same items. `near_best` is the mean of the best's neighbours."""

    steps: tuple[int, ...]
    values: tuple[float, ...]
    best_step: int
    best: float
    last: float
    near_best: float
    best_minus_last: float
    interval: Interval | None


@dataclass(frozen=True)
class Side:
    """`value` is on the common items, and `own_value` on every row of the side's own files."""

    name: str
    files: tuple[Path, ...]
    format: str
    value: float
    interval: Interval | None = None
    n_items: int | None = None
    own_value: float | None = None
    repeats: int = 1
    failures: dict[str, int] = field(default_factory=dict)
    seeds: tuple[float, ...] = ()
    checkpoints: Checkpoints | None = None
    cost: Spending | None = None
    classifier: Classifier | None = None
    agreement: tuple[Agreement, ...] = ()
    alpha: float | None = None


@dataclass(frozen=True)
class Answer:
    score: float
    prediction: str
    output: str
    failure: str
    confidence: float | None


@dataclass(frozen=True)
class Example:
    kind: Literal["fixed", "broken", "still wrong", "better", "worse", "wrong", "changed"]
    id: str
    text: str
    label: str
    image: Path | None
    candidate: Answer
    baseline: Answer | None


@dataclass(frozen=True)
class Comparison:
    """One candidate against the baseline, or alone. `delta` is candidate minus baseline."""

    metric: str
    higher_is_better: bool | None
    candidate: Side
    baseline: Side | None
    verdict: Verdict
    n_common: int | None = None
    delta: float | None = None
    interval: Interval | None = None
    p_value: float | None = None
    p_adjusted: float | None = None
    method: str | None = None
    fixed: int | None = None
    broken: int | None = None
    clusters: int | None = None
    detectable: float | None = None
    practical: Literal["matters", "negligible", "unknown"] | None = None
    readings: tuple[Row, ...] = ()
    other_metrics: tuple[Row, ...] = ()
    totals: tuple[Row, ...] = ()
    slices: tuple[Slice, ...] = ()
    slice_correction: Literal["Holm", "Benjamini-Hochberg"] | None = None
    checks: tuple[Check, ...] = ()
    changes: tuple[Change, ...] = ()
    examples: tuple[Example, ...] = ()
    missing: tuple[str, ...] = ()
    next_actions: tuple[Action, ...] = ()
    warnings: tuple[Notice, ...] = ()


@dataclass(frozen=True)
class Report:
    """`comparisons` are best first. `ranking` says whether the first can be told from the next."""

    comparisons: tuple[Comparison, ...]
    ranking: str | None
    warnings: tuple[Notice, ...]
    guesses: tuple[Guess, ...]

    @property
    def lead(self) -> Comparison:
        return self.comparisons[0]
