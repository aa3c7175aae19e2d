"""A bucket that misbehaves, or a cache that cannot hold its copy, never shortens a history."""

import threading

import pytest

from samestep.sources import object_store
from samestep.userdirs import cache_dir
from support import buckets
from support.loopback import Reply, serving

FIRST_ROWS = b"step,loss\n1,0.5\n2,0.25\n"
HISTORY = FIRST_ROWS + b"3,0.125\n"
TOKEN = "made-up-token"


@pytest.fixture(params=[buckets.S3, buckets.GoogleStorage])
def bucket(request):
    with buckets.only_loopback() as patch, request.param().serving(patch, TOKEN) as stand_in:
        stand_in.objects = {"wide/metrics.csv": HISTORY}
        yield stand_in


def losses(cli, bucket):
    return cli.json("fetch", f"{bucket.url}/wide")["metrics"]["loss"]["value"]


def refusal(cli, bucket):
    error = cli.json("fetch", f"{bucket.url}/wide", status=2)["error"]
    assert error["code"] == "unavailable"
    return error["message"]


def test_a_download_that_is_dropped_with_its_length_unsaid(cli, bucket):
    cut = Reply(HISTORY, headers={"Content-Length": None}, cut=len(FIRST_ROWS))
    bucket.fault = lambda call, body: body is HISTORY and cut
    assert f"{len(FIRST_ROWS)} of {len(HISTORY)} bytes" in refusal(cli, bucket)
    bucket.fault = lambda call, body: None
    assert losses(cli, bucket) == [0.5, 0.25, 0.125]


def test_a_log_that_grows_between_the_listing_and_the_download(cli, bucket):
    bucket.fault = lambda call, body: body is HISTORY and HISTORY + b"4,0.0625\n"
    assert losses(cli, bucket) == [0.5, 0.25, 0.125, 0.0625]


def test_a_listing_that_repeats_its_page_token(cli, bucket, monkeypatch):
    monkeypatch.setattr(object_store, "LISTING_SECONDS", 0.3)
    bucket.page_token = "again"
    assert "listing did not end" in refusal(cli, bucket)


def test_a_listing_that_stalls(cli, bucket, monkeypatch):
    monkeypatch.setattr(object_store, "LISTING_SECONDS", 0.3)
    over = threading.Event()
    bucket.fault = lambda call, body: over.wait(60) and None
    assert "listing did not end" in refusal(cli, bucket)
    over.set()


def test_credentials_do_not_follow_a_redirect_to_another_server(cli, bucket):
    seen = []
    with serving(lambda call: seen.append(call) or Reply(b"", 403)) as elsewhere:
        bucket.fault = lambda call, body: Reply(b"", 307, {"Location": elsewhere})
        cli.error("fetch", f"{bucket.url}/wide")
    assert TOKEN in str(bucket.calls[0].headers)
    assert "made-up" not in str(seen)


@pytest.mark.parametrize("damaged", ["index.json", "metrics.csv"])
def test_a_damaged_copy_is_fetched_again(cli, bucket, damaged):
    losses(cli, bucket)
    (path,) = cache_dir().rglob(damaged)
    path.write_bytes(path.read_bytes()[: len(FIRST_ROWS)])
    assert losses(cli, bucket) == [0.5, 0.25, 0.125]


def test_nowhere_to_keep_the_copy(cli, bucket):
    cache_dir().parent.write_text("a file, so no cache can be made here")
    assert "XDG_CACHE_HOME" in cli.error("fetch", f"{bucket.url}/wide")
