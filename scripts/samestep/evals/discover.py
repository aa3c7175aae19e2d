"""From what the user typed to the sides of a comparison: files, globs of seeds, whole folders."""

import glob
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from samestep import wording
from samestep.errors import SamestepError
from samestep.evals import grouping
from samestep.evals.model import Arm, Evaluation
from samestep.evals.options import Options
from samestep.evals.readers import sidecars
from samestep.evals.readers.files import read_file
from samestep.files import limits
from samestep.notices import Guess, Notice
from samestep.progress import progress

_ENDINGS = re.compile(r"\.(?:csv|tsv|jsonl?|ndjson|parquet|pq|eval|txt)(?:\.gz)?$", re.IGNORECASE)
_SKIPPED_FOLDERS = {"node_modules", "__pycache__", "venv", "site-packages", "wandb", "mlruns"}
_MODEL_FILES = re.compile(
    r"(?:tokenizer(?:_config)?|vocab|merges|added_tokens|special_tokens_map|trainer_state|.+\.index"
    r"|requirements.*)\.(?:json|txt)"
)
_BASELINE = re.compile(r"(?<![a-z])(?:baseline|control|before|old|reference|base)(?![a-z])", re.I)
_NO_OUTPUTS = ("unknown-format", "no-scores", "not-text")


@dataclass(frozen=True)
class Sides:
    candidates: tuple[Arm, ...]
    baseline: Arm | None
    warnings: tuple[Notice, ...] = ()
    guesses: tuple[Guess, ...] = ()


def open_sides(arguments: Sequence[str], baseline: str | None, options: Options) -> Sides:
    """Without `baseline`, the second of two arguments is it, or else one is guessed by name."""
    if baseline is None and len(arguments) == 2:
        arguments, baseline = arguments[:1], arguments[1]
    skipped: list[Notice] = []
    # Arrow and NumPy let go of the interpreter, so a large baseline is read meanwhile.
    with ThreadPoolExecutor(1) as pool:
        is_file = baseline is not None and os.path.isfile(baseline)  # noqa: PTH113
        early = pool.submit(_open, str(baseline), options, skipped) if is_file else None
        arms = [arm for argument in arguments for arm in _open(argument, options, skipped)]
    chosen, guesses = None, []
    if baseline is not None:
        found = early.result() if early else _called(baseline, arms)
        if (
            not found
            and len(arms) > 1
            and not re.search(r"[/*?.]|::", baseline)
            and not Path(baseline).is_dir()
        ):
            raise SamestepError(f"Nothing is called {baseline}. Choose from {_names(arms)}.")
        chosen = _only(baseline, found or _open(baseline, options, skipped))
        others = [arm for arm in arms if not grouping.same_outputs(arm, chosen)]
        # A file against itself is a fair thing to ask, and is reported as such.
        arms = others or arms
    elif len(arms) > 1:
        chosen = min(arms, key=_unlike_a_baseline)
        arms.remove(chosen)
    named = grouping.name_apart([*arms, chosen] if chosen else arms)
    if chosen is None:
        return Sides(tuple(named), None, tuple(skipped))
    if baseline is None:
        guesses.append(Guess("Baseline", named[-1].name, "--baseline NAME"))
    return Sides(tuple(named[:-1]), named[-1], tuple(skipped), tuple(guesses))


def _unlike_a_baseline(arm: Arm) -> int:
    found = _BASELINE.search(arm.name)
    return 2 if found is None else int(found[0].lower() == "base")


def _called(name: str, arms: list[Arm]) -> list[Arm]:
    return [arm for arm in grouping.name_apart(arms) if arm.name == name] if len(arms) > 1 else []


def _only(argument: str, found: list[Arm]) -> Arm:
    if len(found) > 1:
        raise SamestepError(
            f"{argument} holds {len(found)} evaluations: {_names(found)}. Pick the baseline with "
            f"'{argument}::NAME', or pass a quoted glob if they are seeds of one recipe.",
            "ambiguous-run",
        )
    return found[0]


def _names(arms: list[Arm]) -> str:
    return wording.listing((arm.name for arm in grouping.name_apart(arms)), 12)


def _open(argument: str, options: Options, skipped: list[Notice]) -> list[Arm]:
    path = Path(argument).expanduser()
    if os.path.exists(path):  # noqa: PTH110 (`Path.exists` raises for a name that is too long)
        arms = grouping.arms_of(_evaluations(path, options, skipped), path, options)
    elif "::" in argument:
        store, _, name = argument.rpartition("::")
        every = grouping.name_apart(_open(store, options, skipped))
        arms = [one for arm in every for one in grouping.members(arm) if one.name == name][:1]
        if not arms:
            raise SamestepError(f"{store} holds nothing called {name}, only {_names(every)}.")
    elif matched := sorted(glob.glob(str(path), recursive=True)):  # noqa: PTH207
        found = [one for match in matched for one in _evaluations(Path(match), options, skipped)]
        arms = [grouping.seeds_of(found, options)]
        if "**" not in argument:
            skipped += _without_outputs(map(Path, glob.glob(f"{path.parent}/")), found)  # noqa: PTH207
    else:
        raise SamestepError(
            f"{argument} does not exist. Pass a file of evaluation outputs, a folder of them, or a "
            "quoted glob for the seeds of one recipe.",
            "not-found",
        )
    return [replace(arm, argument=argument) for arm in arms] if len(arms) == 1 else arms


def _evaluations(path: Path, options: Options, skipped: list[Notice]) -> list[Evaluation]:
    if not path.is_dir():
        return read_file(path, options)
    found: list[Evaluation] = []
    covered = {os.path.realpath(one) for one in (*options.train, options.labels) if one}
    passed: dict[Path, SamestepError] = {}
    # A harness's results file brings its samples with it, so it goes first.
    folders = dict(_walk(path, skipped))
    files = sorted(chain(*folders.values()), key=lambda file: file.name.startswith("samples_"))
    with progress("Reading", len(files), "file") as advance:
        for file in files:
            try:
                read = [] if os.path.realpath(file) in covered else read_file(file, options)
            except SamestepError as error:
                read, passed[file] = [], error
            except OSError as error:
                read, passed[file] = [], SamestepError(f"{file} cannot be read ({error.strerror}).")
            found += read
            covered |= {os.path.realpath(other) for one in read for other in one.covers}
            advance(1)
    passed = {
        file: error for file, error in passed.items() if os.path.realpath(file) not in covered
    }
    if not found:
        why = next((f" {error}" for error in passed.values()), "")
        raise SamestepError(
            f"{path} holds no evaluation outputs that can be read.{why}", "not-found"
        )
    skipped += _skipped(passed, {one.path.suffix for one in found})
    skipped += _without_outputs(filter(grouping.is_seed, folders), found)
    beside = {other for one in found if one.items is not None for other in one.covers}
    return [one for one in found if one.items is not None or one.path not in beside]


def _skipped(passed: dict[Path, SamestepError], endings: set[str]) -> Iterator[Notice]:
    """`endings` are those of the outputs. A stray file of another kind is not worth a word."""
    unscored = []
    for file, error in passed.items():
        if error.code not in _NO_OUTPUTS:
            yield Notice("unread-file", f"Left out: {error}")
        elif error.code == "no-scores" or file.suffix in endings:
            unscored.append(file)
    if unscored:
        yield Notice(
            "unread-file",
            f"Left out, with nothing to score: {wording.listing(unscored, 4)}. Pass one alone to "
            "see why.",
        )


def _without_outputs(folders: Iterable[Path], found: Sequence[Evaluation]) -> Iterator[Notice]:
    """A seed that crashed leaves a folder with no outputs, and the rest are only survivors."""
    holders = {folder for one in found for folder in one.path.parents}
    if empty := sorted(set(folders) - holders):
        yield Notice(
            "missing-seeds",
            f"No outputs were read from {wording.listing(empty, 4)}. If a seed failed there, "
            "report that too.",
        )


def _walk(root: Path, skipped: list[Notice]) -> Iterator[tuple[Path, list[Path]]]:
    """Each folder with the files that may be outputs. Links are followed, each folder once."""

    def unreadable(error: OSError) -> None:
        message = f"Left out: {error.filename} cannot be listed ({error.strerror})."
        skipped.append(Notice("unread-file", message))

    scanned, starts, seen = 0, [root], set()
    # Links come last, so that a folder keeps its own name rather than one such as `latest`.
    for start in starts:
        for folder, below, names in os.walk(start, onerror=unreadable):
            real = os.path.realpath(folder)
            if real in seen or (start != root and root.resolve().is_relative_to(real)):
                below.clear()
                continue
            seen.add(real)
            below[:] = sorted(n for n in below if n[0] != "." and n not in _SKIPPED_FOLDERS)
            starts += filter(os.path.islink, (Path(folder, name) for name in below))
            scanned += 1 + len(names)
            if scanned > limits.MAX_FILES_SCANNED:
                most = f"holds more than {limits.MAX_FILES_SCANNED:,} files"
                if start == root:
                    raise limits.LimitError(root, most, "Pass a folder inside.")
                # A link to a data set must not stop the rest from being compared.
                skipped.append(Notice("unread-file", f"Left out from {folder} on: {root} {most}."))
                return
            yield Path(folder), [Path(folder, n) for n in sorted(names) if _may_be_outputs(n)]


def _may_be_outputs(name: str) -> bool:
    other = name[0] == "." or _MODEL_FILES.fullmatch(name) or sidecars.is_config(Path(name))
    return bool(_ENDINGS.search(name)) and not other
