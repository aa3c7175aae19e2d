"""Progress and errors. They go to stderr, since stdout belongs to the command's result."""

from __future__ import annotations

import sys

from samestep.errors import SamestepError


class SetupError(SamestepError):
    def __init__(self, message: str) -> None:
        super().__init__(message, "environment")


def say(message: str) -> None:
    print("samestep:", message.replace("\n", "\n  "), file=sys.stderr, flush=True)


def report(error: SamestepError, arguments: list[str]) -> int:
    """Show an error as the commands do, and return the exit status."""
    say(str(error))
    if "--json" in arguments:
        import json

        fields = {"code": error.code, "message": str(error)}
        print(json.dumps({"schema_version": 1, "error": fields, "warnings": []}))
    return 2
