"""Notification servers on loopback: a real ntfy, a real SMTP server and a stand-in for Slack."""

import email
import email.policy
import itertools
import json
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager

import httpx
import pytest
from aiosmtpd.controller import Controller

from samestep.monitor import notifiers
from support import needs
from support.loopback import Reply, refusing, serving

_topics = itertools.count()


@pytest.fixture(autouse=True)
def nothing_leaves_this_machine(monkeypatch):
    """Whatever a test forgets to set, the default ntfy server is a closed port of our own."""
    monkeypatch.setattr(notifiers, "PAUSES", (0.01, 0.01))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with refusing() as address:
        monkeypatch.setattr(notifiers.web, "PUBLIC_NTFY", address)
        yield


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def running_ntfy(folder, *settings):
    port = free_port()
    address = f"http://127.0.0.1:{port}"
    lines = [f'listen-http: "127.0.0.1:{port}"', "visitor-request-limit-burst: 9999", *settings]
    (folder / "server.yml").write_text("\n".join(lines))
    words = [needs.program("ntfy"), "serve", "--config", folder / "server.yml"]
    with subprocess.Popen(words, env={}, stderr=subprocess.DEVNULL) as server:
        try:
            for _ in range(600):
                try:
                    socket.create_connection(("127.0.0.1", port)).close()
                    break
                except OSError:
                    assert server.poll() is None
                    time.sleep(0.05)
            yield address
        finally:
            server.kill()


@pytest.fixture(scope="session")
def ntfy_server(tmp_path_factory):
    with running_ntfy(tmp_path_factory.mktemp("ntfy")) as address:
        yield address


@pytest.fixture
def guarded_ntfy(tmp_path):
    """The address of a server that only lets one token in, and that token."""
    token = "tk_" + "a1" * 14 + "b"
    unused_password = "$2a$10$" + "a" * 53
    with running_ntfy(
        tmp_path,
        f"auth-file: {tmp_path / 'users.db'}",
        "auth-default-access: deny-all",
        f'auth-users: ["me:{unused_password}:admin"]',
        f'auth-tokens: ["me:{token}"]',
    ) as address:
        yield address, token


@pytest.fixture
def ntfy(ntfy_server, monkeypatch):
    """Makes ntfy a target. Call it for the (title, message) pairs that have arrived."""
    topic = f"topic-{next(_topics)}"
    monkeypatch.setenv("NTFY_SERVER", ntfy_server)
    monkeypatch.setenv("NTFY_TOPIC", topic)

    def received():
        lines = httpx.get(f"{ntfy_server}/{topic}/json?poll=1").content.splitlines()
        return [(item.get("title", ""), item["message"]) for item in map(json.loads, lines)]

    return received


class Slack:
    """`answers` are used up first; after them it answers with `status`."""

    def __init__(self):
        self.calls, self.texts, self.answers, self.status = [], [], [], 200
        self.on_call = lambda: None

    def __call__(self, call):
        self.on_call()
        self.calls.append(call)
        reply = self.answers.pop(0) if self.answers else Reply(b"ok", self.status)
        if reply.status == 200:
            self.texts.append(call.fields["text"])
        return reply

    @property
    def titles(self):
        return [text.split("\n")[0].strip("*") for text in self.texts]


@pytest.fixture
def slack(monkeypatch):
    hook = Slack()
    with serving(hook) as address:
        hook.url = f"{address}/hooks/s3cretpath"
        monkeypatch.setenv("SLACK_WEBHOOK_URL", hook.url)
        yield hook


class Inbox:
    def __init__(self):
        self.mails, self.recipients = [], []

    async def handle_DATA(self, server, session, envelope):
        self.mails.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        self.recipients.append(envelope.rcpt_tos)
        return "250 OK"


@pytest.fixture
def smtp(monkeypatch):
    """Call it with aiosmtpd's options to make email a target; it returns the inbox."""
    with ExitStack() as stack:

        def start(**options):
            inbox, port = Inbox(), free_port()
            server = Controller(
                inbox, "127.0.0.1", port, server_hostname="test", ready_timeout=30, **options
            )
            server.start()
            stack.callback(server.stop)
            monkeypatch.setenv("NOTIFICATION_EMAIL", "me@example.org")
            monkeypatch.setenv("SMTP_HOST", "127.0.0.1")
            monkeypatch.setenv("SMTP_PORT", str(port))
            return inbox

        yield start
