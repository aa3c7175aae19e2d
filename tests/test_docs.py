"""The manual against the product."""

import re
import shlex
import struct
import sys
from pathlib import Path
from types import ModuleType

import click
import pytest
import yaml

import reference
from samestep.cli.app import app
from samestep.project import check_settings, validator
from samestep.sources import walk
from samestep.sources.logs import formats
from support.logs import write
from support.needs import ROOT

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(
        rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL
    )


def test_the_readmes_example_is_what_its_command_prints(cli, monkeypatch):
    monkeypatch.chdir(ROOT)
    (command,) = re.findall(r"python3 scripts/run.py (.*)", "".join(blocks("README.md", "sh")))
    printed = cli.text(*shlex.split(command)).splitlines()
    assert [
        line for line in blocks("README.md", "text")[0].splitlines() if line not in printed
    ] == []


def test_the_command_reference_is_current():
    assert reference.PAGE.read_text(encoding="utf-8") == reference.page(), "run tests/reference.py"


def test_the_python_example_runs(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    exec(blocks("docs/python.md", "python")[0], {})
    assert "mine against baseline at epoch 3" in capsys.readouterr().out


def test_the_example_format_is_recognised(cli, monkeypatch):
    example = eval(blocks("docs/architecture.md", "python")[0], {"Format": formats.Format})
    monkeypatch.setattr(formats, "FORMATS", (*formats.FORMATS, example))
    run = cli.json("fetch", write("log.csv", "Acme/Round,Acme/val-loss\n0,0.5\n1,0.25\n"))
    assert (run["source"], run["metrics"]["Acme/val-loss"]["epoch"]) == ("acme", [1, 2])


def test_the_example_reader_reads(cli, monkeypatch):
    reader = ModuleType("samestep.sources.acme")
    exec(blocks("docs/architecture.md", "python")[1], vars(reader))
    monkeypatch.setitem(sys.modules, reader.__name__, reader)
    monkeypatch.setattr(walk, "_READERS", ("acme", *walk._READERS))
    Path("wide.acme").write_bytes(struct.pack("<qdqdq", 10, 0.5, 20, 0.25, 30))
    loss = cli.json("fetch", "wide")["metrics"]["loss"]
    assert (loss["step"], loss["value"]) == ([10, 20], [0.5, 0.25])


def test_the_example_settings_are_valid_and_every_setting_is_described():
    page = ROOT / "docs" / "configuration.md"
    check_settings(yaml.safe_load(blocks(page, "yaml")[0]), page)
    keys = validator("project").schema["properties"]
    assert [key for key in keys if f"`{key}`" not in page.read_text(encoding="utf-8")] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    text = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in headings
            ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_flags_that_follow_a_command_are_its_own(page):
    context = click.Context(app)
    call = rf"(?:samestep|run\.py) ({'|'.join(app.list_commands(context))})\b([^\n`|#]*)"
    for name, rest in re.findall(call, page.read_text(encoding="utf-8")):
        parameters = app.get_command(context, name).get_params(context)
        flags = {flag for each in parameters for flag in (*each.opts, *each.secondary_opts)}
        assert set(re.findall(r"(?<!\S)--[a-z][\w-]*", rest)) <= flags, f"{name}{rest}"
