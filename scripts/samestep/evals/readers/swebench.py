"""SWE-bench reports. Every submitted instance counts, and one that is not resolved is wrong."""

from pathlib import Path
from typing import Any

from samestep.errors import SamestepError
from samestep.evals.model import Evaluation, Total
from samestep.evals.options import Options
from samestep.evals.readers import harness
from samestep.evals.readers.harness import mapping, sequence

FORMAT = "swebench"

# The current harness names its lists `*_ids`; before mid-2024 they had bare names.
_SUBMITTED = ("completed_ids", "resolved_ids", "unresolved_ids", "generated", "resolved")
_BLANK = ("empty_patch_ids", "no_generation")
_ERRORS = ("error_ids", "infra_failure_ids", "no_logs", "install_fail", "reset_failed")


def is_report(document: Any) -> bool:
    if not isinstance(document, dict) or not document:
        return False
    if isinstance(document.get("resolved_ids"), list):
        return True
    if isinstance(document.get("resolved"), list):
        return "no_generation" in document or "generated" in document
    return all("patch_successfully_applied" in mapping(entry) for entry in document.values())


def read_report(path: Path, report: dict[str, Any], options: Options) -> Evaluation:
    if not any(isinstance(value, list) for value in report.values()):
        report = _from_instances(report)

    def ids(*keys: str) -> set[str]:
        return {str(one) for key in keys for one in sequence(report.get(key))}

    resolved, blank, errors = ids("resolved_ids", "resolved"), ids(*_BLANK), ids(*_ERRORS)
    submitted = ids("submitted_ids") or ids(*_SUBMITTED) | blank | errors
    if not submitted or not report.keys() & {"submitted_ids", "unresolved_ids", "generated"}:
        raise SamestepError(
            f"{path} lists {len(resolved)} resolved instances but not the ones that were tried, so "
            "no rate follows from it. Pass the harness's own report, which has submitted_ids.",
            "no-scores",
        )
    rows = [
        {
            "id": instance,
            "score:resolved": instance in resolved,
            "status": "blank" if instance in blank else "error" if instance in errors else "",
        }
        for instance in sorted(submitted)
    ]
    about = [{"repo": instance.rpartition("-")[0]} for instance in sorted(submitted)]
    claimed = harness.whole(report.get("resolved_instances"))
    return Evaluation(
        "",
        path,
        FORMAT,
        "resolved",
        harness.items_of(path, rows, about, options),
        ()
        if claimed is None
        else (Total("resolved", claimed / len(rows), path, score="resolved"),),
        expected=harness.whole(report.get("total_instances")),
        counted_failures=frozenset({"blank"}),
    )


def _from_instances(reports: dict[str, Any]) -> dict[str, Any]:
    """The lists of a run's report, from the `report.json` of its instances merged into one."""
    return {
        "submitted_ids": list(reports),
        "resolved_ids": [name for name, one in reports.items() if one.get("resolved")],
        "empty_patch_ids": [name for name, one in reports.items() if not one.get("patch_exists")],
        "error_ids": [name for name, one in reports.items() if one.get("infra_failure")],
    }
