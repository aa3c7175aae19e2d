"""Settings that a script printed to a text file: a Namespace, a dict, or one on each line."""

import contextlib
import re
from typing import Any

from samestep.sources.python_config import assignments

_SETTING = re.compile(r"[ \t]*(?:--)?([A-Za-z_][\w.-]*)[ \t]*[:=](.*)")
_SECTION = re.compile(r"\[([\w. -]+)\]")
# pix2pix and its descendants note the default beside a value that differs from it.
_DEFAULT = re.compile(r"\[default: .*\]\s*$")


def settings_in(text: str) -> dict[str, Any]:
    """Nothing, if the text is in none of these forms. INI sections become prefixes."""
    text = text.strip()
    if text.startswith(("{", "Namespace(")):
        whole = _value(re.sub(r"\ANamespace", "dict", text))
        return whole if isinstance(whole, dict) else {}
    found, prefix = {}, ""
    for line in text.splitlines():
        if section := _SECTION.fullmatch(line.strip()):
            prefix = f"{section[1]}."
        elif setting := _SETTING.fullmatch(line):
            found[prefix + setting[1]] = _scalar(_DEFAULT.sub("", setting[2]).strip())
    return found


def _scalar(text: str) -> Any:
    for kind in (int, float):
        with contextlib.suppress(ValueError):
            return text if "_" in text else kind(text)
    is_literal = text.startswith(("[", "(", "'", '"')) or text in ("True", "False", "None")
    return _value(text) if is_literal else text


def _value(text: str) -> Any:
    return assignments(f"value = {text}").get("value", text)
