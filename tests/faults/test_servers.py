"""A server's list of runs that cannot be finished is an error, and never a shorter ranking."""

import pytest

from samestep.sources import server
from samestep.sources.mlflow import remote
from samestep.sources.wandb_cloud import api
from support import mlflow_service, wandb_service
from support.loopback import Reply, serving
from support.wandb_service import ENTITY, KEY, PROJECT, HostedRun

NAMES = ["a", "b", "c"]


@pytest.fixture(autouse=True)
def short_pages(monkeypatch, private_home):
    monkeypatch.setenv("HOME", str(private_home))
    monkeypatch.setattr(server, "BACKOFF_SECONDS", (0.001,))
    monkeypatch.setattr(api, "RUNS_A_PAGE", 2)
    monkeypatch.setattr(remote, "RUNS_A_PAGE", 2)


def ranked(cli, address):
    return sorted(run["name"] for run in cli.json("rank", address, "--metric", "acc")["runs"])


def failure(cli, address):
    return cli.json("rank", address, "--metric", "acc", status=2)["error"]["code"]


@pytest.mark.parametrize("fault", ["repeated", "empty", "dropped"])
def test_the_second_page_of_a_wandb_project(cli, monkeypatch, fault):
    rows = [{"_step": step, "acc": step / 4} for step in (1, 2)]
    service, pages = wandb_service.Service(HostedRun(name, rows) for name in NAMES), []
    address = f"wandb:{ENTITY}/{PROJECT}"

    def remember(call):
        pages.append(service(call))
        return pages[-1]

    def second_page(operation, variables):
        if operation != "Runs" or not variables.get("cursor"):
            return None
        empty = {"data": {"project": {"runs": {"edges": [], "pageInfo": {"hasNextPage": True}}}}}
        return {"repeated": pages[-1], "empty": empty, "dropped": Reply(empty, cut=20)}[fault]

    with serving(remember) as url:
        monkeypatch.setenv("WANDB_BASE_URL", url)
        monkeypatch.setenv("WANDB_API_KEY", KEY)
        assert ranked(cli, address) == NAMES
        service.fault = second_page
        assert failure(cli, address) == "unavailable"


@pytest.mark.parametrize("fault", ["repeated", "dropped"])
def test_the_second_page_of_mlflows_runs(cli, monkeypatch, fault):
    service = mlflow_service.Service({name: {"acc": [(1, 0.25), (2, 0.5)]} for name in NAMES})

    def second_page(endpoint, call):
        if endpoint != "runs/search" or not (token := call.fields.get("page_token")):
            return None
        page = service.answer(endpoint, call.fields) | {"next_page_token": token}
        return page if fault == "repeated" else Reply(page, cut=20)

    with serving(service) as url:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", url)
        assert ranked(cli, "mlflow:") == NAMES
        service.fault = second_page
        assert failure(cli, "mlflow:") == "unavailable"
