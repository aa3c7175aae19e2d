"""How every command prints its result."""

import os
import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import click

from samestep.errors import SamestepError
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
) -> None:
    """Print the JSON or the Markdown form. Only the one asked for is built."""
    show(to_json(body(), warnings) if as_json else markdown())


def show(text: str) -> None:
    try:
        click.echo(text)
    except BrokenPipeError:
        # The reader has what it wanted. Keep Python's last flush from complaining.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise click.exceptions.Exit(141) from None


def save(path: Path, data: bytes) -> None:
    """Write a file that the user asked for, leaving any old one whole if that fails."""
    try:
        write_atomically(path, data)
    except OSError as error:
        raise SamestepError(
            f"Could not write {path}: {error.strerror or error}. Choose another place for it.", "io"
        ) from error
