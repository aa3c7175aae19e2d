import json
import math
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from samestep.errors import SamestepError
from samestep.files.documents import JsonLines, parse_yaml, read_json, read_json_values
from samestep.files.limits import LimitError


def saved(content):
    Path("file").write_text(content, encoding="utf-8")
    return Path("file")


scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False)
words = st.text("ab :#-'\"\n損") | st.sampled_from(["1", "true", "null", "0.5", "~"])
values = st.recursive(
    scalars | words, lambda inner: st.lists(inner) | st.dictionaries(words, inner), max_leaves=12
)


@given(values)
def test_yaml_reads_what_pyyaml_wrote(value):
    assert parse_yaml(yaml.safe_dump(value), "file") == value


def test_python_tags_are_inert():
    read = parse_yaml(
        "run: !!python/object/apply:os.mkdir [made]\n"
        "size: !!python/tuple [224, 224]\n"
        "act: !!python/name:torch.nn.ReLU ''\n"
        "args: &a !!python/object:argparse.Namespace {lr: 0.1, parent: *a}\n",
        "file",
    )
    assert read == {
        "run": ["made"],
        "size": [224, 224],
        "act": "torch.nn.ReLU",
        "args": {"lr": 0.1, "parent": None},
    }
    assert not Path("made").exists()


def test_yaml_scalars_mean_what_people_mean():
    read = parse_yaml("[1e-3, 007, 12:30, 2024-01-02, 20240102_120000, 10_000, 12e4567]", "file")
    assert read == [0.001, "007", "12:30", "2024-01-02", "20240102_120000", 10000, "12e4567"]


def test_merge_keys():
    read = parse_yaml("base: &b {lr: 1, wd: 2}\nrun: {lr: 3, <<: *b}", "file")
    assert read["run"] == {"lr": 3, "wd": 2}


def test_aliases_count_for_what_they_stand_for():
    lines = ["a0: &a0 [x, x]"]
    lines += [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 12)]
    with pytest.raises(LimitError, match="aliases"):
        parse_yaml("\n".join(lines), "file")
    chain = ["a0: &a0 [x]", *(f"a{n}: &a{n} [*a{n - 1}]" for n in range(1, 200))]
    with pytest.raises(LimitError, match="levels deep"):
        parse_yaml("\n".join(chain), "file")


@pytest.mark.parametrize("depth", [150, 100_000])
@pytest.mark.parametrize(
    "read", [read_json, read_json_values, lambda path: parse_yaml(path.read_text(), path)]
)
def test_nesting_is_limited(read, depth):
    assert read(saved("[" * 50 + "]" * 50))
    with pytest.raises(SamestepError, match=r"levels deep|nesting depth"):
        read(saved("[" * depth + "]" * depth))


def test_errors_name_the_line():
    with pytest.raises(SamestepError, match=r"args\.yaml is not valid YAML at line 2"):
        parse_yaml("a: 1\nb: c: d\n", "args.yaml")
    with pytest.raises(SamestepError, match=r"not valid JSON.*line 2"):
        read_json(saved('{"a": 1,\n"b": }'))


def test_json_lines_tell_damage_from_a_torn_end():
    lines = JsonLines(saved('{"a": 1}\n\n{"a": \n{"a": NaN},\n[1]\n{"a": 3'))
    first, second = lines
    assert first == {"a": 1} and math.isnan(second["a"])
    assert lines.bad_lines == [3, 5]
    assert [notice.code for notice in lines.warnings] == ["torn-record", "corrupt"]


def test_json_that_breaks_off_gives_its_whole_records():
    records = [{"step": n, "note": 'a "]}', "inner": [{"x": n}]} for n in range(4)]
    content = json.dumps({"history": records, "done": True}, indent=1)
    lengths = set()
    for end in range(1, len(content)):
        try:
            (document,), warnings = read_json_values(saved(content[:end]))
        except SamestepError:
            assert not lengths
            continue
        assert document["history"] == records[: len(document["history"])] and warnings
        lengths.add(len(document["history"]))
    assert lengths == {1, 2, 3, 4}


def test_values_appended_to_one_file():
    assert read_json_values(saved('{\n"a": 1\n}{\n"a": 2\n}\n')) == ([{"a": 1}, {"a": 2}], [])
