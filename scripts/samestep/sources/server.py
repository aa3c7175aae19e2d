"""Requests to a tracker's server. Each gives a whole answer or raises, and none waits for long."""

import base64
import io
import json
import os
import ssl
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from functools import partial
from typing import IO, Any, ClassVar, TypeVar
from urllib.parse import SplitResult, urlsplit

import httpx

from samestep.errors import SamestepError, UnavailableError
from samestep.masking import MASK, mask_text

T = TypeVar("T")

BACKOFF_SECONDS = (0.25, 0.5, 1.0)

_AT_ONCE = 16
_MOST_REDIRECTS = 3
_NOTICEABLE_SECONDS = 2.0
_TRANSIENT = (408, 429, 500, 502, 503, 504)


@dataclass(frozen=True)
class Access:
    """`url` holds no login. `headers` is asked for each request, as tokens expire."""

    url: str
    headers: Callable[[], Mapping[str, str]]
    tls: ssl.SSLContext | bool
    # What to do when the server refuses the credentials.
    advice: str
    secrets: tuple[str, ...] = ()
    # The proxy for an address, where httpx's reading of the environment will not do.
    proxy: Callable[[httpx.URL], str | None] | None = None
    # For another host on which the server keeps files.
    file_headers: Mapping[str, str] = field(default_factory=dict)


def web_address(text: str) -> SplitResult | None:
    """An http(s) address without its login, query or last slash. None if it is not one."""
    try:
        parts = urlsplit(text.strip())
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        return None
    host, path = parts.netloc.rpartition("@")[2], parts.path.rstrip("/")
    return SplitResult(parts.scheme, host, path, "", "") if usable else None


def basic_login(user: str, password: str) -> dict[str, str]:
    return {"Authorization": f"Basic {base64.b64encode(f'{user}:{password}'.encode()).decode()}"}


class _TransientError(Exception):
    def __init__(self, message: str, pause: float | None = None) -> None:
        super().__init__(message)
        self.pause = pause


class Server:
    """May be used from many threads, which share its connections and its pauses."""

    tracker: ClassVar[str]
    url_setting: ClassVar[str]
    timeout_setting: ClassVar[str]
    usual_timeout: ClassVar[float]
    # A server that asks for a longer pause than this is reported instead of waited for.
    longest_pause: ClassVar[float]

    def __init__(self, access: Access) -> None:
        self.name = f"The {self.tracker} server at {mask_text(access.url)}"
        self._access = access
        self._timeout = _seconds(os.environ.get(self.timeout_setting)) or self.usual_timeout
        self._clients: dict[str | None, httpx.Client] = {}
        self._opening = threading.Lock()
        self._turns = threading.Semaphore(_AT_ONCE)
        self._not_before = 0.0
        self._answered = 0.0

    def ask(self, method: str, path: str, fields: Mapping[str, Any]) -> dict[str, Any]:
        """The JSON object that the server replies with."""
        return self._persevering(partial(self._ask_once, method, path, fields))

    def download(self, url: str, into: IO[bytes]) -> None:
        """Fetch a file that the server has pointed to, which may lie on another host."""
        self._persevering(partial(self._download_once, url, into))
        into.seek(0)

    @contextmanager
    def well_formed(self) -> Iterator[None]:
        """Around code that takes replies apart."""
        try:
            yield
        except (AttributeError, LookupError, TypeError, ValueError, httpx.InvalidURL) as error:
            raise UnavailableError(
                f"{self.name} sent a reply that is not {self.tracker}'s ({type(error).__name__}). "
                f"Check {self.url_setting}."
            ) from error

    def _complaint(self, reply: Mapping[str, Any]) -> str:
        """What a reply says went wrong."""
        return str(reply.get("message", ""))

    def _is_answer(self, status: int, reply: Mapping[str, Any]) -> bool:
        """Whether a reply is the tracker's own, for the caller to make sense of."""
        return status == 200

    def _quoted(self, reply: Mapping[str, Any]) -> str:
        return self._masked(" ".join(self._complaint(reply).split()))[:200]

    def _persevering(self, attempt: Callable[[], T]) -> T:
        failures, paused = 0, 0.0
        while True:
            with self._turns:
                while (wait := self._not_before - time.monotonic()) > 0:
                    time.sleep(wait)
                sent = time.monotonic()
                try:
                    result = attempt()
                except _TransientError as error:
                    problem = error
                else:
                    self._answered = time.monotonic()
                    return result
            last = len(BACKOFF_SECONDS) - 1
            pause = max(problem.pause or 0, BACKOFF_SECONDS[min(failures, last)])
            failures, paused = failures + 1, paused + pause
            if failures > len(BACKOFF_SECONDS) or paused > self.longest_pause:
                raise UnavailableError(self._masked(f"{self.name} {problem}")) from None
            if problem.pause is not None:
                self._hold_all(pause)
            time.sleep(pause)
            # Losing a turn at a rate limit to our own other requests is not a failure.
            if problem.pause is not None and self._answered > sent:
                failures, paused = 0, 0.0

    def _hold_all(self, pause: float) -> None:
        now, before = time.monotonic(), self._not_before
        self._not_before = max(before, now + pause)
        if self._not_before - max(before, now) > _NOTICEABLE_SECONDS:
            print(f"{self.name} asks for a pause. Waiting {pause:.0f} s.", file=sys.stderr)

    def _ask_once(self, method: str, path: str, fields: Mapping[str, Any]) -> dict[str, Any]:
        url = httpx.URL(f"{self._access.url}/{path}")
        if method == "GET":
            url = url.copy_with(params=fields)
        body = io.BytesIO()
        for _ in range(_MOST_REDIRECTS):
            response = self._send(method, url, None if method == "GET" else fields, body)
            if response.next_request is None:
                break
            url = response.next_request.url
            if not self._is_own(url):
                raise SamestepError(
                    f"{self.name} redirects to {url.scheme}://{url.netloc.decode()}, where "
                    "samestep does not take your credentials. If the server has moved there, "
                    f"change {self.url_setting}. If it is a sign-in page: {self._access.advice}",
                    "refused",
                )
        return self._understood(response, body.getvalue())

    def _download_once(self, address: str, into: IO[bytes]) -> None:
        url = httpx.URL(address)
        for _ in range(_MOST_REDIRECTS):
            response = self._send("GET", url, None, into, any_size=True)
            if response.next_request is None:
                break
            url = response.next_request.url
        if response.status_code != 200:
            _raise_if_transient(response, f"HTTP {response.status_code} from {url.host}")
            raise UnavailableError(
                f"{self.name} keeps a file at {url.host}, which does not give it "
                f"(HTTP {response.status_code}). Check your network, and try again."
            )

    def _client_for(self, url: httpx.URL) -> httpx.Client:
        proxy = self._access.proxy(url) if self._access.proxy else None
        with self._opening:
            if proxy not in self._clients:
                self._clients[proxy] = self._new_client(proxy)
            return self._clients[proxy]

    def _new_client(self, proxy: str | None) -> httpx.Client:
        try:
            return httpx.Client(
                verify=self._access.tls,
                proxy=proxy,
                trust_env=self._access.proxy is None,
                timeout=httpx.Timeout(self._timeout, connect=min(self._timeout, 5.0), pool=None),
                limits=httpx.Limits(max_connections=_AT_ONCE),
            )
        except (ImportError, ValueError, httpx.InvalidURL) as error:
            raise SamestepError(
                f"{self.name} cannot be reached through the proxy that your environment names "
                f"({mask_text(str(error))}). Set HTTPS_PROXY to an http:// address."
            ) from error

    def _is_own(self, url: httpx.URL) -> bool:
        own = httpx.URL(self._access.url)
        return (url.scheme, url.netloc) == (own.scheme, own.netloc)

    def _send(
        self, method: str, url: httpx.URL, fields: Any, into: IO[bytes], any_size: bool = False
    ) -> httpx.Response:
        headers = self._headers() if self._is_own(url) else self._access.file_headers
        client = self._client_for(url)
        # The timeout bounds a silence; the deadline bounds a reply that trickles in.
        deadline = time.monotonic() + 4 * self._timeout
        into.truncate(into.seek(0))
        try:
            with client.stream(method, url, json=fields, headers=headers) as response:
                for chunk in response.iter_bytes():
                    into.write(chunk)
                    if time.monotonic() > deadline and not any_size:
                        raise httpx.ReadTimeout("too slow")
                return response
        except (httpx.ReadTimeout, httpx.WriteTimeout):
            raise UnavailableError(
                f"{self.name} stalled for {self._timeout:g} s. Try again, or allow it more seconds "
                f"with {self.timeout_setting}."
            ) from None
        except httpx.ConnectTimeout:
            raise UnavailableError(f"{self.name} {self._unreachable(url, 'timed out')}") from None
        except httpx.ConnectError as error:
            raise _TransientError(self._unreachable(url, str(error))) from None
        except httpx.RequestError as error:
            raise _TransientError(f"dropped the connection ({error}). Try again.") from None

    def _unreachable(self, url: httpx.URL, why: str) -> str:
        if self._is_own(url):
            return (
                f"cannot be reached ({why}). Check {self.url_setting}, your network and the server."
            )
        return f"keeps a file at {url.host}, which cannot be reached ({why}). Check your network."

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
        if isinstance(reply, dict) and self._is_answer(status, reply):
            return reply
        if status == 200 and reply is None and body.lstrip()[:1] in (b"{", b""):
            raise _TransientError("dropped the connection in the middle of a reply. Try again.")
        detail = self._quoted(reply) if isinstance(reply, dict) else ""
        answer = f"HTTP {status}{': ' if detail else ''}{detail}"
        _raise_if_transient(response, answer)
        if status in (401, 403):
            raise SamestepError(
                f"{self.name} refused access ({answer}). {self._access.advice}", "refused"
            )
        raise SamestepError(
            f"{self.name} did not answer as {self.tracker} does ({answer}). "
            f"Check {self.url_setting}, and whether a sign-in page stands in front of it."
        )

    def _masked(self, text: str) -> str:
        # Shorter ones would blot out ordinary words and numbers.
        for secret in self._access.secrets:
            text = text.replace(secret, MASK) if len(secret) > 3 else text
        return mask_text(text)


def _raise_if_transient(response: httpx.Response, answer: str) -> None:
    if response.status_code not in _TRANSIENT:
        return
    limited = response.status_code == 429
    pause = _pause(response.headers.get("Retry-After"))
    if limited and pause is None:
        pause = _pause(response.headers.get("RateLimit-Reset")) or 0
    problem = "limits requests" if limited else "is failing"
    when = f"in {pause:.0f} s" if pause else "in a minute"
    raise _TransientError(f"{problem} ({answer}). Try again {when}.", pause)


def _seconds(setting: str | None) -> float | None:
    try:
        seconds = float(setting or "")
    except ValueError:
        return None
    return seconds if 0 < seconds < 1e6 else None


def _pause(header: str | None) -> float | None:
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
