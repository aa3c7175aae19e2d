"""Results without items: a JSON of metrics, a table of models or classes, COCO's summary."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from samestep import wording
from samestep.errors import SamestepError
from samestep.evals import metric_names
from samestep.evals.aspects import aspect_of, flatten, settings_of, words_of
from samestep.evals.model import Evaluation, Setting, Total
from samestep.evals.options import Options
from samestep.evals.readers.roles import NAMES, SUMMARY_ROW, Roles
from samestep.evals.readers.sheet import LARGEST, Sheet
from samestep.files.numbers import parse_number
from samestep.notices import Notice

FORMAT = "totals"

# A model, a class or task, and named values.
_Entry = tuple[str, str, dict[str, Any]]

_SYSTEM = (*NAMES["system"], "name|run|config|checkpoint|ckpt")
_PART = "class|class_name|category|label|task|tasks|dataset|benchmark|subject|slice|language"
_STEP = "step|global_step|epoch|iter|iteration"
_OVERALL = ("all", "overall", "total", "mean", "average", "avg")
_MOST_SYSTEMS = 200
_COUNT = re.compile(
    r"n|(?:\w+_)?(?:n|num|total)_(?:items|samples|examples|images)|\w+_samples|images"
)
_NOT_A_RESULT = re.compile(r"(?:\w+_)?(?:runtime|per_second|time|support|std|stderr|instances)")
_KNOB = re.compile(
    r"(?:config|args|params|hparams|settings)_\w+|lr|learning_rate|wd|weight_decay|dropout|epochs"
    r"|imgsz|\w+_(?:size|weight|steps|ratio)"
)
_COCO = re.compile(
    r"Average \w+ +\((A[PR])\) @\[ *IoU=([\d.:]+) *\| *area= *(\w+) *\| *maxDets= *(\d+) *\]"
    r" = (\S+)|annotation type \*(\w+)\*"
)
_ASSIGNMENT = re.compile(r"^[ \t]*([^\W\d][\w@./() -]{0,60}?)[ \t]*[:=][ \t]*(\S+)[ \t]*$", re.M)


def split_values(values: Mapping[str, Any], path: Path) -> tuple[list[Total], list[Setting]]:
    """Tell the figures in a mapping from the settings that were saved with them."""
    figures, rest, n = {}, {}, None
    for key, value in flatten(values):
        words = words_of(key)
        if isinstance(value, bool) or not isinstance(value, int | float) or _is_setting(key):
            rest[key] = value
        elif _COUNT.fullmatch(words) and 0 < value < 1e12:
            n = n if "train" in words else int(value)
        elif abs(value) < LARGEST and not _NOT_A_RESULT.fullmatch(words):
            figures[key] = float(value)
    totals = [Total(name, value, path, _stderr(values, name), n) for name, value in figures.items()]
    short = {key: value for key, value in rest.items() if len(str(value)) <= 2000}
    return totals, settings_of(short, path)


def _stderr(values: Mapping[str, Any], name: str) -> float | None:
    found = values.get(f"{name}_stderr")
    return float(found) if isinstance(found, float) and found >= 0 else None


def _is_setting(key: str) -> bool:
    aspect = aspect_of(key)
    if aspect in ("threshold", "decoding") or _KNOB.fullmatch(words_of(key)):
        return True
    return aspect != "training" and not metric_names.is_metric(key) and "." not in key


def from_values(path: Path, values: Mapping[str, Any], name: str = "") -> Evaluation | None:
    """None unless some figure is named like a metric."""
    totals, settings = split_values(values, path)
    if not any(metric_names.is_metric(total.name) for total in totals):
        return None
    return _evaluation(name, path, totals, settings)


def lead(totals: list[Total]) -> str:
    overall = [total for total in totals if not total.task] or totals
    return metric_names.headline([total.name for total in overall])


def _evaluation(name: str, path: Path, totals: list[Total], settings: list[Setting]) -> Evaluation:
    return Evaluation(name, path, FORMAT, lead(totals), None, tuple(totals), tuple(settings))


def from_text(path: Path, text: str) -> Evaluation | None:
    """COCO's summary, of which the last one printed counts, or lines such as `acc = 0.91`."""
    values: dict[str, Any] = {}
    kind = ""
    for measure, overlap, area, most, value, heading in _COCO.findall(text):
        if heading:
            kind = f"{heading}/"
            continue
        name = measure + ("" if ":" in overlap else overlap.removeprefix("0."))
        name += area[0] if area != "all" else most if measure == "AR" else ""
        # The tool prints -1 where no object has that size.
        values[kind + name] = None if value.startswith("-") else parse_number(value)
        if name == "AP":
            values |= {"iou_thresholds": overlap, "max_det": most}
    if not values:
        for key, value in _ASSIGNMENT.findall(text):
            values[key] = value if (parsed := parse_number(value)) is None else parsed
    return from_values(path, values)


def is_totals(sheet: Sheet, options: Options) -> bool:
    """Whether the rows are models, classes or metrics rather than items."""
    roles = Roles(sheet, Options())
    answers = roles.matching(*NAMES["prediction"], *NAMES["probability"], *NAMES["text"])
    named = options.columns.keys() & {"id", "score", "label", "prediction"}
    if named or answers or roles.matching(*NAMES["id"][:4]) or len(sheet) > 100_000:
        return False
    keys = roles.matching(*_SYSTEM, _PART, _STEP, "metric|seed|split")
    numeric = [name for name in sheet.names if name not in keys and sheet.is_numeric(name)]
    if all(
        set(sheet.sample(name)) <= {"0", "1", "true", "false", "True", "False"} for name in numeric
    ):
        return False
    first = sheet.names[0]
    if not keys and len(sheet) <= 15 and not sheet.is_numeric(first):
        # Models are called by words; items that have no `id` column are numbered.
        keys = [first] * (len({re.sub(r"\d+", "", cell) for cell in sheet.sample(first)}) > 1)
    rows = set(zip(*(sheet.text(key).tolist() for key in keys), strict=True))
    return len(sheet) == 1 or len(rows) == len(sheet)


def from_sheet(sheet: Sheet) -> list[Evaluation]:
    """One evaluation for each model in the table."""
    systems: dict[str, tuple[list[Total], list[Setting]]] = {}
    entries = list(_entries(sheet))
    if len({(system, part, *values) for system, part, values in entries}) < len(entries):
        entries = _by_split(entries, sheet.find("split"))
    for system, part, values in entries:
        totals, settings = split_values(values, sheet.path)
        own = systems.setdefault(system, ([], []))
        task = "" if part.lower() in _OVERALL else part
        own[0].extend(Total(t.name, t.value, t.origin, t.stderr, t.n, task) for t in totals)
        own[1].extend(Setting(one.key, one.value, one.aspect) for one in settings if not task)
    if len(systems) > _MOST_SYSTEMS:
        raise SamestepError(
            f"{sheet.path} looks like a training log, which `samestep compare` reads. If its rows "
            "are items, name their ids with --column id=NAME.",
            "unknown-format",
        )
    models = [name for name in systems if not SUMMARY_ROW.fullmatch(name)]
    warnings: tuple[Notice, ...] = ()
    if empty := [name for name in models if not systems[name][0]]:
        message = f"{sheet.path}: no figure for {wording.listing(empty, 4)}, so left out."
        warnings = (Notice("missing-scores", message),)
    return [
        replace(_evaluation(name, sheet.path, *systems[name]), warnings=warnings)
        for name in models
        if name not in empty
    ]


def _by_split(entries: list[_Entry], column: str | None) -> list[_Entry]:
    """A model's rows for several splits become `test/acc` and `val/acc`, the test's first."""
    if column is None:
        return entries
    ordered = sorted(entries, key=lambda entry: "test" not in str(entry[2].get(column)).lower())
    return [
        (
            system,
            part,
            {
                f"{own[column]}/{key}" if metric_names.is_metric(key) else key: value
                for key, value in own.items()
                if key != column
            },
        )
        for system, part, own in ordered
    ]


def _entries(sheet: Sheet) -> Iterator[_Entry]:
    """An entry for each row or column."""
    roles, first = Roles(sheet, Options()), sheet.names[0]
    system, part, step, seed, metric = (
        next(iter(roles.matching(*patterns)), "")
        for patterns in (_SYSTEM, (_PART,), (_STEP,), ("seed",), ("metric",))
    )
    if not (system or part or metric or step or sheet.is_numeric(first)):
        cells = sheet.sample(first)
        if any(cell.lower() in ("macro avg", *_OVERALL) for cell in cells):
            part = first
        elif all(map(metric_names.is_metric, cells)):
            metric = first
        else:
            system = first
    keys = {system, part, step, seed, metric}
    cells_of = {name: _cells(sheet, name) for name in sheet.names if name not in keys}
    figures = [name for name in cells_of if sheet.is_numeric(name)]
    figures = [name for name in figures if not _NOT_A_RESULT.fullmatch(words_of(name))]
    by_column = not system and len(figures) > 1 and not roles.matching("value")
    by_column &= bool(metric) or (bool(part) and not any(map(metric_names.is_metric, figures)))
    split = sheet.find("split")
    for row in range(len(sheet)):
        about = {split: cells_of[split][row]} if split and split in cells_of else {}
        said = {key: sheet.text(key).iloc[row] if key else "" for key in keys}
        name = "-".join(filter(None, [said[system], said[seed] and f"seed{said[seed]}"])) + (
            f" {words_of(step).removeprefix('global_')} {said[step]}" if step else ""
        )
        if by_column:
            for column in figures:
                yield column, said[part], {said[metric] or "score": cells_of[column][row]} | about
        elif metric and figures:
            column = next(iter(roles.matching("value|score")), figures[0])
            yield name.strip(), said[part], {said[metric]: cells_of[column][row]} | about
        else:
            yield name.strip(), said[part], {key: cells[row] for key, cells in cells_of.items()}


def _cells(sheet: Sheet, name: str) -> list[Any]:
    words = {cell.lower() for cell in sheet.sample(name)} <= {"true", "false", "yes", "no"}
    if words or not sheet.is_numeric(name):
        return [cell or None for cell in sheet.text(name).tolist()]
    return [None if math.isnan(value) else value for value in sheet.numbers(name)[0].tolist()]
