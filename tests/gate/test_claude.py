"""The hook in the real Claude Code, with a scripted model."""

from support.claude import Claude, bash, helper, tool
from support.needs import ROOT

RIGHT = "At epoch 11, resnet50-distill has val/acc 0.381 against 0.416 for resnet50-baseline."
PASSED_OFF = RIGHT.replace("0.416", "0.798")
SWAPPED_DIGITS = RIGHT.replace("0.381", "0.318")
FLIPPED = "At epoch 11, resnet50-distill is 3.5 points ahead of resnet50-baseline."
WINNER = f"{RIGHT} So resnet50-baseline is the winner."


def compare(tmp_path, two_runs, turns):
    runs = " ".join(two_runs)
    return Claude(tmp_path).ask(f"/compare {runs}", [helper("compare", f"compare {runs}"), *turns])


def test_wrong_numbers_are_sent_back_and_the_right_reply_passes(tmp_path, two_runs):
    session = compare(tmp_path, two_runs, [PASSED_OFF, SWAPPED_DIGITS, RIGHT])
    passed_off, swapped = session.blocks
    assert "0.798 is the" in passed_off and "at epoch 100" in passed_off
    assert "0.318 is not what samestep reported" in swapped
    assert "0.38113 against `resnet50-baseline` 0.41576" in session.seen()
    assert session.reply == RIGHT and "samestep" not in session.hooks[-1]["stdout"]


def test_a_model_that_never_corrects_itself_is_let_go_after_two_blocks(tmp_path, two_runs):
    # The command from the reason needs no permission, and running it does not reset the count.
    again = bash(f'python3 "{ROOT}/scripts/run.py" compare {" ".join(two_runs)}')
    session = compare(tmp_path, two_runs, [FLIPPED, again, WINNER, again, WINNER, "Never asked."])
    flipped, winner = session.blocks
    assert "wrong way round" in flipped and again["input"]["command"] in flipped
    assert "names no winner" in winner
    assert session.unused == ["Never asked."] and not session.denied
    assert "Do not rely on it" in session.hooks[-1]["stdout"]


def test_a_subagents_receipt_counts(tmp_path, two_runs):
    agent = tool("Agent", description="Compare", prompt="Compare.", run_in_background=False)
    call = bash(f'python3 "{ROOT}/scripts/run.py" compare {" ".join(two_runs)}')
    turns = [agent, call, "Done.", PASSED_OFF, RIGHT]
    session = Claude(tmp_path).ask("Compare them.", turns, "--allowedTools", "Bash")
    (reason,) = session.blocks
    assert "0.41576" in reason and session.reply == RIGHT


def test_one_of_our_agents_is_sent_back_too(tmp_path):
    agent = tool(
        "Agent",
        description="Read",
        prompt="Read.",
        run_in_background=False,
        subagent_type="samestep:metric-synthesis",
    )
    turns = [agent, "The student is 42 points behind the baseline.", "I withdraw that.", "Done."]
    session = Claude(tmp_path).ask("Read the results.", turns)
    (reason,) = session.blocks
    assert "42 points" in reason and session.reply == "Done."
