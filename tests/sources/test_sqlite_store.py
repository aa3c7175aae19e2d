"""Databases that are being written, locked, abandoned mid-write or read-only."""

import errno
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import threading
from contextlib import closing
from pathlib import Path

import pytest

from samestep.errors import SamestepError, UnavailableError
from samestep.sources import sqlite_store
from samestep.sources.sqlite_store import has_columns, read_store
from support.stores import fingerprint

SCHEMA = {"points": {"value"}}


@pytest.fixture
def path(tmp_path):
    (tmp_path / "store").mkdir()
    return tmp_path / "store" / "a #1?%20 é.db"


def writer(path, journal, rows=3):
    db = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
    db.executescript(f"PRAGMA journal_mode = {journal}; PRAGMA synchronous = OFF")
    db.execute("CREATE TABLE points (value)")
    db.executemany("INSERT INTO points VALUES (?)", [(row,) for row in range(rows)])
    return db


def values(db):
    return [value for (value,) in db.execute("SELECT value FROM points")]


@pytest.mark.parametrize("journal", ["delete", "wal"])
def test_a_closed_store_in_a_read_only_folder_gains_no_files(path, journal):
    writer(path, journal).close()
    path.chmod(0o444)
    path.parent.chmod(0o555)
    before = fingerprint(path.parent), path.parent.stat().st_mtime_ns
    assert has_columns(path, SCHEMA, named=False)
    assert read_store(path, values) == [0, 1, 2]
    assert (fingerprint(path.parent), path.parent.stat().st_mtime_ns) == before
    path.parent.chmod(0o755)


def test_rows_and_tables_still_in_the_write_ahead_log_are_read_from_a_copy(path):
    with closing(writer(path, "wal")) as db:
        before = fingerprint(path.parent)
        link = Path("link.db")
        link.symlink_to(path)
        assert has_columns(link, SCHEMA, named=False)
        assert read_store(link, values) == [0, 1, 2]
        assert fingerprint(path.parent) == before
        db.execute("INSERT INTO points VALUES (3)")
        assert read_store(path, values) == [0, 1, 2, 3]


def test_only_the_latest_copy_is_kept(path, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    with closing(writer(path, "wal")) as db:
        for row in range(3):
            db.execute("INSERT INTO points VALUES (?)", (row,))
            read_store(path, values)
    assert len(list(scratch.iterdir())) == 1


def test_a_log_started_afresh_during_the_copy_is_copied_again(path, monkeypatch):
    copy, turns = shutil.copyfile, iter([True])

    def copy_then_checkpoint(source, target):
        copy(source, target)
        if next(turns, False):
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            db.execute("INSERT INTO points VALUES (3)")

    monkeypatch.setattr(shutil, "copyfile", copy_then_checkpoint)
    with closing(writer(path, "wal")) as db:
        assert read_store(path, values) == [0, 1, 2, 3]


def test_a_writer_that_comes_and_goes_during_every_read_does_not_starve_it(path):
    writer(path, "wal").close()

    def work(db):
        found = values(db)
        with closing(sqlite3.connect(path, isolation_level=None)) as other:
            other.execute("INSERT INTO points VALUES (zeroblob(10000))")
        return len(found)

    assert read_store(path, work) == 4


def test_a_writer_killed_mid_transaction_leaves_the_committed_rows(path):
    writer(path, "delete").close()
    script = """if True:
        import os, sqlite3, sys
        db = sqlite3.connect(sys.argv[1])
        db.execute("PRAGMA cache_size = 1")
        db.executemany("INSERT INTO points VALUES (zeroblob(?))", [(9000,)] * 50)
        os._exit(0)
    """
    subprocess.run([sys.executable, "-c", script, path], check=True)
    before = fingerprint(path.parent)
    assert f"{path}-journal" in before
    assert has_columns(path, SCHEMA, named=False)
    assert read_store(path, values) == [0, 1, 2]
    assert fingerprint(path.parent) == before


def test_a_lock_is_waited_for_but_not_for_ever(path, monkeypatch):
    with closing(writer(path, "delete")) as db:
        db.executescript("BEGIN EXCLUSIVE; INSERT INTO points VALUES (3)")
        with monkeypatch.context() as patch, pytest.raises(UnavailableError, match="is locked"):
            patch.setattr(sqlite_store, "PATIENCE_SECONDS", 0.05)
            read_store(path, values)
        assert not has_columns(path, {"runs": {"name"}}, named=False)
        release = threading.Timer(0.1, db.commit)
        release.start()
        assert read_store(path, values) == [0, 1, 2, 3]
        release.join()


def test_no_room_for_the_copy(path, monkeypatch):
    def full(source, target):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(shutil, "copyfile", full)
    with closing(writer(path, "wal")), pytest.raises(UnavailableError, match=r"No space.*TMPDIR"):
        read_store(path, values)


def test_a_store_cut_short_is_an_error_when_named_and_passed_over_on_a_walk(path):
    writer(path, "delete", rows=2000).close()
    path.write_bytes(path.read_bytes()[:9000])
    assert not has_columns(path, SCHEMA, named=False)
    with pytest.raises(SamestepError, match="copy it again") as caught:
        has_columns(path, SCHEMA, named=True)
    assert caught.value.code == "corrupt"


@pytest.mark.parametrize("content", [b"", b"step,loss\n"])
def test_other_files_are_declined_and_none_is_created(path, content):
    assert not has_columns(path, SCHEMA, named=True)
    assert not path.exists()
    path.write_bytes(content)
    assert not has_columns(path, SCHEMA, named=True)
