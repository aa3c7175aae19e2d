"""Fuzz the event-file and W&B run-file parsers with atheris.

    PYTHONPATH=scripts:tests python tests/fuzz/binary_logs.py CORPUS -max_total_time=300

A mutated file hardly ever has sound checksums, so the input is also cut into records that are
given them. `check` does not need atheris, and the tests run it on `seeds()`.
"""

import json
import struct
import sys
import tempfile
import warnings
import zlib
from contextlib import suppress
from pathlib import Path

SEPARATOR = b"\xfe\xfe\xfe"
_BLOCK = 32768


def event_file(records):
    from samestep.sources.tensorboard.records import checksum

    pieces = (piece for data in records for piece in (struct.pack("<Q", len(data)), data))
    return b"".join(piece + struct.pack("<I", checksum(piece)) for piece in pieces)


def run_file(records):
    data = b":W&B\xe1\xbe\0"
    for record in records:
        if len(data) + 7 + len(record) <= _BLOCK:
            data += struct.pack("<IH", zlib.crc32(b"\1" + record), len(record)) + b"\1" + record
    return data


def _read(reader, path, data):
    from samestep.errors import SamestepError
    from samestep.project import Project
    from samestep.sources.base import Request, Scan

    path.unlink(missing_ok=True)  # writing over a file makes ext4 wait for the disk
    path.write_bytes(data)
    with suppress(SamestepError), warnings.catch_warnings(action="error"):
        (ref,) = reader.find(path, Scan(Project(path.parent), named=True))
        log = ref.read(Request(lambda key: True))
        ref.read(Request(cursor=json.loads(json.dumps(log.cursor, allow_nan=False))))
        list(ref.console() if ref.console else ())
        for points in log.points.values():
            assert len(points.value) == len(points.order) > 0
            assert (points.order[1:] >= points.order[:-1]).all()
        return log
    return None


def _one_by_one(records):
    """The scalars that the general parser finds, with which the bulk path must agree."""
    from samestep.sources import wire
    from samestep.sources.tensorboard import events

    found = {}
    for record in records:
        with suppress(wire.WireError):
            event = wire.Message(record)
            values = events.values(event)
            scalars = list(events.scalars(values))
            if events.is_start(event) or events.config(values):
                return None
            for tag, value in scalars:
                found.setdefault(tag, []).append((float(event.integer(events.STEP)), value))
    return None if "hp_metric" in found else found


def check(data, folder):
    from samestep.sources import tensorboard, wandb_files

    mode, records = data[0] % 4 if data else 0, data[1:].split(SEPARATOR)
    if mode == 0:
        log = _read(tensorboard, folder / "events.out.tfevents.1", event_file(records * 9))
        if log is not None and (expected := _one_by_one(records * 9)) is not None:
            got = {
                key: list(zip(points.step.tolist(), points.value.tolist(), strict=True))
                for key, points in log.points.items()
            }
            assert repr(got) == repr(expected)
    elif mode == 1:
        # Many records are split in bulk and a few in a loop, to the same effect.
        log = _read(wandb_files, folder / "run-a.wandb", run_file(records))
        if len(run_file(records)) * 25 < _BLOCK and "corrupt" not in str(log.warnings):
            many = _read(wandb_files, folder / "run-a.wandb", run_file(records * 25))
            for key, points in log.points.items():
                assert repr(many.points[key].value.tolist()) == repr(points.value.tolist() * 25)
    elif mode == 2:
        log = _read(tensorboard, folder / "events.out.tfevents.1", data[1:])
    else:
        log = _read(wandb_files, folder / "run-a.wandb", data[1:])
    return log


def seeds():
    from tensorboard.compat.proto.event_pb2 import Event
    from tensorboardX.summary import hparams, text
    from wandb.proto.wandb_internal_pb2 import Record

    values = [
        {"tag": "loss", "simple_value": 0.5},
        {"tag": "acc", "tensor": {"dtype": 1, "tensor_content": b"abcd"}},
        {"tag": "lr", "tensor": {"dtype": 2, "double_val": [1]}, "metadata": {"plugin_data": {}}},
        {"tag": "n", "tensor": {"dtype": 9, "int64_val": [7]}},
    ]
    scalars = [Event(wall_time=1, step=300, summary={"value": [value]}) for value in values]
    scalars += [
        Event(wall_time=2, summary={"value": [values[0], {"tag": "h", "histo": {}}] * 2})
    ] * 2
    others = [Event(wall_time=1, step=301, session_log={"status": 1}), Event(), Event()]
    others[1].summary.ParseFromString(hparams({"lr": 0.1, "on": True}, {})[1].SerializeToString())
    others[2].summary.ParseFromString(text("args", '{"a": 1}').SerializeToString())
    items = [
        {"key": "_timestamp", "value_json": "1.5e9"},
        {"nested_key": ["a", "b"], "integer": -3},
        {"key": "c", "number": 2},
        {"key": "d", "value_json": '{"e": NaN}'},
    ]
    config = {"update": [{"nested_key": ["a", "b"], "value_json": "1"}], "remove": [{"key": "c"}]}
    rows = [
        Record(history={"item": items, "step": {"num": 4}}),
        Record(stats={"item": [{"key": "cpu", "value_json": "3"}], "timestamp": {"seconds": 9}}),
    ]
    facts = [
        Record(run={"run_id": "a", "config": config, "start_time": {"seconds": 5}, "resume": True}),
        Record(run={"branch_point": {"run": "b", "value": 2}}),
        Record(metric={"glob_name": "*", "step_metric": "c"}),
        Record(output_raw={"line": "a\rb\n"}),
        Record(exit={"exit_code": 1, "runtime": 2}),
    ]
    for mode, frame, groups in ((0, event_file, (scalars, others)), (1, run_file, (rows, facts))):
        for messages in (groups[0], groups[0] + groups[1]):
            records = [message.SerializeToString() for message in messages]
            yield bytes([mode]) + SEPARATOR.join(records)
            yield bytes([mode + 2]) + frame(records * 2)


def main():
    import atheris

    with atheris.instrument_imports(include=["samestep"]):
        import samestep.sources.tensorboard.run
        import samestep.sources.wandb_files.run  # noqa: F401
    corpus = Path(sys.argv[1])
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds()):
        (corpus / f"seed-{number}").write_bytes(seed)
    with tempfile.TemporaryDirectory() as folder:
        atheris.Setup(sys.argv, lambda data: check(data, Path(folder)))
        atheris.Fuzz()


if __name__ == "__main__":
    main()
