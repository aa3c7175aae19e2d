"""However a history is saved or cut short, what is read is right or is refused."""

import contextlib
import csv
import gzip
import io
import json
import math
import re
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from samestep.errors import SamestepError
from samestep.files import columnar
from samestep.project import Project
from samestep.sources import logs
from samestep.sources.base import Request, Scan
from samestep.sources.load import load_run
from support.logs import codes, curve, write

values = st.integers(-2_000_000, 2_000_000).map(lambda thousandths: thousandths / 1000)
histories = st.lists(st.tuples(values, st.none() | values), min_size=2, max_size=8).map(
    lambda rows: [(500 * n, *row) for n, row in enumerate(rows, 1)]
)


def curves(data, name="log.csv", large=False):
    Path(name).write_bytes(data)
    with mock.patch.object(columnar, "LARGE_BYTES", 0 if large else columnar.LARGE_BYTES):
        run = load_run(name)
    return {key.lower(): curve(run, key) for key in run.metrics}, codes(run)


def truth(history):
    found = {
        key: [(row[0], row[at]) for row in history if row[at] is not None]
        for at, key in ((1, "loss"), (2, "acc"))
    }
    return {key: points for key, points in found.items() if points}


@st.composite
def spreadsheets(draw, history):
    delimiter, comma, grouped = (
        draw(st.sampled_from(",;\t")),
        draw(st.booleans()),
        draw(st.booleans()),
    )

    def cell(value):
        text = "" if value is None else f"{value:,}" if grouped else str(value)
        return text.translate(str.maketrans(".,", ",.")) if comma else text

    case = draw(st.sampled_from([str.lower, str.upper, str.title]))
    rows = [[case(name) for name in ("step", "loss", "acc")], *(map(cell, row) for row in history)]
    width, order = draw(st.sampled_from([0, 12])), draw(st.permutations(range(3)))
    rows = [[row[at].rjust(width) for at in order] for row in map(list, rows)]
    rows.insert(draw(st.integers(0, len(rows))), draw(st.sampled_from([[], ["", "", ""]])))
    rows = draw(st.sampled_from([[], [["My run"]], [["My run", "", ""], []]])) + rows
    text = io.StringIO()
    quoting = draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
    ending = draw(st.sampled_from(["\n", "\r\n"]))
    csv.writer(text, delimiter=delimiter, quoting=quoting, lineterminator=ending).writerows(rows)
    data = text.getvalue().encode(draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16"])))
    return gzip.compress(data) if draw(st.booleans()) else data


@settings(max_examples=100)
@given(histories, st.data(), st.booleans())
def test_any_way_of_saving_reads_the_same(history, data, large):
    # One value that fits a single decimal mark, as any real log has.
    history = [*history, (500 * len(history) + 500, 0.25, None)]
    assert curves(data.draw(spreadsheets(history)), large=large) == (truth(history), set())


def as_lines(history):
    records = [dict(zip(("step", "loss", "acc"), row, strict=True)) for row in history]
    return "".join(json.dumps(record) + "\n" for record in records)


@given(histories)
def test_large_json_lines_read_as_small_ones_do(history):
    data = (as_lines(history) + '{"step": 9').encode()
    assert curves(data, "a.jsonl", large=True) == (truth(history), {"torn-record"})


HISTORY = [(50 * n, round(2.71828 / n, 5), round(0.314159 * n**0.5, 6)) for n in range(1, 6)]
WRITTEN = {
    "csv": "step,loss,acc\n" + "".join(f"{s},{loss},{acc}\n" for s, loss, acc in HISTORY),
    "step last": "loss,acc,step\n" + "".join(f"{loss},{acc},{s}\n" for s, loss, acc in HISTORY),
    "lines": as_lines(HISTORY),
    "array": "[" + as_lines(HISTORY).strip().replace("\n", ",") + "]",
}


@pytest.mark.parametrize("form", WRITTEN)
def test_a_log_cut_at_any_byte_gives_its_first_points(form):
    data, whole = WRITTEN[form].encode(), truth(HISTORY)
    two_rows = data.index(b"0.444288") + 12
    for end in range(two_rows, len(data) + 1):
        read, warnings = curves(data[:end], "log.txt")
        count = len(read["loss"])
        assert read["loss"] == whole["loss"][:count]
        assert read["acc"][:-1] == whole["acc"][: count - 1]
        # A number that lacks only its last digit cannot be told from a whole one.
        if read["acc"][-1] != whole["acc"][count - 1]:
            assert "torn-record" in warnings
            assert read["acc"][-1] == pytest.approx(whole["acc"][count - 1], abs=1e-4)
    assert read == whole


KEYS = st.sampled_from(
    re.findall(
        r"\S+",
        """step epoch iter iteration _step time tokens timestamp loss val_loss test_acc lr seed run
        rank key value split mode name checkpoint epochs data_time total_loss train_runtime
        total_flos eval_loss batch_size config env_info""",
    )
)
ODD = st.sampled_from([0, 1, 2, 3, -1, 0.5, 1.7e9, 1e308, 10**400, math.nan, math.inf, None, True])
WORDS = st.sampled_from(["", "train", "val", "0", "ckpt-1", "ckpt-2", [], {}, {"a": 1}])


@given(
    st.lists(KEYS, min_size=1, max_size=7, unique=True).flatmap(
        lambda keys: st.lists(
            st.fixed_dictionaries({}, optional=dict.fromkeys(keys, ODD | WORDS)), max_size=5
        )
    ),
    st.sampled_from(
        [
            {},
            {"step": 1, "epoch": 1},
            {"step": 1, "time": 1, "data_time": 1},
            {"mode": "train", "epoch": 1, "iter": 1, "data_time": 1},
        ]
    ),
    st.sampled_from(["lines", "table", "trainer", "sections", "one"]),
)
@pytest.mark.filterwarnings("error")
def test_odd_records_are_read_or_refused(records, common, shape):
    records = [common | record for record in records]
    table = io.StringIO()
    writer = csv.DictWriter(table, list({key: 0 for record in records for key in record}))
    writer.writeheader()
    writer.writerows(records)
    content = {
        "lines": records,
        "table": table.getvalue(),
        "trainer": {"log_history": records, "best_model_checkpoint": "a"},
        "sections": {"train": records[:2], "val": records[2:]},
        "one": next(iter(records), {}),
    }[shape]
    path = write("version_0/results.json", content)
    for place in (path, path.parent):
        with contextlib.suppress(SamestepError):
            for ref in logs.find(place, Scan(Project(Path.cwd()), named=True)):
                for points in ref.read(Request()).points.values():
                    assert len(points.value) == len(points.order) > 0
                    assert (points.order[1:] > points.order[:-1]).all()


@given(st.sampled_from(list(WRITTEN.values())), st.data())
def test_damage_is_never_a_crash(content, data):
    start = data.draw(st.integers(0, len(content)))
    junk = data.draw(st.text('{}[]",;:\n\t -.e0nul', max_size=6))
    damaged = content[:start] + junk + content[start + data.draw(st.integers(0, 9)) :]
    Path("log.txt").write_text(damaged)
    try:
        run = load_run("log.txt")
    except SamestepError as error:
        assert "log.txt" in str(error)
    else:
        assert run.metrics
