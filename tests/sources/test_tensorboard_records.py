"""One event file: what is decoded, and what damage does to it."""

import math
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tensorboard.compat.proto.event_pb2 import Event
from tensorboardX import SummaryWriter

from samestep.errors import SamestepError
from samestep.sources import tensorboard
from samestep.sources.tensorboard import event_file, records
from support.event_files import START, accumulated, curve, framed, scalar, write_events
from support.raw_logs import codes, found, read, triples, values

SCALARS = {"plugin_data": {"plugin_name": "scalars"}}


def tensor(tag, step, metadata=SCALARS, **fields):
    value = {"tag": tag, "tensor": {"tensor_shape": {}, **fields}, "metadata": metadata}
    return Event(wall_time=START + step, step=step, summary={"value": [value]})


def image(step, size):
    # Its pixels are themselves sound records, which must not be mistaken for the file's own.
    pixels = (framed(scalar("inside", 1, 1)) * size)[:size]
    value = {"tag": "picture", "image": {"encoded_image_string": pixels}}
    return Event(wall_time=START + step, step=step, summary={"value": [value]})


def merged(tag, x, step):
    event = scalar(tag, x, step)
    event.summary.value.add(tag="weights", histo={"bucket": [1] * 9})
    event.summary.value.add(tag="merged/step", simple_value=step)
    return event


LAYOUTS = {
    "merged": merged,
    "simple": lambda tag, x, step: scalar(tag, x, step),
    "content": lambda tag, x, step: tensor(tag, step, dtype=1, tensor_content=struct.pack("<f", x)),
    "floats": lambda tag, x, step: tensor(tag, step, dtype=1, float_val=[x]),
    "doubles": lambda tag, x, step: tensor(tag, step, dtype=2, double_val=[x / 3]),
}


@given(
    st.lists(st.text(min_size=1, max_size=8) | st.just("long/" * 40), min_size=1, max_size=3),
    st.lists(
        st.tuples(
            st.sampled_from([*LAYOUTS, "image"]),
            st.floats(width=32, allow_nan=False),
            st.integers(-5, 300) | st.integers(0, 2**52),
        ),
        max_size=40,
    ),
    st.sampled_from([(64, 16), (500, 0), (1 << 20, 0), (1 << 20, 16)]),
)
def test_any_mix_of_records_reads_as_in_tensorboard(tmp_path, monkeypatch, tags, points, sizes):
    monkeypatch.setattr(records, "WINDOW", sizes[0])
    monkeypatch.setattr(event_file, "_FEW", sizes[1])
    events = [
        image(step, 40 + index * 9)
        if layout == "image"
        else LAYOUTS[layout](f"{layout}/{tags[index % len(tags)]}", x, step)
        for index, (layout, x, step) in enumerate(points)
    ]
    path = write_events(tmp_path, events, "events.out.tfevents.1.host")
    log = read(tensorboard, path)
    assert triples(log) == accumulated(path)
    assert not log.warnings


def test_all_of_a_real_writers_points_are_read_not_the_first_ten_thousand(tmp_path):
    with SummaryWriter(tmp_path, max_queue=1000) as writer:
        for step in range(10_001):
            writer.add_scalar("loss", step, step)
            if step % 2500 == 0:
                writer.add_histogram("weights", np.arange(100), step)
                writer.add_image("digit", np.zeros((1, 8, 8)), step)
                writer.add_text("note", "hello", step)
    log = read(tensorboard, tmp_path)
    assert values(log) == {"loss": list(range(10_001))}
    assert log.points["loss"].step.tolist() == list(range(10_001))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_usual_layouts_are_decoded_in_bulk(tmp_path, monkeypatch, layout):
    slow, one_by_one = [], event_file._one_by_one
    monkeypatch.setattr(
        event_file,
        "_one_by_one",
        lambda w, which, *a: slow.extend(which) or one_by_one(w, which, *a),
    )
    write_events(tmp_path, [LAYOUTS[layout]("loss", step, step) for step in range(200)])
    assert len(read(tensorboard, tmp_path).points["loss"].value) == 200
    assert slow == [0]  # the writer's version


def test_non_finite_values_stay_in_place(tmp_path):
    written = [1, math.nan, math.nan, math.inf, -math.inf, 0]
    write_events(tmp_path, curve("loss", range(6), written.__getitem__))
    np.testing.assert_array_equal(read(tensorboard, tmp_path).points["loss"].value, written)


@pytest.mark.parametrize("copies", [1, 20])
def test_unusual_scalars_are_read_and_other_tensors_are_not(tmp_path, copies):
    mixed = scalar("a", 1, 5)
    mixed.summary.value.extend([image(5, 300).summary.value[0], scalar("b", 2, 5).summary.value[0]])
    events = [
        mixed,
        Event(step=6, summary=scalar("no-clock", 3, 6).summary),
        tensor("later", 7, metadata=None, dtype=1, float_val=[4]),
        tensor("count", 8, dtype=9, int64_val=[-5]),
        tensor("one-by-one", 9, dtype=1, float_val=[6], tensor_shape={"dim": [{"size": 1}]}),
        tensor(
            "vector", 9, metadata=None, dtype=1, float_val=[7], tensor_shape={"dim": [{"size": 3}]}
        ),
        tensor("pair", 9, dtype=1, float_val=[7, 8]),
        tensor(
            "other", 9, metadata={"plugin_data": {"plugin_name": "mesh"}}, dtype=1, float_val=[9]
        ),
    ]
    expected = {"a": [1], "b": [2], "no-clock": [3], "later": [4], "count": [-5], "one-by-one": [6]}
    log = read(tensorboard, write_events(tmp_path, events * copies))
    assert values(log) == {key: once * copies for key, once in expected.items()}


def test_only_wanted_keys_are_kept_and_order_is_the_written_one(tmp_path):
    events = [scalar(tag, step, step) for step in range(3) for tag in ("a", "b", "c" * 200)]
    log = read(tensorboard, write_events(tmp_path, events), wanted=lambda key: key != "b")
    assert [p.order.tolist() for p in log.points.values()] == [[0, 2, 4], [1, 3, 5]]


@pytest.fixture(scope="module")
def sample():
    """A file's bytes, and where each of its points lies in them."""
    data, places = framed(Event(wall_time=START, file_version="brain.Event:2")), {}
    for step in range(30):
        record = framed(LAYOUTS["simple" if step < 20 else "content"]("loss", step + 0.5, step))
        places[step] = range(len(data), len(data) + len(record))
        data += record
        if step == 12:
            blank = {"tag": "picture", "image": {"encoded_image_string": bytes(300)}}
            data += framed(Event(wall_time=START, summary={"value": [blank]}))
    return data, places


def points_of(tmp_path, data):
    path = tmp_path / "events.out.tfevents.1.host"
    path.write_bytes(data)
    log = read(tensorboard, path)
    assert set(log.points) <= {"loss"}
    return triples(log).get("loss", []), codes(log)


def as_written(steps):
    return [(step, START + step, step + 0.5) for step in steps]


def test_a_file_cut_anywhere_silently_gives_its_whole_records(tmp_path, sample):
    data, places = sample
    for size in range(0, len(data), 7):
        whole = [step for step, place in places.items() if place.stop <= size]
        assert points_of(tmp_path, data[:size]) == (as_written(whole), [])


@pytest.mark.parametrize("window", [200, 1 << 20])
def test_a_flipped_bit_costs_its_own_record_and_is_reported(tmp_path, monkeypatch, sample, window):
    monkeypatch.setattr(records, "WINDOW", window)
    data, places = sample
    for at in range(0, len(data), 9):
        damaged = bytearray(data)
        damaged[at] ^= 1 << at % 8
        spared = [step for step, place in places.items() if at not in place]
        assert points_of(tmp_path, damaged) == (as_written(spared), ["corrupt"]), at


def test_a_hole_of_zeros_is_crossed(tmp_path, sample):
    data, places = sample
    holed = data[: places[5].start] + bytes(3 << 20) + data[places[8].start :]
    assert points_of(tmp_path, holed) == (as_written([*range(5), *range(8, 30)]), ["corrupt"])


def test_a_record_with_a_sound_checksum_but_no_event_is_reported(tmp_path, sample):
    data, _ = sample
    assert points_of(tmp_path, framed(b"\x09ab") + data) == (as_written(range(30)), ["corrupt"])


def test_a_huge_record_is_passed_over_with_a_warning(tmp_path, monkeypatch):
    monkeypatch.setattr(records, "WINDOW", 256)
    monkeypatch.setattr(records, "LONGEST", 1000)
    path = write_events(tmp_path, [scalar("a", 1, 1), image(1, 2000), scalar("a", 2, 2)])
    log = read(tensorboard, path)
    assert (values(log), codes(log)) == ({"a": [1, 2]}, ["record-too-long"])


def test_a_renamed_file_is_known_by_its_content_only_when_named(tmp_path):
    path = write_events(tmp_path, curve("loss", range(3)), "baseline.bin")
    assert [ref.name for ref in found(tensorboard, path, named=True)] == ["baseline.bin"]
    assert found(tensorboard, path) == found(tensorboard, tmp_path) == []
    path.write_bytes(framed(b"\x0a\x03abc"))  # a data set of tf.train.Example
    assert found(tensorboard, path, named=True) == []


def test_a_git_lfs_pointer_is_an_error_that_says_so(tmp_path):
    (tmp_path / "events.out.tfevents.1.host").write_text(
        "version https://git-lfs.github.com/spec/v1"
    )
    with pytest.raises(SamestepError, match="Git LFS"):
        read(tensorboard, tmp_path)
