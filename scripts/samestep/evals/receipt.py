"""A report as the receipt against which the Stop hook checks a reply."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from samestep.evals.model import Arm
from samestep.evals.results import Comparison, Report, Row, Side
from samestep.gate.receipts import Gap, Reading, Receipt, Ruling, Subject

_MOST_SLICES = 300


def receipt_of(report: Report, arms: Sequence[Arm], shown: str) -> Receipt:
    typed = {arm.name: arm.argument for arm in arms}

    def subject(side: Side) -> Subject:
        aliases = (typed.get(side.name, ""), *(str(path) for path in side.files))
        return Subject(side.name, aliases=tuple(dict.fromkeys(filter(None, aliases))))

    gaps, rulings = [], []
    readings: list[Reading] = []
    for found in report.comparisons:
        ours, theirs = subject(found.candidate), found.baseline and subject(found.baseline)
        for row in _rows(found):
            first, second = (
                Reading(who, row.name, value, part=row.task) if who and value is not None else None
                for who, value in ((ours, row.candidate), (theirs, row.baseline))
            )
            if first and second and row.delta is not None:
                gaps.append(Gap(first, second, row.delta, row.interval, row.higher_is_better))
            else:
                readings += filter(None, (first, second))
        if theirs:
            winner = next((s for s in (ours, theirs) if s.name == found.verdict.winner), None)
            rulings.append(Ruling(ours, theirs, found.verdict.evidence, winner))
    figures = [figure for found in report.comparisons for figure in _figures(found)]
    return Receipt("eval", gaps, readings, rulings, figures, shown)


def _rows(found: Comparison) -> Iterator[Row]:
    higher = found.higher_is_better is not False
    baseline = found.baseline.value if found.baseline else None
    yield Row(
        found.metric,
        found.candidate.value,
        baseline,
        found.delta,
        found.interval,
        higher_is_better=higher,
    )
    yield from found.other_metrics
    # Beside items, a file's own overall total is not the value on the common ones.
    yield from (row for row in found.totals if row.task or found.n_common is None)
    yield from (replace(row, name=found.metric, task=row.name) for row in found.readings)
    for one in found.slices[:_MOST_SLICES]:
        yield Row(
            one.metric,
            one.candidate,
            one.baseline,
            one.delta,
            one.interval,
            higher_is_better=higher,
            task=one.value,
        )


def _figures(found: Comparison) -> Iterator[float]:
    yield from filter(None, (found.p_value, found.p_adjusted, found.detectable))
    for side in filter(None, (found.candidate, found.baseline)):
        yield from (*side.seeds, *(side.interval or ()), *filter(None, [side.own_value]))
        yield from side.checkpoints.values if side.checkpoints else ()
        for row in side.classifier.classes[:_MOST_SLICES] if side.classifier else ():
            yield from filter(None, (row.precision, row.recall, row.f1))
