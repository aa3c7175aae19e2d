"""Runs a command beside a stand-in for the Messages API that replies from a script.

    unshare --net python scripted_model.py EXCHANGE COMMAND...

EXCHANGE is a folder. Replies are read from its `turns.json`; when the command ends, the requests
that came in and the replies left over are written to its `log.json`. See `support.claude`.
"""

import fcntl
import itertools
import json
import os
import socket
import struct
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1
_serial = itertools.count()


def _unique(prefix):
    return f"{prefix}_{os.getpid()}_{next(_serial)}"


def _stream(turn, model):
    """One reply as the API streams it, in pairs of event name and fields."""
    parts = turn if isinstance(turn, list) else [turn]
    tokens = {"input_tokens": 1, "output_tokens": 1}
    opening = {"id": _unique("msg"), "type": "message", "role": "assistant", "model": model}
    yield "message_start", {"message": opening | {"content": [], "usage": tokens}}
    stop = "end_turn"
    for index, part in enumerate(parts):
        if isinstance(part, str):
            block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": part}
        else:
            stop = "tool_use"
            block = {"type": "tool_use", "id": _unique("toolu"), "name": part["name"], "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(part["input"])}
        yield "content_block_start", {"index": index, "content_block": block}
        yield "content_block_delta", {"index": index, "delta": delta}
        yield "content_block_stop", {"index": index}
    yield "message_delta", {"delta": {"stop_reason": stop}, "usage": tokens}
    yield "message_stop", {}


class _Model(ThreadingHTTPServer):
    def __init__(self, turns):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.turns, self.requests = turns, []

    def reply_to(self, request):
        # Housekeeping, such as naming the session, offers no tools and is not part of the script.
        if not request.get("tools"):
            return "(unscripted)"
        self.requests.append(request)
        return self.turns.pop(0) if self.turns else "(unscripted)"


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path.split("?")[0] != "/v1/messages":
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for name, fields in _stream(self.server.reply_to(request), request["model"]):
            self.wfile.write(
                f"event: {name}\ndata: {json.dumps({'type': name} | fields)}\n\n".encode()
            )

    def log_message(self, *_):
        pass


def bring_up_loopback():
    """A new network namespace has only a loopback device, which starts switched off."""
    routes = Path("/proc/net/route").read_text().splitlines()[1:]
    if routes:
        sys.exit("refusing to run outside a network namespace of its own")
    with socket.socket() as handle:
        fcntl.ioctl(handle, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))


def main(exchange, *command):
    bring_up_loopback()
    exchange = Path(exchange)
    model = _Model(json.loads((exchange / "turns.json").read_text()))
    threading.Thread(target=model.serve_forever, daemon=True).start()
    address = {"ANTHROPIC_BASE_URL": f"http://127.0.0.1:{model.server_port}"}
    status = subprocess.call(command, env=os.environ | address)
    log = {"requests": model.requests, "unused": model.turns}
    (exchange / "log.json").write_text(json.dumps(log))
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
