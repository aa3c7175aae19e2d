"""Which evaluations belong together (shards, tasks, seeds, checkpoints), and what to call them."""

import itertools
import os
import re
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from samestep import wording
from samestep.evals.aspects import words_of
from samestep.evals.cells import natural
from samestep.evals.model import Arm, Evaluation
from samestep.evals.options import Options
from samestep.evals.readers import harness, inspect_log, sidecars, totals
from samestep.groups import grouped
from samestep.notices import Guess, Notice
from samestep.seed_names import without_seeds

_EDGE = r"[-_=. ]?"
STEP = re.compile(
    rf"{_EDGE}(?<![a-z])(?:checkpoint|ckpt|global_step|step|epoch|ep|iter){_EDGE}0*(\d{{1,12}})(k\b)?",
    re.IGNORECASE,
)
_SEED = re.compile(rf"{_EDGE}(?<![a-z])(?:seed{_EDGE}|(?<=[-_])s)\d+(?![a-z])", re.IGNORECASE)
_SHARD = re.compile(
    rf"{_EDGE}(?:\d+[-_]of[-_](\d+)|(?<![a-z])(?:shard|rank|part|page|chunk){_EDGE}\d+)", re.I
)
_GENERIC = re.compile(
    r"eval|evaluation|test|val|valid|validation|dev|train|all|final|model|predict|preds?"
    r"|predictions?|results?|outputs?|scores?|metrics|report|items|samples|summary|"
)
_FEWEST_CHECKPOINTS = 3
_LAST_OF_EACH = Guess("Checkpoint", "the last of each seed", "a glob that matches one checkpoint")


def step_in(text: str) -> int | None:
    found = list(STEP.finditer(text))
    return int(found[-1][1]) * (1000 if found[-1][2] else 1) if found else None


def without_seed(text: str) -> str:
    return _SEED.sub("", text)


def is_seed(folder: Path) -> bool:
    return _SEED.search(folder.name) is not None


def _is_generic(name: str) -> bool:
    return all(map(_GENERIC.fullmatch, words_of(name).split("_")))


def _file_name(path: Path) -> str:
    """A file's name, or its folder's where that says more than `predictions`."""
    absolute = path.absolute()
    names = [sidecars.stem(absolute), *(folder.name for folder in absolute.parents[:2])]
    return next((name for name in names if not _is_generic(name)), names[0])


def _named(evaluation: Evaluation) -> Evaluation:
    own = evaluation.name
    if own and _SEED.sub("", STEP.sub("", own)):
        return evaluation
    return replace(evaluation, name=f"{_file_name(evaluation.path)} {own}".strip())


def arms_of(
    found: Sequence[Evaluation], root: Path, options: Options, fewest: int = _FEWEST_CHECKPOINTS
) -> list[Arm]:
    """Evaluations whose names differ only by seed are one side, and so is a run of checkpoints."""
    evaluations = _with_summaries([_named(one) for one in _whole(found, options)])

    def place(one: Evaluation) -> str:
        return f"{os.path.relpath(one.path, root)}::{one.name}"

    def seeded(arm: Arm) -> str:
        # A harness dates its files, and the folder or the model's name says what was run.
        one = arm.first
        where = f"{os.path.relpath(one.path.parent, root)}::{one.name}" if one.tasks else place(one)
        return where if _SEED.search(where) else place(one)

    singles = []
    for series in grouped(evaluations, lambda one: STEP.sub("", place(one))):
        steps = {step_in(place(one)): one for one in series}
        if len(series) < fewest or len(steps) < len(series):
            singles += [Arm(one.name, (one,)) for one in series]
            continue
        ordered = sorted((step or 0, one) for step, one in steps.items())
        singles.append(Arm(ordered[-1][1].name, (ordered[-1][1],), checkpoints=tuple(ordered)))
    arms = []
    for alike in grouped(singles, lambda arm: without_seed(seeded(arm))):
        recipes = dict(zip(alike, without_seeds(list(map(seeded, alike)), _SEED), strict=True))
        arms += [
            seeds[0] if len(seeds) == 1 else _of_seeds(seeds)
            for seeds in grouped(alike, recipes.get)
        ]
    return sorted(arms, key=lambda arm: natural(arm.name))


def seeds_of(found: Sequence[Evaluation], options: Options) -> Arm:
    """The files that one glob matched. Even two checkpoints of one run must not pass for seeds."""
    arms = arms_of(found, Path(), options, fewest=2)
    return arms[0] if len(arms) == 1 else _of_seeds(arms)


def _of_seeds(arms: Sequence[Arm]) -> Arm:
    seeds = [
        replace(one, guesses=(*one.guesses, _LAST_OF_EACH)) if arm.checkpoints else one
        for arm in arms
        for one in arm.evaluations
    ]
    letters = zip(*without_seeds([one.name for one in seeds], _SEED), strict=False)
    shared = itertools.takewhile(lambda place: len(set(place)) == 1, letters)
    name = "".join(place[0] for place in shared).rstrip("-_. ")
    name = name or _file_name(Path(os.path.commonpath([one.path.absolute() for one in seeds])))
    apart = name_apart([Arm(one.name, (one,)) for one in seeds])
    return Arm(name, tuple(replace(arm.first, name=arm.name) for arm in apart))


def _whole(found: Sequence[Evaluation], options: Options) -> Iterator[Evaluation]:
    """Put together the shards of a file, one model's Inspect logs, and a folder's summaries."""

    def key(one: Evaluation) -> Hashable:
        if one.format == inspect_log.FORMAT:
            return one.path.parent, one.name
        if one.items is None and not one.name and _is_generic(sidecars.stem(one.path)):
            return one.path.parent
        return _SHARD.sub("", str(one.path)), one.name

    for parts in grouped(found, key):
        tasks = [part.tasks for part in parts]
        if len(parts) > 1 and parts[0].format == inspect_log.FORMAT:
            single = len(set(tasks)) == len(tasks) and all(len(task) == 1 for task in tasks)
            yield from [harness.combine(parts, options)] if single else parts
        elif len(parts) > 1 and key(parts[0]) == parts[0].path.parent:
            yield from _join_totals(parts)
        elif len(parts) > 1 and (joined := _join_shards(parts)):
            yield _counted(joined, len(parts))
        else:
            yield from (_counted(part, 1) for part in parts)


def _join_totals(parts: list[Evaluation]) -> list[Evaluation]:
    """A trainer leaves `eval_results.json`, `train_results.json` and `all_results.json`."""
    figures = [total for part in parts for total in part.totals]
    if len({(t.task, t.name, t.value) for t in figures}) > len({(t.task, t.name) for t in figures}):
        return parts  # They give one metric two values, so they are of different splits or models.
    settings = tuple(setting for part in parts for setting in part.settings)
    return [
        replace(parts[0], metric=totals.lead(figures), totals=tuple(figures), settings=settings)
    ]


def _join_shards(parts: list[Evaluation]) -> Evaluation | None:
    """None where the parts hold the same items, as `rank8` and `rank16` of a LoRA sweep do."""
    frames = [part.items.frame for part in parts if part.items is not None]
    if len(frames) < len(parts) or len({part.metric for part in parts}) > 1:
        return None
    items = harness.stack(frames)
    if 10 * items["id"].nunique() < 9 * len(items):
        return None
    first = parts[0]
    return replace(
        first,
        name=first.name or _file_name(Path(_SHARD.sub("", str(first.path)))),
        items=items,
        classes=max((part.classes for part in parts), key=len),
        covers=tuple(path for part in parts for path in (part.path, *part.covers)),
        warnings=tuple(notice for part in parts for notice in part.warnings),
    )


def _counted(whole: Evaluation, shards: int) -> Evaluation:
    """A name such as `0-of-4` says how many shards there should be."""
    promised = int(found[1] or 0) if (found := _SHARD.search(whole.path.name)) else 0
    if shards >= promised:
        return whole
    message = f"Only {shards} of the {promised} shards of {whole.path} were read."
    return replace(whole, warnings=(*whole.warnings, Notice("partial-file", message)))


def _with_summaries(evaluations: list[Evaluation]) -> list[Evaluation]:
    """Where items were saved, a summary table's rows are claims about them, not further models."""
    detailed = [one for one in evaluations if one.items is not None]
    if not detailed:
        return evaluations
    summaries = [one for one in evaluations if one.items is None]
    unused = set(summaries)
    for at, one in enumerate(detailed):
        words = words_of(one.name).split("_")
        own = {"_".join(words), "_".join(word for word in words if not _is_generic(word))}
        for row in (row for row in summaries if words_of(row.name) in own):
            if row.path.parent in one.path.parents[:2] and row.metric and STEP.sub("", row.name):
                detailed[at] = replace(detailed[at], totals=(*detailed[at].totals, *row.totals))
                unused.discard(row)
    if unused:
        files = wording.listing(sorted({str(row.path) for row in unused}), 4)
        notice = Notice("unread-file", f"Left out, as they hold totals but no items: {files}.")
        detailed[0] = replace(detailed[0], warnings=(*detailed[0].warnings, notice))
    return detailed


def members(arm: Arm) -> list[Arm]:
    """An arm, then each of its seeds and checkpoints alone."""
    parts = [*arm.evaluations, *(one for _, one in arm.checkpoints)]
    return [arm, *(Arm(one.name, (one,)) for one in parts)]


def same_outputs(first: Arm, second: Arm) -> bool:
    def keys(arm: Arm) -> set[tuple[Path, str]]:
        return {(one.path.resolve(), one.name) for one in arm.evaluations}

    return keys(first) <= keys(second)


def name_apart(arms: Sequence[Arm]) -> list[Arm]:
    """Give namesakes the parts of their paths in which they differ."""
    names = [arm.name for arm in arms]
    for alike in grouped(range(len(arms)), names.__getitem__):
        paths = [arms[at].first.path.absolute().with_suffix("").parts for at in alike]
        shared = set.intersection(*map(set, paths))
        for at, parts in zip(alike, paths, strict=True):
            names[at] = next((part for part in parts if part not in shared), names[at])
        if len({names[at] for at in alike}) < len(alike):
            for at, parts in zip(alike, paths, strict=True):
                names[at] = "/".join(part for part in parts if part not in shared) or names[at]
    # Two models may each have been run in the same two folders.
    for alike in grouped(range(len(arms)), names.__getitem__):
        for at in alike if len({arms[at].name for at in alike}) > 1 else ():
            names[at] = (
                arms[at].name if names[at] == arms[at].name else f"{names[at]}/{arms[at].name}"
            )
    seen: Counter[str] = Counter()
    for at, name in enumerate(names):
        seen[name] += 1
        names[at] = name if seen[name] == 1 else f"{name} ({seen[name]})"
    return [replace(arm, name=name) for arm, name in zip(arms, names, strict=True)]
