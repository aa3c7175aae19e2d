"""Claims: passages that assert a difference in quality, with the values that they rest on."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from samestep.gate.reading.marks import Mark
from samestep.gate.reading.passages import Passage, family, nearest
from samestep.gate.reading.quantities import Value

# From the firmest to the weakest: "wins", "ahead", "higher", "improves", "a gap of", "against".
CUES = ("verdict", "lead", "size", "change", "gap", "versus")
# How many passages away a claim's values may be.
_REACH = 12
# A file, a call or a flag.
_CODE = re.compile(r"\.[a-z]{1,5}$|[(]|^--|/$")


@dataclass
class Claim:
    """`kind` is one of `CUES`, "pair" for two values side by side, or "remark" for a sentence
    that singles out a row of a table or a list.

    `support` are the passages that hold its values, which may be the claim's own alone.
    """

    passage: Passage
    kind: str
    cue: Mark
    support: list[Passage]

    def __post_init__(self) -> None:
        self.levels = [value for passage in self.support for value in passage.levels]
        self.passages = list(dict.fromkeys([self.passage, *self.support]))
        # Its passages and what introduces them.
        self.context = list(dict.fromkeys(p for own in self.passages for p in (own, *own.above)))

    @property
    def opposes(self) -> bool:
        """Whether it says outright that one is above the other, and does not just list both."""
        if any(value.is_delta for value in self.passage.values):
            return True
        if self.kind == "versus":
            return not self.cue.has("meanwhile")
        return self.kind in ("verdict", "lead", "size")

    def holder(self, value: Value) -> Passage:
        return next(passage for passage in self.support if value in passage.values)


def claims(passages: Sequence[Passage], asked: bool = False) -> Iterator[Claim]:
    """`asked` says that the user wanted a comparison, which a bare table then is."""
    for passage in passages:
        if passage.piece.kind == "code":
            continue
        found = _firmest_cue(passage) or _wordless(passages, passage, asked)
        if found:
            claim = Claim(passage, *found, _support(passages, passage))
            if _has_substance(claim):
                yield claim


def pairs(values: Sequence[Value]) -> Iterator[tuple[Value, Value]]:
    """Every two values that could be the same metric of two runs."""
    for index, first in enumerate(values):
        for second in values[index + 1 :]:
            one, other = family(first.metric), family(second.metric)
            lanes = first.lane == second.lane or not (first.lane and second.lane)
            if lanes and (one == other or not (one and other)):
                yield first, second


def is_asserted(passage: Passage, mark: Mark) -> bool:
    """False in a question, a condition, a forecast or a plan."""
    if passage.piece.text.rstrip(" )")[-1:] in ("?", "？"):
        return False
    for word in passage.find("if", "modal"):
        if word.clause == mark.clause and (word.index < mark.index or word.has("after")):
            return False
        if word.has("if") and word.index < mark.index and not _turns(passage, word, mark):
            return False
    return not any(other.has("plan") and not other.values for other in passage.above[:1])


def is_denied(passage: Passage, mark: Mark) -> bool:
    return any(
        word.clause == mark.clause and word.index < mark.index for word in passage.find("not")
    )


def _turns(passage: Passage, start: Mark, end: Mark) -> bool:
    return any(
        mark.has("contrast") or mark.text in ":;" for mark in passage.marks[start.index : end.index]
    )


def _firmest_cue(passage: Passage) -> tuple[str, Mark] | None:
    has_pair = any(pairs(passage.levels))
    for kind in CUES:
        for cue in passage.find(kind):
            meant = is_asserted(passage, cue) and (has_pair or not is_denied(passage, cue))
            if (
                meant
                and _compares(passage, kind, cue, has_pair)
                and _is_of_quality(passage, kind, cue)
            ):
                return kind, cue
    return None


def _wordless(
    passages: Sequence[Passage], passage: Passage, asked: bool
) -> tuple[str, Mark] | None:
    """A comparison that is made by numbers and layout, whatever the words around them."""
    stated = [value for value in passage.values if is_asserted(passage, value.mark)]
    for value in stated:
        alone = passage.has("versus") and len(stated) == 1 and passage.piece.kind != "row"
        if (value.is_delta or alone) and (value.metric or not passage.has("cost")):
            return "gap", value.mark
    previous = passages[passage.index - 1] if passage.index else None
    if passage.piece.kind == "row" and not asked:
        return None
    runs_on = (
        previous
        and (asked or passage.piece.kind == "prose")
        and previous.piece.block == passage.piece.block
    )
    for _, second in pairs([*(previous.levels if previous and runs_on else []), *passage.levels]):
        if second in stated:
            return "pair", second.mark
    listed = previous and previous.piece.kind in ("row", "item") and passage.piece.kind == "prose"
    if (
        previous
        and listed
        and not passage.values
        and not passage.has("cost", "not")
        and is_asserted(passage, passage.marks[-1])
    ) and any(
        stems(passage.marks) & stems(other.marks) for other in _neighbours(passages, previous)
    ):
        return "remark", passage.marks[0]
    return None


def _compares(passage: Passage, kind: str, cue: Mark, has_pair: bool) -> bool:
    """Whether a word that can compare does so here."""
    has_delta = any(value.is_delta for value in passage.values)
    if kind == "versus":
        return has_pair
    if kind == "gap":
        return has_delta or has_pair or cue.has("change")
    if cue.has("top"):
        # Not "its best accuracy is 91%".
        return has_pair or not passage.values or passage.has("rival", "both")
    if cue.has("over"):
        return has_delta
    if kind == "size" and cue.has("loose"):
        return has_pair or has_delta or passage.has("than")
    return True


def _is_of_quality(passage: Passage, kind: str, cue: Mark) -> bool:
    """Whether a cue is about a result, and not about a cost or a setting."""
    topics = [mark for mark in passage.find("metric", "cost", "setting") if not mark.has("generic")]
    measures = [mark for mark in topics if not mark.has("setting")]
    # A setting can be higher, but only a result can be better.
    if kind in ("size", "change", "gap"):
        adjoining = [
            mark
            for mark in topics
            if abs(mark.index - cue.index) <= 2 and mark.clause == cue.clause
        ]
        measures = adjoining or (measures if measures or passage.values else topics)
    following = [mark for mark in measures if mark.index > cue.index and mark.clause == cue.clause]
    topic = nearest(following or measures, cue)
    if topic is None:
        return kind != "size" or bool(passage.values) or passage.has("metric", "than")
    return topic.has("metric") or (topic.clause != cue.clause and bool(passage.values))


def _has_substance(claim: Claim) -> bool:
    """A claim needs a value or a metric, unless it sets runs against each other outright."""
    passage = claim.passage
    firm = claim.kind in ("verdict", "lead")
    if passage.values:
        return True
    if any(pairs(claim.levels)):
        echoes = any(stems(passage.marks) & stems(other.marks) for other in claim.support)
        named = passage.has("name", "run", "rival", "new", "training", "setting", "it", "metric")
        if (
            echoes
            or passage.has("metric")
            or (claim.kind != "change" and (named or len(passage.marks) < 10))
        ):
            return True
    # With no number, only particular runs set a finding apart from general advice.
    runs = [mark for mark in passage.marks if _is_particular(passage, mark)]
    subject = [
        mark
        for mark in runs
        if claim.cue.clause - 1 <= mark.clause and mark.index < claim.cue.index
    ]
    if claim.cue.has("top"):
        subject = [mark for mark in runs if mark.clause == claim.cue.clause]
    measured = any(mark.clause >= claim.cue.clause - 1 for mark in passage.find("metric"))
    opposed = len(runs) > 1 or claim.kind == "verdict"
    speaker = any(
        mark.has("name", "it", "run", "trained", "metric") and mark.index < claim.cue.index
        for mark in passage.clause(claim.cue.clause)
    )
    if (
        speaker
        and not claim.cue.has("top")
        and any(mark.has("baseline", "trial") and mark.index > claim.cue.index for mark in runs)
    ):
        return measured or firm
    return bool(subject) and (measured or (firm and opposed))


def _is_particular(passage: Passage, mark: Mark) -> bool:
    """Whether a mark refers to a run that exists: `sft-packed`, "the baseline", "the new model"."""
    if (
        mark.has("known", "baseline")
        or (mark.has("trained") and mark.has("run"))
        or mark.text.lower() in identifiers(passage)
    ):
        return True
    before = passage.marks[max(mark.index - 1, 0) : mark.index]
    after = [
        other for other in passage.marks[mark.index + 1 : mark.index + 3] if other.text != ","
    ][:1]
    labelled = any(other.has("new", "rival", "trained", "with", "name") for other in before + after)
    described = mark.has("trial") and any(
        other.has("word", "it", "training", "setting", "number", "numeral") for other in before
    )
    return mark.has("run", "trial") and (labelled or described)


def _support(passages: Sequence[Passage], claim: Passage) -> list[Passage]:
    """The passages whose values a claim rests on: its own, or else the nearest two or more."""
    if claim.piece.kind == "row":
        return _neighbours(passages, claim)
    if any(pairs(claim.levels)):
        return [claim]
    before = passages[max(claim.index - _REACH, 0) : claim.index][::-1]
    after = passages[claim.index + 1 : claim.index + 1 + _REACH]

    def belongs(other: Passage) -> bool:
        return bool(other.levels) and (
            other.piece.block == claim.piece.block or claim in other.above
        )

    opens = claim.piece.kind == "heading" or (
        any(map(belongs, after[:2])) and not any(map(belongs, before))
    )
    for side in (after, before) if opens else (before, after):
        found = [claim] if claim.levels else []
        for other in side:
            if other.levels and other not in found and _same_subject(claim, other):
                found += [
                    passage for passage in _neighbours(passages, other) if passage not in found
                ]
                if any(pairs([value for passage in found for value in passage.levels])):
                    return sorted(found, key=lambda passage: passage.index)
    lone = [
        other
        for other in (*before[:2], *after[:1])
        if belongs(other) and _same_subject(claim, other)
    ]
    return [claim] if claim.levels else lone[:1]


def _neighbours(passages: Sequence[Passage], passage: Passage) -> list[Passage]:
    """A passage, with the rest of its table, or of its list if each item has one run's values."""
    if passage.piece.kind == "prose" or (
        passage.piece.kind == "item" and any(pairs(passage.levels))
    ):
        return [passage]
    near = passages[max(passage.index - _REACH, 0) : passage.index + _REACH]
    return [other for other in near if other.piece.block == passage.piece.block and other.levels]


def _same_subject(claim: Passage, other: Passage) -> bool:
    """False where the two name different metrics, or different runs."""
    ours = {family(mark) for mark in claim.find("metric")} - {""}
    theirs = {family(value.metric) for value in other.levels}
    if ours and "" not in theirs and not ours & theirs:
        return False
    if (
        claim.has("metric")
        and other.piece.kind != "row"
        and not any(value.metric for value in other.levels)
        and not other.has("name", "run", "rival", "known")
    ):
        return False
    return not claim.has("aside") and not are_strangers(claim, other)


def stems(marks: Iterable[Mark]) -> set[str]:
    """The beginnings of the words that may label a run, so that endings do not hide a match."""
    texts = [mark.text.lower() for mark in marks if mark.has("word", "name", "new", "rival")]
    return {word if not word.isalpha() else word[:5] for text in texts for word in text.split("-")}


def identifiers(passage: Passage) -> set[str]:
    """The names that look like those of runs, such as `sft-packed` and exp7."""
    names = [mark.text for mark in passage.find("name")]
    return {
        name.lower()
        for name in names
        if not _CODE.search(name)
        and (
            f"`{name}`" in passage.piece.text
            or (name.islower() and not name.replace("-", "", 1).isalpha())
        )
    }


def are_strangers(claim: Passage, other: Passage) -> bool:
    ours, theirs = identifiers(claim), identifiers(other)
    return len(ours) > 1 and len(theirs) > 1 and not ours & theirs
