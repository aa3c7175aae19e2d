"""Where samestep keeps its own files, and how it writes them. Standard library, Python 3.9."""

from __future__ import annotations

import os
import time
from pathlib import Path


def _under(variable: str, default: str) -> Path:
    root = os.environ.get(variable, "")
    # The XDG specification says to ignore a relative path, which would land in the project.
    return (Path(root) if root.startswith("/") else Path.home() / default) / "samestep"


def cache_dir() -> Path:
    """Files that can be made again."""
    return _under("XDG_CACHE_HOME", ".cache")


def config_dir() -> Path:
    """The user's own settings."""
    return _under("XDG_CONFIG_HOME", ".config")


def state_dir() -> Path:
    """What must outlive a command: receipts and watch state."""
    return _under("XDG_STATE_HOME", ".local/state")


def write_atomically(path: Path, data: bytes, private: bool = False) -> None:
    """Replace `path` in one step, so that a kill or a full disk leaves the old file whole."""
    path = Path(os.path.realpath(path))  # write through a link instead of replacing it
    path.parent.mkdir(mode=0o700 if private else 0o777, parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name[:100]}.{os.urandom(6).hex()}.tmp")
    _remove_abandoned(draft)
    try:
        handle = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 if private else 0o666)
        with os.fdopen(handle, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(handle)
        if not private and path.exists():
            draft.chmod(path.stat().st_mode & 0o777)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _remove_abandoned(draft: Path) -> None:
    """Earlier drafts of the same file, whose writers were killed. A fresh one may be in use."""
    stem = draft.name.rsplit(".", 2)[0]
    try:
        for name in os.listdir(draft.parent):  # noqa: PTH208 (a Path for each name is much slower)
            if (
                name.endswith(".tmp")
                and len(name) == len(draft.name)
                and name.startswith(stem + ".")
            ):
                other = draft.with_name(name)
                if time.time() - other.stat().st_mtime > 3600:
                    other.unlink()
    except OSError:
        pass  # another writer was quicker, or the folder cannot be listed
