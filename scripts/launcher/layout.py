"""Where environments live, and what is in one.

    ~/.cache/samestep/environments/KEY/    a bare venv; KEY changes with the pins and the platform
        layers/core/                       the packages of pins/core.txt
        layers/wandb/                      an extra, once a command has needed it

An environment or a layer is built elsewhere and renamed into place, so one that exists is whole.
Paths are plain strings here, because importing pathlib would double the launcher's time.
"""

from __future__ import annotations

import os
import stat
import sys
import zlib

SCRIPTS = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))
CORE = "core"
INVENTORY = "inventory.json"
_PINS = f"{SCRIPTS}/launcher/pins"


def layer_names() -> list[str]:
    """The core, then the extras."""
    names = {name.removesuffix(".txt") for name in os.listdir(_PINS) if name.endswith(".txt")}
    return [CORE, *sorted(names - {CORE})]


def pins_of(layer: str) -> str:
    return f"{_PINS}/{layer}.txt"


def key() -> str:
    checksum = 0
    for layer in layer_names():
        with open(pins_of(layer), "rb") as pins:
            checksum = zlib.crc32(layer.encode() + pins.read(), checksum)
    # Clusters share one home between nodes of different architectures.
    return f"{sys.platform}-{os.uname().machine}-{checksum:08x}"


def roots() -> list[str]:
    """The folders that may hold environments. The last is for a home that cannot be written."""
    caches = [os.environ.get("XDG_CACHE_HOME", ""), os.path.expanduser("~/.cache")]
    usual = [f"{cache}/samestep/environments" for cache in caches if os.path.isabs(cache)]
    return [*usual[:1], _spare_root()]


def _spare_root() -> str:
    temporary = os.environ.get("TMPDIR", "")
    return os.path.join(
        temporary if os.path.isabs(temporary) else "/tmp", f"samestep-{os.getuid()}"
    )


def is_ours(root: str) -> bool:
    """Whether to trust the programs in `root`. Anyone can make a folder of our name in /tmp."""
    if root != _spare_root():
        return True
    try:
        facts = os.lstat(root)
    except OSError:
        return False
    shared = facts.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
    return stat.S_ISDIR(facts.st_mode) and facts.st_uid == os.getuid() and not shared


def python_of(environment: str | os.PathLike[str]) -> str:
    return os.path.join(environment, "bin", "python")


def layer_of(environment: str | os.PathLike[str], name: str) -> str:
    return os.path.join(environment, "layers", name)


def is_ready(environment: str | os.PathLike[str]) -> bool:
    """A check cheap enough for every start. `inventory` has the thorough one."""
    # Without pyvenv.cfg, the interpreter would start with its owner's packages instead of ours.
    parts = (f"{environment}/pyvenv.cfg", f"{layer_of(environment, CORE)}/{INVENTORY}")
    return os.access(python_of(environment), os.X_OK) and all(map(os.path.exists, parts))
