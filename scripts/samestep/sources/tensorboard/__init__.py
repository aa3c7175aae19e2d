"""TensorBoard event files, as PyTorch, tensorboardX, TensorFlow, Keras and Flax write them."""

import os
import re
from contextlib import suppress
from pathlib import Path

from samestep.errors import SamestepError
from samestep.sources import wire
from samestep.sources.base import RawLog, Request, RunRef, Scan
from samestep.sources.tensorboard.layout import (
    SPLITS,
    Folder,
    is_empty,
    is_named_like_events,
    run_folders,
)
from samestep.sources.tensorboard.records import HEADER, length_at
from samestep.sources.tensorboard.run import read_run

SOURCE = "tensorboard"
# `exp1/tensorboard` is the run `exp1`.
_ONLY_A_PLACE = re.compile(r"(?:tensorboard|tb|tf)(?:[_-]?(?:logs?|events|dir))?|summaries")


def find(path: Path, scan: Scan) -> list[RunRef]:
    """The run that is this folder, or this one event file."""
    if path.is_dir():
        return [_folder_run(path, folders)] if (folders := run_folders(path)) else []
    if is_named_like_events(path.name):
        recognised = path.is_file() and (scan.named or not is_empty(path))
    else:
        recognised = scan.named and path.is_file() and _begins_like_events(path)
    if not recognised:
        return []
    folder = Folder(path.parent, [path])
    return [
        RunRef(
            name=_name(path.parent) if path.name.startswith("events.out.") else path.name,
            id=path.name,
            source=SOURCE,
            address=str(path),
            read=lambda request: _read(path, [folder], request),
            covers=(path,),
            config_near=path,
        )
    ]


def _folder_run(path: Path, folders: list[Folder]) -> RunRef:
    name = _name(path)
    own = [file for folder in folders if folder.path == path for file in folder.files]
    inner = {part.path.relative_to(path).parts[0] for part in folders if part.path != path}
    stamps = [file.name.partition("tfevents.")[2].partition(".")[0] for file in folders[0].files]
    return RunRef(
        name=name,
        id=name,
        source=SOURCE,
        address=str(path),
        # A live run gains files and folders, so they are listed again.
        read=lambda request: _read(path, run_folders(path) or folders, request),
        started=min((float(stamp) for stamp in stamps if stamp.isdecimal()), default=None),
        covers=(*own, *(path / name for name in sorted(inner))),
        config_near=path,
    )


def _read(path: Path, folders: list[Folder], request: Request) -> RawLog:
    log = read_run(folders, request)
    files = [file for folder in folders for file in folder.files]
    if log.started is None and log.warnings and not any(map(_begins_like_events, files)):
        raise SamestepError(
            f"{path} holds no TensorBoard records, whatever its name says. If it came from Git "
            "LFS, an archive or an interrupted download, fetch or unpack the real file."
        )
    return log


def _name(folder: Path) -> str:
    folder = Path(os.path.abspath(folder))  # noqa: PTH100 (unlike `resolve`, it keeps a link's name)
    if _ONLY_A_PLACE.fullmatch(folder.name):
        return folder.parent.name or folder.name
    # Keras's `validation` says nothing alone, but Ultralytics does call a run `train`.
    part = folder.name in SPLITS and any(f.path == folder for f in run_folders(folder.parent))
    return f"{folder.parent.name}/{folder.name}" if part else folder.name


def _begins_like_events(path: Path) -> bool:
    """A sound record that starts with a wall time; a TFRecord data set has none."""
    with suppress(OSError), path.open("rb") as file:
        head = file.read(HEADER + 1)
        return length_at(head, 0) is not None and head[HEADER:] == bytes(
            [wire.key(1, wire.FIXED64)]
        )
    return False
