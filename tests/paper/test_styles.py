"""Tables as people type them. A row's comment says how many numbers it has to check."""

import re
from collections import Counter
from itertools import islice
from pathlib import Path

import pytest

from samestep.paper.checking.subjects import open_library
from samestep.paper.checking.verify import verify
from samestep.paper.reading import read_paper
from samestep.project import load_project

STYLES = sorted(Path(__file__).with_name("styles").iterdir())
each_style = pytest.mark.parametrize("style", STYLES, ids=lambda path: path.name)


def counts(style):
    lines = enumerate(style.read_text(encoding="utf-8").splitlines(), 1)
    return {
        at: int(n[1]) for at, line in lines if (n := re.search(r"(?: %|<!--)(\d)(?:-->)?$", line))
    }


@each_style
def test_a_correct_table_is_checked_whole_and_not_accused(cli, study, style):
    result = cli.json("verify", style, study, "--strict")
    assert result["warnings"] == []
    assert Counter(check["line"] for check in result["checked"]) == counts(style)


@each_style
def test_each_wrong_number_is_found_on_its_line(study, style):
    library, lines = open_library([study], load_project()), style.read_text("utf-8").split("\n")
    copy, tried = Path(style.name), 0
    for at in counts(style):
        line = lines[at - 1]
        # The first decimal of every other number, but not of the weight that names a run.
        digits = re.finditer(r"(?<=\.)(?<!\| 0\.(?=2 ))\d", line)
        for digit in islice(digits, at % 2, None, 2):
            wrong = line[: digit.start()] + str((int(digit[0]) + 3) % 10) + line[digit.end() :]
            copy.write_text("\n".join([*lines[: at - 1], wrong, *lines[at:]]), encoding="utf-8")
            result = verify(read_paper(copy), library)
            # A slip can land on the run's best value, which is a finding of its own.
            mixed = [one for one in result.warnings if one.code == "mixed-best-last"]
            found = [check.spot.line for check in result.mismatches]
            assert found == [at] or (not found and f"line {at}" in mixed[0].message), wrong
            tried += 1
    assert tried > 2
