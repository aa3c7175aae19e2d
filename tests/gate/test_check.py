import io
import subprocess

import pytest

NOTES = (
    "# Notes\n\nThe loader is fixed.\n\nНовый запуск опережает бейзлайн по точности на 4 пункта.\n"
)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_it_gives_the_file_and_line_however_the_text_was_saved(cli, tmp_path, encoding, ending):
    (tmp_path / "notes.md").write_bytes(NOTES.replace("\n", ending).encode(encoding))
    (tmp_path / "clean.md").write_text("Nothing is compared here.")
    (found,) = cli.json("check", "clean.md", "notes.md", status=1)["violations"]
    assert (found["file"], found["line"], found["code"]) == ("notes.md", 5, "no-step")
    assert found["command"] == "samestep compare RUN BASELINE"


def test_it_reads_standard_input(cli):
    done = subprocess.run([*cli.argv, "check"], input=NOTES.encode(), capture_output=True)
    assert done.returncode == 1 and "input:5 (no-step)" in done.stdout.decode()


def test_it_says_whether_numbers_were_checked(cli, stop, two_runs, monkeypatch):
    def check(*options):
        reply = b"At epoch 11 resnet50-distill has 38.1% and resnet50-baseline has 79.8%."
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(reply)))
        return cli("check", *options)

    before = check()
    assert before.status == 0 and "not checked" in before.out
    assert "(no-receipt)" in check("--strict").out
    cli.text("compare", *two_runs)
    after = check()
    assert after.status == 1 and "(wrong-number)" in after.out and "1 receipt" in after.out
    assert check("--session", "another").status == 0


def test_a_flood_of_violations_is_cut_short_and_says_so(cli, tmp_path):
    (tmp_path / "notes.md").write_text("The student is 4 points behind the baseline.\n\n" * 150)
    outcome = cli("check", "notes.md")
    assert outcome.status == 1 and len(outcome.out) < 8000 and "stopped at 100" in outcome.out


def test_a_missing_file_is_an_error(cli):
    assert "absent.md" in cli.error("check", "absent.md")
