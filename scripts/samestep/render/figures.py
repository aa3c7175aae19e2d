"""The look that all plots share. Nothing here touches pyplot or leaves global state changed."""

import io
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from samestep.render.html import data_uri
from samestep.render.markdown import one_line

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
PALETTE = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000")
RUN, BASELINE = PALETTE[:2]
BETTER, WORSE, NEUTRAL = "#009E73", "#D55E00", "#6B7280"

# matplotlib's own font has no Chinese, Japanese or Korean.
_FALLBACK_FONTS = ("Noto Sans CJK JP", "WenQuanYi Zen Hei", "Arial Unicode MS", "Hiragino Sans GB")

_STYLE: dict[str, Any] = {
    "axes.axisbelow": True,
    "axes.edgecolor": "#9CA3AF",
    "axes.grid": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "axes.titleweight": "bold",
    "font.size": 10,
    "grid.color": "#E5E7EB",
    "legend.frameon": False,
    "lines.linewidth": 1.8,
    # A run called `$lr_$` is a name, not a formula.
    "text.parse_math": False,
}


@dataclass(frozen=True)
class Plot:
    """A finished picture. `name` is safe as a file name; `caption` says how to read it."""

    name: str
    caption: str
    png: bytes

    @property
    def uri(self) -> str:
        return data_uri(self.png)


def draw(
    paint: Callable[["Figure"], None], width: float = 8.0, height: float = 4.0, kind: str = "png"
) -> bytes:
    """Call `paint` on a new figure of this size in inches, and return it as a file of that kind."""
    from matplotlib import style
    from matplotlib.figure import Figure
    from matplotlib.rcsetup import cycler

    # "default" first, so that the user's matplotlibrc (TeX, a dark theme) has no say.
    look = {**_STYLE, "axes.prop_cycle": cycler(color=PALETTE), "font.family": _fonts()}
    with style.context(["default", look]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(figsize=(width, height), layout="constrained")
        paint(figure)
        picture = io.BytesIO()
        maker = {"Software": "samestep"} if kind == "png" else None
        figure.savefig(picture, format=kind, dpi=140, metadata=maker)
    return picture.getvalue()


def is_our_png(data: bytes) -> bool:
    """Whether `draw` made this picture."""
    return b"tEXtSoftware\0samestep" in data[:256]


def _fonts() -> list[str]:
    from matplotlib.font_manager import get_font_names

    installed = set(get_font_names())
    return ["DejaVu Sans", *(name for name in _FALLBACK_FONTS if name in installed)]


def label(text: object, limit: int = 40) -> str:
    """A name for a legend or an axis: one line, with both ends kept, since names differ there."""
    line = one_line(text)
    if len(line) > limit:
        line = f"{line[: limit // 3]}…{line[limit // 3 + 1 - limit :]}"
    # A legend drops labels that start with an underscore.
    return f" {line}" if line.startswith("_") else line
