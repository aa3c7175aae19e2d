"""Which rows of which files are a run's history, and what is known to be missing from it."""

import math
from collections.abc import Callable
from pathlib import Path

from samestep.notices import Notice
from samestep.sources.wandb_files.layout import neighbours
from samestep.sources.wandb_files.run_file import RunFile


def one_rank(files: list[RunFile]) -> tuple[list[RunFile], list[Notice]]:
    """Of files that were written at the same time under one id, the first that kept logging."""
    kept = files[:1]
    for file in files[1:]:
        if not 0 < _began(file) < (_began(kept[-1]) + (kept[-1].facts.updated or 0.0)) / 2:
            kept.append(file)
        elif file.rows > 2 * kept[-1].rows:
            kept[-1] = file
    if len(kept) == len(files):
        return kept, []
    message = (
        f"Several processes wrote run {kept[0].facts.id} at the same time, as ranks do. Only one "
        f"was read, starting with {kept[0].path}; name another .wandb file to read that."
    )
    return kept, [Notice("several-writers", message)]


def _began(file: RunFile) -> float:
    """The first row's time, as a resumed run may date its start back."""
    return file.first_wall if file.first_wall < math.inf else file.facts.started or 0.0


def with_ancestors(own: list[RunFile], read: Callable[[Path], RunFile]) -> list[RunFile]:
    """A fork or a rewind holds only its own rows. Those before it are in its parent's files."""
    files = own
    while (branch := files[0].facts.branch) is not None:
        seen = {file.path.resolve() for file in files}
        paths = [p for p in neighbours(files[0].path, branch[0]) if p.resolve() not in seen]
        started = files[0].facts.started or 0.0
        parents = [file for file in map(read, paths) if (file.facts.started or 0.0) <= started]
        if not parents:
            break
        files = one_rank(parents)[0] + files
    return files


def cut_at_branches(files: list[RunFile]) -> list[Notice]:
    """Take from each file the rows beyond the step at which a later one branches off."""
    notices = _begins_late(files[0])
    for index, file in enumerate(files):
        if file.facts.branch is None:
            continue
        parent, step = file.facts.branch
        for earlier in files[:index]:
            earlier.points = earlier.points.take(earlier.points.step <= step)
        if not any(earlier.last_step >= step for earlier in files[:index]):
            message = (
                f"{file.path} continues run {parent} from step {step:.0f}, but not all rows up to "
                "there are here. Put that run's folder beside this one, or read the run from "
                "W&B's server."
            )
            notices.append(Notice("incomplete", message))
        elif parent == file.facts.id:
            message = (
                f"{file.path} rewinds the run to step {step:.0f}. What was logged beyond that "
                "before is left out."
            )
            notices.append(Notice("restart", message))
    return notices


def _begins_late(file: RunFile) -> list[Notice]:
    """`resume` is set on a first session too, so it takes steps that begin well above zero."""
    pace = (file.last_step - file.first_step) / max(file.rows - 1, 1)
    resumes = file.facts.resume and file.facts.branch is None
    if not (resumes and file.rows > 1 and file.first_step > 2 * pace):
        return []
    message = (
        f"{file.path} resumes a run and begins at step {file.first_step:.0f}. Its earlier rows are "
        "not here: put their folders beside this one, or read the run from W&B's server."
    )
    return [Notice("incomplete", message)]


def no_exit(file: RunFile) -> list[Notice]:
    """For a file that is no longer being written."""
    if file.facts.ending is not None:
        return []
    message = (
        f"{file.path} has no exit record: the process was killed, or this is a copy made while it "
        "ran. Its last rows may be missing."
    )
    return [Notice("no-exit", message)]
