import gzip
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from samestep.errors import SamestepError
from samestep.sources.load import load_run, load_runs
from samestep.sources.unknown import unknown_format
from support.needs import ROOT

EXAMPLES = re.findall(
    r"^`(\S+)`\n\n```text\n(.*?)```\n\n```(yaml|python)\n(.*?)```\n\n"
    r"This gives `(\w+)` (\S+) at (step|epoch) (\d+)\.",
    (ROOT / "references" / "unknown-format.md").read_text(),
    re.DOTALL | re.MULTILINE,
)


def mapped(text, **entry):
    Path("a.dat").write_text(text)
    Path("samestep.yaml").write_text(yaml.safe_dump({"formats": [{"files": "*.dat", **entry}]}))
    return load_run("a.dat")


def pairs(run, key, axis="step"):
    return list(zip(run.metrics[key].axis(axis), run.metrics[key].value, strict=True))


def test_every_example_of_the_reference_is_run():
    assert len(EXAMPLES) == (ROOT / "references/unknown-format.md").read_text().count("```text")


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example[0])
def test_an_example_of_the_reference(example):
    name, sample, language, solution, key, value, axis, position = example
    Path(name).write_text(sample)
    if language == "yaml":
        Path("samestep.yaml").write_text(solution)
    else:
        subprocess.run([sys.executable, "-c", solution], check=True)
        name = Path(name).with_suffix(".csv")
    assert pairs(load_run(name), key, axis)[-1] == (float(position), float(value))


@pytest.mark.parametrize(
    ("text", "more"),
    [
        ("n,L\n1,0.5\n2,\n3,0.25\n", {}),
        ("Results\nn;L\n1;0,5\n2;\n3;0,25\n", {}),
        ("run 7\nn ~ L\n1 ~ 0.5\nsaved\n3 ~ 0.25\n", {"delimiter": "~"}),
        ("n    L\n1    0.5\n3    0.25\n4    0.2", {"delimiter": " "}),
    ],
)
def test_columns_by_header(text, more):
    run = mapped(text, columns={"step": "n", "loss": "L"}, **more)
    assert pairs(run, "loss") == [(1, 0.5), (3, 0.25)]


@pytest.mark.parametrize("delimiter", [",", "\t", "  "])
def test_a_table_without_a_header_keeps_its_first_row(delimiter):
    run = mapped(f"1{delimiter}0.5\n2{delimiter}0.25\n", columns={"step": 1, "loss": 2})
    assert pairs(run, "loss") == [(1, 0.5), (2, 0.25)]


@pytest.mark.parametrize(
    "text",
    [
        '{"n": 1, "m": {"a.b": "0.5"}}\n{"n": 2}\n{"n": 3, "m": {"a.b": 0.25}}\n{"n": 4, "m',
        '[{"n": 1, "m": {"a": {"b": 0.5}}}, {"n": 3, "m": {"a": {"b": 0.25}}}]',
        '{"n": [1, 2, 3], "m.a.b": [0.5, null, 0.25]}',
    ],
)
def test_json_in_its_three_layouts(text):
    assert pairs(mapped(text, json={"step": "n", "loss": "m.a.b"}), "loss") == [(1, 0.5), (3, 0.25)]


def test_a_mapping_outranks_the_built_in_readers():
    run = mapped(
        "step 1 loss 0.5\nstep 2 loss 0.4\n", lines=[r"step (?P<step>\d+) loss (?P<x>\S+)"]
    )
    assert (run.source, list(run.metrics)) == ("mapping", ["x"])


def test_what_is_not_a_number_or_is_never_found_is_warned_of():
    run = mapped("1: 0.5\n2: oops\n", lines=[r"(?P<step>\d+): (?P<loss>\S+)", r"v (?P<acc>\S+)"])
    messages = " ".join(notice.message for notice in run.warnings)
    assert "'oops'" in messages
    assert "no number for acc" in messages


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({}, "exactly one of"),
        ({"columns": {"step": "n", "loss": "nope"}}, "the columns are n and L"),
        ({"columns": {"step": 1, "loss": 9}}, "column 9"),
        ({"columns": {"a": "n", "b": "L"}}, "no step or epoch"),
        ({"columns": {"a": "n", "b": "L"}, "axes": {"step": "c"}}, "the axis c"),
        ({"lines": ["(?P<step>"]}, "not valid"),
        ({"lines": [r"(\d+)"]}, "named groups"),
        ({"lines": [r"zzz(?P<step>\d+)"]}, "no metric"),
        ({"lines": "not a list"}, "formats.0.lines"),
    ],
)
def test_a_mapping_that_does_not_fit_names_the_cause(entry, cause):
    with pytest.raises(SamestepError, match=cause) as refusal:
        mapped("n,L\n1,0.5\n2,0.4\n", **entry)
    assert "samestep.yaml" in str(refusal.value)


def test_globs_with_a_slash_start_at_the_project():
    for name in ("runs/a/h.dat.gz", "runs/deep/b/h.dat.gz", "other/runs/c/h.dat.gz"):
        Path(name).parent.mkdir(parents=True)
        Path(name).write_bytes(gzip.compress(b"1 0.5\n2 0.4\n"))
    entry = {"files": "runs/**/h.dat", "columns": {"step": 1, "loss": 2}}
    Path("samestep.yaml").write_text(yaml.safe_dump({"formats": [entry]}))
    assert sorted(Path(run.address).parent.name for run in load_runs(["."]).runs) == ["a", "b"]


def test_the_sample_is_short_inert_and_masked():
    key = "hf_" + "a" * 34
    head = "\x1b[31mstart\x1b[0m\x1b]0;title\x07\u202e\nWANDB_API_KEY=abc123\n"
    head += f"uses {key}\n{'x' * 9000}\n"
    Path("a.out").write_text(head + "hello\n" * 50 + "".join(f"<{n}> 0.{n}\n" for n in range(99)))
    error = unknown_format(Path("a.out"))
    message = str(error)
    assert error.code == "unknown-format"
    assert len(message) < 2000
    assert all(line.isprintable() for line in message.split("\n"))
    assert "abc123" not in message
    assert key not in message
    assert "55 | <0> 0.0" in message
    assert "references/unknown-format.md" in message


@pytest.mark.parametrize(
    ("content", "understood"),
    [
        (b"", "It is empty"),
        (bytes(range(1, 7)) * 99, "not a text file"),
        (b'{"a": {"b": 1}}', "keys a and b"),
        (b"a,b,c\n1,2,3\n", "3 columns"),
    ],
)
def test_the_error_says_what_was_understood(content, understood):
    Path("a").write_bytes(content)
    assert understood in str(unknown_format(Path("a")))
