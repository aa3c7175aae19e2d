"""How every command prints its result."""

import functools
import os
import re
import stat
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import click

from samestep.errors import SamestepError
from samestep.gate import receipts
from samestep.notices import Notice
from samestep.render.jsonout import to_json
from samestep.userdirs import write_atomically

json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print one JSON object, never shortened."
)


def emit(
    as_json: bool,
    body: Callable[[], Mapping[str, Any]],
    markdown: Callable[[], str],
    warnings: Iterable[Notice] = (),
    receipt: Callable[[str], receipts.Receipt] | None = None,
) -> None:
    """Print the JSON or the Markdown form, and leave the Stop hook a `receipt` for the Markdown.

    Only what is wanted is built.
    """
    markdown = functools.cache(markdown)
    if receipt is not None and receipts.wanted():
        receipts.leave(receipt(markdown()))
    show(to_json(body(), warnings) if as_json else markdown())


def show(text: str) -> None:
    try:
        click.echo(text)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise SamestepError(
            f"The output is cut short: {error.strerror}. Send it to another place.", "io"
        ) from error


def save(path: Path, data: bytes, inputs: Iterable[str | Path] = ()) -> None:
    """Write a file that the user asked for, leaving any old one whole if that fails.

    `inputs` are the paths and RUN addresses that the command read, which are never replaced.
    """
    try:
        if reason := _reason_to_keep(path, inputs):
            raise OSError(reason)
        write_atomically(path, data)
    except OSError as error:
        raise SamestepError(
            f"Could not write {path}: {error.strerror or error}. Choose another place for it.", "io"
        ) from error


def _reason_to_keep(path: Path, inputs: Iterable[str | Path]) -> str | None:
    try:
        about = path.stat()
    except FileNotFoundError:
        return None
    for given in map(str, inputs):
        for name in {given, *re.split(r"::.*|#\d+$|\+", given)}:
            if os.path.exists(name) and path.samefile(name):  # noqa: PTH110 (never raises)
                return "it is one of the inputs"
    if not stat.S_ISREG(about.st_mode):
        return "it is not a regular file"
    if path.resolve().suffix.lower() != path.suffix.lower():
        return f"it is a link to another kind of file, {path.resolve()}"
    return None if os.access(path, os.W_OK) else "it is read-only"
