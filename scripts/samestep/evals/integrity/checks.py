"""Run every check that applies, in the order in which a reader wants them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from samestep.evals import checkpoints, diagnostics, measures, metric_names
from samestep.evals.cleaning import Cleaned
from samestep.evals.integrity import one_file, overlap, provenance, settings, two_files
from samestep.evals.integrity.audit import Audit, Bar, Finding
from samestep.evals.measures import Measure
from samestep.evals.model import Arm
from samestep.evals.options import Options
from samestep.evals.pairing import Pair
from samestep.evals.results import Action, Row
from samestep.evals.study import Study
from samestep.model import Bools
from samestep.stats import ALPHA
from samestep.wording import listing, number, signed

# The gap between the files' own totals is an artifact when the common items keep less than this.
_VANISHED = 1 / 3


def of_items(
    audit: Audit,
    sides: Sequence[Cleaned],
    names: Sequence[str],
    pair: Pair,
    common: Sequence[Bools],
    seen: Bools | None,
    options: Options,
) -> None:
    """`pair` holds the items that all of `sides` have, which `common` marks in each."""
    if len(sides) > 1:
        mismatch = list(two_files.item_mismatch(sides, names, common))
        by_row = any(side.evaluation.ids_are_rows for side in sides)
        audit.record("same items", mismatch or (None if by_row else []))
        audit.findings += two_files.joined_by_row(sides, pair)
        audit.record("distinct outputs", two_files.identical_outputs(pair.everyone, names))
    if pair.baseline:
        meant = any(settings.is_varied(options.vary, kind) for kind in ("data-version", "prompt"))
        audit.record("same references", two_files.changed_references(pair, meant))
    averages = []
    for side, name in zip(sides, names, strict=True):
        one_file.check(audit, side, name)
        findings, kinds = provenance.reproduce(side, name)
        averages.append(kinds)
        audit.record("totals reproduce", findings)
        provenance.check(audit, side.evaluation, name)
        audit.record("one model snapshot", settings.one_model(side.evaluation, name))
    audit.record("no training overlap", overlap.findings(pair, seen))
    if pair.baseline and averages[0] and averages[-1] and not averages[0] & averages[-1]:
        first, second = (min(kinds) for kinds in (averages[0], averages[-1]))
        because = (
            f"the reported F1 is {first}-averaged for {names[0]} and {second}-averaged for "
            f"{names[-1]}"
        )
        audit.record("same metric definition", [other_definition(because)])


def other_definition(because: str) -> Finding:
    action = Action("Compute the metric in one way for both sides.", "no new runs")
    return Finding(
        "metric-mismatch", f"The metric differs: {because}.", action, "artifact", because
    )


def same_quantity(found: Study, ours: str, theirs: str) -> None:
    """`ours` and `theirs` are what each side's file calls its metric."""
    assert found.baseline is not None
    first, second = found.candidate, found.baseline
    if not measures.same_thing(ours, theirs):
        because = f"{first.name} reports {ours} and {second.name} reports {theirs}"
        found.audit.record("same metric definition", [other_definition(because)])
    elif found.measure.higher_is_better and two_files.other_scale(first.value, second.value):
        because = (
            f"one side is in percent ({number(max(first.value, second.value))}) and the other is "
            "not"
        )
        found.audit.record("same metric definition", [other_definition(because)])


def of_pair(
    found: Study, candidate: Arm, baseline: Arm, theirs: Measure, pair: Pair, options: Options
) -> None:
    assert found.baseline is not None and found.outcome is not None
    audit, difference = found.audit, found.outcome.difference
    changes, guesses = settings.changes(audit, candidate, baseline, pair, options.vary)
    found.details["changes"] = tuple(changes)
    found.guesses += guesses
    scored_here = all(
        "score:accuracy" in items and "prediction" in items for items in pair.everyone
    )
    if difference.significant and scored_here and candidate.first.classes:
        # The gap is in the predictions themselves, whatever each side's own report made of them.
        audit.findings = [
            replace(f, bars=None) if f.code == "metric-mismatch" else f for f in audit.findings
        ]
    same_quantity(found, found.measure.name, theirs.name)
    audit.findings += _vanishing_gap(found)
    if difference.significant and not settings.is_varied(options.vary, "threshold"):
        classifiers = found.candidate.classifier, found.baseline.classifier
        audit.findings += diagnostics.threshold_only(*classifiers, found.measure, difference.delta)


def _vanishing_gap(found: Study) -> Iterator[Finding]:
    assert found.baseline is not None and found.outcome is not None
    first, second, difference = (
        found.candidate.own_value,
        found.baseline.own_value,
        found.outcome.difference,
    )
    if first is None or second is None or not found.judged:
        return
    gap = first - second
    # One item more or less always moves a total a little.
    noticeable = abs(gap) > max(0.01 * max(abs(first), abs(second)), 1e-9)
    if noticeable and difference.delta / gap < _VANISHED:
        because = (
            f"the files' own totals differ by {signed(gap)} ({number(first, 4)} against "
            f"{number(second, 4)}), but counting each common item once gives "
            f"{signed(difference.delta)}"
        )
        bars: Bar | None = None if difference.significant else "artifact"
        yield Finding("totals-mislead", f"{because[0].upper()}{because[1:]}.", None, bars, because)


def disagreeing_metrics(found: Study, rows: Sequence[Row]) -> Iterator[Finding]:
    """Other metrics that moved the other way. Where they can be tested, they must be clear."""
    gain = found.measure.sign * found.outcome.difference.delta if found.outcome else 0
    against = [
        f"{row.name} ({signed(row.delta)})"
        for row in rows
        if row.delta and not row.task and (row.p_value or 0) < ALPHA
        if metric_names.is_metric(row.name) and not metric_names.is_of_training(row.name)
        if gain * (row.delta if row.higher_is_better else -row.delta) < 0
    ]
    if against and found.judged:
        because = f"{listing(against, 3)} moved the other way"
        message = f"The metrics disagree: against {found.measure.name}, {because}."
        yield Finding("metrics-disagree", message, because=because)


def of_sides(found: Study) -> None:
    clear = found.outcome is not None and found.outcome.difference.significant
    for side in filter(None, (found.candidate, found.baseline)):
        rival = (
            found.baseline.value if clear and found.baseline and side is found.candidate else None
        )
        found.audit.findings += checkpoints.findings(side.checkpoints, side.name, rival)
        found.audit.findings += diagnostics.inverted(side.classifier, side.name)
        found.audit.findings += diagnostics.weak_raters(side.agreement, side.name)
