"""`samestep setup`."""

import os
import sys
from dataclasses import replace

import click

from samestep import extras
from samestep.cli.output import emit, json_option
from samestep.curves.options import Options
from samestep.errors import SamestepError
from samestep.gate.modes import MODES
from samestep.model import AXES, Axis
from samestep.monitor import notifiers, setup, user_config
from samestep.project import load_project
from samestep.render.setup import setup_json, setup_markdown

# For each target: what turns it on, and what is then asked as well.
_QUESTIONS = (
    ("NTFY_TOPIC", "NTFY_SERVER", "NTFY_TOKEN"),
    ("SLACK_WEBHOOK_URL",),
    ("NOTIFICATION_EMAIL", "SMTP_HOST", "SMTP_PORT", "SMTP_USER", "SMTP_PASSWORD"),
)


def _assignments(
    context: click.Context, parameter: click.Parameter, texts: tuple[str, ...]
) -> dict[str, str]:
    public = [name for name in user_config.VARIABLES if name not in user_config.SECRETS]
    given = {name.upper(): value.strip() for name, _, value in (t.partition("=") for t in texts)}
    for name, value in given.items():
        if name in user_config.SECRETS:
            raise click.BadParameter(
                f"{name} is a secret, and a command line is kept in histories and chats. "
                "Use --ask in a terminal, or --save-env."
            )
        if name not in public or not value:
            raise click.BadParameter(f"give NAME=VALUE, where NAME is one of {', '.join(public)}.")
    return given


@click.command("setup")
@click.option("--baseline", metavar="RUN", help="Record the run to compare with.")
@click.option("--axis", type=click.Choice(AXES), help="Record the axis.")
@click.option("--target", multiple=True, metavar="KEY", help="Record a held-out score. Repeatable.")
@click.option("--proxy", multiple=True, metavar="KEY", help="Record a proxy metric. Repeatable.")
@click.option("--metric", metavar="KEY", help="Record the one metric that decides.")
@click.option(
    "--set",
    "assigned",
    multiple=True,
    callback=_assignments,
    metavar="NAME=VALUE",
    help="Save a notification setting that is no secret, such as NOTIFICATION_EMAIL. Repeatable.",
)
@click.option("--new-topic", is_flag=True, help="Save a random ntfy topic, unless one is saved.")
@click.option("--save-env", is_flag=True, help="Save the notification variables that are set now.")
@click.option("--ask", is_flag=True, help="Ask for notification settings, hiding secrets.")
@click.option(
    "--forget", multiple=True, type=click.Choice(list(notifiers.TARGETS)), help="Remove a target."
)
@click.option("--gate", type=click.Choice(MODES), help="Save the Stop hook's mode for this user.")
@click.option(
    "--extra",
    multiple=True,
    type=click.Choice(list(setup.EXTRAS)),
    help="Install an extra now, rather than when it is first needed.",
)
@click.option("--test", is_flag=True, help="Send a test message to every target.")
@json_option
def command(
    baseline: str | None,
    axis: Axis | None,
    target: tuple[str, ...],
    proxy: tuple[str, ...],
    metric: str | None,
    assigned: dict[str, str],
    new_topic: bool,
    save_env: bool,
    ask: bool,
    forget: tuple[str, ...],
    gate: str | None,
    extra: tuple[str, ...],
    test: bool,
    as_json: bool,
) -> int:
    """Show what is detected and what is missing, and record what the flags say.

    Without flags nothing is written. Only the settings named change; comments and the rest stay.
    """
    given = (setup.new_topic() if new_topic else {}) | assigned
    if save_env:
        if not (variables := user_config.from_environment()):
            raise SamestepError("No notification variable is set, so there is nothing to save.")
        given = variables | given
    given |= _asked() if ask else {}
    options = Options(axis=axis, target=target, proxy=proxy, primary=metric)
    written = setup.record(load_project(), baseline, options) + setup.save(given, forget, gate)
    for name in extra:
        extras.require(setup.EXTRAS[name], name, f"--extra {name}")
    found = setup.overview(load_project())
    deliveries = []
    if test:
        text = f"Alerts from {os.uname().nodename} will arrive here."
        message = notifiers.compose("samestep: test message", text)
        deliveries = notifiers.send(message, notifiers.load_settings()[0])
        found = replace(
            found, warnings=[*found.warnings, *[notifiers.NO_TARGET] * (not deliveries)]
        )
    emit(
        as_json,
        lambda: setup_json(found, written, deliveries),
        lambda: setup_markdown(found, written, deliveries),
        found.warnings,
    )
    return int(test and not (deliveries and all(delivery.ok for delivery in deliveries)))


def _asked() -> dict[str, str]:
    if not sys.stdin.isatty():
        raise SamestepError("--ask needs a terminal. Run it in your own, or use --save-env.")
    click.echo("Press Enter to leave a setting as it is. Secrets are not echoed.", err=True)
    saved, answers = user_config.stored(), {}
    for names in _QUESTIONS:
        for name in names:
            hidden, label = name in user_config.SECRETS, name + " (saved)" * (name in saved)
            if answer := click.prompt(label, "", hidden, show_default=False, err=True).strip():
                answers[name] = answer
            if names[0] not in saved | answers:
                break
    return answers
