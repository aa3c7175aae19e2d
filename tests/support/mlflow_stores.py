"""MLflow's own client and server, kept to our files and to loopback."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from unittest import mock

import httpx

START = 1_767_225_600_000


def client_of(uri):
    from mlflow import MlflowClient

    with mock.patch.dict(os.environ, MLFLOW_ALLOW_FILE_STORE="true"):
        client = MlflowClient(uri)
        client.search_experiments()
    return client


def log_points(client, run_id, points):
    """`points` are (key, value, step, milliseconds since the start)."""
    from mlflow.entities import Metric

    metrics = [Metric(key, value, START + ms, step) for key, value, step, ms in points]
    for first in range(0, len(metrics), 1000):
        client.log_batch(run_id, metrics[first : first + 1000])


def log_run(client, name, points, params=(), tags=None, status="FINISHED", experiment="0"):
    from mlflow.entities import Param

    run_id = client.create_run(experiment, START, tags, name).info.run_id
    client.log_batch(run_id, params=[Param(key, str(value)) for key, value in dict(params).items()])
    log_points(client, run_id, points)
    if status != "RUNNING":
        client.set_terminated(run_id, status, START + 60_000)
    return run_id


@contextmanager
def mlflow_server(store_uri, folder):
    """Yield the address of a real `mlflow server`."""
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "mlflow", "server", "--backend-store-uri", store_uri]
    command += ["--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
    log = folder / "server.log"
    with log.open("w") as output:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"},
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        url, deadline = f"http://127.0.0.1:{port}", time.monotonic() + 240
        while not _is_up(url):
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.3)
        yield url
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _is_up(url):
    try:
        return httpx.get(f"{url}/health", verify=False, trust_env=False).is_success
    except httpx.TransportError:
        return False
