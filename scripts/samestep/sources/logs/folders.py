"""A folder whose files together are one run."""

import os
import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from samestep import wording
from samestep.errors import SamestepError
from samestep.files.text import head
from samestep.notices import Notice
from samestep.sources import names
from samestep.sources.axis_names import axis_named, find_axes, plain, with_axes_of
from samestep.sources.logs import splitting
from samestep.sources.logs.contents import Entry
from samestep.sources.logs.listing import LogFile, met_file
from samestep.sources.logs.sheet import Labels, Sheet, stack
from samestep.sources.logs.weaving import interleaved

_STATE = "trainer_state.json"
_GLOBAL_STEP = re.compile(r'"global_step"\s*:\s*(\d{1,18})')
# Another reader's history. Final scores beside it are not the folder's run.
_OTHER_HISTORY = re.compile(r"tfevents|\.(?:log|out|wandb)(?:\.gz)?$|^log.*\.txt$")
# The same training again, as its framework also writes it.
_TWIN = re.compile(
    r"tfevents|^(?:log\.txt|\d{8}_\d{6}\.log|trainer_log\.jsonl|(?:.+\.)?monitor\.csv)$"
)
_NO_RUNS = re.compile(r"\..*|weights|checkpoints|plots|figures|samples|inference")


@dataclass
class RunFiles:
    """The files of one run. Several `histories` are its splits, or its exported metrics."""

    histories: list[LogFile]
    scores: list[LogFile] = field(default_factory=list)
    covers: list[Path] = field(default_factory=list)
    warnings: list[Notice] = field(default_factory=list)
    # The folder may hold other runs as well, and so is no address for this one.
    crowded: bool = False

    @property
    def files(self) -> list[Path]:
        return [file.path for file in (*self.histories, *self.scores)]

    @property
    def main(self) -> LogFile:
        return (self.histories or self.scores)[0]

    def read(self) -> tuple[Entry, Sheet]:
        entry = self.main.read()
        sheet = entry.sheet()
        if len(self.histories) > 1:
            sheets = [file.read().sheet() for file in self.histories]
            sheet = interleaved(_stacked(self.histories, sheets), "file")
        if self.histories:
            for file in self.scores:
                sheet = _with_scores(sheet, file)
        else:
            sheet = _scores_together(self.scores)
        return entry, replace(sheet, warnings=(*sheet.warnings, *self.warnings))


def runs_in(folder: Path, named: bool) -> list[RunFiles]:
    """The run that the folder is, if it is one; or the runs of its TensorBoard downloads."""
    with os.scandir(folder) as listed:
        entries = sorted((entry.name, os.path.isdir(entry)) for entry in listed)  # noqa: PTH112
    paths = [folder / name for name, is_dir in entries if not is_dir]
    inner = [folder / name for name, is_dir in entries if is_dir and names.is_inner(folder / name)]
    logs = [path for path in paths if names.has_log_suffix(path.name)]
    if downloads := _downloads(logs):
        return downloads
    run = _trainer(folder, inner) or _by_files(logs, inner, named)
    if run is None:
        return []
    if not run.histories and any(_OTHER_HISTORY.search(path.name) for path in paths):
        return []
    if run.main.is_framework:
        run.covers += [path for path in paths if _TWIN.search(path.name)]
    # `checkpoints` may as well have a folder for each of several runs.
    run.covers += [path for path in inner if path.name != "checkpoints"]
    run.covers += run.files
    others = (name for name, is_dir in entries if is_dir or name.endswith((".csv", ".jsonl")))
    others = (name for name in others if not _NO_RUNS.fullmatch(name))
    run.crowded = run.main.source != "hf-trainer" and not {*run.covers}.issuperset(
        folder / name for name in others
    )
    return [run]


def _downloads(logs: list[Path]) -> list[RunFiles]:
    by_run = defaultdict(list)
    for file in _met([path for path in logs if path.name.startswith(("run-", "run_"))]):
        if file.source.startswith("tensorboard"):
            by_run[file.entries[0].name].append(file)
    joined = [files for files in by_run.values() if len(files) > 1]
    return [RunFiles(files, covers=[file.path for file in files]) for files in joined]


def _met(paths: list[Path]) -> list[LogFile]:
    """A file that cannot be read is left to be reported when the walk comes to it."""
    found = []
    for path in paths:
        try:
            file = met_file(path)
        except (SamestepError, OSError):
            continue
        found += [file] if file else []
    return found


def _trainer(folder: Path, inner: list[Path]) -> RunFiles | None:
    """Every checkpoint has the history up to its step, so the furthest has it all."""

    def reached(state: Path) -> int:
        match = _GLOBAL_STEP.search(head(state))
        named = names.position_in(state.parent.name) if state.parent != folder else None
        return int(named[1]) if named else int(match[1]) if match else 0

    states = [place / _STATE for place in (folder, *inner) if (place / _STATE).is_file()]
    states.sort(key=reached, reverse=True)
    warnings: list[Notice] = []
    for at, state in enumerate(states):
        found = _met([state])
        if found and (len(states) == 1 or _is_whole(found[0])):
            if later := _later_training(found[0], states[at:]):
                found = [later]
                message = (
                    f"{state} is further on than {later.path}, but older and of another training, "
                    "so the newer is read. Pass the other file to read that."
                )
                warnings.append(Notice("restart", message))
            scores = _met([*folder.glob("*_results.json")])
            covers = [folder / "runs", *(file.path for file in scores)]
            return RunFiles(found, [file for file in scores if file.is_scores], covers, warnings)
        warnings.append(Notice("corrupt", f"{state} is unfinished, so an earlier state is read."))
    return None


def _is_whole(state: LogFile) -> bool:
    return "max_steps" in state.read().sheet().about


def _later_training(furthest: LogFile, states: list[Path]) -> LogFile | None:
    """A second training in one `output_dir` leaves the first one's later checkpoints there."""
    newest = max(states, key=lambda state: state.stat().st_mtime)
    for file in filter(_is_whole, _met([newest] if newest != furthest.path else [])):
        # Copying a folder changes the dates too, so the losses have to differ.
        own, other = (state.read().sheet().numbers.get("loss") for state in (file, furthest))
        if own and other and not np.array_equal(own.values, other.values[: len(own.values)], True):
            return file
    return None


def _by_files(logs: list[Path], inner: list[Path], named: bool) -> RunFiles | None:
    deeper = [path for folder in inner for path in _logs_below(folder)]
    files = _met([path for path in (*logs, *deeper) if names.is_generic(path)])
    if named or inner or any(file.is_scores for file in files):
        files += _met([path for path in logs if not names.is_generic(path)])
    if any(len(file.entries) > 1 for file in files):
        return None
    scores = [file for file in files if file.is_scores]
    copies = _copies(files)
    histories = _one_history([file for file in files if not file.is_scores and file not in copies])
    if histories is None:
        return None
    own = [file for file in scores if names.is_generic(file.path)]
    if not histories:
        return RunFiles([], own) if own else None
    if not (scores or copies or inner or names.is_generic(histories[0].path)):
        return None
    covers = [file.path for file in (*scores, *copies)]
    return RunFiles(histories, scores if len(scores) == 1 else own, covers)


def _copies(files: list[LogFile]) -> list[LogFile]:
    """JSON that repeats a table beside it: `metrics.json` by `metrics.csv`, or Keras's history."""
    tables = [file for file in files if file.container == "csv" and not file.is_scores]
    stems = {names.stem(file.path) for file in tables}
    has_keras = [file.source for file in tables] == ["keras-csv"]
    return [
        file
        for file in files
        if file.container != "csv" and not file.is_scores and names.is_generic(file.path)
        if names.stem(file.path) in stems or (has_keras and file.source == "keras-history")
    ]


def _logs_below(folder: Path) -> list[Path]:
    if folder.name == "vis_data":
        return [*folder.glob("scalars.json*")]
    paths = sorted(folder.iterdir()) if os.access(folder, os.R_OK | os.X_OK) else []
    if folder.name == "checkpoints":
        paths = [
            inner for path in paths if names.is_inner(path) for inner in sorted(path.glob("*"))
        ]
    return [path for path in paths if names.may_hold_scores(path)]


def _one_history(files: list[LogFile]) -> list[LogFile] | None:
    """None if the files are several runs."""
    if len(files) <= 1:
        return files
    splits = {_split_of(file.path) for file in files}
    if (
        len(splits) == len(files)
        and "" not in splits
        and all(names.is_generic(f.path) for f in files)
    ):
        return sorted(files, key=lambda file: not _split_of(file.path).startswith("train"))
    if all(names.is_generic(file.path) for file in files) and _complement_each_other(files):
        return files
    standard = [file for file in files if file.is_framework and names.is_generic(file.path)]
    return standard if len(standard) == 1 else None


def _complement_each_other(files: list[LogFile]) -> bool:
    """Whether plain files have one axis and no metric in common, as `loss.csv` and `acc.csv`."""
    if any(file.is_framework for file in files):
        return False
    sheets = [file.entries[0].sheet() for file in files]
    keys = [key for sheet in sheets for key in sheet.numbers if not axis_named(key)]
    return len(set(keys)) == len(keys) and len({sheet.progress for sheet in sheets}) == 1


def _split_of(path: Path) -> str:
    return next(filter(names.SPLIT.fullmatch, plain(names.stem(path)).split("_")), "")


def _stacked(files: list[LogFile], sheets: list[Sheet]) -> Sheet:
    """The rows of all files, where a key that several splits use is put under each one's name."""
    labelled = []
    first = find_axes(sheets[0].numbers)
    for file, sheet in zip(files, sheets, strict=True):
        texts = {"file": str(file.path), "split": _split_of(file.path)}
        labels = {key: Labels.of([text] * sheet.size) for key, text in texts.items()}
        numbers = with_axes_of(first, sheet.numbers, find_axes(sheet.numbers))
        labelled.append(replace(sheet, numbers=numbers, labels=labels))
    return splitting.apart(stack(labelled), "split")


def _with_scores(history: Sheet, file: LogFile) -> Sheet:
    """Scores that the history lacks are added where their file places them at its end."""
    scores = file.read().sheet()
    new = [key for key in scores.numbers if key not in history.numbers and not axis_named(key)]
    if not any(names.METRIC.search(plain(key)) and "_samples" not in key for key in new):
        return history
    ours, theirs = find_axes(history.numbers), find_axes(scores.numbers)
    for axis in set(ours) & set(theirs):
        last = history.numbers[ours[axis]]
        if scores.numbers[theirs[axis]].values[0] == last.values[-1]:
            end = history.take(last.rows[-1:])
            numbers = {key: end.numbers[key] for key in ours.values() if key in end.numbers}
            numbers |= {key: scores.numbers[key] for key in new}
            both = stack([history, replace(scores, numbers=numbers, config={})])
            return replace(both, labels={})
    return history.warn(
        "scores-left-out",
        f"{file.path} does not place {wording.listing(new, 4)} at the history's last step, so that "
        "is left out of the run. Pass the file itself to compare those scores.",
    )


def _scores_together(files: list[LogFile]) -> Sheet:
    """One row for each position. Files that give none count only if none of them does."""
    sheets = {file: file.read().sheet() for file in files}
    placed = {file: sheet for file, sheet in sheets.items() if sheet.progress} or sheets
    whole = _stacked(list(placed), list(placed.values()))
    position = whole.dense(whole.progress[1] if whole.progress else None)
    whole = whole.take(np.argsort(position, kind="stable"))
    position = np.nan_to_num(np.sort(position))
    numbers = {
        key: column
        if axis_named(key)
        else column.where(np.unique(position[column.rows], return_index=True)[1])
        for key, column in whole.numbers.items()
    }
    return replace(whole, numbers=numbers)
