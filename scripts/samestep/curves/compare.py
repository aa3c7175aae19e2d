"""Compare a run with a baseline: align, ask whether that is fair, then whether the gap is real."""

from collections.abc import Sequence
from dataclasses import replace

from samestep.curves import budget, fairness, outlook, schedule, seeds
from samestep.curves.axis import choose_axis, with_derived_axes
from samestep.curves.cautions import cautions, metric_guesses, why_no_target
from samestep.curves.changes import changes
from samestep.curves.lines import deciding_lines, leading_line, read_lines, suite_of
from samestep.curves.options import Options
from samestep.curves.pairing import with_primary_found
from samestep.curves.result import Comparison, Mode, Standing
from samestep.curves.verdict import Case, judge
from samestep.errors import SamestepError
from samestep.model import Arm, Axis, Run
from samestep.notices import distinct
from samestep.wording import listing, position


def compare(
    run: Run | Arm, baseline: Run | Arm, options: Options | None = None, family: int = 1
) -> Comparison:
    """Both at the furthest position that both have reached, unless `options.at` says otherwise.

    Where this is one of a `family` of comparisons, the advice on more seeds allows for them all.
    """
    given = [_with_axes(side) for side in (run, baseline)]
    _refuse_overlap(*given)
    options = with_primary_found(given, options or Options())
    usable = [seed for arm in given for seed in seeds.roll_call(arm, None).arm.runs]
    choice = choose_axis(usable, options)
    axis = choice.axis
    rolls = [seeds.roll_call(arm, axis, not isinstance(options.at, str)) for arm in given]
    arms = rolls[0].arm, rolls[1].arm
    mode: Mode = options.at if isinstance(options.at, str) else "aligned"
    at = _position(arms, axis, options) if mode == "aligned" else None

    lines, reading_warnings = read_lines(arms, axis, at, options)
    deciding = deciding_lines(lines, options)
    lead = leading_line(lines, deciding, options)

    config = changes(*arms, options.vary)
    phases, unfair = schedule.check(arms, axis, at)
    ending = fairness.ending(arms, axis, at, mode)
    obstacles = [
        *choice.obstacles,
        *unfair,
        *ending.warnings,
        *(fairness.unequal_tries(lead.strands, lead.row) if lead and mode == "best" else ()),
        *fairness.task_mismatch(*arms),
        *fairness.survivor_bias(rolls, lead.row if lead else None),
        *(notice for arm in arms for notice in seeds.doubts(arm)),
        *config.warnings,
        *(item for seed in usable for item in seed.warnings if item.code == "incomplete"),
    ]
    unsettled = ending.unsettled
    if lead is not None:
        unsettled = unsettled or fairness.scored_early(lead.strands, mode)
        unsettled = None if outlook.converged(lead.strands, lead.row) else unsettled
    # A task score does not depend on how the text was cut into tokens, and a loss does.
    on_losses = any(line.metric.meaning.is_loss for line in deciding)
    notes = list(cautions(arms, lines, deciding, mode))
    case = Case(
        deciding=[line.row for line in deciding],
        obstacles=[item for item in obstacles if on_losses or item.code != "tokenizer-mismatch"],
        unsettled=unsettled,
        no_target=why_no_target(lines, options.primary),
        stuck=any(item.code == "no-progress" for item in notes),
        family=family,
        seconds=_run_seconds(usable) if family == 1 else None,
    )

    every = [seed for arm in given for seed in arm.runs]
    warnings = [
        *obstacles,
        *choice.warnings,
        *reading_warnings,
        *notes,
        *schedule.unknown(arms, phases, axis),
        *(notice for roll in rolls for notice in roll.warnings),
        *(notice for seed in every for notice in seed.warnings),
    ]
    guesses = [*choice.guesses, *metric_guesses(lines, lead), *config.guesses]
    # Whether the runs have finished matters only once their noise is known.
    guesses += ending.guesses if any(line.row.estimate for line in deciding) else ()
    guesses += [guess for seed in every for guess in seed.guesses]
    proxies = [line for line in lines if line.row.role == "proxy" and None not in line.metric.keys]
    return Comparison(
        axis=axis,
        position=at if at is not None or lead is None else lead.row.position,
        mode=mode,
        window=options.window,
        run=_standing(rolls[0], axis, phases[0]),
        baseline=_standing(rolls[1], axis, phases[1]),
        rows=tuple(line.row for line in lines),
        lead=lead.row if lead else None,
        histories=tuple(
            outlook.history(strand, strand.mean, line.row)
            for line in lines
            for strand in line.strands
            if (line.row.role != "context" or line is lead) and strand.mean is not None
        ),
        outlook=outlook.outlook(lead.strands, lead.row, bool(unfair))
        if lead and at is not None
        else None,
        suite=suite_of(deciding),
        config=config.items,
        verdict=judge(case),
        panels=tuple(
            (line.row, line.strands) for line in (*deciding[:1], *proxies[:1]) or lines[:1]
        ),
        warnings=distinct(warnings),
        guesses=tuple(dict.fromkeys(guesses)),
    )


def _run_seconds(runs: Sequence[Run]) -> float | None:
    """How long a whole run takes, by those that are known to be whole."""
    known = [run.runtime for run in runs if run.runtime and budget.finished(run)]
    return sum(known) / len(known) if known else None


def _with_axes(side: Run | Arm) -> Arm:
    arm = Arm.of(side) if isinstance(side, Run) else side
    return replace(arm, runs=tuple(map(with_derived_axes, arm.runs)))


def _refuse_overlap(run: Arm, baseline: Arm) -> None:
    first, second = ({seed.address for seed in arm.runs if seed.address} for arm in (run, baseline))
    if first != second and (shared := first & second):
        raise SamestepError(
            f"{listing(sorted(shared), 3)} would be on both sides of the comparison. Narrow the "
            "glob.",
            "ambiguous-run",
        )


def _position(arms: Sequence[Arm], axis: Axis, options: Options) -> float:
    shorter = min(arms, key=lambda arm: fairness.reach(arm, axis))
    common = fairness.reach(shorter, axis)
    if not isinstance(options.at, int | float):
        return common
    if options.at > common * (1 + 1e-12):
        raise SamestepError(
            f"{shorter.name} has reached only {position(axis, common)}, and samestep does not "
            f"extrapolate to {position(axis, options.at)}. Leave out --at, or choose another "
            "--axis.",
            "not-reached",
        )
    return float(options.at)


def _standing(roll: seeds.Roll, axis: Axis, phase: schedule.Phase | None) -> Standing:
    arm = roll.arm
    return Standing(
        name=arm.name,
        id=arm.id,
        source=arm.runs[0].source,
        address=arm.address,
        state=budget.states(arm),
        reached=fairness.reach(arm, axis),
        budget=budget.budget(arm.runs[0]),
        seeds=len(arm.runs),
        crashed_seeds=len(roll.lost),
        phase=phase,
        settings=len(arm.runs[0].config),
    )
