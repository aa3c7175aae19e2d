"""examples/rebuttal shows real output. SAMESTEP_TESTS_REWRITE=1 brings it up to date."""

import os
import re
import shlex
import shutil
from pathlib import Path

from support.needs import ROOT

EXAMPLE = ROOT / "examples" / "rebuttal"
SESSION = re.compile(r"```console\n\$ samestep (.*)\n(?s:.*?)```")


def test_the_example_is_current_and_its_response_passes(cli):
    shutil.copytree(EXAMPLE, ".", dirs_exist_ok=True)
    statuses = []

    def run(block):
        outcome = cli(*shlex.split(block[1]))
        statuses.append(outcome.status)
        # The guesses are the same in every command, and would crowd the page.
        shown = outcome.out.partition("\n### Guesses")[0]
        return f"```console\n$ samestep {block[1]}\n{shown}```"

    readme = Path("README.md")
    readme.write_text(SESSION.sub(run, readme.read_text("utf-8")), "utf-8")
    assert statuses == [1, 0, 0, 0, 0, 0]
    for name in ("README.md", "table.md", "table.tex"):
        if os.environ.get("SAMESTEP_TESTS_REWRITE"):
            shutil.copy(name, EXAMPLE)
        assert Path(name).read_text("utf-8") == (EXAMPLE / name).read_text("utf-8")
    assert Path("table.md").read_text("utf-8").partition("-->")[2] in Path("response.md").read_text(
        "utf-8"
    )
