"""From the sides of a comparison to the report on them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from samestep import wording
from samestep.errors import SamestepError
from samestep.evals import by_items, by_totals, metric_names
from samestep.evals.discover import Sides
from samestep.evals.integrity import overlap
from samestep.evals.model import Arm, Evaluation, Total
from samestep.evals.options import Options
from samestep.evals.pairing import compare
from samestep.evals.readers import harness
from samestep.evals.results import Comparison, Report
from samestep.evals.study import Study
from samestep.evals.verdict import conclude
from samestep.notices import Guess, Notice, distinct
from samestep.stats import ALPHA, holm


def analyse(sides: Sides, options: Options) -> Report:
    arms = _with_task_ids([*sides.candidates, *filter(None, [sides.baseline])], options)
    warnings = [
        *sides.warnings,
        *(n for arm in arms for one in arm.evaluations for n in one.warnings),
    ]
    if all(one.items is not None for arm in arms for one in arm.evaluations):
        studies, ranking = _of_items(arms, sides.baseline is not None, options, warnings)
    else:
        arms = [replace(arm, evaluations=tuple(map(_as_totals, arm.evaluations))) for arm in arms]
        baseline = arms[-1] if sides.baseline else None
        studies = [by_totals.study(arm, baseline, options) for arm in arms[: len(sides.candidates)]]
        studies, ranking = sorted(studies, key=_loss), None
    p_values = [found.outcome.difference.p_value if found.outcome else None for found in studies]
    adjusted = holm([1.0 if p is None else p for p in p_values]).tolist()
    comparisons = tuple(
        conclude(found, None if p is None or len(studies) == 1 else corrected, options)
        for found, p, corrected in zip(studies, p_values, adjusted, strict=True)
    )
    warnings[:0] = _attributed(comparisons)
    guesses = [*sides.guesses, *_metric_guess(studies[0], options), *_reading_guesses(arms)]
    guesses += [guess for found in studies for guess in found.guesses]
    return Report(comparisons, ranking, distinct(warnings), tuple(dict.fromkeys(guesses)))


def _attributed(comparisons: Sequence[Comparison]) -> Iterator[Notice]:
    """A warning that holds for only some of the candidates says for which."""
    for found in comparisons:
        name = found.candidate.name
        for notice in found.warnings:
            named = re.search(rf"(?<!\S){re.escape(name)}(?![\w-])", notice.message)
            plain = named or all(notice in other.warnings for other in comparisons)
            yield notice if plain else replace(notice, message=f"{name}: {notice.message}")


def _loss(found: Study) -> float:
    return -found.measure.sign * found.outcome.difference.delta if found.outcome else 0


def _of_items(
    arms: Sequence[Arm], has_baseline: bool, options: Options, warnings: list[Notice]
) -> tuple[list[Study], str | None]:
    candidates = by_items.prepare(arms, options)
    baseline = candidates.pop() if has_baseline else None
    training = overlap.read_training(options.train) if options.train else None
    studies, errors = {}, []
    for candidate in candidates:
        try:
            studies[candidate] = by_items.study(candidate, baseline, training, options)
        except SamestepError as error:
            if error.code != "no-common-items":
                raise
            errors.append(error)
    if not studies:
        raise errors[0]
    warnings += [Notice("item-mismatch", f"Left out: {error}") for error in errors]
    ranked = sorted(studies, key=lambda candidate: _loss(studies[candidate]))
    gains = _loss(studies[ranked[0]]) < 0
    return [studies[one] for one in ranked], _ranking(ranked, gains) if len(ranked) > 1 else None


def _ranking(ranked: Sequence[by_items.Prepared], gains: bool) -> str | None:
    """`gains` says that the first is ahead of the baseline."""
    first, second = ranked[:2]
    outcome = compare(by_items.pair_of(first, second)[0], first.measure)
    if outcome is None or (p_value := outcome.difference.p_value) is None:
        return None
    # Any two of the candidates could have come first and second.
    p_value = min(1.0, p_value * len(ranked) * (len(ranked) - 1) / 2)
    apart = "is beyond" if outcome.difference.significant and p_value < ALPHA else "is within"
    luck = (
        f" The best of {len(ranked)} is partly luck, so its gain is likely to shrink on new items."
    )
    return (
        f"The gap between the first two, {first.arm.name} and {second.arm.name} "
        f"({wording.signed(outcome.difference.delta)}), {apart} noise (adjusted p = "
        f"{wording.number(p_value, 2)}).{luck * gains}"
    )


def _with_task_ids(arms: list[Arm], options: Options) -> list[Arm]:
    """Where one side ran several tasks, a side that ran one needs that task in its ids too."""
    if not any(len(one.tasks) > 1 for arm in arms for one in arm.evaluations):
        return arms

    def widened(one: Evaluation) -> Evaluation:
        return harness.combine([one], options) if len(one.tasks) == 1 else one

    return [replace(arm, evaluations=tuple(map(widened, arm.evaluations))) for arm in arms]


def _as_totals(evaluation: Evaluation) -> Evaluation:
    """Against a side that has only totals, items are of use only as totals."""
    items = evaluation.items
    if items is None or (evaluation.tasks and evaluation.totals):
        return evaluation
    n, scores = items["id"].nunique(), by_items.own_scores(evaluation)
    totals = [Total(name, value, evaluation.path, n=n) for name, value in scores.items()]
    return replace(evaluation, totals=(*evaluation.totals, *totals))


def _metric_guess(found: Study, options: Options) -> Iterator[Guess]:
    name, higher = found.measure.name, found.measure.higher_is_better
    others = [row.name for key in ("other_metrics", "totals") for row in found.details.get(key, ())]
    if options.metric is None and set(others) - {name}:
        yield Guess("Metric", name, "--metric NAME")
    if (
        options.higher_is_better is None
        and found.judged
        and not (higher and found.knows_direction and metric_names.is_metric(name))
    ):
        way, other = ("higher", "lower") if higher else ("lower", "higher")
        yield Guess(f"Direction of {name}", f"{way} is better", f"--{other}-is-better")
    classifier = found.candidate.classifier
    if options.positive is None and classifier and classifier.positive not in (None, "1"):
        yield Guess("Positive class", str(classifier.positive), "--positive LABEL")


def _reading_guesses(arms: Sequence[Arm]) -> Iterator[Guess]:
    """The readers' guesses, each once, with the sides it applies to unless that is all of them."""
    owners: dict[Guess, dict[str, None]] = defaultdict(dict)
    for arm in arms:
        for guess in (guess for one in arm.evaluations for guess in one.guesses):
            owners[guess][arm.name] = None
        if len(arm.evaluations) > 1:
            seeds = wording.listing(one.name for one in arm.evaluations)
            yield Guess(f"Training seeds of {arm.name}", seeds, "pass the files one by one")
    for guess, names in owners.items():
        whose = f" of {wording.listing(names, 3)}" * (len(names) < len(arms))
        yield replace(guess, what=guess.what + whose)
