"""What one side's items say beyond the score: confusions, calibration, cost, raters' agreement."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from samestep.evals.cells import encode, filled, floats, merge, natural, same, texts
from samestep.evals.integrity.audit import Finding
from samestep.evals.measures import MAIN, Measure
from samestep.evals.model import Items
from samestep.evals.pairing import Pair
from samestep.evals.results import Action, Agreement, Classifier, ClassRow, Confusion, Spending
from samestep.evals.stats import agreement, f1, paired, ranking
from samestep.evals.stats.calibration import Calibration, calibration
from samestep.files.numbers import parse_number
from samestep.model import Indices
from samestep.stats import ALPHA
from samestep.wording import number

_MOST_IN_A_MATRIX = 30
_MOST_RATERS = 6
_LOW_KAPPA = 0.4
_FAR_BELOW_CHANCE = 0.25


def classifier(items: Items, classes: Sequence[str]) -> Classifier | None:
    if not classes:
        return None
    items, sweep = items.take(filled(items["label"])), None
    positive = classes[1] if len(classes) == 2 else None
    if positive is not None and "margin" in items and (levels := items.levels(positive)):
        sweep = ranking.sweep(levels)
    majority = float(np.bincount(items.encoded("label")[0], minlength=1).max() / max(len(items), 1))
    if "prediction" not in items:
        return Classifier((), majority, positive=positive, sweep=sweep) if sweep else None
    (_, labels, predictions), names = merge(
        (np.arange(len(classes)), texts(classes)),
        items.encoded("label"),
        items.encoded("prediction"),
    )
    size, right = len(names), labels == predictions
    support, called = np.bincount(labels, minlength=size), np.bincount(predictions, minlength=size)
    hits, scores = (
        np.bincount(labels[right], minlength=size),
        f1.per_class(labels, predictions, size),
    )
    rows = [
        ClassRow(
            name,
            int(support[at]),
            float(hits[at] / called[at]) if called[at] else None,
            float(hits[at] / max(support[at], 1)),
            float(scores[at]),
        )
        for at, name in enumerate(classes)
    ]
    cells, counts = np.unique((labels * size + predictions)[~right], return_counts=True)
    confusions = [
        Confusion(names.iloc[cells[at] // size], names.iloc[cells[at] % size][:80], int(counts[at]))
        for at in np.argsort(-counts, kind="stable")[:10]
    ]
    few = len(classes) <= _MOST_IN_A_MATRIX
    return Classifier(
        tuple(rows),
        majority,
        tuple(confusions),
        _table(labels, predictions, len(classes)) if few else None,
        positive,
        int(support[1] - hits[1]) if positive else None,
        int(called[1] - hits[1]) if positive else None,
        sweep,
        _calibration(items, positive),
    )


def _table(rows: Indices, columns: Indices, size: int) -> tuple[tuple[int, ...], ...]:
    inside = (rows < size) & (columns < size)
    counts = np.bincount((rows * size + columns)[inside], minlength=size * size)
    return tuple(map(tuple, counts.reshape(size, size).tolist()))


def _calibration(items: Items, positive: str | None) -> Calibration | None:
    """Of the positive class's probability where there are two classes, else of the top class's."""
    two = positive is not None and "probability" in items
    column = "probability" if two else "confidence"
    if column not in items or not (known := filled(items[column])).any():
        return None
    happened = (
        items.equals("label", positive)
        if two and positive
        else same(items["label"], items["prediction"])
    )
    return calibration(floats(items[column])[known], happened[known])


def error_shift(pair: Pair) -> Iterator[Finding]:
    """False negatives traded for false positives, or back: a moved threshold does as much."""
    candidate, baseline = pair.candidate[0], pair.baseline[0]
    if not pair.positive or "prediction" not in candidate or "prediction" not in baseline:
        return
    positive = candidate.equals("label", pair.positive)
    now, before = (items.equals("prediction", pair.positive) for items in (candidate, baseline))
    missed = [int((positive & ~called).sum()) for called in (before, now)]
    alarms = [int((~positive & called).sum()) for called in (before, now)]
    moved = paired.of_means(now.astype(np.float64), before.astype(np.float64), pair.clusters)
    smaller, larger = sorted(abs(after - earlier) for earlier, after in (missed, alarms))
    traded = (missed[1] - missed[0]) * (alarms[1] - alarms[0]) < 0 and 5 * smaller >= larger
    if traded and moved.p_value is not None and moved.p_value < ALPHA:
        kinds = ["false negatives", "false positives"][:: 1 if missed[1] < missed[0] else -1]
        yield Finding(
            "error-shift",
            f"Errors moved from {kinds[0]} to {kinds[1]}: with class {pair.positive} as positive, "
            f"false negatives went from {missed[0]} to {missed[1]} and false positives from "
            f"{alarms[0]} to {alarms[1]}.",
            Action("Decide which error costs more before choosing between them.", "no new runs"),
        )


def threshold_only(
    first: Classifier | None, second: Classifier | None, measure: Measure, delta: float
) -> Iterator[Finding]:
    """A gap that closes once each side gets its best threshold."""
    if not (first and second and first.sweep and second.sweep) or delta == 0:
        return
    if measure.kind == "f1":
        best = first.sweep.best_f1, second.sweep.best_f1
    elif measure.name == "accuracy":
        best = first.sweep.best_accuracy, second.sweep.best_accuracy
    else:
        return
    if (best[0] - best[1]) / delta < 0.25:
        because = (
            f"at each side's best threshold {measure.name} is {number(best[0], 4)} against "
            f"{number(best[1], 4)}"
        )
        yield Finding(
            "threshold-sensitive",
            f"The gap depends on the threshold: {because}.",
            Action(
                "Tune both thresholds on validation data, or use --metric auroc.", "no new runs"
            ),
            "confounded",
            because,
        )


def inverted(model: Classifier | None, name: str) -> Iterator[Finding]:
    if model and model.sweep and model.sweep.auroc < _FAR_BELOW_CHANCE:
        yield Finding(
            "inverted-scores",
            f"{name} ranks items far worse than chance (AUROC {number(model.sweep.auroc, 2)}): "
            f"its scores are probably for the other class than {model.positive}.",
            Action(
                f"Name the probability column of {name} after its class, as prob_CLASS.",
                "no new runs",
            ),
            "confounded",
            f"the scores of {name} look inverted",
        )


def spending(seeds: Sequence[Items], unit: str, is_share: bool) -> Spending | None:
    if not all("cost" in items for items in seeds):
        return None
    costs, scores = (
        np.concatenate([floats(items[name]) for items in seeds]) for name in ("cost", MAIN)
    )
    known = np.isfinite(costs)
    if not known.any():
        return None
    correct = (
        float(scores[known].sum()) if is_share and 0 <= scores.min() <= scores.max() <= 1 else 0
    )
    return Spending(
        unit, float(costs[known].mean()), float(costs[known].sum() / correct) if correct else None
    )


def rater_agreement(items: Items) -> tuple[tuple[Agreement, ...], float | None]:
    """Kappa for each two raters, and Krippendorff's alpha for three or more."""
    raters = items.names("rater")[:_MOST_RATERS]
    columns = [items[f"rater:{name}"] for name in raters]
    answers = sorted(
        {cell for column in columns for cell in column.unique().tolist()} - {""}, key=natural
    )
    if len(raters) < 2 or not 0 < len(answers) <= _MOST_IN_A_MATRIX:
        return (), None
    codes = encode(texts(answers), *columns)[0][1:]
    found = []
    for (first, one), (second, other) in itertools.combinations(zip(raters, codes, strict=True), 2):
        table = _table(one, other, len(answers))
        if n := int(np.sum(table)):
            kappa, interval = agreement.kappa(np.array(table, dtype=np.float64)), None
            if kappa is not None and kappa.se > 0:
                interval = max(kappa.interval()[0], -1), min(kappa.interval()[1], 1)
            raw, value = float(np.trace(table)) / n, kappa.value if kappa else None
            found.append(Agreement(first, second, n, raw, value, interval, tuple(answers), table))
    if len(raters) < 3:
        return tuple(found), None
    counts = np.sum([own[:, None] == np.arange(len(answers)) for own in codes], axis=0)
    values = [parse_number(answer) for answer in answers]
    scale = None if None in values else np.array(values, dtype=np.float64)
    return tuple(found), agreement.krippendorff(counts.astype(np.float64), scale)


def weak_raters(found: Sequence[Agreement], name: str) -> Iterator[Finding]:
    weak = [one for one in found if one.kappa is not None and one.kappa < _LOW_KAPPA]
    for one in sorted(weak, key=lambda one: one.kappa or 0)[:1]:
        yield Finding(
            "rater-disagreement",
            f"On {name}, {one.first} and {one.second} agree little beyond chance (kappa "
            f"{number(one.kappa, 2)}), so the score depends on who rates.",
            Action(
                f"Compare again under the other rater: --column score={one.second}.", "no new runs"
            ),
        )
