"""The shared statistics, against published worked examples."""

import pytest

from samestep.stats import contrast, welch


def test_welch_on_students_sleep_data():
    first = [0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0, 2]
    second = [1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4]
    found = welch(first, second)
    assert (found.value / found.se, found.df, found.p_value) == pytest.approx(
        (-1.8608, 17.776, 0.07939), rel=1e-4
    )
    assert found.interval() == pytest.approx((-3.36548, 0.20548), abs=1e-5)


def test_the_interaction_in_montgomerys_two_by_two():
    base, a, b, both = [28, 25, 27], [36, 32, 32], [18, 19, 23], [31, 30, 29]
    found = contrast([both, a, b, base], [1, -1, -1, 1])
    assert (found.value, found.se) == pytest.approx((3.3333, 2.2852), abs=1e-4)


@pytest.mark.parametrize(("first", "second"), [([1], [1, 2]), ([1, 1], [2, 2])])
def test_a_spread_that_was_not_seen_is_unknown_rather_than_zero(first, second):
    assert welch(first, second) is None
