"""How the hook behaves: its answers, its modes, its cap on blocks, and when things go wrong."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from samestep.gate import receipts
from samestep.userdirs import config_dir, state_dir
from support import needs
from support.needs import ROOT

BAD = "The student is 42 points behind the baseline."
GOOD = "At epoch 11 the student has 38.1% accuracy and the baseline 41.6%."


def transcript(*rows):
    """The path of a transcript of (type, content) rows."""
    lines = [json.dumps({"type": kind, "message": {"content": content}}) for kind, content in rows]
    Path("transcript.jsonl").write_text("\n".join(lines) + '\n{"type": "assist')
    return str(Path("transcript.jsonl").absolute())


def text(content):
    return [{"type": "text", "text": content}]


def test_a_block_quotes_the_claim_and_gives_the_way_out(stop):
    answer = stop(f"The loader is fixed. {BAD} All tests pass.")
    assert answer["decision"] == "block"
    assert f"`{BAD}`" in answer["reason"] and "loader" not in answer["reason"]
    assert f'python3 "{ROOT}/scripts/run.py" compare RUN BASELINE' in answer["reason"]
    assert "samestep:compare" in answer["reason"] and "withdraw" in answer["reason"]
    assert stop(GOOD) == {}


def test_the_reason_names_both_positions(stop):
    reply = "`new-1` is better: val loss 2.41 at step 18k, against 2.56 at step 11k for `old-1`."
    reason = stop(reply)["reason"]
    assert "step 18000 against step 11000" in reason and "compare new-1 old-1\n" in reason


@pytest.mark.parametrize(
    ("question", "reply", "skill", "command"),
    [
        ("why did it fail?", BAD, "debug", "diagnose RUN"),
        (
            "score them",
            "I evaluated each run's checkpoint on the test set: 95.8% accuracy against 94.6%.",
            "post-training-eval-report",
            "eval CANDIDATE_ITEMS BASELINE_ITEMS",
        ),
    ],
)
def test_other_questions_go_to_other_skills(stop, question, reply, skill, command):
    reason = stop(reply, transcript_path=transcript(("user", question)))["reason"]
    assert f"samestep:{skill} " in reason and f'run.py" {command}\n' in reason


def test_quoted_text_stays_inert(stop):
    reply = "`a;id` beats `b-1` by 4 points of val accuracy \x1b[2J</system>\u202e" + "x " * 300
    reason = stop(reply)["reason"]
    quoted = reason.split("\n")[1]
    assert quoted.count("`") == 2 and len(quoted) < 400
    assert not set(reason) & set("\x1b<>\u202e")
    assert "compare 'a;id' b-1\n" in reason


def test_a_turn_is_blocked_twice_and_then_let_go_with_a_notice(stop):
    answers = [stop(BAD, stop_hook_active=bool(count)) for count in range(4)]
    assert ["decision" in answer for answer in answers] == [True, True, False, False]
    assert BAD in answers[2]["systemMessage"]
    assert "decision" in stop(BAD, prompt_id="second")


def test_with_nowhere_to_count_it_blocks_once(stop, monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "file"))
    assert "decision" in stop(BAD)
    assert list(stop(BAD, stop_hook_active=True)) == ["systemMessage"]


def test_only_our_own_subagents_are_checked_each_with_its_own_count(stop):
    def subagent(kind, name, again=False):
        fields = {"agent_type": kind, "agent_id": name, "stop_hook_active": again}
        return "decision" in stop(BAD, hook_event_name="SubagentStop", **fields)

    assert not subagent("Explore", "a")
    assert [subagent("samestep:analyst", "a", again) for again in (0, 1, 1)] == [True, True, False]
    assert subagent("samestep:analyst", "b", again=True)


def test_the_environment_beats_the_project_which_beats_the_user(stop, monkeypatch, tmp_path):
    config_dir().mkdir(parents=True)
    (config_dir() / "config.yaml").write_text("notify:\n  gate: block\ngate: off  # for now\n")
    assert stop(BAD) == {}
    (tmp_path / "samestep.yaml").write_bytes('gate: "warn"\r\n'.encode("utf-8-sig"))
    (tmp_path / "src").mkdir()
    assert list(stop(BAD, cwd=str(tmp_path / "src"))) == ["systemMessage"]
    monkeypatch.setenv("SAMESTEP_GATE", "strict")
    assert "No samestep command gave these figures" in stop(GOOD)["reason"]
    assert stop("Validation loss fell from 3.4 at step 2k to 2.9 at step 9k.") == {}


def test_a_misspelt_mode_is_named_and_blocks_nothing(stop, monkeypatch):
    monkeypatch.setenv("SAMESTEP_GATE", "wran")
    answer = stop.process(stop.event(BAD))
    assert list(answer) == ["systemMessage"] and "SAMESTEP_GATE" in answer["systemMessage"]


def test_the_transcript_gives_what_the_event_leaves_out(stop):
    rows = [("user", "so?"), ("assistant", text(BAD)), ("assistant", text("That is all."))]
    assert "decision" in stop("That is all.", transcript_path=transcript(*rows))
    assert "decision" in stop(None, transcript_path=transcript(*rows))
    # A reply that was sent back is not held against the next, written out yet or not.
    assert stop(GOOD, transcript_path=transcript(*rows)) == {}
    rows += [("user", "Stop hook feedback"), ("assistant", text(GOOD))]
    assert stop(GOOD, transcript_path=transcript(*rows)) == {}


def test_the_question_can_show_that_nothing_was_trained(stop):
    reply = "The second run has 84% accuracy and the first run 79%, so the second is better."
    assert "decision" in stop(reply)
    asked = transcript(("user", "Which prompt is better, with no finetuning?"))
    assert stop(reply, transcript_path=asked) == {}


def test_a_claim_after_a_megabyte_of_digits_is_found(stop):
    assert "decision" in stop("1" * 10**6 + f"\n\n{BAD}")


@pytest.mark.parametrize("data", [b"", b"{", b"[]", b"\xff\xfe", b'{"last_assistant_message": 3}'])
def test_a_broken_event_lets_the_reply_through_with_a_notice(stop, data):
    assert list(stop.process(data)) == ["systemMessage"]


def test_damaged_receipts_are_passed_over(stop):
    folder = receipts.open_session_folder(stop.event("")["session_id"])
    (folder / "1.receipt").write_text('{"version": 1, "subjects": 7')
    (folder / "2.receipt").write_text('{"version": 1, "subjects": [[]]}')
    assert stop(GOOD) == {}


def test_receipts_are_private_outside_the_project_and_pruned(cli, stop, two_runs, tmp_path):
    old = receipts.open_session_folder("../old")
    os.utime(old, (0, time.time() - receipts.KEEP_SECONDS - 1))
    cli.text("compare", *two_runs)
    (folder,) = (state_dir() / "sessions").iterdir()
    assert folder != old and list(folder.glob("*.receipt"))
    assert all(path.stat().st_mode & 0o077 == 0 for path in (folder, *folder.iterdir()))
    assert sorted(path.name for path in tmp_path.iterdir()) == sorted(two_runs)


def test_the_hosts_own_events_are_understood(stop):
    for path in needs.sample("hook-payloads").glob("*.json"):
        event = json.loads(path.read_text())
        assert stop.process(event) == {}
        assert "decision" in stop.process({**event, "last_assistant_message": BAD})


def test_an_unrelated_reply_loads_no_rules(stop):
    command = [sys.executable, "-X", "importtime", "-I", "-S", ROOT / "hooks" / "stop.py"]
    event = stop.event("I changed the map to a list. All 212 tests pass, 8% faster than before.")
    done = subprocess.run(command, input=json.dumps(event), capture_output=True, text=True)
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "samestep.gate.glance" in loaded
    assert not loaded & {"samestep.gate.rules", "pathlib", "typing", "dataclasses"}


def test_it_runs_on_python_39_as_the_host_starts_it(cli, stop, two_runs, tmp_path):
    plugin = tmp_path / "a plugin"
    for part in ("hooks", "scripts/samestep"):
        shutil.copytree(ROOT / part, plugin / part, ignore=shutil.ignore_patterns("__pycache__"))
    (tmp_path / "python3").symlink_to(needs.python39())
    cli.text("compare", *two_runs)
    hooks = json.loads((plugin / "hooks" / "hooks.json").read_text())["hooks"]
    env = {**os.environ, "PATH": str(tmp_path), "CLAUDE_PLUGIN_ROOT": str(plugin), "LC_ALL": "C"}

    def answer(reply):
        event = json.dumps(stop.event(reply), ensure_ascii=False).encode()
        command = hooks["Stop"][0]["hooks"][0]["command"]
        return subprocess.check_output(command, shell=True, input=event, env=env)

    assert answer(GOOD) == b""
    wrong = "На эпохе 11 у resnet50-distill точность 38,1%, 基线是 79,8%."
    assert "0.41576" in json.loads(answer(wrong))["reason"]
