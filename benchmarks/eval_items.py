"""Two classifiers' predictions on a million items, the second file in another order."""

import json
from pathlib import Path

from benchmarks.harness import Trial, call, samestep, written

_SIDES = ("candidate", "baseline")


def _write(folder: Path, ending: str, n: int) -> None:
    import numpy as np
    import pandas as pd

    random = np.random.default_rng(0)
    labels, difficulty = random.integers(2, size=n), random.normal(size=n)
    items = pd.DataFrame({"id": [f"item-{at:08d}" for at in range(n)], "label": labels})
    items["source"] = random.choice([f"site-{at}" for at in range(12)], n)
    for side, skill in zip(_SIDES, (1.1, 1.0), strict=True):
        chance = 1 / (1 + np.exp(-skill * (2 * labels - 1) - difficulty - random.normal(0, 0.5, n)))
        frame = items.assign(prediction=1 * (chance >= 0.5), probability=chance.round(6))
        frame = frame.sample(frac=1, random_state=0) if side == "baseline" else frame
        path = folder / f"{side}.{ending}"
        if ending == "jsonl":
            frame.to_json(path, orient="records", lines=True)
        else:
            getattr(frame, f"to_{ending}")(path, index=False)


def accuracies(*paths: str) -> list[float]:
    """What the peer does: read each file, and little else."""
    import pandas as pd

    readers = {".csv": pd.read_csv, ".parquet": pd.read_parquet}
    found = []
    for path in paths:
        read = readers.get(Path(path).suffix)
        frame = read(path) if read else pd.read_json(path, lines=True)
        found.append(float((frame["label"] == frame["prediction"]).mean()))
    return found


def _same_accuracies(ours: str, theirs: str) -> None:
    result = json.loads(ours)
    assert [result[side]["value"] for side in _SIDES] == json.loads(theirs), theirs
    assert result["slices"] and result["candidate"]["classifier"]["sweep"]


def trial_of(ending: str, folder: Path, scale: float) -> Trial:
    n = round(1_000_000 * scale)
    files = written(folder, lambda target: _write(target, ending, n))
    paths = [files / f"{side}.{ending}" for side in _SIDES]
    return Trial(
        work=f"`eval`, {n:,} items a side, {ending}",
        ours=samestep("eval", *paths, "--json"),
        peer_name="pandas reading both files",
        peer=call(accuracies, *paths),
        goal=1 / 5,
        check=_same_accuracies,
        most_megabytes=2000 * max(scale, 1),
    )
