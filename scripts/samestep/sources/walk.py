"""Find the runs at or below a path."""

import importlib
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from samestep.errors import SamestepError
from samestep.files import limits
from samestep.notices import Notice
from samestep.project import Project
from samestep.sources.base import RunRef, Scan

# The first to recognise a path has it. Each is imported only once those before it have declined.
_READERS = (
    "mappings",
    "wandb_files",
    "mlflow.files",
    "mlflow.sqlite",
    "tensorboard",
    "trackio",
    "neptune",
    "logs",
    "console",
)
# What a training leaves besides its history.
_SIDE_SOURCES = ("console", "scores")
_NEVER_RUNS = frozenset({"node_modules", "__pycache__", "site-packages", "conda-meta"})
_NEVER_LOGS = re.compile(
    r"\.(?:jpe?g|png|gif|bmp|tiff?|webp|svg|pdf|wav|mp[34]|flac|avi"
    r"|np[yz]|pth?|ckpt|bin|safetensors|onnx|h5|pkl|arrow|tfrecord|zip|tar|so"
    r"|pyc?|ipynb|md|rst|html|js|sh|toml|ya?ml|xml|tex)"
)


def runs_at(path: Path, scan: Scan) -> list[RunRef]:
    """What the first reader to recognise `path` makes of it."""
    refusal = None
    for name in _READERS:
        if name == "mappings" and not scan.project.settings.get("formats"):
            continue
        find: Callable[[Path, Scan], list[RunRef]]
        find = importlib.import_module(f"samestep.sources.{name}").find
        try:
            if found := find(path, scan):
                return _framework_run(path, scan) or found if name == "tensorboard" else found
        except SamestepError as error:
            if error.code != "unknown-format":
                raise
            refusal = refusal or error
    if not os.access(path, os.R_OK):
        raise SamestepError(f"{path}: Permission denied. Ask its owner for access.", "unreadable")
    if scan.named and path.is_file():
        from samestep.sources.unknown import unknown_format

        raise unknown_format(path, str(refusal) if refusal else None)
    return []


def _framework_run(path: Path, scan: Scan) -> list[RunRef]:
    """A framework's own log beside its event files, which is read in their place."""
    inside = (entry.name for entry in path.iterdir()) if path.is_dir() else ()
    if not any(name.endswith((".csv", ".json")) for name in inside):
        return []
    from samestep.sources import logs
    from samestep.sources.logs.formats import FULLER_THAN_EVENTS

    return [ref for ref in logs.find(path, scan) if ref.source in FULLER_THAN_EVENTS]


@dataclass
class Search:
    """A walk through a folder. What could not be looked at is in `warnings`."""

    project: Project
    warnings: list[Notice] = field(default_factory=list)
    complete: bool = True
    _found: dict[Path, list[RunRef]] = field(default_factory=dict)
    _covered: set[Path] = field(default_factory=set)
    _visited: set[tuple[int, int]] = field(default_factory=set)
    _looked_at: int = 0

    def walk(self, root: Path, named: bool = False) -> "Search":
        """Breadth first, so that a huge data folder cannot hide the runs beside it."""
        level = list(self._enter(root, named))
        while level and self.complete:
            level = [inner for folder in level for inner in self._enter(folder)]
        return self

    def trainings(self) -> list[RunRef]:
        """The runs, without the console logs, final scores and second copies that lie in one."""
        if len(self._found) == 1:
            return next(iter(self._found.values()))
        homes: dict[Path, list[RunRef]] = {}
        for path, refs in self._found.items():
            homes.setdefault(path if path.is_dir() else path.parent, []).extend(refs)
        above = Counter(
            parent
            for home, refs in homes.items()
            if any(ref.source not in _SIDE_SOURCES for ref in refs)
            for parent in (home, *home.parents)
        )
        kept = []
        for path, refs in self._found.items():
            home = path.parent
            if len(refs) == 1 and not path.is_dir():
                named_after_home = refs[0].name == home.absolute().name
                side = refs[0].source in _SIDE_SOURCES
                if home in self._found and (named_after_home or side):
                    continue
                if side and named_after_home and above[home] == 1:
                    continue
                if refs[0].source == "scores" and {ref.source for ref in homes[home]} != {"scores"}:
                    continue
            kept += refs
        return kept

    def _enter(self, folder: Path, named: bool = False) -> Iterator[Path]:
        try:
            identity = folder.stat()
            if not self.complete or (identity.st_dev, identity.st_ino) in self._visited:
                return
            self._visited.add((identity.st_dev, identity.st_ino))
            os.scandir(folder).close()  # readers take a folder that is barred for an empty one
            self._try(folder, named)
            entries = [] if folder in self._covered else self._entries(folder)
        except OSError as error:
            self.warnings.append(Notice("unreadable", f"{folder}: {error.strerror}."))
            return
        if any(entry.name in ("pyvenv.cfg", "conda-meta") for entry in entries):
            return
        for entry in entries:
            if _is_passed_over(entry.name) or (path := folder / entry.name) in self._covered:
                continue
            if entry.is_symlink() and not os.path.exists(path):  # noqa: PTH110 (never raises)
                # Such names only point at something that is listed under its own, or was pruned.
                if not entry.name.startswith(("latest", "last", "best", "debug")):
                    message = f"{path} is a link that leads nowhere."
                    self.warnings.append(Notice("unreadable", message))
            elif entry.is_dir():
                yield path
            elif entry.is_file():
                self._try(path)

    def _entries(self, folder: Path) -> list[os.DirEntry[str]]:
        entries = []
        with os.scandir(folder) as listed:
            for entry in listed:
                entries.append(entry)
                self._looked_at += 1
                if self._looked_at > limits.MAX_FILES_SCANNED:
                    self.complete = False
                    break
        # A link such as `latest` must not get to name the run that it points to.
        return sorted(entries, key=lambda entry: (entry.is_symlink(), entry.name))

    def _try(self, path: Path, named: bool = False) -> None:
        if path in self._covered:
            return
        try:
            found = runs_at(path, Scan(self.project, named))
        except (SamestepError, OSError) as error:
            if named:
                raise
            self.warnings.append(Notice("unreadable", str(error)))
            return
        if found:
            self._found[path] = found
        self._covered.update(covered for ref in found for covered in ref.covers)


def runs_under(path: Path, project: Project, unread: list[Notice] | None = None) -> list[RunRef]:
    """Every run in a file or folder that the user named, of which there is at least one.

    What lies there but could not be read is added to `unread`.
    """
    if not path.is_dir():
        if not path.is_file():
            raise SamestepError(f"{path} is not a regular file or folder. Save it to a file first.")
        return runs_at(path, Scan(project, named=True))
    search = Search(project).walk(path, named=True)
    if not search.complete:
        raise limits.LimitError(
            path,
            f"holds more than {limits.MAX_FILES_SCANNED:,} files",
            "Name the folder that holds the runs.",
        )
    if found := search.trainings():
        if unread is not None:
            unread += search.warnings
        return found
    if search.warnings:
        raise SamestepError(f"No run in {path} can be read. {search.warnings[0].message}")
    # A walk is strict about what it takes for a log. A folder's only file gets a closer look.
    files = [file for file in path.iterdir() if file.is_file() and not _is_passed_over(file.name)]
    if len(files) == 1:
        return runs_at(files[0], Scan(project, named=True))
    from samestep.sources.unknown import unknown_format

    raise unknown_format(path)


def _is_passed_over(name: str) -> bool:
    suffix = name[name.rfind(".") :].lower()
    return name[0] == "." or name in _NEVER_RUNS or bool(_NEVER_LOGS.fullmatch(suffix))
