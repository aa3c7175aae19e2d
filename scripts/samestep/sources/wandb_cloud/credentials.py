"""Which W&B server is meant and how to sign in to it, from the settings of W&B's own client."""

import configparser
import netrc
import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from samestep.errors import SamestepError
from samestep.masking import mask_text

HOSTED_URL = "https://api.forge.coreweave.com"

# Names of the hosted service, in the order in which its client looks for their keys.
_HOSTED = ("api.forge.coreweave.com", "api.wandb.ai", "forge.coreweave.com")


@dataclass(frozen=True)
class Login:
    """With no `key`, an identity token signs in."""

    url: str
    key: str | None = field(repr=False)


def has_credentials() -> bool:
    return _in_environment() or bool(_key_in_netrc(_url()))


def find_login() -> Login:
    """Raises unless there are credentials that are meant for the server."""
    url = _url()
    # A key in .netrc belongs to one host. One in the environment would go wherever a cloned
    # repository's settings sent it.
    if _in_environment() and _hosts(url) != _hosts(_users_url()):
        raise SamestepError(
            f"This project's wandb/settings names the server {mask_text(url)}, and a "
            "project does not get to choose where your key goes. Set WANDB_BASE_URL to the "
            "server that the key is for.",
            "no-credentials",
        )
    if not has_credentials():
        raise SamestepError(
            f"There is no API key for {mask_text(url)}. Set WANDB_API_KEY or run "
            "`wandb login`. A run's local folder under wandb/ can be read without one.",
            "no-credentials",
        )
    key = os.environ.get("WANDB_API_KEY") if _in_environment() else _key_in_netrc(url)
    return Login(url, key.strip() if key else None)


def users_setting(name: str) -> str | None:
    """From the environment or the user's own settings, and never from a project's."""
    folder = Path(os.environ.get("WANDB_CONFIG_DIR") or "~/.config/wandb").expanduser()
    variable = f"WANDB__{name[2:]}" if name.startswith("x_") else f"WANDB_{name}"
    return os.environ.get(variable.upper()) or _saved(folder, name)


def saved_entity() -> str | None:
    return os.environ.get("WANDB_ENTITY") or _projects_setting("entity") or users_setting("entity")


def _url() -> str:
    users, projects = _users_url(), _projects_setting("base_url")
    # A project cannot change so much as the scheme of the user's own server.
    if "WANDB_BASE_URL" in os.environ or not projects or _hosts(projects) == _hosts(users):
        return users
    return projects


def _users_url() -> str:
    return users_setting("base_url") or HOSTED_URL


def _projects_setting(name: str) -> str | None:
    root = Path(os.environ.get("WANDB_DIR", "."))
    return _saved(root / ".wandb", name) or _saved(root / "wandb", name)


def _saved(folder: Path, name: str) -> str | None:
    settings = configparser.ConfigParser(interpolation=None)
    with suppress(configparser.Error, UnicodeError):
        settings.read(folder / "settings", encoding="utf-8")
    return settings.get("default", name, fallback=None)


def _hosts(url: str) -> tuple[str, ...]:
    try:
        host = urlsplit(url).netloc
    except ValueError:
        return ()
    return _HOSTED if host in _HOSTED else (host,)


def _in_environment() -> bool:
    return any(map(os.environ.get, ("WANDB_API_KEY", "WANDB_IDENTITY_TOKEN_FILE")))


def _key_in_netrc(url: str) -> str | None:
    try:
        saved = netrc.netrc(Path(os.environ.get("NETRC") or "~/.netrc").expanduser()).hosts
    except (OSError, UnicodeError, netrc.NetrcParseError):
        return None
    # Each name of the hosted service may have a key of its own.
    hosts = sorted(_hosts(url), key=lambda host: host != urlsplit(url).netloc)
    return next(filter(None, (saved[host][2] for host in hosts if host in saved)), None)
