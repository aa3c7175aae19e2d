"""Write the logs in this folder again, with tiny trainings in the real frameworks.

    pip install -r versions.txt accelerate tensorflow-cpu tensorboard
    python train.py [lightning] [transformers] [keras] [sb3]

Each training runs in a process of its own, whose output goes to `console.log` as it would with
`>> console.log 2>&1`. What the training itself saw goes to `truth/NAME.jsonl`, past every logger.
"""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import warnings
from pathlib import Path

HERE = Path(__file__).resolve().parent
KILLED_AT = 15
EPOCHS = 4


def record(**values):
    with Path(f"../truth/{Path.cwd().name}.jsonl").open("a") as file:
        print(json.dumps(values), file=file)


def points(count, seed):
    """Inputs, and classes that a line nearly separates."""
    import numpy as np

    random = np.random.default_rng(seed)
    inputs = random.normal(size=(count, 4)).astype("float32")
    return inputs, (inputs.sum(axis=1) + random.normal(size=count) > 0).astype("int64")


def lightning():
    import lightning as L
    import torch
    from lightning.pytorch.callbacks import TQDMProgressBar
    from lightning.pytorch.loggers import CSVLogger, TensorBoardLogger

    class Model(L.LightningModule):
        def __init__(self, lr):
            super().__init__()
            self.save_hyperparameters()
            self.layer = torch.nn.Linear(4, 2)

        def loss(self, batch):
            return torch.nn.functional.cross_entropy(self.layer(batch[0]), batch[1])

        def training_step(self, batch, _):
            loss = self.loss(batch)
            self.log("train_loss", loss, prog_bar=True)
            record(step=self.global_step + 1, train_loss=loss.item())
            return loss

        def validation_step(self, batch, _):
            loss = self.loss(batch)
            self.log("val_loss", loss, prog_bar=True)
            if not self.trainer.sanity_checking:
                record(step=self.global_step, epoch=self.current_epoch + 1, val_loss=loss.item())

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), lr=self.hparams.lr)

    def loader(count, seed, batch_size):
        data = torch.utils.data.TensorDataset(*map(torch.from_numpy, points(count, seed)))
        return torch.utils.data.DataLoader(data, batch_size=batch_size)

    L.seed_everything(0)
    L.Trainer(
        max_epochs=EPOCHS,
        log_every_n_steps=2,
        logger=[CSVLogger(".", "", "csv"), TensorBoardLogger(".", "", "tensorboard")],
        callbacks=[TQDMProgressBar()],
        enable_checkpointing=False,
    ).fit(Model(lr=0.2), loader(48, 0, 8), loader(32, 1, 32))


def transformers(kill=False, resume=False):
    import torch
    from transformers import Trainer, TrainerCallback, TrainingArguments, set_seed

    class Model(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.layer = torch.nn.Linear(4, 2)

        def forward(self, inputs, labels):
            logits = self.layer(inputs)
            self.last_loss = torch.nn.functional.cross_entropy(logits, labels)
            return {"loss": self.last_loss, "logits": logits}

    class Witness(TrainerCallback):
        def on_step_end(self, args, state, control, model, **_):
            record(step=state.global_step, loss=model.last_loss.item())
            if kill and state.global_step == KILLED_AT:
                os.kill(os.getpid(), signal.SIGKILL)

        def on_prediction_step(self, args, state, control, model, **_):
            record(step=state.global_step, epoch=state.epoch, eval_loss=model.last_loss.item())

    def data(count, seed):
        pairs = zip(*points(count, seed), strict=True)
        return [{"inputs": torch.from_numpy(row), "labels": int(label)} for row, label in pairs]

    set_seed(0)
    arguments = TrainingArguments(
        "trainer",
        num_train_epochs=EPOCHS,
        learning_rate=0.05,
        per_device_eval_batch_size=32,
        logging_steps=1,
        eval_strategy="epoch",
        save_steps=10,
        report_to="tensorboard",
        use_cpu=True,
    )
    trainer = Trainer(
        Model(), arguments, train_dataset=data(48, 0), eval_dataset=data(32, 1),
        callbacks=[Witness()],
    )  # fmt: skip
    trainer.train(resume_from_checkpoint=resume)


def keras(verbose=1):
    import keras

    class Witness(keras.callbacks.Callback):
        def on_epoch_end(self, epoch, logs):
            inputs, labels = points(32, 1)
            chances = self.model(inputs).numpy()
            own = keras.losses.sparse_categorical_crossentropy(labels, chances).numpy().mean()
            record(epoch=epoch + 1, loss=float(logs["loss"]), val_loss=float(own))

    keras.utils.set_random_seed(0)
    model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(2, activation="softmax")])
    model.compile(keras.optimizers.SGD(0.2), "sparse_categorical_crossentropy", metrics=["acc"])
    history = model.fit(
        *points(48, 0),
        batch_size=8,
        epochs=EPOCHS,
        validation_data=points(32, 1),
        verbose=verbose,
        callbacks=[
            keras.callbacks.CSVLogger("training.csv"),
            keras.callbacks.TensorBoard("tensorboard", write_graph=False),
            Witness(),
        ],
    )
    Path("history.json").write_text(json.dumps(history.history))


def sb3():
    from stable_baselines3 import PPO
    from stable_baselines3.common.callbacks import BaseCallback
    from stable_baselines3.common.logger import configure

    class Witness(BaseCallback):
        def _on_step(self):
            return True

        def _on_rollout_end(self):
            rewards = [episode["r"] for episode in self.model.ep_info_buffer]
            record(step=self.num_timesteps, reward=sum(rewards) / len(rewards))

    model = PPO("MlpPolicy", "CartPole-v1", n_steps=64, n_epochs=1, seed=0)
    model.set_logger(configure("logs", ["stdout", "csv"]))
    model.learn(256, Witness())


# For each framework, its folders, each with the processes that write there one after another.
TRAININGS = {
    "lightning": {"lightning": [lightning]},
    "transformers": {
        "transformers": [transformers],
        "transformers-resumed": [
            lambda: transformers(kill=True),
            lambda: transformers(resume=True),
        ],
    },
    "keras": {"keras": [keras], "keras-quiet": [lambda: keras(verbose=2)]},
    "sb3": {"sb3": [sb3]},
}
QUIET = {
    "CUDA_VISIBLE_DEVICES": "",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_OFFLINE": "1",
    "PYTHONUNBUFFERED": "1",
    "TF_CPP_MIN_LOG_LEVEL": "3",
    "TF_ENABLE_ONEDNN_OPTS": "0",
}


def write(framework):
    (HERE / "truth").mkdir(exist_ok=True)
    for name, processes in TRAININGS[framework].items():
        folder = HERE / name
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        (HERE / "truth" / f"{name}.jsonl").unlink(missing_ok=True)
        for index in range(len(processes)):
            with (folder / "console.log").open("ab") as log:
                command = [sys.executable, HERE / "train.py", "--child", framework, str(index)]
                subprocess.run(command, cwd=folder, stdout=log, stderr=log, env=os.environ | QUIET)
        for path in folder.rglob("*"):
            if path.suffix in (".bin", ".pt", ".pth", ".safetensors"):
                path.unlink()


if __name__ == "__main__":
    if sys.argv[1:2] == ["--child"]:
        # Warnings quote paths, and event files are named after the host.
        warnings.simplefilter("ignore")
        socket.gethostname = lambda: "host"
        TRAININGS[sys.argv[2]][Path.cwd().name][int(sys.argv[3])]()
    else:
        for chosen in sys.argv[1:] or TRAININGS:
            write(chosen)
        for path in HERE.glob("keras*/tensorboard/*/events.*"):  # TensorFlow asks the system
            path.rename(path.with_name(path.name.replace(socket.gethostname(), "host")))
