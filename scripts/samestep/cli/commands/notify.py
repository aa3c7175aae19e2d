"""`samestep notify`: send a message to every configured target."""

import json
import sys

import click

from samestep.cli.output import emit, json_option
from samestep.errors import SamestepError
from samestep.monitor import notifiers
from samestep.render.deliveries import delivery_lines
from samestep.render.markdown import Section, page, warning_section

_SHAPE = 'Give {"title": "...", "message": "..."} on stdin, or use --title and --message.'


@click.command("notify")
@click.option("--title", help="The title, instead of JSON on stdin.")
@click.option("--message", help="The text, instead of JSON on stdin.")
@json_option
def command(title: str | None, message: str | None, as_json: bool) -> int:
    """Send {"title", "message"} from stdin to ntfy, Slack and email.

    Targets come from NTFY_TOPIC, SLACK_WEBHOOK_URL and NOTIFICATION_EMAIL, or from the config that
    `samestep setup` saves. Exits with 1 if any fails, or if there is none.
    """
    if title is None and message is None:
        title, message = _from_stdin()
    composed = notifiers.compose(title or "", message or "")
    if not composed.body:
        raise SamestepError(f"The title and the message are both empty. {_SHAPE}")
    settings, warnings = notifiers.load_settings()
    deliveries = notifiers.send(composed, settings)
    if not deliveries:
        warnings.append(notifiers.NO_TARGET)
    emit(
        as_json,
        lambda: {"deliveries": deliveries},
        lambda: page([Section(None, delivery_lines(deliveries)), warning_section(warnings)]),
        warnings,
    )
    failed = [delivery.target for delivery in deliveries if not delivery.ok]
    if failed or warnings:
        # Scripts often throw stdout away.
        problem = f"not delivered to {', '.join(failed)}" if failed else warnings[0].message
        click.echo(f"samestep: {problem}", err=True)
    return 1 if failed or warnings else 0


def _from_stdin() -> tuple[str, str]:
    data = b"" if sys.stdin is None or sys.stdin.isatty() else sys.stdin.buffer.read()
    if not data.strip():
        raise SamestepError(f"There is no message. {_SHAPE}")
    try:
        # A shell script that builds its JSON by hand leaves line breaks in the strings.
        document = json.loads(data, strict=False)
    except (ValueError, RecursionError) as error:
        raise SamestepError(f"stdin is not valid JSON: {error}. {_SHAPE}") from None
    if not isinstance(document, dict):
        raise SamestepError(f"stdin holds no JSON object. {_SHAPE}")
    title, message = ("" if document.get(k) is None else document[k] for k in ("title", "message"))
    if isinstance(title, dict | list) or isinstance(message, dict | list):
        raise SamestepError(f"The title and the message must be text. {_SHAPE}")
    return str(title), str(message)
