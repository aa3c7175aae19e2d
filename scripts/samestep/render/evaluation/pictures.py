"""The images of items, as small PNGs. Only what decodes as an image is ever taken from a file."""

import functools
import io
import warnings
from pathlib import Path

SIZE = 160
_FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF")


@functools.lru_cache(maxsize=256)
def thumbnail(path: Path) -> bytes | None:
    from PIL import Image

    try:
        with warnings.catch_warnings(action="error"), Image.open(path, formats=_FORMATS) as source:
            source.draft("RGB", (SIZE, SIZE))
            picture = source.convert("RGB")
    except (OSError, ValueError, SyntaxError, Warning, Image.DecompressionBombError):
        return None
    # Tiny images, such as digits, are blown up without smoothing.
    if (zoom := SIZE // max(picture.size)) > 1:
        picture = picture.resize(
            (picture.width * zoom, picture.height * zoom), Image.Resampling.NEAREST
        )
    picture.thumbnail((SIZE, SIZE))
    saved = io.BytesIO()
    picture.save(saved, "PNG")
    return saved.getvalue()
