"""Which settings differ between runs, leaving out what only says where and when they ran."""

import re
from collections.abc import Hashable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

from samestep.configs import number_in, plain_key
from samestep.seed_names import SEED_IN_NAME

_SEED = re.compile(r"seed$|(?:^|[._])(?:seeds|random_?state)$|(?:^|\.)seed_")
_BOOKKEEPING = re.compile(
    r"""
    ^(?:(?:args|config|cfg|run|exp|experiment|general|meta|trainer|training|train)\.)?
      (?:name|id|uu?id|hash|version|group|title|tag|comment|description|exp|experiment|run|job|user
        |output|out|save|save_to|outdir|dir)$
    | (?:^|\.)(?:
        _?wandb|mlflow|comet|neptune|tensorboard|clearml|hydra|slurm|loggers?|logging|hub|report_to
      | vis_backends|visualizer
      )(?:$|[._])
    | (?:^|[._])(?:
        (?:run|exp|experiment|job|task|session|trial|sweep|group|display|project)_(?:id|uuid|idx)
      | (?:run|exp|experiment|job|session|trial|sweep|group|display|project|save|log)_?name
      | (?:out|output|save|log|logs|logging|work|working|results?|ckpt|checkpoint|cache|run|tmp|exp)
          _?(?:dir|path|folder|file|root)
      | default_root_dir|project|entity|tags|notes|job_type|timestamp|date|datetime|now
      | created(?:_at)?|(?:start|end|launch)_?time|host|hostname|pid|port|master_addr|dist_url
      | (?:local|node|global)_rank
      | (?:eval|val|valid|test)_batch_size
      | workers|pin_memory|verbose|plots|exist_ok|disable_tqdm|resume\w*|start_epoch
      | (?:log|logging|print|save|checkpoint|ckpt)_(?:every\w*|interval|freq\w*|steps|period|level)
      | save_total_limit|save_strategy|cmd|command|argv
      )$
    | ^(?:gpu|gpu_id|device)$
    """,
    re.VERBOSE,
)
# A path under one of these names says which data or model was used; its last part is the variable.
_NAMES_AN_INPUT = re.compile(
    r"data|corpus|model|backbone|encoder|weights|tokenizer|teacher|pretrain|init|cfg|split|_file$|ann"
)
_PATH = re.compile(r"^(?:[/~]|\.\.?[/\\]|[A-Za-z]:[/\\]|\w+://)|\\|/.*(?:/|\.[A-Za-z]\w{0,10}$)")
_OUTPUT = re.compile(
    r"\b(?:runs|out(?:puts?)?|logs?|results|checkpoints|ckpts?|exps?|experiments)/"
)
_MOMENT = re.compile(r"\d{4}-?\d\d-?\d\d[T_ -]\d\d[:_-]?\d\d")
_GENERIC_FILE = re.compile(
    r"(?:data(?:set)?|train|val\w*|test|model|best|config|weights)(?:\.\w+)*$"
)
_CHECKPOINT = re.compile(
    r"(?:(?:checkpoint|ckpt|final|best)(?:[-_]\w+|\d+)?|(?:pytorch|adapter)_model)(?:\.\w+)*$"
)
_NAMES_AN_OUTPUT = re.compile(r"(?:^|[._])(?:best|save|out|output)_")
_OWN_CHECKPOINT = re.compile(r"(?:^|/)last\.(?:pt|ckpt)$")
_WORDS = {"true": True, "false": False, "none": None, "null": None, "": None}


def is_seed(key: str) -> bool:
    return bool(_SEED.search(plain_key(key)))


def matches(key: str, patterns: Sequence[str]) -> bool:
    """Whether the user meant this key: by its whole name, its last part, a parent, or a glob."""
    key = plain_key(key)
    return any(
        fnmatchcase(key, spelling)
        for pattern in map(plain_key, patterns)
        for spelling in (pattern, f"*.{pattern}", f"{pattern}.*")
    )


def normal(value: Any) -> Hashable:
    """A value in a form in which `1e-3` equals `"0.001"` and `"True"` equals `true`."""
    if isinstance(value, Mapping):
        return tuple(sorted(((str(key), normal(item)) for key, item in value.items()), key=repr))
    if isinstance(value, list | tuple):
        return tuple(normal(item) for item in value)
    if value is None or isinstance(value, bool):
        return value
    if (number := number_in(value)) is not None:
        # Whole numbers stay exact. Otherwise a float32 copy of 0.1 is still 0.1.
        return number if number.is_integer() else float(f"{number:.7g}")
    text = str(value).strip()
    return _WORDS.get(text.lower(), text)


def variables(config: Mapping[str, Any]) -> dict[str, Hashable]:
    """The settings that can change a result, in normal form."""
    found = {}
    for key, value in config.items():
        plain = plain_key(key)
        # The process that saves a config is rank 0. Any other `rank` is an adapter's.
        if _BOOKKEEPING.search(plain) or (plain == "rank" and normal(value) in (0, -1, None)):
            continue
        found[key] = normal(value)
        if isinstance(text := found[key], str) and _says_where_or_when(text):
            is_output = plain.endswith("model_dir") and _OUTPUT.search(text)
            is_input = _NAMES_AN_INPUT.search(plain) and not is_output
            found[key] = _last_part(plain, text) if is_input else None
    return found


def _says_where_or_when(text: str) -> bool:
    return bool(_PATH.search(text) or _OUTPUT.match(text) or _MOMENT.search(text))


def _last_part(key: str, path: str) -> str:
    """With its folder, where the name alone is as plain as `train.csv` or `checkpoint-500`."""
    *folders, name = [part for part in re.split(r"[/\\]", path) if part] or [path]
    # A checkpoint in a seed's folder is most likely one that this run saves.
    is_own = _NAMES_AN_OUTPUT.search(key) or SEED_IN_NAME.search("".join(folders[-1:]))
    is_plain = _GENERIC_FILE.match(name.lower()) or (_CHECKPOINT.match(name.lower()) and not is_own)
    return "/".join([*folders[-1:], name]) if is_plain else name


def differing(configs: Sequence[Mapping[str, Any]]) -> list[str]:
    """The variables, seeds included, on which the configs disagree. Empty configs say nothing."""
    known = [variables(config) for config in configs if config]
    keys = dict.fromkeys(key for config in known for key in config)
    return [key for key in keys if _disagree([config.get(key) for config in known])]


def _disagree(values: Sequence[Hashable]) -> bool:
    # A resume overwrites the starting model with the run's own checkpoint.
    stated = [value for value in values if not _OWN_CHECKPOINT.search(str(value))]
    # A switch that an older version did not have is as good as off.
    return len(set(stated)) > 1 and not all(value is None or value is False for value in stated)


def differ_only_in_seed(configs: Sequence[Mapping[str, Any]]) -> bool:
    keys = differing(configs)
    return all(configs) and bool(keys) and all(map(is_seed, keys))
