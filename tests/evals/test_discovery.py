"""What a folder or a glob is taken to hold, and that nothing in it is lost without a word."""

import os
from pathlib import Path

import numpy as np
import pytest

from samestep.files import limits
from support.evaluations import codes, document, message, scored

AT = np.arange(400)


def names(found):
    candidates = [one["candidate"] for one in found["candidates"] or [found]]
    return {side["name"] for side in filter(None, [*candidates, found["baseline"]])}


def test_a_folder_that_may_not_be_read_is_named(cli, monkeypatch):
    def scandir(path, real=os.scandir):
        if str(path).endswith("locked"):
            raise PermissionError(13, "Permission denied", path)
        return real(path)

    scored("runs/open/a.csv", AT % 2), scored("runs/locked/a.csv", AT % 2)
    monkeypatch.setattr(os, "scandir", scandir)
    assert "runs/locked" in message(cli.json("eval", "runs"), "unread-file")


def test_linked_folders_are_followed_once(cli, monkeypatch):
    scored("runs/old/predictions.csv", AT % 2), scored("scratch/job/predictions.csv", AT % 3 > 0)
    for link, target in (("new", "../scratch/job"), ("latest", "old"), ("old/up", "../..")):
        Path("runs", link).symlink_to(target)
    assert names(cli.json("eval", "runs")) == {"new", "old"}
    monkeypatch.setattr(limits, "MAX_FILES_SCANNED", 4)
    assert "runs/new" in message(cli.json("eval", "runs"), "unread-file")


@pytest.mark.parametrize("name", ["max_tokens_512", "vocab32k", "tokenizer_bpe", "opt", "meta"])
def test_outputs_named_like_a_models_own_files_are_read(cli, name):
    scored(f"runs/{name}.csv", AT % 2), scored("runs/old.csv", AT % 3 > 0)
    document("runs/vocab.json", {f"word{at}": at for at in range(50)})
    assert names(cli.json("eval", "runs")) == {name, "old"}


@pytest.mark.parametrize(
    "make",
    [
        lambda path: path.symlink_to("gone.csv"),
        lambda path: path.write_bytes(bytes(500)),
        lambda path: path.write_text("version lfs\noid sha256:4d7a\n"),
        os.mkfifo,
    ],
    ids=["broken link", "zero bytes", "pointer", "pipe"],
)
def test_a_file_that_cannot_be_read_is_named(cli, make):
    scored("runs/old.csv", AT % 2)
    make(Path("runs/new.csv"))
    assert "runs/new.csv" in message(cli.json("eval", "runs"), "unread-file")


@pytest.mark.parametrize("argument", ["wide", "wide/*/predictions.csv"])
def test_a_seed_with_no_outputs_is_named(cli, argument):
    for seed in (0, 1):
        scored(f"wide/seed{seed}/predictions.csv", 300 + seed > AT)
    assert cli.json("eval", argument)["warnings"] == []
    Path("wide/seed2").mkdir()
    assert "wide/seed2" in message(cli.json("eval", argument), "missing-seeds")


def test_a_glob_takes_no_checkpoint_for_a_seed(cli):
    for seed, step in np.ndindex(2, 2):
        scored(f"wide/seed{seed}/step{step + 1}.csv", 300 + 20 * step + 4 * seed > AT)
    old = scored("old.csv", AT < 200)
    one = cli.json("eval", "wide/seed0/*.csv", old)
    assert (one["candidate"]["value"], one["verdict"]["covers"]) == (0.8, "items")
    assert cli.json("eval", "wide/*/*.csv", old)["candidate"]["seeds"] == [0.8, 0.81]


@pytest.mark.parametrize(("split", "evidence"), [("test", "strong"), ("val", "confounded")])
def test_every_seeds_settings_count(cli, split, evidence):
    for seed in range(3):
        scored(f"wide/seed{seed}/predictions.csv", 300 + seed > AT)
        settings = {"seed": seed, "split": split if seed == 2 else "test", "init": f"w/seed{seed}"}
        document(f"wide/seed{seed}/config.json", settings)
    found = cli.json("eval", "wide/seed*", scored("old.csv", AT < 200))
    assert found["verdict"]["evidence"] == evidence
    assert codes(found) == ({"mixed-group"} if split == "val" else set())


def test_a_lone_shard_is_not_the_whole(cli):
    assert "1 of the 4" in message(cli.json("eval", scored("0-of-4.csv", AT % 2)), "partial-file")
