"""Names that may tell of a seed, or of a model's size."""

from pathlib import Path

import pytest

from samestep.sources.load import load_runs
from support.logs import write

GROUPS = [
    (["vit-s16", "vit-s32"], ["vit-s16", "vit-s32"]),
    (["vit-s15", "vit-s16"], ["vit"]),
    (["vit-seed16", "vit-seed32"], ["vit"]),
    (["vit-s16-s0", "vit-s16-s1", "vit-s32-s0", "vit-s32-s1"], ["vit-s16", "vit-s32"]),
]


def runs(names):
    for number, name in enumerate(names):
        write(f"runs/{name}/metrics.csv", f"epoch,val_acc\n1,0.1\n2,0.{number + 2}\n")
    return load_runs(["runs"]).arms


@pytest.mark.parametrize(("names", "recipes"), GROUPS)
def test_runs_named_for_sizes_are_not_seeds(names, recipes):
    assert [arm.name for arm in runs(names)] == recipes


@pytest.mark.parametrize(("names", "recipes"), GROUPS)
def test_outputs_named_for_sizes_are_not_seeds(cli, names, recipes):
    for number, name in enumerate([*names, "baseline"]):
        rows = "".join(f"q{item},{int(item > number)}\n" for item in range(20))
        write(Path("outputs", f"{name}.csv"), f"id,correct\n{rows}")
    result = cli.json("eval", "outputs")
    assert [one["candidate"]["name"] for one in result.get("candidates") or [result]] == recipes


@pytest.mark.parametrize(("tag", "guessed"), [("s", True), ("seed", False)])
def test_seeds_told_by_a_bare_letter_are_shown_as_a_guess(tag, guessed):
    (arm,) = runs([f"mobileone-{tag}0", f"mobileone-{tag}1"])
    assert [guess.what for guess in arm.runs[0].guesses] == ["Seeds of mobileone"] * guessed
