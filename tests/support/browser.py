"""Real headless Chromium, driven over its DevTools pipe, so that no port is opened.

with browser(tmp_path) as page:
    page.open(report)
    assert page.texts("h1") == ["..."]
    assert page.requests == [] and page.problems == []
"""

import base64
import json
import os
import select
import subprocess
from contextlib import contextmanager
from pathlib import Path

from support.needs import program

_FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-dev-shm-usage",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-first-run",
]
_PATIENCE = 120


class Page:
    """One tab. `requests` and `problems` are those of the file that was opened last."""

    def __init__(self, process):
        self._process, self._unread, self._events, self._calls = process, b"", [], 0
        self._session, self._address = None, None
        target = self._call("Target.createTarget", url="about:blank")["targetId"]
        attached = self._call("Target.attachToTarget", targetId=target, flatten=True)
        self._session = attached["sessionId"]
        for domain in ("Page", "Network", "Log", "Runtime"):
            self._call(f"{domain}.enable")

    def open(self, path, width=1200, dark=False):
        size = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        self._call("Emulation.setDeviceMetricsOverride", **size)
        scheme = {"name": "prefers-color-scheme", "value": "dark" if dark else "light"}
        self._call("Emulation.setEmulatedMedia", features=[scheme])
        self._events, self._address = [], Path(path).absolute().as_uri()
        self._call("Page.navigate", url=self._address)
        while not self._seen("Page.loadEventFired"):
            self._events.append(self._receive())

    def evaluate(self, expression):
        reply = self._call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def texts(self, selector):
        """The text of each element that matches."""
        found = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.evaluate(f"{found}.map(e => e.textContent.trim().replace(/\\s+/g, ' '))")

    @property
    def requests(self):
        """Every address that the page asked for, besides itself and its inline data."""
        asked = [event["request"]["url"] for event in self._seen("Network.requestWillBeSent")]
        return [url for url in asked if url != self._address and not url.startswith("data:")]

    @property
    def problems(self):
        """Console errors (a blocked load is one), broken images and a page too wide to fit."""
        found = [event["entry"]["text"] for event in self._seen("Log.entryAdded")]
        broken = "[...document.images].filter(i => !i.naturalWidth).map(i => 'broken ' + i.alt)"
        if self.evaluate("document.documentElement.scrollWidth > innerWidth"):
            found.append("the page scrolls sideways")
        return found + self.evaluate(broken)

    def screenshot(self, path, top=0, height=None):
        """Save the page from `top` down as a PNG, to its end unless `height` is given."""
        width, bottom = self.evaluate("[innerWidth, document.documentElement.scrollHeight]")
        clip = {"x": 0, "y": top, "width": width, "height": height or bottom - top, "scale": 1}
        shot = self._call("Page.captureScreenshot", clip=clip, captureBeyondViewport=True)
        Path(path).write_bytes(base64.b64decode(shot["data"]))

    def _seen(self, method):
        return [event["params"] for event in self._events if event.get("method") == method]

    def _call(self, method, **params):
        self._calls += 1
        message = {"id": self._calls, "method": method, "params": params}
        if self._session:
            message["sessionId"] = self._session
        self._process.stdin.write(json.dumps(message).encode() + b"\0")
        self._process.stdin.flush()
        while (reply := self._receive()).get("id") != self._calls:
            self._events.append(reply)
        assert "error" not in reply, reply
        return reply["result"]

    def _receive(self):
        while b"\0" not in self._unread:
            assert select.select([self._process.stdout], [], [], _PATIENCE)[0], "Chromium hangs"
            chunk = os.read(self._process.stdout.fileno(), 1 << 20)
            assert chunk, "Chromium exited"
            self._unread += chunk
        message, _, self._unread = self._unread.partition(b"\0")
        return json.loads(message)


@contextmanager
def browser(folder):
    """Start Chromium with a new profile under `folder`, or skip the test if it is absent."""
    command = [program("chromium", "chromium-browser", "google-chrome"), *_FLAGS]
    command.append(f"--user-data-dir={Path(folder) / 'chromium-profile'}")
    if os.geteuid() == 0:
        command.append("--no-sandbox")  # it will not start as root otherwise
    # The pipe is file descriptors 3 and 4.
    with subprocess.Popen(
        ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", *command],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as process:
        try:
            yield Page(process)
        finally:
            process.terminate()
