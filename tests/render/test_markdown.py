"""Pages that fit a model's context."""

from hypothesis import given
from hypothesis import strategies as st

from samestep.masking import mask_text, mask_value
from samestep.notices import Notice
from samestep.render.markdown import Section, page, warning_section


@given(st.lists(st.tuples(st.integers(0, 200), st.integers(0, 3)), max_size=6))
def test_a_page_fits_and_says_when_it_left_something_out(shapes):
    sections = [Section("Part", ["a line of text"] * lines, spare) for lines, spare in shapes]
    text = page(sections, budget=1000)
    assert len(text) < 1000
    assert ("left out" in text) == (text != page(sections, budget=None))


def test_a_warning_that_runs_share_is_given_once():
    notices = [Notice("restart", f"{name}: it fell back.") for name in "ab"]
    assert warning_section(notices).lines == ["- `restart` a and b: it fell back."]


def test_secrets_are_masked_and_hyperparameters_are_not():
    assert mask_text("https://me:pw@host/x?token=abc&a=1") == "https://***@host/x?token=***&a=1"
    assert [mask_value(key, "v") for key in ("hf_token", "eos_token", "tokenizer")] == [
        "***",
        "v",
        "v",
    ]
