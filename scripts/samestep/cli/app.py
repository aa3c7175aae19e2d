"""The `samestep` command: finds a subcommand, runs it, and turns errors into messages."""

import gc
import importlib
import io
import os
import pkgutil
import sys
from collections.abc import Sequence
from typing import NoReturn

import click

from samestep import __version__
from samestep.cli import commands
from samestep.errors import SamestepError


class _Commands(click.Group):
    """Imports only the command that is run, because start-up is most of a small command's time."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        found: click.Command = importlib.import_module(f"{commands.__name__}.{cmd_name}").command
        return found


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="samestep")
def app() -> None:
    """Compare ML runs at the same step, and say when the evidence cannot name a winner."""


def run(arguments: Sequence[str]) -> int:
    """Run one command and return its exit status: 0 done, 1 a check failed, 2 bad input."""
    try:
        status = app.main(list(arguments), prog_name="samestep", standalone_mode=False)
    except click.ClickException as error:
        error.show()
        _report_as_json(arguments, "usage", error.format_message())
        return 2
    except click.Abort:
        click.echo("samestep: interrupted", err=True)
        return 130
    except SamestepError as error:
        return _fail(arguments, error.code, str(error))
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        return _fail(arguments, "io", f"{where}{error.strerror or error}.")
    return status if isinstance(status, int) else 0


def _fail(arguments: Sequence[str], code: str, message: str) -> int:
    from samestep.masking import mask_text
    from samestep.render.markdown import one_line

    message = mask_text(message)
    shown = "\n  ".join(one_line(line) for line in message.split("\n"))
    click.echo(f"samestep: {shown}", err=True)
    _report_as_json(arguments, code, message)
    return 2


def _report_as_json(arguments: Sequence[str], code: str, message: str) -> None:
    if "--json" in arguments:
        from samestep.render.jsonout import to_json

        click.echo(to_json({"error": {"code": code, "message": message}}, []))


def main() -> NoReturn:
    # Starting BLAS's thread pool costs more than our small matrices ever gain from it.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Nearly all that a command allocates lives until it ends, so collecting often finds nothing.
    gc.set_threshold(100_000)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    sys.exit(run(sys.argv[1:]))
