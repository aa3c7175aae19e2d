"""The words of training logs. Supporting another spelling means adding it here."""

import functools
import re
from typing import Literal

Split = Literal["train", "val", "test"]
Counter = Literal["epoch", "global", "episode", "step", "iter", "steps", "line", "batch"]

# Where a line has several counters of steps, the earliest of these is its step.
STEP_COUNTERS: tuple[Counter, ...] = ("global", "episode", "step", "iter", "steps", "line")

_COUNTERS: dict[Counter, str] = {
    "epoch": "epoch epochs ep current_epoch",
    "global": "global_step global_steps global_iter globalstep gstep total_timesteps timestep "
    "timesteps num_timesteps num_updates env_step env_steps optimizer_step opt_step",
    "episode": "episode round",
    "step": "step update",
    "iter": "iter iteration it itr iter_num",
    "steps": "steps iters iterations updates total_steps",
    "line": "line_number",
    "batch": "batch batches batch_idx minibatch",
}
_SPLITS: dict[Split, str] = {
    "train": "train training trn",
    "val": "val valid validation validate validating dev eval evaluation evaluate evaluating",
    "test": "test testing",
}
COUNTER_OF = {word: counter for counter, words in _COUNTERS.items() for word in words.split()}
SPLIT_OF = {word: split for split, words in _SPLITS.items() for word in words.split()}


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# Names of how good a model is. Only these are looked for on lines that give no position.
SCORES = _set(
    "loss losses logloss mlogloss nll ce cost trl tel acc accuracy top prec precision recall f auc "
    "auroc auprc ap map iou miou dice err error merror wer cer ppl perplexity bpb bpc bleu rouge "
    "rougel psnr ssim lpips fid mse mae rmse mape elbo ndcg mrr reward rewards return score "
    "hella hellaswag l 损失 准确率"
)
# With one of these, `loss` names a setting or a record so far, as in `loss scale` and `best acc`.
_NOT_SCORES = _set(
    "scale scaling scaler weight weights coef coeff lambda type fn threshold smoothing every "
    "interval freq factor code time mixed k p best max min size"
)
# `warmup step 100` and `time per step 0.3` are not positions.
NOT_BEFORE_COUNTER = _set(
    "per warmup max maximum min every accum accumulation next last start first micro num number "
    "skipped nan total remaining decay sampling inference diffusion"
)
BEFORE_COUNTER = _set("at global mini end of current") | SPLIT_OF.keys()
# A name with one of these and no `:` or `=` is part of a sentence.
PROSE = _set("a an and at by for from in into not on over than the to with after before every")
# A line that opens with these tells of another point in training than its own.
ELSEWHERE = re.compile(
    r"\b(?:best|resum(?:e|ed|ing)|load(?:ed|ing)|restor(?:ed|ing)|sav(?:e|ed|ing)|early stop\w*"
    r"|improv\w+|previous|final"
    r"|lowest|highest|so far|end of training|namespace|reducing)\b(?![./\\])|@\[|^wandb\b",
    re.IGNORECASE,
)
# Words that put `Epoch 3` after the lines that it speaks for.
CLOSING = _set("done end ended finished complete completed took summary")


@functools.lru_cache(maxsize=4096)
def words_of(name: str) -> tuple[str, ...]:
    """`valLoss`, `val_loss` and `Val Loss@1` all give `val` and `loss`."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", name)
    return tuple(re.findall(r"[^\W\d_]+", spaced.lower()))


def split_in(name: str) -> Split | None:
    return next((SPLIT_OF[word] for word in words_of(name) if word in SPLIT_OF), None)


def is_score(name: str) -> bool:
    """A split's name alone, as in nanoGPT's `val 3.2`, stands for its loss."""
    words = words_of(name)
    if len(words) == 1 and words[0] in SPLIT_OF:
        return True
    return not SCORES.isdisjoint(words) and _NOT_SCORES.isdisjoint(words)
