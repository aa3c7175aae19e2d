"""One metric of many arms, at one position and in one unit."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from samestep.curves import rows, units
from samestep.curves.options import Options
from samestep.curves.pairing import Metric
from samestep.curves.result import Cell
from samestep.curves.strand import Strand
from samestep.model import Arm, Axis
from samestep.notices import Notice
from samestep.wording import listing


@dataclass(frozen=True)
class Column:
    """One metric of every arm, in the units of the first. `position` is None if they differ."""

    metric: Metric
    position: float | None
    strands: Sequence[Strand]
    cells: Sequence[Cell]
    warnings: Sequence[Notice] = ()

    def has_value(self, index: int) -> bool:
        """Whether the arm has a finite value from the column's position."""
        cell = self.cells[index]
        finite = cell.value is not None and math.isfinite(cell.value)
        return finite and rows.is_near(cell, self.position)


def read_column(
    arms: Sequence[Arm], metric: Metric, axis: Axis, limit: float | None, options: Options
) -> Column:
    read = [
        units.in_one_unit(metric, Strand.of(arm, key, axis), options.units)
        for arm, key in zip(arms, metric.keys, strict=True)
    ]
    strands = [strand for strand, _ in read]
    first = next((strand for strand in strands if strand.mean is not None), None)
    doubted = []
    for index, strand in enumerate(strands):
        if first is not None and first.mean is not None and strand.mean is not None:
            scale = units.scale_to_first(
                metric, (first.arm, strand.arm), (first.mean, strand.mean), options.units
            )
            # In a sweep a run near zero has more likely collapsed than changed its units.
            doubted += [strand.arm.name] * (scale is None)
            strands[index] = strand if scale in (1, None) else strand.scaled(scale or 1)
    warnings = [notice for _, found in read for notice in found]
    if first is not None and doubted:
        message = (
            f"{metric.name} is ranked as logged, though it may be a fraction on one side and a "
            f"percentage on the other: {first.arm.name} against {listing(doubted, 4)}. Pass "
            "--units convert if it is, or --units same."
        )
        warnings.append(Notice("unit-mismatch", message))
    place, cells = rows.read_cells(strands, limit, options, metric.meaning.higher_is_better)
    return Column(metric, place, strands, cells, warnings)
