"""Everything that a project, a folder or a store holds."""

from dataclasses import dataclass
from pathlib import Path

from samestep.errors import SamestepError
from samestep.notices import Notice
from samestep.project import Project
from samestep.sources import hosted
from samestep.sources.base import RunRef
from samestep.sources.detect import Survey, Tracker, tracker_of
from samestep.sources.locate import locate, nothing_found
from samestep.wording import count


@dataclass(frozen=True)
class Inventory:
    trackers: list[Tracker]
    runs: list[RunRef]
    warnings: list[Notice]


def take_inventory(where: str | None, project: Project) -> Inventory:
    """Servers are asked only for the project as a whole, and one that fails hides no local run."""
    if where is not None and not Path(where).is_dir():
        runs = locate(where, project)
        names = dict.fromkeys(map(tracker_of, runs))
        return Inventory(
            [Tracker(name, (f"{count(len(runs), 'run')} in {where}",)) for name in names], runs, []
        )
    survey = Survey(project, None if where is None else Path(where).absolute())
    runs, warnings = survey.runs, survey.warnings
    if where is None:
        try:
            local = {ref.id for ref in runs}
            runs += [ref for ref in hosted.runs_on_servers(survey) if ref.id not in local]
        except SamestepError as error:
            if not runs:
                raise
            warnings.append(Notice(error.code, f"Only local runs are listed. {error}"))
    if not runs:
        warnings.append(Notice("no-runs", nothing_found(survey)))
    return Inventory(survey.trackers, runs, warnings)
