"""JSON members of a zip file, also when they are packed with Zstandard, as Inspect's now are."""

import struct
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa

from samestep.errors import SamestepError
from samestep.files import limits
from samestep.files.documents import parse_json

_ZSTANDARD = 93
# A member's local header ends with the lengths of its name and its extra field.
_LOCAL_HEADER = struct.Struct("<26xHH")
_DAMAGE = (zipfile.BadZipFile, zlib.error, struct.error, pa.ArrowException, EOFError, OSError)


def json_members(path: Path, wanted: Callable[[str], bool]) -> Iterator[tuple[str, Any]]:
    """Each wanted member's name and content. A name written twice means the later one."""
    try:
        with path.open("rb") as file, zipfile.ZipFile(file) as archive:
            members = {info.filename: info for info in archive.infolist() if wanted(info.filename)}
            for name, info in members.items():
                limits.check_unpacked(path, info.file_size, info.compress_size)
                zstandard = info.compress_type == _ZSTANDARD
                data = _unpack(file, info) if zstandard else archive.read(info)
                yield name, parse_json(data.decode("utf-8", "replace"), path)
    except (*_DAMAGE, ValueError, RuntimeError) as error:
        raise SamestepError(
            f"{path} is a damaged or unfinished archive ({error}). If the evaluation is still "
            "running, try again in a moment; otherwise copy the file again.",
            "corrupt",
        ) from error


def _unpack(file: BinaryIO, info: zipfile.ZipInfo) -> bytes:
    """Python reads Zstandard only from 3.14; Arrow always has."""
    file.seek(info.header_offset)
    file.seek(sum(_LOCAL_HEADER.unpack(file.read(_LOCAL_HEADER.size))), 1)
    packed = pa.BufferReader(file.read(info.compress_size))
    data: bytes = pa.CompressedInputStream(packed, "zstd").read(info.file_size)
    if zlib.crc32(data) != info.CRC:
        raise zipfile.BadZipFile(f"bad checksum for {info.filename}")
    return data
