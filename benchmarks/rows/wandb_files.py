"""Two offline W&B runs, written by the real client."""

import json
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.curves import curve_rows, same_last_values
from benchmarks.harness import Trial, call, samestep, written

_BLOCK = 32768


def _records(data: bytes) -> Iterator[bytes]:
    at, record = 7, b""
    while at + 7 <= len(data):
        if (left := -at % _BLOCK) < 7:
            at += left
        check, length, kind = struct.unpack_from("<IHB", data, at)
        assert zlib.crc32(data[at + 6 : at + 7 + length]) == check
        record += data[at + 7 : at + 7 + length]
        at += 7 + length
        if kind in (1, 4):
            yield record
            record = b""


def read_with_protobuf(*paths: str) -> list[dict[str, float]]:
    from wandb.proto.wandb_internal_pb2 import Record

    runs = []
    for path in paths:
        columns: dict[str, list[float]] = {}
        for raw in _records(Path(path).read_bytes()):
            for item in Record.FromString(raw).history.item:
                key = item.key or ".".join(item.nested_key)
                columns.setdefault(key, []).append(json.loads(item.value_json))
        runs.append({key: values[-1] for key, values in columns.items()})
    return runs


@contextmanager
def trial(folder: Path, scale: float) -> Iterator[Trial]:
    steps = round(50_000 * scale)

    def write(target: Path) -> None:
        import wandb

        for seed, name in enumerate("ab"):
            with wandb.init(dir=target, mode="offline", id=name, name=name) as run:
                for step, row in curve_rows(steps, seed):
                    run.log(row, step=step, commit=True)
        wandb.teardown()

    files = sorted(written(folder, write).glob("wandb/offline-*/*.wandb"))
    yield Trial(
        work=f"`compare`, two W&B run files, {steps * 2:,} rows",
        ours=samestep("compare", "--json", *(file.parent for file in files)),
        peer_name="W&B's protobuf classes",
        peer=call(read_with_protobuf, *files),
        goal=3,
        check=same_last_values,
    )
