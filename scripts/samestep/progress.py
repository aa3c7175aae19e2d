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
            from tqdm import tqdm

            # Captured stderr ends up in a model's context, so it is refreshed rarely.
            interval = 0.2 if sys.stderr.isatty() else 15.0
            bar = tqdm(
                desc=what,
                total=total,
                initial=done,
                unit=unit,
                unit_scale=unit == "B",
                mininterval=interval,
                maxinterval=interval * 2,
                leave=False,
            )

    try:
        yield advance
    finally:
        if bar is not None:
            bar.close()
