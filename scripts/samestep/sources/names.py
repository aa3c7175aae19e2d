"""What the names of keys, files and folders say about them."""

import re
from collections.abc import Iterable
from pathlib import Path

from samestep.model import Axis
from samestep.sources.axis_names import axis_named, plain

# Columns that tell rows apart, in plain spelling and best first.
RUN_COLUMNS = ("run_name", "run", "run_id", "run_uuid", "experiment", "experiment_name", "exp_name")
NAMING_COLUMNS = ("name", "model", "model_name", "method", "variant", "arch", "algorithm", "exp")
REPLICA_COLUMNS = ("seed", "fold", "trial", "trial_id", "repeat")
RANK_COLUMNS = ("rank", "global_rank", "process_index")
KEY_COLUMNS = ("key", "metric", "metric_name", "metric_key", "tag", "variable", "name")
VALUE_COLUMNS = ("value", "metric_value", "score")
PART_COLUMNS = ("split", "phase", "mode", "stage", "subset", "set", "dataset", "task")
TURN_COLUMNS = ("episode", "round", "server_round", "comm_round", "generation")
WALL_COLUMNS = ("wall_time", "walltime", "timestamp")
EPOCH_SECONDS = ("epoch_time", "epoch_time_s", "epoch_time_sec", "epoch_seconds", "epoch_duration")
LABEL_COLUMNS = frozenset((*RUN_COLUMNS, *REPLICA_COLUMNS, *RANK_COLUMNS))

SPLIT = re.compile(r"train|training|val|valid|validation|eval|evaluation|test|dev", re.IGNORECASE)
METRIC = re.compile(
    r"loss|accura|reward|perplexity|exact_match|learning_rate|(?<![a-z])(?:acc|err|error|return|rew|"
    r"scores?|f1|auc|auroc|m?ap|m?iou|dice|bleu|rouge[l]?|ppl|psnr|ssim|fid|r?mse|mae|[wc]er|r2|top|"
    r"precision|recall|nll|bp[bc]|elbo|kld?|ndcg|mrr|pass|success|lr|train|val|valid|eval)(?![a-z])"
)
SETTING = re.compile(
    r"(?:random_)?seed|n(?:um)?_param(?:eter)?s|(?:\w+_)?batch_size|world_size|n(?:um)?_gpus?|"
    r"(?:max|num|n|total|num_train)_epochs|max_(?:steps|iters)"
)
# In a file of final scores these are settings too; in a history they may follow a schedule.
SCHEDULED = re.compile(r"lr|learning_rate|weight_decay|wd|momentum|dropout|warmup\w*|temperature")
PER_ITEM = re.compile(
    r"pred|predictions?|y_pred|y_true|label|prompt|completion|question|answer|response|input|"
    r"(?:doc|sample|item|image|instance|example|custom)_id"
)
CONFIG_SECTION = re.compile(r"configs?|cfg|args|h?params|hyper_?param(?:eter)?s|settings|options")

LOG_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".txt", ".log", ".parquet")
_CHECKPOINT = re.compile(r"(?:(?:checkpoint|ckpt|global_?step)[-_]?|(?:step|iter)[-_=])\d+k?")
_SCORE_FILE = re.compile(r"result|meta|metric|score|^eval|_eval")
_GENERIC_WORD = re.compile(
    rf"{SPLIT.pattern}|logs?|history|metrics?|results?|summary|progress|stats|scalars|loss(?:es)?|"
    r"acc(?:uracy)?|rewards?|monitor|all|final|trainer|state|meta|metadata|scores?|epochs?|curves?|"
)
_COUNTED = r"(?<![a-z])(?:%s)[-_= ]?(\d{1,12})(k?)(?![a-z\d]|\.\d)"
_POSITIONS: tuple[tuple[Axis, re.Pattern[str]], ...] = (
    ("step", re.compile(_COUNTED % "(?:global_?)?steps?|iters?|iteration", re.IGNORECASE)),
    ("epoch", re.compile(_COUNTED % "epoch|ep", re.IGNORECASE)),
    ("step", re.compile(_COUNTED % "checkpoint|ckpt", re.IGNORECASE)),
)


def first_named(keys: Iterable[str], *wanted: str) -> str | None:
    """The key, however it is spelt, that has the earliest of the `wanted` plain names."""
    found = [key for key in keys if plain(key) in wanted]
    return min(found, key=lambda key: wanted.index(plain(key)), default=None)


def may_place_rows(key: str) -> bool:
    return axis_named(key) is not None or plain(key) in TURN_COLUMNS


def stem(path: Path) -> str:
    """A log's name without `.csv`, `.log.json` or `.jsonl.gz`."""
    name = path.name
    while (suffix := Path(name).suffix).lower() in (*LOG_SUFFIXES, ".gz"):
        name = name.removesuffix(suffix)
    return name


def has_log_suffix(name: str) -> bool:
    return name.lower().removesuffix(".gz").endswith(LOG_SUFFIXES)


def is_generic(path: Path) -> bool:
    """Whether a file's name says what it holds rather than which run, as `metrics.csv` does."""
    name = stem(path)
    for _, pattern in _POSITIONS:
        name = pattern.sub("", name)
    stamped = re.fullmatch(r"\d{8}_\d{6}", name)
    return bool(stamped) or all(map(_GENERIC_WORD.fullmatch, plain(name).split("_")))


def may_hold_scores(path: Path) -> bool:
    return bool(_SCORE_FILE.search(stem(path).lower()))


def position_in(name: str) -> tuple[Axis, float] | None:
    """The place in training that a checkpoint's name gives, as in `checkpoint-500`."""
    for axis, pattern in _POSITIONS:
        if found := pattern.findall(name):
            digits, thousands = found[-1]
            # Lightning names a checkpoint `epoch=0` after the first epoch.
            shift = axis == "epoch" and "epoch=" in name
            return axis, float(digits) * (1000 if thousands else 1) + shift
    return None


def is_inner(folder: Path) -> bool:
    """Whether a folder is a level inside a run's own."""
    return folder.name in ("vis_data", "checkpoints") or bool(_CHECKPOINT.fullmatch(folder.name))


def run_folder(folder: Path) -> Path:
    """`folder`, or the nearest above it that is no mere level inside a run."""
    folder = folder.resolve() if folder.name in ("", "..") else folder.absolute()
    while is_inner(folder):
        folder = folder.parent
    return folder
