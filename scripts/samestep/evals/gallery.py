"""A few items of each kind to look at. They are drawn at random, so that they do not flatter."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from samestep.evals.cells import floats, is_text, same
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
        for row in rows.tolist():
            yield Example(
                kind,
                _cell(pair.candidate[0], "id", row),
                _known(pair, "text", row),
                _known(pair, "label", row),
                _image(folder, _known(pair, "image", row)),
                _answer(pair.candidate[0], first, row),
                None if second is None else _answer(pair.baseline[0], second, row),
            )


def _scores(pair: Pair, side: tuple[Items, ...], measure: Measure) -> Floats:
    if measure.per_item is not None:
        return item_scores(side, measure.per_item)
    return ranking.placements(same(side[0]["label"], pair.positive), floats(side[0]["margin"]))


def _chosen(
    sign: int, first: Floats, second: Floats | None, limit: int, judged: bool
) -> Iterator[tuple[Any, Indices]]:
    def drawn(rows: Bools) -> Indices:
        at = np.flatnonzero(rows)
        return np.sort(paired.generator().choice(at, min(limit, len(at)), replace=False))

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


def _cell(items: Items, column: str, row: int) -> str:
    if column not in items:
        return ""
    value = items[column].iloc[row]
    return mask_text(excerpt(value)) if is_text(items[column]) else number(float(value))


def _known(pair: Pair, column: str, row: int) -> str:
    return next(filter(None, (_cell(items, column, row) for items in pair.everyone)), "")


def _answer(items: Items, scores: Floats, row: int) -> Answer:
    confidence = float(items["confidence"].iloc[row]) if "confidence" in items else np.nan
    return Answer(
        float(scores[row]),
        _cell(items, "prediction", row),
        _cell(items, "output", row),
        _cell(items, "status", row),
        None if np.isnan(confidence) else confidence,
    )


def _image(folder: Path, name: str) -> Path | None:
    """A path in a dump may be relative to the dump, to a folder above it, or to where it ran."""
    for base in (folder, folder / "images", *folder.absolute().parents[:2], Path()) if name else ():
        try:
            if (base / name).is_file():
                return base / name
        except (OSError, ValueError):
            return None
    return None
