import json
import subprocess
import sys
from pathlib import Path

import pytest

from samestep.gate import hook, receipts
from support.needs import ROOT

SESSION = "4b08fb42-be9a-41a8-9278-806aa63e0da9"


class Stop:
    """Sends Stop events to the hook, in this process or in one of its own."""

    def event(self, reply, **fields):
        return {
            "session_id": SESSION,
            "cwd": str(Path.cwd()),
            "prompt_id": "first",
            "hook_event_name": "Stop",
            "stop_hook_active": False,
            "last_assistant_message": reply,
            **fields,
        }

    def __call__(self, reply, **fields):
        return hook.respond(self.event(reply, **fields), str(ROOT)) or {}

    def process(self, data, *python):
        """The hook's answer to an event or to raw bytes. It must exit 0 and leave stderr empty."""
        data = data if isinstance(data, bytes) else json.dumps(data).encode()
        command = [*(python or [sys.executable]), "-I", "-S", ROOT / "hooks" / "stop.py"]
        done = subprocess.run(command, input=data, capture_output=True)
        assert (done.returncode, done.stderr) == (0, b"")
        return json.loads(done.stdout or "{}")


@pytest.fixture
def stop(monkeypatch):
    """The hook, in a session that the commands of the same test leave their receipts in."""
    monkeypatch.setenv(receipts.SESSION_VARIABLE, SESSION)
    return Stop()


@pytest.fixture
def two_runs(tmp_path):
    """A student at epoch 11, behind a finished baseline: val/acc 0.38113 against 0.41576."""

    def write(name, epochs, accuracy, loss):
        rows = [
            f"{epoch},{epoch * 100},{accuracy(epoch):.5f},{loss(epoch):.4f}\n"
            for epoch in range(1, epochs + 1)
        ]
        (tmp_path / f"{name}.csv").write_text("epoch,step,val/acc,val/loss\n" + "".join(rows))
        return f"{name}.csv"

    def curve(rate, at_11):
        return lambda epoch: at_11 * (1 - rate**epoch) / (1 - rate**11)

    return (
        write("resnet50-distill", 11, curve(0.943, 0.38113), lambda epoch: 1.9 + 4 / epoch**0.5),
        write("resnet50-baseline", 100, curve(0.9354, 0.41576), lambda e: 0.8 + 7 / e**0.5),
    )
