"""Console logs: what a training printed, read without being told its format."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from samestep.files import text
from samestep.files.documents import torn_notice
from samestep.notices import Notice
from samestep.sources.base import RawLog, Request, RunRef, Scan
from samestep.sources.console.lines import WholeLines, console_lines, without_codes

_SAMPLE_LENGTH = 1 << 19
_SAMPLE_LINES = 600
_LOG_NAME = re.compile(
    r"\.(?:log|out|err|stdout|stderr|[oe]\d+)(?:\.\w*\d)?$|^(?:log|stdout|stderr)$"
    r"|(?:(?<![a-z])log|out(?:put)?|train|console|slurm|run)[^/]*\.txt$|^logs?/[^/]*\.txt$"
)
_NEVER_A_LOG = re.compile(
    r"\.(?:py|pyi|ipynb|sh|c|cc|cpp|cu|h|js|ts|md|rst|tex|html|xml|ya?ml|toml|jsonl?|[ct]sv)$"
    r"|^(?:readme|license|changelog|requirements|notes)"
)
_TELLING = re.compile(r"(?i)loss|acc|epoch|step|iter|reward|ppl|val|^s:|^\d+ \w+ |^\[\d|^[|-]")
_SOURCES = {
    "nanogpt-text": re.compile(r"\A(?:\d+ [a-z]\w* \S+\n){2}"),
    "llmc-text": re.compile(r"\As:\d+ \w+:"),
}
_GENERIC = {"log", "logs", "main", "train", "training", "console", "out", "output", "stdout"}
_GENERIC |= {"stderr", "nohup", "run", "train_log", "training_log"}
_RANK = re.compile(r"(?<=rank)[-_]?(\d+)")


def find(path: Path, scan: Scan) -> list[RunRef]:
    name = path.name.lower().removesuffix(".gz")
    if _NEVER_A_LOG.search(name):
        return []
    named_as_log = _LOG_NAME.search(name) or _LOG_NAME.search(f"{path.parent.name}/{name}")
    if not (scan.named or named_as_log) or not (start := text.head(path)):
        return []
    others = _other_ranks(path)
    if not scan.named and any(rank < _rank(path) for rank in map(_rank, others)):
        return []
    if not _looks_like_training(path) and not (scan.named and _read(path)):
        return []

    def read(request: Request) -> RawLog:
        from samestep.sources.unknown import unknown_format

        log = _read(path, request.cursor)
        if log is None:
            raise unknown_format(path)
        log.keep_wanted(request)
        log.updated = path.stat().st_mtime if log.updated is None else log.updated
        if others:
            message = f"{path} is the log of one rank of {len(others) + 1}; the rest were not read."
            log.warnings.append(Notice("several-ranks", message))
        return log

    source = next((name for name, form in _SOURCES.items() if form.match(start)), "console")
    return [
        RunRef(
            name=run_name(path),
            id=str(path),
            source=source,
            address=str(path),
            read=read,
            covers=(path, *others),
            config_near=path,
            console=lambda: console_lines(path),
        )
    ]


def run_name(path: Path) -> str:
    """The file's name, or its folder's where the file's says nothing."""
    stem = Path(path.name.removesuffix(".gz")).stem
    if re.sub(r"[-_.]?rank[-_]?\d+", "", stem.lower()) not in {*_GENERIC, ""}:
        return stem
    folders = [folder.name for folder in path.absolute().parents]
    return next((name for name in folders[:2] if name and name.lower() not in _GENERIC), stem)


def _rank(path: Path) -> int:
    found = _RANK.search(path.name)
    return int(found[1]) if found else 0


def _other_ranks(path: Path) -> list[Path]:
    if not _RANK.search(path.name):
        return []
    form = _RANK.sub("0", path.name)
    siblings = path.parent.glob("*rank*")
    return sorted(
        other for other in siblings if other != path and _RANK.sub("0", other.name) == form
    )


def _looks_like_training(path: Path) -> bool:
    """Whether the start of the file has a score, such as a loss, at two positions."""
    from samestep.sources.console.general import UnreadableError
    from samestep.sources.console.reading import read_log
    from samestep.sources.console.words import is_score

    for length in (text.HEAD_BYTES, _SAMPLE_LENGTH):
        sample = text.head(path, length)
        lines = list(filter(_TELLING.search, without_codes(sample).split("\n")[:-1]))
        for part in (lines[:_SAMPLE_LINES], lines[_SAMPLE_LINES:][-_SAMPLE_LINES:]):
            try:
                reading = read_log(part, path)
            except UnreadableError:
                continue
            for key, points in reading.log.points.items() if reading else ():
                if len(points.value) > 1 and (is_score(key) or "/" in key):
                    return True
        if len(sample) < length / 4:
            break
    return False


def _read(path: Path, cursor: Mapping[str, Any] | None = None) -> RawLog | None:
    from samestep.sources.console.general import UnreadableError
    from samestep.sources.console.resuming import read_from
    from samestep.sources.unknown import unknown_format

    lines = WholeLines(path)
    try:
        log = read_from(lines, path, cursor)
    except UnreadableError as error:
        raise unknown_format(path, str(error)) from None
    if log is not None and _TELLING.search(lines.torn) and "%|" not in lines.torn:
        log.warnings.append(torn_notice(path))
    return log
