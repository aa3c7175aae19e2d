"""Loading for the commands that take many runs."""

import os
from collections.abc import Sequence
from dataclasses import replace

import click

from samestep.curves.metric_names import meaning
from samestep.curves.options import Options, fits
from samestep.curves.pairing import check_named
from samestep.curves.sweep.ablation import find_baseline
from samestep.curves.sweep.costs import is_memory
from samestep.curves.sweep.field import Field, line_up
from samestep.errors import SamestepError
from samestep.model import Arm
from samestep.project import Project, load_project
from samestep.sources.base import Request
from samestep.sources.load import Loaded, load_arms, load_runs
from samestep.sources.locate import from_project

runs_argument = click.argument("runs", nargs=-1, required=True, metavar="RUN...")
price_option = click.option(
    "--price", type=click.FloatRange(0, 1e9), metavar="AMOUNT", help="The price of one GPU-hour."
)


def load_field(specs: Sequence[str], options: Options) -> Field:
    project = load_project()
    loaded, options = _load(specs, options, project)
    # Seeds of one recipe, and nothing else, are ranked against each other.
    arms = loaded.arms if len(loaded.arms) > 1 else [Arm.of(run) for run in loaded.runs]
    field = line_up(arms, options)
    return replace(field, warnings=[*loaded.warnings, *field.warnings])


def load_ablation_field(specs: Sequence[str], baseline: str | None, options: Options) -> Field:
    """The field with the baseline first. Naming one of its seeds names them all."""
    project = load_project()
    loaded, options = _load(specs, options, project)
    arms, guesses = loaded.arms, []
    if baseline is None and "baseline" in project.settings:
        baseline = from_project(project.settings["baseline"], project)
    if baseline is None:
        base, guess = find_baseline(arms)
        guesses = [guess]
    elif named := [arm for arm in arms if baseline in (arm.name, *(run.name for run in arm.runs))]:
        base = named[0]
    else:
        (base,) = load_arms([baseline], project)
        own = {os.path.realpath(run.address) for run in base.runs}
        same = [
            arm for arm in arms if any(os.path.realpath(run.address) in own for run in arm.runs)
        ]
        base = max([*same, base], key=lambda arm: len(arm.runs))
        arms = [base, *(arm for arm in arms if arm not in same)]
    if len(arms) < 2:
        raise SamestepError(
            f"There is only the baseline, {base.name}. Give the runs that change it too."
        )
    field = line_up(arms, options, anchor=base)
    return replace(
        field, warnings=[*loaded.warnings, *field.warnings], guesses=[*guesses, *field.guesses]
    )


def _load(specs: Sequence[str], options: Options, project: Project) -> tuple[Loaded, Options]:
    settled = options.with_settings(project.settings)
    named = [
        settled.primary or "",
        *settled.target,
        *settled.proxy,
        *settled.higher,
        *settled.lower,
    ]

    def wanted(key: str) -> bool:
        """A tracker's machine statistics are many, and only the memory is of use."""
        of_machine = (
            key.startswith(("system/", "monitoring/", "runtime/"))
            and meaning(key).role == "context"
        )
        return not of_machine or is_memory(key) or any(fits(key, pattern) for pattern in named)

    loaded = load_runs(specs, project, Request(wanted))
    check_named(loaded.arms, options)
    return loaded, settled
