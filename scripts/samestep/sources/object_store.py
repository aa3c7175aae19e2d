"""Run folders in S3 and Google Cloud Storage, read through a copy of their logs in the cache."""

import fcntl
import functools
import hashlib
import json
import os
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from fnmatch import fnmatchcase
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from samestep import extras
from samestep.errors import SamestepError, UnavailableError
from samestep.files import limits
from samestep.masking import mask_text
from samestep.progress import progress
from samestep.threads import in_threads
from samestep.userdirs import cache_dir, write_atomically

MAX_BYTES = 8192 * limits.MIB
# For one folder. The clients would follow a page token that repeats for ever.
LISTING_SECONDS = 120.0
_AT_ONCE = 8
_KEPT_SECONDS = 30 * 86400
_CLIENTS = {"s3": ("s3fs", "s3"), "gs": ("gcsfs", "gcs")}
_LOG_OR_CONFIG = re.compile(
    r"\.(?:[ct]sv|jsonl?|ndjson|parquet|log|txt|out|err|ya?ml|toml|wandb|(?:db|sqlite3?)(?:-wal)?)"
    r"(?:\.\d+)?(?:\.gz)?$|tfevents[^/]*$|(?:^|/)(?:log|stdout|stderr)$"
    # MLflow's files are named after their keys.
    r"|/[0-9a-f]{32}/(?:metrics|params|tags)/"
)
_OF_THE_MODEL = re.compile(
    r"(?:^|/)(?:tokenizer\.json|vocab\.(?:json|txt)|merges\.txt|[^/]*\.index\.json)$"
)
_SKIPPED_FOLDERS = frozenset({".git", "__pycache__", "node_modules", "site-packages", "media"})


@dataclass(frozen=True)
class _Object:
    key: str
    size: int
    # Google unpacks such an object as it sends it, so its copy has another size.
    packed: bool
    modified: float | None
    # Changes whenever the content does.
    version: str


def mirror(url: str) -> Path:
    """Bring the local copy of `url` up to date, and return its path.

    A folder's copy holds what may be a log or a config, and a file's the config files beside it.
    A glob is matched in the store, and gives the copy of the folder where it starts.
    """
    scheme, _, location = url.partition("://")
    parts = location.removesuffix("/").split("/")
    if scheme not in _CLIENTS or not all(map(_is_safe, parts)) or re.search(r"[@:*?[]", parts[0]):
        raise SamestepError(
            f"{mask_text(url)} is not an address of the form s3://BUCKET/PATH or gs://BUCKET/PATH."
        )
    client = extras.require(*_CLIENTS[scheme], f"Reading {scheme}:// addresses")
    identity = "\n".join([scheme, "/".join(parts), *_endpoints()])
    home = cache_dir() / "objects" / hashlib.sha256(os.fsencode(identity)).hexdigest()[:24]
    with _locked(home):
        with _explained(url):
            store, (start, objects) = _connect_and_list(scheme, client, parts)
        if not objects:
            raise SamestepError(
                f"There is no log at {url}. Check the path; to read a file of another kind, give "
                "its own address.",
                "no-such-run",
            )
        if (size := sum(item.size for item in objects)) > MAX_BYTES:
            raise limits.LimitError(
                url, f"holds {size // limits.MIB:,} MiB of logs", "Name one run's folder or file."
            )
        _synchronise(store, objects, home, url)
    _remove_unused(home.parent)
    return home / "files" / start


def address_of(copy: str, url: str) -> str:
    """The address in the store of a path at or below `mirror(url)`."""
    inside = Path(copy).relative_to(cache_dir() / "objects").parts[2:]
    return f"{url.partition('://')[0]}://{'/'.join(inside)}"


def _is_safe(name: str) -> bool:
    """Keys are any text at all, but a file's name must stay in its folder."""
    fits = len(name.encode(errors="replace")) <= 255
    return fits and name not in ("", ".", "..") and not re.search("[/\0\ud800-\udfff]", name)


def _endpoints() -> list[str]:
    """Two servers may have buckets of one name."""
    names = ("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3", "AWS_PROFILE", "FSSPEC_S3_ENDPOINT_URL")
    return [os.environ.get(name, "") for name in (*names, "STORAGE_EMULATOR_HOST")]


@contextmanager
def _locked(home: Path) -> Iterator[None]:
    """The system drops the lock of a process that is killed."""
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (home / "lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield
    except OSError as error:
        raise SamestepError(
            f"Cannot write to {home}: {error.strerror}. Free some space, or set XDG_CACHE_HOME."
        ) from error


@contextmanager
def _explained(url: str) -> Iterator[None]:
    try:
        yield
    except SamestepError:
        raise
    except Exception as error:  # The clients' errors have no base class in common.
        reason = mask_text(str(error))[:300].rstrip(".") or type(error).__name__
        if isinstance(error, PermissionError) or getattr(error, "code", None) in (401, 403):
            raise SamestepError(
                f"Access to {url} was refused: {reason}. Set up credentials as you would for "
                "`aws s3 ls` or `gcloud storage ls`, with the right to list and to read.",
                "access-denied",
            ) from error
        raise UnavailableError(
            f"Could not fetch {url}: {reason}. Check the network and the endpoint, then try again."
        ) from error


def _connect_and_list(
    scheme: str, client: Any, parts: list[str]
) -> tuple[Any, tuple[str, list[_Object]]]:
    settings = _settings()
    if scheme == "gs":
        store = _client(client.core.GCSFileSystem, settings, access="read_only")
        return store, _list(store, parts)
    try:
        store = _client(client.S3FileSystem, settings)
        return store, _list(store, parts)
    except client.core.botocore.exceptions.NoCredentialsError:
        store = _client(client.S3FileSystem, settings, anon=True)
        return store, _list(store, parts)


def _settings() -> frozenset[tuple[str, str]]:
    prefixes = ("AWS_", "FSSPEC_", "GOOGLE_", "STORAGE_")
    return frozenset(item for item in os.environ.items() if item[0].startswith(prefixes))


@functools.lru_cache(maxsize=4)
def _client(kind: Any, settings: frozenset[tuple[str, str]], **options: Any) -> Any:
    """Connecting is slow, so a client is kept for as long as its `settings` stay the same."""
    store = kind(use_listings_cache=False, skip_instance_cache=True, **options)
    if "s3" in store.protocol:
        store.config_kwargs = store.config_kwargs | {"http_session_cls": _without_redirects()}
    return store


def _without_redirects() -> type:
    """aiohttp would take a session token to any host. botocore finds another region by itself."""
    from aiobotocore.httpsession import AIOHTTPSession

    class Session(AIOHTTPSession):  # type: ignore[misc]
        async def _get_session(self, proxy_url: str | None) -> Any:
            session = await super()._get_session(proxy_url)
            return SimpleNamespace(
                request=functools.partial(session.request, allow_redirects=False)
            )

    return Session


def _list(store: Any, parts: list[str]) -> tuple[str, list[_Object]]:
    """Where the copy starts, and the objects that belong in it."""
    location = "/".join(parts)
    if found := _below(store, location, []):
        return location, found
    wild = next((at for at, part in enumerate(parts) if re.search(r"[*?[]", part)), len(parts))
    if len(parts) > 1:
        beside = _entries(store, "/".join(parts[:-1]))
        files = {name: _object(about) for name, about in beside if about["type"] == "file"}
        if parts[-1] in files:
            settings = re.compile(r"\.(?:ya?ml|toml)$|(?:conf|arg|param|opt|hyp).*\.json$")
            wanted = (parts[-1], f"{parts[-1]}-wal", *filter(settings.search, files))
            return location, [files[name] for name in dict.fromkeys(wanted) if name in files]
    start = "/".join(parts[:wild])
    return start, _below(store, start, parts[wild:]) if parts[wild:] else []


def _below(store: Any, start: str, globs: list[str]) -> list[_Object]:
    """Level by level, so that the limit stops a listing of a whole bucket early."""
    found: dict[str, _Object] = {}
    level, seen = [start], 0
    while level:
        glob, globs = globs[0] if globs else "*", globs[1:]
        listings = in_threads(lambda folder: _entries(store, folder), level, _AT_ONCE)
        level = []
        for entries in listings:
            if (seen := seen + len(entries)) > limits.MAX_FILES_SCANNED:
                raise limits.LimitError(
                    start,
                    f"holds more than {limits.MAX_FILES_SCANNED:,} objects",
                    "Name the folder that holds the runs.",
                )
            for name, about in entries:
                key = about["name"].rstrip("/")
                if not fnmatchcase(name, glob):
                    continue
                if about["type"] == "directory":
                    level += [] if name in _SKIPPED_FOLDERS else [key]
                elif not globs and _LOG_OR_CONFIG.search(key) and not _OF_THE_MODEL.search(key):
                    found[key] = _object(about)
    # A store, unlike a disk, can have a file and a folder of one name.
    folders = {str(folder) for key in found for folder in Path(key).parents}
    return [item for key, item in found.items() if key not in folders]


def _entries(store: Any, folder: str) -> list[tuple[str, dict[str, Any]]]:
    try:
        listing = store.ls(folder, detail=True, timeout=LISTING_SECONDS)
    except FileNotFoundError:
        return []
    except TimeoutError:
        raise TimeoutError(f"the listing did not end in {LISTING_SECONDS:g} s") from None
    inside = (about for about in listing if about["name"].startswith(f"{folder}/"))
    named = ((about["name"][len(folder) + 1 :].removesuffix("/"), about) for about in inside)
    return [(name, about) for name, about in named if _is_safe(name)]


def _object(about: dict[str, Any]) -> _Object:
    modified = about.get("LastModified") or about.get("mtime")
    seconds = modified.timestamp() if isinstance(modified, datetime) else None
    marks = [about.get(name) for name in ("ETag", "etag", "generation", "size")]
    packed = bool(about.get("contentEncoding"))
    return _Object(about["name"], int(about["size"]), packed, seconds, repr([*marks, seconds]))


def _synchronise(store: Any, objects: list[_Object], home: Path, url: str) -> None:
    """Each file is replaced in one step, and counts as current only once the index says so."""
    files, drafts, index_file = home / "files", home / "drafts", home / "index.json"
    try:
        index = dict(json.loads(index_file.read_bytes()))
    except (OSError, ValueError, TypeError):
        index = {}
    _remove_others(files, {files / item.key for item in objects})
    shutil.rmtree(drafts, ignore_errors=True)
    drafts.mkdir()
    current = {
        item.key: stamp for item in objects if (stamp := _stamp(item, files)) == index.get(item.key)
    }
    stale = [item for item in objects if not current.get(item.key)]

    def fetch(item: _Object) -> _Object:
        draft, target = drafts / os.urandom(8).hex(), files / item.key
        with _explained(url):
            try:
                store.get_file(item.key, str(draft))
            except FileNotFoundError:  # deleted since it was listed
                target.unlink(missing_ok=True)
                return item
            # The clients notice a dropped connection only if the reply stated its length.
            if (size := draft.stat().st_size) < item.size and not item.packed:
                raise ConnectionError(f"{item.key} ended after {size:,} of {item.size:,} bytes")
        if item.modified is not None:
            os.utime(draft, (item.modified, item.modified))
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.replace(target)
        return item

    total = sum(item.size for item in stale)
    try:
        with progress("Fetching", total, "B") as advance:
            for item in in_threads(fetch, stale, _AT_ONCE):
                current[item.key] = _stamp(item, files)
                advance(item.size)
    finally:
        write_atomically(index_file, json.dumps(current).encode(), private=True)


def _remove_unused(copies: Path) -> None:
    """Every use rewrites a copy's index. Its lock stays, as a process may be waiting on it."""
    for index in copies.glob("*/index.json"):
        with suppress(OSError), index.with_name("lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if time.time() - index.stat().st_mtime > _KEPT_SECONDS:
                for folder in ("files", "drafts"):
                    shutil.rmtree(index.with_name(folder), ignore_errors=True)
                index.unlink()


def _stamp(item: _Object, files: Path) -> str | None:
    """An object's version together with the state of its copy, so a change to either shows."""
    try:
        about = (files / item.key).stat()
    except OSError:
        return None
    return f"{item.version} {about.st_size} {about.st_ctime_ns}"


def _remove_others(files: Path, wanted: set[Path]) -> None:
    for path in sorted(files.rglob("*"), reverse=True):
        if not path.is_dir():
            if path not in wanted:
                path.unlink()
        elif not any(path.iterdir()):
            path.rmdir()
