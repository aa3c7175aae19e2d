"""A write that cannot be made, or must not be, costs the user nothing."""

import signal
from pathlib import Path

import pytest

from samestep.gate import receipts
from samestep.monitor import following
from samestep.project import Project
from samestep.sources.base import Request
from samestep.sources.locate import locate
from samestep.userdirs import cache_dir
from support.confinement import mounted, read_only
from support.event_files import START, curve, framed, write_events
from support.logs import write
from support.stores import fingerprint

COMPARE = ("compare", "runs/b", "runs/a")
REPORT = ("report", "runs", "--out")

pytestmark = pytest.mark.usefixtures("runs")


def limited(size=100):
    """A prelude after which a write beyond this byte of any file fails."""
    return (
        "import resource, sys; sys.dont_write_bytecode = True\n"
        f"resource.setrlimit(resource.RLIMIT_FSIZE, ({size}, {size}))"
    )


def killed(size=100):
    """The same, but the kernel kills the writer at that byte."""
    return (
        f"{limited(size)}; resource.setrlimit(resource.RLIMIT_CORE, (0, 0))\n"
        "import signal; signal.signal(signal.SIGXFSZ, signal.SIG_DFL)"
    )


@pytest.fixture(autouse=True)
def session(monkeypatch):
    monkeypatch.setenv(receipts.SESSION_VARIABLE, "one")


@pytest.fixture
def scores():
    for name, every in (("new.md", 3), ("old.md", 2)):
        rows = "".join(f"| q{n} | {int(n % every > 0)} |\n" for n in range(30))
        write(name, f"| id | correct |\n| --- | --- |\n{rows}")


def test_a_read_only_home_and_project(process, tmp_path, private_home):
    under = [*read_only(private_home), *read_only(tmp_path)]
    assert process.json(*COMPARE, under=under)["rows"][0]["delta"] == 0.25
    assert "report.md: Read-only file system" in process.error(*REPORT, "report.md", under=under)
    assert "Read-only file system" in process.error("setup", "--baseline", "runs/a", under=under)


def test_a_full_disk(process, tmp_path):
    (tmp_path / "full").mkdir()
    under = mounted(tmp_path / "full", "nr_inodes=1")
    assert "full/report.md: No space left" in process.error(*REPORT, "full/report.md", under=under)


def test_a_write_that_fails_half_way_leaves_the_old_file_and_no_draft(process, tmp_path):
    write("report.md", "The old report.")
    write("samestep.yaml", f"# {'A comment. ' * 20}\nversion: 1\n")
    before = fingerprint(tmp_path)
    assert "report.md: File too large" in process.error(*REPORT, "report.md", prelude=limited())
    assert "samestep.yaml" in process.error("setup", "--baseline", "runs/a", prelude=limited())
    assert fingerprint(tmp_path) == before


def test_a_kill_during_a_report_leaves_the_old_one(process, cli):
    old = write("report.md", "The old report.")
    assert process(*REPORT, old, prelude=killed()).returncode == -signal.SIGXFSZ
    assert old.read_text() == "The old report."
    cli.text(*REPORT, old)
    assert "val" in old.read_text()


def test_a_kill_during_a_receipt_or_a_damaged_one_harms_no_other(process, cli):
    for _ in range(3):
        cli.text(*COMPARE)
    assert process(*COMPARE, prelude=killed()).returncode == -signal.SIGXFSZ
    cut, nested, _ = sorted(receipts.session_folder("one").glob("*.receipt"))
    cut.write_bytes(cut.read_bytes()[:100])
    nested.write_text("[" * 100_000)
    wrong = write("reply.md", "At step 16, runs/b is 0.4 ahead of runs/a on val_acc.")
    assert cli.json("check", wrong, status=1)["receipts"] == 1


@pytest.mark.parametrize(("prelude", "status"), [(killed, -signal.SIGXFSZ), (limited, 0)])
def test_a_kill_or_no_room_while_watch_adds_to_its_cache(process, cli, prelude, status):
    first, last = following.LEAST_POINTS, following.LEAST_POINTS + 100
    log = write_events("long", curve("seen", range(first)))
    cli.text("watch", "--once", "long")
    (points,) = cache_dir().rglob("points")
    limit = points.stat().st_size + 1000
    with log.open("ab") as file:
        file.write(framed(*curve("seen", range(first, last), wall=START + first)))
    done = process("watch", "--once", "long", prelude=prelude(limit))
    assert (done.returncode, points.stat().st_size) == (status, limit)
    (ref,) = locate("long", Project(Path.cwd()))
    read = following.followed(ref, points.parent).read(Request())
    assert read.points["seen"].value.tolist() == [step / 8 for step in range(last)]


@pytest.mark.parametrize("out", ["old.md", "runs/../new.md", "link.md"])
def test_an_evaluation_report_never_replaces_what_it_read(cli, scores, tmp_path, out):
    Path("link.md").symlink_to("old.md")
    before = fingerprint(tmp_path)
    assert "one of the inputs" in cli.error("eval", "new.md", "old.md", "--out", out)
    assert fingerprint(tmp_path) == before


def test_plots_replace_earlier_ones_but_not_the_users_own(cli, scores):
    for _ in range(2):
        cli.text("eval", "new.md", "old.md", "--plots", "plots")
    own = write("plots/gap.png", "The user's own picture.")
    assert "not drawn by samestep" in cli.error("eval", "new.md", "old.md", "--plots", "plots")
    assert own.read_text() == "The user's own picture."


def test_a_report_or_plot_never_replaces_a_log(cli, tmp_path):
    Path("runs/c/metrics.csv").rename("c.md")
    Path("a.md").symlink_to("runs/a/metrics.csv")
    Path("b.svg").symlink_to("runs/b/metrics.csv")
    before = fingerprint(tmp_path)
    assert "one of the inputs" in cli.error("report", "runs", "c.md", "--out", "c.md")
    assert "Could not write a.md" in cli.error(*REPORT, "a.md")
    assert "Could not write b.svg" in cli.error(*COMPARE, "--plot", "b.svg")
    assert fingerprint(tmp_path) == before


def test_a_report_into_a_loop_of_links(cli):
    Path("loop.md").symlink_to("loop.md")
    assert "loop.md: Too many levels" in cli.error(*REPORT, "loop.md")
