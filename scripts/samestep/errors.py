"""Errors that are the user's to fix. The command line prints them without a traceback."""

from __future__ import annotations


class SamestepError(Exception):
    """Bad usage or input. The message names the cause, the file and the next step."""

    def __init__(self, message: str, code: str = "bad-input") -> None:
        super().__init__(message)
        self.code = code


class UnavailableError(SamestepError):
    """A store or server did not answer. This says nothing about the run itself."""

    def __init__(self, message: str) -> None:
        super().__init__(message, "unavailable")
