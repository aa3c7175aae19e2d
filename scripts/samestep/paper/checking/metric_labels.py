"""Which logged metric a heading means."""

import functools
import re
from dataclasses import dataclass

from samestep.curves.metric_names import Meaning, meaning
from samestep.paper.checking.captions import axis_headed
from samestep.paper.checking.subjects import Subject
from samestep.paper.checking.words import Words, shared, words

# Words that a key or a heading can leave out without meaning something else.
_OPTIONAL = frozenset(words("accuracy score none total mean avg average value rate set"))
_OF_READING = frozenset(words("best final last peak std sd"))
_ASIDES = _OF_READING | {"accuracy", "score", "mean"}
_OF_TRAINING = re.compile(r"\btrain\w*(?! (?:set|split|loss|acc|err|top|perp))", re.IGNORECASE)
_COSTS = re.compile(r"param|flop|macs|time|hours|latency|memory|fps|throughput|size", re.IGNORECASE)
_SHORTHAND = (
    (r"\bm?AP[\W_]*(val)?[\W_]*(?:50|0?\.50?)[\W_]+(?:0?\.05\W+)?0?\.?95\]?", r"\1 mAP"),
    (r"\bm?AP[\W_]*(val)?[\W_]*(?:50|0?\.50?)(?!\d)", r"\1 mAP50"),
    (r"^(?:P|Prec\.?)(?=$| ?[(↑])", "precision"),
    (r"^(?:R|Rec\.?)(?=$| ?[(↑])", "recall"),
)
_SAME = {"err": "error", "errors": "error", "map": "ap", "em": "exact match", "auc": "auroc"}


@dataclass(frozen=True)
class MetricFit:
    """`explained` are the label's words that the key accounts for.

    An error rate is the `complement` of a logged accuracy. A `loose` fit could be another metric.
    """

    key: str
    explained: frozenset[str]
    complement: bool
    loose: bool
    rank: tuple[int, bool, bool, int]

    @property
    def whole(self) -> bool:
        """Whether the label has every word of the key."""
        return self.rank[0] == 0


@functools.lru_cache(maxsize=4096)
def _sense(text: str) -> Meaning:
    for pattern, spelling in _SHORTHAND:
        text = re.sub(pattern, spelling, text[:400], flags=re.IGNORECASE)
    # Alone, a word such as `val` is taken for a framework's terse name of a loss.
    return meaning(f"{text} metric")


def measure_words(text: str) -> Words:
    """The words of a label in the spelling of metrics, without its split."""
    return _spelled(_sense(text).measure)


def _spelled(measure: str) -> Words:
    return words(" ".join(_SAME.get(word, word) for word in words(measure)))


def plain_words(text: str, fit: MetricFit) -> Words:
    """The words of a label that are not about the metric."""
    spelled = measure_words(text)
    if fit.explained & set(spelled) or (_sense(text).split and not set(spelled) - _OPTIONAL):
        return tuple(word for word in spelled if word not in fit.explained | _OPTIONAL | _ASIDES)
    return () if set(words(text)) <= _ASIDES else words(text)


def about_metrics(caption: str) -> str:
    """A caption speaks of training without meaning the training set."""
    return _OF_TRAINING.sub("", caption)


def names_a_quantity(text: str) -> bool:
    """Whether a heading is a measure of its own, so that the caption's does not apply."""
    return _sense(text).higher_is_better is not None or bool(_COSTS.search(text))


@functools.lru_cache(maxsize=1024)
def metric_fits(texts: tuple[str, ...], subject: Subject, caption: str) -> list[MetricFit]:
    """The keys that these labels may mean, likeliest first."""
    said = tuple(word for text in texts for word in measure_words(text))
    split = next(filter(None, (_sense(text).split for text in reversed(texts))), None)
    hinted = _sense(about_metrics(caption)).split
    fits = [
        fit
        for key, sense in subject.meanings.items()
        if not axis_headed(key) and (fit := _fit(key, sense, said, split, hinted))
    ]
    most = max((len(fit.explained) for fit in fits), default=0)
    return sorted((fit for fit in fits if len(fit.explained) == most), key=lambda fit: fit.rank)


def _fit(
    key: str, sense: Meaning, said: Words, split: str | None, hinted: str | None
) -> MetricFit | None:
    own = _spelled(sense.measure)
    complement = "error" in said and (own[-1:] == ("accuracy",) or own[-2:] == ("top", "5"))
    explained, heard = shared(
        (*said, "accuracy") if complement and "top" not in said else said, own
    )
    if not any(word.isalpha() for word in explained):
        return None
    if split and (split == "train") != (sense.split == "train") and _sense(key).split:
        return None
    unsaid = len(set(own) - heard - _OPTIONAL - {"b"})
    wanted = split or hinted
    # Training scores are rarely what a bare `Accuracy` means.
    other_split = sense.split != wanted if wanted else sense.split == "train" and not sense.is_loss
    # Papers call a validation set `test`, but they also report both.
    doubtful = other_split and (split or (sense.split == "train" and not sense.is_loss))
    loose = bool(unsaid or doubtful) or sense.role == "context"
    order = ("test", "val", None, "train").index(sense.split)
    return MetricFit(
        key,
        frozenset(explained | {"error"} if complement else explained),
        complement,
        loose,
        (unsaid, complement, other_split, order),
    )
