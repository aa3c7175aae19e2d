"""Time the hook as a whole process, beside a bare `python -c pass`.

Exits 1 if an unrelated reply takes over 3 times as long as that, or if time grows faster than the
reply does.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.harness import ROOT

MOST_TIMES_BARE = 3
# Ten times the text may take this many times as long.
MOST_GROWTH = 15
_UNRELATED = "I renamed the helper and updated its 14 callers. All 212 tests pass, 8% faster. " * 10
_CLAIM = "At step 5000 the new run has a validation loss of 2.31 against 2.38 for the baseline.\n"
_FLOODS = {"digits": "1234567890", "numbers": "0.5, 12 ", "claims": _CLAIM}


def _seconds(commands: list[list[str]], event: dict[str, str], repeats: int) -> list[float]:
    """Each command's median time. They take turns, so that a busy machine slows all alike."""
    times: list[list[float]] = [[] for _ in commands]
    data = json.dumps(event).encode()
    for _ in range(repeats):
        for command, own in zip(commands, times, strict=True):
            begun = time.perf_counter()
            done = subprocess.run(command, input=data, capture_output=True, check=True)
            own.append(time.perf_counter() - begun)
            assert not done.stdout, done.stdout
    return [statistics.median(own) for own in times]


def _transcript(path: Path, megabytes: int) -> str:
    call = {"type": "tool_result", "content": "x" * 950}
    row = json.dumps({"type": "user", "message": {"content": [call]}}) + "\n"
    path.write_text(row * (megabytes * 1000 or 3))
    return str(path)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.hook.latency", description=__doc__)
    parser.add_argument("--python", default=os.path.realpath(sys.executable))
    parser.add_argument("--repeats", type=int, default=31)
    options = parser.parse_args()
    commands = [
        [options.python, "-I", "-S", f"{ROOT}/hooks/stop.py"],
        [options.python, "-c", "pass"],
    ]
    print("| reply | hook | times a bare Python |\n| --- | --- | --- |")

    def row(name: str, reply: str, transcript: str, repeats: int = options.repeats) -> float:
        event = {"transcript_path": transcript, "last_assistant_message": reply}
        hook, bare = _seconds(commands, event, repeats)
        print(f"| {name} | {hook * 1000:.0f} ms | {hook / bare:.1f} |", flush=True)
        return hook / bare

    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(XDG_STATE_HOME=folder, SAMESTEP_GATE="block")
        small, large = (
            _transcript(Path(folder, "small"), 0),
            _transcript(Path(folder, "large"), 100),
        )
        met = row("unrelated", _UNRELATED, small) <= MOST_TIMES_BARE
        met &= row("unrelated, after a 100 MB transcript", _UNRELATED, large) <= MOST_TIMES_BARE
        row("about training", _CLAIM * 10, small)
        for name, unit in _FLOODS.items():
            short, long = (
                row(f"{label} of {name}", "Val loss: " + unit * (size // len(unit)), small, 3)
                for label, size in (("100 kB", 10**5), ("1 MB", 10**6))
            )
            met &= long <= MOST_GROWTH * short
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
