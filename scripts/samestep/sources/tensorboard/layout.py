"""Which event files make up one run.

A run is a folder of event files, together with the sub-folders that its writer opened: Keras's
`train` and `validation`, one for each line of `add_scalars`, and one for `add_hparams`.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from samestep.sources import wire
from samestep.sources.tensorboard import events
from samestep.sources.tensorboard.records import HEADER, TRAILER, length_at

SPLITS = frozenset({"train", "training", "validation", "valid", "val", "eval", "test"})
_NOT_LOGS = (".profile-empty", ".sagemaker-uploaded", ".gz", ".zip", ".csv", ".json", ".tmp")
_TIMESTAMP = re.compile(r"\d{9,11}\.\d+")
# A file this small holds nothing but its writer's version.
_EMPTY = 100
# `add_scalars` folders are sought this far. What lies beyond is listed as runs of its own.
_DEPTH, _FOLDERS = 4, 2000


class Folder(NamedTuple):
    """A folder's event files. A key is `prefix`, the tag, then `suffix`."""

    path: Path
    files: list[Path]
    prefix: str = ""
    suffix: str = ""


def is_named_like_events(name: str) -> bool:
    return "tfevents" in name and not name.startswith(".") and not name.endswith(_NOT_LOGS)


def run_folders(root: Path) -> list[Folder]:
    """The folders of the run at `root`, its main one first; none if `root` is not a run."""
    files, folders = _listing(root)
    splits = [
        Folder(root / name, found, prefix=f"{name}/")
        for name in folders
        if name.lower() in SPLITS and (found := _listing(root / name)[0])
        # A folder with settings of its own is a whole run, as Ultralytics' `runs/detect/train` is.
        if not any((root / name).glob("*.yaml"))
    ]
    splits.sort(key=lambda split: not split.prefix.lower().startswith("train"))
    if not files:
        # Keras, whose files end in `.v2`, has no `validation` until its first epoch has ended.
        keras = any(file.suffix == ".v2" for split in splits for file in split.files)
        return splits if keras or len(splits) > 1 else []
    taken = {split.path for split in splits}
    below = [folder for folder in _below(root, folders) if folder.path not in taken]
    hparams = [folder for folder in below if _TIMESTAMP.fullmatch(folder.path.name)]
    lines = [line for folder in below if (line := _as_line(folder, root))]
    others = below and not splits and not lines and not len(below) == len(hparams) == 1
    if others and all(map(is_empty, files)):
        return []  # an idle writer above other runs, such as trials that `add_hparams` recorded
    hparams = [folder for folder in hparams if folder.path.parent == root and _is_brief(folder)]
    return [Folder(root, files), *splits, *lines, *hparams]


def _listing(folder: Path) -> tuple[list[Path], list[str]]:
    """A folder's event files, and the names of its sub-folders."""
    files, folders = [], []
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                folders.append(entry.name)
            elif is_named_like_events(entry.name) and (entry.is_symlink() or entry.is_file()):
                files.append(entry.name)
    return [folder / name for name in sorted(files)], sorted(folders)


def _below(root: Path, names: list[str]) -> Iterator[Folder]:
    queue = [(root / name, 1) for name in names]
    for path, depth in queue:
        files, folders = _listing(path)
        if files:
            yield Folder(path, files)
        elif depth < _DEPTH and len(queue) < _FOLDERS:
            queue += [(path / name, depth + 1) for name in folders[:_FOLDERS]]


def _as_line(folder: Folder, root: Path) -> Folder | None:
    """`add_scalars("loss", {"val": x})` writes the tag `loss` in `loss_val` or in `loss/val`."""
    tags = set(_first_tags(folder.files[0]))
    if len(tags) != 1:
        return None
    tag, name = tags.pop(), folder.path.relative_to(root).as_posix()
    if re.sub(r"\W", "_", name).startswith(re.sub(r"\W", "_", f"{tag}/")):
        return folder._replace(suffix=f"/{name[len(tag) + 1 :]}")
    return None


def _is_brief(folder: Folder) -> bool:
    """`add_hparams` writes each metric once, unlike a run that is named after its start time."""
    tags = _first_tags(folder.files[0])
    return len(tags) == len(set(tags))


def _first_tags(path: Path) -> list[str]:
    tags: list[str] = []
    with suppress(OSError, wire.WireError), path.open("rb") as file:
        head, at = file.read(4096), 0
        while (length := length_at(head, at)) is not None and len(tags) < 16:
            event = wire.Message(head[at + HEADER : at + HEADER + length])
            tags += [tag for tag, _ in events.scalars(events.values(event))]
            at += HEADER + length + TRAILER
    return tags


def is_empty(path: Path) -> bool:
    with suppress(OSError):
        return path.stat().st_size < _EMPTY
    return True
