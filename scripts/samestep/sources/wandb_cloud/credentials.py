"""Which W&B server is meant and whether there is a key for it, found without the client."""

import configparser
import netrc
import os
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from samestep.errors import SamestepError
from samestep.masking import mask_text

# Two names of the hosted service.
_HOSTED = {"api.wandb.ai", "api.forge.coreweave.com"}


def has_credentials() -> bool:
    url = _users_url() if "WANDB_BASE_URL" in os.environ else _projects_url() or _users_url()
    return _key_in_environment() or _key_in_netrc(url)


def server_url() -> str | None:
    """The server to ask, or None for the hosted service. Raises unless there is a key for it."""
    url, projects = _users_url(), _projects_url()
    if projects and "WANDB_BASE_URL" not in os.environ and _hosts(projects) != _hosts(url):
        # A key in .netrc belongs to one host. One in the environment would go wherever a cloned
        # repository's settings sent it.
        if _key_in_environment():
            raise SamestepError(
                f"This project's wandb/settings names the server {mask_text(projects)}, and a "
                "project does not get to choose where your key goes. Set WANDB_BASE_URL to the "
                "server that the key is for.",
                "no-credentials",
            )
        url = projects
    if not has_credentials():
        raise SamestepError(
            f"There is no API key for {mask_text(url or 'W&B')}. Set WANDB_API_KEY or run "
            "`wandb login`. A run's local folder under wandb/ can be read without one.",
            "no-credentials",
        )
    return url


def _users_url() -> str | None:
    folder = Path(os.environ.get("WANDB_CONFIG_DIR") or "~/.config/wandb").expanduser()
    return os.environ.get("WANDB_BASE_URL") or _saved_url(folder)


def _projects_url() -> str | None:
    root = Path(os.environ.get("WANDB_DIR", "."))
    return _saved_url(root / ".wandb") or _saved_url(root / "wandb")


def _saved_url(folder: Path) -> str | None:
    settings = configparser.ConfigParser(interpolation=None)
    with suppress(configparser.Error, UnicodeError):
        settings.read(folder / "settings", encoding="utf-8")
    return settings.get("default", "base_url", fallback=None)


def _hosts(url: str | None) -> set[str]:
    try:
        host = urlsplit(url or "").netloc
    except ValueError:
        return set()
    return _HOSTED if not url or host in _HOSTED else {host}


def _key_in_environment() -> bool:
    return any(map(os.environ.get, ("WANDB_API_KEY", "WANDB_IDENTITY_TOKEN_FILE")))


def _key_in_netrc(url: str | None) -> bool:
    try:
        saved = netrc.netrc(Path(os.environ.get("NETRC") or "~/.netrc").expanduser())
    except (OSError, UnicodeError, netrc.NetrcParseError):
        return False
    return any(saved.hosts[host][2] for host in _hosts(url) & saved.hosts.keys())
