"""Change top-level settings of a YAML file, and leave every other byte as the user wrote it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from samestep.errors import SamestepError

Value = str | int | list[str] | None


def edited(path: Path, changes: Mapping[str, Value]) -> str:
    """The text of `path`, which need not exist, with `changes`. None removes a key."""
    refusal = SamestepError(
        f"{path} is laid out in a way that cannot be edited safely. Set "
        f"{', '.join(key for key in changes if key != 'version')} in it by hand.",
        "bad-config",
    )
    try:
        text = path.read_bytes().decode() if path.exists() else ""
        mark, text = ("\ufeff", text[1:]) if text.startswith("\ufeff") else ("", text)
        wanted = {**_as_text(text), **_as_text(yaml.safe_dump(dict(changes)))}
        for key, value in changes.items():
            text = _with(text, key, value)
            if value is None:
                del wanted[key]
        if _as_text(text) != wanted:
            raise refusal
    except (yaml.YAMLError, UnicodeError):
        raise refusal from None
    return mark + text


def _as_text(text: str) -> dict[str, Any]:
    return dict(yaml.load(text, yaml.BaseLoader) or {})


def _with(text: str, key: str, value: Value) -> str:
    root = yaml.compose(text, yaml.BaseLoader)
    pairs = root.value if isinstance(root, yaml.MappingNode) else []
    name, old = next(((name, old) for name, old in pairs if name.value == key), (None, None))
    entry = "" if value is None else f"{key}: {_written(value)}"
    newline = "\r\n" if "\r\n" in text else "\n"
    if name is None or old is None:
        unfinished = bool(text) and not text.endswith("\n")
        return text + newline * unfinished + entry + newline if entry else text
    if entry and _as_text(entry)[key] == _as_text(text)[key]:
        return text
    # A block's own end lies after the comments that follow it.
    while isinstance(old, yaml.CollectionNode) and not old.flow_style:
        old = old.value[-1] if isinstance(old, yaml.SequenceNode) else old.value[-1][1]
    end = len(text[: old.end_mark.index].rstrip())
    rest = text[end:] if entry else text[end:].lstrip(" ").removeprefix(newline)
    return text[: name.start_mark.index] + entry + rest


def _written(value: str | int | list[str]) -> str:
    """On one line, and quoted only where it has to be."""
    style = None if str(value).isprintable() else '"'
    options: dict[str, Any] = {"default_flow_style": True, "allow_unicode": True, "width": 10**9}
    return str(yaml.safe_dump([value], default_style=style, **options)).strip()[1:-1]
