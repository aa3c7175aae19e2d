"""Count a response as a submission form does, and find what should not be submitted."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from samestep.notices import Notice
from samestep.wording import listing

_LEFT_IN = (
    (
        "placeholder",
        re.compile(r"\b(?:TODO|TBD|FIXME|X{2,}(?:\.X+)?)\b|\[(?:pending|insert|fill)\b|\?\?", re.I),
        "a placeholder is left",
    ),
    (
        "identifying",
        re.compile(r"samestep (?:command|row):|https?://|wandb:|/(?:home|Users)/|\w@\w+\.\w"),
        "a link, path, address or run id could break anonymity or the venue's rule on links",
    ),
)


@dataclass(frozen=True)
class Length:
    """One response. `line` is where it starts."""

    file: str
    line: int
    title: str
    characters: int
    words: int


def measure(text: str, file: str, by_heading: bool) -> list[Length]:
    """The whole text, or each part that starts with a `# ` heading. Markup counts."""
    lines = text.split("\n")
    starts = sorted({0, *(_headings(lines) if by_heading else ())})
    parts = (
        (start, "\n".join(lines[start:end]).strip())
        for start, end in zip(starts, [*starts[1:], None], strict=True)
    )
    return [
        Length(
            file,
            start + 1,
            part.partition("\n")[0][2:] if by_heading and part.startswith("# ") else "",
            # A browser counts UTF-16 units, so an emoji is two.
            len(part.encode("utf-16-le", "surrogatepass")) // 2,
            len(part.split()),
        )
        for start, part in parts
        if part or len(starts) == 1
    ]


def _headings(lines: list[str]) -> Iterator[int]:
    in_code = False
    for at, line in enumerate(lines):
        in_code ^= line.startswith(("```", "~~~"))
        if line.startswith("# ") and not in_code:
            yield at


def left_in(text: str, file: str) -> Iterator[Notice]:
    for code, pattern, what in _LEFT_IN:
        lines = enumerate(text.split("\n"), 1)
        if found := [
            f"line {at} ({hit[0]})" for at, line in lines if (hit := pattern.search(line))
        ]:
            yield Notice(code, f"{file}: {what}: {listing(found)}.")
