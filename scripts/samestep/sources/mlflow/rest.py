"""Requests to an MLflow server. Each gives a whole answer or raises, and none waits for long."""

import json
import os
import threading
import time
from collections.abc import Iterator, Mapping
from email.utils import parsedate_to_datetime
from typing import Any

import httpx

from samestep.errors import SamestepError, UnavailableError
from samestep.masking import MASK, mask_text
from samestep.sources.mlflow.access import Access

AT_ONCE = 16
BACKOFF_SECONDS = (0.25, 0.5, 1.0)
# A server that asks for a longer pause than this is reported instead of waited for.
_LONGEST_PAUSE_SECONDS = 15.0
_MAX_EMPTY_PAGES = 20
_MAX_REDIRECTS = 3
_TRANSIENT = (408, 429, 500, 502, 503, 504)


class _TransientError(Exception):
    def __init__(self, message: str, pause: float | None = None) -> None:
        super().__init__(message)
        self.pause = pause


class Server:
    """May be used from many threads, which share its connections and its pauses."""

    def __init__(self, access: Access) -> None:
        self._access = access
        self._timeout = _timeout()
        self._client = httpx.Client(
            verify=access.tls,
            timeout=httpx.Timeout(self._timeout, connect=min(self._timeout, 5.0), pool=None),
            limits=httpx.Limits(max_connections=AT_ONCE),
        )
        self._turns = threading.Semaphore(AT_ONCE)
        self._not_before = 0.0
        self._answered = 0.0

    @property
    def name(self) -> str:
        return f"The MLflow server at {mask_text(self._access.url)}"

    def pages(
        self, method: str, endpoint: str, fields: Mapping[str, Any], items: str
    ) -> Iterator[list[dict[str, Any]]]:
        """The `items` of each page, to the last."""
        tokens, empty, page = set(), 0, dict(fields)
        while True:
            reply = self.call(method, endpoint, page)
            yield reply.get(items) or []
            token = reply.get("next_page_token")
            if not token:
                return
            empty = 0 if reply.get(items) else empty + 1
            if token in tokens or empty > _MAX_EMPTY_PAGES:
                raise UnavailableError(
                    f"{self.name} never gets to the last page of {endpoint}: its page token does "
                    "not advance. Upgrade the server, or give samestep the store behind it."
                )
            tokens.add(token)
            page["page_token"] = token

    def call(self, method: str, endpoint: str, fields: Mapping[str, Any]) -> dict[str, Any]:
        failures, paused = 0, 0.0
        while True:
            with self._turns:
                while (wait := self._not_before - time.monotonic()) > 0:
                    time.sleep(wait)
                sent = time.monotonic()
                try:
                    reply = self._once(method, endpoint, fields)
                except _TransientError as error:
                    problem = error
                else:
                    self._answered = time.monotonic()
                    return reply
            last = len(BACKOFF_SECONDS) - 1
            pause = max(problem.pause or 0, BACKOFF_SECONDS[min(failures, last)])
            failures, paused = failures + 1, paused + pause
            if failures > len(BACKOFF_SECONDS) or paused > _LONGEST_PAUSE_SECONDS:
                raise UnavailableError(self._masked(f"{self.name} {problem}")) from None
            if problem.pause is not None:
                self._not_before = max(self._not_before, time.monotonic() + pause)
            time.sleep(pause)
            # Losing a turn at a rate limit to our own other requests is not a failure.
            if problem.pause is not None and self._answered > sent:
                failures, paused = 0, 0.0

    def _once(self, method: str, endpoint: str, fields: Mapping[str, Any]) -> dict[str, Any]:
        url = httpx.URL(f"{self._access.url}/api/2.0/mlflow/{endpoint}")
        if method == "GET":
            url = url.copy_with(params=fields)
        for _ in range(_MAX_REDIRECTS):
            response, body = self._send(method, url, None if method == "GET" else fields)
            if response.next_request is None:
                break
            target = response.next_request.url
            if (target.scheme, target.netloc) != (url.scheme, url.netloc):
                raise SamestepError(
                    f"{self.name} redirects to {target.scheme}://{target.netloc.decode()}, where "
                    "samestep does not take your credentials. If the server has moved there, "
                    f"change MLFLOW_TRACKING_URI. If it is a sign-in page: {self._access.advice}",
                    "refused",
                )
            url = target
        return self._understood(response, body)

    def _send(self, method: str, url: httpx.URL, fields: Any) -> tuple[httpx.Response, bytes]:
        # The timeout bounds a silence; the deadline bounds a reply that trickles in.
        deadline = time.monotonic() + 4 * self._timeout
        try:
            with self._client.stream(method, url, json=fields, headers=self._headers()) as response:
                chunks = []
                for chunk in response.iter_bytes():
                    chunks.append(chunk)
                    if time.monotonic() > deadline:
                        raise httpx.ReadTimeout("too slow")
                return response, b"".join(chunks)
        except (httpx.ReadTimeout, httpx.WriteTimeout):
            raise UnavailableError(
                f"{self.name} stalled for {self._timeout:g} s. Try again, or allow it more seconds "
                "with MLFLOW_HTTP_REQUEST_TIMEOUT."
            ) from None
        except httpx.ConnectTimeout:
            raise UnavailableError(f"{self.name} {_unreachable('timed out')}") from None
        except httpx.ConnectError as error:
            raise _TransientError(_unreachable(str(error))) from None
        except httpx.RequestError as error:
            raise _TransientError(f"dropped the connection ({error}). Try again.") from None

    def _headers(self) -> Mapping[str, str]:
        try:
            return self._access.headers()
        except (OSError, ValueError) as error:
            raise SamestepError(
                f"{self.name} needs a new token, and none was given. {self._access.advice}",
                "refused",
            ) from error

    def _understood(self, response: httpx.Response, body: bytes) -> dict[str, Any]:
        try:
            reply = json.loads(body)
        except (ValueError, RecursionError):
            reply = None
        status = response.status_code
        if status == 200 and isinstance(reply, dict):
            return reply
        said = reply if isinstance(reply, dict) else {}
        detail = self._masked(" ".join(str(said.get("message", "")).split()))[:200]
        answer = f"HTTP {status}{': ' if detail else ''}{detail}"
        if status == 200 and body.lstrip()[:1] in (b"{", b""):
            raise _TransientError("dropped the connection in the middle of a reply. Try again.")
        if status in _TRANSIENT:
            pause = _retry_after(response.headers.get("Retry-After"))
            when = f"in {pause:.0f} s" if pause else "in a minute"
            if status == 429:
                raise _TransientError(f"limits requests ({answer}). Try again {when}.", pause or 0)
            raise _TransientError(f"is failing ({answer}). Try again {when}.", pause)
        if status in (401, 403):
            raise SamestepError(
                f"{self.name} refused access ({answer}). {self._access.advice}", "refused"
            )
        if said.get("error_code") == "RESOURCE_DOES_NOT_EXIST":
            raise SamestepError(
                f"{self.name} has no such run ({answer}). `samestep runs` lists those it has.",
                "not-found",
            )
        raise SamestepError(
            f"{self.name} did not answer as MLflow 2 or 3 does ({answer}). "
            "Check MLFLOW_TRACKING_URI, and whether a sign-in page stands in front of it."
        )

    def _masked(self, text: str) -> str:
        # Shorter ones would blot out ordinary words and numbers.
        for secret in self._access.secrets:
            text = text.replace(secret, MASK) if len(secret) > 3 else text
        return mask_text(text)


def _unreachable(why: str) -> str:
    return f"cannot be reached ({why}). Check MLFLOW_TRACKING_URI, your network and the server."


def _timeout() -> float:
    try:
        seconds = float(os.environ.get("MLFLOW_HTTP_REQUEST_TIMEOUT", ""))
    except ValueError:
        seconds = 0
    return seconds if 0 < seconds < 1e6 else 30.0


def _retry_after(header: str | None) -> float | None:
    """The header holds seconds or a date."""
    if header is None:
        return None
    try:
        return max(0.0, float(header))
    except ValueError:
        try:
            return max(0.0, parsedate_to_datetime(header).timestamp() - time.time())
        except ValueError:
            return None
