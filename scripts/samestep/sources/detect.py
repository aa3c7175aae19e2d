"""Which trackers a project uses, and the evidence for each."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from urllib.parse import unquote

from samestep.files.text import head
from samestep.masking import mask_text
from samestep.notices import Notice
from samestep.project import Project
from samestep.sources.base import RunRef
from samestep.sources.walk import Search
from samestep.wording import count

TRACKERS = ("wandb", "neptune", "mlflow", "tensorboard", "trackio", "local")
_CODE_FOLDERS = ("src", "scripts", "conf", "config", "configs")
_MOST_FILES = 200
_DEPENDENCIES = re.compile(
    r"requirements.*\.txt|pyproject\.toml|setup\.(?:py|cfg)|environment\.ya?ml"
)


@dataclass(frozen=True)
class Tracker:
    name: str
    evidence: tuple[str, ...]


class Survey:
    """What a project holds. Nothing is looked at until it is asked for, and no server is called."""

    def __init__(self, project: Project, root: Path | None = None) -> None:
        self.project = project
        self.root = root or project.root
        # What could not be read in the folders and globs that RUN arguments named.
        self.unread: list[Notice] = []

    @property
    def runs(self) -> list[RunRef]:
        """The local runs, in the order of `TRACKERS`."""
        return sorted(self._search.trainings(), key=lambda ref: TRACKERS.index(tracker_of(ref)))

    @property
    def warnings(self) -> list[Notice]:
        stopped = Notice(
            "search-stopped",
            f"{self.root} holds too many files to search them all. Name the folder with the runs.",
        )
        return self._search.warnings + [stopped] * (not self._search.complete)

    @cached_property
    def _search(self) -> Search:
        # Paths come out as a user in this folder would type them.
        search = Search(self.project).walk(Path(os.path.relpath(self.root)))
        stores = [local_mlflow_store(), self._trackio_folder()]
        for store in stores if self.root == self.project.root else []:
            if store and store.exists() and not store.resolve().is_relative_to(self.root.resolve()):
                search.walk(store)
        return search

    def _trackio_folder(self) -> Path | None:
        if named := os.environ.get("TRACKIO_DIR"):
            return Path(named)
        if not self.mentions("trackio"):
            return None
        return Path(os.environ.get("HF_HOME") or Path.home() / ".cache/huggingface") / "trackio"

    @cached_property
    def trackers(self) -> list[Tracker]:
        """Every tracker for which there is evidence."""
        evidence = {
            "wandb": [*_set("WANDB_API_KEY"), *self.mentions("wandb"), *self._has("wandb/")],
            "neptune": [*_set("NEPTUNE_API_TOKEN"), *self.mentions("neptune")],
            "mlflow": [*_mlflow_setting(), *self._has("mlruns/", "mlflow.db")],
            "tensorboard": self._has(
                *filter(self._has_no_other_runs, ("runs/", "lightning_logs/"))
            ),
            "trackio": _set("TRACKIO_DIR"),
            "local": [],
        }
        for name, found in evidence.items():
            if runs := [ref for ref in self.runs if tracker_of(ref) == name]:
                found.append(f"{count(len(runs), 'run')} on disk, such as {runs[0].address}")
        return [Tracker(name, tuple(found)) for name, found in evidence.items() if found]

    def _has(self, *names: str) -> list[str]:
        return [f"{name} is there" for name in names if (self.root / name).exists()]

    def _has_no_other_runs(self, name: str) -> bool:
        """`runs/` is TensorBoard's default, but anyone's word."""
        others = (Path(ref.address).resolve() for ref in self.runs if ref.source != "tensorboard")
        return not any(path.is_relative_to((self.root / name).resolve()) for path in others)

    def mentions(self, package: str) -> list[str]:
        """The first import, the first dependency and the first config key with this name."""
        found: dict[str, str] = {}
        for path, text in self._project_files.items():
            if _DEPENDENCIES.fullmatch(path.name):
                how, pattern = "depends on", rf"^[^#\n]*(?<![\w-]){package}(?![\w-])"
            elif path.suffix == ".py":
                how, pattern = "imports", rf"^[ \t]*(?:import|from) {package}\b"
            else:
                how, pattern = "has the key", rf"^[ \t]*{package}[ \t]*:"
            if how not in found and package in text and re.search(pattern, text, re.MULTILINE):
                found[how] = f"{path.relative_to(self.root)} {how} {package}"
        return list(found.values())

    def wandb_project(self) -> tuple[str | None, str] | None:
        """The entity, if named, and the W&B project that this project logs to."""
        texts = [head(self.root / "wandb" / "settings")]
        for path, text in self._project_files.items():
            block = (
                r"wandb\.init\([^)]*"
                if path.suffix == ".py"
                else r"(?m)^( *)wandb *:.*(?:\n\1 +.*)*"
            )
            texts += [match[0] for match in re.finditer(block, text)]

        def named(key: str) -> str | None:
            pattern = rf"""(?m)\b{key} *(?:= *["']|: *["']?| = )([\w.-]+)(?:["',}}]| *$)"""
            stated = (match[1] for text in texts if (match := re.search(pattern, text)))
            usable = (value for value in stated if value != "null")
            return os.environ.get(f"WANDB_{key.upper()}") or next(usable, None)

        project = named("project")
        return (named("entity"), project) if project else None

    @cached_property
    def _project_files(self) -> dict[Path, str]:
        inner = (path for name in _CODE_FOLDERS for path in _files(self.root / name, depth=2))
        paths = (
            path
            for path in chain(_files(self.root, depth=0), inner)
            if path.suffix in (".py", ".yaml", ".yml") or _DEPENDENCIES.fullmatch(path.name)
        )
        return {path: head(path) for path in islice(paths, _MOST_FILES)}


def _files(folder: Path, depth: int) -> Iterator[Path]:
    try:
        for path in sorted(islice(folder.iterdir(), 5 * _MOST_FILES)):
            if path.is_file():
                yield path
            elif depth:
                yield from _files(path, depth - 1)
    except OSError:
        return


def tracker_of(ref: RunRef) -> str:
    return ref.source if ref.source in TRACKERS else "local"


def _set(variable: str) -> list[str]:
    return [f"{variable} is set"] if os.environ.get(variable) else []


def _mlflow_setting() -> list[str]:
    uri = os.environ.get("MLFLOW_TRACKING_URI")
    return [f"MLFLOW_TRACKING_URI is {mask_text(uri)}"] if uri else []


def local_mlflow_store() -> Path | None:
    """The folder or database that MLFLOW_TRACKING_URI names, unless it names a server."""
    uri = os.environ.get("MLFLOW_TRACKING_URI", "").strip()
    if match := re.fullmatch(r"(?:sqlite:///|file:(?://(?:localhost)?)?)([^?]+).*", uri):
        return Path(unquote(match[1]))
    return Path(uri) if uri and "://" not in uri and uri != "databricks" else None


def mlflow_server() -> str | None:
    """Only the environment names a server, so no project file can direct credentials anywhere."""
    uri = os.environ.get("MLFLOW_TRACKING_URI", "").strip()
    return uri if uri and local_mlflow_store() is None else None
