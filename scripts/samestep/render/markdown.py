"""Building blocks for Markdown that is safe to show and fits a model's context."""

import re
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from samestep.notices import Guess, Notice, distinct
from samestep.wording import listing

BUDGET = 8000

_INVISIBLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]+")
# An underscore inside a word and a lone `>` are not markup, and escaping them garbles names.
_MARKUP = re.compile(r"[\\`*\[\]|<$~]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)|^[#>]")


def one_line(text: object) -> str:
    """Text without line breaks, terminal codes or direction overrides."""
    return _INVISIBLE.sub(" ", str(text)).strip()


def inert(text: object) -> str:
    """A name, note or message that stays text in Markdown, inside a table too."""
    return _MARKUP.sub(r"\\\g<0>", one_line(text))


def code(text: object) -> str:
    """A code span that its content cannot close. Not for table cells, where `|` still splits."""
    content = one_line(text)
    fence = "`" * (1 + max(map(len, re.findall("`+", content)), default=0))
    return f"{fence} {content} {fence}" if "`" in content else f"{fence}{content}{fence}"


def command(*words: object) -> str:
    """A samestep command that can be pasted into a shell."""
    return code(shlex.join(["samestep", *map(one_line, words)]))


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    """The lines of a table. Cells are Markdown already: pass outside text through `inert`."""
    lines = [header, ["---"] * len(header), *rows]
    return [f"| {' | '.join(cells)} |" for cells in lines]


@dataclass
class Section:
    """Lines under an optional heading.

    When a page is too long, sections of higher `spare` lose lines first, from their end. The first
    `keep` lines always stay, and a section whose `spare` is 0 is never cut.
    """

    heading: str | None
    lines: list[str] = field(default_factory=list)
    spare: int = 0
    keep: int = 0


def warning_section(warnings: Iterable[Notice]) -> Section:
    """A warning that several runs share, as `name: message`, is given once with all their names."""
    shared: dict[tuple[str, str], list[str]] = {}
    for notice in distinct(warnings):
        subject, colon, rest = notice.message.partition(": ")
        shared.setdefault((notice.code, colon + rest if colon else subject), []).append(
            subject * bool(colon)
        )
    lines = [
        f"- `{name}` {inert(listing(subjects) + rest)}" for (name, rest), subjects in shared.items()
    ]
    return Section("Warnings", lines, spare=1, keep=4)


def guess_section(guesses: Iterable[Guess]) -> Section:
    shared: dict[tuple[str, str], list[str]] = {}
    for guess in dict.fromkeys(guesses):
        shared.setdefault((guess.chosen, guess.override), []).append(guess.what)
    lines = [
        f"- {inert(_together(subjects))}: {inert(chosen)}. Override: {code(override)}"
        for (chosen, override), subjects in shared.items()
    ]
    return Section("Guesses", lines, spare=2, keep=3)


def _together(subjects: Sequence[str]) -> str:
    """`Epochs of a and b`, for `Epochs of a` and `Epochs of b`."""
    lead = "".join(subjects[0].partition(" of ")[:2])
    rest = (subject.removeprefix(lead) for subject in subjects[1:])
    return listing([subjects[0], *rest], 3)


def page(sections: Sequence[Section], budget: int | None = BUDGET, more: str = "--json") -> str:
    """Join the sections that have lines, within `budget` characters, saying what was left out."""
    sections = [section for section in sections if section.lines]
    shown = [len(section.lines) for section in sections]

    def note(left_out: int) -> str:
        return f"({left_out} more line{'s' * (left_out != 1)} left out; `{more}` has everything.)"

    def block(index: int) -> str:
        section, count = sections[index], shown[index]
        parts = [f"### {section.heading}"] if section.heading else []
        parts += section.lines[:count]
        if count < len(section.lines):
            parts += ["", note(len(section.lines) - count)]
        return "\n".join(parts)

    def text() -> str:
        return "\n\n".join(block(index) for index in range(len(sections)))

    if budget is None:
        return text()
    for index in sorted(range(len(sections)), key=lambda index: -sections[index].spare):
        section, excess = sections[index], len(text()) + 2 - budget
        if excess <= 0 or not section.spare:
            break
        excess += len(note(len(section.lines))) + 2
        while excess > 0 and shown[index] > section.keep:
            shown[index] -= 1
            excess -= len(section.lines[shown[index]]) + 1
    result = text()
    if len(result) + 2 > budget:
        ending = f"\n\n(The rest is left out; `{more}` has everything.)"
        # Cut between lines, so that no number loses its last digits.
        result = result[: budget - len(ending) - 2].rpartition("\n")[0] + ending
    return result
