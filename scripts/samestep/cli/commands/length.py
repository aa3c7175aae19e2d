"""`samestep length`."""

from dataclasses import asdict
from pathlib import Path

import click

from samestep.cli.output import emit, json_option
from samestep.files.text import read_text
from samestep.paper.length import Length, left_in, measure
from samestep.render.markdown import Section, inert, page, warning_section


@click.command("length")
@click.argument(
    "files",
    nargs=-1,
    required=True,
    metavar="FILE...",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
)
@click.option("--chars", type=click.IntRange(1), metavar="N", help="The most characters allowed.")
@click.option("--words", type=click.IntRange(1), metavar="N", help="The most words allowed.")
@click.option("--by-heading", is_flag=True, help="Each `# ` heading starts a response of its own.")
@json_option
def command(
    files: tuple[Path, ...], chars: int | None, words: int | None, by_heading: bool, as_json: bool
) -> int:
    """Count each response against a venue's limit. Exits 1 if one is too long."""
    texts = {str(path): read_text(path) for path in files}
    lengths = [one for name, text in texts.items() for one in measure(text, name, by_heading)]
    warnings = [notice for name, text in texts.items() for notice in left_in(text, name)]

    def fits(one: Length) -> bool:
        return one.characters <= (chars or one.characters) and one.words <= (words or one.words)

    def line(one: Length) -> str:
        name = inert(f"{one.file}:{one.line} {one.title}")
        counts = _against(one.characters, chars, "characters"), _against(one.words, words, "words")
        return f"- {name}: {'; '.join(counts)}."

    emit(
        as_json,
        lambda: {
            "limits": {"characters": chars, "words": words},
            "responses": [{**asdict(one), "fits": fits(one)} for one in lengths],
        },
        lambda: page([Section(None, list(map(line, lengths)), spare=1), warning_section(warnings)]),
        warnings,
    )
    return 0 if all(map(fits, lengths)) else 1


def _against(amount: int, limit: int | None, unit: str) -> str:
    if limit is None:
        return f"{amount} {unit}"
    margin = f"{amount - limit} too many" if amount > limit else f"{limit - amount} to spare"
    return f"{amount} of {limit} {unit}, {margin}"
