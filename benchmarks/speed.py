"""Time each row beside its peer, and print ratios and peak memory. Exits 1 if a goal is missed."""

import argparse
import importlib
import os
import pkgutil
import sys
import tempfile
from pathlib import Path

from benchmarks import rows
from benchmarks.harness import Cost, Trial, measure

_NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "WANDB_ERROR_REPORTING": "false",
    "WANDB_SILENT": "true",
}
_COLUMNS = ("row", "work", "samestep", "peer", "peer's cost", "speed", "by CPU", "goal")


def main() -> int:
    known = [module.name for module in pkgutil.iter_modules(rows.__path__)]
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"of {', '.join(known)}")
    parser.add_argument("--scale", type=float, default=1, help="multiply each input's size")
    parser.add_argument("--repeats", type=int, default=3, help="report the median of this many")
    parser.add_argument("--no-peer", action="store_true", help="time samestep alone")
    parser.add_argument("--keep", type=Path, help="keep inputs in this folder for the next time")
    options = parser.parse_args()
    if unknown := set(options.rows) - set(known):
        parser.error(f"no row is called {min(unknown)}")
    os.environ.update(_NO_TELEMETRY)

    print(f"| {' | '.join(_COLUMNS)} |\n{'| --- ' * len(_COLUMNS)}|", flush=True)
    missed = False
    for name in options.rows or known:
        with tempfile.TemporaryDirectory() as scratch:
            folder = (options.keep or Path(scratch)).absolute() / f"{name}-x{options.scale:g}"
            folder.mkdir(parents=True, exist_ok=True)
            row = importlib.import_module(f"{rows.__name__}.{name}")
            with row.trial(folder, options.scale) as trial:
                ours, peer = measure(trial, folder, options.repeats, not options.no_peer)
        met = _meets_goal(trial, ours, peer)
        print(f"| {name} | {' | '.join(_cells(trial, ours, peer, met))} |", flush=True)
        missed |= not met
    return int(missed)


def _meets_goal(trial: Trial, ours: Cost, peer: Cost | None) -> bool:
    small = trial.most_megabytes is None or ours.megabytes <= trial.most_megabytes
    return small and (peer is None or peer.seconds / ours.seconds >= (trial.goal or 0))


def _cells(trial: Trial, ours: Cost, peer: Cost | None, met: bool) -> list[str]:
    goals = [_ratio(trial.goal)] if trial.goal else []
    goals += [f"{trial.most_megabytes:g} MB"] if trial.most_megabytes else []
    if peer is None:
        return [trial.work, _cost(ours), trial.peer_name, "", "", "", "" if met else "MISSED"]
    ratios = [_ratio(peer.seconds / ours.seconds), _ratio(peer.cpu_seconds / ours.cpu_seconds)]
    verdict = f"{', '.join(goals)}: {'met' if met else 'MISSED'}" if goals else "none"
    return [trial.work, _cost(ours), trial.peer_name, _cost(peer), *ratios, verdict]


def _cost(cost: Cost) -> str:
    return f"{cost.seconds:.2f} s ({cost.cpu_seconds:.2f} CPU), {cost.megabytes:.0f} MB"


def _ratio(speed: float) -> str:
    return f"{speed:.1f}x faster" if speed >= 1 else f"{1 / speed:.2f}x as long"


if __name__ == "__main__":
    sys.exit(main())
