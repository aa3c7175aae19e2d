"""How a command ends: on a bug, on Ctrl-C, with no reader, and beside others."""

import json
import os
import signal
import threading
from pathlib import Path

import pytest

from samestep.gate import receipts
from support.loopback import serving
from support.mlflow_service import Service

COMPARE = ("compare", "runs/b", "runs/a")


def raising(error):
    """A prelude after which `fetch` raises this."""
    return (
        "import samestep.sources.load\n"
        f"def fail(_): raise {error}\n"
        "samestep.sources.load.load_run = fail"
    )


@pytest.mark.parametrize("kind", ["ValueError", "EOFError"])
def test_a_bug_is_one_line_and_not_a_failed_check(process, monkeypatch, kind):
    monkeypatch.delenv("SAMESTEP_TRACEBACK")
    prelude = raising(f"{kind}('at https://me:made-up@host.test\\nand more')")
    done = process("fetch", "a", "--json", prelude=prelude)
    assert (done.returncode, json.loads(done.stdout)["error"]["code"]) == (2, "bug")
    (line,) = done.stderr.strip().splitlines()
    assert all(part in line for part in ("bug in samestep", kind, "SAMESTEP_TRACEBACK=1"))
    assert "made-up" not in done.stdout + done.stderr


def test_the_tests_see_a_bug_for_what_it_is(process):
    done = process("fetch", "a", prelude=raising("KeyError('lost')"))
    assert done.returncode == 70 and "Traceback" in done.stderr


def test_a_lack_of_memory_is_not_called_a_bug(process):
    assert "memory ran out" in process.error("fetch", "a", prelude=raising("MemoryError"))


@pytest.mark.parametrize(
    ("arguments", "stream", "status"),
    [(COMPARE, "stdout", 141), (["--help"], "stdout", 141), (["fetch", "absent"], "stderr", 2)],
)
def test_a_closed_pipe(process, runs, arguments, stream, status):
    reading, writing = os.pipe()
    os.close(reading)
    done = process(*arguments, **{stream: writing})
    os.close(writing)
    assert (done.returncode, done.stderr or done.stdout or "") == (status, "")


def test_output_that_finds_no_room_is_an_error(process, runs):
    if not Path("/dev/full").exists():
        pytest.skip("only Linux has /dev/full")
    with Path("/dev/full").open("w") as full:
        done = process(*COMPARE, "--json", stdout=full)
    assert done.returncode == 2
    assert done.stderr.count("\n") == 1 and "cut short: No space left" in done.stderr


def test_ctrl_c_does_not_wait_for_threads_whose_server_stalls(process, monkeypatch):
    service = Service({f"run{n}": {"acc": [(1, 0.5)], "loss": [(1, 2)]} for n in range(20)})
    asked, over = threading.Event(), threading.Event()

    def stall(endpoint, call):
        if endpoint == "metrics/get-history":
            asked.set()
            over.wait()

    service.fault = stall
    with serving(service) as url:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", url)
        monkeypatch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "3600")
        started = process.start("rank", "mlflow:", "--metric", "acc")
        try:
            assert asked.wait(120)
            started.send_signal(signal.SIGINT)
            done = process.finish(started)
        finally:
            over.set()
    assert (done.returncode, done.stdout) == (130, "")
    assert done.stderr.endswith("samestep: interrupted\n") and "Traceback" not in done.stderr


def test_eight_helpers_at_once_agree_and_each_leaves_its_receipt(process, runs, monkeypatch):
    monkeypatch.setenv(receipts.SESSION_VARIABLE, "shared")
    started = [process.start(*COMPARE, "--json") for _ in range(8)]
    ((status, out),) = {(done.returncode, done.stdout) for done in map(process.finish, started)}
    assert (status, json.loads(out)["rows"][0]["delta"]) == (0, 0.25)
    assert [receipt.gaps[0].delta for receipt in receipts.load("shared")] == [0.25] * 8
