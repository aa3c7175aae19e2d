"""W&B's own client beside samestep, both reading the same stand-in for the service."""

import math
from pathlib import Path

import graphql
import numpy as np
import pytest

from samestep.sources import wandb_cloud
from samestep.sources.base import Request
from samestep.sources.rows import RowCollector
from support.loopback import serving
from support.wandb_service import ACCESS_TOKEN, ENTITY, KEY, PROJECT, HostedRun, Service, parquet


@pytest.fixture(scope="module")
def wandb(tmp_path_factory):
    """The client starts a process, which the tests share."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(tmp_path_factory.mktemp("wandb-home")))
        module = pytest.importorskip("wandb")
        yield module
        module.teardown()


@pytest.fixture
def service(monkeypatch, tmp_path):
    rows = [
        {
            "_step": step,
            "loss": math.nan if step == 7 else 1 / (step + 1),
            "val": None if step % 500 else {"top.1": step, "deep": {"er": 0.5}},
            "count": step,
            "word": "Infinity" if step == 9 else "text",
            "flag": True,
            "weights": {"_type": "histogram", "size": 2, "values": [1, 2]},
        }
        for step in range(2600)
    ]
    run = HostedRun("run", rows, config={"opt": {"lr": 0.1}}, metadata={"gpu_count": 2})
    run.export, run.exported = [parquet(rows[:700]), parquet(rows[700:1500])], 1500
    stand_in = Service([run])
    with serving(stand_in) as url:
        monkeypatch.setenv("WANDB_BASE_URL", url)
        monkeypatch.setenv("WANDB_DIR", str(tmp_path))
        yield stand_in


def asked_for(calls):
    """Each field, argument and variable's type in the queries, by operation and path."""
    found = set()

    def walk(node, path, fragments, types):
        for field in node.selection_set.selections if node.selection_set else ():
            if field.kind == "fragment_spread":
                walk(fragments[field.name.value], path, fragments, types)
            elif field.kind == "field":
                below = (*path, field.name.value)
                found.add(below)
                for given in field.arguments or ():
                    kind = types.get(graphql.print_ast(given.value))
                    found.add((*below, given.name.value, kind))
                walk(field, below, fragments, types)

    for query in filter(None, (call.fields.get("query") for call in calls)):
        operation, *fragments = graphql.parse(query).definitions
        types = {
            graphql.print_ast(given.variable): graphql.print_ast(given.type)
            for given in operation.variable_definitions or ()
        }
        walk(operation, (operation.name.value,), {f.name.value: f for f in fragments}, types)
    return found


def test_samestep_asks_only_what_the_client_asks_and_reads_the_same(wandb, service, monkeypatch):
    monkeypatch.setenv("WANDB_API_KEY", KEY)
    (ref,) = wandb_cloud.list_runs(None, PROJECT)
    ref.read(Request())
    log = ref.read(Request())
    ours = asked_for(service.calls)
    service.calls.clear()

    client = wandb.Api()
    (run,) = client.runs(f"{client.default_entity}/{PROJECT}", lazy=False)
    run = client.run(f"{ENTITY}/{PROJECT}/{run.id}")
    run.load_full_data(force=True)
    rows = RowCollector()
    for row in run.scan_history(use_cache=False):
        rows.add(row, row.pop("_step"))
    assert (log.config, log.gpus) == (run.config, run.metadata["gpu_count"])
    assert len({path[0] for path in ours}) == 6
    assert ours - asked_for(service.calls) == set()

    theirs = rows.points()
    assert set(log.points) == set(theirs) == {"loss", "val.top.1", "val.deep.er", "count", "word"}
    for key, points in log.points.items():
        np.testing.assert_array_equal(points.value, theirs[key].value)
        np.testing.assert_array_equal(points.step, theirs[key].step)


def test_the_client_signs_in_with_an_identity_token(wandb, service, monkeypatch):
    Path("token").write_text("made.up.token")
    monkeypatch.setenv("WANDB_IDENTITY_TOKEN_FILE", "token")
    # A project that logs offline can still read.
    monkeypatch.setattr(wandb.setup().settings, "mode", "offline")
    log = wandb_cloud.open_run(ENTITY, PROJECT, "run").read(Request())
    assert len(log.points["loss"].value) == 2600
    assert service.calls[-1].headers["authorization"] == f"Bearer {ACCESS_TOKEN}"
