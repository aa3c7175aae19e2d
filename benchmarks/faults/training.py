"""A two-layer perceptron in NumPy that logs as a training script does, with a fault if asked."""

import itertools
import json
import math
import os
import signal
import time
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import psutil

from benchmarks.faults import tasks
from benchmarks.faults.tasks import Array

_WIDTH = 64
_SCHEDULES = ("cosine", "linear", "step", "constant", "cosine_with_restarts")


@dataclass(frozen=True)
class Recipe:
    max_steps: int
    batch_size: int
    optimizer: str
    lr: float
    lr_scheduler: str
    log_every: int

    def rate(self, step: int) -> float:
        done = step / self.max_steps
        return (
            self.lr
            * min(step / 30, 1)
            * {
                "cosine": (1 + math.cos(math.pi * done)) / 2,
                "linear": 1 - done,
                "step": 0.1 ** ((done > 0.5) + (done > 0.8)),
                "constant": 1,
                "cosine_with_restarts": (1 + math.cos(math.pi * (3 * done % 1))) / 2,
            }[self.lr_scheduler]
        )


def draw_recipe(random: np.random.Generator, fault: str) -> Recipe:
    optimizer = str(random.choice(["adam", "sgd"]))
    batch_size = int(random.choice([8, 16, 32, 64, 128]))
    # These faults are departures from a schedule that glides.
    schedules = (
        _SCHEDULES[:2] if fault in ("frozen-scheduler", "forgotten-scheduler") else _SCHEDULES
    )
    lr = {"adam": 0.002, "sgd": 0.02 * min(batch_size / 32, 1)}[optimizer] * random.uniform(
        0.5, 1.5
    )
    steps, every = int(random.choice([600, 900, 1200])), int(random.choice([1, 1, 5, 20]))
    return Recipe(steps, batch_size, optimizer, float(lr), str(random.choice(schedules)), every)


class Model:
    def __init__(self, task: tasks.Task, random: np.random.Generator) -> None:
        sizes = [task.inputs.shape[1], _WIDTH, _WIDTH, task.outputs]
        self.weights = []
        for fan_in, fan_out in itertools.pairwise(sizes):
            matrix = random.uniform(-1, 1, (fan_in, fan_out)) / math.sqrt(fan_in)
            self.weights += [matrix.astype(np.float32), np.zeros(fan_out, np.float32)]
        self.means = [np.zeros_like(weight) for weight in self.weights]
        self.squares = [np.zeros_like(weight) for weight in self.weights]

    def forward(self, inputs: Array) -> list[Array]:
        layers = [inputs]
        for index in (0, 2, 4):
            linear = layers[-1] @ self.weights[index] + self.weights[index + 1]
            layers.append(np.maximum(linear, 0) if index < 4 else linear)
        return layers

    def backward(self, layers: list[Array], error: Array) -> list[Array]:
        gradients: list[Array] = []
        for index in (2, 1, 0):
            gradients = [layers[index].T @ error, error.sum(axis=0), *gradients]
            error = (error @ self.weights[2 * index].T) * (layers[index] > 0)
        return gradients

    def update(self, gradients: list[Array], rate: float, optimizer: str, step: int) -> None:
        for weight, gradient, mean, square in zip(
            self.weights, gradients, self.means, self.squares, strict=True
        ):
            mean += 0.1 * (gradient - mean)
            if optimizer == "sgd":
                weight -= rate * 10 * mean
            else:
                square += 0.001 * (gradient**2 - square)
                size = np.sqrt(square / (1 - 0.999**step)) + 1e-8
                weight -= rate * mean / (1 - 0.9**step) / size


class Training:
    """`fault` strikes at step `at`. "resume" is healthy: it goes on from an older checkpoint."""

    def __init__(self, task: str, seed: int, fault: str) -> None:
        self.task, self.fault = tasks.load(task), fault
        self.random = np.random.default_rng([seed, *f"{task} {fault}".encode()])
        self.recipe = draw_recipe(self.random, fault)
        self.at = int(self.recipe.max_steps * self.random.uniform(0.35, 0.7))
        self.model = Model(self.task, self.random)
        order = self.random.permutation(len(self.task.targets))
        held_out = min(len(order) // 3, 1000)
        self.validation, self.examples = order[:held_out], order[held_out:]
        self.targets = self.task.targets.copy()
        if fault == "few-noisy-examples":
            self.examples = self.examples[:60]
            self.targets[self.examples[:24]] = self.random.choice(self.targets, 24)
            self.recipe = Recipe(**{**asdict(self.recipe), "optimizer": "adam", "lr": 0.003})
        self.kept: list[Array] = []

    def run(self, folder: Path) -> None:
        (folder / "config.json").write_text(json.dumps(asdict(self.recipe)))
        steps = list(range(1, self.recipe.max_steps + 1))
        if self.fault in ("resume", "forgotten-scheduler"):
            steps[self.at - 1 : self.at - 1] = range(self.at, self.at + 45)
        process, losses, begun = psutil.Process(), [], time.thread_time()
        with (folder / "metrics.jsonl").open("w", buffering=1) as log, np.errstate(all="ignore"):
            for count, step in enumerate(steps, 1):
                # The abandoned steps before a resume leave the model as its checkpoint had it.
                abandoned = len(steps) > self.recipe.max_steps and self.at <= count < self.at + 45
                row = self.step(step, abandoned)
                losses.append(row["train/loss"])
                if step % self.recipe.log_every == 0:
                    spent = time.thread_time() - begun
                    row["train/loss"] = sum(losses) / len(losses)
                    row["samples_per_sec"] = len(losses) * self.recipe.batch_size / spent
                    row["memory_mb"] = process.memory_info().rss / 2**20
                    row |= self.evaluate() if step % 20 == 0 else {}
                    print(json.dumps({"step": step, **row}), file=log)
                    losses, begun = [], time.thread_time()

    def step(self, step: int, abandoned: bool) -> dict[str, float]:
        fault = self.fault if step >= self.at and not abandoned else ""
        inputs, targets = self.batch(step, fault)
        self.trouble(step, fault)
        layers = self.model.forward(inputs)
        loss, error = self.task.loss(layers[-1], targets)
        gradients = self.model.backward(layers, -error if fault == "flipped-sign" else error)
        rate = self.recipe.rate(step - self.at + 1 if fault == "forgotten-scheduler" else step)
        rate = self.recipe.rate(self.at) if fault == "frozen-scheduler" else rate
        rate = self.recipe.lr * 1000 if fault == "huge-rate" else rate
        if self.fault != "detached-optimizer" and not abandoned:
            self.model.update(gradients, rate, self.recipe.optimizer, step)
        norm = math.sqrt(sum(float(np.square(part, dtype=float).sum()) for part in gradients))
        first = float(np.linalg.norm(gradients[0]))
        return {"train/loss": loss, "lr": rate, "grad_norm": norm, "grad_norm/layer1": first}

    def batch(self, step: int, fault: str) -> tuple[Array, Array]:
        chosen = self.examples[
            self.random.integers(len(self.examples), size=self.recipe.batch_size)
        ]
        inputs, targets = self.task.inputs[chosen], self.targets[chosen]
        if fault == "nan-input" and step == self.at:
            inputs[0, 0] = np.nan
        # A few batches that are neither scaled nor labelled like the rest.
        bad_shard = fault == "bad-shard" and step < self.at + max(3, self.recipe.log_every // 2)
        if bad_shard or self.fault == "shuffled-labels":
            targets = self.random.choice(self.targets, len(targets))
        return inputs * 8 if bad_shard else inputs, targets

    def trouble(self, step: int, fault: str) -> None:
        if fault == "growing-weights":
            for weight in self.model.weights:
                weight *= 1.05
        elif fault == "dead-units" and step == self.at:
            self.model.weights[1] -= 1000
        elif fault == "slow-loader":
            np.sort(self.random.random(60_000))
        elif fault == "leak":
            self.kept.append(np.ones(20_000))
        elif fault == "huge-allocation":
            np.ones((2**28, 2**20))
        elif fault == "full-disk":
            Path("/dev/full").write_bytes(self.model.weights[0].tobytes())
        elif fault == "shape-bug":
            self.model.forward(self.task.inputs[:4, 1:])
        elif fault == "ctrl-c":
            os.kill(os.getpid(), signal.SIGINT)

    def evaluate(self) -> dict[str, float]:
        outputs = self.model.forward(self.task.inputs[self.validation])[-1]
        targets = self.targets[self.validation]
        row = {"val/loss": self.task.loss(outputs, targets)[0]}
        if self.task.classifies:
            row["val/accuracy"] = float((outputs.argmax(axis=1) == targets).mean())
            row["val/recall_absent_class"] = math.nan
        return row
