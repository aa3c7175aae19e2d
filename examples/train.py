"""Trains the two example runs, in a few seconds on a CPU.

    .venv/bin/python examples/train.py [FOLDER]

A small network learns to read 8x8 digits twice: from the labels (`baseline`), and from the labels
and a large teacher's predictions (`distill`). Data, seed and schedule are the same. The second run
is cut off early, as if you had looked in on it while it trained.

The data is scikit-learn's copy of Optical Recognition of Handwritten Digits, by E. Alpaydin and
C. Kaynak (UCI Machine Learning Repository, CC BY 4.0).
"""

import sys
from itertools import islice
from pathlib import Path

import numpy as np
import yaml
from scipy.special import log_softmax, softmax
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from tensorboardX import SummaryWriter

RECIPE = {
    "dataset": "digits",
    "hidden_size": 32,
    "epochs": 60,
    "batch_size": 64,
    "lr": 0.02,
    "lr_scheduler": "cosine",
    "momentum": 0.9,
    "seed": 0,
}
# Each run's own settings, and the epoch after which it is cut off.
RUNS = {
    "baseline": ({"distill_weight": 0.0}, 60),
    "distill": ({"distill_weight": 0.5}, 6),
}
TEMPERATURE = 4.0

_images, _labels = load_digits(return_X_y=True)
TRAIN_X, VAL_X, TRAIN_Y, VAL_Y = train_test_split(
    _images / 16, _labels, test_size=0.4, random_state=0, stratify=_labels
)


def teachers_predictions():
    """Softened class probabilities for the training images."""
    teacher = MLPClassifier((256, 256), max_iter=300, random_state=0).fit(TRAIN_X, TRAIN_Y)
    return softmax(np.log(teacher.predict_proba(TRAIN_X)) / TEMPERATURE, axis=1)


def forward(weights, images):
    hidden = np.maximum(images @ weights[0] + weights[1], 0)
    return hidden, hidden @ weights[2] + weights[3]


def gradients(weights, images, labels, soft_labels, distill_weight):
    hidden, logits = forward(weights, images)
    from_labels = softmax(logits, axis=1) - np.eye(10)[labels]
    from_teacher = TEMPERATURE * (softmax(logits / TEMPERATURE, axis=1) - soft_labels)
    outer = ((1 - distill_weight) * from_labels + distill_weight * from_teacher) / len(labels)
    inner = (outer @ weights[2].T) * (hidden > 0)
    return [images.T @ inner, inner.sum(0), hidden.T @ outer, outer.sum(0)]


def score(weights, images, labels):
    """Cross-entropy against the labels, so that it means the same in both runs, and accuracy."""
    logits = forward(weights, images)[1]
    loss = -log_softmax(logits, axis=1)[np.arange(len(labels)), labels].mean()
    return loss, (logits.argmax(1) == labels).mean()


def train(config, soft_labels):
    """Yield the step and the metrics at the end of each epoch."""
    rng, width = np.random.default_rng(config["seed"]), config["hidden_size"]
    weights = [rng.normal(0, 64**-0.5, (64, width)), np.zeros(width)]
    weights += [rng.normal(0, width**-0.5, (width, 10)), np.zeros(10)]
    velocities = [np.zeros_like(weight) for weight in weights]
    batches, step = len(TRAIN_Y) // config["batch_size"], 0
    for epoch in range(1, config["epochs"] + 1):
        order = rng.permutation(len(TRAIN_Y))[: batches * config["batch_size"]]
        for batch in order.reshape(batches, -1):
            lr = config["lr"] * (1 + np.cos(np.pi * step / (batches * config["epochs"]))) / 2
            examples = TRAIN_X[batch], TRAIN_Y[batch], soft_labels[batch]
            slopes = gradients(weights, *examples, config["distill_weight"])
            for weight, velocity, slope in zip(weights, velocities, slopes, strict=True):
                velocity[:] = config["momentum"] * velocity + slope
                weight -= lr * velocity
            step += 1
        metrics = {"epoch": epoch, "lr": lr, "train/loss": score(weights, TRAIN_X, TRAIN_Y)[0]}
        metrics["val/loss"], metrics["val/acc"] = score(weights, VAL_X, VAL_Y)
        yield step, metrics


def record(folder, config, history):
    folder.mkdir(parents=True, exist_ok=True)
    for earlier in folder.glob("events.out.tfevents.*"):
        earlier.unlink()
    (folder / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    with SummaryWriter(str(folder)) as writer:
        for step, metrics in history:
            for name, value in metrics.items():
                writer.add_scalar(name, value, step)
    # The writer ends the file's name with the name of the machine.
    (events,) = folder.glob("events.out.tfevents.*")
    events.rename(folder / ".".join([*events.name.split(".")[:4], "example"]))


if __name__ == "__main__":
    out = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).with_name("runs")
    soft_labels = teachers_predictions()
    for name, (settings, last_epoch) in RUNS.items():
        config = RECIPE | settings
        record(out / name, config, islice(train(config, soft_labels), last_epoch))
