"""Parquet files in the schema that neptune-exporter documents."""

import math
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from samestep.errors import SamestepError
from samestep.sources import neptune
from samestep.sources.base import Request
from support.stores import curve, found_by

BEGUN = datetime(2026, 1, 1, tzinfo=UTC)
MOMENT = pa.timestamp("ms", "UTC")
SCHEMA = pa.schema(
    dict.fromkeys(["project_id", "run_id", "attribute_path", "attribute_type"], pa.string())
    | {"step": pa.decimal128(18, 6), "timestamp": MOMENT, "int_value": pa.int64()}
    | {"float_value": pa.float64(), "string_value": pa.string(), "bool_value": pa.bool_()}
    | {"datetime_value": MOMENT, "string_set_value": pa.list_(pa.string())}
    | {"file_value": pa.struct({"path": pa.string()})}
)


def value(path, kind, given):
    return {"attribute_path": path, "attribute_type": kind, f"{kind}_value": given}


def series(path, points):
    return [
        {
            "attribute_path": path,
            "attribute_type": "float_series",
            "step": Decimal(str(step)),
            "timestamp": BEGUN + timedelta(seconds=step),
            "float_value": number,
        }
        for step, number in points
    ]


def part(number, rows, run_id="EXP-1"):
    path = Path(f"{run_id}-0123456789abcdef_part_{number}.parquet")
    rows = [{"project_id": "team/demo", "run_id": run_id} | row for row in rows]
    pq.write_table(pa.Table.from_pylist(rows, SCHEMA), path)
    return path


def test_the_parts_of_a_run_are_one_history_with_its_config():
    first = part(
        0,
        [
            value("sys/name", "string", "wide"),
            value("sys/failed", "bool", True),
            value("sys/creation_time", "datetime", BEGUN),
            value("sys/group_tags", "string_set", ["seeds"]),
            value("parameters/lr", "float", 0.1),
            value("parameters/epochs", "int", 3),
            value("parameters/since", "datetime", BEGUN),
            value("model", "file", {"path": "model.pt"}),
            *series("train/loss", [(20, 0.4), (30, 0.3)]),
            *series("monitoring/ab12/gpu_0", [(0, 90)]),
            *series("monitoring/ab12/gpu_1", [(0, 90)]),
            *series("monitoring/ab12/gpu_1_memory", [(0, 9)]),
        ],
    )
    # The exporter goes through pandas, which turns NaN into null.
    second = part(1, series("train/loss", [(0.1, 0.9)]) + series("odd", [(1, None), (2, math.inf)]))
    part(0, series("train/loss", [(1, 5)]), run_id="EXP-10")

    assert found_by(neptune, second, named=False) == {}
    ref = found_by(neptune, first, named=False)["wide"]
    assert found_by(neptune, second)["wide"].address == ref.address
    assert (ref.id, ref.status, ref.group, set(ref.covers)) == (
        "EXP-1",
        "failed",
        "seeds",
        {first, second},
    )
    log = ref.read(Request())
    assert set(log.points) == {"train/loss", "odd"}
    assert curve(log, "train/loss") == [(0.1, 0.9), (20, 0.4), (30, 0.3)]
    np.testing.assert_array_equal(log.points["odd"].value, [math.nan, math.inf])
    assert log.config == {
        "parameters/lr": 0.1,
        "parameters/epochs": 3,
        "parameters/since": "2026-01-01T00:00:00+00:00",
    }
    assert (log.runtime, log.gpus, log.warnings) == (30, 2, [])
    assert set(ref.read(Request(lambda key: key == "odd")).points) == {"odd"}


def test_an_unfinished_export_and_a_fork_say_what_is_missing():
    rows = [value("sys/forking/parent", "string", "EXP-0"), *series("loss", [(11, 1)])]
    log = found_by(neptune, part(1, rows), named=False)["EXP-1"].read(Request())
    assert [notice.code for notice in log.warnings] == ["incomplete", "incomplete"]
    assert "part 0" in log.warnings[0].message
    assert "EXP-0" in log.warnings[1].message


def test_a_renamed_part_without_metrics_is_recognised_when_named():
    path = part(0, [value("sys/name", "string", "Untitled")]).rename("run.parquet")
    assert found_by(neptune, path)["EXP-1"].read(Request()).points == {}


@pytest.mark.parametrize("named", [True, False])
def test_a_damaged_part_is_an_error_rather_than_a_shorter_history(named):
    first, second = (part(number, series("loss", [(number, 1)])) for number in (0, 1))
    second.write_bytes(second.read_bytes()[:-50])
    with pytest.raises(SamestepError, match=r"part_1.*export the run again"):
        found_by(neptune, first, named)


def test_other_parquet_files_are_declined():
    pq.write_table(pa.table({"step": [1], "loss": [0.5]}), "metrics_part_0.parquet")
    assert found_by(neptune, "metrics_part_0.parquet") == {}
