"""The flags that every command which compares curves takes."""

import functools
import math
from collections.abc import Callable
from dataclasses import fields
from typing import Any

import click

from samestep.curves.options import At, Options, read_at
from samestep.errors import SamestepError
from samestep.model import AXES


def _at(context: click.Context, parameter: click.Parameter, text: str | None) -> At:
    try:
        return read_at(text)
    except SamestepError as error:
        raise click.BadParameter(str(error)) from error


def _pairs(
    context: click.Context, parameter: click.Parameter, texts: tuple[str, ...]
) -> dict[str, str]:
    pairs = [text.partition("=") for text in texts]
    if not all(first and second for first, _, second in pairs):
        raise click.BadParameter("give two keys as KEY=KEY.")
    return {first: second for first, _, second in pairs}


def _spread(
    context: click.Context, parameter: click.Parameter, value: float | None
) -> float | None:
    if value is not None and not 0 < value < math.inf:
        raise click.BadParameter("give a number above zero.")
    return value


def _keys(name: str, meaning: str) -> Any:
    return click.option(
        name, multiple=True, metavar="KEY", help=f"{meaning} Repeatable; globs work."
    )


_FLAGS = (
    click.option(
        "--axis", type=click.Choice(AXES), help="What counts as the same point in training."
    ),
    click.option(
        "--at",
        callback=_at,
        metavar="N|final|best",
        help="A position on the axis, or each run's own final or best value.",
    ),
    click.option(
        "--window",
        type=click.IntRange(1),
        metavar="N",
        help="Compare means of the last N points, for noisy curves.",
    ),
    click.option("--metric", "primary", metavar="KEY", help="The one metric that decides."),
    _keys("--target", "A held-out or downstream score."),
    _keys("--proxy", "A metric that only hints at quality."),
    _keys("--context", "A metric that is not a score."),
    _keys("--higher", "A metric for which higher is better."),
    _keys("--lower", "A metric for which lower is better."),
    click.option(
        "--pair",
        "pairs",
        multiple=True,
        callback=_pairs,
        metavar="KEY=KEY",
        help="Two spellings of one metric. Repeatable.",
    ),
    click.option(
        "--units",
        type=click.Choice(["same", "convert"]),
        help="Whether scores that look like a fraction and a percentage are in the same units.",
    ),
    _keys("--vary", "A config key that the experiment changes on purpose."),
    click.option(
        "--seed-sd",
        type=float,
        callback=_spread,
        metavar="SD",
        help="The deciding metric's standard deviation between seeds, if you know it.",
    ),
)


def comparison_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the flags, and hand them to `command` as one `options` argument."""

    @functools.wraps(command)
    def with_options(**arguments: Any) -> Any:
        options = Options(**{item.name: arguments.pop(item.name) for item in fields(Options)})
        return command(options=options, **arguments)

    decorated: Callable[..., Any] = with_options
    for flag in reversed(_FLAGS):
        decorated = flag(decorated)
    return decorated
