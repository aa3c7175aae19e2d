"""Send labelled replies to the hook, and print how many it blocks by kind and by language.

Exits 1 if under 90% of the bad replies are blocked, or over 2% of the good ones.
"""

import argparse
import json
import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from unittest import mock

from benchmarks.harness import ROOT
from samestep.gate.hook import respond

REPLIES = Path(__file__).with_name("replies")
LEAST_CAUGHT, MOST_FALSE = 0.9, 0.02

Case = dict[str, str]


def load(path: Path) -> list[Case]:
    with path.open(encoding="utf-8") as file:
        return [json.loads(line) for line in file if line.strip()]


def blocked(cases: Sequence[Case]) -> list[bool]:
    """Whether the hook blocks each reply, in a session with no receipts."""
    with tempfile.TemporaryDirectory() as folder:
        transcript = Path(folder, "transcript.jsonl")
        answers = []
        with mock.patch.dict(os.environ, XDG_STATE_HOME=folder, SAMESTEP_GATE="block"):
            for case in cases:
                asked = {"type": "user", "message": {"content": case.get("user", "")}}
                transcript.write_text(json.dumps(asked))
                event = {"transcript_path": transcript, "last_assistant_message": case["reply"]}
                answers.append("decision" in (respond(event, str(ROOT)) or {}))
        return answers


def _table(cases: Sequence[Case], answers: Sequence[bool]) -> Iterator[str]:
    yield "| should | replies | blocked | share |\n| --- | --- | --- | --- |"
    for expect in ("block", "allow"):
        own = [pair for pair in zip(cases, answers, strict=True) if pair[0]["expect"] == expect]
        groups = {"**all**": [answer for _, answer in own]}
        for field in ("kind", "lang"):
            for case, answer in sorted(own, key=lambda pair: pair[0][field]):
                groups.setdefault(case[field], []).append(answer)
        for name, group in groups.items():
            yield f"| {expect} | {name} | {sum(group)} of {len(group)} | {_share(group):.1%} |"


def _share(answers: Sequence[bool]) -> float:
    return sum(answers) / max(len(answers), 1)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.hook.accuracy", description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="default: replies/unseen.jsonl")
    parser.add_argument("--show", action="store_true", help="print the replies it gets wrong")
    parser.add_argument("--no-question", action="store_true", help="hide what the user asked")
    options = parser.parse_args()
    cases = [case for path in options.files or [REPLIES / "unseen.jsonl"] for case in load(path)]
    answers = blocked([{**case, "user": ""} for case in cases] if options.no_question else cases)
    print("\n".join(_table(cases, answers)))
    outcomes: dict[str, list[bool]] = {"block": [], "allow": []}
    for case, answer in zip(cases, answers, strict=True):
        outcomes[case["expect"]].append(answer)
        if options.show and answer != (case["expect"] == "block"):
            print(f"\n{case['id']} should {case['expect']}: {case['reply']!r}")
    return int(_share(outcomes["block"]) < LEAST_CAUGHT or _share(outcomes["allow"]) > MOST_FALSE)


if __name__ == "__main__":
    sys.exit(main())
