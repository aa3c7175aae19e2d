"""Makes environments and their layers, so that no kill, full disk or second start can harm one."""

from __future__ import annotations

import fcntl
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from launcher import install, inventory, layout, pythons
from launcher.messages import SetupError, say

_DRAFT = "draft-"
_KEPT_UNUSED_SECONDS = 30 * 24 * 3600
_ELSEWHERE = "Make room for about 1 GB, or set XDG_CACHE_HOME to another folder."


def environment(key: str) -> Path:
    """Build the environment, unless another process does so first."""
    home = _writable_root() / key
    with _workshop(home.parent) as draft:
        if layout.is_ready(home):
            return home
        python, began = pythons.find(), time.monotonic()
        say(f"first run: building a private environment in {home}")
        venv = draft / "venv"
        install.venv(python, venv, draft)
        _link_path(venv).write_text(_links(), encoding="utf-8")
        _fill(venv, layout.CORE, Path(layout.layer_of(venv, layout.CORE)), draft)
        if not layout.is_ready(home):
            _publish(venv, home, draft)
        say(f"ready after {time.monotonic() - began:.0f} s. Later runs start at once.")
    return home


def extra(home: Path, name: str) -> Path:
    """Add an extra's layer, or replace a damaged one."""
    layer = Path(layout.layer_of(home, name))
    with _workshop(home.parent) as draft:
        if not inventory.is_intact(layer):
            say(f"adding the `{name}` extra to {home}")
            _fill(home, name, draft / name, draft)
            if not inventory.is_intact(layer):
                _publish(draft / name, layer, draft)
    return layer


def discard_if_damaged(home: Path) -> None:
    with suppress(SetupError), _workshop(home.parent) as draft:
        if home.exists() and not _is_intact(home):
            home.rename(draft / "damaged")


def _is_intact(home: Path) -> bool:
    try:
        linked = _link_path(home).read_bytes() == _links().encode()
        return linked and all(map(inventory.is_intact, (home / "layers").iterdir()))
    except OSError:
        return False


def _link_path(venv: Path) -> Path:
    packages = next(venv.glob("lib/python*/site-packages"), venv / "missing")
    return packages / "layers.pth"


def _links() -> str:
    """Every layer, core first. Python passes over the ones that are not there yet."""
    return "".join(f"../../../layers/{name}\n" for name in layout.layer_names())


def _fill(venv: Path, name: str, layer: Path, scratch: Path) -> None:
    install.packages(Path(layout.python_of(venv)), layout.pins_of(name), layer, scratch)
    inventory.record(layer)


def _publish(finished: Path, place: Path, scratch: Path) -> None:
    with suppress(FileNotFoundError):
        place.rename(scratch / "replaced")
    finished.rename(place)


def _writable_root() -> Path:
    roots = layout.roots()
    for root in roots:
        with suppress(OSError):
            Path(root).mkdir(mode=0o700, parents=True, exist_ok=True)
            if layout.is_ours(root) and os.access(root, os.W_OK):
                return Path(root)
    raise SetupError(
        f"found no private folder for its environment; tried {' and '.join(roots)}. "
        "Set XDG_CACHE_HOME to a folder that you can write to."
    )


@contextmanager
def _workshop(root: Path) -> Iterator[Path]:
    """Take our turn in `root`, with a scratch folder there that is removed afterwards."""
    try:
        with (root / "lock").open("a") as lock:
            if _wait_for(lock.fileno()):
                _tidy(root)
            draft = Path(tempfile.mkdtemp(prefix=_DRAFT, dir=root))
            try:
                yield draft
            finally:
                shutil.rmtree(draft, ignore_errors=True)
    except OSError as error:
        raise SetupError(f"cannot install in {root}: {error.strerror}. {_ELSEWHERE}") from error


def _wait_for(lock: int) -> bool:
    """Whether we hold the lock. Some cluster file systems have none; starts then duplicate work."""
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        say("waiting for another samestep, which is installing.")
        fcntl.flock(lock, fcntl.LOCK_EX)
    except OSError:
        return False
    return True


def _tidy(root: Path) -> None:
    """Remove what killed installs left, and the environments of versions no longer in use."""
    for folder in root.iterdir():
        with suppress(OSError):
            unused = time.time() - folder.stat().st_mtime > _KEPT_UNUSED_SECONDS
            superseded = unused and (folder / "layers").is_dir() and folder.name != layout.key()
            if superseded:
                folder = folder.rename(root / f"{_DRAFT}{folder.name}")
            if folder.name.startswith(_DRAFT):
                shutil.rmtree(folder)
