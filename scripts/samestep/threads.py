"""Waiting for many replies at once, in a way that Ctrl-C or an error ends at once.

Python joins a `ThreadPoolExecutor`'s threads before it exits, however long their server stalls.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_threads(
    work: Callable[[Item], Result], items: Iterable[Item], at_once: int
) -> Iterator[Result]:
    """Each item's result, in order. After an error no item is begun, and none is waited for."""
    jobs: list[tuple[Item, Future[Result]]] = [(item, Future()) for item in items]
    waiting = deque(jobs)

    def serve() -> None:
        while True:
            try:
                item, result = waiting.popleft()
            except IndexError:
                return
            try:
                result.set_result(work(item))
            except BaseException as error:
                waiting.clear()
                result.set_exception(error)

    try:
        for _ in range(min(at_once, len(jobs))):
            threading.Thread(target=serve, daemon=True).start()
        for _, result in jobs:
            yield result.result()
    finally:
        waiting.clear()
