"""Several models in one table: a block of rows each, or a column each."""

import re
from collections.abc import Iterator

from samestep.evals.aspects import words_of
from samestep.evals.cells import same
from samestep.evals.options import Options
from samestep.evals.readers.item_table import find_id, tells_apart
from samestep.evals.readers.roles import NAMES, Roles
from samestep.evals.readers.sheet import Sheet

_PREDICTION = re.compile(r"(?:y_)?pred(?:icted|ictions?|s)?_(\w+)|(\w+)_pred(?:icted|ictions?|s)?")
_NOT_A_SYSTEM = re.compile(
    r"(?:y|label|class|answer|value|category|name|text|id|idx|index|raw|parsed|top\w*|prob\w*|score"
    r"|scores|conf\w*|logits?|time|len\w*|correct)(?:_\w+)?"
)
_ARM = r"(?:model_)?[ab]|base(?:line)?|candidate|old|new|before|after|control|treatment|v\d+"
_SCORE = re.compile(rf"(?:is_)?(?:score|correct)_({_ARM})|({_ARM})_(?:score|correct)|({_ARM})")


def split(sheet: Sheet, options: Options) -> list[tuple[str, Sheet]]:
    """Each system's name and rows. Seeds and steps go into the name, where they are looked for."""
    parts = list(_by_columns(sheet, options)) or [("", sheet)]
    for patterns, label in (
        (NAMES["system"], "{value}"),
        (("seed|random_seed",), "{name}-seed{value}"),
        (("checkpoint|ckpt|step|global_step",), "{name}-step{value}"),
    ):
        parts = [
            (whole if value is None else label.format(name=whole, value=value).lstrip("-"), part)
            for whole, rows in parts
            for value, part in _by_rows(rows, patterns, options)
        ]
    return parts


def _by_rows(
    sheet: Sheet, patterns: tuple[str, ...], options: Options
) -> list[tuple[str | None, Sheet]]:
    roles = Roles(sheet, options)
    told = roles.told("system") if patterns == NAMES["system"] else None
    names = roles.matching(*patterns) if told is None else told
    names = [name for name in names if len(set(sheet.sample(name))) > 1]
    if names and told is None:
        ids = find_id(roles)
        names = [name for name in names if ids and tells_apart(sheet.text(ids), sheet.text(name))]
    if not names:
        return [(None, sheet)]
    column = sheet.text(names[0])
    return [(value, sheet.take(same(column, value))) for value in column.unique().tolist()]


def _by_columns(sheet: Sheet, options: Options) -> Iterator[tuple[str, Sheet]]:
    if "prediction" in options.columns or "score" in options.columns:
        return
    words = {name: words_of(name) for name in sheet.names}
    predicted = _affixes(_PREDICTION, list(words.values()))
    systems = [system for system in predicted if not _NOT_A_SYSTEM.fullmatch(system)]
    if len(systems) < 2:
        systems = _affixes(
            _SCORE,
            [w for name, w in words.items() if _SCORE.fullmatch(w) and sheet.is_numeric(name)],
        )
    if len(systems) < 2:
        return

    def owner(name: str) -> str | None:
        owners = (s for s in systems if re.fullmatch(rf"(?:\w+_)?{s}|{s}_\w+", words[name]))
        return max(owners, key=len, default=None)

    for system in systems:
        own = sheet.without(name for name in words if owner(name) not in (None, system))
        plain = {
            re.sub(rf"(?:^|_){system}$|^{system}_", "", words[name]) or "score": name
            for name in own.names
            if owner(name)
        }
        yield system, own.renamed({old: new for new, old in plain.items()})


def _affixes(pattern: re.Pattern[str], names: list[str]) -> list[str]:
    found = (match[match.lastindex or 0] for name in names if (match := pattern.fullmatch(name)))
    return list(dict.fromkeys(found))
