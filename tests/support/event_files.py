"""Event files for tests: through TensorBoard's own messages and writer, and read by its reader."""

import io
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.record_writer import RecordWriter

START = 1767225600.0


def scalar(tag, value, step, wall=None):
    wall = START + step if wall is None else wall
    return Event(
        wall_time=wall, step=step, summary={"value": [{"tag": tag, "simple_value": value}]}
    )


def curve(tag, steps, value=lambda step: step / 8, wall=START):
    """One point a step, a second apart from `wall` on."""
    return [scalar(tag, value(step), step, wall + index) for index, step in enumerate(steps)]


def framed(*events):
    stream = io.BytesIO()
    for event in events:
        RecordWriter(stream).write(event if isinstance(event, bytes) else event.SerializeToString())
    return stream.getvalue()


def write_events(folder, events, name=None):
    """A file that begins, as real ones do, with the writer's version."""
    opened = events[0].wall_time if events else START
    path = Path(folder) / (name or f"events.out.tfevents.{opened:.0f}.host.1.0")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(framed(Event(wall_time=opened, file_version="brain.Event:2"), *events))
    return path


def accumulated(folder):
    """TensorBoard's own reading: each tag's (step, wall time, value), nothing sampled."""
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
    from tensorboard.util.tensor_util import make_ndarray

    run = EventAccumulator(str(folder), size_guidance={"scalars": 0, "tensors": 0}).Reload()
    found = {
        tag: [(point.step, point.wall_time, point.value) for point in run.Scalars(tag)]
        for tag in run.Tags()["scalars"]
    }
    for tag in run.Tags()["tensors"]:
        if run.SummaryMetadata(tag).plugin_data.plugin_name == "scalars":
            found[tag] = [
                (point.step, point.wall_time, make_ndarray(point.tensor_proto).item())
                for point in run.Tensors(tag)
            ]
    return found
