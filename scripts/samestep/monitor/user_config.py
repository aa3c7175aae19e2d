"""The user's own settings: the only file that may say where notifications go."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from samestep.errors import SamestepError
from samestep.userdirs import config_dir

VERSION = 1

# Each is an environment variable and, in lower case, a key of the file.
VARIABLES = (
    "NTFY_TOPIC",
    "NTFY_SERVER",
    "NTFY_TOKEN",
    "SLACK_WEBHOOK_URL",
    "NOTIFICATION_EMAIL",
    "SMTP_HOST",
    "SMTP_PORT",
    "SMTP_SECURITY",
    "SMTP_USER",
    "SMTP_PASSWORD",
    "SMTP_FROM",
    "NOTIFICATION_TIMEOUT",
)
# Whoever knows an open ntfy topic or a webhook's address can read or post there.
SECRETS = ("NTFY_TOPIC", "NTFY_TOKEN", "SLACK_WEBHOOK_URL", "SMTP_PASSWORD")
_LOGINS = {"NTFY_SERVER": ("NTFY_TOKEN",), "SMTP_HOST": ("SMTP_USER", "SMTP_PASSWORD")}


def path() -> Path:
    return config_dir() / "config.yaml"


def read() -> dict[str, Any]:
    """The file's settings, every scalar as it was typed: a password `007` is not the number 7."""
    if not path().exists():
        return {}
    import yaml

    from samestep.files.text import read_text

    try:
        settings = yaml.load(read_text(path()), yaml.BaseLoader) or {}
    except (yaml.YAMLError, RecursionError) as error:
        # PyYAML's own message quotes the line, which may hold a secret.
        mark = getattr(error, "problem_mark", None)
        raise _damaged("is not valid YAML" + (f" (line {mark.line + 1})" if mark else "")) from None
    if not isinstance(settings, dict):
        raise _damaged("does not hold `key: value` lines")
    if settings.get("version", str(VERSION)) != str(VERSION):
        raise SamestepError(
            f"{path()} is not of version {VERSION}, which this samestep reads. Update samestep.",
            "bad-config",
        )
    return settings


def stored() -> dict[str, str]:
    """The notification settings in the file, by the name of their variable."""
    found = {}
    for key, value in read().items():
        if key.upper() not in VARIABLES or value in ("", "~", "null"):
            continue
        values = value if isinstance(value, list) else [value]
        if not all(isinstance(item, str) for item in values):
            raise _damaged(f"has no plain value for {key}")
        found[key.upper()] = ", ".join(values)
    return found


def from_environment() -> dict[str, str]:
    return {name: value for name in VARIABLES if (value := os.environ.get(name, "").strip())}


def merge(saved: Mapping[str, str], given: Mapping[str, str]) -> dict[str, str]:
    """`given` over `saved`. A saved login stays with the server that it was saved for."""
    kept = dict(saved)
    for server, login in _LOGINS.items():
        if server in given and given[server].rstrip("/") != saved.get(server, "").rstrip("/"):
            kept = {name: value for name, value in kept.items() if name not in login}
    return {**kept, **given}


def _damaged(what: str) -> SamestepError:
    return SamestepError(f"{path()} {what}. Correct it, or move it away.", "bad-config")
