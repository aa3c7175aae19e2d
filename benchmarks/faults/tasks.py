"""Small learning problems. The checks were tuned on `TUNING` alone."""

import argparse
import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pydoc_data.topics import topics
from typing import Any

import numpy as np
from sklearn import datasets

Array = Any
TUNING: tuple[str, ...] = ("digits", "friedman", "cancer", "characters", "gaussian", "clusters")
TUNING += ("photo", "source", "moons", "counts")
HELD_OUT = ("colour", "imbalanced", "sphere", "waits")


@dataclass(frozen=True)
class Task:
    """`loss(outputs, targets)` gives the mean loss and its gradient."""

    inputs: Array
    targets: Array
    outputs: int
    loss: Callable[[Array, Array], tuple[float, Array]]

    @property
    def classifies(self) -> bool:
        return self.loss is cross_entropy


def cross_entropy(logits: Array, labels: Array) -> tuple[float, Array]:
    shifted = logits - logits.max(axis=1, keepdims=True)
    logs = shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))
    rows, gradient = np.arange(len(labels)), np.exp(logs)
    gradient[rows, labels] -= 1
    return float(-logs[rows, labels].mean()), gradient / len(labels)


def squared_error(outputs: Array, targets: Array) -> tuple[float, Array]:
    error = outputs - targets[:, None]
    return float((error**2).mean()), 2 * error / len(targets)


def gaussian(outputs: Array, targets: Array) -> tuple[float, Array]:
    """The negative log-likelihood of a predicted mean and variance, which goes below zero."""
    error, excess = outputs[:, 0] - targets, np.exp(outputs[:, 1])
    variance = 0.05 + excess
    gradient = np.stack([error / variance, (1 - error**2 / variance) * excess / variance / 2], 1)
    return float((np.log(variance) + error**2 / variance).mean() / 2), gradient / len(targets)


def poisson(outputs: Array, targets: Array) -> tuple[float, Array]:
    """Without its constant, so it goes below zero too."""
    rates = np.exp(outputs)
    error = rates - targets[:, None]
    return float((rates - targets[:, None] * outputs).mean()), error / len(targets)


def exponential(outputs: Array, targets: Array) -> tuple[float, Array]:
    """The negative log-likelihood of a waiting time, given the logarithm of its mean."""
    ratios = targets[:, None] * np.exp(-outputs)
    return float((outputs + ratios).mean()), (1 - ratios) / len(targets)


def _standard(values: Array) -> Array:
    return ((values - values.mean(axis=0)) / (values.std(axis=0) + 1e-6)).astype(np.float32)


def _next_letter(text: str) -> Task:
    """Each letter, from the three before it."""
    text = " ".join(text.lower().split())[:60_000]
    codes = np.array([ord(c) - 96 if "a" <= c <= "z" else 0 for c in text])
    context = [np.eye(27, dtype=np.float32)[codes[at : at - 3]] for at in range(3)]
    return Task(np.hstack(context), codes[3:], 27, cross_entropy)


def _photo() -> Task:
    """A pixel of a photograph, from the twelve to its left."""
    grey = datasets.load_sample_image("china.jpg").mean(axis=2)
    strips = grey[:, :637].reshape(-1, 13)
    return Task(_standard(strips[:, :-1]), _standard(strips[:, -1]), 1, squared_error)


def _counts() -> Task:
    random = np.random.default_rng(0)
    inputs = random.uniform(-1.7, 1.7, (20_000, 10))
    counts = random.poisson(np.exp(0.3 + np.sin(inputs[:, 0]) + 0.4 * inputs[:, 1]))
    return Task(_standard(inputs), counts.astype(np.float32), 1, poisson)


def _colour() -> Task:
    """The green of a pixel, from the red and blue of it and of three neighbours."""
    strips = datasets.load_sample_image("flower.jpg").reshape(-1, 4, 3)[::3].astype(float)
    inputs = strips[:, :, ::2].reshape(-1, 8)
    return Task(_standard(inputs), _standard(strips[:, 0, 1]), 1, squared_error)


def _imbalanced() -> Task:
    shares = [0.5, 0.2, 0.12, 0.08, 0.05, 0.03, 0.02]
    inputs, labels = datasets.make_classification(
        20_000, 30, n_informative=10, n_classes=7, weights=shares, flip_y=0.05, random_state=1
    )
    return Task(_standard(inputs), labels, 7, cross_entropy)


def _sphere() -> Task:
    """Whether a point lies outside a sphere in ten dimensions."""
    inputs, signs = datasets.make_hastie_10_2(20_000, random_state=0)
    return Task(_standard(inputs), (signs > 0).astype(int), 2, cross_entropy)


def _waits() -> Task:
    random = np.random.default_rng(1)
    inputs = random.normal(size=(20_000, 12))
    means = np.exp(np.tanh(inputs[:, 0] * inputs[:, 1]) + 0.7 * inputs[:, 2])
    return Task(_standard(inputs), random.exponential(means).astype(np.float32), 1, exponential)


_BUILDERS = {
    "photo": _photo,
    "counts": _counts,
    "colour": _colour,
    "imbalanced": _imbalanced,
    "sphere": _sphere,
    "waits": _waits,
}


@functools.cache
def load(name: str) -> Task:
    if name in _BUILDERS:
        return _BUILDERS[name]()
    if name in ("characters", "source"):
        prose = " ".join(topics.values())
        return _next_letter(prose if name == "characters" else inspect.getsource(argparse))
    if name == "moons":
        inputs, labels = datasets.make_moons(20_000, noise=0.3, random_state=0)
        return Task(_standard(inputs), labels, 2, cross_entropy)
    if name == "digits":
        inputs, labels = datasets.load_digits(return_X_y=True)
        return Task((inputs / 16).astype(np.float32), labels, 10, cross_entropy)
    if name == "cancer":
        inputs, labels = datasets.load_breast_cancer(return_X_y=True)
        return Task(_standard(inputs), labels, 2, cross_entropy)
    if name == "clusters":
        inputs, labels = datasets.make_classification(
            20_000, 24, n_informative=12, n_classes=6, class_sep=1.5, random_state=0
        )
        return Task(_standard(inputs), labels, 6, cross_entropy)
    if name == "friedman":
        inputs, targets = datasets.make_friedman1(20_000, noise=1.0, random_state=0)
        return Task(_standard(inputs), _standard(targets), 1, squared_error)
    inputs, targets = datasets.make_regression(20_000, 16, noise=60.0, random_state=0)
    return Task(_standard(inputs), _standard(targets), 2, gaussian)
