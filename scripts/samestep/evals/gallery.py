"""A few items of each kind to look at. They are drawn at random, so that they do not flatter."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from samestep.evals.measures import Measure
from samestep.evals.model import Items
from samestep.evals.pairing import Pair, item_scores
from samestep.evals.readers.harness import excerpt
from samestep.evals.results import Answer, Example
from samestep.evals.stats import paired, ranking
from samestep.masking import mask_text
from samestep.model import Bools, Floats, Indices
from samestep.wording import number


def examples(
    pair: Pair, measure: Measure, folder: Path, limit: int, judged: bool
) -> Iterator[Example]:
    """`judged` is false if the score is not of quality. Images are relative to `folder`."""
    first, second = _scores(pair, pair.candidate, measure), None
    if pair.baseline:
        second = _scores(pair, pair.baseline, measure)
    for kind, rows in _chosen(measure.sign, first, second, limit, judged):
        ours = _cells(pair.candidate[0], rows)
        theirs = _cells(pair.baseline[0], rows) if pair.baseline else ours
        for row, own, other in zip(rows, ours, theirs, strict=True):
            text, label, image = (own[name] or other[name] for name in ("text", "label", "image"))
            yield Example(
                kind,
                own["id"],
                text,
                label,
                _image(folder, image),
                _answer(own, first[row]),
                None if second is None else _answer(other, second[row]),
            )


def _scores(pair: Pair, side: tuple[Items, ...], measure: Measure) -> Floats:
    if measure.per_item is not None:
        return item_scores(side, measure.per_item)
    levels = side[0].levels(pair.positive)
    assert levels is not None
    return ranking.placements(levels)


def _chosen(
    sign: int, first: Floats, second: Floats | None, limit: int, judged: bool
) -> Iterator[tuple[Any, Indices]]:
    def drawn(rows: Bools) -> Indices:
        at = np.flatnonzero(rows)
        return paired.generator().choice(at, min(limit, len(at)), replace=False)

    def largest(values: Floats, rows: Bools) -> Indices:
        at = np.flatnonzero(rows)
        if len(at) > limit:
            at = at[np.argpartition(-values[at], limit)[:limit]]
        return at[np.argsort(-values[at], kind="stable")]

    binary = paired.is_binary(first) and (second is None or paired.is_binary(second))
    wrong = first == (sign < 0)
    if second is None:
        if judged:
            worst = -sign * first
            yield "wrong", drawn(wrong) if binary else largest(worst, worst > worst.min())
        return
    gain = sign * (first - second)
    if not judged:
        yield "changed", largest(np.abs(gain), gain != 0)
    elif binary:
        yield "fixed", drawn(gain > 0)
        yield "broken", drawn(gain < 0)
        yield "still wrong", drawn(wrong & (gain == 0))
    else:
        yield "better", largest(gain, gain > 0)
        yield "worse", largest(-gain, gain < 0)
        yield "still wrong", drawn((first == 0) & (second == 0) & (sign > 0))


def _cells(items: Items, rows: Indices) -> list[dict[str, Any]]:
    """Some rows as they may be shown. A column that the file lacks is blank."""
    shown = ("id", "text", "label", "image", "prediction", "output", "status")
    records = items.take(rows).frame.to_dict("records")
    return [
        {name: _text(record.get(name, "")) for name in shown}
        | {"confidence": record.get("confidence", math.nan)}
        for record in records
    ]


def _text(cell: str | float) -> str:
    return mask_text(excerpt(cell)) if isinstance(cell, str) else number(cell)


def _answer(cells: dict[str, Any], score: float) -> Answer:
    confidence = None if math.isnan(cells["confidence"]) else cells["confidence"]
    return Answer(float(score), cells["prediction"], cells["output"], cells["status"], confidence)


def _image(folder: Path, name: str) -> Path | None:
    """A path in a dump may be relative to the dump, to a folder above it, or to where it ran."""
    for base in (folder, folder / "images", *folder.absolute().parents[:2], Path()) if name else ():
        try:
            if (base / name).is_file():
                return base / name
        except (OSError, ValueError):
            return None
    return None
