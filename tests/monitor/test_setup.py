import os
import pty
import subprocess
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from samestep.gate import modes
from samestep.monitor import user_config
from samestep.monitor.yaml_edits import edited
from support.stores import fingerprint
from support.trainings import append, falling

SETTINGS = Path("samestep.yaml")


@pytest.fixture(autouse=True)
def project():
    append("runs/base", loss=falling(20), val_acc=1 / falling(20))


def test_alone_it_shows_what_is_there_and_missing_and_writes_nothing(cli):
    before = fingerprint(".")
    document = cli.json("setup")
    assert document["metrics"] == {"target": ["val_acc"], "proxy": ["loss"]}
    assert [item["code"] for item in document["missing"]] == ["no-baseline"]
    assert "runs/base" in cli.text("setup")
    assert fingerprint(".") == before and not user_config.path().exists()


def test_it_records_the_project_and_is_safe_to_run_twice(cli):
    flags = ("--baseline", Path("runs/base").absolute(), "--axis", "step", "--target", "val_acc")
    assert cli.json("setup", *flags)["written"] == [str(SETTINGS.absolute())]
    assert (
        SETTINGS.read_text() == "version: 1\nbaseline: runs/base\naxis: step\ntarget: [val_acc]\n"
    )
    assert cli.json("setup", *flags)["written"] == []


def test_the_users_edits_stay(cli, monkeypatch):
    mine = (
        "\ufeff# mine\r\naxis: epoch  # why\r\ntarget:\r\n  - a\r\n  - b\r\n\r\n# kept\r\ngate: off"
    )
    SETTINGS.write_bytes(mine.encode())
    monkeypatch.chdir("runs")
    cli.text("setup", "--baseline", "base", "--axis", "step", "--target", "val_acc")
    assert Path("..", SETTINGS).read_bytes().decode() == (
        "\ufeff# mine\r\naxis: step  # why\r\ntarget: [val_acc]\r\n\r\n# kept\r\ngate: off\r\n"
        "baseline: runs/base\r\n"
    )


@given(st.text(st.characters(exclude_categories=["Cs"]), min_size=1), st.booleans())
def test_any_text_is_written_as_itself(text, there):
    SETTINGS.write_text("a: |\n  x\nkey:\nz: 1\n" if there else "a: |\n  x\nz: 1\n")
    assert yaml.safe_load(edited(SETTINGS, {"key": text})) == {"a": "x\n", "key": text, "z": 1}


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (("--baseline", "./runs/bsae"), "bsae"),
        (("--baseline", "runs/base", "--target", "val_ac"), "val_acc"),
        (("--set", "NOTIFICATION_EMAIL=nobody"), "NOTIFICATION_EMAIL"),
        (("--set", "SMTP_PASSWORD=hunter2"), "--ask"),
        (("--save-env",), "nothing to save"),
        (("--ask",), "terminal"),
    ],
)
def test_a_mistake_is_refused_and_nothing_is_written(cli, flags, said):
    message = cli.error("setup", *flags)
    assert said in message and "hunter2" not in message
    assert not SETTINGS.exists() and not user_config.path().exists()


def test_a_layout_that_cannot_be_edited_is_left_alone(cli):
    SETTINGS.write_text("{axis: step}")
    assert "by hand" in cli.error("setup", "--baseline", "runs/base")
    assert SETTINGS.read_text() == "{axis: step}"


def test_targets_are_saved_privately_and_tested_when_asked(cli, slack, monkeypatch):
    shown = cli.text("setup", "--save-env", "--gate", "off")
    assert user_config.path().stat().st_mode & 0o777 == 0o600
    assert modes.choose(Path.cwd()) == "off"
    assert "s3cret" not in shown and not slack.calls and not SETTINGS.exists()
    monkeypatch.delenv("SLACK_WEBHOOK_URL")
    user_config.path().chmod(0o644)
    assert "config-readable" in cli.text("setup", "--test")
    assert slack.titles == ["samestep: test message"]
    assert cli.json("setup", "--forget", "slack", "--test", status=1)["targets"] == []
    assert user_config.path().read_text() == "version: 1\ngate: 'off'\n"


def test_a_new_topic_is_made_once_and_never_shown(cli, ntfy_server):
    flags = ("--new-topic", "--set", f"NTFY_SERVER={ntfy_server}", "--test")
    shown = cli.text("setup", *flags)
    topic = user_config.stored()["NTFY_TOPIC"]
    assert len(topic) > 30 and topic not in shown and "ntfy: sent" in shown
    assert cli.json("setup", *flags)["written"] == []


def test_a_terminal_is_asked_for_secrets_without_echo(cli):
    ours, theirs = pty.openpty()
    words = [*cli.argv, "setup", "--ask"]
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    url, seen = "http://127.0.0.1/s3cret", b""
    with subprocess.Popen(words, start_new_session=True, **streams) as process:
        for prompt, answer in (("NTFY_TOPIC", ""), ("WEBHOOK_URL", url), ("EMAIL", "")):
            while f"{prompt}:".encode() not in seen:
                seen += os.read(ours, 4096)
            os.write(ours, f"{answer}\n".encode())
        while b"Stop hook" not in seen:
            seen += os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    assert process.returncode == 0 and b"s3cret" not in seen
    assert user_config.stored() == {"SLACK_WEBHOOK_URL": url}
