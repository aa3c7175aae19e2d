"""The same two event logs, beside the Rust loader that TensorBoard itself uses."""

import json
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from benchmarks.harness import Trial, call
from benchmarks.rows import events


def load_with_rust(folder: str) -> str:
    """Start the loader, which is a server, and stop it once it has loaded."""
    from tensorboard_data_server import server_binary

    command = [server_binary(), "--logdir", folder, "--host", "127.0.0.1", "--port", "0"]
    command += ["--checksum", "--reload", "once", "--samples-per-plugin", "scalars=all", "-v"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as server:
        assert server.stderr is not None
        done = next(line for line in server.stderr if b"Finished load cycle" in line)
        server.kill()
    return done.decode()


def _both_finished(ours: str, peer: str) -> None:
    assert json.loads(ours)["rows"] and "Finished" in peer


@contextmanager
def trial(folder: Path, scale: float) -> Iterator[Trial]:
    with events.trial(folder, scale) as same_work:
        yield replace(
            same_work,
            peer_name="TensorBoard's Rust loader, loading only",
            peer=call(load_with_rust, Path(same_work.ours[-1]).parent),
            goal=None,
            check=_both_finished,
        )
