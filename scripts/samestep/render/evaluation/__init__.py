"""The report of `samestep eval` as Markdown, JSON and HTML."""

from samestep.render.evaluation.as_html import to_html
from samestep.render.evaluation.as_json import to_body
from samestep.render.evaluation.as_markdown import to_markdown

__all__ = ["to_body", "to_html", "to_markdown"]
