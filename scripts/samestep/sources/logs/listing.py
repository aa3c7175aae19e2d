"""Decide cheaply whether a file is a log, and list its runs."""

import re
from dataclasses import dataclass
from pathlib import Path

from samestep import wording
from samestep.errors import SamestepError
from samestep.files import limits
from samestep.files.tables import peek_table
from samestep.files.text import head
from samestep.sources import names
from samestep.sources.axis_names import axis_named, plain
from samestep.sources.logs import exports, parsing, splitting
from samestep.sources.logs.contents import SCORES, Entry, entries_in
from samestep.sources.logs.parsing import Container
from samestep.sources.logs.sheet import Sheet

# A JSON document has to be parsed whole, so on a walk its start must promise a history.
_PROMISING = re.compile(
    r'"(?:log_history|(?:\w+_)?(?:steps?|epochs?|iter\w*|episode|round))"\s*:|"\w*(?:loss|accuracy)"\s*:\s*[\[{]'
    r"|\A\s*\[\s*\[\s*\d{10}",
    re.IGNORECASE,
)
_AXIS_WORD = re.compile(
    "step|epoch|iter|update|episode|round|generation|token|sample|seen|time|elapsed|__min"
)
_JSON_KEY = re.compile(r'"(\w{1,20})"\s*:')
_MOST_SCORE_BYTES = 4 * limits.MIB
_MOST_DOCUMENT_BYTES = 256 * limits.MIB


@dataclass(frozen=True, eq=False)
class LogFile:
    """A file that holds runs. `entries` may have been made from its first rows only."""

    path: Path
    container: Container
    entries: list[Entry]

    @property
    def source(self) -> str:
        return self.entries[0].format.source

    @property
    def is_scores(self) -> bool:
        return self.entries[0].format is SCORES

    @property
    def is_framework(self) -> bool:
        return self.entries[0].format.is_framework

    def read(self, run_id: str | None = None) -> Entry:
        """One of its runs as the whole file has it now; without an id, the only one."""
        sheet = parsing.parse(self.path, self.container)
        entries = entries_in(sheet, self.path)
        found = [entry for entry in entries if run_id in (None, entry.id)]
        if len(found) == 1:
            return found[0]
        if not entries:
            raise not_a_log(self.path, sheet)
        listed = wording.listing(entry.id for entry in entries)
        raise SamestepError(f"{self.path} holds the runs {listed}. Pass one as {self.path}::NAME.")


def named_file(path: Path) -> LogFile | None:
    """None for text that is no table. A table or JSON that holds no run is an error."""
    container = parsing.container(path)
    if container is None:
        return None
    if container == "csv" and not _is_tabular(path):
        return None
    try:
        sheet = parsing.parse(path, container)
    except SamestepError as error:
        # A console log can look like a broken table, or begin with a config in JSON.
        is_console = error.code == "corrupt" and not _promises_a_history(path, container)
        raise SamestepError(str(error), "unknown-format") if is_console else error from None
    entries = entries_in(sheet, path)
    if not entries or (entries[0].format is SCORES and not _has_scores(entries[0], path, True)):
        raise not_a_log(path, sheet)
    return LogFile(path, container, entries)


def _is_tabular(path: Path) -> bool:
    layout = peek_table(path)
    if layout is None or len(layout.header) < 2:
        return False
    is_named_so = path.name.lower().removesuffix(".gz").endswith((".csv", ".tsv"))
    return is_named_so or any(map(names.may_place_rows, layout.header))


def _promises_a_history(path: Path, container: Container) -> bool:
    if container == "json":
        return path.name.lower().removesuffix(".gz").endswith(".json")
    return container == "parquet" or parsing.sample(path, container).progress is not None


def met_file(path: Path) -> LogFile | None:
    """A file met on a walk, where most tables and JSON files are not logs."""
    container = parsing.container(path) if names.has_log_suffix(path.name) else None
    try:
        if container is None or not _worth_a_look(path, container):
            return None
        sheet = parsing.sample(path, container)
        if sheet.is_per_item:
            return None
        entries = entries_in(sheet, path)
        is_export = exports.is_wandb(sheet)
        if not is_export and not (entries and _is_convincing(entries[0], sheet, path)):
            return None
        if is_export or entries[0].format is SCORES or _may_hold_more(entries[0], sheet, path):
            entries = entries_in(parsing.parse(path, container), path)
    except SamestepError as error:
        if error.code == "corrupt" and container == "json" and '"log_history"' not in head(path):
            return None
        raise
    return LogFile(path, container, entries) if entries else None


def _worth_a_look(path: Path, container: Container) -> bool:
    size = path.stat().st_size
    if names.may_hold_scores(path) and size <= _MOST_SCORE_BYTES:
        return True
    if path.name.endswith("monitor.csv"):
        # Beside the trainer's own log, or another environment's, it is only a part of a run.
        logs = ("progress.*", "*tfevents*", "*/*tfevents*", "*monitor.csv")
        return all(other == path for pattern in logs for other in path.parent.glob(pattern))
    if container == "json":
        start = head(path)
        if '"log_history"' in start:
            return True
        is_per_item = any(map(names.PER_ITEM.fullmatch, _JSON_KEY.findall(start[:4096])))
        return size <= _MOST_DOCUMENT_BYTES and not is_per_item and bool(_PROMISING.search(start))
    if container == "csv":
        layout = peek_table(path) if _AXIS_WORD.search(head(path).lower()) else None
        return layout is not None and any(
            names.may_place_rows(name) or name.endswith("__MIN") for name in layout.header
        )
    return True


def _is_convincing(entry: Entry, sheet: Sheet, path: Path) -> bool:
    if entry.format is SCORES:
        return names.may_hold_scores(path) and _has_scores(entry, path, False)
    if entry.format.source != sheet.kind or entry.format.is_framework:
        return True
    if sheet.progress is None or sheet.progress[0] == "time":
        return bool(sheet.progress is None and names.may_hold_scores(path))
    return splitting.long_columns(sheet) is not None or _names_a_metric(sheet)


def _may_hold_more(entry: Entry, sheet: Sheet, path: Path) -> bool:
    """Whether the whole file must be read to list its runs."""
    if sheet.kind == "json" or (sheet.kind != "csv" and entry.format.axes):
        return False
    # A constant learning rate in a `metrics.csv` is too weak a sign to read every one for.
    weak = [key for key in sheet.numbers if names.SCHEDULED.fullmatch(plain(key))]
    return splitting.may_hold_several_runs(
        sheet.without(*weak) if names.is_generic(path) else sheet
    )


def _has_scores(entry: Entry, path: Path, named: bool) -> bool:
    """Any JSON object has numbers in it; these must be called something that a score is."""
    sheet = entry.sheet()
    if all(map(axis_named, sheet.numbers)):
        return False
    says_so = names.may_hold_scores(path) if named else "result" in names.stem(path).lower()
    return _names_a_metric(sheet) or (says_so and (named or not entry.name))


def _names_a_metric(sheet: Sheet) -> bool:
    return any(names.METRIC.search(plain(key)) for key in sheet.numbers if not axis_named(key))


def not_a_log(path: Path, sheet: Sheet) -> SamestepError:
    """Says what was understood of a table or JSON file that holds no run."""
    keys = list(sheet.about.get("columns") or sheet.keys or sheet.about)
    is_table = sheet.kind in ("csv", "parquet")
    what = f"a table of {wording.count(sheet.size, 'row')}" if is_table else "JSON"
    held = f"with the {'columns' if is_table else 'keys'} {wording.listing(keys, 12)}"
    if not sheet.size:
        lack = "It has no records yet."
    elif sheet.is_per_item:
        lack = "These look like results for single items, which `samestep eval` compares."
    elif sheet.progress is None or sheet.progress[0] not in ("step", "epoch"):
        lack = "None of them is a step or an epoch, and a row's number is not taken for one."
    else:
        lack = f"No metric among them follows {sheet.progress[1]} through a training."
    return SamestepError(
        f"{path} was read as {what} {held if keys else 'with no named values'}. {lack}",
        "unknown-format",
    )
