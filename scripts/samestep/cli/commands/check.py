"""`samestep check`."""

import os
import sys
from pathlib import Path

import click

from samestep.cli.output import emit, json_option
from samestep.files.text import read_text
from samestep.gate import receipts
from samestep.gate.answer import command_line
from samestep.gate.explain import inert
from samestep.gate.rules import MOST_VIOLATIONS, Violation, check
from samestep.notices import Notice
from samestep.render.markdown import Section, page
from samestep.render.markdown import inert as inert_name
from samestep.wording import count


@click.command("check")
@click.argument("files", nargs=-1, metavar="[FILE]...", type=click.Path(allow_dash=True))
@click.option("--strict", is_flag=True, help="Every difference between runs needs a receipt.")
@click.option(
    "--session",
    default=lambda: os.environ.get(receipts.SESSION_VARIABLE, ""),
    metavar="ID",
    help=f"Check numbers against this session's receipts. Default: ${receipts.SESSION_VARIABLE}.",
)
@json_option
def command(files: tuple[str, ...], strict: bool, session: str, as_json: bool) -> int:
    """Find comparisons of runs that name no common step, by the rules of the Stop hook.

    Reads Markdown or plain text from each FILE, or from standard input. Exits 1 if it finds any.
    """
    kept = receipts.load(session)
    found: list[tuple[str, Violation]] = []
    warnings = []
    for name in files or ("-",):
        violations = check(_read(name), kept, strict=strict)
        found += [(name, violation) for violation in violations]
        if len(violations) == MOST_VIOLATIONS:
            message = f"Checking {name} stopped at {MOST_VIOLATIONS} violations."
            warnings.append(Notice("too-many", message))
    emit(
        as_json,
        lambda: {"violations": [_as_json(*item) for item in found], "receipts": len(kept)},
        lambda: _as_markdown(found, len(kept), warnings),
        warnings,
    )
    return 1 if found else 0


def _read(name: str) -> str:
    if name != "-":
        return read_text(Path(name))
    if sys.stdin.isatty():
        raise click.UsageError("Give a FILE, or pipe the text in.")
    data = sys.stdin.buffer.read()
    return data.decode(
        "utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", "replace"
    )


def _as_json(name: str, violation: Violation) -> dict[str, object]:
    return {
        "file": name,
        "line": violation.line,
        "code": violation.code,
        "claim": violation.claim,
        "message": violation.message,
        "skill": violation.skill,
        "command": command_line(violation, "samestep"),
    }


def _as_markdown(found: list[tuple[str, Violation]], kept: int, warnings: list[Notice]) -> str:
    numbers = f"checked against {count(kept, 'receipt')}" if kept else "not checked: no receipts"
    summary = [f"{count(len(found), 'violation')}. Numbers were {numbers}."]
    lines = [
        f"- {inert_name(name if name != '-' else 'input')}:{violation.line} ({violation.code}) "
        f"{inert(violation.claim, 240)} {violation.message} "
        f"Run `{command_line(violation, 'samestep')}`."
        for name, violation in found
    ]
    summary += [inert_name(warning.message) for warning in warnings]
    return page([Section(None, summary), Section(None, lines, spare=1, keep=1)])
