"""Which runs of a sweep deserve a look with `diagnose`."""

from samestep.curves.anomalies import find_anomalies
from samestep.curves.options import Options
from samestep.model import Arm


def anomalies_of(arm: Arm, options: Options) -> tuple[str, ...]:
    """The codes of what is wrong with any of the arm's seeds."""
    return tuple(
        dict.fromkeys(found.code for run in arm.runs for found in find_anomalies(run, (), options))
    )
