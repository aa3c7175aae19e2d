"""The `wandb` client, kept from asking questions, writing to the project and retrying for long."""

import copy
import functools
import os
import queue
import re
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from samestep import extras
from samestep.errors import SamestepError, UnavailableError
from samestep.masking import MASK, mask_text
from samestep.sources.wandb_cloud.credentials import server_url

RUNS_A_PAGE = 200
RETRIES = 3
# Long enough for the client to download the whole history of a large run.
SILENCE_SECONDS = 120.0

_ROWS_A_BATCH = 500
_CONNECTING = threading.Lock()


def connect() -> "Client":
    url = server_url()
    with _CONNECTING:
        return _client(url, os.environ.get("WANDB_API_KEY"))


@functools.lru_cache(maxsize=4)
def _client(url: str | None, key: str | None) -> "Client":
    return Client(url, key)


class Client:
    def __init__(self, url: str | None, key: str | None) -> None:
        self._name, self._key = f"W&B at {mask_text(url)}" if url else "W&B", key
        os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
        wandb = extras.require("wandb", "wandb", "Reading from a W&B server")
        with self.explaining("account"):
            settings = wandb.setup().settings
            # The client's own twenty retries outlast its timeout, which hides what went wrong.
            ours = {
                "mode": "online",
                "x_graphql_retry_max": RETRIES,
                "x_graphql_retry_wait_min_seconds": 1,  # it ignores less than a second
                "x_graphql_retry_wait_max_seconds": 2,
            }
            theirs = {name: getattr(settings, name) for name in ours}
            try:
                settings.update_from_dict(ours)
                self._api = wandb.Api({"base_url": url or wandb.Settings().base_url})
            finally:  # a notebook may go on to log a run of its own
                for name, value in theirs.items():
                    setattr(settings, name, value)

    def runs(self, entity: str | None, project: str, name: str | None) -> list[Any]:
        api, entity = self._fresh(entity)
        filters = {"$or": [{"display_name": name}, {"name": name}]} if name else None
        with self.explaining(f"project {entity}/{project}"), _SCRATCH.as_wandb_dir():
            return list(api.runs(f"{entity}/{project}", filters, per_page=RUNS_A_PAGE))

    def run(self, entity: str | None, project: str, run_id: str) -> Any:
        api, entity = self._fresh(entity)
        path = f"{entity}/{project}/{run_id}"
        with self.explaining(f"run {path}"), _SCRATCH.as_wandb_dir():
            return api.run(path)

    def _fresh(self, entity: str | None) -> tuple[Any, str]:
        """The same connection without the client's memory of runs, and the entity to use."""
        with self.explaining("account"):
            entity = entity or self._api.settings["entity"] or self._api.default_entity
        if not entity:
            raise SamestepError(
                f"{self._name} has no default entity for this key. Set WANDB_ENTITY, or name the "
                "run as wandb:ENTITY/PROJECT/ID."
            )
        api = copy.copy(self._api)
        api.flush()
        api.settings = api.settings | {"entity": entity}
        return api, entity

    def scan(self, run: Any, **options: int | None) -> Iterator[dict[str, Any]]:
        """Every row. `history()` samples, `keys=` drops rows, and the client's cache goes stale."""
        batches: queue.SimpleQueue[list[dict[str, Any]] | Exception | None] = queue.SimpleQueue()

        def fetch() -> None:
            try:
                batch = []
                for row in run.scan_history(use_cache=False, **options):
                    batch.append(row)
                    if len(batch) == _ROWS_A_BATCH:
                        batches.put(batch)
                        batch = []
                batches.put(batch)
                batches.put(None)
            except Exception as error:
                batches.put(error)

        # A scan has no timeout, and waits for as long as any Retry-After header tells it to.
        threading.Thread(target=fetch, daemon=True).start()
        while True:
            try:
                batch = batches.get(timeout=SILENCE_SECONDS)
            except queue.Empty:
                raise self._stalled() from None
            if batch is None:
                return
            if isinstance(batch, Exception):
                raise batch
            yield from batch

    @contextmanager
    def explaining(self, what: str) -> Iterator[None]:
        """Turn the client's errors, which come in many classes, into ours."""
        try:
            yield
        except SamestepError:
            raise
        except Exception as error:
            raise self._explained(error, what) from error

    def _explained(self, error: Exception, what: str) -> SamestepError:
        causes: list[BaseException] = [error]
        while (cause := causes[-1].__cause__ or causes[-1].__context__) and cause not in causes:
            causes.append(cause)
        said = " ".join(map(str, causes))
        given = [getattr(getattr(cause, "response", None), "http_status", 0) for cause in causes]
        status = max([*given, *map(int, re.findall(r"(?:HTTP|returned error) (\d{3})\b", said))])
        detail = " ".join(str(causes[-1]).split("\nwhile retrying:")[-1].split())
        detail = mask_text(detail.replace(self._key, MASK) if self._key else detail)[:200]
        if status in (401, 403) or "WANDB_API_KEY invalid" in said:
            return SamestepError(
                f"{self._name} refused the API key{f' (HTTP {status})' if status else ''}: "
                f"{detail.rstrip('.')}. Check WANDB_API_KEY, or run `wandb login --relogin`.",
                "refused",
            )
        if status == 429:
            return UnavailableError(
                f"{self._name} is limiting your requests (HTTP 429, rate limit). "
                "Try again in a minute, or read the run's local folder under wandb/."
            )
        if "Could not find" in said or (status == 404 and what != "account"):
            return SamestepError(
                f"{self._name} has no {what}, or your key may not see it. Check the spelling "
                "against the address of its page.",
                "not-found",
            )
        if "did not respond in time" in said:
            return self._stalled()
        problem = "cannot be reached" if "dial tcp" in said else f"did not give the {what}"
        return UnavailableError(
            f"{self._name} {problem} ({detail}). Check your network and WANDB_BASE_URL, and try "
            "again."
        )

    def _stalled(self) -> UnavailableError:
        return UnavailableError(
            f"{self._name} did not answer in time: it cannot be reached, has stalled, or has asked "
            "for a long pause (a rate limit). Try again in a minute."
        )


class _Scratch:
    """The client makes a folder under WANDB_DIR for each run that it sees."""

    def __init__(self) -> None:
        self._lock, self._users = threading.Lock(), 0

    @contextmanager
    def as_wandb_dir(self) -> Iterator[None]:
        with self._lock:
            if not self._users:
                self._folder = tempfile.TemporaryDirectory(prefix="samestep-")
                self._before = os.environ.get("WANDB_DIR")
                os.environ["WANDB_DIR"] = self._folder.name
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._restore()

    def _restore(self) -> None:
        if self._before is None:
            del os.environ["WANDB_DIR"]
        else:
            os.environ["WANDB_DIR"] = self._before
        self._folder.cleanup()


_SCRATCH = _Scratch()
