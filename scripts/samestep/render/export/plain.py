"""A table as Markdown that OpenReview renders, and as CSV."""

import csv
import io
import re

from samestep.render.export.model import Sheet
from samestep.render.markdown import inert, one_line, table

# What a spreadsheet would take for a formula.
_FORMULA = re.compile(r"[=+\-@＝＋－＠]")


def to_markdown(sheet: Sheet) -> str:
    """The comment names the runs, and is not meant to be pasted with the table."""
    header, *rows = sheet.printed()
    body = (
        [inert(row[0].text), *(f"**{cell.text}**" if cell.bold else cell.text for cell in row[1:])]
        for row in rows
    )
    lines = [
        "<!--",
        *sheet.provenance.comments(),
        "-->",
        "",
        f"Table: {inert(sheet.caption)}",
        "",
        *table([inert(cell.text) for cell in header], body),
    ]
    return "\n".join(lines) + "\n"


def to_csv(sheet: Sheet) -> str:
    """One row for each run and metric, with every digit."""
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    header = "run metric mean sd n items delta ci_low ci_high bold run_ids caption command"
    writer.writerow(header.split())
    for line in sheet.lines:
        for at, (key, figure) in enumerate(zip(sheet.metrics, line.figures, strict=True)):
            gap = None if at else line.difference
            ends = gap.interval if gap and gap.interval else (None, None)
            numbers = figure.value, figure.sd, line.seeds, line.items, gap and gap.value, *ends
            bold = str(figure.bold or bool(gap and gap.bold)).lower()
            ids = " ".join(source.id for source in line.sources)
            after = map(_as_text, (ids, sheet.caption, sheet.command))
            writer.writerow([_as_text(line.label), _as_text(key), *numbers, bold, *after])
    return out.getvalue()


def _as_text(text: str) -> str:
    text = one_line(text)
    return f"'{text}" if _FORMULA.match(text) else text
