"""The `samestep` command: finds a subcommand, runs it, and turns errors into messages."""

import contextlib
import gc
import importlib
import io
import os
import pkgutil
import sys
from collections.abc import Sequence
from types import TracebackType
from typing import NoReturn

import click

from samestep import __version__, processes
from samestep.cli import commands
from samestep.errors import SamestepError

TRACEBACK_VARIABLE = "SAMESTEP_TRACEBACK"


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
        # click's own `main` would exit with 1 for a closed pipe, and take any EOFError for Ctrl-D.
        with app.make_context("samestep", list(arguments), obj=tuple(arguments)) as context:
            status = app.invoke(context)
    except click.exceptions.Exit as leaving:
        return leaving.exit_code
    except click.ClickException as error:
        with contextlib.suppress(OSError):
            error.show()
        _report_as_json(arguments, "usage", error.format_message())
        return 2
    except (click.Abort, KeyboardInterrupt):
        click.echo("\nsamestep: interrupted", err=True)
        return 130
    except BrokenPipeError:  # the reader has what it wanted
        return 141
    except MemoryError:
        advice = "Give it fewer runs or files, or use a machine with more."
        return _fail(arguments, "out-of-memory", f"The memory ran out. {advice}")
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
    with contextlib.suppress(OSError):  # the exit status must get out even if no words can
        click.echo(f"samestep: {shown}", err=True)
    _report_as_json(arguments, code, message)
    return 2


def _report_as_json(arguments: Sequence[str], code: str, message: str) -> None:
    if "--json" in arguments:
        from samestep.render.jsonout import to_json

        with contextlib.suppress(OSError):
            click.echo(to_json({"error": {"code": code, "message": message}}, []))


def _unhandled(
    kind: type[BaseException], error: BaseException, trace: TracebackType | None
) -> NoReturn:
    """Python's own exit status for a crash is 1, which here means that a check failed."""
    if isinstance(error, KeyboardInterrupt):
        sys.exit(130)
    if os.environ.get(TRACEBACK_VARIABLE):
        sys.__excepthook__(kind, error, trace)
        sys.exit(os.EX_SOFTWARE)
    from samestep.masking import mask_text

    detail = " ".join(mask_text(str(error)).split())[:200]
    message = (
        f"This is a bug in samestep {__version__} ({kind.__name__}: {detail}). "
        f"To report it, run again with {TRACEBACK_VARIABLE}=1 and include the traceback."
    )
    sys.exit(_fail(sys.argv[1:], "bug", message))


def main() -> NoReturn:
    # A hook comes after every `except`, so the launcher can first repair a damaged environment.
    sys.excepthook = _unhandled
    # Starting BLAS's thread pool costs more than our small matrices ever gain from it.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Nearly all that a command allocates lives until it ends, so collecting often finds nothing.
    gc.set_threshold(100_000)
    processes.allowed = True
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    status = run(sys.argv[1:])
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:  # keep Python's own last flush from complaining, and changing the status
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    gc.freeze()  # or Python would search all of it for cycles, several times, on its way out
    sys.exit(status)
