"""Send a message to every target that the user has set up.

The transports are written out because Apprise builds Slack's address itself, so that it cannot
post to a compatible server, and loads all its plugins on first use.
"""

import re
import threading
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass

from samestep.errors import SamestepError
from samestep.masking import MASK, mask_text
from samestep.monitor import user_config
from samestep.monitor.notifiers import web
from samestep.monitor.notifiers.base import Message, SendError, Settings
from samestep.notices import Notice

__all__ = ["Delivery", "Message", "SendError", "Settings", "compose", "load_settings", "send"]

# The variable that turns each target on.
TARGETS = {"ntfy": "NTFY_TOPIC", "slack": "SLACK_WEBHOOK_URL", "email": "NOTIFICATION_EMAIL"}
NO_TARGET = Notice(
    "no-target",
    "No notification target is set, so nothing was sent. Set NTFY_TOPIC, SLACK_WEBHOOK_URL or "
    "NOTIFICATION_EMAIL, or run samestep setup --ask in a terminal.",
)

PAUSES = (0.5, 1.5)
_TIMEOUT = 8.0
_LONGEST_PAUSE = 10.0
_LONGEST_TITLE = 250
_LONGEST_BODY = 50_000
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+")


@dataclass(frozen=True)
class Delivery:
    target: str
    ok: bool
    attempts: int
    error: str | None = None


def load_settings() -> tuple[dict[str, str], list[Notice]]:
    """The environment over the user's config. A damaged config does not silence the rest."""
    given = user_config.from_environment()
    try:
        return user_config.merge(user_config.stored(), given), []
    except (SamestepError, OSError) as error:
        # The file may have named a private server, and the public one must not stand in for it.
        if "NTFY_SERVER" not in given and "/" not in given.get("NTFY_TOPIC", ""):
            given.pop("NTFY_TOPIC", None)
        return given, [Notice("bad-config", str(error))]


def targets(settings: Settings) -> list[str]:
    return [target for target, variable in TARGETS.items() if variable in settings]


def compose(title: str, body: str) -> Message:
    """A message that every target can carry."""
    title, body = (text.encode("utf-8", "replace").decode() for text in (title, body))
    if len(title) + len(body) > _LONGEST_BODY:
        raise SamestepError(
            f"The message is longer than {_LONGEST_BODY} characters. Send a summary and a path."
        )
    title = _CONTROLS.sub(" ", title).strip()
    if len(title) > _LONGEST_TITLE:
        title, body = f"{title[: _LONGEST_TITLE - 1]}…", f"{title}\n\n{body}"
    return Message(title, body.replace("\0", "") if body.strip() else title)


def send(message: Message, settings: Settings, only: Collection[str] = TARGETS) -> list[Delivery]:
    """Send to all targets side by side, so that one that hangs delays no other."""
    timeout = _timeout(settings)
    chosen = [target for target in targets(settings) if target in only]
    done: dict[str, Delivery] = {}

    def work(target: str) -> None:
        done[target] = _deliver(target, message, settings, timeout)

    threads = [threading.Thread(target=work, args=(name,), daemon=True) for name in chosen]
    for thread in threads:
        thread.start()
    # A server that answers a byte at a time never trips a socket's timeout.
    deadline = time.monotonic() + (len(PAUSES) + 2) * timeout + len(PAUSES) * _LONGEST_PAUSE
    for thread in threads:
        thread.join(max(0.0, deadline - time.monotonic()))
    return [done.get(name, Delivery(name, False, 1, "it took too long")) for name in chosen]


def _timeout(settings: Settings) -> float:
    text = settings.get("NOTIFICATION_TIMEOUT", "")
    return (float(text) if re.fullmatch(r"\d{1,4}(?:\.\d+)?", text) else 0) or _TIMEOUT


def _transport(
    target: str, message: Message
) -> tuple[Callable[[Message, Settings, float], None], list[Message]]:
    if target == "ntfy":
        return web.send_ntfy, web.ntfy_parts(message)
    if target == "slack":
        return web.send_slack, web.slack_parts(message)
    from samestep.monitor.notifiers import mail

    return mail.send, [message]


def _deliver(target: str, message: Message, settings: Settings, timeout: float) -> Delivery:
    send_part, parts = _transport(target, message)
    attempts = 1
    while parts:
        try:
            send_part(parts[0], settings, timeout)
            parts.pop(0)
        except SendError as error:
            if not error.transient or attempts > len(PAUSES):
                return Delivery(target, False, attempts, _without_secrets(str(error), settings))
            time.sleep(min(max(PAUSES[attempts - 1], error.wait), _LONGEST_PAUSE))
            attempts += 1
        except Exception as error:  # a bad proxy or CA setting, say: the other targets go on
            reason = _without_secrets(f"{type(error).__name__}: {error}", settings)
            return Delivery(target, False, attempts, reason)
    return Delivery(target, True, attempts)


def _without_secrets(text: str, settings: Settings) -> str:
    for name in user_config.SECRETS:
        if name in settings:
            text = re.sub(rf"(?<!\w){re.escape(settings[name])}(?!\w)", MASK, text)
    return mask_text(text)
