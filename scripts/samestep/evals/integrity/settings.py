"""What differs in how two evaluations were made: what was meant to, and everything else."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from samestep.evals.aspects import ASPECTS, MEASUREMENT, RUNTIME, words_of
from samestep.evals.cells import filled, floats
from samestep.evals.grouping import STEP, step_in, without_seed
from samestep.evals.integrity.audit import Audit, Finding
from samestep.evals.integrity.two_files import differing
from samestep.evals.model import Arm, Evaluation, Items, Setting
from samestep.evals.pairing import Pair
from samestep.evals.readers.sidecars import stem
from samestep.evals.results import Action, Change
from samestep.notices import Guess
from samestep.wording import listing, number

# Listed as checks even when nothing is known of them.
_ALWAYS = tuple(aspect for aspect in MEASUREMENT if aspect not in ("tta", "ensembling"))
# With these changed, the two numbers are not the same quantity.
_DEFINING = ("split", "metric")
_NAMING = ("model", "checkpoint")


def shown(value: Any, other: Any = None) -> str:
    """A setting's value; of a long one, the place where it parts from the other side's."""
    text, rival = _text(value), _text(other)
    if len(text) <= 60:
        return text
    parts = next((at for at, (a, b) in enumerate(zip(text, rival, strict=False)) if a != b), None)
    start = max(0, (min(len(text), len(rival)) if parts is None else parts) - 15)
    return f"{'…' * (start > 0)}{text[start : start + 55]}{'…' * (start + 55 < len(text))}"


def _text(value: Any) -> str:
    """One spelling for equal values. Unset, empty and false are alike."""
    if value is None or value is False or value in ("", [], {}, "false", "False", "None"):
        return "not set"
    if isinstance(value, str):
        if re.fullmatch(r"-?\d+\.\d+(?:e-?\d+)?", value):
            return _text(float(value))
        return "true" if value == "True" else re.sub(r" at 0x[0-9a-f]+", "", value).strip()
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return _text(json.dumps(value, ensure_ascii=False, default=str))


def _recorded(evaluation: Evaluation) -> dict[tuple[str, str], Setting]:
    found = {(one.task, words_of(one.key)): one for one in evaluation.settings}
    if rule := re.search(r"(?:^|_)(best|last)(?:$|_)", words_of(stem(evaluation.path))):
        found["", "file_name"] = Setting("checkpoint in the file name", rule[1], "selection")
    if len(evaluation.tasks) == 1 and evaluation.tasks[0] and evaluation.format != "totals":
        found["", "task"] = Setting("task", evaluation.tasks[0], "data-version")
    return found


def _compared(first: Evaluation, second: Evaluation) -> Iterator[tuple[Setting, Any, Any]]:
    """Each setting that is known for both, with the two values."""
    sides = _recorded(first), _recorded(second)
    lists = [{one.task for one in side.values() if one.origin} for side in sides]
    for key, setting in (sides[0] | sides[1]).items():
        own = [side.get(key) for side in sides]
        if own[0] and own[1]:
            # One config beside both files cannot be known to describe each.
            if own[0].origin is None or own[0].origin != own[1].origin:
                yield setting, own[0].value, own[1].value
        elif setting.origin and all(setting.task in listed for listed in lists):
            yield setting, own[0] and own[0].value, own[1] and own[1].value


def _threshold_range(items: Items, positive: str) -> tuple[float, float] | None:
    """Between which two scores the threshold must lie, if one threshold gives the predictions."""
    if "margin" not in items or "prediction" not in items:
        return None
    known = filled(items["margin"]) & filled(items["prediction"])
    margin, called = floats(items["margin"])[known], items.equals("prediction", positive)[known]
    low = np.where(called, -np.inf, margin).max(initial=-np.inf)
    high = np.where(called, margin, np.inf).min(initial=np.inf)
    return (float(low), float(high)) if low <= high and np.isfinite([low, high]).all() else None


def _observed(pair: Pair) -> Iterator[tuple[Setting, Any, Any]]:
    """Settings that the items themselves show."""
    prompts = differing(pair, "prompt")
    if prompts is not None:
        said = f"changed for {prompts.sum()} of {len(pair)} items" if prompts.any() else "as it was"
        yield Setting("prompt text", None, "prompt"), said, "as it was"
    sides = pair.candidate[0], pair.baseline[0]
    first, second = (_threshold_range(items, pair.positive) for items in sides)
    if first and second and all("probability" in items for items in sides):
        apart = first[0] > second[1] or second[0] > first[1]
        about = [f"about {number(sum(ends) / 2, 2)}" for ends in (first, second)]
        if apart and about[0] == about[1]:
            about = [f"about {number(sum(ends) / 2, 6)}" for ends in (first, second)]
        yield (
            Setting("threshold implied by the predictions", None, "threshold"),
            about[0],
            about[apart],
        )


def _trained_for(first: Evaluation, second: Evaluation) -> Iterator[tuple[Setting, Any, Any]]:
    """Two runs that are taken at different steps. Within one run, the step is what is compared."""
    places = [f"{one.path.absolute()} {one.name}" for one in (first, second)]
    steps = [
        step_in(f"{one.path.parent.name}/{one.path.name} {one.name}") for one in (first, second)
    ]
    if None not in steps and steps[0] != steps[1] and len({STEP.sub("", p) for p in places}) > 1:
        yield Setting("checkpoint", None, "selection"), steps[0], steps[1]


def is_varied(vary: Sequence[str], aspect: str, key: str = "") -> bool:
    names = {words_of(name) for name in (aspect, ASPECTS[aspect], key, key.rpartition(".")[2])}
    return any(words_of(word) in names for word in vary)


def changes(
    audit: Audit, candidate: Arm, baseline: Arm, pair: Pair | None, vary: Sequence[str]
) -> tuple[list[Change], list[Guess]]:
    """Each side's first seed stands for the others, which are checked against it."""
    compared = [*(_observed(pair) if pair else ()), *_compared(candidate.first, baseline.first)]
    compared += _trained_for(candidate.first, baseline.first)
    if len(candidate.evaluations) + len(baseline.evaluations) > 2:
        compared = [entry for entry in compared if entry[0].aspect != "seed"]
    found = {
        (one.aspect, one.key): Change(one.aspect, one.key, shown(a, b), shown(b, a), "hidden")
        for one, a, b in compared
        if _text(a) != _text(b)
    }
    differences, guesses = _with_roles(list(found.values()), vary)
    by_aspect: dict[str, list[Change]] = defaultdict(list)
    for change in (change for change in differences if change.role == "hidden"):
        by_aspect[change.aspect].append(change)
    known = {one.aspect for one, a, b in compared if a is not None or b is not None}
    meant = {change.aspect for change in differences if change.role == "intended"}
    audit.findings += (*_mixed(candidate, vary), *_mixed(baseline, vary))
    for aspect in ASPECTS:
        hidden = [_finding(aspect, by_aspect[aspect])] if aspect in by_aspect else []
        if aspect in MEASUREMENT and (hidden or (aspect in _ALWAYS and aspect not in meant)):
            audit.record(f"same {ASPECTS[aspect]}", hidden if aspect in known else None)
        else:
            audit.findings += hidden
    return differences, guesses


def _mixed(arm: Arm, vary: Sequence[str]) -> Iterator[Finding]:
    """Files that a glob took for seeds, but that differ in more than the seed."""
    found = {
        setting.key: setting.aspect
        for other in arm.evaluations[1:]
        for setting, a, b in (*_compared(arm.first, other), *_trained_for(arm.first, other))
        if setting.aspect not in (*RUNTIME, *_NAMING, "seed")
        and not is_varied(vary, setting.aspect, setting.key)
        and without_seed(_text(a)) != without_seed(_text(b))
    }
    if found:
        because = f"the seeds of {arm.name} also differ in {listing(found, 4)}"
        # Seeds may well stop at different steps, or record facts of their own training.
        grave = any(kind in MEASUREMENT and key != "checkpoint" for key, kind in found.items())
        yield Finding(
            "mixed-group",
            f"{because[0].upper()}{because[1:]}.",
            Action(f"Pass only the seeds of one recipe as {arm.name}.", "no new runs"),
            "confounded" if grave else None,
            because,
        )


def _with_roles(found: list[Change], vary: Sequence[str]) -> tuple[list[Change], list[Guess]]:
    """The weights are what is compared, so they may differ. Of their causes, one kind may."""
    causes = {c.aspect for c in found if c.aspect not in (*MEASUREMENT, *RUNTIME, *_NAMING, "seed")}
    renamed = any(change.aspect == "model" and change.key != "snapshot" for change in found)
    guessed = (
        set()
        if vary
        else {"training"} & causes or (causes if len(causes) == 1 and not renamed else set())
    )
    only_seed = not causes and not any(change.aspect in _NAMING for change in found)

    def role(change: Change) -> Any:
        if is_varied(vary, change.aspect, change.key) or change.aspect in guessed:
            return "intended"
        if change.aspect in RUNTIME or (change.aspect == "seed" and not only_seed):
            return "minor"
        if change.key == "snapshot":
            return "intended" if renamed or is_varied(vary, "model") else "hidden"
        if change.aspect == "checkpoint" and (causes or renamed):
            steps = {
                step_in(f"{change.key} {side}") for side in (change.candidate, change.baseline)
            }
            return "hidden" if len(steps - {None}) > 1 else "intended"
        return "intended" if change.aspect in _NAMING else "hidden"

    result = [replace(change, role=role(change)) for change in found]
    keys = listing((change.key for change in found if change.aspect in guessed), 4)
    return result, [Guess("Intended change", keys, "--vary NAME")] * bool(keys)


def _finding(aspect: str, found: list[Change]) -> Finding:
    what = "model snapshot" if aspect == "model" else ASPECTS[aspect]
    details = "; ".join(
        f"{c.key} {c.candidate}"
        if c.baseline == "as it was"
        else f"{c.key} is {c.candidate} against {c.baseline}"
        for c in found[:2]
    )
    more = f"; and {len(found) - 2} more" * (len(found) > 2)
    verb = "differ" if what.endswith("s") else "differs"
    because = "the prompts differ" if aspect == "prompt" else f"the {what} {verb}"
    if aspect == "seed":
        because = "nothing but the seed is known to differ"
    again = "Rerun" if aspect in (*MEASUREMENT, *_NAMING) else "Retrain"
    return Finding(
        "snapshot-mismatch"
        if aspect == "model"
        else f"{aspect.replace('batch-size', 'batch')}-mismatch",
        f"{because[0].upper()}{because[1:]}: {details}{more}.",
        Action(
            f"{again} one side with the other's {what}; if that was the point, say --vary "
            f"{aspect}.",
            "an evaluation" if again == "Rerun" else "training",
        ),
        "artifact" if aspect in _DEFINING else "confounded",
        because,
    )


def one_model(evaluation: Evaluation, name: str) -> list[Finding] | None:
    """Whether a single model snapshot wrote all of a file's answers."""
    said = [one.value for one in evaluation.settings if one.key in ("snapshot", "model")]
    mixed = next((value for value in said if isinstance(value, list)), None)
    if mixed is None:
        return [] if any(said) else None
    hint = " To compare them, say --column system=NAME." if evaluation.format == "table" else ""
    return [
        Finding(
            "snapshot-mismatch",
            f"The answers of {name} come from {len(mixed)} models: {listing(mixed, 4)}.{hint}",
            Action(f"Rerun {name} with the model's version pinned.", "an evaluation"),
            "confounded",
            f"{name} mixes several models",
        )
    ]
