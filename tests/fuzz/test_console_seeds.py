from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from fuzz import console_logs

SEEDS = console_logs.seeds()
LINES = sorted({line for seed in SEEDS for line in seed.splitlines(keepends=True)})


def test_most_seeds_reach_the_end_of_the_check():
    read = [console_logs.check(seed, Path.cwd()) for seed in SEEDS]
    assert sum(log is not None for log in read) > len(SEEDS) * 0.75


@given(st.lists(st.sampled_from(LINES), min_size=2, max_size=12))
def test_any_mix_of_styles_is_read_or_refused(lines):
    console_logs.check(b"".join(lines), Path.cwd())
