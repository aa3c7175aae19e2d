import json
import math
import os
import shutil
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from samestep.errors import UnavailableError
from samestep.monitor import machine, state, watch
from support import trainings
from support.loopback import refusing
from support.trainings import append, falling

OOM = (
    'Traceback (most recent call last):\n  File "t.py", line 1\nRuntimeError: CUDA out of memory.\n'
)
LOSS = falling()
SPIKED = [*LOSS[:300], 9, *LOSS[301:400]]


@pytest.fixture(autouse=True)
def no_gpu(monkeypatch, tmp_path):
    """Only programs that a test puts in its own folder are found."""
    real = shutil.which

    def hidden(name, **where):
        return real(name, path=tmp_path) if name == "nvidia-smi" else real(name, **where)

    monkeypatch.setattr(shutil, "which", hidden)


@pytest.fixture
def tick(cli):
    """One tick; returns the codes of its events."""

    def once(*arguments, status=0):
        document = cli.json("watch", "--once", *(arguments or ["run"]), status=status)
        return [event["code"] for event in document["events"]]

    return once


@pytest.fixture
def later(monkeypatch):
    """Moves the clock on."""

    def by(seconds):
        now = time.time
        monkeypatch.setattr(time, "time", lambda: now() + seconds)

    return by


@contextmanager
def training():
    Path("run").mkdir(exist_ok=True)
    words = [sys.executable, trainings.__file__, "run"]
    with subprocess.Popen(
        words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as process:

        def go_to(step):
            process.stdin.write(b"%d\n" % step)
            assert int(process.stdout.readline()) == step

        yield process, go_to


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells who writes a file")
def test_a_real_training_that_is_killed_and_resumed_gives_exactly_its_alerts(
    tick, ntfy, slack, smtp
):
    inbox = smtp()
    with training() as (process, go_to):
        go_to(100)
        assert tick() == []
        go_to(150)
        assert tick() == ["spike"]
        go_to(230)
        assert tick() == []
        process.kill()
    assert [tick(), tick()] == [["died"], []]
    with training() as (process, go_to):
        go_to(220)
        assert tick() == ["resumed"]
        go_to(400)
    assert [tick(), tick()] == [["finished"], []]
    titles = ["run: spike at step 150", "run: died after step 230", "run: finished at step 400"]
    assert [title for title, _ in ntfy()] == titles
    assert slack.titles == titles
    assert [mail["Subject"] for mail in inbox.mails] == titles


def test_a_quiet_tick_is_one_line_with_the_movement_and_the_gap(cli, slack, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "test")
    append("base", loss=LOSS, val_acc=1 / (1 + LOSS))
    append("run", loss=LOSS[:100], val_acc=0.9 / (1 + LOSS[:100]))
    cli.text("watch", "--once", "run")
    append("run", 101, loss=LOSS[100:200], val_acc=0.9 / (1 + LOSS[100:200]))
    (line,) = cli.text("watch", "--once", "run", "--baseline", "base").splitlines()
    assert f"loss {LOSS[199]:.5g} (was {LOSS[99]:.5g} at step 100)" in line
    assert f"delta {-0.1 / (1 + LOSS[199]):.3g}" in line
    Path("reply.md").write_text(line)
    assert cli.json("check", "reply.md")["violations"] == []
    assert not slack.calls


@pytest.mark.parametrize("stride", [1, 7])
def test_however_the_ticks_fall_a_spike_and_a_nan_are_each_told_once(tick, slack, stride):
    loss = [*falling(60, 0.01)[:40], 7, 5, 3, *falling(60, 0.01)[43:], *[math.nan] * 8]
    append("run", loss=loss[:35])
    for first in range(35, len(loss), stride):
        append("run", first + 1, loss=loss[first : first + stride])
        tick()
    assert slack.titles == ["run: spike at step 41", "run: non-finite (NaN or Inf) at step 61"]


def test_a_fault_that_comes_again_after_a_rewind_is_news(tick):
    append("run", loss=[*LOSS[:300], math.nan, math.nan])
    assert tick() == ["non-finite"]
    append("run", 201, loss=[*LOSS[200:300], *[math.nan] * 5])
    assert [tick(), tick()] == [["non-finite"], []]


def test_a_new_training_in_the_same_folder_is_watched_afresh(tick):
    append("run", loss=SPIKED)
    assert tick("run", "--until", 400) == ["spike", "finished"]
    Path("run/metrics.jsonl").unlink()
    append("run", loss=[value + 0.1 for value in SPIKED])
    assert tick("run", "--until", 400) == ["spike", "finished"]


def test_an_oom_is_one_alert_though_its_last_points_come_late(tick, slack, later):
    append("run", loss=LOSS[:100])
    tick()
    Path("run/train.err").write_text(OOM)
    assert tick() == ["oom"]
    append("run", 101, loss=LOSS[100:103])
    assert tick() == []
    later(86400)
    assert tick() == []
    assert "CUDA out of memory" in slack.texts[0] and len(slack.texts) == 1


def test_a_job_that_dies_before_its_first_point(tick):
    Path("run").mkdir()
    assert tick("run", "--log", "job.txt") == []
    Path("job.txt").write_text(OOM)
    assert tick("run", "--log", "job.txt") == ["oom"]


@pytest.mark.parametrize(("pause", "quiet", "stalled"), [(1, 200, 400), (3600, 4 * 3600, 6 * 3600)])
def test_a_stall_goes_by_the_runs_own_rhythm(tick, slack, later, pause, quiet, stalled):
    append("run", loss=LOSS[:50], elapsed=range(pause, 51 * pause, pause))
    later(quiet)
    assert tick() == []
    later(stalled - quiet)
    assert [tick(), tick()] == [["stalled"], []]
    append("run", 51, loss=[2.0], elapsed=[51 * pause])
    assert tick() == ["resumed"]
    later(stalled)
    assert tick() == ["stalled"]
    assert len(slack.texts) == 2


def test_a_process_that_exits_with_no_known_budget_has_only_ended(tick):
    append("run", loss=LOSS)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as process:
        assert tick("run", "--pid", process.pid) == []
    assert [tick("run", "--pid", process.pid) for _ in "12"] == [["ended"], []]


def test_an_outage_is_not_a_death(cli, tick, slack, later, monkeypatch):
    append("run", loss=LOSS[:100])
    tick()

    def down(*_):
        raise UnavailableError("The server did not answer.")

    real = watch.locate
    monkeypatch.setattr(watch, "locate", down)
    later(7200)
    assert cli.json("watch", "--once", "run")["runs"][0]["state"] == "unreachable"
    assert not slack.calls
    later(3600)
    assert [tick(), tick()] == [["unreachable"], []]
    monkeypatch.setattr(watch, "locate", real)
    append("run", 101, loss=LOSS[100:200])
    assert tick() == []


def test_a_run_that_never_existed_is_an_error(cli):
    assert "no-such" in cli.error("watch", "--once", "./no-such")


def test_a_failed_delivery_is_repeated_to_that_target_alone(tick, slack, ntfy):
    append("run", loss=SPIKED)
    slack.status = 503
    assert tick(status=1) == ["spike"]
    slack.status = 200
    assert [tick(), tick(Path("run").absolute())] == [[], []]
    assert (len(slack.texts), len(ntfy())) == (1, 1)


def test_an_alert_waits_for_a_target(cli, slack, monkeypatch):
    append("run", loss=SPIKED)
    monkeypatch.delenv("SLACK_WEBHOOK_URL")
    assert "no-target" in cli.text("watch", "--once", "run")
    monkeypatch.setenv("SLACK_WEBHOOK_URL", slack.url)
    cli.text("watch", "--once", "run")
    assert len(slack.texts) == 1


def test_overlapping_ticks_alert_once(cli, slack):
    append("run", loss=SPIKED)
    slack.on_call = lambda: time.sleep(0.5)
    words = [*cli.argv, "watch", "--once", "--json", "run"]
    ticks = [subprocess.Popen(words, stdout=subprocess.PIPE) for _ in range(3)]
    printed = [json.loads(process.communicate()[0])["events"] for process in ticks]
    assert (sum(map(len, printed)), len(slack.texts)) == (1, 1)


KILLED_AT_SYNC = """
import os, signal, sys
from samestep.cli.app import main
left = [int(sys.argv.pop(1))]
def sync(handle):
    left[0] -= 1
    if not left[0]:
        os.kill(os.getpid(), signal.SIGKILL)
os.fsync = sync
main()
"""


@pytest.mark.parametrize("write", [1, 2, 3, 4])
def test_a_kill_during_any_write_loses_no_alert(cli, slack, write):
    append("run", loss=SPIKED)
    words = [sys.executable, "-c", KILLED_AT_SYNC, str(write), "watch", "--once", "run"]
    killed = subprocess.run(words, capture_output=True, text=True)
    assert killed.returncode == -9
    text = cli.text("watch", "--once", "run")
    assert "**run: spike" in killed.stdout + text and "bad-state" not in text
    # Killed between sending and saving that it had, it sends again.
    assert len(slack.texts) == (2 if write == 3 else 1)


def test_a_damaged_state_repeats_alerts_rather_than_losing_them(cli, tick):
    append("run", loss=SPIKED)
    tick()
    path = state.Store(state.key_of("run")).path
    for damage in (path.read_text()[:50], "[]", '{"version": 1, "told": 3}'):
        path.write_text(damage)
        text = cli.text("watch", "--once", "run")
        assert "bad-state" in text and "spike" in text
    path.write_text('{"version": 2}')
    assert "newer samestep" in cli.error("watch", "--once", "run")


def test_alerts_go_out_when_the_state_cannot_be_saved(cli, slack, monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "file"))
    append("run", loss=SPIKED)
    assert "state-not-saved" in cli.text("watch", "--once", "run")
    assert len(slack.texts) == 1


def test_old_runs_in_a_watched_folder_wake_nobody(tick, slack):
    for name in ("old", "new"):
        append(f"runs/{name}", loss=SPIKED)
    os.utime("runs/old/metrics.jsonl", (0, time.time() - 10**6))
    tick("runs")
    assert slack.titles == ["new: spike at step 301"]


def test_left_running_it_ends_with_the_run(cli, slack):
    append("run", loss=LOSS[:100])
    finish = threading.Timer(0.2, append, ["run", 101], {"loss": LOSS[100:120]})
    finish.start()
    cli.text("watch", "run", "--every", "0.05s", "--until", 120)
    assert slack.titles == ["run: finished at step 120"]


def fake_nvidia_smi(script):
    Path("nvidia-smi").write_text(f"#!/bin/sh\n{script}\n")
    Path("nvidia-smi").chmod(0o755)


def test_a_heartbeat_carries_the_status_and_gpu_use(cli, slack):
    append("run", loss=LOSS)
    cli.text("watch", "--once", "run", "--heartbeat")
    fake_nvidia_smi(
        "echo '0, 97, 71234, 81559, NVIDIA H100'; echo '1, [N/A], 13, 40960, A100, MIG';"
        "echo '2, [Not Supported], [N/A], [N/A], GB10'"
    )
    gpus = cli.json("watch", "--once", "run", "--heartbeat")["gpus"]
    assert [gpu["utilization_percent"] for gpu in gpus] == [97, None, None]
    assert "no GPU" in slack.texts[0]
    assert "running at step 1000" in slack.texts[1]
    assert "GPU 0 97% 71234/81559 MiB, GPU 1 use N/A 13/40960 MiB, GPU 2 use N/A" in slack.texts[1]


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ("echo 'NVIDIA-SMI has failed'; exit 9", "9: NVIDIA-SMI has failed"),
        ("exec sleep 9", "not answer"),
    ],
)
def test_a_broken_driver_is_reported_and_is_no_error(cli, monkeypatch, script, said):
    monkeypatch.setattr(machine, "_GPU_SECONDS", 0.2 if "sleep" in script else 30)
    fake_nvidia_smi(script)
    append("run", loss=LOSS)
    assert said in cli.json("watch", "--once", "run")["gpu_problem"]


def test_the_crontab_line_runs_as_cron_would_run_it(cli, slack):
    append("50% it's", loss=SPIKED)
    assert cli.json("watch", "--crontab", "50% it's")["warnings"][0]["code"] == "no-target"
    assert "typo" in cli.error("watch", "--crontab", "50% it's", "--baseline", "typo")
    cli.text("setup", "--save-env")
    line = cli.json("watch", "--crontab", "50% it's", "--until", 400)["crontab"]
    assert line.startswith("*/10 * * * * ") and "s3cret" not in line
    assert "%" not in line.replace(r"\%", "")
    bare = {"PATH": os.defpath, "PYTHONPATH": os.environ["PYTHONPATH"]}
    subprocess.run(
        line.split(" ", 5)[5].replace(r"\%", "%"), shell=True, cwd="/", env=bare, check=True
    )
    assert slack.titles == ["50% it's: spike at step 301", "50% it's: finished at step 400"]


def test_a_log_that_is_flushed_in_blocks_raises_one_stall_at_most(tick, later):
    seen = []
    for first in range(1, 400, 100):
        append("run", first, loss=LOSS[first : first + 100], elapsed=range(first, first + 100))
        os.utime("run/metrics.jsonl", (0, time.time()))
        for _ in range(3):
            seen += tick()
            later(400)
    assert seen == ["stalled", "resumed"]


def test_a_baseline_that_cannot_be_read_holds_no_alert_back(cli, slack):
    append("run", loss=SPIKED)
    assert "no-gap" in cli.text("watch", "--once", "run", "--baseline", "./gone")
    assert len(slack.texts) == 1


def test_a_text_log_is_its_own_console(tick):
    lines = [f"step {step} | loss {loss:.4f}\n" for step, loss in enumerate(LOSS, 1)]
    Path("train.log").write_text("".join(lines[:100]))
    assert tick("train.log") == []
    Path("train.log").write_text("".join([*lines[:200], OOM]))
    assert tick("train.log") == ["oom"]
    Path("train.log").write_text("".join([*lines[:200], OOM, *lines[150:300]]))
    assert [tick("train.log"), tick("train.log")] == [["resumed"], []]


def test_a_trackers_status_tells_of_a_death_a_resume_and_the_end(tick, slack):
    def logged(first, last, status):
        append("run", first, loss=LOSS[first - 1 : last])
        Path("samestep.yaml").write_text(f"runs: {{run: {{status: {status}}}}}")
        return [tick(), tick()]

    assert logged(1, 100, "running") == [[], []]
    assert logged(101, 150, "failed") == [["died"], []]
    assert logged(151, 200, "running") == [["resumed"], []]
    assert logged(201, 300, "finished") == [["finished"], []]
    assert len(slack.texts) == 2


def test_a_server_that_is_down_from_the_start_is_waited_for(cli, slack, monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda seconds: None)
    with refusing() as address:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
        document = cli.json("watch", "--once", "mlflow:" + "a" * 32)
    assert (document["runs"][0]["state"], document["events"]) == ("unreachable", [])
    assert not slack.calls


def test_a_job_that_is_resumed_and_dies_the_same_way_is_told_again(tick):
    append("run", loss=LOSS[:100])
    Path("run/train.err").write_text(OOM)
    assert tick() == ["oom"]
    for first in (100, 110):
        append("run", first + 1, loss=LOSS[first : first + 10])
        tick()
    Path("run/train.err").write_text(OOM)
    os.utime("run/train.err", (0, time.time()))
    assert [tick(), tick()] == [["oom"], []]
    append("run", 121, loss=LOSS[120:200])
    assert tick("run", "--until", 200) == ["finished"]
