"""RUN arguments that name a server: `wandb:...`, `mlflow:...` and the trackers' web addresses."""

import os
import re
from urllib.parse import unquote, urlsplit

from samestep.errors import SamestepError
from samestep.sources.base import RunRef
from samestep.sources.detect import Survey, mlflow_server

_MLFLOW_PAGE = re.compile(r"/experiments/\w+/runs/(\w+)")
_WANDB_PAGE = re.compile(r"/([^/]+)/([^/]+)(?:/groups/([^/]+))?(?:.*?/runs/([^/]+))?")


def as_argument(url: str) -> str:
    """A run's web address as a RUN. Its host is never called: the environment names the server."""
    parts = urlsplit(url)
    if match := _MLFLOW_PAGE.search(url):
        if (
            urlsplit(mlflow_server() or "").hostname != parts.hostname
            and mlflow_server() != "databricks"
        ):
            raise SamestepError(
                f"To read from {parts.hostname}, set MLFLOW_TRACKING_URI to that server. "
                "samestep calls only a server that your environment names."
            )
        return f"mlflow:{match[1]}"
    own = urlsplit(os.environ.get("WANDB_BASE_URL", "")).hostname
    hosted = re.search(r"(?:^|\.)(?:wandb\.ai|coreweave\.com)$", parts.hostname or "")
    match = _WANDB_PAGE.match(parts.path)
    if not match or not (hosted or parts.hostname == own):
        raise SamestepError(
            f"{url} is not the page of a W&B or MLflow run. For a W&B server of your own set "
            "WANDB_BASE_URL; for MLflow set MLFLOW_TRACKING_URI and pass mlflow:ID."
        )
    entity, project, group, run = (part and unquote(part) for part in match.groups())
    return f"wandb:{entity}/{project}" + (f"/{run}" if run else f"::{group}" if group else "")


def wandb_runs(path: str) -> list[RunRef]:
    """One run for ENTITY/PROJECT/ID, and all of them for ENTITY/PROJECT."""
    from samestep.sources import wandb_cloud

    match path.strip("/").split("/"):
        case [entity, project]:
            return wandb_cloud.list_runs(entity, project)
        case [entity, project, run_id] | [entity, project, "runs", run_id]:
            return [wandb_cloud.open_run(entity, project, run_id)]
    raise SamestepError(
        f"wandb:{path} should read wandb:ENTITY/PROJECT/ID or wandb:ENTITY/PROJECT."
    )


def runs_on_servers(survey: Survey, name: str | None = None) -> list[RunRef]:
    """The runs on the servers that this project is set up for; with `name`, those so called."""
    found = []
    if project := survey.wandb_project():
        from samestep.sources import wandb_cloud

        if wandb_cloud.has_credentials():
            found += wandb_cloud.list_runs(*project, name)
    if uri := mlflow_server():
        from samestep.sources.mlflow import remote

        found += remote.list_runs(uri, name)
    return found
