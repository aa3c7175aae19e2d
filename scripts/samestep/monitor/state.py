"""What `watch` remembers of a run from one tick to the next.

An event is saved before it is sent and marked afterwards. A kill between the two can therefore
repeat an alert, but never lose one.
"""

import contextlib
import fcntl
import hashlib
import json
import os
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

from samestep.curves.anomalies import Place
from samestep.errors import SamestepError
from samestep.monitor.machine import Process
from samestep.notices import Notice
from samestep.userdirs import state_dir, write_atomically

VERSION = 1
Phase = Literal["running", "stalled", "dead", "finished"]

_LOCK_SECONDS = 120.0
_MOST_EVENTS = 200


class BusyError(SamestepError):
    """Another tick holds the run's lock."""


@dataclass
class Event:
    """Something that happened once. `owed` is None until there is a target to owe it to."""

    code: str
    title: str
    message: str
    place: Place | None = None
    alert: bool = True
    owed: list[str] | None = None
    shown: bool = False
    # The tick that is about to print it.
    claim: Process | None = None

    @property
    def unsent(self) -> bool:
        return self.alert and self.owed != []


@dataclass
class State:
    name: str = ""
    phase: Phase = "running"
    # Unix seconds: the last tick that could read the run, and the run's last sign of life.
    ticked: float | None = None
    active: float | None = None
    unreadable_since: float | None = None
    # The longest ordinary silence that ticks have seen. A buffered log shows it in no other way.
    pause: float | None = None
    points: int = 0
    position: float | None = None
    advanced: bool = False
    restarts: int = 0
    # A key and its first point, which change when a new training takes the old one's place.
    origin: list[str] = field(default_factory=list)
    process: Process | None = None
    given_pid: int | None = None
    # For each finding's code, the position up to which it has been told; and the deaths told.
    told: dict[str, float] = field(default_factory=dict)
    marks: list[str] = field(default_factory=list)
    # For a few metrics, the last position and value.
    values: dict[str, list[float]] = field(default_factory=dict)
    outbox: list[Event] = field(default_factory=list)


def _absolute(address: str) -> str:
    store, separator, name = address.partition("::")
    if not store.startswith(("wandb:", "mlflow:")) and "://" not in store:
        store = os.path.realpath(Path(store).expanduser())
    return store + separator + name


def key_of(address: str) -> str:
    """A file name for a RUN, the same from whichever folder its path is typed."""
    return hashlib.sha256(os.fsencode(_absolute(address))).hexdigest()[:24]


class Store:
    """One run's state. If it cannot be kept, alerts still go out, and `warnings` says so."""

    def __init__(self, key: str) -> None:
        self.path = state_dir() / "watch" / f"{key}.json"
        self.warnings: list[Notice] = []

    @contextlib.contextmanager
    def locked(self) -> Iterator[State]:
        """Overlapping ticks take turns. The system frees the lock of one that is killed."""
        with contextlib.ExitStack() as stack:
            # Some cluster file systems have no locks.
            with contextlib.suppress(OSError):
                self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                self._lock(stack.enter_context(self.path.with_suffix(".lock").open("a")).fileno())
            yield self._load()

    def _lock(self, handle: int) -> None:
        deadline = time.monotonic() + _LOCK_SECONDS
        while time.monotonic() < deadline:
            with contextlib.suppress(BlockingIOError):
                return fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
            time.sleep(0.05)
        raise BusyError(
            f"Another watch has held {self.path} for {_LOCK_SECONDS:.0f} s. End it if it hangs.",
            "busy",
        )

    def _load(self) -> State:
        try:
            document = json.loads(self.path.read_bytes())
            if document.pop("version") > VERSION:
                raise SamestepError(
                    f"{self.path} was written by a newer samestep. Update this one.", "bad-state"
                )
            state = State(**document)
            state.process = document["process"] and Process(**document["process"])
            state.outbox = [
                Event(
                    **item
                    | {"place": item["place"] and Place(**item["place"])}
                    | {"claim": item["claim"] and Process(**item["claim"])}
                )
                for item in document["outbox"]
            ]
        except (FileNotFoundError, NotADirectoryError):
            return State()
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            message = f"{self.path} could not be read, so earlier alerts may come again."
            self.warnings.append(Notice("bad-state", message))
            return State()
        return state

    def save(self, state: State) -> None:
        state.outbox = [item for item in state.outbox if item.unsent or not item.shown]
        del state.outbox[:-_MOST_EVENTS]
        document = {"version": VERSION, **asdict(state)}
        try:
            write_atomically(self.path, json.dumps(document).encode(), private=True)
        except OSError as error:
            message = (
                f"{self.path} could not be written ({error.strerror}), so alerts may come again. "
                "Free some space, or set XDG_STATE_HOME."
            )
            self.warnings.append(Notice("state-not-saved", message))


def members(spec: str) -> list[str]:
    """The addresses of the runs that an argument meant when it was last understood."""
    with contextlib.suppress(OSError, ValueError, TypeError):
        return [str(address) for address in json.loads(_members_file(spec).read_bytes())]
    return []


def remember_members(spec: str, addresses: list[str]) -> None:
    addresses = [_absolute(address) for address in addresses]
    if addresses != members(spec):
        with contextlib.suppress(OSError):
            write_atomically(_members_file(spec), json.dumps(addresses).encode(), private=True)


def _members_file(spec: str) -> Path:
    return state_dir() / "watch" / f"{key_of(spec)}.runs"
