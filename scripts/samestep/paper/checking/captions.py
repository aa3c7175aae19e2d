"""What a caption or a heading says about how the numbers were taken."""

import re
from dataclasses import dataclass
from typing import Literal

from samestep.model import Axis

Spread = Literal["sample sd", "population sd", "standard error", "95% interval", "half range"]

_AXES: dict[str, Axis] = {
    **dict.fromkeys(("epoch", "ep"), "epoch"),
    **dict.fromkeys(("step", "iteration", "iter", "update", "timestep"), "step"),
    "token": "tokens",
    "sample": "samples",
    "s of training": "time",
}
_AMOUNT = (
    r"(?P<amount>\d{1,3}(?:,\d{3})+|\d+(?:\.\d+)?(?:e[-+]\d\d)?) ?(?P<factor>[kmbt](?![a-z]))?"
)
_POSITIONS = (
    re.compile(rf"\b(?P<axis>epoch|step|iteration|iter|update)s?\.?[ =:]*{_AMOUNT}", re.I),
    re.compile(rf"(?<![\w.]){_AMOUNT}[ -]?(?:training )?(?P<axis>{'|'.join(_AXES)})s?\b", re.I),
)
_FACTORS = {"k": 1e3, "m": 1e6, "b": 1e9, "t": 1e12}
_COUNTS = ("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_SEEDS = re.compile(
    rf"\b(\d{{1,4}}|{'|'.join(_COUNTS)}) (?:random |independent |different |training )*"
    r"(?:seeds|runs|trials)\b",
    re.I,
)
_WINDOW = re.compile(r"\b(?:last|final) (\d{1,6}) (?:points|epochs|evaluations|checkpoints)", re.I)
_SPREADS: tuple[tuple[str, tuple[Spread, ...]], ...] = (
    (r"sample standard deviation", ("sample sd",)),
    (r"standard error|\bs\.?e\.?m?\b|\bstd\.? ?err", ("standard error",)),
    (r"standard dev|\bstd|\bs\.?d\b", ("sample sd", "population sd")),
    (r"confidence interval|\bci\b", ("95% interval",)),
)
_QUOTED = re.compile(
    r"\b(?:taken|copied|quoted|cited|reported|results|numbers) (?:\w+ )?(?:from|by|in the orig)",
    re.I,
)


@dataclass(frozen=True)
class Place:
    axis: Axis
    position: float


@dataclass(frozen=True)
class Caption:
    """`rule` says that values are last or best ones. `quotes` that some come from other papers."""

    text: str
    place: Place | None
    rule: str | None
    window: int | None
    seeds: int | None
    spreads: tuple[Spread, ...]
    quotes: bool


def read_caption(text: str, exported: bool) -> Caption:
    """An exported caption says how in its first sentence, and then speaks of other runs."""
    how = text.partition(". ")[0] if exported else text
    found = places_in(_WINDOW.sub("", how))
    window, seeds = _WINDOW.search(how), {count.lower() for count in _SEEDS.findall(text)}
    counts = [int(count) if count.isdigit() else _COUNTS.index(count) + 2 for count in seeds]
    return Caption(
        text=text,
        place=found[0] if len(found) == 1 else None,
        rule=_rule_in(how),
        window=int(window[1]) or None if window else None,
        seeds=counts[0] if len(counts) == 1 else None,
        spreads=next((kinds for said, kinds in _SPREADS if re.search(said, text, re.I)), ()),
        quotes=bool(_QUOTED.search(text)),
    )


def _rule_in(text: str) -> str | None:
    for clause in re.split(r"[.;,(]", text.lower()):
        if "bold" not in clause and "underline" not in clause:
            if re.search(r"\b(?:best|peak)\b", clause):
                return "best"
            if re.search(r"\b(?:last|final)\b", clause):
                return "last"
    return None


def places_in(text: str) -> list[Place]:
    """`epoch 30`, `50k steps` and the like."""
    found = [
        Place(
            _AXES[match["axis"].lower()],
            float(match["amount"].replace(",", ""))
            * _FACTORS.get((match["factor"] or "").lower(), 1),
        )
        for pattern in _POSITIONS
        for match in pattern.finditer(text)
    ]
    return list(dict.fromkeys(found))


def without_places(text: str) -> str:
    for pattern in _POSITIONS:
        text = pattern.sub(" ", text)
    return text


def axis_headed(heading: str) -> Axis | None:
    """The axis that a column such as `Epochs` or `# Iters` gives a position on."""
    name = re.sub(r"^(?:#|num\.?|train(?:ing)?) ?|s?\.?$", "", heading.lower())
    return _AXES.get(name)
