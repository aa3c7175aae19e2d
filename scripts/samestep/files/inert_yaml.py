"""A YAML loader that builds only dicts, lists and scalars, whatever the tags say.

PyYAML parses; values are built here from its events, so that limits apply before memory is spent.
"""

import contextlib
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from samestep.errors import SamestepError
from samestep.files import limits

_PARSER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_WORDS: dict[str, Any] = {
    spelling: value
    for value, words in (
        (None, ("", "~", "null")),
        (True, ("true", "yes", "on")),
        (False, ("false", "no", "off")),
        (math.inf, (".inf", "+.inf")),
        (-math.inf, ("-.inf",)),
        (math.nan, (".nan", ".NaN")),
    )
    for word in words
    for spelling in (word, word.title(), word.upper())
}
# Unlike YAML 1.1: `1e-3` is a number, while `007`, `12:30` and dates stay as they were written.
_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]*|[1-9][0-9]{0,2}(_[0-9]{3})+)")
_FLOAT = re.compile(r"[-+]?([0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=[eE]))([eE][-+]?[0-9]{1,3})?")


def load(text: str, path: Path | str) -> Any:
    """The first document in `text`."""
    try:
        events = yaml.parse(text, _PARSER)
        for event in events:
            if isinstance(event, yaml.NodeEvent):
                return _Builder(events, path).build(event, 0)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 1}" if mark else ""
        problem = getattr(error, "problem", None) or getattr(error, "reason", error)
        raise SamestepError(
            f"{path} is not valid YAML{where}: {problem}. Correct the file and try again.",
            "bad-config",
        ) from error
    return None


class _Builder:
    def __init__(self, events: Iterator[Any], path: Path | str) -> None:
        self._events = events
        self._path = path
        # Each anchor's value, how many values that holds, and how many levels.
        self._anchors: dict[str, tuple[Any, int, int]] = {}
        self._values = 0
        self._deepest = 0

    def build(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise yaml.YAMLError(f"the alias *{event.anchor} has no anchor before it")
            value, size, levels = self._anchors[event.anchor]
            self._spend(size, depth + levels)
            return value
        values_before, deepest_before, self._deepest = self._values, self._deepest, depth
        self._spend(1, depth)
        if event.anchor:
            # Dumped Python objects refer to their parents; such a cycle is cut with None.
            self._anchors[event.anchor] = (None, 1, 0)
        if isinstance(event, yaml.ScalarEvent):
            value = _scalar(event)
        else:
            items = list(self._items(depth + 1))
            value = _mapping(items) if isinstance(event, yaml.MappingStartEvent) else items
        if event.anchor:
            self._anchors[event.anchor] = value, self._values - values_before, self._deepest - depth
        self._deepest = max(self._deepest, deepest_before)
        return value

    def _items(self, depth: int) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield self.build(event, depth)

    def _spend(self, values: int, depth: int) -> None:
        self._values += values
        self._deepest = max(self._deepest, depth)
        if depth > limits.MAX_NESTING:
            raise limits.too_deep(self._path)
        if self._values > limits.MAX_YAML_VALUES:
            raise limits.LimitError(
                self._path,
                f"holds more than {limits.MAX_YAML_VALUES:,} values once its aliases are expanded",
            )


def _scalar(event: Any) -> Any:
    text: str = event.value
    tag = event.tag or ""
    if not text and (named := re.search(r"python/(?:name|module):(.+)", tag)):
        return named[1]
    if not (event.implicit[0] or tag.endswith((":int", ":float", ":bool", ":null"))):
        return text
    if text in _WORDS:
        return _WORDS[text]
    # `int` refuses thousands of digits.
    with contextlib.suppress(ValueError):
        if _INTEGER.fullmatch(text):
            return int(text)
    # A hexadecimal id such as 1234e567 only looks like a number.
    return float(text) if _FLOAT.fullmatch(text) and math.isfinite(float(text)) else text


def _mapping(items: list[Any]) -> dict[Any, Any]:
    merged: dict[Any, Any] = {}
    own = {}
    for key, value in zip(items[0::2], items[1::2], strict=True):
        if key == "<<":
            for parent in reversed(value if isinstance(value, list) else [value]):
                merged.update(parent if isinstance(parent, dict) else {})
        else:
            own[str(key) if isinstance(key, dict | list) else key] = value
    return merged | own
