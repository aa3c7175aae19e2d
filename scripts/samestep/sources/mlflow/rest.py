"""MLflow's REST API: its pages and its errors."""

from collections.abc import Iterator, Mapping
from typing import Any

from samestep.errors import SamestepError, UnavailableError
from samestep.sources.server import Server

_MOST_EMPTY_PAGES = 20


class Rest(Server):
    tracker = "MLflow"
    url_setting = "MLFLOW_TRACKING_URI"
    timeout_setting = "MLFLOW_HTTP_REQUEST_TIMEOUT"
    usual_timeout = 30.0
    longest_pause = 15.0

    def pages(
        self, method: str, endpoint: str, fields: Mapping[str, Any], items: str
    ) -> Iterator[list[dict[str, Any]]]:
        """The `items` of each page, to the last."""
        tokens, empty, page = set(), 0, dict(fields)
        while True:
            reply = self.call(method, endpoint, page)
            yield reply.get(items) or []
            token = reply.get("next_page_token")
            if not token:
                return
            empty = 0 if reply.get(items) else empty + 1
            if token in tokens or empty > _MOST_EMPTY_PAGES:
                raise UnavailableError(
                    f"{self.name} never gets to the last page of {endpoint}: its page token does "
                    "not advance. Upgrade the server, or give samestep the store behind it."
                )
            tokens.add(token)
            page["page_token"] = token

    def call(self, method: str, endpoint: str, fields: Mapping[str, Any]) -> dict[str, Any]:
        reply = self.ask(method, f"api/2.0/mlflow/{endpoint}", fields)
        if _is_missing(reply):
            raise SamestepError(
                f"{self.name} has no such run ({self._quoted(reply)}). "
                "`samestep runs` lists those it has.",
                "not-found",
            )
        return reply

    def _is_answer(self, status: int, reply: Mapping[str, Any]) -> bool:
        return status == 200 or (status in (400, 404) and _is_missing(reply))


def _is_missing(reply: Mapping[str, Any]) -> bool:
    return reply.get("error_code") == "RESOURCE_DOES_NOT_EXIST"
