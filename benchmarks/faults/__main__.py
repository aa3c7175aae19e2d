"""python -m benchmarks.faults [--tuning] [--seeds N] [--keep FOLDER]"""

import argparse
import contextlib
import io
import json
import multiprocessing
import os
import signal
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from benchmarks.faults import tasks
from benchmarks.faults.training import Training
from benchmarks.harness import ROOT

# For each fault: the findings that name it, and how many steps it may take to show in the log.
# None where a fault has no first step. One logging interval is allowed on top, either way.
FAULTS: dict[str, tuple[tuple[str, ...], int | None]] = {
    "nan-input": (("non-finite",), 0),
    "bad-shard": (("spike",), 2),
    "huge-rate": (("divergence", "non-finite"), 10),
    "flipped-sign": (("divergence", "non-finite"), 100),
    "growing-weights": (("exploding-gradients", "non-finite"), 40),
    "dead-units": (("vanishing-gradients",), 0),
    "few-noisy-examples": (("overfit",), None),
    "detached-optimizer": (("not-learning",), None),
    "shuffled-labels": (("not-learning",), None),
    "frozen-scheduler": (("lr-stuck",), 0),
    "forgotten-scheduler": (("lr-jump",), 0),
    "slow-loader": (("throughput-collapse",), 5),
    "leak": (("memory-growth",), 60),
    "huge-allocation": (("oom",), 0),
    "full-disk": (("disk-full",), 0),
    "shape-bug": (("exception",), 0),
    "ctrl-c": (("interrupted",), 0),
}
# Each name draws other recipes.
HEALTHY = (*(f"healthy-{index}" for index in range(7)), "resume")


def train(training: Training, folder: Path) -> None:
    """In a process of its own, so that its memory and its death are its own."""

    def child() -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        os.dup2(os.open(folder / "train.err", os.O_WRONLY | os.O_CREAT), 2)
        training.run(folder)

    folder.mkdir(parents=True)
    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    process.join()


def diagnose(folder: Path) -> list[dict[str, Any]]:
    from samestep.cli import app

    with contextlib.redirect_stdout(io.StringIO()) as printed:
        app.run(["diagnose", "--json", str(folder)])
    return list(json.loads(printed.getvalue())["findings"])


def is_right(training: Training, findings: list[dict[str, Any]]) -> bool:
    if training.fault in HEALTHY:
        return not findings
    codes, delay = FAULTS[training.fault]
    steps = [finding["step"] for finding in findings if finding["code"] in codes]
    if delay is None:
        return bool(steps)
    slack = training.recipe.log_every
    early = delay if training.fault in ("leak", "slow-loader") else 0
    return any(-slack - early <= step - training.at <= delay + slack for step in steps)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuning", action="store_true", help="the tasks used for tuning")
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--first-seed", type=int, default=2000)
    parser.add_argument("--keep", type=Path, help="keep the runs here, and use those already there")
    given = parser.parse_args()
    sys.path.insert(0, str(ROOT / "scripts"))
    right: Counter[str] = Counter()
    names = tasks.TUNING if given.tuning else tasks.HELD_OUT
    seeds = range(given.first_seed, given.first_seed + given.seeds)
    with tempfile.TemporaryDirectory() as scratch:
        for fault, task, seed in (
            (f, t, s) for f in (*FAULTS, *HEALTHY) for t in names for s in seeds
        ):
            training = Training(task, seed, fault)
            folder = (given.keep or Path(scratch)) / f"{fault}-{task}-{seed}"
            if not folder.exists():
                train(training, folder)
            findings = diagnose(folder)
            if is_right(training, findings):
                right[fault] += 1
            else:
                said = [(finding["code"], finding["step"]) for finding in findings[:5]]
                print(f"{folder.name}, step {training.at}: {said}", file=sys.stderr)
    each = len(names) * len(seeds)
    print("| planted | finding | named |\n| --- | --- | --- |")
    for fault, (codes, _) in FAULTS.items():
        print(f"| {fault} | {' or '.join(codes)} | {right[fault]} of {each} |")
    named, planted = sum(right[fault] for fault in FAULTS), each * len(FAULTS)
    healthy = each * len(HEALTHY)
    alarms = healthy - sum(right[name] for name in HEALTHY)
    print(f"\nNamed, at the right step: {named} of {planted} ({named / planted:.1%}).")
    print(f"Healthy runs with any finding: {alarms} of {healthy} ({alarms / healthy:.1%}).")


if __name__ == "__main__":
    main()
