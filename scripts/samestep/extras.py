"""Optional dependencies, which the launcher installs when a command first needs one."""

import importlib
from collections.abc import Callable
from types import ModuleType

from samestep.errors import SamestepError

# Set by the launcher: makes the named extra importable, or raises SamestepError.
provider: Callable[[str], None] | None = None


class MissingExtraError(SamestepError):
    def __init__(self, extra: str, purpose: str) -> None:
        super().__init__(
            f"{purpose} needs samestep's `{extra}` extra. In a clone of samestep, run: "
            f'pip install ".[{extra}]"',
            "missing-extra",
        )
        self.extra = extra


def require(module: str, extra: str, purpose: str) -> ModuleType:
    """Import `module`, or say which extra provides it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        if provider is None:
            raise MissingExtraError(extra, purpose) from error
    provider(extra)
    return importlib.import_module(module)
