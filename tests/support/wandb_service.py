"""A stand-in for W&B's hosted service, which answers the queries of W&B's own client."""

import base64
import io
import json
import re
import time
from dataclasses import dataclass, field

from support.loopback import Reply

KEY = "0123456789abcdef" * 2 + "01234567"
ENTITY, PROJECT = "team", "demo"
ACCESS_TOKEN = "granted"


@dataclass
class HostedRun:
    """`rows` hold `_step`. `private` is the `_wandb` entry of the config."""

    id: str
    rows: list
    name: str | None = None
    state: str = "finished"
    group: str | None = None
    config: dict = field(default_factory=dict)
    private: dict = field(default_factory=dict)
    metadata: dict | None = None
    # What the service claims to hold, if not the truth.
    line_count: int | None = None
    # The first rows, as the service exports them to Parquet: one file, or a list of several.
    export: bytes | list | None = None
    exported: int = 0

    def keys(self):
        return {"lastStep": self.rows[-1]["_step"]} if self.rows else None

    def files(self):
        return [self.export] if isinstance(self.export, bytes) else self.export or []

    def node(self, query):
        node = {
            "id": f"storage-{self.id}",
            "projectId": "1",
            "name": self.id,
            "displayName": self.name or self.id,
            "state": self.state,
            "group": self.group,
            "createdAt": "2026-01-01T00:00:00",
            "heartbeatAt": "2026-01-01T01:00:00",
            "historyLineCount": len(self.rows) if self.line_count is None else self.line_count,
        }
        if "summaryMetrics" not in query:
            return node
        config = self.config | {"_wandb": self.private}
        return node | {
            "config": json.dumps({key: {"value": value} for key, value in config.items()}),
            "summaryMetrics": json.dumps(self.rows[-1] if self.rows else {}),
            "systemMetrics": "{}",
            "historyKeys": self.keys(),
        }


class Service:
    """Pass to `loopback.serving`. `fault(operation, variables)` may return a reply of its own."""

    def __init__(self, runs=(), delay=0.0):
        self.runs = {run.id: run for run in runs}
        self.delay = delay
        self.fault = lambda operation, variables: None
        # Like the real service, it samples a page that would hold more rows than this.
        self.most_rows = 10_000
        # The address of another stand-in, if that one is to serve the exports.
        self.storage = None
        self.asked, self.calls = [], []

    def add(self, run):
        self.runs[run.id] = run
        return run

    def __call__(self, call):
        time.sleep(self.delay)
        self.calls.append(call)
        if call.path == "/oidc/token":
            return {"access_token": ACCESS_TOKEN, "expires_in": 3600}
        if call.path.startswith("/files/"):
            return self.runs[call.path.split("/")[2]].metadata
        if call.path.startswith("/exports/"):
            run, number = call.path.split("/")[2:]
            return _part_of(self.runs[run].files()[int(number)], call.headers.get("range"))
        query, variables = call.fields.get("query", ""), call.fields.get("variables") or {}
        operation = next(iter(re.findall(r"query\s+(\w+)", query)), "Viewer")
        self.asked.append(operation)
        if reply := self.fault(operation, variables):
            return reply
        login = base64.b64encode(f"api:{KEY}".encode()).decode()
        if call.headers.get("authorization") not in (f"Basic {login}", f"Bearer {ACCESS_TOKEN}"):
            return Reply({"errors": [{"message": "user is not logged in"}]}, 401)
        if operation in ("Viewer", "GetViewer", "GetDefaultEntity"):
            return {"data": {"viewer": {"id": "1", "entity": ENTITY, "username": "user"}}}
        if "project" not in variables:
            return {"data": {}}
        if (variables["entity"], variables["project"]) != (ENTITY, PROJECT):
            return {"data": {"project": None}}
        if operation == "Runs":
            return {"data": {"project": self._listing(query, variables)}}
        run = self.runs.get(next(filter(None, map(variables.get, ("name", "run", "runName")))))
        found = run and self._of_run(run, operation, query, variables, call.headers["host"])
        return {"data": {"project": {"run": found}}}

    def _listing(self, query, variables):
        filters = json.loads(variables.get("filters") or "{}")
        choices, ids = filters.get("$or"), filters.get("name", {}).get("$in")
        runs = [
            run
            for run in self.runs.values()
            if not choices or {"name": run.id} in choices or {"display_name": run.name} in choices
            if not ids or run.id in ids
        ]
        start = int(variables.get("cursor") or 0)
        end = min(start + variables["perPage"], len(runs))
        edges = [{"node": runs[i].node(query), "cursor": str(i + 1)} for i in range(start, end)]
        page = {"hasNextPage": end < len(runs), "endCursor": str(end)}
        return {"runCount": len(runs), "runs": {"edges": edges, "pageInfo": page}}

    def _of_run(self, run, operation, query, variables, host):
        if operation == "RunHistoryKeys":
            return {"historyKeys": run.keys()}
        if operation == "RunParquetHistory":
            folder = f"{self.storage or f'http://{host}'}/exports/{run.id}"
            urls = [f"{folder}/{number}" for number in range(len(run.files()))]
            live = [{"_step": row["_step"]} for row in run.rows[run.exported :] if run.export]
            return {"parquetHistory": {"parquetUrls": urls, "liveData": live}}
        if operation == "HistoryPage":
            steps = range(variables["minStep"], variables["maxStep"])
            rows = [row for row in run.rows[run.exported :] if row["_step"] in steps]
            every = -(-len(rows) // min(variables["pageSize"], self.most_rows)) or 1
            return {"history": [json.dumps(row) for row in rows[::every]]}
        if operation == "RunFiles":
            size, url = len(json.dumps(run.metadata)), f"http://{host}/files/{run.id}"
            file = {"id": "1", "name": "wandb-metadata.json", "url": url, "sizeBytes": size}
            edges = [{"node": file, "cursor": "1"}] if run.metadata else []
            page = {"hasNextPage": False, "endCursor": "1"}
            return {"fileCount": len(edges), "files": {"edges": edges, "pageInfo": page}}
        return run.node(query)


def parquet(rows):
    import pyarrow as pa
    import pyarrow.parquet as pq

    file = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(rows), file)
    return file.getvalue()


def _part_of(data, wanted):
    if wanted is None:
        return Reply(data)
    first, last = map(int, re.findall(r"\d+", wanted))
    part = data[first : last + 1]
    return Reply(part, 206, {"Content-Range": f"bytes {first}-{first + len(part) - 1}/{len(data)}"})
