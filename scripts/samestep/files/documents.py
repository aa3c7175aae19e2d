"""YAML, JSON and JSON Lines as plain data. Nothing in a file is ever run."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from samestep import wording
from samestep.errors import SamestepError
from samestep.files import limits
from samestep.files.text import line_blocks, read_text
from samestep.notices import Notice

_DECODER = json.JSONDecoder(strict=False)
_SPACE = re.compile(r"\s*")
_BRACKET_OR_STRING = re.compile(r'[\[\]{}]|"(?:[^"\\]++|\\.)*+"?', re.DOTALL)


def read_yaml(path: Path) -> Any:
    """A YAML file's content; None if it is empty. Tags such as `!!python/object` are ignored."""
    return parse_yaml(read_text(path, limits.MAX_YAML_LENGTH), path)


def parse_yaml(text: str, path: Path | str) -> Any:
    from samestep.files import inert_yaml

    return inert_yaml.load(text, path)


def read_json(path: Path) -> Any:
    """A JSON file's content. Bare NaN and Infinity, as Python writes them, are numbers."""
    text = read_text(path)
    try:
        return parse_json(text, path)
    except ValueError as error:
        raise _not_json(path, error) from error


def read_json_values(path: Path) -> tuple[list[Any], list[Notice]]:
    """The JSON values that follow one another in a file, of which most files have one.

    A file that breaks off is read up to its last whole record, with a warning.
    """
    text = read_text(path).strip()
    values: list[Any] = []
    warnings = []
    at = 0
    try:
        while at < len(text):
            try:
                value, end = _DECODER.raw_decode(text, at)
            except ValueError:
                whole = _closed_early(text[at:])
                if whole is None or not (whole or values):
                    raise
                values += [_DECODER.decode(whole)] if whole else []
                warnings.append(torn_notice(path))
                break
            values.append(value)
            at = _SPACE.match(text, end).end()  # type: ignore[union-attr]
    except ValueError as error:
        raise _not_json(path, error) from error
    except RecursionError:
        raise limits.too_deep(path) from None
    for value in values:
        _check_nesting(value, path)
    return values, warnings


def _closed_early(text: str) -> str | None:
    """Unfinished JSON, ended after a list's last whole record. None if it is not unfinished."""
    closers: list[str] = []
    end, ending = 0, ""
    for token in _BRACKET_OR_STRING.finditer(text):
        if token[0] in ("{", "["):
            closers.append("}" if token[0] == "{" else "]")
        elif token[0] in ("}", "]"):
            if len(closers) < 2:
                return None
            closers.pop()
            # Only the outermost list has records; a deeper one is inside a record.
            if closers[-1] == "]" and closers.index("]") == len(closers) - 1:
                end, ending = token.end(), "".join(reversed(closers))
        if len(closers) > limits.MAX_NESTING:
            raise RecursionError
    return text[:end] + ending if text.startswith(("{", "[")) else None


def _not_json(path: Path, error: ValueError) -> SamestepError:
    return SamestepError(
        f"{path} is not valid JSON: {error}. If it is being written, try again in a moment.",
        "corrupt",
    )


def parse_json(text: str, path: Path | str) -> Any:
    """Raises ValueError for text that is not JSON, and LimitError for too deep a nesting."""
    try:
        value = _DECODER.decode(text)
    except RecursionError:
        raise limits.too_deep(path) from None
    # Each level takes a bracket, so most records need no closer look.
    if len(text) > 2 * limits.MAX_NESTING < 2 * (text.count("{") + text.count("[")):
        _check_nesting(value, path)
    return value


def _check_nesting(value: Any, path: Path | str) -> None:
    level = [value] if type(value) in (dict, list) else []
    for _ in range(limits.MAX_NESTING):
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) is dict or type(child) is list
        ]
        if not level:
            return
    raise limits.too_deep(path)


class JsonLines:
    """Iterate for the objects of a JSON Lines file; afterwards, `warnings` tells of the rest."""

    def __init__(self, path: Path) -> None:
        self.path = path
        # The numbers of lines that hold no JSON object, apart from blank ones and a torn last one.
        self.bad_lines: list[int] = []
        self.torn = False

    def __iter__(self) -> Iterator[dict[str, Any]]:
        self.bad_lines, self.torn = [], False
        number = 0
        for block in line_blocks(self.path):
            for line in block.removesuffix("\n").split("\n"):
                number += 1
                if not line or line.isspace():
                    continue
                try:
                    record = parse_json(line.rstrip().removesuffix(","), self.path)
                except ValueError:
                    record = None
                if isinstance(record, dict):
                    yield record
                elif block.endswith("\n"):
                    self.bad_lines.append(number)
                else:
                    self.torn = True

    @property
    def warnings(self) -> list[Notice]:
        found = [torn_notice(self.path)] if self.torn else []
        if self.bad_lines:
            found.append(
                Notice(
                    "corrupt",
                    f"{self.path}: skipped {wording.count(len(self.bad_lines), 'line')} holding no "
                    f"JSON object (at {wording.listing(self.bad_lines)}).",
                )
            )
        return found


def torn_notice(path: Path) -> Notice:
    return Notice(
        "torn-record",
        f"The last record of {path} looks unfinished and was left out. The file may still be being "
        "written; if the record is whole, end it with a line break.",
    )
