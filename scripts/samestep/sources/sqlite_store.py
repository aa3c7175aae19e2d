"""Read a user's SQLite database without changing it or leaving a file beside it.

SQLite's own read-only mode is not enough: on a database in WAL mode it creates `-wal` and `-shm`
files, and it cannot open one whose writer died in the middle of a transaction.
"""

import functools
import shutil
import sqlite3
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Set
from contextlib import closing
from pathlib import Path
from typing import TypeVar

from samestep.errors import SamestepError, UnavailableError

T = TypeVar("T")

SUFFIXES = (".db", ".sqlite", ".sqlite3")
PATIENCE_SECONDS = 10.0

_MAGIC = b"SQLite format 3\0"
_WAL_HEADER_BYTES = 32
# Closing any handle on a file drops all of this process's locks on it, other threads' included.
_ONE_READER = threading.Lock()


class _ChangedError(Exception):
    """A writer changed the files under a read that held no lock."""


def has_columns(path: Path, wanted: Mapping[str, Set[str]], named: bool) -> bool:
    """Whether `path` is a database whose tables have these columns.

    This takes no lock and makes no copy where it can, so another program's database costs a search
    next to nothing.
    """
    if not (named or path.suffix.lower() in SUFFIXES) or not path.is_file():
        return False

    def fits(db: sqlite3.Connection) -> bool | None:
        if db.execute("SELECT 1 FROM sqlite_master").fetchone() is None:
            return None
        return all(names <= columns(db, table) for table, names in wanted.items())

    with _ONE_READER:
        try:
            if _head(path, len(_MAGIC)) != _MAGIC:
                return False
            answer = _query(path, "immutable=1", fits)
        except OSError:
            return False
        except sqlite3.DatabaseError:
            answer = None
    if answer is not None:
        return answer
    try:  # it is being written, or its tables are still in the write-ahead log
        return bool(read_store(path, fits))
    except SamestepError:
        if named:
            raise
        return False


def columns(db: sqlite3.Connection, table: str) -> set[str]:
    """The names of a table's columns; none if there is no such table."""
    return {name for (name,) in db.execute("SELECT name FROM pragma_table_info(?)", (table,))}


def read_store(path: Path, work: Callable[[sqlite3.Connection], T]) -> T:
    """Call `work` with a connection, again if a writer got in its way."""
    deadline, tries = time.monotonic() + PATIENCE_SECONDS, 0
    while True:
        tries += 1
        try:
            with _ONE_READER:
                return _attempt(path.resolve(), work, in_place=tries == 1)
        except _ChangedError:
            if tries > 2 and time.monotonic() > deadline:
                raise _busy(path) from None
            time.sleep(0.05)
        except sqlite3.DatabaseError as error:
            if _code(error).startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
                raise _busy(path) from error
            raise SamestepError(
                f"{path} cannot be read: SQLite says “{error}”. If it was copied while a run was "
                "writing to it, copy it again, with any -wal file that lies beside it.",
                "corrupt",
            ) from error
        except OSError as error:
            raise UnavailableError(
                f"{path} cannot be read: {error.strerror}. Check that it is there and readable, "
                f"and that {tempfile.gettempdir()} has room for a copy (TMPDIR chooses another)."
            ) from error


def _attempt(path: Path, work: Callable[[sqlite3.Connection], T], in_place: bool) -> T:
    if _head(path, 20)[18:] != b"\2\2":
        try:
            return _query(path, "mode=ro", work)
        except sqlite3.OperationalError as error:
            if _code(error) != "SQLITE_READONLY_ROLLBACK":
                raise
        return _query_copy(path, "-journal", work)
    before = _version(path)
    # A copy is over sooner than a read, so it fits between the turns of a busy writer.
    if not in_place or _side_header(path, "-wal"):
        return _query_copy(path, "-wal", work)
    try:
        return _query(path, "immutable=1", work)
    finally:
        if _version(path) != before:
            raise _ChangedError


def _query(path: Path, options: str, work: Callable[[sqlite3.Connection], T]) -> T:
    uri = f"{path.absolute().as_uri()}?{options}"
    with closing(sqlite3.connect(uri, uri=True, timeout=PATIENCE_SECONDS)) as db:
        if options == "mode=ro":  # without a lock, a mapped file that shrank would kill us
            db.execute("PRAGMA mmap_size = 268435456")
        return work(db)


def _query_copy(path: Path, side: str, work: Callable[[sqlite3.Connection], T]) -> T:
    folder = _copy(path, side, (_version(path), _version(_beside(path, side))))
    return _query(Path(folder.name, "store"), "mode=rw", work)


@functools.lru_cache(maxsize=1)
def _copy(path: Path, side: str, version: object) -> tempfile.TemporaryDirectory[str]:
    """A copy that SQLite may recover. It serves until the store changes, and is then deleted."""
    folder = tempfile.TemporaryDirectory(prefix="samestep-")
    try:
        before, header = _version(path), _side_header(path, side)
        # The log is copied last, so it holds every page that reached the database meanwhile,
        # unless it was started afresh, which changes its header.
        for suffix in ("", side) if header else ("",):
            shutil.copyfile(_beside(path, suffix), Path(folder.name, f"store{suffix}"))
        whole = _side_header(path, side) == header if header else _version(path) == before
        if not whole:
            raise _ChangedError
    except BaseException as error:
        folder.cleanup()
        if isinstance(error, FileNotFoundError):
            raise _ChangedError from error
        raise
    return folder


def _beside(path: Path, suffix: str) -> Path:
    return path.with_name(path.name + suffix)


def _head(path: Path, size: int) -> bytes:
    with path.open("rb") as file:
        return file.read(size)


def _side_header(path: Path, side: str) -> bytes:
    try:
        return _head(_beside(path, side), _WAL_HEADER_BYTES)
    except FileNotFoundError:
        return b""


def _version(path: Path) -> tuple[int, int, int] | None:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def _code(error: sqlite3.Error) -> str:
    return getattr(error, "sqlite_errorname", "")


def _busy(path: Path) -> UnavailableError:
    return UnavailableError(
        f"{path} is locked: another program has been writing to it for {PATIENCE_SECONDS:.0f} s. "
        "Try again when it has finished."
    )
