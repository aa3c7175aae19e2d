"""The names under which people log training progress, and totals that only look like it."""

import functools
import re
from collections.abc import Iterable, Mapping
from typing import TypeVar

from samestep.model import Axis

T = TypeVar("T")

# Best first. Names are compared in lower case, with every run of other characters as one `_`.
_NAMES: dict[Axis, tuple[str, ...]] = {
    "step": (
        "trainer_global_step",
        "train_global_step",
        "global_step",
        "global_steps",
        "time_total_timesteps",
        "total_timesteps",
        "timesteps_total",
        "num_timesteps",
        "total_env_steps",
        "totalenvinteracts",
        "num_env_steps_sampled_lifetime",
        "env_runners_num_env_steps_sampled_lifetime",
        "train_step",
        "training_step",
        "optimizer_step",
        "current_steps",
        "step",
        "steps",
        "iteration",
        "iterations",
        "iter",
        "iters",
        "iter_num",
        "global_iter",
        "training_iteration",
        "num_updates",
        "update",
        "updates",
        "env_step",
        "env_steps",
        "timestep",
        "timesteps",
    ),
    "epoch": ("epoch", "train_epoch", "trainer_epoch", "current_epoch", "epoch_epoch", "epochs"),
    "tokens": (
        "tokens_seen",
        "num_input_tokens_seen",
        "train_num_input_tokens_seen",
        "consumed_tokens",
        "consumed_train_tokens",
        "n_tokens_seen",
        "num_tokens_seen",
        "train_tokens_seen",
        "total_tokens_seen",
        "seen_tokens",
        "trained_tokens",
        "tokens_trained",
        "tokens_processed",
        "throughput_total_tokens",
        "train_total_tokens",
        "total_tokens",
        "train_tokens",
        "tokens",
        "train_num_tokens",
        "num_tokens",
        "n_tokens",
    ),
    "samples": (
        "samples_seen",
        "consumed_samples",
        "consumed_train_samples",
        "examples_seen",
        "images_seen",
        "train_samples_seen",
        "samples",
    ),
    "time": (
        "elapsed_seconds",
        "elapsed_time",
        "time_time_elapsed",
        "time_total_s",
        "elapsed",
        "runtime",
        "time",
    ),
}
# These describe the latest process, not the run: a resume changes them for the same model.
SESSION_TOTALS = (
    "train_loss",
    "train_runtime",
    "train_samples_per_second",
    "train_steps_per_second",
    "train_tokens_per_second",
    "total_flos",
)
_RANK = {name: (axis, rank) for axis, names in _NAMES.items() for rank, name in enumerate(names)}


@functools.lru_cache(maxsize=4096)
def plain(key: str) -> str:
    """A key as names are compared."""
    return re.sub(r"[\W_]+", "_", key.lower()).strip("_")


def axis_named(key: str) -> Axis | None:
    """The axis that a key of this name usually holds."""
    entry = _RANK.get(plain(key))
    return entry[0] if entry else None


def axis_candidates(keys: Iterable[str], axis: Axis) -> list[str]:
    """The keys that may hold `axis`, likeliest first."""
    found = [key for key in keys if axis_named(key) == axis]
    # `_step` is the tracker's counter, so a plain `step` beside it is the better one.
    return sorted(found, key=lambda key: (key == "_step", _RANK[plain(key)][1]))


def find_axes(keys: Iterable[str]) -> dict[Axis, str]:
    """The likeliest key for each axis that has one."""
    keys = list(keys)
    return {axis: found[0] for axis in _NAMES if (found := axis_candidates(keys, axis))}


def with_axes_of(
    model: Mapping[Axis, str], columns: Mapping[str, T], own: Mapping[Axis, str]
) -> dict[str, T]:
    """One file of a run may say `iter` where another says `step`. This takes `model`'s words."""
    # A `time` may as well be no axis.
    shared = {axis: key for axis, key in own.items() if axis in ("step", "epoch") and axis in model}
    words = {key: model[axis] for axis, key in shared.items() if model[axis] not in columns}
    return {words.get(key, key): column for key, column in columns.items()}
