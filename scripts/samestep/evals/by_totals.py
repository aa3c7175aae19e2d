"""The study of evaluations that saved only totals. Without items, noise is mostly unknown."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from samestep import wording
from samestep.errors import SamestepError
from samestep.evals import checkpoints, measures, metric_names
from samestep.evals.integrity import checks, provenance, settings
from samestep.evals.integrity.audit import Audit, Finding
from samestep.evals.measures import Measure
from samestep.evals.model import Arm, Evaluation, Total
from samestep.evals.options import Options
from samestep.evals.pairing import Outcome, across_seeds
from samestep.evals.readers.harness import find_score
from samestep.evals.results import Action, Row, Side
from samestep.evals.stats.paired import Difference
from samestep.evals.study import Study
from samestep.notices import Guess
from samestep.stats import Estimate

Key = tuple[str, str]
Table = dict[Key, list[Total]]


def _table(evaluations: Sequence[Evaluation]) -> Table:
    """For each task and metric that every seed reports, each seed's figure."""
    each = [{(total.task, total.name): total for total in one.totals} for one in evaluations]
    return {key: [own[key] for own in each] for key in each[0] if all(key in own for own in each)}


def _counterpart(key: Key, table: Table) -> Key | None:
    alike = (
        k for k in table if k[0] == key[0] and metric_names.stem(k[1]) == metric_names.stem(key[1])
    )
    return key if key in table else next(alike, None)


def _outcome(first: Sequence[Total], second: Sequence[Total]) -> Outcome:
    candidate, baseline = (tuple(total.value for total in side) for side in (first, second))
    across, covers = across_seeds(candidate, baseline)
    alone = Difference(float(np.mean(candidate) - np.mean(baseline)), "totals, not tested")
    errors = first[0].stderr, second[0].stderr
    if errors[0] and errors[1]:
        interval = Estimate(alone.delta, math.hypot(errors[0], errors[1]), math.inf).interval()
        alone = replace(alone, method="totals, with an unpaired interval", interval=interval)
    return Outcome(candidate, baseline, across or alone, alone, first[0].n, covers)


def reported_rows(candidate: Arm, baseline: Arm | None) -> tuple[Row, ...]:
    """Every figure that the files themselves report."""
    ours, theirs = _table(candidate.evaluations), _table(baseline.evaluations) if baseline else {}
    rows, matched = [], set()
    for (task, name), totals in ours.items():
        higher = measures.direction(candidate.first, name)
        if other := _counterpart((task, name), theirs):
            rows.append(_outcome(totals, theirs[other]).row(name, higher, task))
            matched.add(other)
        else:
            rows.append(Row(name, _mean(totals), n=totals[0].n, higher_is_better=higher, task=task))
    rest = (key for key in theirs if key not in matched)
    return (*rows, *(Row(name, None, _mean(theirs[task, name]), task=task) for task, name in rest))


def _mean(totals: Sequence[Total]) -> float:
    return float(np.mean([total.value for total in totals]))


def _headline(table: Table, name: str, tasks: set[str]) -> tuple[str, list[Total]]:
    """The overall figure; failing that, the plain mean of the tasks that both sides have."""
    if ("", name) in table:
        return name, table["", name]
    parts = [totals for (task, own), totals in table.items() if own == name and task in tasks]
    parts = parts or [totals for (_, own), totals in table.items() if own == name]
    if len(parts) == 1:
        return name, parts[0]
    seeds = zip(*parts, strict=True)
    return f"{name} (mean of {len(parts)})", [
        Total(name, _mean(seed), seed[0].origin) for seed in seeds
    ]


def _names(arms: Sequence[Arm], tables: Sequence[Table], wanted: str | None) -> list[str]:
    """The metric as each side spells it: one that both have, if there is one."""
    offers = [list(dict.fromkeys(name for _, name in table)) for table in tables]

    def spelled(name: str, offer: list[str]) -> str | None:
        alike = (own for own in offer if metric_names.stem(own) == metric_names.stem(name))
        return find_score(offer, name) or next(alike, None)

    shared = [name for name in offers[0] if all(spelled(name, offer) for offer in offers)]
    if wanted is None and not any(map(metric_names.is_metric, shared)):
        return [
            spelled(arm.first.metric, offer) or offer[0]
            for arm, offer in zip(arms, offers, strict=True)
        ]
    if wanted is None:
        own = arms[0].first.metric
        wanted = own if own in shared else metric_names.headline(shared)
    names = [spelled(wanted, offer) for offer in offers]
    for arm, name, offer in zip(arms, names, offers, strict=True):
        if name is None:
            raise SamestepError(
                f"{arm.first.path} does not report {wanted}. It has {wording.listing(offer, 12)}.",
                "no-such-metric",
            )
    return list(filter(None, names))


def study(candidate: Arm, baseline: Arm | None, options: Options) -> Study:
    arms = [candidate, baseline] if baseline else [candidate]
    tables = [_table(arm.evaluations) for arm in arms]
    if not all(tables):
        raise SamestepError(
            f"The files of {arms[tables.index({})].name} report no metric in common."
        )
    names = _names(arms, tables, options.metric)
    tasks = set.intersection(*({task for task, _ in table} for table in tables))
    tasks = tasks & {task for one in arms for task in one.first.tasks} or tasks
    leads = [_headline(table, name, tasks) for table, name in zip(tables, names, strict=True)]
    higher = options.higher_is_better
    measure = Measure(
        leads[0][0], measures.direction(candidate.first, names[0]) if higher is None else higher
    )
    sides = [
        _side(arm, name, lead[1], measure)
        for arm, name, lead in zip(arms, names, leads, strict=True)
    ]
    found = Study(measure, sides[0], None, None, Audit(), has_items=False)
    found.knows_direction = measures.knows_direction(candidate.first, names[0], options)
    rows = reported_rows(candidate, baseline)
    found.details["totals"] = rows
    found.missing.append(
        "A result for each item: totals cannot show that the items were the same, which of them "
        "changed, or the noise."
    )
    if baseline:
        found.baseline, found.outcome = sides[1], _outcome(leads[0][1], leads[1][1])
        found.audit.record("same items", _sizes(tables, sides))
        changes, found.guesses = settings.changes(
            found.audit, candidate, baseline, None, options.vary
        )
        found.details["changes"] = tuple(changes)
        if names[0] != names[1]:
            found.guesses.append(Guess(f"Metric of {baseline.name}", names[1], "--metric NAME"))
        checks.same_quantity(found, names[0], names[1])
        found.audit.findings += _other_split(names)
        found.audit.findings += checks.disagreeing_metrics(found, rows)
        found.audit.findings += _not_reported(arms, names) if options.metric is None else ()
        found.audit.findings += _falls(
            rows, measure.sign * found.outcome.difference.delta, names[0]
        )
    for arm in arms:
        provenance.check(found.audit, arm.first, arm.name)
    checks.of_sides(found)
    return found


def _side(arm: Arm, name: str, totals: Sequence[Total], measure: Measure) -> Side:
    first, series = totals[0], None
    figures = {
        step: t.value
        for step, one in arm.checkpoints
        for t in one.totals
        if t.name == name and not t.task
    }
    if len(figures) > 1:
        series = checkpoints.summary(list(figures), list(figures.values()), measure.sign)
    return Side(
        arm.name,
        tuple(one.path for one in arm.evaluations),
        arm.first.format,
        _mean(totals),
        Estimate(first.value, first.stderr, math.inf).interval()
        if first.stderr and len(totals) == 1
        else None,
        first.n,
        seeds=tuple(total.value for total in totals) if len(totals) > 1 else (),
        checkpoints=series,
    )


def _sizes(tables: Sequence[Table], sides: Sequence[Side]) -> list[Finding] | None:
    """Equal counts do not prove equal items, but unequal ones disprove it."""
    for key, totals in tables[0].items():
        other = _counterpart(key, tables[1])
        ours, theirs = totals[0].n, tables[1][other][0].n if other else None
        if ours and theirs and ours != theirs:
            because = f"{sides[0].name} was scored on {ours} items and {sides[1].name} on {theirs}"
            action = Action("Evaluate both on the same items.", "an evaluation")
            return [
                Finding(
                    "item-mismatch",
                    f"The item sets differ: {because}.",
                    action,
                    "artifact",
                    because,
                )
            ]
    ours_only, theirs_only = ({task for task, _ in table if task} for table in tables)
    if alone := sorted(ours_only ^ theirs_only):
        because = f"only one side reports {wording.listing(alone, 4)}"
        action = Action("Evaluate both on the same tasks or classes.", "an evaluation")
        return [
            Finding(
                "item-mismatch", f"The item sets differ: {because}.", action, "confounded", because
            )
        ]
    return None


def _not_reported(arms: Sequence[Arm], names: Sequence[str]) -> Iterator[Finding]:
    lead = metric_names.headline([*names, *(arm.first.metric for arm in arms)])
    if lead not in names:
        yield Finding("missing-scores", f"Only one side reports {lead}, so {names[0]} is compared.")


def _other_split(names: Sequence[str]) -> Iterator[Finding]:
    ours, theirs = (re.match(r"(test)|val|dev", name.lower()) for name in names)
    if ours and theirs and ours[1] != theirs[1]:
        because = f"{names[0]} and {names[1]} are of different splits"
        action = Action("Evaluate both on the same split.", "an evaluation")
        yield Finding(
            "split-mismatch", f"The split differs: {because}.", action, "artifact", because
        )


def _family(name: str) -> str:
    """What `AP`, `APs` and `bbox/AP-person` share, and `loss` does not."""
    return metric_names.stem(name.rpartition("/")[2]).removeprefix("m")[:2]


def _falls(rows: Sequence[Row], gain: float, metric: str) -> Iterator[Finding]:
    worse = [
        row
        for row in rows
        if row.delta is not None
        and metric_names.is_metric(row.name)
        and _family(row.name) == _family(metric)
        and (-row.delta if row.higher_is_better else row.delta) > gain > 0
    ]
    if worse:
        worse.sort(key=lambda row: -abs(row.delta or 0))
        named = (
            f"{row.task} {row.name} ({wording.signed(row.delta or 0)})".strip() for row in worse
        )
        yield Finding(
            "hidden-regression",
            f"The headline rose, but {wording.listing(named, 4)} fell by more. Totals cannot tell "
            "whether that is noise.",
        )
