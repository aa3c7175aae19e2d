"""The `Event` message, read one at a time. This defines what counts as a scalar or a config."""

import json
import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from samestep.sources import wire
from samestep.sources.wire import Message

# Field numbers, from event.proto, summary.proto and tensor.proto.
WALL_TIME, STEP, SUMMARY, SESSION_LOG = 1, 2, 5, 7
VALUE = TAG = _DTYPE = 1
SIMPLE_VALUE, TENSOR, _METADATA = 2, 8, 9
_SHAPE, _DIMENSION, _CONTENT, _STRING_VALUE = 2, 2, 4, 8
_START = 1
# For each DataType: its layout in `tensor_content`, and the repeated field that is used otherwise.
_NUMERIC = {
    1: ("<f", 5, wire.FIXED32),
    2: ("<d", 6, wire.FIXED64),
    3: ("<i", 7, wire.VARINT),
    9: ("<q", 10, wire.VARINT),
}
_HPARAMS_TAG = "_hparams_/session_start_info"
# Hugging Face's Trainer writes its settings as JSON, and CleanRL as a Markdown table.
_JSON_TAGS = ("args/text_summary", "model_config/text_summary")
_TABLE_TAG = "hyperparameters/text_summary"
CONFIG_TAGS = frozenset({_HPARAMS_TAG, *_JSON_TAGS, _TABLE_TAG})


def values(event: Message) -> list[Message]:
    return event.child(SUMMARY).children(VALUE)


def is_start(event: Message) -> bool:
    """Whether the writer asks that all earlier points from this event's step on be dropped."""
    return event.child(SESSION_LOG).integer(1) == _START


def scalars(found: list[Message]) -> Iterator[tuple[str, float]]:
    """The tag and number of each value that is a scalar."""
    for value in found:
        if simple := value.repeated(SIMPLE_VALUE, wire.FIXED32):
            yield value.text(TAG), struct.unpack("<f", simple[-1])[0]
        # Writers may name the plugin on a tag's first value only.
        elif value.has(TENSOR) and _plugin(value).text(1) in ("scalars", ""):
            number = _only_number(value.child(TENSOR))
            if number is not None:
                yield value.text(TAG), number


def _plugin(value: Message) -> Message:
    return value.child(_METADATA).child(1)


def _only_number(tensor: Message) -> float | None:
    sizes = [dimension.integer(1) for dimension in tensor.child(_SHAPE).children(_DIMENSION)]
    if tensor.integer(_DTYPE) not in _NUMERIC or any(size != 1 for size in sizes):
        return None
    layout, field, wire_type = _NUMERIC[tensor.integer(_DTYPE)]
    raw = tensor.repeated(_CONTENT)
    if not raw and wire_type == wire.VARINT:
        packed = [wire.varint(numbers, 0)[0] for numbers in tensor.repeated(field)]
        return next(map(float, packed + tensor.repeated(field, wire_type)), None)
    raw = raw or tensor.repeated(field) or tensor.repeated(field, wire_type)
    if [len(item) for item in raw] != [struct.calcsize(layout)]:
        return None
    return float(struct.unpack(layout, raw[0])[0])


def config(found: list[Message]) -> dict[str, Any]:
    """The settings that these values hold, if any."""
    settings: dict[str, Any] = {}
    for value in found:
        tag = value.text(TAG)
        if tag == _HPARAMS_TAG:
            entries = _plugin(value).child(2).child(3).children(1)
            settings |= {entry.text(1): _hparam(entry.child(2)) for entry in entries}
        elif tag in _JSON_TAGS:
            written = _json(value.child(TENSOR).text(_STRING_VALUE))
            if isinstance(written, dict):
                settings |= written if tag == _JSON_TAGS[0] else {"model_config": written}
        elif tag == _TABLE_TAG:
            lines = value.child(TENSOR).text(_STRING_VALUE).splitlines()[2:]
            cells = [line[1:-1].partition("|") for line in lines if line.startswith("|")]
            settings |= {name: _json(text) for name, _, text in cells}
    return settings


def _hparam(value: Message) -> Any:
    if value.has(2, wire.FIXED64):
        number = value.double(2)
        return int(number) if number.is_integer() and abs(number) < 2**53 else number
    if value.has(4, wire.VARINT):
        return bool(value.integer(4))
    return value.text(3) if value.has(3) else None


def _json(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    return text
