import functools
import json
import os
import signal
import socket
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from samestep.cli import app
from samestep.project import validator
from support.needs import ROOT

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# Set on import, before any tracker's client reads it, and inherited by every child process.
_USERS_OWN = (
    "WANDB_",
    "MLFLOW_",
    "NEPTUNE_",
    "TRACKIO_",
    "DATABRICKS_",
    "NTFY_",
    "SLACK_",
    "SMTP_",
)
for _name in list(os.environ):
    if _name.startswith((*_USERS_OWN, "NOTIFICATION_", "CLAUDE", "ANTHROPIC_", "SAMESTEP_GATE")):
        del os.environ[_name]
os.environ.update(
    DO_NOT_TRACK="1",
    GRADIO_ANALYTICS_ENABLED="False",
    HF_HUB_DISABLE_TELEMETRY="1",
    HF_HUB_OFFLINE="1",
    MLFLOW_DISABLE_TELEMETRY="true",
    OPENBLAS_NUM_THREADS="1",
    PYTHONPATH=str(ROOT / "scripts"),
    SAMESTEP_TRACEBACK="1",  # so that a crash is never taken for a refusal
    TRACKIO_RECORD_PROVENANCE="0",
    WANDB_ERROR_REPORTING="false",
    WANDB_SILENT="true",
)

# A background job ignores Ctrl-C, and would pass that on to the processes under test.
signal.signal(signal.SIGINT, signal.default_int_handler)

_validator = functools.cache(validator)
# Files that take long. Started first, they do not keep one worker busy after the others are done.
_LONG = (
    "tests/plugin/test_installs.py",
    "tests/sources/test_mlflow_stores.py",
    "tests/evals/test_report.py",
    "tests/faults/",
    # Not sooner: its sandbox cannot save bytecode, and needs what the tests above compile.
    "tests/plugin/",
)


@pytest.fixture(scope="session", autouse=True)
def only_loopback_resolves():
    """A client that turns to its default host, from this process, finds no such host."""
    resolve = socket.getaddrinfo

    def resolve_loopback(host, *rest, **options):
        if host not in (None, "127.0.0.1", "::1", "localhost", b"localhost"):
            raise socket.gaierror(socket.EAI_NONAME, f"tests may not reach {host}")
        return resolve(host, *rest, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(socket, "getaddrinfo", resolve_loopback)
        yield


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: [*map(item.nodeid.startswith, _LONG), True].index(True))


@pytest.fixture(scope="session")
def homes(tmp_path_factory):
    return tmp_path_factory.mktemp("homes")


@pytest.fixture(autouse=True)
def private_home(tmp_path, homes, monkeypatch):
    """Each test works in its own `tmp_path`, with samestep's user folders elsewhere."""
    home = Path(tempfile.mkdtemp(dir=homes))
    for name in ("CACHE", "CONFIG", "STATE"):
        monkeypatch.setenv(f"XDG_{name}_HOME", str(home / name.lower()))
    monkeypatch.setenv("MPLCONFIGDIR", str(homes / "matplotlib"))
    monkeypatch.chdir(tmp_path)
    return home


@dataclass
class Outcome:
    status: int
    out: str
    err: str


class Cli:
    """Runs `samestep` in this process."""

    # For tests that need a process of its own.
    argv = (sys.executable, "-m", "samestep")

    def __init__(self, capsys):
        self._capsys = capsys

    def __call__(self, *arguments):
        self._capsys.readouterr()
        status = app.run([str(argument) for argument in arguments])
        return Outcome(status, *self._capsys.readouterr())

    def text(self, *arguments):
        """The Markdown of a command that succeeds, which must fit a model's context."""
        outcome = self(*arguments)
        assert outcome.status == 0, outcome.err
        assert len(outcome.out) < 8000
        return outcome.out

    def json(self, name, *arguments, status=0):
        """The JSON of a command, which must fit its published schema."""
        outcome = self(name, "--json", *arguments)
        assert outcome.status == status, outcome.err
        document = json.loads(outcome.out, parse_constant=pytest.fail)
        _validator(name if status != 2 else "error").validate(document)
        return document

    def error(self, *arguments):
        """The message of a command that refuses its input."""
        outcome = self(*arguments)
        assert outcome.status == 2, outcome.out
        return outcome.err


@pytest.fixture
def cli(capsys):
    return Cli(capsys)
