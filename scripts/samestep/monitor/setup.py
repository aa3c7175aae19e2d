"""What a project and this machine offer, and the settings that `setup` records."""

import importlib.util
import os
import secrets
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from samestep.curves.metric_names import Role
from samestep.curves.options import Options
from samestep.curves.pairing import check_named, pair_metrics
from samestep.errors import SamestepError
from samestep.files.documents import parse_yaml
from samestep.gate import modes
from samestep.masking import mask_text
from samestep.model import Arm
from samestep.monitor import machine, notifiers, user_config
from samestep.monitor.notifiers import SendError, mail, web
from samestep.monitor.yaml_edits import Value, edited
from samestep.notices import Notice
from samestep.project import VERSION, Project, check_settings
from samestep.sources.base import RunRef
from samestep.sources.detect import Survey, Tracker
from samestep.sources.load import load_arms
from samestep.sources.locate import from_project, nothing_found
from samestep.userdirs import write_atomically

# Each extra, and the module that shows it to be there.
EXTRAS = {"wandb": "wandb", "databricks": "mlflow", "s3": "s3fs", "gcs": "gcsfs"}
_SETTINGS_OF = {"ntfy": ("NTFY_",), "slack": ("SLACK_",), "email": ("NOTIFICATION_EMAIL", "SMTP_")}
_MOST_METRICS = 6


@dataclass(frozen=True)
class Target:
    """`saved` targets also work under cron. `detail` holds no secret."""

    name: str
    saved: bool
    detail: str


@dataclass(frozen=True)
class Overview:
    """`metrics` are those of `metrics_of`, by the role that they have or are guessed to have."""

    project: Project
    python: str
    extras: tuple[str, ...]
    gpus: machine.Gpus
    gate: str
    trackers: Sequence[Tracker]
    runs: Sequence[RunRef]
    metrics_of: str | None
    metrics: Mapping[Role, list[str]]
    targets: Sequence[Target]
    missing: Sequence[Notice]
    warnings: Sequence[Notice]


def record(project: Project, baseline: str | None, options: Options) -> list[Path]:
    """Write what was given to samestep.yaml, once the runs show that it is no typo."""
    changes: dict[str, Value] = {"axis": options.axis, "primary": options.primary}
    changes |= {"target": list(options.target), "proxy": list(options.proxy)}
    changes = {key: value for key, value in changes.items() if value}
    if not changes and baseline is None:
        return []
    if arm := _example(project, baseline, Survey(project)):
        check_named([arm], Options(target=(*options.target, *filter(None, [options.primary]))))
        check_named([arm], options)
    if baseline is not None:
        changes = {"baseline": _from_root(baseline, project), **changes}
    text = edited(project.file, {"version": VERSION} | changes if not project.settings else changes)
    check_settings(parse_yaml(text.removeprefix("\ufeff"), project.file), project.file)
    return _write(project.file, text, private=False)


def _from_root(spec: str, project: Project) -> str:
    """Paths in samestep.yaml start at its folder, so that they hold in every clone."""
    path, separator, name = spec.partition("::")
    is_path = Path(path).exists() or next(Path().glob(os.path.relpath(path or ".")), None)
    if not is_path or not Path(path).resolve().is_relative_to(project.root.resolve()):
        return str(Path(path).absolute()) + separator + name if is_path else mask_text(spec)
    return os.path.relpath(path, project.root) + separator + name


def _example(project: Project, baseline: str | None, survey: Survey) -> Arm | None:
    """The run whose metrics stand for the project's: the baseline, or else the newest."""
    if baseline is None and "baseline" in project.settings:
        baseline = from_project(project.settings["baseline"], project)
    if baseline is None and survey.runs:
        baseline = max(survey.runs, key=lambda ref: ref.started or 0).address
    return None if baseline is None else load_arms([baseline], project)[0]


def save(given: Mapping[str, str], forget: Sequence[str], gate: str | None) -> list[Path]:
    """Write notification settings and the gate's mode to the user's config."""
    if not (given or forget or gate):
        return []
    saved = user_config.stored()
    dropped = tuple(prefix for target in forget for prefix in _SETTINGS_OF[target])
    kept = {name: value for name, value in saved.items() if not name.startswith(dropped)}
    merged = user_config.merge(kept, given)
    for target in notifiers.targets(merged):
        if any(name.startswith(_SETTINGS_OF[target]) for name in given):
            try:
                _describe(target, merged)
            except SendError as error:
                raise SamestepError(f"Nothing was saved: {error}.", "bad-config") from None
    changes: dict[str, Value] = {"version": user_config.VERSION}
    changes |= {name.lower(): merged.get(name) for name in (*saved, *merged)}
    changes |= {"gate": gate} if gate else {}
    return _write(user_config.path(), edited(user_config.path(), changes), private=True)


def new_topic() -> dict[str, str]:
    """A topic that nobody can guess, unless there is one, to which a phone may be subscribed."""
    if "NTFY_TOPIC" in user_config.stored():
        return {}
    return {"NTFY_TOPIC": f"samestep-{secrets.token_hex(12)}"}


def _write(path: Path, text: str, private: bool) -> list[Path]:
    if path.exists() and path.read_bytes() == text.encode() and not (private and _is_open(path)):
        return []
    try:
        write_atomically(path, text.encode(), private)
    except OSError as error:
        raise SamestepError(
            f"Could not write {path}: {error.strerror}. It is as it was.", "io"
        ) from error
    return [path]


def _is_open(path: Path) -> bool:
    return path.exists() and bool(path.stat().st_mode & 0o077)


def _describe(target: str, settings: notifiers.Settings) -> str:
    """Raises SendError for settings that cannot work."""
    if target == "ntfy":
        server = mask_text(web.ntfy_address(settings)[0])
        return f"{server}, with a token" if "NTFY_TOKEN" in settings else server
    if target == "slack":
        if not settings["SLACK_WEBHOOK_URL"].startswith(("https://", "http://")):
            raise SendError("SLACK_WEBHOOK_URL must be an https:// address")
        return "a webhook"
    to = ", ".join(mail.addresses(settings["NOTIFICATION_EMAIL"], "NOTIFICATION_EMAIL"))
    if "SMTP_HOST" not in settings:
        return f"{to}, through {mail.local_mailer() or 'no mailer yet: set SMTP_HOST'}"
    port, security = mail.connection(settings)
    return f"{to}, through {settings['SMTP_HOST']}:{port} (security: {security})"


def overview(project: Project) -> Overview:
    survey = Survey(project)
    targets, warnings = _targets()
    arm, gate = None, "unknown"
    try:
        arm = _example(project, None, survey)
    except SamestepError as error:
        warnings.append(Notice(error.code, str(error)))
    try:
        gate = modes.choose(project.root)
    except ValueError as error:
        warnings.append(Notice("bad-config", f"{error}."))
    found = pair_metrics([arm], Options().with_settings(project.settings)) if arm else []
    roles: tuple[Role, ...] = ("target", "proxy")
    metrics = {
        role: [item.name for item in found if item.role == role and not item.detail][:_MOST_METRICS]
        for role in roles
    }
    return Overview(
        project=project,
        python=f"{sys.version.split()[0]} at {sys.executable}",
        extras=tuple(name for name, module in EXTRAS.items() if importlib.util.find_spec(module)),
        gpus=machine.gpus(),
        gate=gate,
        trackers=survey.trackers,
        runs=survey.runs,
        metrics_of=arm.name if arm else None,
        metrics=metrics,
        targets=targets,
        missing=_missing(project, survey, arm is not None and not metrics["target"], targets),
        warnings=[*warnings, *survey.warnings],
    )


def _targets() -> tuple[list[Target], list[Notice]]:
    settings, warnings = notifiers.load_settings()
    saved = {} if warnings else user_config.stored()
    found = []
    for name in notifiers.targets(settings):
        own = [key for key in settings if key.startswith(_SETTINGS_OF[name])]
        try:
            detail = _describe(name, settings)
        except SendError as error:
            detail = f"cannot work: {error}"
        found.append(Target(name, all(saved.get(key) == settings[key] for key in own), detail))
    if saved.keys() & set(user_config.SECRETS) and _is_open(user_config.path()):
        message = f"Other users can read {user_config.path()}. Run chmod 600 on it."
        warnings.append(Notice("config-readable", message))
    return found, warnings


def _missing(
    project: Project, survey: Survey, no_target_metric: bool, targets: Sequence[Target]
) -> list[Notice]:
    needs = {
        "no-runs": (not survey.runs and "baseline" not in project.settings, nothing_found(survey)),
        "no-baseline": (
            "baseline" not in project.settings,
            "No baseline is recorded: --baseline RUN.",
        ),
        "proxy-only": (
            no_target_metric,
            "A held-out score, without which no winner is named: --target KEY, or log one.",
        ),
        "not-saved": (
            not all(target.saved for target in targets),
            "A target is only in this shell's environment, which cron does not see: --save-env.",
        ),
    }
    return [Notice(code, message) for code, (lacking, message) in needs.items() if lacking]
