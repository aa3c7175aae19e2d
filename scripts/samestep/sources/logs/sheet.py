"""Rows of named values, whichever kind of file held them."""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np

from samestep.files.numbers import parse_number
from samestep.model import Axis, Floats, Indices
from samestep.notices import Guess, Notice
from samestep.sources.axis_names import find_axes, plain
from samestep.sources.names import LABEL_COLUMNS, PER_ITEM
from samestep.sources.rows import as_number

# A column of text takes room for every row, so that of the rarest keys is not kept.
_MOST_LABELS = 100


class Column(NamedTuple):
    """A key's numbers, and the rows that they are in, in rising order."""

    rows: Indices
    values: Floats

    def where(self, keep: Any) -> "Column":
        return Column(self.rows[keep], self.values[keep])


class Labels(NamedTuple):
    """A column of text. Each row has an index into `names`, where a blank is a name too."""

    codes: Indices
    names: list[str]

    @staticmethod
    def of(cells: Iterable[str]) -> "Labels":
        seen: dict[str, int] = {}
        codes = [seen.setdefault(cell, len(seen)) for cell in cells]
        # Text that was typed or pasted can differ invisibly: a no-break space, a combining accent.
        looks: dict[str, int] = {}
        first = [looks.setdefault(normalize("NFKC", cell), code) for cell, code in seen.items()]
        return Labels(np.array(first, dtype=np.intp)[codes], list(seen))

    def used(self) -> list[str]:
        return [self.names[code] for code in np.unique(self.codes) if self.names[code]]


@dataclass(frozen=True, eq=False)
class Sheet:
    """`kind` names the container or, where the file's shape alone tells, the format."""

    kind: str
    size: int
    numbers: dict[str, Column]
    labels: dict[str, Labels] = field(default_factory=dict)
    # The rows at which a later process began to write.
    sessions: Sequence[int] = ()
    # What the file holds besides its rows.
    about: dict[str, Any] = field(default_factory=dict)
    config: dict[str, Any] = field(default_factory=dict)
    warnings: tuple[Notice, ...] = ()
    guesses: tuple[Guess, ...] = ()

    @property
    def keys(self) -> list[str]:
        return list({**self.numbers, **self.labels})

    @functools.cached_property
    def progress(self) -> tuple[Axis, str] | None:
        """The likeliest measure of training progress, and its key."""
        return next(iter(find_axes(self.numbers).items()), None)

    @property
    def positions(self) -> Floats:
        """The values of `progress`; a lone 0 if there is none."""
        return self.numbers[self.progress[1]].values if self.progress else np.zeros(1)

    @property
    def is_per_item(self) -> bool:
        """Whether its rows look like a data set's, or like predictions."""
        return self.size > 1 and any(PER_ITEM.fullmatch(plain(key)) for key in self.keys)

    def dense(self, key: str | None) -> Floats:
        """A key's value in every row, NaN where there is none."""
        values = np.full(self.size, np.nan)
        if key in self.numbers:
            column = self.numbers[key]
            values[column.rows] = column.values
        return values

    def with_dense(self, key: str, values: Floats) -> "Sheet":
        rows = np.flatnonzero(~np.isnan(values))
        added = {key: Column(rows, values[rows])} if len(rows) else {}
        return replace(self, numbers=self.without(key).numbers | added)

    def without(self, *keys: str | None) -> "Sheet":
        return replace(
            self,
            numbers={key: column for key, column in self.numbers.items() if key not in keys},
            labels={key: labels for key, labels in self.labels.items() if key not in keys},
        )

    def warn(self, code: str, message: str) -> "Sheet":
        return replace(self, warnings=(*self.warnings, Notice(code, message)))

    def take(self, rows: Indices) -> "Sheet":
        """Some of the rows, in the order given."""
        numbers = {}
        for key, column in self.numbers.items():
            at = np.searchsorted(column.rows, rows).clip(max=len(column.rows) - 1)
            if (found := column.rows[at] == rows).any():
                numbers[key] = Column(np.flatnonzero(found), column.values[at[found]])
        in_order = bool((np.diff(rows) > 0).all())
        return replace(
            self,
            size=len(rows),
            numbers=numbers,
            labels={key: Labels(of.codes[rows], of.names) for key, of in self.labels.items()},
            sessions=np.searchsorted(rows, self.sessions).tolist() if in_order else (),
        )

    def renamed(self, groups: Labels, name: Callable[[str, str], str]) -> "Sheet":
        """Each value under the key `name(its row's group, its key)`."""
        pieces = defaultdict(list)
        for key, column in self.numbers.items():
            codes = groups.codes[column.rows]
            for at in grouped(codes):
                pieces[name(groups.names[codes[at[0]]], key)].append(column.where(at))
        return replace(self, numbers={key: _joined(parts) for key, parts in pieces.items()})


def grouped(codes: Indices) -> list[Indices]:
    """The positions of each distinct code."""
    order = np.argsort(codes, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(codes[order])) + 1) if len(codes) else []


def _joined(parts: Sequence[Column]) -> Column:
    joined = Column(*map(np.concatenate, zip(*parts, strict=True)))
    return joined.where(np.argsort(joined.rows, kind="stable"))


def stack(sheets: Sequence[Sheet]) -> Sheet:
    """The rows of each sheet below those of the one before. The first gives its kind."""
    pieces = defaultdict(list)
    size = 0
    for sheet in sheets:
        for key, column in sheet.numbers.items():
            pieces[key].append(Column(column.rows + size, column.values))
        size += sheet.size
    labels = {
        key: Labels.of(cell for sheet in sheets for cell in _cells(sheet, key))
        for key in {key: None for sheet in sheets for key in sheet.labels}
    }
    return replace(
        sheets[0],
        size=size,
        numbers={key: _joined(parts) for key, parts in pieces.items()},
        labels=labels,
        config={key: value for sheet in reversed(sheets) for key, value in sheet.config.items()},
        warnings=tuple(notice for sheet in sheets for notice in sheet.warnings),
        guesses=tuple(guess for sheet in sheets for guess in sheet.guesses),
    )


def _cells(sheet: Sheet, key: str) -> list[str]:
    labels = sheet.labels.get(key)
    return [labels.names[code] for code in labels.codes] if labels else [""] * sheet.size


def from_records(kind: str, records: Iterable[Mapping[str, Any]]) -> Sheet:
    """A row for each record. Nested keys are joined by dots; lists and booleans are passed over."""
    numbers: dict[str, tuple[list[int], list[float]]] = defaultdict(lambda: ([], []))
    texts: dict[str, dict[int, str]] = defaultdict(dict)

    def add(record: Mapping[str, Any], prefix: str) -> None:
        for name, value in record.items():
            key = prefix + name
            if type(value) is dict:
                # Trackers mark images, tables and histograms with `_type`.
                if "_type" not in value:
                    add(value, f"{key}.")
            elif value is not None and plain(key) in LABEL_COLUMNS:
                texts[key][size] = str(value)
            elif (number := value if type(value) is float else _number(value)) is not None:
                rows, values = numbers[key]
                rows.append(size)
                values.append(number)
            elif type(value) is str:
                texts[key][size] = value

    size = 0
    for record in records:
        add(record, "")
        size += 1
    fullest = sorted(texts.items(), key=lambda item: -len(item[1]))
    return Sheet(
        kind,
        size,
        {key: Column(np.array(rows), np.array(values)) for key, (rows, values) in numbers.items()},
        {
            key: Labels.of(cells.get(row, "") for row in range(size))
            for key, cells in fullest[:_MOST_LABELS]
            if key not in numbers
        },
    )


def _number(value: Any) -> float | None:
    # Some loggers format their numbers first. A comma there would be anyone's guess.
    if type(value) is str and len(value) < 80 and "," not in value:
        return parse_number(value)
    return as_number(value)
