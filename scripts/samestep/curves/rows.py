"""Read one metric of several arms at one position."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from samestep.curves import budget, seeds, suite
from samestep.curves.align import Curve, Point, meeting_point, on_one_grid, window_start
from samestep.curves.options import Options
from samestep.curves.pairing import Metric
from samestep.curves.result import Cell, Row, Seed
from samestep.curves.strand import Strand

# Values that are only "nearest" are subtracted if they lie this close, as steps 999 and 1000 do.
_CLOSE = 0.01
# Five significant digits, as frameworks print them.
_ROUNDING = 5.1e-5
_METHODS = ("exact", "interpolated", "nearest")


def read_cells(
    strands: Sequence[Strand], limit: float | None, options: Options, higher_is_better: bool | None
) -> tuple[float | None, list[Cell]]:
    """Each strand's cell, aligned up to `limit` or with None at its own last or best value."""
    if limit is not None:
        return _aligned_cells(strands, limit, options.window)
    return _own_cells(strands, higher_is_better if options.at == "best" else None, options.window)


def _aligned_cells(
    strands: Sequence[Strand], limit: float, window: int | None
) -> tuple[float | None, list[Cell]]:
    """The latest position up to `limit` that all strands share, and each one's cell there."""
    begun = [[curve for curve in strand.curves if curve.count_to(limit)] for strand in strands]
    curves = [curve for own in begun for curve in own]
    position = meeting_point(curves, limit) if curves else None
    if position is None:
        return None, [_absent(strand, index) for index, strand in enumerate(strands)]
    start = window_start(curves, position, window) if window else None
    cells = []
    for index, strand in enumerate(strands):
        points = [_windowed(curve, curve.at(position), start) for curve in strand.curves]
        cells.append(_cell(strand, points) if begun[index] else _absent(strand, index))
    return position, cells


def _own_cells(
    strands: Sequence[Strand], highest: bool | None, window: int | None
) -> tuple[float | None, list[Cell]]:
    """Each one's highest, lowest or (None) last value, and their position if that is one."""

    def chosen(curve: Curve) -> Point:
        point = curve.point(-1) if highest is None else curve.best(highest)
        return _windowed(
            curve, point, window_start([curve], point.position, window) if window else None
        )

    cells = [
        _cell(strand, [chosen(curve) for curve in strand.curves])
        if strand.curves
        else _absent(strand, index)
        for index, strand in enumerate(strands)
    ]
    positions = {cell.position for cell in cells if cell.value is not None}
    return positions.pop() if len(positions) == 1 else None, cells


def _windowed(curve: Curve, point: Point, start: float | None) -> Point:
    if start is None or point.method == "nearest":
        return point
    return replace(
        point, value=curve.mean_over(start, point.position), logged=(start, point.position)
    )


def _absent(strand: Strand, index: int) -> Cell:
    """The first is the run in question, which may still come to log what the others have."""
    waiting = bool(strand.curves) or (index == 0 and not all(map(budget.finished, strand.arm.runs)))
    return Cell(
        strand.arm.name, strand.arm.id, None, "not yet" if waiting else "not logged", strand.key
    )


def _cell(strand: Strand, points: Sequence[Point]) -> Cell:
    run = strand.runs[0]
    worst = max(points, key=lambda point: _METHODS.index(point.method))
    same_place = math.isclose(min(p.position for p in points), max(p.position for p in points))
    position = worst.position if same_place else None
    grouped = len(strand.arm.runs) > 1
    value, spread = points[0].value, None
    if len(points) > 1:
        values, tasks = np.array([point.value for point in points]), len(set(strand.tasks))
        with np.errstate(invalid="ignore", over="ignore"):
            value = float(suite.interquartile_mean(values) if tasks > 1 else values.mean())
            spread = float(values.std(ddof=1))
    return Cell(
        name=strand.arm.name,
        id=strand.arm.id,
        value=value,
        method=worst.method,
        key=strand.key,
        position=position,
        logged_at=worst.logged if same_place else (),
        at={} if position is None else strand.places(position),
        epoch_shift=run.metrics[strand.key or ""].epoch_shift,
        scale=strand.scale,
        seeds=tuple(
            Seed(seed.name, seed.id, point.value, point.position, point.method)
            for seed, point in zip(strand.runs, points, strict=True)
            if grouped
        ),
        sd=spread,
    )


def values_of(cell: Cell) -> list[float]:
    """The value of each seed."""
    return [seed.value for seed in cell.seeds] or ([] if cell.value is None else [cell.value])


def row(
    metric: Metric,
    strands: tuple[Strand, Strand],
    position: float | None,
    cells: Sequence[Cell],
    *,
    comparable: bool,
    seed_sd: float | None = None,
) -> Row:
    """The two cells with their difference, and its noise where seeds tell it."""
    run, baseline = cells
    across_tasks = len(set(strands[0].tasks)) > 1
    plain = Row(
        metric.name,
        metric.role,
        metric.meaning.higher_is_better,
        position,
        run,
        baseline,
        detail=metric.detail,
        across_tasks=across_tasks,
    )
    near = is_near(run, position) and is_near(baseline, position)
    if run.value is None or baseline.value is None or not comparable or not near:
        return plain
    if not math.isfinite(delta := run.value - baseline.value):
        return plain
    if _one_curve(strands):
        delta = 0.0
    first, second = values_of(run), values_of(baseline)
    if across_tasks:
        estimate = suite.difference(
            suite.by_task(first, strands[0].tasks), suite.by_task(second, strands[1].tasks)
        )
        return replace(plain, delta=delta, estimate=estimate, covers="seeds" if estimate else None)
    noise = (
        None
        if metric.meaning.higher_is_better is None and metric.role == "context"
        else seeds.difference(first, second, seed_sd)
    )
    return replace(
        plain, delta=delta, estimate=noise[0] if noise else None, covers=noise[1] if noise else None
    )


def _one_curve(strands: tuple[Strand, Strand]) -> bool:
    """Whether these are one training in two formats, which round it differently."""
    run, baseline = (strand.mean for strand in strands)
    if run is None or baseline is None or len({strand.runs[0].source for strand in strands}) == 1:
        return False
    grid, (first, second) = on_one_grid([run, baseline], math.inf)
    return len(grid) > 2 and bool(np.allclose(first, second, rtol=_ROUNDING, atol=0))


def is_near(cell: Cell, position: float | None) -> bool:
    """Whether the value can stand for `position`, though it may have been logged elsewhere."""
    places = [item.position for item in cell.seeds or [cell] if item.method == "nearest"]
    return all(
        place is not None and position is not None and math.isclose(place, position, rel_tol=_CLOSE)
        for place in places
    )
