import os

from samestep.sources.object_store import mirror
from samestep.userdirs import cache_dir
from support import buckets


def test_a_copy_that_has_lain_unused_for_a_month_is_removed_and_can_be_fetched_again():
    with buckets.only_loopback() as patch, buckets.S3().serving(patch, "made-up") as bucket:
        bucket.objects = {f"{name}/log.csv": b"step,loss\n1,2\n" for name in "abc"}
        old = mirror(f"{bucket.url}/a")
        (index,) = cache_dir().glob("objects/*/index.json")
        recent = mirror(f"{bucket.url}/b")
        os.utime(index, (1e9, 1e9))
        mirror(f"{bucket.url}/c")
        assert (old.exists(), recent.exists()) == (False, True)
        assert (mirror(f"{bucket.url}/a") / "log.csv").read_bytes() == b"step,loss\n1,2\n"
