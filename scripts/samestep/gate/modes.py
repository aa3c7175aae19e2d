"""How firm the hook is: the environment decides, then the project, then the user's config."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path

from samestep.userdirs import config_dir

VARIABLE = "SAMESTEP_GATE"
MODES = ("block", "warn", "off", "strict")
# YAML reads a bare `off` as false, and may write it back that way.
_SPELLINGS = {**{mode: mode for mode in MODES}, "false": "off", "no": "off", "0": "off"}
_SETTING = re.compile(r"""^["']?gate["']?[ \t]*:[ \t]*["']?([^\s"'#]+)""", re.MULTILINE)


def choose(folder: Path) -> str:
    """The mode for work in `folder`. A misspelt one is a `ValueError` that says where it is."""
    for source, value in _settings(folder):
        if value.lower() not in _SPELLINGS:
            raise ValueError(f"{source} sets the gate to {value[:20]!r}; use {', '.join(MODES)}")
        return _SPELLINGS[value.lower()]
    return "block"


def _settings(folder: Path) -> Iterator[tuple[object, str]]:
    if value := os.environ.get(VARIABLE, "").strip():
        yield VARIABLE, value
    for path in filter(None, [_project_file(folder), config_dir() / "config.yaml"]):
        if found := _SETTING.search(_read(path)):
            yield path, found[1]


def _project_file(start: Path) -> Path | None:
    for folder in (start, *start.parents):
        if (folder / "samestep.yaml").is_file():
            return folder / "samestep.yaml"
        if (folder / ".git").exists():
            break
    return None


def _read(path: Path) -> str:
    try:
        data = path.read_bytes()
    except OSError:
        return ""
    return data.decode(
        "utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", "replace"
    )
