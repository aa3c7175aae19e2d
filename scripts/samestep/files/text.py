"""Text files however they were saved: gzipped, in UTF-8, UTF-16 or a Windows code page.

Every line ending (CRLF, and the lone CR of old Macs and of progress bars) is read as a line feed.
"""

import codecs
import functools
import io
import itertools
import re
import stat
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from samestep.errors import SamestepError
from samestep.files import limits

HEAD_BYTES = 1 << 15
_BLOCK_BYTES = 1 << 20
_GZIP = b"\x1f\x8b\x08"
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
# Bells, backspaces and escapes occur in console logs, and NULs where a crash left a hole.
_NEVER_IN_TEXT = bytes([*range(1, 7), *range(14, 26), *range(28, 32)])
_BEYOND_ASCII = re.compile(rb"[\x80-\xff]+")
# GBK's punctuation and its 3,755 common characters, which lower-case Cyrillic never looks like.
_CHINESE = re.compile(rb"(?:[\xa1-\xa3\xb0-\xd7][\xa1-\xfe])+")
_CYRILLIC = re.compile(rb"[\xc0-\xff\xa8\xb8]{3,}")


def _as_windows_text(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("samestep-cp1252", _as_windows_text)


def head(path: Path, size: int = HEAD_BYTES) -> str:
    """The start of a file, for telling formats apart. Its last line may be cut short.

    Empty for anything that is not a readable text file. Asking again for the same file is free.
    """
    try:
        about = path.stat()
    except OSError:
        return ""
    if not stat.S_ISREG(about.st_mode):
        return ""
    return _head(path, size, (about.st_ino, about.st_ctime_ns, about.st_size))


@functools.lru_cache(maxsize=16)
def _head(path: Path, size: int, version: tuple[int, ...]) -> str:
    try:
        return next(blocks(path, size), "")
    except SamestepError:
        return ""


def is_longer(path: Path, length: int) -> bool:
    """Whether a file's text, unpacked, has at least about `length` bytes."""
    if path.stat().st_size >= length:
        return True
    sizes = itertools.accumulate(map(len, _chunks(path, _BLOCK_BYTES)))
    return any(size >= length for size in sizes)


def read_text(path: Path, limit: int = limits.MAX_DOCUMENT_LENGTH) -> str:
    """The whole file, which may hold up to `limit` characters."""
    parts, length = [], 0
    for block in blocks(path):
        length += len(block)
        if length > limit:
            raise limits.LimitError(path, f"holds more than {limit:,} characters")
        parts.append(block)
    return "".join(parts)


def read_lines(path: Path) -> Iterator[str]:
    """The file's lines, each with its line feed.

    Only the last can lack one. It may then be torn, as its writer may be busy or have been killed.
    """
    for block in line_blocks(path):
        yield from io.StringIO(block, newline="\n")


def line_blocks(path: Path) -> Iterator[str]:
    """The file in large pieces of whole lines. A last line with no line feed comes by itself."""
    pending: list[str] = []
    for block in blocks(path):
        end = block.rfind("\n") + 1
        rest_of_line = block.find("\n") if end else len(block)
        if sum(map(len, pending)) + rest_of_line > limits.MAX_LINE_LENGTH:
            raise limits.too_long(path)
        if end:
            yield "".join([*pending, block[:end]])
            pending.clear()
        pending.append(block[end:])
    if last := "".join(pending):
        yield last


def blocks(path: Path, size: int = _BLOCK_BYTES) -> Iterator[str]:
    """The file's text, in pieces of about `size` characters that may end anywhere."""
    chunks = _chunks(path, size)
    first = next(chunks, b"")
    encoding = _encoding(first)
    if encoding is None:
        raise SamestepError(
            f"{path} is not a text file. If it is a spreadsheet, save it as CSV.", "not-text"
        )
    errors = "samestep-cp1252" if encoding == "utf-8" else "replace"
    decoder = codecs.getincrementaldecoder(encoding)(errors)
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    # The decoder is never flushed, since half a character at the end belongs to a torn write.
    for chunk in itertools.chain([first], chunks):
        # Files that were joined with `cat` have byte order marks in the middle too.
        text = decoder.decode(chunk).replace("\ufeff", "").replace("\0", "")
        if text := newlines.decode(text):
            yield text
    if text := newlines.decode("", final=True):
        yield text


def _encoding(start: bytes) -> str | None:
    for mark, encoding in _MARKS:
        if start.startswith(mark):
            return encoding
    sample = start[:2048]
    even, odd = sample[0::2].count(0), sample[1::2].count(0)
    if max(even, odd) > len(sample) / 4 and min(even, odd) <= len(sample) / 50:
        return "utf-16-le" if odd > even else "utf-16-be"
    unprintable = len(sample) - len(sample.translate(None, _NEVER_IN_TEXT))
    if unprintable > len(sample) / 50:
        return None
    return _code_page(start[:HEAD_BYTES]) or "utf-8"


def _code_page(sample: bytes) -> str | None:
    """GBK and Windows-1251 have whole words beyond ASCII, where Windows-1252 has single letters."""
    if sample.isascii():
        return None
    words = _BEYOND_ASCII.findall(sample)
    size = sum(map(len, words))
    # By chance, some GBK is also UTF-8. Most of it is not.
    if 4 * sample.decode(errors="replace").count("\ufffd") < size or max(map(len, words)) < 3:
        return None
    if sum(len(word) for word in words if _CHINESE.fullmatch(word)) > 0.7 * size:
        return "gb18030"
    return "cp1251" if sum(map(len, _CYRILLIC.findall(sample))) > size / 2 else None


def _chunks(path: Path, size: int) -> Iterator[bytes]:
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise SamestepError(f"{path} is not a regular file. Pass the path of a saved file.")
        with path.open("rb") as file:
            packed = file.read(len(_GZIP)) == _GZIP
            file.seek(0)
            if not packed:
                yield from iter(lambda: file.read(size), b"")
                return
            total = 0
            for chunk in _unpacked(file, size):
                total += len(chunk)
                limits.check_unpacked(path, total, file.tell())
                yield chunk
    except OSError as error:
        raise SamestepError(
            f"Cannot read {path}: {error.strerror or error}. Check the path and its permissions."
        ) from error
    except zlib.error as error:
        raise SamestepError(
            f"{path} is a damaged gzip file ({error}). Copy or pack it again.", "corrupt"
        ) from error


def _unpacked(file: BinaryIO, size: int) -> Iterator[bytes]:
    """Unlike the `gzip` module, this gives all that an unfinished stream holds."""
    stream = zlib.decompressobj(wbits=31)
    data = b""
    while True:
        data = data or file.read(size)
        if stream.eof and data.strip(b"\0"):
            stream = zlib.decompressobj(wbits=31)
        if chunk := stream.decompress(data, size):
            yield chunk
        elif not data:
            return
        data = stream.unused_data.lstrip(b"\0") if stream.eof else stream.unconsumed_tail
