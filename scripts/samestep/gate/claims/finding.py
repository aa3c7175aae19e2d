"""Finds the passages that compare results: by a word that compares, or by their numbers alone."""

from __future__ import annotations

from collections.abc import Container, Iterator, Sequence

from samestep.gate.claims.claim import CUES, Claim
from samestep.gate.claims.references import is_particular
from samestep.gate.claims.support import support, with_siblings
from samestep.gate.reading.marks import Mark, any_has, nearest
from samestep.gate.reading.passage import Passage, pairs, stems

# A sentence this short, right by the values, can only be about them.
_BRIEF = 10
# A sentence with such words says what was done or is to be done, and not how well.
_DOINGS = ("speaker", "describes", "both", "cost", "stretch")


def claims(passages: Sequence[Passage], asked: bool) -> Iterator[Claim]:
    """`asked` says that the user wanted a comparison, which a bare table then is."""
    for passage in passages:
        if passage.piece.kind == "code":
            continue
        found = (
            _in_words(passage)
            or _in_numbers(passage, asked)
            or _in_a_frame(passage)
            or _in_a_remark(passages, passage)
        )
        if found:
            claim = Claim(passage, *found, support(passages, passage))
            grounded = passage.values or claim.kind == "frame" or _points_at_values(claim)
            if grounded or _names_runs(claim) or (asked and _answers(claim)):
                yield claim


def hints(passages: Sequence[Passage], found: Container[Passage]) -> Iterator[Claim]:
    """The other passages with a number or a word that could belong to a comparison."""
    for passage in passages:
        cues = passage.find(*CUES, "than", "rival") or passage.find("number", "metric", "run")
        bare = passage.piece.kind == "code" or (passage.is_row and not passage.values)
        if cues and not bare and passage not in found:
            yield Claim(passage, "hint", cues[0], support(passages, passage))


def _in_words(passage: Passage) -> tuple[str, Mark] | None:
    for kind in CUES:
        for cue in passage.find(kind):
            meant = passage.asserts(cue) and (passage.has_pair or not passage.denies(cue))
            if meant and _compares(passage, kind, cue) and _is_of_a_result(passage, kind, cue):
                return kind, cue
    return None


def _compares(passage: Passage, kind: str, cue: Mark) -> bool:
    """Whether a word that can compare does so here."""
    if _is_of_a_count(cue):
        return False
    if kind == "versus":
        return passage.has_pair
    if kind == "gap":
        return passage.has_delta or passage.has_pair or cue.has("change") or cue.after.has("over")
    if cue.has("top") and passage.values:
        # "The run's best accuracy is 91%" only says which of its values is meant.
        among = passage.has_pair or passage.has("rival", "plural") or cue.after.has("of")
        return among and not cue.before.has("run", "name", "rival", "it")
    if cue.has("over"):
        return passage.has_delta
    if cue.has("loose", "amount"):
        opponent = any_has(passage.marks[cue.index : cue.index + 4], "rival", "trial")
        return opponent or bool(passage.values) or passage.has("than")
    # Not "3,000 steps behind".
    counts_steps = cue.word_after.has("number") and cue.word_after.after.has("axis")
    return not cue.before.has("axis") and not counts_steps


def _is_of_a_count(cue: Mark) -> bool:
    """As in "30% fewer steps", and in "412 more edges", where the cue is the thing counted."""
    counted = cue.before.has("quantity") and cue.before.before.has("number")
    counts = cue.has("quantity") and cue.after.has("word", "axis") and not cue.after.has("mistake")
    return counted or counts


def _is_of_a_result(passage: Passage, kind: str, cue: Mark) -> bool:
    """Whether a cue is about a metric, and not about a cost or a setting."""
    if any(v.after.has("quality") and 0 < v.mark.index - cue.index <= 2 for v in passage.values):
        return True  # "buys 0.8 top-1"
    topics = [mark for mark in passage.find("metric", "cost", "setting") if not mark.has("generic")]
    here = [mark for mark in topics if mark.clause == cue.clause]
    measures = [mark for mark in topics if not mark.has("setting")]
    # A setting can be higher, but only a result can be better.
    if kind in ("size", "change", "gap"):
        adjoining = [
            mark
            for mark in here
            if abs(mark.index - cue.index) <= 2 and not mark.after.has("number")
        ]
        measures = adjoining or (measures if measures or passage.values else topics)
    following = [mark for mark in measures if mark in here and mark.index > cue.index]
    topic = nearest(following or measures, cue)
    if topic and not topic.has("metric") and topic not in here:
        topic = nearest(passage.find("metric"), cue) or (None if passage.values else topic)
    if topic is None:
        return kind != "size" or bool(passage.values) or passage.has("metric", "than")
    return topic.has("metric")


def _in_numbers(passage: Passage, asked: bool) -> tuple[str, Mark] | None:
    """A difference, or two values of one metric, whatever the words around them."""
    stated = [value for value in passage.values if passage.asserts(value.mark)]
    # In "3 BLEU compared with B", the only number is the difference.
    lone = len(stated) == 1 and passage.has("versus") and not passage.is_row
    for value in stated:
        difference = value.is_delta or (lone and value.after.has("versus", "metric"))
        if difference and (value.metric or not passage.has("cost")):
            return "gap", value.mark
    previous = passage.previous if passage.follows(passage.previous) else None
    # Bold type in a table marks the best value.
    bold = passage.is_row and any("**" in row.piece.quote for row in (passage, previous) if row)
    if passage.is_row and not (asked or bold):
        return None
    runs_on = asked or bold or passage.piece.kind == "prose"
    values = [*previous.levels, *passage.levels] if previous and runs_on else passage.levels
    return next((("pair", second.mark) for _, second in pairs(values) if second in stated), None)


def _in_a_frame(passage: Passage) -> tuple[str, Mark] | None:
    """The frames "A … B on loss" and "loss … than B" compare, whatever idiom fills them."""
    metrics = [mark for mark in passage.find("metric") if mark.has("quality")]
    runs = [mark for mark in passage.find("run", "name", "rival", "one") if not mark.has("plural")]
    if not metrics or len(runs) < 2 or passage.has(*_DOINGS, "same", "goal", "if", "modal"):
        return None
    between = passage.marks[runs[0].index : runs[-1].index]
    against = any_has(between, "than", "versus") and not any_has(between, "meanwhile")
    coordinated = any_has(between, "break", "contrast", "or", "versus")
    scoped = any(any_has((mark.before, mark.before.before, mark.after), "on") for mark in metrics)
    framed = against or (scoped and any_has(between, "word") and not coordinated)
    particular = any(is_particular(passage, mark) for mark in runs)
    return ("frame", runs[-1]) if framed and particular and passage.asserts(runs[-1]) else None


def _in_a_remark(passages: Sequence[Passage], passage: Passage) -> tuple[str, Mark] | None:
    """A short sentence right after the values that picks up a label, and is not about progress."""
    short = passage.piece.kind == "prose" and len(passage.marks) < 2 * _BRIEF
    if (
        not short
        or not passage.previous
        or passage.values
        or not passage.asserts(passage.marks[-1])
    ):
        return None
    if passage.has(*_DOINGS, "not", "debug", "axis", "finished"):
        return None
    rows = [row for row in with_siblings(passages, passage.previous) if row.levels]
    labels = stems(mark for row in rows for mark in row.marks)
    return ("remark", passage.marks[0]) if labels & stems(passage.marks) else None


def _points_at_values(claim: Claim) -> bool:
    """Whether a claim with no numbers of its own draws a conclusion from those nearby."""
    passage = claim.passage
    if not claim.pairs or not all(
        other.asserts(value.mark) for value, other in claim.holders.items()
    ):
        return False
    if passage.has("metric") or any(stems(passage.marks) & stems(p.marks) for p in claim.support):
        return True
    named = passage.has("name", "run", "rival", "new", "training", "setting", "it")
    return claim.kind != "change" and (named or len(passage.marks) < _BRIEF)


def _names_runs(claim: Claim) -> bool:
    """With no numbers at all, only particular runs set a finding apart from general advice."""
    passage, cue = claim.passage, claim.cue
    runs = [mark for mark in passage.marks if is_particular(passage, mark)]
    measured = any(mark.clause >= cue.clause - 1 for mark in passage.find("metric"))
    if cue.has("winner") and cue.has("up") and passage.says(cue.clause, "contest"):
        return True  # "lr=6e-4 won the sweep"
    if cue.has("top"):
        return measured and any(
            mark.clause == cue.clause and not mark.has("plural") for mark in runs
        )
    before = [mark for mark in passage.marks[: cue.index] if mark.clause >= cue.clause - 1]
    if any(mark in runs for mark in before):
        opposed = len(runs) > 1 or passage.has("than") or cue.word_after.has("name")
        return measured or claim.kind == "verdict" or (claim.is_firm and opposed)
    speaker = any_has(passage.clause(cue.clause), "name", "it", "run", "trained", "metric")
    opponent = any(mark.index > cue.index and not mark.has("plural") for mark in runs)
    speaker = speaker or passage.marks[0].has("it")
    return speaker and opponent and (measured or claim.is_firm)


def _answers(claim: Claim) -> bool:
    """Whether a claim ranks runs that exist, as the user asked, however loosely it names them."""
    ranks = claim.is_firm or claim.kind == "size"
    return ranks and bool(
        claim.passage.has("trial")
        or claim.passage.identifiers
        or (claim.passage.has("trained") and claim.cue.has("top"))
    )
