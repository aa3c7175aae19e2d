import email
import email.policy
import io
import json
import os
import ssl
import subprocess
import sys
import time

import pytest
from aiosmtpd.smtp import AuthResult
from hypothesis import given, settings
from hypothesis import strategies as st

from samestep.monitor import user_config
from samestep.monitor.notifiers import Message, web
from support import needs
from support.loopback import Reply, refusing, serving

TITLE = "Läuft: 学習が終了 🎉"
BODY = "Потеря = 0.5\nالسطر الثاني $(touch made) `id` \\n\n.\nend"


def notify(cli, title="t", message="m", status=0):
    document = cli.json("notify", "--title", title, "--message", message, status=status)
    return {delivery["target"]: delivery for delivery in document["deliveries"]}


def save(text):
    user_config.path().parent.mkdir(parents=True, exist_ok=True)
    user_config.path().write_text(text)


def test_the_script_delivers_any_language_whole_to_every_target(ntfy, slack, smtp, tmp_path):
    inbox = smtp()
    (tmp_path / "link.sh").symlink_to(needs.ROOT / "scripts" / "notify.sh")
    done = subprocess.run(
        [tmp_path / "link.sh"],
        input=json.dumps({"title": TITLE, "message": BODY}, ensure_ascii=False).encode(),
        env={**os.environ, "SAMESTEP_PYTHON": sys.executable, "LC_ALL": "C"},
        capture_output=True,
    )
    assert done.returncode == 0, done.stderr
    assert ntfy() == [(TITLE, BODY)]
    assert slack.texts == [f"*{TITLE}*\n{BODY}"]
    assert slack.calls[0].path == "/hooks/s3cretpath"
    assert inbox.mails[0]["Subject"] == TITLE
    assert inbox.mails[0].get_content().splitlines() == BODY.splitlines()
    assert not (tmp_path / "made").exists()


def test_a_long_message_reaches_ntfy_in_parts(cli, ntfy):
    body = '損"失\\' * 1500
    notify(cli, "long", body)
    assert len(ntfy()) > 1
    assert "".join(message for _, message in ntfy()) == body


@settings(max_examples=20)
@given(st.text(min_size=1, max_size=30), st.integers(1, 900))
def test_parts_fit_and_add_up_to_the_message(text, times):
    parts = web.ntfy_parts(Message("t", text * times))
    assert "".join(part.body for part in parts) == text * times
    assert all(len(part.body.encode()) < 4096 for part in parts)


def test_ntfy_gets_its_token(cli, guarded_ntfy, monkeypatch):
    address, token = guarded_ntfy
    monkeypatch.setenv("NTFY_SERVER", address)
    monkeypatch.setenv("NTFY_TOPIC", f"{address}/runs")
    assert "403" in notify(cli, status=1)["ntfy"]["error"]
    monkeypatch.setenv("NTFY_TOKEN", token)
    assert notify(cli)["ntfy"]["ok"]


def test_slack_text_mentions_nobody(cli, slack):
    notify(cli, "<!channel> R&D", "<@U123> @here me@all.org")
    assert slack.texts == ["*&lt;!channel&gt; R&amp;D*\n&lt;@U123&gt; @\u200bhere me@all.org"]


@pytest.mark.parametrize(
    "title", ["x\r\nBcc: other@example.org", "=?utf-8?q?x=0D=0ABcc:_other@example.org?="]
)
def test_a_title_cannot_add_a_mail_header(cli, smtp, title):
    inbox = smtp()
    notify(cli, title)
    assert inbox.recipients == [["me@example.org"]]
    assert inbox.mails[0]["Bcc"] is None
    assert "other@example.org" in inbox.mails[0]["Subject"]


@pytest.mark.parametrize("address", ["-oQ@example.org", "a@example.org\nBcc: b@example.org", ","])
def test_a_bad_address_is_refused(cli, smtp, monkeypatch, address):
    inbox = smtp()
    monkeypatch.setenv("NOTIFICATION_EMAIL", address)
    assert "NOTIFICATION_EMAIL" in notify(cli, status=1)["email"]["error"]
    assert not inbox.mails


@pytest.fixture
def certificate(tmp_path):
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test "
    request += "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem"
    subprocess.run([needs.program("openssl"), *request.split()], check=True, capture_output=True)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain("cert.pem", "key.pem")
    return context


@pytest.mark.filterwarnings("ignore:Session.login_data", "ignore:Requiring AUTH")
@pytest.mark.parametrize(("security", "password"), [("", "hunter2"), ("tls", "pässwörd")])
def test_mail_logs_in_over_verified_tls(cli, smtp, certificate, monkeypatch, security, password):
    def check(server, session, envelope, mechanism, login):
        return AuthResult(success=login.password == password.encode(), handled=False)

    options = {"tls_context": certificate, "require_starttls": True}
    if security:
        options = {"ssl_context": certificate, "auth_require_tls": False}
    inbox = smtp(authenticator=check, auth_required=True, **options)
    monkeypatch.setenv("SMTP_SECURITY", security)
    monkeypatch.setenv("SMTP_USER", "me")
    monkeypatch.setenv("SMTP_PASSWORD", f"not-{password}")
    assert "not trusted" in notify(cli, status=1)["email"]["error"]
    monkeypatch.setenv("SSL_CERT_FILE", "cert.pem")
    assert "login was refused" in notify(cli, status=1)["email"]["error"]
    monkeypatch.setenv("SMTP_PASSWORD", password)
    notify(cli)
    assert len(inbox.mails) == 1


def test_a_password_is_not_sent_without_tls(cli, smtp, monkeypatch):
    logins = []
    smtp(authenticator=lambda *sent: logins.append(sent), auth_require_tls=False)
    monkeypatch.setenv("SMTP_USER", "me")
    monkeypatch.setenv("SMTP_PASSWORD", "hunter2")
    assert "STARTTLS" in notify(cli, status=1)["email"]["error"]
    assert not logins


@pytest.mark.parametrize("name", ["sendmail", "mail"])
def test_the_local_mailer_is_used_without_a_server(cli, tmp_path, monkeypatch, name):
    (tmp_path / name).write_text('#!/bin/sh\nprintf "%s\\n" "$@" > words\n/bin/cat > given\n')
    (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("NOTIFICATION_EMAIL", "A <a@example.org>, b@example.org")
    notify(cli, TITLE, "~!text")
    words, data = (tmp_path / "words").read_text().splitlines(), (tmp_path / "given").read_bytes()
    assert words[-2:] == ["a@example.org", "b@example.org"]
    if name == "mail":
        assert (words[:2], data) == (["-s", TITLE], b" ~!text")
    else:
        assert email.message_from_bytes(data, policy=email.policy.default)["Subject"] == TITLE


def test_one_failing_target_does_not_stop_the_others_and_no_secret_is_shown(
    cli, slack, monkeypatch
):
    with refusing() as closed:
        monkeypatch.setenv("NTFY_SERVER", closed)
        monkeypatch.setenv("NTFY_TOPIC", "s3cret-topic")
        monkeypatch.setenv("NTFY_TOKEN", "s3cret-token")
        outcome = cli("notify", "--message", "m")
        assert (outcome.status, slack.texts) == (1, ["m"])
        assert "ntfy: FAILED after 3 attempts" in outcome.out
        for url in (f"{closed}/s3cret", "s3cret", f"{closed}\n/s3cret"):
            monkeypatch.setenv("SLACK_WEBHOOK_URL", url)
            outcome = cli("notify", "--message", "m")
            assert "slack: FAILED" in outcome.out
            assert "s3cret" not in outcome.out + outcome.err


def test_only_passing_failures_are_tried_again(cli, slack):
    slack.answers = [Reply(status=503), Reply(status=429, headers={"Retry-After": 0})]
    assert notify(cli)["slack"]["attempts"] == 3
    slack.status = 404
    assert notify(cli, status=1)["slack"]["attempts"] == 1
    assert len(slack.texts) == 1


def test_a_silent_server_is_given_up_on(cli, slack, monkeypatch):
    monkeypatch.setenv("NOTIFICATION_TIMEOUT", "0.05")
    slack.on_call = lambda: time.sleep(1)
    assert "no answer" in notify(cli, status=1)["slack"]["error"]


def test_a_redirect_is_not_followed(cli, slack, monkeypatch):
    with serving(lambda call: Reply(status=307, headers={"Location": slack.url})) as address:
        monkeypatch.setenv("SLACK_WEBHOOK_URL", address)
        assert "redirect" in notify(cli, status=1)["slack"]["error"]
    assert not slack.calls


def test_no_target_is_a_failure_and_the_project_cannot_name_one(cli, slack, monkeypatch, tmp_path):
    monkeypatch.delenv("SLACK_WEBHOOK_URL")
    (tmp_path / "samestep.yaml").write_text(f"slack_webhook_url: {slack.url}\n")
    (tmp_path / ".env").write_text(f"SLACK_WEBHOOK_URL={slack.url}\n")
    document = cli.json("notify", "--message", "m", status=1)
    assert [warning["code"] for warning in document["warnings"]] == ["no-target"]
    assert not slack.calls


def test_a_saved_token_stays_with_its_server(cli, monkeypatch):
    calls = []

    def answer(call):
        calls.append((call.fields["topic"], call.headers.get("authorization")))
        return {}

    with serving(answer) as own, serving(answer) as other:
        save(f"version: 1\ngate: off\nntfy_server: {own}\nntfy_topic: 007\nntfy_token: tk_x\n")
        notify(cli)
        monkeypatch.setenv("NTFY_SERVER", other)
        notify(cli)
    assert calls == [("007", "Bearer tk_x"), ("007", None)]


@pytest.mark.parametrize("text", ["ntfy_token: 's3cret\n", "- s3cret", "version: 2"])
def test_a_damaged_config_is_reported_and_the_environment_still_works(
    cli, slack, monkeypatch, text
):
    save(text)
    monkeypatch.setenv("NTFY_TOPIC", "its-server-may-be-in-the-file")
    outcome = cli("notify", "--message", "m")
    assert (outcome.status, slack.texts) == (1, ["m"])
    assert "config.yaml" in outcome.err
    assert "s3cret" not in outcome.out + outcome.err
    assert "ntfy:" not in outcome.out


@pytest.mark.parametrize("data", [b"", b"{", b"[1]", b"{}", b'{"message": {}}', b"\xff\xff\xff"])
def test_bad_input_says_what_is_expected(cli, slack, monkeypatch, data):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
    assert '{"title"' in cli.error("notify")
    assert not slack.calls


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_json_as_windows_saves_it(cli, slack, monkeypatch, encoding):
    data = '{"title": "é", "message": "a\nb"}'.encode(encoding)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
    cli.text("notify")
    assert slack.texts == ["*é*\na\nb"]
