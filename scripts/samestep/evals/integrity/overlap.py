"""Evaluation items that also occur in training or few-shot data."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from samestep.errors import SamestepError
from samestep.evals.cells import Column, filled, texts
from samestep.evals.integrity.audit import Finding, some, these
from samestep.evals.options import Options
from samestep.evals.pairing import Pair
from samestep.evals.readers.content import kind_of
from samestep.evals.readers.files import read_sheet
from samestep.evals.readers.item_table import find_id
from samestep.evals.readers.roles import Roles
from samestep.evals.results import Action
from samestep.files.text import read_lines
from samestep.model import Bools
from samestep.wording import count

# Shorter texts, such as labels, match by chance.
_SHORTEST = 8
_SHORTEST_INSIDE = 30
# Characters that the search for one text inside another may go through.
_SEARCH_BUDGET = 4e9


@dataclass(frozen=True, eq=False)
class Training:
    """Every text in the files, in plain form, and the ids that are more than row numbers."""

    texts: Column
    ids: Column


def _plain(column: Column) -> Column:
    lower = column.str.lower().str.replace(r"[\s!-/:-@\[-`{-~]+", " ", regex=True)
    return lower.str.strip()


def read_training(paths: Sequence[Path]) -> Training:
    cells, ids = [texts([])], [texts([])]
    for path in paths:
        if not path.is_file():
            raise SamestepError(f"The training file {path} does not exist.", "not-found")
        if path.suffix in (".txt", ".md") and kind_of(path) == "text":
            cells.append(texts(line.strip() for line in read_lines(path)))
            ids.append(cells[-1])
            continue
        sheet = read_sheet(path)
        cells += [sheet.text(name) for name in sheet.names if not sheet.is_numeric(name)]
        ids += [sheet.text(name) for name in [find_id(Roles(sheet, Options()))] if name]
    plain = _plain(pd.concat(cells, ignore_index=True)).drop_duplicates()
    return Training(plain[plain.str.len() >= _SHORTEST], pd.concat(ids, ignore_index=True))


def seen_in_training(pair: Pair, training: Training) -> Bools | None:
    """None where the items have neither text nor ids that mean anything outside their file."""
    found = []
    for name in ("text", "image"):
        if (column := pair.column(name)) is not None:
            found.append(_matching(column, training.texts))
    ids = pair.candidate[0]["id"]
    if not found and len(training.ids) and not _are_row_numbers(ids, training.ids):
        found.append(ids.isin(training.ids).to_numpy(dtype=np.bool_))
    return np.asarray(np.logical_or.reduce(found)) if found else None


def _are_row_numbers(*columns: Column) -> bool:
    return all(re.fullmatch("[01]", column.iloc[0]) for column in columns)


def _matching(column: Column, known: Column) -> Bools:
    plain = _plain(column)
    found = plain.isin(known).to_numpy(dtype=np.bool_) & filled(plain)
    if int(known.str.len().sum()) * len(plain) > _SEARCH_BUDGET:
        return found
    # Training rows wrap an item in a chat template, and a harness wraps it in a prompt.
    everything, long = "\n".join(known), [one for one in known if len(one) >= _SHORTEST_INSIDE]
    inputs = plain.tolist()
    inside = np.array([len(one) >= _SHORTEST_INSIDE and one in everything for one in inputs])
    if len(long) * sum(map(len, inputs)) <= _SEARCH_BUDGET:
        for one in long:
            holders = [row for row, text in enumerate(inputs) if one in text]
            # What many prompts hold is an instruction or a few-shot example, not the question.
            if len(holders) <= 3:
                inside[holders] = True
    return np.asarray(found | inside)


def findings(pair: Pair, seen: Bools | None) -> list[Finding] | None:
    if seen is None or not seen.any():
        return None if seen is None else []
    ids = pair.candidate[0].ids(seen)
    return [
        Finding(
            "train-overlap",
            f"The training or few-shot data has {count(len(ids), 'evaluation item')} "
            f"({some(ids)}).",
            Action(f"Report the score without {these(ids)}.", "no new runs", ids),
        )
    ]
