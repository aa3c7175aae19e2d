"""Configs as frameworks write them: nested, and with one setting under many names."""

import functools
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

# Likeliest first. A name matches the end of a key, so `epochs` finds `trainer.epochs`.
EPOCHS = (
    "num_train_epochs",
    "max_epochs",
    "num_epochs",
    "n_epochs",
    "total_epochs",
    "epochs",
    "max_epoch",
    "num_epoch",
    "n_epoch",
    "nepochs",
)
STEPS = (
    "max_steps",
    "max_train_steps",
    "num_train_steps",
    "num_training_steps",
    "total_steps",
    "train_steps",
    "train_iters",
    "max_iters",
    "max_iter",
    "total_iters",
    "num_iterations",
    "num_iters",
    "n_iters",
    "max_iterations",
    "max_updates",
    "max_update",
    "training_steps",
    "total_timesteps",
    "max_timesteps",
    "training.steps",
    "^steps",
    "^iterations",
)


def flatten(config: Mapping[str, Any]) -> dict[str, Any]:
    """Nested keys joined with dots. Lists stay whole."""
    return dict(_leaves(config, ""))


def _leaves(config: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in config.items():
        if isinstance(value, Mapping) and value:
            yield from _leaves(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def plain_key(key: str) -> str:
    """`SOLVER/Max-Iter` as `solver.max_iter`."""
    return key.lower().replace("/", ".").replace("-", "_").replace(" ", "_")


def number_in(value: Any) -> float | None:
    """A finite number, also when the tracker stored it as text."""
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        return None
    try:
        number = float(value)
    except (ValueError, OverflowError):
        return None
    return number if math.isfinite(number) else None


def keys_named(config: Mapping[str, Any], names: Sequence[str]) -> list[str]:
    """The keys that end in one of `names`, likeliest first. `^name` is top level only."""
    return list(_keys_named(tuple(config), tuple(names)))


# The runs of a sweep have the same keys, and each is asked for its budget many times.
@functools.lru_cache(maxsize=256)
def _keys_named(keys: tuple[str, ...], names: tuple[str, ...]) -> list[str]:
    ranks = {name: rank for rank, name in enumerate(names)}
    found = []
    for key in keys:
        parts = plain_key(key).split(".")
        spellings = (parts[-1], ".".join(parts[-2:]), "^" + ".".join(parts))
        matched = [ranks[spelling] for spelling in spellings if spelling in ranks]
        if matched and not _OTHER_STAGE.search(".".join(parts[:-1])):
            found.append((min(matched), len(parts), key))
    return [key for _, _, key in sorted(found)]


# `val_dataloader.batch_size` and `warmup.epochs` do not describe the training loop.
_OTHER_STAGE = re.compile(
    r"(?<![a-z])(?:val|valid\w*|eval\w*|test|warmup|teacher|profil\w+)(?![a-z])"
)


def setting(config: Mapping[str, Any], names: Sequence[str]) -> float | None:
    """The first positive number under one of `names`. Frameworks write -1 or 0 for "not set"."""
    numbers = (number_in(config[key]) for key in keys_named(config, names))
    return next((number for number in numbers if number is not None and number > 0), None)
