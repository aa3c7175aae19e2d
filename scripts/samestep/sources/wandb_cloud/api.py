"""W&B's GraphQL API. Each query asks for part of what the client's query of that name does."""

import functools
import io
import json
import os
import threading
from collections.abc import Mapping
from typing import Any

from samestep.errors import SamestepError, UnavailableError
from samestep.sources.server import Server
from samestep.sources.wandb_cloud.access import access_to
from samestep.sources.wandb_cloud.credentials import Login, find_login, saved_entity
from samestep.sources.wandb_cloud.record import Record, Row, as_object, to_record

RUNS_A_PAGE = 200

_LISTED = "name displayName state group createdAt"
_WHOLE = f"{_LISTED} heartbeatAt historyLineCount historyKeys config summaryMetrics"
_CONNECTING = threading.Lock()


def connect() -> "Api":
    settings = frozenset(item for item in os.environ.items() if item[0].startswith("WANDB_"))
    with _CONNECTING:
        return _connect(find_login(), settings)


@functools.lru_cache(maxsize=4)
def _connect(login: Login, settings: object) -> "Api":
    """One connection pool and one rate limit for a server, for as long as its settings last."""
    return Api(access_to(login))


class Api(Server):
    tracker = "W&B"
    url_setting = "WANDB_BASE_URL"
    timeout_setting = "WANDB_HTTP_TIMEOUT"
    usual_timeout = 60.0
    # Its rate limits are by the minute.
    longest_pause = 75.0

    def default_entity(self) -> str:
        query = "query GetDefaultEntity { viewer { entity } }"
        entity = saved_entity() or self._query(query, {}, "account", "viewer").get("entity")
        if not entity:
            raise SamestepError(
                f"{self.name} has no default entity for this key. Set WANDB_ENTITY, or name the "
                "run as wandb:ENTITY/PROJECT/ID."
            )
        return str(entity)

    def runs(
        self, entity: str, project: str, filters: Mapping[str, Any], whole: bool = False
    ) -> list[Record]:
        """Oldest first. Whole records are large, and slow for the server to put together."""
        query = _in_project(
            "Runs",
            "$cursor: String, $perPage: Int, $order: String, $filters: JSONString",
            "runs(filters: $filters, after: $cursor, first: $perPage, order: $order) { "
            f"edges {{ node {{ {_WHOLE if whole else _LISTED} }} cursor }} "
            "pageInfo { hasNextPage } }",
        )
        given: dict[str, Any] = {"entity": entity, "project": project, "perPage": RUNS_A_PAGE}
        given |= {"order": "+created_at", "filters": json.dumps(filters), "cursor": None}
        found: dict[str, Record] = {}
        while True:
            page = self._query(query, given, f"project {entity}/{project}", "project", "runs")
            known = len(found)
            for edge in page["edges"]:
                found[edge["node"]["name"]] = to_record(entity, project, edge["node"])
            if not page["pageInfo"]["hasNextPage"]:
                return list(found.values())
            if len(found) == known:
                raise UnavailableError(
                    f"{self.name} never gets to the last page of the runs of {entity}/{project}. "
                    "Try again, or name each run as wandb:ENTITY/PROJECT/ID."
                )
            given["cursor"] = page["edges"][-1]["cursor"]

    def run(self, entity: str, project: str, run_id: str) -> Record:
        query = _in_project("Run", "$name: String!", f"run(name: $name) {{ {_WHOLE} }}")
        node = self._of_run(entity, project, run_id, query, name=run_id)
        if not node.get("historyKeys"):
            # Without these no row would be asked for, so they get a second chance on their own.
            query = _in_project(
                "RunHistoryKeys", "$name: String!", "run(name: $name) { historyKeys }"
            )
            node |= self._of_run(entity, project, run_id, query, name=run_id)
        return to_record(entity, project, node, last_chance=True)

    def page(self, run: Record, steps: range) -> list[Row]:
        """The rows at these steps. The server samples them if they are many thousands."""
        query = _in_project(
            "HistoryPage",
            "$run: String!, $minStep: Int64!, $maxStep: Int64!, $pageSize: Int!",
            "run(name: $run) { history(minStep: $minStep, maxStep: $maxStep, samples: $pageSize) }",
        )
        given = {"minStep": steps.start, "maxStep": steps.stop, "pageSize": len(steps)}
        node = self._of_run(run.entity, run.project, run.id, query, run=run.id, **given)
        return list(map(as_object, node["history"]))

    def exports(self, run: Record) -> list[str]:
        """The addresses of the Parquet files to which the server has moved a run's rows."""
        query = _in_project(
            "RunParquetHistory",
            "$runName: String!, $liveKeys: [String!]!",
            "run(name: $runName) { parquetHistory(liveKeys: $liveKeys) { parquetUrls } }",
        )
        given = {"runName": run.id, "liveKeys": ["_step"]}
        node = self._of_run(run.entity, run.project, run.id, query, **given)
        return list((node.get("parquetHistory") or {}).get("parquetUrls") or ())

    def metadata(self, run: Record) -> dict[str, Any]:
        """The run's description of its machine; empty if that cannot be had."""
        query = _in_project(
            "RunFiles",
            "$name: String!, $fileNames: [String]",
            "run(name: $name) { files(names: $fileNames) { edges { node { url sizeBytes } } } }",
        )
        given = {"name": run.id, "fileNames": ["wandb-metadata.json"]}
        body = io.BytesIO()
        try:
            node = self._of_run(run.entity, run.project, run.id, query, **given)
            file = node["files"]["edges"][0]["node"]
            # A file that is asked for by name is listed even if it was never uploaded.
            if file["sizeBytes"]:
                self.download(file["url"], body)
            return as_object(body.getvalue())
        except (SamestepError, LookupError, TypeError, ValueError):
            return {}

    def _of_run(
        self, entity: str, project: str, run_id: str, query: str, **given: object
    ) -> dict[str, Any]:
        given |= {"entity": entity, "project": project}
        return self._query(query, given, f"run {entity}/{project}/{run_id}", "project", "run")

    def _query(self, query: str, given: Mapping[str, Any], what: str, *path: str) -> dict[str, Any]:
        """The object at `path` in the reply. `what` names it to the user."""
        reply = self.ask("POST", "graphql", {"query": query, "variables": given})
        found = reply.get("data")
        for field in path:
            found = found and found[field]
        complaint = self._quoted(reply)
        # Data may come with errors, and is then only a part of the answer.
        if reply.get("errors") and (found or "not found" not in complaint.lower()):
            raise UnavailableError(
                f"{self.name} did not give the {what} ({complaint}). Check that your key may see "
                "it, and try again."
            )
        if not found:
            raise SamestepError(
                f"{self.name} has no {what}, or your key may not see it. Check the spelling "
                "against the address of its page, and WANDB_API_KEY.",
                "not-found",
            )
        return dict(found)

    def _complaint(self, reply: Mapping[str, Any]) -> str:
        errors = reply.get("errors") or [{"message": reply.get("error", "")}]
        return "; ".join(str(error.get("message", "")) for error in errors)

    def _is_answer(self, status: int, reply: Mapping[str, Any]) -> bool:
        return status in (200, 404) and bool(reply.get("data") or reply.get("errors"))


def _in_project(name: str, variables: str, fields: str) -> str:
    return (
        f"query {name}($entity: String!, $project: String!, {variables}) "
        f"{{ project(name: $project, entityName: $entity) {{ {fields} }} }}"
    )
