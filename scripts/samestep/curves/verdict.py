"""How far the evidence goes. A winner needs everything; anything less says what is missing."""

from collections.abc import Sequence
from dataclasses import dataclass

from samestep.curves import seeds
from samestep.curves.changes import ARTIFACTS
from samestep.curves.result import Row
from samestep.curves.rows import values_of
from samestep.notices import Notice, Verdict
from samestep.stats import ALPHA, holm
from samestep.wording import count, number

# For each warning that stands in the way of a winner: the other explanation, and the cure.
_CONFOUNDERS = {
    "schedule-mismatch": (
        "the runs are at different points of their schedules",
        "Train both with the same schedule length, and compare them at its end. If the length is "
        "the experiment, compare with --at final and weigh the gain against the cost.",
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
        "Compare at one position, or give both the same budget.",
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
        "the arm that leads lost more of its seeds, and only survivors are averaged",
        "Find out why those seeds failed (samestep diagnose), and run them again.",
    ),
}


@dataclass(frozen=True)
class Case:
    """Everything that the verdict rests on.

    `deciding` are the target rows that have a say, the leading one first. `unsettled` says why the
    position is not the end of training, and is None for finished equal budgets or converged runs.
    """

    deciding: Sequence[Row]
    obstacles: Sequence[Notice]
    unsettled: str | None
    no_target: str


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
    tested = [row for row in rows if row.estimate is not None]
    p_values = [row.estimate.p_value if row.estimate else 1.0 for row in rows]
    clear = [row for row, p in zip(rows, holm(p_values), strict=True) if p < ALPHA]
    gap = bool(clear) if tested else any(row.delta for row in rows)
    codes = [code for code in _CONFOUNDERS if any(notice.code == code for notice in case.obstacles)]
    cures = tuple(dict.fromkeys(_CONFOUNDERS[code][1] for code in codes))
    doubts = _doubts(case, clear, p_values)
    to_settle = (*cures, *(cure for _, cure in doubts if cure))
    if gap and codes:
        artifacts = [code for code in codes if code in ARTIFACTS]
        causes = _clauses([_CONFOUNDERS[code][0] for code in artifacts or codes])
        if artifacts:
            return Verdict(
                "artifact",
                f"The two numbers do not measure the same thing: {causes}.",
                to_settle=cures,
            )
        return Verdict(
            "confounded", f"Something else could explain the gap: {causes}.", to_settle=to_settle
        )
    if doubts:
        reason = _clauses([doubt for doubt, _ in doubts])
        return Verdict("inconclusive", f"Cannot tell yet: {reason}.", to_settle=to_settle)
    return _strong(next(row for row in clear if row.leader), len(rows))


def _clauses(clauses: Sequence[str]) -> str:
    return ", and ".join(filter(None, ["; ".join(clauses[:-1]), clauses[-1]]))


def _doubts(case: Case, clear: Sequence[Row], p_values: Sequence[float]) -> list[tuple[str, str]]:
    """What is missing for a winner, each with what would supply it."""
    rows, found = case.deciding, []
    lead = rows[0]
    if case.unsettled:
        planned = any(
            item.code in ("schedule-mismatch", "unequal-budgets") for item in case.obstacles
        )
        found.append(
            (
                case.unsettled,
                "" if planned else "Compare again when both have finished the same budget.",
            )
        )
    voiced = [
        row
        for row, p in zip(rows, p_values, strict=True)
        if row.leader and (p < ALPHA or row.estimate is None)
    ]
    if len({row.leader for row in voiced}) > 1 and any(row.estimate for row in rows):
        against = next(row for row in voiced if row.leader != voiced[0].leader)
        found.append(
            (
                f"the targets disagree ({voiced[0].metric} against {against.metric})",
                "Decide which metric matters, and name it with --metric.",
            )
        )
    if all(row.estimate is None for row in rows):
        if min(len(lead.run.seeds), len(lead.baseline.seeds)) > 1 and not lead.across_tasks:
            found.append(
                (
                    "the seeds do not vary, so their spread is unknown",
                    "Check that the seed takes effect, or evaluate on more items.",
                )
            )
        else:
            found.append(
                (
                    "one seed each cannot tell a recipe from luck",
                    "Run 3 seeds of each, or give the spread between seeds with --seed-sd.",
                )
            )
    elif not clear:
        tests = f", allowing for {len(rows)} targets" if len(rows) > 1 else ""
        found.append((f"the gap is within seed noise{tests}", _more_seeds(rows, p_values)))
    elif not any(row.leader for row in clear):
        found.append(
            (
                f"it is not known which way {clear[0].metric} is better",
                f"Pass --higher or --lower {clear[0].metric}.",
            )
        )
    return found


def _more_seeds(rows: Sequence[Row], p_values: Sequence[float]) -> str:
    row = min((row for row in rows if row.estimate), key=lambda row: p_values[rows.index(row)])
    assert row.estimate is not None
    if row.across_tasks:
        return "Run more seeds on each task."
    sizes = len(values_of(row.run)), len(values_of(row.baseline))
    needed = seeds.seeds_needed(row.estimate, sizes, len(rows))
    if needed is None:
        return (
            f"A gap this small would take over {seeds.MOST_SEEDS} seeds of each. Treat the two as "
            "tied, and choose on cost."
        )
    more = sum(max(needed - size, 0) for size in sizes)
    return (
        f"About {needed} seeds of each ({count(more, 'more run')}) would show a gap of this size "
        f"on {row.metric}, if it is real."
    )


def _strong(row: Row, targets: int) -> Verdict:
    assert row.estimate is not None
    if row.covers == "seeds":
        basis = (
            f"over {len(row.run.seeds)} and {len(row.baseline.seeds)} "
            f"{'runs' if row.across_tasks else 'seeds'}"
        )
    else:
        sizes = len(values_of(row.run)), len(values_of(row.baseline))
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
