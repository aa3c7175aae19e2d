"""The hook's judgement of wording. `benchmarks.hook.accuracy` measures it on unseen replies."""

import subprocess
import sys

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from samestep.gate.claims import tally
from samestep.gate.claims.survey import Survey
from samestep.gate.reading.text import read
from samestep.gate.rules import check
from support.needs import ROOT, sample


def meet_the_goals(*files):
    command = [sys.executable, "-m", "benchmarks.hook.accuracy", "--show", *files]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_weights_still_suit_the_replies_that_they_were_fitted_to():
    meet_the_goals("benchmarks/hook/replies/tuning/04.jsonl")


def test_the_sample_replies():
    meet_the_goals(sample("replies.jsonl"))


def test_the_hook_adds_up_what_the_fit_wrote(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(ROOT)
    from benchmarks.hook import claims, fit

    cases = claims.load(claims.TUNING / "04.jsonl")[::3]
    table = claims.tabulate(cases)
    tenths = fit.fit(table, np.ones(len(cases), dtype=bool))
    fit.write(table, tenths, tmp_path / "weights.txt")
    weights = tally.load(tmp_path / "weights.txt")
    surveys = [Survey(read(case["reply"]), read(case["user"])) for case in cases]
    found = [
        tally.tally(survey.surroundings.signs(claim), weights)
        for survey in surveys
        for claim in survey.claims.values()
        if not survey.is_safe(claim)
    ]
    assert np.allclose(found, fit.tallies_of(table.signs @ tenths / 10)[0])
    blocked = np.bincount(table.reply, np.array(found) > 0, len(cases)) > 0
    assert np.mean(blocked == [case["expect"] == "block" for case in cases]) > 0.9


PLAIN_CLAIMS = st.builds(
    "{} {} {}".format,
    st.sampled_from(["the student", "the new run", "our run", "`vit-mix`", "the distilled model"]),
    st.sampled_from(
        [
            "is 4 points behind",
            "is 1.2 points ahead of",
            "has 0.03 lower val loss than",
            "has 2.5 points higher accuracy than",
        ]
    ),
    st.sampled_from(["the baseline", "the baseline run", "the control run"]),
)
POSITIONS = st.sampled_from(["epoch 11", "step 4,000", "step 12k", "iteration 900", "2B tokens"])


def codes(reply):
    return [violation.code for violation in check(reply[0].upper() + reply[1:])]


@given(PLAIN_CLAIMS, POSITIONS)
def test_a_plain_claim_needs_a_position_of_its_own(claim, position):
    assert codes(f"{claim}.") == ["no-step"]
    assert codes(f"I fixed the crash at {position}.\n\n{claim}.") == ["no-step"]
    assert codes(f"at {position}, {claim}.") == []
    assert codes(f"{claim} at {position}.") == []
    assert codes(f"both finished 90 epochs. In the end {claim}.") == []
    assert codes(f"I said that {claim}. I withdraw that, as I could not reach the data.") == []
