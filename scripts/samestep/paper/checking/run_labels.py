"""Which run a label means, by the run's name or by what its config changes."""

import contextlib
import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from samestep.configs import diff
from samestep.curves.sweep.ablation import find_baseline
from samestep.errors import SamestepError
from samestep.paper.checking.subjects import Subject
from samestep.paper.checking.words import Words, shared, words

_FILLER = frozenset(
    words("with and the of at for on only using method model approach run result variant")
    + words("data schedule optimizer config setting")
)
# Words that say what part a run plays. Beside a more telling word they add nothing.
_PLAIN = frozenset(words("baseline base vanilla default control"))
_ROLES = _PLAIN | frozenset(words("ours our proposed full"))
_KEY_FILLER = frozenset(words("use enable enabled with weight rate prob ratio coef size type"))


@dataclass(frozen=True)
class Fit:
    """`unexplained` are words of the label, and `unsaid` counts traits of the run that it omits."""

    subject: Subject
    unexplained: frozenset[str]
    unsaid: int
    hits: int
    # Whether what is unsaid could make it another run.
    partial: bool

    @property
    def rank(self) -> tuple[int, int, int]:
        return len(self.unexplained), self.unsaid, -self.hits


class RunNames:
    """The subjects, each described by traits. A trait is said if any of its words is."""

    def __init__(self, subjects: Sequence[Subject]) -> None:
        self.subjects = subjects
        configs = [subject.config for subject in subjects]
        self.varied = [key for key in diff.differing(configs) if not diff.is_seed(key)]
        names = [set(words(subject.name)) for subject in subjects]
        self._common = set.intersection(*names) if len(names) > 1 else set()
        self._described = functools.cache(self._describe)
        self._base: Mapping[str, Any] = {}
        if self.varied:
            with contextlib.suppress(SamestepError):
                self._base = find_baseline([subject.arm for subject in subjects])[0].runs[0].config

    def setting_headed(self, heading: str) -> str | None:
        """The one varied config key that a column's heading names."""
        said = words(heading)
        found = [
            key
            for key in self.varied
            if said and shared(said, (*_key_words(key), *words(key)))[0] >= set(said) - _KEY_FILLER
        ]
        return found[0] if len(found) == 1 else None

    def fits(
        self, said: Words, context: Words, among: Sequence[Subject], settled: bool = False
    ) -> list[Fit]:
        """The equally best fits. `context` may fill gaps, and `settled` means no name is needed."""
        said = tuple(word for word in said if word not in _FILLER)
        found = []
        for subject in among:
            descriptions = [self._by_name(subject), *filter(None, [self._by_config(subject)])]
            fits = [self._fit(subject, traits, said, context, settled) for traits in descriptions]
            found += sorted(filter(None, fits), key=lambda fit: fit.rank)[:1]
        return [fit for fit in found if fit.rank == min(other.rank for other in found)]

    def _by_name(self, subject: Subject) -> list[Words]:
        own = (word for word in words(subject.name) if word not in self._common | _FILLER)
        return [(word,) for word in dict.fromkeys(own)]

    def _by_config(self, subject: Subject) -> list[Words]:
        """What it changes from the baseline. Where none stands out, every setting that varies."""
        own = {key: diff.normal(subject.config.get(key)) for key in self.varied if subject.config}
        traits = []
        for key, value in own.items():
            base = diff.normal(self._base.get(key))
            if value and value != base:
                switched_on = not base and (self._base or value is True)
                traits.append((*_value_words(value), *(_key_words(key) if switched_on else ())))
            elif not value and base:
                traits.append(tuple(f"no{word}" for word in _key_words(key)))
        return traits or ([("baseline", "vanilla")] if own and not any(own.values()) else [])

    def _fit(
        self, subject: Subject, traits: list[Words], said: Words, context: Words, settled: bool
    ) -> Fit | None:
        name = words(subject.name)
        explained, heard = shared(said, name)
        for trait in traits:
            more, also = shared(said, trait)
            explained, heard = explained | more, heard | also
        hit = [trait for trait in traits if heard & set(trait)]
        # `ResNet-50` alone can be `resnet50-baseline`.
        plain = all(_PLAIN & set(trait) for trait in traits)
        if not (hit or settled or (heard and plain)):
            return None
        around = shared(context, name)[1]
        unsaid = [
            trait
            for trait in traits
            if trait not in hit and not around & set(trait) and not shared(context, trait)[1]
        ]
        telling = [trait for trait in hit if not _ROLES & set(trait)]
        rest = set(said) - explained
        rest -= self._described(subject, said) if rest else set()
        if settled or (telling and not unsaid):
            rest -= _ROLES
        elif hit and not unsaid:
            rest -= _PLAIN if plain else _ROLES - _PLAIN
        # Dates, ids and single letters in a run's name rarely make it another method.
        grave = any(len(word) > 2 and word.isalpha() for trait in unsaid for word in trait)
        partial = grave and len(telling) == len(hit) and not settled
        hits = len(hit) + len(telling)
        return Fit(subject, frozenset(rest), 0 if settled else len(unsaid), hits, partial)

    def _describe(self, subject: Subject, said: Words) -> frozenset[str]:
        """The words that the run's folder and config account for."""
        found = shared(said, words(" ".join(subject.arm.address.split("/")[-3:-1])))[0]
        for key, raw in subject.config.items():
            value = diff.normal(raw)
            told = shared(said, _value_words(value))[0]
            if not told and key not in self.varied:
                continue
            negation = "" if value else "no"
            spelled = tuple(negation + word for word in words(key.rpartition(".")[2]))
            named = shared(said, spelled)[0]
            if key in self.varied or named or isinstance(value, str):
                found |= told | named
        return found


def _key_words(key: str) -> Words:
    every = words(key.rpartition(".")[2])
    return tuple(word for word in every if word not in _KEY_FILLER) or every


def _value_words(value: object) -> Words:
    if isinstance(value, float):
        return words(f"{value:.12g}".replace("e-0", "e-"))
    return words(value.rpartition("/")[2]) if isinstance(value, str) else ()


def has_setting(subject: Subject, key: str, stated: bool | float | str) -> bool:
    """Whether the run's config agrees with a tick, a number or a word in the table."""
    value = diff.normal(subject.config.get(key))
    if isinstance(stated, bool):
        return bool(subject.config) and bool(value) == stated
    if isinstance(stated, float):
        return diff.normal(stated) == value
    return bool(shared(words(stated), _value_words(value))[0])
