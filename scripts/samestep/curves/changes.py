"""How two configs differ: what was meant to, the seed, and everything else."""

import glob
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args

from samestep import configs
from samestep.configs import diff
from samestep.curves import budget
from samestep.model import Arm
from samestep.notices import Guess, Notice
from samestep.wording import listing

# In the order in which they are shown.
Kind = Literal["intended", "unintended", "derived", "seed"]

# Settings that change what a number means, with the warning for each. The first match counts.
_MEASUREMENT = (
    (
        "eval-size-mismatch",
        "the size of the evaluation",
        r"eval_iters|(?:n|num)_eval_episodes|eval_episodes|limit_(?:val|test)_batches|(?:max|num|"
        r"n)_(?:eval|val|test)_(?:samples|examples|batches)|(?:eval|val|test)_(?:size|samples|"
        r"subset)",
    ),
    (
        "split-mismatch",
        "the data that is scored",
        r"(?:(?:eval|val|valid|validation|test)[._])?split|(?:eval|val|valid|validation|"
        r"test)[._](?:data(?:set)?(?:_name|_path|_dir)?|file|set|fraction|ratio)|datasets\.test",
    ),
    (
        "metric-mismatch",
        "how a metric is defined",
        r"metrics?(?:_name|_type)?|(?:f1_|metric_)?averag(?:e|ing)|(?:loss_)?reduction|(?:iou|"
        r"conf|decision)_thres(?:h|hold)?",
    ),
    (
        "tokenizer-mismatch",
        "the tokenizer, so losses are not on one scale",
        r"tokenizer(?:_name|_path|_name_or_path|\.name|\.path)?|vocab_size",
    ),
    (
        "data-mismatch",
        "the data set",
        r"data(?:set)?s?(?:[._](?:name|path|dir|root|version|config_name|type))?|"
        r"n(?:um|b)?_classes",
    ),
)
# These decide what is measured even when they are the only change.
ARTIFACTS = frozenset({"split-mismatch", "metric-mismatch"})


@dataclass(frozen=True)
class Change:
    """One setting that differs. `derived` ones only follow from another, as steps from a batch."""

    key: str
    run: Any
    baseline: Any
    kind: Kind


@dataclass(frozen=True)
class Changes:
    """Each of `warnings` stands in the way of a winner."""

    items: tuple[Change, ...] = ()
    warnings: tuple[Notice, ...] = ()
    guesses: tuple[Guess, ...] = ()


def changes(run: Arm, baseline: Arm, vary: Sequence[str]) -> Changes:
    """The difference between the arms' first runs, which stand for their seeds."""
    first, second = run.runs[0], baseline.runs[0]
    keys = diff.differing([first.config, second.config])
    derived = _derived(keys, run, baseline)
    variables = [key for key in keys if not diff.is_seed(key) and key not in derived]

    def setting_of(key: str) -> object:
        """`lr` and `optimizer.lr` with the same values are one setting that was recorded twice."""
        values = (diff.normal(side.config.get(key)) for side in (first, second))
        return key.rpartition(".")[2].lower(), *values

    sole = not vary and len(set(map(setting_of, variables))) == 1
    meant = variables if sole else [key for key in keys if diff.matches(key, vary)]
    intended = set(map(setting_of, meant))

    def kind(key: str) -> Kind:
        if setting_of(key) in intended:
            return "intended"
        return "seed" if diff.is_seed(key) else "derived" if key in derived else "unintended"

    items = [Change(key, first.config.get(key), second.config.get(key), kind(key)) for key in keys]
    warnings = [notice for item in items if (notice := measurement(item, vary))]
    if others := [item.key for item in items if item.kind == "unintended"]:
        advice = "" if vary else " Name those that the experiment is about with --vary."
        message = f"The configs {'also ' * bool(vary)}differ in {listing(others)}.{advice}"
        warnings.append(Notice("config-mismatch", message))
    guesses = []
    if sole:
        is_length = configs.keys_named(dict.fromkeys(variables), (*configs.EPOCHS, *configs.STEPS))
        chosen = f"{variables[0]}, the only one" + " (one recipe, two budgets)" * bool(is_length)
        guesses.append(Guess("Intended change", chosen, "--vary KEY"))
    items.sort(key=lambda item: get_args(Kind).index(item.kind))
    return Changes(tuple(items), tuple(warnings), tuple(guesses))


def swept(keys: Iterable[str], vary: Sequence[str]) -> tuple[str, ...]:
    """In a sweep every setting is varied on purpose, except those that change what is measured."""
    return tuple(vary) or tuple(glob.escape(key) for key in keys if _measures(key) is None)


def _measures(key: str) -> tuple[str, str] | None:
    plain = configs.plain_key(key)
    found = (item[:2] for item in _MEASUREMENT if re.search(rf"(?:^|\.)(?:{item[2]})$", plain))
    return next(found, None)


def _derived(keys: Sequence[str], run: Arm, baseline: Arm) -> list[str]:
    """A step budget that differs only because the batch or the number of epochs does."""
    first, second = run.runs[0].config, baseline.runs[0].config
    steps = configs.keys_named(dict.fromkeys(keys), configs.STEPS)
    if all(
        plan and plan.axis == "epoch"
        for plan in map(budget.budget, (run.runs[0], baseline.runs[0]))
    ):
        return steps
    seen = {
        (configs.setting(config, configs.STEPS) or 0) * (size.tokens or size.samples)
        if (size := budget.batch(config))
        else None
        for config in (first, second)
    }
    return steps if len(seen) == 1 and None not in seen else []


def measurement(change: Change, vary: Sequence[str]) -> Notice | None:
    """A warning, if the change is to what is measured rather than to how it was trained."""
    found = _measures(change.key)
    # A setting that only one version of a framework has is no evidence of another measurement.
    if found is None or change.run is None or change.baseline is None:
        return None
    code, what = found
    # Training on other data is a fair experiment, once the user says that it is one.
    if code == "data-mismatch" and diff.matches(change.key, vary):
        return None
    values = f"{str(change.run)[-60:]} against {str(change.baseline)[-60:]}"
    return Notice(code, f"The runs differ in {what} ({change.key}: {values}).")
