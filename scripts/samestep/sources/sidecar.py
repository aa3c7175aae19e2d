"""The config files that lie beside a log."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from samestep.errors import SamestepError
from samestep.files import limits
from samestep.files.documents import parse_json, read_yaml
from samestep.files.text import read_text
from samestep.notices import Notice
from samestep.sources.names import is_generic

_SUFFIXES = (".yaml", ".yml", ".json", ".toml")
# Where two give the same key, the earlier stands.
_STEMS = (
    "args",
    "opt",
    "hyp",
    "hparams",
    "training_args",
    "train_args",
    "train_config",
    "training_config",
    "run_config",
    "config",
    "cfg",
    "params",
    "hyperparameters",
    "hyperparams",
    "variant",
    "flags",
    "options",
    "commandline_args",
    "adapter_config",
)
_TEXT_SUFFIXES = (".txt", ".ini")
_NAMES = [stem + suffix for stem in _STEMS for suffix in _SUFFIXES]
_TEXT_NAMES = [stem + suffix for stem in (*_STEMS, "train_opt") for suffix in _TEXT_SUFFIXES]
# Levels between a log and the folder of its run.
_INNER = re.compile(
    r"vis_data|checkpoints|checkpoint-\d+|train|validation|logs?|tb|tensorboard|csv"
)
_NO_RECIPE = re.compile(r"^\.|result|meta|metric|score|summary|stats|best|env|conda")
_CHECKPOINT = re.compile(r"checkpoint-(\d+)")
_LOG_ENDING = re.compile(r"(?:\.(?:csv|tsv|jsonl?|ndjson|txt|log|out|parquet|gz))+$", re.IGNORECASE)


def config_beside(path: Path) -> tuple[dict[str, Any], list[Notice]]:
    """The settings of the run whose log or folder is `path`, nested and unmasked.

    A config that cannot be read gives a warning, since the history is of use without it.
    """
    config: dict[str, Any] = {}
    warnings = []
    for file in _config_files(Path(os.path.abspath(path))):  # noqa: PTH100
        try:
            for key, value in _read(file).items():
                config.setdefault(key, value)
        except SamestepError as error:
            message = f"{error} The run is read without the settings in that file."
            warnings.append(Notice("unreadable-config", message))
    return config, warnings


def is_config(path: Path) -> bool:
    return path.name in (*_NAMES, *_TEXT_NAMES)


def _config_files(path: Path) -> list[Path]:
    folder = path.parent if _is_file(path) else path
    if folder != path and (own := list(_named_after(path))):
        return own
    while True:
        found = [file for file in _in_folder(folder) if file != path]
        # A folder called `logs` in a repository's root holds the logs of many runs.
        climbs = _INNER.fullmatch(folder.name) and not _is_project(folder.parent)
        if not climbs or (found and not _CHECKPOINT.fullmatch(folder.name)):
            return found or _hydra_above(folder)
        if found:
            return _in_folder(folder.parent) + found
        folder = folder.parent


def _named_after(log: Path) -> Iterator[Path]:
    """`STEM.yaml` beside `STEM.csv`. A `STEM.json` there is more often the same log again."""
    stem = _LOG_ENDING.sub("", log.name)
    own = [stem + suffix for suffix in (".yaml", ".yml", ".toml")]
    own += [
        f"{stem}{joint}{word}{suffix}"
        for word in ("config", "args", "hparams")
        for joint in "._-"
        for suffix in _SUFFIXES
    ]
    return (log.parent / name for name in own if _is_file(log.parent / name))


def _in_folder(folder: Path) -> list[Path]:
    names = _listed(folder)
    files = [folder / name for name in _NAMES if name in names]
    if ".hydra" in names:
        files.insert(0, folder / ".hydra" / "config.yaml")
    if folder.name == "vis_data" or "vis_data" in names:
        files.append((folder if folder.name == "vis_data" else folder / "vis_data") / "config.py")
    if "files" in names and any(name.endswith(".wandb") for name in names):
        files.append(folder / "files" / "config.yaml")
    saved = {int(match[1]): name for name in names if (match := _CHECKPOINT.fullmatch(name))}
    if saved and "config.json" not in names:
        newest = folder / saved[max(saved)]
        files += [newest / "config.json", newest / "adapter_config.json"]
    return [file for file in files if _is_file(file)] or _less_usual(folder, names)


def _less_usual(folder: Path, names: set[str]) -> list[Path]:
    """Settings saved as text, or the copy of a recipe that kept its own name."""
    recipes = [name for name in names if name.endswith((".yaml", ".yml"))]
    recipes = [name for name in recipes if not _NO_RECIPE.search(name.lower())]
    # The only YAML file among the logs of several runs belongs to none of them.
    logs = [name for name in names if _LOG_ENDING.search(name)]
    is_own = all(is_generic(Path(name)) for name in logs) and len(recipes) == 1
    found = [name for name in _TEXT_NAMES if name in names] or recipes * is_own
    if not found or _is_project(folder):
        return []
    return [folder / name for name in found if _is_file(folder / name)]


def _hydra_above(folder: Path) -> list[Path]:
    """Under Hydra, Lightning's loggers write to `OUTPUT/NAME/version_N`."""
    above = folder.parents[:2] if folder.name.startswith("version_") else ()
    files = (parent / ".hydra" / "config.yaml" for parent in above)
    return [file for file in files if _is_file(file)][:1]


def _is_file(path: Path) -> bool:
    # Unlike `Path.is_file`, this does not raise for a name that is too long or out of bounds.
    return os.path.isfile(path)  # noqa: PTH113


def _listed(folder: Path) -> set[str]:
    try:
        return set(os.listdir(folder))  # noqa: PTH208 (a Path for each name is slow)
    except OSError:
        return set()


def _is_project(folder: Path) -> bool:
    return folder == folder.parent or not _listed(folder).isdisjoint(
        (".git", "samestep.yaml", "pyproject.toml", "setup.py", "requirements.txt")
    )


def _read(file: Path) -> dict[str, Any]:
    content = read_yaml(file) if file.suffix in (".yaml", ".yml") else _parse(file)
    if _is_ordered_dict(content):
        content = {str(key): value for key, value in content[0]}
    if content is None:
        return {}
    if not isinstance(content, dict):
        raise SamestepError(f"{file} holds no named settings.")
    return _unwrapped({str(key): value for key, value in content.items()})


def _parse(file: Path) -> Any:
    text = read_text(file, limits.MAX_YAML_LENGTH)
    try:
        if file.suffix == ".json":
            return parse_json(text, file) if text.strip() else None
        if file.suffix == ".toml":
            import tomllib

            return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise SamestepError(f"{file} is not valid {file.suffix[1:].upper()}: {error}.") from error
    from samestep.sources.python_config import assignments
    from samestep.sources.text_config import settings_in

    if file.suffix in _TEXT_SUFFIXES:
        return settings_in(text)
    if not (found := assignments(text)):
        raise SamestepError(f"{file} is not Python that assigns settings.")
    return found


def _is_ordered_dict(content: Any) -> bool:
    """As PyYAML dumps one: a list of its one argument, which is a list of pairs."""
    if not (isinstance(content, list) and len(content) == 1 and isinstance(content[0], list)):
        return False
    return all(isinstance(pair, list) and len(pair) == 2 for pair in content[0])


def _unwrapped(config: dict[str, Any]) -> dict[str, Any]:
    """W&B saves each setting as `{value: ...}`, beside entries of its own."""
    own = {key: value for key, value in config.items() if key not in ("_wandb", "wandb_version")}
    wrapped = (isinstance(v, dict) and set(v) - {"desc"} == {"value"} for v in own.values())
    return {key: value["value"] for key, value in own.items()} if all(wrapped) else config
