"""S3 is a real SeaweedFS on loopback. Google Cloud Storage is a stand-in for its JSON API."""

import contextlib
import json
import os
import socket
import subprocess
import sys
import threading
import time
import uuid
from pathlib import Path

import httpx
import pytest

from samestep.errors import SamestepError, UnavailableError
from samestep.files import limits
from samestep.sources import object_store
from samestep.sources.load import load_arms, load_run
from samestep.sources.object_store import mirror
from support import buckets, needs
from support.buckets import KEY, SECRET
from support.loopback import Reply

HISTORY = b"step,loss\n1,0.5\n2,0.25\n"


def free_ports(count):
    with contextlib.ExitStack() as stack:
        bound = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [server.getsockname()[1] for server in bound]


@pytest.fixture(scope="module", autouse=True)
def only_loopback():
    with buckets.only_loopback() as patch:
        yield patch


@pytest.fixture(scope="module")
def s3(only_loopback, tmp_path_factory):
    weed, s3fs = needs.program("weed"), pytest.importorskip("s3fs")
    folder = tmp_path_factory.mktemp("weed")
    identities = [
        {
            "name": "a",
            "credentials": [{"accessKey": KEY, "secretKey": SECRET}],
            "actions": ["Admin"],
        },
        {"name": "anonymous", "actions": ["Read:public", "List:public"]},
    ]
    (folder / "s3.json").write_text(json.dumps({"identities": identities}))
    names = [
        f"{part}.port{kind}"
        for part in ("s3", "master", "volume", "filer")
        for kind in ("", ".grpc")
    ]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    options = ports | {
        "dir": folder,
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "s3.ip.bind": "127.0.0.1",
        "s3.config": folder / "s3.json",
        "s3.port.iceberg": 0,
        "master.telemetry": "false",
        "master.raftHashicorp": "true",
        "master.electionTimeout": "200ms",
        "master.heartbeatInterval": "100ms",
        "filer.saveToFilerLimit": 1 << 20,
        "volume.max": 100,
    }
    command = [weed, "server", "-s3", *(f"-{name}={value}" for name, value in options.items())]
    with (folder / "log").open("w") as log:
        server = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
    try:
        deadline = time.monotonic() + 90
        while True:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", ports["s3.port"])) == 0:
                    break
            assert server.poll() is None and time.monotonic() < deadline, (
                folder / "log"
            ).read_text()
            time.sleep(0.1)
        only_loopback.setenv("AWS_ENDPOINT_URL", endpoint := f"http://127.0.0.1:{ports['s3.port']}")
        store = s3fs.S3FileSystem(endpoint_url=endpoint, skip_instance_cache=True)
        store.mkdir("runs")
        # The filer keeps small files itself. Through S3, a first write waits 15 s for a volume.
        filer = f"http://127.0.0.1:{ports['filer.port']}/buckets"
        store.upload = lambda key, data: httpx.put(
            f"{filer}/{key}", content=data, verify=False
        ).raise_for_status()
        yield store
    finally:
        server.kill()
        server.wait()


@pytest.fixture
def bucket(s3):
    """Puts objects under a new prefix, and gives its address."""
    prefix = f"runs/{uuid.uuid4().hex[:8]}"

    def put(objects):
        for key, content in objects.items():
            s3.upload(f"{prefix}/{key}", content)
        return f"s3://{prefix}"

    return put


def listing(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


def test_logs_and_configs_are_fetched_and_models_are_not(bucket):
    logs = [
        "checkpoint-9/trainer_state.json",
        "config.yaml",
        "tb/events.out.tfevents.1.host",
        "é x.log",
    ]
    models = ["checkpoint-9/model.safetensors", "checkpoint-9/tokenizer.json", "last.ckpt"]
    assert listing(mirror(bucket(dict.fromkeys(logs + models, b"x")))) == logs


@pytest.mark.parametrize("ending", ["wide", "wide/", "wide/metrics.csv"])
def test_a_run_is_read_with_its_config(bucket, ending):
    url = bucket({"wide/metrics.csv": HISTORY, "wide/config.yaml": b"lr: 0.1\n"})
    run = load_run(f"{url}/{ending}")
    assert (run.name, run.config["lr"]) == ("wide", 0.1)
    assert run.metrics["loss"].value.tolist() == [0.5, 0.25]
    assert run.address.startswith(url)


def test_a_glob_fetches_only_what_it_matches(bucket):
    url = bucket({f"{name}/metrics.csv": HISTORY for name in ("seed1", "seed2", "other")})
    local = mirror(f"{url}/seed*")
    assert listing(local) == ["seed1/metrics.csv", "seed2/metrics.csv"]
    assert object_store.address_of(str(local / "seed2"), f"{url}/seed*") == f"{url}/seed2"
    (arm,) = load_arms([f"{url}/seed*"])
    assert [run.name for run in arm.runs] == ["seed1", "seed2"]


def test_only_what_changed_is_fetched_again(bucket, s3):
    url = bucket({"a.log": b"1", "b.log": b"1", "c.log": b"1", "old/d.log": b"1"})
    local = mirror(url)
    untouched = (local / "a.log").stat().st_ino
    bucket({"b.log": b"2"})
    (local / "c.log").write_text("9")
    s3.rm_file(f"{url}/old/d.log")
    assert mirror(url) == local
    assert {path.name: path.read_text() for path in local.iterdir()} == {
        "a.log": "1",
        "b.log": "2",
        "c.log": "1",
    }
    assert (local / "a.log").stat().st_ino == untouched


def test_a_kill_during_a_fetch_leaves_no_partial_file_and_no_lock(bucket):
    url = bucket({"metrics.csv": HISTORY})
    dying = (
        "import os, sys, s3fs.core, fsspec.asyn\n"
        "from samestep.sources.object_store import mirror\n"
        "async def die(self, key, path, **_):\n"
        "    open(path, 'w').write('step,lo'); os.kill(os.getpid(), 9)\n"
        "s3fs.core.S3FileSystem._get_file = die\n"
        "mirror(sys.argv[1])"
    )
    assert subprocess.run([sys.executable, "-c", dying, url]).returncode == -9
    assert (mirror(url) / "metrics.csv").read_bytes() == HISTORY


def test_concurrent_starts_each_see_a_whole_copy(bucket):
    url = bucket({f"{number}.csv": HISTORY for number in range(12)})
    seen = []

    def look():
        seen.append([path.read_bytes() for path in mirror(url).iterdir()])

    threads = [threading.Thread(target=look) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert seen == [[HISTORY] * 12] * 3


def test_a_public_bucket_needs_no_credentials(s3, monkeypatch):
    s3.mkdir("public")
    s3.upload("public/run/metrics.csv", HISTORY)
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    assert listing(mirror("s3://public/run")) == ["metrics.csv"]


def refusal(url):
    with pytest.raises(SamestepError) as caught:
        mirror(url)
    return caught.value


def test_refusals_name_their_cause(bucket, monkeypatch):
    url = bucket({"a.csv": HISTORY, "b.csv": HISTORY})
    assert refusal(f"{url}/missing").code == "no-such-run"
    assert refusal("s3://no-such-bucket/run").code == "no-such-run"
    with monkeypatch.context() as patch:
        patch.setattr(object_store, "MAX_BYTES", len(HISTORY))
        assert refusal(url).code == "too-large"
    with monkeypatch.context() as patch:
        patch.setattr(limits, "MAX_FILES_SCANNED", 1)
        assert refusal(url).code == "too-large"
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    assert refusal(url).code == "access-denied"


@pytest.mark.parametrize("url", ["s3://", "s3://b/../x", "s3://b//x", "s3://key:hunter2@b/x"])
def test_a_bad_address_is_refused_without_a_request(url):
    error = refusal(url)
    assert "is not an address" in str(error)
    assert "hunter2" not in str(error)


@pytest.fixture
def storage(monkeypatch):
    with buckets.GoogleStorage().serving(monkeypatch) as stand_in:
        yield stand_in


def test_google_cloud_storage(storage):
    storage.objects = {"wide/metrics.csv": HISTORY, "wide/model.pt": b"x"}
    assert load_run("gs://runs/wide").metrics["loss"].value.tolist() == [0.5, 0.25]
    assert (mirror("gs://runs/wide") / "metrics.csv").stat().st_mtime == 1714564800


def test_a_store_that_fails_never_gives_the_old_copy(storage):
    storage.objects = {"wide/metrics.csv": HISTORY}
    mirror("gs://runs/wide")
    storage.fault = lambda call, body: Reply({"error": {"message": "no"}}, 400)
    assert isinstance(refusal("gs://runs/wide"), UnavailableError)


def test_keys_that_are_not_file_names_stay_out(storage):
    odd = ["../" * 6 + "out.log", "./out.log", "/out.log", "x" * 300 + "out.log", "both.log"]
    storage.objects = {f"wide/{key}": b"x" for key in [*odd, "both.log/a.log", "b.log"]}
    assert listing(mirror("gs://runs/wide")) == ["b.log", "both.log/a.log"]
    assert not list(Path(os.environ["XDG_CACHE_HOME"]).parent.rglob("*out.log"))
