"""The comments in which an exported table says where its numbers came from."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

_COMMAND = "samestep command: "
_ENTRY = re.compile(r"samestep (row|column): (\{.*\})")


@dataclass(frozen=True)
class Source:
    """One run behind a row. Two runs can share an id, and then the address tells them apart."""

    id: str
    address: str


@dataclass(frozen=True)
class Provenance:
    """`rows` and `columns` go from a label to its runs, and to its metric's key."""

    command: str
    rows: Mapping[str, Sequence[Source]]
    columns: Mapping[str, str]

    @property
    def of_evaluations(self) -> bool:
        return self.command.startswith("samestep eval ")

    def comments(self) -> list[str]:
        """Lines that cannot end a LaTeX or an HTML comment."""
        rows = (
            {"label": label, "runs": [[run.id, run.address] for run in runs]}
            for label, runs in self.rows.items()
        )
        columns = ({"label": label, "metric": key} for label, key in self.columns.items())
        return [
            # A `>` is inside single quotes, where a shell takes '' as nothing.
            _COMMAND + re.sub(r"(--!?)>", r"\1''>", self.command),
            *(f"samestep row: {_json(row)}" for row in rows),
            *(f"samestep column: {_json(column)}" for column in columns),
        ]


def _json(entry: Mapping[str, object]) -> str:
    return json.dumps(entry).replace(">", "\\u003e").replace("\x7f", "\\u007f")


def read_provenance(comments: Sequence[str]) -> Provenance | None:
    """None for a table that samestep did not write, or whose comments have been damaged."""
    command, rows, columns = "", {}, {}
    try:
        for comment in comments:
            if comment.startswith(_COMMAND):
                command = comment.removeprefix(_COMMAND)
            elif found := _ENTRY.fullmatch(comment):
                entry = json.loads(found[2])
                if found[1] == "row":
                    rows[str(entry["label"])] = [Source(*map(str, run)) for run in entry["runs"]]
                else:
                    columns[str(entry["label"])] = str(entry["metric"])
    except (ValueError, KeyError, TypeError, RecursionError):
        return None
    return Provenance(command, rows, columns) if command and rows else None


def plain_name(name: str) -> str:
    """`wide` for the group `wide-s*`."""
    return re.sub(r"(?<=\w)(?:[-_/](?:seed|s|run)?|seed)[-_=]?[*?]+$", "", name)
