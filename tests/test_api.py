"""samestep as a notebook uses it."""

import math

import numpy as np
import pandas as pd
import pytest

import samestep
from support.runs import write_run


def test_a_table_compares_with_a_run_on_disk():
    write_run("baseline", {"epoch": [1, 2, 3], "val/acc": [0.2, 0.4, 0.9]})
    frame = pd.DataFrame(
        {"eval_accuracy": [0.3, 0.5], "note": ["a", "b"]}, pd.Index([0, 1], name="epoch")
    )
    result = samestep.compare(samestep.from_dataframe(frame, "mine"), "baseline")
    assert (result.position, result.row("val/acc").delta) == (2, pytest.approx(0.1))
    assert "mine against baseline at epoch 2" in samestep.to_markdown(result)


def test_lists_of_runs_are_seeds_and_keywords_are_the_flags():
    def seeds(name, values):
        frames = (pd.DataFrame({"step": [1], "val/loss": [value]}) for value in values)
        return [
            samestep.from_dataframe(frame, f"{name}{index}") for index, frame in enumerate(frames)
        ]

    result = samestep.compare(
        seeds("new", [1, 1.1, 1.2]), seeds("old", [2, 2.1, 2.2]), target="val/loss"
    )
    assert result.verdict.winner == "new*"


def test_a_gap_in_a_column_is_not_logged_and_a_run_of_nan_to_the_end_is_divergence():
    frame = pd.DataFrame(
        {"step": [1, 2, 3, 4], "loss": [2, 1, None, None], "val/acc": [None, 0.5, None, None]}
    )
    run = samestep.from_dataframe(frame, "a")
    assert len(run.metrics["val/acc"]) == 1 and math.isnan(run.metrics["loss"].value[-1])


def test_a_table_without_an_axis_is_refused():
    with pytest.raises(samestep.SamestepError, match="no numeric column called step"):
        samestep.from_dataframe(pd.DataFrame({"loss": [1.0]}), "a")


def test_a_history_comes_back_as_a_long_table():
    frame = samestep.to_dataframe(
        samestep.load_run(write_run("a", {"step": [1, 2], "loss": [4, 3]}))
    )
    assert frame[["metric", "step", "value"]].to_numpy().tolist() == [
        ["loss", 1, 4],
        ["loss", 2, 3],
    ]


def climbing(name, top):
    frame = pd.DataFrame({"step": [550, 1100, 2200], "val/acc": [top - 0.2, top - 0.1, top]})
    return samestep.from_dataframe(frame, name)


@pytest.mark.parametrize("at", [np.int64(1100), "1.1k", 1100.0])
def test_a_position_may_be_any_kind_of_number(at):
    assert samestep.compare(climbing("a", 0.9), climbing("b", 0.8), at=at).position == 1100


@pytest.mark.parametrize(
    "keyword", [{"at": "last"}, {"axis": "steps"}, {"window": 0}, {"seed_sd": -1}, {"units": "%"}]
)
def test_a_keyword_that_the_command_would_refuse_is_refused(keyword):
    with pytest.raises(samestep.SamestepError, match=str(*keyword.values())):
        samestep.compare(climbing("a", 0.9), climbing("b", 0.8), **keyword)


def test_two_runs_of_one_name_are_told_apart():
    result = samestep.compare(climbing("run", 0.8), climbing("run", 0.9), seed_sd=0.001)
    assert result.verdict.winner == "run (baseline)"
    assert "run is 0.1 behind" in samestep.to_markdown(result)
