"""ntfy and Slack: one JSON POST each."""

import json
import re
from collections.abc import Mapping
from typing import Any

from samestep.monitor.notifiers.base import Message, SendError, Settings, in_parts

PUBLIC_NTFY = "https://ntfy.sh"
# ntfy turns a message of over 4,096 bytes into an attachment, or refuses it.
_NTFY_BYTES = 3900
_SLACK_CHARACTERS = 12_000
_ADVICE = {
    401: "check the token",
    403: "check the token and its rights",
    404: "check the address",
    410: "the channel is archived",
}


def ntfy_parts(message: Message) -> list[Message]:
    return in_parts(message, _NTFY_BYTES, lambda character: len(_encoded(character)) - 2)


def ntfy_address(settings: Settings) -> tuple[str, str]:
    """The server and the topic, which may be given together as the address that ntfy shows."""
    server, _, topic = settings["NTFY_TOPIC"].rstrip("/").rpartition("/")
    named = settings.get("NTFY_SERVER", "")
    server, named = (_with_scheme(address) for address in (server, named))
    if server and "://" not in settings["NTFY_TOPIC"]:
        raise SendError("NTFY_TOPIC must be a topic's name, or its whole https:// address")
    if server and (named or "NTFY_TOKEN" in settings) and server != (named or PUBLIC_NTFY):
        raise SendError("give the server as NTFY_SERVER, and the topic alone as NTFY_TOPIC")
    if not re.fullmatch(r"[-\w]{1,64}", topic, re.ASCII):
        raise SendError("NTFY_TOPIC must be 1 to 64 letters, digits, `-` or `_`")
    return server or named or PUBLIC_NTFY, topic


def _with_scheme(address: str) -> str:
    return (address if "://" in address or not address else f"https://{address}").rstrip("/")


def send_ntfy(message: Message, settings: Settings, timeout: float) -> None:
    server, topic = ntfy_address(settings)
    token = settings.get("NTFY_TOKEN")
    if token and not re.fullmatch(r"[!-~]+", token):
        raise SendError("NTFY_TOKEN holds a space or a character that no token has")
    # As JSON rather than in headers, which cannot carry every language.
    body = {"topic": topic, "title": message.title, "message": message.body}
    _post(f"{server}/", body, {"Authorization": f"Bearer {token}"} if token else {}, timeout)


def slack_parts(message: Message) -> list[Message]:
    return in_parts(message, _SLACK_CHARACTERS, lambda character: len(_quiet(character)))


def send_slack(message: Message, settings: Settings, timeout: float) -> None:
    text = f"*{message.title}*\n{message.body}" if message.title else message.body
    _post(settings["SLACK_WEBHOOK_URL"], {"text": _quiet(text)}, {}, timeout)


def _quiet(text: str) -> str:
    """Text that mentions nobody."""
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    # Mattermost acts on a bare `@channel`. A zero-width space stops that and does not show.
    return re.sub(r"(?i)(?<!\w)@(?=(?:channel|all|here|everyone)\b)", "@\u200b", text)


def _encoded(value: Any) -> bytes:
    return json.dumps(value, ensure_ascii=False).encode()


def _post(url: str, body: Mapping[str, str], headers: Mapping[str, str], timeout: float) -> None:
    """Errors are worded here, because httpx's own may quote the address, which is a secret."""
    import httpx

    headers = {"Content-Type": "application/json; charset=utf-8", **headers}
    try:
        # Redirects are not followed, and the answer's body is never read.
        with httpx.stream(
            "POST", url, content=_encoded(body), headers=headers, timeout=timeout
        ) as answer:
            status, wait = answer.status_code, answer.headers.get("Retry-After", "")
    except (httpx.InvalidURL, httpx.UnsupportedProtocol, UnicodeError):
        raise SendError("the address is not an http:// or https:// URL") from None
    except httpx.TimeoutException:
        raise SendError(f"no answer within {timeout:g} s", transient=True) from None
    except httpx.ConnectError as error:
        untrusted = "CERTIFICATE_VERIFY_FAILED" in str(error)
        raise SendError(f"could not connect: {error}", transient=not untrusted) from None
    except httpx.HTTPError as error:
        raise SendError(f"the connection broke ({type(error).__name__})", transient=True) from None
    if status >= 300:
        advice = "redirects are not followed" if status < 400 else _ADVICE.get(status)
        raise SendError(
            f"the server answered HTTP {status}" + (f"; {advice}" if advice else ""),
            transient=status in (408, 429) or status >= 500,
            wait=float(wait) if wait.isdecimal() else 0.0,
        )
