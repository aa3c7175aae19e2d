"""The project's `samestep.yaml`. It describes runs; it never says where anything is sent."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from samestep.errors import SamestepError

FILE_NAME = "samestep.yaml"
VERSION = 1
SCHEMAS = Path(__file__).parent / "schemas"


@dataclass(frozen=True)
class Project:
    """`root` holds the settings file, or is the working folder when there is none."""

    root: Path
    settings: Mapping[str, Any] = field(default_factory=dict)

    @property
    def file(self) -> Path:
        return self.root / FILE_NAME


def load_project(start: Path | None = None) -> Project:
    """Read the nearest settings file at or above `start`, up to the repository's root."""
    start = (start or Path.cwd()).absolute()
    for folder in (start, *start.parents):
        if (folder / FILE_NAME).is_file():
            return Project(folder, _read_settings(folder / FILE_NAME))
        if (folder / ".git").exists():
            break
    return Project(start)


def _read_settings(path: Path) -> dict[str, Any]:
    from samestep.files.documents import read_yaml

    settings = read_yaml(path)
    if settings is None:
        if path.read_bytes().startswith(b"\0\0\0"):
            raise SamestepError(
                f"{path} holds zero bytes in place of its settings, as after a crash. "
                "Restore it, or delete it.",
                "bad-config",
            )
        return {}
    check_settings(settings, path)
    return dict(settings)


def check_settings(settings: Any, path: Path) -> None:
    """Raise an error that names the first setting that does not fit the schema."""
    version = settings.get("version", VERSION) if isinstance(settings, dict) else VERSION
    if isinstance(version, int) and version > VERSION:
        raise SamestepError(
            f"{path} has version {version}, but this samestep reads up to {VERSION}. "
            "Update samestep.",
            "bad-config",
        )
    from jsonschema.exceptions import best_match

    error = best_match(validator("project").iter_errors(settings))
    if error is not None:
        where = ".".join(str(part) for part in error.absolute_path) or "top level"
        raise SamestepError(
            f"{path}, at {where}: {error.message[:300]}. "
            "The settings are described in docs/configuration.md.",
            "bad-config",
        )


def validator(name: str) -> Any:
    """A validator for one of the published schemas, which may refer to its neighbours."""
    from jsonschema import Draft202012Validator
    from referencing import Registry, Resource

    schemas = {path.name: json.loads(path.read_bytes()) for path in SCHEMAS.glob("*.schema.json")}
    resources = ((file, Resource.from_contents(schema)) for file, schema in schemas.items())
    registry: Any = Registry().with_resources(resources)
    return Draft202012Validator(schemas[f"{name}.schema.json"], registry=registry.crawl())
