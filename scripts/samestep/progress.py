"""A progress bar on stderr that costs nothing unless the work turns out to be long."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

_QUIET_SECONDS = 2.0


@contextmanager
def progress(what: str, total: int | None, unit: str) -> Iterator[Callable[[int], None]]:
    """Yield a function to call with each amount of work done."""
    begun, done = time.monotonic(), 0
    bar: Any = None
    # Work that was handed to a pool is already counted by the bar of whoever handed it out.
    shown = threading.current_thread() is threading.main_thread()
    lock = threading.Lock()

    def advance(amount: int) -> None:
        with lock:
            count(amount)

    def count(amount: int) -> None:
        nonlocal bar, done
        done += amount
        if bar is not None:
            bar.update(amount)
        elif shown and time.monotonic() - begun > _QUIET_SECONDS:
            bar = _bar(what, total, done, unit)

    try:
        yield advance
    finally:
        if bar is not None:
            bar.close()


def _bar(what: str, total: int | None, done: int, unit: str) -> Any:
    from tqdm import tqdm

    # tqdm's watching thread would outlive the bar, and a process with threads must not fork.
    unwatched = type("Bar", (tqdm,), {"monitor_interval": 0})
    return unwatched(
        desc=what,
        total=total,
        initial=done,
        unit=unit,
        unit_scale=unit == "B",
        # Captured stderr ends up in a model's context, so it is refreshed rarely.
        mininterval=0.2 if sys.stderr.isatty() else 15.0,
        miniters=1,
        leave=False,
    )
