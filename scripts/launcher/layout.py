"""Where environments live, and what is in one.

    ~/.cache/samestep/environments/KEY/    a bare venv; KEY changes with the pins and the platform
        layers/core/                       the packages of pins/core.txt
        layers/wandb/                      an extra, once a command has needed it

An environment or a layer is built elsewhere and renamed into place, so one that exists is whole.
"""

from __future__ import annotations

import os
import stat
import sys
import zlib
from pathlib import Path

from samestep.userdirs import cache_dir

SCRIPTS = Path(__file__).resolve().parents[1]
PINS = SCRIPTS / "launcher" / "pins"
CORE = "core"
INVENTORY = "inventory.json"


def key() -> str:
    # Clusters share one home between nodes of different architectures.
    pins = b"".join(path.read_bytes() for path in sorted(PINS.glob("*.txt")))
    return f"{sys.platform}-{os.uname().machine}-{zlib.crc32(pins):08x}"


def roots() -> list[Path]:
    """The folders that may hold environments. The last is for a home that cannot be written."""
    try:
        return [cache_dir() / "environments", _spare_root()]
    except (KeyError, RuntimeError):  # a user with no home at all
        return [_spare_root()]


def _spare_root() -> Path:
    temporary = os.environ.get("TMPDIR", "")
    return Path(temporary if temporary.startswith("/") else "/tmp") / f"samestep-{os.getuid()}"


def is_ours(root: Path) -> bool:
    """Whether to trust the programs in `root`. Anyone can make a folder of our name in /tmp."""
    if root != _spare_root():
        return True
    try:
        facts = root.lstat()
    except OSError:
        return False
    shared = facts.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
    return stat.S_ISDIR(facts.st_mode) and facts.st_uid == os.getuid() and not shared


def python_of(environment: Path) -> Path:
    return environment / "bin" / "python"


def layer_of(environment: Path, name: str) -> Path:
    return environment / "layers" / name


def is_ready(environment: Path) -> bool:
    """A check cheap enough for every start. `inventory` has the thorough one."""
    # Without pyvenv.cfg, the interpreter would start with its owner's packages instead of ours.
    parts = (environment / "pyvenv.cfg", layer_of(environment, CORE) / INVENTORY)
    return os.access(python_of(environment), os.X_OK) and all(map(os.path.exists, parts))
