import os
from pathlib import Path

from samestep.userdirs import write_atomically


def test_a_write_clears_the_old_drafts_of_its_own_file_and_no_other():
    abandoned, fresh = Path(".report.md.0123456789ab.tmp"), Path(".report.md.ba9876543210.tmp")
    others = [Path(".report.md.tmp"), Path(".resume.md.0123456789ab.tmp")]
    for path in (abandoned, fresh, *others):
        path.write_text("half")
    for path in (abandoned, *others):
        os.utime(path, (1e9, 1e9))
    write_atomically(Path("report.md"), b"whole")
    assert {path for path in Path().iterdir() if path.is_file()} == {
        Path("report.md"),
        fresh,
        *others,
    }
