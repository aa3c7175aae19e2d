"""What a sweep shows, each finding with its evidence, and what to do next, each with its reason."""

import statistics
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from samestep.configs import diff
from samestep.curves.sweep.column import Column
from samestep.curves.sweep.field import Field
from samestep.curves.sweep.ranking import Entry, Ranking, rank
from samestep.wording import count, listing, number, position, signed

_MOST_SETTINGS = 3


@dataclass(frozen=True)
class Statement:
    """A finding and its evidence, or a recommendation and its reason."""

    claim: str
    because: str


@dataclass(frozen=True)
class Report:
    """`proxy` and `downstream` are the two metrics of the results table."""

    ranking: Ranking
    runs: int
    started: tuple[float, float] | None
    proxy: Column | None
    downstream: Column | None
    findings: tuple[Statement, ...]
    recommendations: tuple[Statement, ...]


def report(field: Field, price: float | None = None) -> Report:
    ranking = rank(field, price)
    runs = field.runs
    starts = [run.started for run in runs if run.started]
    return Report(
        ranking=ranking,
        runs=len(runs),
        started=(min(starts), max(starts)) if starts else None,
        proxy=_column(field, "proxy"),
        downstream=_column(field, "target"),
        findings=tuple(_findings(ranking)),
        recommendations=tuple(_recommendations(ranking)),
    )


def _column(field: Field, role: str) -> Column | None:
    if field.main.metric.role == role:
        return field.main
    metrics = [metric for metric in field.metrics if metric.role == role]
    return (
        field.column(min(metrics, key=lambda metric: metric.keys.count(None))) if metrics else None
    )


def where(field: Field) -> str:
    """`at epoch 30`, or `by their own best values`."""
    if field.main.position is None or field.mode == "best":
        unequal = any(notice.code == "unequal-budgets" for notice in field.warnings)
        return f"by their own {field.mode} values" + " from unequal budgets" * unequal
    return f"at {position(field.axis, field.main.position)}"


def _findings(ranking: Ranking) -> Iterator[Statement]:
    field, (best, *others) = ranking.field, ranking.entries
    metric, at = field.main.metric.name, where(field)
    if others:
        tied = [entry.name for entry in ranking.tied_for_first]
        lead = f"{listing(tied, 4)} are tied for first" if len(tied) > 1 else f"{best.name} leads"
        gap = signed(best.value - others[0].value)
        yield Statement(
            f"{lead} on {metric} {at}.",
            f"{best.name} has {number(best.value)} and {others[0].name} {number(others[0].value)} "
            f"{at} ({gap}). {ranking.verdict.reason}",
        )
    for leader in ranking.leaders:
        if (
            leader.cell.name not in (entry.name for entry in ranking.tied_for_first)
            and leader.position is not None
        ):
            there = position(field.axis, leader.position)
            yield Statement(
                f"On {leader.metric}, {leader.cell.name} is first instead at {there}.",
                f"It has {number(leader.cell.value)} there. That metric is a {leader.role}.",
            )
            break
    yield from _by_setting(ranking)
    if (cheap := ranking.most_efficient) is not None and cheap is not best:
        hours = number(cheap.cost.gpu_hours_at_position, 3)
        yield Statement(
            f"{cheap.name} gains the most for each GPU-hour.",
            f"It has {number(cheap.value)} {at}, after {hours} GPU-hours.",
        )
    if field.apart:
        reasons = listing((f"{item.arm.name} {item.reason}" for item in field.apart), 4)
        yield Statement(f"{count(len(field.apart), 'run')} could not be ranked.", f"{reasons}.")
    if odd := [entry for entry in ranking.entries if entry.anomalies]:
        seen = listing((f"{entry.name} ({', '.join(entry.anomalies)})" for entry in odd), 4)
        yield Statement(f"Something went wrong in {count(len(odd), 'ranked run')}.", f"{seen}.")


def _by_setting(ranking: Ranking) -> Iterator[Statement]:
    """Settings whose values each occur in several runs, those that move the median most first."""
    field, found = ranking.field, []
    for key in field.varied:
        levels: dict[object, list[Entry]] = {}
        for entry in ranking.entries:
            levels.setdefault(diff.normal(entry.settings[key]), []).append(entry)
        if len(levels) < 2 or min(map(len, levels.values())) < 2:
            continue
        medians = [
            (statistics.median(entry.value for entry in level), level) for level in levels.values()
        ]
        medians.sort(
            key=lambda item: item[0], reverse=bool(field.main.metric.meaning.higher_is_better)
        )
        shown = (
            f"{number(median)} ({key}={level[0].settings[key]}, {count(len(level), field.noun)})"
            for median, level in medians
        )
        statement = Statement(
            f"Runs with {key}={medians[0][1][0].settings[key]} have the best median "
            f"{where(field)}.",
            f"The medians {where(field)} are {listing(shown, 5)}. This describes the sweep and is "
            "not a test.",
        )
        found.append((abs(medians[0][0] - medians[-1][0]), statement))
    yield from (
        statement for _, statement in sorted(found, key=lambda item: -item[0])[:_MOST_SETTINGS]
    )


def _recommendations(ranking: Ranking) -> Iterator[Statement]:
    verdict, field, best = ranking.verdict, ranking.field, ranking.entries[0]
    if verdict.winner is not None:
        yield Statement(f"Use {verdict.winner}.", verdict.reason)
    elif verdict.to_settle:
        front = ranking.tied_for_first if len(ranking.tied_for_first) > 1 else ranking.entries[:2]
        names = listing((entry.name for entry in front), 4)
        yield Statement(
            f"Before choosing among {names}: {' '.join(verdict.to_settle)}", verdict.reason
        )
    for key, value in best.settings.items():
        tried = Counter(diff.normal(entry.settings[key]) for entry in ranking.entries)
        numbers = sorted(item for item in tried if isinstance(item, float))
        if (
            len(numbers) == len(tried) > 2
            and diff.normal(value) in (numbers[0], numbers[-1])
            and value
        ):
            side = "below" if diff.normal(value) == numbers[0] else "above"
            yield Statement(
                f"Try {key} {side} {value}.",
                f"The first run {where(field)} is at the edge of the range that was tried.",
            )
    broken = [item.arm.name for item in field.apart if item.broken]
    if broken := broken + [entry.name for entry in ranking.entries if entry.anomalies]:
        yield Statement(
            f"Run samestep diagnose on {listing(broken, 4)}.",
            "A setting that fails for a reason that can be mended has not had a fair trial.",
        )
