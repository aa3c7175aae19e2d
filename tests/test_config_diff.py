import pytest

from samestep.configs.diff import differing


@pytest.mark.parametrize(
    ("key", "values", "differs"),
    [
        ("rank", (4, 16), True),
        ("rank", (0, -1), False),
        ("init_model", ("/sft/checkpoint-500", "/dpo/checkpoint-500"), True),
        ("teacher", ("/small/final", "/large/final"), True),
        ("teacher", ("/home/small/final", "/scratch/small/final"), False),
        ("model_path", ("/exp/a-s0/best_model.pt", "/exp/b-s1/best_model.pt"), False),
        ("best_model_checkpoint", ("out/a/checkpoint-500", "out/b/checkpoint-500"), False),
        ("weights_dir", ("out/a/checkpoints", "out/b/checkpoints"), False),
    ],
)
def test_a_variable_is_not_taken_for_bookkeeping(key, values, differs):
    assert differing([{key: value} for value in values]) == [key] * differs
