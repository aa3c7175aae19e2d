"""Fuzz the console reader with atheris.

    PYTHONPATH=scripts python tests/fuzz/console_logs.py CORPUS -max_total_time=300

`check` does not need atheris, and the tests run it on `seeds()` and on shuffles of their lines.
"""

import json
import sys
import tempfile
import warnings
from contextlib import suppress
from pathlib import Path

DATA = Path(__file__).parents[1] / "data"


def seeds():
    styles = (DATA / "console_styles.txt").read_text(encoding="utf-8").split("\n@@ ")[1:]
    logs = [style.partition("\n")[2].partition("=> ")[0] for style in styles]
    made_up = [log.replace("\\t", "\t").replace("\\r", "\r").encode() for log in logs]
    return made_up + [path.read_bytes()[:2500] for path in sorted(DATA.glob("*/*/console.log"))]


def check(data, folder):
    """Any text is read into sound series or refused with a message, with no warning from NumPy."""
    from samestep.errors import SamestepError
    from samestep.project import Project
    from samestep.sources import console
    from samestep.sources.base import Request, Scan
    from samestep.sources.unknown import unknown_format

    path = folder / "train.log"
    path.unlink(missing_ok=True)  # writing over a file makes ext4 wait for the disk
    path.write_bytes(data)
    with suppress(SamestepError), warnings.catch_warnings(action="error"):
        for ref in console.find(path, Scan(Project(folder), named=True)):
            log = ref.read(Request())
            assert {"step", "epoch"} & log.axes.keys()
            for points in log.points.values():
                assert len(points.value) == len(points.order) > 0
                assert (points.order[1:] >= points.order[:-1]).all()
            if log.cursor:
                again = ref.read(
                    Request(cursor=json.loads(json.dumps(log.cursor, allow_nan=False)))
                )
                assert again.continued and not again.points
            return log
        assert len(str(unknown_format(path))) < 4000
    return None


if __name__ == "__main__":
    import atheris

    with atheris.instrument_imports(include=["samestep"]):
        import samestep.sources.console.resuming
        import samestep.sources.unknown  # noqa: F401

    corpus = Path(sys.argv[1])
    corpus.mkdir(exist_ok=True)
    for number, seed in enumerate(seeds()):
        (corpus / f"seed-{number}").write_bytes(seed)
    with tempfile.TemporaryDirectory() as scratch:
        atheris.Setup(sys.argv, lambda data: check(data, Path(scratch)))
        atheris.Fuzz()
