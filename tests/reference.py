"""Writes docs/commands.md from the commands themselves: `.venv/bin/python tests/reference.py`."""

import inspect
from pathlib import Path

import click

from samestep.cli.app import app
from samestep.cli.comparing import comparison_options

PAGE = Path(__file__).parents[1] / "docs" / "commands.md"
INTRODUCTION = """\
# Commands

Run them as `samestep COMMAND`, or from a clone as `python3 scripts/run.py COMMAND`. Results go to
stdout, and progress to stderr. The exit status is 0 when done, 1 when a check failed, and 2 for
bad usage or input.

Every command takes `--json`, and then prints one object with `schema_version` and `warnings`, or
[an error](../scripts/samestep/schemas/error.schema.json). Non-finite numbers are the strings
`"NaN"`, `"Infinity"` and `"-Infinity"`. Keys may be added, and none is renamed. The tests check
real output against each schema.
"""


def flag_table(options):
    rows = ["| Flag | Meaning |", "| --- | --- |"]
    for option in options:
        record = option.get_help_record(click.Context(app))
        flag, meaning = (text.replace("|", "\\|") for text in record)
        rows.append(f"| `{flag}` | {meaning} |")
    return "\n".join(rows)


def page():
    context = click.Context(app)
    shared = click.command()(comparison_options(lambda: None)).params
    shared_help = {option.help for option in shared}
    parts = [INTRODUCTION.strip()]
    for name in app.list_commands(context):
        command = app.get_command(context, name)
        arguments = [
            piece for piece in command.collect_usage_pieces(context) if piece != "[OPTIONS]"
        ]
        options = [
            item
            for item in command.params
            if isinstance(item, click.Option) and item.name != "as_json"
        ]
        aligns = shared_help <= {option.help for option in options}
        own = [option for option in options if not (aligns and option.help in shared_help)]
        parts += [
            f"## {name}",
            f"`{' '.join(['samestep', name, *arguments])}` "
            f"([JSON](../scripts/samestep/schemas/{name}.schema.json))",
            inspect.cleandoc(command.help).replace("\b\n", ""),
            *["It takes the [flags for comparing](#flags-for-comparing)."] * aligns,
            *[flag_table(own)] * bool(own),
        ]
    return "\n\n".join([*parts, "## Flags for comparing", flag_table(shared)]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
