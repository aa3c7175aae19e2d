"""Write event files with TensorBoard's own messages, and read them with its own reader."""

import struct
from pathlib import Path
from typing import Any

from benchmarks.curves import curve_rows

FILE_NAME = "events.out.tfevents.1767225600.host.1.0"
_START = 1767225600.0


def framed(event: Any) -> bytes:
    """One record. TensorBoard's writer computes its checksums in Python, which takes minutes."""
    from google_crc32c import value as crc32c

    def with_checksum(data: bytes) -> bytes:
        plain = crc32c(data)
        return data + struct.pack("<I", ((plain >> 15 | plain << 17) + 0xA282EAD8) & 0xFFFFFFFF)

    data = event.SerializeToString()
    return with_checksum(struct.pack("<Q", len(data))) + with_checksum(data)


def write_run(folder: Path, steps: int, seed: int, image: bytes = b"") -> None:
    """Five scalars a step, and the image if there is one."""
    from tensorboard.compat.proto.event_pb2 import Event

    folder.mkdir(parents=True)
    with (folder / FILE_NAME).open("wb") as file:
        file.write(framed(Event(wall_time=_START, file_version="brain.Event:2")))
        for step, row in curve_rows(steps, seed):
            values: list[dict[str, Any]] = [{"tag": k, "simple_value": v} for k, v in row.items()]
            values += [{"tag": "samples", "image": {"encoded_image_string": image}}] * bool(image)
            for value in values:
                event = Event(wall_time=_START + step / 10, step=step, summary={"value": [value]})
                file.write(framed(event))


def read_with_accumulator(*folders: str) -> list[dict[str, float]]:
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    runs = [EventAccumulator(folder, size_guidance={"scalars": 0}).Reload() for folder in folders]
    return [{tag: run.Scalars(tag)[-1].value for tag in run.Tags()["scalars"]} for run in runs]
