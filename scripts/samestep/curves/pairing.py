"""Which key of one run is which key of another, and what each is for."""

import difflib
import functools
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from samestep.curves.metric_names import Meaning, Role, meaning, meanings, prominence
from samestep.curves.options import Options, fits
from samestep.errors import SamestepError
from samestep.model import Arm
from samestep.wording import listing

Choice = TypeVar("Choice")

# More siblings than this are a table of classes, not so many findings.
_FAMILY = 8


@dataclass(frozen=True)
class Metric:
    """One metric across arms. `keys` has each arm's own spelling, or None where it has none."""

    keys: tuple[str | None, ...]
    meaning: Meaning
    # One of a large family, such as a score for each class.
    detail: bool = False

    @property
    def name(self) -> str:
        return next(key for key in self.keys if key is not None)

    @property
    def role(self) -> Role:
        return self.meaning.role

    def is_named(self, patterns: Iterable[str]) -> bool:
        return any(fits(key, pattern) for pattern in patterns for key in self.keys if key)


def keys_of(arm: Arm) -> list[str]:
    return list(dict.fromkeys(key for run in arm.runs for key in run.metrics))


def pair_metrics(arms: Sequence[Arm], options: Options) -> list[Metric]:
    """Every metric of every arm, the most telling first. What is in doubt stays unpaired."""
    return list(_paired(tuple(tuple(keys_of(arm)) for arm in arms), options))


# The runs of a sweep mostly log the same keys, and each is examined on its own.
@functools.lru_cache(maxsize=32)
def _paired(arms: tuple[tuple[str, ...], ...], options: Options) -> list[Metric]:
    known = [meanings(keys) for keys in arms]
    declared = options.pairs
    rows: dict[object, dict[int, str]] = {}
    spellings = Counter(key for found in known for key in found)
    # Two spellings pair only if no arm has two candidates. Keys that all arms share are settled.
    loose = [
        [key for key in found if spellings[key] < len(arms) and not _is_declared(key, declared)]
        for found in known
    ]
    crowded = {
        sense
        for found, keys in zip(known, loose, strict=True)
        for sense, times in Counter(_sense(found[key]) for key in keys).items()
        if times > 1
    }
    for index, found in enumerate(known):
        for key, item in found.items():
            by_sense = key in loose[index] and _sense(item) not in crowded and item.measure
            row = rows.setdefault(_sense(item) if by_sense else declared.get(key, key), {})
            # An arm that has both keys of a declared pair keeps its second apart.
            (rows.setdefault((key,), {}) if index in row else row)[index] = key
    families = Counter(_family(next(iter(row.values()))) for row in rows.values())
    metrics = []
    for row in rows.values():
        senses = [known[index][key] for index, key in row.items()]
        family = _family(next(iter(row.values())))
        metric = Metric(
            tuple(row.get(index) for index in range(len(arms))),
            # A bare `accuracy` that one arm shows to be on training data is no target in any.
            min(senses, key=lambda item: (item.higher_is_better is None, item.role == "target")),
            detail=family is not None and families[family] > _FAMILY,
        )
        metrics.append(_overridden(metric, options))
    return sorted(metrics, key=lambda metric: _rank(metric, options))


def _is_declared(key: str, pairs: Mapping[str, str]) -> bool:
    return key in pairs or key in pairs.values()


def _sense(item: Meaning) -> tuple[str | None, str]:
    return (None if item.role == "context" and item.split == "train" else item.split, item.measure)


def _family(key: str) -> str | None:
    """`sem_seg/IoU` for `sem_seg/IoU-road`: the name up to the measure, if more follows it."""
    for cut in re.finditer(r"[-./_]", key):
        if meaning(key[: cut.start()]).bounded:
            return key[: cut.start()]
    return None


def _overridden(metric: Metric, options: Options) -> Metric:
    item = metric.meaning
    roles: dict[Role, Sequence[str]] = {
        "target": options.target,
        "proxy": options.proxy,
        "context": options.context,
    }
    role = _closest(metric, roles)
    higher = _closest(metric, {True: options.higher, False: options.lower})
    item = replace(
        item,
        role=role or item.role,
        higher_is_better=item.higher_is_better if higher is None else higher,
    )
    return replace(metric, meaning=item, detail=metric.detail and role != "target")


def _closest(metric: Metric, choices: Mapping[Choice, Sequence[str]]) -> Choice | None:
    """The choice that names the metric most exactly: `val/wer` outranks `val/*`."""
    closeness = {
        choice: max((pattern in metric.keys, len(pattern)) for pattern in fitting)
        for choice, patterns in choices.items()
        if (fitting := [pattern for pattern in patterns if metric.is_named([pattern])])
    }
    return max(closeness, key=closeness.__getitem__, default=None)


def _rank(metric: Metric, options: Options) -> tuple[object, ...]:
    role, *rest = prominence(metric.meaning)
    primary = metric.is_named([options.primary or ""])
    return (role, not primary, not metric.is_named(options.target), metric.detail, *rest)


def find_metric(metrics: Sequence[Metric], key: str) -> Metric:
    """The metric that the user means by `key`, in any arm's spelling or one with its sense."""
    wanted = _sense(meanings([key])[key])
    for found in (
        [metric for metric in metrics if metric.is_named([key])],
        [metric for metric in metrics if _sense(metric.meaning) == wanted],
    ):
        if found:
            return found[0]
    raise _no_such_metric(key, metrics)


def _no_such_metric(key: str, metrics: Sequence[Metric]) -> SamestepError:
    names = list(dict.fromkeys(name for metric in metrics for name in metric.keys if name))
    near = difflib.get_close_matches(key, names, 3)
    hint = f"Did you mean {' or '.join(near)}?" if near else f"They log {listing(names, 12)}."
    return SamestepError(f"None of the runs logs {key}. {hint}", "no-such-metric")


def with_primary_found(arms: Sequence[Arm], options: Options) -> Options:
    """`options`, with the deciding metric in a spelling that one of the arms logs."""
    if options.primary is None:
        return options
    return replace(options, primary=find_metric(pair_metrics(arms, options), options.primary).name)


def check_named(arms: Sequence[Arm], options: Options) -> None:
    """Refuse a key on the command line that no run logs. A typo must not pass as a choice."""
    keys = dict.fromkeys(key for arm in arms for key in keys_of(arm))
    metrics = [Metric((key,), meaning(key)) for key in keys]
    named = (*options.target, *options.proxy, *options.context, *options.higher, *options.lower)
    for key in (*named, *options.pairs, *options.pairs.values()):
        if not any(metric.is_named([key]) for metric in metrics):
            raise _no_such_metric(key, metrics)
