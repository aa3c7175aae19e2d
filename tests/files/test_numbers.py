import math

import pytest

from samestep.errors import SamestepError
from samestep.files.numbers import parse_number, parse_numbers


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("1,000", 1000),
        ("1,234,567.5", 1234567.5),
        ("1\u202f000", 1000),
        ("1’000", 1000),
        ("81.2 %", 81.2),
        ("−3e−2", -0.03),
        ("０.５", 0.5),
        (".5", 0.5),
        ("-Infinity", -math.inf),
        ("tensor(0.5, device='cuda:0')", 0.5),
        ("np.float32(1e-3)", 0.001),
        ("tf.Tensor(0.25, shape=(), dtype=float32)", 0.25),
        ("tensor([0.5, 0.7])", None),
        ("1,00", None),
        ("10²", None),
        ("20240101_120000", None),
        ("", None),
    ],
)
def test_spellings(text, number):
    assert parse_number(text) == number


def test_a_written_nan_is_a_value_and_a_blank_is_not():
    read = parse_numbers(["1", "nan", "", "N/A", "#DIV/0!"], "it")
    assert read.present.tolist() == [True, True, False, False, False]
    assert read.unread == [4]


@pytest.mark.parametrize(
    ("cells", "usual", "values"),
    [
        (["1,234", "0,5"], ".", [1.234, 0.5]),
        (["1,234", "1,234.5"], ",", [1234, 1234.5]),
        (["1,234"], ",", [1.234]),
        (["1,234"], ".", [1234]),
        (["500", "1.000"], ",", [500, 1000]),
        (["500", "1.000"], None, [500, 1]),
    ],
)
def test_the_column_decides_the_mark_before_the_file_does(cells, usual, values):
    assert parse_numbers(cells, "it", lambda: usual).values.tolist() == values


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["1,234", "2,345"], "decimals or thousands"),
        (["0.5", "0,7"], "mixes decimal points"),
        (["81.2%", "0.83"], "mixes percentages"),
    ],
)
def test_what_could_be_read_two_ways_is_refused(cells, cause):
    with pytest.raises(SamestepError, match=f"Column x .*{cause}"):
        parse_numbers(cells, "Column x", lambda: None)
