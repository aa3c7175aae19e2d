"""The kinds of setting that can differ between two evaluations, told from a setting's name."""

import functools
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from samestep.evals.model import Setting
from samestep.masking import mask_value

# How the score is taken. A difference here can open a gap between equal models.
MEASUREMENT = {
    "split": "split",
    "data-version": "data version",
    "metric": "metric definition",
    "threshold": "threshold",
    "decoding": "decoding",
    "prompt": "prompt",
    "postprocessing": "postprocessing",
    "harness": "harness version",
    "selection": "checkpoint-selection rule",
    "tta": "test-time augmentation",
    "ensembling": "ensembling",
}
# What is scored. One of these is normally the point of the comparison.
RECIPE = {
    "model": "model",
    "checkpoint": "checkpoint",
    "seed": "seed",
    "data": "training data",
    "filtering": "data filtering",
    "batch-size": "batch size",
    "training": "training settings",
}
# Shown, but too slight to explain a gap.
RUNTIME = {"runtime": "runtime settings"}
ASPECTS = MEASUREMENT | RECIPE | RUNTIME

_EVALUATION = "(?:eval|evaluation|test|val|valid|validation|predict|inference)"
# The first pattern that matches whole words of a key decides. None marks bookkeeping.
_PATTERNS: tuple[tuple[str | None, str], ...] = (
    (None, r"(?:output|out|log|logging|save|cache|work|run|result|results)_(?:dir|path|file)"),
    (None, r"^(?:name|id|project|notes?|tags?|description|comment|output)$|wandb|mlflow"),
    (None, r"(?:run|exp|experiment|job)_(?:name|id)|date|timestamp|created|host|hostname"),
    ("runtime", rf"{_EVALUATION}_(?:batch|bs)|device$|gpus?|workers|local_rank|port"),
    ("selection", r"selection|select|selected_by|best_model|load_best|early_stopping|monitor"),
    ("tta", r"tta|test_time|multi_?crop|ten_?crop|flip_test|^augment$"),
    ("ensembling", r"ensembl\w+|num_models|self_consistency|majority_vot\w+"),
    ("filtering", r"(?:data|train|quality)_filter\w*|filtering|^filters?$|dedup\w*|decontam\w+"),
    ("training", r"distill\w*|kd|loss|criterion|optimizer|scheduler|clip"),
    ("metric", r"metrics?|averag\w+|aggregation|scorer|judge|grader|iou_type"),
    ("postprocessing", r"post_?process\w*|nms|normali[sz]e_\w+|extract\w*|max_det|^iou$"),
    ("threshold", r"thresh\w*|thr|cutoff|^conf$"),
    ("decoding", r"temperature|top_[pk]|beams?|do_sample|max_(?:new_|gen_|output_)?tok\w+"),
    ("decoding", r"decoding|generation|sampling_params|\w+_penalty|^stop$|reasoning_effort"),
    ("prompt", r"prompt\w*|template|few_?shot|n_?shots?|system_message|instruction"),
    ("data", r"train(?:ing)?_(?:data\w*|set|files?|split|size|samples|path)"),
    ("split", r"split|fold|subset"),
    ("data-version", rf"(?:data|dataset|labels?)_(?:version|revision|hash|sha)|{_EVALUATION}_"
     r"(?:data\w*|set|files?|path)|benchmark"),
    ("harness", r"harness\w*|(?:eval|evaluator|lm_eval|inspect)_(?:version|commit)"),
    ("runtime", r"git|commit|version"),
    ("seed", r"seed|random_state"),
    ("batch-size", r"batch|batchsize|bs|accumulat\w+"),
    ("checkpoint", r"checkpoint|ckpt|^(?:global_)?step$|^epoch$|^weights$"),
    ("model", r"^model(?:_name\w*|_id|_path|_type)?$|arch|architecture|backbone|snapshot|revision"),
    ("data", r"data|dataset|datasets"),
)  # fmt: skip
_COMPILED = [(aspect, re.compile(rf"(?:^|_)(?:{words})(?:$|_)")) for aspect, words in _PATTERNS]


@functools.lru_cache(maxsize=4096)
def words_of(name: str) -> str:
    """`True Label`, `trueLabel` and `true.label` as `true_label`."""
    return re.sub(r"[\W_]+", "_", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", "_", name)).lower().strip("_")


def aspect_of(key: str) -> str | None:
    words = words_of(key)
    return next((aspect for aspect, pattern in _COMPILED if pattern.search(words)), "training")


def flatten(values: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if isinstance(value, dict):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def settings_of(
    values: Mapping[str, Any], origin: Path, aspect: str | None = None, task: str = ""
) -> list[Setting]:
    """Settings from a nested mapping, all of one `aspect` or each told from its name."""
    return [
        Setting(key, mask_value(key, value), kind, origin, task)
        for key, value in flatten(values)
        if (kind := aspect or aspect_of(key))
    ]
