"""What a metric's name says: whether it is one, which way is better, and what it equals."""

import re

from samestep.curves.metric_names import meaning
from samestep.evals.aspects import words_of

_RIGHT_OR_WRONG = (
    r"correct|correctness|acc|accuracy|em|exact|match|pass|passed|resolved|success|solved"
)
_HIGHER = (
    r"scores?|f1|f1score|top_?\d|m?ap\d*[sml]?|m?ar\d*|auc|auroc|precision|recall|m?iou|dice|bleu\d?"
    r"|rouge\w*|chrf|comet|meteor|reward|rating|grade|win|won|psnr|ssim|ndcg|mrr|mcc|r2|pq|hit"
)
_LOWER = (
    r"loss|nll|perplexity|ppl|bpb|bits_per_byte|brier|ece|mae|mse|rmse|mape|wer|cer|ter|fid|lpips"
    r"|errors?|err|latency|cost|toxicity|hallucination"
)
# These tell a direction, but do not make a column a score.
_FAULTS = r"wrong|incorrect|failed|failure|hallucinated|distance|violations?"
_MERITS = (
    r"ok|right|good|outcome|verdict|status|quality|similarity|relevanc[ey]|faithfulness|helpfulness"
    r"|fluency|coherence|(?:judge|rater|annotator|grader|human)\d*|wins|preferred|mos|likert|stars"
    r"|safe|safety|(?:harmless|truthful|factual|grounded)\w*|complete(?:d|ness)?|compiled|sim"
    r"|consistency|adherence|agreement|coverage|utility"
)
# `failure_detection_f1` is an F1, whatever it detects.
_ENDS_IN_A_MERIT = re.compile(r"_(?:acc|accuracy|f1|auc|auroc|precision|recall)$")
# Names that do not say how an answer was judged, so that no two of them are known to differ.
_VAGUE = re.compile(
    r"(?:is_)?(?:correct|correctness|acc|accuracy|pass|passed|success|solved|score|result|value)"
)
_SPLIT_PREFIX = re.compile(r"^(?:(?:metrics?|results?|eval|test|val|valid|predict|best|final)_)+")


def _has(words: str, name: str) -> bool:
    return (
        re.search(rf"(?:^|_)(?:{words})(?:$|_)", words_of(name.replace("mAP", "map"))) is not None
    )


def is_right_or_wrong(name: str) -> bool:
    return _has(_RIGHT_OR_WRONG, name) and not _has(_LOWER, name)


def is_metric(name: str) -> bool:
    return _has(f"{_RIGHT_OR_WRONG}|{_HIGHER}|{_LOWER}", name)


def direction(name: str) -> bool | None:
    """Whether higher is better. None where the name does not say."""
    if _has("attack", name):  # good for one paper, and bad for the next
        return None
    if _ENDS_IN_A_MERIT.search(words_of(name)):
        return True
    of_curves = meaning(name).higher_is_better
    if _has(f"{_LOWER}|{_FAULTS}", name) or of_curves is False:
        return False
    return True if of_curves or is_vague(name) or _has(_MERITS, name) or is_metric(name) else None


def higher_is_better(name: str) -> bool:
    return direction(name) is not False


def is_of_training(name: str) -> bool:
    return _has("train|training", name) and not _has(
        "(?:pre|post|before|after)_train(?:ing)?", name
    )


def is_vague(name: str) -> bool:
    return _VAGUE.fullmatch(stem(name)) is not None


def stem(name: str) -> str:
    """`eval_macro_F1`, `test/f1-macro` and `macro avg.f1-score` all as `f1_macro`."""
    words = _SPLIT_PREFIX.sub("", words_of(name)).replace("f1_score", "f1")
    words = {"acc": "accuracy", "auc": "auroc", "roc_auc": "auroc"}.get(words, words)
    return re.sub(r"^(macro|micro|weighted)_(?:avg_)?(\w+)$", r"\2_\1", words)


def headline(names: list[str]) -> str:
    """The one of several reported metrics that a paper would lead with."""
    leading = (r"map(?:50_95\w*)?|(?:bbox_|segm_)?m?ap", "accuracy", _RIGHT_OR_WRONG)

    def rank(name: str) -> tuple[bool, ...]:
        whole = [re.fullmatch(pattern, stem(name)) is not None for pattern in leading]
        held_out = is_metric(name) and not is_of_training(name)
        return held_out, *whole, is_right_or_wrong(name), _has(_HIGHER, name), is_metric(name)

    return max(names, key=rank)
