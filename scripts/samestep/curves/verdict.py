"""How far the evidence goes. A winner needs everything; anything less says what is missing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from samestep.curves import seeds
from samestep.curves.changes import ARTIFACTS
from samestep.curves.fairness import Doubt
from samestep.curves.result import Row
from samestep.curves.rows import values_of
from samestep.notices import Notice, Verdict
from samestep.stats import ALPHA, holm
from samestep.wording import count, duration, number

# For each warning that stands in the way of a winner: the other explanation, and the cure.
_CONFOUNDERS = {
    "schedule-mismatch": (
        "the runs are at different points of their schedules",
        "Train both with the same schedule length, and compare them at its end. If the length is "
        "the experiment, --at final shows what the extra training bought.",
    ),
    "batch-mismatch": (
        "a step is not the same amount of training in both",
        "Compare on --axis samples, tokens or epoch. If the logs have none, put the batch size "
        "in each run's config.",
    ),
    "hardware-mismatch": (
        "the runs had different numbers of GPUs",
        "Compare on --axis samples or tokens, or time both on the same hardware.",
    ),
    "axis-mismatch": ("the steps count different things", "Log the training step in both runs."),
    "unequal-budgets": (
        "the runs had different amounts of training",
        "Give both the same budget. If the length is the experiment, weigh the gap against its "
        "cost.",
    ),
    "unequal-evaluations": (
        "the run that leads had more checkpoints to pick its best from",
        "Compare with --at final, or evaluate both equally often.",
    ),
    "config-mismatch": (
        "the configs differ in more than the intended change",
        "Name the intended changes with --vary, and rerun with the other settings equal.",
    ),
    "data-mismatch": (
        "the data differ",
        "Score both on one held-out set. If they already are and the training data is the "
        "experiment, name it with --vary.",
    ),
    "eval-size-mismatch": (
        "the evaluations differ in size",
        "Evaluate both checkpoints on the same items.",
    ),
    "split-mismatch": (
        "different data were scored",
        "Evaluate both checkpoints on the same items.",
    ),
    "metric-mismatch": (
        "the metric is defined differently",
        "Score both checkpoints with one definition.",
    ),
    "tokenizer-mismatch": ("the tokenizers differ", "Compare bits per byte, or a task score."),
    "task-mismatch": (
        "the arms ran different tasks",
        "Run both on the same tasks, with as many seeds on each.",
    ),
    "mixed-group": ("a group mixes recipes", "Narrow the glob to runs that differ only in seed."),
    "duplicate-seeds": (
        "a group holds copies of one run",
        "Remove the copies, and check that the seed takes effect.",
    ),
    "incomplete": (
        "part of a history is missing",
        "Read the run again once the tracker has all of it.",
    ),
    "survivor-bias": (
        "the arm that leads lost more of its seeds and is averaged over the survivors",
        "Find out why those seeds failed (samestep diagnose), and run them again.",
    ),
}
_DIAGNOSE = "First find out why one of them makes no progress (samestep diagnose)."


@dataclass(frozen=True)
class Case:
    """Everything that the verdict rests on.

    `deciding` are the target rows that have a say, the leading one first. `unsettled` says why the
    position is not the end of training, and is None for finished equal budgets or converged runs.
    Advice on more seeds allows for a `family` of comparisons, and knows a whole run's `seconds`.
    """

    deciding: Sequence[Row]
    obstacles: Sequence[Notice]
    unsettled: Doubt | None
    no_target: str
    # One arm has made no progress, which more seeds would only repeat.
    stuck: bool = False
    family: int = 1
    seconds: float | None = None


def beyond_noise(rows: Sequence[Row]) -> list[Row]:
    """The rows whose gap exceeds seed noise, allowing for their number."""
    adjusted = holm([_p_value(row) for row in rows])
    return [row for row, p in zip(rows, adjusted, strict=True) if p < ALPHA]


def _p_value(row: Row) -> float:
    return row.estimate.p_value if row.estimate else 1.0


def judge(case: Case) -> Verdict:
    rows = case.deciding
    if not rows:
        return Verdict(
            "inconclusive",
            f"{case.no_target}, and proxy metrics alone cannot name a winner.",
            to_settle=(
                "Evaluate both runs on a held-out task at one position, or name the metric that "
                "matters with --target.",
            ),
        )
    clear = beyond_noise(rows)
    gap = bool(clear) if any(row.estimate for row in rows) else any(row.delta for row in rows)
    codes = [code for code in _CONFOUNDERS if any(notice.code == code for notice in case.obstacles)]
    cures = tuple(dict.fromkeys(_CONFOUNDERS[code][1] for code in codes))
    doubts = list(_doubts(case, clear))
    # Waiting does not help runs that were planned to differ in length.
    planned = bool({"schedule-mismatch", "unequal-budgets"} & set(codes))
    to_settle = (*cures, *(item.cure for item in doubts if not planned or item != case.unsettled))
    to_settle = (_DIAGNOSE,) * case.stuck + to_settle
    if gap and (artifacts := [code for code in codes if code in ARTIFACTS]):
        causes = _clauses([_CONFOUNDERS[code][0] for code in artifacts])
        reason = f"The two numbers do not measure the same thing: {causes}."
        return Verdict("artifact", reason, to_settle=cures)
    if gap and codes:
        causes = _clauses([_CONFOUNDERS[code][0] for code in codes])
        reason = f"Something else could explain the gap: {causes}."
        return Verdict("confounded", reason, to_settle=to_settle)
    if doubts:
        reason = f"Cannot tell yet: {_clauses([doubt.reason for doubt in doubts])}."
        return Verdict("inconclusive", reason, to_settle=to_settle)
    return _strong(next(row for row in clear if row.leader), len(rows))


def _clauses(clauses: Sequence[str]) -> str:
    return ", and ".join(filter(None, ["; ".join(clauses[:-1]), clauses[-1]]))


def _doubts(case: Case, clear: Sequence[Row]) -> Iterator[Doubt]:
    rows, lead = case.deciding, case.deciding[0]
    tested = [row for row in rows if row.estimate]
    if case.unsettled:
        yield case.unsettled
    # A lesser score cannot name a winner that is behind on the leading one, however slightly.
    voiced = [
        row
        for row in rows
        if row.leader and (row is lead or row.estimate is None or _p_value(row) < ALPHA)
    ]
    against = next((row for row in voiced if row.leader != voiced[0].leader), None)
    if against and tested:
        yield Doubt(
            f"the targets disagree ({voiced[0].metric} against {against.metric})",
            "Decide which metric matters, and name it with --metric.",
        )
    if not tested:
        yield _unknown_noise(lead, case)
    elif not clear:
        tests = f", allowing for {len(rows)} targets" if len(rows) > 1 else ""
        cure = more_seeds(min(tested, key=_p_value), len(rows) * case.family, case.seconds)
        yield Doubt(f"the gap is within seed noise{tests}", cure)
    elif not any(row.leader for row in clear):
        yield Doubt(
            f"it is not known which way {clear[0].metric} is better",
            f"Pass --higher or --lower {clear[0].metric}.",
        )


def _unknown_noise(row: Row, case: Case) -> Doubt:
    if row.across_tasks:
        return Doubt(
            "the spread between seeds is not known on every task", "Run 3 seeds on each task."
        )
    if max(_sizes(row)) > 1:
        return Doubt(
            "the seeds do not vary, so their spread is unknown",
            "Check that the seed takes effect, or evaluate on more items.",
        )
    # In a family, the baseline's new seeds would be counted once for each comparison.
    more = f" ({_more_runs(row, 3, case.seconds)})" if case.family == 1 else ""
    return Doubt(
        "one seed each cannot tell a recipe from luck",
        f"Run 3 seeds of each{more}, or give the spread between seeds with --seed-sd.",
    )


def more_seeds(row: Row, tests: int, seconds: float | None = None) -> str:
    """What it would take to show the row's gap, as one of so many `tests`."""
    assert row.estimate is not None
    if row.across_tasks:
        return "Run more seeds on each task."
    needed = seeds.seeds_needed(row.estimate, _sizes(row), tests)
    if needed is None:
        return (
            f"A gap this small would take over {seeds.MOST_SEEDS} seeds of each. Treat the two as "
            "tied, and choose on cost."
        )
    return (
        f"About {needed} seeds of each ({_more_runs(row, needed, seconds)}) would show a gap of "
        f"this size on {row.metric}, if it is real."
    )


def _sizes(row: Row) -> tuple[int, int]:
    return len(values_of(row.run)), len(values_of(row.baseline))


def _more_runs(row: Row, each: int, seconds: float | None) -> str:
    more = sum(max(each - size, 0) for size in _sizes(row))
    return count(more, "new run") + (
        f", about {duration(more * seconds)} in all" if seconds else ""
    )


def _strong(row: Row, targets: int) -> Verdict:
    assert row.estimate is not None
    if row.covers == "seeds":
        basis = (
            f"over {len(row.run.seeds)} and {len(row.baseline.seeds)} "
            f"{'runs' if row.across_tasks else 'seeds'}"
        )
    else:
        sizes = _sizes(row)
        spread = number(row.estimate.se / (1 / sizes[0] + 1 / sizes[1]) ** 0.5, 3)
        basis = (
            f"assuming that both recipes vary between seeds with a standard deviation of {spread}"
        )
    allowing = f", allowing for {targets} targets" if targets > 1 else ""
    return Verdict(
        "strong",
        f"The gap on {row.metric} exceeds seed noise {basis}{allowing}.",
        row.leader,
        row.covers,
    )
