"""Read the tables of a paper. Nothing is run, and nothing is written."""

from pathlib import Path

from samestep.errors import SamestepError
from samestep.paper.reading.grid import Paper

_LATEX = (".tex", ".ltx", ".latex")
_MARKDOWN = (".md", ".markdown", ".qmd", ".rmd", ".txt")


def read_paper(path: Path) -> Paper:
    if path.suffix.lower() in _LATEX:
        from samestep.paper.reading.latex import read_latex

        return read_latex(path)
    if path.suffix.lower() in _MARKDOWN:
        from samestep.paper.reading.markdown import read_markdown

        return read_markdown(path)
    raise SamestepError(
        f"{path} is neither LaTeX nor Markdown. Give the paper's main .tex file or a .md file.",
        "unknown-format",
    )
