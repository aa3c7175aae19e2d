"""How a process died, from its console output."""

import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from samestep.curves.anomalies.finding import Finding, Place
from samestep.masking import mask_text

# A line to put between the output of one process and that of the next. No file's line is this.
NEW_PROCESS = "\0"

# The first match counts. Each is the wording of an error, not of advice about one.
_CAUSES = tuple(
    (code, re.compile(pattern))
    for code, pattern in (
        (
            "oom",
            r"(?:CUDA|HIP|MPS backend|XPU)(?: error:| failure \d*)? '?out of memory"
            r"|MemoryError(?::|$)|RESOURCE_EXHAUSTED"
            r"|ResourceExhaustedError|OOM when allocating|CUBLAS_STATUS_ALLOC_FAILED|std::bad_alloc"
            r"|[Cc]an(?:no|')t allocate memory|oom[-_ ]kill(?:er)?(?: event|:)|OOMKilled"
            r"|Out of memory: Kill|[Ee]xceeded (?:job|step) memory limit|: Out Of Memory$"
            r"|\bOUT_OF_MEMORY\b|TERM_MEMLIMIT|insufficient shared memory",
        ),
        (
            "disk-full",
            r"No space left on device|Disk quota exceeded|PytorchStreamWriter failed writ",
        ),
        ("preempted", r"DUE TO (?:PREEMPTION|JOB REQUEUE|NODE FAILURE)|\bPREEMPTED\b|TERM_PREEMPT"),
        ("time-limit", r"DUE TO TIME LIMIT|walltime \d+ exceeded limit|TERM_RUNLIMIT"),
        (
            "nccl-timeout",
            r"Watchdog caught collective operation timeout|NCCL (?:operations?|communicator) "
            r"(?:\w+ ){0,3}(?:timed out|aborted)|watchdog got stuck|Socket Timeout"
            r"|Timed out waiting \d+ms for|nccl(?:Timeout|RemoteError)"
            r"|NCCL timeout\b(?! *[:=] *\d| is| set)",
        ),
        ("interrupted", r"^KeyboardInterrupt\b"),
        (
            "killed",
            r"\*\*\* (?:JOB|STEP) \S+ ON \S+ CANCELLED"
            r"|(?:^|\d\s+|: )(?:Killed|Terminated)(?:$|\s\s)"
            r"|Signal (?:9|15) \(SIG|got signal: (?:1|2|15)\b|killed by signal: Killed",
        ),
        (
            "exception",
            r"Segmentation fault|\(core dumped\)|^Fatal Python error|^terminate called"
            r"|^(?:[\w.]+\.)?[A-Z]\w*Error: [^\d\s.-]",
        ),
    )
)
# Much quicker than the patterns above, and passes every line that one of them could match.
_SUSPECT = re.compile(
    r"rror|emory|MEM|OOM|oom|EXHAUST|ALLOC|alloc|space left|quota|Stream|DUE TO|PREEMPT|LIMIT|limit"
    r"|atchdog|NCCL|nccl|Time|Interrupt|CANCELLED|illed|erminate|ignal|fault|dumped|Traceback"
)
_ESCAPES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
# What torchrun, srun, Ray and Lightning put before each line.
_PREFIX = re.compile(r"^(?:\[(?:rank|default) ?\d+\]: ?|\s*\d{1,4}: |\(\w+ pid=\d+[^)]*\) )+")
_TRACEBACK = re.compile(r"Traceback \(most recent call last\)")
_RAISED = re.compile(r"(?:[\w.]+\.)?_?[A-Z]\w*(?::|$)|[\w.]+\.(?:error|timeout|gaierror):")
_FRAME = re.compile(r'\s*File "(.+)", line (\d+)(, in \S+)?')
_HARMLESS = re.compile(
    r"Exception ignored|--- Logging error ---|Error in atexit|Exception in thread"
)
_HANDLED = re.compile(
    r"(?i)\bwarn(?:ing)?\b|Warning:|\bretry|\bskipping|trying (?:again|batch)"
    r"|reducing|if you|to avoid"
)
# The launcher's report that a worker failed, which adds nothing to the worker's own error.
_ECHO = re.compile(r"ChildFailedError|CalledProcessError|ProcessRaisedException|ProcessExited")
_PROGRESS = re.compile(
    r"(?i)loss\w*['\"]?[ :=]+-?(?:\d|nan)|\d ?(?:it/s|s/it)"
    r"|\b(?:step|iter\w*|epoch)[ :=\[]+\d|^\d+\W+\w"
)
_STEP = re.compile(r"(?i)\b(?:global_step|step|iter(?:ation)?)['\"]?[ :=\[]+(\d{1,15})")
# Other ranks and buffered output may still print a few lines after an error.
_WENT_ON_AFTER = 5
_QUOTED = 300


@dataclass
class _Error:
    code: str
    text: str
    raised: bool
    frame: str = ""


@dataclass
class _Episode:
    """Errors with no training between them."""

    before: str
    errors: list[_Error] = field(default_factory=list)
    lines_after: int = 0


class _Reader:
    def __init__(self) -> None:
        self.episodes: list[_Episode] = []
        self._open: _Episode | None = None
        self._progress = self._previous = ""
        self._frames: list[str] = []
        self._in_traceback = self._harmless = False

    def read(self, line: str) -> None:
        if line == NEW_PROCESS and self._open is not None:
            self._open.lines_after, self._open = _WENT_ON_AFTER, None
        if self._in_traceback or _SUSPECT.search(line):
            line = _PREFIX.sub("", _ESCAPES.sub("", line[:5000])).rstrip()
            if self._read_suspect(line):
                return
        self._previous = line
        if _PROGRESS.search(line[:300]) and not line.startswith(("  time ", "  exitcode")):
            self._progress = line
            if self._open is not None:
                self._open.lines_after += 1
                if self._open.lines_after >= _WENT_ON_AFTER:
                    self._open = None

    def _read_suspect(self, line: str) -> bool:
        """Whether the line belongs to an error."""
        if _TRACEBACK.search(line):
            self._in_traceback, self._frames = True, []
            self._harmless = bool(_HARMLESS.search(self._previous))
            self._previous = ""
            return True
        if self._in_traceback and line.startswith((" ", "\t", "│", "╭", "╰")):
            if frame := _FRAME.match(line):
                path = frame[1].rpartition("-packages/")[2][-120:]
                # The user's own innermost frame, and then the library's.
                own = self._frames[:1] if "-packages/" in frame[1] else []
                self._frames = [*own, f"{path}, line {frame[2]}{frame[3] or ''}"]
            return True
        code = next((code for code, pattern in _CAUSES if pattern.search(line)), None)
        if self._in_traceback and _RAISED.match(line):
            self._in_traceback = False
            if not self._harmless:
                self._note(
                    _Error(
                        code or "exception", line, True, "; called from ".join(self._frames[::-1])
                    )
                )
            return True
        if code is None or _HANDLED.search(line[:80]) or _handled_after(code, line):
            return False
        self._note(_Error(code, line, raised=False))
        return True

    def _note(self, error: _Error) -> None:
        if self._open is None:
            self._open = _Episode(self._progress)
            self.episodes = [*self.episodes[-49:], self._open]
        self._open.lines_after = 0
        if len(self._open.errors) < 200:
            self._open.errors.append(error)


def _handled_after(code: str, line: str) -> bool:
    return code == "oom" and "Error" not in line and bool(_HANDLED.search(line))


def find(lines: Iterable[str], end: Place | None, finished: bool) -> Iterator[Finding]:
    """The deaths that `lines` tell of. `end` is the furthest that the run has come."""
    reader = _Reader()
    for text in lines:
        # A progress bar redraws itself after a carriage return.
        for line in text.rstrip("\r\n").split("\r") if "\r" in text else (text,):
            reader.read(line)
    for episode in reader.episodes:
        went_on = episode.lines_after >= _WENT_ON_AFTER
        for error in _causes(episode, survived=went_on or finished):
            if not (went_on and error.code in ("exception", "interrupted")):
                yield _finding(error, episode, went_on, end)


def _causes(episode: _Episode, survived: bool) -> list[_Error]:
    """The first error leads. Of those that follow from it, only the specific ones are kept."""
    errors = [error for error in episode.errors if not _ECHO.search(error.text)]
    errors = errors or episode.errors
    if survived:
        # An error that was only printed was handled, unless the scheduler printed it.
        errors = [e for e in errors if e.raised or re.search(r"slurmstepd|\*\*\*", e.text)]
    vague = ("killed", "interrupted", "exception")
    specific = [error for error in errors if error.code not in vague]
    if not errors:
        return []
    # A bare "Killed" is printed before the scheduler says why.
    lead = (
        specific[0] if specific and not (errors[0].raised and errors[0].code == vague[2]) else None
    )
    lead = lead or next((error for error in errors if error.raised), errors[0])
    firsts = {error.code: error for error in reversed(specific) if error.code != lead.code}
    return [lead, *reversed(firsts.values())]


def _finding(error: _Error, episode: _Episode, went_on: bool, end: Place | None) -> Finding:
    text = mask_text(error.text.strip())
    evidence = f'The console says "{text[:_QUOTED]}{"…" * (len(text) > _QUOTED)}"'
    evidence += f". Raised at {error.frame}." if error.frame else "."
    if error.code == "killed" and "Killed" in text:
        evidence += " The kernel's out-of-memory killer leaves no more than that; see `dmesg`."
    place = None if went_on else end
    if place is None and (step := _STEP.search(episode.before)):
        place = Place("step", float(step[1]), float(step[1]))
    if went_on:
        evidence += " Training went on afterwards."
    mark = zlib.crc32(f"{episode.before}\n{error.text}".encode(errors="replace"))
    return Finding(error.code, place, evidence, recovered=went_on, mark=f"{mark:08x}")
