"""The real Claude Code, talking to a scripted model.

    session = Claude(tmp_path).ask("/compare a b", [helper("compare", "compare a b"), "A reply."])
    assert not session.denied and not session.blocks

It is the project's own npm install, with an empty environment, a throwaway home, a made-up key
and a network namespace that holds nothing but loopback. A script proves wiring, not judgement.
"""

import contextlib
import functools
import json
import os
import signal
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from support.needs import ROOT, missing, npm_program, program

_TIMEOUT_SECONDS = 180


def tool(name, **arguments):
    """A scripted turn that calls a tool. A plain string is a turn of text; a list holds both."""
    return {"name": name, "input": arguments}


def bash(command):
    return tool("Bash", command=command)


def helper(skill, arguments, plugin=ROOT):
    """A call of the launcher, spelt as that skill tells the model to spell it."""
    return bash(f'python3 "{plugin}/skills/{skill}/scripts/run.py" {arguments}')


@dataclass
class Session:
    status: int
    out: str
    err: str
    requests: list  # the body of each request that asked the model for a turn
    unused: list  # scripted turns that were never asked for

    @functools.cached_property
    def events(self):
        """Claude Code's stream-json output."""
        return [json.loads(line) for line in self.out.split("\n") if line.startswith("{")]

    def _events(self, kind, subtype=None):
        return [e for e in self.events if e["type"] == kind and subtype in (None, e.get("subtype"))]

    @property
    def loaded(self):
        """What the session started with: `plugins`, `skills`, `agents`, `slash_commands`."""
        return self._events("system", "init")[0]

    @property
    def reply(self):
        """The final answer."""
        return self._events("result")[-1]["result"]

    @property
    def denied(self):
        """The tool calls that would have asked the user for permission."""
        return self._events("result")[-1]["permission_denials"]

    @property
    def tool_outputs(self):
        """The text that each tool call gave back to the model."""
        blocks = [b for event in self._events("user") for b in event["message"]["content"]]
        return [_text(b) for b in blocks if isinstance(b, dict) and b["type"] == "tool_result"]

    @property
    def hooks(self):
        """Each run of a hook: `hook_event`, `stdout`, `stderr`, `exit_code`."""
        return self._events("system", "hook_response")

    @property
    def blocks(self):
        """The reason of each reply that a hook sent back."""
        said = [json.loads(hook["stdout"]) for hook in self.hooks if hook["stdout"].startswith("{")]
        return [answer["reason"] for answer in said if answer.get("decision") == "block"]

    def seen(self, turn=-1):
        """All the text of the conversation as the model had it before that turn."""
        return _text(self.requests[turn]["messages"])


def _text(content):
    if isinstance(content, list):
        return "\n".join(map(_text, content))
    if isinstance(content, dict):
        return _text(content.get("text") or content.get("content") or "")
    return content


class Claude:
    """One user's Claude Code. Its home lasts from call to call, in `folder`.

    `python` is the `python3` on its path, which runs the hook and the launcher. `env` adds
    variables, and takes one away with None. The helpers run in the tests' own environment, unless
    SAMESTEP_PYTHON is taken away.
    """

    def __init__(self, folder, python=sys.executable, env=None):
        self._program = npm_program("claude")
        self._unshare = _own_network() or missing("network namespaces are not available")
        self.home = Path(tempfile.mkdtemp(prefix="claude-home-", dir=folder))
        (self.home / "tmp").mkdir()
        (self.home / "bin").mkdir()
        (self.home / "bin" / "python3").symlink_to(os.path.realpath(python))
        settings = {
            "ANTHROPIC_API_KEY": "made-up-key",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CONFIG_DIR": self.home / ".claude",
            "DISABLE_AUTOUPDATER": "1",
            "HOME": self.home,
            "PATH": f"{self.home}/bin:/usr/bin:/bin",
            "SAMESTEP_PYTHON": sys.executable,
            "SAMESTEP_TRACEBACK": "1",
            "TMPDIR": self.home / "tmp",
        } | (env or {})
        self._env = {name: str(value) for name, value in settings.items() if value is not None}

    def ask(self, prompt, turns, *options, plugin=ROOT, cwd=None):
        """One prompt. With `plugin=None`, only what is installed in this home is loaded."""
        session = self.run(
            *("-p", prompt, "--permission-mode", "default"),
            *("--output-format", "stream-json", "--verbose", "--include-hook-events"),
            *(("--plugin-dir", plugin) if plugin else ()),
            *options,
            turns=turns,
            cwd=cwd,
        )
        assert session.status == 0, session.err + session.out[-2000:]
        return session

    def run(self, *arguments, turns=(), cwd=None, under=()):
        """Any `claude` command line; `under` is a command that wraps it, inside the namespace."""
        exchange = Path(tempfile.mkdtemp(prefix="exchange-", dir=self.home))
        (exchange / "turns.json").write_text(json.dumps(list(turns)))
        model = [sys.executable, "-I", Path(__file__).with_name("scripted_model.py"), exchange]
        command = [*self._unshare, *model, *under, self._program, *arguments]
        with (exchange / "out").open("w") as out, (exchange / "err").open("w") as err:
            process = subprocess.Popen(
                [str(word) for word in command],
                cwd=cwd,
                env=self._env,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                start_new_session=True,
            )
        try:
            status = process.wait(_TIMEOUT_SECONDS)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        out, err = ((exchange / name).read_text(encoding="utf-8") for name in ("out", "err"))
        assert (exchange / "log.json").exists(), err
        return Session(status, out, err, **json.loads((exchange / "log.json").read_text()))


@functools.cache
def _own_network():
    """The prefix that gives a command a network of its own, or None where that is not allowed."""
    prefix = [program("unshare"), "--net", *(["--map-root-user"] if os.geteuid() else [])]
    allowed = subprocess.run([*prefix, "true"], capture_output=True).returncode == 0
    return prefix if allowed else None
