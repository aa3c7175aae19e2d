"""A tick of `watch` on a long event log, beside one on a short log. Both grow before each tick."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.curves import curve_rows
from benchmarks.event_logs import FILE_NAME, framed, write_run
from benchmarks.harness import Trial, samestep, written

_NEW_STEPS = 20
_SHORT = 200


@contextmanager
def trial(folder: Path, scale: float) -> Iterator[Trial]:
    from tensorboard.compat.proto.event_pb2 import Event

    reached = {"long": round(200_000 * scale), "short": _SHORT}
    work = f"`watch --once`, {_NEW_STEPS * 5} new points on a log of {reached['long'] * 5:,}"

    def write(target: Path) -> None:
        for name, steps in reached.items():
            write_run(target / name, steps, seed=1)

    for left in ("live", "cache", "state"):
        shutil.rmtree(folder / left, ignore_errors=True)
    live = Path(shutil.copytree(written(folder, write), folder / "live"))
    *_, (_, last) = curve_rows(_SHORT, seed=1)
    turns = iter(("long", *("long", "short") * 1000))

    def grow() -> None:
        name = next(turns)
        with (live / name / FILE_NAME).open("ab") as file:
            for step in range(reached[name] + 1, reached[name] + _NEW_STEPS + 1):
                for key, value in last.items():
                    summary = {"value": [{"tag": key, "simple_value": value}]}
                    wall = 1767225600 + step / 10
                    file.write(framed(Event(wall_time=wall, step=step, summary=summary)))
        reached[name] += _NEW_STEPS

    def saw_every_point(*outputs: str) -> None:
        for name, output in zip(reached, outputs, strict=True):
            (run,) = json.loads(output)["runs"]
            assert run["step"] == reached[name], run

    flags = ("watch", "--once", "--json", "--stall-after", "1000000h")
    yield Trial(
        work=work,
        ours=samestep(*flags, live / "long"),
        peer_name=f"the same on a log of {_SHORT * 5:,}",
        peer=samestep(*flags, live / "short"),
        goal=1 / 1.5,
        check=saw_every_point,
        # A benchmark must not wake whoever runs it.
        env=dict.fromkeys(("NTFY_TOPIC", "SLACK_WEBHOOK_URL", "NOTIFICATION_EMAIL"), ""),
        before=grow,
    )
