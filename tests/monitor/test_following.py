"""A history that is read through the cache is the one that a fresh read gives."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from samestep.monitor import following
from samestep.project import Project
from samestep.sources.base import Request
from samestep.sources.locate import locate
from support.event_files import curve, framed, write_events

CACHE = Path("cache")


@pytest.fixture(autouse=True)
def cache_everything(monkeypatch):
    monkeypatch.setattr(following, "LEAST_POINTS", 0)
    monkeypatch.setattr(following, "_MOST_PIECES", 4)


def grow_events(steps):
    if steps[0] == 1:
        write_events("run", [])
    with next(Path("run").iterdir()).open("ab") as file:
        file.write(framed(*curve("loss", steps), *curve("late", [s for s in steps if s > 40])))


def grow_console(steps):
    Path("run").mkdir(exist_ok=True)
    with Path("run/train.log").open("a") as file:
        file.writelines(f"step {step} | loss {1 / step:.4f}\n" for step in steps)


def read():
    """Checks the cached read against a fresh one, and returns whether it was continued."""
    (ref,) = locate("run", Project(Path.cwd()))
    logs = []

    def spy(request):
        logs.append(ref.read(request))
        return logs[-1]

    cached = following.followed(replace(ref, read=spy), CACHE).read(Request())
    fresh = ref.read(Request())
    assert (cached.axes, cached.sessions, cached.config) == (
        fresh.axes,
        fresh.sessions,
        fresh.config,
    )
    assert cached.points.keys() == fresh.points.keys()
    for key, points in fresh.points.items():
        np.testing.assert_equal(vars(cached.points[key]), vars(points))
    return logs[-1].continued


@pytest.mark.parametrize("grow", [grow_events, grow_console])
def test_only_new_points_are_parsed(grow):
    grow(range(1, 30))
    assert not read()
    for first in range(30, 110, 10):
        grow(range(first, first + 10))
        assert read() and read()


@pytest.mark.parametrize("name", ["points", "index.json"])
@pytest.mark.parametrize("damage", [lambda data: data[:40], lambda data: b"\1" * 8 + data[8:]])
def test_a_damaged_cache_is_not_believed(name, damage):
    grow_events(range(1, 30))
    read()
    (CACHE / name).write_bytes(damage((CACHE / name).read_bytes()))
    grow_events(range(30, 50))
    assert not read()
    assert read()


def test_a_log_that_was_written_anew_is_read_anew():
    grow_events(range(1, 30))
    read()
    write_events("run", curve("loss", range(1, 60), value=float))
    assert not read()
