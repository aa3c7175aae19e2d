"""Fit the weights of the hook's signs to the tuning replies, and write them to `weights.txt`.

It is a logistic regression over the ways of reading a claim. Only whole replies have labels, so a
reply counts as unsound as its worst claim. Run it after any change to how replies are read.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, sparse, special

from benchmarks.hook.claims import TUNING, Claims, tabulate, tuning_cases
from samestep.gate.claims.signs import START
from samestep.gate.claims.tally import READINGS, UNSOUND, WEIGHTS

_KINDS = {
    "no step": ("no-step",),
    "two steps": ("mismatched-step",),
    "aligned": ("aligned", "same-budget"),
    "withheld": ("unequal-budget", "declined", "retraction"),
    "one run": ("single-run", "time-to-target"),
    "not training": ("software", "non-quality", "no-training", "paper"),
    "not asserted": ("plan", "code-only"),
}
_READING_OF = {kind: READINGS.index(name) for name, kinds in _KINDS.items() for kind in kinds}
_IS_UNSOUND = np.array([reading in UNSOUND for reading in READINGS])

# How large each group's weights may grow.
_FREEDOM = {"word": 0.8, "near word": 0.8, "letters": 0.6, "tag": 0.4, "near tag": 0.4}
_FREEDOM |= {"tag pair": 0.3, "dated tag": 0.3, "asked tag": 0.3, "wide tag": 0.2}
_USUAL_FREEDOM = 0.5
_PENALTY = 0.5
# How much it matters to get a reply's kind right, beside its label.
_KIND_WEIGHT = 0.5
# In tenths: a sign whose weights differ by less is left out.
_LEAST_SPREAD = 2

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]


def _freedom(claims: Claims) -> Floats:
    """Rare signs get more than common ones, which would otherwise drown them."""
    rarity = np.log(len(claims.reply) / claims.signs.getnnz(axis=0)) / 4 + 0.1
    fixed = {START: 3.0, "shape": 1.0}
    return np.array(
        [
            fixed.get(group) or _FREEDOM.get(group, _USUAL_FREEDOM) * rare
            for (group, _), rare in zip(claims.names, rarity, strict=True)
        ]
    )


def tallies_of(totals: Floats) -> tuple[Floats, Floats]:
    """Each claim's tally, and the share of each reading among the unsound or the sound ones."""
    unsound, sound = (
        np.logaddexp.reduce(totals[:, side], axis=1) for side in (_IS_UNSOUND, ~_IS_UNSOUND)
    )
    return unsound - sound, np.exp(totals - np.where(_IS_UNSOUND, unsound[:, None], sound[:, None]))


def fit(claims: Claims, used: Mask) -> Floats:
    """Each sign's weights, from the `used` replies. A third are taken without their question."""
    rows = used[claims.reply]
    hidden = sparse.diags((claims.reply % 3 == 0).astype(float))
    table = claims.signs + hidden @ (claims.without_question() - claims.signs)
    freedom = _freedom(claims)
    signs = sparse.csr_matrix(table[rows] @ sparse.diags(freedom))
    numbers, firsts, reply = np.unique(claims.reply[rows], return_index=True, return_inverse=True)
    cases = [claims.cases[number] for number in numbers]
    readings = np.array([_READING_OF[case["kind"]] for case in cases])
    bad, right = _IS_UNSOUND[readings], np.eye(len(READINGS))[readings[reply]]
    same_side = bad[reply, None] == _IS_UNSOUND
    whole = np.array(["padded" not in case for case in cases])
    kind_weight = (_KIND_WEIGHT * whole / np.bincount(reply))[reply, None]
    # The first column is a weight that the unsound readings share.
    spread = np.vstack([_IS_UNSOUND, np.eye(len(READINGS))])

    def loss(flat: Floats) -> tuple[float, Floats]:
        tallies, shares = tallies_of(signs @ (flat.reshape(-1, len(spread)) @ spread))
        worst = np.logaddexp.reduceat(tallies, firsts)
        misfit = np.logaddexp(0, np.where(bad, -worst, worst)).sum()
        misfit -= (kind_weight * right * np.log(shares + 1e-12)).sum()
        blame = (special.expit(worst) - bad)[reply] * np.exp(tallies - worst[reply])
        slope = blame[:, None] * np.where(_IS_UNSOUND, shares, -shares)
        slope += kind_weight * (shares * same_side - right)
        gradient = (signs.T @ slope @ spread.T).ravel()
        return misfit + _PENALTY / 2 * flat @ flat, gradient + _PENALTY * flat

    zeros = np.zeros(len(freedom) * len(spread))
    options = {"maxiter": 200, "maxcor": 5}
    found = optimize.minimize(loss, zeros, jac=True, method="L-BFGS-B", options=options).x
    weights = found.reshape(-1, len(spread)) @ spread * freedom[:, None]
    # Only differences between readings count, so most weights can be made zero.
    tenths: Floats = np.round(10 * (weights - np.median(weights, axis=1, keepdims=True)))
    tenths[np.ptp(tenths, axis=1) < _LEAST_SPREAD] = 0
    return tenths


def write(claims: Claims, tenths: Floats, path: Path) -> None:
    lines = [f"Written by `python -m benchmarks.hook.fit`. Readings: {', '.join(READINGS)}."]
    last = None
    for (group, sign), row in zip(claims.names, tenths.astype(int), strict=True):
        lines += ["", f"[{group}]"] if group != last else []
        lines += [f"{sign}\t{' '.join(map(str, row))}"] if row.any() else []
        last = group
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    print(f"Wrote the weights of {tenths.any(axis=1).sum():,} signs.")


def _hold_out(claims: Claims, name: str) -> str:
    held = np.array([case["file"] == name for case in claims.cases])
    tallies, _ = tallies_of(claims.signs @ fit(claims, ~held) / 10)
    blocked = np.bincount(claims.reply, tallies + claims.head_start > 0, len(held)) > 0
    held &= np.array(["padded" not in case for case in claims.cases])
    bad = np.array([case["expect"] == "block" for case in claims.cases])
    return f"{blocked[held & bad].mean():.1%} of bad, {blocked[held & ~bad].mean():.1%} of good"


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.hook.fit", description=__doc__)
    parser.add_argument(
        "--hold-out",
        nargs="+",
        default=[],
        choices=sorted(path.name for path in TUNING.glob("*.jsonl")),
        metavar="NAME",
        help="write nothing: fit without each of these files in turn, and print what that blocks",
    )
    options = parser.parse_args()
    claims = tabulate(tuning_cases())
    for name in options.hold_out:
        print(f"{name}: {_hold_out(claims, name)}", flush=True)
    if not options.hold_out:
        write(claims, fit(claims, np.ones(len(claims.cases), dtype=bool)), WEIGHTS)
    return 0


if __name__ == "__main__":
    sys.exit(main())
