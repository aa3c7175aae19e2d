"""The tuning replies as a table: a row for each claim, and a column for each sign."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from benchmarks.hook.accuracy import REPLIES, Case, load
from samestep.gate.claims.signs import ASKED
from samestep.gate.claims.survey import Survey
from samestep.gate.claims.tally import share
from samestep.gate.reading.text import read

TUNING = REPLIES / "tuning"
_HARMLESS = ("software", "non-quality", "plan", "code-only")
# A sign in fewer replies than this is left out.
_FEWEST_REPLIES = 4


@dataclass
class Claims:
    """`names` are each column's group and sign, and `reply` is each row's index in `cases`."""

    cases: Sequence[Case]
    names: list[tuple[str, str]]
    signs: sparse.csr_matrix
    reply: NDArray[np.intp]
    head_start: NDArray[np.float64]

    def without_question(self) -> sparse.csr_matrix:
        kept = [float(group not in ASKED) for group, _ in self.names]
        return sparse.csr_matrix(self.signs @ sparse.diags(kept))


def tuning_cases() -> list[Case]:
    cases: list[Case] = []
    for path in sorted(TUNING.glob("*.jsonl")):
        own = [{**case, "file": path.name} for case in load(path)]
        cases += [*own, *_padded(own)]
    return cases


def _padded(cases: Sequence[Case]) -> Iterator[Case]:
    """Half of the replies again beside a harmless one, as what is said nearby changes no label."""
    chance = random.Random(0)
    harmless = [case for case in cases if case["kind"] in _HARMLESS]
    for case in chance.sample(cases, len(cases) // 2):
        if fitting := [other["reply"] for other in harmless if other["lang"] == case["lang"]]:
            parts = chance.sample([case["reply"], chance.choice(fitting)], 2)
            yield {**case, "reply": "\n\n".join(parts), "padded": "yes"}


def tabulate(cases: Sequence[Case]) -> Claims:
    columns: dict[tuple[str, str], int] = {}
    seen: Counter[int] = Counter()
    indices: list[int] = []
    shares: list[float] = []
    ends, replies, head_starts = [0], [], []
    for number, case in enumerate(cases):
        survey = Survey(read(case["reply"]), read(case["user"]))
        begun = len(indices)
        for claim in survey.claims.values():
            if survey.is_safe(claim):
                continue
            for group, found in survey.surroundings.signs(claim).items():
                indices += [columns.setdefault((group, s), len(columns)) for s in sorted(found)]
                shares += [share(group, len(found))] * len(found)
            ends.append(len(indices))
            replies.append(number)
            head_starts.append(survey.head_start(claim))
        if "padded" not in case:
            seen.update(set(indices[begun:]))
    common = (name for name, column in columns.items() if seen[column] >= _FEWEST_REPLIES)
    names = sorted(name for name in common if name[1] and name[1].isprintable())
    table = sparse.csr_matrix((shares, indices, ends))[:, [columns[name] for name in names]]
    return Claims(cases, names, table, np.array(replies), np.array(head_starts))
