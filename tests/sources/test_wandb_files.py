"""W&B run files made from scratch: damage, odd records and files that grow."""

import json
import os
import struct
import time
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from wandb.proto.wandb_internal_pb2 import Record

from samestep.errors import SamestepError
from samestep.sources import wandb_files
from support.raw_logs import codes, found, read, triples, values

BLOCK, START = 32768, 1767225600


def encoded(records):
    """A run file's bytes, and the range of them that each record takes."""
    data, places = bytearray(b":W&B\xe1\xbe\0"), []
    for record in records:
        rest, first = record if isinstance(record, bytes) else record.SerializeToString(), None
        while rest:
            data += bytes(left if (left := -len(data) % BLOCK) < 7 else 0)
            room = BLOCK - len(data) % BLOCK - 7
            piece, rest = rest[:room], rest[room:]
            body = bytes([(2 if rest else 1) if first is None else (3 if rest else 4)]) + piece
            first = len(data) if first is None else first
            data += struct.pack("<IH", zlib.crc32(body), len(piece)) + body
        places.append(range(first, len(data)))
    return bytes(data), places


def opening(started=START, **fields):
    return Record(run={"run_id": "abc", "start_time": {"seconds": int(started)}, **fields})


def row(step, wall=None, **logged):
    """A row as older clients write it: whole keys, with nested values as JSON."""
    logged |= {"_step": step, "_timestamp": START + step if wall is None else wall}
    items = [{"key": key, "value_json": json.dumps(value)} for key, value in logged.items()]
    return Record(history={"item": items})


def write(folder, records):
    path = folder / "run-abc.wandb"
    path.write_bytes(records if isinstance(records, bytes | bytearray) else encoded(records)[0])
    return path


VALUE = st.floats() | st.integers(-(10**45), 10**45)
KEY = st.text("abé/.\0", min_size=1, max_size=3) | st.just("k" * 300)


@given(st.lists(st.dictionaries(KEY, VALUE, max_size=4), max_size=6), st.sampled_from([1, 30]))
def test_any_rows_come_back_as_written(tmp_path, rows, copies):
    rows *= copies
    log = read(wandb_files, write(tmp_path, [row(step, **r) for step, r in enumerate(rows)]))
    assert set(log.points) == {key for logged in rows for key in logged}
    for key, points in log.points.items():
        assert points.step.tolist() == [step for step, r in enumerate(rows) if key in r]
        np.testing.assert_array_equal(points.value, [float(r[key]) for r in rows if key in r])


def test_a_loose_run_file_hides_no_logs_beside_it(tmp_path):
    (ref,) = found(wandb_files, write(tmp_path, [opening()]))
    assert tmp_path / "logs" not in ref.covers


def test_rows_copied_from_tensorboard_keep_their_own_step(tmp_path):
    rows = [row(0, loss=1, global_step=500), row(1, acc=1, global_step=1)]
    log = read(wandb_files, write(tmp_path, [Record(tbrecord={"log_dir": "runs"}), *rows]))
    assert log.axis_of == {"loss": "global_step", "acc": "global_step"}


def test_older_clients_nested_values_and_media(tmp_path):
    logged = {
        "val": {"acc": 1, "im": {"width": 3, "_type": "image-file"}},
        "nan": "NaN",
        "no": None,
    }
    broken = Record(history={"item": [{"key": "val.acc", "value_json": "1.2.3"}]})
    log = read(wandb_files, write(tmp_path, [row(0, **logged), broken, row(1, **{"val.acc": 2})]))
    assert repr(values(log)) == "{'val.acc': [1.0, 2.0], 'nan': [nan]}"


@pytest.fixture(scope="module")
def blocks():
    """Rows over four blocks, one of them longer than a block, and the places worth damaging."""
    rows = [
        row(step, loss=step + 0.5, pad="x" * (70_000 if step == 9 else 2000)) for step in range(20)
    ]
    data, places = encoded(rows)
    edges = [place.start for place in places[::3]] + [
        places[-1].start,
        BLOCK,
        2 * BLOCK,
        len(data) - 9,
    ]
    return data, places, sorted({edge + n for edge in edges for n in range(9)})


def losses(tmp_path, data):
    log = read(wandb_files, write(tmp_path, data))
    return triples(log).get("loss", []), "corrupt" in codes(log)


def as_written(steps):
    return [(step, START + step, step + 0.5) for step in steps]


def test_a_file_cut_anywhere_silently_gives_its_whole_records(tmp_path, blocks):
    data, places, spots = blocks
    for size in [0, 3, *spots]:
        whole = [step for step, place in enumerate(places) if place.stop <= size]
        assert losses(tmp_path, data[:size]) == (as_written(whole), False), size


def test_a_flipped_bit_costs_its_own_record_and_is_reported(tmp_path, blocks):
    data, places, spots = blocks
    for at in spots:
        damaged = bytearray(data)
        damaged[at] ^= 1 << at % 7
        spared = [step for step, place in enumerate(places) if at not in place]
        assert losses(tmp_path, damaged) == (as_written(spared), True), at


def test_a_record_with_a_sound_checksum_but_no_message_is_reported(tmp_path):
    records = [row(0, loss=0.5), b"\x12\x7fab", row(1, loss=1.5)]
    assert losses(tmp_path, records) == (as_written([0, 1]), True)


@pytest.mark.parametrize(
    ("head", "message"),
    [(b"version https://git-lfs", "Git LFS"), (b":W&B\xe1\xbe\x09", "version 9")],
)
def test_a_file_that_cannot_be_read_is_listed_and_fails_clearly(tmp_path, head, message):
    path = write(tmp_path, head)
    assert [ref.id for ref in found(wandb_files, path)] == ["abc"]
    with pytest.raises(SamestepError, match=message):
        read(wandb_files, path)


@pytest.mark.parametrize(
    ("ending", "status"),
    [
        ([Record(exit={"exit_code": 255})], "killed"),
        ([Record(preempting={}), Record(exit={"exit_code": 1})], "killed"),
        ([Record(exit={"exit_code": -9})], "failed"),
        ([Record(exit={"not_complete": True})], "unknown"),
    ],
)
def test_the_exit_record_gives_the_status(tmp_path, ending, status):
    filler = [row(step, pad="x" * 30_000) for step in range(6)]
    path = write(tmp_path, [opening(), *filler, *ending])
    assert found(wandb_files, path)[0].status == read(wandb_files, path).status == status


def test_without_an_exit_record_a_run_is_running_only_while_file_and_rows_are_fresh(tmp_path):
    path = write(tmp_path, [opening(), row(0, wall=time.time(), loss=1)])
    assert found(wandb_files, path)[0].status == read(wandb_files, path).status == "running"
    os.utime(path, (0, time.time() - 7200))
    assert read(wandb_files, path).status == "unknown"
    log = read(wandb_files, write(tmp_path, [opening(), row(0, wall=time.time() - 7200, loss=1)]))
    assert (log.status, codes(log)) == ("unknown", ["no-exit"])


@pytest.mark.parametrize(("first", "expected"), [(10, []), (500, ["incomplete"])])
def test_a_resume_whose_earlier_rows_are_elsewhere_says_so(tmp_path, first, expected):
    rows = [row(first + 10 * n, loss=1) for n in range(3)]
    path = write(tmp_path, [opening(resume=True), *rows, Record(exit={})])
    assert codes(read(wandb_files, path)) == expected


def session(store, second, records):
    folder = store / f"wandb/run-20260101_0000{second:02}-abc"
    folder.mkdir(parents=True)
    return write(folder, [opening(START + second), *records]).parent


def test_ranks_that_share_an_id_are_not_taken_for_resumes(tmp_path):
    for rank in range(3):
        rows = [row(step, START + 5 + step, loss=rank) for step in range(20 if rank else 1)]
        stats = Record(stats={"timestamp": {"seconds": START + 25}})
        folder = session(tmp_path, rank, [*rows, stats, Record(exit={})])
    log = read(wandb_files, folder)
    assert (values(log), log.sessions, codes(log)) == ({"loss": [1] * 20}, [], ["several-writers"])
    assert not read(wandb_files, folder, cursor=log.cursor).continued


def test_a_killed_earlier_session_may_have_lost_its_last_rows(tmp_path):
    session(tmp_path, 0, [row(1, loss=1)])
    log = read(wandb_files, session(tmp_path, 50, [row(55, loss=2), Record(exit={})]))
    assert (values(log), log.status, codes(log)) == ({"loss": [1, 2]}, "finished", ["no-exit"])
    assert log.runtime == 1 + 5
    again = read(wandb_files, tmp_path / "wandb", cursor=log.cursor)
    assert (again.continued, again.points, again.status) == (True, {}, "finished")


def test_gpus_are_counted_and_system_statistics_come_only_on_request(tmp_path):
    stats = {
        "timestamp": {"seconds": START + 5},
        "item": [{"key": "gpu.0.gpu", "value_json": "97"}],
    }
    machine = [Record(environment={"gpu_count": 8}), Record(environment={"os": "Linux"})]
    path = write(tmp_path, [opening(), *machine, row(0, loss=1), Record(stats=stats)])
    log = read(wandb_files, path)
    assert (list(log.points), log.gpus, log.runtime) == (["loss"], 8, 5)
    load = read(wandb_files, path, wanted=lambda key: True).points["system/gpu.0.gpu"]
    assert (load.value.tolist(), load.wall.tolist(), load.step) == ([97], [START + 5], None)


def test_older_clients_keep_the_gpu_count_beside_the_file(tmp_path):
    (tmp_path / "files").mkdir()
    (tmp_path / "files/wandb-metadata.json").write_text('{"gpu_count": 4}')
    assert read(wandb_files, write(tmp_path, [opening()])).gpus == 4


def test_console_pieces_become_lines_as_a_terminal_shows_them(tmp_path):
    pieces = [(1, "ste"), (0, "\r 10%"), (1, "p 1\r"), (1, "\n"), (0, "\r 99%\r"), (0, "done\nOOM")]
    records = [Record(output_raw={"output_type": kind, "line": text}) for kind, text in pieces]
    (ref,) = found(
        wandb_files, write(tmp_path, [*records, Record(output_logger={"line": "logged"})])
    )
    assert list(ref.console()) == ["step 1", "done", "logged", "OOM"]


def test_a_cursor_gives_each_row_once_however_the_file_grows(tmp_path):
    axis = Record(metric={"glob_name": "*", "step_metric": "update"})
    rows = [row(step, loss=step, update=step, pad="x" * 5000) for step in range(20)]
    data, places = encoded([opening(), axis, *rows])
    log, seen = read(wandb_files, write(tmp_path, data[: places[1].stop])), []
    for size in (9000, 9000, BLOCK, BLOCK + 3, 2 * BLOCK + 100, len(data)):
        log = read(wandb_files, write(tmp_path, data[:size]), cursor=log.cursor)
        assert log.continued
        seen += [log.points["loss"]] if log.points else []
    whole = read(wandb_files, write(tmp_path, data))
    for column in ("value", "order", "step"):
        pieces = [getattr(points, column) for points in seen]
        assert np.concatenate(pieces).tolist() == getattr(whole.points["loss"], column).tolist()
    assert (log.axis_of, log.runtime) == ({"loss": "update"}, whole.runtime)


@pytest.mark.parametrize(
    "later",
    [
        [opening(), row(0, loss=9), row(1, loss=9)],
        [opening(), row(0, loss=1), Record(config={"update": [{"key": "lr", "value_json": "1"}]})],
        [opening(), row(0, loss=1), Record(exit={})],
    ],
    ids=["rewritten", "configured", "ended"],
)
def test_anything_but_new_rows_is_read_from_the_start(tmp_path, later):
    cursor = read(wandb_files, write(tmp_path, [opening(), row(0, loss=1)])).cursor
    path = write(tmp_path, later)
    log = read(wandb_files, path, cursor=cursor)
    assert not log.continued and values(log) == values(read(wandb_files, path))
