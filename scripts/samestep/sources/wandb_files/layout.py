"""Which files of a `wandb/` folder belong to which run."""

import os
import re
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

# The id is not taken from here: a second folder of the same second ends in `-1`.
RUN_FOLDER = re.compile(r"(?:offline-)?run-(\d{8}_\d{6}-.+)")


def id_of(file: Path) -> str:
    return file.stem.removeprefix("run-")


def run_files(folder: Path) -> list[Path]:
    names = [name for name in _names(folder) if name.endswith(".wandb") and name[0] != "."]
    return [folder / name for name in sorted(names) if (folder / name).is_file()]


def files_by_id(store: Path, containing: str = "") -> dict[str, list[Path]]:
    """The run files of each id, oldest first: one more for each time that it was resumed."""
    found = defaultdict(list)
    matches = (RUN_FOLDER.fullmatch(name) for name in _names(store) if containing in name)
    for match in sorted(filter(None, matches), key=lambda match: match[1]):
        for file in run_files(store / match[0]):
            found[id_of(file)].append(file)
    return found


def neighbours(file: Path, run_id: str) -> list[Path]:
    """The files of the run with this id, in the `wandb/` folder that holds `file`."""
    store = (
        file.parent if RUN_FOLDER.fullmatch(file.parent.name) else file.resolve().parent
    ).parent
    return files_by_id(store, run_id).get(run_id, [])


def sessions_of(file: Path) -> list[Path]:
    """Every file of the run that `file` is part of."""
    found = neighbours(file, id_of(file))
    return found if file in found else [file]


def _names(folder: Path) -> list[str]:
    with suppress(OSError):
        return os.listdir(folder)  # noqa: PTH208 (a Path for each name is much slower)
    return []
