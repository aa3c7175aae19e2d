"""The metric that is compared, and which column of each file holds it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from samestep import wording
from samestep.errors import SamestepError
from samestep.evals import metric_names
from samestep.evals.model import Evaluation, Items
from samestep.evals.options import Options
from samestep.evals.readers.harness import find_score

# The column that holds the chosen per-item score, whatever each file calls it.
MAIN = "main"

Kind = Literal["mean", "f1", "f1_macro", "auroc", "rmse"]


@dataclass(frozen=True)
class Measure:
    """A metric. `column` is the per-item score that it averages, or else the one that it needs."""

    name: str
    higher_is_better: bool = True
    kind: Kind = "mean"
    column: str = MAIN

    @property
    def sign(self) -> int:
        return 1 if self.higher_is_better else -1

    @property
    def per_item(self) -> "Measure | None":
        """What says how each item did, for counting and showing them."""
        if self.kind == "auroc":
            return None
        name = {"mean": self.name, "rmse": "mse"}.get(self.kind, "accuracy")
        return replace(self, name=name, kind="mean")


def available(evaluation: Evaluation, items: Items) -> dict[str, Measure]:
    """Every metric that these items can give."""
    found = {
        name: Measure(name, direction(evaluation, name), "mean", f"score:{name}")
        for name in items.names("score")
    }
    derived = []
    if evaluation.classes and "prediction" in items and "accuracy" in found:
        derived += [Measure("f1", True, "f1", "score:accuracy")] * (len(evaluation.classes) == 2)
        derived.append(Measure("f1_macro", True, "f1_macro", "score:accuracy"))
    if "margin" in items and len(evaluation.classes) == 2:
        derived.append(Measure("auroc", True, "auroc", "margin"))
    if "mse" in found:
        derived.append(Measure("rmse", False, "rmse", "score:mse"))
    return {measure.name: measure for measure in derived} | found


def direction(evaluation: Evaluation, name: str) -> bool:
    return evaluation.higher_is_better.get(name, metric_names.higher_is_better(name))


def knows_direction(evaluation: Evaluation, name: str, options: Options) -> bool:
    """A harness's scores rise with quality unless it says otherwise."""
    told = options.higher_is_better is not None or bool(evaluation.tasks)
    return told or metric_names.direction(name) is not None


def choose(sides: Sequence[tuple[Evaluation, Items]], options: Options) -> list[Measure]:
    """The metric of each evaluation: one that all have if there is one, and else its own."""
    offers = [available(evaluation, items) for evaluation, items in sides]
    own = [evaluation.metric for evaluation, _ in sides]
    if options.metric is not None:
        chosen = [
            offer[_asked_for(options.metric, offer, evaluation)]
            for offer, (evaluation, _) in zip(offers, sides, strict=True)
        ]
    else:
        shared = next((name for name in own if all(name in offer for offer in offers)), None)
        chosen = [
            offer[_asked_for(shared or name, offer, evaluation)]
            for offer, name, (evaluation, _) in zip(offers, own, sides, strict=True)
        ]
    if options.higher_is_better is None:
        return chosen
    return [replace(measure, higher_is_better=options.higher_is_better) for measure in chosen]


def _asked_for(wanted: str, offer: dict[str, Measure], evaluation: Evaluation) -> str:
    stem = metric_names.stem(wanted)
    alike = [name for name in offer if metric_names.stem(name) == stem]
    if stem == "accuracy" and metric_names.is_right_or_wrong(evaluation.metric):
        alike.append(evaluation.metric)
    if stem == "f1":
        alike.append("f1_macro")
    for name in (find_score(list(offer), wanted), *alike):
        if name is not None and name in offer:
            return name
    if not offer:
        raise SamestepError(f"No item in {evaluation.path} has a result: all of them failed.")
    raise SamestepError(
        f"{evaluation.path} cannot give the metric {wanted}. It has {wording.listing(offer, 12)}.",
        "no-such-metric",
    )


def same_thing(first: str, second: str) -> bool:
    """Whether two names may mean one metric, as `correct` and `accuracy` do."""
    if metric_names.stem(first) == metric_names.stem(second):
        return True
    unspecific = [
        metric_names.is_vague(n) or not metric_names.is_metric(n) for n in (first, second)
    ]
    same_way = metric_names.higher_is_better(first) == metric_names.higher_is_better(second)
    return all(unspecific) and same_way
