"""Self-contained HTML pages. Templates extend `templates/base.html`; all text is escaped."""

import base64
import functools
from pathlib import Path
from typing import TYPE_CHECKING, Any

from samestep import __version__, wording
from samestep.render.markdown import one_line

if TYPE_CHECKING:
    from jinja2 import Environment

_TEMPLATES = Path(__file__).parent / "templates"


def render_page(template: str, **values: Any) -> str:
    """Fill a template. It may use the filters `number`, `signed`, `count` and `one_line`."""
    text = _environment().get_template(template).render(version=__version__, **values)
    # Half a surrogate pair can arrive in JSON, and no encoding can save it.
    return text.encode("utf-8", "replace").decode("utf-8")


def data_uri(data: bytes, media_type: str = "image/png") -> str:
    """An image as a `src` value, the only kind that the page's security policy loads."""
    return f"data:{media_type};base64,{base64.b64encode(data).decode('ascii')}"


@functools.cache
def _environment() -> "Environment":
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        number=wording.number, signed=wording.signed, count=wording.count, one_line=one_line
    )
    return environment
