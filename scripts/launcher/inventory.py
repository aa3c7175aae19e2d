"""The size of each file of a layer as it was installed, to tell a damaged cache from a bug."""

from __future__ import annotations

import json
from pathlib import Path

from launcher.layout import INVENTORY


def record(layer: Path) -> None:
    files = (path for path in layer.rglob("*") if path.is_file())
    sizes = {str(path.relative_to(layer)): path.stat().st_size for path in files}
    (layer / INVENTORY).write_text(json.dumps(sizes), encoding="utf-8")


def is_intact(layer: Path) -> bool:
    try:
        sizes = json.loads((layer / INVENTORY).read_text(encoding="utf-8"))
        return all((layer / name).stat().st_size == size for name, size in sizes.items())
    except (OSError, ValueError):
        return False
