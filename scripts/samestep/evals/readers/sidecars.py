"""The small files beside a file of outputs: its settings, and the totals reported for it."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from samestep.errors import SamestepError
from samestep.evals.aspects import settings_of, words_of
from samestep.evals.model import Evaluation
from samestep.evals.readers.totals import split_values
from samestep.files import limits
from samestep.files.documents import read_json, read_yaml
from samestep.notices import Notice

_ENDINGS = (".json", ".yaml", ".yml")
_CONFIG = re.compile(
    r"(?:(?:eval|test|run|train|training|generation|inference)_)?"
    r"(?:config|cfg|args|hparams|params|settings|opt|meta|metadata)"
)
_REPORT = re.compile(r"(?:(?:eval|test|val|predict|all|final)_)?(?:metrics|results|summary|scores)")
_NOT_OUTPUTS = re.compile(r"train|labels?|gold|metrics|summary|history|log|few_?shot")


def stem(path: Path) -> str:
    return Path(path.name.removesuffix(".gz")).stem


def is_config(path: Path) -> bool:
    return path.suffix in _ENDINGS and _CONFIG.fullmatch(words_of(path.stem)) is not None


def attach(evaluation: Evaluation) -> Evaluation:
    """Add `config.yaml`, `metrics.json`, `NAME.meta.json` and the like."""
    path, own = evaluation.path, words_of(stem(evaluation.path))
    neighbours = sorted(other for other in path.parent.iterdir() if other != path)
    # A folder's totals belong to its outputs only if there is one set of them.
    alone = not any(
        other.suffix == path.suffix and not _NOT_OUTPUTS.search(other.name) and not is_config(other)
        for other in neighbours
    )
    for other in (other for other in neighbours if other.suffix in _ENDINGS):
        words = words_of(other.stem)
        rest = words.removeprefix(f"{own}_").removesuffix(f"_{own}")
        if _CONFIG.fullmatch(rest):
            evaluation = _add(evaluation, other, figures=rest != words or rest.startswith("meta"))
        elif evaluation.items is not None and (
            words == own or (_REPORT.fullmatch(rest) and (alone or rest != words))
        ):
            evaluation = _add(evaluation, other, figures=True)
    return evaluation


def _add(evaluation: Evaluation, path: Path, figures: bool) -> Evaluation:
    try:
        values = _read(path)
    except SamestepError as error:
        notice = Notice("unread-file", f"Settings or totals were not read: {error}")
        return replace(evaluation, warnings=(*evaluation.warnings, notice))
    if not isinstance(values, dict):
        return evaluation
    totals, settings = split_values(values, path) if figures else ([], settings_of(values, path))
    return replace(
        evaluation,
        totals=(*evaluation.totals, *totals),
        settings=(*evaluation.settings, *settings),
        covers=(*evaluation.covers, path),
        expected=evaluation.expected or next((total.n for total in totals if total.n), None),
    )


def _read(path: Path) -> Any:
    if not path.is_file() or path.stat().st_size > limits.MAX_YAML_LENGTH:
        return None
    return read_json(path) if path.suffix == ".json" else read_yaml(path)
