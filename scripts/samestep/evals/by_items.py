"""The study of evaluations that saved a result for each item."""

import contextlib
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np

from samestep.errors import SamestepError
from samestep.evals import checkpoints, diagnostics, gallery, measures, readings, slices
from samestep.evals.by_totals import reported_rows
from samestep.evals.cells import encode
from samestep.evals.cleaning import Cleaned, clean
from samestep.evals.integrity import checks, overlap, references, two_files
from samestep.evals.integrity.audit import Audit
from samestep.evals.measures import MAIN, Measure
from samestep.evals.model import Arm, Evaluation, Items
from samestep.evals.options import Options
from samestep.evals.pairing import (
    Pair,
    compare,
    contributions,
    join,
    row_of,
    value_of,
)
from samestep.evals.results import Checkpoints, Row, Side
from samestep.evals.stats import paired
from samestep.evals.study import Study
from samestep.model import Bools

_MOST_OTHER_METRICS = 8


@dataclass(frozen=True, eq=False)
class Prepared:
    """An arm whose seeds have one row an item, with the chosen score in the column `MAIN`."""

    arm: Arm
    measure: Measure
    seeds: tuple[Cleaned, ...]

    @property
    def names(self) -> list[str]:
        several = len(self.seeds) > 1
        return [seed.evaluation.name if several else self.arm.name for seed in self.seeds]


def prepare(arms: Sequence[Arm], options: Options) -> list[Prepared]:
    files = [(one, one.items) for arm in arms for one in arm.evaluations if one.items is not None]
    chosen = measures.choose(files, options)
    with ThreadPoolExecutor(2) as pool:
        cleaned = zip(pool.map(_cleaned, [one for one, _ in files], chosen), chosen, strict=True)
    prepared = []
    for arm in arms:
        own = [next(cleaned) for _ in arm.evaluations]
        seeds = tuple(seed for seed, _ in own)
        prepared.append(Prepared(arm, replace(own[0][1], column=MAIN), seeds))
    return prepared


def own_scores(evaluation: Evaluation) -> dict[str, float]:
    """Every metric that a file's items give, with each item counted once."""
    scores: dict[str, float] = {}
    items = evaluation.items
    for name, measure in measures.available(evaluation, items).items() if items else ():
        with contextlib.suppress(SamestepError):
            once = _cleaned(evaluation, measure).items
            value = value_of(once, replace(measure, column=MAIN), evaluation.positive)
            scores |= {} if value is None else {name: value}
    return scores


def _cleaned(evaluation: Evaluation, measure: Measure) -> Cleaned:
    assert evaluation.items is not None
    frame = evaluation.items.frame
    cleaned = clean(evaluation, Items(frame.assign(**{MAIN: frame[measure.column]})))
    if cleaned.repeats > 1 and measure.kind not in ("mean", "rmse"):
        raise SamestepError(
            f"{evaluation.path} has several attempts at each item, so {measure.name} is not "
            "defined for it. Compare a mean score, or pass one attempt a file.",
            "no-such-metric",
        )
    return cleaned


def pair_of(candidate: Prepared, baseline: Prepared | None) -> tuple[Pair, list[Bools]]:
    """The items that every file has, and which rows of each file those are."""
    sides = [*candidate.seeds, *(baseline.seeds if baseline else ())]
    files, common = join([side.items for side in sides])
    return Pair.of(files, len(candidate.seeds), candidate.arm.first.positive), common


def study(
    candidate: Prepared,
    baseline: Prepared | None,
    training: overlap.Training | None,
    options: Options,
) -> Study:
    arms = [candidate, baseline] if baseline else [candidate]
    sides = [seed for arm in arms for seed in arm.seeds]
    names = [name for arm in arms for name in arm.names]
    measure, first, audit = candidate.measure, candidate.arm.first, Audit()
    joined, common = pair_of(candidate, baseline)
    if len(joined) == 0:
        raise two_files.nothing_in_common(sides)
    pair = joined.take(joined.scored(measure))
    if len(pair) == 0 or contributions(pair.candidate[0], measure, pair.positive) is None:
        raise SamestepError(
            f"{measure.name} cannot be computed for {' and '.join(names[:3])}: {len(pair)} items "
            "have a result in every file. Check the files for failed answers.",
            "no-common-items",
        )
    seen = overlap.seen_in_training(joined, training) if training else None
    judged = all(side.evaluation.measures_quality for side in sides)
    checks.of_items(audit, sides, names, joined, common, seen, options)
    audit.findings += references.findings(joined, measure, names)
    with ThreadPoolExecutor(2) as pool:
        seeds = pair.candidate, pair.baseline
        described = list(pool.map(lambda arm, own: _side(arm, pair, own, options), arms, seeds))
    found = Study(measure, described[0], None, None, audit, judged=judged)
    found.knows_direction = measures.knows_direction(first, measure.name, options)
    choices = readings.choices(sides, joined, measure, seen) if judged else iter(())
    if baseline is None:
        found.details["readings"] = tuple(
            row for one in choices if (row := row_of(one.pair, measure, one.name))
        )
    else:
        found.baseline = described[1]
        found.outcome = compare(pair, measure)
        assert found.outcome is not None
        rows, fragile = readings.against(choices, measure, found.outcome)
        audit.findings += fragile
        if judged and found.outcome.difference.significant:
            audit.findings += readings.unbounded_loss(sides, len(pair), rows)
        found.details["readings"] = tuple(rows)
        checks.of_pair(found, candidate.arm, baseline.arm, baseline.measure, pair, options)
    with ThreadPoolExecutor(1) as pool:
        others = pool.submit(lambda: tuple(_other_metrics(sides, pair, measure)))
        _add_slices(found, pair, bool(first.classes), options)
        checks.of_sides(found)
        shown = tuple(gallery.examples(pair, measure, first.path.parent, options.examples, judged))
    found.details |= {
        "n_common": len(pair),
        "clusters": None if pair.clusters is None else len(np.unique(pair.clusters)),
        "other_metrics": others.result(),
        "totals": reported_rows(candidate.arm, baseline.arm if baseline else None),
        "examples": shown,
    }
    audit.findings += checks.disagreeing_metrics(found, found.details["other_metrics"])
    found.missing += _missing(found, pair, first)
    return found


def _side(prepared: Prepared, pair: Pair, seeds: tuple[Items, ...], options: Options) -> Side:
    arm, measure, first = prepared.arm, prepared.measure, prepared.arm.first
    parts = [
        part for one in seeds if (part := contributions(one, measure, pair.positive)) is not None
    ]
    values = tuple(float(part.mean()) for part in parts)
    own = [
        v
        for seed in prepared.seeds
        if (v := value_of(seed.rows, measure, pair.positive)) is not None
    ]
    failures = sum((Counter(seed.failures) for seed in prepared.seeds), Counter[str]())
    agreement, alpha = diagnostics.rater_agreement(seeds[0])
    is_share = first.measures_quality and measure.higher_is_better and measure.kind != "auroc"
    return Side(
        arm.name,
        tuple(one.path for one in arm.evaluations),
        first.format,
        float(np.mean(values)),
        paired.mean_interval(np.mean(parts, axis=0), pair.clusters),
        max(len(seed.items) for seed in prepared.seeds),
        float(np.mean(own)),
        max(seed.repeats for seed in prepared.seeds),
        dict(failures),
        values if len(values) > 1 else (),
        _checkpoints(arm, measure, pair.positive, options),
        diagnostics.spending(seeds, first.cost_unit, is_share),
        diagnostics.classifier(seeds[0], first.classes),
        agreement,
        alpha,
    )


def _checkpoints(arm: Arm, measure: Measure, positive: str, options: Options) -> Checkpoints | None:
    if not arm.checkpoints:
        return None
    each = prepare([Arm(one.name, (one,)) for _, one in arm.checkpoints], options)
    every = Pair(tuple(join([one.seeds[0].items for one in each])[0]), ())
    files = every.take(every.scored(measure)).candidate
    values = [v for items in files if (v := value_of(items, measure, positive)) is not None]
    if len(values) < len(files):
        return None
    best = files[checkpoints.best_of(values, measure.sign)]
    outcome = (
        compare(Pair((best,), files[-1:], positive), measure) if best is not files[-1] else None
    )
    steps = [step for step, _ in arm.checkpoints]
    return checkpoints.summary(
        steps, values, measure.sign, outcome.difference.interval if outcome else None
    )


def _add_slices(found: Study, pair: Pair, has_classes: bool, options: Options) -> None:
    groups = slices.groupings(pair, options.slices, has_classes)
    turns = slices.turns(pair, found.measure) if found.judged else None
    rows, correction = slices.compare_slices(
        pair, found.measure, groups, bool(options.slices), turns
    )
    found.details |= slices.counted(turns)
    if found.outcome is None or not found.judged:
        rows = [replace(row, regressed=False, improved=False) for row in rows]
    else:
        gain = found.measure.sign * found.outcome.difference.delta
        found.audit.findings += slices.hidden_regressions(rows, gain)
        if found.outcome.difference.significant:
            found.audit.findings += slices.single_source(pair, found.measure, groups, rows)
        found.audit.findings += diagnostics.error_shift(pair)
    found.details |= {"slices": tuple(rows), "slice_correction": correction}


def _other_metrics(sides: Sequence[Cleaned], pair: Pair, main: Measure) -> Iterator[Row]:
    offers = [
        measures.available(side.evaluation, items)
        for side, items in zip(sides, pair.everyone, strict=True)
    ]
    shared = [
        measure
        for name, measure in offers[0].items()
        if all(name in offer for offer in offers)
        and name != main.name
        and not (
            measure.kind == "mean"
            and pair.candidate[0][measure.column].equals(pair.candidate[0][MAIN])
            and main.kind == "mean"
        )
    ]
    for measure in shared[:_MOST_OTHER_METRICS]:
        if row := row_of(pair, measure, measure.name):
            yield row
    tasks = pair.column("field:task")
    if tasks is not None and main.kind == "mean" and sides[0].evaluation.tasks:
        (codes,), distinct = encode(tasks)
        weights = len(pair) / len(distinct) / np.bincount(codes)[codes]
        if np.ptp(weights) > 0.05:
            files = [
                Items(items.frame.assign(**{MAIN: items[MAIN] * weights}))
                for items in pair.everyone
            ]
            weighted = Pair.of(files, len(pair.candidate))
            if row := row_of(weighted, main, f"{main.name}, tasks weighted equally"):
                yield row


def _missing(found: Study, pair: Pair, first: Evaluation) -> Iterator[str]:
    if not found.judged:
        yield (
            "Scores or references. Lengths, token use and failures can be compared; quality cannot."
        )
        return
    if not found.details["slices"]:
        yield (
            "A column to slice by (source, length, difficulty): a regression could hide in the "
            "mean."
        )
    if first.classes and not all("confidence" in i or "margin" in i for i in pair.everyone):
        yield "Probabilities, for thresholds, ROC and PR curves and calibration."
    if all(pair.column(name) is None for name in ("text", "image", "output")):
        yield "The inputs (a text or image column), to see what kind of item changed."
