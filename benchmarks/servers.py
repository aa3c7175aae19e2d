"""A sweep on a distant server, which the tests' stand-ins play."""

import importlib
import json
import sys
from collections.abc import Callable
from types import ModuleType

from benchmarks.curves import curve_rows
from benchmarks.harness import ROOT, Trial, call, samestep

METRIC, DELAY_SECONDS = "val/acc", 0.05
_STEPS = 100

Sweep = dict[str, list[tuple[int, dict[str, float]]]]


def from_tests(module: str) -> ModuleType:
    sys.path += [folder for folder in [str(ROOT / "tests")] if folder not in sys.path]
    return importlib.import_module(f"support.{module}")


def sweep(scale: float) -> Sweep:
    runs = max(2, round(50 * scale))
    return {f"trial{seed}": list(curve_rows(_STEPS, seed)) for seed in range(runs)}


def trial_of(
    runs: Sweep, where: str, tracker: str, peer: Callable[[], object], env: dict[str, str]
) -> Trial:
    def check(ours: str, theirs: str) -> None:
        assert {run["name"]: run["value"] for run in json.loads(ours)["runs"]} == json.loads(theirs)

    return Trial(
        work=f"`rank`, {len(runs)} {tracker} runs, 5 metrics, {DELAY_SECONDS * 1000:g} ms delay",
        ours=samestep("rank", "--json", "--metric", METRIC, where),
        peer_name=f"{tracker}'s client in a loop",
        peer=call(peer),
        goal=5,
        check=check,
        env=env,
    )
