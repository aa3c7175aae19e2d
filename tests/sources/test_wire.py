import numpy as np
import pytest
from google.protobuf.internal.encoder import _VarintBytes
from hypothesis import given
from hypothesis import strategies as st

from samestep.sources import wire

FIELD = st.tuples(
    st.integers(1, 3000),
    st.one_of(
        st.tuples(st.just(wire.VARINT), st.integers(-(2**63), 2**63 - 1)),
        st.tuples(st.just(wire.BYTES), st.binary(max_size=200)),
        st.tuples(st.just(wire.FIXED64), st.binary(min_size=8, max_size=8)),
        st.tuples(st.just(wire.FIXED32), st.binary(min_size=4, max_size=4)),
    ),
)


def encode(fields):
    parts = []
    for number, (kind, value) in fields:
        parts.append(_VarintBytes(wire.key(number, kind)))
        parts.append(_VarintBytes(len(value)) if kind == wire.BYTES else b"")
        parts.append(_VarintBytes(value % 2**64) if kind == wire.VARINT else value)
    return b"".join(parts)


def spans(pieces):
    sizes = np.array([len(piece) for piece in pieces], np.intp)
    return wire.padded(b"".join(pieces)), sizes.cumsum() - sizes, sizes.cumsum()


@given(st.lists(FIELD, max_size=6))
def test_a_message_gives_back_its_fields(fields):
    message = wire.Message(encode(fields))
    assert len(message) == len(fields)
    for number, (kind, _) in fields:
        written = [value for n, (k, value) in fields if (n, k) == (number, kind)]
        assert message.repeated(number, kind) == written


@given(st.lists(st.lists(FIELD, max_size=4), max_size=5), st.sampled_from([1, 30]))
def test_messages_split_together_give_back_their_fields(messages, copies):
    messages *= copies
    buffer, start, end = spans([encode(fields) for fields in messages])
    got = [[] for _ in messages]
    for message, key, value, stop in zip(*wire.split(buffer, start, end), strict=True):
        got[message].append(
            (key >> 3, (key & 7, buffer[value:stop].tobytes() if key & 7 else value))
        )
    assert got == messages


@pytest.mark.parametrize("copies", [1, 30])
@pytest.mark.parametrize(
    "broken",
    [b"\x0a\x05ab", b"\x08\x80", b"\x0b", b"\x09abc", b"\x0a" + b"\xff" * 9 + b"\x01"],
    ids=["long", "endless", "group", "short-double", "negative-size"],
)
def test_a_malformed_message_is_refused(broken, copies):
    buffer, start, end = spans([broken] * copies)
    with pytest.raises(wire.WireError):
        wire.split(buffer, start, end)
    with pytest.raises(wire.WireError):
        wire.Message(broken)


@given(st.lists(st.text("a\0", max_size=4).map(str.encode) | st.binary(max_size=30), max_size=40))
def test_spans_are_grouped_exactly_when_equal(pieces):
    found, group = wire.distinct(*spans(pieces))
    assert [found[number] for number in group] == pieces
    assert len(found) == len(set(pieces))


def test_more_names_than_hash_buckets_and_very_long_ones_stay_apart():
    pieces = [b"layer.%d" % (n % 70_000) for n in range(80_000)] + [b"x" * 300, b"x" * 301, b""]
    found, group = wire.distinct(*spans(pieces))
    assert [found[number] for number in group] == pieces
    assert len(found) == 70_003
