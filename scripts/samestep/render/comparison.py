"""A comparison as Markdown."""

from collections.abc import Sequence

from samestep.curves.dynamics import FEWEST_POINTS
from samestep.curves.metric_names import meaning
from samestep.curves.projection import Projection
from samestep.curves.result import Cell, Comparison, History, Mark, Row, Standing
from samestep.curves.seeds import Covers
from samestep.notices import Verdict
from samestep.render.markdown import (
    BUDGET,
    Section,
    guess_section,
    inert,
    page,
    table,
    warning_section,
)
from samestep.stats import Estimate
from samestep.wording import count, listing, number, position, signed

_TITLES = {"target": "Target metrics", "proxy": "Proxy metrics", "context": "Context"}
_MOST_ROWS = {"target": 8, "proxy": 6, "context": 2}
_SPARE = {"target": 1, "proxy": 2, "context": 6}


def comparison_markdown(result: Comparison, budget: int | None = BUDGET) -> str:
    standings = (_standing(item, result) for item in (result.run, result.baseline))
    sections = [
        Section(None, [f"## {_title(result)}", "", *standings]),
        *(_metrics(result, role, budget is None) for role in _TITLES),
        _unpaired(result),
        _histories(result),
        Section("Dynamics", _dynamics(result), spare=3),
        _config(result),
        warning_section(result.warnings),
        guess_section(result.guesses),
        Section("Reading", [inert(reading(result)), *verdict_lines(result.verdict)]),
    ]
    return page(sections, budget)


def _title(result: Comparison) -> str:
    names = f"{inert(result.run.name)} against {inert(result.baseline.name)}"
    if result.mode != "aligned":
        return f"{names}, each at its own {result.mode} value"
    assert result.position is not None
    return f"{names} at {position(result.axis, result.position)}{_as_epoch(result)}"


def _as_epoch(result: Comparison) -> str:
    """Budgets are often in epochs where the axis is not."""
    lead = result.lead
    if lead is None or lead.position != result.position or result.axis == "epoch":
        return ""
    epoch = lead.run.at.get("epoch")
    whole = epoch is not None and epoch == lead.baseline.at.get("epoch") == round(epoch)
    return f" ({position('epoch', epoch)})" if epoch and whole else ""


def _standing(item: Standing, result: Comparison) -> str:
    progress = f"{item.state}, logged to {position(result.axis, item.reached)}"
    if plan := item.budget:
        length = number(plan.length, 9)
        progress += (
            f" of {length}" if plan.axis == result.axis else f" (budget {length} {plan.axis}s)"
        )
    facts = [progress, count(item.seeds, "run") if item.seeds > 1 else "single seed"]
    if item.crashed_seeds:
        facts.append(f"{item.crashed_seeds} more lost")
    cells = (cell for row in result.rows for cell in (row.run, row.baseline))
    if result.axis == "epoch" and any(cell.epoch_shift for cell in cells if cell.name == item.name):
        facts.append("its log counts from 0, so epoch N here is logged as N-1")
    origin = [item.source, item.address]
    if item.seeds == 1 and item.id not in (item.name, item.address):
        origin.append(f"id {item.id}")
    return (
        f"- **{inert(item.name)}**: {'; '.join(facts)} ({inert(', '.join(filter(None, origin)))})"
    )


def _is_shown(row: Row) -> bool:
    """A target is shown even when only one side has it. Other such rows are only named."""
    paired = row.run.key is not None and row.baseline.key is not None
    return paired or row.role == "target"


def _metrics(result: Comparison, role: str, whole: bool) -> Section:
    rows = [row for row in result.rows if row.role == role and _is_shown(row)]
    if not rows:
        return Section(_TITLES[role], ["None is logged."] if role == "target" else [])
    shown = rows if whole else ([row for row in rows if not row.detail] or rows)[: _MOST_ROWS[role]]
    header = ["Metric", "At", "Run", "Baseline", "Delta"]
    if any(row.interval for row in shown):
        header.append("95% interval")
    lines = table(header, (_row(row, result)[: len(header)] for row in shown))
    if left_out := [row.metric for row in rows if row not in shown]:
        lines += ["", f"{len(left_out)} more in `--json`: {inert(listing(left_out, 4))}."]
    if role == "target" and (suite := result.suite):
        where = "" if suite.position is None else f" at {position(result.axis, suite.position)}"
        values = f"{number(suite.run)} against {number(suite.baseline)} ({signed(suite.delta)})"
        lines += ["", f"Interquartile mean over {len(suite.metrics)} tasks{where}: {values}."]
    return Section(_TITLES[role], lines, spare=_SPARE[role], keep=3)


def _row(row: Row, result: Comparison) -> list[str]:
    arrow = {True: " ↑", False: " ↓", None: ""}[row.higher_is_better]
    if row.position is not None:
        at = position(result.axis, row.position)
    else:
        # A metric of unknown direction has no best, and is read at its end.
        own = "final" if row.higher_is_better is None else result.mode
        at = "" if result.mode == "aligned" else f"own {own}"
    return [
        f"{inert(row.metric)}{arrow}",
        at,
        _cell(row.run, row, result),
        _cell(row.baseline, row, result),
        "" if row.delta is None else signed(row.delta),
        "" if row.estimate is None else interval(row.estimate, row.covers),
    ]


def interval(estimate: Estimate, covers: Covers | None = None) -> str:
    low, high = estimate.interval()
    return f"{signed(low)} to {signed(high)}" + " (spread assumed)" * (
        covers == "assumed-seed-spread"
    )


def _cell(cell: Cell, row: Row, result: Comparison) -> str:
    name = inert(cell.name)
    if cell.value is None:
        return f"{name}: {cell.method}"
    spread = f" ± {number(cell.sd, 2)}" if cell.sd is not None and not row.across_tasks else ""
    return f"{name}: {number(cell.value)}{spread} ({', '.join(_trace(cell, row, result))})"


def _trace(cell: Cell, row: Row, result: Comparison) -> list[str]:
    """How the value was got."""
    axis, parts = result.axis, [str(cell.method)]
    ends = [number(end, 9) for end in cell.logged_at]
    if result.window and cell.method != "nearest":
        parts = [f"mean over {axis} {' to '.join(ends)}" if ends else "trailing mean"]
    elif cell.method == "interpolated" and ends:
        parts = [f"interpolated from {axis} {' and '.join(ends)}"]
    if cell.position is not None and (cell.method == "nearest" or row.position is None):
        parts.append(f"at {position(axis, cell.position)}")
    if cell.seeds:
        parts.append(f"{'IQM' if row.across_tasks else 'mean'} of {len(cell.seeds)}")
    if cell.key != row.metric:
        parts.append(f"key {inert(cell.key)}")
    if cell.scale != 1:
        parts.append(f"×{number(cell.scale)}")
    return parts


def _unpaired(result: Comparison) -> Section:
    lines = []
    for name, keys in (
        (result.run.name, [row.metric for row in result.rows if row.baseline.key is None]),
        (result.baseline.name, [row.metric for row in result.rows if row.run.key is None]),
    ):
        lines += [f"- Only in {inert(name)}: {inert(listing(keys, 10))}"] * bool(keys)
    lines += ["- To compare two of these, pass `--pair KEY=KEY`."] * (len(lines) == 2)
    return Section("Unpaired metrics", lines, spare=4)


def _histories(result: Comparison) -> Section:
    metric = result.lead.metric if result.lead else None
    histories = [item for item in result.histories if item.metric == metric]
    rows = [
        [
            inert(item.name),
            _marks(item.tail),
            _best(item, result),
            _trend(item),
        ]
        for item in histories
    ]
    lines = (
        table(["Run", f"Last five ({result.axis}: value)", "Best", "Trend"], rows) if rows else []
    )
    return Section(f"Each run's own last evaluations of {inert(metric)}", lines, spare=3)


def _trend(item: History) -> str:
    trend = item.trend
    if trend.state == "plateau":
        return "plateau" + " (rate near zero)" * item.annealed
    if trend.drift is None:
        return "unknown" + " (too few points)" * (item.tried < FEWEST_POINTS)
    if trend.state == "unknown":
        return "unknown (no clear drift, and no clear plateau)"
    way = "up" if trend.drift > 0 else "down"
    return f"moving {way}" + " until its rate fell to near zero" * item.annealed


def _marks(marks: Sequence[Mark]) -> str:
    return ", ".join(f"{number(mark.position, 7)}: {number(mark.value)}" for mark in marks)


def _best(item: History, result: Comparison) -> str:
    if item.best is None:
        return ""
    return (
        f"{number(item.best.value)} at {position(result.axis, item.best.position)}, of "
        f"{item.tried} tried"
    )


def _dynamics(result: Comparison) -> list[str]:
    view, lead = result.outlook, result.lead
    if view is None or lead is None or lead.position is None:
        return []
    lines = []
    if view.jitter is not None and lead.estimate is None:
        word = "beyond jitter, unreplicated" if view.jitter.exceeded else "within jitter"
        lines.append(
            f"- Over the {view.jitter.points} evaluations up to "
            f"{position(result.axis, lead.position)}, the gap averages {signed(view.jitter.mean)} "
            f"with checkpoint jitter {number(view.jitter.sd, 2)}: {word}."
        )
    if (lag := view.lag) is not None:
        lines.append(
            f"- {inert(lag.ahead)} reached {number(lag.value)} at "
            f"{position(result.axis, _rough(lag.position))}; "
            f"{inert(lag.behind)} has it at {position(result.axis, lead.position)}."
        )
    if view.unaligned_delta is not None:
        lines.append(_reversal(view.unaligned_delta, lead, result))
    goals = {
        "Meeting the baseline's curve": view.overtakes,
        "Reaching the baseline's final value": view.reaches_final,
    }
    if view.overtakes == view.reaches_final:
        goals = {"Catching up": view.overtakes}
    return lines + [f"- {what}: {_projection(one, result)}" for what, one in goals.items() if one]


def _reversal(delta: float, lead: Row, result: Comparison) -> str:
    last = {item.name: item.tail[-1] for item in result.histories if item.metric == lead.metric}
    if len(ends := {mark.position for mark in last.values()}) == 1:
        where = position(result.axis, ends.pop())
        return f"- At {where}, the last point of both, the gap has the other sign: {signed(delta)}."
    values = (
        f"{inert(name)} {number(mark.value)} at {position(result.axis, mark.position)}"
        for name, mark in last.items()
    )
    return (
        "- The last values come from unequal budgets and are not like for like: "
        f"{listing(values)}. Their difference, {signed(delta)}, has the other sign and does not "
        "say which recipe is better."
    )


def _rough(place: float) -> float:
    return round(place, 1) if place < 100 else round(place)


def _projection(found: Projection, result: Comparison) -> str:
    if found.between is None:
        if found.horizon is None:
            return f"not projected, as {found.refusal}."
        end = position(result.axis, _rough(found.horizon))
        return f"{found.refusal} by {end}. Nothing is projected beyond that, so it may yet."
    low, high = (position(result.axis, _rough(end)) for end in found.between)
    return f"projected between {low} and {high}. This is a fit, not a measurement."


def _config(result: Comparison) -> Section:
    def shown(value: object) -> str:
        text = "unset" if value is None else str(value)
        return inert(text if len(text) <= 60 else f"…{text[-59:]}")

    rows = [
        [inert(item.key), shown(item.run), shown(item.baseline), item.kind]
        for item in result.config
    ]
    header = ["Setting", inert(result.run.name), inert(result.baseline.name), "Kind"]
    none = f"None, with {count(result.run.settings, 'setting')} on record (`fetch` lists them)."
    if lacking := [item.name for item in (result.run, result.baseline) if not item.settings]:
        none = f"Unknown: no config was found for {inert(listing(dict.fromkeys(lacking)))}."
    return Section("Config difference", table(header, rows) if rows else [none], spare=5, keep=5)


def reading(result: Comparison) -> str:
    """Who leads where. Whether that makes a winner is the verdict's to say."""
    lead = result.lead
    if lead is None or lead.delta is None:
        broken = [item.message for item in result.warnings if item.code == "non-finite"]
        return broken[0] if broken else "No metric can be compared yet."
    kind = "the proxy " * (lead.role == "proxy")
    run, baseline = lead.run, lead.baseline
    if lead.position is None:
        sides = (
            f"{cell.name} has {number(cell.value)}"
            + ("" if cell.position is None else f" at {position(result.axis, cell.position)}")
            for cell in (run, baseline)
        )
        budgets = " from unequal budgets" * any(
            item.code == "unequal-budgets" for item in result.warnings
        )
        return (
            f"By their own {result.mode} values of {kind}{lead.metric}{budgets}, {listing(sides)} "
            f"({signed(lead.delta)}{_in_points(lead)})."
        )
    if lead.leader is None:
        relation = f"differs by {signed(lead.delta)} from" if lead.delta else "is level with"
    else:
        relation = (
            f"is {number(abs(lead.delta), 3)} {'ahead of' if lead.leader == run.name else 'behind'}"
        )
    return (
        f"At {position(result.axis, lead.position)}, {run.name} {relation} {baseline.name} on "
        f"{kind}{lead.metric} ({number(run.value)} against {number(baseline.value)}"
        f"{_in_points(lead)})."
    )


def _in_points(row: Row) -> str:
    """People speak of an accuracy's gap in points, and a reply should not have to work them out."""
    values = row.run.value or 0, row.baseline.value or 0
    if not (row.delta and meaning(row.metric).bounded and 0.01 < max(values) <= 1):
        return ""
    return f", a gap of {number(100 * abs(row.delta), 3)} percentage points"


def verdict_lines(verdict: Verdict) -> list[str]:
    winner = "no winner" if verdict.winner is None else f"winner {inert(verdict.winner)}"
    lines = [f"**Verdict: {verdict.evidence}, {winner}.** {inert(verdict.reason)}"]
    if verdict.to_settle:
        lines += ["", "To settle it:", *(f"- {inert(step)}" for step in verdict.to_settle)]
    return lines
