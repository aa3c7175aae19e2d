"""What a metric's name says: its split, what it measures, its role and which way is better."""

import functools
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

Role = Literal["target", "proxy", "context"]
Split = Literal["train", "val", "test"]

_SPLITS: dict[str, Split] = {
    **dict.fromkeys(("train", "training", "trn", "rollout"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "eval", "evaluation", "dev"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
# Whole names that a framework gives a meaning which the words do not show (nanoGPT, llm.c, SB3).
_TERSE = {
    "train": "train_loss",
    "val": "val_loss",
    "trl": "train_loss",
    "tel": "val_loss",
    "eval": "eval_score",
    "hella": "hellaswag",
    "norm": "grad_norm",
    "r": "rollout_return",
}
_SPLIT_IN_CAMEL_CASE = re.compile(rf"\b((?i:{'|'.join(_SPLITS)}))(?<=[a-z])(?=[A-Z])")
# Applied in order to the words of a name, joined by spaces.
_SPELLINGS = tuple(
    (re.compile(rf"\b(?:{pattern})\b"), word)
    for pattern, word in (
        (r"(?:(?:acc|accuracy) )?top ?5(?: acc| accuracy)?|(?:acc|accuracy|prec) ?5", "top5"),
        (
            r"(?:(?:acc|accuracy) )?top ?1(?: acc| accuracy)?|(?:acc|accuracy|prec) ?1|acc",
            "accuracy",
        ),
        (r"(?:sparse )?categorical accuracy|binary accuracy", "accuracy"),
        (r"map ?50 95(?: ?b)?|map 0 5 0 95", "map"),
        (r"map ?50(?: ?b)?|map 0 5", "map50"),
        (r"ppl", "perplexity"),
        (r"root mean squared? error", "rmse"),
        (r"mean squared? error", "mse"),
        (r"mean absolute error", "mae"),
        (r"learning ?rate", "lr"),
        (r"f1 ?score", "f1"),
        (r"roc auc|auc roc", "auroc"),
        (r"mean iou", "miou"),
        (r"gradient norm|gnorm|gradnorm", "grad norm"),
    )
)


def _any_of(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(words.split())})\b")


_CONTEXT = _any_of(
    r"""lr\d* momentum wd weight.decay grads? param\w* time\w* runtime duration seconds? secs? ms
    eta throughput speed fps sps tps it.s tok.s mfu t?flops flos memory mem vram gpu cpu system
    util\w* power steps? iters? iterations? updates? epochs? batch(?:es)? num scaler?
    len length epsilon exploration temperature rank world seed tokens samples
    clip\w* latency size"""
)
_STATISTIC = _any_of(r"std stdev stddev stderr support count")
# `rank_loss` and `loss_size` are losses all the same.
_NO_CONTEXT = re.compile(r"\bloss$|^loss (?!scale)|clip score|mean rank$")
_LOSS = _any_of(r"\w*loss(?:es)? perplexity nll bpb bpc bpd xent ce cross.entropy logloss")
_PROXY_SCORE = _any_of(r"knn k.nn probe")
_LOWER = _any_of(
    r"""err(?:or)?s? wer cer ter eer der [nr]?msl?e n?rmsd? mae [sw]?mape mase crps fid\w*\d\w* fid
    kid fvd fad lpips niqe ece brier regret fpr\d* fnr \w*mpjpe epe (?:min)?[af]de hd\d+ hausdorff
    chamfer abs.rel sq.rel mcd miss.rate collision.rate false.(?:posi|nega)tives? mean.rank
    toxicity forgetting"""
)
_FRACTION = _any_of(
    r"""accuracy top\d+ f1 f.score map\d*\w? a[pr]\d*[sml]? m?iou fwiou [map]acc dice precision
    recall auc auroc auprc em exact.match bleu\d? rouge\w* meteor chrf pass win.?rate success ndcg
    mrr hits? pq specificity sensitivity hellaswag mmlu gsm8k arc piqa winogrande lambada boolq
    humaneval ssim mcc matthews pearson\w? spearman\w? kappa e?stoi comet bertscore nds c.index
    jaccard"""
)
_HIGHER = _any_of(
    r"rewards? rew returns? score psnr r2 cider "
    r"elo fitness pesq sdri? si.?sdri? si.?snri? bleurt "
    r"averageepret averagetestepret"
)
# Error rates end at 1 or 100. A distance such as `reprojection_error` does not.
_ERROR_RATE = re.compile(
    r"(?:^|\b(?:accuracy|top\d+|(?:mis)?class\w*|cls|word|char\w*|bit|frame) )err(?:or)?s?\b"
    r"|\berr(?:or)? rate\b|\b[wcte]er\b"
)
# `acc_drop` and DPO's `rewards/rejected` have a score's name, but need not have its direction.
# Before the score, such a word is a benchmark or a threshold: `drop_f1`, `delta_1_acc`.
_DERIVED = re.compile(
    r" (?:drop|gap|diff|delta|degradation)\b(?! err| f1| em\b)|\b(?:var|variance|rejected)\b"
    r"|(?:err|error|[wc]er|mse|mae|fid) improvement"
)
# scikit-learn's scorers turn errors round, so that higher is better.
_NEGATED = re.compile(r"(?:\w+ )?neg (?:log loss|brier|r?mse|mae|(?:\w+ )+error)\b")
_HEADLINES = (
    *("accuracy", "map", "ap", "bbox ap", "bbox map", "miou", "f1", "mean reward", "exact match"),
    *("loss", "total loss", "perplexity", "lr"),
)


@dataclass(frozen=True)
class Meaning:
    """`measure` is the name without its split, in one spelling. `bounded` ends at 1 or 100."""

    split: Split | None
    measure: str
    role: Role
    higher_is_better: bool | None
    bounded: bool = False

    @property
    def is_loss(self) -> bool:
        return self.role != "context" and bool(_LOSS.search(self.measure))


@functools.lru_cache(maxsize=4096)
def meaning(key: str) -> Meaning:
    """What this key most likely is, by its name alone."""
    spaced = _SPLIT_IN_CAMEL_CASE.sub(r"\1 ", _TERSE.get(key.lower(), key))
    words = re.findall(r"[^\W_]+", spaced.lower())
    split = next((_SPLITS[word] for word in words if word in _SPLITS), None)
    rest = [word for word in words if word not in _SPLITS and word not in ("metrics", "metric")]
    # Keras writes `epoch_loss`, and Lightning `loss_epoch` beside `loss_step`.
    stem = [word for word in rest if word not in ("epoch", "step", "batch", "iter")]
    measure = _spelled(" ".join(word for word in rest if word != "epoch" or not stem))
    found = _judge(split, measure, _spelled(" ".join(stem or rest)))
    if _NEGATED.match(measure):
        return replace(found, higher_is_better=True)
    derived = _DERIVED.search(measure) and not found.is_loss
    return replace(found, higher_is_better=None) if derived else found


def _spelled(text: str) -> str:
    for pattern, word in _SPELLINGS:
        text = pattern.sub(word, text)
    return text


def _judge(split: Split | None, measure: str, text: str) -> Meaning:
    scored: Role = "proxy" if split == "train" else "target"
    text = re.sub(r"\bsamples avg\b| vs iterations\b", "", text)
    # What follows a score's name is a class, as in `f1.Power`, unless it is a statistic of it.
    score = _FRACTION.search(text)
    about = text[: score.start()] if score else text
    if _STATISTIC.search(text) or (_CONTEXT.search(about) and not _NO_CONTEXT.search(text)):
        return Meaning(split, measure, "context", None)
    if _LOSS.search(text):
        return Meaning(split or "train", measure, "proxy", False)
    if _PROXY_SCORE.search(text):
        return Meaning(split, measure, "proxy", not _LOWER.search(text), bounded=True)
    if _LOWER.search(text):
        return Meaning(split, measure, scored, False, bool(_ERROR_RATE.search(text)))
    if _FRACTION.search(text):
        return Meaning(split, measure, scored, True, bounded=True)
    if _HIGHER.search(text):
        return Meaning(split, measure, scored, True)
    return Meaning(split, measure, "target" if split in ("val", "test") else "context", None)


def meanings(keys: Iterable[str]) -> dict[str, Meaning]:
    """The meaning of each of a run's keys. `accuracy` beside `val_accuracy` is on training data."""
    found = {key: meaning(key) for key in keys}
    held_out = {item.measure for item in found.values() if item.split in ("val", "test")}
    for key, item in found.items():
        if item.split is None and item.role == "target":
            beside = item.measure in held_out
            split: Split = "train" if beside else "val"
            role: Role = "proxy" if beside else "target"
            found[key] = replace(item, split=split, role=role)
    return found


def prominence(item: Meaning) -> tuple[int, int, int, int]:
    """A sort key that puts first what a reader looks for first."""
    named = (
        rank for rank, name in enumerate(_HEADLINES) if f" {item.measure}".endswith(f" {name}")
    )
    return (
        ("target", "proxy", "context").index(item.role),
        ("val", "test", None, "train").index(item.split)
        if item.role != "context"
        else not item.measure.startswith("lr"),
        next(named, len(_HEADLINES) + (item.higher_is_better is None)),
        len(item.measure.split()),
    )


def rate_keys(keys: Iterable[str]) -> list[str]:
    """The keys that hold a learning rate."""
    return [key for key in keys if re.search(r"\blr\d*\b", meaning(key).measure)]
