"""The report's tables and sentences as plain text, which Markdown and HTML both lay out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from samestep.evals.results import Comparison, Report, Row, Side, Slice
from samestep.evals.stats.paired import Interval
from samestep.wording import count, listing, number, signed


@dataclass(frozen=True)
class Table:
    """The first `words` columns are text and the rest numbers. `tones` colour the rows' gaps."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    words: int = 1
    tones: Sequence[str] = ()
    note: str = ""


def value(figure: float | None) -> str:
    return "" if figure is None else number(figure, 4)


def gap(figure: float | None) -> str:
    return "" if figure is None else signed(figure)


def span(interval: Interval | None, of_gap: bool = True) -> str:
    return " to ".join(map(signed if of_gap else value, interval)) if interval else ""


def chance(p: float | None) -> str:
    return "" if p is None else "<0.001" if p < 0.001 else number(p, 2)


def title(report: Report) -> str:
    found, n = report.lead, len(report.comparisons)
    who = found.candidate.name if n == 1 else count(n, "candidate")
    return f"Evaluation of {who}" + (f" against {found.baseline.name}" if found.baseline else "")


def sides_of(found: Comparison) -> list[Side]:
    return [found.candidate, found.baseline] if found.baseline else [found.candidate]


def _trimmed(table: Table) -> Table:
    """Without the columns that are empty in every row."""
    kept = [at for at in range(len(table.header)) if any(row[at] for row in table.rows)]
    header, *rows = ([line[at] for at in kept] for line in (table.header, *table.rows))
    words = sum(at < table.words for at in kept)
    return Table(table.title, header, rows, words, table.tones, table.note)


def headline(found: Comparison) -> Table:
    partly = any(found.n_common not in (None, side.n_items) for side in sides_of(found))
    apart = any(value(side.own_value) != value(side.value) for side in sides_of(found))
    metric = found.metric + f" on the {found.n_common} scored in common" * partly
    header = [
        "Side",
        metric,
        "95% interval",
        "Its own items" if partly else "Items",
        "On its own rows",
        "Seeds",
    ]
    rows = [
        [
            f"{side.name} (baseline)" if side is found.baseline else side.name,
            value(side.value),
            span(side.interval, of_gap=False),
            ""
            if side.n_items is None
            else f"{side.n_items}{f' × {side.repeats}' * (side.repeats > 1)}",
            value(side.own_value) * apart,
            ", ".join(map(value, side.seeds[:10])) + ", …" * (len(side.seeds) > 10),
        ]
        for side in sides_of(found)
    ]
    return _trimmed(Table("Result", header, rows))


def difference(found: Comparison) -> Iterator[str]:
    """The test, in sentences."""
    if found.delta is None:
        return
    parts = [f"95% interval {span(found.interval)}"] * bool(found.interval)
    if found.p_value is not None:
        parts.append(f"p = {chance(found.p_value)}".replace("= <", "< "))
    where = "" if found.n_common is None else f" on {count(found.n_common, 'common item')}"
    where += f" in {count(found.clusters, 'cluster')}" if found.clusters else ""
    way = ", where lower is better" * (found.higher_is_better is False)
    is_share = found.fixed is not None and found.higher_is_better
    points = f", or {gap(100 * found.delta)} points," if is_share and found.delta else ""
    how = "; ".join([*parts, found.method or ""])
    yield f"Delta {gap(found.delta)}{points}{where}{way} ({how})."
    if found.fixed is not None:
        yield f"Fixed {found.fixed}, broke {found.broken}."
    if found.detectable is not None:
        yield f"Smallest gap detectable at 80% power: {number(found.detectable, 2)}."


def _turns(found: Comparison | Slice) -> str:
    return "" if found.fixed is None else f"{found.fixed} / {found.broken}"


def tone(found: Comparison) -> str:
    """`good` or `bad` for a candidate that won or lost, and nothing without a winner."""
    return {None: "", found.candidate.name: "good"}.get(found.verdict.winner, "bad")


def candidates(report: Report) -> Table:
    header = ["Candidate", "Evidence", report.lead.metric, "Delta", "95% interval", "Adjusted p"]
    rows = [
        [
            found.candidate.name,
            found.verdict.evidence + {"good": ", better", "bad": ", worse", "": ""}[tone(found)],
            value(found.candidate.value),
            gap(found.delta),
            span(found.interval),
            chance(found.p_adjusted),
            _turns(found),
            str(found.n_common or ""),
        ]
        for found in report.comparisons
    ]
    tones = list(map(tone, report.comparisons))
    note = f"Best first; p is corrected for their number (Holm). {report.ranking or ''}"
    return _trimmed(
        Table("Candidates", [*header, "Fixed / broken", "n"], rows, 2, tones, note.strip())
    )


def _names(found: Comparison) -> list[str]:
    return ["Candidate", "Baseline"] if found.baseline else ["Value", ""]


def figures(heading: str, found: Comparison, rows: Sequence[Row], note: str = "") -> Table:
    header = ["Task or class", "", *_names(found), "Delta", "95% interval", "p", "n"]
    cells = [
        [
            row.task,
            row.name
            + " (lower is better)"
            * (not row.higher_is_better and found.higher_is_better is not False),
            value(row.candidate),
            value(row.baseline),
            gap(row.delta),
            span(row.interval),
            chance(row.p_value),
            "" if row.n in (None, found.n_common) else str(row.n),
        ]
        for row in rows
    ]
    return _trimmed(Table(heading, header, cells, 2, note=note))


def other_figures(found: Comparison) -> Iterator[Table]:
    yield figures("Other readings", found, found.readings)
    yield figures(
        "Other metrics",
        found,
        found.other_metrics,
        "Not corrected for their number." * bool(found.baseline),
    )
    # Beside items, totals add something only where they differ or cover more.
    if found.n_common is None or any(row.task for row in found.totals) or _disputed(found):
        unpaired = any(row.interval and row.p_value is None for row in found.totals)
        note = "Intervals are unpaired, from the files' own standard errors." * unpaired
        yield figures("Totals as reported", found, found.totals, note)


def _disputed(found: Comparison) -> bool:
    return any(notice.code in ("not-reproduced", "metric-mismatch") for notice in found.warnings)


def most_telling(slices: Sequence[Slice]) -> list[Slice]:
    """Regressions first, then the rest by the strength of their evidence."""
    return sorted(
        slices,
        key=lambda s: (not s.regressed, 2 if s.p_value is None else s.p_value, -abs(s.delta)),
    )


def slices(found: Comparison, ordered: Sequence[Slice]) -> Table:
    delta = "Delta" if found.baseline else "Against the rest"
    header = ["Slice", "Finding", "n", *_names(found), delta, "95% interval", "Adjusted p"]
    rows = [
        [
            f"{one.column} = {one.value}" + f" ({one.metric})" * (one.metric != found.metric),
            "regressed" if one.regressed else "improved" if one.improved else "",
            str(one.n),
            value(one.candidate),
            value(one.baseline),
            gap(one.delta),
            span(one.interval),
            chance(one.p_adjusted),
            _turns(one),
        ]
        for one in ordered
    ]
    tones = ["bad" if one.regressed else "good" if one.improved else "" for one in ordered]
    note = (
        f"p is corrected for {count(len(found.slices), 'slice')} ({found.slice_correction}); the "
        "intervals are not."
    )
    return _trimmed(Table("Slices", [*header, "Fixed / broken"], rows, 2, tones, note))


def changes(found: Comparison) -> Table:
    order = ("hidden", "intended", "minor")
    rows = [
        [change.role, change.aspect, change.key, str(change.candidate), str(change.baseline)]
        for change in sorted(found.changes, key=lambda change: order.index(change.role))
    ]
    return Table("What changed", ["Role", "Kind", "Setting", "Candidate", "Baseline"], rows, 5)


def classes(found: Comparison) -> Table:
    described = [side.classifier for side in sides_of(found) if side.classifier]
    by_name = [{row.name: row for row in one.classes} for one in described]
    rows = []
    for name, first in by_name[0].items() if by_name else ():
        own = [side[name] for side in reversed(by_name) if name in side]
        rows.append(
            [name, str(first.n)]
            + [
                " → ".join(number(getattr(row, key), 3) for row in own)
                for key in ("precision", "recall", "f1")
            ]
        )
    note = "Each cell reads baseline → candidate." * (len(described) > 1)
    return Table("Classes", ["Class", "n", "Precision", "Recall", "F1"], rows, note=note)


def agreement(found: Comparison) -> Table:
    rows = [
        [
            side.name,
            f"{one.first} and {one.second}",
            str(one.n),
            value(one.raw),
            value(one.kappa),
            span(one.interval, of_gap=False),
        ]
        for side in sides_of(found)
        for one in side.agreement
    ]
    alphas = [
        f"{value(side.alpha)} on {side.name}" for side in sides_of(found) if side.alpha is not None
    ]
    header = ["Side", "Raters", "n", "Agree", "Kappa", "95% interval"]
    note = f"Krippendorff's alpha: {listing(alphas)}." * bool(alphas)
    return Table("Agreement between raters", header, rows, 2, note=note)


def rater_tables(found: Comparison) -> Iterator[Table]:
    """Who answered what. Kappa alone misleads when one answer is much the commonest."""
    for one in found.candidate.agreement:
        rows = [
            [answer, *map(str, row)] for answer, row in zip(one.answers, one.table, strict=True)
        ]
        note = f"On {found.candidate.name}; {one.first} by row, {one.second} by column."
        yield Table("Raters' answers", ["", *one.answers], rows, note=note)


def observations(side: Side) -> Iterator[str]:
    """What one side shows besides its score, in short phrases."""
    if (model := side.classifier) is not None:
        if model.false_negatives is not None:
            yield (
                f"{count(model.false_negatives, 'false negative')} and "
                f"{count(model.false_positives or 0, 'false positive')}"
            )
        elif model.confusions:
            common = (f"{c.label} as {c.prediction} ({c.n})" for c in model.confusions[:3])
            yield f"most often takes {listing(common)}"
        if model.sweep:
            yield (
                f"best F1 {value(model.sweep.best_f1)} at threshold "
                f"{number(model.sweep.best_f1_threshold, 2)}"
            )
        if (fit := model.calibration) is not None:
            judged = "miscalibrated" if fit.ece > fit.ceiling else "consistent with calibration"
            yield (
                f"ECE {number(fit.ece, 2)} ({judged}; a calibrated model scores "
                f"{number(fit.floor, 2)})"
            )
    if (cost := side.cost) is not None:
        correct = (
            "" if cost.per_correct is None else f", {value(cost.per_correct)} per correct item"
        )
        yield f"{cost.unit}: {value(cost.per_item)} per item{correct}"
    if (run := side.checkpoints) is not None:
        lead = f", best minus last {gap(run.best_minus_last)} ({span(run.interval)})" * bool(
            run.interval
        )
        yield (
            f"of {len(run.steps)} checkpoints the best is {run.best_step} ({value(run.best)}){lead}"
        )


def remarks(found: Comparison) -> Iterator[str]:
    for side in sides_of(found):
        if said := "; ".join(observations(side)):
            yield f"{side.name}{' (first seed)' * bool(side.seeds and side.classifier)}: {said}."
    if (model := found.candidate.classifier) is not None:
        yield (
            f"Always answering the commonest class would be right on {value(model.majority_share)} "
            "of the items."
        )
