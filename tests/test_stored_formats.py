"""Files that an earlier release wrote still mean what they meant. See data/version-1/README.md."""

import hashlib
import json
import shutil
from pathlib import Path

import pytest
import yaml

from samestep.monitor import user_config
from samestep.project import load_project
from samestep.userdirs import config_dir, state_dir
from support.logs import write
from support.loopback import Reply, serving

STORED = Path(__file__).parent / "data" / "version-1"


@pytest.fixture(autouse=True)
def project(tmp_path):
    shutil.copytree(STORED / "project", tmp_path, dirs_exist_ok=True)


def test_the_settings_that_setup_wrote(cli):
    result = cli.json("compare", "runs/wide.csv")
    row = result["rows"][0]
    assert (result["axis"], row["metric"], row["role"]) == ("step", "val_acc", "target")
    assert (row["baseline"]["name"], row["baseline"]["value"]) == ("base", 0.6514)


def test_the_settings_that_the_manual_showed():
    shutil.copy(STORED / "documented.yaml", "samestep.yaml")
    assert load_project().settings == yaml.safe_load((STORED / "documented.yaml").read_bytes())


def test_the_users_config(cli):
    config_dir().mkdir(parents=True)
    shutil.copy(STORED / "config.yaml", config_dir())
    assert cli.json("setup")["gate"] == "warn"
    assert user_config.stored() == {
        "NOTIFICATION_EMAIL": "me@example.org",
        "SMTP_HOST": "127.0.0.1",
        "SMTP_FROM": "lab@example.org",
    }


def watch_file(ending):
    key = hashlib.sha256(bytes(Path("runs/wide.csv").resolve())).hexdigest()[:24]
    return state_dir() / "watch" / f"{key}.{ending}"


def test_watch_sends_the_alert_that_it_owed_and_does_not_find_it_again(cli, monkeypatch):
    write(watch_file("json"), (STORED / "watch/state.json").read_text())
    with Path("runs/wide.csv").open("a") as log:
        log.write("410,0.630,0.7480\n")
    sent = []
    with serving(lambda call: sent.append(call.fields["text"]) or Reply(b"ok")) as url:
        monkeypatch.setenv("SLACK_WEBHOOK_URL", url)
        result = cli.json("watch", "--once", "runs/wide.csv", "--until", 600)
    assert (result["events"], result["warnings"]) == ([], [])
    (text,) = sent
    assert "spike at step 300" in text


def test_watch_remembers_a_run_that_is_now_out_of_reach(cli):
    (then,) = json.loads((STORED / "watch/members.runs").read_text())
    now = str(Path("runs/wide.csv").resolve())
    write(watch_file("runs"), (STORED / "watch/members.runs").read_text().replace(then, now))
    Path(now).unlink()
    (run,) = cli.json("watch", "--once", "runs/wide.csv")["runs"]
    assert (run["address"], run["state"]) == (now, "unreachable")


@pytest.mark.parametrize(
    ("reply", "codes"),
    [
        ("At step 400, wide has val_acc 0.7444 against 0.6514 for base.", []),
        ("At step 400, wide has val_acc 0.7444 against 0.6872 for base.", ["wrong-number"]),
    ],
)
def test_a_receipt(cli, reply, codes):
    shutil.copytree(STORED / "sessions", state_dir() / "sessions")
    result = cli.json("check", write("reply.md", reply), "--session", "one", status=len(codes))
    assert (result["receipts"], [item["code"] for item in result["violations"]]) == (1, codes)


def test_the_json_that_fetch_printed_is_a_run(cli):
    saved = json.loads(Path("wide.json").read_text())
    read = cli.json("fetch", "wide.json")["metrics"]
    for key, series in saved["metrics"].items():
        assert (read[key]["step"], read[key]["value"]) == (series["step"], series["value"])


@pytest.mark.parametrize(
    ("table", "sources", "right", "wrong"),
    [
        ("curves.tex", ["runs"], "0.6514", "0.6872"),
        ("curves.md", ["runs"], "0.6514", "0.6872"),
        ("scores.tex", ["new.csv", "old.csv"], "0.75", "0.85"),
    ],
)
def test_an_exported_table_verifies_and_may_be_replaced(cli, table, sources, right, wrong):
    assert cli.json("verify", table, *sources, "--strict")["mismatches"] == []
    write(table, Path(table).read_text(encoding="utf-8").replace(right, wrong))
    (mismatch,) = cli.json("verify", table, *sources, status=1)["mismatches"]
    assert mismatch["logged"] == pytest.approx(float(right))
    cli.text("compare", "runs/wide.csv", "--table", table)
